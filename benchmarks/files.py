"""Reading and writing files, the commands that do both, and plots."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import matpca
from benchmarks.harness import (
    Benchmark,
    Work,
    compute_error_up_to_signs,
    compute_relative_error,
    register_benchmark,
)
from benchmarks.inputs import get_temporary_directory, make_matrix
from benchmarks.processes import MAIN, make_python_runner
from matpca import files, plot


@functools.cache
def save_input_file(row_count: int, suffix: str) -> Path:
    """Save a matrix of 50 columns. As CSV, 200,000 rows are 200 MB."""
    X, path = make_matrix(row_count, 50), get_temporary_directory() / f"rows{row_count}{suffix}"
    frame = pd.DataFrame(X).add_prefix("x")
    if suffix == ".csv":
        frame.to_csv(path, index=False)
    elif suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif suffix == ".txt":
        np.savetxt(path, X, "%16.7e", "")  # As save -ascii writes it.
    elif suffix == ".npy":
        np.save(path, X)
    else:
        scipy.io.savemat(path, {"X": X})
    return path


def make_read_benchmark(row_count: int, suffix: str, target: float) -> Benchmark:
    path = save_input_file(row_count, suffix)
    peers: dict[str, dict[str, Work]] = {
        ".csv": {"pandas": lambda: pd.read_csv(path)},
        ".txt": {
            "NumPy": lambda: np.loadtxt(path),
            "pandas": lambda: pd.read_csv(path, sep=r"\s+", header=None),
        },
        ".xlsx": {"pandas": lambda: pd.read_excel(path, engine="calamine")},
        ".mat": {"SciPy": lambda: scipy.io.loadmat(path)["X"]},
    }

    def run_matpca() -> Any:
        (table,) = files.read(path).values()
        return table.values

    return Benchmark(run_matpca, peers[suffix], target, tolerance=1e-15)


# The peers are given the layout; matpca detects it. For sheets and MAT-files, both sides spend
# their time in the same compiled reader.
for row_count, suffix, target in [
    (300, ".csv", 0.3),
    (200_000, ".csv", 1),
    (60_000, ".txt", 0.8),
    (8000, ".xlsx", 1),
    (60_000, ".mat", 0.8),
]:
    register_benchmark(
        f"files.read {row_count:,}×50 {suffix}",
        make_read_benchmark,
        row_count,
        suffix,
        target,
        quick=row_count == 300,
    )


def make_write_benchmark(row_count: int, suffix: str, target: float | None) -> Benchmark:
    X, names = make_matrix(row_count, 50), [f"x{j}" for j in range(50)]
    output_path, peer_path = (
        get_temporary_directory() / f"{stem}{suffix}" for stem in ("own", "other")
    )
    frame = pd.DataFrame(X, columns=names)
    peer, save = {
        ".csv": ("pandas", lambda: frame.to_csv(peer_path, index=False)),
        ".xlsx": ("pandas", lambda: frame.to_excel(peer_path)),
        ".mat": ("SciPy", lambda: scipy.io.savemat(peer_path, {"X": X})),
        ".npz": ("NumPy", lambda: np.savez(peer_path, X=X)),
    }[suffix]

    def run_peer() -> None:
        save()
        with peer_path.open("rb+") as stream:  # matpca also calls fsync.
            os.fsync(stream.fileno())

    def compare_outputs(*_: None) -> float:
        return max(
            compute_relative_error(X, files.read_table(path).values)
            for path in (output_path, peer_path)
        )

    run_matpca = functools.partial(files.write, output_path, {"X": X}, columns=names, force=True)
    return Benchmark(run_matpca, {peer: run_peer}, target, compare_outputs, tolerance=1e-15)


# Sheets use the same library as the peer, and binary files are limited by the disk.
for row_count, suffix, target in [
    (300, ".csv", None),
    (60_000, ".csv", None),
    (2000, ".xlsx", 1),
    (60_000, ".mat", 0.8),
    (60_000, ".npz", 0.8),
]:
    register_benchmark(
        f"files.write {row_count:,}×50 {suffix}", make_write_benchmark, row_count, suffix, target
    )


_LOADERS = {
    ".csv": "import pandas; X = pandas.read_csv(sys.argv[1]).to_numpy()",
    ".npy": "X = np.load(sys.argv[1])",
}
# The shortest exact script: the SVD of R from a QR decomposition, and the same outputs.
_SCRIPT = """import sys, numpy as np
{load}
mu = X.mean(axis=0)
centred = X - mu
_, singular, vt = np.linalg.svd(np.linalg.qr(centred, "r"))
latent = singular**2 / (len(X) - 1)
explained = 100 * latent / latent.sum()
{finish}
"""
_OUTPUT_CODE = {
    "pca": """score = centred @ vt.T
