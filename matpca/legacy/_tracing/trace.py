"""The trace of one program run. Scripts and ports share this data model."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._execution.random_service import UnknownDraws
from matpca.legacy._execution.workspace import CallSummary
from matpca.legacy._tracing.leaves import Leaf

MAIN_SCOPE = ""
# These limits bound a trace independently of the iteration count. matpca_trace_record.m has the
# same event and byte limits.
TRACED_ITERATIONS = 3
TRACED_CALLS = 20
MAX_EVENTS_PER_SITE = 10_000
MAX_INTERMEDIATE_BYTES = 250_000_000
MAX_TRACE_BYTES = 1_000_000_000
# The class name of a value that exceeded one of the limits.
OMITTED = "omitted"


class Kind(enum.StrEnum):
    """What a site records."""

    ASSIGNMENT = enum.auto()
    PARAMETER = enum.auto()
    COUNTER = enum.auto()
    LOOP_EXIT = enum.auto()  # The last value of each variable that a loop assigns.
    WORKSPACE = enum.auto()  # The variables after a statement such as load or eval.
    FINAL = enum.auto()  # The variables at the end of the program.
    CALL = enum.auto()  # No value: the statement is about to call a function.
    OPERAND = enum.auto()  # The matrix that is passed to a decomposition.
    FORMAT = enum.auto()  # A value that an assignment converts to text.
    STEP = enum.auto()  # The index of the top-level statement that Octave is about to run.
    LAYOUT = enum.auto()  # No value: the statement reads variables, but produces no result.
    RAISE = enum.auto()  # No value: the script is about to call error.
    CATCH = enum.auto()
    PRINT = enum.auto()
    WRITE = enum.auto()
    PLOT = enum.auto()
    ARGUMENT = enum.auto()  # An argument of another call without outputs.
    RETURN = enum.auto()


OUTPUT_KINDS = frozenset({Kind.PRINT, Kind.WRITE, Kind.PLOT, Kind.ARGUMENT})


@dataclass(frozen=True)
class Site:
    """A source location that records events.

    Attributes
    ----------
    scope : str
        The enclosing function, or `MAIN_SCOPE`.
    expression : str
        The source text of the recorded value.
    targets : tuple of str
        The assigned variables by position, such as ``("V", "~", "s.order")``. For a `PARAMETER`
        site, the function's outputs.
    reads, controls : tuple of str
        The variables, fields and functions that the statement names, and that its enclosing
        conditions name.
    loop : int
        The line of the outermost enclosing loop in `scope`, or 0.
    """

    kind: Kind
    file: str
    line: int
    scope: str = MAIN_SCOPE
    expression: str = ""
    targets: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    loop: int = 0


class Event(NamedTuple):
    """One recorded value. `name` is empty for an expression, and `leaves` for a marker."""

    site: Site
    name: str
    leaves: Mapping[str, Leaf]
    # The index of the top-level statement that was running.
    step: int = 0


@dataclass
class Trace:
    """The events of a run, with its source files by relative name.

    `failure_by_step` and `failure_by_variable` give the failure on which a top-level statement or
    a final variable depends.
    """

    entry_file: str
    sources: dict[str, str] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    system: str = ""
    errors: list[Failure] = field(default_factory=list)
    failure_by_step: dict[int, Failure] = field(default_factory=dict)
    failure_by_variable: dict[str, Failure] = field(default_factory=dict)
    # Files with syntax errors, whose statements record nothing.
    untraced_files: list[str] = field(default_factory=list)
    calls: dict[str, CallSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The top-level statements that drew while the position of the random stream was unknown.
    unknown_draws_by_step: dict[int, UnknownDraws] = field(default_factory=dict)

    def get_source_line(self, file: str, line: int) -> str:
        lines = self.sources.get(file, "").split("\n")
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""
