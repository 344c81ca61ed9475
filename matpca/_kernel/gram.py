"""Products with the centred and scaled matrix, which is never materialised."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError, format_column_name
from matpca._kernel.blocks import Blocks, Buffers, Totals
from matpca._kernel.moments import compute_gram_matrix
from matpca._kernel.nonfinite import compute_complete_mask, find_incomplete_rows
from matpca._kernel.scaling import scale_gram, scale_rows
from matpca._kernel.types import Centring, Decomposition, Moments

type Loader = Callable[..., Array]


def _load_rows(
    centring: Centring,
    residual: Array | None,
    has_missing: bool,
    block: Array,
    buffers: Buffers,
    sqrt_weights: Array | None,
) -> Array:
    loaded = centring.load_block(block, buffers)
    if residual is not None:
        loaded -= residual
    if has_missing:
        loaded[find_incomplete_rows(loaded)] = 0
    if sqrt_weights is not None:
        loaded *= sqrt_weights[:, None]
    return loaded


def _load_columns(
    complete_mask: Array | None,
    sqrt_weights: Array | None,
    block: Array,
    buffers: Buffers,
    shift: Array,
    unit: Array | None,
    residual: Array | None,
    factor: Array | None,
) -> Array:
    if complete_mask is not None:
        block = block[:, complete_mask]
    loaded = buffers.get_array("loaded", block.shape, shift.dtype)
    if unit is not None:
        block = np.multiply(block, unit[:, None], out=loaded)
    np.subtract(block, shift[:, None], out=loaded)
    if residual is not None:
        loaded -= residual[:, None]
    if factor is not None:
        loaded *= factor[:, None]
    if sqrt_weights is not None:
        loaded *= sqrt_weights
    return np.conjugate(loaded, out=loaded) if loaded.dtype.kind == "c" else loaded


def _load_unchanged(block: Array, _: Buffers) -> Array:
    return block


def _compute_block_gram(
    load_block: Loader, basis: Array | None, block: Array, buffers: Buffers, *aligned: Array
) -> Totals:
    loaded = load_block(block, buffers, *aligned)
    return (
        compute_gram_matrix(loaded if basis is None else buffers.multiply_matrices(loaded, basis)),
    )


def _apply_block_gram(
    load_block: Loader, basis: Array, block: Array, buffers: Buffers, *aligned: Array
) -> Totals:
    loaded = load_block(block, buffers, *aligned)
    return (buffers.multiply_matrices(loaded, basis).conj().T @ loaded,)


def _multiply_block(
    load_block: Loader, basis: Array, block: Array, buffers: Buffers, *arrays: Array
) -> None:
    np.matmul(load_block(block, buffers, *arrays[:-1]), basis, out=arrays[-1])


class BlockOperand(NamedTuple):
    """An `Operand` whose blocks are ``load_block(block)``, with columns scaled by ``factor``."""

    blocks: Blocks
    load_block: Loader = _load_unchanged
    aligned: tuple[Array | None, ...] = ()
    factor: Array | None = None

    def compute_gram(self, basis: Array | None = None) -> Array:
        scaled = None if basis is None else scale_rows(basis, self.factor)
        step = functools.partial(_compute_block_gram, self.load_block, scaled)
        product_width = self.blocks.shape[1] if basis is None else basis.shape[1]
        gram: Array = self.blocks.reduce_blocks(step, *self.aligned, product_width=product_width)[0]
        return scale_gram(gram, self.factor) if basis is None else gram

    def multiply_basis(self, basis: Array) -> Array:
        step = functools.partial(_multiply_block, self.load_block, scale_rows(basis, self.factor))
        blocks, vector_count = self.blocks, basis.shape[1]
        output = (vector_count,), blocks.working_dtype
        return blocks.gather_outputs(
            blocks.map_blocks(step, [output], *self.aligned, product_width=vector_count)
        )[0]

    def apply_gram(self, basis: Array) -> Array:
        """Return Aᴴ·A·basis."""
        step = functools.partial(_apply_block_gram, self.load_block, scale_rows(basis, self.factor))
        (image,) = self.blocks.reduce_blocks(step, *self.aligned, product_width=basis.shape[1])
        return scale_rows(image.conj().T, self.factor)


def make_tall_operand(
    blocks: Blocks, moments: Moments, sqrt_weights: Array | None, factor: Array | None
) -> BlockOperand:
    """Build the operand A = the centred data, with zeros in its incomplete rows."""
    has_missing = moments.complete_count < blocks.shape[0]
    load_block = functools.partial(_load_rows, moments.centring, moments.residual, has_missing)
    return BlockOperand(blocks, load_block, (sqrt_weights,), factor)


def make_wide_operand(
    blocks: Blocks, moments: Moments, sqrt_weights: Array | None, factor: Array | None
) -> BlockOperand:
    """Build the operand A = the adjoint of the centred complete rows."""
    complete_mask = (
        compute_complete_mask(blocks) if moments.complete_count < blocks.shape[0] else None
    )
    if complete_mask is not None and sqrt_weights is not None:
        sqrt_weights = sqrt_weights[complete_mask]
    load_block = functools.partial(_load_columns, complete_mask, sqrt_weights)
    return BlockOperand(
        blocks.transpose(), load_block, (*moments.centring, moments.residual, factor)
    )


def compute_column_gram(decomposition: Decomposition) -> Array:
    """Return the p×p Gram matrix of the decomposed data, for complete, unweighted rows."""
    if decomposition.gram is not None:
        return decomposition.gram
    return BlockOperand(
        decomposition.blocks, decomposition.centring.load_block, (), decomposition.scaling.factor
    ).compute_gram()


def _sum_block_pairs(
    centring: Centring, block: Array, buffers: Buffers, sqrt_weights: Array | None
) -> Totals:
    loaded = centring.load_block(block, buffers)
    incomplete = find_incomplete_rows(loaded)
    missing = np.isnan(loaded)
    np.copyto(loaded, 0, where=missing)
    if sqrt_weights is not None:
        loaded *= sqrt_weights[:, None]
    present = (~missing[incomplete]).astype(np.float32)  # Exact: blocks have under 2²⁴ rows.
    pair_counts = (present.T @ present).astype(float) + (len(block) - len(incomplete))
    return compute_gram_matrix(loaded), pair_counts


def compute_pairwise_covariance(
    blocks: Blocks, centring: Centring, sqrt_weights: Array | None, centre: bool
) -> Array:
    """Compute each covariance from all rows in which both of its columns are present."""
    step = functools.partial(_sum_block_pairs, centring)
    products, pair_counts = blocks.reduce_blocks(step, sqrt_weights, product_width=blocks.shape[1])
    if pair_counts.min() <= centre:
        first, second = np.argwhere(pair_counts <= centre)[0].tolist()
        raise MatpcaError(
            "matpca:TooFewPairs",
            f"{format_column_name(blocks.name, first)} and "
            f"{format_column_name(blocks.name, second)} share {pair_counts[first, second]:.0f} "
            "rows, too few for a covariance; drop one of them.",
        )
    covariance: Array = products / (pair_counts - centre)
    return covariance
