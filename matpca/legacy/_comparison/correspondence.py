"""A heuristic pairing of intermediate values. It locates differences, and never verifies one."""

import bisect
import enum
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._verification.array_comparison import compute_differences
from matpca.legacy._comparison.dataflow import Category, Dataflow, Value, iterate_ancestors
from matpca.legacy._comparison.equivalence import is_diagonal
from matpca.legacy._comparison.rounding import ProvenanceTable, compute_magnitude, is_integer_valued
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.trace import TRACED_ITERATIONS
from matpca.legacy._values import is_numeric_array

_TOLERANCE, _SINGLE_TOLERANCE = 1e-7, 1e-4
_MAX_VALUES_PER_SITE = 200
_MAX_LINK_COUNT = 20
# Integers up to this magnitude are frequent enough to be equal by chance.
_MAX_SMALL_INTEGER = 10_000


class Similarity(enum.IntEnum):
    NONE = 0
    REARRANGED = enum.auto()  # The same magnitudes, in another order.
    FLIPPED = enum.auto()  # The same components, with other signs.
    SAME = enum.auto()


def is_distinctive(data: Any) -> bool:
    """Test whether equality with `data` is too unlikely to be chance."""
    if not isinstance(data, np.ndarray) or data.size == 0:
        return False
    if data.size > 1 and not is_text_array(data) and not np.any(data != data.flat[0]):
        return False
    if is_text_array(data):
        return len(set(data.flat)) > 1
    if data.size > 2:
        return bool(np.isfinite(data).any())
    is_small_integer = (
        is_integer_valued(data, _MAX_SMALL_INTEGER)
        and compute_magnitude(data) <= _MAX_SMALL_INTEGER
    )
    return bool(np.isfinite(data).all()) and not is_small_integer


def compute_norm(array: Array) -> float:
    """Return the norm of the finite elements, which no rearrangement or sign changes."""
    values = array.ravel(order="K").astype(np.result_type(array, float), copy=False)
    with np.errstate(all="ignore"):
        norm = float(np.linalg.norm(values))
        if not 1e-150 < norm < 1e150 and (unit := compute_magnitude(values)):
            return unit * float(np.linalg.norm(values[np.isfinite(values)] / unit))
    return norm if np.isfinite(norm) else 0.0


class NormIndex[T]:
    """Finds the items whose arrays have a given element count and nearly a given norm."""

    def __init__(self, entries: Iterable[tuple[Array, T]]) -> None:
        self._entries_by_size: dict[int, list[tuple[float, T]]] = defaultdict(list)
        norm_by_id: dict[int, tuple[Array, float]] = {}
        for array, item in entries:
            if id(array) not in norm_by_id:
                norm_by_id[id(array)] = array, 0.0 if is_text_array(array) else compute_norm(array)
            self._entries_by_size[array.size].append((norm_by_id[id(array)][1], item))
        for bucket in self._entries_by_size.values():
            bucket.sort(key=lambda entry: entry[0])

    def find_items(self, array: Array, relative_tolerance: float) -> list[T]:
        bucket = self._entries_by_size.get(array.size, [])
        if is_text_array(array) or relative_tolerance == np.inf:
            return [item for _, item in bucket]
        norm = compute_norm(array)
        start = bisect.bisect_left(bucket, norm * (1 - relative_tolerance), key=lambda e: e[0])
        stop = bisect.bisect_right(bucket, norm * (1 + relative_tolerance), key=lambda e: e[0])
        return [item for _, item in bucket[start:stop]]


def reduce_array(data: Array) -> Array:
    """Drop the axes of length 1, and the zeros around a diagonal."""
    data = data.squeeze()
    return np.diagonal(data) if is_numeric_array(data) and is_diagonal(data) else data


