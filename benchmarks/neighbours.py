"""The functions other than pca's family."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats
from sklearn.cross_decomposition import PLSRegression
from statsmodels.multivariate.cancorr import CanCorr

import matpca
from benchmarks.harness import (
    Benchmark,
    compute_error_up_to_signs,
    compute_relative_error,
    register_benchmark,
)
from benchmarks.inputs import format_shape, insert_missing, make_low_rank, make_matrix, make_noise
from matpca._calling.arrays import Array

type Call = Callable[[Array], Any]

SMALL, MILLION = (150, 7), (1_000_000, 50)


def _rescale_with_numpy(X: Array, axis: int | None) -> Array:
    low = X.min(axis, keepdims=True)
    scaled: Array = (X - low) / (X.max(axis, keepdims=True) - low)
    return scaled


def _compute_svd(X: Array) -> tuple[Array, ...]:
    U, values, V_transposed = np.linalg.svd(X, full_matrices=False)
    return U, np.diag(values), V_transposed.T


# matpca's call, the peer's name, the peer's call, and the large shape to time.
PEER_CALLS: dict[str, tuple[Call, str, Call, tuple[int, int]]] = {
    "cov": (matpca.cov, "NumPy", lambda X: np.cov(X.T), MILLION),
    "corrcoef": (
        lambda X: matpca.corrcoef(X, nargout=1),
        "NumPy",
        lambda X: np.corrcoef(X.T),
        MILLION,
    ),
    "std": (matpca.std, "NumPy", lambda X: X.std(axis=0, ddof=1), MILLION),
    "normalize": (matpca.normalize, "SciPy", lambda X: stats.zscore(X, ddof=1), MILLION),
    "rescale": (matpca.rescale, "NumPy", lambda X: _rescale_with_numpy(X, None), (200_000, 50)),
    "mapminmax": (
        lambda X: matpca.mapminmax(X.T, 0, 1).Y,
        "NumPy",
        lambda X: _rescale_with_numpy(X.T, 1),
        (200_000, 50),
    ),
    "prctile": (
        lambda X: matpca.prctile(X, [25, 50, 75]),
        "NumPy",
        lambda X: np.percentile(X, [25, 50, 75], axis=0, method="hazen"),
        (200_000, 50),
    ),
    "detrend": (matpca.detrend, "SciPy", lambda X: signal.detrend(X, axis=0), (200_000, 50)),
    "corr Spearman": (
        lambda X: matpca.corr(X, Type="Spearman").rho,
        "SciPy",
        lambda X: stats.spearmanr(X).statistic,
        (20_000, 50),
    ),
    "corr Kendall": (
        lambda X: matpca.corr(X, Type="Kendall", nargout=1),
        "pandas",
        lambda X: pd.DataFrame(X).corr("kendall"),
        (1000, 50),
    ),
    "svd": (lambda X: matpca.svd(X, "econ"), "NumPy", _compute_svd, (20_000, 100)),
    "canoncorr": (
        lambda X: matpca.canoncorr(X[:, 3:], X[:, :3], nargout=3)[2],
        "statsmodels",
        lambda X: CanCorr(X[:, :3], X[:, 3:]).cancorr,
        (100_000, 50),
    ),
}


def benchmark_against_peer(name: str, shape: tuple[int, int]) -> Benchmark:
    matpca_call, peer, peer_call, _ = PEER_CALLS[name]
    X = make_matrix(*shape)
    return Benchmark(lambda: matpca_call(X), {peer: lambda: peer_call(X)})


for name, (*_, large) in PEER_CALLS.items():
    is_quick = name in ("cov", "corrcoef", "std")
    register_benchmark(
        f"{name} {format_shape(large)}", benchmark_against_peer, name, large, quick=is_quick
    )
for name in PEER_CALLS:
    register_benchmark(f"{name} {format_shape(SMALL)}", benchmark_against_peer, name, SMALL)


def benchmark_pairwise_cov(shape: tuple[int, int]) -> Benchmark:
    X = insert_missing(make_matrix(*shape), 0.1)
    frame = pd.DataFrame(X)
    return Benchmark(lambda: matpca.cov(X, "partialrows"), {"pandas": frame.cov})


register_benchmark("cov 100,000×50, partial rows", benchmark_pairwise_cov, (100_000, 50))


def benchmark_eig(size: int, rows: int) -> Benchmark:
    """Allow 40% over NumPy's solver for MATLAB's signs. Null vectors are not compared."""
    A, rank = matpca.cov(make_matrix(rows, size)), min(size, rows - 1)

    def compare_eigenpairs(actual: Any, expected: Any) -> float:
        vectors = compute_error_up_to_signs(actual.V[:, -rank:], expected.eigenvectors[:, -rank:])
        return max(vectors, compute_relative_error(np.diag(actual.D), expected.eigenvalues))

    return Benchmark(
        lambda: matpca.eig(A), {"NumPy": lambda: np.linalg.eigh(A)}, 1 / 1.4, compare_eigenpairs
    )


register_benchmark("eig 1,000×1,000", benchmark_eig, 1000, 2000, quick=True)
register_benchmark("eig 1,000×1,000, rank 99", benchmark_eig, 1000, 100)
register_benchmark("eig 200×200", benchmark_eig, 200, 1000)
register_benchmark("eig 7×7", benchmark_eig, 7, 150)


def benchmark_plsregress(
    shape: tuple[int, int], components: int, nargout: int, target: float
) -> Benchmark:
    """Use one response, for which SIMPLS and scikit-learn's NIPALS fit the same model."""
    X = make_low_rank(*shape, rank=2 * components)
    y = X @ make_noise(shape[1], seed=4) + make_noise(shape[0], seed=5)
    return Benchmark(
        lambda: matpca.plsregress(X, y, components, nargout=nargout)[4][1:],
        {"scikit-learn": lambda: PLSRegression(components, scale=False).fit(X, y).coef_},
        target,
    )


# The first five outputs are what scikit-learn's fit keeps. All eight add MSE and the residuals.
for outputs in (5, 8):
    name = f"plsregress 20,000×500, 10 components, {outputs} outputs"
    register_benchmark(name, benchmark_plsregress, (20_000, 500), 10, outputs, 4, quick=True)
register_benchmark("plsregress 150×7, 3 components", benchmark_plsregress, SMALL, 3, 8, 2)
