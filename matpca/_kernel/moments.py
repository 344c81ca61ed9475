"""Means, variances and the Gram matrix, in one pass and with no centred copy of large data.

Squaring data with a large mean causes cancellation. A provisional mean is therefore subtracted from
each block, and the totals are then corrected for the true mean.
"""

import functools
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array, get_working_dtype
from matpca._kernel.blocks import ArrayBlocks, Blocks, Buffers, OneBlock, Totals, broadcast_row
from matpca._kernel.nonfinite import (
    compute_complete_mask,
    find_incomplete_rows,
    make_infinity_error,
)
from matpca._kernel.scaling import SAFE_SQUARES_RANGE, round_to_power_of_two
from matpca._kernel.types import Centring, Moments

# Repeat the pass if the provisional mean's squared error exceeds this many variances, which would
# cancel about one digit.
_MAX_OFFSET_VARIANCES = 8
_ONES = np.ones(4096)
_ONES.flags.writeable = False


class _InfiniteValueError(Exception):
    """The data contains Inf. The outermost pass catches this and locates the element."""


def compute_squared_magnitudes(values: Array) -> Array:
    result: Array = (values * values.conj()).real if values.dtype.kind == "c" else values * values
    return result


def compute_gram_matrix(matrix: Array) -> Array:
    gram: Array = (matrix.conj() if matrix.dtype.kind == "c" else matrix).T.dot(matrix)
    return gram


def sum_column_squares(matrix: Array) -> Array:
    sum_squares: Array = np.einsum("ij,ij->j", matrix.conj(), matrix).real
    return sum_squares


def _get_ones(length: int) -> Array:
    """Return a vector of ones. A product with it sums columns several times faster than ``sum``."""
    return _ONES[:length] if length <= len(_ONES) else np.ones(length)


def centre_block(block: Array) -> tuple[Array, Array, Array]:
    """Return a centred copy in double precision, and the two terms whose sum is the mean."""
    # Subtracting one row first is exact for data with a large mean, and for constant columns.
    first_row = block[0]
    if block.dtype.char != "d":
        first_row = first_row.astype(get_working_dtype(block.dtype))
        block = block.astype(first_row.dtype)
    centred = broadcast_row(np.subtract, block, first_row)
    offset = _get_ones(len(block)).dot(centred) / float(len(block))
    return broadcast_row(np.subtract, centred, offset, centred), first_row, offset


class SingleBlock(NamedTuple):
    """An unweighted, finite block in double precision, and its sums of products."""

    centred: Array  # The data itself if centring was not requested.
    first_row: Array
    offset: Array  # The mean minus ``first_row``.
    gram: Array | None
    sum_squares: Array

    def to_moments(self) -> Moments:
        """Derive the column moments of a block that was loaded with ``centre`` and by columns."""
        centred, first_row, offset, gram, sum_squares = self
        row_count, mean = len(centred), first_row + offset
        residual = _keep_significant_residual((first_row - mean) + offset, sum_squares, row_count)
        variance, missing = sum_squares / (row_count - 1), np.zeros(len(mean))
        return Moments(
            Centring(mean), mean, residual, sum_squares, variance, missing, row_count, gram, centred
        )


def load_single_block(
    block: Array, centre: bool, per_column_range: bool, with_gram: bool, by_rows: bool = False
) -> SingleBlock | None:
    """Copy and centre ``block``, and sum the products of its columns or, if ``by_rows``, its rows.

    Return None if it has missing or extreme values, which need the blockwise pass.
    """
    centred, first_row, offset = centre_block(block)
    if not centre:
        centred = block.astype(offset.dtype)
    operand = centred.conj().T if by_rows else centred
    gram = compute_gram_matrix(operand) if with_gram else None
    sum_squares = sum_column_squares(operand) if gram is None else gram.diagonal().real
    if not _is_in_safe_range(sum_squares, per_column_range):
        return None
    return SingleBlock(centred, first_row, offset, gram, sum_squares)


def _is_in_safe_range(sum_squares: Array, per_column_range: bool) -> bool:
    # argmax also selects a NaN, and has a fraction of max's overhead.
    largest = sum_squares[sum_squares.argmax()]
    smallest = sum_squares[sum_squares.argmin()] if per_column_range else largest
    return bool(SAFE_SQUARES_RANGE[0] < smallest and largest < SAFE_SQUARES_RANGE[1])


def _keep_significant_residual(residual: Array, sum_squares: Array, row_count: int) -> Array | None:
    """Return the mean's rounding error if it is significant relative to the variance, else None."""
    return (
        residual
        if np.count_nonzero(compute_squared_magnitudes(residual) * (1e28 * row_count) > sum_squares)
        else None
    )


