"""Reject a port that holds a result but outputs something else. This never causes a pass."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

import numpy as np

from matpca._calling.arrays import Array
from matpca.legacy._comparison.candidates import Candidate
from matpca.legacy._comparison.correspondence import (
    Similarity,
    is_distinctive,
    measure_similarity,
    reduce_array,
)
from matpca.legacy._comparison.dataflow import Dataflow, Value
from matpca.legacy._comparison.equivalence import DIFFERENT, EQUAL, Outcome
from matpca.legacy._comparison.matching import Match, Matcher, list_label_words
from matpca.legacy._comparison.names import get_pairing_key
from matpca.legacy._comparison.results import Result, stack_series
from matpca.legacy._comparison.rounding import is_integer_valued
from matpca.legacy._tracing.trace import Kind, Site, Trace
from matpca.legacy._values import is_numeric_array

_MAX_DECIMAL_COUNT = 8

type _Contradiction = tuple[Match, Candidate, str]


class OutputCheck:
    def __init__(self, script: Dataflow, port: Dataflow, matcher: Matcher) -> None:
        self._script, self._port, self._matcher = script, port, matcher
        self._candidates = [c for c in matcher.index.candidates if is_numeric_array(c.data)]
        self._plotted = [v for v in script.values if v.site.kind is Kind.PLOT]

    def reject_contradicted(self, matches: Sequence[Match]) -> None:
        """Fail each verified match that an output of the port contradicts."""
        verified = [
            match
            for match in matches
            if match.outcome.is_equivalent
            and is_numeric_array(match.expected)
            and not self._matcher.is_declared(match.result)
        ]
        contradictions = [
            *self._find_substituted_outputs(verified),
            *self._find_different_files(verified),
            *self._find_swapped_fields(verified),
            *self._find_swapped_axes(verified),
            *self._find_surplus_items(verified),
        ]
        for match, candidate, remark in contradictions:
            match.outcome, match.candidates = Outcome(DIFFERENT, remark=remark), [candidate]
            match.expected = stack_series(match.result.values)

    def find_substitute(self, result: Result) -> Candidate | None:
        """Find what the port computes from the sources of `result`, and outputs instead."""
        expected = stack_series(result.values)
        kinds = result.kinds & {Kind.PRINT, Kind.WRITE, Kind.PLOT, Kind.RETURN}
        if not kinds or not is_numeric_array(expected) or not is_distinctive(expected):
            return None
        for candidate in self._candidates:
            actual, value = candidate.data, candidate.value
            is_returned = candidate.kind is Kind.RETURN and candidate.item_index < 0
            is_whole = (candidate.container is None or is_returned) and not value.leaf.is_view
            if not (candidate.kind in kinds and is_whole and actual.size == expected.size):
                continue
            is_integer = is_integer_valued(actual)
            is_axis = is_integer and actual.size > 1 and np.ptp(np.diff(actual.ravel() * 1.0)) == 0
            is_count = is_integer != is_integer_valued(expected) and candidate.kind is not Kind.PLOT
            if is_axis or is_count:
                continue
            is_unused = candidate.identity not in self._matcher.used
            is_derived = is_unused and self._is_derived(candidate, result.value)
            if is_derived and not _is_reformatted(actual, expected):
                return candidate
        return None

    def _is_derived(self, candidate: Candidate, expected: Value) -> bool:
        """Test whether `candidate` comes from the sources of `expected`, and is no other result."""
        correspondence, value = self._matcher.correspondence, candidate.value
        frontiers = [correspondence.get_frontier(other) for other in (expected, value)]
        if candidate.kind is Kind.PLOT and candidate.data.size > 2:
            # Another column, or an earlier stage, is paired too; but the script does not plot it.
            if any(_are_same(other, value, Similarity.FLIPPED) for other in self._plotted):
                return False
            sources = correspondence.get_frontier(expected.origin)
            keys = correspondence.get_keys([expected, *frontiers[0], *sources])
            return bool(keys & correspondence.get_keys([value, *frontiers[1]]))
        if correspondence.is_paired(value):
            return False
        keys = correspondence.get_keys(
            [expected] if correspondence.is_paired(expected) else frontiers[0]
        )
        shared_keys = keys & correspondence.get_keys(frontiers[1])
        return bool(shared_keys) and (shared_keys == keys or candidate.data.size > 2)

    def _find_same_label(self, result: Result) -> Candidate | None:
        """Find the number that the port prints at the position of `result`, under its label."""
        value = result.value
        words = list_label_words(self._script.trace, value)
        if value.site.kind is not Kind.PRINT or value.data.size != 1 or not words:
            return None
        printed = _group_by_line(self._script, Kind.PRINT)[value.site.file, value.site.line]
        sites = [other.site for other in printed]
        for others in _group_by_line(self._port, Kind.PRINT).values():
            if len(others) == len(sites) and list_label_words(self._port.trace, others[0]) == words:
                other = others[sites.index(value.site)]
                return next((c for c in self._candidates if c.value is other), None)
        return None

    def _is_verified_by(self, match: Match, candidate: Candidate) -> bool:
        expected = stack_series(match.result.values)
        if not is_numeric_array(expected) or candidate.data.size != expected.size:
            return False
        expectation = self._matcher.make_expectation(match.result, expected, is_required=False)
        outcome = self._matcher.compare_candidate(expectation, candidate)
        return outcome.status in (EQUAL, match.outcome.status) or _is_reformatted(
            candidate.data, expected
        )

    def _find_substituted_outputs(self, matches: list[Match]) -> Iterator[_Contradiction]:
        for match in matches:
            if all(candidate.kind in match.result.kinds for candidate in match.candidates):
                continue
            other = self.find_substitute(match.result) or self._find_same_label(match.result)
            if other is None or np.array_equal(
                other.data.flat, np.round(match.expected * 1.0).flat
            ):
                continue
            outputs = (c for c in self._candidates if c.kind in (other.kind, Kind.FORMAT))
            if not any(self._is_verified_by(match, candidate) for candidate in outputs):
                yield match, other, "the port computes it, but outputs another value."

    def _find_different_files(self, matches: list[Match]) -> Iterator[_Contradiction]:
        """Find the files of one name on both sides that share no array."""
        matches_by_stem, candidates_by_stem = defaultdict(list), defaultdict(list)
        match_by_origin = {match.result.value.origin: match for match in matches}
        for value in self._script.values:
            if value.site.kind is Kind.WRITE and value.origin in match_by_origin:
                stem = _get_file_stem(self._script.trace, value)
                matches_by_stem[stem].append(match_by_origin[value.origin])
        for candidate in self._candidates:
            if candidate.kind is Kind.WRITE:
                stem = _get_file_stem(self._port.trace, candidate.value)
                candidates_by_stem[stem].append(candidate)
        for stem in matches_by_stem.keys() & candidates_by_stem.keys() - {""}:
            written, candidates = matches_by_stem[stem], candidates_by_stem[stem]
            largest = max(candidates, key=lambda candidate: candidate.data.size)
            # A larger array may be the result with more columns, such as row numbers.
            arrays = [np.squeeze(match.result.value.data) for match in written]
            is_extended = any(a.ndim > 1 and a.size < largest.data.size for a in arrays)
            is_shared = any(
                all(c.kind is Kind.WRITE for c in match.candidates)
                or any(self._is_verified_by(match, candidate) for candidate in candidates)
                for match in written
            )
            if not (is_shared or is_extended):
                yield written[0], largest, f"the port writes other values to its file {stem!r}."

    def _find_swapped_fields(self, matches: list[Match]) -> Iterator[_Contradiction]:
        """Find two results of which each is stored under the other's name."""
        candidates_by_field = defaultdict(list)
        for candidate in self._candidates:
            if candidate.item_index < 0 and (name := self._get_field_name(candidate)):
                candidates_by_field[_get_field_key(name)].append(candidate)
        misnamed = []
        for match in matches:
            namesakes = candidates_by_field.get(_get_field_key(match.result.name), [])
            if namesakes and not any(self._is_verified_by(match, c) for c in namesakes):
                misnamed.append((match, namesakes))
        for (match, namesakes), (other, others) in itertools.permutations(misnamed, 2):
            swapped = [c for c in namesakes if self._is_verified_by(other, c)]
            if swapped and any(self._is_verified_by(match, c) for c in others):
                yield match, swapped[0], f"the port has swapped it with {other.result.name}."

    def _get_field_name(self, candidate: Candidate) -> str:
        """Return the key, the field or the keyword of ``savez`` that holds `candidate`."""
        site, path = candidate.value.site, candidate.value.path
        if path or candidate.kind is not Kind.WRITE:
            return path if "." in path else ""
        line = self._port.trace.get_source_line(site.file, site.line)
        found = re.search(rf"(\w+)\s*=\s*{re.escape(site.expression)}\s*[,)]", line)
        return found[1] if found else ""

    def _find_swapped_axes(self, matches: list[Match]) -> Iterator[_Contradiction]:
        """Find a plot of y against x that the port only has as x against y."""
        script_axes, port_axes = _list_plot_axes(self._script), _list_plot_axes(self._port)
        for x, y in script_axes:
            swapped = [b for a, b in port_axes if _are_same(x, b) and _are_same(y, a)]
            if not swapped or any(_are_same(x, a) and _are_same(y, b) for a, b in port_axes):
                continue
            candidate = next(c for c in self._candidates if c.value is swapped[0])
            for match in matches:
                if match.result.value.origin in (x.origin, y.origin):
                    yield match, candidate, "the port plots it on the other axis."

    def _find_surplus_items(self, matches: list[Match]) -> Iterator[_Contradiction]:
        """Find a conditional output in a loop that the port makes more often than the script."""
        for match in matches:
            value, first = match.result.value, match.candidates[0]
            is_conditional = value.site.loop and any(d.controls for d in value.definitions)
            if not (is_conditional and first.kind is value.site.kind and not first.is_sequence):
                continue
            series = [
                candidate
                for candidate in self._candidates
                if (candidate.value.site, candidate.name) == (first.value.site, first.name)
            ]
            items = [candidate for candidate in series if not candidate.is_sequence]
            if any(candidate.identity not in self._matcher.used for candidate in items):
                counts = f"{len(items)} values here, and the script {len(match.result.values)}"
                yield match, series[0], f"the port outputs {counts}."


