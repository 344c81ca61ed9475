"""Turn the events of a trace into a graph of values, each linked to the values that it read."""

import enum
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from matpca.legacy._tracing.leaves import ArrayInterner, Leaf
from matpca.legacy._tracing.matlab_expressions import Expression, Form
from matpca.legacy._tracing.trace import MAIN_SCOPE, OMITTED, OUTPUT_KINDS, Event, Kind, Site, Trace
from matpca.legacy._values import OpaqueValue

_SNAPSHOT_KINDS = (Kind.WORKSPACE, Kind.FINAL)


class Category(enum.IntEnum):
    """How a script's value arose. Only a `COMPUTED` value is a result wherever it is output."""

    CONSTANT = enum.auto()
    BOOKKEEPING = enum.auto()  # A loop counter, or a size of the input.
    INCIDENTAL = enum.auto()  # A timing, a handle or a file identifier.
    INPUT = enum.auto()
    COMPUTED = enum.auto()


class Definition(NamedTuple):
    """A statement that defines a value, with the values that it and its conditions read."""

    site: Site
    inputs: list[Value]
    controls: list[Value]
    # The names in `site.reads` that are variables, as opposed to functions.
    variables: frozenset[str] = frozenset()


@dataclass(eq=False, repr=False)
class Value:
    """One leaf of one event. A variable after a loop has a definition for each assignment in it."""

    variable: str
    path: str
    leaf: Leaf
    site: Site
    order: int
    step: int
    definitions: list[Definition]
    # The input of which it is an identical copy.
    copied_from: Value | None = None
    is_loop_exit: bool = False
    # These are set for a script's values by `classify_values`.
    category: Category = Category.COMPUTED
    expression: Expression = field(default_factory=lambda: Expression(Form.ARITHMETIC))
    is_index: bool = False

    @property
    def data(self) -> Any:
        return self.leaf.value

    @property
    def name(self) -> str:
        return (self.variable or re.sub(r"\s+", " ", self.site.expression)) + self.path

    @property
    def inputs(self) -> list[Value]:
        return [value for definition in self.definitions for value in definition.inputs]

    @property
    def dependencies(self) -> list[Value]:
        return [value for d in self.definitions for value in (*d.inputs, *d.controls)]

    @property
    def copy_chain(self) -> list[Value]:
        """This value, and then each value of which it is a copy."""
        chain = [self]
        while (source := chain[-1].copied_from) is not None:
            chain.append(source)
        return chain

    @property
    def origin(self) -> Value:
        return self.copy_chain[-1]

    def __repr__(self) -> str:
        return f"<{self.name} at {self.site.file}:{self.site.line}>"


def iterate_ancestors(
    values: Iterable[Value], is_boundary: Callable[[Value], bool] = lambda value: False
) -> Iterator[Value]:
    """Yield each value on which `values` depend, without passing beyond a boundary value."""
    pending, visited = list(values), set()
    while pending:
        for value in pending.pop().dependencies:
            if value not in visited:
                visited.add(value)
                yield value
                if not is_boundary(value):
                    pending.append(value)


def is_within(name: str, outer: str) -> bool:
    """Test whether `name` is `outer`, or a field or an item of it."""
    return name == outer or name.startswith((f"{outer}.", f"{outer}["))


