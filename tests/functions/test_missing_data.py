"""als, ppca and statset."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from support import (
    assert_close,
    assert_same_outputs,
    ignore_warnings,
    insert_missing,
    make_hald_with_missing,
    raises_error,
)

from matpca import MatpcaWarning, pca, ppca, statset, zscore
from matpca._kernel.batched_solver import solve_and_invert_systems, solve_systems

TIGHT = statset(TolFun=1e-14, TolX=1e-11)


def make_low_rank_data(rng, n=300, p=12, rank=3, noise=0.0):
    signal = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    return signal + rng.uniform(-9, 9, p) + noise * rng.standard_normal((n, p))


def fit_als(X, rank, **options):
    return pca(X, Algorithm="als", NumComponents=rank, **options)


@pytest.mark.parametrize("shape", [(300, 20), (20_000, 20), (25, 200)])
@pytest.mark.parametrize("factor", [1, 1e-160, 1e160])
def test_als_recovers_low_rank_matrix(rng, shape, factor):
    X = make_low_rank_data(rng, *shape)
    result = fit_als(insert_missing(rng, X * factor, 0.15), 3)
    assert_close(result.reconstruct() / factor, X, 1e-3)
    assert result.latent.shape == (3,)
    assert_close(result.explained.sum(), 100)


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("variable", [None, "variance", np.linspace(1, 9, 12)])
def test_als_is_stationary_under_both_kinds_of_weights(rng, centred, variable):
    X = insert_missing(rng, make_low_rank_data(rng, noise=0.3), 0.1)
    weights = rng.uniform(1, 5, 300)
    result = fit_als(
        X, 3, Weights=weights, VariableWeights=variable, Centered=centred, Options=TIGHT
    )
    phi = np.ones(12) if variable is None else result._metadata.variable_scale**2
    residuals = np.nan_to_num(X - result.reconstruct())
    assert_close(residuals * phi @ result.coeff, np.zeros((300, 3)), 1e-5)
    assert_close(residuals.T * weights @ result.score / weights.sum(), np.zeros((12, 3)), 1e-5)
    assert_close(result.project(X), result.score, 1e-4)
    assert result.mu.any() == centred


def test_als_on_complete_data_is_pca(rng):
    X = make_low_rank_data(rng, noise=1)
    assert_same_outputs(fit_als(X, 2)[:2], pca(X, NumComponents=2)[:2])
    assert_same_outputs(pca(X, Algorithm="als"), pca(X))


def test_als_starts(rng):
    X = insert_missing(rng, make_low_rank_data(rng, noise=0.1), 0.1)
    best = fit_als(X, 3, Options=TIGHT)
    coeff0, score0 = rng.standard_normal((12, 3)), rng.standard_normal((300, 3))
    starts = [
        {"Coeff0": coeff0},
        {"Score0": score0},
        {"Coeff0": coeff0, "Score0": score0},
        {"Seed": rng},
    ]
    for start in starts:
        assert_close(fit_als(X, 3, Options=TIGHT, **start).coeff, best.coeff, 1e-6)
        with pytest.warns(MatpcaWarning, match="IterationLimit"):
            assert (
                np.abs(fit_als(X, 3, Options={"MaxIter": 1}, **start).coeff - best.coeff).max()
                > 1e-4
            )
    assert_close(fit_als(X, 3, Seed=4).coeff, fit_als(X, 3, Seed=4).coeff, 0)
    with raises_error("Coeff0 is 12×2; pass a 12×3"):
        fit_als(X, 3, Coeff0=coeff0[:, :2])


@pytest.mark.parametrize("fit", [fit_als, ppca])
def test_empty_row_or_column_error_gives_index(rng, fit):
    for index, message in (
        (np.s_[4], r"row 5\) has no value"),
        (np.s_[:, 2], r"column 3\) has no value"),
    ):
        X = make_low_rank_data(rng, noise=1)
        X[index] = np.nan
        with raises_error(message):
            fit(X, 2)


def compute_negative_log_likelihood(Y, W, mu, v):
    covariance, total = W @ W.T + v * np.eye(len(W)), 0
    for row in Y:
        present = ~np.isnan(row)
        total -= multivariate_normal(mu[present], covariance[np.ix_(present, present)]).logpdf(
            row[present]
        )
    return total


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_ppca_details_follow_their_definitions(rng, missing_fraction):
    Y = insert_missing(rng, make_low_rank_data(rng, 60, noise=0.5), missing_fraction)
    coeff, score, pcvar, mu, v, S = ppca(Y, 3)
    assert_close(S.nloglk, compute_negative_log_likelihood(Y, S.W, mu, v), 1e-7)
    assert_close(pcvar, np.linalg.eigvalsh(np.cov(score.T))[::-1])
    assert_close(coeff @ coeff.T @ S.W, S.W)
    assert_close(S.Recon, score @ coeff.T + mu)
    assert_close(S.RMSResid, np.sqrt(np.nanmean((Y - S.Recon) ** 2)))
    present = ~np.isnan(Y[0])
    W = S.W[present]
    assert_close(S.Xexp[0], np.linalg.solve(W.T @ W + v * np.eye(3), W.T @ (Y[0] - mu)[present]))
    assert (S.NumIter == 0) == (missing_fraction == 0)


def test_em_likelihood_is_monotonic(rng):
    Y = insert_missing(rng, make_low_rank_data(rng, 50, noise=0.7), 0.3)
    with ignore_warnings():
        fits = [
            ppca(Y, 3, Seed=1, Options={"MaxIter": max_iterations})
            for max_iterations in range(1, 12)
        ]
    losses = [compute_negative_log_likelihood(Y, fit.S.W, fit.mu, fit.v) for fit in fits]
    assert np.all(np.diff(losses) <= 1e-9)
    assert losses[-1] < losses[0] - 1


@pytest.mark.parametrize("noise", [0.5, 1e-3])
def test_ppca_recovers_noise_variance(rng, noise):
    Y = insert_missing(rng, make_low_rank_data(rng, 4000, noise=noise), 0.2)
    fit = ppca(Y, 3)
    assert_close(fit.v / noise**2, 1, 0.03)
    assert_close(ppca(Y, 3, W0=rng.standard_normal((12, 3)), v0=2).coeff, fit.coeff, 1e-4)


def test_ppca_on_exact_data_and_too_many_components(rng):
    X = make_low_rank_data(rng)
    assert_close(ppca(insert_missing(rng, X, 0.1), 3).S.Recon, X, 1e-4)
    assert np.isfinite(ppca(X, 5).S.Xexp).all()
    with pytest.warns(MatpcaWarning, match="K is 12, but Y allows 11"):
        assert ppca(make_low_rank_data(rng, noise=1), 12).coeff.shape == (12, 11)


def test_statset(rng, capsys):
    options = statset("maxit", 3, Display="iter")
    options.TolX = 0
    assert options == {
        "Display": "iter",
        "MaxFunEvals": None,
        "MaxIter": 3,
        "TolFun": None,
        "TolX": 0,
    }
    assert statset("factoran").MaxIter == 100
    with pytest.warns(MatpcaWarning, match="no convergence in 3"):
        ppca(insert_missing(rng, make_low_rank_data(rng, noise=1), 0.2), 2, "Options", options)
    assert capsys.readouterr().out.count("nloglk") == 3
    with raises_error("'MaxItter' is not an option"):
        options.MaxItter = 5
    with raises_error("MaxIter is 0"):
        statset(MaxIter=0)


@pytest.mark.parametrize("options", [{}, {"NumComponents": 2, "VariableWeights": "variance"}])
def test_als_projects_fitted_rows_onto_their_scores(options):
    import dask.array as da

    X = make_hald_with_missing()
    with ignore_warnings():
        result = pca(X, Algorithm="als", **options)
    assert_close(result.project(X), result.score, 1e-8)
    assert_close(result.project(da.from_array(X, 5)).compute(), result.score, 1e-8)


def insert_missing_without_empty_rows(X, missing_fraction, seed):
    missing = np.random.default_rng(seed).random(X.shape) < missing_fraction
    missing[missing.all(axis=1), 0] = False
    return np.where(missing, np.nan, X)


def compute_imputation_error(X, missing_fraction, seed, k):
    """Return the RMS error of the imputed values, relative to that of mean imputation."""
    Y = insert_missing_without_empty_rows(X, missing_fraction, seed)
    missing, imputed = np.isnan(Y), fit_als(Y, k).reconstruct()
    errors = imputed - X, np.nanmean(Y, axis=0) - X
    return np.linalg.norm(errors[0][missing]) / np.linalg.norm(errors[1][missing])


@pytest.mark.parametrize("k", [2, 3, None])
@pytest.mark.parametrize("standardised", [False, True])
def test_als_imputes_iris_better_than_column_means(k, standardised):
    X = zscore(load_iris().data) if standardised else load_iris().data
    assert max(compute_imputation_error(X, 0.2, seed, k) for seed in range(16)) < 0.8


@pytest.mark.parametrize("load", [load_wine, load_diabetes, load_breast_cancer])
@pytest.mark.parametrize("k", [3, 8, None])
def test_als_imputes_unscaled_data_better_than_column_means(load, k):
    assert max(compute_imputation_error(load().data[:200], 0.2, seed, k) for seed in range(3)) < 1


def fit_by_iterative_imputation(Y, rank):
    imputed = np.where(np.isnan(Y), np.nanmean(Y, axis=0), Y)
    for _ in range(3000):
        mean = imputed.mean(axis=0)
        left, singular, right = np.linalg.svd(imputed - mean, full_matrices=False)
        fitted = left[:, :rank] * singular[:rank] @ right[:rank] + mean
        before, imputed = imputed, np.where(np.isnan(Y), fitted, Y)
        if np.abs(imputed - before).max() < 1e-11:
            return fitted
    raise AssertionError("the reference did not converge")


@pytest.mark.parametrize(
    ("shape", "rank", "noise", "units"),
    [((200, 12), 3, 0.3, 1), ((100, 20), 3, 1, 1), ((20, 80), 3, 0.3, 1), ((100, 10), 2, 0.1, 10)],
)
def test_als_returns_a_well_determined_optimum(rng, shape, rank, noise, units):
    Y = insert_missing(
        rng, make_low_rank_data(rng, *shape, noise=noise) * np.linspace(1, units, shape[1]), 0.1
    )
    assert_close(fit_als(Y, rank).reconstruct(), fit_by_iterative_imputation(Y, rank), 1e-5)


def test_als_returns_least_squares_on_few_rows(hald):
    hald[0, 1] = hald[5, 2] = np.nan
    assert_close(fit_als(hald, 2).reconstruct(), fit_by_iterative_imputation(hald, 2), 1e-5)


def test_als_shrinks_only_the_underdetermined_row(rng):
    X = make_low_rank_data(rng, noise=0.1)
    Y = insert_missing(rng, X, 0.05)
    Y[0] = np.r_[X[0, :2], np.full(10, np.nan)]
    reconstructed = fit_als(Y, 3).reconstruct()
    assert_close(reconstructed[1:], fit_by_iterative_imputation(Y[1:], 3), 1e-3)
    assert np.linalg.norm(reconstructed[0] - X[0]) < np.linalg.norm(X.mean(axis=0) - X[0])


@pytest.mark.parametrize("k", [3, 5, None])
@pytest.mark.parametrize("shape", [(100, 12), (20, 10), (30, 200)])
def test_als_recovers_exact_data_with_excess_components(rng, shape, k):
    X = make_low_rank_data(rng, *shape)
    with ignore_warnings():
        assert_close(fit_als(insert_missing(rng, X, 0.08), k).reconstruct(), X, 1e-4)


def test_als_counts_components_against_total_variance():
    Z = zscore(load_wine().data)
    truncated = fit_als(Z, 1)
    assert truncated.num_components(95) == pca(Z).num_components(95) == 10
    with raises_error("variances of only 1"):
        type(truncated)._make(truncated).num_components(95)


def compute_nloglk_by_svd(Y, fit):
    """Compute nloglk by an SVD per row, which avoids cancellation."""
    total = 0.0
    for row in Y:
        present = ~np.isnan(row)
        vectors, lengths, _ = np.linalg.svd(fit.S.W[present])
        variances = np.pad(lengths**2, (0, len(vectors) - len(lengths))) + fit.v
        squares = ((row - fit.mu)[present] @ vectors) ** 2
        total += np.sum(np.log(2 * np.pi * variances) + squares / variances) / 2
    return total


@pytest.mark.parametrize(
    ("load", "unit", "k", "missing_fraction"),
    [
        (load_breast_cancer, 1, 20, 0.01),
        (load_breast_cancer, 1, 5, 0.2),
        (load_wine, 1e3, 6, 0.02),
        (load_wine, 1e6, 6, 0.1),
    ],
)
def test_ppca_reaches_the_optimum_on_unscaled_data(load, unit, k, missing_fraction):
    X = load().data[:250]
    X[:, -1] *= unit
    Y = insert_missing_without_empty_rows(X, missing_fraction, 0)
    fit, complete_fit = ppca(Y, k), ppca(X, k)
    assert compute_nloglk_by_svd(Y, fit) <= compute_nloglk_by_svd(Y, complete_fit)
    assert fit.S.nloglk == pytest.approx(compute_nloglk_by_svd(Y, fit), abs=0.01)


def test_ppca_noise_is_robust_to_column_scale():
    X = load_wine().data * np.r_[np.ones(12), 1000]
    assert ppca(insert_missing_without_empty_rows(X, 0.02, 0), 6).v == pytest.approx(
        ppca(X, 6).v, rel=0.1
    )


def test_ppca_recovers_from_start_that_collapses_components():
    Y = insert_missing_without_empty_rows(load_wine().data, 0.02, 0)
    assert ppca(Y, 6, v0=1e6).S.nloglk == pytest.approx(ppca(Y, 6).S.nloglk, abs=0.01)


@pytest.mark.parametrize("pair", [("UseParallel", False), ("TolTypeFun", "rel"), ("TolBnd", 1e-6)])
def test_statset_accepts_unused_matlab_fields(pair):
    options, Y = statset("MaxIter", 500, *pair), make_hald_with_missing()
    assert (getattr(options, pair[0]), options.Streams) == (pair[1], None)
    assert_close(ppca(Y, 1, Options=options).coeff, ppca(Y, 1).coeff, 0)


@pytest.mark.parametrize("unknown_count", [1, 2, 12, 13])
def test_batched_solver(rng, unknown_count):
    roots = rng.standard_normal((7, unknown_count + 3, unknown_count))
    right = rng.standard_normal((7, unknown_count))
    matrices = roots.mT @ roots
    solutions, inverses, logs = solve_and_invert_systems(matrices, right)
    assert_close(inverses, np.linalg.inv(matrices))
    assert_close(logs, np.linalg.slogdet(matrices)[1])
    for actual in (solutions, solve_systems(matrices, right)):
        assert_close(np.einsum("ijk,ik->ij", matrices, actual), right)
