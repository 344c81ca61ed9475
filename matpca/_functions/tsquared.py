"""Select the components used in Hotelling's T², independently of the columns' units.

MATLAB treats a component as null if its variance is tiny relative to the first. That also drops
non-null variables in small units. Where this could happen, the rule is applied to standardised
columns.
"""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, get_epsilon
from matpca._calling.errors import emit_warning
from matpca._kernel.components import (
    MIN_VARIANCE_RATIO,
    compute_eigenvectors,
    compute_inverse_variances,
)
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.moments import compute_squared_magnitudes, sum_column_squares
from matpca._kernel.types import Decomposition
from matpca._rules import compute_null_threshold

# Columns whose variances are within this ratio are treated as having similar units.
_SIMILAR_VARIANCE_RATIO = 64
_MAX_LISTED_COLUMNS = 10


class RankInfo(NamedTuple):
    """The non-null components of a decomposition that is accurate enough to identify them."""

    decomposition: Decomposition
    nonnull_mask: Array | None = None  # None if no component is null.

    @property
    def rank(self) -> int:
        if self.nonnull_mask is None:
            return len(self.decomposition.variances)
        return int(self.nonnull_mask.sum())

    def compute_metric(self) -> Array:
        """Return the weights that convert squared scores to T²."""
        inverses = compute_inverse_variances(self.decomposition)
        return inverses if self.nonnull_mask is None else np.where(self.nonnull_mask, inverses, 0)


def select_tsquared_components(
    decomposition: Decomposition, dtype: np.dtype[Any], leading_count: int
) -> RankInfo:
    """Select the components used in T², among the first ``leading_count``."""
    total_count = len(decomposition.variances)
    if decomposition.dof <= 1:  # MATLAB's T² is then zero.
        return RankInfo(decomposition, np.zeros(total_count, bool))
    rank_info = find_nonnull_components(decomposition, dtype)
    if leading_count >= total_count or rank_info.rank <= leading_count:
        return rank_info
    return RankInfo(
        decomposition, (np.arange(total_count) < leading_count) & (decomposition.variances > 0)
    )


def find_nonnull_components(decomposition: Decomposition, dtype: np.dtype[Any]) -> RankInfo:
    """Identify the non-null components, independently of the columns' units."""
    variances, shift = decomposition.variances, decomposition.centring.shift
    largest, smallest = float(variances[0]), float(variances[-1])
    null_threshold = compute_null_threshold(largest, decomposition.dof, len(shift), dtype)
    # Data with a large mean was rounded at the mean's precision, which adds variance.
    eps = get_epsilon(dtype)
    if decomposition.scaling.factor is not None:
        shift = shift * decomposition.scaling.factor
    rounding_variance = 4 * eps * eps * abs(np.vdot(shift, shift))
    if smallest > null_threshold and smallest > rounding_variance:
        return RankInfo(decomposition)
    is_nonnull = variances > null_threshold
    column_variances = _compute_column_variances(decomposition)
    varying = column_variances[column_variances > 0]
    if not len(varying):
        return RankInfo(decomposition, is_nonnull)
    null_in_any_unit = null_threshold * min(
        1, _SIMILAR_VARIANCE_RATIO * varying.min() / varying.max()
    )
    largest_null = variances[~is_nonnull].max(initial=MIN_VARIANCE_RATIO * largest)
    if largest_null <= null_in_any_unit and variances[is_nonnull].min() > rounding_variance:
        return RankInfo(decomposition, is_nonnull)
    return _find_nonnull_after_standardising(
        decomposition, dtype, column_variances <= null_threshold
    )


def _get_column_sum_squares(decomposition: Decomposition) -> Array:
    if decomposition.sum_squares is not None:
        return decomposition.sum_squares
    assert decomposition.centred is not None
    return sum_column_squares(decomposition.centred)


def _compute_column_variances(decomposition: Decomposition) -> Array:
    """Return column variances in the decomposition's units. Only constant columns give 0."""
    squares, factor = _get_column_sum_squares(decomposition), decomposition.scaling.factor
    scaled = squares if factor is None else squares * factor * factor
    return np.where(squares > 0, np.maximum(scaled / decomposition.dof, 1e-300), 0)


