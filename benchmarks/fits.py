"""The iterative fits. Each must reach a loss at least as low as its peers'."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.decomposition import FactorAnalysis
from statsmodels.multivariate.factor import Factor
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA

import matpca
from benchmarks.harness import Benchmark, register_benchmark
from benchmarks.inputs import format_shape, insert_missing, make_low_rank, make_noise
from matpca._calling.arrays import Array


def _make_loss_comparator(loss: Any) -> Any:
    return lambda actual, expected: max(0.0, loss(actual) / loss(expected) - 1)


def benchmark_missing_values(
    method: str, shape: tuple[int, int], target: float | None
) -> Benchmark:
    complete_data = make_low_rank(*shape, 5)
    X = insert_missing(complete_data, 0.2)

    def fit_matpca() -> Any:
        if method == "ppca":
            return matpca.ppca(X, 5).S.Recon
        return matpca.pca(X, Algorithm="als", NumComponents=5).reconstruct()

    def fit_statsmodels() -> Any:
        return StatsmodelsPCA(X, 5, standardize=False, missing="fill-em", method="eig").projection

    def compute_loss(reconstructed: Array) -> float:
        """Return the RMS error of the present values for als, or of the missing ones for ppca."""
        mask = np.isnan(X) == (method == "ppca")
        return float(np.sqrt(np.mean((reconstructed - complete_data)[mask] ** 2)))

    return Benchmark(
        fit_matpca, {"statsmodels": fit_statsmodels}, target, _make_loss_comparator(compute_loss)
    )


for method, target in (("als", 2), ("ppca", 1)):
    for shape in ((170, 31), (20_000, 100)):
        name = f"{method} {format_shape(shape)}, 20% missing"
        register_benchmark(
            name, benchmark_missing_values, method, shape, target if shape[0] > 999 else None
        )


def benchmark_full_rank_als() -> Benchmark:
    complete_data = make_low_rank(300, 120, 8)
    X = insert_missing(complete_data, 0.05)
    return Benchmark(
        lambda: matpca.pca(X, Algorithm="als"),
        target=1 / 200,
        baseline={"one SVD": lambda: np.linalg.svd(complete_data, full_matrices=False)},
        verify=lambda result: np.abs(result.reconstruct() - complete_data)[np.isnan(X)].mean() < 1,
    )


register_benchmark("als 300×120, 5% missing, all components", benchmark_full_rank_als, quick=True)


def benchmark_factoran(
    shape: tuple[int, int], factor_count: int, target: float | None
) -> Benchmark:
    X = matpca.zscore(make_low_rank(*shape, factor_count, level=2))
    correlation = np.corrcoef(X.T)

    def compute_discrepancy(model: Array) -> float:
        ratio = np.linalg.solve(model, correlation)
        return float(np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(ratio))

    def fit_matpca() -> Any:
        loadings, psi, *_ = matpca.factoran(X, factor_count)
        return loadings @ loadings.T + np.diag(psi)

    peers = {
        "scikit-learn": lambda: FactorAnalysis(factor_count, tol=1e-6).fit(X).get_covariance(),
        "statsmodels": lambda: Factor(X, factor_count, method="ml").fit().fitted_cov,
    }
    return Benchmark(fit_matpca, peers, target, _make_loss_comparator(compute_discrepancy))


register_benchmark("factoran 20,000×100, 8 factors", benchmark_factoran, (20_000, 100), 8, 5)
register_benchmark("factoran 310×11, 2 factors", benchmark_factoran, (310, 11), 2, None)


def benchmark_rica(shape: tuple[int, int]) -> Benchmark:
    X = np.sign(make_noise(*shape)) * make_noise(*shape) ** 2 / np.sqrt(3)
    start = np.eye(shape[1]) + 0.1 * make_noise(shape[1], shape[1], seed=1)
    gram = X.T @ X

    def evaluate_objective(flat: Array) -> tuple[float, Array]:
        raw_weights = flat.reshape(start.shape)
        norms = np.linalg.norm(raw_weights, axis=0)
        W = raw_weights / norms
        doubled, residual = X @ (2 * W), W @ W.T - np.eye(len(W))
        value = np.vdot(residual, gram @ residual) + np.log(np.cosh(doubled)).sum() / 2
        gradient = 2 * (gram @ residual + residual @ gram) @ W + X.T @ np.tanh(doubled)
        return value, ((gradient - W * (W * gradient).sum(axis=0)) / norms).ravel()

    def fit_matpca() -> float:
        fit = matpca.rica(X, shape[1], InitialTransformWeights=start)
        return float(fit.FitInfo.Objective[-1])

    peers = {
        "SciPy L-BFGS": lambda: (
            minimize(evaluate_objective, start.ravel(), jac=True, method="L-BFGS-B").fun
        )
    }
    return Benchmark(fit_matpca, peers, compare=_make_loss_comparator(float), tolerance=1e-8)


for shape in ((400, 6), (50_000, 20)):
    register_benchmark(f"rica {format_shape(shape)}", benchmark_rica, shape)
