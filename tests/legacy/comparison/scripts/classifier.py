import numpy as np
from scipy.io import loadmat
from scipy.spatial.distance import cdist

from matpca import pca

train, test = (loadmat("plant.mat")[name] for name in ("train", "test"))
low, width = train.min(axis=0), np.ptp(train, axis=0)
P = (2 * (train - low) / width - 1).T
Q = (2 * (test - low) / width - 1).T
fit = pca(P.T, NumComponents=3)
coeff, features, mu = fit.coeff, fit.score, fit.mu
queries = (Q.T - mu) @ coeff
nearest = cdist(queries, features).argmin(axis=1) + 1
