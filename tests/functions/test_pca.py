import copy
import itertools
import pickle
import warnings

import numpy as np
import pytest
from support import (
    assert_close,
    assert_same_outputs,
    compute_reference_pca,
    ignore_warnings,
    insert_missing,
    make_correlated_data,
    make_hald_with_missing,
    raises_error,
)

from matpca import MatpcaError, MatpcaWarning, PcaResult, pca, princomp

WIDE = np.array([[1, 2, 3, 4], [2, 1, 0, 7], [5, 5, 1, 1]], float)


def iterate_option_grid(rng, n, p):
    for centred, weights, variable in itertools.product(
        (True, False), (None, rng.uniform(0.5, 3, n)), (None, "variance", rng.uniform(0.5, 3, p))
    ):
        yield {"Centered": centred, "Weights": weights, "VariableWeights": variable}


@pytest.mark.parametrize("shape", [(20, 4), (9, 9), (6, 15), (9000, 30), (30, 5000), (12, 1)])
@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("kind", [float, complex])
def test_every_option_against_the_definitions(rng, shape, has_missing, kind):
    X = make_correlated_data(rng, *shape) + (
        1j * make_correlated_data(rng, *shape) if kind is complex else 0
    )
    if has_missing:
        X[1, 0] = X[4, -1] = np.nan
    for options in iterate_option_grid(rng, *shape):
        result = pca(X, **options)
        assert_same_outputs(result, compute_reference_pca(X, **options))
        if not has_missing or shape[0] > shape[1] + 3:
            assert_close(result.reconstruct(), X + 0 * result.tsquared[:, None], 1e-9)
        if not has_missing or shape[0] > shape[1]:
            assert_close(result.project(X), result.score, 1e-8)


@pytest.mark.parametrize("rows", [60, 20_000])
def test_pairwise(rng, rows):
    X = insert_missing(rng, rng.standard_normal((rows, 8)) * np.linspace(1, 2, 8) + 9, 0.04)
    for options in iterate_option_grid(rng, *X.shape):
        if options["Centered"]:
            expected = compute_reference_pca(X, Rows="pairwise", **options)
            assert_same_outputs(pca(X, Rows="pairwise", **options), expected)


def test_pairwise_warns_only_for_explicit_svd(hald):
    assert_same_outputs(pca(hald, Rows="pairwise", Algorithm="eig"), pca(hald))
    with pytest.warns(MatpcaWarning, match="PairwiseNeedsEig"):
        pca(hald, Rows="pairwise", Algorithm="svd")
    with raises_error("not positive semidefinite"):
        pca(make_hald_with_missing(), Rows="pairwise")


def test_textbook_five_points():
    result = pca([[-1, -2], [-1, 0], [0, 0], [2, 1], [0, 1]])
    assert_close(result.score[:, 0], [-2.12132034, -0.70710678, 0, 2.12132034, 0.70710678], 5e-9)
    assert_close(result.latent * 4 / 5, [2, 0.4])


def test_points_reconstruct_onto_principal_line(rng):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PendingDeprecationWarning)
        points = np.matrix(rng.multivariate_normal([9, 4], [[4, 3.6], [3.6, 4]], 1000))
    result = pca(points, NumComponents=1)
    line = result.reconstruct()
    assert (type(line), result.score.shape) == (np.ndarray, (1000, 1))
    assert_close(result.coeff[:, 0], [0.5**0.5] * 2, 0.03)
    assert_close((line - result.mu) @ [result.coeff[1, 0], -result.coeff[0, 0]], np.zeros(1000))
    assert_close((np.asarray(points) - line) @ result.coeff[:, 0], np.zeros(1000))


def test_economy_and_num_components():
    full, economy = pca(WIDE, Economy=False), pca(WIDE)
    assert [np.shape(o) for o in full] == [(4, 4), (3, 4), (4,), (3,), (4,), (4,)]
    assert_close(full.coeff.T @ full.coeff, np.eye(4))
    assert_close(full.coeff[:, :2], economy.coeff)
    assert not np.any([*full.score[:, 2:].flat, *full.latent[2:], *full.explained[2:]])
    assert np.all(full.coeff.max(axis=0) >= -full.coeff.min(axis=0))
    with pytest.warns(MatpcaWarning, match="3 complete rows allow 2; returning 2"):
        assert pca(WIDE, NumComponents=3).coeff.shape == (4, 2)
    assert pca(WIDE, NumComponents=3, Economy=False).score.shape == (3, 3)
    truncated = pca(WIDE, NumComponents=1)
    assert_same_outputs(truncated, (economy.coeff[:, :1], economy.score[:, :1], *economy[2:]))
    assert np.isnan(pca(np.vstack([WIDE, [np.nan, 1, 1, 1]]), Economy=False).score[3]).all()


