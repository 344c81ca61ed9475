"""Quantities computed from stored outputs, each with its error bound."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.variables import Variable
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.conventions import normalize_columns
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND, MAX_SOLVER_LOSS

# A sum of independent roundings is bounded by this many standard deviations.
_SIGMA_COUNT = 7


class BoundedArray(NamedTuple):
    values: Array
    errors: Array

    def take(self, index: Any) -> BoundedArray:
        return BoundedArray(self.values[index], self.errors[index])

    def multiply(self, factor: Any) -> BoundedArray:
        return BoundedArray(self.values * factor, self.errors * abs(factor))

    def raise_to(self, exponent: float) -> BoundedArray:
        if exponent == 1:
            return self
        low, middle, high = (
            np.maximum(self.values + side * self.errors, 0) ** exponent for side in (-1, 0, 1)
        )
        return BoundedArray(middle, np.maximum(np.abs(low - middle), np.abs(high - middle)))

    def is_equal_to(self, value: Any) -> Array:
        return np.asarray(np.abs(self.values - value) <= self.errors)

    def is_known_as(self, value: float) -> Array:
        """Test which values equal `value` within errors that are small against it."""
        return np.asarray(self.is_equal_to(value) & (self.errors < MAX_RELATIVE_BOUND * value))

    def compute_distances(self, value: float) -> Array:
        """Compute the distances from `value`, each at least its own typical error."""
        return np.asarray(np.maximum(np.abs(self.values - value), self.errors / _SIGMA_COUNT))

    def compute_increments(self) -> BoundedArray:
        errors = self.errors + np.append(0, self.errors[:-1])
        return BoundedArray(np.diff(self.values, prepend=0), errors)

    @property
    def is_constant(self) -> bool:
        return bool(np.max(self.values - self.errors) <= np.min(self.values + self.errors))


class Columns(NamedTuple):
    """A matrix with one component per column, the rounding of its cells, and its Gram matrix."""

    variable: Variable
    matrix: Array
    rounding: Array
    gram: BoundedArray
    solver_error: float  # Relative to the longest column.

    @property
    def squares(self) -> BoundedArray:
        return BoundedArray(self.gram.values.diagonal().real, self.gram.errors.diagonal())

    def compute_tsquared(self, rank: int, weights: Any = 1) -> BoundedArray:
        """Compute T² over the `rank` longest columns, for variances with the divisor 1."""
        indices = np.argsort(-self.squares.values, kind="stable")[:rank]
        squares, errors = self.squares.take(indices)
        cells, rounding = np.abs(self.matrix[:, indices]), self.rounding[:, indices]
        terms = cells**2 / squares
        term_errors = (terms * errors + (2 * cells + rounding) * rounding) / squares
        return BoundedArray(terms.sum(axis=1) / weights, term_errors.sum(axis=1) / weights)


def get_epsilon(variable: Variable) -> float:
    return 2.0**-23 if variable.is_single else 2.0**-50


def get_solver_error(variable: Variable) -> float:
    """Return a correct solver's error relative to the largest value. Long sums drift like √n."""
    return 2.0**-23 * (32 + max(variable.values.shape) ** 0.5) if variable.is_single else 2e-12


def compute_rounding(variable: Variable, values: Array) -> Array:
    """Compute the most that storage changed each value, plus the user's `atol` and `rtol`."""
    precision = variable.precision
    rounding = precision.compute_rounding_error(values) + (precision.atol or 0)
    if precision.rtol:
        rounding += precision.rtol * compute_column_maxima(values.reshape(-1, 1))
    return np.broadcast_to(rounding, values.shape)


def bound_products(variable: Variable, first: Array, second: Array, is_lenient: bool) -> Array:
    """Bound a solver's error in the product of two components, given their squared lengths.

    An eigensolver errs by a fraction of the largest square, which can exceed small components.
    Unless `is_lenient`, that counts only up to MAX_SOLVER_LOSS of them, or to the error of an SVD.
    """
    solver_error, largest = get_solver_error(variable), np.abs(first).max()
    first, second = (np.sqrt(np.maximum(squares, 0)) for squares in (first, second))
    noise = solver_error * np.sqrt(largest)
    limit = np.maximum(MAX_SOLVER_LOSS * first * second, noise * (first + second))
    is_null = np.minimum(first, second) <= noise
    return np.asarray(
        np.fmin(solver_error * largest, np.where(is_null | is_lenient, np.inf, limit))
    )


