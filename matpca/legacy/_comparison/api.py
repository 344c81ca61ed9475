"""Compare a script, its trace or its saved results with a port."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matpca._calling.options import OptionValidator
from matpca._functions.registry import get_fields
from matpca.legacy._api import PathLike, make_settings, run_program
from matpca.legacy._comparison.options import make_declarations
from matpca.legacy._comparison.report import Comparison
from matpca.legacy._comparison.reporting import compare_traces
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.runner import RunSettings
from matpca.legacy._port.runner import parse_port, run_port
from matpca.legacy._tracing.snapshots import make_snapshot_trace, read_saved_variables
from matpca.legacy._tracing.trace import Trace
from matpca.legacy._tracing.trace_file import (
    check_sources_unchanged,
    is_trace_file,
    read_trace_file,
)

_validator = OptionValidator("compare")
_SCRIPT_SUFFIXES = (".m", ".mlx")
_SAVED_SUFFIXES = (".mat", ".npz", ".npy", ".csv")


def compare(
    script: PathLike,
    port: PathLike | Mapping[str, Any],
    *,
    pair: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    only: Iterable[str] = (),
    config: PathLike | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    arguments: Sequence[Any] = (),
    port_arguments: Sequence[str | os.PathLike[str]] = (),
    search_path: Iterable[PathLike] = (),
    answers: Iterable[Any] = (),
    timeout: float | None = None,
    keep: PathLike | None = None,
    on_statement: Callable[[int, str], object] | None = None,
) -> Comparison:
    """Verify that every result of a script equals a final value of its port.

    Where both sides call matpca, agreement proves the port's own lines, and not matpca.

    Parameters
    ----------
    script : path-like
        A .m file, which is run as by `run`. Or, with no need for Octave, a trace or a saved file.
    port : path-like or mapping
        A .py file, which runs in a copy of its directory; a .m file; a file of results; or the
        variables themselves, such as ``locals()``.
    pair : mapping, optional
        The port's expression for a name in the script, such as ``{"V": "fit.coeff"}``.
    ignore, only : iterable of str
        The results to leave out, or the only ones to verify.
    config : path-like, optional
        A TOML file of pairs, index bases, axis orders, conventions, tolerances and ignored results.
    atol, rtol : float, optional
        Replace the error bound with ``atol + rtol * max(abs(value))``.
    arguments, search_path, answers, timeout, on_statement
        As in `run`. The port gets the same answers, and as much time again.
    port_arguments : sequence of str
        The port's command-line arguments.
    keep : path-like, optional
        A directory for the files that the port writes. Nothing in it is replaced.

    Returns
    -------
    Comparison
        With ``verdict``, ``first``, ``results`` and ``missing``. It is true only for a match.
    """
    config_path = None if config is None else Path(config)
    declarations = make_declarations(
        config_path, pair=pair, ignore=ignore, only=only, atol=atol, rtol=rtol
    )
    settings = make_settings(answers, timeout, keep, search_path, on_statement=on_statement)
    if isinstance(port_arguments, str):
        raise _validator.make_value_error("port_arguments", port_arguments, "a list of strings")
    script_path = Path(script)
    kept_paths: list[Path] = []
    port_path = Path(port) if isinstance(port, str | os.PathLike) else None
    _check_port(port, port_path)
    directories = [port_path.parent] if port_path else []
    script_trace = _read_side(
        script_path, arguments, dataclasses.replace(settings, keep=None), directories
    )
    if port_path is None:
        port_trace = make_snapshot_trace(
            port if isinstance(port, Mapping) else get_fields(port) or {}
        )
    elif port_path.suffix.lower() == ".py":
        command_line = [os.fspath(argument) for argument in port_arguments]
        port_trace, kept_paths = run_port(port_path, command_line, settings, [script_path])
    else:
        port_trace = _read_side(port_path, arguments, settings, [])
    report = compare_traces(script_trace, port_trace, declarations)
    report.kept = kept_paths
    return report


def _check_port(port: Any, path: Path | None) -> None:
    """Reject a bad port before the script takes its time to run."""
    if path is None:
        if not isinstance(port, Mapping) and get_fields(port) is None:
            remedy = "the path of a .py file, or a mapping of variables"
            raise _validator.make_value_error("port", port, remedy)
    elif path.suffix.lower() == ".py":
        parse_port(path)
    elif path.suffix.lower() not in (*_SCRIPT_SUFFIXES, *_SAVED_SUFFIXES):
        message = f"{path} is not a .py file; name the script, then its port."
        raise make_legacy_error("BadPort", message)


def _read_side(
    path: Path, arguments: Sequence[Any], settings: RunSettings, source_directories: list[Path]
) -> Trace:
    if path.suffix.lower() in _SCRIPT_SUFFIXES:
        _, recorded = run_program(path, arguments, settings, is_traced=True)
        assert recorded is not None
        return recorded.decoded
    if path.suffix.lower() == ".py":
        raise make_legacy_error("NotAScript", f"{path} is a port; name the script, then its port.")
    if not is_trace_file(path):
        return read_saved_variables(path)
    stored = read_trace_file(path)
    check_sources_unchanged(stored, path, source_directories)
    return stored.decoded
