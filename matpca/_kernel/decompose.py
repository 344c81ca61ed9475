"""Select the fastest exact algorithm for the principal components, and run it."""

import contextlib
import importlib

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError, format_column_name
from matpca._calling.memory import check_memory_limit
from matpca._kernel.blocks import ArrayBlocks, Blocks, OneBlock
from matpca._kernel.eigen import ACCURATE_RATIO, compute_descending_eigh, compute_eigenpairs
from matpca._kernel.gram import (
    BlockOperand,
    compute_pairwise_covariance,
    make_tall_operand,
    make_wide_operand,
)
from matpca._kernel.lanczos import plan_block_lanczos, solve_by_arpack, solve_by_block_lanczos
from matpca._kernel.moments import (
    SingleBlock,
    compute_gram_matrix,
    compute_moments,
    compute_wide_moments,
    load_single_block,
)
from matpca._kernel.nonfinite import make_missing_value_error
from matpca._kernel.scaling import compute_scaling, scale_gram
from matpca._kernel.sparse_blocks import SparseBlocks
from matpca._kernel.sparse_gram import SparseOperand, compute_sparse_moments
from matpca._kernel.threads import configure_blas_threads, limit_blas_threads
from matpca._kernel.types import Centring, Decomposition, Moments, PcaSpec

# Up to this many elements, LAPACK's SVD is faster than refining the Gram matrix's eigenpairs.
MAX_SVD_ELEMENTS = 4000
# Every task of a lazy source returns a p×p matrix: 800 MB at this limit.
MAX_LAZY_COLUMNS = 10_000


def compute_decomposition(blocks: Blocks, spec: PcaSpec) -> Decomposition:
    """Compute the min(dof, p) principal components, or at least ``spec.leading_count``."""
    block, (row_count, column_count) = blocks.get_single_block(), blocks.shape
    is_unweighted = spec.weights is None and spec.scale is None and not spec.standardise
    if block is not None and is_unweighted and (dof := row_count - spec.centre):
        loaded = load_single_block(
            block,
            spec.centre,
            per_column_range=False,
            with_gram=True,
            by_rows=row_count < column_count,
        )
        if loaded is not None:
            return _decompose_single_block(blocks, spec, loaded, dof)
    if not isinstance(blocks, ArrayBlocks) and column_count > MAX_LAZY_COLUMNS:
        raise MatpcaError(
            "matpca:TooManyColumns",
            f"{blocks.name} has {column_count:,} columns, and a Dask array may have "
            f"{MAX_LAZY_COLUMNS:,}; select fewer, or pass an array or a memory map.",
        )
    order = min(row_count, column_count)
    if not _is_partial(blocks, spec):
        _check_gram_memory(order)
    elif isinstance(blocks, SparseBlocks):
        # ARPACK uses SciPy's BLAS, whose threads are limited only if it is already loaded.
        importlib.import_module("scipy.sparse.linalg")
    with configure_blas_threads(order) if block is None else contextlib.nullcontext():
        return _decompose_by_gram(blocks, spec)


def _decompose_single_block(
    blocks: Blocks, spec: PcaSpec, loaded: SingleBlock, dof: int
) -> Decomposition:
    """Solve for one unweighted block, without the stages whose overhead would dominate."""
    centred, first_row, offset, gram, _ = loaded
    assert gram is not None
    row_count, column_count = centred.shape
    mean = first_row + offset
    centring = Centring(mean if spec.centre else np.zeros_like(mean))
    common_fields = blocks, spec, centring, mean, row_count, dof
    if centred.size <= MAX_SVD_ELEMENTS:
        if dof >= column_count:
            values, vectors = compute_descending_eigh(gram)
            if values[-1] > ACCURATE_RATIO * values[0]:
                return Decomposition(*common_fields, values / float(dof), vectors, centred, gram)
        _, singular_values, adjoint = np.linalg.svd(centred, full_matrices=False)
        variances = singular_values[:dof] ** 2 / dof
        return Decomposition(*common_fields, variances, adjoint[:dof].conj().T, centred)
    is_tall = row_count >= column_count
    tall_matrix = centred if is_tall else centred.conj().T
    values, vectors = compute_eigenpairs(
        gram, min(dof, column_count), lambda basis: compute_gram_matrix(tall_matrix @ basis)
    )
    variances = np.maximum(values, 0) / dof
    if is_tall:
        return Decomposition(*common_fields, variances, vectors, centred, gram)
    operand = BlockOperand(OneBlock(tall_matrix))
    return Decomposition(
        *common_fields, variances, None, centred, left_vectors=vectors, operand=operand
    )


def _is_partial(blocks: Blocks, spec: PcaSpec) -> bool:
    """Test whether so few components are requested that an iterative solver may be faster."""
    if not spec.leading_count or spec.pairwise:
        return False
    if isinstance(blocks, SparseBlocks):
        return min(blocks.shape) >= max(400, 8 * spec.leading_count)
    return plan_block_lanczos(blocks.shape, spec.leading_count) is not None


def _check_gram_memory(order: int) -> None:
    if order > 1000:
        remedy = "ask for a few components and at most two outputs, or use fewer variables"
        check_memory_limit("the covariance matrix", (order, order), remedy, copy_count=5)


