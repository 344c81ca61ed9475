"""Nothing that depends on a failed statement passes."""

import numpy as np
import pytest
from legacy_support import requires_octave, write_file

from matpca import legacy

pytestmark = requires_octave

SOURCE = """
    a = 1.5;  b = 2;  e = 5;  stale = 3;
    e = missing(1);
    euler = e;
    stale = missing(1);
    v = [1 2];  v(3) = missing(1);  v(2) = 7;
    try, guarded = stale; catch, guarded = 0; end
    flag = exist('stale', 'var');
    fancy_plot(1);
    c = a + b;
    """


def test_failure_invalidates_its_dependents_and_nothing_else(compare_source):
    assert compare_source(SOURCE, {"c": 3.5}, only=["c"]).verdict == "match"
    for name, value in {"euler": np.e, "stale": 3, "v": [0, 7], "guarded": 0, "flag": 0}.items():
        report = compare_source(SOURCE, {"c": 3.5, name: value}, only=["c", name])
        assert (report.verdict, report.first.cause) == ("unverified", "failed-statement"), name


def test_failed_statements_are_results_until_they_are_ignored(compare_source):
    report = compare_source(SOURCE, {"c": 3.5})
    assert (report.verdict, report.first.variable, report.first.line) == ("unverified", "e", 2)
    assert "ignore='e'" in str(report)
    assert {"e", "stale", "script.m:8"} <= set(report.missing)
    assert compare_source(SOURCE, {"c": 3.5}, ignore=report.missing)


@pytest.mark.parametrize(
    "failing",
    [
        "load newer.mat",
        "preprocess",
        "eval('x = missing(1);');",
        "save old.mat x; y = missing(1); save old.mat x y; load old.mat",
        "global x; x = 1; set_x(); x = x + 0;",
        "for k = 1:2, missing(k); x = 2; end",
        "try, x = smoothdata(x); catch, end",
        "try, x = smoothdata(x); end",
        "for k = 1:2, try, if k == 1, x = smoothdata(x); else, error('no'); end, catch, end, end",
        "if x < 5, error('too few rows'); end",
        "assert(x > 5);",
        "while true, end",
    ],
)
def test_value_that_a_failed_statement_may_have_changed_does_not_pass(compare_source, failing):
    source = f"x = sqrt(2);\n{failing}\nfunction set_x()\nglobal x\nx = missing(1);\nend\n"
    timeout = 3 if "while" in failing else None
    assert not compare_source(source, {"x": 2**0.5}, timeout=timeout)
    assert not compare_source(source, {"x": 2**0.5}, timeout=timeout, only=["x"])


def test_error_that_the_script_raises_and_catches_is_no_failure(compare_source):
    source = "x = sqrt(2);\ntry, error('own'); catch, x = 2 * x; end\ntry, x(3), catch, end"
    assert compare_source(source, {"x": 2 * 2**0.5})


def test_variable_hides_the_script_of_its_name(tmp_path):
    write_file(tmp_path / "data.m", "v = eig(rand(3));")
    path = write_file(
        tmp_path / "main.m", "data = [1 2; 3 5];\nlost = nosuch(data);\nY = 2 * data;"
    )
    report = legacy.compare(path, {"Y": np.array([[2, 4], [6, 10]])}, ignore=["lost"])
    assert (report.verdict, report.notes) == ("match", [])
