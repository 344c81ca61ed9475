"""The final values of a port, which alone can verify a result."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matpca.legacy._comparison.correspondence import NormIndex
from matpca.legacy._comparison.dataflow import Dataflow, Value, is_within
from matpca.legacy._comparison.names import get_pairing_key, get_root_name, normalize_subscripts
from matpca.legacy._comparison.results import stack_series
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._tracing.trace import OUTPUT_KINDS, Kind
from matpca.legacy._values import is_numeric_array

# The items of a longer list are not candidates individually.
_MAX_ITEM_COUNT = 1_000
_MAX_COLUMN_COUNT = 50


@dataclass(frozen=True, eq=False)
class Candidate:
    """A final value of the port, or an item of one.

    Attributes
    ----------
    container : ndarray, optional
        The list, mapping or series of which it is an item.
    is_slice : bool
        It is a row or a column of an array, which is a counterpart only for the same in the script.
    """

    name: str
    data: Any
    value: Value
    kind: Kind
    container: Any = None
    is_slice: bool = False
    is_sequence: bool = False
    item_index: int = -1

    @property
    def identity(self) -> Any:
        """What the candidates for one value share: a printed variable is not a second value."""
        is_scalar = getattr(self.data, "size", 1) == 1
        return (self.value.origin, self.item_index) if is_scalar else self


class CandidateIndex:
    """Finds a port's final values by name, and by element count and norm."""

    def __init__(self, port: Dataflow) -> None:
        self.candidates = list(_iterate_candidates(port))
        self._candidates_by_name = defaultdict(list)
        for candidate in self.candidates:
            if candidate.item_index < 0 and (name := _get_binding_name(candidate)):
                self._candidates_by_name[get_pairing_key(name)].append(candidate)
        arrays = [c for c in self.candidates if isinstance(c.data, np.ndarray)]
        self.norm_index = NormIndex((candidate.data, candidate) for candidate in arrays)
        self.variable_names = list(dict.fromkeys(get_root_name(name) for name, _ in port.finals))

    def find_by_name(self, name: str) -> list[Candidate]:
        return self._candidates_by_name.get(get_pairing_key(name), [])

    def resolve_expression(self, expression: str) -> list[Candidate]:
        """Evaluate a declared counterpart, such as ``fit.coeff`` or ``w[::-1]``."""
        expression = normalize_subscripts(expression)
        if candidates := self.find_by_name(expression):
            return candidates
        try:
            return self._evaluate_node(ast.parse(expression, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, IndexError) as error:
            raise make_legacy_error(
                "BadPair",
                f"cannot evaluate {expression!r} in the port ({error}); use a variable with "
                "fields, constant subscripts and .T.",
            ) from None

    def _evaluate_node(self, node: ast.expr) -> list[Candidate]:
        name = ast.unparse(node)
        match node:
            case ast.Subscript(parent, ast.Constant(str(key))):
                return self._evaluate_node(ast.Attribute(parent, key))
            case ast.Name() | ast.Attribute() | ast.Subscript() if self.find_by_name(name):
                return self.find_by_name(name)
            case ast.Subscript(parent, subscript):
                index = _evaluate_subscript(subscript)
                parents = self._evaluate_node(parent)
                return [replace(c, name=name, data=np.asarray(c.data[index])) for c in parents]
            case ast.Attribute(parent, "T"):
                return [
                    replace(c, name=name, data=np.transpose(c.data))
                    for c in self._evaluate_node(parent)
                ]
            case ast.Name() | ast.Attribute():
                return []
        raise ValueError(f"{name} is not a reference")

    def has_variable(self, expression: str) -> bool:
        key = get_pairing_key(normalize_subscripts(expression))
        return any(is_within(name, key) for name in self._candidates_by_name) or bool(
            self.resolve_expression(expression)
        )


def _evaluate_subscript(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Tuple):
        return tuple(map(_evaluate_subscript, node.elts))
    if isinstance(node, ast.Slice):
        return slice(*map(_evaluate_subscript, (node.lower, node.upper, node.step)))
    return None if node is None else ast.literal_eval(node)


def _get_binding_name(candidate: Candidate) -> str:
    """Return the name of a variable, or the key under which a mapping is saved."""
    value = candidate.value
    if candidate.kind is Kind.FINAL:
        return candidate.name
    is_saved_field = candidate.kind is Kind.WRITE and value.path.startswith(".")
    return (
        value.path[1:]
        if is_saved_field and value.site.expression.startswith(("{", "dict("))
        else ""
    )


def _iterate_candidates(port: Dataflow) -> Iterator[Candidate]:
    candidates = [Candidate(name, value.data, value, Kind.FINAL) for name, value in port.finals]
    series_by_site = defaultdict(list)
    for value in port.values:
        site = value.site
        if site.kind in (*OUTPUT_KINDS, Kind.FORMAT) or (
            site.kind is Kind.RETURN and site.scope in ("main", "")
        ):
            series_by_site[site, value.name].append(value)
    for (site, name), values in series_by_site.items():
        stack = stack_series(values) if len(values) > 1 else None
        candidates += [Candidate(name, value.data, value, site.kind, stack) for value in values]
        if stack is not None:
            yield Candidate(name, stack, values[-1], site.kind, is_sequence=True)
    views = {(c.name, c.value.site): c.data for c in candidates if c.value.leaf.is_view}
    for candidate in candidates:
        parent_name = candidate.name[: max(candidate.name.rfind("."), candidate.name.rfind("["))]
        if candidate.container is None and candidate.value.path:
            candidate = replace(candidate, container=views.get((parent_name, candidate.value.site)))
        yield candidate
        yield from _iterate_parts(candidate)


def _iterate_parts(candidate: Candidate) -> Iterator[Candidate]:
    data, name = candidate.data, candidate.name
    if not isinstance(data, np.ndarray) or not data.ndim or candidate.value.leaf.is_view:
        return
    if candidate.value.leaf.is_stack and len(data) <= _MAX_ITEM_COUNT:
        for index in range(len(data)):
            yield replace(
                candidate,
                name=f"{name}[{index}]",
                data=data[index, ...],
                container=data,
                item_index=index,
            )
    if data.ndim == 2 and is_numeric_array(data) and min(data.shape) > 1:
        for axis, prefix in enumerate(("", ":, ")):
            for index in range(data.shape[axis] if data.shape[axis] <= _MAX_COLUMN_COUNT else 0):
                part = data.T[index] if axis else data[index]
                yield replace(
                    candidate,
                    name=f"{name}[{prefix}{index}]",
                    data=part,
                    container=data,
                    is_slice=True,
                    item_index=index,
                )
