"""Compare two aligned matrices cell by cell, with tied and null components as subspaces."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.conventions import normalize_columns, zero_nonfinite
from matpca._verification.error_bounds import (
    MAX_RELATIVE_BOUND,
    MAX_SOLVER_LOSS,
    ErrorBound,
    RotationBound,
)

TOO_FEW_DIGITS = "too few digits are stored"

_BLOCK_CELL_COUNT = 2**15
# A fitted rotation spreads the rounding of some cells over the others.
_FIT_AMPLIFICATION = 3
# A smaller rotation is added to the bound. A larger one is fitted, which is stricter.
_MAX_UNFITTED_ROTATION = 1e-9


class Rotation(NamedTuple):
    """The coefficient of each expected component in each actual one, and its error."""

    coefficients: Array
    errors: Array


@dataclass
class ColumnComparison:
    """By column: the largest error, among the failures if there are any, its bound and its row."""

    errors: Array
    bounds: Array
    rows: Array
    is_failed: Array
    unverified: dict[int, str] = field(default_factory=dict)  # The reason, by column.
    undefined: dict[int, str] = field(default_factory=dict)  # Columns with no expected value.
    reason: str = ""
    rotation: Rotation | None = None


@dataclass(frozen=True)
class AlignedPair:
    """`actual` should equal ``expected[:, order] * factors``."""

    actual: Array
    expected: Array
    order: Array
    factors: Array
    absolute: Array  # `bound.absolute`, converted like the expected values.
    bound: ErrorBound

    def predict_rows(self, rows: Any = slice(None)) -> Array:
        predicted: Array = self.expected[rows]
        if not np.array_equal(self.order, np.arange(predicted.shape[1])):
            predicted = predicted[:, self.order]
        return predicted if np.all(self.factors == 1) else np.asarray(predicted * self.factors)

    def add_rounding(self, absolute: Any, amplification: float = 1) -> Array:
        """Return the whole bound: `absolute` plus the rounding, or else the user's tolerance."""
        precision = self.bound.precision
        if precision.is_overridden:
            largest = compute_column_maxima(self.actual).max() if precision.rtol else 0
            return np.full((1, 1), (precision.atol or 0) + (precision.rtol or 0) * largest)
        rounding = precision.compute_rounding_error(self.actual)
        return np.array(absolute + amplification * rounding, copy=None, ndmin=2)

    def add_rotation_error(self, maxima: Array, max_rotation: float = 1) -> Array:
        """Add to `absolute` the effect of rotating expected columns that have these `maxima`."""
        rotation, order = self.bound.rotation, self.order
        if rotation is None:
            return self.absolute
        if rotation.kind == "eigenvectors":  # A null eigenvector may have any direction.
            largest_unit = 1 if rotation.row_units is None else rotation.row_units.max()
            maxima = np.where(rotation.is_null, largest_unit, maxima)
        limits = np.fmin(rotation.limits[:, order], max_rotation)
        may_flip = rotation.is_tied[order] & (max_rotation == 1)
        shrinkage = np.fmin((limits**2).sum(axis=0) + 2 * may_flip, 2)
        error = (maxima @ limits + shrinkage * maxima[order]) * np.abs(self.factors)
        return np.asarray(self.absolute + error + maxima[order] * rotation.scale_errors[order])


def compute_column_maxima(matrix: Array) -> Array:
    """Return each column's largest finite magnitude."""
    magnitudes = np.abs(matrix)
    maxima: Array = magnitudes.max(axis=0, initial=0)
    return maxima if np.isfinite(maxima).all() else zero_nonfinite(magnitudes).max(axis=0)


def compute_differences(actual: Array, expected: Array) -> Array:
    """Return |actual - expected|: 0 if both are NaN or the same infinity, and inf if one is."""
    errors: Array = np.abs(actual - expected)
    is_nan = np.isnan(errors)
    if is_nan.any():
        is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        errors[is_nan] = np.where(is_same, 0, np.inf)[is_nan]
    return errors


