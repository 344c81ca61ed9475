"""Trace files, instrumented copies, and the report on an idiomatic port."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from legacy_support import requires_octave, snapshot_directory, write_file
from scipy.io import loadmat, savemat
from support import ROOT, raises_error, run_cli

from matpca import legacy
from matpca.legacy._execution.installation import find_octave
from matpca.legacy._tracing import trace_file
from matpca.testing import assert_script_matches

SAMPLE = ROOT / "tests" / "stored_trace"
MISTAKES = [
    (", ddof=1", "", ("autoscale.m", 3, 15), "divisor-n"),
    ("scores**2 / variances[:count]", "scores**2", ("legacy.m", 11, 21), None),
    ("np.median(", "np.mean(", ("legacy.m", 14, 23), None),
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    directory = shutil.copytree(SAMPLE, tmp_path / "project")
    monkeypatch.chdir(directory)
    return directory


def edit_file(path, old, new):
    source = path.read_text()
    assert old in source
    path.write_text(source.replace(old, new))


def test_stored_trace_verifies_the_port_without_octave(project, monkeypatch):
    monkeypatch.setenv("OCTAVE_EXECUTABLE", "absent")
    report = assert_script_matches("trace_v1.mat", "port.py")
    assert sorted(report.results) == ["Q", "T2", "alarms"]
    values = legacy.load_trace("trace_v1.mat")
    assert np.allclose(values["m"], np.loadtxt("plant.txt")[:30].mean(axis=0))
    assert [entry.line for entry in values.get_history("autoscale::s")] == [3]
    assert values.system.startswith("GNU Octave")


@pytest.mark.parametrize(("old", "new", "location", "cause"), MISTAKES)
def test_mistake_is_located_on_both_sides(project, old, new, location, cause):
    edit_file(project / "port.py", old, new)
    report = json.loads(run_cli("compare", "trace_v1.mat", "port.py", "--json", status=1).stdout)
    first = report["first"]
    assert (report["verdict"], first["port_file"], first["cause"]) == ("mismatch", "port.py", cause)
    assert (first["file"], first["line"], first["port_line"]) == location
    with pytest.raises(AssertionError, match=f"port.py:{location[2]}"):
        assert_script_matches("trace_v1.mat", "port.py")


def test_port_without_the_results_is_unverified(project):
    write_file(project / "port.py", "import numpy as np\ndata = np.loadtxt('plant.txt')\nk = 3")
    report = legacy.compare("trace_v1.mat", "port.py")
    assert (report.verdict, sorted(report.missing)) == ("unverified", ["Q", "T2", "alarms"])


def test_changed_source_is_refused_and_absent_source_is_not(project):
    function = project / "autoscale.m"
    function.write_bytes(function.read_bytes().replace(b"\n", b"\r\n"))
    assert legacy.compare("trace_v1.mat", "port.py")
    edit_file(function, "std(X)", "std(X, 1)")
    with raises_error("autoscale.m has changed"):
        legacy.compare("trace_v1.mat", "port.py")
    function.unlink()
    assert legacy.compare("trace_v1.mat", "port.py")


def test_damaged_newer_and_oversized_traces_are_refused(project, monkeypatch):
    content = (project / "trace_v1.mat").read_bytes()
    variables = {k: v for k, v in loadmat("trace_v1.mat", mat_dtype=True).items() if k[0] != "_"}
    for length in (100, 170, len(content) // 2, len(content) - 9):
        (project / "cut.mat").write_bytes(content[:length])
        with raises_error("damaged"):
            legacy.compare("cut.mat", "port.py")
    for changes, message in [
        ({"matpca_trace_version": 2}, "upgrade matpca"),
        ({"event_sites": variables["event_sites"] + 1000}, "damaged"),
        ({"metadata": variables["metadata"][:, :-1]}, "damaged"),
    ]:
        savemat("changed.mat", variables | changes)
        with raises_error(message):
            legacy.load_trace("changed.mat")
    monkeypatch.setattr(trace_file, "MAX_FILE_BYTES", 1000)
    with raises_error("above the limit"):
        legacy.compare("trace_v1.mat", "port.py")


def test_page_shows_both_sources_and_keeps_text_as_text(project):
    edit_file(project / "port.py", "def main", "# <script>alert(1)</script>\ndef main")
    write_file(project / "port.toml", "[ignore]\nQ = '<b>later</b>'")
    arguments = [
        "compare",
        "trace_v1.mat",
        "port.py",
        "--config",
        "port.toml",
        "--report",
        "a.html",
    ]
    run_cli(*arguments)
    page = (project / "a.html").read_text(encoding="utf-8")
    assert "<script" not in page
    for text in ("&lt;b&gt;later", "&lt;script&gt;", "autoscale.m", "Stand-ins", "GNU Octave"):
        assert text in page
    assert trace_file.compute_hash((project / "legacy.m").read_text()) in page
    assert "--force" in run_cli(*arguments, status=2).stderr


LANGUAGE_SAMPLE = """
    clear all; total = 0; names = {'a', 'b'}; s = struct('v', {1, 2});  % comment
    for (k = 1:5) total = total + k; end
    for k = 1:2, clear scratch; helper_script, end
    k = 0; while true, k = k + 1; if k > 4 break, end, end
    switch k, case {5}, label = 'five'; otherwise, label = 'other'; end
    try, error('own'); catch problem, caught = problem.message; end, clear problem
    try, error('ignored'); end
    fprintf('%s %d\\n', names{:}, s.v); disp([label ' ' num2str(total(end))])
    [~, index] = max([3 ...
        9 2]), 2 + 3; doubled = ans * 2;
    %{
    total = -1;
    %}
    for k = 1:30, product = multiply(k, 2); end
    depth = recurse(25); save('all.mat'); saved = sort(fieldnames(load('all.mat')))';
    if total, return, end
    total = -2;
    """
LANGUAGE_FILES = {
    "helper_script.m": "extra = total * 2;",
    "multiply.m": "function y = multiply(x, ~, varargin)\nclear temporary\ny = 2 * x;",
    "recurse.m": "function d = recurse(n)\nd = 0;\nif n == 0, return; end\nd = 1 + recurse(n - 1);",
}


class TestInOctave:
    pytestmark = requires_octave

    def run_plain_octave(self, script):
        command = [find_octave(), "--norc", "--no-history", script.name]
        return subprocess.run(command, cwd=script.parent, capture_output=True, text=True).stdout

    def test_trace_gives_the_same_report_as_the_script(self, project):
        edit_file(project / "port.py", *MISTAKES[0][:2])
        (project / "traces").mkdir()
        run_cli("run", "legacy.m", "--trace", "traces/trace.mat")
        assert (
            "--force" in run_cli("run", "legacy.m", "--trace", "traces/trace.mat", status=2).stderr
        )
        reports = [legacy.compare(path, "port.py") for path in ("legacy.m", "traces/trace.mat")]
        assert reports[0].to_dict() == reports[1].to_dict()

    def test_instrumented_copy_records_a_trace_without_python(self, project):
        files = snapshot_directory(project)
        copy = legacy.instrument("legacy.m", project.parent / "copy")
        assert snapshot_directory(project) == files
        assert copy.read_text().count("\n") == (project / "legacy.m").read_text().count("\n")
        self.run_plain_octave(copy)
        assert legacy.compare(copy.with_name("trace.mat"), "port.py")
        assert "not empty" in run_cli("instrument", "legacy.m", "-o", copy.parent, status=2).stderr
        (copy.parent / "plant.txt").unlink()
        self.run_plain_octave(copy)
        with raises_error("did not reach its end"):
            legacy.compare(copy.with_name("trace.mat"), "port.py")

    def test_instrumentation_preserves_variables_and_output(self, tmp_path):
        script = write_file(tmp_path / "original" / "main.m", LANGUAGE_SAMPLE)
        for name, source in LANGUAGE_FILES.items():
            write_file(script.with_name(name), source)
        plain, traced = legacy.run(script), legacy.run(script, trace=tmp_path / "trace.mat")
        assert (plain.errors, traced.errors, traced.output) == ([], [], plain.output)
        assert repr(dict(traced)) == repr(dict(plain))
        copy = legacy.instrument(script, tmp_path / "copy")
        assert self.run_plain_octave(copy) == self.run_plain_octave(script) == plain.output
        for path in (tmp_path / "trace.mat", copy.with_name("trace.mat")):
            values = legacy.load_trace(path)
            for name in ("total", "extra", "label", "caught", "index", "doubled", "depth", "saved"):
                assert values[name] == plain[name]

    def test_trace_size_does_not_grow_with_the_iteration_count(self, tmp_path):
        write_file(tmp_path / "halve.m", "function y = halve(x)\ny = x / 2;")
        sizes = []
        for count in ("0100", "9000"):
            source = f"x = 1;\nfor i = 1:{count}\n for j = 1:2, x = halve(x) + i; end\nend"
            legacy.run(write_file(tmp_path / "main.m", source), trace=tmp_path / f"{count}.mat")
            sizes.append(loadmat(tmp_path / f"{count}.mat")["event_sites"].size)
        assert sizes[0] == sizes[1]

    def test_output_beyond_the_limit_is_unverified(self, tmp_path):
        source = "x = sqrt(1:10005);\nfor k = 1:10005, fprintf('%f', 2 * x(k)); end"
        port = {"doubled": 2 * np.sqrt(np.arange(1, 10006))}
        report = legacy.compare(write_file(tmp_path / "main.m", source), port)
        assert (report.verdict, "limits" in report.first.reason) == ("unverified", True)

    @pytest.mark.parametrize(("factor", "verdict"), [(1, "match"), (1.001, "mismatch")])
    def test_script_is_compared_with_what_it_once_saved(self, project, factor, verdict):
        training = np.loadtxt("plant.txt")[:30]
        eigenvalues = np.linalg.eigvalsh(np.corrcoef(training.T))[::-1, None]
        savemat("old.mat", {"m": training.mean(axis=0), "lam": factor * eigenvalues})
        assert legacy.compare("old.mat", "legacy.m").verdict == verdict

    def test_function_file_takes_arguments_and_a_search_path(self, tmp_path):
        write_file(tmp_path / "lib" / "halve.m", "function y = halve(x)\ny = x / 2;")
        source = "function y = scale(x, unit)\ny = halve(x) + numel(unit);"
        script = write_file(tmp_path / "main" / "scale.m", source)
        port = write_file(
            script.with_name("port.py"), "import sys\nv = [float(sys.argv[2]) / 2 + 2, 3.5]"
        )
        options = ["--path", tmp_path / "lib", "--arg", "[1.5, 3]", "--arg", "kg"]
        assert "y  2×1 double" in run_cli("run", script, *options).stdout
        run_cli("compare", script, port, *options, "--", "--gain", "1.5")
        report = run_cli("compare", script, port, *options, "--", "--gain", "2.5", status=1)
        assert "scale.m:2" in report.stdout
