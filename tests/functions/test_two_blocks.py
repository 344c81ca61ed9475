"""``plsregress`` and ``canoncorr``, which relate one matrix to another."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard
from sklearn.cross_decomposition import PLSRegression
from statsmodels.multivariate.cancorr import CanCorr
from support import align_signs, assert_close, make_correlated_data, raises_error

from matpca import MatpcaWarning, canoncorr, corr, cov, plsregress

SEEDS = st.integers(0, 2**32 - 1)


def make_related_matrices(rng, n, p, m):
    X = make_correlated_data(rng, n, p)
    return X, X @ rng.standard_normal((p, m)) + rng.standard_normal((n, m))


def centre_columns(matrix):
    return matrix - matrix.mean(axis=0)


@given(SEEDS, st.integers(2, 14), st.integers(1, 14), st.integers(1, 4))
def test_plsregress_outputs_match_definitions(seed, n, p, m):
    X, Y = make_related_matrices(np.random.default_rng(seed), n, p, m)
    X0, Y0, k = centre_columns(X), centre_columns(Y), 1 + seed % min(n - 1, p)
    XL, YL, XS, YS, BETA, PCTVAR, MSE, stats = plsregress(X, Y, k)
    assert_close(XS.T @ XS, np.eye(k))
    assert_close(XS, X0 @ stats.W)
    assert_close(XL, X0.T @ XS)
    assert_close(YL, Y0.T @ XS)
    assert_close(np.triu(XS.T @ YS, 1), np.zeros((k, k)), 1e-9)
    assert_close(YS[:, 0], Y0 @ YL[:, 0])
    assert_close(stats.Xresiduals, X0 - XS @ XL.T)
    assert_close(stats.Yresiduals, Y - BETA[0] - X @ BETA[1:])
    assert_close(stats.T2, (XS**2 / XS.var(axis=0, ddof=1)).sum(axis=1))
    for side, (data, loadings) in enumerate([(X0, XL), (Y0, YL)]):
        residual_sums = [np.sum((data - XS[:, :j] @ loadings[:, :j].T) ** 2) for j in range(k + 1)]
        assert_close(MSE[side], np.divide(residual_sums, n), 1e-9)
        assert_close(PCTVAR[side], -np.diff(residual_sums) / residual_sums[0])


def test_one_response_agrees_with_nipals_and_all_components_with_least_squares(rng):
    X, Y = make_related_matrices(rng, 40, 6, 1)
    y, before = Y[:, 0], X.copy()
    fit = plsregress(X, y, 3)
    assert (fit.YL > 0).all()
    assert (fit.BETA.shape, fit.stats.Yresiduals.shape, fit.YL.shape) == ((7,), (40,), (1, 3))
    assert_close(fit.BETA[1:], PLSRegression(3, scale=False).fit(X, y).coef_[0])
    assert_close(plsregress(X, Y).BETA, np.linalg.lstsq(np.c_[np.ones(40), X], Y)[0])
    assert_close(plsregress(X, Y, "Intercept", False).BETA, np.linalg.lstsq(X, Y)[0])
    assert_close(plsregress(X, Y, [], nargout=5)[4], plsregress(X, Y).BETA, 0)
    assert plsregress(X.astype("f"), y).stats.W.dtype == np.float32
    assert_close(X, before, 0)


@pytest.mark.parametrize("order", "CF")
def test_data_of_many_blocks(rng, order):
    X, Y = make_related_matrices(rng, 30_000, 20, 2)
    fit = plsregress(np.asarray(X, order=order), Y)
    assert_close(fit.BETA, np.linalg.lstsq(np.c_[np.ones(len(X)), X], Y)[0])
    assert_close(fit.stats.Xresiduals, np.zeros(X.shape))
    assert_close(fit.MSE[:, 0], [X.var(axis=0).sum(), Y.var(axis=0).sum()])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(rng, scale):
    X, Y = make_related_matrices(rng, 20, 4, 2)
    baseline, scaled = plsregress(X, Y, 3), plsregress(X * scale, Y * scale, 3)
    assert_close(scaled.BETA[1:], baseline.BETA[1:])
    assert_close(scaled.XL / scale, baseline.XL)
    assert_close(scaled.PCTVAR, baseline.PCTVAR)
    assert_close(canoncorr(X * scale, Y / scale).U, canoncorr(X, Y).U)


def test_large_offset_causes_no_cancellation(rng):
    X, Y = (matrix.round() for matrix in make_related_matrices(rng, 21, 4, 2))
    assert_close(plsregress(X + 1e15, Y + 1e15, 3).XL, plsregress(X, Y, 3).XL)
    assert_close(canoncorr(X + 1e15, Y + 1e15).r, canoncorr(X, Y).r)


@pytest.mark.parametrize("m", [1, 2])
def test_components_continue_after_y_is_explained(m):
    X = hadamard(8)[:, 1:5]
    fit = plsregress(X, X[:, :m] * [2, 3][:m])
    assert_close(fit.XS.T @ fit.XS, np.eye(4))
    assert_close(fit.BETA[1:], np.eye(4, m) * [2, 3][:m])
    assert_close(fit.MSE[:, -1], [0, 0], 1e-28)
    with_constant = plsregress(np.c_[np.ones(8), X], X[:, :m], 4)
    assert_close(with_constant.PCTVAR.sum(axis=1), [1, 1])


def test_components_past_the_rank_are_zero(rng):
    X, Y = make_related_matrices(rng, 20, 3, 2)
    with pytest.warns(MatpcaWarning, match="X has rank 3"):
        fit = plsregress(np.c_[X, X[:, 0] * 2, np.full(20, 0.1)], Y)
    assert_close(fit.XS[:, 3:], np.zeros((20, 2)), 0)
    assert_close(fit.stats.Yresiduals, plsregress(X, Y).stats.Yresiduals)


def test_cross_validation_refits_each_fold(rng):
    X, Y = make_related_matrices(rng, 17, 5, 2)
    folds, expected = np.arange(17) % 3, np.zeros((2, 4))
    for test in (folds == fold for fold in range(3)):
        fit = plsregress(X[~test], Y[~test], 3)
        new = [data[test] - data[~test].mean(axis=0) for data in (X, Y)]
        scores = new[0] @ fit.stats.W
        for side, k in np.ndindex(2, 4):
            expected[side, k] += np.sum((new[side] - scores[:, :k] @ fit[side][:, :k].T) ** 2) / 17
    validated = plsregress(X, Y, 3, CV=folds)
    assert_close(validated.MSE, expected)
    assert_close(validated.stats.Xresiduals, plsregress(X, Y, 3).stats.Xresiduals)
    assert_close(plsregress(X, Y, 3, CV=17, MCReps=2).MSE, plsregress(X, Y, 3, CV=range(17)).MSE)
    first, again, other = (plsregress(X, Y, 3, "cv", 4, Seed=seed).MSE for seed in (None, None, 5))
    assert_close(first, again, 0)
    assert np.abs(first - other).max() > 1e-3
    with pytest.warns(MatpcaWarning, match="NaN past 3"):
        MSE = plsregress(X[:8], Y[:8], CV=2).MSE
    assert np.isnan(MSE[0]).tolist() == [False] * 4 + [True] * 2


@given(SEEDS, st.integers(1, 5), st.integers(1, 5))
def test_canoncorr_outputs_match_definitions(seed, p, q):
    X, Y = make_related_matrices(np.random.default_rng(seed), 25, p, q)
    A, B, r, U, V, _ = canoncorr(X, Y)
    assert_close(U, centre_columns(X) @ A)
    assert_close(V, centre_columns(Y) @ B)
    assert_close([cov(U), cov(V)], [np.eye(min(p, q))] * 2)
    assert_close(corr(U, V).rho, np.diag(r))
    assert (np.diff(r) <= 0).all()


def test_canoncorr_tests_agree_with_statsmodels(rng):
    """X and Y have equal column counts; otherwise statsmodels' df2 depends on their order."""
    X, Y = rng.standard_normal((2, 40, 4))
    stats, table = canoncorr(X, Y).stats, CanCorr(X, Y).corr_test().stats.astype(float)
    names = ["Wilks' lambda", "Num DF", "Den DF", "F Value", "Pr > F"]
    assert_close(np.transpose(stats[:5]), table[names].to_numpy())


