import numpy as np

import matpca

X = np.loadtxt("measurements.txt")
n, p = X.shape
mu = X.mean(axis=0)
Xc = X - mu
C = np.cov(Xc.T)
V, D = matpca.eig((C + C.T) / 2)
lambda_ = np.diag(D)[::-1]
W = V[:, ::-1]
share = 100 * lambda_ / lambda_.sum()
k = np.argmax(np.cumsum(share) >= 90) + 1
Y = Xc @ W[:, :k]
