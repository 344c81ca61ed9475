"""Eigenpairs of a Gram matrix, with the accuracy of an SVD of the data behind it.

``eigh`` has an absolute error of about eps·λ₁. Eigenvalues above 1e-4·λ₁ are therefore accepted:
their square roots are accurate to 50·eps·σ₁. The rest span a subspace, whose Gram matrix is
decomposed recursively. That smaller matrix is computed from the previous one unless this causes
cancellation, in which case it is computed by another pass over the data. After one such pass the
columns are nearly orthogonal, so a second is rarely needed.
"""

from collections.abc import Callable

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.moments import compute_squared_magnitudes

ACCURATE_RATIO = 1e-4
# After the first level, a ratio of 1e-8 would still meet 50·eps·σ₁. A smaller ratio saves large
# problems one or two ``eigh`` calls. Small problems keep ACCURATE_RATIO, which gives better
# relative accuracy at negligible cost.
_DEEP_ACCURATE_RATIO, _LARGE_ORDER = 1e-7, 256
EPS = float(np.finfo(float).eps)
# Rounding in sums below this fraction of λ₁ changes no singular value by 2e-15·σ₁.
_NEGLIGIBLE_RATIO = 1e-14


def compute_descending_eigh(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def compute_eigenpairs(
    gram: Array, pair_count: int, recompute_gram: Callable[[Array], Array] | None = None
) -> tuple[Array, Array]:
    """Return the ``pair_count`` largest eigenvalues, descending, and their eigenvectors.

    ``recompute_gram(basis)`` returns the Gram matrix of the data times ``basis``. Without it,
    ``gram`` is treated as exact. Rounding may make a null eigenvalue slightly negative.
    """
    values, vectors = compute_descending_eigh(gram)
    if values[pair_count - 1] > ACCURATE_RATIO * values[0]:
        return values[:pair_count], np.ascontiguousarray(vectors[:, :pair_count])
    # The magnitude of the terms summed into each diagonal entry.
    term_magnitudes = np.abs(gram.diagonal())
    rotation, accepted_count, largest = vectors, 0, values[0]
    while values[accepted_count] > EPS**2 * abs(largest):
        ratio = (
            _DEEP_ACCURATE_RATIO
            if accepted_count and len(values) > _LARGE_ORDER
            else ACCURATE_RATIO
        )
        new_count = int(np.count_nonzero(values[accepted_count:] > ratio * values[accepted_count]))
        accepted_count += new_count
        if accepted_count >= pair_count:
            break
        remaining_rotation = np.ascontiguousarray(rotation[:, new_count:])
        basis = vectors[:, accepted_count:].copy()
        term_magnitudes = term_magnitudes @ compute_squared_magnitudes(remaining_rotation)
        has_cancellation = (values[accepted_count:] < ACCURATE_RATIO * term_magnitudes) & (
            term_magnitudes > _NEGLIGIBLE_RATIO * largest
        )
        if recompute_gram is not None and np.count_nonzero(has_cancellation):
            gram = recompute_gram(basis)
            term_magnitudes = np.abs(gram.diagonal())
        else:
            gram = remaining_rotation.conj().T @ (gram @ remaining_rotation)
        values[accepted_count:], rotation = compute_descending_eigh(gram)
        vectors[:, accepted_count:] = basis @ np.ascontiguousarray(rotation)
    order = (-values).argsort(kind="stable")[:pair_count]
    return values[order], vectors.take(order, axis=1)
