"""Rotations of a d×m matrix of loadings A. Each returns T, or None if it does not converge."""

import itertools
from collections.abc import Callable

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.orthonormal import compute_polar_factor

# After this many iterations, slow convergence is attributed to the method and not to the limit.
_MIN_ITERATIONS_FOR_FALLBACK = 250


def rotate_orthomax(
    loadings: Array, gamma: float, tolerance: float, max_iterations: int
) -> Array | None:
    """Maximise Σⱼ [d·Σᵢ Bᵢⱼ⁴ − γ·(Σᵢ Bᵢⱼ²)²].

    The iteration affects the result: it determines the order and signs of the columns, and the
    distance from the optimum at termination.
    """
    row_count = len(loadings)

    def compute_pair_angle(first: Array, second: Array, _i: int, _j: int) -> float:
        u, v = first * first - second * second, 2 * first * second
        sine = 2 * (u @ v - gamma * u.sum() * v.sum() / row_count)
        cosine = u @ u - v @ v - gamma * (u.sum() ** 2 - v.sum() ** 2) / row_count
        return _compute_angle(sine, cosine, u @ u + v @ v) / 4

    if not 0 <= gamma <= 1:
        return _rotate_column_pairs(loadings, compute_pair_angle, tolerance, max_iterations)
    rotated, criterion = loadings, 0.0
    for iteration in range(max_iterations):
        squares = rotated * rotated
        gradient = loadings.T @ (rotated * (row_count * squares - gamma * squares.sum(axis=0)))
        if iteration == 0 and np.abs(gradient - gradient.T).max() <= 1e-14 * squares.sum() ** 2:
            break  # A stationary start, which may be a minimum.
        previous_criterion, (rotation, criterion) = criterion, compute_polar_factor(gradient)
        previous_rotated, rotated = rotated, loadings @ rotation
        if abs(criterion - previous_criterion) < tolerance * criterion:
            is_oscillating = (
                np.abs(rotated - previous_rotated).max()
                > max(0.1, 10 * tolerance**0.5) * np.abs(previous_rotated).max()
            )
            if not is_oscillating:
                return rotation
            break
    else:
        if max_iterations < _MIN_ITERATIONS_FOR_FALLBACK:
            return None
    # On an exact two-factor structure, that iteration oscillates about the optimum almost undamped.
    return _rotate_column_pairs(loadings, compute_pair_angle, tolerance, max_iterations)


def _compute_angle(sine: float, cosine: float, magnitude: float) -> float:
    """Return atan2(sine, cosine), or 0 if both are rounding error relative to ``magnitude``."""
    return float(np.arctan2(sine, cosine)) if np.hypot(sine, cosine) > 1e-14 * magnitude else 0.0


def _rotate_column_pairs(
    loadings: Array,
    compute_pair_angle: Callable[[Array, Array, int, int], float],
    tolerance: float,
    max_iterations: int,
) -> Array | None:
    """Rotate each column pair by its optimal angle, until all angles are below ``tolerance``."""
    row_count, factor_count = loadings.shape
    columns = np.hstack([loadings.T, np.eye(factor_count)])
    for _ in range(max_iterations):
        max_angle = 0.0
        for i, j in itertools.combinations(range(factor_count), 2):
            theta = compute_pair_angle(columns[i, :row_count], columns[j, :row_count], i, j)
            cos, sin = np.cos(theta), np.sin(theta)
            columns[[i, j]] = np.array([[cos, sin], [-sin, cos]]) @ columns[[i, j]]
            max_angle = max(max_angle, abs(theta))
        if max_angle < tolerance:
            return columns[:, row_count:].T.copy()
    return None


def rotate_orthogonal_pattern(
    loadings: Array, zero_mask: Array, tolerance: float, max_iterations: int
) -> Array | None:
    """Minimise the sum of squares of the loadings in ``zero_mask``."""

    def compute_pair_angle(first: Array, second: Array, i: int, j: int) -> float:
        sides = zero_mask[:, j].astype(float) - zero_mask[:, i]
        sine, cosine = 2 * sides @ (first * second), sides @ (first * first - second * second)
        return _compute_angle(sine, cosine, first @ first + second @ second) / 2

    return _rotate_column_pairs(loadings, compute_pair_angle, tolerance, max_iterations)


def rotate_oblique_pattern(loadings: Array, zero_mask: Array) -> Array:
    """Find for each column the direction that minimises its squares' fraction in ``zero_mask``."""
    basis, r_factor = np.linalg.qr(loadings)
    directions = [np.linalg.eigh(basis[rows].T @ basis[rows])[1][:, 0] for rows in zero_mask.T]
    transform: Array = np.linalg.lstsq(r_factor, np.array(directions).T)[0]
    return transform


def normalise_oblique_transform(transform: Array) -> Array:
    """Scale an oblique T so that the factors' covariance (TᵀT)⁻¹ has a unit diagonal."""
    scaled: Array = transform * np.linalg.norm(np.linalg.inv(transform), axis=1)
    return scaled
