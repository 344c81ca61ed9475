from pathlib import Path

import numpy as np

from matpca import eig

images = [np.loadtxt(path) for path in sorted(Path("faces").glob("*.txt"))]
A = np.column_stack([image.ravel(order="F") for image in images])
psi = A.mean(axis=1)
Phi = A - psi[:, None]
V, D = eig(Phi.T @ Phi)
U = Phi @ V[:, :-4:-1]
U /= np.linalg.norm(U, axis=0)
first = U[:, 0].reshape(6, 5, order="F")
omega = U.T @ Phi
