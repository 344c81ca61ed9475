"""Error bounds for outputs that are not components, from the bounds of the components."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.candidates import ReferenceSolution
from matpca._verification import Precision
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.conventions import Parameters
from matpca._verification.error_bounds import SpectrumBounds

_VARIMAX_RTOL = 1e-4  # Varimax stops near its optimum, and programs differ in how near.


class BoundContext(NamedTuple):
    solution: ReferenceSolution
    precision: Precision
    bounds: SpectrumBounds
    namespace: Parameters  # In which the output was evaluated.
    expected: Array

    @property
    def retained(self) -> slice:
        return slice(self.namespace.get("k", len(self.solution.latent)))

    @property
    def truncation_limits(self) -> Array:
        """The rotation limits between retained and discarded components."""
        is_retained = np.arange(len(self.solution.latent)) < self.retained.stop
        limits = self.bounds.rotation_limits[:-1, :-1]
        return np.asarray(limits * (is_retained[:, None] != is_retained))

    def assume_exact_scales(self) -> BoundContext:
        bounds = self.solution.get_bounds(self.precision, self.bounds.is_worst_case, True)
        return self._replace(bounds=bounds)


BoundFunction = Callable[[BoundContext], Any]


def bound_mean(context: BoundContext) -> Array:
    solution, bounds = context.solution, context.bounds
    if "Y" not in context.namespace:
        return np.asarray(bounds.mean * (1 if solution.units is None else solution.units))[:, None]
    data, rounding = context.namespace["Y"].values, solution.get_input_rounding(context.precision)
    errors = bounds.sum_error * np.abs(data)
    errors += rounding.compute_rounding_error(data) if rounding else 0
    return compute_column_maxima(errors)[:, None]


def bound_tsquared(context: BoundContext) -> Array:
    latent, retained, bounds = context.solution.latent, context.retained, context.bounds
    if "k" not in context.namespace:  # Over all components, the scales of the columns cancel.
        bounds = context.assume_exact_scales().bounds
        retained = slice(bounds.rank)
    relative_error = np.fmin(np.max(bounds.latent[retained] / latent[retained], initial=0) / 2, 10)
    root_error = np.sqrt(np.sum(bounds.score[retained] ** 2 / latent[retained]))
    # A rotation across the truncation brings in scores that the sum leaves out.
    leakage = np.sqrt(latent) @ context.truncation_limits[:, retained]
    root_error += 4 * np.linalg.norm(leakage / np.sqrt(latent[retained]))
    values = np.nan_to_num(context.expected)
    return np.asarray(relative_error * values + 2 * np.sqrt(values) * root_error + root_error**2)


def bound_reconstruction(context: BoundContext) -> Array:
    solution, bounds, score = context.solution, context.bounds, context.namespace["score"]
    maxima = 2 * compute_column_maxima(score[:: len(score) // 2000 + 1])
    score_errors = maxima @ context.truncation_limits + bounds.score[:-1]
    basis_error = maxima[context.retained] @ bounds.eigenvector[context.retained]
    units = 1 if solution.units is None else solution.units
    errors = np.abs(solution.coeff) @ score_errors + (basis_error + bounds.mean) * units
    return np.asarray(errors + bounds.sum_error * np.abs(solution.mu).sum())


def bound_unscaled_reconstruction(context: BoundContext) -> Array:
    return np.asarray(bound_reconstruction(context) * context.namespace["scale"])


def bound_residuals(context: BoundContext) -> Array:
    """Errors in the scales of the columns change residuals only in proportion to themselves."""
    exact = context.assume_exact_scales()
    leakage = compute_column_maxima(context.namespace["score"]) @ context.truncation_limits
    errors = np.abs(context.solution.coeff) @ (leakage + exact.bounds.score[:-1])
    errors += 2 * context.bounds.eigenvector[0] * compute_column_maxima(context.expected)
    return np.asarray(np.fmin(bound_reconstruction(context), errors + bound_reconstruction(exact)))


def bound_squared_residuals(context: BoundContext) -> Array:
    error = np.linalg.norm(bound_reconstruction(context))
    return np.asarray(2 * np.sqrt(np.nan_to_num(context.expected)) * error + error**2)


def bound_zca(context: BoundContext) -> Array:
    solution, bounds = context.solution, context.bounds
    variances = solution.latent + context.namespace.get("epsilon", 0)
    variances[context.retained.stop :] = np.inf
    maxima, scales = compute_column_maxima(context.namespace["score"]), 1 / np.sqrt(variances)
    errors = maxima @ (bounds.rotation_limits[:-1, :-1] * np.abs(scales[:, None] - scales))
    relative_errors = bounds.latent[:-1] / variances + bounds.eigenvector[:-1]
    errors += (maxima * relative_errors + bounds.score[:-1]) * scales
    return np.asarray(np.abs(solution.coeff) @ np.fmin(errors, 1e3))


def bound_varimax(context: BoundContext) -> float:
    rotation = context.truncation_limits.sum(axis=0).max() + context.bounds.eigenvector[0]
    scale_error = (context.bounds.latent[:-1] / context.solution.latent)[context.retained].max()
    return float((_VARIMAX_RTOL + 10 * (rotation + scale_error)) * np.abs(context.expected).max())


def bound_all_eigenvectors(context: BoundContext) -> float:
    """Bound values that depend on every eigenvector."""
    bounds, largest = context.bounds, compute_column_maxima(context.expected).max()
    rotation = bounds.rotation_limits.sum(axis=0)[:-1].max() + bounds.eigenvector.max()
    return float(np.fmin(rotation, 1) * np.sqrt(context.solution.p) * largest)