def _group_by_line(dataflow: Dataflow, kind: Kind) -> dict[tuple[str, int], list[Value]]:
    """Return the first value of each numeric argument, for each line with outputs of `kind`."""
    value_by_site: dict[Site, Value] = {}
    for value in dataflow.values:
        if value.site.kind is kind and is_numeric_array(value.data):
            value_by_site.setdefault(value.site, value)
    values_by_line = defaultdict(list)
    for site in sorted(value_by_site, key=lambda site: _find_column(dataflow.trace, site)):
        values_by_line[site.file, site.line].append(value_by_site[site])
    return values_by_line


def _find_column(trace: Trace, site: Site) -> int:
    """Locate an argument in its line. Arguments are not recorded in their order."""
    line, expression = (
        re.sub(r"\s", "", text)
        for text in (trace.get_source_line(site.file, site.line), site.expression)
    )
    found = re.search(rf"(?<=[(,{{]){re.escape(expression)}(?=[,):}}])", line)
    return found.start() if found else len(line)


def _list_plot_axes(dataflow: Dataflow) -> list[tuple[Value, Value]]:
    return [
        (values[0], values[1])
        for line, values in _group_by_line(dataflow, Kind.PLOT).items()
        if len(values) > 1
        and re.search(r"\b(plot|scatter)\(", dataflow.trace.get_source_line(*line))
    ]


