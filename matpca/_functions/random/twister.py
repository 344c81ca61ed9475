"""MATLAB's default generator: MT19937, with normal values from a 256-layer ziggurat.

Every draw consumes a pair of 32-bit words. The ziggurat follows Marsaglia and Tsang (2000).
"""

import decimal
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array

_TAIL_LAYER = 255
_TAIL_START = 3.654152885361009
# The value of r·f(r) + √(π/2)·erfc(r/√2) in double arithmetic; the exact one ends in 655.
_LAYER_AREA = 0.004928673233974658
# These lie just above a rounding tie, and MATLAB's saved outputs fit only the lower neighbour.
_LOWERED_EDGES = (55, 140, 147, 150, 168, 171, 181, 223)
# The pairs of one block and their temporaries fit in the L2 cache.
_BLOCK_SIZE = 1 << 15


class Lookahead(NamedTuple):
    """The normal value that starts at each position of a stream, and the position after it."""

    values: Array
    # Greater than ``len(values)`` where the value is not determined within the lookahead.
    end_positions: Array


class Twister:
    """MT19937, seeded as by its reference implementation."""

    STATE_LENGTH = 625

    def __init__(self, seed: int) -> None:
        # Unlike Generator, RandomState guarantees the same stream in every NumPy release.
        self._source = np.random.RandomState(seed)

    def get_state(self) -> tuple[int, ...]:
        """Return the 624 words, and the index of the next one."""
        state = self._source.get_state(legacy=False)["state"]
        return (*state["key"].tolist(), state["pos"])

    def set_state(self, state: Sequence[int]) -> None:
        *words, index = state
        # With only zero bits in the recurrence, every output is zero.
        if index > len(words) or max(words) >= 2**32 or not (words[0] >> 31 or any(words[1:])):
            raise ValueError("not a state of MT19937")
        self._source.set_state(("MT19937", np.array(words, np.uint32), index, 0, 0.0))

    def draw_uniform(self, count: int) -> Array:
        return self._source.random_sample(count)

    def draw_normal(self, count: int) -> Array:
        normals, filled_count = np.empty(count), 0
        pairs = np.empty(0, np.uint64)
        while filled_count < count:
            # Each missing value needs at least one more pair, so no pair is drawn in excess.
            new_pairs = self._draw_pairs(min(count - filled_count, _BLOCK_SIZE))
            pairs = np.concatenate([pairs, new_pairs]) if pairs.size else new_pairs
            values, is_output, slow_attempts = _evaluate_attempts(pairs)
            position, complete_count = 0, len(pairs)
            for start, end in slow_attempts:
                if start < position:  # An earlier attempt consumed this pair.
                    continue
                if end > len(pairs):
                    complete_count = start
                    break
                is_output[start + 1 : end] = False
                position = end
            outputs = values[:complete_count][is_output[:complete_count]]
            normals[filled_count : filled_count + len(outputs)] = outputs
            filled_count += len(outputs)
            pairs = pairs[complete_count:]
        return normals

    def draw_lookahead(self, count: int) -> Lookahead:
        """Consume `count` pairs, and return the normal value that would start at each."""
        values, is_accepted, slow_attempts = _evaluate_attempts(self._draw_pairs(count))
        end_positions = np.arange(1, count + 1)
        for start, end in reversed(slow_attempts):
            if is_accepted[start]:
                end_positions[start] = end
            elif end < count:
                values[start], end_positions[start] = values[end], end_positions[end]
            else:
                end_positions[start] = count + 1
        return Lookahead(values, end_positions)

    def _draw_pairs(self, count: int) -> Array:
        """Draw `count` pairs of words, each with its first word in the high 32 bits."""
        return self._source.randint(0, 2**64, count, np.uint64)


@functools.cache
def compute_edges() -> Array:
    """Compute the 257 ascending edges of the ziggurat, as MATLAB rounds them."""
    # Decimal's exp and ln are correctly rounded, so no C library can move a rounding tie.
    context = decimal.Context(prec=30)
    density = float(context.exp(decimal.Decimal.from_float(-0.5 * _TAIL_START * _TAIL_START)))
    descending = [_LAYER_AREA / density, _TAIL_START]
    for _ in range(_TAIL_LAYER - 1):
        density += _LAYER_AREA / descending[-1]
        descending.append(math.sqrt(-2 * float(context.ln(decimal.Decimal.from_float(density)))))
    edges = [float(f"{edge:.15g}") for edge in [0.0, *reversed(descending)]]
    for index in _LOWERED_EDGES:
        edges[index] = float(f"{edges[index] - 1e-14:.15g}")
    return np.array(edges)


def sample_tail(uniforms: Iterator[float], tail_start: float) -> tuple[float, int] | None:
    """Return a normal value above `tail_start`, and the number of `uniforms` that it consumed.

    Return None if `uniforms` ends first.
    """
    for attempt_count, (first, second) in enumerate(zip(uniforms, uniforms, strict=False), 1):
        # Dividing by tail_start differs from MATLAB in the last bit.
        excess = -math.log(first) * (1 / tail_start)
        if -2 * math.log(second) > excess * excess:
            return tail_start + excess, 2 * attempt_count
    return None


def _to_uniform(pairs: Array) -> Array:
    uniforms: Array = ((pairs >> 37 << 26) | ((pairs & 0xFFFFFFFF) >> 6)) * 2.0**-53
    return uniforms


def _compute_density(values: Array) -> Array:
    densities: Array = np.exp(-0.5 * values * values)
    return densities


def _evaluate_attempts(pairs: Array) -> tuple[Array, Array, list[tuple[int, int]]]:
    """Evaluate the ziggurat attempt that would start at each of `pairs`.

    Return the values, whether each is accepted, and the start and end of each attempt that needs
    more than one pair. An attempt whose end exceeds ``len(pairs)`` is incomplete and not accepted.
    """
    edges, pair_count = compute_edges(), len(pairs)
    layers = (pairs.view(np.int64) >> 24) & 0xFF
    mantissas = (pairs >> 35 << 24) | (pairs & 0xFFFFFF)
    values = (mantissas.view(np.int64) * 2.0**-52 - 1) * edges[1:].take(layers)
    is_accepted = np.abs(values) <= edges.take(layers)
    starts = np.flatnonzero(~is_accepted)
    if not starts.size:
        return values, is_accepted, []
    end_by_start = {start: start + 2 for start in starts.tolist()}

    wedges = starts[(layers[starts] < _TAIL_LAYER) & (starts + 1 < pair_count)]
    upper, lower = (_compute_density(edges[layers[wedges] + offset]) for offset in (0, 1))
    heights = lower + _to_uniform(pairs[wedges + 1]) * (upper - lower)
    is_accepted[wedges] = heights < _compute_density(values[wedges])

    for start in starts[layers[starts] == _TAIL_LAYER].tolist():
        uniforms = (float(_to_uniform(pair)) for pair in pairs[start + 1 :])
        if (tail := sample_tail(uniforms, float(edges[_TAIL_LAYER]))) is None:
            end_by_start[start] = pair_count + 1
        else:
            values[start], is_accepted[start] = math.copysign(tail[0], values[start]), True
            end_by_start[start] = start + 1 + tail[1]
    return values, is_accepted, list(end_by_start.items())