def test_princomp():
    assert_same_outputs(princomp(WIDE), pca(WIDE, Economy=False)[:4])
    for econ in ("econ", 0):
        assert_same_outputs(princomp(WIDE, econ), pca(WIDE)[:4])
    assert princomp(WIDE, nargout=1).shape == (4, 4)
    with raises_error("econ is 1"):
        princomp(WIDE, 1)


def test_one_row_and_one_column():
    one_row = pca([[1, 2, 3]])
    assert [np.shape(o) for o in one_row] == [(3, 0), (1, 0), (0,), (1,), (0,), (3,)]
    assert_close(one_row.reconstruct(), [[1, 2, 3]])
    assert_close(pca([[1, 2, 3]], Economy=False).coeff, np.eye(3))
    assert_same_outputs(
        pca([1, 2, 6]), ([[1]], [[-2], [-1], [3]], [7], [4 / 7, 1 / 7, 9 / 7], [100], [3])
    )


def test_constant_data_has_no_variance_to_explain():
    with pytest.warns(MatpcaWarning, match="rank 0"):
        result = pca(np.full((5, 2), 0.1))
    assert not np.any([*result.latent, *result.score.flat, *result.tsquared])
    assert np.isnan(result.explained).all()


@pytest.mark.parametrize("rows", [13, 3000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_null_components_are_returned_but_excluded_from_tsquared(rng, rows, dtype):
    X = make_correlated_data(rng, rows, 3)
    dependent = np.column_stack([X, X[:, 0] - X[:, 1], np.full(rows, 0.1)]).astype(dtype)
    with pytest.warns(MatpcaWarning, match="^stats:pca:ColRankDefX") as caught:
        result = pca(dependent)
    assert caught[0].filename == __file__
    assert result.coeff.shape == (5, 5)
    assert_close(result.tsquared, pca(X).tsquared, 1e-3 if dtype is np.float32 else 1e-10)
    assert len(pca(dependent, nargout=3)) == 3  # No tsquared, so no warning.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="stats:pca:ColRankDefX")
        pca(dependent)


def test_tied_largest_entries_make_the_first_positive(rng):
    for _ in range(50):
        X = make_correlated_data(rng, 20, 2)
        assert np.all(pca((X - X.mean(axis=0)) / X.std(axis=0)).coeff[0] > 0)
    half = rng.standard_normal((3, 40_000))
    coeff = pca(np.hstack([half, -half]), nargout=1)
    assert np.all(coeff[np.abs(coeff[:40_000]).argmax(axis=0), [0, 1]] > 0)


@pytest.mark.parametrize("shape", [(30, 4), (200_000, 4), (20, 3000)])
def test_single_precision_keeps_dtype_and_accuracy(rng, shape):
    X = (make_correlated_data(rng, *shape) + 1000).astype(np.float32)
    result = pca(X)
    assert {output.dtype for output in result} == {np.dtype(np.float32)}
    assert_same_outputs(result, compute_reference_pca(X.astype(float)), rtol=2e-7)


def test_other_kinds_of_input(hald):
    expected = pca(hald)
    for X in (hald.astype(np.uint8), hald.tolist(), hald.astype(">f8"), hald.astype(object)):
        assert_same_outputs(pca(X), expected)
        assert pca(X).coeff.dtype == np.float64
    assert_same_outputs(pca(hald % 2 == 0), pca(1 - hald % 2))
    with_missing = make_hald_with_missing()
    masked = np.ma.array(hald.astype(int), mask=np.isnan(with_missing))
    assert_same_outputs(pca(masked), pca(with_missing))


def test_num_components_and_reconstruct(hald):
    result = pca(hald)
    assert [result.num_components(t) for t in (0, 86, 87, 99.9, 100)] == [1, 1, 2, 3, 4]
    assert pca([[1, 0], [-1, 0], [0, 1], [0, -1]]).num_components(50) == 1
    assert_close(result.reconstruct(0), np.tile(result.mu, (13, 1)))
    assert_close(result.project(hald[3]), result.score[3])
    with raises_error("k is 3, but 2 components were kept; use 0 to 2"):
        pca(hald, NumComponents=2).reconstruct(3)
    with raises_error("percent is 101"):
        result.num_components(101)
    with raises_error("Xnew is 4×13, but X had 4 columns"):
        result.project(hald.T)
    with raises_error(r"Xnew\[0, 1\].* is Inf"):
        result.project([[1, np.inf, 3, 4]])


def test_results_errors_and_warnings_pickle(hald):
    result = pca(hald, VariableWeights="variance")
    assert b"_functions" not in pickle.dumps(result)
    for duplicate in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result), result._replace()):
        assert isinstance(duplicate, PcaResult)
        assert_close(duplicate.project(hald), result.score)
    for kind in (MatpcaError, MatpcaWarning):
        duplicate = pickle.loads(pickle.dumps(kind("a:b", "text")))
        assert (type(duplicate), duplicate.identifier, str(duplicate)) == (kind, "a:b", "a:b: text")


