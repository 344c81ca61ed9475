"""Sums of products about the means, from which covariances and correlations are computed."""

import functools
from typing import Any, Literal, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import BLOCK_ELEMENTS, Blocks, Buffers, Totals
from matpca._kernel.moments import compute_moments, compute_squared_magnitudes
from matpca._kernel.nonfinite import compute_complete_mask
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import Centring

# The rows used for a pair of columns: all, so that NaN propagates; those complete in every column;
# or those complete in both.
type RowRule = Literal["all", "complete", "pairwise"]

# A pair is summed again if centring cancelled all but this fraction of its sum of squares.
_MIN_REMAINING_FRACTION = 1e-3


class Scatter(NamedTuple):
    """Totals for each pair of a left and a right column. All broadcast against ``products``."""

    products: Array
    left_squares: Array
    right_squares: Array
    counts: Any  # The row counts, or their total weights.
    symmetric: bool
    unit: Array | None = None  # The power-of-two column scales of a symmetric scatter.

    def to_covariance(self, divide_by_n: bool) -> Array:
        # One row gives 0, and zero rows give NaN.
        divisors = self.counts - (not divide_by_n) * (self.counts > 1)
        covariance = self.products / divisors
        if self.unit is not None:
            covariance = covariance / self.unit / self.unit[:, None]
        return _symmetrise_matrix(covariance)

    def to_correlation(self) -> Array:
        correlation: Array = self.products / np.sqrt(self.left_squares)
        correlation /= np.sqrt(self.right_squares)
        # Rounding can give a constant column a tiny nonzero product.
        correlation[np.isinf(correlation)] = np.nan
        if self.symmetric:
            correlation = _symmetrise_matrix(correlation)
            correlation.flat[:: len(correlation) + 1] = correlation.diagonal() * 0 + 1  # Or NaN.
        if correlation.dtype.kind == "c":
            correlation /= np.fmax(np.abs(correlation), 1)
            return correlation
        return correlation.clip(-1, 1, out=correlation)


def _symmetrise_matrix(matrix: Array) -> Array:
    matrix *= 0.5
    symmetric: Array = matrix + matrix.T.conj()
    return symmetric


def compute_scatter(blocks: Blocks, rule: RowRule, weights: Array | None = None) -> Scatter:
    """Compute the scatter of every pair of columns."""
    row_count, column_count = blocks.shape
    moments = compute_moments(blocks, weights, per_column_range=True, with_gram=True)
    if moments.complete_count < row_count:
        if rule != "complete":
            scatter = _sum_products(
                blocks, moments.centring, None, moments.centring, rule == "pairwise", weights
            )
            return scatter._replace(unit=moments.centring.unit)
        complete_weights = compute_complete_mask(blocks).astype(float)
        weights = complete_weights if weights is None else complete_weights * weights
        if not weights.any():
            undefined = np.full((column_count, column_count), np.nan)
            return Scatter(undefined, undefined, undefined, 0, True)
        moments = compute_moments(blocks, weights, per_column_range=True, with_gram=True)
    assert moments.gram is not None
    total_weight = row_count if weights is None else weights.sum()
    squares = moments.sum_squares
    return Scatter(
        moments.gram, squares[:, None], squares, total_weight, True, moments.centring.unit
    )


def compute_cross_scatter(
    left: Blocks, right: Array, pairwise: bool, weights: Array | None
) -> Scatter:
    """Compute the scatter of every column of ``left`` with every column of ``right``."""
    x, y = (
        compute_moments(blocks, weights, per_column_range=True)
        for blocks in (left, as_blocks(right, "Y"))
    )
    if x.centred is not None and y.centred is not None:
        products = x.centred.T.conj() @ y.centred
        return Scatter(products, x.sum_squares[:, None], y.sum_squares, len(right), symmetric=False)
    return _sum_products(left, x.centring, right, y.centring, pairwise, weights)


