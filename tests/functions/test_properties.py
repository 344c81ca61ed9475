"""Seeded properties of pca over shapes, ranks, dtypes, layouts, missing values and options."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import (
    assert_close,
    assert_same_outputs,
    ignore_warnings,
    make_correlated_data,
    raises_error,
)

from matpca import pca

# LAPACK's threshold for residuals scaled by size, norm and epsilon.
THRESHOLD = 35
SIZES = st.sampled_from([1, 2, 3, 4, 7, 20, 65, 300])
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
}


@st.composite
def draw_problem(draw):
    rng, n, p = np.random.default_rng(draw(st.integers(0, 9999))), draw(SIZES), draw(SIZES)
    rank = draw(st.integers(1, min(n, p)))
    X = rng.standard_normal((n, rank)) * np.geomspace(1, draw(st.sampled_from([1, 1e-9])), rank)
    X = 9 * X @ rng.standard_normal((rank, p)) + rng.standard_normal(p)
    dtype = np.dtype(draw(st.sampled_from(["f8", "f4", "i8", "c16", "c8"])))
    X = (X * np.exp(1j * np.arange(p)) if dtype.kind == "c" else X).astype(dtype)
    if dtype.kind != "i" and n > 2 and draw(st.booleans()):
        X[rng.integers(2, n, 1 + n // 10), rng.integers(0, p, 1 + n // 10)] = np.nan
    X = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](X)
    X.flags.writeable = False
    varies = n > 1 and np.all(np.nanstd(X, axis=0) > 1e-3)
    options = {
        "Algorithm": draw(st.sampled_from(["svd", "eig"])),
        "Centered": draw(st.booleans()),
        "Economy": draw(st.booleans()),
        "Weights": draw(st.sampled_from([None, rng.uniform(0.2, 5, n)])),
        "VariableWeights": draw(
            st.sampled_from([None, rng.uniform(0.2, 5, p), *["variance"] * bool(varies)])
        ),
    }
    return X, options


@settings(max_examples=4 * settings().max_examples)
@given(draw_problem(), st.integers(1, 300))
def test_scaled_residuals(problem, component_count):
    X, options = problem
    with ignore_warnings():
        result = pca(X, **options)
        truncated = pca(X, NumComponents=min(component_count, X.shape[1]), **options)
    coeff, score, latent, tsquared, explained, mu = (
        o.astype(np.result_type(o, 1.0, "f8")) for o in result
    )
    (n, p), complete = X.shape, ~np.isnan(X).any(axis=1)
    dof = complete.sum() - options["Centered"]
    k = min(dof, p) if options["Economy"] else p
    assert (coeff.shape, score.shape, latent.shape) == ((p, k), (n, k), (k,))
    assert np.array_equal(np.isnan(tsquared), ~complete)
    tolerance = THRESHOLD * max(n, p) * np.finfo(result.latent.dtype).eps
    scale = (
        np.ones(p) if result._metadata.variable_scale is None else result._metadata.variable_scale
    )
    eigenvectors, data = coeff * scale[:, None], ((X - mu) * scale)[complete]
    weights = (np.ones(n) if options["Weights"] is None else options["Weights"])[complete]
    data_norm = np.linalg.norm((X * scale)[complete])  # Includes the mean, because mu is rounded.
    assert np.linalg.norm(eigenvectors.conj().T @ eigenvectors - np.eye(k)) <= tolerance
    assert np.linalg.norm((score[complete] - data @ eigenvectors)[:, :dof]) <= tolerance * data_norm
    if complete.all() or dof >= p:  # Otherwise the rows span one more dimension than is retained.
        assert (
            np.linalg.norm(data - score[complete] @ eigenvectors.conj().T) <= tolerance * data_norm
        )
    gram = score[complete].conj().T * weights @ score[complete]
    assert np.linalg.norm(gram - np.diag(latent * dof)) <= tolerance * data_norm**2 * weights.max()
    assert np.all(np.diff(latent) <= 0)
    if latent.any():
        assert_close(explained.sum(), 100, 100 * tolerance)
    if k:
        assert np.all(coeff.real.max(axis=0) >= np.abs(coeff).max(axis=0) * (1 - 1e-4))
    assert truncated.coeff.shape == (p, min(component_count, k))
    assert_same_outputs(truncated[2:4], result[2:4], 1e-6)


@given(SIZES, SIZES, st.integers(0, 999), st.floats(-1e3, 1e3), st.integers(-300, 300))
def test_invariance_to_row_order_shifts_and_scale(n, p, seed, shift, exponent):
    assume(n > 1)
    rng = np.random.default_rng(seed)
    X, order, factor = make_correlated_data(rng, n, p), rng.permutation(n), 1.7 * 2.0**exponent
    baseline, transformed = pca(X), pca((X[order] + shift) * factor)
    inverse_order = np.argsort(order)
    restored = (
        transformed.score[inverse_order] / factor,
        transformed.latent / factor**2,
        transformed.tsquared[inverse_order],
    )
    assert_same_outputs((transformed.coeff, *restored, transformed.explained), baseline[:5], 1e-8)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0,)])
def test_empty_data_is_rejected(shape):
    with raises_error("empty"):
        pca(np.empty(shape))
