import numpy as np

x = np.loadtxt("measurements.txt").T
x = x - x.mean(axis=1, keepdims=True)
sigma = np.cov(x, bias=True)
U, s, _ = np.linalg.svd(sigma)
epsilon = 1e-5
xPCA = U.T @ x / np.sqrt(s + epsilon)[:, None]
xZCA = U @ xPCA
