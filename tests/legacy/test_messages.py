"""The errors and notes of a run, and its timeout."""

import threading

from legacy_support import requires_octave, run_source, run_without_errors, write_file

from matpca import legacy
from matpca.legacy._execution import dispatch
from matpca.legacy._execution.program import read_script
from matpca.legacy._execution.runner import RunSettings, execute_script

pytestmark = requires_octave


def test_missing_function_is_one_error_with_a_count_of_its_dependents(tmp_path):
    source = """
        a = fit_absent(1);
        b = a + 1;
        c = b * 2;
        d = fit_absent(2);
        e = other_absent(3);
        f = 1;
        """
    record = execute_script(read_script(write_file(tmp_path / "s.m", source)), RunSettings())
    errors = record.workspace.errors
    assert [(error.line, error.dependent_count) for error in errors] == [(1, 3), (5, 0)]
    assert "3 later statements depended on it" in str(record.workspace)
    assert sorted(record.failure_by_step) == [0, 1, 2, 3, 4]
    assert sorted(record.failure_by_variable) == list("abcde")


def test_ignoring_one_call_of_a_missing_function_does_not_pass_another(tmp_path):
    script = write_file(tmp_path / "s.m", "a = fit_absent(1);\nb = fit_absent(2);\nc = sqrt(7);\n")
    port = write_file(tmp_path / "port.py", "import numpy as np\nc = np.sqrt(7)\n")
    assert not legacy.compare(script, port, ignore=["a"]).ok
    assert legacy.compare(script, port, ignore=["a", "b"]).ok


def test_missing_file_is_named(tmp_path):
    calls = ["load('{}')", "imread('{}.png')", "fileread('{}.txt')", "csvread('{}.csv')"]
    calls += ["importdata('{}.txt')", "fgetl(fopen('{}.txt'))"]
    source = "".join(f"x = {call.format(f'data/absent{k}')};\n" for k, call in enumerate(calls))
    errors = run_source(tmp_path, source).errors
    assert len(errors) == len(calls)
    for k, error in enumerate(errors):
        assert f"'data/absent{k}" in error.message
        assert error.identifier == "matpca:legacy:NoSuchFile"


def test_save_of_an_undefined_variable_fails_and_keeps_the_file(tmp_path):
    source = "total = 1; save result total; clear\nsave result total\ns = load('result');"
    workspace = run_source(tmp_path, source)
    assert ([error.line for error in workspace.errors], workspace["s"].total) == ([2], 1)


def test_notes_of_one_kind_are_merged(tmp_path):
    for index in range(20):
        write_file(tmp_path / "samples" / f"s{index}.txt", "1 2\n")
    source = "for k = 0:19, x = load(sprintf('Samples/s%d.txt', k)); end\na = null(x); b = orth(x);"
    notes = run_without_errors(tmp_path, source).notes
    assert [note.partition(":")[0] for note in notes[:4]] == ["Repaired a path"] * 3 + [
        "null, orth"
    ]
    assert len(notes) == 5
    assert notes[4].endswith(": 17.")


def test_failed_statement_gets_no_note_on_its_functions(tmp_path):
    assert run_source(tmp_path, "x = imread('absent.png');").notes == []


def test_timeout_ends_a_dispatched_call(tmp_path, monkeypatch):
    has_exited = threading.Event()

    def compute_forever(*_):
        try:
            while True:
                has_exited.wait(0.01)
        finally:
            has_exited.set()

    monkeypatch.setattr(dispatch, "call_function", compute_forever)
    workspace = run_source(tmp_path, "a = 1;\nb = pca(magic(3));", timeout=4)
    assert [(error.line, error.identifier) for error in workspace.errors] == [
        (2, "matpca:legacy:Timeout")
    ]
    assert dict(workspace) == {"a": 1}
    assert has_exited.wait(10)
