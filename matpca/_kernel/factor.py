"""Maximum-likelihood factor analysis of a correlation matrix R.

For specific variances ψ, let (e, V) be the eigenpairs of ψ^-½·R·ψ^-½. The optimal loadings come
from the first m pairs, and the discrepancy is f = Σ(e − ln e − 1) over the rest. Newton's method
minimises f over ln ψ, with the derivatives of Jennrich and Robinson (1969).
"""

from collections.abc import Iterator

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.eigen import compute_descending_eigh

_STARTS_PER_KIND, _SCREENING_STEPS = 12, 20


class FactorPoint:
    """The discrepancy, its derivatives and the loadings at one value of ln ψ."""

    def __init__(self, correlation: Array, factor_count: int, log_psi: Array) -> None:
        self.log_psi, self.factor_count = log_psi, factor_count
        scale = np.exp(-log_psi / 2)
        self._values, self._vectors = compute_descending_eigh(correlation * np.outer(scale, scale))
        self._active_count = int(np.count_nonzero(self._values[:factor_count] > 1))
        trailing_values = np.maximum(self._values[self._active_count :], 1e-300)
        self.discrepancy = float(np.sum(trailing_values - 1 - np.log(trailing_values)))
        self.gradient: Array = np.square(self._vectors[:, self._active_count :]) @ (
            1 - trailing_values
        )
        self.rounding_error = 8 * len(log_psi) * np.finfo(float).eps * self._values[0]

    def compute_hessian(self) -> Array:
        active_count = self._active_count
        trailing_values = self._values[active_count:]
        trailing = np.ascontiguousarray(self._vectors[:, active_count:])
        hessian: Array = ((trailing * trailing_values) @ trailing.T) * (trailing @ trailing.T)
        for value, vector in zip(
            self._values[:active_count], self._vectors.T[:active_count], strict=True
        ):
            coupling = (
                (trailing_values - 1)
                * (trailing_values + value)
                / np.minimum(trailing_values - value, -1e-12)
            )
            hessian += np.outer(vector, vector) * ((trailing * coupling) @ trailing.T)
        return hessian

    def compute_loadings(self) -> Array:
        norms = np.sqrt(np.maximum(self._values[: self.factor_count] - 1, 0))
        scaled = np.exp(self.log_psi / 2)[:, None] * self._vectors[:, : self.factor_count]
        loadings: Array = scaled * norms
        return loadings


def iterate_newton_steps(
    correlation: Array, point: FactorPoint, min_psi: float
) -> Iterator[tuple[FactorPoint, float, int]]:
    """Minimise within min_psi ≤ ψ ≤ 1. Yield each point, gradient norm and evaluation count."""
    min_log_psi, evaluation_count = np.log(min_psi), 1
    while True:
        at_lower_bound = (point.log_psi <= min_log_psi) & (point.gradient > 0)
        is_free = ~(at_lower_bound | ((point.log_psi >= 0) & (point.gradient < 0)))
        yield point, float(np.abs(point.gradient[is_free]).max(initial=0)), evaluation_count
        curvatures, directions = np.linalg.eigh(point.compute_hessian()[np.ix_(is_free, is_free)])
        # Absolute curvatures make it a descent direction even where f is not convex.
        newton_direction = directions @ (
            directions.T @ point.gradient[is_free] / np.maximum(np.abs(curvatures), 1e-9)
        )
        for trial_log_psi in _generate_trial_points(point, is_free, newton_direction, min_log_psi):
            trial = FactorPoint(correlation, point.factor_count, trial_log_psi)
            evaluation_count = evaluation_count + 1
            if trial.discrepancy <= point.discrepancy + point.rounding_error:
                point = trial
                break


def _generate_trial_points(
    point: FactorPoint, is_free: Array, newton_direction: Array, min_log_psi: float
) -> Iterator[Array]:
    """Yield backtracking Newton steps, then gradient steps, which still descend if clipped."""
    for direction in (newton_direction, point.gradient[is_free]):
        step = np.zeros_like(point.log_psi)
        step[is_free] = direction / max(1, np.abs(direction).max(initial=0))
        for halvings in range(12):
            yield np.clip(point.log_psi - step / 2**halvings, min_log_psi, 0)


def _generate_starts(correlation: Array, min_psi: float) -> Array:
    """Generate deterministic starts. Local optima often differ in which variable has ψ ≈ 0."""
    column_count, generator = len(correlation), np.random.default_rng(0)
    max_psi = 1 / np.linalg.inv(correlation).diagonal()  # No optimum has a ψ far above this.
    uniform = generator.uniform(size=(_STARTS_PER_KIND, column_count))
    one_zero = np.where(np.eye(column_count), 0, 0.7)[generator.permutation(column_count)]
    starts = np.vstack([uniform * max_psi, one_zero[:_STARTS_PER_KIND]])
    return np.asarray(np.clip(starts, min_psi, 1))


def find_alternative_starts(
    correlation: Array, incumbent: FactorPoint, min_psi: float
) -> list[Array]:
    """Return values of ψ from which Newton's method may find a lower f than ``incumbent``.

    All starts are screened together with cheap steps. A step applies two subspace iterations to the
    leading eigenvectors, and a coordinate-wise update to each ψ.
    """
    psi, incumbent_psi = _generate_starts(correlation, min_psi), np.exp(incumbent.log_psi)
    constant = -np.linalg.slogdet(correlation)[1] - len(correlation)
    directions = np.random.default_rng(0).standard_normal((*psi.shape, incumbent.factor_count))
    for _ in range(_SCREENING_STEPS):
        column = psi[:, :, None]
        sqrt_psi = np.sqrt(column)
        images = correlation @ (correlation @ (directions / column) / column)
        basis = np.linalg.qr(images / sqrt_psi)[0] / sqrt_psi
        values, rotation = np.linalg.eigh(basis.mT @ correlation @ basis)
        directions, values = basis @ rotation * column, np.maximum(values, 1)
        discrepancies = (np.log(psi) + 1 / psi).sum(axis=1) + (np.log(values) - values + 1).sum(
            axis=1
        )
        squares = np.square(directions)
        excess = 1 - np.vecdot(squares, values[:, None] - 1) - psi
        leverage = np.vecdot(squares, 1 - 1 / values[:, None]) / psi
        psi = np.clip(psi + np.clip(excess / (1 - leverage), -0.7 * psi, 2 * psi), min_psi, 1)
        is_distinct = np.abs(psi - incumbent_psi).max(axis=1) > 0.02
        if not is_distinct.any():
            return []
        psi = psi[is_distinct]
        directions = directions[is_distinct]
        discrepancies = discrepancies[is_distinct] + constant
    distinct: list[Array] = []
    for index in np.argsort(discrepancies):
        is_promising = discrepancies[index] < incumbent.discrepancy * 1.02 + 0.005
        if is_promising and all(np.abs(psi[index] - other).max() > 0.05 for other in distinct):
            distinct.append(psi[index])
    return distinct
