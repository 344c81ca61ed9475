"""Make columns orthonormal, and extend them to a larger basis."""

import functools

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import ArrayBlocks, Buffers, Totals
from matpca._kernel.threads import configure_blas_threads


def _compute_block_overlaps(start: int, block: Array, _: Buffers) -> Totals:
    return (block.conj().T @ block[:, start:],)


def _update_block(transform: Array, block: Array, buffers: Buffers) -> None:
    block[:, -transform.shape[1] :] = buffers.multiply_matrices(block, transform)


def orthonormalise_columns(vectors: Array, start: int) -> None:
    """Orthonormalise ``vectors`` in place. The first ``start`` columns are already orthonormal."""
    with configure_blas_threads(vectors.shape[1]):
        _apply_cholesky_qr(vectors, start)


def _apply_cholesky_qr(vectors: Array, start: int) -> None:
    blocks, vector_count = ArrayBlocks(vectors), vectors.shape[1]
    identity = np.eye(vector_count - start)
    for _ in range(3):
        (overlaps,) = blocks.reduce_blocks(
            functools.partial(_compute_block_overlaps, start), product_width=vector_count
        )
        earlier = overlaps[:start]
        remaining = overlaps[start:] - earlier.conj().T @ earlier
        distance = np.linalg.norm(remaining - identity, 1)
        if distance < 1e-7:  # The inverse Cholesky factor, to first order.
            inverse = identity - np.triu(remaining - identity) / (1 + identity)
        else:
            try:
                inverse = np.linalg.inv(np.linalg.cholesky(remaining)).conj().T
            except np.linalg.LinAlgError:
                break
        transform = np.vstack([-earlier @ inverse, inverse])
        blocks.reduce_blocks(
            functools.partial(_update_block, transform), product_width=vector_count
        )
        if distance < 0.9:  # Well conditioned, so one iteration is sufficient.
            return
    basis, r_factor = np.linalg.qr(vectors)
    vectors[:] = basis * np.where(r_factor.diagonal().real < 0, -1, 1)


def compute_polar_factor(matrix: Array) -> tuple[Array, float]:
    """Return the nearest matrix with orthonormal columns, and the sum of the singular values."""
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right, float(singular_values.sum())


def extend_basis(vectors: Array, vector_count: int) -> Array:
    """Append orthonormal columns to the orthonormal ``vectors``, to ``vector_count`` in total."""
    length, known_count = vectors.shape
    if 2 * vector_count > length:
        basis: Array = np.linalg.qr(vectors, mode="complete")[0][:, :vector_count]
    else:
        basis = np.linalg.qr(np.pad(vectors, ((0, 0), (0, vector_count - known_count))))[0]
    basis[:, :known_count] = vectors
    return basis