def _decompose_by_gram(blocks: Blocks, spec: PcaSpec) -> Decomposition:
    """Compute the moments, the scaling, the smaller Gram matrix and its eigenpairs."""
    column_count = blocks.shape[1]
    is_tall, is_partial = blocks.shape[0] >= column_count, _is_partial(blocks, spec)
    max_weight = 1.0 if spec.weights is None else float(spec.weights.max())
    weights = None if spec.weights is None else spec.weights / max_weight
    moments, sparse_operand = _compute_input_moments(
        blocks, spec, weights, with_gram=not is_partial
    )
    scaling = compute_scaling(blocks, spec, moments, max_weight)
    gram = None if moments.gram is None else scale_gram(moments.gram, scaling.factor)
    dof = moments.complete_count - spec.centre
    component_count = min(dof, column_count)
    sqrt_weights = None if weights is None else np.sqrt(weights, out=weights)
    left_vectors = right_vectors = operand = None
    if component_count == 0:
        variances, right_vectors = np.empty(0), np.empty((column_count, 0), blocks.working_dtype)
    elif spec.pairwise and moments.complete_count < blocks.shape[0]:
        _check_gram_memory(column_count)
        covariance = compute_pairwise_covariance(
            blocks, moments.centring, sqrt_weights, spec.centre
        )
        variances, right_vectors = _decompose_covariance(
            scale_gram(covariance, scaling.factor), component_count
        )
    else:
        operand = _make_operand(blocks, moments, sparse_operand, sqrt_weights, scaling.factor)
        component_count = min(component_count, spec.leading_count or component_count)
        # The iterative solver cannot exclude the incomplete rows of wide data.
        is_partial = is_partial and (is_tall or moments.complete_count == blocks.shape[0])
        values, vectors = _solve_eigenproblem(
            operand, gram, blocks.shape, component_count, is_partial
        )
        variances = np.maximum(values, 0) / dof
        left_vectors, right_vectors = (None, vectors) if is_tall else (vectors, None)
    return Decomposition(
        blocks,
        spec,
        moments.centring,
        moments.mean,
        moments.complete_count,
        dof,
        variances,
        right_vectors,
        centred=moments.centred,
        gram=gram if spec.keep_gram and is_tall else None,
        sum_squares=moments.sum_squares,
        scaling=scaling,
        left_vectors=left_vectors,
        operand=operand,
    )


def _compute_input_moments(
    blocks: Blocks, spec: PcaSpec, weights: Array | None, with_gram: bool
) -> tuple[Moments, SparseOperand | None]:
    is_unweighted_sparse = isinstance(blocks, SparseBlocks) and weights is None
    if is_unweighted_sparse and (sparse_result := compute_sparse_moments(blocks.data, spec.centre)):
        return sparse_result
    per_column_range = spec.standardise or spec.scale is not None
    is_tall = blocks.shape[0] >= blocks.shape[1]
    is_centred_unweighted = spec.centre and weights is None
    if (
        with_gram
        and not is_tall
        and is_centred_unweighted
        and not per_column_range
        and isinstance(blocks, ArrayBlocks)
    ):
        moments = compute_wide_moments(blocks)
    else:
        options = {"centre": spec.centre, "per_column_range": per_column_range}
        moments = compute_moments(blocks, weights, **options, with_gram=with_gram and is_tall)
    if spec.missing_value_remedy and moments.complete_count < blocks.shape[0]:
        raise make_missing_value_error(blocks, spec.missing_value_remedy)
    if moments.complete_count == 0:
        most_missing_index = int(moments.missing_counts.argmax())
        raise MatpcaError(
            "matpca:NoCompleteRows",
            f"every row of {blocks.name} has a NaN, and "
            f"{format_column_name(blocks.name, most_missing_index)} has "
            f"{moments.missing_counts[most_missing_index]:.0f}; drop such columns, or use pca's "
            "Algorithm='als'.",
        )
    return moments, None


def _make_operand(
    blocks: Blocks,
    moments: Moments,
    sparse_operand: SparseOperand | None,
    sqrt_weights: Array | None,
    factor: Array | None,
) -> BlockOperand | SparseOperand:
    is_tall = blocks.shape[0] >= blocks.shape[1]
    if sparse_operand is not None:
        scaled = sparse_operand.scale_columns(factor)
        return scaled if is_tall else scaled.transpose()
    if (centred := moments.centred) is not None and (is_tall or factor is None):
        tall_matrix = centred if is_tall else centred.conj().T
        return BlockOperand(OneBlock(tall_matrix), factor=factor)
    make_operand = make_tall_operand if is_tall else make_wide_operand
    return make_operand(blocks, moments, sqrt_weights, factor)


def _solve_eigenproblem(
    operand: BlockOperand | SparseOperand,
    gram: Array | None,
    shape: tuple[int, int],
    component_count: int,
    is_partial: bool,
) -> tuple[Array, Array]:
    order = min(shape)
    if is_partial:
        with limit_blas_threads() as plan:
            if isinstance(operand, SparseOperand):
                leading_pairs = solve_by_arpack(
                    operand.make_parallel_product(plan), order, component_count
                )
            else:
                leading_pairs = solve_by_block_lanczos(operand.apply_gram, shape, component_count)
        if leading_pairs:
            return leading_pairs
    _check_gram_memory(order)
    return compute_eigenpairs(
        operand.compute_gram() if gram is None else gram, component_count, operand.compute_gram
    )


def _decompose_covariance(covariance: Array, component_count: int) -> tuple[Array, Array]:
    values, vectors = compute_eigenpairs(covariance, len(covariance))
    if values[-1] < -10 * len(values) * np.spacing(values[0]):
        raise MatpcaError(
            "matpca:pca:CovarianceNotPSD",
            "the pairwise covariance is not positive semidefinite; use Rows='complete' or "
            "Algorithm='als'.",
        )
    return np.maximum(values[:component_count], 0), vectors[:, :component_count]
