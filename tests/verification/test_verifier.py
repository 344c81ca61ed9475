"""Verification of one array against another."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matpca._verification import (
    FAILED,
    UNVERIFIED,
    VERIFIED,
    ErrorBound,
    RotationBound,
    infer_precision,
    make_default_bound,
    verify_output,
)
from matpca._verification.conventions import CONVENTIONS
from matpca._verification.precision import infer_input_rounding

V = np.linalg.qr(np.random.default_rng(0).standard_normal((6, 6)))[0]
UNSORTED = [0, 4, 3, 1, 5, 2]
ARRAY_BY_CAUSE = {
    "signs": V * [1, -1, 1, 1, -1, 1],
    "transposed-output": V.T,
    "divisor-n": V * 29 / 30,
    "order": V[:, UNSORTED],
    "fraction": V / 100,
    "flattening": V.reshape(2, 3, 6).transpose(1, 0, 2).reshape(6, 6),
    "flipped-rows": V[::-1],
    "sorted-rows": V[:, UNSORTED][np.argsort(UNSORTED)],
}


def round_to_digits(values, digit_count):
    return np.vectorize(lambda value: float(f"{value:.{digit_count}g}"))(values)


def verify_default(
    actual, expected, conventions=("signs", "order", "transposed-output"), **options
):
    bound = make_default_bound(actual, expected)
    return verify_output(actual, expected, bound, conventions, **options)


@pytest.mark.parametrize("cause", ARRAY_BY_CAUSE)
def test_each_convention_is_named_and_its_code_runs(cause):
    actual = ARRAY_BY_CAUSE[cause]
    verification = verify_default(actual, V, CONVENTIONS, row_counts=[30])
    assert (verification.status, verification.causes[0]) == (VERIFIED, cause)
    np.testing.assert_allclose(eval(verification.format_code("V"), {"V": V, "np": np}), actual)
    assert verify_default(actual, V, ()).status == FAILED


def test_conventions_combine():
    assert verify_default(-V[:, ::-1].T, V).causes == ["order", "signs", "transposed-output"]


def test_axes_of_length_one_are_ignored():
    verification = verify_default(V[0], V[:1].T)
    assert (verification.status, verification.causes) == (VERIFIED, [])
    assert verify_default(-V[0], V[:1]).causes == ["signs"]
    assert verify_default(V[0, ::-1], V[:1]).causes == ["order"]
    assert verify_default(np.array(3), np.array([[3.0]])).status == VERIFIED


def test_truncation_must_be_allowed():
    assert verify_default(V[:, :2], V).reason == "the shape is (6, 2), not (6, 6)"
    assert verify_default(V[:, :2], V, allow_truncation=True).status == VERIFIED


@given(
    shape=st.sampled_from([(), (7,), (1, 7), (7, 3), (3, 4, 2), (50_000, 4)]),
    seed=st.integers(0, 99),
)
def test_one_wrong_cell_is_located(shape, seed):
    rng = np.random.default_rng(seed)
    expected = np.array(rng.standard_normal(shape))
    actual = np.array(expected * (1 + 1e-13))
    assert verify_default(actual, expected).status == VERIFIED
    index = tuple(int(rng.integers(size)) for size in shape)
    actual[index] += 1e-6
    verification = verify_default(actual, expected)
    assert (verification.status, verification.index) == (FAILED, index)
    assert verification.error == pytest.approx(1e-6, 1e-3)


def test_nonfinite_cells_must_coincide():
    expected = np.array([1, np.nan, np.inf])
    assert verify_default(expected.copy(), expected).status == VERIFIED
    for wrong in ([1, 0, np.inf], [np.nan, np.nan, np.inf], [1, np.nan, -np.inf]):
        assert verify_default(np.array(wrong), expected).status == FAILED


def test_integers_and_small_columns_are_compared():
    assert verify_default(np.array([149]), np.array([150])).status == FAILED
    assert verify_default(np.array([3], "u1"), np.array([4], "u1")).error == 1
    scaled = V * [1e6, 1, 1, 1, 1, 1]
    assert verify_default(scaled * [1, 1, 1, 1, 1, 1.001], scaled).status == FAILED


def test_atol_and_floor_set_the_bound():
    assert verify_output(V + 1e-3, V, make_default_bound(V, V, atol=2e-3)).status == VERIFIED
    assert verify_output(V + 1e-12, V, make_default_bound(V, V, atol=0)).status == FAILED
    bound = make_default_bound(V, V * 0, floor=1e-15)
    assert verify_output(V * 1e-17, V.T * 1e-17, bound).status == VERIFIED


def test_bound_applies_per_cell():
    absolute = np.full(V.shape, 1e-9)
    absolute[2, 3] = 1e-3
    for index, status in (((2, 3), VERIFIED), ((3, 3), FAILED)):
        actual = V.copy()
        actual[index] += 1e-4
        assert verify_output(actual, V, ErrorBound(absolute)).status == status


def test_one_column_with_a_wide_bound_is_unverified():
    bound, actual = ErrorBound(np.array([1e-9] * 5 + [1.0])), V.copy()
    assert verify_output(actual, V, bound).status == VERIFIED
    actual[0, 5] += 0.5
    verification = verify_output(actual, V, bound)
    assert (verification.status, verification.index) == (UNVERIFIED, (0, 5))


def test_tied_components_are_compared_as_a_subspace():
    limits = np.zeros((6, 6))
    limits[1, 2] = limits[2, 1] = 1
    bound = ErrorBound(1e-12, rotation=RotationBound("eigenvectors", limits, np.zeros(6, bool)))
    for columns, status in (([1, 2], VERIFIED), ([2, 3], FAILED)):
        actual = V.copy()
        actual[:, columns] = V[:, columns] @ [[0.6, 0.8], [-0.8, 0.6]]
        assert verify_output(actual, V, bound).status == status
    assert verify_output(V[:, [0, 1, 1, 3, 4, 5]], V, bound).status == FAILED


@pytest.mark.parametrize(
    ("stored", "label"),
    [
        (V, "double"),
        (V.astype("f4"), "single"),
        (V.astype("f4").astype(float), "single"),
        (V.round(3), "3 decimals"),
        (round_to_digits(V * np.geomspace(1e-9, 1e9, 6), 5), "5 digits"),
        (np.zeros(3), "double"),
    ],
)
def test_precision_is_inferred_from_the_values(stored, label):
    assert str(infer_precision(stored)) == label


def test_too_few_digits_are_unverified():
    for decimals, status in ((2, VERIFIED), (1, UNVERIFIED)):
        bound = ErrorBound(precision=infer_precision(V.round(decimals)))
        assert verify_output(V.round(decimals), V, bound).status == status
    assert verify_output(V.round(1) + 0.2, V, bound).status == FAILED


def test_input_with_few_decimals_is_exact():
    assert infer_input_rounding(V.round(4), infer_precision(V.T.round(4))).decimals == 4
    assert infer_input_rounding(V.round(1), infer_precision(V.T.round(1))) is None
    assert infer_input_rounding(V.round(4), infer_precision(V.T.round(6))) is None
