"""Moments of a sparse matrix, and products with it, in time proportional to its nonzeros.

Centring would densify the matrix, so the mean is kept as a separate rank-one term. This causes no
cancellation in a column with density at most 1/2, whose mean is below its standard deviation.
Denser columns are centred explicitly, which at most doubles their nonzeros.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import BLOCK_ELEMENTS
from matpca._kernel.moments import centre_block, compute_gram_matrix, shift_gram_origin
from matpca._kernel.threads import PartitionPlan, run_partitions
from matpca._kernel.types import Centring, Moments


class SparseOperand(NamedTuple):
    """An `Operand` that equals ``entries − row_vector·column_vectorᵀ``."""

    entries: Any
    row_vector: Array
    column_vector: Array

    def scale_columns(self, factor: Array | None) -> SparseOperand:
        if factor is None:
            return self
        return SparseOperand(
            self.entries.multiply(factor).tocsr(), self.row_vector, self.column_vector * factor
        )

    def transpose(self) -> Self:
        return type(self)(self.entries.T.tocsr(), self.column_vector, self.row_vector)

    def multiply_basis(self, basis: Array, rows: slice | None = None) -> Array:
        entries, row_vector = (self.entries[rows], self.row_vector[rows]) if rows else self[:2]
        product: Array = entries @ basis
        product -= np.multiply.outer(row_vector, self.column_vector @ basis)
        return product

    def apply_gram(self, basis: Array) -> Array:
        """Return Aᵀ·A·basis."""
        product = self.multiply_basis(basis)
        image: Array = self.entries.T @ product
        image -= np.multiply.outer(self.column_vector, self.row_vector @ product)
        return image

    def make_parallel_product(self, plan: PartitionPlan) -> Callable[[Array], Array]:
        """Return `apply_gram` over row partitions, if the matrix is large enough for threads."""
        if self.entries.nnz < BLOCK_ELEMENTS * plan.partition_count:
            return self.apply_gram
        boundaries = np.linspace(0, len(self.row_vector), plan.partition_count + 1).astype(int)
        row_slices = itertools.starmap(slice, itertools.pairwise(boundaries))
        operands = [
            SparseOperand(self.entries[row_slice], self.row_vector[row_slice], self.column_vector)
            for row_slice in row_slices
        ]
        return lambda basis: np.add.reduce(
            run_partitions(
                lambda partition_index, _: operands[partition_index].apply_gram(basis), plan
            )
        )

    def compute_gram(self, basis: Array | None = None) -> Array:
        if basis is None:
            gram: Array = (self.entries.T @ self.entries).toarray()
            shift_gram_origin(
                gram,
                self.entries.T @ self.row_vector,
                float(self.row_vector @ self.row_vector),
                self.column_vector,
            )
            return gram
        vector_count = basis.shape[1]
        gram = np.zeros((vector_count, vector_count))
        block_row_count = max(1024, BLOCK_ELEMENTS // vector_count)
        for start in range(0, len(self.row_vector), block_row_count):
            gram += compute_gram_matrix(
                self.multiply_basis(basis, slice(start, start + block_row_count))
            )
        return gram


def compute_sparse_moments(matrix: Any, centre: bool) -> tuple[Moments, SparseOperand] | None:
    """Return the moments of a CSR matrix, and the centred matrix as an operand.

    Return None if it has missing, complex or extreme values, which need dense blocks.
    """
    from scipy.sparse import coo_array

    row_count, column_count = matrix.shape
    magnitudes = np.abs(matrix.data, dtype=None if matrix.dtype.kind == "c" else float)
    is_in_range = (magnitudes == 0) | ((magnitudes > 1e-80) & (magnitudes < 1e80))
    if matrix.dtype.kind == "c" or not (is_in_range.all() and magnitudes.any()):
        return None
    original = entries = matrix.astype(float, copy=False)
    subtracted_mean = np.zeros(column_count)
    dense_columns = np.flatnonzero(
        np.bincount(matrix.indices, minlength=column_count) > row_count / 2
    )
    if len(dense_columns):
        centred, first_row, offset = centre_block(entries[:, dense_columns].toarray())
        subtracted_mean[dense_columns] = first_row + offset
        indices = (
            np.repeat(np.arange(row_count), len(dense_columns)),
            np.tile(dense_columns, row_count),
        )
        centred_entries = coo_array((centred.ravel(), indices), matrix.shape)
        entries = (
            entries.multiply(~np.isin(np.arange(column_count), dense_columns)) + centred_entries
        ).tocsr()
    remaining_mean = np.bincount(entries.indices, entries.data, column_count) / row_count
    squares = (
        np.bincount(entries.indices, entries.data**2, column_count) - row_count * remaining_mean**2
    )
    squares, mean = np.maximum(squares, 0), subtracted_mean + remaining_mean
    variance, shift = squares / (row_count - 1), mean
    if not centre:
        squares, entries = squares + row_count * mean**2, original
        shift = remaining_mean = np.zeros(column_count)
    moments = Moments(
        Centring(shift), mean, None, squares, variance, np.zeros(column_count), row_count
    )
    return moments, SparseOperand(entries, np.ones(row_count), remaining_mean)
