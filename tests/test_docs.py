"""The examples in the README and the docs run, and print what they show."""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support import ROOT, assert_close

from matpca._cli import main

pytestmark = pytest.mark.usefixtures("close_figures")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PORTING = (ROOT / "docs" / "porting.md").read_text(encoding="utf-8")


def extract_code_blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def mask_rounding_errors(text):
    """Mask errors near eps and their locations, which differ between machines."""
    text = re.sub(r"(\d\.\de-1[1-9]|0\.0e\+00)( +\[[\d, ]+\] +\S+)?", "tiny", text)
    return " ".join(text.split())


class RoundingTolerantChecker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        want = want.replace("<BLANKLINE>", "")
        return super().check_output(*map(mask_rounding_errors, (want, got)), doctest.ELLIPSIS)


def run_session(text, names):
    # Lets a page show the blank lines of a report without a marker.
    text = re.sub(r"\n\n(?!>>>)", "\n<BLANKLINE>\n", text)
    test = doctest.DocTestParser().get_doctest(text, names, "docs", None, 0)
    assert doctest.DocTestRunner(RoundingTolerantChecker()).run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def run_console(text):
    for command, expected in re.findall(r"^\$ matpca (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert RoundingTolerantChecker().check_output(expected, result.output, 0), result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    figures = os.environ.get("MATPCA_FIGURES") and Path(os.environ["MATPCA_FIGURES"]).resolve()
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in extract_code_blocks(text):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            run_session(code, names)
        elif language == "console":
            run_console(code)
    for image in tmp_path.glob("*.png") if figures else ():
        shutil.copy(image, figures)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def iterate_porting_rows():
    """Yield the porting guide's rows: MATLAB code, whether Octave runs it, and Python code."""
    tables = re.findall(r"^\| MATLAB \| Python \|\n.*\n((?:\|.*\n)+)", PORTING, re.MULTILINE)
    for row in "".join(tables).splitlines():
        matlab, python = ("\n".join(re.findall(r"`(.*?)`", cell)) for cell in row.split(" | "))
        yield matlab, "†" not in row, python


def run_python(code):
    names = {}
    exec(
        next(code for language, code in extract_code_blocks(PORTING) if language == "python"), names
    )
    exec(code, names)
    return names


def find_assigned_names(matlab):
    return re.findall(r"\w+", " ".join(re.findall(r"^([\w\[\], ~]+) =", matlab, re.MULTILINE)))


@pytest.mark.parametrize(("matlab", "python"), [(m, p) for m, _, p in iterate_porting_rows()])
def test_python_code_defines_the_matlab_variables(matlab, python):
    assert set(find_assigned_names(matlab)) <= run_python(python).keys()


@pytest.mark.parametrize(
    ("matlab", "python"), [(m, p) for m, live, p in iterate_porting_rows() if live]
)
def test_both_sides_of_the_porting_guide_agree(octave, matlab, python):
    start, names = run_python(""), run_python(python)
    for name in ("X", "Xnew", "group"):
        octave.push(name, start[name].reshape(len(start[name]), -1).astype(float))
    octave.eval(
        next(code for language, code in extract_code_blocks(PORTING) if language == "matlab")
        + matlab
    )
    assert find_assigned_names(matlab)
    for name in find_assigned_names(matlab):
        assert_close(np.squeeze(names[name]), np.squeeze(octave.pull(name)), 1e-9)
