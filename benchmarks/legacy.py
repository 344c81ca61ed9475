"""Old scripts in Octave: the cost of a dispatched call, a run, a trace and a comparison."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import matpca
from benchmarks.harness import Benchmark, Timed, compute_relative_error, register_benchmark
from matlab_reference.session import is_octave_installed
from matpca import legacy
from matpca.legacy._api import make_settings
from matpca.legacy._execution.installation import find_octave
from matpca.legacy._port.runner import run_port

TIMED_CALLS = """function [seconds, latent] = timed(X, calls)
pca(X);
start = tic;
for k = 1:calls
    [coeff, score, latent] = pca(X);
end
seconds = toc(start);
"""
SCRIPT = "load hald\nC = cov(ingredients);\n[V, D] = eig(C);\nlatent = flipud(diag(D));\n"
PORT = """import numpy as np
from matpca import datasets
C = np.cov(datasets.hald().T)
latent = np.linalg.eigvalsh(C)[::-1]
"""
LOOP_SCRIPTS = {
    "scalar loop": "total = 0;\nfor i = 1:1000\n for j = 1:1000\n  x = i * j;\n"
    "  total = total + x;\n end\nend",
    "function calls": "total = 0;\nfor i = 1:200000\n total = total + halve(i);\nend",
}
LOOP_PORTS = {
    "scalar loop": "import numpy\ndef main():\n total = 0\n for i in range(5000):\n"
    "  for j in range(5000):\n   x = i * j\n   total += x\nmain()",
    "function calls": "import numpy\ndef halve(x):\n return x / 2\ntotal = 0\n"
    "for i in range(10_000_000):\n total += halve(i)",
}


def _make_directory(**files):
    """Write `files` to a directory that exists as long as the returned object."""
    directory = tempfile.TemporaryDirectory()
    for name, text in files.items():
        Path(directory.name, name.replace("_", ".")).write_text(text, encoding="utf-8")
    return directory


def make_call_benchmark(rows, columns, calls, seconds):
    X = np.random.default_rng(0).standard_normal((rows, columns))
    directory = _make_directory(timed_m=TIMED_CALLS)
    return Benchmark(
        lambda: Timed(*legacy.call(Path(directory.name, "timed.m"), X, calls, nargout=2)),
        baseline={"pca in Python": lambda: [matpca.pca(X, nargout=3) for _ in range(calls)]},
        verify=lambda latent: compute_relative_error(latent, matpca.pca(X).latent) < 1e-12,
        seconds=seconds,
    )


def _run_plain_octave(directory):
    command = [find_octave(), "--norc", "--no-history", "--eval", "pkg load statistics; old"]
    return subprocess.run(command, cwd=directory.name, capture_output=True, check=True)


def make_run_benchmark():
    directory = _make_directory(old_m=SCRIPT)
    latent = matpca.pca(matpca.datasets.hald()).latent
    return Benchmark(
        lambda: legacy.run(Path(directory.name, "old.m")),
        baseline={"octave-cli alone": lambda: _run_plain_octave(directory)},
        verify=lambda workspace: compute_relative_error(workspace["latent"], latent) < 1e-12,
        seconds=1,
    )


def make_comparison_benchmark():
    directory = _make_directory(old_m=SCRIPT, port_py=PORT)
    return Benchmark(
        lambda: legacy.compare(Path(directory.name, "old.m"), Path(directory.name, "port.py")),
        baseline={"octave-cli alone": lambda: _run_plain_octave(directory)},
        verify=lambda report: report.ok and report.results == ["latent"],
        seconds=2,
    )


def make_script_tracing_benchmark(name):
    directory = _make_directory(
        old_m=LOOP_SCRIPTS[name], halve_m="function y = halve(x)\ny = x / 2;"
    )
    script, trace = Path(directory.name, "old.m"), Path(directory.name, "trace.mat")
    return Benchmark(
        lambda: legacy.run(script, trace=trace, force=True),
        baseline={"without a trace": lambda: (directory, legacy.run(script))},
        verify=lambda workspace: workspace["total"] == legacy.load_trace(trace)["total"],
        target=0.5,
    )


def make_port_tracing_benchmark(name):
    directory = _make_directory(port_py=LOOP_PORTS[name])
    port = Path(directory.name, "port.py")
    return Benchmark(
        lambda: run_port(port, [], make_settings())[0],
        baseline={
            "python alone": lambda: (directory, subprocess.run([sys.executable, port], check=True))
        },
        verify=lambda trace: not trace.errors,
        target=0.5,
    )


if is_octave_installed():
    register_benchmark(
        "legacy: 100 calls of pca, 13×4", make_call_benchmark, 13, 4, 100, 0.5, quick=True
    )
    register_benchmark("legacy: 100 calls of pca, 1,000×50", make_call_benchmark, 1000, 50, 100, 1)
    register_benchmark(
        "legacy: one call of pca, 100,000×50", make_call_benchmark, 100_000, 50, 1, 0.5
    )
    register_benchmark("legacy: run a short script", make_run_benchmark, quick=True)
    register_benchmark("legacy: compare it with its port", make_comparison_benchmark)
    for name in LOOP_SCRIPTS:
        register_benchmark(f"legacy: trace a script, {name}", make_script_tracing_benchmark, name)
for name in LOOP_PORTS:
    register_benchmark(f"legacy: trace a port, {name}", make_port_tracing_benchmark, name)
