"""Errors against LAPACK's SVD, for matpca and for scikit-learn's default solver."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.inputs import make_low_rank, make_matrix, make_noise
from matpca import pca
from matpca._calling.arrays import Array

SHAPES = [(90, 8), (50_000, 40), (3000, 300), (500, 500), (150, 9000)]
KINDS: dict[str, Callable[[int, int], Array]] = {
    "Condition 10": lambda n, p: make_matrix(n, p, 10),
    "Condition 1e6": lambda n, p: make_matrix(n, p, 1e6),
    "Condition 1e13": lambda n, p: make_matrix(n, p, 1e13),
    "Rank 5": lambda n, p: make_low_rank(n, p, 5, level=0),
    "Mean 1e8": lambda n, p: make_matrix(n, p, 1e3) + 1e8,
    "Columns scaled 1e±6": lambda n, p: make_noise(n, p) * np.geomspace(1e-6, 1e6, p),
}


def compute_errors(X: Array) -> tuple[float, float, float]:
    centred = X - X.mean(axis=0)
    centred -= centred.mean(axis=0)
    coeff, _, latent = pca(X, nargout=3)
    exact = np.linalg.svd(centred, compute_uv=False)[: len(latent)]
    matpca_values = np.sqrt(latent * (len(X) - 1))
    sklearn_values = PCA().fit(X).singular_values_[: len(latent)]
    return (
        np.abs(matpca_values - exact).max() / exact[0],
        np.abs(coeff.T @ coeff - np.eye(len(latent))).max(),
        np.abs(sklearn_values - exact).max() / exact[0],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Data | Singular values | Orthonormality | scikit-learn's singular values |")
    print("|---|--:|--:|--:|")
    for name, make in KINDS.items():
        worst = np.max([compute_errors(make(*shape)) for shape in SHAPES], axis=0)
        print(f"| {name} | {' | '.join(f'{error:.0e}' for error in worst)} |")
