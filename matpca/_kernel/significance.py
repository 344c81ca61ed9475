"""P-values of correlation coefficients, under the null hypothesis of no correlation."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from matpca._calling.arrays import Array

# Returns the probability of a statistic greater than or equal to its argument.
type UpperTail = Callable[[Array], Array]


def compute_p_value(upper_tail: UpperTail, statistic: Array, tail: str) -> Array:
    """Return the p-value of a statistic symmetric about 0, for tail 'both', 'right' or 'left'."""
    if tail == "both":
        doubled: Array = np.minimum(2 * upper_tail(np.abs(statistic)), 1)
        return doubled
    return upper_tail(statistic if tail == "right" else -statistic)


def compute_student_p(r: Array, counts: Any, tail: str, symmetric: bool = False) -> Array:
    """Compute p from Student's t, which is exact for Pearson's r of normal data."""
    from scipy.special import stdtr

    if symmetric and len(r) > 16:  # stdtr dominates the cost, so evaluate one triangle.
        upper = np.triu_indices(len(r))
        p = np.empty(r.shape)
        p[upper] = p.T[upper] = compute_student_p(
            r[upper], np.broadcast_to(counts, r.shape)[upper], tail
        )
        return p
    dof = counts - 2.0
    t = r * np.sqrt(dof / ((1 - r) * (1 + r)))
    return compute_p_value(lambda value: stdtr(dof, -value), t, tail)


def compute_edgeworth_tail(row_count: int, rho: Array) -> Array:
    """Approximate Spearman's upper tail without ties (Best and Roberts, 1975, AS 89)."""
    from scipy.special import ndtr

    b = 1 / row_count
    # With a continuity correction.
    x = (rho - 6 / (row_count**3 - row_count)) * np.sqrt(row_count - 1)
    coefficients = [
        0.2274 + b * (0.2531 + 0.1745 * b),
        -0.0758 + b * (0.1033 + 0.3932 * b),
        -b * (0.0879 + 0.0151 * b),
        b * (0.0072 - 0.0831 * b),
        0.0131 * b * b,
        -0.00046 * b * b,
    ]
    correction = x * b * np.polyval(coefficients[::-1], x * x) * np.exp(-x * x / 2)
    tail: Array = np.clip(ndtr(-x) + correction, 0, 1)
    return tail


def compute_kendall_tail(row_count: int, score: Array) -> Array:
    """Return the exact upper tail of concordant minus discordant pairs, without ties."""
    discordant = (row_count * (row_count - 1) // 2 - score) / 2
    tail: Array = _compute_discordance_cdf(row_count)[np.rint(discordant).astype(int).clip(0)]
    return tail


@functools.cache
def _compute_discordance_cdf(row_count: int) -> Array:
    probabilities = np.ones(1)
    for size in range(2, row_count + 1):  # Each new item adds 0 to size − 1 inversions, uniformly.
        probabilities = np.convolve(probabilities, np.full(size, 1 / size))
    return np.cumsum(probabilities).clip(max=1)


def compute_permutation_p(x: Array, y: Array, is_kendall: bool, score: float, tail: str) -> float:
    """Return the exact p-value of ``score`` for two short columns of centred ranks, with ties."""
    scores, at_most, at_least = _compute_permutation_distribution(
        tuple(np.sort(x)), tuple(np.sort(y)), is_kendall
    )
    index = np.abs(scores - score).argmin()
    left, right = float(at_most[index]), float(at_least[index])
    return {"left": left, "right": right, "both": min(1.0, 2 * min(left, right))}[tail]


@functools.lru_cache(maxsize=256)
def _compute_permutation_distribution(
    x: tuple[float, ...], y: tuple[float, ...], is_kendall: bool
) -> tuple[Array, Array, Array]:
    shuffled = np.array(y, np.int8)[_list_permutations(len(y))]
    scores = np.zeros(shuffled.shape[1], np.int16)
    if is_kendall:
        for low, high in itertools.combinations(range(len(x)), 2):
            if x[low] < x[high]:
                scores += np.sign(shuffled[high] - shuffled[low])
    else:
        for rank, permuted_ranks in zip(x, shuffled, strict=True):
            scores += int(rank) * permuted_ranks
    values, counts = np.unique(scores, return_counts=True)
    return values, counts.cumsum() / len(scores), counts[::-1].cumsum()[::-1] / len(scores)


@functools.cache
def _list_permutations(length: int) -> Array:
    """Return all permutations of ``range(length)``, one per column."""
    if length == 1:
        return np.zeros((1, 1), np.int8)
    shorter = _list_permutations(length - 1)
    return np.hstack([np.insert(shorter, index, length - 1, axis=0) for index in range(length)])