def _are_same(first: Value, second: Value, minimum: Similarity = Similarity.SAME) -> bool:
    if not (is_numeric_array(first.data) and first.data.size == second.data.size):
        return False
    arrays = reduce_array(first.data), reduce_array(second.data)
    return is_distinctive(first.data) and measure_similarity(*arrays) >= minimum


def _is_reformatted(actual: Array, expected: Array) -> bool:
    """Test whether `actual` is `expected` rounded, or a fraction and its percentage."""
    actual, expected = reduce_array(actual) * 1.0, reduce_array(expected) * 1.0
    pairs = [(actual, expected)]
    if np.all(np.abs(expected) <= 1):
        pairs.append((actual, 100 * expected))
    if np.all(np.abs(actual) <= 1):
        pairs.append((100 * actual, expected))
    return any(measure_similarity(*pair) for pair in pairs[1:]) or any(
        first.shape == second.shape and np.allclose(first, second.round(count), 1e-12, 0, True)
        for first, second in pairs
        for count in range(1, _MAX_DECIMAL_COUNT + 1)
    )


def _get_file_stem(trace: Trace, value: Value) -> str:
    """Return the stem of the first literal on the line that writes `value`, if it is a path."""
    line = trace.get_source_line(value.site.file, value.site.line)
    found = re.search(r"""(?:\(\s*|/ )(['"])([\w ./\\-]+)\1(?!\s*\])""", line)
    return PureWindowsPath(found[2]).stem.lower() if found else ""


def _get_field_key(name: str) -> str:
    return get_pairing_key(name.rpartition(".")[2])
