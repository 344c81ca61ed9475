"""Random draws in a script and in its port."""

import pytest
from legacy_support import requires_octave, write_file

import matpca
from matpca.testing import assert_port_matches

pytestmark = requires_octave

SCRIPT = """
    signal = (1:8)' * [1 2 3];
    X = signal + 0.1 * randn(size(signal));
    rng(42);
    order = randperm(8);
    train = X(order(1:6), :);
    weights = rand(3, 2);
    Y = train * weights;
    """
PORT = """
    import random
    import numpy as np
    from numpy.random import permutation as permute
    import matpca
    generator = np.random.default_rng(42)
    signal = np.outer(np.arange(1, 9), [1, 2, 3])
    X = signal + 0.1 * matpca.randn(signal.shape)
    matpca.rng(42)
    order = matpca.randperm(8) - 1
    train = X[order[:6]]
    weights = matpca.rand(3, 2)
    Y = train @ weights
    """
NOISE, ORDER = "matpca.randn(signal.shape)", "matpca.randperm(8) - 1"


def test_port_with_matpcas_functions_matches_without_a_seed(compare_source):
    assert compare_source(SCRIPT, PORT).verdict == "match"


@pytest.mark.parametrize(
    ("old", "new", "lines", "expected_texts"),
    [
        (NOISE, "np.random.randn(8, 3)", (2, 7), ["np.random.randn", f"use {NOISE}."]),
        (NOISE, "generator.normal(size=(8, 3))", (2, 7), ["generator.normal", NOISE]),
        (NOISE, "np.random.RandomState(0).randn(8, 3)", (2, 7), [NOISE]),
        (ORDER, "permute(8)", (4, 9), ["permute", "matpca.randperm(8)", "after matpca.rng(42)"]),
        (ORDER, "random.sample(range(8), 8)", (4, 9), ["random.sample", "subtract 1"]),
        (ORDER, "np.arange(8)\n    generator.shuffle(order)", (4, 10), ["matpca.randperm(8)"]),
        (
            "matpca.rand(3, 2)",
            "np.random.RandomState(42).rand(14)[8:].reshape(3, 2)",
            (6, 11),
            ["matpca.rand(3, 2)"],
        ),
    ],
)
def test_foreign_draw_is_named_with_its_replacement(
    compare_source, old, new, lines, expected_texts
):
    report = compare_source(SCRIPT, PORT.replace(old, new))
    assert report.verdict == "mismatch"
    assert report.first.cause == "foreign-random-draw"
    assert (report.first.line, report.first.port_line) == lines
    assert all(text in str(report) for text in expected_texts), report


@pytest.mark.parametrize(
    ("replacements", "line"),
    [
        ({"[1, 2, 3]": "[1, 2, 4]", NOISE: "np.random.randn(8, 3)"}, 1),
        (
            {
                "train @": "2 * train @",
                "matpca.rng(42)": "matpca.rng(42); jitter = random.random()",
            },
            7,
        ),
        ({"matpca.rng(42)": "matpca.rng(43)"}, None),
    ],
)
def test_other_mistakes_are_not_attributed_to_foreign_draws(compare_source, replacements, line):
    port = PORT
    for old, new in replacements.items():
        port = port.replace(old, new)
    report = compare_source(SCRIPT, port)
    assert not report.ok
    assert report.first.cause != "foreign-random-draw"
    assert line in (None, report.first.line)


@pytest.mark.parametrize("statement", ["rng('shuffle');", "sprand(3, 3, 0.5);"])
def test_loss_of_the_position_is_the_cause_of_later_differences(compare_source, statement):
    # compare_source stores the trace and compares with that file.
    report = compare_source(SCRIPT.replace("rng(42);", statement), PORT)
    assert not report.ok
    assert (report.first.line, report.first.cause) == (4, "unknown-random-position")
    assert f"line 3 ({statement})" in report.first.reason
    assert report.variables["Y"].cause == "unknown-random-position"
    assert report.variables["X"].status == "equal"


@pytest.mark.parametrize(
    "use", ["y = 2 * rand(1, 3)", "y = 1; if rand > 0.1, y = 2.5; end\ndisp(y)"]
)
def test_agreement_on_draws_that_are_not_matlabs_is_unverified(compare_source, use):
    port = "2 * matpca.rand(1, 3)" if "2 *" in use else "2.5 if matpca.rand() > 0.1 else 1"
    port = f"import matpca\nmatpca.rng(1)\ny = {port}"
    assert compare_source(f"rng(1, 'twister');\n{use}", port).ok
    report = compare_source(f"rng(1, 'philox');\n{use}", port)
    assert (report.verdict, report.first.cause) == ("unverified", "unknown-random-position")


def test_result_that_is_independent_of_unknown_draws_matches(compare_source):
    script = "rng('shuffle');\nv = randn(3, 1);\nlength_ = 2.5 * norm(v / norm(v))"
    assert compare_source(script, "length_ = 5 / 2").ok


@pytest.mark.parametrize("result", ["", "B = A * [1; 2; 3];"])
def test_square_matrix_that_numpy_filled_by_row_is_a_foreign_draw(compare_source, result):
    port = "import numpy as np\nnp.random.seed(1)\nA = np.random.rand(3, 3)\nB = A @ [1, 2, 3]"
    first = compare_source(f"rng(1);\nA = rand(3);\n{result}", port).first
    assert (first.line, first.port_line, first.cause) == (2, 3, "foreign-random-draw")


def test_library_draw_in_a_loop_is_named_by_its_own_line(compare_source):
    script = "total = 0;\nfor k = 1:5\n  total = total + randg(2);\nend\ndisp(total)"
    report = compare_source(script, "import random\ntotal = 5 * random.random()\nprint(total)")
    assert report.first.cause == "unknown-random-position"
    assert "line 3" in report.first.reason


def test_each_case_starts_on_the_default_stream(tmp_path):
    path = write_file(tmp_path / "noisy.m", "function y = noisy(n)\ny = randn(n, 2);\nend")
    matpca.rng(5)
    assert_port_matches(path, lambda n: matpca.randn(n, 2), cases=[(3,), (4,)])
    assert matpca.rand() == matpca.RandStream(5).rand()
