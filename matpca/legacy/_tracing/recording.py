"""Record the trace of a script or a function in Octave, or write a copy that records its own."""

import dataclasses
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matpca.legacy._execution.program import FunctionTarget, Instrument, Script, Statement
from matpca.legacy._execution.runner import RunRecord, RunSettings, execute_script
from matpca.legacy._execution.workspace import Workspace
from matpca.legacy._process import ChildProcess
from matpca.legacy._syntax import NameUsage, get_line_number
from matpca.legacy._tracing.matlab_instrumentation import Instrumenter, format_finish
from matpca.legacy._tracing.trace import Kind, Site
from matpca.legacy._tracing.trace_file import StoredTrace, compute_hash, read_event_variables

TRACE_FILE_NAME = "trace.mat"
_RECORDER_DIRECTORY = Path(__file__).parent / "matlab_code"
_METADATA_FILE_NAME = "matpca_trace_metadata.mat"


def make_metadata(instrumenter: Instrumenter, entry_path: Path) -> dict[str, Any]:
    return {
        "entry_file": instrumenter.get_relative_name(entry_path),
        "sources": {
            file: {"text": text, "sha256": compute_hash(text)}
            for file, text in instrumenter.sources.items()
        },
        "untraced_files": instrumenter.untraced_files,
        "sites": [dataclasses.asdict(site) for site in instrumenter.sites],
        "has_events": True,
    }


def write_recorder(directory: Path, metadata: dict[str, Any]) -> None:
    """Write the recorder's functions, and the metadata that they copy into the trace."""
    for path in _RECORDER_DIRECTORY.glob("*.m"):
        shutil.copyfile(path, directory / path.name)
    StoredTrace(metadata).write(directory / _METADATA_FILE_NAME)


def record_script(
    path: Path,
    make_script: Callable[[Instrument], Script],
    settings: RunSettings,
    target: FunctionTarget | None = None,
    output_names: Sequence[str] = (),
) -> tuple[Workspace, StoredTrace]:
    """Run the script that `make_script` reads, instrumented.

    If its statements are calls of `target`, their outputs are recorded under `output_names`.
    """
    instrumenter = Instrumenter(path.absolute().parent.resolve())
    script = make_script(instrumenter.instrument_file)
    file = instrumenter.get_relative_name(path)
    statements = []
    for step, statement in enumerate(script.statements):
        site = instrumenter.add_site(Site(Kind.STEP, file, statement.line))
        code = f"matpca_trace_values({site}, {step}); {statement.translated}"
        if target is not None:
            code = _instrument_call(instrumenter, target, statement, output_names, code)
        statements.append(dataclasses.replace(statement, translated=code))
    # The script's own last statement may fail before it writes the trace.
    final_sites = [k for k, site in enumerate(instrumenter.sites, 1) if site.kind is Kind.FINAL]
    last_line = statements[-1].line if statements else 1
    code = format_finish(final_sites[0] if final_sites else None)
    script.statements = [*statements, Statement(last_line, "end", code, NameUsage())]

    with ChildProcess() as session:
        write_recorder(session.directory, {})
        settings = dataclasses.replace(
            settings, instrument=instrumenter.instrument_file, runtime_path=[session.directory]
        )
        record = execute_script(script, settings)
        variables = read_event_variables(session.directory / TRACE_FILE_NAME)
    metadata = make_metadata(instrumenter, path)
    metadata |= {"has_events": bool(variables), "run": _describe_run(record)}
    return record.workspace, StoredTrace(metadata, variables)


def _instrument_call(
    instrumenter: Instrumenter,
    target: FunctionTarget,
    statement: Statement,
    output_names: Sequence[str],
    code: str,
) -> str:
    file, line = instrumenter.get_relative_name(target.path), get_line_number(target.definition)
    # Each call is traced from its start, and inherits no persistent variable or random state.
    code = f"builtin('clear', '-f'); matpca_trace_mark(); {code}"
    code = f"matpca_draw_random('rng', {{'default'}}, []); {code}"
    for variable, name in zip(statement.names.assigned, output_names, strict=True):
        site = Site(Kind.RETURN, file, line, expression=name, reads=(target.declared_name,))
        code += f" matpca_trace_values({instrumenter.add_site(site)}, {variable});"
    return code


def _describe_run(record: RunRecord) -> dict[str, Any]:
    workspace = record.workspace
    return {
        "errors": [dataclasses.asdict(failure) for failure in record.errors],
        "failure_by_step": {k: dataclasses.asdict(f) for k, f in record.failure_by_step.items()},
        "failure_by_variable": {
            name: dataclasses.asdict(failure)
            for name, failure in record.failure_by_variable.items()
        },
        "unknown_draws": {
            k: dataclasses.asdict(x) for k, x in record.unknown_draws_by_step.items()
        },
        "calls": {name: dataclasses.asdict(calls) for name, calls in workspace.calls.items()},
        "notes": [note for note in workspace.notes if "keep=" not in note],
    }


def set_source_directory(trace: StoredTrace, script_path: Path, trace_path: Path) -> None:
    """Store where the sources are relative to `trace_path`, so that a change is noticed."""
    script_directory, trace_directory = (
        p.absolute().parent.resolve() for p in (script_path, trace_path)
    )
    if script_directory.drive == trace_directory.drive:
        relative = Path(os.path.relpath(script_directory, trace_directory))
        trace.metadata["source_directory"] = relative.as_posix()
