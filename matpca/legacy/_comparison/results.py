"""Select what a script saves, writes, prints, plots, returns or leaves unread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matpca.legacy._comparison.classification import get_operands, is_handle, is_read_from_figure
from matpca.legacy._comparison.correspondence import is_distinctive
from matpca.legacy._comparison.dataflow import Category, Dataflow, Value, iterate_ancestors
from matpca.legacy._comparison.rounding import is_integer_valued
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.matlab_expressions import Form
from matpca.legacy._tracing.trace import MAIN_SCOPE, OUTPUT_KINDS, Kind, Site
from matpca.legacy._values import is_numeric_array

# A saved workspace does not say which variables counted its loops. k is too often a result.
_USUAL_COUNTERS = ("i", "j", "ii", "jj")


@dataclass(eq=False)
class Result:
    """A value that the port must have. An output statement in a loop gives a series of values.

    Attributes
    ----------
    kinds : set of Kind
        How the script outputs it. `Kind.FINAL` is a variable that nothing reads.
    aliases : list of str
        The variables that hold it, in any scope.
    """

    values: list[Value]
    kinds: set[Kind]
    aliases: list[str] = field(default_factory=list)
    name: str = ""

    @property
    def value(self) -> Value:
        return self.values[-1]


class ResultSelector:
    """Builds the results of a script, with one `Result` for all outputs of one value."""

    def __init__(self, dataflow: Dataflow, has_statements: bool) -> None:
        self._dataflow = dataflow
        self._final_names: dict[Value, list[str]] = defaultdict(list)
        for name, value in dataflow.finals:
            self._final_names[value].append(name)
        self._result_by_key: dict[Any, Result] = {}
        self._series_by_site: dict[tuple[Site, str], list[Value]] = defaultdict(list)
        self._used_keys: set[Any] = set()
        self.results: list[Result] = []
        if has_statements:
            self._add_outputs()
            self._add_unread_variables()
        else:
            for name, value in dataflow.finals:
                is_scalar = is_numeric_array(value.data) and value.data.size == 1
                is_counter = name in _USUAL_COUNTERS and is_scalar and is_integer_valued(value.data)
                if not (is_counter or is_handle(value) or value.leaf.is_view):
                    self.add_result([value], Kind.FINAL, is_merged=False)

    def add_result(self, values: list[Value], kind: Kind, is_merged: bool = True) -> Result:
        """Return the result for `values`, which is new unless the script outputs them twice."""
        if len(values) > 1 and len({value.origin for value in values}) == 1:
            values = values[-1:]
        key = tuple(map(_make_identity, values)) if is_merged else object()
        if (result := self._result_by_key.get(key)) is None:
            result = self._result_by_key[key] = Result(values, set())
            self.results.append(result)
        result.kinds.add(kind)
        chain = values[-1].copy_chain
        is_reference = values[-1].site.kind not in OUTPUT_KINDS or values[-1].variable
        final_names = [name for value in chain for name in self._final_names.get(value, ())]
        names = [value.name for value in chain if value.variable]
        main_names = [
            value.name for value in chain if value.variable and value.site.scope == MAIN_SCOPE
        ]
        result.aliases = list(dict.fromkeys([*result.aliases, *final_names, *names]))
        preferred = [*main_names, *names] if is_reference or len(chain) > 1 else []
        result.name = result.name or next(iter(preferred), values[-1].name)
        return result

    def is_used(self, value: Value) -> bool:
        """Test whether a result, or a statement such as ``legend``, depends on `value`."""
        return _get_assignment_key(value) in self._used_keys

    def get_final_names(self, result: Result) -> list[str]:
        """Return the names under which the script leaves, saves or returns `result`."""
        value = result.value
        names = [name for copy in value.copy_chain[:2] for name in self._final_names.get(copy, ())]
        is_named = value.site.kind is Kind.RETURN or (
            value.site.kind is Kind.WRITE and not value.site.expression
        )
        return (
            [] if len(result.values) > 1 else list(dict.fromkeys(names + [value.name] * is_named))
        )

    def find_format_operands(self, value: Value) -> list[list[Value]] | None:
        """Return the series of values from which the text `value` was formatted, if it was."""
        sources = [value, *iterate_ancestors([value], lambda other: not is_text_array(other.data))]
        lines = {
            (definition.site.file, definition.site.line)
            for source in sources
            if is_text_array(source.data) and source.expression.form is Form.TEXT
            for definition in source.definitions
        }
        series = [
            values
            for (site, _), values in self._series_by_site.items()
            if site.kind is Kind.FORMAT and (site.file, site.line) in lines
        ]
        return [values for values in series if _is_computed(values)] if series else None

    def find_slice_sources(self, result: Result) -> list[Value] | None:
        """Return the computed arrays from which `result` was sliced, if all are on record."""
        sources = [source for value in result.values for source in get_operands(value.origin)]
        sources = [s for s in sources if s.category is Category.COMPUTED and not s.leaf.is_view]
        exits = {(v.site, v.name): v for v in self._dataflow.values if v.is_loop_exit}
        complete, temporaries = [], []
        for source in dict.fromkeys(sources):
            if not source.site.loop or source.is_loop_exit:
                complete.append(source)
            elif source.variable in source.site.reads and (source.site, source.name) in exits:
                complete.append(exits[source.site, source.name])  # The loop is still filling it.
            else:
                temporaries.append(source)
        # Only the first iterations are traced.
        is_traced = not temporaries or len(temporaries) >= len(result.values)
        return list(dict.fromkeys(complete + temporaries)) if is_traced else None

    def _add_outputs(self) -> None:
        events = self._dataflow.trace.events
        displaying_lines = {(e.site.file, e.site.line) for e in events if e.name == "ans"}
        for value in self._dataflow.values:
            # As in plot(xlim, [y y]), what a figure returns and is only drawn again is layout.
            if (
                value.site.kind in (*OUTPUT_KINDS, Kind.FORMAT, Kind.RETURN)
                and not value.leaf.is_view
                and not (is_read_from_figure(value) and value.site.kind is Kind.PLOT)
            ):
                self._series_by_site[value.site, value.name].append(value)
        for (site, _), values in self._series_by_site.items():
            is_single_text = is_text_array(values[0].data) and values[0].data.size == 1
            is_label = (
                is_single_text
                and not values[0].path
                and site.expression
                and site.kind in (Kind.WRITE, Kind.PLOT)
            )
            has_output = site.kind is Kind.ARGUMENT and (site.file, site.line) in displaying_lines
            if site.kind is Kind.RETURN:
                self.add_result(values, site.kind, is_merged=False)
            elif site.kind is not Kind.FORMAT and not (is_label or has_output):
                is_extract = site.kind is Kind.WRITE and (
                    values[0].expression.form >= Form.SLICE
                    or (is_numeric_array(values[0].data) and any(_iterate_slicing_steps(values[0])))
                )
                if _is_computed(values) or (is_extract and values[0].category is Category.INPUT):
                    self.add_result(values, site.kind)

    def _add_unread_variables(self) -> None:
        """Add each computed variable that is not an ancestor of a later result."""
        final_sites = [e.site for e in self._dataflow.trace.events if e.site.kind is Kind.FINAL]
        returned = final_sites[0].targets if final_sites else ()
        finals = [(name, value) for name, value in self._dataflow.finals if not value.leaf.is_view]
        if returned:
            for _, value in finals:
                if value.variable in returned and not is_handle(value):
                    self.add_result([value], Kind.RETURN, is_merged=False)
            return
        used = self._used_keys
        used |= _collect_assignment_keys(self._dataflow.layout_reads)
        outputs = [value for result in self.results for value in result.values]
        used |= _collect_assignment_keys(
            iterate_ancestors([*outputs, *self._dataflow.layout_reads])
        )
        # After the traced iterations, an output is not linked to the assignment that it read.
        sites = {value.site for value in outputs if value.site.loop}
        used |= {(site.file, site.loop, name) for site in sites for name in site.reads}
        # What a loop only tests, such as its convergence measure, is considered last.
        tested = {
            name
            for site in self._dataflow.trace.sites
            if site.loop or site.kind is Kind.LOOP_EXIT
            for name in site.controls
        }
        values = [value for _, value in finals if value.category is Category.COMPUTED]
        unread = []
        for value in sorted(
            values, key=lambda v: (v.is_loop_exit and v.variable in tested, -v.order)
        ):
            siblings = {
                (value.site, name)
                for name in value.site.targets
                if name.partition(".")[0] != value.variable
            }
            if _get_assignment_key(value) in used or is_handle(value):
                continue
            unread.append((value, siblings))
            ancestors = (v for v in iterate_ancestors([value]) if v.variable != value.variable)
            used |= _collect_assignment_keys(ancestors)
        used_targets = {
            (v.site, v.variable) for v in self._dataflow.values if _get_assignment_key(v) in used
        }
        for value, siblings in sorted(unread, key=lambda item: item[0].order):
            if not any((site, name.partition(".")[0]) in used_targets for site, name in siblings):
                self.add_result([value], Kind.FINAL)


def is_replaceable_by_sources(result: Result) -> bool:
    """Test whether `result` is a slice that is only plotted, or is never read."""
    forms = {value.expression.form for value in _iterate_slicing_steps(result.value)}
    if not forms or not result.kinds <= {Kind.PLOT, Kind.FINAL}:
        return False
    return result.kinds == {Kind.PLOT} or max(forms) <= Form.SLICE


def _iterate_slicing_steps(value: Value) -> Iterator[Value]:
    origin = value.origin
    is_updated = (
        origin.variable in {other.variable for other in origin.inputs} and origin.is_loop_exit
    )
    is_slice = origin.expression.form in (Form.SIZE, Form.SLICE, Form.REARRANGEMENT, Form.SELECTION)
    if (
        is_slice
        and not is_updated
        and not any(d.controls for d in origin.definitions if origin.site.kind not in OUTPUT_KINDS)
    ):
        yield origin


def get_slice_subscripts(result: Result) -> list[Value]:
    """Return the computed inputs of `result` that select elements or give sizes."""
    origin = result.value.origin
    operands = get_operands(origin)
    return [v for v in origin.inputs if v.category is Category.COMPUTED and v not in operands]


def stack_series(values: list[Value]) -> Any:
    """Return the values of a series along a first axis, or None if their shapes differ."""
    arrays = [value.data for value in values]
    if len(arrays) == 1:
        return arrays[0]
    if not all(isinstance(array, np.ndarray) for array in arrays):
        return None
    arrays = [array.squeeze() for array in arrays]
    is_uniform = len({(array.shape, is_text_array(array)) for array in arrays}) == 1
    return np.stack(arrays) if is_uniform else None


def _is_computed(values: list[Value]) -> bool:
    return any(value.category is Category.COMPUTED and not is_handle(value) for value in values)


def _make_identity(value: Value) -> Any:
    """Return a key that is equal for values that are the same by construction."""
    data, origin = value.data, value.origin
    if (
        is_numeric_array(data)
        and data.size > 2
        and is_distinctive(data)
        and not is_integer_valued(data)
    ):
        return id(data)
    inputs = frozenset(other.origin for other in origin.inputs)
    if (
        origin.is_loop_exit
        or (origin.definitions[:1] and origin.definitions[0].controls)
        or not inputs
    ):
        return origin
    return id(data), re.sub(r"\s", "", origin.site.expression), origin.path, inputs


def _get_assignment_key(value: Value) -> Any:
    """Return a key that the values of a variable in all iterations of a loop share."""
    site = value.site
    if site.loop and site.kind in (Kind.ASSIGNMENT, Kind.COUNTER):
        return site.file, site.loop, value.name
    return value


def _collect_assignment_keys(values: Iterable[Value]) -> set[Any]:
    return set(map(_get_assignment_key, values))