def bound_variances(variable: Variable, is_lenient: bool = False) -> BoundedArray:
    """Return the values of a vector of variances, with their errors."""
    values = variable.values.real.ravel()
    solver_errors = bound_products(variable, values, values, is_lenient)
    return BoundedArray(values, compute_rounding(variable, values) + solver_errors)


def compute_columns(
    variable: Variable,
    stored: Array,
    row_scales: Any = 1,
    mean: Any = 0,
    is_lenient: bool = False,
    latent: Array | None = None,
) -> Columns:
    """Compute the Gram matrix of ``(stored - mean) * row_scales``, and bound its errors."""
    matrix = (stored - mean) * row_scales
    rounding = compute_rounding(variable, stored) + 2 * get_epsilon(variable) * np.linalg.norm(mean)
    rounding = rounding * row_scales
    gram = matrix.conj().T @ matrix
    squares, noise = gram.diagonal().real, np.linalg.norm(rounding, axis=0)
    errors = np.outer(noise, noise) + bound_products(
        variable, squares[:, None], squares, is_lenient
    )
    if noise.any():
        variances = np.abs(matrix).T ** 2 @ _compute_rounding_variances(variable, stored, rounding)
        errors += _SIGMA_COUNT * np.sqrt(
            variances + variances.T + 2 * np.diag(variances.diagonal())
        )
    solver_error = get_solver_error(variable)
    if len(squares) > 1 and np.ptp(squares) < MAX_SOLVER_LOSS * squares.max():
        solver_error = max(solver_error, _bound_whitening(variable, matrix, latent))
        errors = np.maximum(errors, solver_error * squares.max())
    return Columns(variable, matrix, rounding, BoundedArray(gram, errors), solver_error)


def _compute_rounding_variances(variable: Variable, stored: Array, rounding: Array) -> Array:
    """Compute each cell's term in the variance of a column sum. Equal rows are rounded alike."""
    if not variable.precision.is_rounded:
        return np.asarray(rounding**2 / 3)
    row_keys = stored.real @ np.sqrt(2 + np.arange(stored.shape[1]))
    _, indices, counts = np.unique(row_keys, return_inverse=True, return_counts=True)
    return np.asarray(rounding**2 / 3 * counts[indices, None])


def _bound_whitening(variable: Variable, matrix: Array, latent: Array | None) -> float:
    """Bound the cosines of columns that were divided by their deviations, errors included.

    Whitening and the eigenfaces trick magnify the errors by the condition number of `latent`.
    """
    condition = 250 if variable.is_single else 1e6  # Assumed where `latent` does not give it.
    if latent is not None and len(latent) < len(matrix):
        nonnull = latent[latent > get_solver_error(variable) * latent[0]][: matrix.shape[1]]
        condition = max(condition, latent[0] / nonnull.min(initial=np.inf))
    return min(get_epsilon(variable) * condition, MAX_SOLVER_LOSS)


def compute_means(columns: Columns, row_scales: Any = 1) -> BoundedArray:
    """Compute the column means, weighted by the squares of `row_scales`."""
    variable, matrix, rounding, _, solver_error = columns
    total = np.broadcast_to(row_scales**2, (len(matrix), 1)).sum()
    variances = _compute_rounding_variances(variable, matrix, rounding * row_scales).sum(axis=0)
    # Centring errs by a fraction of the mean of X, which may be far larger than the scores.
    drift = 10 * solver_error * np.sqrt(columns.squares.values.max() / total)
    errors = _SIGMA_COUNT * np.sqrt(variances) / total + drift
    return BoundedArray((matrix * row_scales).sum(axis=0) / total, errors)


def count_parallel_columns(first: Columns, second: Columns) -> int:
    """Count the directions that two matrices have in common. A square one may be transposed."""
    first_errors, second_errors = (
        np.linalg.norm(columns.rounding, axis=0) / np.sqrt(columns.squares.values)
        + np.sqrt(get_solver_error(columns.variable))
        for columns in (first, second)
    )
    counts, is_square = [0], len(second.matrix) == second.matrix.shape[1]
    layouts = [second.matrix, second.variable.values, second.variable.values.T][: 1 + 2 * is_square]
    for matrix in (m for m in layouts if m.shape == (len(first.matrix), len(second_errors))):
        cosines = np.abs(normalize_columns(first.matrix).conj().T @ normalize_columns(matrix))
        is_parallel = 1 - cosines**2 <= (first_errors[:, None] + second_errors) ** 2
        counts.append(min(is_parallel.any(axis=0).sum(), is_parallel.any(axis=1).sum()))
    return int(max(counts))
