"""MATLAB's rules for signs, null components and explained variance."""

import functools
import math
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, get_epsilon, is_single
from matpca._kernel.blocks import BLOCK_ELEMENTS, ArrayBlocks, Buffers, Totals

# Magnitudes within this relative distance are tied. Rounding in the data perturbs an eigenvector by
# eps divided by its eigenvalue gap.
_TIE_TOLERANCE_DOUBLE, _TIE_TOLERANCE_SINGLE = 1e-9, 2e-5
# Up to this many elements, pure Python is faster than NumPy calls.
_MAX_PURE_PYTHON_ELEMENTS = 144
# Data computed in single precision has errors of up to 32 eps. This is that error as a variance.
_NULL_VARIANCE_RATIO_SINGLE = (32 * 2.0**-23) ** 2


def _compute_block_extremes(block: Array, _: Buffers) -> Totals:
    return block.max(axis=0), -block.min(axis=0)


def _multiply_block(signs: Array, block: Array, _: Buffers, out: Array) -> None:
    np.multiply(block, signs, out=out)


def _find_peak_indices(matrix: Array, tie_tolerance: float) -> tuple[Array, Array]:
    """Return the index of each column's first entry that ties for the largest magnitude."""
    magnitudes = np.abs(matrix)
    peak_indices = (magnitudes >= np.maximum.reduce(magnitudes) * (1 - tie_tolerance)).argmax(
        axis=0
    )
    return peak_indices, np.arange(len(peak_indices))


def _compute_real_signs(coeff: Array, tie_tolerance: float) -> Array:
    if coeff.size <= _MAX_PURE_PYTHON_ELEMENTS:
        signs = []
        for column in coeff.T.tolist():
            column.sort()
            peak_difference, value_range = column[-1] + column[0], column[-1] - column[0]
            if abs(peak_difference) <= tie_tolerance * value_range:
                break
            signs.append(1.0 if peak_difference > 0 else -1.0)
        else:
            return np.array(signs)
    if coeff.size <= BLOCK_ELEMENTS:
        return np.asarray(np.copysign(1.0, coeff[_find_peak_indices(coeff, tie_tolerance)]))
    maxima, negated_minima = ArrayBlocks(coeff).reduce_blocks(
        _compute_block_extremes, combine=np.maximum
    )
    column_signs: Array = np.where(maxima < negated_minima, -1.0, 1.0)
    is_tied = np.abs(maxima - negated_minima) <= tie_tolerance * np.maximum(maxima, negated_minima)
    tied_columns = coeff[:, is_tied]
    column_signs[is_tied] = np.copysign(
        1.0, tied_columns[_find_peak_indices(tied_columns, tie_tolerance)]
    )
    return column_signs


def apply_sign_convention(
    coeff: Array, dtype: np.dtype[Any], out: Array | None = None
) -> tuple[Array, Array]:
    """Return ``coeff`` with each column's largest entry positive, and the factors applied.

    Among tied entries the first decides. ``dtype`` is the precision of the original data.
    """
    tie_tolerance = _TIE_TOLERANCE_SINGLE if is_single(dtype) else _TIE_TOLERANCE_DOUBLE
    if coeff.dtype.kind == "c":
        peak_indices = _find_peak_indices(coeff, tie_tolerance)
        phases = np.exp(-1j * np.angle(coeff[peak_indices]))
        signed = np.multiply(coeff, phases, out=out)
        signed.imag[peak_indices] = 0
        return signed, phases
    signs = _compute_real_signs(coeff, tie_tolerance)
    if out is None:
        return coeff * signs, signs
    ArrayBlocks(coeff).reduce_blocks(functools.partial(_multiply_block, signs), out)
    return out, signs


def compute_null_threshold(
    largest_variance: float, dof: int, column_count: int, dtype: np.dtype[Any]
) -> float:
    """Return the variance at or below which a component is null relative to the largest."""
    threshold = max(dof, column_count) * math.ulp(largest_variance)
    # The single-precision term omits dof: with 10⁶ rows it would discard everything below λ₁/10.
    return (
        max(threshold, _NULL_VARIANCE_RATIO_SINGLE * largest_variance)
        if is_single(dtype)
        else threshold
    )


def compute_numerical_rank(
    variances: Array, dof: int, column_count: int, dtype: np.dtype[Any]
) -> int:
    """Count the descending ``variances`` that are not null."""
    if len(variances) == 0:
        return 0
    return int(
        np.count_nonzero(
            variances > compute_null_threshold(float(variances[0]), dof, column_count, dtype)
        )
    )


def compute_explained_percent(variances: Array) -> Array:
    """Return each variance as a percentage of the sum; NaN if the sum is zero, as in MATLAB."""
    percentages: Array = variances / (math.fsum(variances.tolist()) / 100)
    return percentages


def count_components_to_reach(variances: Array, percent: float) -> int:
    """Count the leading components needed to reach ``percent``: at least 1, and all at 100."""
    if percent == 100 or len(variances) == 0:
        return len(variances)
    cumulative = variances.cumsum(dtype=np.float64)
    # The tolerance keeps rounding from rejecting a sum that equals ``percent`` exactly.
    tolerance = 8 * get_epsilon(variances.dtype)
    return int((cumulative >= float(cumulative[-1]) * percent / 100 * (1 - tolerance)).argmax()) + 1