def shift_gram_origin(gram: Array, sums: Array, total_weight: float, offset: Array) -> None:
    """Update ``gram`` in place for subtracting ``offset`` from columns with these ``sums``."""
    midpoint_sums = sums - total_weight / 2 * offset
    left, right = np.array([midpoint_sums, offset]).conj().T, np.array([offset, midpoint_sums])
    for start in range(0, len(gram), 128):  # In strips, to avoid a second p×p array.
        gram[start : start + 128] -= left[start : start + 128] @ right


def _sum_block_moments(
    centring: Centring, with_gram: bool, block: Array, buffers: Buffers, row_weights: Array | None
) -> Totals:
    loaded = centring.load_block(block, buffers)
    weights = _get_ones(len(block)) if row_weights is None else row_weights
    sums = weights @ loaded
    complete_count = len(block)
    # The contribution of the present values in incomplete rows to each column's statistics.
    incomplete_totals = np.zeros((5, block.shape[1]), loaded.dtype)
    if not np.isfinite(sums).all():
        incomplete_rows = find_incomplete_rows(loaded)
        incomplete_values, incomplete_weights = loaded[incomplete_rows], weights[incomplete_rows]
        missing = np.isnan(incomplete_values)
        incomplete_values[missing] = 0
        powers = np.array(
            [np.ones(len(incomplete_rows)), incomplete_weights, incomplete_weights**2]
        )
        incomplete_totals[:3] = powers @ (~missing).astype(float)
        incomplete_totals[3] = incomplete_weights @ incomplete_values
        incomplete_totals[4] = incomplete_weights @ compute_squared_magnitudes(incomplete_values)
        weights = weights.copy()
        loaded[incomplete_rows] = weights[incomplete_rows] = 0
        sums, complete_count = weights @ loaded, complete_count - len(incomplete_rows)
    if row_weights is not None:
        loaded *= np.sqrt(row_weights)[:, None]
    second_moments = compute_gram_matrix(loaded) if with_gram else sum_column_squares(loaded)
    return (
        np.array([complete_count, weights.sum(), weights @ weights]),
        sums,
        second_moments,
        incomplete_totals,
    )


def _compute_block_maxima(block: Array, _: Buffers) -> Totals:
    return (
        np.fmax.reduce(np.abs(block.astype(get_working_dtype(block.dtype))), axis=0, initial=0.0),
    )


def _compute_provisional_mean(sample: Array) -> Array:
    """Estimate the mean relative to one of the values, so it is exact for a constant column."""
    _, first_row, offset = centre_block(sample)
    mean: Array = first_row + offset
    if not np.isfinite(mean).all():
        present = np.isfinite(sample)
        first_row = sample[present.argmax(axis=0), np.arange(sample.shape[1])]
        mean = first_row + np.where(present, sample - first_row, 0).sum(axis=0) / present.sum(
            axis=0
        )
        mean[~np.isfinite(mean)] = 0
    return mean


def _compute_shifted_moments(
    blocks: Blocks, centring: Centring, weights: Array | None, centre: bool, with_gram: bool
) -> Moments:
    row_count, column_count = blocks.shape
    for _ in range(3):
        step = functools.partial(_sum_block_moments, centring, with_gram)
        counts, sums, second_moments, incomplete_totals = blocks.reduce_blocks(
            step, weights, product_width=with_gram * column_count
        )
        present_counts, total_weight, total_squared_weight = (
            counts[:, None] + incomplete_totals[:3].real
        )
        offset = np.divide(
            sums + incomplete_totals[3],
            total_weight,
            out=np.zeros_like(sums),
            where=total_weight > 0,
        )
        offset_squares = total_weight * compute_squared_magnitudes(offset)
        sum_squares = (
            (second_moments.diagonal() if with_gram else second_moments) + incomplete_totals[4]
        ).real - offset_squares
        shift, centring = centring.shift, centring._replace(shift=centring.shift + offset)
        is_inaccurate = (offset_squares > _MAX_OFFSET_VARIANCES * sum_squares) & (
            centring.shift != shift
        )
        if not is_inaccurate.any():
            break
    sum_squares = np.maximum(sum_squares, 0)
    variance = sum_squares / (total_weight - total_squared_weight / total_weight)
    mean = centring.to_data_units(centring.shift)
    residual = _keep_significant_residual((shift - centring.shift) + offset, sum_squares, row_count)
    if not centre:
        sum_squares += total_weight * compute_squared_magnitudes(centring.shift)
        offset, residual, centring = -shift, None, centring._replace(shift=np.zeros_like(shift))
    if with_gram:
        shift_gram_origin(second_moments, sums, counts[1], offset)
    gram, complete_count = second_moments if with_gram else None, int(counts[0])
    return Moments(
        centring,
        mean,
        residual,
        sum_squares,
        variance,
        row_count - present_counts,
        complete_count,
        gram,
    )