def _load_weighted_block(
    centring: Centring, pairwise: bool, block: Array, buffers: Buffers, sqrt_weights: Array | None
) -> tuple[Array, Array]:
    """Return the centred block, and the square-root weight of each element or of each row."""
    loaded = centring.load_block(block, buffers)
    present = np.ones((len(block), 1))
    if pairwise:
        missing = np.isnan(loaded)
        np.copyto(loaded, 0, where=missing)
        present = (~missing).astype(float)
    if sqrt_weights is not None:
        loaded *= sqrt_weights[:, None]
        present *= sqrt_weights[:, None]
    return loaded, present


def _sum_block_products(
    centrings: tuple[Centring, Centring],
    pairwise: bool,
    block: Array,
    buffers: Buffers,
    other: Array | None,
    sqrt_weights: Array | None,
) -> Totals:
    x, x_present = y, y_present = _load_weighted_block(
        centrings[0], pairwise, block, buffers, sqrt_weights
    )
    if other is not None:
        y, y_present = _load_weighted_block(
            centrings[1], pairwise, other, Buffers(buffers.order), sqrt_weights
        )
    # Each value includes the square root of its weight, so its square is already weighted.
    mask_x, mask_y = (
        (x_present, y_present) if sqrt_weights is None else (np.sign(x_present), np.sign(y_present))
    )
    totals = (
        x.T.conj() @ y,
        x_present.T @ y_present,
        x.T @ y_present,
        compute_squared_magnitudes(x).T @ mask_y,
    )
    return (
        totals
        if other is None
        else (*totals, y.T @ x_present, compute_squared_magnitudes(y).T @ mask_x)
    )


def _sum_products(
    left: Blocks,
    left_centring: Centring,
    right: Array | None,
    right_centring: Centring,
    pairwise: bool,
    weights: Array | None,
) -> Scatter:
    """Sum about the column means, then shift each pair to the means of its common rows."""
    step = functools.partial(_sum_block_products, (left_centring, right_centring), pairwise)
    sqrt_weights = None if weights is None else np.sqrt(weights)
    products, counts, *sides = left.reduce_blocks(
        step, right, sqrt_weights, product_width=len(right_centring.shift)
    )
    left_sums, left_raw = sides[:2]
    right_sums, right_raw = (total.T for total in sides[-2:])
    scatter = Scatter(
        products - left_sums.conj() * (right_sums / counts),
        left_raw - compute_squared_magnitudes(left_sums) / counts,
        right_raw - compute_squared_magnitudes(right_sums) / counts,
        counts,
        symmetric=right is None,
    )
    if pairwise:
        has_cancellation = (scatter.left_squares < _MIN_REMAINING_FRACTION * left_raw) | (
            scatter.right_squares < _MIN_REMAINING_FRACTION * right_raw
        )
        other = left.data if right is None else right
        batch_size = max(1, BLOCK_ELEMENTS // left.shape[0])
        for row in np.flatnonzero(has_cancellation.any(axis=1)):
            x = _read_columns(left.data, left_centring, np.array([row]))
            right_indices = np.flatnonzero(has_cancellation[row])
            for batch_indices in np.array_split(
                right_indices, -(-len(right_indices) // batch_size)
            ):
                exact = _sum_pair_products(
                    x, _read_columns(other, right_centring, batch_indices), weights
                )
                for total, values in zip(scatter[:3], exact, strict=True):
                    total[row, batch_indices] = values
    return scatter


def _read_columns(data: Any, centring: Centring, indices: Array) -> Array:
    columns = np.asarray(data[:, indices]).astype(centring.shift.dtype)
    return columns if centring.unit is None else columns * centring.unit[indices]


def _sum_pair_products(x: Array, others: Array, weights: Array | None) -> tuple[Array, ...]:
    """Sum products and squares of one column with several, centring each pair on its rows."""
    is_missing = np.isnan(x) | np.isnan(others)
    pairs = np.hstack([np.where(is_missing, np.nan, x), np.where(is_missing, np.nan, others)])
    pairs -= compute_moments(as_blocks(pairs), weights, per_column_range=True).mean
    first, second = np.hsplit(np.nan_to_num(pairs, copy=False), 2)
    row_weights = np.ones(len(x)) if weights is None else weights
    terms = (
        first.conj() * second,
        compute_squared_magnitudes(first),
        compute_squared_magnitudes(second),
    )
    return tuple(row_weights @ values for values in terms)
