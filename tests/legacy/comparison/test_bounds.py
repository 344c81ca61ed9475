"""The error bound admits rounding and nothing else."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from legacy_support import requires_octave

import matpca
from matpca import MatpcaError
from matpca.legacy._comparison.options import Declarations
from matpca.legacy._comparison.reporting import compare_traces
from matpca.legacy._tracing.snapshots import make_snapshot_trace


def compare_variables(expected, actual):
    return compare_traces(
        make_snapshot_trace(expected), make_snapshot_trace(actual), Declarations()
    )


@pytest.mark.parametrize(
    "wrong",
    [
        None,
        "1 2",
        lambda: 1,
        [],
        [1.5],
        1.5,
        [1.5, 2e-6, 3],
        [1.5, np.nan],
        [1.5, np.inf],
        [1.5, 2.1e-6],
        [1.5 + 1j, 2e-6],
        np.ma.array([1.5, 2e-6], mask=[0, 1]),
    ],
)
def test_wrong_value_does_not_pass(compare_saved, wrong):
    report = compare_saved({"x": [1.5, 2e-6], "y": 1}, {"x": wrong, "y": 1})
    assert report.missing == ["x"]
    json.dumps(report.to_dict(), allow_nan=False)


def test_integers_are_exact_and_rows_equal_columns(compare_saved):
    assert not compare_saved({"n": 5e10}, {"n": 5e10 + 1})
    assert compare_saved({"v": [[1, np.nan, -np.inf]]}, {"v": np.array([[1], [np.nan], [-np.inf]])})
    assert compare_saved({"D": np.diag([3.5, 2])}, {"D": np.array([3.5, 2])})
    assert not compare_saved({"D": np.diag([3.5, 2]) + 1e-3}, {"D": np.array([3.501, 2.001])})


def test_user_tolerance_replaces_the_bound(compare_saved):
    assert not compare_saved({"x": [1.0, 2.5]}, {"x": [1.0001, 2.5]})
    assert compare_saved({"x": [1.0, 2.5]}, {"renamed": [1.01, 2.5]}, atol=0.1)
    assert not compare_saved({"x": [1.0, 2.5]}, {"x": [1 + 1e-12, 2.5]}, rtol=0)


def test_saved_workspace_is_reported_in_the_order_of_the_port(compare_saved):
    report = compare_saved({"a": 1, "lambda": 2, "z": 3}, {"z": 4, "lambda_": 5, "a": 6})
    assert (report.first.variable, report.first.line) == ("z", None)
    assert report.variables["lambda"].port == "lambda_"


def test_every_saved_variable_but_a_loop_counter_is_a_result(compare_saved):
    saved = {"i": 5, "j": 0.5, "name": "setosa", "labels": np.array(["a", "b"], object), "none": []}
    port = {"j": 0.5, "name": "setosa", "names": ["a", "b"], "none": []}
    report = compare_saved(saved, port)
    assert (report.verdict, set(report.results)) == ("match", saved.keys() - {"i"})
    for wrong in ({"name": "virginica"}, {"none": [3, 7]}, {"names": ["b", "a"]}):
        assert not compare_saved(saved, port | wrong)


def test_declared_names_must_exist(compare_saved, hald):
    fit = matpca.pca(hald)
    saved = {"V": fit.coeff, "lambda": fit.latent, "junk": 1}
    port = {"fit": fit, "lambda_": fit.latent, "junk": 2}
    report = compare_saved(saved, port, pair={"V": "fit.coeff"}, ignore=["junk"])
    assert (report.verdict, set(report.variables)) == ("match", {"V", "lambda"})
    for options in ({"pair": {"W": "junk"}}, {"pair": {"V": "fit.cof"}}, {"ignore": ["jnk"]}):
        with pytest.raises(MatpcaError, match="NoSuchVariable"):
            compare_saved(saved, port, **options)


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 5), st.floats(-100, 10))
def test_one_corrupted_element_never_passes(seed, row_count, column_count, exponent):
    rng = np.random.default_rng(seed)
    expected = rng.standard_normal((row_count, column_count)) * 10**exponent
    actual = expected * (1 + 1e-14 * rng.standard_normal(expected.shape))
    assert compare_variables({"x": expected}, {"renamed": actual}).verdict == "match"
    actual[rng.integers(row_count), rng.integers(column_count)] += 1e-6 * np.abs(expected).max()
    assert compare_variables({"x": expected}, {"x": actual}).verdict == "mismatch"


ARRAYS = hnp.arrays(
    st.sampled_from([bool, np.uint8, np.int64, np.float32, np.float64, np.complex128]),
    hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
)


@given(ARRAYS, ARRAYS)
def test_any_two_arrays_get_a_verdict_and_each_equals_itself(actual, expected):
    expected = np.atleast_2d(expected)
    assert compare_variables({"x": expected}, {"x": expected.squeeze()})
    report = compare_variables({"x": expected}, {"x": actual})
    assert not report or actual.size in (expected.size, min(expected.squeeze().shape, default=1))
    assert str(report).startswith(report.verdict)


class TestWithProvenance:
    pytestmark = requires_octave

    @pytest.mark.parametrize(
        ("source", "wrong"),
        [
            ("y = [0.9 0.5; 2e-10 0.3];", np.array([[0.9, 0.5], [7e-10, 0.3]])),
            ("y = exp(-[1 2; 60 3]);", np.exp(-np.array([[1, 2], [61, 3]]))),
            ("y = 1700000000000 + (0:4) * 100;", 1700000000000 + np.arange(1, 6) * 100),
            ("y = 1700000000 + (0:4) * 0.1;", 1700000000 + np.arange(1, 6) * 0.1),
            ("y = 101325 + [1 2; 3 -4; 5 6];", np.full((3, 2), 101325, np.float32)),
            ("y = 101325.1 + [1 2; 3 -4; 5 6];", np.full((3, 2), 101325.1, np.float32)),
        ],
    )
    def test_large_elements_do_not_hide_an_error(self, compare_source, source, wrong):
        assert compare_source(source, {"y": wrong}).verdict == "mismatch"

    def test_small_values_are_not_taken_for_rounding_noise(self, compare_source):
        source = """
            a = [1 2 4] / 3;  b = a + 1;  big = 1e20;  femto = a * 1e-15;  n = 100;
            noise = (b - 1) - a;
            scaled = (b - a) * 1e-20;
            divided = (b - a) / big;
            tail = exp(-100 * (b - a));
            small = (femto - 2 * femto) / n;
            near = a + 1e-4;  power = (near - a) .^ 4;  square = (near - a) .^ 2 * 1e-4;
            """
        assert compare_source(source, {"n": 100, "noise": [0, 3e-16, 0]}, only=["n", "noise"])
        assert not compare_source(source, {"noise": [0, 3e-16, 0]}, only=["noise"])
        for name in ("scaled", "divided", "tail", "small", "power", "square"):
            assert not compare_source(source, {"n": 100, name: [0, 0, 0]}, only=["n", name]), name

    def test_only_null_and_tied_components_may_rotate(self, compare_source):
        source = """
            [tied, ~] = eig(diag([1 1 3]));
            [null, ~] = eig(diag([0 0 3 4]));
            [units, ~] = eig(diag([1e-20 2e-20 3 4 5]));
            truncated = null(:, end:-1:2)';
            """

        def make_rotation(size):
            rotation = np.eye(size)
            rotation[:2, :2] = [[0.6, -0.8], [0.8, 0.6]]
            return rotation

        def get_verdict(name, value):
            return compare_source(source, {name: value}, only=[name]).verdict

        assert get_verdict("tied", make_rotation(3)) == "match"
        assert get_verdict("null", make_rotation(4)) == "match"
        assert get_verdict("truncated", make_rotation(4)[:, :0:-1].T) == "match"
        assert get_verdict("truncated", make_rotation(4)[:, [3, 2, 2]].T) == "mismatch"
        assert get_verdict("units", make_rotation(5)) == "mismatch"
        assert get_verdict("tied", make_rotation(3)[::-1, ::-1]) == "mismatch"
        assert get_verdict("null", make_rotation(4) * [2, 1, 1, 1]) == "mismatch"