tsquared = np.einsum("ij,ij,j->i", score, score, 1 / latent)
np.savez(sys.argv[2], coeff=vt.T, score=score, latent=latent, tsquared=tsquared,
         explained=explained, mu=mu)""",
    "denoise": """kept = vt[: np.searchsorted(explained.cumsum(), 95) + 1]
np.savez(sys.argv[2], denoised=centred @ kept.T @ kept + mu)""",
}


def make_command_benchmark(
    name: str, row_count: int, suffix: str, target: float | None
) -> Benchmark:
    """Benchmark a command from input file to output file, including start-up."""
    path = save_input_file(row_count, suffix)
    output_path, peer_path = (
        get_temporary_directory() / "own.npz",
        get_temporary_directory() / "other.npz",
    )
    script = _SCRIPT.format(load=_LOADERS[suffix], finish=_OUTPUT_CODE[name])

    def compare_outputs(*_: str) -> float:
        with np.load(output_path) as actual, np.load(peer_path) as expected:
            return max(compute_error_up_to_signs(actual[key], expected[key]) for key in expected)

    run_matpca = make_python_runner(MAIN, name, path, "-o", output_path, "--force")
    return Benchmark(
        run_matpca,
        {"NumPy script": make_python_runner(script, path, peer_path)},
        target,
        compare_outputs,
    )


for name in ("pca", "denoise"):
    register_benchmark(
        f"matpca {name}, 300×50 .csv",
        make_command_benchmark,
        name,
        300,
        ".csv",
        1,
        quick=name == "pca",
    )
    register_benchmark(
        f"matpca {name}, 700,000×50 .npy", make_command_benchmark, name, 700_000, ".npy", None
    )
register_benchmark(
    "matpca pca, 200,000×50 .csv", make_command_benchmark, "pca", 200_000, ".csv", None
)


def make_plot_benchmark(name: str) -> Benchmark:
    X = make_matrix(100_000, 12)
    result = matpca.pca(X, NumComponents=2)
    labels = [f"sample {i}" for i in range(500)]
    arguments: tuple[Any, ...] = {
        "biplot": lambda: (result.coeff, "Scores", result.score),
        "biplot with 500 labels": lambda: (
            result.coeff,
            "Scores",
            result.score[:500],
            "ObsLabels",
            labels,
        ),
        "pareto": lambda: (result.explained,),
        "scree": lambda: (result,),
        "scores": lambda: (result, np.arange(len(X)) % 40),
        "reconstruction": lambda: (X, matpca.denoise(X)),
        "monitor": lambda: (matpca.pca(X).monitor(None, 2),),
        "errors": lambda: (matpca.crosscheck(X, **result._asdict()),),
    }[name]()

    def render_plot() -> Any:
        canvas = FigureCanvasAgg(Figure())
        getattr(plot, name.split()[0])(*arguments, ax=canvas.figure.add_subplot())
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    def has_color(pixels: Any) -> bool:
        return bool((pixels[..., 0] != pixels[..., 2]).any())  # The frame is black and white.

    return Benchmark(render_plot, verify=has_color, seconds=2)


for name in ("biplot", "pareto", "scree", "scores", "reconstruction", "monitor", "errors"):
    register_benchmark(f"plot.{name} of 100,000 rows, rendered", make_plot_benchmark, name)
register_benchmark(
    "plot.biplot with 500 labels, rendered", make_plot_benchmark, "biplot with 500 labels"
)
