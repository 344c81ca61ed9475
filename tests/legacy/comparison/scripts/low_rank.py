import numpy as np


def main():
    picture = np.loadtxt("faces/3.txt")
    U, s, Vh = np.linalg.svd(picture, full_matrices=False)
    V = Vh.T
    approx = [U[:, :k] * s[:k] @ V[:, :k].T for k in range(1, 5)]
    err = [np.linalg.norm(picture - one) / np.linalg.norm(picture) for one in approx]
    energy = np.cumsum(s**2) / np.sum(s**2)
    print(err, energy)


if __name__ == "__main__":
    main()
