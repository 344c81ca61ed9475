"""Low-rank models of data with missing values, and the pass over the rows that fits them.

A row y is modelled as offset + W·x, plus noise of variance v. x is fitted to its present values.
"""

import functools
from typing import NamedTuple, Self

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.batched_solver import solve_and_invert_systems, solve_systems
from matpca._kernel.blocks import ArrayBlocks, Buffers, Totals
from matpca._kernel.moments import sum_column_squares

# Above this condition number, the normal equations are too inaccurate for the likelihood.
_MAX_CONDITION = 1e7


class IncompleteData(NamedTuple):
    """Data with zeros for missing values, and a mask that is 1 where a value is present."""

    values: Array
    present: Array

    @classmethod
    def from_array(cls, data: Array) -> Self:
        missing = np.isnan(data)
        return cls(np.where(missing, 0.0, data), (~missing).astype(float))

    def as_blocks(self, rank: int) -> ArrayBlocks:
        return ArrayBlocks(
            self.values, elements_per_row=max(rank * rank // 8, 2 * self.values.shape[1])
        )

    def compute_variances(self) -> Array:
        """Return each column's mean square over its present values."""
        return np.asarray(
            sum_column_squares(self.values) / (np.ones(len(self.present)) @ self.present)
        )

    def compute_residual_dof(self, rank: int, rows: Array | slice = slice(None)) -> float:
        """Return the present values in ``rows`` minus the parameter count of a centred model."""
        surplus_count = np.maximum(self.present[rows].sum(axis=1) - rank, 0).sum()
        return float(surplus_count - (rank + 1) * (self.present.shape[1] - rank))


class LowRankModel(NamedTuple):
    loadings: Array  # W, for factors of unit variance.
    offset: Array
    noise: float = 0.0  # v, or 0 for least squares.
    # Under variational Bayes, each column's covariance of [W, offset].
    covariances: Array | None = None


def _compute_row_outer_products(matrix: Array) -> Array:
    return (matrix[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1)


class RowSolver:
    """Solves each row's normal equations, from outer products that all rows share."""

    def __init__(self, model: LowRankModel) -> None:
        self.model = model
        self.rank = model.loadings.shape[1]
        self.extended = np.column_stack([model.loadings, model.offset])
        self._outer_products = _compute_row_outer_products(self.extended)
        if model.covariances is not None:
            self._outer_products += model.covariances.reshape(self._outer_products.shape)
        squared_norms = sum_column_squares(model.loadings)
        # Too small to bias a fit, but it selects the most likely x for an underdetermined row.
        min_ridge = (
            np.maximum(1e-10 * squared_norms.min(), 1e-13 * squared_norms)
            + 1e-30 * squared_norms.max()
        )
        self._ridge = (model.noise or min_ridge) + 1e-300

    def _build_equations(self, values: Array, present: Array) -> tuple[Array, Array]:
        rank = self.rank
        sums = (present @ self._outer_products).reshape(-1, rank + 1, rank + 1)
        right_sides = values @ self.model.loadings - sums[:, :rank, rank]
        matrices = sums[:, :rank, :rank]
        diagonals = np.einsum("ijj->ij", matrices)
        # Adding the diagonal's rounding error prevents an exactly singular matrix.
        diagonals += 1e-15 * diagonals + self._ridge
        return matrices, right_sides

    def solve_factors(self, values: Array, present: Array) -> Array:
        """Return each row's least-squares x or, if the model has noise, its expected x."""
        if self.model.noise:
            return self.compute_posterior(values, present)[0]
        return solve_systems(*self._build_equations(values, present))

    def compute_posterior(self, values: Array, present: Array) -> tuple[Array, Array, Array]:
        """Return the expected x, and the inverse and log-determinant of each row's WᵀW + v·I."""
        matrices, right_sides = self._build_equations(values, present)
        factors, inverses, log_determinants = solve_and_invert_systems(matrices, right_sides)
        conditions = np.abs(np.einsum("ijj,ijj->ij", matrices, inverses))
        if self.model.covariances is None and conditions.max(initial=0) > _MAX_CONDITION:
            for row in np.flatnonzero(conditions.max(axis=1) > _MAX_CONDITION):
                factors[row], inverses[row], log_determinants[row] = self._solve_by_qr(
                    values[row], present[row] > 0
                )
        return factors, inverses, log_determinants

    def _solve_by_qr(self, values: Array, present: Array) -> tuple[Array, Array, float]:
        loadings, offset, noise, _ = self.model
        equations = np.column_stack([loadings, values - offset])[present]
        prior = np.sqrt(noise) * np.eye(self.rank, self.rank + 1)
        r_factor = np.asarray(np.linalg.qr(np.vstack([equations, prior]), mode="r"))[: self.rank]
        r_inverse = np.linalg.inv(r_factor[:, :-1])
        return (
            r_inverse @ r_factor[:, -1],
            r_inverse @ r_inverse.T,
            2 * np.log(np.abs(r_factor.diagonal())).sum(),
        )


def _solve_block_factors(
    solver: RowSolver, values: Array, _: Buffers, present: Array, factors: Array
) -> None:
    factors[:] = solver.solve_factors(values, present)


def compute_factors(data: IncompleteData, model: LowRankModel) -> Array:
    """Return each row's least-squares x or, if the model has noise, its expected x."""
    solver = RowSolver(model)
    step, output = functools.partial(_solve_block_factors, solver), ((solver.rank,), float)
    factors: Array = data.as_blocks(solver.rank).map_blocks(step, [output], data.present)[0]
    return factors


class SufficientStatistics(NamedTuple):
    """Weighted sums over the rows, with x extended by a 1."""

    second_moments: Array  # For each column, E[x·xᵀ] over the rows in which it is present.
    cross_moments: Array  # For each column, y·x.
    factor_moments: Array  # E[x·xᵀ].
    residual_squares: Array  # For each column.
    # The effective number of factor entries that the data, not the prior, determines.
    effective_count: float
    penalty: float  # |x|² + ln det(I + WᵀW/v): the likelihood's terms besides the residuals.


def _sum_block_statistics(
    solver: RowSolver, values: Array, buffers: Buffers, present: Array, weights: Array | None
) -> Totals:
    rank, noise = solver.rank, solver.model.noise
    factors = np.ones((len(values), rank + 1))
    effective_count = penalty = 0.0
    if noise:
        solutions, inverses, log_determinants = solver.compute_posterior(values, present)
        effective_count = solutions.size - noise * np.einsum("ijj->", inverses)
        penalty = (
            np.vdot(solutions, solutions) + log_determinants.sum() - solutions.size * np.log(noise)
        )
    else:
        solutions = solver.solve_factors(values, present)
    factors[:, :rank] = solutions
    # Computed elementwise: a difference of sums would cancel when one column is much larger.
    residuals = buffers.multiply_matrices(factors, solver.extended.T)
    residuals *= present
    residuals -= values
    second_moments = _compute_row_outer_products(factors)
    if noise:
        second_moments.reshape(-1, rank + 1, rank + 1)[:, :rank, :rank] += noise * inverses
    if weights is not None:
        residuals *= np.sqrt(weights)[:, None]
        factors *= weights[:, None]
        second_moments *= weights[:, None]
    by_column = present.T @ second_moments, values.T @ factors
    return (
        *by_column,
        second_moments.sum(axis=0),
        sum_column_squares(residuals),
        effective_count,
        penalty,
    )


def compute_sufficient_statistics(
    data: IncompleteData, model: LowRankModel, weights: Array | None = None
) -> SufficientStatistics:
    """Sum the statistics in one pass over the rows. Only least squares accepts ``weights``."""
    extended_rank = model.loadings.shape[1] + 1
    step = functools.partial(_sum_block_statistics, RowSolver(model))
    second_moments, cross_moments, factor_moments, *rest = data.as_blocks(
        extended_rank - 1
    ).reduce_blocks(step, data.present, weights)
    return SufficientStatistics(
        second_moments.reshape(-1, extended_rank, extended_rank),
        cross_moments,
        factor_moments.reshape(extended_rank, extended_rank),
        *rest,
    )


def compute_negative_log_likelihood(
    data: IncompleteData, model: LowRankModel, sums: SufficientStatistics
) -> float:
    constant = data.present.sum() * np.log(2 * np.pi * model.noise)
    return float(sums.residual_squares.sum() / model.noise + sums.penalty + constant) / 2
