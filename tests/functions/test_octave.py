"""Comparisons with a live Octave, and matpca's values where Octave differs from MATLAB."""

import json

import numpy as np
import pytest
from support import (
    align_signs,
    assert_close,
    compute_reference_pca,
    ignore_warnings,
    make_correlated_data,
    raises_error,
)

import matpca
from matlab_reference import record
from matpca import pca

A = np.array([[1, 2], [3, 5], [4, 4], [0, 1]], float)
W = np.array([[1, 2, 3, 4], [2, 1, 0, 7], [5, 5, 1, 1]], float)


def assert_matches_octave(octave, function, *args, unsigned_count=0, **options):
    """Compare all outputs, the first ``unsigned_count`` up to the signs of their columns."""
    actual_outputs = getattr(matpca, function)(*args, **options)
    actual_outputs = actual_outputs if isinstance(actual_outputs, tuple) else (actual_outputs,)
    expected_outputs = octave.feval(function, *args, nout=len(actual_outputs))
    for index, (actual, expected) in enumerate(
        zip(
            actual_outputs,
            expected_outputs if len(actual_outputs) > 1 else [expected_outputs],
            strict=True,
        )
    ):
        expected = np.reshape(expected, np.shape(actual))
        actual = align_signs(actual, expected) if index < unsigned_count else actual
        assert_close(actual, expected, 1e-10 * max(1, np.abs(expected).max() / 100))


def test_the_recorded_values_are_current(octave):
    recorded = json.loads(record.RECORD.read_text())["calls"]
    for live, stored in zip(record.record_calls(octave), recorded, strict=True):
        for actual, expected in zip(live["outputs"], stored["outputs"], strict=True):
            assert_close(actual, expected)


def test_every_function_on_hald(octave, hald):
    assert_matches_octave(octave, "pca", hald)
    assert_matches_octave(octave, "princomp", hald, unsigned_count=2)
    assert_matches_octave(octave, "zscore", hald, nargout=3)
    assert_matches_octave(octave, "pca2", hald)
    assert_matches_octave(octave, "pcacov", np.cov(hald.T), unsigned_count=1)
    assert_matches_octave(octave, "pcares", hald, 2.0)
    assert_matches_octave(octave, "mahal", hald[:5] + 1, hald)
    for flag in (0.0, 1.0):
        assert_matches_octave(octave, "PCA_Reduce_Dimension", hald, 95.0, flag)
        assert_matches_octave(octave, "PCA_Filter_Noise", hald, 95.0, flag)
        assert_close(matpca.denoise(hald, 95, flag), octave.denoise_signals(hald.T, 95.0, flag).T)


@pytest.mark.parametrize("seed", range(10))
def test_random_shapes_and_options(octave, seed):
    rng = np.random.default_rng(seed)
    p = int(rng.integers(3, 25))
    X = make_correlated_data(rng, p + int(rng.choice([2, 30, 900])), p)
    choices = {
        "Algorithm": ["svd", "eig"][seed % 2],
        "Economy": bool(rng.integers(2)),
        "NumComponents": float(rng.integers(1, p + 1)),
        "VariableWeights": ["variance", rng.uniform(1, 2, p)][seed // 2 % 2],
    }
    assert_matches_octave(
        octave, "pca", X, *(part for pair in choices.items() if rng.random() < 0.6 for part in pair)
    )
    assert_matches_octave(octave, "pca2", X, unsigned_count=2)
    assert_matches_octave(octave, "princomp", X, unsigned_count=2)
    assert_matches_octave(
        octave, "zscore", X, float(seed % 2), float(rng.integers(1, 3)), nargout=3
    )
    assert_matches_octave(octave, "PCA_Filter_Noise", X, rng.uniform(50, 100), float(seed % 2))
    assert_matches_octave(octave, "pcares", X, float(rng.integers(1, p)))
    assert_matches_octave(octave, "pcacov", np.cov(X.T), unsigned_count=1)
    assert_matches_octave(octave, "mahal", X[:4] * 1.01, X)


def test_wide_data_with_two_outputs(octave):
    assert_matches_octave(octave, "pca", W, nargout=3)


def test_barttest(octave, rng):
    X = rng.standard_normal((60, 5)) * [9, 4, 1, 1, 1]
    assert_matches_octave(octave, "barttest", X, 0.05)


def test_wide_data_where_octave_differs():
    assert pca(W, nargout=1).shape == (4, 2)
    assert pca(W + 1000.1).latent.shape == pca(W, Algorithm="eig").latent.shape == (2,)
    assert_close(pca(W, Centered=False).tsquared, [3, 3, 3])
    assert pca(np.vstack([W, [np.nan, 1, 1, 1]])).coeff.shape == (4, 2)


def test_null_components_where_octave_differs():
    with ignore_warnings():
        for options in ({}, {"Algorithm": "eig", "Economy": False}):
            assert pca([[1, 1], [2, 2], [4, 4]], **options).latent.shape == (2,)


def test_uncentred_data_where_octave_differs():
    for algorithm in ("svd", "eig"):
        result = pca(A, Centered=False, Algorithm=algorithm)
        assert_close(result.tsquared[0], 0.673, 5e-4)
        assert_close(result.latent[0], 17.62, 5e-3)


def test_tsquared_and_nan_where_octave_differs():
    weighted = pca([[1, 2], [2, 1], [3, 3]], Weights=[1, 2, 1], VariableWeights="variance")
    assert_close(weighted.tsquared, [1.5, 0.5, 1.5])
    assert_close(pca([[1, 2], [3, 5]]).tsquared, [0, 0])
    with_missing = np.vstack([A, [np.nan, 9]])
    assert_close(pca(with_missing).tsquared, compute_reference_pca(with_missing)[3])
    assert_close(pca(with_missing).mu, [2, 4.2])
    with raises_error("is NaN"):
        pca(with_missing, Rows="all")
