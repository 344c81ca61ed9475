"""The final pass: scores, squared distances, or a reconstruction from leading components."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, get_real_dtype
from matpca._calling.errors import MatpcaError
from matpca._kernel.blocks import Blocks, Buffers, OutputSpec, Step, broadcast_row
from matpca._kernel.moments import compute_squared_magnitudes
from matpca._kernel.nonfinite import find_incomplete_rows, make_infinity_error
from matpca._kernel.types import Centring

# Temporaries of this size stay in cache, and the allocator does not release them between uses.
_CACHE_ELEMENTS = 2**15


def _is_all_finite(block: Array) -> bool:
    """Test finiteness with one dot product. Huge finite values may also give False."""
    elements = block.ravel("K")
    return math.isfinite(abs(elements.dot(elements)))


class Projection(NamedTuple):
    """Scores are the centred data times ``basis``, in multiples of ``magnitude``."""

    centring: Centring
    basis: Array
    magnitude: float = 1.0
    all_finite: bool = False  # If True, the finiteness test is skipped.

    def load_block(self, block: Array, buffers: Buffers) -> tuple[Array, Array | None]:
        """Return the centred block, and the indices of its incomplete rows or None."""
        centring = self.centring
        if block.dtype.kind == "c" and centring.shift.dtype.kind != "c":
            centring = centring._replace(shift=centring.shift.astype(complex))
        loaded = centring.load_block(block, buffers)
        if self.all_finite or _is_all_finite(loaded):
            return loaded, None
        incomplete_rows = find_incomplete_rows(loaded)
        if np.isinf(block[incomplete_rows]).any():
            raise MatpcaError("matpca:NotFinite", "the data contains Inf; replace it with NaN.")
        return loaded, incomplete_rows

    def project_block(
        self, block: Any, buffers: Buffers, out: Array | None = None
    ) -> tuple[Array, Array | None]:
        """Return the block's scores, in ``out`` if it is compatible, and its incomplete rows."""
        if not isinstance(block, np.ndarray):
            return self._project_sparse_block(block), None
        loaded, incomplete_rows = self.load_block(block, buffers)
        if out is not None and (out.shape[1], out.dtype) == (self.basis.shape[1], loaded.dtype):
            return np.matmul(loaded, self.basis, out=out), incomplete_rows
        return buffers.multiply_matrices(loaded, self.basis), incomplete_rows

    def _project_sparse_block(self, block: Any) -> Array:
        """Subtract the mean after the product, except in dense columns, where that would cancel."""
        shift, unit = self.centring
        block = block if unit is None else block.multiply(unit).tocsr()
        is_dense = np.bincount(block.indices, minlength=len(shift)) > block.shape[0] / 2
        basis = np.where(is_dense[:, None], 0, self.basis) if is_dense.any() else self.basis
        product: Array = block @ basis - shift @ basis
        if is_dense.any():
            product += (block[:, is_dense].toarray() - shift[is_dense]) @ self.basis[is_dense]
        return product


