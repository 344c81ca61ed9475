"""Helpers for the tests that run scripts in Octave."""

import os
import textwrap

import pytest

from matpca import MatpcaError, legacy
from matpca.legacy._execution.installation import find_octave


def has_octave():
    try:
        find_octave()
    except MatpcaError:
        return False
    return True


# In CI a missing Octave is a failure, not a skip.
requires_octave = [
    pytest.mark.octave,
    pytest.mark.skipif(not has_octave() and not os.environ.get("CI"), reason="needs GNU Octave"),
]


def write_file(path, text, encoding="utf-8", newline="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding=encoding, newline=newline)
    return path


def run_source(directory, source, **options):
    return legacy.run(write_file(directory / "script.m", source), **options)


def run_without_errors(directory, source, **options):
    workspace = run_source(directory, source, **options)
    assert workspace.errors == [], workspace
    return workspace


def get_sizes(workspace):
    return {
        name: tuple(summary["size"]) for name, summary in workspace.to_dict()["variables"].items()
    }


def snapshot_directory(directory):
    """Map each path below `directory` to its bytes and mtime, or to None if not a file."""
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
        for path in directory.rglob("*")
    }
