"""The result of a run: its variables and its report."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from matpca.files._mat import write_mat
from matpca.files._write import check_target, replace_atomically
from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._values import OpaqueValue, get_class_and_size, to_mat_value, to_python

FILE_CHANGED = "matpca:legacy:FileChanged"


class Version(NamedTuple):
    """One value of a variable, and the line that assigned it."""

    octave_value: Any
    line: int | None


@dataclass
class CallSummary:
    """The number of calls of one function dispatched to matpca, and their script lines."""

    count: int = 0
    lines: list[int] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Workspace(Mapping[str, Any]):
    """The variables at the end of a script, by name, in the order of their last assignments.

    Scalars are NumPy scalars, vectors are 1-D, structs are dicts whose fields are attributes
    too, and cell arrays are lists. Handles are omitted.

    Attributes
    ----------
    errors : list
        The statements that failed, each with ``line``, ``message``, ``identifier`` and
        ``dependent_count``. A statement that failed because of an earlier one is only counted.
    calls : dict
        For each function dispatched to matpca, the ``count`` of calls and their ``lines``.
    notes : list of str
        Repaired paths, blocked calls, and known differences from MATLAB.
    output : str
        The last 10,000 lines that the script printed.
    kept : list of Path
        The files that were copied to the ``keep`` directory.
    """

    path: Path
    errors: list[Failure] = field(default_factory=list)
    calls: dict[str, CallSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    output: str = ""
    kept: list[Path] = field(default_factory=list)
    _variables: dict[str, Version] = field(default_factory=dict)
    _files_read: set[Path] = field(default_factory=set)

    @property
    def ok(self) -> bool:
        """Return whether every statement succeeded and no existing file changed."""
        return not self.errors

    def __getitem__(self, name: str) -> Any:
        if name not in self._variables or isinstance(
            self._variables[name].octave_value, OpaqueValue
        ):
            first_failure = "".join(f"; {line}" for line in format_failures(self.errors[:1]))
            raise KeyError(f"{self.path.name} has no variable {name!r}{first_failure}")
        return to_python(self._variables[name].octave_value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._get_exported_variables())

    def __len__(self) -> int:
        return len(self._get_exported_variables())

    def _get_exported_variables(self) -> dict[str, Version]:
        return {
            name: version
            for name, version in self._variables.items()
            if not isinstance(version.octave_value, OpaqueValue)
        }

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the variables to a .mat file, which may not be one that the script read."""
        check_target(path, [".mat"], force, [self.path, *self._files_read])
        with replace_atomically(path, force) as temporary_path:
            write_mat(
                temporary_path,
                {
                    name: to_mat_value(version.octave_value)
                    for name, version in self._get_exported_variables().items()
                },
            )

    def to_dict(self) -> dict[str, Any]:
        """Return the report in JSON-serializable types."""
        variables = {}
        for name, version in self._get_exported_variables().items():
            matlab_class, size = get_class_and_size(version.octave_value)
            variables[name] = {"class": matlab_class, "size": list(size), "line": version.line}
        return {
            "errors": [asdict(failure) for failure in self.errors],
            "calls": {name: asdict(calls) for name, calls in self.calls.items()},
            "variables": variables,
            "notes": self.notes,
            "kept": [str(path) for path in self.kept],
        }

    def __str__(self) -> str:
        error_count = len(self.errors)
        status = (
            f"{error_count} statement{'s' * (error_count > 1)} failed"
            if error_count
            else "every statement ran"
        )
        if any(failure.identifier == FILE_CHANGED for failure in self.errors):
            status = "files changed during the run"
        sections = {
            "Variables": [
                f"{name}  {'×'.join(map(str, summary['size']))} {summary['class']}"
                for name, summary in self.to_dict()["variables"].items()
            ],
            "Failed": format_failures(self.errors),
            "Dispatched to matpca": format_calls(self.calls),
            "Notes": self.notes,
            "Kept": [str(path) for path in self.kept],
        }
        return format_report(f"{self.path.name}: {status}.", sections)

    __repr__ = __str__


def format_failures(failures: list[Failure]) -> list[str]:
    lines = []
    for failure in failures:
        text = f"line {failure.line}: {failure.message}" if failure.line else failure.message
        if count := failure.dependent_count:
            text += f" ({count} later statement{'s' * (count > 1)} depended on it)"
        lines.append(text)
    return lines


def format_calls(calls_by_function: Mapping[str, CallSummary]) -> list[str]:
    return [
        f"{name}  {calls.count} call{'s' * (calls.count > 1)}, "
        f"from line{'s' * (len(calls.lines) > 1)} {', '.join(map(str, calls.lines))}"
        for name, calls in calls_by_function.items()
    ]


def format_report(headline: str, sections: Mapping[str, list[str]]) -> str:
    """Format a report. Within a section, items are aligned at their first double space."""
    lines = [headline]
    for title, items in sections.items():
        pairs = [item.partition("  ") for item in items]
        name_width = max((len(name) for name, separator, _ in pairs if separator), default=0)
        lines += ["", f"{title}:"] * bool(items)
        lines += [
            f"  {name.ljust(name_width * bool(separator))}{separator}{rest}"
            for name, separator, rest in pairs
        ]
    return "\n".join(lines)
