import numpy as np

from matpca import eig

E = np.loadtxt("genes.txt")
E = np.log2(E + 1) * np.logspace(0, 2, 12)
centred = E - E.mean(axis=0)
C = centred.T @ centred / (len(E) - 1)
V, D = eig(C)
d = np.diag(D)[::-1]
V = V[:, ::-1]
scores = centred @ V[:, :3]
spread = np.quantile(scores, [0.25, 0.75], axis=0, method="hazen")
