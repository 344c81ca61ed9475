"""Numeric functions give MATLAB's value, or fail as unsupported."""

import random
import subprocess

import numpy as np
import pytest
from legacy_support import requires_octave, run_source, run_without_errors, write_file
from numeric_cases import CASES, UNSUPPORTED_CALLS, VARIABLES
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from matpca.legacy._execution.installation import find_octave

pytestmark = requires_octave

FUNCTION_NAMES = sorted({call.partition("(")[0] for call in CASES})


def to_outputs(expected):
    outputs = expected if isinstance(expected, tuple) else (expected,)
    return [np.atleast_2d(output) for output in outputs]


@pytest.fixture(scope="module")
def outcome_by_call(tmp_path_factory):
    """Run every case in one Octave. An outcome is a list of outputs, or an error message."""
    directory = tmp_path_factory.mktemp("sweep")
    savemat(directory / "data.mat", VARIABLES)
    lines = ["load data; results = {};", "if true"]
    for number, (call, expected) in enumerate(CASES.items(), 1):
        names = ", ".join(f"out{k}" for k in range(len(to_outputs(expected))))
        lines.append(
            f"try, [{names}] = {call}; results{{{number}}} = {{{names}}}; "
            f"catch failure, results{{{number}}} = failure.message; end"
        )
    workspace = run_without_errors(directory, "\n".join([*lines, "end"]))
    assert not any("not valid MATLAB" in note for note in workspace.notes)
    return dict(zip(CASES, workspace._variables["results"].octave_value.flat, strict=True))


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_documented_forms_match_numpy(outcome_by_call, name):
    for call in (call for call in CASES if call.partition("(")[0] == name):
        outcome = outcome_by_call[call]
        if isinstance(outcome, str) and outcome.startswith(f"'{name}' undefined"):
            pytest.skip(f"{name} needs Octave's statistics package")
        assert not isinstance(outcome, str), f"{call}: {outcome}"
        for actual, expected in zip(outcome.flat, to_outputs(CASES[call]), strict=True):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), call
            if expected.dtype.kind in "fc":
                tolerance = 1e-5 if expected.dtype == np.float32 else 1e-10
                scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
                assert_allclose(actual, expected, 0, tolerance * scale, err_msg=call)
            else:
                assert_array_equal(actual, expected, err_msg=call)


def test_other_forms_fail_as_unsupported_and_name_the_function(tmp_path):
    savemat(tmp_path / "data.mat", VARIABLES)
    workspace = run_source(tmp_path, ";\n".join(["load data", *UNSUPPORTED_CALLS]))
    error_by_line = {error.line: error for error in workspace.errors}
    for line, (call, name) in enumerate(UNSUPPORTED_CALLS.items(), 2):
        assert line in error_by_line, call
        error = error_by_line[line]
        assert error.identifier == "matpca:legacy:Unsupported", call
        assert name in error.message, call
        assert "matpca instrument" in error.message, call


def test_plain_forms_are_not_dispatched(tmp_path):
    source = "X = magic(4); a = std(X); b = var(X, 1, 2); c = cov(X);\nd = std(X, 0, 'all');"
    calls = run_without_errors(tmp_path, source).calls
    assert {name: summary.lines for name, summary in calls.items()} == {"std": [2]}


def test_variables_and_user_functions_take_precedence_over_stand_ins(tmp_path):
    savemat(tmp_path / "data.mat", {"prod": [[1.0, 2], [3, 4]]})
    write_file(tmp_path / "cumsum.m", "function y = cumsum(varargin)\ny = nargin;\n")
    write_file(tmp_path / "median.m", "function y = median(x)\ny = -1;\n")
    workspace = run_without_errors(
        tmp_path,
        """
        load data
        k = 2;
        loaded = prod(k, k);
        max = max([1 5; 7 2], [], 'all');
        sum = [1 2; 3 4];  sum(k, k) = 9;  [sum(1, k), ~] = size(ones(5));
        indexed = [sum(k, k), sum(end, k), sum(min(end, 9), k), sum(1, k)];
        captured = feval(@(j) sum(j, k), 1);
        own = [cumsum(1:3, k, 'reverse'), median(1:3), total_of(ones(2), [1 2])];
        function y = total_of(x, dims)
        y = sum(x, dims);
        end
        """,
    )
    assert (workspace["loaded"], workspace["max"], workspace["captured"]) == (4, 7, 5)
    assert_array_equal(workspace["indexed"], [9, 9, 9, 5])
    assert_array_equal(workspace["own"], [3, -1, 4])


def test_redirected_divisions_keep_their_precedence(tmp_path):
    generator = random.Random(0)
    operands = ["a", "b", "c", "2", "-a", "+b", "a'", "(a - 1)", "s.x", "d(2)", "~z", "b.'"]
    operators = ["/", "/", "\\", "*", ".*", "./", "^", ".^", "+", "-", " / ", "<"]

    def make_expression():
        pairs = (generator.choice(operators) + generator.choice(operands) for _ in range(3))
        return (generator.choice(operands) + "".join(pairs)).replace("++", "+").replace("--", "-")

    expressions = [make_expression() for _ in range(300)] + ["numel(1:c/a)", "sum([a/b -c/a])"]
    source = "a = 1.5; b = 2.5; c = 7; z = 0; s.x = 3; d = [4 5]; r = [];\nif true\n"
    source += "".join(f"r(end + 1) = {expression};\n" for expression in expressions) + "end\n"
    actual = run_without_errors(tmp_path, source)["r"]
    command = [find_octave(), "--norc", "--eval", "source script.m; save -v6 plain.mat r"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert_allclose(actual, loadmat(tmp_path / "plain.mat")["r"].ravel(), rtol=1e-14)
