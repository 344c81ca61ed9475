import numpy as np
from scipy.io import loadmat

from matpca import pca

train, test = (loadmat("plant.mat")[name] for name in ("train", "test"))
m, s = train.mean(axis=0), train.std(axis=0, ddof=1)
Z = (train - m) / s
P, T, latent = pca(Z, nargout=3)
a = 2
P = P[:, :a]
Zt = (test - m) / s
T2, SPE = [], []
for i in range(len(Zt)):
    t = Zt[i] @ P
    T2.append(np.sum(t**2 / latent[:a]))
    SPE.append(np.sum((Zt[i] - P @ t) ** 2))
limit = np.percentile(SPE[:20], 90, method="hazen")
alarms = np.sum(np.array(SPE) > limit)
