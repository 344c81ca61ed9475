"""Every code path has the accuracy of an SVD, on any spectrum."""

import mpmath
import numpy as np
import pytest
from support import (
    align_signs,
    assert_close,
    assert_same_outputs,
    ignore_warnings,
    make_correlated_data,
    make_data_with_spectrum,
)

from matpca import pca
from matpca._kernel import blocks, decompose, eigen, threads

SHAPES = [(60, 7), (900, 30), (6000, 40), (700, 300), (200, 200), (120, 130), (40, 6000)]


@pytest.fixture(params=["passes", "one block", "small"])
def code_path(request, monkeypatch):
    monkeypatch.setattr(decompose, "MAX_SVD_ELEMENTS", 10**9 * (request.param == "small"))
    if request.param == "passes":
        monkeypatch.setattr(blocks, "BLOCK_ELEMENTS", 16)


def make_ill_conditioned_matrix(rng, shape, kind):
    if kind == "rank-deficient":
        return make_data_with_spectrum(rng, *shape, 1e3, rank=min(shape) // 3)
    if kind == "repeated":
        block = rng.standard_normal((shape[0] // 2 + 1, shape[1] // 2 + 1))
        return np.tile(block, (2, 2))[: shape[0], : shape[1]]
    if kind == "mean 1e8":
        return make_data_with_spectrum(rng, *shape, 1e4) + 1e8
    if kind == "columns 1e±6":
        return rng.standard_normal(shape) * np.geomspace(1e-6, 1e6, shape[1])
    if kind == "outlier":
        X = rng.standard_normal(shape)
        X[0] += 1e9
        return X
    if kind == "cliff":  # Clusters on both sides of the refinement thresholds.
        left, _, right = np.linalg.svd(make_data_with_spectrum(rng, *shape, 2), full_matrices=False)
        return left * np.resize([1, 1.001e-2, 0.999e-2, 1e-4, 1e-8, 1e-14], min(shape)) @ right
    return make_data_with_spectrum(rng, *shape, float(kind))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "kind",
    [
        "1",
        "90",
        "1e3",
        "1e6",
        "1e9",
        "1e13",
        "rank-deficient",
        "repeated",
        "mean 1e8",
        "columns 1e±6",
        "outlier",
        "cliff",
    ],
)
def test_singular_values_and_orthogonality(rng, shape, kind):
    X = make_ill_conditioned_matrix(rng, shape, kind)
    centred = X - X.mean(axis=0)
    centred -= centred.mean(axis=0)
    coeff, score, latent = pca(X, nargout=3)
    singular = np.linalg.svd(centred, compute_uv=False)[: len(latent)]
    assert_close(np.sqrt(latent * (len(X) - 1)), singular, 1e-13 * singular[0])
    assert_close(coeff.T @ coeff, np.eye(len(latent)), 1e-11)
    # The rounding error of mu shifts every score equally.
    assert_close(score @ coeff.T, centred, 1e-13 * singular[0] + 2 * np.spacing(np.abs(X).max()))


@pytest.mark.parametrize("shape", [(13, 4), (5000, 8), (20_000, 8), (8, 5000)])
@pytest.mark.parametrize("factor", [1e-300, 1e-160, 1e160, 1e300])
@pytest.mark.parametrize("options", [{}, {"Centered": False}])
def test_extreme_scales(rng, shape, factor, options):
    X = make_correlated_data(rng, *shape)
    baseline, scaled = pca(X, **options), pca(X * factor, **options)
    unscaled = scaled._replace(
        score=scaled.score / factor, mu=scaled.mu / factor, latent=baseline.latent
    )
    assert_same_outputs(unscaled, baseline, 1e-11)


def test_variance_weights_accept_any_column_magnitude(rng):
    X = make_correlated_data(rng, 50, 3)
    units = np.array([1e-170, 1, 1e170])
    baseline, scaled = (pca(data, VariableWeights="variance") for data in (X, X * units))
    assert_close(scaled.latent, baseline.latent)
    assert_close(align_signs(scaled.coeff / units[:, None], baseline.coeff), baseline.coeff)
    assert_close(scaled.project(X * units), scaled.score)


@pytest.mark.usefixtures("code_path")
@pytest.mark.parametrize("shape", [(24, 5), (5, 24)])
@pytest.mark.parametrize(
    "kind", ["1e4", "1e12", "mean 1e8", "columns 1e±6", "outlier", "mean 1e12"]
)
def test_against_sixty_digit_reference(rng, shape, kind):
    X = (
        rng.standard_normal(shape) + 1e12
        if kind == "mean 1e12"
        else make_ill_conditioned_matrix(rng, shape, kind)
    )
    with mpmath.workdps(60):
        exact = mpmath.matrix(X.tolist())
        exact -= mpmath.ones(len(X)) * exact / len(X)
        singular = np.array([float(s) for s in mpmath.svd_r(exact, compute_uv=False)])
    latent = pca(X, nargout=3)[2]
    assert_close(np.sqrt(latent * (len(X) - 1)), singular[: len(latent)], 2e-14 * singular[0])


def record_return_values(monkeypatch, module, name):
    """Patch ``module.name``, and return a list that collects its return values."""
    returned, original = [], getattr(module, name)

    def record_call(*args, **options):
        returned.append(original(*args, **options))
        return returned[-1]

    monkeypatch.setattr(module, name, record_call)
    return returned


# Each threshold, two values for it, and the function that is called only under the second value.
THRESHOLDS = {
    "small": (decompose, "MAX_SVD_ELEMENTS", (0, 10**9), np.linalg, "svd"),
    "one block": (blocks, "BLOCK_ELEMENTS", (16, 10**9), decompose, "load_single_block"),
    "python threads": (threads, "THREADED_BLAS_WIDTH", (0, 10**9), threads, "limit_blas_threads"),
    "refinement": (eigen, "ACCURATE_RATIO", (1e-9, 0.5), eigen, "compute_squared_magnitudes"),
}


@pytest.mark.parametrize("threshold", THRESHOLDS)
@pytest.mark.parametrize("shape", [(401, 12), (12, 12), (11, 12), (12, 1024), (12, 1025)])
def test_code_paths_agree_across_each_threshold(rng, monkeypatch, threshold, shape):
    module, name, values, *marker = THRESHOLDS[threshold]
    X, results = make_data_with_spectrum(rng, *shape, 200) + 1, []
    monkeypatch.setattr(decompose, "MAX_SVD_ELEMENTS", 0)
    if threshold == "python threads":
        monkeypatch.setattr(blocks, "BLOCK_ELEMENTS", 16)
    calls = record_return_values(monkeypatch, *marker)
    for value, is_called in zip(values, (False, True), strict=True):
        monkeypatch.setattr(module, name, value)
        results.append(pca(X))
        assert bool(calls) == is_called
    assert_same_outputs(*results)


@pytest.mark.parametrize("shape", [(1500, 900), (900, 1500)])
@pytest.mark.parametrize(
    ("kind", "converges"), [("strong", True), ("flat", False), ("steep", False)]
)
def test_lanczos_is_exact_or_falls_back(rng, monkeypatch, shape, kind, converges):
    X = rng.standard_normal(shape) * {"steep": 1e-7}.get(kind, 1) + 5
    if kind != "flat":
        X += make_data_with_spectrum(rng, *shape, 2 if kind == "strong" else 1e6, rank=8) * 5000
    outcomes = record_return_values(monkeypatch, decompose, "solve_by_block_lanczos")
    leading = pca(X, NumComponents=5, nargout=2)
    assert [outcome is not None for outcome in outcomes] == [converges]
    with ignore_warnings():
        assert_same_outputs(leading, pca(X, NumComponents=5)[:2], 1e-11)


def test_inaccurate_provisional_mean_is_corrected(rng):
    X, weights = rng.standard_normal((5000, 3)), np.full(5000, 1e-20)
    X[1:10] += 1e7
    weights[1:10] = 1  # The rows with weight are those that the sample omits.
    centred = X - weights @ X / weights.sum()
    singular = np.linalg.svd(centred * np.sqrt(weights)[:, None], compute_uv=False)
    assert_close(np.sqrt(pca(X, Weights=weights).latent * 4999), singular, 1e-13 * singular[0])


def test_repeated_call_is_bitwise_identical(rng):
    X = make_data_with_spectrum(rng, 60_000, 20, 1e4)
    for first, second in zip(pca(X), pca(X), strict=True):
        np.testing.assert_array_equal(first, second)