def _compute_moments_by_rows(
    blocks: Blocks, weights: Array | None, centre: bool, per_column_range: bool, with_gram: bool
) -> Moments:
    block = blocks.get_single_block() if centre and weights is None else None
    if block is not None and (
        loaded := load_single_block(block, centre, per_column_range, with_gram)
    ):
        return loaded.to_moments()
    sample = blocks.sample_rows().astype(blocks.working_dtype)
    moments = _compute_shifted_moments(
        blocks, Centring(_compute_provisional_mean(sample)), weights, centre, with_gram
    )
    if _is_in_safe_range(moments.sum_squares, per_column_range):
        return moments
    (maxima,) = blocks.reduce_blocks(_compute_block_maxima, combine=np.fmax)
    if np.isinf(maxima).any():
        raise _InfiniteValueError
    unit = 1 / round_to_power_of_two(maxima)
    # The zero sums come from constant columns, not from underflow.
    if unit.min() > 1e-50 and unit.max() < 1e50:
        return moments
    centring = Centring(_compute_provisional_mean(sample * unit), unit)
    return _compute_shifted_moments(blocks, centring, weights, centre, with_gram)


def _compute_column_block_moments(
    weights: Array | None,
    centre: bool,
    per_column_range: bool,
    with_gram: bool,
    column_block: Array,
    _: Buffers,
    out: Array,
) -> Totals:
    moments = _compute_moments_by_rows(
        OneBlock(column_block.T), weights, centre, per_column_range, with_gram=False
    )
    shift, unit = moments.centring
    location_fields = shift, moments.mean, 0 if moments.residual is None else moments.residual
    scale_fields = (
        1 if unit is None else unit,
        moments.sum_squares,
        moments.variance,
        moments.missing_counts,
    )
    for index, field in enumerate((*location_fields, *scale_fields)):
        out[:, index] = field
    if not with_gram:
        return ()
    if moments.centred is None:
        return 0, np.zeros((column_block.shape[1],) * 2, moments.mean.dtype)
    return len(column_block), compute_gram_matrix(moments.centred.conj().T)


def _compute_moments_by_columns(
    blocks: Blocks, weights: Array | None, centre: bool, per_column_range: bool, with_gram: bool
) -> Moments:
    """Compute moments on blocks of complete columns, since even one row may exceed the cache."""
    step = functools.partial(
        _compute_column_block_moments, weights, centre, per_column_range, with_gram
    )
    column_blocks, gram = blocks.transpose(), None
    if with_gram:
        table = np.empty((7, blocks.shape[1]), blocks.working_dtype).T
        gram_column_count, gram = column_blocks.reduce_blocks(
            step, table, product_width=blocks.shape[0]
        )
        gram = gram if gram_column_count == len(table) else None
    else:
        (table,) = blocks.gather_outputs(
            column_blocks.map_blocks(step, [((7,), blocks.working_dtype)])
        )
    shift, mean, residual = table.T[:3].copy()
    unit, sum_squares, variance, missing = table.T[3:].real.copy()
    complete_count = int(compute_complete_mask(blocks).sum()) if missing.any() else blocks.shape[0]
    centring = Centring(shift, None if (unit == 1).all() else unit)
    significant_residual = residual if residual.any() else None
    return Moments(
        centring, mean, significant_residual, sum_squares, variance, missing, complete_count, gram
    )


def compute_wide_moments(blocks: ArrayBlocks) -> Moments:
    """Compute the moments, with the Gram matrix of the centred rows if they are all finite."""
    try:
        return _compute_moments_by_columns(
            blocks, None, centre=True, per_column_range=False, with_gram=True
        )
    except _InfiniteValueError:
        raise make_infinity_error(blocks) from None


def compute_moments(
    blocks: Blocks,
    weights: Array | None = None,
    *,
    centre: bool = True,
    per_column_range: bool = False,
    with_gram: bool = False,
) -> Moments:
    """Compute column moments, rescaling columns whose squares would overflow or underflow.

    ``per_column_range`` applies the range test to every column, however small relative to the
    others. Pass it if the columns will be rescaled.
    """
    row_count, column_count = blocks.shape
    try:
        if (
            column_count > max(row_count, 1024)
            and not with_gram
            and blocks.get_single_block() is None
        ):
            return _compute_moments_by_columns(
                blocks, weights, centre, per_column_range, with_gram=False
            )
        return _compute_moments_by_rows(blocks, weights, centre, per_column_range, with_gram)
    except _InfiniteValueError:
        raise make_infinity_error(blocks) from None
