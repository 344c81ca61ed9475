"""Error bounds on ill-conditioned data: mixed units, large means, single precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine
from support import ignore_warnings, insert_missing, make_correlated_data

from matpca import crosscheck, pca
from matpca._verification.precision import infer_precision


def make_rotation(rng, size):
    return np.linalg.qr(rng.standard_normal((size, size)))[0]


def make_data_with_large_mean():
    return np.random.default_rng(0).standard_normal((30_000, 3)) * [3, 2, 1] + 1000


DATA_SETS = {
    "wine": lambda: load_wine().data,
    "wine, single": lambda: load_wine().data.astype("f4"),
    "cancer": lambda: load_breast_cancer().data,
    "cancer, single": lambda: load_breast_cancer().data.astype("f4"),
    "large mean, single": lambda: make_data_with_large_mean().astype("f4"),
}


def compute_outputs(X):
    with ignore_warnings():
        return pca(X)._asdict()


@pytest.mark.parametrize("name", DATA_SETS)
def test_true_results_match_however_they_were_saved(name):
    X = DATA_SETS[name]()
    for dtype in (X.dtype, "f4"):
        stored = {key: value.astype(dtype) for key, value in compute_outputs(X).items()}
        assert crosscheck(X, **stored).verdict == "match"
        assert crosscheck(X, score=stored["score"]).verdict == "match"


@pytest.mark.parametrize("name", DATA_SETS)
@pytest.mark.parametrize("solver", ["svd", "eigh"])
def test_other_solvers_in_the_same_precision_are_recognised(name, solver):
    from scipy import linalg  # NumPy would compute single precision as double.

    X = DATA_SETS[name]()
    centred = X - X.mean(axis=0)
    if solver == "svd":
        left, singular, right = linalg.svd(centred, full_matrices=False)
        coeff, score = right.T, left * singular
    else:
        coeff = linalg.eigh(centred.T @ centred)[1][:, ::-1]
        score = centred @ coeff
    for stored in ({"coeff": coeff, "score": score}, {"score": score}):
        report = crosscheck(X, **stored)
        assert report.verdict != "mismatch", report
        assert set(report.causes) <= {"signs"}


@pytest.mark.parametrize(
    ("name", "column"),
    [("wine, single", 2), ("wine, single", 11), ("cancer", 29), ("large mean, single", 1)],
)
def test_a_small_component_cannot_be_flipped_or_lost(name, column):
    X = DATA_SETS[name]()
    stored = compute_outputs(X)
    for factor, alone in ((-1, "explained"), (0, "mismatch")):
        score = stored["score"].copy()
        score[:, column] *= factor
        assert crosscheck(X, coeff=stored["coeff"], score=score).verdict == "mismatch"
        assert crosscheck(X, score=score).verdict == alone


def test_one_wrong_cell_beside_a_huge_column(rng):
    X = rng.standard_normal((200, 5)) * [1e7, 10, 3, 1, 0.3]
    stored = compute_outputs(X)
    stored["score"][17, 3] += 1e-4
    assert crosscheck(X, **stored).outputs["score"].where == (17, 3)
    assert not crosscheck(X, **stored)


def test_zeros_do_not_pass_for_small_values(hald):
    assert not crosscheck(hald * 1e-6, score=np.zeros((13, 4)))
    assert not crosscheck(hald * 1e-6, latent=np.zeros(4))
    assert not crosscheck(None, tsquared=[np.nan] * 4)


@pytest.mark.parametrize(
    ("options", "known"),
    [
        ({"NumComponents": 2}, {"VariableWeights": "variance"}),
        ({"Centered": False}, {}),
        ({}, {"Rows": "pairwise"}),
    ],
)
def test_true_results_with_missing_values_are_consistent(rng, options, known):
    stored = pca(
        insert_missing(rng, make_correlated_data(rng, 300, 4) + rng.random((300, 4)) * 9, 0.01),
        **options,
        **known,
    )
    stored = stored._asdict()
    assert crosscheck(None, **stored, **known).verdict == "consistent"
    del stored["latent"], stored["explained"]
    assert crosscheck(None, **stored, **known).verdict == "consistent"


@pytest.mark.parametrize("flipped", [False, True])
def test_a_visible_difference_is_no_pass_within_a_worst_case_bound(rng, flipped):
    X = rng.standard_normal((12, 6)) * np.geomspace(1, 0.003, 6) @ make_rotation(rng, 6) + 9
    right = {name: value.astype("f4") for name, value in compute_outputs(X).items()}
    score = -right["score"] if flipped else right["score"]
    assert crosscheck(X, score=score, tsquared=right["tsquared"]).outputs["tsquared"].passed
    wrong = right["tsquared"] + np.float32(0.01) * rng.choice([-1, 1], 12).astype("f4")
    assert crosscheck(X, score=score, tsquared=wrong).verdict in ("unverified", "mismatch")


@given(seed=st.integers(0, 10**6), decimals=st.sampled_from([4, 6, 8]))
@settings(max_examples=max(settings().max_examples // 10, 2))
def test_regressed_scales_hide_no_error(seed, decimals):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, 6)) * np.geomspace(9, 1, 6) @ make_rotation(rng, 6)
    result = pca(X / 2 ** rng.permutation(np.linspace(-2, 2, 6)), NumComponents=3)
    stored = {
        name: getattr(result, name).round(decimals) for name in ("coeff", "score", "explained")
    }
    assert crosscheck(X, **stored).verdict == "match"
    for name, values in stored.items():
        wrong = values.copy()
        wrong.flat[1] += 50 * 10.0**-decimals * np.abs(values).max()
        assert not crosscheck(X, **stored | {name: wrong}), name


def test_a_value_just_below_a_power_of_ten_has_no_more_digits():
    assert infer_precision(np.array([9.9999999, 1.2345678, 0.87654321, 45.678912])).digits == 8


def test_complex_outputs_are_rounded_in_both_parts(rng):
    X = make_correlated_data(rng, 40, 4) + 1j * make_correlated_data(rng, 40, 4)
    assert crosscheck(X, score=pca(X).score.round(4)).verdict == "match"