def _apply_bound(errors: Array, bounds: Array) -> ColumnComparison:
    """Apply the inequality to every cell."""
    bounds = np.broadcast_to(bounds, errors.shape)
    exceeds_bound = ~(errors <= bounds) | np.isinf(errors)
    is_failed = np.asarray(exceeds_bound.any(axis=0))
    rows = np.where(exceeds_bound | ~is_failed, errors, -1).argmax(axis=0)
    columns = np.arange(errors.shape[1])
    return ColumnComparison(errors[rows, columns], bounds[rows, columns], rows, is_failed)


def _compare_in_blocks(pair: AlignedPair, sampled_maxima: Array) -> ColumnComparison | None:
    """Pass a large array whose column errors are within the smallest bound, or return None.

    Blocks that stay in the cache make this several times faster than the general comparison.
    """
    step = max(1, _BLOCK_CELL_COUNT // len(pair.order))
    if len(pair.actual) <= 4 * step or pair.bound.precision.digits is not None:
        return None
    absolute = pair.add_rotation_error(sampled_maxima, _MAX_UNFITTED_ROTATION)
    bounds = pair.add_rounding(absolute).min(axis=0)
    magnitude = pair.bound.magnitude or np.max(sampled_maxima[pair.order] * np.abs(pair.factors))
    if not bounds.max() <= pair.bound.max_relative_error * magnitude:
        return None
    blocks = [slice(start, start + step) for start in range(0, len(pair.actual), step)]
    block_errors = np.empty((len(blocks), len(pair.order)))
    for index, block in enumerate(blocks):
        errors = pair.actual[block] - pair.predict_rows(block)
        block_errors[index] = np.abs(errors, out=errors).real.max(axis=0)
    comparison = _apply_bound(block_errors, bounds)
    if comparison.is_failed.any():
        return None
    worst = blocks[comparison.rows[comparison.errors.argmax()]]
    errors = np.abs(pair.actual[worst] - pair.predict_rows(worst))
    comparison.rows = worst.start + errors.argmax(axis=0)
    return comparison


def compare_columns(pair: AlignedPair, sampled_maxima: Array) -> ColumnComparison:
    """Compare every cell. `sampled_maxima` are those of the expected columns in some rows."""
    if comparison := _compare_in_blocks(pair, sampled_maxima):
        return comparison
    rotation, maxima = pair.bound.rotation, compute_column_maxima(pair.expected)
    is_overridden = pair.bound.precision.is_overridden
    errors = compute_differences(pair.actual, pair.predict_rows())
    is_defined = np.ones(len(pair.order), bool)
    if rotation is not None:
        is_defined = np.isfinite(rotation.scale_errors[pair.order])
        errors[:, ~is_defined] = 0
    absolute = np.where(is_defined, pair.add_rotation_error(maxima), 0)
    comparison = _apply_bound(errors, pair.add_rounding(absolute))
    if rotation is not None and rotation.kind != "projection":
        absolute = np.where(is_defined, pair.add_rotation_error(maxima, _MAX_UNFITTED_ROTATION), 0)
        unrotated = _apply_bound(errors, pair.add_rounding(absolute))
        if not unrotated.is_failed.any():
            comparison = unrotated
        elif is_overridden or not comparison.is_failed.any():
            comparison = _compare_rotated(pair, rotation, unrotated, absolute, is_defined)
    magnitudes = (maxima[pair.order] * np.abs(pair.factors))[is_defined]
    magnitude = pair.bound.magnitude or float(magnitudes.max(initial=0))
    if not is_overridden:
        _mark_unverified_columns(pair, comparison, absolute, magnitude)
    if rotation is not None:
        _mark_undefined_columns(pair, rotation, comparison, magnitude)
    return comparison


def _mark_unverified_columns(
    pair: AlignedPair, comparison: ColumnComparison, absolute: Array, magnitude: float
) -> None:
    """Mark the columns that satisfy the inequality only because its bound is wide."""
    errors, max_bound = comparison.errors, MAX_RELATIVE_BOUND * magnitude
    arithmetic = np.atleast_2d(absolute).max(axis=0) + np.zeros(len(errors))
    is_wide = pair.add_rounding(absolute).max(axis=0) > max_bound
    is_wide = is_wide & (errors > np.fmin(arithmetic, MAX_SOLVER_LOSS * magnitude))
    amplification = 1 if comparison.rotation is None else _FIT_AMPLIFICATION
    max_errors = pair.add_rounding(pair.bound.max_relative_error * magnitude, amplification)
    is_unverified = (is_wide | (errors > max_errors.max(axis=0))) & ~comparison.is_failed
    for column in np.flatnonzero(is_unverified).tolist():
        is_coarse = is_wide[column] and arithmetic[column] < max_bound / 2
        comparison.unverified[column] = TOO_FEW_DIGITS if is_coarse else pair.bound.reason


def _mark_undefined_columns(
    pair: AlignedPair, rotation: RotationBound, comparison: ColumnComparison, magnitude: float
) -> None:
    """Mark the null components that have no expected value, and fail impossible values there."""
    for column in list(comparison.unverified) if rotation.kind == "projection" else ():
        is_null = rotation.is_null[pair.order[column]]
        if is_null and comparison.unverified[column] != TOO_FEW_DIGITS:
            del comparison.unverified[column]
            comparison.undefined[column] = "it is a projection on an arbitrary null eigenvector"
    columns = np.flatnonzero(~np.isfinite(rotation.scale_errors[pair.order]))
    if not len(columns):
        return
    values = zero_nonfinite(pair.actual[:, columns])
    is_possible = _is_possible_null_quotient(values, pair.expected, rotation, magnitude)
    reason = "it is divided by a null variance"
    comparison.undefined |= dict.fromkeys(columns[is_possible].tolist(), reason)
    if not is_possible.all():
        failed, errors = columns[~is_possible], np.abs(values[:, ~is_possible])
        comparison.is_failed[failed], comparison.rows[failed] = True, errors.argmax(axis=0)
        comparison.errors[failed] = errors.max(axis=0)
        comparison.reason = "no division by a null variance gives this column"


def _is_possible_null_quotient(
    values: Array, expected: Array, rotation: RotationBound, magnitude: float
) -> Array:
    """Test each column for what holds however a null component is scaled."""
    norms = np.linalg.norm(values, axis=0)
    if rotation.kind == "projection":
        return np.ones(len(norms), bool)
    if rotation.has_normalized_noise and rotation.kind == "eigenvectors":
        # Noise is divided by its norm, or by the root of an eigenvalue that is noise too.
        return np.asarray(np.minimum(norms, np.abs(norms - 1)) <= MAX_SOLVER_LOSS)
    if rotation.has_normalized_noise:
        # A projection on a unit vector is no longer than the first score, and as centred.
        first_score = np.nan_to_num(expected[:, 0])
        max_norm = (1 + MAX_SOLVER_LOSS) * np.linalg.norm(first_score)
        max_sum = abs(first_score.sum()) + MAX_SOLVER_LOSS * max_norm
        return np.asarray((np.abs(values.sum(axis=0)) <= max_sum) & (norms <= max_norm))
    if rotation.kind == "eigenvectors":
        units = 1 if rotation.row_units is None else rotation.row_units[:, None]
        basis = expected[:, ~rotation.is_null] / units
        cosines = np.abs(basis.conj().T @ normalize_columns(values / units))
        return np.asarray(cosines.max(axis=0, initial=0) <= MAX_RELATIVE_BOUND)
    # Noise divided by noise is of moderate size.
    return np.asarray(np.abs(values).max(axis=0) <= magnitude / MAX_SOLVER_LOSS)


def _replace_null_vectors(basis: Array, target: Array, order: Array, is_null: Array) -> Array:
    """Replace the null columns of `basis` with the null vectors nearest to those of `target`."""
    range_basis, null_target = basis[:, ~is_null], target[:, is_null[order]]
    residuals = null_target - range_basis @ (range_basis.conj().T @ null_target)
    null_vectors, triangle = np.linalg.qr(residuals)
    basis = np.where(is_null, 0, basis).astype(null_vectors.dtype)
    # A column that lies in the span of the others has a norm of 0 here, and a right one of 1.
    signs = np.rint(triangle.diagonal().real).clip(-1, 1)
    basis[:, order[is_null[order]][: len(signs)]] = null_vectors * signs
    return basis


def _compare_rotated(
    pair: AlignedPair,
    rotation: RotationBound,
    unrotated: ColumnComparison,
    absolute: Array,
    is_defined: Array,
) -> ColumnComparison:
    """Fit a rotation within `rotation.limits`, and apply the bound to the residuals."""
    order, columns = pair.order, np.arange(len(pair.order))
    is_complete = np.isfinite(pair.expected).all(axis=1)
    units = np.ones((1, 1)) if rotation.row_units is None else rotation.row_units[:, None]
    # A column whose scale is within its error of zero has no direction.
    has_direction = is_defined & (rotation.scale_errors[order] < np.abs(pair.factors))
    factors = np.where(has_direction, pair.factors, 1)
    basis = (pair.expected / units)[is_complete]
    target = (pair.actual / units)[is_complete] / factors
    target = zero_nonfinite(np.where(has_direction, target, basis[:, order]))
    is_tied, is_orthonormal = rotation.is_tied[order], rotation.kind == "eigenvectors"
    if is_orthonormal and (rotation.is_null[order] & is_tied & has_direction).any():
        basis = _replace_null_vectors(
            basis, target[:, has_direction], order[has_direction], rotation.is_null
        )

    maxima = compute_column_maxima(basis)
    norms = np.linalg.norm(basis / (maxima + 1e-300), axis=0) * maxima
    is_used = (norms > 0) & (~rotation.is_null | is_orthonormal)
    directions = basis[:, is_used] / norms[is_used]
    # The columns are nearly orthogonal, so the normal equations lose no accuracy.
    gram = directions.conj().T @ directions + 1e-15 * np.eye(is_used.sum())
    inverse = np.linalg.solve(gram, directions.conj().T) / norms[is_used, None]
    coefficients = np.zeros((len(norms), len(order)), np.result_type(basis, target))
    coefficients[is_used] = inverse @ target
    limits = rotation.limits[:, order]
    diagonal, max_loss = coefficients[order, columns], np.fmin((limits**2).sum(axis=0), 1)
    coefficients *= np.fmin(1, limits / (np.abs(coefficients) + 1e-300))
    clipped_diagonal = np.clip(diagonal.real, np.sqrt(1 - max_loss), 1)
    coefficients[order, columns] = np.where(is_tied, diagonal, clipped_diagonal)

    noise = (pair.add_rounding(absolute) / units).max(axis=0) / np.abs(factors)
    errors = np.full(coefficients.shape, np.inf)
    errors[is_used] = _FIT_AMPLIFICATION * np.outer(np.linalg.norm(inverse, axis=1), noise)
    limits[order, columns] = np.where(is_tied, 1, max_loss)
    errors = np.fmin(errors, 2 * limits) + 1e-12
    scale_errors = rotation.scale_errors[order] / np.abs(factors)
    errors[order, columns] += np.where(has_direction, scale_errors, 1)

    predicted = pair.predict_rows().astype(np.result_type(coefficients, pair.expected))
    predicted[is_complete] = basis @ coefficients * factors * units
    is_refitted = has_direction & unrotated.is_failed
    comparison = _apply_bound(
        np.where(is_refitted, compute_differences(pair.actual, predicted), 0),
        pair.add_rounding(absolute, _FIT_AMPLIFICATION),
    )
    for name in ("errors", "bounds", "rows", "is_failed"):
        getattr(comparison, name)[~is_refitted] = getattr(unrotated, name)[~is_refitted]
    if not pair.bound.precision.is_overridden:
        # A null vector that is scaled to noise satisfied the bound for any direction already.
        comparison.is_failed &= has_direction | ~rotation.is_null[order]
    margin = np.sqrt(errors.T**2 @ (np.abs(coefficients) + errors) ** 2)
    skew = np.abs(coefficients.conj().T @ coefficients - np.eye(len(order)))
    is_skewed = (skew > margin + margin.T) & np.outer(has_direction, has_direction)
    is_skewed = is_skewed.any(axis=0) & unrotated.is_failed
    if is_skewed.any() and not comparison.is_failed.any():
        comparison = ColumnComparison(unrotated.errors, unrotated.bounds, unrotated.rows, is_skewed)
        comparison.reason = "no rotation of the components gives these columns"
    comparison.rotation = Rotation(coefficients, errors)
    return comparison
