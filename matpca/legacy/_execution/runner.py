"""Execute one script: send Octave its statements in order, and handle Octave's requests."""

import contextlib
import functools
import io
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError, MatpcaWarning, MissingExtra
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution import dispatch
from matpca.legacy._execution.absence_tests import is_absence_handled
from matpca.legacy._execution.compatibility_warnings import (
    get_call_warnings,
    get_name_warnings,
    get_omission_warnings,
)
from matpca.legacy._execution.error_log import ErrorLog
from matpca.legacy._execution.error_messages import describe_error, find_undefined_name
from matpca.legacy._execution.failure_propagation import Failure, FailureTracker
from matpca.legacy._execution.file_functions import FileFunctions
from matpca.legacy._execution.file_snapshot import MAX_SCANNED_ENTRIES
from matpca.legacy._execution.notes import NoteCollector
from matpca.legacy._execution.octave import Octave, OctaveStopped
from matpca.legacy._execution.overlay import Overlay
from matpca.legacy._execution.program import Instrument, Script, Statement, skip_insertions
from matpca.legacy._execution.random_service import RandomService, UnknownDraws
from matpca.legacy._execution.shims import SHADOWED_FUNCTIONS, write_shims
from matpca.legacy._execution.translation import TRANSLATION_PATTERN, translate_code
from matpca.legacy._execution.workspace import FILE_CHANGED, CallSummary, Version, Workspace
from matpca.legacy._process import ChildProcess, OutputCallback
from matpca.legacy._values import make_cell_row
from matpca.legacy._written_files import export_written_files


@dataclass(frozen=True)
class RunSettings:
    answers: Sequence[str] = ()
    timeout: float | None = None
    keep: Path | None = None
    # Called with each output line, and with each statement before it is executed.
    on_output: OutputCallback | None = None
    on_statement: Callable[[int, str], object] | None = None
    # The user's directories, and those with matpca's own code, to add to the search path.
    search_path: Sequence[Path] = ()
    runtime_path: Sequence[Path] = ()
    instrument: Instrument = skip_insertions
    # The initial workspace, as Octave values.
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class RunRecord:
    """A workspace, with the failure on which each statement and each variable depends."""

    workspace: Workspace
    # The error of each failed statement, also of those that the workspace only counts.
    errors: list[Failure]
    failure_by_step: dict[int, Failure]
    failure_by_variable: dict[str, Failure]
    unknown_draws_by_step: dict[int, UnknownDraws]


def execute_script(script: Script, settings: RunSettings) -> RunRecord:
    with ChildProcess(settings.on_output) as child:
        return _Run(script, settings, child).execute()


