"""``matpca run`` and ``matpca compare``, and the cleanup of their processes."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import psutil
import pytest
from click.testing import CliRunner
from legacy_support import requires_octave, write_file
from scipy.io import loadmat, savemat
from support import ROOT

from matpca._cli import main
from matpca.legacy._execution import installation

pytestmark = requires_octave
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")

INFINITE_LOOP = "done = 1;\ndisp('looping')\nwhile true\n  k = 1;\nend\n"
SCRIPT = "load hald\ns = std(ingredients, 'omitnan')\n"
PORT = "from matpca import datasets\ns = datasets.hald().std(axis=0, ddof=1)\n"


@pytest.fixture(autouse=True)
def change_to_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke_cli(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_run_prints_the_scripts_output_and_a_report(tmp_path):
    write_file(tmp_path / "a.m", SCRIPT + "k = input('k? ');\nsave out k\nfprintf('\\x1b[2J\\n')")
    result = invoke_cli("run a.m --answer 3 -o all.mat --keep kept")
    assert result.exit_code == 0
    for text in ("5.8824", "every statement ran", "std  1 call, from line 2", "Wrote all.mat"):
        assert text in result.stdout
    assert "\x1b" not in result.stdout
    assert loadmat("all.mat")["s"].shape == (1, 4)
    assert loadmat("kept/out.mat")["k"] == 3


def test_run_reports_failures_as_json_and_still_saves(tmp_path):
    write_file(tmp_path / "a.m", SCRIPT + "k = input('k? ');\nx = randg(1);\nsave out x")
    result = invoke_cli("run a.m --json -o all.mat")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [(e["line"], "--answer" in e["message"]) for e in report["errors"]] == [(3, True)]
    assert report["calls"] == {"std": {"count": 1, "lines": [2]}}
    assert report["variables"]["s"] == {"class": "double", "size": [1, 4], "line": 2}
    assert any("random" in note for note in report["notes"])
    assert any("--keep" in note for note in report["notes"])
    assert "s" in loadmat("all.mat")


def test_an_empty_workspace_is_saved_too(tmp_path):
    write_file(tmp_path / "a.m", "x = missing(1);")
    assert invoke_cli("run a.m -o all.mat").exit_code == 1
    assert all(name.startswith("__") for name in loadmat("all.mat"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.m", "no file"),
        ("run a.py", "not a .m file"),
        ("run binary.m", "not text"),
        ("run a.m -o old.mat", "--force"),
        ("run a.m -o out.txt", ".mat"),
        ("run a.m --timeout 0", "positive"),
        ("run a.m --keep a.py", "--keep"),
        ("compare a.m absent.py", "absent.py"),
        ("compare a.m broken.py", "not valid Python"),
        ("compare a.py a.m", "then its port"),
        ("compare old.mat a.py --pair s", "OLD=NEW"),
        ("compare old.mat a.py --pair t=s", "no 't'"),
    ],
)
def test_bad_input_gives_status_2(tmp_path, line, message):
    write_file(tmp_path / "a.m", SCRIPT)
    write_file(tmp_path / "a.py", PORT)
    write_file(tmp_path / "broken.py", "x = (")
    (tmp_path / "binary.m").write_bytes(b"MATLAB 5.0\0\1\2\3")
    savemat("old.mat", {"s": 1})
    result = invoke_cli(line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_only_a_script_needs_octave(tmp_path, monkeypatch, hald):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("OCTAVE_EXECUTABLE", raising=False)
    monkeypatch.setattr(installation, "_find_in_default_directories", list)
    write_file(tmp_path / "a.m", SCRIPT)
    write_file(tmp_path / "a.py", PORT)
    savemat("old.mat", {"s": hald.std(axis=0, ddof=1)})
    result = invoke_cli("run a.m")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "apt install octave" in result.stderr
    assert invoke_cli("compare old.mat a.py").exit_code == 0


def test_compare_reports_the_first_difference_first(tmp_path):
    write_file(tmp_path / "a.m", SCRIPT)
    write_file(tmp_path / "a.py", PORT.replace("ddof=1", "ddof=0") + "print(s)")
    result = invoke_cli("compare a.m a.py")
    assert result.exit_code == 1
    assert result.stdout.startswith("mismatch: s is the first value that differs.\n  a.m:2 ")
    report = json.loads(invoke_cli("compare a.m a.py --json").stdout)
    first = [report["first"][key] for key in ("variable", "line", "cause")]
    assert (report["verdict"], first) == ("mismatch", ["s", 2, "divisor-n"])
    write_file(tmp_path / "b.py", "other = 1")
    result = invoke_cli("compare a.m b.py")
    assert (result.exit_code, "--pair" in result.stdout) == (1, True)


@contextlib.contextmanager
def start_run_command(tmp_path, *arguments, **options):
    """Start ``matpca run`` as a subprocess with a private temporary directory."""
    (tmp_path / "temporary").mkdir()
    write_file(tmp_path / "a.m", INFINITE_LOOP)
    environment = {**os.environ, "TMPDIR": str(tmp_path / "temporary"), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "matpca", "run", "a.m", *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, **options) as process:
        try:
            assert process.stdout.readline().strip() == b"looping"
            yield process
        finally:
            process.kill()


@posix_only
@pytest.mark.parametrize("termination", ["timeout", "SIGINT", "SIGTERM", "SIGKILL"])
def test_termination_removes_octave_and_temporary_files(tmp_path, termination):
    arguments = ["--timeout", "3", "-o", "all.mat"] if termination == "timeout" else []
    with start_run_command(tmp_path, *arguments, start_new_session=True) as process:
        children = psutil.Process(process.pid).children(recursive=True)
        assert any("octave" in child.name() for child in children)
        if termination != "timeout":
            os.killpg(process.pid, getattr(signal, termination))
        status = process.wait(20)

    def is_alive(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 10
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, children))
    assert not list((tmp_path / "temporary").iterdir())
    assert status == {"timeout": 1, "SIGINT": 130, "SIGTERM": -15, "SIGKILL": -9}[termination]
    if termination == "timeout":
        assert loadmat("all.mat")["done"] == 1


@posix_only
def test_a_terminal_shows_the_current_line(tmp_path):
    primary_descriptor, secondary_descriptor = os.openpty()
    with (
        start_run_command(tmp_path, stderr=secondary_descriptor),
        open(primary_descriptor, "rb", buffering=0) as stream,
    ):
        os.close(secondary_descriptor)
        terminal_output = b""
        while b"line 3: while true" not in terminal_output:
            terminal_output += stream.read(1000)
    assert b"\r\x1b[Kline 1: done = 1;" in terminal_output


def test_both_commands_work_from_an_installed_wheel(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    shims = {path.relative_to(ROOT).as_posix() for path in (ROOT / "matpca").rglob("*.m")}
    assert shims <= set(zipfile.ZipFile(wheel).namelist())
    write_file(tmp_path / "a.m", SCRIPT)
    import_check = f"import matpca\nassert matpca.__file__.startswith({str(tmp_path)!r})\n"
    write_file(tmp_path / "a.py", import_check + PORT)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    for arguments in (["run", "a.m"], ["compare", "a.m", "a.py"]):
        command = [sys.executable, "-m", "matpca", *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_importing_loads_no_optional_library():
    code = "import sys, matpca.legacy; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    loaded = {name.partition(".")[0] for name in result.stdout.split()}
    assert "matpca" in loaded
    assert not loaded & {"tree_sitter", "scipy", "pandas", "openpyxl", "chardetng_py", "pyarrow"}
