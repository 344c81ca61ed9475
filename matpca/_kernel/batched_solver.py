"""Solve a batch of small positive definite systems.

For small systems, LAPACK's per-call overhead exceeds the arithmetic. Up to 12 unknowns, vectorised
Gauss-Jordan elimination solves all systems at once. They need no pivoting.
"""

import numpy as np

from matpca._calling.arrays import Array

_MAX_UNKNOWNS = 12


def _eliminate_columns(matrices: Array, right_sides: Array, invert: bool) -> tuple[Array, Array]:
    """Return the reduced augmented matrices, with systems along the last axis, and the pivots."""
    system_count, unknown_count = right_sides.shape
    augmented = np.empty((unknown_count, unknown_count + 1, system_count))
    augmented[:, :unknown_count] = matrices.transpose(1, 2, 0)
    augmented[:, unknown_count] = right_sides.T
    pivots = np.empty((unknown_count, system_count))
    for step in range(unknown_count):
        multiples = augmented[:, step].copy()
        pivots[step], multiples[step] = multiples[step], 0
        if invert:  # Reuse the eliminated column for a column of the inverse.
            augmented[:, step] = 0
            augmented[step, step] = 1
        active = augmented if invert else augmented[:, step + 1 :]
        active[step] /= pivots[step]
        active -= multiples[:, None] * active[step]
    return augmented, pivots


def solve_systems(matrices: Array, right_sides: Array) -> Array:
    if right_sides.shape[1] > _MAX_UNKNOWNS:
        return np.linalg.solve(matrices, right_sides[:, :, None])[:, :, 0]
    return _eliminate_columns(matrices, right_sides, invert=False)[0][:, -1].T


def solve_and_invert_systems(matrices: Array, right_sides: Array) -> tuple[Array, Array, Array]:
    """Return the solutions, the inverses and the log-determinants."""
    if right_sides.shape[1] > _MAX_UNKNOWNS:
        inverses = np.linalg.inv(matrices)
        return (
            np.einsum("ijk,ik->ij", inverses, right_sides),
            inverses,
            np.linalg.slogdet(matrices)[1],
        )
    augmented, pivots = _eliminate_columns(matrices, right_sides, invert=True)
    return (
        augmented[:, -1].T,
        augmented[:, :-1].transpose(2, 0, 1),
        np.log(np.abs(pivots)).sum(axis=0),
    )
