"""The report on a script and its port."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from matpca.legacy._comparison.equivalence import CONVENTIONAL, DIFFERENT, EQUAL
from matpca.legacy._comparison.proof_page import Evidence, write_proof_page
from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._execution.workspace import (
    CallSummary,
    format_calls,
    format_failures,
    format_report,
)

MISSING, FAILED = "missing", "failed"
_MAX_LISTED = 40


@dataclass(frozen=True)
class Variable:
    """A value of the script against its counterpart in the port.

    Attributes
    ----------
    variable, port : str
        The name or the expression on each side. `port` is empty without a counterpart.
    status : str
        'equal', 'equal under conventions', 'different', 'not comparable', 'missing', or 'failed' if
        it depends on a statement that failed.
    file, line, source, port_file, port_line, port_source
        The statement on each side, where there is one.
    error, bound : float or None
        The largest error, or the largest that exceeds its bound, and the bound at that element.
    counts_from_zero : bool
        Whether the port has these indices, counted from 0.
    """

    variable: str
    port: str
    status: str
    line: int | None = None
    source: str = ""
    causes: tuple[str, ...] = ()
    reason: str = ""
    detail: str = ""
    error: float | None = None
    counts_from_zero: bool = False
    bound: float | None = None
    file: str | None = None
    port_file: str | None = None
    port_line: int | None = None
    port_source: str = ""

    @property
    def cause(self) -> str | None:
        """The likely cause of the difference, if one is evident."""
        return ", ".join(self.causes) or None

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "causes": list(self.causes), "cause": self.cause}


@dataclass(repr=False)
class Comparison:
    """The result of `compare`. It is true only for a match.

    Attributes
    ----------
    verdict : {'match', 'explained', 'unverified', 'mismatch'}
    first : Variable or None
        The first statement that differs on both sides, or else the first result that is not equal.
    results, missing : list of str
        The script's results, and those of them that no final value of the port verifies.
    variables : dict of Variable
        The results, and the other variables that both sides name alike.
    ignored : dict
        The reason for each result that was ignored.
    only_in_script, only_in_port : list of str
        The final variables that are in no pair.
    errors, calls, notes, kept
        As in `Workspace`. `kept` lists the port's files.
    port_error : Failure or None
        What stopped the port, if anything did.
    """

    verdict: str = "unverified"
    first: Variable | None = None
    results: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    only_in_script: list[str] = field(default_factory=list)
    only_in_port: list[str] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)
    calls: dict[str, CallSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    port_error: Failure | None = None
    _evidence: Evidence | None = None

    @property
    def ok(self) -> bool:
        return self.verdict == "match"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def is_empty(self) -> bool:
        """Whether both sides ran, and yet there was nothing to compare."""
        return not (self.ok or self.first or self.port_error or self.errors)

    def to_dict(self) -> dict[str, Any]:
        """Return the report in JSON-serializable types."""
        return {
            "verdict": self.verdict,
            "first": self.first and self.first.to_dict(),
            "results": self.results,
            "missing": self.missing,
            "variables": {name: variable.to_dict() for name, variable in self.variables.items()},
            "ignored": self.ignored,
            "only_in_script": self.only_in_script,
            "only_in_port": self.only_in_port,
            "errors": [asdict(failure) for failure in self.errors],
            "port_error": self.port_error and asdict(self.port_error),
            "calls": {name: asdict(calls) for name, calls in self.calls.items()},
            "notes": self.notes,
            "kept": [str(path) for path in self.kept],
        }

    def write_html(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write one static page for a reviewer. `force` replaces an existing file."""
        assert self._evidence is not None
        write_proof_page(Path(path), self.to_dict(), self._format_headline(), self._evidence, force)

    def __str__(self) -> str:
        results = [self.variables[name] for name in self.results]
        others = [
            v
            for name, v in self.variables.items()
            if name not in self.results and v.status != EQUAL
        ]
        sections = {
            "Results": _format_variables(results),
            "Other variables of the same name": _format_variables(others),
            "Ignored": [f"{name}  {reason}".rstrip() for name, reason in self.ignored.items()][
                :_MAX_LISTED
            ],
            "Failed in the script": format_failures(self.errors),
            "Failed in the port": format_failures([self.port_error] if self.port_error else []),
            "Dispatched to matpca": format_calls(self.calls),
            "Notes": self.notes,
            "Kept": [str(path) for path in self.kept],
        }
        return format_report(self._format_headline(), sections)

    __repr__ = __str__

    def _format_headline(self) -> str:
        first, count = self.first, len(self.results) or len(self.variables)
        if self.port_error and (first is None or first.status == MISSING):
            return f"{self.verdict}: the port did not run to its end."
        if first is None and not self.ok:
            return f"{self.verdict}: no numbers were compared, since no result is left."
        if first is None:
            subject = "the result equals" if count == 1 else f"all {count} results equal"
            return f"match: {subject} the port's."
        predicate = {
            DIFFERENT: "is the first value that differs",
            CONVENTIONAL: "is the first value that differs",
            MISSING: "has no counterpart among the port's final values",
        }.get(first.status, "cannot be verified")
        lines = [f"{self.verdict}: {first.variable} {predicate}."]
        locations = [
            (f"{file}:{line}", source)
            for file, line, source in (
                (first.file, first.line, first.source),
                (first.port_file, first.port_line, first.port_source),
            )
            if line
        ]
        width = max((len(location) for location, _ in locations), default=0)
        lines += [f"  {location:<{width}}  {source}" for location, source in locations]
        lines += [first.detail] * bool(first.detail)
        if first.reason:
            label = "Likely cause" if first.status == DIFFERENT else "Why"
            lines.append(f"{label}: {first.reason}")
        if first.counts_from_zero:
            lines.append(f"If it is an index, declare {first.variable} = 0 under [index_base].")
        if first.status not in (DIFFERENT, CONVENTIONAL) or (
            self.missing and self.verdict == "unverified"
        ):
            name = (
                first.variable
                if first.variable in self.missing or not self.missing
                else self.missing[0]
            )
            pairing = "name its counterpart with pair=, or " * (
                self.variables.get(name, first).status == MISSING
            )
            lines.append(f"To settle it, {pairing}leave it out with ignore={name!r}.")
        return "\n".join(lines)


def _format_variables(variables: list[Variable]) -> list[str]:
    """Format a line for each variable or, if they are many, first for those that differ."""
    shown = variables
    if len(variables) > _MAX_LISTED:
        shown = sorted(variables, key=lambda variable: variable.status == EQUAL)[:_MAX_LISTED]
    locations = [f"{v.file}:{v.line}" if v.line else "" for v in shown]
    width = max(map(len, locations), default=0)
    lines = []
    for variable, location in zip(shown, locations, strict=True):
        name = _shorten(variable.variable)
        is_long = len(name + variable.port) > _MAX_LISTED and variable.port_line
        port = f"{variable.port_file}:{variable.port_line}" if is_long else _shorten(variable.port)
        name += f" = {port}" * (variable.port not in ("", variable.variable))
        remark = variable.reason if variable.status == EQUAL else variable.cause
        status = variable.status + f": {remark}" * bool(remark)
        lines.append(f"{name}  {location:<{width}}  {status}" if width else f"{name}  {status}")
    return lines + [f"and {len(variables) - len(shown)} more"] * (len(shown) < len(variables))


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_LISTED else f"{text[: _MAX_LISTED - 3]}..."