def _find_nonnull_after_standardising(
    decomposition: Decomposition, dtype: np.dtype[Any], is_negligible: Array
) -> RankInfo:
    """Identify the non-null components of the standardised columns.

    ``is_negligible`` marks the columns whose variance is null relative to the first component.
    """
    weights = decomposition.spec.weights
    total_weight = (
        decomposition.dof if weights is None else weights.sum() / decomposition.scaling.weight
    )
    deviations = np.sqrt(_get_column_sum_squares(decomposition) / total_weight)
    relative_errors = get_epsilon(dtype) * np.abs(decomposition.centring.shift) / deviations
    scale = 1 / decomposition.centring.to_data_units(deviations)
    # A computed constant, such as a time step, can have errors of hundreds of eps.
    computed_constant = is_negligible & (deviations < 1e-12 * np.abs(decomposition.centring.shift))
    varies = (relative_errors < 0.5) & ~computed_constant & np.isfinite(scale)
    spec = decomposition.spec._replace(
        scale=np.where(varies, scale, 0), standardise=False, leading_count=None
    )
    standardised = compute_decomposition(decomposition.blocks, spec)
    variances, column_count = standardised.variances, len(scale)
    is_nonnull = variances > compute_null_threshold(
        float(variances[0]), decomposition.dof, column_count, dtype
    )
    noise = np.where(varies, 4 * relative_errors**2, 0) * (total_weight / decomposition.dof)
    if standardised.right_vectors is None:
        noise_levels = np.full(len(variances), noise.sum() / decomposition.dof)
    else:
        noise_levels = noise @ compute_squared_magnitudes(standardised.right_vectors)
    # A component of ordinary variance is non-null at any data precision.
    return RankInfo(
        standardised, is_nonnull & (variances > np.minimum(noise_levels, 0.01 * variances.mean()))
    )


def describe_dependence(rank_info: RankInfo) -> str:
    """Describe the columns that cause the null components."""
    decomposition, is_nonnull = rank_info
    assert is_nonnull is not None
    if decomposition.dof < decomposition.blocks.shape[1]:
        return "Some rows depend on others"
    column_variances = _compute_column_variances(decomposition)
    factor = decomposition.scaling.factor
    constant = (
        (column_variances == 0) if factor is None else (column_variances == 0) | (factor == 0)
    )
    null_vectors = compute_eigenvectors(decomposition, len(is_nonnull))[:, ~is_nonnull]
    contributions = compute_squared_magnitudes(null_vectors) * column_variances[:, None]
    # Outside a constant column, its null vector contains only rounding errors.
    totals = contributions.sum(axis=0)
    mixed = totals > 1e-16 * column_variances[~constant].min(initial=np.inf)
    dependent = (contributions[:, mixed] > 1e-6 * totals[mixed]).any(axis=1) & ~constant
    descriptions = [
        f"{_format_column_list(np.flatnonzero(column_mask))} {verb}"
        for column_mask, verb in (
            (dependent, "depend on one another"),
            (constant, "is constant" if constant.sum() == 1 else "are constant"),
        )
        if column_mask.any()
    ]
    return "; ".join(descriptions) or "Some columns depend on others"


def _format_column_list(column_indices: Array) -> str:
    listed = column_indices[:_MAX_LISTED_COLUMNS]
    ellipsis = ", …" * (len(column_indices) > _MAX_LISTED_COLUMNS)
    indices, numbers = (", ".join(map(str, listed + base)) + ellipsis for base in (0, 1))
    if len(column_indices) == 1:
        return f"X[:, {indices}] (column {numbers})"
    return f"X[:, [{indices}]] (columns {numbers})"


def warn_null_components(rank_info: RankInfo, total_count: int) -> None:
    rank = rank_info.rank
    if rank < total_count and rank_info.decomposition.dof > 1:
        emit_warning(
            "stats:pca:ColRankDefX",
            f"X has rank {rank} to within rounding, so tsquared uses {rank} of its {total_count} "
            f"components. {describe_dependence(rank_info)}.",
        )