@np.errstate(all="ignore")
def measure_similarity(first: Array, second: Array) -> Similarity:
    """Compare two arrays of equal size in any axis order, and integers in either index base."""
    if first.size != second.size or is_text_array(first) != is_text_array(second):
        return Similarity.NONE
    if is_text_array(first):
        return Similarity.SAME if np.array_equal(first.ravel(), second.ravel()) else Similarity.NONE
    tolerance = (
        _SINGLE_TOLERANCE if is_single(first.dtype) or is_single(second.dtype) else _TOLERANCE
    )
    first, second = (a.astype(np.result_type(a, float), copy=False) for a in (first, second))
    tolerance *= compute_magnitude(first)
    if is_integer_valued(first) and is_integer_valued(second):
        tolerance = 0
        second = second + (first.size and first.min() - second.min() == 1)

    def is_close(one: Array, other: Array) -> bool:
        return bool(
            compute_differences(np.atleast_1d(one), np.atleast_1d(other)).max(initial=0)
            <= tolerance
        )

    orders = itertools.permutations(range(second.ndim)) if second.ndim <= 4 else ()
    layouts = [array for order in orders if (array := second.transpose(order)).shape == first.shape]
    if any(is_close(first, layout) for layout in layouts):
        return Similarity.SAME
    if any(is_close(np.abs(first), np.abs(layout)) for layout in layouts):
        return Similarity.FLIPPED
    is_rearranged = is_close(*(np.sort(np.abs(array), axis=None) for array in (first, second)))
    return Similarity.REARRANGED if is_rearranged else Similarity.NONE


def iterate_traced_parts(array: Array) -> Iterator[list[Array]]:
    """For each axis, yield the slices that a loop over it computes in its traced iterations."""
    for axis, length in enumerate(array.shape if array.size else ()):
        indices = dict.fromkeys([*range(min(TRACED_ITERATIONS + 1, length)), length - 1])
        parts = [array[(slice(None),) * axis + (index, ...)] for index in indices]
        yield parts
        if array.ndim == 2:  # In a nested loop.
            yield from iterate_traced_parts(parts[0])


def is_in_loop(value: Value, call_counts: Counter[Any]) -> bool:
    return bool(value.site.loop) or call_counts[value.site, value.name] > 1


