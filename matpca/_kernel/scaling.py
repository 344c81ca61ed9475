"""Scale columns: by powers of two, by variable weights, and to standard scores."""

import functools
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, get_result_dtype
from matpca._calling.errors import MatpcaError, format_column_name
from matpca._kernel.blocks import Blocks, Buffers, broadcast_row
from matpca._kernel.types import Centring, Moments, PcaSpec, Scaling

# Sums of squares in this range neither overflow nor underflow in later computations.
SAFE_SQUARES_RANGE = (1e-200, 1e200)


def round_to_power_of_two(magnitudes: Any) -> Any:
    """Return a power of two near each magnitude. Division by it is exact."""
    return np.ldexp(1.0, np.minimum(np.maximum(np.frexp(magnitudes)[1], -1000), 1022))


def scale_to_unit_magnitude(matrix: Array) -> tuple[Array, float]:
    """Divide ``matrix`` by a power of two near its largest entry. Return it and the divisor."""
    magnitude = round_to_power_of_two(float(np.abs(matrix).max()))
    return matrix / magnitude, float(magnitude)


def compute_deviations(
    moments: Moments, row_count: int, divide_by_n: bool, skip_missing: bool
) -> Array:
    """Return each unweighted column's standard deviation, in the units of ``moments.centring``.

    The divisor is n if ``divide_by_n``, else n − 1. A column with a NaN gives NaN unless
    ``skip_missing``.
    """
    if moments.complete_count == row_count:
        return np.asarray(np.sqrt(moments.sum_squares / max(1, row_count - (not divide_by_n))))
    present_counts = row_count - moments.missing_counts
    deviations = np.sqrt(moments.sum_squares / np.maximum(1, present_counts - (not divide_by_n)))
    return np.asarray(
        np.where(
            present_counts > 0 if skip_missing else present_counts == row_count, deviations, np.nan
        )
    )


def _standardise_block(
    centring: Centring,
    residual: Array | None,
    divisor: Array,
    block: Array,
    buffers: Buffers,
    out: Array,
) -> None:
    loaded = centring.load_block(block, buffers)
    if residual is not None:
        loaded -= residual
    broadcast_row(np.divide, loaded, divisor, out)


def standardise_columns(
    blocks: Blocks, moments: Moments, divisor: Array, out: Array | None = None
) -> Any:
    """Divide the centred data by ``divisor``, which is in the units of ``moments.centring``."""
    dtype = get_result_dtype(blocks.data.dtype)
    if out is None and moments.centred is not None:
        return broadcast_row(np.divide, moments.centred, divisor).astype(dtype, copy=False)
    step = functools.partial(_standardise_block, moments.centring, moments.residual, divisor)
    if out is None:
        return blocks.map_blocks(step, [((blocks.shape[1],), dtype)])[0]
    blocks.reduce_blocks(step, out)
    return out


def compute_variable_scale(blocks: Blocks, spec: PcaSpec, moments: Moments) -> Array | None:
    """Return the square roots of the variable weights."""
    if not spec.standardise:
        return spec.scale
    scale: Array = 1 / moments.deviation
    is_valid = np.isfinite(scale) & (scale > 0)
    if not is_valid.all():
        raise MatpcaError(
            "matpca:ConstantColumn",
            f"{format_column_name(blocks.name, int(is_valid.argmin()))} is constant, so it cannot "
            "be scaled by its variance; drop it.",
        )
    return scale


def compute_scaling(blocks: Blocks, spec: PcaSpec, moments: Moments, max_weight: float) -> Scaling:
    """Combine the variable weights and the moments' units, keeping the result in range."""
    scale = compute_variable_scale(blocks, spec, moments)
    if scale is None and moments.centring.unit is None:
        return Scaling(weight=max_weight)
    factor = moments.centring.to_data_units(np.ones(blocks.shape[1]) if scale is None else scale)
    if spec.standardise:
        return Scaling(scale, factor, 1.0, max_weight)
    factor = np.where(moments.sum_squares > 0, factor, 0)
    largest = (factor * np.sqrt(moments.sum_squares / blocks.shape[0])).max()
    if not largest < 1e305:
        raise MatpcaError(
            "matpca:Overflow", f"the scores of {blocks.name} would overflow; scale it down."
        )
    magnitude = (
        1.0 if largest == 0 or 1e-50 < largest < 1e50 else float(round_to_power_of_two(largest))
    )
    return Scaling(scale, factor / magnitude, magnitude, max_weight)


def scale_rows(matrix: Array, factor: Array | None) -> Array:
    return matrix if factor is None else matrix * factor[:, None]


def scale_gram(gram: Array, factor: Array | None) -> Array:
    """Return the Gram matrix of the same columns multiplied by ``factor``."""
    if factor is None:
        return gram
    scaled: Array = gram * factor
    scaled *= factor[:, None]
    return scaled
