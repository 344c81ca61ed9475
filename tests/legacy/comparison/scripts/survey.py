import numpy as np
import pandas as pd

from matpca import pcacov, rotatefactors

T = pd.read_csv("survey.csv")
items = T.iloc[:, 1:]
R = np.corrcoef(items.T)
coeff, latent = pcacov((R + R.T) / 2, nargout=2)
loadings = coeff[:, :2] * np.sqrt(latent[:2])
rotated = rotatefactors(loadings, nargout=1)
result = {"communality": (rotated**2).sum(axis=1), "kept": (latent > 1).sum()}
