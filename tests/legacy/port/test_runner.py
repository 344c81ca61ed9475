"""How a port runs: its imports, arguments and failures, and the protection of the user's files."""

import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from legacy_support import snapshot_directory, write_file
from scipy.io import loadmat, savemat

from matpca import legacy
from matpca.legacy._api import make_settings
from matpca.legacy._port import project_copy
from matpca.legacy._port.runner import run_port


@pytest.fixture
def project(tmp_path):
    (directory := tmp_path / "project").mkdir()
    savemat(directory / "results.mat", {"x": 1.5})
    write_file(directory / "data" / "input.txt", "1.5")
    write_file(tmp_path / "outside.txt", "1.5")
    return directory


def compare_port(project, source, name="port.py", **options):
    return legacy.compare(project / "results.mat", write_file(project / name, source), **options)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("import os; os._exit(0)", "ended with status 0"),
        ("import time; time.sleep(60)", "time ran out"),
    ],
)
def test_port_that_does_not_finish_is_a_mismatch(project, ending, message):
    report = compare_port(project, f"x = 1.5\n{ending}\n", timeout=2 if "sleep" in ending else None)
    assert report.verdict == "mismatch"
    assert message in report.port_error.message


def test_port_imports_its_modules_and_reads_relative_paths(project):
    write_file(project / "helper.py", "def read(path):\n    return float(open(path).read())")
    source = """
        import sys, helper
        x = (helper.read("data/input.txt") + helper.read("../outside.txt")) * float(sys.argv[1])
        sys.exit()
        """
    assert compare_port(project, source, port_arguments=["0.5"])
    report = compare_port(project, "import helper\nx = helper.read('absent')")
    assert (report.port_error.line, report.port_error.message[-22:]) == (
        2,
        "(in helper.py, line 2)",
    )


@pytest.mark.parametrize("package", ["analysis", "src/analysis"])
@pytest.mark.parametrize("statement", ["from .gain import GAIN", "from analysis.gain import GAIN"])
def test_port_runs_as_a_module_of_its_package(project, package, statement):
    write_file(project / package / "__init__.py", "")
    write_file(project / package / "gain.py", "GAIN = float(open('data/input.txt').read())")
    assert compare_port(project, f"{statement}\nx = GAIN", f"{package}/cli.py")


@pytest.mark.parametrize(
    "statement",
    [
        "scipy.io.savemat('results.mat', {'x': 2.5})",
        "scipy.io.savemat(ROOT / 'project/results.mat', {'x': 2.5})",
        "h5py.File(Path(__file__).with_name('results.mat'), 'w').close()",
        "h5py.File(ROOT / 'project/results.mat', 'w').close()",
        "os.system('echo 2.5 > data/input.txt')",
        "open('../outside.txt', 'a').write('0')",
        "os.remove(ROOT / 'outside.txt')",
        "os.replace(ROOT / 'outside.txt', ROOT / 'project/data/input.txt')",
        "shutil.rmtree(ROOT / 'project/data')",
        "(ROOT / 'new.txt').write_text('new'); os._exit(1)",
    ],
)
def test_files_are_as_before_after_the_port_ran(project, statement):
    imports = "import os, shutil, h5py, scipy.io\nfrom pathlib import Path"
    source = f"{imports}\nROOT = Path({str(project.parent)!r})\nx = 2.5\n{statement}"
    port = write_file(project / "port.py", source)
    files = snapshot_directory(project.parent)
    report = legacy.compare(project / "results.mat", port)
    assert report.verdict == "mismatch"
    assert report.port_error is None or "_exit" in statement
    assert snapshot_directory(project.parent) == files


