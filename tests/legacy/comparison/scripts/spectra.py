import numpy as np
from scipy.signal import savgol_filter

from matpca import plsregress

M = np.loadtxt("spectra.csv", delimiter=",", skiprows=1)
y = M[:, 0]
S = M[:, 1:]
S = savgol_filter(S, 5, 2)
band = S[:, 2:20]
XL, YL, XS, YS, beta, pct = plsregress(band, y, 3, nargout=6)
fitted = beta[0] + band @ beta[1:].ravel()
rmse = np.sqrt(np.mean((y - fitted) ** 2))
