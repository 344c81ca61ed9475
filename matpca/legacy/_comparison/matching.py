"""Find the final value of the port that verifies each result of the script."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from matpca._verification.precision import Precision
from matpca.legacy._comparison.candidates import Candidate, CandidateIndex
from matpca.legacy._comparison.correspondence import (
    Correspondence,
    NormIndex,
    Similarity,
    is_distinctive,
    measure_similarity,
    reduce_array,
)
from matpca.legacy._comparison.dataflow import (
    Category,
    Dataflow,
    Value,
    is_within,
    iterate_ancestors,
)
from matpca.legacy._comparison.equivalence import (
    CONVENTIONAL,
    EQUAL,
    Expectation,
    Outcome,
    compare_values,
)
from matpca.legacy._comparison.names import get_similarity_key
from matpca.legacy._comparison.options import Declarations, get_declared
from matpca.legacy._comparison.report import MISSING
from matpca.legacy._comparison.results import Result, stack_series
from matpca.legacy._comparison.rounding import ProvenanceTable
from matpca.legacy._tracing.matlab_expressions import Form
from matpca.legacy._tracing.trace import Kind, Trace
from matpca.legacy._values import is_numeric_array

# Wider than any default bound, so the search by norm rejects no value that would be verified.
_NORM_TOLERANCE = 1e-3
_MAX_SPLIT_COUNT = 1_000


@dataclass(eq=False)
class Match:
    """A result with its counterpart. A result that is verified item by item has several."""

    result: Result
    outcome: Outcome
    candidates: list[Candidate] = field(default_factory=list)
    # The script's array that `outcome` refers to.
    expected: Any = None
    is_required: bool = True

    @property
    def candidate(self) -> Candidate | None:
        return self.candidates[0] if self.candidates else None


class Matcher:
    """Verifies results against a port's final values, each of which verifies one result."""

    def __init__(
        self,
        script: Dataflow,
        port: Dataflow,
        provenance: ProvenanceTable,
        declarations: Declarations,
    ) -> None:
        self._script, self._port = script, port
        self._provenance, self._declarations = provenance, declarations
        self.index = CandidateIndex(port)
        self.used: set[Any] = set()

    @functools.cached_property
    def correspondence(self) -> Correspondence:
        return Correspondence(self._script, self._port, self._provenance)

    def make_expectation(self, result: Result, data: Any, is_required: bool = True) -> Expectation:
        value, names, declared = result.value, [result.name, *result.aliases], self._declarations
        provenances = [self._provenance.get_provenance(value) for value in result.values]
        provenance = provenances[-1]
        if len(provenances) > 1:
            noise_level = max(p.noise_level for p in provenances) * all(
                p.noise_level for p in provenances
            )
            provenance = replace(provenance, noise_level=noise_level)
        index_base = get_declared(declared.index_base, names)
        is_vector = np.size(value.data) > 1 or _is_index_list(value)
        offsets: tuple[int, ...] = (
            (0, -1) if value.is_index and (is_vector or not is_required) else (0,)
        )
        expression = value.site.expression
        is_printed = Kind.PRINT in result.kinds
        return Expectation(
            data,
            provenance,
            get_declared(declared.tolerances, names) or Precision(),
            offsets if index_base is None else (index_base - 1,),
            get_declared(declared.axis_order, names),
            is_sequence=len(result.values) > 1
            or value.leaf.is_stack
            or (is_printed and not value.variable),
            is_transposed=is_printed and expression.endswith("'"),
            is_plotted=Kind.PLOT in result.kinds,
        )

    def compare_candidate(self, expectation: Expectation, candidate: Candidate) -> Outcome:
        if candidate.is_sequence or (candidate.value.leaf.is_stack and candidate.item_index < 0):
            is_matrix_of_lists = not candidate.is_sequence and np.ndim(expectation.data) == 2
            is_sequence = expectation.is_sequence or not is_matrix_of_lists
            expectation = replace(expectation, is_sequence=is_sequence)
        return compare_values(candidate.data, expectation, self._provenance.eigenbases)

    def is_declared(self, result: Result) -> bool:
        names = (result.name, *result.aliases)
        return any(is_within(name, key) for name in names for key in self._declarations.pairs)

    def match_declared(self, result: Result) -> Match | None:
        """Compare `result` with the counterpart that the user declared, if there is one."""
        pairs = self._declarations.pairs
        for name in (result.name, *result.aliases):
            if keys := [key for key in pairs if is_within(name, key)]:
                key = max(keys, key=len)
                candidates = self.index.resolve_expression(pairs[key] + name.removeprefix(key))
                if candidates or name == key:
                    return self.match_all(result, candidates)
        return None

    def match_all(
        self, result: Result, candidates: list[Candidate], is_required: bool = True
    ) -> Match:
        """Require every one of `candidates` to equal `result`."""
        data = stack_series(result.values)
        if not candidates or data is None:
            return Match(result, Outcome(MISSING))
        expectation = self.make_expectation(result, data, is_required)
        matches = [
            Match(
                result,
                self.compare_candidate(expectation, candidate),
                [candidate],
                data,
                is_required,
            )
            for candidate in candidates
        ]
        worst = max(matches, key=lambda m: (not m.outcome.is_equivalent, m.outcome.status != EQUAL))
        if worst.outcome.is_equivalent and is_required:
            self.used.update(candidate.identity for candidate in candidates)
        return worst

    def match_by_value(self, result: Result) -> Match:
        """Search for `result` as a whole, and then item by item."""
        data = stack_series(result.values)
        whole = None if data is None else self._search(result, result.value, data)
        if whole is not None and whole.outcome.status == EQUAL:
            self.used.add(whole.candidates[0].identity)
            return whole
        if (itemwise := self._match_items(result, data)) is not None:
            return itemwise
        if whole is not None:
            self.used.add(whole.candidates[0].identity)
        return whole or Match(result, Outcome(MISSING), expected=data)

    def _match_items(self, result: Result, data: Any) -> Match | None:
        """Verify each item of a series, of a cell array or of a concatenation, in order."""
        for items in _iterate_splits(result, data):
            used_before, matches = set(self.used), []
            last_position: dict[Any, tuple[int, int]] = {}
            for value, item in items:
                if (match := self._search(result, value, item, last_position, len(items))) is None:
                    self.used = used_before
                    break
                candidate = match.candidates[0]
                last_position[_get_sequence_key(candidate)] = _get_position(candidate)
                self.used.add(candidate.identity)
                matches.append(match)
            else:
                worst = max(matches, key=lambda match: match.outcome.status == CONVENTIONAL)
                return replace(
                    worst,
                    candidates=[
                        *worst.candidates,
                        *(m.candidates[0] for m in matches if m is not worst),
                    ],
                )
        return None

    def _search(
        self,
        result: Result,
        value: Value,
        data: Any,
        last_position: dict[Any, tuple[int, int]] | None = None,
        item_count: int = 0,
    ) -> Match | None:
        """Return the best unused candidate for `data`, which is `result` or an item of it."""
        if not isinstance(data, np.ndarray):
            return None
        expectation = self.make_expectation(result, data)
        is_bounded = not (expectation.precision.is_overridden or expectation.provenance.noise_level)
        arrays = (
            [array for array, _ in expectation.iterate_representations()]
            if is_numeric_array(data)
            else [data]
        )
        candidates = {
            candidate: None
            for array in arrays
            for candidate in self.index.norm_index.find_items(
                array, _NORM_TOLERANCE if is_bounded else np.inf
            )
            if candidate.identity not in self.used
        }
        names = set(map(get_similarity_key, [result.name, *result.aliases]))
        is_column = Kind.PLOT in result.kinds or bool(item_count) or bool(value.path)
        is_item = value.origin.expression.form is Form.SLICE and not value.origin.is_loop_exit
        needs_evidence = (
            not is_distinctive(data)
            or bool(expectation.provenance.noise_level)
            or self._has_rival(value, data)
        )
        best = None
        for candidate in sorted(
            candidates,
            key=lambda c: (
                c.is_slice,
                c.kind not in result.kinds,
                not _has_name(c, names),
                c.item_index >= 0,
                _get_position(c),
            ),
        ):
            if candidate.is_slice and not is_column:
                continue
            if not _is_in_sequence(value, candidate, last_position, item_count):
                continue
            outcome = self.compare_candidate(expectation, candidate)
            if not outcome.is_equivalent or (best and outcome.status != EQUAL):
                continue
            if (
                candidate.container is not None
                and not item_count
                and self._is_selected_from(value, candidate)
            ):
                continue
            is_by_value_only = needs_evidence and not _has_name(candidate, names)
            # A list that holds a small integer somewhere is no evidence for one that is computed.
            if is_by_value_only and candidate.item_index >= 0 and not (is_column or is_item):
                continue
            if is_by_value_only and not self._have_related_sources(value, candidate):
                continue
            best = Match(result, outcome, [candidate], data)
            if outcome.status == EQUAL:
                break
        return best

    def _have_related_sources(self, value: Value, candidate: Candidate) -> bool:
        """Test for paired inputs, or for two statements that print one label."""
        correspondence = self.correspondence
        if value.site.kind is Kind.PRINT and candidate.kind in (Kind.PRINT, Kind.FORMAT):
            script_words = {*list_label_words(self._script.trace, value), value.variable.lower()}
            port_words = list_label_words(self._port.trace, candidate.value)
            if (
                candidate.value.inputs
                and port_words
                and 2 * len(script_words & port_words) > len(port_words)
            ):
                return True
        # A size may be that of any paired array with such an axis.
        if value.origin.expression.form is Form.SIZE and value.data.size == 1:
            measured = filter(correspondence.is_paired, candidate.value.origin.inputs)
            if any(value.data.item() in np.shape(other.data) for other in measured):
                return True
        return correspondence.have_paired_inputs(value, candidate.value)

    @functools.cached_property
    def _script_index(self) -> NormIndex[Value]:
        values = [v for v in self._script.values if is_numeric_array(v.data) and v.data.size > 1]
        return NormIndex((value.data, value) for value in values if value.copied_from is None)

    def _has_rival(self, value: Value, data: Any) -> bool:
        """Test whether `data` equals an input or an ancestor, as perfect predictions do."""
        if not is_numeric_array(data) or (not value.site.expression and not value.inputs):
            return False
        others = [
            other
            for other in self._script_index.find_items(data, _NORM_TOLERANCE)
            if other is not value.origin
            and measure_similarity(data.squeeze(), other.data.squeeze()) is Similarity.SAME
        ]
        if value.category is not Category.COMPUTED or not others:
            return False
        is_rearranged = value.origin.expression.form <= Form.REARRANGEMENT
        ancestors = set() if is_rearranged else set(iterate_ancestors([value]))
        return any(
            other.category is not Category.COMPUTED
            or (other in ancestors and other.name != value.origin.name)
            for other in others
        )

    def _is_selected_from(self, value: Value, candidate: Candidate) -> bool:
        """Test whether the script computes `value`, such as a maximum, from that same container."""
        origin = value.origin
        subscripts = [v for v in origin.inputs if v.variable not in origin.expression.operands]
        is_plain = origin.expression.form <= Form.REARRANGEMENT and not origin.is_loop_exit
        if candidate.is_slice or (
            is_plain and all(v.category is not Category.COMPUTED for v in subscripts)
        ):
            return False
        if any(definition.controls for definition in origin.definitions) and origin.is_loop_exit:
            is_list_item = candidate.item_index >= 0 or not candidate.value.path
            return is_list_item and candidate.container.shape != origin.data.shape
        container = reduce_array(candidate.container)
        return any(
            isinstance(other.data, np.ndarray)
            and measure_similarity(reduce_array(other.data), container)
            for other in iterate_ancestors([origin])
        )