def test_pairs_and_nargout(hald):
    expected = pca(hald, NumComponents=2, Centered=False, Rows="all")
    assert_same_outputs(pca(hald, "numcomponent", 2.0, "CEN", "off", "r", "a"), expected)
    assert_same_outputs(pca(hald, "Centered", 0, numcomponents=np.array([[2]])), expected)
    assert_close(pca(hald, nargout=1), pca(hald).coeff)
    for nargout in range(2, 6):
        assert_same_outputs(pca(hald, nargout=nargout), pca(hald)[:nargout])


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        (
            (),
            {"NumComponents": 7},
            "^matpca:pca:BadNumComponents: .* 7, but X has 4 columns; use 1 to 4",
        ),
        ((), {"NumComponents": 1.5}, "an integer"),
        ((), {"NumComp": 2}, "'NumComp' is not an option"),
        (("C", 1), {}, "could mean Centered or Coeff0"),
        (("Economy",), {}, "has no value"),
        ((2,), {}, "2 is not an option"),
        (("Econ", 1), {"Economy": True}, "given twice"),
        ((), {"Centered": "o"}, "'on' or 'off'"),
        ((), {"Rows": "some"}, "'complete' or 'pairwise' or 'all'"),
        ((), {"Weights": np.arange(13)}, r"Weights\[0\] is 0"),
        ((), {"VariableWeights": [1, 2]}, "pass 4 values"),
        ((), {"nargout": 7}, "use 1 to 6"),
    ],
)
def test_bad_options(hald, pairs, options, message):
    with raises_error(message):
        pca(hald, *pairs, **options)


def test_bad_data(rng):
    for X, message in (
        ([], "empty"),
        ([[1, 2], [3]], "differ in length"),
        ([["1", "2"]], "contains text"),
        (np.array([[1, "2"]], object), r"X\[0, 1\]"),
        (np.ones((2, 2, 2)), "3 dimensions"),
        ([[1, np.nan], [2, np.nan]], r"every row.*column 2"),
    ):
        with raises_error(message):
            pca(X)
    for shape in ((9, 4), (90_000, 4), (9, 40_000)):
        X = rng.standard_normal(shape)
        X[7, 2] = np.nan
        with raises_error(r"X\[7, 2\] \(row 8, column 3\) is NaN"):
            pca(X, Rows="all")
        X[7, 3], X[8, 3] = -np.inf, np.inf
        with raises_error(r"X\[7, 3\] \(row 8, column 4\) is Inf"):
            pca(X)
    with raises_error(r"column 2\) is constant"):
        pca([[1, 0.1], [2, 0.1], [4, 0.1]], VariableWeights="variance")


def test_output_above_memory_limit_raises():
    with raises_error("1,000,000×1,000,000 .*GB.*Economy=True"):
        pca(np.broadcast_to(1.0, (10**5, 10**6)), Economy=False)


def test_als_options_without_als_warn(hald):
    with pytest.warns(MatpcaWarning, match="need Algorithm='als'"):
        pca(hald, Options={"MaxIter": 5})
    with ignore_warnings():
        assert_same_outputs(pca(hald, Seed=1), pca(hald))
