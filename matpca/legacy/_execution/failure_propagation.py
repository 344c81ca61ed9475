"""Track which variables depend on a failed statement."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from matpca._functions.random.functions import RANDOM_FUNCTIONS
from matpca.legacy._execution.program import Routine, Statement

_EVAL_FUNCTIONS = {"eval", "evalc", "evalin", "assignin"}
# State outside the workspace: files, file positions, the working directory, the random stream,
# answers to prompts, and global or persistent variables.
_STATEFUL_NAMES = [
    "global",
    "persistent",
    "fgetl",
    "fgets",
    "fread",
    "fscanf",
    "textscan",
    "input",
    *(name for name in RANDOM_FUNCTIONS if name != "rng"),
]
_STATE_WRITERS = {
    *_STATEFUL_NAMES,
    *[
        "addpath",
        "cd",
        "chdir",
        "copyfile",
        "csvwrite",
        "delete",
        "dlmwrite",
        "dos",
        "fopen",
        "frewind",
        "fseek",
        "fwrite",
        "imwrite",
        "movefile",
        "rng",
        "save",
        "system",
        "unix",
        "unzip",
        "urlwrite",
        "websave",
        "writecell",
        "writematrix",
        "writetable",
        "xlswrite",
    ],
}
_STATE_READERS = {
    *_STATEFUL_NAMES,
    *[
        "csvread",
        "dir",
        "dlmread",
        "exist",
        "fileread",
        "fopen",
        "importdata",
        "imread",
        "isfile",
        "load",
        "readcell",
        "readmatrix",
        "readtable",
        "textread",
        "xlsread",
    ],
}


@dataclass(frozen=True)
class Failure:
    """A statement that failed: its line in the script, and the error."""

    line: int
    message: str
    identifier: str = ""
    # The number of later statements that failed because of it.
    dependent_count: int = field(default=0, compare=False)


class FailureTracker:
    """Propagates each failure to its dependents. An unknown dependency counts as one."""

    def __init__(self, routines: Mapping[str, Routine], workspace: Container[str]) -> None:
        self._routines, self._workspace = routines, workspace
        self._failure_by_variable: dict[str, Failure] = {}
        self._globals: set[str] = set()
        self._file_id_variables: set[str] = set()
        self._state_failure: Failure | None = None
        self._workspace_failure: Failure | None = None

    def get_failure(self, name: str) -> Failure | None:
        """Return the failure on which the value or absence of variable `name` depends."""
        return self._failure_by_variable.get(name) or self._workspace_failure

    def invalidate_all(self, failure: Failure) -> None:
        self._workspace_failure = self._workspace_failure or failure

    def get_referenced_names(self, statement: Statement, scripts_only: bool = False) -> set[str]:
        """Return the names that `statement` reads, directly or through the routines it calls."""
        names, visited = set(statement.names.read), set[str]()
        pending = self._get_called_routines(statement)
        while pending:
            routine = self._routines[name := pending.pop()]
            if name not in visited and (routine.is_script or not scripts_only):
                visited.add(name)
                names |= routine.names.read
                pending |= (routine.names.read & self._routines.keys()) - {*routine.names.assigned}
        return names

    def _get_called_routines(self, statement: Statement) -> set[str]:
        """Return the routines that `statement` names, except those shadowed by a variable."""
        routine_names = statement.names.read & self._routines.keys()
        if not statement.is_assignment:
            routine_names -= statement.names.assigned.keys()
        return {name for name in routine_names if name not in self._workspace}

    def is_opaque(self, statement: Statement) -> bool:
        """Test whether `statement` may assign variables that it does not name."""
        called = [self._routines[name] for name in self._get_called_routines(statement)]
        runs_script = any(routine.is_script for routine in called)
        return (
            statement.names.is_opaque
            or runs_script
            or bool(self.get_referenced_names(statement) & _EVAL_FUNCTIONS)
        )

    def get_mutable_variables(self, statement: Statement) -> list[str]:
        """Return the variables that a non-opaque `statement` may change."""
        return list({*statement.names.assigned, *self._globals})

    def update(
        self, statement: Statement, changed: Iterable[str], failure: Failure | None
    ) -> Failure | None:
        """Record an executed `statement`. Call this before `changed` enters the workspace."""
        names = statement.names
        self._globals |= names.globals
        referenced_names = self.get_referenced_names(statement)
        if "fopen" in referenced_names:
            self._file_id_variables.update(names.assigned)
        cause = self._find_inherited_failure(statement, referenced_names) or failure
        if cause is None:
            for name in names.assigned if statement.is_assignment else ():
                self._failure_by_variable.pop(name, None)
            return self._workspace_failure
        if self.is_opaque(statement) or (failure and self._is_missing_script(statement, failure)):
            self.invalidate_all(cause)
        affected = {*names.assigned, *changed}
        writes_to_file = "fprintf" in referenced_names and bool(
            self._file_id_variables & names.read
        )
        if referenced_names & _STATE_WRITERS or writes_to_file:
            self._state_failure = self._state_failure or cause
            affected |= self._globals if "global" in referenced_names else set()
        self._failure_by_variable.update(dict.fromkeys(affected, cause))
        return cause

    def _is_missing_script(self, statement: Statement, failure: Failure) -> bool:
        """Test whether an undefined command may be a script, which could assign any variable."""
        commands = statement.names.bare_commands - self._failure_by_variable.keys()
        return any(f"'{name}' undefined" in failure.message for name in commands)

    def _find_inherited_failure(
        self, statement: Statement, referenced_names: set[str]
    ) -> Failure | None:
        read = self.get_referenced_names(statement, scripts_only=True)
        if referenced_names & (_EVAL_FUNCTIONS | {"exist", "who", "whos"}):
            read = set(self._failure_by_variable)
        elif "global" in referenced_names:
            read |= self._globals
        causes = [
            self._failure_by_variable[name] for name in read & self._failure_by_variable.keys()
        ]
        if self._state_failure is not None and referenced_names & _STATE_READERS:
            causes.append(self._state_failure)
        return min(causes, key=lambda failure: failure.line, default=None)
