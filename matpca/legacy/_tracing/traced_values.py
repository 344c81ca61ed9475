"""Read the values of a trace by name."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matpca.legacy._tracing.trace import MAIN_SCOPE, Kind
from matpca.legacy._tracing.trace_file import StoredTrace, read_trace_file
from matpca.legacy._values import OpaqueValue, to_python

_VARIABLE_KINDS = (Kind.ASSIGNMENT, Kind.PARAMETER, Kind.COUNTER, Kind.LOOP_EXIT, Kind.WORKSPACE)


class Assignment(NamedTuple):
    """One recorded value of a variable. `function` is empty in the script itself."""

    file: str
    line: int
    function: str
    value: Any


class TracedValues(Mapping[str, Any]):
    """The last value of each variable in a trace, with the types of a `Workspace`.

    The script's variables have their own names, and a function's are named ``function::name``.

    Attributes
    ----------
    system : str
        What recorded the trace, with its version.
    sources : dict
        The text of each traced file.
    """

    def __init__(self, stored: StoredTrace) -> None:
        self.system, self.sources = stored.decoded.system, stored.decoded.sources
        self._assignments: dict[str, list[Assignment]] = {}
        for site, name, value, _ in stored.iterate_events(stored.decoded.sites):
            name = site.expression if site.kind is Kind.RETURN else name
            is_new = site.kind in (Kind.FINAL, Kind.RETURN) and name not in self._assignments
            if (
                name
                and (is_new or site.kind in _VARIABLE_KINDS)
                and not isinstance(value, OpaqueValue)
            ):
                key = name if site.scope == MAIN_SCOPE else f"{site.scope}::{name}"
                self._assignments.setdefault(key, []).append(
                    Assignment(site.file, site.line, site.scope, _convert_value(value))
                )
            elif site.kind is Kind.FINAL and name in self._assignments:
                # It may have changed through a global declaration, eval or assignin.
                last = self._assignments[name].pop()
                self._assignments[name].append(last._replace(value=_convert_value(value)))

    def get_history(self, name: str) -> list[Assignment]:
        """Return each recorded value of `name`, with its ``file``, ``line`` and ``function``."""
        return list(self._assignments[name])

    def __getitem__(self, name: str) -> Any:
        return self._assignments[name][-1].value

    def __iter__(self) -> Iterator[str]:
        return iter(self._assignments)

    def __len__(self) -> int:
        return len(self._assignments)


def load_trace(path: str | os.PathLike[str]) -> TracedValues:
    """Read a trace that ``matpca run --trace`` or an instrumented script wrote.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    TracedValues
        A mapping of the variables, with ``get_history(name)``, ``system`` and ``sources``.
    """
    return TracedValues(read_trace_file(Path(path)))


def _convert_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_convert_value(item) for item in value]
    if isinstance(value, dict):
        return type(value)({name: _convert_value(field) for name, field in value.items()})
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":
        return np.atleast_1d(value.squeeze()).tolist()
    return to_python(value)