class Correspondence:
    """Pairs the distinctive values of a script and a port that hold the same numbers.

    A *key* is the identity of a script's array. Interning makes equal arrays share it.
    """

    def __init__(self, script: Dataflow, port: Dataflow, provenance: ProvenanceTable) -> None:
        self._provenance = provenance
        self.script_values, self.port_values = _sample_values(script), _sample_values(port)
        self._script_set = set(script.values)
        self._counts = Counter((v.site, v.name) for v in (*self.script_values, *self.port_values))
        # For each value of either side, its partners on the other side.
        self.partners: dict[Value, dict[Value, Similarity]] = defaultdict(dict)
        self._pair_arrays()
        self._paired = {value for value in self.partners if self._has_equivalent_partner(value)}
        self._accept_other_layouts()
        self._frontiers: dict[Value, frozenset[Value]] = {}
        self._computed_keys = {id(v.data) for v in script.values if v.category is Category.COMPUTED}

    def is_paired(self, value: Value) -> bool:
        return value in self._paired or value.origin in self._paired

    def is_repeated(self, value: Value) -> bool:
        return is_in_loop(value, self._counts)

    def get_keys(self, values: Iterable[Value]) -> set[int]:
        """Return the keys of paired script values, or of the script's partners of port values."""
        keys = set()
        for value in filter(self.is_paired, values):
            partners = self.partners.get(value) or self.partners.get(value.origin, {})
            if value in self._script_set:
                keys.add(id(value.data))
            else:
                keys.update(id(partner.data) for partner in partners)
        return keys

    def get_frontier(self, value: Value) -> frozenset[Value]:
        """Return the nearest paired ancestors of `value`."""
        if value not in self._frontiers:
            ancestors = iterate_ancestors([value], self._is_boundary)
            self._frontiers[value] = frozenset(filter(self.is_paired, ancestors))
        return self._frontiers[value]

    def have_paired_inputs(self, script_value: Value, port_value: Value) -> bool:
        """Test whether the nearest paired ancestors of each are among the other's ancestors."""
        values = (script_value.origin, port_value.origin)
        frontiers = [self.get_keys(self.get_frontier(value)) for value in values]
        ancestors = [self.get_keys(iterate_ancestors([value])) for value in values]
        computed_frontier = frontiers[0] & self._computed_keys or frontiers[0]
        return bool(computed_frontier & ancestors[1] and frontiers[1] & ancestors[0])

    def _is_boundary(self, value: Value) -> bool:
        # A mask and the indices of its true elements are interchangeable as inputs.
        is_selector = is_numeric_array(value.data) and value.data.ndim and value.inputs
        return self.is_paired(value) and not (
            is_selector and (value.is_index or value.data.dtype.kind in "bi")
        )

    def _pair_arrays(self) -> None:
        groups = [_group_by_array(values) for values in (self.script_values, self.port_values)]
        index = NormIndex((array, (array, values)) for array, values in groups[1])
        for array, script_values in groups[0]:
            is_integer = is_numeric_array(array) and is_integer_valued(array)
            for query in (array, array - 1.0) if is_integer else (array,):
                for other, port_values in index.find_items(query, _SINGLE_TOLERANCE):
                    self._link(script_values, port_values, self._compare_arrays(array, other))
        # One side may loop over the rows that the other side computes at once.
        for whole_groups, part_groups in (groups, groups[::-1]):
            index = NormIndex(
                (array, (array, repeated))
                for array, values in part_groups
                if (repeated := list(filter(self.is_repeated, values)))
            )
            for array, values in whole_groups:
                self._pair_parts(array, values, index)

    def _pair_parts(
        self, array: Array, values: list[Value], index: NormIndex[tuple[Array, list[Value]]]
    ) -> None:
        """Pair iterations with slices of `array`, and `array` itself if no traced slice differs."""
        for parts in iterate_traced_parts(array):
            links = [
                [
                    (repeated, similarity)
                    for other, repeated in index.find_items(part, _SINGLE_TOLERANCE)
                    if (similarity := measure_similarity(part, other))
                ]
                for part in filter(is_distinctive, parts)
            ]
            is_complete = len(links) > 1 and all(links[:TRACED_ITERATIONS])
            for repeated, similarity in itertools.chain.from_iterable(links):
                self._link(repeated, values, similarity, is_mutual=is_complete)

    def _compare_arrays(self, array: Array, other: Array) -> Similarity:
        """Measure the similarity, with tied and null eigenvectors compared as subspaces."""
        similarity = measure_similarity(array, other)
        if (
            not similarity
            and array.ndim == 2
            and is_numeric_array(array)
            and is_numeric_array(other)
        ):
            for basis in self._provenance.eigenbases:
                if (equivalent := basis.find_nearest_equivalent(array, other)) is not None:
                    return measure_similarity(equivalent, other)
        return similarity

    def _link(
        self,
        values: list[Value],
        others: list[Value],
        similarity: Similarity,
        is_mutual: bool = True,
    ) -> None:
        for first, second in [(values, others), (others, values)][: 1 + is_mutual]:
            for value, other in itertools.product(
                first, second[:_MAX_LINK_COUNT] if similarity else ()
            ):
                partners = self.partners[value]
                partners[other] = max(similarity, partners.get(other, Similarity.NONE))

    def _has_equivalent_partner(self, value: Value) -> bool:
        for partner, similarity in self.partners[value].items():
            script_value = value if value in self._script_set else partner
            has_components = self._provenance.get_provenance(script_value).may_hold_components
            if similarity >= (Similarity.FLIPPED if has_components else Similarity.SAME):
                return True
        return False

    def _accept_other_layouts(self) -> None:
        """Treat a rearranged value as paired if the script computes a paired value from it."""
        paired = [value for value in self._paired if value in self._script_set]
        computed = [v for v in paired if is_numeric_array(v.data) and not is_integer_valued(v.data)]
        self.rearranged = {
            value
            for value in iterate_ancestors(computed)
            if Similarity.REARRANGED in self.partners.get(value, {}).values()
        }
        self.rearranged |= {p for value in self.rearranged for p in self.partners[value]}
        self.rearranged -= self._paired
        self._paired |= self.rearranged

    def is_identical(self, value: Value) -> bool:
        """Test whether `value` is paired, and not merely with its elements in another order."""
        return self.is_paired(value) and value.origin not in self.rearranged


def _sample_values(dataflow: Dataflow) -> list[Value]:
    counts: Counter[Any] = Counter()
    sampled = []
    for value in dataflow.values:
        counts[value.site, value.name] += 1
        if (
            isinstance(value.data, np.ndarray)
            and counts[value.site, value.name] <= _MAX_VALUES_PER_SITE
        ):
            sampled.append(value)
    return sampled


def _group_by_array(values: Iterable[Value]) -> list[tuple[Array, list[Value]]]:
    values_by_id = defaultdict(list)
    for value in values:
        values_by_id[id(value.data)].append(value)
    groups = [(reduce_array(group[0].data), group) for group in values_by_id.values()]
    return [(array, group) for array, group in groups if is_distinctive(array)]
