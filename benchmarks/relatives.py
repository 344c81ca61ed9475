"""pca's relatives and the methods of its result, on small and large inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn.decomposition import PCA

import matpca
from benchmarks.harness import (
    Benchmark,
    compute_error_up_to_signs,
    compute_relative_error,
    register_benchmark,
)
from benchmarks.inputs import format_shape, make_matrix, make_noise
from benchmarks.peers import compute_pca_error, fit_by_qr, make_exact_peers, make_octave_peer
from benchmarks.processes import make_python_runner
from matpca._calling.arrays import Array
from matpca.sklearn import MatlabPCA

SMALL, LARGE = (230, 9), (200_000, 50)
type Build = Callable[[Array], Benchmark]


def register_for_shapes(*shapes: tuple[int, int]) -> Callable[[Build], None]:
    """Register a benchmark for each shape, named after the function without its prefix."""

    def register_builder(build: Build) -> None:
        def build_for_shape(shape: tuple[int, int]) -> Benchmark:
            return build(make_matrix(*shape, 10))

        for shape in shapes:
            name = build.__name__.removeprefix("benchmark_")
            register_benchmark(
                f"{name} {format_shape(shape)}", build_for_shape, shape, quick=shape == SMALL
            )

    return register_builder


@register_for_shapes(SMALL, LARGE)
def benchmark_princomp(X: Array) -> Benchmark:
    return Benchmark(lambda: matpca.princomp(X), make_exact_peers(X), compare=compute_pca_error)


@register_for_shapes(SMALL, LARGE, (2_000_000, 50), (90, 70_000))
def benchmark_zscore(X: Array) -> Benchmark:
    peers = {
        "NumPy": lambda: (X - X.mean(0)) / X.std(0, ddof=1),
        "SciPy": lambda: stats.zscore(X, ddof=1),
    }
    return Benchmark(lambda: matpca.zscore(X), peers)


def _compute_exact_eigenpairs(X: Array) -> tuple[Array, Array]:
    """Return the right singular vectors and squared singular values, by the faster exact method."""
    factor = X if X.size < 10_000 else np.linalg.qr(X, mode="r")
    _, singular, right = np.linalg.svd(factor, full_matrices=False)
    return right.T, singular**2


def _compute_leading_vectors(X: Array, fraction: float = 0.95) -> Array:
    vectors, squares = _compute_exact_eigenpairs(X)
    return vectors[:, : np.searchsorted(np.cumsum(squares) / squares.sum(), fraction) + 1]


@register_for_shapes(SMALL, LARGE)
def benchmark_pca2(X: Array) -> Benchmark:
    def compute_with_numpy() -> tuple[Array, ...]:
        vectors, squares = _compute_exact_eigenpairs(X)
        fractions = np.cumsum(squares) / squares.sum()
        return vectors, X @ vectors, squares / (len(X) - 1), fractions, X.mean(axis=0)

    return Benchmark(
        lambda: matpca.pca2(X), {"NumPy": compute_with_numpy}, compare=compute_error_up_to_signs
    )


@register_for_shapes(SMALL, LARGE)
def benchmark_PCA_Reduce_Dimension(X: Array) -> Benchmark:
    def compute_with_numpy() -> tuple[Array, ...]:
        mean = X.mean(axis=0)
        vectors = _compute_leading_vectors(centred := X - mean)
        return centred @ vectors, vectors, mean

    peers = {"NumPy": compute_with_numpy}
    return Benchmark(
        lambda: matpca.PCA_Reduce_Dimension(X, 95, 1), peers, compare=compute_error_up_to_signs
    )


@register_for_shapes(SMALL, LARGE)
def benchmark_PCA_Filter_Noise(X: Array) -> Benchmark:
    def compute_with_numpy() -> Any:
        vectors = _compute_leading_vectors(centred := X - X.mean(axis=0))
        return centred @ vectors @ vectors.T

    return Benchmark(lambda: matpca.PCA_Filter_Noise(X, 95, 1), {"NumPy": compute_with_numpy})


@register_for_shapes(SMALL, LARGE, (2_000_000, 50))
def benchmark_denoise(X: Array) -> Benchmark:
    def compute_with_numpy() -> Any:
        mean = X.mean(axis=0)
        vectors = _compute_leading_vectors(centred := X - mean)
        return centred @ vectors @ vectors.T + mean

    return Benchmark(lambda: matpca.denoise(X), {"NumPy": compute_with_numpy})


def benchmark_wide_uncentred_filter() -> Benchmark:
    X = make_noise(200, 20_000)

    def compute_with_numpy() -> Any:
        left = _compute_leading_vectors(X.T)
        return left @ left.T @ X

    peers = {"NumPy": compute_with_numpy}
    return Benchmark(lambda: matpca.PCA_Filter_Noise(X, 95, 0), peers, allowed_bytes=3 * X.nbytes)


register_benchmark("PCA_Filter_Noise 200×20,000, flag 0", benchmark_wide_uncentred_filter)


@register_for_shapes(SMALL, LARGE)
def benchmark_project(X: Array) -> Benchmark:
    result = matpca.pca(X)
    return Benchmark(lambda: result.project(X), {"NumPy": lambda: (X - result.mu) @ result.coeff})


@register_for_shapes(SMALL, LARGE)
def benchmark_reconstruct(X: Array) -> Benchmark:
    result = matpca.pca(X, NumComponents=5)
    peers = {"NumPy": lambda: result.score @ result.coeff.T + result.mu}
    return Benchmark(result.reconstruct, peers)


@register_for_shapes(SMALL, LARGE)
def benchmark_monitor(X: Array) -> Benchmark:
    result, row_count = matpca.pca(X), len(X)

    def compute_with_numpy() -> tuple[Any, ...]:
        centred, vectors = X - result.mu, result.coeff[:, :3]
        scores = centred @ vectors
        residuals = centred - scores @ vectors.T
        limit = (
            3
            * (row_count**2 - 1)
            / row_count
            / (row_count - 3)
            * stats.f.ppf(0.99, 3, row_count - 3)
        )
        return (
            scores**2 @ (1 / result.latent[:3]),
            np.einsum("ij,ij->i", residuals, residuals),
            limit,
        )

    return Benchmark(lambda: result.monitor(X, 3)[:3], {"NumPy": compute_with_numpy})


@register_for_shapes(SMALL, (3000, 900))
def benchmark_pcacov(X: Array) -> Benchmark:
    V = np.cov(X.T)

    def compute_with_numpy() -> tuple[Array, ...]:
        values, vectors = np.linalg.eigh(V)
        return vectors[:, ::-1], values[::-1], values[::-1] / values.sum() * 100

    peers = {
        "NumPy eigh": compute_with_numpy,
        **make_octave_peer("[a, b, c] = pcacov(X)", V, "a", "b", "c"),
    }
    return Benchmark(lambda: matpca.pcacov(V), peers, compare=compute_error_up_to_signs)


@register_for_shapes(SMALL, LARGE)
def benchmark_pcares(X: Array) -> Benchmark:
    def compute_with_numpy() -> tuple[Array, Array]:
        mean = X.mean(axis=0)
        vectors = _compute_exact_eigenpairs(centred := X - mean)[0][:, :5]
        reconstructed = centred @ vectors @ vectors.T + mean
        return X - reconstructed, reconstructed

    return Benchmark(lambda: matpca.pcares(X, 5), {"NumPy": compute_with_numpy})


@register_for_shapes(SMALL, LARGE, (2_000_000, 50))
def benchmark_mahal(X: Array) -> Benchmark:
    def compute_with_numpy() -> Any:
        centred = X - X.mean(axis=0)
        return np.einsum("ij,ij->i", centred @ np.linalg.inv(np.cov(X.T)), centred)

    return Benchmark(lambda: matpca.mahal(X, X), {"NumPy": compute_with_numpy})


@register_for_shapes(SMALL, LARGE)
def benchmark_barttest(X: Array) -> Benchmark:
    def compute_with_numpy() -> Any:
        ascending = np.linalg.eigvalsh(np.cov(X.T))
        k = np.arange(1, len(ascending) + 1)
        chisquare = (len(X) - 1) * (
            k * np.log(np.cumsum(ascending) / k) - np.cumsum(np.log(ascending))
        )
        return special.chdtrc((k - 1) * (k + 2) / 2, chisquare)[:0:-1], chisquare[:0:-1]

    return Benchmark(lambda: matpca.barttest(X)[1:], {"NumPy": compute_with_numpy}, tolerance=1e-8)


@register_for_shapes((24, 4), (1500, 25))
def benchmark_rotatefactors(X: Array) -> Benchmark:
    # A randomly rotated simple structure, like real loadings.
    row_count, factors = X.shape
    A = (
        make_noise(row_count, factors) ** 3
        @ np.linalg.qr(make_noise(factors, factors))[0]
        / np.sqrt(row_count)
        / 4
    )

    def rotate_varimax() -> Any:
        B, last = A, 0
        for _ in range(250):
            squares = B * B
            left, singular, right = np.linalg.svd(A.T @ (B * (squares - squares.mean(axis=0))))
            B = A @ (left @ right)
            if abs(singular.sum() - last) < 1.5e-8 * singular.sum():
                break
            last = singular.sum()
        return B

    def compare_criteria(actual: Array, expected: Array) -> float:
        return compute_relative_error(*(np.square(B).var(axis=0).sum() for B in (actual, expected)))

    peers = {"NumPy varimax": rotate_varimax}
    return Benchmark(
        lambda: matpca.rotatefactors(A, Normalize=False, nargout=1),
        peers,
        None,
        compare_criteria,
        1e-6,
    )


@register_for_shapes(SMALL, LARGE)
def benchmark_transform(X: Array) -> Benchmark:
    model = matpca.rica(X[:300], 4, Standardize=True)
    peers = {"NumPy": lambda: (X - model.Mu) @ (model.TransformWeights / model.Sigma[:, None])}
    return Benchmark(lambda: model.transform(X), peers)


def benchmark_transformer(shape: tuple[int, int]) -> Benchmark:
    X = make_matrix(*shape, 10)
    peers = {"scikit-learn full": lambda: PCA(4, svd_solver="full").fit_transform(X)}
    if X.size > 10**5:
        peers["QR, then SVD"] = lambda: fit_by_qr(X)[1][:, :4]
    return Benchmark(
        lambda: MatlabPCA(4).fit_transform(X), peers, compare=compute_error_up_to_signs
    )


for shape in (SMALL, (170_000, 61)):
    register_benchmark(f"MatlabPCA {format_shape(shape)}", benchmark_transformer, shape)


def benchmark_import() -> Benchmark:
    return Benchmark(
        make_python_runner("from matpca import pca; print(pca.__name__)"),
        target=0.5,
        baseline={"import numpy": make_python_runner("import numpy")},
        verify=lambda printed: printed == "pca\n",
    )


register_benchmark("from matpca import pca", benchmark_import, quick=True)
