"""Control charts of T² and the squared prediction error."""

import dask.array as da
import numpy as np
import pytest
from scipy import stats
from support import assert_close, make_correlated_data, raises_error

from matpca import pca, princomp


def generate_process_data(rng, row_count, spectrum):
    return rng.standard_normal((row_count, len(spectrum))) * np.sqrt(spectrum) + 10


@pytest.mark.parametrize("weights", [None, "variance"])
@pytest.mark.parametrize("component_count", [None, 3])
@pytest.mark.parametrize("shape", [(60, 7), (90_000, 7), (9, 700)])
def test_statistics_follow_their_definitions(rng, weights, component_count, shape):
    X, new = np.split(make_correlated_data(rng, shape[0] + 5, shape[1]), [shape[0]])
    new[1, 0] = np.nan
    if shape[0] > shape[1]:
        X[2, 1] = np.nan
    result = pca(X, VariableWeights=weights, NumComponents=component_count)
    scale = np.ones(shape[1]) if weights is None else 1 / np.nanstd(X, axis=0, ddof=1)
    vectors = result.coeff[:, :2] * scale[:, None]
    for rows, Xnew in ((new, new), (X, None)):
        standardised = (rows - result.mu) * scale
        scores, chart = standardised @ vectors, result.monitor(Xnew, 2)
        residuals = standardised - scores @ vectors.T
        np.testing.assert_allclose(chart.tsquared, scores**2 @ (1 / result.latent[:2]), 1e-8)
        np.testing.assert_allclose(chart.spe, np.square(residuals).sum(axis=1), 1e-8)


def test_limits_follow_the_published_formulas(rng):
    three_rows = pca([[3, 4, 2, 2], [4, 3, 4, 3], [5, 5, 6, 4]])
    assert three_rows.monitor(np.ones(4), 1, 0.95).tsquared_limit == pytest.approx(24.684, abs=1e-3)
    result = pca(generate_process_data(rng, 50, [9, 5, 1, 0.8, 0.5]))
    chart = result.monitor(None, 2, 0.95)
    assert_close(chart.tsquared_limit, 49**2 / 50 * stats.beta.ppf(0.95, 1, 47 / 2))
    theta1, theta2, theta3 = (np.sum(result.latent[2:] ** power) for power in (1, 2, 3))
    h = 1 - 2 * theta1 * theta3 / (3 * theta2**2)
    base = (
        1
        + stats.norm.ppf(0.95) * np.sqrt(2 * theta2 * h * h) / theta1
        + theta2 * h * (h - 1) / theta1**2
    )
    assert_close(chart.spe_limit, theta1 * base ** (1 / h))


@pytest.mark.parametrize(
    "spectrum",
    [[9, 5, 1, 0.8, 0.5, 0.3], [90, 50, 8, *np.full(60, 0.2)]],
    ids=["Jackson and Mudholkar", "Box"],
)
def test_false_alarm_rates_of_a_large_fit(rng, spectrum):
    result = pca(generate_process_data(rng, 20_000, spectrum))
    for chart in (
        result.monitor(generate_process_data(rng, 20_000, spectrum), 2),
        result.monitor(None, 2),
    ):
        assert 0.007 < np.mean(chart.tsquared > chart.tsquared_limit) < 0.013
        # Both limits of spe are approximations.
        assert 0.004 < np.mean(chart.spe > chart.spe_limit) < 0.025


@pytest.mark.parametrize("centred", [True, False])
def test_false_alarm_rates_of_small_fits(rng, centred):
    alarms = []
    for _ in range(1500):
        X, new = np.split(generate_process_data(rng, 16, [9, 4, 1e-4]) - 10 * (not centred), 2)
        result = pca(X, Centered=centred)
        charts = result.monitor(new, 2, 0.9), result.monitor(None, 2, 0.9)
        alarms.append([np.mean(chart.tsquared > chart.tsquared_limit) for chart in charts])
    assert_close(np.mean(alarms, axis=0), [0.1, 0.1], 0.012)


def test_rounding_errors_stay_below_spe_limit(hald):
    chart = pca(hald).monitor(hald, 4)
    assert not np.any(chart.spe > chart.spe_limit)


def test_other_results_and_inputs(hald):
    expected = pca(hald).monitor(hald, 2)
    lazy = pca(da.from_array(hald, 5), NumComponents=2)
    for chart in (
        princomp(hald).monitor(hald, 2),
        pca(hald, Algorithm="als", NumComponents=2).monitor(hald, 2),
        lazy.monitor(da.from_array(hald, 4), 2),
    ):
        for actual_field, expected_field in zip(chart, expected, strict=True):
            assert_close(np.asarray(actual_field), expected_field, 1e-9)
    assert_close(np.asarray(lazy.monitor(None, 2).spe), expected.spe)
    assert_close(pca(hald).monitor(hald[3], 2).spe, expected.spe[3])


def test_bad_input(hald):
    with raises_error("confidence is 99"):
        pca(hald).monitor(hald, 2, 99)
    with raises_error("k is 3, but the fit has 2"):
        pca(hald, NumComponents=2).monitor(hald, 3)
    with raises_error("pass X as Xnew"):
        pca(np.where(np.eye(4, 13, 12), np.nan, hald.T)).monitor(None, 1)
    with raises_error("without Weights"):
        pca(hald, Weights=np.arange(1, 14)).monitor(hald, 2)


@pytest.mark.parametrize("centred", [True, False])
def test_rebuilt_result_infers_degrees_of_freedom(hald, centred):
    result, weighted = (pca(hald, Centered=centred, Weights=w) for w in (None, np.arange(1, 14)))
    assert_close(type(result)._make(result).monitor(hald, 2)[2:], result.monitor(hald, 2)[2:], 0)
    with raises_error("without Weights"):
        type(weighted)._make(weighted).monitor(hald, 2)


def test_numerically_null_components_are_rejected(hald):
    with raises_error("has 3 components"):
        pca(hald * [1, 1, 1, 1e-18]).monitor(None, 4)
    with raises_error("first variance is inf"):
        pca(hald * 1e200).monitor(None, 2)
