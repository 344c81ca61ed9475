"""The p-values of an unrelated array coming this close to the structure of an output.

They select the variables to check, and never pass one.
"""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.consistency.bounds import (
    BoundedArray,
    Columns,
    compute_columns,
    compute_means,
)
from matpca._crosscheck.variables import Variable
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND

SIGNIFICANCE = 1e-6
WEAK_SIGNIFICANCE = 1e-3  # Where a name, a shape or a second test is evidence too.
SAMPLE_SIZE = 12
# An inexact agreement is evidence only below this fraction of what chance gives. A training split
# of scores, for one, is more orthogonal than chance, and is no damaged output.
_NEAR_FRACTION = 0.1


def combine_p_values(p_values: Array) -> float:
    """Combine the last axis by Fisher's method, and return the least result. NaN counts as 1."""
    from scipy.special import gammaincc

    logs = np.log(np.maximum(np.fmin(p_values, 1), np.finfo(float).eps))
    return float(gammaincc(logs.shape[-1], -logs.sum(axis=-1).min())) if logs.size else 1.0


class Structure(NamedTuple):
    """The structure of the first and last columns of a matrix, the longest first."""

    columns: Columns
    is_about_mean: bool
    product_p_values: Array
    # By role, whether each column has length 1 (coeff) or the mean 0 (score), and its p-value.
    is_exact: dict[str, Array]
    column_p_values: dict[str, Array]

    def is_orthogonal(self, is_named: bool) -> bool:
        p_value = combine_p_values(self.product_p_values)
        if p_value >= WEAK_SIGNIFICANCE or is_named:
            return p_value < WEAK_SIGNIFICANCE
        p_value *= min(map(combine_p_values, self.column_p_values.values()))
        return p_value < SIGNIFICANCE and not _is_designed(self.columns)

    def resembles(self, role: str) -> bool:
        """Test whether half the columns have about length 1 (coeff) or the mean 0 (score)."""
        return bool(np.median(self.column_p_values[role]) < 1)

    def is_damaged(self, role: str) -> bool:
        """Test all columns, and the 4 longest, which noise changes least, for `role`."""
        # Normalised data has exact lengths or means too, but then in every column.
        columns = self.column_p_values[role][: 0 if self.is_exact[role].all() else None] * 3
        products = self.product_p_values / 3
        samples = np.append(products, columns), np.append(products[:6], columns[:4])
        return min(map(combine_p_values, samples)) < WEAK_SIGNIFICANCE


def measure_structure(variable: Variable) -> Structure | None:
    """Measure `variable` in its most orthogonal layout, about the origin or about its mean."""
    structures, half = [], SAMPLE_SIZE // 2
    for layout in (m for m in (variable.values, variable.values.T) if len(m) >= m.shape[1]):
        sample = layout[:, np.r_[:half, -half:0]] if layout.shape[1] > SAMPLE_SIZE else layout
        sample = sample[np.isfinite(sample).all(axis=1)]
        if len(sample) < 2:
            continue
        columns = compute_columns(variable, sample)
        order = np.argsort(-columns.squares.values.round(6), kind="stable")
        order = order[~columns.squares.is_equal_to(0)[order]]
        squares, means = columns.squares.take(order), compute_means(columns).take(order)
        is_exact = {"coeff": squares.is_known_as(1), "score": means.is_equal_to(0)}
        p_values = {
            "coeff": squares.compute_distances(1) / _NEAR_FRACTION,
            "score": means.compute_distances(0) * len(sample) / np.sqrt(squares.values),
        }
        for is_about_mean in (False, True)[: 2 - is_exact["score"].all()] if len(order) else ():
            columns = compute_columns(variable, sample[:, order], 1, means.values * is_about_mean)
            pairs, cells = np.tril_indices(len(order), -1), np.abs(columns.matrix) ** 2
            products = columns.gram.take(pairs)
            # How far the terms of each product cancel, so that disjoint supports are no evidence.
            cancellation = products.compute_distances(0) / np.sqrt(cells.T @ cells)[pairs]
            cancellation[~products.is_equal_to(0)] /= _NEAR_FRACTION
            structures.append(Structure(columns, is_about_mean, cancellation, is_exact, p_values))
            if products.is_equal_to(0).all():
                return structures[-1]
        if any(combine_p_values(s.product_p_values) < SIGNIFICANCE for s in structures):
            break  # Keep the stored layout, since a sample of the other may miss the damage.
    return min(structures, key=lambda s: combine_p_values(s.product_p_values), default=None)


def _is_designed(columns: Columns) -> bool:
    """Test for a grid, a design or sinusoids, in whose columns each magnitude repeats."""
    is_repetitive = []
    for column in np.abs(np.unique(columns.matrix.real, axis=0)).T:
        magnitudes = (column / column.max()).round(6)
        magnitudes = magnitudes[magnitudes > 0]
        # Rounding alone makes magnitudes repeat, but it leaves many of the possible values in use.
        level_count = _NEAR_FRACTION * column.max() / columns.rounding.max()
        is_repetitive.append(2 * len(set(magnitudes)) <= min(len(magnitudes) + 1, level_count))
    return bool(np.median(is_repetitive) == 1)


def compare_spectra(sizes: BoundedArray, reference: BoundedArray, factors: Any = (1,)) -> float:
    """Compute the p-value that `sizes` follow a power of `reference`, or `factors` times it.

    All spectra descend, so errors are measured against the steps between their logarithms.
    """
    count = min(SAMPLE_SIZE, *(int(np.sum(s.values > s.errors)) for s in (sizes, reference)))
    reference = reference.take(np.argsort(-reference.values)[:count])
    # Sorting undoes a permutation, but one wrong value would displace the others.
    values, errors = sizes.take(np.array([np.argsort(-sizes.values)[:count], np.arange(count)]))
    errors = errors / values + reference.errors / reference.values
    exponents = np.array([1, 0.5, 2])[:, None, None]
    logs, expected = np.log(values), exponents * np.log(reference.values)
    steps = _NEAR_FRACTION * np.minimum(np.abs(np.diff(logs)), np.abs(np.diff(expected)))
    changes = BoundedArray(np.diff(logs - expected), errors[:, 1:] + errors[:, :-1])
    # Few values show more by their size than by their ratios.
    offsets = logs - expected - np.multiply.outer(np.log(factors), exponents)
    scales = np.fmin(steps.min(axis=-1, keepdims=True, initial=np.inf), _NEAR_FRACTION)
    by_size = combine_p_values(BoundedArray(offsets, errors).compute_distances(0) / scales)
    return min(by_size, combine_p_values(changes.compute_distances(0) / steps))


def compare_tsquared(values: Array, score: Columns) -> float:
    """Compute the p-value that `values` come this close to the T² of `score` by chance."""
    from scipy.special import pdtr

    total = values.sum() / (len(values) - 1)
    if not np.all(values >= 0) or not 0 < np.rint(total) < len(values):
        return 1.0
    expected = score.compute_tsquared(int(np.rint(total))).values * (len(values) - 1)
    ratios = values / expected
    p_value = combine_p_values(np.abs(ratios / np.median(ratios) - 1) / _NEAR_FRACTION)
    # Beside fewer scores, T² has an integer `total` and exceeds their part in every row.
    if (distance := abs(total - np.rint(total))) < MAX_RELATIVE_BOUND:
        shuffled_count = np.sum(1 - np.searchsorted(np.sort(expected), values) / len(values))
        below_count = np.sum(ratios < 1 - MAX_RELATIVE_BOUND)
        p_value = min(p_value, pdtr(below_count, shuffled_count) * max(distance, WEAK_SIGNIFICANCE))
    return p_value
