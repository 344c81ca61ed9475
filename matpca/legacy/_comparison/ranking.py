"""Rank the pairs of a script's statement and a port's statement as the first to differ."""

import difflib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca.legacy._comparison.correspondence import (
    Correspondence,
    is_distinctive,
    iterate_traced_parts,
    reduce_array,
)
from matpca.legacy._comparison.dataflow import Value
from matpca.legacy._comparison.names import get_similarity_key
from matpca.legacy._comparison.suspects import Suspect
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.trace import OUTPUT_KINDS, Kind

_SAMPLE_SIZE = 500
# Apart from the two for cleared values, the weights were fitted by maximum likelihood to the
# planted mistakes of `benchmarks.port_trial`.
# The log-odds that two statements are counterparts:
_LIKENESS_WEIGHTS = {
    "bias": -5.5,
    "same_operations": 1.8,
    "similar_name": 1.7,
    "both_output": 1.0,
    "same_magnitude": 1.0,
    "paired_ancestors": 0.9,
    "same_size": 0.8,
    "same_numbers": 0.8,
    "distinctive": 0.8,
    "equal_elements": 0.7,
    "correlation": 0.4,
    "same_type": 0.4,
    "both_in_function": 0.3,
    "both_constant": -0.7,
    "index_offset": -1.0,
    "port_cleared": -1.0,
}
# The log-odds that a statement of the script, or of the port, is the first to differ:
_SUSPICION_WEIGHTS = {
    "coverage": 2.2,
    "full_coverage": 1.4,
    "argument": 0.7,
    "output": 0.3,
    "constant": -0.3,
    "rearranged": -0.4,
    "partly_paired": -0.5,
    "counter": -0.5,
    "cleared": -0.5,
    "depth": -0.7,
    "unpaired_inputs": -1.2,
}
# How much the likeness of two statements counts for them, and that of their ancestors against.
_LIKENESS_WEIGHT = 2.8
_EARLIER_PAIR_WEIGHT = 2.4


class Pairing(NamedTuple):
    """The values and arrays of two suspects that are most alike, and how alike they are."""

    values: tuple[Value, Value]
    arrays: tuple[Array, Array]
    features: dict[str, float]

    @property
    def likeness(self) -> float:
        return _weigh_features(self.features, _LIKENESS_WEIGHTS)

    @property
    def is_different(self) -> bool:
        expected, actual = (array.squeeze() for array in self.arrays)
        is_comparable = is_text_array(expected) == is_text_array(actual)
        return is_comparable and not np.array_equal(expected, actual)


def find_first_pairing(
    script_suspects: Sequence[Suspect],
    port_suspects: Sequence[Suspect],
    correspondence: Correspondence,
) -> Pairing | None:
    """Return the likely counterparts that have no likely counterparts among their ancestors."""
    sides = (script_suspects, port_suspects)
    if not all(sides):
        return None
    inputs = {s: _collect_input_keys(s, correspondence) for side in sides for s in side}
    arrays = {suspect: list(_iterate_arrays(suspect)) for suspect in inputs}
    pairings = [
        [_make_pairing((first, second), inputs, arrays, correspondence) for second in port_suspects]
        for first in script_suspects
    ]
    likeness = np.array(
        [[p.likeness if p.is_different else -np.inf for p in row] for row in pairings]
    )
    masks = [np.array([[other in s.ancestors for other in side] for s in side]) for side in sides]
    by_script = np.array([likeness[mask].max(axis=0, initial=-np.inf) for mask in masks[0]])
    # One of the two statements may be the same, where it does the work of several.
    either = np.maximum(by_script, likeness)
    earlier = np.array([either[:, mask].max(axis=1, initial=-np.inf) for mask in masks[1]]).T
    earlier = np.maximum(earlier, by_script)
    features = [[_describe_suspect(suspect, correspondence) for suspect in side] for side in sides]
    suspicions = [[_weigh_features(f, _SUSPICION_WEIGHTS) for f in side] for side in features]
    scores = np.add.outer(*suspicions) - np.logaddexp(0, -likeness) * _LIKENESS_WEIGHT
    scores -= _EARLIER_PAIR_WEIGHT * np.logaddexp(0, earlier)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return pairings[row][column] if np.isfinite(scores.max()) else None


def _weigh_features(features: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weight * features[name] for name, weight in weights.items())


def _describe_suspect(suspect: Suspect, correspondence: Correspondence) -> dict[str, float]:
    value = suspect.value
    ancestors = [
        other for other in suspect.ancestors if not (other.is_cleared or other.paired_fraction)
    ]
    inputs = [v for v in value.inputs if is_distinctive(v.data) and v.variable != value.variable]
    # An input from which a paired value is computed too is unlikely to be wrong.
    cleared = {other.value.site for other in suspect.ancestors if other.is_cleared}
    unpaired = [v for v in inputs if not (correspondence.is_paired(v) or v.site in cleared)]
    return {
        "cleared": suspect.is_cleared,
        "partly_paired": suspect.paired_fraction > 0,
        "coverage": suspect.coverage,
        "full_coverage": suspect.coverage == 1,
        "rearranged": bool(correspondence.partners.get(value)),
        "depth": math.log1p(len(ancestors)),
        "unpaired_inputs": len(unpaired) / (len(inputs) or 1),
        "constant": not value.inputs,
        "counter": value.site.kind is Kind.COUNTER,
        "argument": value.site.kind is Kind.CALL,
        "output": value.site.kind in OUTPUT_KINDS,
    }


