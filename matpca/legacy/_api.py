"""Run a script, or call a function file."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from matpca._calling.errors import MatpcaError
from matpca._calling.options import OptionValidator
from matpca.files._write import check_target, replace_atomically
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.program import (
    FunctionTarget,
    Statement,
    has_nested_functions,
    make_call_script,
    make_call_statement,
    read_function,
    read_script,
    skip_insertions,
)
from matpca.legacy._execution.runner import RunSettings, execute_script
from matpca.legacy._execution.workspace import Workspace
from matpca.legacy._process import OutputCallback
from matpca.legacy._tracing.recording import record_script, set_source_directory
from matpca.legacy._tracing.trace_file import StoredTrace
from matpca.legacy._values import from_python
from matpca.legacy._written_files import validate_keep

PathLike = str | os.PathLike[str]

_validator = OptionValidator("legacy")


def make_settings(
    answers: Iterable[Any] | str = (),
    timeout: float | None = None,
    keep: PathLike | None = None,
    search_path: Iterable[PathLike] | PathLike = (),
    on_output: OutputCallback | None = None,
    on_statement: Callable[[int, str], object] | None = None,
) -> RunSettings:
    """Validate the options that running and comparing share."""
    names = [search_path] if isinstance(search_path, str | os.PathLike) else search_path
    directories = [Path(name).resolve() for name in names]
    for directory in directories:
        if not directory.is_dir():
            message = f"there is no directory {directory} to add to the path."
            raise make_legacy_error("NoSuchFolder", message)
    return RunSettings(
        [answers] if isinstance(answers, str) else [str(answer) for answer in answers],
        None if timeout is None else _validator.validate_positive("timeout", timeout),
        validate_keep(keep),
        on_output,
        on_statement,
        directories,
    )


def run(
    path: PathLike,
    *,
    arguments: Sequence[Any] = (),
    search_path: Iterable[PathLike] = (),
    answers: Iterable[Any] = (),
    timeout: float | None = None,
    keep: PathLike | None = None,
    trace: PathLike | None = None,
    force: bool = False,
    on_output: Callable[[str], object] | None = None,
    on_statement: Callable[[int, str], object] | None = None,
) -> Workspace:
    """Run a MATLAB script in GNU Octave, dispatching matpca's functions to Python.

    A statement that fails is recorded, what it assigns is cleared, and the run continues.
    Writes are redirected away from the user's files. That prevents accidents; it is not a sandbox.

    Parameters
    ----------
    path : path-like
        A script or a function file.
    arguments : sequence
        The function's arguments, as for `call`. The workspace then holds its outputs.
    search_path : iterable of path-like
        Directories to add to MATLAB's path.
    answers : iterable
        The responses to successive ``input`` prompts.
    timeout : float, optional
        Seconds after which the run is stopped. The workspace is then that of the last completed
        statement.
    keep : path-like, optional
        A directory for the files that the script writes. Nothing in it is replaced.
    trace : path-like, optional
        A .mat file to record the trace in, for `compare` and `load_trace`.
    force : bool
        Whether `trace` may replace an existing file, other than one that the script read.
    on_output, on_statement : callable, optional
        Called with each line that the script prints, and with the line number and text of each
        statement before it is executed.

    Returns
    -------
    Workspace
        A mapping of the variables, with ``ok``, ``errors``, ``calls``, ``notes`` and ``output``.
    """
    settings = make_settings(answers, timeout, keep, search_path, on_output, on_statement)
    if trace is not None:
        check_target(trace, [".mat"], force, [path])
    workspace, stored_trace = run_program(Path(path), arguments, settings, trace is not None)
    if trace is not None and stored_trace is not None:
        check_target(trace, [".mat"], force, [path, *workspace._files_read])
        set_source_directory(stored_trace, Path(path), Path(trace))
        with replace_atomically(trace, force) as temporary_path:
            stored_trace.write(temporary_path)
    return workspace


def run_program(
    path: Path, arguments: Sequence[Any], settings: RunSettings, is_traced: bool
) -> tuple[Workspace, StoredTrace | None]:
    """Run a script, or a function file: statement by statement if possible, or else as one call."""
    if isinstance(arguments, str) or not isinstance(arguments, Sequence):
        raise _validator.make_value_error("arguments", arguments, "a list of arguments")
    if arguments or has_nested_functions(path):
        target = read_function(path)
        names = [name for name in target.output_names if name != "varargout"]
        workspace, trace = run_calls(target, [arguments], names, settings, is_traced)
        outputs = zip(names, _make_output_variables(len(names)), strict=True)
        variables = workspace._variables
        workspace._variables = {name: variables[key] for name, key in outputs if key in variables}
        if not arguments:
            workspace.notes.append(
                f"{path.name} has nested functions, so it ran as one call, and only its outputs "
                "are kept."
            )
        return workspace, trace
    if is_traced:
        return record_script(path, functools.partial(read_script, path), settings)
    return execute_script(read_script(path), settings).workspace, None


def run_calls(
    target: FunctionTarget,
    argument_lists: Iterable[Iterable[Any]],
    output_names: Sequence[str],
    settings: RunSettings,
    is_traced: bool = False,
) -> tuple[Workspace, StoredTrace | None]:
    """Call `target` once for each list of arguments, in one Octave."""
    output_count = len(output_names)
    if output_count > len(target.output_names) and "varargout" not in target.output_names:
        reason = f"{target.name} has {len(target.output_names)} outputs"
        raise _validator.make_value_error("nargout", output_count, "fewer", reason)
    variables: dict[str, Any] = {}
    statements: list[Statement] = []
    for arguments in argument_lists:
        values = enumerate(map(from_python, arguments), len(variables) + 1)
        inputs = {f"input_{number}_": value for number, value in values}
        outputs = _make_output_variables(output_count)
        statements.append(make_call_statement(target, list(inputs), outputs))
        variables |= inputs
    settings = dataclasses.replace(settings, variables=variables)
    make_script = functools.partial(make_call_script, target, statements)
    if is_traced:
        return record_script(target.path, make_script, settings, target, output_names)
    return execute_script(make_script(skip_insertions), settings).workspace, None


def _make_output_variables(output_count: int) -> list[str]:
    return [f"output_{number}_" for number in range(1, output_count + 1)]


def raise_first_error(workspace: Workspace) -> None:
    for failure in workspace.errors:
        raise MatpcaError(failure.identifier or "matpca:legacy:Failed", failure.message)


def call(path: PathLike, *arguments: Any, nargout: int = 1, timeout: float | None = None) -> Any:
    """Call a MATLAB function file in GNU Octave, dispatching matpca's functions to Python.

    Parameters
    ----------
    path : path-like
        The function runs in its own directory, and may call the other files there.
        ``"file.m::name"`` is a local function.
    *arguments
        Numbers, arrays, text, lists and dicts. A 1-D array is passed as a column, and NumPy's
        default integers as doubles.
    nargout : int
        The number of outputs.
    timeout : float, optional
        In seconds.

    Returns
    -------
    One output, a tuple of several, or None for ``nargout=0``. Vectors are 1-D.

    Raises
    ------
    MatpcaError
        If the function fails, with its identifier, file and line.
    """
    output_count = _validator.validate_integer("nargout", nargout, 0, 1000)
    target, names = read_function(os.fspath(path)), _make_output_variables(output_count)
    workspace, _ = run_calls(target, [arguments], names, make_settings(timeout=timeout))
    raise_first_error(workspace)
    for position, name in enumerate(names, 1):
        if name not in workspace:
            message = f"output {position} of {target.name} is unset, or is a handle or object."
            raise make_legacy_error("BadOutput", message)
    outputs = [workspace[name] for name in names]
    return tuple(outputs) if output_count > 1 else outputs[0] if outputs else None
