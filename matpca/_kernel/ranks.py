"""Spearman's rho and Kendall's tau-b between columns, with their p-values."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.significance import (
    compute_edgeworth_tail,
    compute_kendall_tail,
    compute_p_value,
    compute_permutation_p,
    compute_student_p,
)

# P-values are exact below these row counts: always, and for Kendall's tau without ties.
_PERMUTATION_ROW_LIMIT = 10
_EXACT_KENDALL_ROW_LIMIT = 50
# Up to about this ratio, comparing all row pairs at once is faster than sorting each column pair.
_ROWS_PER_COLUMN = 50
_PAIR_BLOCK_ELEMENTS = 2**17


class _Ranks(NamedTuple):
    centred: Array  # Twice the mid-rank minus its mean, which is an integer.
    sum_squares: Array
    untied_pairs: Array

    @classmethod
    def from_matrix(cls, matrix: Array) -> _Ranks:
        """Compute ranks and ties with one sort. SciPy's rankdata would need a second."""
        row_count, columns = len(matrix), np.ascontiguousarray(matrix.T)
        order = columns.argsort() + row_count * np.arange(len(columns))[:, None]
        ordered = columns.take(order)
        is_increase, steps = ordered[:, 1:] > ordered[:, :-1], np.arange(1.0, row_count)
        below, above = np.zeros((2, *columns.shape))  # The counts of smaller and of larger values.
        np.maximum.accumulate(is_increase * steps, axis=1, out=below[:, 1:])
        np.maximum.accumulate(is_increase[:, ::-1] * steps, axis=1, out=above[:, ::-1][:, 1:])
        centred, untied_pairs = np.empty(columns.shape), below.sum(axis=1)
        centred.put(order, below - above)
        return cls(centred.T, np.vecdot(centred, centred), untied_pairs)


def compute_rank_correlation(
    X: Array, Y: Array, is_kendall: bool, pairwise: bool, tail: str | None
) -> tuple[Array, Array]:
    """Return the coefficients, and their p-values if ``tail`` is given.

    A column pair with NaN gives NaN or, if ``pairwise``, is ranked on its common rows.
    """
    rho, p = np.full((2, X.shape[1], Y.shape[1]), np.nan)
    groups = group_by_missing_pattern(X), group_by_missing_pattern(Y)
    for (left, left_rows), (right, right_rows) in itertools.product(*groups):
        if Y is X and left[0] > right[0]:
            continue
        rows = left_rows & right_rows
        if rows.sum() < 2 or not (pairwise or rows.all()):
            continue
        x = _Ranks.from_matrix(X.T[left].compress(rows, axis=1).T)
        y = (
            x
            if Y is X and left == right
            else _Ranks.from_matrix(Y.T[right].compress(rows, axis=1).T)
        )
        for output, submatrix in zip(
            (rho, p), _correlate_ranks(x, y, is_kendall, tail), strict=False
        ):
            output[np.ix_(left, right)] = submatrix
            if Y is X:
                output[np.ix_(right, left)] = submatrix.T
    return rho, p


def group_by_missing_pattern(matrix: Array) -> list[tuple[list[int], Array]]:
    """Group the columns by NaN pattern. Return each group's indices and mask of present rows."""
    present = ~np.isnan(matrix.T)
    groups: dict[bytes, list[int]] = {}
    for column, rows in enumerate(present):
        groups.setdefault(rows.tobytes(), []).append(column)
    return [(columns, present[columns[0]]) for columns in groups.values()]


def _correlate_ranks(x: _Ranks, y: _Ranks, is_kendall: bool, tail: str | None) -> tuple[Array, ...]:
    row_count = len(x.centred)
    if is_kendall:
        score, normalisers = _compute_kendall_scores(x, y), np.outer(x.untied_pairs, y.untied_pairs)
    else:
        score, normalisers = x.centred.T @ y.centred, np.outer(x.sum_squares, y.sum_squares)
    rho = (score / np.sqrt(normalisers)).clip(-1, 1)
    if tail is None:
        return (rho,)

    pair_count = row_count * (row_count - 1) // 2
    untied = np.outer(x.untied_pairs == pair_count, y.untied_pairs == pair_count)
    p = (
        _compute_normal_kendall_p(x, y, score, tail)
        if is_kendall
        else compute_student_p(rho, row_count, tail)
    )
    needs_permutation = np.isfinite(rho) & (row_count < _PERMUTATION_ROW_LIMIT)
    if is_kendall and row_count < _EXACT_KENDALL_ROW_LIMIT:
        p[untied] = compute_p_value(
            functools.partial(compute_kendall_tail, row_count), score[untied], tail
        )
        needs_permutation &= ~untied
    elif not is_kendall:
        p[untied] = compute_p_value(
            functools.partial(compute_edgeworth_tail, row_count), rho[untied], tail
        )
    for i, j in np.argwhere(needs_permutation):
        p[i, j] = compute_permutation_p(
            x.centred[:, i], y.centred[:, j], is_kendall, score[i, j], tail
        )
    return rho, np.where(np.isnan(rho), np.nan, p)


def _compute_pair_signs(ranks: Array, rows: Array, others: Array) -> Array:
    differences = ranks.take(rows, axis=0) - ranks.take(others, axis=0)
    # For integers this equals np.sign, and is faster.
    return differences.clip(-1, 1, out=differences)


def _compute_kendall_scores(x: _Ranks, y: _Ranks) -> Array:
    """Count concordant minus discordant row pairs, for each pair of columns."""
    from scipy.stats import kendalltau

    row_count = len(x.centred)
    scores = np.zeros((x.centred.shape[1], y.centred.shape[1]))
    if row_count <= _ROWS_PER_COLUMN * min(scores.shape):
        left, right = (ranks.centred.astype(np.float32, "C") for ranks in (x, y))  # Still exact.
        block_row_count = max(1, _PAIR_BLOCK_ELEMENTS // (row_count * max(scores.shape)))
        for start in range(0, row_count, block_row_count):
            rows = np.arange(start, min(start + block_row_count, row_count))
            later, earlier = np.nonzero(np.arange(rows[-1]) < rows[:, None])
            signs = _compute_pair_signs(left, rows[later], earlier)
            scores += signs.T @ (
                signs if y is x else _compute_pair_signs(right, rows[later], earlier)
            )
        return scores
    normalisers = np.sqrt(np.outer(x.untied_pairs, y.untied_pairs))
    for i, j in np.argwhere(normalisers > 0):
        if y is x and j <= i:
            scores[i, j] = x.untied_pairs[i] if i == j else scores[j, i]
        else:
            tau = kendalltau(x.centred[:, i], y.centred[:, j], method="asymptotic").statistic
            scores[i, j] = np.rint(tau * normalisers[i, j])
    return scores


def _compute_normal_kendall_p(x: _Ranks, y: _Ranks, score: Array, tail: str) -> Array:
    """Approximate p from the score's permutation variance, with a continuity correction."""
    from scipy.special import ndtr

    row_count = float(len(x.centred))
    triples = np.outer(x.sum_squares - 2 * x.untied_pairs, y.sum_squares - 2 * y.untied_pairs)
    pairs = 2 * np.outer(x.untied_pairs, y.untied_pairs)
    deviation = np.sqrt((triples / (row_count - 2) + pairs) / (row_count * (row_count - 1)))
    return compute_p_value(lambda value: ndtr((1 - value) / deviation), score, tail)
