"""The generators of MATLAB 4 and 5, which ``rand('seed', s)`` and similar calls select."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from matpca._calling.arrays import Array
from matpca._functions.random.evidence import warn_not_established
from matpca._functions.random.twister import sample_tail

_WORD_MASK = 2**32 - 1


def _step_xorshift(word: int) -> int:
    word ^= (word << 13) & _WORD_MASK
    word ^= word >> 17
    return word ^ ((word << 5) & _WORD_MASK)


def _collect_draws(draw_value: Callable[[], float], count: int) -> Array:
    return np.fromiter(iter(draw_value, None), float, count)


def _compute_density(value: float) -> float:
    return math.exp(-0.5 * value * value)


class Congruential:
    """MATLAB 4's multiplicative congruential generator, with polar normal values."""

    STATE_LENGTH = 1
    _MODULUS = 2**31 - 1

    def __init__(self, seed: int) -> None:
        if seed >= 2**15:
            warn_not_established("the state for a 'seed' of 32768 or more")
        self._state = (seed << 16 if seed < 2**15 else seed % self._MODULUS) or 1144108930

    def get_state(self) -> tuple[int, ...]:
        return (self._state,)

    def set_state(self, state: Sequence[int]) -> None:
        if not 0 < state[0] < self._MODULUS:
            raise ValueError("not a state of the congruential generator")
        (self._state,) = state

    def draw_uniform(self, count: int) -> Array:
        return _collect_draws(self._draw_uniform_value, count)

    def draw_normal(self, count: int) -> Array:
        return _collect_draws(self._draw_normal_value, count)

    def _draw_uniform_value(self) -> float:
        self._state = self._state * 16807 % self._MODULUS
        return self._state / self._MODULUS

    def _draw_normal_value(self) -> float:
        while True:
            first, second = 2 * self._draw_uniform_value() - 1, 2 * self._draw_uniform_value() - 1
            if (squared_radius := first * first + second * second) <= 1:
                return first * math.sqrt(-2 * math.log(squared_radius) / squared_radius)


class SubtractWithBorrow:
    """MATLAB 5's uniform generator: Marsaglia's subtract-with-borrow, masked by a xorshift."""

    STATE_LENGTH = 35

    def __init__(self, seed: int) -> None:
        self._xorshift = word = seed or 2**31
        self._borrow = self._index = 0
        self._lags = [0] * 32
        for bit_index in range(32 * 53):
            word = _step_xorshift(word)
            self._lags[bit_index // 53] = self._lags[bit_index // 53] << 1 | (word >> 19) & 1

    def get_state(self) -> tuple[int, ...]:
        return (*self._lags, self._borrow, self._index, self._xorshift)

    def set_state(self, state: Sequence[int]) -> None:
        *lags, borrow, index, xorshift = state
        if max(lags) >= 2**53 or borrow > 1 or index > 31 or not 0 < xorshift <= _WORD_MASK:
            raise ValueError("not a state of the subtract-with-borrow generator")
        self._lags, self._borrow, self._index, self._xorshift = lags, borrow, index, xorshift

    def draw_uniform(self, count: int) -> Array:
        lags, borrow, index, xorshift = self._lags, self._borrow, self._index, self._xorshift
        uniforms, masks = np.empty(count), np.empty(count, np.uint64)
        for output_index in range(count):
            difference = lags[(index + 20) & 31] - lags[(index + 5) & 31] - borrow
            borrow = int(difference < 0)
            uniforms[output_index] = lags[index] = difference % 2**53
            index = (index + 1) & 31
            low_bits, xorshift = xorshift, _step_xorshift(xorshift)
            masks[output_index] = (xorshift & 0xFFFFF) << 32 | low_bits
        self._borrow, self._index, self._xorshift = borrow, index, xorshift
        masked: Array = ((uniforms * 2.0**-53).view(np.uint64) ^ masks).view(float)
        return masked


class Ziggurat64:
    """MATLAB 5's normal generator: the 64-layer ziggurat of Marsaglia and Tsang (1984)."""

    STATE_LENGTH = 2

    def __init__(self, seed: int) -> None:
        self._congruential, self._xorshift = 362436069, seed or 521288629

    def get_state(self) -> tuple[int, ...]:
        return self._congruential, self._xorshift

    def set_state(self, state: Sequence[int]) -> None:
        if max(state) > _WORD_MASK:
            raise ValueError("not a state of the 64-layer ziggurat")
        self._congruential, self._xorshift = state

    def draw_normal(self, count: int) -> Array:
        return _collect_draws(self._draw_normal_value, count)

    def _draw_signed_word(self) -> int:
        self._congruential = (69069 * self._congruential + 1234567) & _WORD_MASK
        self._xorshift = _step_xorshift(self._xorshift)
        return ((self._congruential + self._xorshift + 2**31) & _WORD_MASK) - 2**31

    def _draw_uniform_value(self) -> float:
        return 0.5 + self._draw_signed_word() / 2**32

    def _draw_normal_value(self) -> float:
        word, edges = self._draw_signed_word(), _compute_64_layer_edges()
        inner_edge, outer_edge = edges[word & 63], edges[(word & 63) + 1]
        value = word / 2**31 * outer_edge
        if abs(value) <= inner_edge:
            return value
        offset = (abs(value) - inner_edge) / (outer_edge - inner_edge)
        height = self._draw_uniform_value()
        cap_value = math.copysign(0.4878992 - 0.4878992 * offset, value)
        if offset + height > 1.301198:
            return cap_value
        if offset + height <= 0.9689279:
            return value
        if height > 12.67706 - 12.37586 * _compute_density(cap_value):
            return cap_value
        density = _compute_density(outer_edge) + height * 0.01958303 / outer_edge
        if density <= _compute_density(value):
            return value
        warn_not_established("a value above 2.777 in magnitude from randn's 'state' generator")
        tail = sample_tail(iter(self._draw_uniform_value, None), 2.776994)
        assert tail is not None  # The uniform values never end.
        return math.copysign(tail[0], value)


@functools.cache
def _compute_64_layer_edges() -> list[float]:
    layer_area = math.sqrt(math.pi / 2) / 64
    descending = [2.7769942696628753]  # The root of x·f(x) = 3·layer_area.
    for _ in range(61):
        density = _compute_density(descending[-1]) + layer_area / descending[-1]
        descending.append(math.sqrt(-2 * math.log(density)))
    return [round(edge, 7) for edge in reversed(descending[1:])] + [2.7769942] * 4
