"""factoran and rotatefactors."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import align_signs, assert_close, ignore_warnings, raises_error

from matpca import MatpcaWarning, factoran, rotatefactors, zscore
from matpca._kernel.factor import FactorPoint

LOADINGS = np.kron(np.eye(3), np.ones((4, 1))) * np.repeat([0.85, 0.75, 0.65], 4)[:, None]
TARGETED = ["procrustes", "pattern"]
METHODS = ["varimax", "quartimax", "equamax", "parsimax", "orthomax", "promax", *TARGETED]


def generate_factor_data(rng, n, loadings=LOADINGS):
    noise = rng.standard_normal((n, len(loadings))) * np.sqrt(1 - (loadings**2).sum(axis=1))
    return (rng.standard_normal((n, loadings.shape[1])) @ loadings.T + noise) * 3 + 10


def rotate_randomly(rng, loadings=LOADINGS):
    return loadings @ np.linalg.qr(rng.standard_normal((loadings.shape[1],) * 2))[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["oblique", "orthogonal"])
def test_every_rotation_recovers_true_loadings(rng, method, kind):
    A = rotate_randomly(rng)
    B, T = rotatefactors(A, Method=method, Target=LOADINGS, Type=kind)
    assert_close(A @ T, B)
    assert_close(np.diag(np.linalg.inv(T.T @ T)), np.ones(3))
    if method not in TARGETED:
        B = B[:, np.argsort(np.abs(B).argmax(axis=0))]
    assert_close(align_signs(B, LOADINGS) if method not in TARGETED else B, LOADINGS, 1e-3)


@pytest.mark.parametrize("A", [[[1, 1], [1, -1]], [[0.8, 0.6], [-0.6, 0.8], [0.4, 0.3], [0, 0]]])
def test_stationary_start_is_not_accepted_as_optimum(A):
    # MATLAB's stopping rule may leave an error of 2e-4.
    assert_close(np.abs(rotatefactors(A).B).min(axis=1), np.zeros(len(A)), 3e-4)


def test_rotation_edge_cases(rng):
    A = rng.standard_normal((8, 3))
    assert_close(rotatefactors(A[:, :1]).T, [[1]])
    assert_close(rotatefactors(A * 1e200).T, rotatefactors(A).T)
    for options, message in (
        ({"Maxit": 2}, "no convergence in 2"),
        ({"Method": "procrustes"}, "8×3 Target"),
        ({"Method": "pattern", "Target": np.ones((8, 2))}, "Target is 8×2"),
        ({"Method": "procrustes", "Target": np.ones((8, 3))}, "coincide"),
        ({"Method": "p"}, "Method is 'p'"),
        ({"Power": 0.5}, "Power is 0.5"),
    ):
        with raises_error(message):
            rotatefactors(A, **options)


def test_derivatives_match_finite_differences(rng):
    R, log_psi = np.corrcoef(generate_factor_data(rng, 200).T), np.log(rng.uniform(0.3, 0.8, 12))
    factor_point = FactorPoint(R, 2, log_psi)
    assert_close(
        factor_point.gradient,
        approx_fprime(log_psi, lambda x: FactorPoint(R, 2, x).discrepancy, 1e-7),
        1e-5,
    )
    assert_close(
        factor_point.compute_hessian(),
        approx_fprime(log_psi, lambda x: FactorPoint(R, 2, x).gradient, 1e-7),
        1e-5,
    )


def test_true_factors_are_recovered(rng):
    fit = factoran(generate_factor_data(rng, 20_000), 3)
    assert_close(fit.lambda_, LOADINGS, 0.02)
    assert_close(fit.psi, 1 - (LOADINGS**2).sum(axis=1), 0.02)
    assert fit.stats.p > 0.001


@pytest.mark.parametrize("seed", range(8))
def test_exact_two_factor_structure_converges_with_defaults(seed):
    true_loadings = LOADINGS[:8, :2]
    assert_close(
        factoran(generate_factor_data(np.random.default_rng(seed), 5000, true_loadings), 2).lambda_,
        true_loadings,
        0.05,
    )


@pytest.mark.parametrize("rotate", ["none", *METHODS, lambda A, by: (A[:, by], np.eye(3)[:, by])])
@pytest.mark.parametrize("scores", ["wls", "regression"])
def test_scores_follow_the_rotation(rng, rotate, scores):
    X = generate_factor_data(rng, 400)
    L, psi, T, _, F = factoran(
        X, 3, Rotate=rotate, Scores=scores, Target=LOADINGS, UserArgs=([2, 0, 1],)
    )
    assert_close(factoran(X, 3, Rotate="none").lambda_ @ T, L)
    assert np.all(L.sum(axis=0) > 0)
    assert np.all(np.diff((L**2).sum(axis=0)) <= 0)
    prior = T.T @ T * (scores == "regression")
    assert_close(
        F, zscore(X) @ (L / psi[:, None]) @ np.linalg.inv(L.T @ (L / psi[:, None]) + prior)
    )


def test_covariance_input_and_starts(rng):
    X = generate_factor_data(rng, 300)
    fit, covariance_fit = factoran(X, 3), factoran(np.cov(X.T), 3, "Xtype", "cov")
    assert_close(covariance_fit.lambda_, fit.lambda_, 1e-7)
    assert covariance_fit.F is covariance_fit.stats.chisq is covariance_fit.stats.p is None
    assert_close(factoran(np.cov(X.T), 3, Xtype="covariance", Nobs=300).stats.p, fit.stats.p, 1e-7)
    for start in ("random", 3, np.full(12, 0.5), np.full((12, 2), 0.3)):
        assert_close(factoran(X, 3, Start=start).psi, fit.psi, 1e-6)
    assert_close(factoran(X, 0).psi, np.ones(12))
    with pytest.warns(MatpcaWarning, match="IterationLimit"):
        assert factoran(X, 3, OptimOpts={"MaxIter": 1}).stats.loglike < fit.stats.loglike
    X[5, 2] = np.nan
    assert np.flatnonzero(np.isnan(factoran(X, 3).F).any(axis=1)).tolist() == [5]


@pytest.mark.parametrize("delta", [0.005, 0.1])
def test_a_heywood_case_warns_and_is_not_tested(delta):
    R = [[1, 0.9, 0.8, 0.7], [0.9, 1, 0.6, 0.5], [0.8, 0.6, 1, 0.4], [0.7, 0.5, 0.4, 1]]
    with pytest.warns(MatpcaWarning, match="column 1.*lower bound"):
        fit = factoran(R, 1, Xtype="covariance", Nobs=100, Delta=delta)
    assert (fit.psi[0], fit.stats.chisq) == (delta, None)


def test_factoran_rejects_invalid_input(rng):
    X = generate_factor_data(rng, 100)
    for data, m, options, message in (
        (X, 8, {}, "m is 8, but 12 variables determine at most 7"),
        (X[:10], 2, {}, "more rows than columns"),
        (X[:, [0, 1, 2, 2]], 1, {}, "singular"),
        (X * (np.arange(12) != 3), 2, {}, r"column 4\) is constant"),
        (np.ones((4, 4)), 1, {"Xtype": "cov"}, "not positive definite"),
        (np.cov(X.T), 2, {"Xtype": "cov", "nargout": 5}, "F needs the data"),
    ):
        with raises_error(message):
            factoran(data, m, **options)


@pytest.mark.parametrize("seed", [12, 21, 56, 61, 73, 77])
def test_factoran_avoids_local_optima(seed):
    rng = np.random.default_rng(seed)
    p, m = int(rng.integers(8, 14)), int(rng.integers(2, 5))
    X = rng.normal(size=(200, m + 1)) @ rng.normal(size=(m + 1, p)) + rng.normal(size=(200, p))
    with ignore_warnings():
        default, single_start, multistart = (
            factoran(X, m, Start=s).stats.loglike for s in (None, "Rsquared", 30)
        )
    assert single_start < multistart - 1e-4
    assert default >= multistart - 1e-6


def test_factoran_excludes_incomplete_rows_from_means(rng):
    X = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 7)) + rng.normal(size=(200, 7))
    complete = X[:, 0] < np.median(X[:, 0])
    X[~complete, 1] = np.nan
    with ignore_warnings():
        actual, expected = factoran(X, 2), factoran(X[complete], 2)
    assert_close(actual.psi, expected.psi)
    assert_close(actual.F[complete], expected.F)
    assert np.isnan(actual.F[~complete]).all()
