"""Leading eigenpairs of a Gram matrix that is available only through its products."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.eigen import ACCURATE_RATIO, EPS, compute_descending_eigh

type GramProduct = Callable[[Array], Array]


def plan_block_lanczos(shape: tuple[int, int], pair_count: int) -> tuple[int, int] | None:
    """Return a block size and pass count costing 1/6 of the full solver; None if too few passes."""
    order, length = sorted(shape)
    block_size = max(16, pair_count + 6)
    # The cost is in multiplications per row of the shorter side. ``eigh`` is much slower than a
    # product.
    full_cost = length * order / 2 + 3.5 * order**2
    pass_count = min(
        int(full_cost / 6 / (length * (2 * block_size + 32))), order // (3 * block_size)
    )
    return (block_size, pass_count) if pass_count >= 5 else None


def solve_by_block_lanczos(
    apply_gram: GramProduct, shape: tuple[int, int], pair_count: int
) -> tuple[Array, Array] | None:
    """Solve for dense data of ``shape``, where each product is a pass over the data.

    Return None if the pairs do not converge within the planned passes, or if an eigenvalue is too
    small to be accurate.
    """
    block_size, pass_count = plan_block_lanczos(shape, pair_count) or (0, 0)
    order = min(shape)
    block = np.linalg.qr(np.random.default_rng(0).standard_normal((order, block_size)))[0]
    basis = images = np.empty((order, 0))
    for _ in range(pass_count):
        image = apply_gram(block)
        basis, images = np.hstack([basis, block]), np.hstack([images, image])
        values, rotation = compute_descending_eigh(basis.conj().T @ images)
        if not values[0] > 0:
            return None
        values, rotation = values[:pair_count], rotation[:, :pair_count].copy()
        vectors = basis @ rotation
        residuals = np.linalg.norm((images @ rotation - vectors * values) / values[0], axis=0)
        if residuals.max() < 100 * EPS:
            return (values, vectors) if values[-1] > ACCURATE_RATIO * values[0] else None
        block = image
        for _ in range(2):  # Orthogonalise twice, since the image may lie nearly in the basis.
            block = np.linalg.qr(block - basis @ (basis.conj().T @ block))[0]
    return None


def _project_out(known_vectors: Array, vectors: Array) -> Array:
    remainder: Array = vectors - known_vectors @ (known_vectors.T @ vectors)
    return remainder


def _solve_deflated(
    apply_gram: GramProduct,
    known_vectors: Array,
    generator: Any,
    pair_count: int,
    tolerance: float = 0,
) -> tuple[Array, Array]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    order = len(known_vectors)
    start = _project_out(known_vectors, generator.standard_normal(order))
    # ARPACK's convergence test is absolute for tiny eigenvalues, so scale them to about 1.
    scale = (
        np.linalg.norm(_project_out(known_vectors, apply_gram(start))) / np.linalg.norm(start)
        or 1.0
    )

    def apply_deflated(vector: Array) -> Array:
        return _project_out(known_vectors, apply_gram(_project_out(known_vectors, vector / scale)))

    operator = LinearOperator((order, order), apply_deflated, dtype=float)
    values, vectors = eigsh(operator, pair_count, v0=start, ncv=2 * pair_count + 30, tol=tolerance)
    sort_order = np.argsort(-values)
    return values[sort_order] * scale, _project_out(known_vectors, vectors[:, sort_order])


def solve_by_arpack(
    apply_gram: GramProduct, order: int, pair_count: int
) -> tuple[Array, Array] | None:
    """Solve for sparse data, where products are cheap. Return None if rank < ``pair_count``.

    The search is repeated in the complement of the accepted vectors. That finds eigenvalues that
    are too small relative to the largest, and copies of a repeated eigenvalue, which a
    single-vector iteration can miss.
    """
    from scipy.sparse.linalg import ArpackError

    values, vectors = np.empty(0), np.empty((order, 0))
    generator = np.random.default_rng(0)
    try:
        while True:
            search = functools.partial(_solve_deflated, apply_gram, vectors, generator)
            if len(values) >= pair_count and search(1, 1e-4)[0][0] <= values[pair_count - 1] * (
                1 + 1e-12
            ):
                return values[:pair_count], vectors[:, :pair_count]
            new_values, new_vectors = search(max(1, pair_count - len(values)))
            if not new_values[0] > 1e-24 * values.max(initial=0):
                return None
            is_accurate = new_values > ACCURATE_RATIO * new_values[0]
            values = np.concatenate([values, new_values[is_accurate]])
            sort_order = np.argsort(-values, kind="stable")
            values = values[sort_order]
            vectors = np.hstack([vectors, new_vectors[:, is_accurate]])[:, sort_order]
    except ArpackError:
        return None
