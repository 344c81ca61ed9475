"""Partial least squares by SIMPLS (de Jong, 1993)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import BLOCK_ELEMENTS
from matpca._kernel.eigen import EPS
from matpca._kernel.scaling import scale_to_unit_magnitude


class SimplsFit(NamedTuple):
    """A fit with one component per row. The rows from index ``rank`` on are zero."""

    x_loadings: Array
    y_loadings: Array
    scores: Array  # Orthonormal.
    weights: Array  # scores = weights·Xᵀ.
    # The fraction of the sum of squares of X, and of Y, that each component explains.
    explained: Array
    rank: int


def _project_out(vector: Array, basis: Array) -> Array:
    for _ in range(2):  # Orthogonalise twice, since most of the vector may cancel.
        vector = vector - basis.T @ (basis @ vector)
    return vector


def _generate_directions(X: Array, cross: Array, basis: Array) -> Iterator[Array]:
    """Yield unit vectors orthogonal to ``basis``: of maximum covariance with Y, then a fallback."""
    leading = cross[:, 0] if cross.shape[1] == 1 else np.linalg.svd(cross, False)[0][:, 0]
    direction = _project_out(leading, basis)
    if (norm := np.linalg.norm(direction)) > 0.5 * np.linalg.norm(leading):
        yield direction / norm
    # Y is fully explained. The residual of any row can continue the decomposition of X.
    remainders = X - X @ basis.T @ basis
    direction = _project_out(X[np.vecdot(remainders, remainders).argmax()], basis)
    yield direction / np.linalg.norm(direction)


def _scale_to_safe_range(matrix: Array) -> tuple[Array, float, float]:
    """Return ``matrix`` scaled so that its fourth powers are in range, the scale and the norm."""
    norm = float(np.linalg.norm(matrix))
    if 1e-50 < norm < 1e50:
        return matrix, 1.0, norm
    matrix, scale = scale_to_unit_magnitude(matrix)
    return matrix, scale, float(np.linalg.norm(matrix))


def fit_simpls(X: Array, Y: Array, component_count: int) -> SimplsFit:
    """Fit SIMPLS to centred X and Y. Stop early when the rank of X is reached."""
    (row_count, column_count), response_count = X.shape, Y.shape[1]
    x_loadings, weights, basis = np.zeros((3, component_count, column_count))
    y_loadings = np.zeros((component_count, response_count))
    scores = np.zeros((component_count, row_count))
    (X, x_scale, x_norm), (Y, y_scale, y_norm) = _scale_to_safe_range(X), _scale_to_safe_range(Y)
    cross, rank = X.T @ Y, component_count
    min_norm = 8 * EPS * np.sqrt(column_count) * x_norm
    for k in range(component_count):
        for direction in _generate_directions(X, cross, basis[:k]):
            score = X @ direction
            # Zero except for rounding errors, which would accumulate.
            overlaps = scores[:k] @ score
            score -= overlaps @ scores[:k]
            if (norm := np.linalg.norm(score)) > min_norm:
                break
        else:
            rank = k
            break
        weights[k], scores[k] = (direction - overlaps @ weights[:k]) / norm, score / norm
        x_loadings[k], y_loadings[k] = scores[k] @ X, scores[k] @ Y
        new_direction = _project_out(x_loadings[k], basis[:k])
        basis[k] = new_direction / np.linalg.norm(new_direction)
        cross = _project_out(cross, basis[: k + 1])
    x_fractions, y_fractions = (x_loadings / x_norm) ** 2, (y_loadings / y_norm) ** 2
    explained = np.array([x_fractions.sum(axis=1), y_fractions.sum(axis=1)])
    loadings = x_loadings * x_scale, y_loadings * y_scale
    return SimplsFit(*loadings, scores, weights / x_scale, explained, rank)


def subtract_fit(data: Array, scores: Array, loadings: Array, held_out: bool) -> Array:
    """Overwrite ``data`` with its residuals; return their sum of squares for 0, 1, … components.

    The sums are accumulated from the final residuals, because subtracting each component from the
    total causes cancellation in a good fit. Unless the rows are ``held_out`` of the fit, the
    residuals are orthogonal to the scores.
    """
    block_row_count = max(1, BLOCK_ELEMENTS // data.shape[1])
    overlaps, final_sum = np.zeros(loadings.shape), 0.0
    # In blocks, to avoid a second copy of the data.
    for start in range(0, len(data), block_row_count):
        block = data[start : start + block_row_count]
        block_scores = scores[:, start : start + block_row_count]
        block -= block_scores.T @ loadings
        final_sum += float(np.linalg.norm(block) ** 2)
        if held_out:
            overlaps += block_scores @ block
    products = (scores @ scores.T) * (loadings @ loadings.T)
    cumulative_products = products.diagonal() + 2 * np.triu(products, 1).sum(axis=1)
    gains = cumulative_products + 2 * np.einsum("ij,ij->i", overlaps, loadings)
    return np.cumsum([final_sum, *gains[::-1]])[::-1]
