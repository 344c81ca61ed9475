import numpy as np

from matpca import datasets

ingredients = datasets.hald()
mu = ingredients.mean(axis=0)
_, singular, components = np.linalg.svd(ingredients - mu, full_matrices=False)
coeff = components.T
coeff = coeff * np.sign(coeff[np.abs(coeff).argmax(axis=0), range(4)])
score = (ingredients - mu) @ coeff
latent = singular**2 / 12
tsquared = (score**2 / latent).sum(axis=1)
explained = 100 * latent / latent.sum()
rebuilt = score @ coeff.T + mu
residual = ingredients - rebuilt
worst = np.abs(residual).max()
centre = score.mean(axis=0)
second = score[:, 1]
