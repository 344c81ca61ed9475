"""The result of a cross-check, and its text. Formatting never changes a verdict."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matpca._calling.arrays import Array

# So that a report prints in any code page.
_TO_ASCII = str.maketrans({"−": "-", "…": "...", "×": "x", "²": "^2", "√": "sqrt ", "·": "*"})
MAX_SECTION_LINES = 10  # So that a report stays near 60 lines, however many variables it has.

_HEADLINES = {
    "match": "{call} reproduces every output, signs included.",
    "explained": "this is {call}, under other conventions.",
    "consistent": "there is no input, but the outputs agree with one another.",
    "unverified": "nothing is wrong as far as it was compared, but too much could not be.",
    "mismatch": "no call reproduces these outputs. The nearest is {call}.",
}


@dataclass
class OutputCheck:
    """One output against its reference.

    `error` is the largest error or, if the output fails, the largest among the failures. `where` is
    its zero-based index in the stored array, and `tolerance` the bound there. `errors` and
    `tolerances` are by component, for outputs that have components. An output that was not
    `compared` neither passes nor fails, and `problem` says why.
    """

    passed: bool
    error: float
    where: tuple[int, ...]
    tolerance: float
    precision: str
    problem: str = ""
    errors: Array = field(default_factory=lambda: np.empty(0), repr=False)
    tolerances: Array = field(default_factory=lambda: np.empty(0), repr=False)
    compared: bool = True


def make_failed_check(problem: str, precision: str) -> OutputCheck:
    """Make a failure that has no magnitude or index, such as a wrong shape."""
    return OutputCheck(False, math.inf, (), 0.0, precision, problem)


@dataclass(repr=False)
class Report:
    """The result of `crosscheck`. Print it.

    Attributes
    ----------
    verdict : {'match', 'explained', 'consistent', 'unverified', 'mismatch'}
    causes : list of str
        The conventions that differ, if the verdict is 'explained'.
    call : str or None
        The call, or for a mismatch the nearest one, as a Python expression in X.
    outputs : dict of OutputCheck
        ``passed``, ``error``, ``where``, ``tolerance`` and ``precision``, by output name.
    conversion : list of str
        Lines of Python that convert the call's outputs to the stored ones.
    notes : list of str
    """

    __module__ = "matpca"

    verdict: str
    causes: list[str]
    call: str | None
    outputs: dict[str, OutputCheck]
    conversion: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    brief_call: str | None = None
    # For a workspace: the numbers of numeric variables that were verified, and not examined.
    variable_counts: tuple[int, int] | None = None

    @property
    def ok(self) -> bool:
        """Whether the verdict is 'match' or 'consistent'. The report's truth value too."""
        return self.verdict in ("match", "consistent")

    def __bool__(self) -> bool:
        return self.ok

    def mark_unverified(self, note: str) -> None:
        """Add `note` first, and lower any verdict but 'mismatch' to 'unverified'."""
        self.notes[:0] = [note] * (note not in self.notes)
        if self.verdict != "mismatch":
            self.notes += [f"Read under the convention {c}: {self.reasons[c]}" for c in self.causes]
            self.verdict, self.causes = "unverified", []

    def to_dict(self) -> dict[str, Any]:
        """Convert to types that JSON can hold. An error without a magnitude is None."""
        outputs = {
            name: {
                "passed": check.passed,
                "error": check.error if math.isfinite(check.error) else None,
                "where": list(check.where),
                "tolerance": check.tolerance if math.isfinite(check.tolerance) else None,
                "precision": check.precision,
                "problem": check.problem,
                "compared": check.compared,
            }
            for name, check in self.outputs.items()
        }
        summary = {"verdict": self.verdict, "causes": self.causes, "call": self.call}
        return {**summary, "outputs": outputs, "conversion": self.conversion, "notes": self.notes}

    def __repr__(self) -> str:
        sections = [[self._format_headline()], self._format_table()]
        if self.causes:
            reasons = [f"{cause}: {self.reasons[cause]}" for cause in self.causes]
            sections.append(_format_items("Causes:", reasons))
            sections.append(["To convert:", *truncate_lines([f"  {x}" for x in self.conversion])])
        if self.notes:
            sections.append(_format_items("Notes:", self.notes))
        text = "\n\n".join("\n".join(section) for section in sections if section)
        return text.translate(_TO_ASCII).encode("ascii", "backslashreplace").decode()

    def _format_headline(self) -> str:
        headline = _HEADLINES[self.verdict].format(call=self.brief_call)
        if self.verdict == "mismatch" and self.call is None:
            headline = "there is no input, and the outputs disagree with one another."
        if self.variable_counts:
            verified_count, unexamined_count = self.variable_counts
            noun = "variable" if verified_count == 1 else "variables"
            headline += f" {verified_count} numeric {noun} verified,"
            headline += f" {unexamined_count} not examined."
        return f"{self.verdict.upper()}: {headline}"

    def _format_table(self) -> list[str]:
        checks = list(self.outputs.items())
        if len(checks) > MAX_SECTION_LINES:
            checks.sort(key=lambda item: (item[1].passed, not item[1].compared))
        rows = [("output", "largest error", "at", "tolerance", "stored as", "")]
        for name, check in checks:
            outcome = "ok" if check.passed else f"FAILS: {check.problem}".removesuffix(": ")
            cells = f"{check.error:.1e}", str(list(check.where)), f"{check.tolerance:.1e}"
            cells = cells if check.where else ("-", "-", "-")
            outcome = outcome if check.compared else "not compared"
            rows.append((name, *cells, check.precision, outcome))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        padded = (map(str.ljust, row, widths, strict=True) for row in rows)
        header, *lines = ("  " + "  ".join(cells).rstrip() for cells in padded)
        return [header, *truncate_lines(lines)] if lines else []


def truncate_lines(items: Sequence[str], max_count: int = MAX_SECTION_LINES) -> list[str]:
    """Keep the first `items` that fit in `max_count` lines, and count the others."""
    line_counts = np.cumsum([item.count("\n") + 1 for item in items])
    count = max(int(np.sum(line_counts < max_count)), 1)
    if len(items) <= count + 1:
        return list(items)
    return [*items[:count], f"  ... and {len(items) - count} more"]


def _format_items(title: str, texts: Sequence[str]) -> list[str]:
    items = [textwrap.fill(t, 88, initial_indent="  - ", subsequent_indent="    ") for t in texts]
    return [title, *truncate_lines(items, MAX_SECTION_LINES + 4)]


def format_names(names: Sequence[str], max_count: int = 6, separator: str = ", ") -> str:
    extra_count = len(names) - max_count
    suffix = f" and {extra_count} more" if extra_count > 0 else ""
    return separator.join(names[:max_count]) + suffix


def format_component_numbers(indices: Any) -> str:
    """Format zero-based indices as component numbers from 1, with runs joined."""
    numbers = np.asarray(indices) + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    parts = [f"{run[0]} to {run[-1]}" if run[2:].size else ", ".join(map(str, run)) for run in runs]
    return ", ".join(parts[:12]) + ", ..." * bool(parts[12:])
