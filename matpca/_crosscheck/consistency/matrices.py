"""Interpret score and coeff: their layout, centring and scaling."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_weights
from matpca._calling.options import OptionValidator
from matpca._crosscheck.consistency import identities
from matpca._crosscheck.consistency.bounds import (
    BoundedArray,
    Columns,
    bound_variances,
    compute_columns,
    compute_means,
    count_parallel_columns,
)
from matpca._crosscheck.consistency.context import Context, Interpretation
from matpca._crosscheck.consistency.identities import require_condition
from matpca._crosscheck.consistency.significance import SIGNIFICANCE, compare_spectra
from matpca._crosscheck.consistency.vectors import interpret_spectrum
from matpca._crosscheck.report import format_component_numbers
from matpca._crosscheck.variables import Variable
from matpca._rules import apply_sign_convention
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.error_bounds import MAX_SOLVER_LOSS

_validator = OptionValidator("crosscheck")


def _is_mostly(condition: Array) -> bool:
    """Test whether half the columns have an exact property, so that the others are damaged."""
    return bool(2 * condition.sum() >= len(condition) > 0)


def _add_columns(result: Interpretation, columns: Columns, role: str) -> Interpretation:
    """Require orthogonal columns, and the directions of any earlier matrix in the same role."""
    context, name, (row_count, count) = result.context, columns.variable.name, columns.matrix.shape
    first = context.score if role == "score" else context.coeff
    count = min(count, first.matrix.shape[1]) if first else 0
    if first and (parallel_count := count_parallel_columns(columns, first)) < count:
        distinct_count = max((_count_distinct(s, count) for s in context.list_sizes()), default=0)
        problem = f"its components are not those of {first.variable.name}"
        reason = f"it differs from {first.variable.name} in components that may be tied"
        result = replace(result, reason=reason, is_inconclusive=not distinct_count)
        result = result.extend(require_condition(parallel_count >= distinct_count, problem))
    if columns.variable.precision.is_rounded or columns.variable.is_single:
        # The reported tolerance is on products of columns, and says little about one cell.
        cell_error = columns.gram.errors.max() * np.sqrt(row_count / columns.squares.values.max())
        result = result.extend(
            unchecked=(f"errors below about {cell_error:.0e} in cells of {name}",)
        )
    change: dict[str, Any] = {role: first or columns}
    return result.extend(*identities.require_orthogonality(columns), **change)


def _count_distinct(sizes: BoundedArray, count: int) -> int:
    """Count the first `count` components that are neither tied nor null, as all solvers agree."""
    gaps = -np.diff(np.sort(sizes.values)[::-1], prepend=np.inf, append=0)
    return int(np.sum(np.minimum(gaps[:-1], gaps[1:])[:count] > 100 * sizes.errors.max()))


def _get_row_scales(context: Context, option: str, row_count: int) -> Array:
    """Return the square roots of the weights that `option` states, as a column."""
    weights = context.options.get(option)
    if weights is None or isinstance(weights, str):
        return np.ones((row_count, 1))
    return np.asarray(np.sqrt(as_weights(_validator, option, weights, row_count))[:, None])


def _find_complete_rows(matrix: Array) -> Array:
    """Find the rows that are not all NaN, as skipped observations and masked variables are."""
    is_complete = np.asarray(~np.isnan(matrix).all(axis=1))
    return is_complete if is_complete.any() else ~is_complete


def _describe_null_column(variable: Variable, index: int) -> tuple[str]:
    position = "last" if index else "first"
    return (f"the {position} component of {variable.name}, which has no variance",)


def interpret_score(variable: Variable, context: Context) -> Iterator[Interpretation]:
    for stored in (variable.values, variable.values.T):
        maxima = compute_column_maxima(stored)
        # There are more components than rows only if the rest are null.
        if np.sum(maxima > MAX_SOLVER_LOSS * maxima.max()) > len(stored) or len(stored) == 1:
            continue
        is_complete = _find_complete_rows(stored)
        if context.options.get("Rows") == "pairwise" and not is_complete.all():
            yield Interpretation(context, reason="pairwise scores need not be orthogonal")
            return
        score = stored[is_complete]
        row_scales = _get_row_scales(context, "Weights", len(stored))[is_complete]
        own = replace(context, is_complete_row=is_complete) if context.score is None else context
        yield from _interpret_centring(variable, score, row_scales, own)
        # n centred rows have n - 1 components. The eigenfaces trick leaves one more, which is the
        # projection on normalised rounding error: centred, but orthogonal to nothing.
        for index in (-1, 0) if len(score) == score.shape[1] > 2 else ():
            columns = compute_columns(variable, score, row_scales)
            if np.delete(columns.squares.is_equal_to(0), index).any():
                continue  # Another column is the null one.
            means = identities.require_zero_means(compute_means(columns, row_scales), maxima.max())
            rest = np.delete(score, index, axis=1)
            for result in _interpret_centring(variable, rest, row_scales, own):
                yield result.extend(means, unchecked=_describe_null_column(variable, index))


def _interpret_centring(
    variable: Variable, score: Array, row_scales: Array, context: Context
) -> Iterator[Interpretation]:
    """Read scores as centred, as those of Centered=false, and as X·coeff with the mean left in."""
    columns = compute_columns(variable, score, row_scales, 0, context.is_lenient, context.latent)
    means, squares = compute_means(columns, row_scales), columns.squares
    magnitude = np.sqrt(squares.values.max() / np.sum(row_scales**2))
    centred = replace(context, max_rank=min(context.max_rank, len(score) - 1))
    for result in _interpret_score_sizes(columns, centred):
        yield result.extend(identities.require_zero_means(means, magnitude))
    has_missing_rows = context.is_complete_row is not None and not context.is_complete_row.all()
    is_centred = means.is_equal_to(0)[~squares.is_equal_to(0)]
    # Under Centered=false the mean of X can dominate one score, and leave little in the others.
    is_coarse = variable.is_single or variable.precision.is_rounded
    has_dominant_mean = is_coarse and 2 * np.abs(means.values).max() ** 2 > magnitude**2
    # The U of an SVD also has null columns, which are not centred.
    is_shifted = _is_mostly(is_centred) and not (has_dominant_mean or squares.is_known_as(1).all())
    if is_centred.all() or is_shifted or (context.options.get("Centered") and not has_missing_rows):
        return
    unchecked = (f"the means of {variable.name}, which is not centred",)
    uncentred = replace(context, max_rank=min(context.max_rank, len(score)))
    for result in _interpret_score_sizes(columns, uncentred):
        yield result.extend(unchecked=unchecked)
    columns = compute_columns(
        variable, score, row_scales, means.values, context.is_lenient, context.latent
    )
    ranges = [identities.require_range(variable, score, limits) for limits in ((0, 1), (-1, 1))]
    if ranges := [identity for identity in ranges if 2 * identity.violated_fraction <= 1]:
        note = f"The columns of {variable.name} are rescaled to one range."
        identity = min(ranges, key=lambda identity: identity.violated_fraction)
        yield _add_columns(Interpretation(centred, [identity], (note,)), columns, "score")
        return
    if context.score is None and not columns.squares.is_constant:
        centred = replace(centred, score_means=means)
    for result in _interpret_score_sizes(columns, centred):
        yield result.extend(unchecked=unchecked)


def _interpret_score_sizes(columns: Columns, context: Context) -> Iterator[Interpretation]:
    """Read scores as whitened, if they have such lengths, or else as giving the variances."""
    variable, squares, row_count = columns.variable, columns.squares, len(columns.matrix)
    median, is_tied = np.median(squares.values), len(squares.values) > 1 and squares.is_constant
    square = min((1, max(row_count - 1, 1), row_count), key=lambda value: abs(value - median))
    if is_tied or _is_mostly(squares.is_known_as(square)):
        note = f"The columns of {variable.name} are rescaled to one size."
        result = Interpretation(context, [identities.require_length(columns, square)], (note,))
        yield _add_columns(result, columns, "score")
        if not is_tied or context.latent is None:  # Only latent can confirm equal variances.
            return
    own = replace(context, score=context.score or columns)
    for result in interpret_spectrum(variable, "score", squares, own):
        yield _add_columns(result.extend(score=context.score), columns, "score")


def interpret_coeff(variable: Variable, context: Context) -> Iterator[Interpretation]:
    weights = context.options.get("VariableWeights")
    layouts = [m for m in (variable.values, variable.values.T) if len(m) >= m.shape[1]]
    is_square = len(layouts) == 2
    if isinstance(weights, str) and not is_square and np.isfinite(variable.values).all():
        yield Interpretation(context, reason="the variances of X are not known")
        return
    for stored in layouts:
        is_complete = _find_complete_rows(stored)
        coeff = stored[is_complete]
        row_scales = _get_row_scales(context, "VariableWeights", len(stored))[is_complete]
        yield from _interpret_coeff_sizes(variable, coeff, row_scales, context)
        if len(coeff) > coeff.shape[1] > 2:
            yield from _interpret_null_axis(variable, coeff, row_scales, context)
    if is_square and context.coeff is None and not isinstance(weights, np.ndarray):
        yield from _interpret_variable_weights(variable, context)


def _interpret_coeff_sizes(
    variable: Variable, coeff: Array, row_scales: Array, context: Context
) -> Iterator[Interpretation]:
    """Read axes as having length 1, or lengths that give the variances."""
    # Most axes come from an SVD, so the larger errors of the eigenfaces trick are no pass.
    latent = context.latent if context.is_lenient else None
    columns = compute_columns(variable, coeff, row_scales, 0, context.is_lenient, latent)
    signs = apply_sign_convention(np.nan_to_num(coeff), np.dtype(np.float32))[1].real
    notes: tuple[str, ...] = ()
    if np.any(signs < 0):
        numbers = format_component_numbers(np.flatnonzero(signs < 0))
        notes = (f"Component {numbers} of {variable.name} breaks the sign rule of pca.",)
        if np.all(coeff[0].real > 0):
            notes = (f"The signs of {variable.name} make its first row positive, unlike pca's.",)
    unit = Interpretation(context, [identities.require_length(columns, 1)], notes)
    yield _add_columns(unit, columns, "coeff")
    # Without other variances to confirm them, lengths that are equal or mostly 1 are damage.
    may_be_scaled = not (columns.squares.is_constant or _is_mostly(columns.squares.is_equal_to(1)))
    if may_be_scaled or context.spectra:
        notes += (f"The columns of {variable.name} are scaled, as loadings or eigenfaces are.",)
        for result in interpret_spectrum(variable, "coeff", columns.squares, context):
            yield _add_columns(result, columns, "coeff").extend(notes=notes)


def _interpret_null_axis(
    variable: Variable, coeff: Array, row_scales: Array, context: Context
) -> Iterator[Interpretation]:
    """Leave out the null axis of the eigenfaces trick, which is normalised rounding error.

    Its direction depends on the CPU, so only the other outputs can show that it is null.
    """
    count = coeff.shape[1]
    spectra = [bound_variances(latent, True) for latent in context.get_variables("latent")]
    is_null = count > context.max_rank or any(
        len(sizes.values) == count and sizes.is_equal_to(0).any() for sizes in spectra
    )
    directions = {s.is_ascending for s in context.spectra[:1]}
    directions = directions or {sizes.values[0] < sizes.values[-1] for sizes in spectra}
    indices = [index for index in (-1, 0) if not directions or (index == 0) in directions]
    for index in indices if is_null or not (spectra or context.score) else ():
        axis = compute_columns(variable, coeff[:, [index]], row_scales)
        if not (axis.squares.is_equal_to(1)[0] or axis.squares.values[0] < MAX_SOLVER_LOSS**2):
            continue
        unchecked = _describe_null_column(variable, index)
        rest = np.delete(coeff, index, axis=1)
        for result in _interpret_coeff_sizes(variable, rest, row_scales, context):
            reason = "one axis is not orthogonal, and no other output shows that it is null"
            inconclusive = replace(result, reason=reason, is_inconclusive=True)
            yield result.extend(unchecked=unchecked) if is_null else inconclusive


def _interpret_variable_weights(variable: Variable, context: Context) -> Iterator[Interpretation]:
    """Read a square coeff as that of VariableWeights, whose rows are orthogonal but not unit."""
    rows = compute_columns(variable, variable.values.T).squares
    if "VariableWeights" not in context.options:
        is_loadings = any(
            compare_spectra(rows, sizes) < SIGNIFICANCE for sizes in context.list_sizes()
        )
        if is_loadings or rows.is_constant or _is_mostly(rows.is_equal_to(1)):
            return
    columns = compute_columns(variable, variable.values, rows.values[:, None] ** -0.5)
    unchecked = f"the size of each row of {variable.name}, taken as VariableWeights"
    yield Interpretation(context, identities.require_orthogonality(columns), unchecked=(unchecked,))