def test_canoncorr_with_dependent_columns(rng):
    X, Y = make_related_matrices(rng, 30, 3, 4)
    with pytest.warns(MatpcaWarning, match="5 columns but rank 3"):
        A, _, r, *_ = canoncorr(np.c_[X, X[:, 0] / 2, np.full(30, 0.1)], Y)
    assert_close(A[3:], np.zeros((2, 3)), 0)
    assert_close(r, canoncorr(X, Y).r)
    assert_close(canoncorr(X, X * 2).stats.pChisq, np.zeros(3))
    assert canoncorr(X.astype("f"), Y[:, 0]).stats.F.dtype == np.float32


def test_frames_are_matched_by_row_label(hald):
    frame = pd.DataFrame(hald)
    X, Y = frame[[0, 1]], frame[[2, 3]][::-1]
    assert_close(plsregress(X, Y).BETA, plsregress(hald[:, :2], hald[:, 2:]).BETA)
    assert_close(canoncorr(X, Y).r, canoncorr(hald[:, :2], hald[:, 2:]).r)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: plsregress(X, X[:, 0], 5), "X is 13×4; use 1 to 4"),
        (lambda X: plsregress(X, X[:5]), "13 rows and Y has 5"),
        (lambda X: plsregress(X, X[:, 0] * np.nan), r"Y\[0, 0\].* is NaN"),
        (lambda X: plsregress(X[:1], X[:1]), "at least two"),
        (lambda X: plsregress(X, X, CV=14), "2 to 13"),
        (lambda X: plsregress(X, X, CV=np.ones(13)), "two different folds"),
        (lambda X: plsregress(X, X, CV="kfold"), "'resubstitution'"),
        (lambda X: plsregress(X, X, MCReps=3), "not random"),
        (lambda X: canoncorr(X, np.ones(13)), "every column of Y is constant"),
        (lambda X: canoncorr(X * 1j, X), "complex"),
    ],
)
def test_invalid_input_raises(hald, call, message):
    with raises_error(message):
        call(hald)


def test_against_octave(octave, rng, hald):
    """Octave uses other signs, and has only some of the outputs."""
    for X, Y in [
        make_related_matrices(rng, 30, 5, 3),
        (hald[:, :2], hald[:, 2:]),
        (hald[:, :3], hald[:, 3:]),
    ]:
        *octave_outputs, slopes, _ = octave.plsregress(X, Y, 2.0, nout=6)
        fit = plsregress(X, Y, 2)
        for actual, expected in zip(fit[:3], octave_outputs, strict=False):
            assert_close(align_signs(actual, expected), expected)
        assert_close(fit.BETA[1:], slopes)
        *octave_outputs, stats = octave.canoncorr(X, Y, nout=6)
        fit = canoncorr(X, Y)
        for actual, expected in zip(fit[:5], octave_outputs, strict=True):
            actual, expected = np.atleast_2d(actual, expected)
            assert_close(align_signs(actual, expected), expected)
        for name in ("Wilks", "df1", "df2", "F", "pF"):
            assert_close(getattr(fit.stats, name), np.ravel(stats[name]), 1e-8)
        assert_close(fit.stats.chisq[0], np.ravel(stats["chisq"])[0])