class _Run:
    def __init__(self, script: Script, settings: RunSettings, child: ChildProcess) -> None:
        self._script, self._settings, self._child = script, settings, child
        self._octave = Octave(child, settings.timeout)  # Starts concurrently with the set-up.
        self._workspace = Workspace(script.path)
        self._notes = NoteCollector()
        self._add_note = self._notes.add
        self._overlay = Overlay(
            child.directory,
            script.path.absolute().parent.resolve(),
            self._add_note,
            self._is_absence_handled,
            settings.instrument,
        )
        if not self._overlay.snapshot.add_tree(self._overlay.script_directory):
            self._add_note(
                f"Only the first {MAX_SCANNED_ENTRIES:,} entries of the script's directory tree, "
                "and the files that it read, were checked for changes."
            )
        self._file_functions = FileFunctions(self._overlay, child.directory, self._add_note)
        self._failure_tracker = FailureTracker(self._overlay.routines, self._workspace._variables)
        self._failure_by_step: dict[int, Failure] = {}
        self._error_log = ErrorLog(self._failure_tracker.get_failure)
        self._used_functions: set[str] = set()
        self._referenced_functions: set[str] = set()
        self._random_service = RandomService(self._add_note)
        self._unknown_draws_by_step: dict[int, UnknownDraws] = {}
        self._pending_statements = deque(script.statements)
        self._answers = deque(settings.answers)
        self._statement: Statement | None = None
        self._failure: Failure | None = None
        self._changed: dict[str, Any] = {}
        self._has_started = False
        # Named after a function, since Octave rescans its path to source a name it does not know.
        self._statement_path = child.directory / "numel.m"
        self._handler_by_service: dict[str, Callable[..., list[Any]]] = {
            "start": self._handle_start,
            "next": self._handle_next,
            "changes": self._handle_changes,
            "failed": self._handle_failure,
            "caught": self._handle_caught_error,
            "call": self._handle_call,
            "random": self._random_service.handle_request,
            "prompt": self._handle_prompt,
            "block_call": self._handle_blocked_call,
            "note": self._handle_note,
            "translate": lambda code: [translate_code(code)],
            "get_translation_pattern": lambda: [TRANSLATION_PATTERN],
            **self._file_functions.handler_by_service,
            "script_path": lambda: [
                self._overlay.get_mirror_path(self._overlay.script_directory) / script.path.name
            ],
        }

    def execute(self) -> RunRecord:
        try:
            while (request := self._octave.receive_request())[0] != "finish":
                self._handle_request(*request)
            self._handle_changes(*request[1])
        except OctaveStopped as stopped:
            self._record_stop(stopped.args[0])
        self._commit_statement()
        self._child.stop()
        self._check_files_unchanged()
        workspace = self._workspace
        workspace.kept = export_written_files(
            self._overlay.list_written_files(),
            self._overlay.script_directory,
            self._settings.keep,
            "script",
            self._add_note,
        )
        values = {name: version.octave_value for name, version in workspace._variables.items()}
        for note in (*get_name_warnings(self._used_functions), *get_omission_warnings(values)):
            self._add_note(note)
        workspace.notes = [*self._script.notes, *self._notes.to_list()]
        workspace.errors = self._error_log.list_origins()
        workspace.output = self._child.output
        workspace._files_read = self._overlay.files_read
        names = [*workspace._variables]
        names += [
            name for statement in self._script.statements for name in statement.names.assigned
        ]
        failures = {name: self._failure_tracker.get_failure(name) for name in names}
        failure_by_variable = {name: failure for name, failure in failures.items() if failure}
        return RunRecord(
            workspace,
            self._error_log.failures,
            self._failure_by_step,
            failure_by_variable,
            self._unknown_draws_by_step,
        )

    def _handle_request(self, service: str, arguments: list[Any]) -> None:
        outputs, error = [], None
        handler = functools.partial(self._handler_by_service[service], *arguments)
        is_control = service in _CONTROL_SERVICES
        # Both contexts are global, so they are entered here: the handler may be abandoned.
        with warnings.catch_warnings(record=True) as caught, self._capture_output(service):
            warnings.simplefilter("always")
            try:
                outputs = handler() if is_control else self._octave.call_within_timeout(handler)
            except OctaveStopped:
                raise
            except MatpcaError as matpca_error:
                if isinstance(matpca_error, MissingExtra):
                    raise
                error = matpca_error
            except Exception as exception:
                if is_control:
                    raise
                # Invalid arguments from the script must fail only the current statement.
                error = make_legacy_error("CallFailed", f"{type(exception).__name__}: {exception}")
        matpca_warnings = [
            warning for warning in caught if isinstance(warning.message, MatpcaWarning)
        ]
        for warning in matpca_warnings:
            self._add_note(
                f"Warning at line {self._line_number}: {warning.message}",
                f"warnings with the identifier {getattr(warning.message, 'identifier', '')}",
            )
        self._octave.send_reply(outputs, matpca_warnings, error)

    @property
    def _line_number(self) -> int:
        return self._statement.line if self._statement else 1

    @contextlib.contextmanager
    def _capture_output(self, service: str) -> Iterator[None]:
        """Append what a dispatched function prints to the output of the script."""
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed) if service == "call" else contextlib.nullcontext():
            yield
        if printed.getvalue():
            self._child.append_output(printed.getvalue())

    # Execution control

    def _handle_start(self) -> list[Any]:
        script, session_directory = self._script, self._child.directory
        override_directories, fallback_directory = write_shims(session_directory / "shims")
        (local_directory := session_directory / "local").mkdir()
        # Local functions shadow files, and a script named pca.m must not shadow pca.
        excluded_names = [f"{routine.name}.m" for routine in script.local_functions]
        excluded_names += [] if script.is_callable else [script.path.name]
        working_directory = self._overlay.prepare_directory(
            self._overlay.script_directory, excluded_names=excluded_names
        )
        for routine in script.local_functions:
            self._overlay.write_routine(routine, local_directory)
        search_path = [
            self._overlay.add_to_search_path(str(path)) for path in self._settings.search_path[::-1]
        ]
        front_directories = [
            local_directory,
            *filter(None, search_path[::-1]),
            *self._settings.runtime_path,
        ]
        variables = dict(self._settings.variables)
        return [
            make_cell_row(SHADOWED_FUNCTIONS),
            make_cell_row([*front_directories, *override_directories]),
            fallback_directory,
            working_directory,
            variables,
        ]

    def _handle_next(self, changes: Any) -> list[Any]:
        self._has_started = True
        self._handle_changes(changes)
        if not self._pending_statements:
            file = self._write_statement_file("matpca_finish_run();")
            return [file, make_cell_row([]), make_cell_row([]), np.True_]
        self._commit_statement()
        self._statement = statement = self._pending_statements.popleft()
        if self._settings.on_statement is not None:
            self._settings.on_statement(statement.line, statement.source)
        variables = {
            *self._workspace._variables,
            *statement.names.assigned,
            *self._overlay.routines,
        }
        referenced_names = self._failure_tracker.get_referenced_names(statement)
        self._referenced_functions = referenced_names - variables
        routines = [self._overlay.routines[n] for n in referenced_names & {*self._overlay.routines}]
        self._random_service.start_statement(statement, referenced_names - variables, routines)
        file = self._write_statement_file(statement.translated)
        assigned, watched = (
            list(statement.names.assigned),
            self._failure_tracker.get_mutable_variables(statement),
        )
        return [
            file,
            make_cell_row(assigned),
            make_cell_row(watched),
            np.bool_(self._failure_tracker.is_opaque(statement)),
        ]

    def _write_statement_file(self, text: str) -> Path:
        # Some file systems flush a file that is overwritten.
        self._statement_path.unlink(missing_ok=True)
        # A leading statement marks the file as a script. An expression would overwrite ans.
        self._statement_path.write_text(f"if false, end; {text}\n", encoding="utf-8")
        return self._statement_path

    def _handle_changes(self, changes: Any) -> list[Any]:
        for name, exists, octave_value in changes if changes.size else ():
            if name not in ("ans", "varargin") and not name.startswith(("matpca_", "__")):
                self._changed[name] = octave_value if exists else None
        return []

    def _commit_statement(self) -> None:
        """Apply the changes of the current statement to the workspace."""
        statement, changed, variables = self._statement, self._changed, self._workspace._variables
        names = statement.names.assigned if statement else {}
        unnamed = [name for name in changed if name not in names]
        if statement is not None:
            assigned = [name for name, octave_value in changed.items() if octave_value is not None]
            step = len(self._script.statements) - len(self._pending_statements) - 1
            self._record_outcome(statement, step, assigned)
            if unknown_draws := self._random_service.finish_statement():
                self._unknown_draws_by_step[step] = unknown_draws
        for name in [*unnamed, *(name for name in names if name in changed)]:
            variables.pop(name, None)
            if changed[name] is not None:
                line = statement.get_assignment_line(name) if statement else None
                variables[name] = Version(changed[name], line)
        self._changed, self._failure = {}, None

    def _record_outcome(self, statement: Statement, step: int, assigned: list[str]) -> None:
        """Propagate the failure of `statement`, or the one that it inherits."""
        cause = self._failure_tracker.update(statement, assigned, self._failure)
        if cause is not None:
            self._failure_by_step[step] = cause
        if self._failure is None:
            self._used_functions |= self._referenced_functions

    def _handle_failure(self, message: str, identifier: str, files: Any, lines: Any) -> list[Any]:
        line, location = self._line_number, ""
        frames = list(zip(map(Path, files.flat), map(int, lines.flat), strict=False))
        if parse_error := re.match(r"parse error near line (\d+) of file (.*)\s+(.*)", message):
            frames.insert(0, (Path(parse_error[2]), int(parse_error[1])))
            message = f"Octave cannot parse this: {parse_error[3]}"
        elif message.startswith("parse error"):
            message = "Octave cannot parse this: syntax error"
        for file, frame_line in frames:  # From the innermost call outwards.
            routine = self._overlay.routines.get(file.stem)
            if file == self._statement_path and self._statement is not None:
                line = self._line_number + min(
                    max(frame_line - 1, 0), self._statement.source.count("\n")
                )
            elif (
                routine is not None and file.is_relative_to(self._child.directory) and not location
            ):
                location = f" (in {routine.file_name}, line {frame_line})"
        variables = self._workspace._variables
        read = self._statement.names.read & variables.keys() if self._statement else ()
        message, identifier = describe_error(
            self._clean_message(message),
            identifier,
            self._file_functions.missing_file,
            [variables[name].octave_value for name in read],
        )
        self._record_failure(Failure(line, message + location, identifier))
        return []

    def _handle_caught_error(self, message: str, identifier: str) -> list[Any]:
        """Record an error caught by the script if MATLAB would not have raised it."""
        undefined = find_undefined_name(message)
        variables = {
            name for statement in self._script.statements for name in statement.names.assigned
        }
        if (undefined and undefined not in variables) or identifier in _LIMITATION_IDENTIFIERS:
            message = self._clean_message(message)
            self._add_note(
                f"At line {self._line_number} the script caught an error: {message}",
                "errors that the script caught",
            )
            self._failure = Failure(self._line_number, message, identifier)
        return []

    def _clean_message(self, message: str) -> str:
        message = re.sub(r" near line \d+, column \d+", "", self._overlay.restore_paths(message))
        return " ".join(message.split())

    def _record_failure(self, failure: Failure) -> None:
        self._failure = failure
        self._error_log.add(failure)

    def _record_stop(self, error: MatpcaError) -> None:
        if not self._has_started and error.identifier.endswith("OctaveEnded"):
            raise error
        failure = Failure(self._line_number, error.message, error.identifier)
        self._record_failure(failure)
        self._failure_tracker.invalidate_all(failure)
        self._changed |= dict.fromkeys(self._statement.names.assigned if self._statement else ())

    def _check_files_unchanged(self) -> None:
        if changed_paths := self._overlay.snapshot.find_changed_files():
            message = (
                "files were modified or deleted during the run, by the script or by another "
                f"process: {', '.join(map(str, changed_paths))}."
            )
            failure = Failure(0, message, FILE_CHANGED)
            self._record_failure(failure)
            self._failure_tracker.invalidate_all(failure)

    # Requests from the shims

    def _is_absence_handled(self) -> bool:
        remaining_source = "\n".join(statement.source for statement in self._pending_statements)
        return is_absence_handled(self._octave.request_call_stack(), remaining_source)

    def _handle_call(
        self, name: str, nargout: Any, inputs: Any, exists_in_octave: Any
    ) -> list[Any]:
        """Return whether the call was dispatched to matpca, and its outputs."""
        arguments, output_count = list(inputs.flat), int(nargout.item())
        try:
            outputs = dispatch.call_function(name, output_count, arguments)
        except MatpcaError:
            if exists_in_octave and dispatch.is_octave_fallback(name, output_count, arguments):
                return [np.False_, make_cell_row([])]
            dispatch.reject_special_data(name, arguments)
            raise
        calls = self._workspace.calls.setdefault(name, CallSummary())
        calls.count += 1
        if self._line_number not in calls.lines:
            calls.lines.append(self._line_number)
        self._random_service.record_fit(name, arguments)
        for note in get_call_warnings(name, arguments):
            self._add_note(note)
        return [np.True_, make_cell_row(outputs)]

    def _handle_note(self, text: str) -> list[Any]:
        self._add_note(text)
        return []

    def _handle_prompt(self, prompt: str) -> list[Any]:
        if not self._answers:
            raise make_legacy_error(
                "NoAnswer", f"the prompt {prompt.strip()!r} has no answer; pass one with answers=."
            )
        return [self._answers.popleft()]

    def _handle_blocked_call(self, name: str) -> list[Any]:
        self._add_note(
            f"A call of {name} was blocked at line {self._line_number}.", f"blocked calls of {name}"
        )
        raise make_legacy_error(
            "Refused", f"{name} is blocked: a script may not start programs or use the network."
        )


_LIMITATION_IDENTIFIERS = {
    f"matpca:legacy:{kind}" for kind in ("Refused", "Unsupported", "NoAnswer")
}
_LIMITATION_IDENTIFIERS |= {"Octave:invalid-fun-call"}
_CONTROL_SERVICES = ("start", "next", "changes", "failed")
