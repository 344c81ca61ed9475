"""The random stream of a script: its values, its lookahead, and the loss of its position."""

import json
import re

import numpy as np
import pytest
from legacy_support import requires_octave, run_source, run_without_errors
from numpy.testing import assert_allclose, assert_array_equal
from support import get_external_path

from matpca import RandStream
from matpca.legacy._execution.random_service import RandomService

pytestmark = requires_octave

# Calls that are valid in both languages.
MIXED_CALLS = [
    *("rand()", "randn()", "randi(9)", "randn(2, 3)", "randperm(4)", "randi([-3, 3], 1, 2)"),
    *("normrnd(2, 3)", "unifrnd(1, 4, [2, 1])", "randn(1, 40)", "rand(2)"),
]
ROUND_TRIP_CALLS = ["randperm(10, 2)", "randn(1, 3000)", "normrnd([1, 2], 3)", "rand(2, 'single')"]


def get_loss_lines(workspace):
    return [int(line) for line in re.findall(r"Line (\d+) leaves", " ".join(workspace.notes))]


@pytest.fixture
def requests(monkeypatch):
    """The function name of each request to the random service."""
    names, handle_request = [], RandomService.handle_request

    def record_request(self, offsets, name, inputs):
        names.append(name)
        return handle_request(self, offsets, name, inputs)

    monkeypatch.setattr(RandomService, "handle_request", record_request)
    return names


def test_cases_printed_or_saved_by_matlab(tmp_path):
    cases = json.loads(get_external_path("MATPCA_RANDOM_CASES").read_text(encoding="utf-8"))
    source = "\n".join(f"{case['matlab']}\n{case['name']} = x;" for case in cases)
    workspace = run_without_errors(tmp_path, source)
    for case in cases:
        expected = np.squeeze(case["expected"])
        assert_allclose(workspace[case["name"]], expected, 0, case["atol"], err_msg=case["name"])
    assert get_loss_lines(workspace) == []


@pytest.mark.parametrize("seeding", ["", "rand('state', 3); randn('seed', 4);"])
def test_mixed_draws_equal_the_python_stream(tmp_path, seeding):
    def format_draws(calls):
        return " ".join(f"x = {call}; values{{end + 1}} = double(x(:));" for call in calls)

    source = f"""
        {seeding} rand; clear all; clear functions
        values = {{}};
        for k = 1:150
            {format_draws(MIXED_CALLS)}
            if mod(k, 60) == 0, {format_draws(ROUND_TRIP_CALLS)} end
        end
        values = vertcat(values{{:}});
        last = randn;
        """
    stream, expected = RandStream(), []
    names = {name: getattr(stream, name) for name in dir(stream)}
    exec(f"{seeding} rand()".strip(), names)
    for iteration in range(1, 151):
        for call in MIXED_CALLS + (ROUND_TRIP_CALLS if iteration % 60 == 0 else []):
            expected.extend(np.ravel(eval(call, names), order="F"))
    workspace = run_without_errors(tmp_path, source)
    assert_array_equal(workspace["values"], expected)
    assert workspace["last"] == stream.randn()
    assert workspace.notes == []


def test_scalar_draws_in_a_loop_share_round_trips(tmp_path, requests):
    run_without_errors(tmp_path, "for k = 1:1000, x = rand + randn + randi(6); end")
    assert 0 < len(requests) <= 4


def test_settings_classes_and_sizes_follow_matlab(tmp_path):
    source = """
        rng(42)
        rand; settings = rng; first = randn(1, 3); rng(settings); second = randn(1, 3);
        previous = rng(1, 'twister');
        classes = {class(randi(5, 40)), class(randperm(9, 1)), class(randi(5, 2, 'uint8'))};
        sizes = [size(rand(-1, 2)), size(randperm(9, 3)), size(mvnrnd([0 0], eye(2)))];
        rand('state', 1); rand; saved = rng; third = rand; rng default; rng(saved); fourth = rand;
        """
    workspace = run_without_errors(tmp_path, source)
    assert_array_equal(workspace["first"], workspace["second"])
    assert workspace["third"] == workspace["fourth"]
    assert (workspace["previous"].Type, workspace["previous"].Seed) == ("twister", 42)
    assert workspace["settings"].State.shape == (625,)
    assert workspace["classes"] == ["double", "double", "uint8"]
    assert workspace["sizes"].tolist() == [0, 2, 1, 3, 1, 2]
    assert (workspace.output, workspace.notes) == ("", [])


def test_invalid_call_fails_without_moving_the_stream(tmp_path):
    source = "rand;\nfor k = 1, rand; rand(1.5); end\nrandi(0);\nrng(-1);\nrng(1, 'x');\nx = rand;"
    workspace = run_source(tmp_path, source)
    assert [error.identifier.split(":")[-1] for error in workspace.errors] == [
        *("BadSize", "BadImax", "BadSeed", "UnsupportedGenerator")
    ]
    assert workspace["x"] == RandStream().rand((3,))[2]


def test_each_unconfirmed_statement_is_noted_until_the_next_seed(tmp_path):
    statements = [
        "rng('shuffle');",
        "rng(1, 'philox'); rng(2);",
        "rng(0.5);",
        "rand('state', sum(100 * clock) + 0.001);",
        "rand('twister', 1); randn;",
        "randn('state', 0); for k = 1:1100, randn; end;",
        "randperm(100, 25);",
        "randperm(5, 5);",
        "sprand(4, 4, 0.5);",
        "randg(2);",
        "try, cvpartition(10, 'KFold', 2); catch failure, end;",
        "parfor k = 1:2, rand; end;",
        "ppca(magic(4), 1);",
        "pca(magic(4), 'Algorithm', 'als', 'NumComponents', 1);",
    ]
    source = "".join(f"{text} rand;\nrng('default'); x = rand;\n" for text in statements)
    workspace = run_without_errors(tmp_path, source)
    assert sorted(set(get_loss_lines(workspace))) == list(range(1, 2 * len(statements), 2))
    assert workspace["x"] == RandStream().rand()


def test_loss_without_a_later_draw_is_not_noted(tmp_path):
    source = """
        randperm(5, 5);
        rng(1); saved = rng; pca(magic(4), 'Algorithm', 'als', 'NumComponents', 1);
        rng(saved); x = rand;
        randn('state', 0); randn(1, 1000); randn;
        """
    assert get_loss_lines(run_without_errors(tmp_path, source)) == []


def test_restoring_an_unknown_position_keeps_it_unknown(tmp_path):
    source = "randperm(5, 5);\nsaved = rng;\nrng(1); rand;\nrng(saved); rand;"
    assert get_loss_lines(run_without_errors(tmp_path, source)) == [1]


def test_library_draws_repeat_after_the_same_seed(tmp_path):
    source = (
        "a = full(sprandn(4, 4, 1)); b = full(sprandn(4, 4, 1));\nrng(0); c = sprandn(4, 4, 1);"
    )
    workspace = run_without_errors(tmp_path, source + "c = full(c);")
    assert_array_equal(workspace["a"], workspace["c"])
    assert not np.array_equal(workspace["a"], workspace["b"])
    assert "sprandn" in workspace.notes[0]
