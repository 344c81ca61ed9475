"""``cov``, ``corrcoef`` and ``corr``."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from support import assert_close, insert_missing, make_correlated_data, raises_error

from matpca import corr, corrcoef, cov
from matpca._kernel import ranks

NAN = np.nan
TAILS = {"both": "two-sided", "right": "greater", "left": "less"}


def apply_pairwise(function, X, Y):
    """Apply ``function`` to the common present rows of each pair of columns."""

    def apply_to_pair(x, y):
        both = ~np.isnan(x + y)
        return function(x[both], y[both])

    return np.array([[apply_to_pair(x, y) for y in Y.T] for x in X.T])


def compute_covariance(x, y):
    return (x - x.mean()).conj() @ (y - y.mean()) / (len(x) - 1)


def compute_pearson(x, y):
    return compute_covariance(x, y) / np.sqrt(compute_covariance(x, x) * compute_covariance(y, y))


@given(
    arrays(
        st.sampled_from([np.float64, np.float32]),
        array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9),
        elements=st.floats(-1e6, 1e6, width=32) | st.just(NAN),
    ),
    st.sampled_from([("includenan", "all"), ("omitrows", "complete"), ("partialrows", "pairwise")]),
)
def test_any_matrix_gives_exact_symmetry_and_bounded_correlations(X, rules):
    flag, rows = rules
    R = corrcoef(X, Rows=rows)
    others = [corr(X, Rows=rows, Type=kind) for kind in ("Pearson", "Spearman", "Kendall")]
    for matrix in (cov(X, flag), *R, *itertools.chain(*others)):
        assert matrix.dtype == X.dtype
        np.testing.assert_array_equal(matrix, matrix.T)
    for r, p, *_ in (R, *others):
        assert not (np.abs(r) > 1).any()
        assert not ((p < 0) | (p > 1)).any()
        assert set(np.nan_to_num(np.diag(r), nan=1)) == {1}
    assert not (np.diag(cov(X, flag)) < 0).any()
    assert_close(corr(X, X.copy(), Rows=rows, nargout=1), R.R, 1e-6)


@pytest.mark.parametrize("offset", [0, 1e9, 3j])
def test_each_nan_rule(rng, offset):
    X = make_correlated_data(rng, 40, 4) + offset * (1 + rng.random((40, 4)) * 1e-9)
    X[:, 1:] = insert_missing(rng, X[:, 1:], 0.15) if offset else X[:, 1:]
    X[3, 1] = X[5, 2] = NAN
    exact = X - X[0, 0]
    complete, is_complete_column = exact[~np.isnan(X).any(axis=1)], ~np.isnan(X).any(axis=0)
    assert_close(cov(X, "partialrows"), apply_pairwise(compute_covariance, exact, exact))
    assert_close(cov(X, "omitrows"), apply_pairwise(compute_covariance, complete, complete))
    assert_close(
        cov(X),
        np.where(
            np.outer(is_complete_column, is_complete_column),
            apply_pairwise(compute_covariance, exact, exact),
            NAN,
        ),
    )
    assert_close(
        corrcoef(X, "Rows", "pairwise", nargout=1), apply_pairwise(compute_pearson, exact, exact)
    )
    assert_close(
        corrcoef(X, "rows", "complete", nargout=1),
        apply_pairwise(compute_pearson, complete, complete),
    )
    for rows in ("all", "complete", "pairwise"):
        full_result = corrcoef(X, Rows=rows, nargout=1)
        assert_close(corr(X[:, :3], X[:, 3:], Rows=rows, nargout=1), full_result[:3, 3:])


def test_outlier_in_dropped_row_causes_no_cancellation(rng):
    X = make_correlated_data(rng, 30, 3)
    X[0] = 1e13, NAN, 1
    assert_close(cov(X, "omitrows"), cov(X[1:]))
    assert_close(cov(X, "partialrows")[0, 1], cov(X[1:])[0, 1])
    assert_close(corr(X[:, 0], X[:, 1], Rows="pairwise").rho, corr(X[1:]).rho[0, 1])
    X[1:, 0] = 0.1
    assert np.isnan(corrcoef(X, Rows="pairwise").R[0, 1])
    assert np.isnan(corrcoef(X, Rows="complete").R[0, 1])


def test_extreme_scales(rng):
    X = insert_missing(rng, make_correlated_data(rng, 30, 3), 0.1)
    scales = np.array([1e-140, 1, 1e140])
    for flag, rows in [("omitrows", "complete"), ("partialrows", "pairwise")]:
        assert_close(cov(X * scales, flag) / np.outer(scales, scales), cov(X, flag))
        assert_close(corrcoef(X * scales**2, Rows=rows).R, corrcoef(X, Rows=rows).R)
        assert_close(corr(X * scales**2, X, Rows=rows).rho, corrcoef(X, Rows=rows).R)


def test_vectors_scalars_and_two_inputs():
    A, B = np.array([[2.0, 0, -9], [3, 4, 1]]), np.array([[5.0, 2], [6, -4], [4, 9]])
    assert_close(cov(A, B), np.cov(A.T.ravel(), B.T.ravel()))
    assert_close(cov(A, B, 1), cov(A, B) * 5 / 6)
    assert_close(cov(A, np.ones((1, 1))), cov(A, [], 1), 0)
    assert_close(cov(A, 1, "omitrows"), cov(A) / 2)
    assert_close(cov([1, 2, 3]), 1)
    assert_close(cov([[1, 2, 3]]), [[1]])
    assert_close(cov(5), 0)
    assert_close(cov(5, 7), np.zeros((2, 2)))
    assert_close(cov([[1, NAN], [2, 3]], "omitrows"), np.zeros((2, 2)))
    assert_close(cov([[1, NAN], [NAN, 3]], "omitrows"), np.full((2, 2), NAN))
    assert_close(cov([[1, NAN], [NAN, 3]], "partialrows"), [[0, NAN], [NAN, 0]])
    assert_close(corrcoef([1, 2, 4]).R, 1)
    assert_close([corrcoef(5).R, corrcoef(5, 5).R, corrcoef(5, 6).R], [NAN, NAN, 1])
    assert_close(corrcoef([1, 2, 3], [0.1, 0.1, 0.1]).R, [[1, NAN], [NAN, NAN]])
    assert cov(A, B.astype("f")).dtype == np.float32
    shapes = [corr(x, y).pval.shape for x, y in [(B, B[:, 0]), (B[:, 0], B[:, 1]), (B, B[:, :1])]]
    assert shapes == [(2,), (), (2, 1)]


def test_corrcoef_statistics_use_pairwise_row_counts(rng):
    X = insert_missing(rng, rng.standard_normal((30, 20)), 0.1)
    _, P, RL, RU = corrcoef(X, "Alpha", 0.2, "Rows", "pairwise")
    expected = apply_pairwise(
        lambda x, y: [
            (reference := stats.pearsonr(x, y)).pvalue,
            *reference.confidence_interval(0.8),
        ],
        X[:, :3],
        X[:, -3:],
    )
    assert_close(np.dstack([P, RL, RU])[:3, -3:], expected)
    assert_close([np.diag(matrix) for matrix in (P, RL, RU)], np.ones((3, 20)), 0)
    assert np.isnan(corrcoef([1, 2, 3], [1, 3, 2]).RL[0, 1])


def test_memory_maps_and_dask_arrays(rng, tmp_path):
    X = make_correlated_data(rng, 500, 4)
    X[7] = 1e12, NAN, 0, 0
    np.save(tmp_path / "X.npy", X)
    for source in (np.load(tmp_path / "X.npy", mmap_mode="r"), da.from_array(X, (150, 3))):
        for flag in ("includenan", "omitrows", "partialrows"):
            np.testing.assert_allclose(cov(source, flag), cov(X, flag), rtol=1e-10)
        assert_close(corrcoef(source, Rows="complete").P, corrcoef(X, Rows="complete").P)
        assert_close(cov(source[:, 2], source[:, 3]), cov(X[:, 2:]))


def test_frames_are_matched_by_row_label(hald):
    frame = pd.DataFrame(hald, index=list("abcdefghijklm"))
    assert_close(corr(frame, frame[0][::-1]).rho, corr(hald).rho[0])
    assert_close(cov(frame[0], frame[1][::-1]), cov(hald[:, :2]))


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("kind", ["Spearman", "Kendall"])
@pytest.mark.parametrize("y", [[2, 1, 4, 3, 6, 5], [1, 1, 1, 1, 5, 2], [9, 3, 3, 4, 1, 1]])
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6], [1, 1, 2, 3, 3, 3]])
def test_small_sample_rank_p_values_match_permutations(x, y, kind, tail):
    orders = np.array(list(itertools.permutations(y))).T
    null = corr(x, orders, Type=kind, nargout=1)
    rho, pval = corr(x, y, Type=kind, Tail=tail)
    assert_close(
        rho, {"Spearman": stats.spearmanr, "Kendall": stats.kendalltau}[kind](x, y).statistic
    )
    left, right = np.mean(null <= rho + 1e-12), np.mean(null >= rho - 1e-12)
    assert_close(pval, {"left": left, "right": right, "both": min(1, 2 * left, 2 * right)}[tail])


@pytest.mark.parametrize("tail", TAILS)
def test_p_values_match_scipy(rng, tail):
    x, y = rng.standard_normal((2, 49))
    side = {"alternative": TAILS[tail]}
    assert_close([*corr(x, y, Tail=tail)], stats.pearsonr(x, y, **side))
    exact = stats.kendalltau(x, y, method="exact", **side)
    assert_close([*corr(x, y, Type="Kendall", Tail=tail)], exact)
    x, y = x.round(), y.round()
    assert_close([*corr(x, y, Type="Spearman", Tail=tail)], stats.spearmanr(x, y, **side))


@pytest.mark.parametrize("rounded", [False, True])
def test_kendall_normal_p_is_scipy_with_continuity_correction(rng, rounded):
    x, y = rng.standard_normal((2, 200)).round(0 if rounded else 12)
    score = np.sum(np.sign(x - x[:, None]) * np.sign(y - y[:, None])) / 2
    z = stats.norm.isf(stats.kendalltau(x, y, alternative="greater").pvalue)
    assert_close(corr(x, y, "type", "k", "tail", "gt").pval, stats.norm.sf(z * (score - 1) / score))


def test_spearman_series_approximates_exact_distribution(rng, monkeypatch):
    x = np.arange(9)
    Y = x[:, None] + np.geomspace(0.5, 50, 60) * rng.standard_normal((9, 60))
    exact = corr(x, Y, Type="Spearman", Tail="right").pval
    monkeypatch.setattr(ranks, "_PERMUTATION_ROW_LIMIT", 0)
    error = np.abs(corr(x, Y, Type="Spearman", Tail="right").pval - exact).max()
    assert 0 < error < 1.2e-3


@pytest.mark.parametrize("row_count", [30, 400])  # All pairs of rows at once, then by sorting.
@pytest.mark.parametrize(
    ("kind", "peer"), [("Spearman", stats.spearmanr), ("Kendall", stats.kendalltau)]
)
def test_ranks_with_nan(rng, row_count, kind, peer):
    X = make_correlated_data(rng, row_count, 5).round()
    X[0, 0] = np.inf
    X[:, 3:] = insert_missing(rng, X[:, 3:], 0.2)
    expected = apply_pairwise(lambda x, y: peer(x, y).statistic, X, X)
    assert_close(corr(X, Type=kind, Rows="pairwise").rho, expected)
    assert_close(corr(X[:, 1:], X, Type=kind, Rows="pairwise").rho, expected[1:])
    expected[3:] = expected[:, 3:] = NAN
    assert_close(corr(X, Type=kind).rho, expected)


@pytest.mark.parametrize("rows", ["all", "complete", "pairwise"])
def test_weights_act_as_repeated_rows(rng, rows):
    X, weights = make_correlated_data(rng, 20, 3), rng.integers(0, 4, 20)
    X[weights.argmax(), 2] = NAN
    expected = corr(np.repeat(X, weights, axis=0), Rows=rows).rho
    for args in [(X,), (X, X.copy())]:
        rho, pval = corr(*args, Weights=weights, Rows=rows)
        assert_close(rho, expected)
        assert np.isnan(pval).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cov(np.eye(3), 2), "w is 2; use 0 or 1"),
        (lambda: cov(np.eye(3), "omitnan"), "'omitrows'"),
        (lambda: cov([1, 2, 3], [1, 2]), "3 elements and B has 2"),
        (lambda: cov(np.ones((2, 2, 2))), "3 dimensions"),
        (lambda: cov([[1, 2], [np.inf, 3]]), r"A\[1, 0\].* is Inf"),
        (lambda: cov(np.ones((2, 1_000_000))), "one observation per row"),
        (lambda: corrcoef([[1j, 2], [3, 4]]), "nargout=1"),
        (lambda: corrcoef(np.eye(3), Alpha=5), "between 0 and 1"),
        (lambda: corr(np.eye(3), [[1, 2, 3]]), "pass Y.T"),
        (lambda: corr(np.eye(3), "Kind", "Spearman"), "not an option"),
        (lambda: corr(np.eye(3), Type="Kendall", Weights=[1, 2, 3]), "not supported"),
        (lambda: corr(da.ones((3, 3))), r"X.compute\(\)"),
    ],
)
def test_invalid_input_raises(call, message):
    with raises_error(message):
        call()


def test_against_octave(octave, rng):
    """Octave's cov(x, y) is not MATLAB's, and its corrcoef's tests count the dropped rows."""
    X, Y = make_correlated_data(rng, 25, 4), make_correlated_data(rng, 25, 3).round()
    assert_close(cov(X), octave.cov(X))
    assert_close(cov(X, 1), octave.cov(X, 1.0))
    assert_close(cov(X + 1j * X[::-1]), octave.cov(X + 1j * X[::-1]))
    assert_close(corr(X, Y).rho, octave.corr(X, Y))
    assert_close(corr(X, Y, "Type", "Spearman").rho, octave.spearman(X, Y))
    assert_close(corr(X, Y, "Type", "Kendall").rho, octave.kendall(X, Y))
    with_missing, off_diagonal = insert_missing(rng, X, 0.1), ~np.eye(4, dtype=bool)
    for rows in ("complete", "pairwise"):
        assert_close(
            corrcoef(with_missing, "rows", rows).R, octave.corrcoef(with_missing, "rows", rows)
        )
    for args in [(X,), (X, "alpha", 0.1)]:
        for actual, expected in zip(corrcoef(*args), octave.corrcoef(*args, nout=4), strict=True):
            assert_close(actual[off_diagonal], expected[off_diagonal])
