"""pca, in every shape, layout and option."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.decomposition import PCA, IncrementalPCA

from benchmarks.harness import (
    Benchmark,
    compute_error_up_to_signs,
    compute_relative_error,
    register_benchmark,
)
from benchmarks.inputs import (
    format_shape,
    get_temporary_directory,
    insert_missing,
    make_low_rank,
    make_matrix,
    make_noise,
)
from benchmarks.peers import compute_pca_error, fit_by_svd, make_exact_peers, make_inexact_peers
from matpca import pca

MILLION = (1_000_000, 50)


def _compute_memory_limit(X: Any, nargout: int) -> float:
    """Return the size of the outputs plus 15% of X, in bytes."""
    outputs = pca(X, nargout=nargout)
    returned = sum(output.nbytes for output in ([outputs] if nargout == 1 else outputs))
    return float(returned + 0.15 * X.nbytes)


def _has_correct_variances(X: Any, result: Any) -> bool:
    """Verify without a peer that latent equals the score variances and sums to the total."""
    total = np.einsum("ij,ij->", X, X, dtype=float) - len(X) * np.square(result.mu).sum(dtype=float)
    squared_norms = np.einsum("ij,ij->j", result.score, result.score, dtype=float)
    has_correct_total = np.isclose(result.latent.sum() * (len(X) - 1), total, rtol=1e-4)
    return bool(
        has_correct_total
        and compute_relative_error(
            squared_norms / (len(X) - 1), result.latent[: len(squared_norms)]
        )
        < 1e-5
    )


def benchmark_all_outputs(
    shape: tuple[int, int], condition: float, target: float | None, target_peer: str | None
) -> Benchmark:
    X = make_matrix(*shape, condition)
    large_and_tall = X.size >= 10**7 and shape[0] >= 20 * shape[1]
    return Benchmark(
        lambda: pca(X),
        make_exact_peers(X),
        target,
        compute_pca_error,
        tolerance=1e-12,
        inexact=make_inexact_peers(X),
        target_peer=target_peer,
        allowed_bytes=_compute_memory_limit(X, 6) if large_and_tall else None,
    )


for shape, condition, target, against in [
    ((13, 4), 10, 1, "NumPy SVD"),
    ((150, 7), 10, 1, "NumPy SVD"),
    ((1100, 13), 1e3, 2, "NumPy SVD"),
    ((5000, 20), 10, 4, "NumPy SVD"),
    ((9000, 37), 1e3, 4, "NumPy SVD"),
    (MILLION, 10, 2, "eigh"),
    ((200_000, 200), 10, 1.4, "eigh"),
    ((20_000, 1000), 10, 1, "eigh"),
    ((400, 10_304), 10, 1, "eigh"),
    ((400, 10_304), 1e6, 1.4, None),
    ((5000, 700), 1e8, 1.5, None),
    ((1300, 1250), 1e10, 1, None),
]:
    name = f"pca {format_shape(shape)}, condition {condition:g}"
    register_benchmark(name, benchmark_all_outputs, shape, condition, target, against, quick=True)

# No threshold was tuned on these shapes.
for shape, condition in [
    *(((47, 5), 300), ((640, 9), 30), ((23, 1900), 10), ((310, 270), 1e2), ((31_000, 11), 10)),
    *(((3_100_000, 3), 10), ((77_777, 123), 1e12), ((61, 170_000), 1e9), ((200, 100_000), 10)),
    *((MILLION, 1e6), ((2000, 2000), 10)),
]:
    register_benchmark(
        f"pca {format_shape(shape)}, condition {condition:g}",
        benchmark_all_outputs,
        shape,
        condition,
        None,
        None,
    )


def benchmark_coeff_only(shape: tuple[int, int]) -> Benchmark:
    X = make_matrix(*shape, 10)
    peers = {"QR, then SVD": lambda: np.linalg.svd(np.linalg.qr(X - X.mean(0), mode="r"))[2].T}
    memory_limit = _compute_memory_limit(X, 1)
    return Benchmark(
        lambda: pca(X, nargout=1),
        peers,
        None,
        compute_error_up_to_signs,
        allowed_bytes=memory_limit,
    )


for shape in (MILLION, (20_000, 1000)):
    register_benchmark(f"pca {format_shape(shape)}, nargout=1", benchmark_coeff_only, shape)

FORMS = {
    "Fortran order": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "DataFrame": pd.DataFrame,
    "int16": lambda X: (X * 999).astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "complex": lambda X: X + 1j * X[::-1],
}


def benchmark_input_form(shape: tuple[int, int], form: str) -> Benchmark:
    X = FORMS[form](make_matrix(*shape, 30))
    tolerance = 1e-4 if form == "float32" else 1e-12  # The peers' mean is then single too.
    return Benchmark(lambda: pca(X), make_exact_peers(X), None, compute_pca_error, tolerance)


for shape in ((260_000, 43), (130, 41_000)):
    for form in FORMS:
        register_benchmark(f"pca {format_shape(shape)}, {form}", benchmark_input_form, shape, form)


def benchmark_single_precision() -> Benchmark:
    X = make_matrix(200_000, 200, 10)
    single = X.astype(np.float32)
    peers = {"pca in float64": lambda: pca(X)}
    memory_limit = _compute_memory_limit(single, 6)
    return Benchmark(
        lambda: pca(single), peers, 1.3, compute_error_up_to_signs, 1e-4, allowed_bytes=memory_limit
    )


register_benchmark("pca 200,000×200, float32", benchmark_single_precision, quick=True)


def benchmark_option_overhead(variant: str, slowdown: float) -> Benchmark:
    default_input = X = make_matrix(*MILLION, 10)
    options: dict[str, Any] = {}
    if variant in ("NaN rows", "pairwise"):
        X = insert_missing(default_input, 0.002)
        options["Rows"] = "complete" if "NaN" in variant else variant
    else:
        options[variant] = 1 + make_noise(MILLION[variant != "Weights"]) ** 2

    def has_correct_scores(result: Any) -> bool:
        return (
            compute_relative_error(result.reconstruct()[:999], X[:999] + 0 * result.score[:999, :1])
            < 1e-9
        )

    baseline = {"default pca": lambda: pca(default_input)}
    return Benchmark(
        lambda: pca(X, **options), target=1 / slowdown, baseline=baseline, verify=has_correct_scores
    )


for variant, slowdown in [("NaN rows", 2), ("pairwise", 3), ("Weights", 2), ("VariableWeights", 2)]:
    register_benchmark(
        f"pca {format_shape(MILLION)}, {variant}", benchmark_option_overhead, variant, slowdown
    )


def benchmark_worker_thread() -> Benchmark:
    X, pool = make_matrix(*MILLION, 10), ThreadPoolExecutor(3)
    peers = {"pca in the main thread": lambda: pca(X)}
    return Benchmark(lambda: pool.submit(pca, X).result(), peers, target=1 / 1.1)


register_benchmark(f"pca {format_shape(MILLION)}, from another thread", benchmark_worker_thread)


def benchmark_leading_components(kind: str) -> Benchmark:
    X: Any = make_low_rank(5000, 3000, 30) if kind == "strong" else make_noise(5000, 3000)
    if kind == "sparse":
        X = scipy.sparse.random_array((20_000, 5000), density=0.01, format="csr", rng=0)

    def fit_arpack() -> Any:
        model = PCA(10, svd_solver="arpack", random_state=0)
        score = model.fit_transform(X)
        return model.components_.T, score

    peers = {"scikit-learn arpack": fit_arpack}
    if kind == "flat":
        peers = {"pca of all components": lambda: pca(X, NumComponents=10, nargout=3)[:2]}
    target = 2 if kind == "strong" else 1 / 1.25
    return Benchmark(
        lambda: pca(X, NumComponents=10, nargout=2), peers, target, compute_error_up_to_signs
    )


register_benchmark(
    "pca 5,000×3,000, 10 of 30 strong components", benchmark_leading_components, "strong"
)
register_benchmark("pca 5,000×3,000, 10 of a flat spectrum", benchmark_leading_components, "flat")
register_benchmark(
    "pca sparse 20,000×5,000 at 1%, 10 components",
    benchmark_leading_components,
    "sparse",
    quick=True,
)


def benchmark_dask_coeff() -> Benchmark:
    X = make_matrix(*MILLION, 10)
    lazy = da.from_array(X, (50_000, 50))
    peers = {
        "Dask SVD": lambda: da.linalg.svd(lazy - lazy.mean(axis=0))[2].compute().T,
        "IncrementalPCA": lambda: IncrementalPCA(batch_size=50_000).fit(X).components_.T,
    }
    return Benchmark(lambda: pca(lazy, nargout=1), peers, 3, compute_error_up_to_signs)


register_benchmark(f"pca of a Dask array {format_shape(MILLION)}, coeff", benchmark_dask_coeff)


def benchmark_linear_scaling(shape: tuple[int, int]) -> Benchmark:
    X = make_noise(*shape)
    tenths = np.array_split(X, 10, axis=int(shape[1] > shape[0]))
    return Benchmark(
        lambda: pca(X),
        target=1 / 1.25,
        baseline={"pca of each tenth": lambda: [pca(tenth) for tenth in tenths]},
        verify=lambda result: _has_correct_variances(X, result),
        allowed_bytes=_compute_memory_limit(X, 6),
    )


for shape in ((10_000_000, 50), (2_000_000, 200), (200, 1_000_000)):
    register_benchmark(
        f"pca {format_shape(shape)}, ten times the size", benchmark_linear_scaling, shape
    )


def benchmark_memory_map() -> Benchmark:
    path, block = get_temporary_directory() / "big.npy", make_matrix(250_000, 50, 10)
    X = np.lib.format.open_memmap(path, "w+", float, (100 * len(block), 50))
    for copy in np.split(X, 100):
        copy[:] = block
    X.flush()

    def compute_products() -> None:
        gram = X.T @ X
        for row_block in np.split(X, 1000):
            row_block @ gram

    def measure_heap() -> float:
        tracemalloc.start()
        pca(X, NumComponents=2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        path.unlink()
        return peak

    return Benchmark(
        lambda: pca(X, NumComponents=2),
        target=1 / 1.25,
        baseline={"XᵀX and a product, in blocks": compute_products},
        verify=lambda result: (
            compute_error_up_to_signs(result.coeff, fit_by_svd(block)[0][:, :2]) < 1e-9
        ),
        allowed_bytes=3 * 8 * len(X) + 500e6,
        memory=measure_heap,
    )


register_benchmark("pca of a 10 GB memory map, 2 components", benchmark_memory_map)
