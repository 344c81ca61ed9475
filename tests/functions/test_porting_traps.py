"""The porting guide's table of similar NumPy functions and its example, against a live Octave."""

import re

import numpy as np
import pytest
from support import ROOT, align_signs, assert_close

GUIDE = (ROOT / "docs" / "porting.md").read_text(encoding="utf-8")
# For the rows marked ‡.
FORMULAS = """
cov = @(A, B) cov([A(:) B(:)]);
normalize = @(A) (A - mean(A)) ./ std(A);
mapminmax = @(A) 2 * (A - min(A, [], 2)) ./ (max(A, [], 2) - min(A, [], 2)) - 1;
"""


def get_section(title):
    return next(part for part in GUIDE.split("\n## ") if part.startswith(title))


def get_code_block(text, language):
    return re.search(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)[1]


PITFALLS = get_section("Where the naive port")
ROWS = [row for row in PITFALLS.splitlines() if row.startswith("| `")]


def run_python(lines):
    names = {}
    exec(get_code_block(GUIDE, "python") + get_code_block(PITFALLS, "python") + lines, names)
    return names


@pytest.fixture
def prepared_octave(octave):
    start = run_python("")
    for name in ("X", "score", "group"):
        octave.push(name, start[name].reshape(13, -1).astype(float))
    yield octave
    octave.eval("clear cov normalize mapminmax")


def is_close(actual, expected):
    actual, expected = np.squeeze(actual), np.squeeze(expected)
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.split("`")[1])
def test_port_matches_octave_and_naive_port_does_not(prepared_octave, row):
    matlab, python, naive = (re.findall(r"`(.*?)`", cell) for cell in row.split(" | ")[:3])
    prepared_octave.eval(FORMULAS * ("‡" in row) + "\n".join(matlab))
    names = re.findall(r"\w+", matlab[-1].partition(" = ")[0])
    expected = {name: prepared_octave.pull(name) for name in names}
    correct, incorrect = run_python("\n".join(python)), run_python("\n".join(naive))
    assert expected
    assert all(is_close(correct[name], value) for name, value in expected.items())
    assert not all(
        is_close(incorrect[name], value) for name, value in expected.items() if name in incorrect
    )


def test_example_port_matches_octave(prepared_octave):
    example = get_section("Example: PCA by eig")
    prepared_octave.eval(get_code_block(example, "matlab"))
    port = run_python(get_code_block(example, "python"))
    for name in ("m", "Z", "d", "k", "R"):
        assert is_close(port[name], prepared_octave.pull(name)), name
    for name in ("V", "T"):
        assert_close(
            align_signs(port[name], prepared_octave.pull(name)), prepared_octave.pull(name)
        )
