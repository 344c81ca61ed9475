"""The cross-check: from Python, as an assertion, and on workspaces that are hard to search."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.io

import matpca
from benchmarks.harness import Benchmark, register_benchmark
from benchmarks.inputs import format_shape, get_temporary_directory, make_matrix, make_noise
from benchmarks.processes import make_python_runner
from matpca.testing import assert_matches

LARGE, SMALL = (100_000, 100), (150, 4)
Workspace = dict[str, Any]


def make_crosscheck_benchmark(shape: tuple[int, int], verdict: str, target: float) -> Benchmark:
    X = make_matrix(*shape)
    stored = matpca.pca(X)._asdict()
    if verdict == "explained":
        stored["coeff"], stored["score"] = -stored["coeff"].T, -stored["score"]
    elif verdict == "mismatch":
        stored["score"][len(X) // 2, 2] += 1e-4
    return Benchmark(
        lambda: matpca.crosscheck(X, **stored),
        baseline={"one pca": lambda: matpca.pca(X)},
        verify=lambda report: report.verdict == verdict,
        target=target if shape == LARGE else None,
        seconds=None if shape == LARGE else 0.1,
    )


for shape in (LARGE, SMALL):
    for verdict, target in (("match", 1 / 3), ("explained", 1 / 5), ("mismatch", 1 / 10)):
        name = f"crosscheck {format_shape(shape)}, {verdict}"
        arguments = (shape, verdict, target)
        register_benchmark(name, make_crosscheck_benchmark, *arguments, quick=verdict == "match")


def make_assertion_benchmark() -> Benchmark:
    X = make_matrix(*LARGE)
    stored = matpca.pca(X)._asdict()
    baseline = {"one pca": lambda: matpca.pca(X)}
    return Benchmark(
        lambda: assert_matches(X, **stored), baseline=baseline, verify=bool, target=1 / 3
    )


register_benchmark(f"assert_matches {format_shape(LARGE)}", make_assertion_benchmark)


def make_data(row_count: int, column_count: int, seed: int = 0) -> Any:
    return make_noise(row_count, column_count, seed=seed) * np.geomspace(10, 1, column_count) + 3


def make_unrelated_variables() -> Workspace:
    variables = {f"m{i}": make_data(200, 10, seed=i) for i in range(300)}
    return variables | {f"v{i}": np.sort(make_noise(10, seed=i)) ** 2 for i in range(100)}


def make_many_variables() -> Workspace:
    variables = make_unrelated_variables()
    return variables | dict(zip("ab", matpca.pca(matpca.zscore(variables["m250"])), strict=False))


def make_many_structs() -> Workspace:
    inputs = (make_data(200, 10, seed=i) for i in range(100))
    return {f"run{i}": {"X": X, **matpca.pca(X)._asdict()} for i, X in enumerate(inputs)}


def make_parallel_cells() -> Workspace:
    cells = {name: np.empty(300, object) for name in ("covariance", "eVectors", "eValues")}
    for index in range(300):
        cells["covariance"][index] = covariance = np.cov(make_data(100, 9, seed=index).T)
        cells["eValues"][index], cells["eVectors"][index] = np.linalg.eigh(covariance)
    return cells


def make_large_diagonal() -> Workspace:
    """Make the outputs of eig(cov(X)) for 100 images of 50×50 pixels."""
    X = make_matrix(100, 2500)
    result = matpca.pca(X)
    return {"X": X, "V": result.coeff[:, :40], "D": np.diag(np.pad(result.latent, (0, 2401)))}


def make_large_analysis(row_count: int, column_count: int, input_seed: int = 0) -> Workspace:
    """Make the PCA of z-scores, which is that of the stored input if `input_seed` is 0."""
    outputs = matpca.pca(matpca.zscore(make_data(row_count, column_count)))._asdict()
    return {"X": make_data(row_count, column_count, input_seed), **outputs}


def make_whitened_model() -> Workspace:
    training, test = np.split(make_data(3600, 600), 2)
    result = matpca.pca(training, NumComponents=496)
    stds = np.sqrt(result.latent[:496])
    model = {"coeff": result.coeff, "latent": stds**2, "mu": result.mu}
    return {"model": model, "a": result.score / stds, "b": result.project(test) / stds}


def make_command_benchmark(make: Callable[[], Workspace], verdict: str | None) -> Benchmark:
    path = get_temporary_directory() / "workspace.mat"
    scipy.io.savemat(path, make())
    code = (
        "import sys\nfrom matpca._cli import main\ntry: main(sys.argv[1:])\nexcept SystemExit: pass"
    )
    return Benchmark(
        make_python_runner(code, "check", path, "--json"),
        verify=lambda printed: json.loads(printed or "{}").get("verdict") == verdict,
        seconds=5,
    )


WORKSPACES: dict[str, tuple[Callable[[], Workspace], str | None]] = {
    "400 variables": (make_many_variables, "match"),
    "400 variables, one wrong": (
        lambda: make_many_variables() | {"c": np.linalg.qr(make_noise(10, 10))[0]},
        "mismatch",
    ),
    "400 variables, no PCA": (make_unrelated_variables, None),
    "100 analyses in structs": (make_many_structs, "match"),
    "300 analyses in cells": (make_parallel_cells, "explained"),
    "2,500×2,500 diagonal": (make_large_diagonal, "match"),
    "560×540, wrong coeff": (
        lambda: {"X": make_matrix(560, 540), "coeff": np.linalg.qr(make_noise(540, 540))[0]},
        "mismatch",
    ),
    "30,000×100": (lambda: make_large_analysis(30_000, 100), "match"),
    "30,000×100, other input": (lambda: make_large_analysis(30_000, 100, 1), "mismatch"),
    "300×10,000": (lambda: make_large_analysis(300, 10_000), "match"),
    "300×10,000, other input": (lambda: make_large_analysis(300, 10_000, 1), "mismatch"),
    "whitened scores, no input": (make_whitened_model, "consistent"),
}
for name, (make, expected) in WORKSPACES.items():
    register_benchmark(f"matpca check, {name}", make_command_benchmark, make, expected)