def compute_squared_distances(scores: Array, metrics: Sequence[Array]) -> list[Array]:
    """Return each row's Σ score²·metric for each metric. With inverse variances this is T²."""
    if scores.size <= _CACHE_ELEMENTS or not isinstance(scores, np.ndarray):
        squares = compute_squared_magnitudes(scores)
        return [squares.dot(metric) for metric in metrics]
    block_row_count = max(1, _CACHE_ELEMENTS // scores.shape[1])
    distances = [np.empty(len(scores), metric.dtype) for metric in metrics]
    for start in range(0, len(scores), block_row_count):
        squares = compute_squared_magnitudes(scores[start : start + block_row_count])
        for out, metric in zip(distances, metrics, strict=True):
            np.matmul(squares, metric, out=out[start : start + block_row_count])
    return distances


def as_score_outputs(
    product: Array,
    component_count: int,
    output_column_count: int,
    dtype: np.dtype[Any],
    metrics: Sequence[Array],
) -> list[Array]:
    """Convert the full score matrix of one block to the outputs of `project_rows`."""
    distances = compute_squared_distances(product, metrics) if metrics else []
    scores = product if component_count == product.shape[1] else product[:, :component_count].copy()
    if output_column_count > component_count:
        scores = np.pad(scores, ((0, 0), (0, output_column_count - component_count)))
    if dtype == product.dtype:
        return [scores, *distances]
    return [scores.astype(dtype), *(values.astype(get_real_dtype(dtype)) for values in distances)]


def _map_blocks(
    blocks: Blocks, step: Step, outputs: list[OutputSpec], product_width: int
) -> list[Any]:
    try:
        return blocks.map_blocks(step, outputs, product_width=product_width)
    except MatpcaError:
        raise make_infinity_error(blocks) from None  # Locating the element needs a full pass.


def _project_block(
    projection: Projection,
    component_count: int,
    metrics: Sequence[Array],
    block: Array,
    buffers: Buffers,
    scores: Array,
    *distances: Array,
) -> None:
    magnitude = projection.magnitude
    product, incomplete_rows = projection.project_block(
        block, buffers, scores if magnitude == 1 else None
    )
    if metrics:
        for out, values in zip(distances, compute_squared_distances(product, metrics), strict=True):
            out[:] = values
    if product is not scores:
        scores[:, :component_count] = (
            product[:, :component_count]
            if magnitude == 1
            else product[:, :component_count] * magnitude
        )
    if component_count < scores.shape[1]:
        scores[:, component_count:] = 0
    if incomplete_rows is not None:
        for out in (scores, *distances):
            out[incomplete_rows] = np.nan


def project_rows(
    blocks: Blocks,
    projection: Projection,
    component_count: int,
    output_column_count: int,
    dtype: np.dtype[Any],
    metrics: Sequence[Array] = (),
) -> list[Any]:
    """Return the leading scores, zero-padded, followed by `compute_squared_distances`."""
    block, (shift, unit) = blocks.get_single_block(), projection.centring
    if block is not None and block.size <= _CACHE_ELEMENTS and unit is None:
        centred = broadcast_row(np.subtract, block, shift)
        if projection.magnitude == 1 and _is_all_finite(centred):
            return as_score_outputs(
                centred.dot(projection.basis), component_count, output_column_count, dtype, metrics
            )
    outputs: list[OutputSpec] = [((output_column_count,), dtype)]
    outputs += [((), get_real_dtype(dtype))] * len(metrics)
    step = functools.partial(_project_block, projection, component_count, metrics)
    return _map_blocks(blocks.as_product_source(), step, outputs, projection.basis.shape[1])


def _compute_block_distances(
    projection: Projection,
    back_projection: Array,
    inverse_variances: Array,
    scale: Array | None,
    block: Array,
    buffers: Buffers,
    tsquared: Array,
    spe: Array,
) -> None:
    loaded, incomplete_rows = projection.load_block(block, buffers)
    scores = buffers.multiply_matrices(loaded, projection.basis)
    (tsquared[:],) = compute_squared_distances(scores, [inverse_variances])
    loaded -= buffers.multiply_matrices(scores, back_projection, "fitted")
    if scale is not None:
        loaded *= scale
    (spe[:],) = compute_squared_distances(loaded, [np.ones(loaded.shape[1])])
    if incomplete_rows is not None:
        tsquared[incomplete_rows] = spe[incomplete_rows] = np.nan


def compute_model_distances(
    blocks: Blocks,
    projection: Projection,
    loadings: Array,
    inverse_variances: Array,
    scale: Array | None,
    dtype: np.dtype[Any],
) -> list[Any]:
    """Return each row's T² within the components, and the squared norm of its scaled residual."""
    back_projection = np.ascontiguousarray(loadings.conj().T)
    step = functools.partial(
        _compute_block_distances, projection, back_projection, inverse_variances, scale
    )
    return _map_blocks(blocks, step, [((), get_real_dtype(dtype))] * 2, len(back_projection))


def _reconstruct_block(
    projection: Projection | None,
    back_projection: Array,
    mean: Array | None,
    block: Array,
    buffers: Buffers,
    reconstructed: Array,
    residuals: Array | None = None,
) -> None:
    """Reconstruct one block.

    ``back_projection`` is square if it includes the projection. Otherwise its last row may be the
    mean.
    """
    left_operand, incomplete_rows = block, None
    if projection is not None and projection.basis is back_projection:
        left_operand, incomplete_rows = projection.load_block(block, buffers)
    elif projection is not None:
        component_count = projection.basis.shape[1]
        left_operand = buffers.get_array(
            "scores", (len(block), len(back_projection)), np.result_type(block, back_projection)
        )
        scores, incomplete_rows = projection.project_block(block, buffers)
        left_operand[:, :component_count], left_operand[:, component_count:] = scores, 1
    if reconstructed.dtype == np.result_type(left_operand, back_projection):
        product = np.matmul(left_operand, back_projection, out=reconstructed)
    else:
        product = buffers.multiply_matrices(left_operand, back_projection, "reconstructed")
    if incomplete_rows is not None:
        product[incomplete_rows] = np.nan
    if mean is not None:
        broadcast_row(np.add, product, mean, product)
    if residuals is not None:
        np.subtract(block, product, out=residuals)
    if product is not reconstructed:
        reconstructed[...] = product


def reconstruct_rows(
    blocks: Blocks,
    projection: Projection | None,
    loadings: Array,
    mean: Array | None,
    dtype: np.dtype[Any],
    with_residuals: bool = False,
) -> list[Any]:
    """Return scores·loadingsᴴ + mean, followed by the residuals if ``with_residuals``.

    The scores are the blocks under ``projection`` or, if that is None, the blocks themselves.
    """
    column_count, component_count = loadings.shape
    back_projection = np.ascontiguousarray(loadings.conj().T)
    if projection is not None:
        back_projection = (
            back_projection if projection.magnitude == 1 else back_projection * projection.magnitude
        )
        if 2 * component_count > column_count:  # One square product is cheaper than two thin ones.
            back_projection = projection.basis @ back_projection
            projection = projection._replace(basis=back_projection)
        elif mean is not None:  # With a score of 1, the product adds the mean at no cost.
            back_projection, mean = np.concatenate([back_projection, mean[None]]), None
    step = functools.partial(_reconstruct_block, projection, back_projection, mean)
    output: OutputSpec = ((column_count,), dtype)
    return _map_blocks(blocks, step, [output] * (1 + with_residuals), component_count)