class Dataflow:
    """The values of `trace` in order of execution.

    Attributes
    ----------
    values : list of Value
    finals : list of (str, Value)
        The variables at the end of the program, and of a port's ``main``, by leaf name.
    layout_reads : list of Value
        What was read by statements that produce no result, such as ``xlim`` or ``assert``.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.values: list[Value] = []
        self.finals: list[tuple[str, Value]] = []
        self.layout_reads: list[Value] = []
        self._is_python = trace.system.startswith("Python")
        self._interner = ArrayInterner()
        self._variables: dict[str, dict[str, dict[str, Value]]] = defaultdict(dict)
        self._output_names: dict[str, tuple[str, ...]] = {}
        self._returned: dict[str, list[Value]] = {}
        self._call_order_by_scope: dict[str, int] = {}
        self._latest_field_by_array: dict[int, Value] = {}
        self._call_by_function: dict[str, Definition] = {}
        self._loop_assignments: dict[tuple[str, int, str], list[Site]] = defaultdict(list)
        for site in trace.sites:
            if site.loop and site.kind in (Kind.ASSIGNMENT, Kind.COUNTER):
                for root in {target.partition(".")[0] for target in site.targets}:
                    self._loop_assignments[site.file, site.loop, root].append(site)
        for event in trace.events:
            self._add_event(event)
        if not any(event.site.kind is Kind.FINAL for event in trace.events):
            for name, leaves in self._variables[MAIN_SCOPE].items():
                self.finals += [(name + path, value) for path, value in leaves.items()]

    def is_assigned_in_loop(self, site: Site, name: str) -> bool:
        return (site.file, site.loop, name) in self._loop_assignments

    def _add_event(self, event: Event) -> None:
        site = event.site
        if site.kind is Kind.CALL:
            definition = self._define(site, includes_callees=False)
            self._call_order_by_scope[site.scope] = len(self.values)
            for name in site.reads:
                self._call_by_function[name.rpartition(".")[2]] = definition
        elif site.kind is Kind.LAYOUT:
            self.layout_reads += self._define(site).inputs
        elif site.kind is Kind.PARAMETER and not event.name:
            self._variables[site.scope] = {}
            self._output_names[site.scope], self._returned[site.scope] = site.targets, []
        elif site.kind in (*OUTPUT_KINDS, Kind.FORMAT, Kind.OPERAND, Kind.RETURN):
            self._add_expression(event)
        elif event.name:
            self._add_variable(event)

    def _add_expression(self, event: Event) -> None:
        site, name = event.site, "" if event.name == "ans" else event.name
        definition = self._define(site, reads=(name,) if name else site.reads)
        if not name and re.fullmatch(r"[\w.]+", site.expression) and definition.inputs:
            name = site.expression
        variable, dot, fields = name.partition(".")
        values = [
            self._add_value(variable, dot + fields + path, leaf, event, [definition])
            for path, leaf in event.leaves.items()
        ]
        if site.kind is Kind.RETURN:
            self._returned[site.scope] = values

    def _add_variable(self, event: Event) -> None:
        site = event.site
        variable, dot, fields = event.name.partition(".")
        prefix = dot + fields
        previous = self._variables[site.scope].get(variable, {})
        if site.kind is Kind.FINAL and self._is_python and site.scope != MAIN_SCOPE:
            previous = previous or self._variables[MAIN_SCOPE].get(variable, {})
        if site.kind is Kind.LOOP_EXIT:
            sites = self._loop_assignments[site.file, site.line, variable]
            definitions = [self._define(assignment) for assignment in sites]
        elif site.kind is Kind.PARAMETER:
            definitions = [self._call_by_function.get(site.scope) or self._define(site)]
        else:
            definitions = [self._define(site)]
        current = {path: value for path, value in previous.items() if not is_within(path, prefix)}
        for suffix, leaf in event.leaves.items():
            path = prefix + suffix
            leaf = leaf._replace(value=self._interner.intern_array(leaf.value))
            old_value = previous.get(path)
            own_definitions = [d for d in definitions if _may_assign(d.site, variable + path)]
            is_assigned = own_definitions and site.kind not in _SNAPSHOT_KINDS
            is_rebound = not self._is_python or event.name not in _get_receivers(site)
            # Every assignment of a script's object, such as a model, has its own event.
            is_final_object = (
                site.kind is Kind.FINAL
                and not self._is_python
                and isinstance(leaf.value, OpaqueValue)
                and leaf.value.matlab_class != OMITTED
            )
            if old_value and is_final_object and isinstance(old_value.data, OpaqueValue):
                leaf = old_value.leaf
            if old_value and old_value.data is leaf.value and not (is_assigned and is_rebound):
                current[path] = old_value
                continue
            current[path] = value = self._add_value(variable, path, leaf, event, own_definitions)
            if site.kind is Kind.LOOP_EXIT and own_definitions:
                _locate_loop_exit(value, old_value)
            elif site.kind is Kind.PARAMETER:
                value.site = definitions[0].site if value.copied_from is None else site
            elif site.kind is Kind.FINAL and old_value:  # Changed in place, or through an alias.
                value.definitions.append(Definition(site, [old_value], []))
                value.site = old_value.site
        if not prefix:  # `is_within` does not cover the root's own path.
            current = {path: current[path] for path in event.leaves}
        self._variables[site.scope][variable] = current
        if site.kind is Kind.FINAL:
            self.finals += [(variable + path, value) for path, value in current.items()]

    def _add_value(
        self, variable: str, path: str, leaf: Leaf, event: Event, definitions: list[Definition]
    ) -> Value:
        leaf = leaf._replace(value=self._interner.intern_array(leaf.value))
        order = len(self.values)
        value = Value(variable, path, leaf, event.site, order, event.step, definitions)
        if len(definitions) == 1:
            value.copied_from = _find_copied_input(value, definitions[0])
        if path and self._is_python and definitions:
            self._link_attribute(value)
        self.values.append(value)
        return value

    def _link_attribute(self, value: Value) -> None:
        """Link an attribute to the statement that set it, in a method that was just called."""
        source = self._latest_field_by_array.get(id(value.data))
        call_order = self._call_order_by_scope.get(value.site.scope, value.order)
        if (
            value.copied_from is None
            and source
            and source.order >= call_order
            and source.path == value.path
        ):
            value.copied_from = source
            value.definitions = [Definition(value.site, [source], [])]
        self._latest_field_by_array[id(value.data)] = value

    def _define(
        self, site: Site, reads: tuple[str, ...] | None = None, includes_callees: bool = True
    ) -> Definition:
        inputs, variables = [], set()
        for name in site.reads if reads is None else reads:
            if (values := self._resolve_name(site, name)) is not None:
                variables.add(name.partition(".")[0])
                inputs += values
            if includes_callees and (values is None or self._is_python):
                inputs += self._get_returned_values(name.rpartition(".")[2])
        controls = [
            value for name in site.controls for value in self._resolve_name(site, name) or ()
        ]
        return Definition(site, inputs, controls, frozenset(variables))

    def _get_returned_values(self, function: str) -> list[Value]:
        names, variables = self._output_names.get(function, ()), self._variables.get(function, {})
        outputs = [value for name in names for value in variables.get(name, {}).values()]
        return outputs + self._returned.get(function, [])

    def _resolve_name(self, site: Site, name: str) -> list[Value] | None:
        """Return the leaves that a dotted name refers to, or None if it is not a variable."""
        root, dot, fields = name.partition(".")
        scopes = (site.scope, site.file, MAIN_SCOPE) if self._is_python else (site.scope,)
        for scope in scopes:
            if (leaves := self._variables[scope].get(root)) is not None:
                break
        else:
            return None
        path = dot + fields
        while path:
            if matches := [value for key, value in leaves.items() if is_within(key, path)]:
                return matches
            if name in site.targets:  # A new field does not depend on the other fields.
                return []
            path = path.rpartition(".")[0]
        return list(leaves.values())


def _may_assign(site: Site, name: str) -> bool:
    is_named = site.kind in (Kind.ASSIGNMENT, Kind.COUNTER)
    return not is_named or any(is_within(name, t) or is_within(t, name) for t in site.targets)


def _get_receivers(site: Site) -> list[str]:
    """Return what a Python statement may change in place: it reads what it assigns."""
    names = [*site.reads, *(name.rpartition(".")[0] for name in site.reads)]
    return [target for target in site.targets if target in names]


def _locate_loop_exit(value: Value, last_traced: Value | None) -> None:
    """Attribute the last value of a variable to the assignment that was seen to run last."""
    sites = [definition.site for definition in value.definitions]
    if last_traced is not None:
        value.definitions[-1].inputs.append(last_traced)
    is_counter = sites[-1].kind is Kind.COUNTER
    if is_counter and set(value.site.controls) - set(sites[-1].controls):
        # After a break, the counter depends on the conditions that lead to it.
        value.definitions.append(Definition(value.site, [], []))
    value.site = last_traced.site if last_traced and last_traced.site in sites else sites[-1]
    value.is_loop_exit, value.copied_from = True, None


def _find_copied_input(value: Value, definition: Definition) -> Value | None:
    """Return the identical input, if the statement can only have passed it on."""
    copies = [other for other in definition.inputs if other.data is value.data]
    site = definition.site
    if site.kind is Kind.CALL:
        return copies[-1] if copies else None
    is_reference = not site.expression or re.fullmatch(r"[\w.]+", site.expression)
    for other in reversed(copies):
        is_returned = other.site.scope not in (site.scope, site.file, MAIN_SCOPE)
        if is_reference or is_returned or value.path or other.path:
            return other
    return None
