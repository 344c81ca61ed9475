"""The identities that hold between the outputs of one PCA."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.consistency.bounds import (
    BoundedArray,
    Columns,
    compute_rounding,
    get_solver_error,
)
from matpca._crosscheck.variables import Variable


class Identity(NamedTuple):
    """``|actual - expected| <= bound`` in every cell; `problem` describes a violation.

    It verifies its output, and `partner` too, if `bound` is small against `magnitude`. Without a
    `magnitude` it is only a necessary condition, which can fail an output but verifies nothing.
    """

    problem: str
    actual: Any
    expected: Any
    bound: Any
    magnitude: float | None = None
    partner: Variable | None = None

    @property
    def violated_fraction(self) -> float:
        return 1 - float(np.mean(np.abs(self.actual - self.expected) <= self.bound))


def require_condition(condition: Any, problem: str) -> Identity:
    return Identity(problem, float(not condition), 0.0, 0.0)


def require_orthogonality(columns: Columns) -> list[Identity]:
    """AᵀWA is diagonal, for coeff and for score. One column has no products to compare."""
    gram, squares = columns.gram, columns.squares.values
    magnitude = squares.max() if len(squares) > 1 else None
    problem = "its columns are not orthogonal"
    return [
        Identity(problem, gram.values, np.diag(squares), gram.errors, magnitude),
        require_condition(squares.max() > 0, "it has no nonzero values"),
    ]


def require_length(columns: Columns, square: float) -> Identity:
    """Each axis has length 1. Each whitened score has length 1, √(n - 1) or √n."""
    values, errors = columns.squares
    problem = f"its columns do not all have length {square**0.5:.6g}"
    return Identity(problem, values, square, errors, square)


def require_range(variable: Variable, score: Array, limits: tuple[int, int]) -> Identity:
    """Each score that was rescaled to a range reaches both of its limits."""
    extremes = np.array([score.real.min(axis=0), score.real.max(axis=0)])
    bound = compute_rounding(variable, extremes) + get_solver_error(variable)
    problem = "its columns do not all range from {} to {}".format(*limits)
    return Identity(problem, extremes, np.array(limits)[:, None], bound)


def require_zero_means(means: BoundedArray, magnitude: float) -> Identity:
    """The scores of centred data have the mean 0."""
    return Identity("its columns are not all centred", means.values, 0.0, means.errors, magnitude)


def require_projected_mean(
    mu: Variable, coeff: Array, rounding: Array, means: BoundedArray
) -> Identity:
    """The scores X·coeff have the means mu·coeff."""
    values = mu.values.ravel()
    count = min(len(means.values), coeff.shape[1])
    errors = compute_rounding(mu, values) + get_solver_error(mu) * np.abs(values)
    bound = errors @ np.abs(coeff) + np.abs(values) @ rounding
    problem = "mu·coeff is not the mean of the scores"
    means = means.take(slice(count))
    # It covers only `count` linear combinations of mu.
    magnitude = np.abs(means.values).max() if count == len(values) else None
    projected = (values @ coeff)[:count]
    return Identity(problem, projected, means.values, bound[:count] + means.errors, magnitude)


def require_order(variable: Variable, sizes: BoundedArray) -> Identity:
    """Variances are nonnegative and monotonic."""
    values, errors = sizes.values, sizes.errors + get_solver_error(variable) * sizes.values.max()
    increases = np.diff(values, prepend=values[0]) * (-1 if values[0] < values[-1] else 1)
    excess = np.maximum(np.maximum(increases - np.roll(errors, 1), -values), 0)
    return Identity("its variances are negative or in no order", excess, 0.0, errors)


def require_rank(variable: Variable, sizes: BoundedArray, max_rank: float) -> Identity:
    """At most min(n - 1, p) variances are not null."""
    null_limit = sizes.errors + get_solver_error(variable) * sizes.values.max()
    problem = "it has more components than the shapes of the outputs allow"
    return require_condition(np.sum(sizes.values > null_limit) <= max_rank, problem)


def require_variances(
    sizes: BoundedArray, indices: Array, expected: BoundedArray, partner: Variable
) -> Identity:
    """score, latent, explained and scaled coeff give the same variances, at `indices`."""
    values, bound = sizes.values.copy(), np.zeros(len(sizes.values))
    values[indices], bound[indices] = expected.values, sizes.errors[indices] + expected.errors
    # The reciprocal of a null variance is undefined, and would make the bound infinite.
    is_defined = np.isfinite(bound) | ~np.isfinite(sizes.values)
    values, bound = np.where(is_defined, values, sizes.values), np.where(is_defined, bound, 0)
    problem = f"it disagrees with {partner.name} on the variances"
    return Identity(problem, sizes.values, values, bound, sizes.values[indices].max(), partner)


def require_total(shares: BoundedArray, total: int) -> Identity:
    """explained sums to 100, or to 1."""
    problem = f"it does not sum to {total}"
    return Identity(problem, shares.values.sum(), total, shares.errors.sum(), total)


def require_tsquared(tsquared: BoundedArray, expected: BoundedArray, is_partial: bool) -> Identity:
    """tsquared is the sum of the squared, standardised scores, and at least any part of it."""
    problem = "it is not the sum of the squared, standardised scores"
    values, bound = tsquared.values, tsquared.errors + expected.errors
    if is_partial:
        return Identity(problem, np.minimum(values, expected.values), expected.values, bound)
    return Identity(problem, values, expected.values, bound, values.max())


def require_tsquared_sum(tsquared: BoundedArray, rank: int, divisor: int) -> list[Identity]:
    """tsquared over k components is nonnegative, and sums to k·(n - 1)."""
    total, bound = tsquared.values.sum(), tsquared.errors.sum()
    return [
        Identity("its sum is no multiple of n - 1", total, rank * divisor, bound, divisor),
        require_condition(np.all(tsquared.values >= 0), "it has negative values"),
    ]
