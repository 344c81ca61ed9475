"""The object that an instrumented port calls to record its values."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

from matpca._calling.frames import is_pandas
from matpca.legacy._tracing.leaves import ArrayInterner, Leaf, count_bytes, flatten_value
from matpca.legacy._tracing.trace import (
    MAX_EVENTS_PER_SITE,
    MAX_INTERMEDIATE_BYTES,
    MAX_TRACE_BYTES,
    OMITTED,
    OUTPUT_KINDS,
    TRACED_CALLS,
    Event,
    Kind,
    Site,
    Trace,
)
from matpca.legacy._values import OpaqueValue


class Recorder:
    """Appends events to `trace`. Its methods take an index into ``trace.sites``."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        # By site, whether the function that starts there is still traced.
        self.is_traced: list[bool] = [True] * len(trace.sites)
        self._counts: Counter[int] = Counter()
        self._call_counts: Counter[int] = Counter()
        self._interner = ArrayInterner()
        self._is_recording = False

    def __reduce__(self) -> tuple[Any, ...]:
        # joblib sends functions to its workers with their globals. Their events are discarded.
        return Recorder, (Trace(self.trace.entry_file, sites=self.trace.sites),)

    def add_site(self, site: Site) -> int:
        self.trace.sites.append(site)
        self.is_traced.append(True)
        return len(self.is_traced) - 1

    def enter_function(self, index: int) -> None:
        self._call_counts[index] += 1
        self.is_traced[index] = self._call_counts[index] < TRACED_CALLS
        self.mark_site(index)

    def mark_site(self, index: int) -> None:
        self._record_event(index, "", None)

    def record_value[T](self, index: int, value: T) -> T:
        self._record_event(index, "", value)
        return value

    def record_frame[T](self, index: int, value: T) -> T:
        """Record `value` if it is a pandas object, and not a module or an axes."""
        return self.record_value(index, value) if is_pandas(value) else value

    def remove_guards(self, names: Any) -> Any:
        """Remove the guard variables from a function's ``locals()``, ``vars()`` or ``dir()``."""
        if type(names) in (dict, list):
            remove = names.pop if isinstance(names, dict) else names.remove
            for name in [x for x in names if isinstance(x, str) and x.startswith("__matpca_")]:
                remove(name)
        return names

    def record_percentage[T](self, index: int, value: T) -> T:
        """Record what the format ``%`` displays, and under the next site, `value` itself."""
        if isinstance(value, float | int) or hasattr(value, "dtype"):
            self._record_event(index, "", 100 * value)  # type: ignore[operator]
        return self.record_value(index + 1, value)

    def record_targets(self, index: int, names: tuple[str, ...]) -> None:
        """Record the caller's variables, or their attributes, that exist under `names`."""
        frame = sys._getframe(1)
        for name in names:
            root, *attributes = name.split(".")
            value = frame.f_locals.get(root, frame.f_globals.get(root))
            for attribute in attributes:
                value = getattr(value, attribute, None)
            if value is not None:
                self._record_event(index, name, value)

    def record_locals(self, index: int) -> None:
        self.record_namespace(index, sys._getframe(1).f_locals)

    def record_namespace(self, index: int, namespace: Mapping[Any, Any]) -> None:
        for name, value in list(namespace.items()):
            if not str(name).startswith("__") and name != "_":
                self._record_event(index, str(name), value)

    def _record_event(self, index: int, name: str, value: Any) -> None:
        # Flattening may call the port's own methods, which are instrumented too.
        if self._is_recording or self._counts[index] >= MAX_EVENTS_PER_SITE:
            return
        self._counts[index] += 1
        site = self.trace.sites[index]
        self._is_recording = True
        try:
            leaves = flatten_value(value)
        except Exception:  # An object of the port may raise anything; the port must continue.
            leaves = {"": Leaf(OpaqueValue(type(value).__name__))}
        finally:
            self._is_recording = False
        is_final = site.kind in OUTPUT_KINDS or site.kind in (Kind.FINAL, Kind.RETURN)
        limit = MAX_TRACE_BYTES if is_final else MAX_INTERMEDIATE_BYTES
        if site.kind is not Kind.FINAL and self._interner.byte_count + count_bytes(leaves) > limit:
            leaves = {"": Leaf(OpaqueValue(OMITTED))}
        for path, leaf in leaves.items():
            leaves[path] = leaf._replace(value=self._interner.intern_array(leaf.value))
        self.trace.events.append(Event(site, name, leaves))