def _is_index_list(value: Value) -> bool:
    """Test whether `value` is every index that ``find`` found, although there is only one."""
    origin = value.origin
    return origin.expression.outermost_function == "find" and "," not in origin.site.expression


def list_label_words(trace: Trace, value: Value) -> set[str]:
    """Return the words of the text literals on the line that outputs `value`."""
    line = trace.get_source_line(value.site.file, value.site.line)
    literals = re.findall(r"""(?<![\w)\]}.'])'[^']*'|"[^"]*\"""", line)
    text = re.sub(r"\{[^}]*\}|%[-+ #\d.]*\w|\\\w", " ", " ".join(literals))
    return set(re.findall(r"[^\W\d]\w*", text.lower()))


def _has_name(candidate: Candidate, keys: set[str]) -> bool:
    names = [candidate.name, *(value.name for value in candidate.value.copy_chain)]
    return candidate.item_index < 0 and not keys.isdisjoint(map(get_similarity_key, names))


def _get_sequence_key(candidate: Candidate) -> Any:
    return candidate.value.site, candidate.value.variable, candidate.kind


def _get_position(candidate: Candidate) -> tuple[int, int]:
    return candidate.value.order, candidate.item_index


def _is_in_sequence(
    value: Value,
    candidate: Candidate,
    last_position: dict[Any, tuple[int, int]] | None,
    item_count: int,
) -> bool:
    """Require the items of one list to pair with those of another list in the same order."""
    positions = (value.leaf.position, candidate.value.leaf.position)
    if None not in positions and positions[0] != positions[1]:
        return False
    if not item_count or last_position is None:
        return True
    is_list_item = candidate.item_index >= 0 and not candidate.is_slice
    if is_list_item and value.leaf.is_stack and len(candidate.container) != item_count:
        return False
    return _get_position(candidate) > last_position.get(_get_sequence_key(candidate), (-1, -1))


def _iterate_splits(result: Result, data: Any) -> Iterator[list[tuple[Value, Any]]]:
    value = result.value
    if len(result.values) > 1:
        yield [(item, item.data) for item in result.values]
    elif isinstance(data, np.ndarray) and data.size > 1:
        source = value.origin.site.expression
        is_concatenation = source.startswith(("[", "{")) and not value.origin.is_loop_exit
        squeezed = data.squeeze()
        axes = [0] if value.leaf.is_stack else range(squeezed.ndim) if is_concatenation else []
        for axis in sorted(axes, key=lambda axis: squeezed.shape[axis]):
            if squeezed.shape[axis] <= _MAX_SPLIT_COUNT:
                items = np.moveaxis(squeezed, axis, 0)
                parts = [items[index, ...] for index in range(len(items))]
                # A column of row numbers is not computed.
                is_computed = [
                    not np.array_equal(p, np.arange(1, p.size + 1)) or p.size == 1 for p in parts
                ]
                if any(is_computed):
                    yield [
                        (value, part) for part, keep in zip(parts, is_computed, strict=True) if keep
                    ]
