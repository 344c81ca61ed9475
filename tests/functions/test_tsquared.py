"""T² equals the squared Mahalanobis distance, independently of the columns' units."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_iris
from support import assert_close, ignore_warnings, make_correlated_data, raises_error

from matpca import MatpcaWarning, mahal, pca


def compute_mahalanobis(X):
    X = np.asarray(X, float)
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    return (len(X) - 1) * np.square(np.linalg.qr(standardised)[0]).sum(axis=1)


@given(st.lists(st.integers(-60, 60), min_size=2, max_size=6), st.sampled_from([9, 200, 5000]))
def test_tsquared_is_scale_invariant(exponents, row_count):
    X = make_correlated_data(np.random.default_rng(row_count), row_count, len(exponents))
    scaled = X * 10.0 ** np.array(exponents)
    np.testing.assert_allclose(pca(scaled).tsquared, compute_mahalanobis(X), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(mahal(scaled, scaled), compute_mahalanobis(X), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [{"NumComponents": 1}, {"Centered": False}, {"Weights": np.linspace(1, 5, 200)}, {"Rows": "p"}],
)
def test_tsquared_is_scale_invariant_under_options(rng, options):
    X = make_correlated_data(rng, 200, 4)
    X[3, 1] = np.nan
    baseline, scaled = (pca(X * units, **options).tsquared for units in (1, [1e9, 1, 1e-9, 1]))
    np.testing.assert_allclose(scaled, baseline, rtol=1e-7)


def test_wide_data_in_unequal_units(rng):
    X = rng.standard_normal((8, 700)) * np.r_[1e12, np.ones(699)]
    assert_close(pca(X).tsquared, np.full(8, 49 / 8), 1e-8)


def test_single_precision_keeps_nonnull_components():
    X = load_breast_cancer().data.astype(np.float32)
    np.testing.assert_allclose(pca(X).tsquared, compute_mahalanobis(X), rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("units", [1, [1e9, 1, 1e-9, 1, 1e4]])
@pytest.mark.parametrize("offset", [0, 500])
def test_dependent_columns_are_excluded_and_reported(dtype, units, offset):
    iris = load_iris().data + offset
    X = (np.column_stack([iris, iris[:, 0] + iris[:, 1]]) * units).astype(dtype)
    with pytest.warns(MatpcaWarning, match=r"rank 4.*X\[:, \[0, 1, 4\]\] \(columns 1, 2, 5\) dep"):
        np.testing.assert_allclose(pca(X).tsquared, compute_mahalanobis(iris), rtol=5e-3)
    with raises_error(r"singular.*columns 1, 2, 5"):
        mahal(X, X)


def test_constant_column_with_rounding_errors_is_reported(rng):
    X = rng.random((60, 3))
    fractions, step = X / X.sum(axis=1, keepdims=True), np.diff(np.arange(61) * 0.1)
    for constant in (np.full(60, 7.0), fractions.sum(axis=1), step):
        with pytest.warns(MatpcaWarning, match=r"components. X\[:, 3\] \(column 4\) is constant"):
            assert_close(pca(np.column_stack([X, constant])).tsquared, compute_mahalanobis(X), 1e-9)


def test_repeated_rows_of_wide_data(rng):
    X = rng.standard_normal((6, 30))[[0, 1, 2, 3, 4, 5, 5]]
    with pytest.warns(MatpcaWarning, match="rank 5.*rows depend"):
        pca(X)
    with ignore_warnings():
        assert_close(pca(X).tsquared.sum(), 6 * 5)
