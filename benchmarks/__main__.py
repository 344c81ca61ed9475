"""Run the quick benchmarks, all of them, or those whose names match; print the worst first."""

import argparse
import importlib
import pkgutil
import platform
import re
import sys
import warnings

import numpy as np
from threadpoolctl import threadpool_info

import benchmarks
from benchmarks.harness import BENCHMARKS, BenchmarkResult, run_benchmark

HEADER = (
    "| Work | Time | Fastest exact peer, or baseline | Times faster | Target | Met | Remarks |\n"
    "|---|--:|---|--:|--:|---|---|"
)


def _format_duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def _format_row(outcome: BenchmarkResult) -> str:
    cells = (
        outcome.name,
        _format_duration(outcome.seconds),
        outcome.peer,
        "" if outcome.speedup is None else f"{outcome.speedup:.2f}",
        outcome.target,
        "yes" if outcome.margin >= 1 else "**no**",
        "; ".join(outcome.remarks),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="?", help="'all', or a regular expression")
    rows = parser.parse_args().rows
    warnings.simplefilter("ignore")
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name != "__main__":
            importlib.import_module(f"benchmarks.{module.name}")  # It registers its rows.
    outcomes = []
    for name, entry in BENCHMARKS.items():
        if entry.quick if rows is None else rows == "all" or re.search(rows, name):
            outcomes.append(run_benchmark(name, time_limit=2 if rows == "all" else 0.7))
            print(_format_row(outcomes[-1]), file=sys.stderr, flush=True)
    blas = next(info for info in threadpool_info() if info["user_api"] == "blas")
    print(
        f"Python {platform.python_version()}, NumPy {np.__version__}, {blas['internal_api']} "
        f"{blas['version']} ({blas.get('architecture')} kernel, {blas['num_threads']} threads).\n"
    )
    print(HEADER, *map(_format_row, sorted(outcomes, key=lambda outcome: outcome.margin)), sep="\n")


if __name__ == "__main__":
    main()
