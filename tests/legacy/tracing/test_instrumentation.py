"""Instrumentation does not change what a program computes, and records what it outputs."""

import subprocess

import numpy as np
import pytest
from legacy_support import requires_octave, write_file
from scipy.io import savemat

from matpca import legacy
from matpca.legacy._execution.installation import find_octave
from matpca.legacy._tracing.trace import Kind
from matpca.legacy._tracing.trace_file import read_trace_file

COUNTER = "function n = next_index()\npersistent c\nif isempty(c), c = 0; end\nc = c + 1; n = c;"
RECORD = "function s = next_record()\ns.v = next_index();"
SIDE_EFFECTS = """
    sum([1 2]);
    y = 1;
    for k = 1:2, z = ans; end
    fprintf('%d ', z, ans);
    c = num2cell(10:10:90); s = struct('v', c); t.f3 = 33; next = @() next_index();
    fprintf('%d ', next_index(), c{next_index()});
    fprintf('%d ', t.(sprintf('f%d', next_index)), s(next()).v, c{[next_index(), ...
        end]}, next_record().v, c{1, ...
        1:2});
    u = struct(); is_one = isfield(u, 'a') && strcmp(sprintf('%d', u.a, absent{1}), '1');
    c = sprintf('%d ', c{next_index()}); fprintf('%s', c);
    save(sprintf('out%d.mat', next_index()), 'z');
    fprintf('%d ', is_one, exist('out8.mat'), next_index());
    """


class TestInOctave:
    pytestmark = requires_octave

    def test_ans_is_preserved_and_arguments_are_evaluated_once(self, tmp_path):
        script = write_file(tmp_path / "original" / "main.m", SIDE_EFFECTS)
        write_file(script.with_name("next_index.m"), COUNTER)
        write_file(script.with_name("next_record.m"), RECORD)
        expected = "3 3 1 20 33 40 50 90 6 10 20 70 0 2 9 "
        assert legacy.run(script).output == expected
        assert legacy.run(script, trace=tmp_path / "trace.mat").output == expected
        copy = legacy.instrument(script, tmp_path / "copy")
        command = [find_octave(), "--norc", "--no-history", copy.name]
        process = subprocess.run(command, cwd=copy.parent, capture_output=True, text=True)
        assert process.stdout == expected
        events = read_trace_file(copy.with_name("trace.mat")).decoded.events
        printed = [e.leaves[""].value.item() for e in events if e.site.kind is Kind.PRINT]
        assert {20, 33, 40, 50, 90, 6, 10} <= set(printed)
        assert [event.name for event in events if event.site.kind is Kind.WRITE] == ["z"]


def compare_function_body(directory, body):
    """Compare `y` with what a function outputs. Its local variables are not final values."""
    savemat(directory / "saved.mat", {"y": np.sqrt([2.0, 3.0, 5.0])})
    lines = ["import logging", "import numpy as np", "def report(y):"]
    lines += [*(f"    {line}" for line in body), "report(np.sqrt([2.0, 3.0, 5.0]))"]
    port = write_file(directory / "port.py", "\n".join(lines))
    return legacy.compare(directory / "saved.mat", port).verdict


def test_guard_variables_are_absent_from_locals(tmp_path):
    body = ["for k in range(2): assert sorted(locals()) == sorted(vars()) == dir() == ['k', 'y']"]
    assert compare_function_body(tmp_path, [*body, "print(y)"]) == "match"


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("logging.error('%s', y)", "match"),
        ("logging.getLogger('port').critical('%s', y)", "match"),
        ("np.log(y)", "unverified"),
    ],
)
def test_logged_values_are_outputs(tmp_path, statement, verdict):
    assert compare_function_body(tmp_path, [statement]) == verdict


@pytest.mark.parametrize("call", ["plot(y='y')", "plot.line()"])
def test_plotted_frame_is_an_output(tmp_path, call):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    body = ["import pandas as pd", f"pd.DataFrame({{'y': y}}).{call}"]
    assert compare_function_body(tmp_path, body) == "match"
