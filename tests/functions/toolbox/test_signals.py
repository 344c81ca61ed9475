"""Moving means, outliers and kernel densities, against direct formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import assert_close, raises_error

from matpca import filloutliers, isoutlier, ksdensity, movmean, smooth

NAN = np.nan


def get_windows(values, before, after):
    return [values[max(i - before, 0) : i + after + 1] for i in range(len(values))]


def test_movmean_matches_documentation():
    A = [4, 8, 6, -1, -2, -3, -1, 3, 4, 5]
    assert_close(movmean(A, 3), [6, 6, 4.3333, 1, -2, -2, -0.3333, 2, 4, 4.5], 5e-5)
    assert_close(movmean(A, [2, 0]), [4, 6, 6, 4.3333, 1, -2, -2, -0.3333, 2, 4], 5e-5)


@given(length=st.integers(1, 30), before=st.integers(0, 35), after=st.integers(0, 35))
def test_movmean_equals_mean_of_each_window(length, before, after):
    A = np.random.default_rng(0).standard_normal((length, 2, 3))
    expected = np.array([window.mean(axis=0) for window in get_windows(A, before, after)])
    assert_close(movmean(A, [before, after], 1), expected)
    assert_close(movmean(A.T, [before, after], 3), expected.T)


@pytest.mark.parametrize("k", [1, 4, 101])
def test_movmean_across_blocks_equals_pandas(rng, k):
    A = np.where(rng.random((9000, 10)) < 0.3, NAN, rng.random((9000, 10)))
    expected = pd.DataFrame(A).rolling(k, min_periods=1, center=True).mean()
    assert_close(movmean(A, k, "omitnan"), expected.to_numpy())


@pytest.mark.parametrize("value", [1e300, np.inf, NAN])
def test_movmean_confines_extreme_value_to_its_windows(value):
    assert_array_equal(movmean([value, 1, 1, 1, 1], 3), [value / 2, value / 3, 1, 1, 1])


@given(length=st.integers(1, 12), span=st.integers(1, 15))
def test_smooth_shrinks_window_symmetrically(length, span):
    y = np.random.default_rng(0).standard_normal(length)
    widths = [min((span - 1) // 2, i, length - 1 - i) for i in range(length)]
    expected = [y[i - width : i + width + 1].mean() for i, width in enumerate(widths)]
    assert_close(smooth(y[None], span, "moving"), expected)


def compute_limits(values, method, factor):
    values = values[~np.isnan(values)]
    if method == "quartiles":
        low, high = np.percentile(values, [25, 75], method="hazen")
        return low - factor * (high - low), high + factor * (high - low), (low + high) / 2
    center, spread = values.mean(), values.std(ddof=1)
    if method == "median":
        center, spread = np.median(values), stats.median_abs_deviation(values, scale="normal")
    return center - factor * spread, center + factor * spread, center


@pytest.mark.parametrize(("method", "default"), [("median", 3), ("mean", 3), ("quartiles", 1.5)])
@pytest.mark.parametrize("factor", [None, 1])
def test_limits_of_each_column_omit_nan(rng, method, default, factor):
    A = rng.standard_cauchy((41, 3))
    A[5, 1] = NAN
    L, U, C = np.transpose([compute_limits(column, method, factor or default) for column in A.T])
    by_column = isoutlier(A, method, ThresholdFactor=factor, nargout=4)
    by_row = isoutlier(A.T, method, 2, ThresholdFactor=factor, nargout=4)
    assert_close(by_column[1:], [L, U, C])
    assert_close(by_row[1:], np.array([L, U, C])[..., None])
    assert_array_equal([by_column.TF, by_row.TF.T], [(A < L) | (A > U)] * 2)


@pytest.mark.parametrize(("window", "extent"), [(5, (2, 2)), (4, (2, 1)), ([0, 99], (0, 99))])
def test_moving_median_uses_each_windows_own_median(rng, window, extent):
    A = rng.standard_cauchy((20, 2))
    A[5, 1] = NAN
    result = isoutlier(A, "movmedian", window, nargout=4)
    for column in range(2):
        for row, values in enumerate(get_windows(A[:, column], *extent)[:-1]):
            actual = [limit[row, column] for limit in result[1:]]
            assert_close(actual, compute_limits(values, "median", 3))


def test_value_at_limit_is_no_outlier():
    assert not isoutlier([1, 2, 3, 4], "percentiles", [0, 100]).any()
    assert isoutlier([[5, 5, 5, 6]], 2).tolist() == [[False, False, False, True]]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("linear", [3, 4, 5]),
        ("nearest", [2, 6, 6]),
        ("previous", [2, 2, 2]),
        ("next", [6, 6, 6]),
        ("center", [4, 4, 4]),
        ("clip", [7, 1, 7]),
        (-1, [-1, -1, -1]),
    ],
)
def test_fill_methods(method, expected):
    column = np.array([1, 2, 90, -90, 90, 6, 7, 1, 7, 1, 7], np.float32)
    A = np.column_stack([column, column])
    filled = filloutliers(A, method, "percentiles", [25, 75])
    column[2:5] = expected
    assert_array_equal(filled, np.column_stack([column, column]), strict=True)
    assert A[2, 0] == 90


def test_fill_at_ends_uses_only_same_column():
    A = np.array([[90, 2, 3, 4, 5, 6, -90], [-90, 12, 13, 14, 15, 16, 90]])
    assert_close(filloutliers(A, "linear", 2), [np.arange(1, 8), np.arange(11, 18)])
    assert filloutliers(A.T, "nearest")[[0, -1]].tolist() == [[2, 12], [6, 16]]


@pytest.mark.parametrize("count", [7, 20_000])
def test_ksdensity_equals_scipy_at_same_bandwidth(rng, count):
    x = rng.gamma(2, size=count)
    f, xi, bw = ksdensity([*x, NAN])
    assert_allclose(bw, stats.median_abs_deviation(x) / 0.6745 * (4 / 3 / count) ** 0.2)
    assert_close(xi, np.linspace(x.min() - 3 * bw, x.max() + 3 * bw, 100))
    estimator = stats.gaussian_kde(x, bw / x.std(ddof=1))
    assert_close(f, estimator(xi))
    assert_close(ksdensity(x, 2, "Function", "cdf").f, estimator.integrate_box_1d(-np.inf, 2))


def test_bandwidth_falls_back_to_range_and_then_to_one():
    assert_allclose(ksdensity([1, 1, 1, 6]).bw, 5 / 3**0.2)
    assert ksdensity([2, 2]).bw == 1


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_icdf_inverts_cdf(rng, scale):
    x, levels = scale * rng.chisquare(3, 200), [1e-12, 0.3, 0.5, 0.99]
    quantiles = ksdensity(x, levels, Function="icdf").f
    assert_allclose(ksdensity(x, quantiles, Function="cdf").f, levels, rtol=1e-10)
    limits = ksdensity(x, [0, 1, 2, NAN], Function="icdf").f
    assert_array_equal(limits, [-np.inf, np.inf, NAN, NAN])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (movmean, ([1, 2], 2.5), "an integer"),
        (movmean, ([1, 2], "omitnan"), "k is required"),
        (movmean, ([1, 2], 2, "Endpoints", "fill"), "use 'shrink'"),
        (smooth, ([1, 2, 3], 3, "loess"), "not an option"),
        (smooth, ([1, 2, 3], [4, 5, 6]), "Unsupported"),
        (smooth, ([1, NAN, 3],), "Unsupported"),
        (smooth, (np.eye(3),), "Unsupported"),
        (isoutlier, ([1, 2], "gesd"), "not an option"),
        (isoutlier, ([1, 2], "movmedian"), "MissingValue"),
        (isoutlier, ([1, 2], "mean", 1, 1), "TooManyArguments"),
        (isoutlier, ([1, 2], "percentiles", [90, 10]), "ascending"),
        (filloutliers, ([90, 1, 2, 3], "previous"), "Unsupported"),
        (filloutliers, ([1, 2, 3, 90], "next"), "Unsupported"),
        (filloutliers, ([1, NAN, 90, 2, 3], "linear"), "next to NaN"),
        (ksdensity, (np.eye(2),), "Unsupported"),
        (ksdensity, ([1, 2], "Kernel", "box"), "use 'normal'"),
        (ksdensity, ([1, 2], "Function", "icdf"), "Unsupported"),
    ],
)
def test_invalid_and_unsupported_forms_raise(function, arguments, message):
    with raises_error(message):
        function(*arguments)