def _collect_input_keys(suspect: Suspect, correspondence: Correspondence) -> list[set[int]]:
    """Return the keys of each nearest paired ancestor."""
    values = suspect.values[:1] + suspect.values[-1:]
    frontier = {other.origin for value in values for other in correspondence.get_frontier(value)}
    return [keys for other in frontier if (keys := correspondence.get_keys([other]))]


def _measure_overlap(first: list[set[int]], second: list[set[int]]) -> float:
    """Return the mean fraction of each side's inputs that the other side has too."""
    if not (first and second):
        return 0.5 * (not first and not second)
    fractions = [
        sum(not keys.isdisjoint(union) for keys in side) / len(side)
        for side, union in ((first, set().union(*second)), (second, set().union(*first)))
    ]
    return sum(fractions) / 2


def _iterate_arrays(suspect: Suspect) -> Iterator[tuple[Value, Array, bool]]:
    """Yield some values, with their arrays and with the slices that a loop would compute."""
    for value in dict.fromkeys([*suspect.values[:2], suspect.values[-1]]):
        yield value, reduce_array(value.data), False
    value = suspect.value
    for parts in iterate_traced_parts(reduce_array(value.data)):
        yield value, parts[0], True


def _make_pairing(
    suspects: tuple[Suspect, Suspect],
    inputs: dict[Suspect, list[set[int]]],
    arrays: dict[Suspect, list[tuple[Value, Array, bool]]],
    correspondence: Correspondence,
) -> Pairing:
    first, second = suspects
    values, pair = (first.value, second.value), (first.value.data, second.value.data)
    numeric = {"same_size": 0.0, "correlation": 0.0, "equal_elements": 0.0, "same_magnitude": 0.0}
    is_repeated = [correspondence.is_repeated(suspect.value) for suspect in suspects]
    for value, expected, is_part in arrays[first]:
        for other, actual, is_other_part in arrays[second]:
            # A slice on one side corresponds only to an iteration on the other.
            is_plausible = not (is_part and (is_other_part or not is_repeated[1]))
            if (
                expected.size == actual.size
                and is_plausible
                and (is_repeated[0] or not is_other_part)
            ):
                features = _compare_numbers(expected, actual)
                features["same_size"] = 0.5 if is_part or is_other_part else 1.0
                if sum(features.values()) > sum(numeric.values()):
                    numeric, values = features, (value, other)
                    pair = (
                        (expected, actual) if is_part or is_other_part else (value.data, other.data)
                    )
    names = [
        get_similarity_key(s.value.name if s.value.variable else s.value.site.scope)
        for s in suspects
    ]
    features = numeric | {
        "bias": 1.0,
        # A wrong value would have spoiled the paired value that the port computes from it.
        "port_cleared": second.is_cleared and not first.is_cleared,
        "both_constant": not (first.value.inputs or second.value.inputs),
        "both_in_function": (first.value.site.scope != "")
        == (second.value.site.scope not in ("", "main", second.value.site.file)),
        "distinctive": is_distinctive(first.value.data) and is_distinctive(second.value.data),
        "index_offset": _is_offset(*pair),
        "same_type": first.is_integer == second.is_integer,
        "paired_ancestors": _measure_overlap(inputs[first], inputs[second]),
        "same_operations": _measure_jaccard(first.operations, second.operations),
        "same_numbers": _measure_jaccard(first.numbers, second.numbers),
        "similar_name": difflib.SequenceMatcher(None, names[0], names[1]).ratio() ** 2,
        "both_output": (first.value.site.kind in OUTPUT_KINDS)
        == (second.value.site.kind in OUTPUT_KINDS),
    }
    return Pairing(values, pair, features)


def _is_offset(expected: Array, actual: Array) -> bool:
    """Test whether the two are equal, apart from the base of an index."""
    if (
        expected.size != actual.size
        or is_text_array(expected)
        or is_text_array(actual)
        or not expected.size
    ):
        return False
    return any(np.array_equal(expected.ravel() - offset, actual.ravel()) for offset in (0.0, 1.0))


def _measure_jaccard[T](first: frozenset[T], second: frozenset[T]) -> float:
    return len(first & second) / (len(first | second) + 0.5)


@np.errstate(all="ignore")
def _compare_numbers(expected: Array, actual: Array) -> dict[str, float]:
    features = dict.fromkeys(["correlation", "equal_elements", "same_magnitude"], 0.0)
    if is_text_array(expected) or is_text_array(actual) or not expected.size:
        return features
    if expected.ndim == 2 and expected.shape != actual.shape:
        actual = actual.T
    step = expected.size // _SAMPLE_SIZE + 1
    first, second = (np.abs(array.flat[::step]).astype(float) for array in (expected, actual))
    is_finite = np.isfinite(first + second)
    first, second = first[is_finite], second[is_finite]
    if total := first.sum() + second.sum():
        features["same_magnitude"] = float(1 - abs(first.sum() - second.sum()) / total) ** 4
    if first.size > 3:
        features["equal_elements"] = float(
            np.any((abs(first - second) < 1e-7 * first) & (first % 1 != 0))
        )
        first, second = first - first.mean(), second - second.mean()
        correlation = first @ second / np.sqrt((first @ first) * (second @ second))
        features["correlation"] = float(correlation**2) if np.isfinite(correlation) else 0.0
    return features