@pytest.mark.parametrize(
    "source",
    [
        """
        h5py.File("../data/input.txt", "w").close()
        h5py.File(Path(__file__).parent.parent.parent / "outside.txt", "w").close()
        subprocess.run("echo 2.5 > ../data/latest.txt", shell=True, check=True)
        os.rename("../data/empty", "../data/renamed")
        """,
        """
        os.rename(DATA, DATA.with_name("renamed"))
        """,
        """
        shutil.rmtree(DATA)
        DATA.mkdir()
        """,
        """
        os.remove(DATA / "latest.txt")
        os.rename(DATA / "input.txt", DATA / "latest.txt")
        os.symlink("latest.txt", DATA / "input.txt")
        """,
    ],
    ids=["relative-paths", "rename-directory", "remove-directory", "replace-symlink"],
)
def test_sibling_of_the_port_directory_is_unchanged(project, source):
    data = project / "data"
    (data / "empty").mkdir()
    (data / "latest.txt").symlink_to("input.txt")
    header = "import os, shutil, subprocess, h5py\nfrom pathlib import Path\nx = 1.5"
    source = f"{header}\nDATA = Path({str(data)!r}){textwrap.dedent(source)}"
    port = write_file(project / "src" / "port.py", source)
    files = snapshot_directory(project.parent)
    report = legacy.compare(project / "results.mat", port)
    assert report, report
    assert snapshot_directory(project.parent) == files
    assert os.readlink(data / "latest.txt") == "input.txt"


def test_native_write_beyond_the_limits_fails_and_names_the_file(project, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_COPIED_ENTRIES", 1)
    source = "import os\nx = 1.5\nos.system('echo 25.5 > ../data/input.txt')"
    assert "input.txt" in compare_port(project, source, "src/port.py").port_error.message


def test_keep_exports_the_written_files(project, tmp_path):
    source = "import scipy.io\nx = 1.5\nscipy.io.savemat('results.mat', {'x': x, 'y': 2})"
    assert "keep=" in compare_port(project, source).notes[0]
    report = compare_port(project, source, keep=project)
    assert report.kept == [project / "results-2.mat"]
    assert loadmat(report.kept[0])["y"] == 2
    assert "y" not in loadmat(project / "results.mat")


def test_change_by_native_code_fails_and_names_the_file(project):
    source = f"import h5py\nx = 1.5\nh5py.File({str(project / 'data/input.txt')!r}, 'w').close()"
    assert "input.txt" in compare_port(project, source).port_error.message


def test_files_are_restored_after_the_parent_is_killed(project):
    outside = project.parent / "outside.txt"
    source = f"import time\nopen({str(outside)!r}, 'w').close()\ntime.sleep(60)"
    write_file(project / "port.py", source)
    command = [sys.executable, "-m", "matpca", "compare", "results.mat", "port.py"]

    def wait_for_content(content):
        deadline = time.monotonic() + 60
        while outside.read_text() != content:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen(command, cwd=project) as process:
        wait_for_content("")
        process.kill()
    wait_for_content("1.5")


def test_instrumentation_preserves_the_meaning_of_python(project):
    source = '''
        from __future__ import annotations
        import asyncio, contextlib, enum, joblib
        from dataclasses import dataclass

        class Color(enum.Enum):
            RED = 1

        @dataclass(frozen=True, slots=True)
        class Point:
            value: float = 0.5

            @property
            def double(self):
                """Twice the value."""
                return 2 * self.value

        def count_paths(n):
            return 1 if n < 2 else count_paths(n - 1) + count_paths(n - 2)

        def iterate_halves(count):
            for index in range(count):
                if index == 3:
                    break
                yield 0.5
            else:
                yield 100

        async def get_zero():
            return 0

        def main():
            global x
            total: float = 0
            while (total := total + 1) < 50:
                with contextlib.suppress(ZeroDivisionError):
                    total += 1 / 0
            match Color.RED:
                case Color.RED:
                    first, *_ = joblib.Parallel(2)(joblib.delayed(count_paths)(n) for n in (10, 2))
            assert Point.double.__doc__ == "Twice the value." and first == 89 and total == 50
            assert f"{0.5:>{6}.0%}|{first=}|%d" == "   50%|first=89|%d"
            x = sum(iterate_halves(9)) * Point().double + asyncio.run(get_zero())

        main()
        '''
    report = compare_port(project, source)
    assert report, report


def test_memory_does_not_grow_with_the_iteration_count(project):
    def count_events(iteration_count):
        loop = f"for _ in range({iteration_count}):\n    x = add(x)"
        source = f"def add(x):\n    return x + 1\nx = 0\n{loop}"
        trace, _ = run_port(write_file(project / "port.py", source), [], make_settings())
        assert np.array_equal(trace.events[-1].leaves[""].value, iteration_count)
        return len(trace.events)

    assert count_events(100) == count_events(100_000)
