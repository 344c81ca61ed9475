"""Complete processes, including start-up, for benchmarks of the commands."""

import compileall
import functools
import subprocess
import sys
from pathlib import Path
from typing import Any

import matpca
from benchmarks.harness import Work

MAIN = "from matpca._cli import main; main()"


@functools.cache
def _compile_package() -> None:
    compileall.compile_dir(Path(matpca.__file__).parent, quiet=1)  # As pip does on installing.


def make_python_runner(code: str, *arguments: Any) -> Work:
    """Return a function that runs ``code`` in a new interpreter and returns its stdout."""
    _compile_package()
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True, text=True).stdout
