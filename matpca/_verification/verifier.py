"""Verify one array against another, under the fewest conventions that make them agree."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.array_comparison import (
    AlignedPair,
    Rotation,
    compare_columns,
    compute_column_maxima,
    compute_differences,
)
from matpca._verification.conventions import (
    CONVENTION_BY_CAUSE,
    AlignedArrays,
    AppliedConvention,
    Convention,
    zero_nonfinite,
)
from matpca._verification.error_bounds import ErrorBound, RotationBound
from matpca._verification.expressions import Code

VERIFIED, FAILED, UNVERIFIED = "verified", "failed", "unverified"
# Among failures, each convention must reduce the distance by this factor to be reported.
CONVENTION_PENALTY = 1.5
_SAMPLE_ROW_COUNT = 128

AppliedConventions = tuple[AppliedConvention, ...]


@dataclass(frozen=True)
class Verification:
    """The result of `verify_output`.

    `error` is the largest error or, if any cell fails, the largest among those. `index` is its
    index in the actual array, and `bound` the bound there. After a failure, `conventions` are those
    that bring the arrays nearest.
    """

    status: str
    error: float = math.inf
    index: tuple[int, ...] = ()
    bound: float = 0.0
    reason: str = ""
    conventions: AppliedConventions = ()
    # On a sample of rows, for ordering failures:
    distance: float = math.inf  # The typical cell's error, relative to its column.
    agreement: float = 0.0  # The fraction of cells that are within their bound.
    sample: tuple[Array, Array] | None = None  # The actual rows, and the expected ones.
    # By column of the actual array, after any transposition:
    order: Array = field(default_factory=lambda: np.empty(0, int))  # Its expected column.
    signs: Array = field(default_factory=lambda: np.empty(0))
    column_errors: Array = field(default_factory=lambda: np.empty(0))
    column_bounds: Array = field(default_factory=lambda: np.empty(0))
    undefined_columns: dict[int, str] = field(default_factory=dict)  # Why it has no expected value.
    rotation: Rotation | None = None

    @property
    def is_verified(self) -> bool:
        return self.status == VERIFIED

    @property
    def causes(self) -> list[str]:
        """The names of the conventions that were needed. A failure has none."""
        return [] if self.status == FAILED else [c.convention.cause for c in self.conventions]

    def format_code(self, expected: str) -> Code:
        """Return Python that converts the array named `expected` to the actual array."""
        for convention in self.conventions:
            expected = convention.format_code(expected)
        return Code(expected)


class _Alignment(NamedTuple):
    """The arrays under some conventions, and the result on a sample of rows."""

    pair: AlignedPair
    sampled_maxima: Array
    sampled: Verification


def verify_output(
    actual: Array,
    expected: Array,
    bound: ErrorBound,
    conventions: Iterable[str | Convention] = (),
    *,
    row_counts: Sequence[int] = (),
    powers: Sequence[float] = (1, -1, 0.5, -0.5),
    allow_truncation: bool = False,
    locate_failure: bool = True,
) -> Verification:
    """Require ``|actual - expected| <= rounding + bound.absolute`` in every cell.

    Parameters
    ----------
    actual, expected : ndarray
        Of any shape. Axes of length 1 are ignored. NaN and infinities must coincide.
    bound : ErrorBound
    conventions : iterable of str or Convention
        What may be applied to `expected` first, such as 'signs', 'order', 'transposed-output' and
        'divisor-n'. Those that were needed are the `causes` of the result.
    row_counts, powers : sequence
        The n and the power that 'divisor-n' tries in ``((n - 1) / n) ** power``.
    allow_truncation : bool
        Both arrays are 2-D with one component per column, and `actual` may have fewer columns.
    locate_failure : bool
        If False, a failure in a sample of rows is returned without its `error` and `index`.

    Returns
    -------
    Verification
        FAILED if a cell exceeds its bound. UNVERIFIED if none does, but some column agrees only
        because its bound is wide. Otherwise VERIFIED.
    """
    allowed = [CONVENTION_BY_CAUSE[c] if isinstance(c, str) else c for c in conventions]
    actual, expected = (a.astype(np.result_type(a, float), copy=False) for a in (actual, expected))
    shape, squeezed = actual.shape, actual.squeeze().shape
    if allow_truncation:
        arrays = AlignedArrays(actual, expected, row_counts, powers)
        return _verify_matrix(arrays, bound, allowed, locate_failure, allow_truncation=True)
    is_matrix = len(squeezed) == 2
    if expected.squeeze().shape not in (squeezed, squeezed[:: -1 if is_matrix else 1]):
        return Verification(FAILED, reason=f"the shape is {shape}, not {expected.shape}")
    if actual.size == 0:
        return Verification(VERIFIED, 0.0)
    # A vector is one component, or one value for each. N-D arrays have no components.
    layouts: list[tuple[tuple[int, ...] | None, list[Convention]]] = [(None, allowed)]
    if not is_matrix:
        targets = ("signs", "scale", "rows") if len(squeezed) == 1 else ("scale",)
        layouts = [((-1, 1), [c for c in allowed if c.target in targets])]
        if len(squeezed) == 1 and any(c.target == "columns" for c in allowed):
            layouts.append(((1, -1), [c for c in allowed if c.target in ("columns", "scale")]))
    verifications = []
    for layout, applicable in layouts:
        absolute = np.broadcast_to(bound.absolute, expected.shape)
        *matrices, absolute = (
            a.squeeze() if layout is None else a.reshape(layout)
            for a in (actual, expected, absolute)
        )
        arrays = AlignedArrays(matrices[0], matrices[1], row_counts, powers)
        matrix_bound = replace(bound, absolute=absolute if absolute.strides[0] else absolute[:1])
        verification = _verify_matrix(arrays, matrix_bound, applicable, locate_failure)
        if verification.index:
            flat_index = np.ravel_multi_index(verification.index, arrays.actual.shape)
            index = tuple(map(int, np.unravel_index(flat_index, shape)))
            verification = replace(verification, index=index)
        if verification.is_verified:
            return verification
        verifications.append(verification)
    return verifications[0]


@np.errstate(all="ignore")
def _verify_matrix(
    arrays: AlignedArrays,
    bound: ErrorBound,
    allowed: Sequence[Convention],
    locate_failure: bool,
    allow_truncation: bool = False,
) -> Verification:
    """Compare in full each alignment that agrees on the sample, fewest conventions first."""
    actual, expected = arrays[:2]
    layouts: list[tuple[AppliedConventions, AlignedArrays]] = []
    transpositions = [(AppliedConvention(c, {}),) for c in allowed if c.target == "layout"]
    for layout in [(), *transpositions]:
        matrix = _apply_convention(layout, actual)
        missing_count = expected.shape[1] - matrix.shape[1]
        has_columns = missing_count == 0 or (allow_truncation and missing_count > 0)
        if len(matrix) == len(expected) and has_columns and not (layout and actual.size == 1):
            layouts.append((layout, arrays._replace(actual=matrix)))
    if not layouts:
        return Verification(FAILED, reason=f"the shape is {actual.shape}, not {expected.shape}")

    rejected: list[_Alignment] = []
    failure = None
    for permute_rows in (False, True):
        deferred = []
        for layout, matrices in layouts:
            for rows in _propose(allowed, "rows", matrices)[1:] if permute_rows else [()]:
                for alignment in _generate_alignments(matrices, bound, allowed, rows, layout):
                    if alignment.sampled.agreement < 1:
                        rejected.append(alignment)
                    elif alignment.sampled.conventions:
                        deferred.append(alignment)
                    elif (failure := _verify_alignment(alignment)).status != FAILED:
                        return failure
        for alignment in sorted(deferred, key=lambda a: len(a.sampled.conventions)):
            verification = _verify_alignment(alignment)
            if verification.status != FAILED:
                return verification
            failure = failure or verification
        if failure:
            return failure
    nearest = min(rejected, key=_compute_penalized_distance)
    if locate_failure or bound.precision.is_overridden:
        return _verify_alignment(nearest)
    return nearest.sampled


def _compute_penalized_distance(alignment: _Alignment) -> float:
    sampled = alignment.sampled
    distance = sampled.distance + 1e-3 * (1 - sampled.agreement) + 1e-9
    return distance * CONVENTION_PENALTY ** len(sampled.conventions)


def _propose(
    allowed: Sequence[Convention], target: str, arrays: AlignedArrays
) -> list[AppliedConventions]:
    """List no convention, and then each proposal of the conventions for `target`."""
    conventions = [convention for convention in allowed if convention.target == target]
    if conventions:
        actual, expected = map(zero_nonfinite, arrays[:2])
        arrays = arrays._replace(actual=actual, expected=expected)
    return [(), *((AppliedConvention(c, p),) for c in conventions for p in c.propose(arrays))]


def _apply_convention(optional: AppliedConventions, values: Array) -> Array:
    return optional[0].apply(values) if optional else values


def _generate_alignments(
    arrays: AlignedArrays,
    bound: ErrorBound,
    allowed: Sequence[Convention],
    row_convention: AppliedConventions,
    layout: AppliedConventions,
) -> Iterator[_Alignment]:
    """Yield each choice of columns, signs and scale, as an index vector and a factor vector."""
    actual, expected = arrays.actual, _apply_convention(row_convention, arrays.expected)
    (row_count, column_count), total_count = actual.shape, expected.shape[1]
    absolute, rotation = np.atleast_2d(bound.absolute), bound.rotation
    absolute = np.broadcast_to(absolute, (len(absolute), total_count))
    if len(absolute) > 1:
        absolute = _apply_convention(row_convention, absolute)
    if rotation is not None and rotation.row_units is not None:
        row_units = _apply_convention(row_convention, rotation.row_units)
        bound = replace(bound, rotation=replace(rotation, row_units=row_units))
    # A vector is cheap to compare in full. Pairing columns takes more rows than there are columns.
    rows = slice(None, None, row_count // _SAMPLE_ROW_COUNT ** (1 + (total_count == 1)) + 1)
    paired_rows = slice(None, None, min(rows.step, row_count // (2 * total_count) + 1))
    actual_rows, expected_rows = actual[rows], expected[rows]
    maxima = compute_column_maxima(expected[paired_rows])
    scales = np.ones(total_count) if rotation is None else zero_nonfinite(rotation.scales)
    arrays = arrays._replace(actual=actual[paired_rows], expected=expected[paired_rows] * scales)
    rounding = None

    for selection in _propose(allowed, "columns", arrays):
        order = _apply_convention(selection, np.arange(total_count))[:column_count]
        selected = arrays._replace(expected=arrays.expected[:, order])
        flips = _propose(allowed, "signs", selected)
        if rotation is not None and len(flips) > 1:
            flips = _drop_arbitrary_signs(flips[1][0], rotation, order)
        for flip, scaling in itertools.product(flips, _propose(allowed, "scale", selected)):
            signs, factor = (_apply_convention(c, np.ones(column_count)) for c in (flip, scaling))
            factors, scaled = signs * factor * scales[order], absolute[:, order] * np.abs(factor)
            pair = AlignedPair(actual, expected, order, factors, scaled, bound)
            sampled_absolute = scaled[rows] if len(scaled) > 1 else scaled
            sample = AlignedPair(
                actual_rows, expected_rows, order, factors, sampled_absolute, bound
            )
            if rounding is None:
                rounding = (pair if bound.precision.is_overridden else sample).add_rounding(0)
            conventions = (*row_convention, *selection, *flip, *scaling, *layout)
            sampled = Verification(FAILED, conventions=conventions, order=order, signs=signs)
            yield _Alignment(pair, maxima, _measure_sample(sampled, sample, rounding, maxima))


def _measure_sample(
    verification: Verification, sample: AlignedPair, rounding: Array, maxima: Array
) -> Verification:
    predicted = sample.predict_rows()
    errors = compute_differences(sample.actual, predicted)
    absolute = sample.add_rotation_error(maxima)
    is_within = ~(errors > rounding + absolute)
    # Null and tied columns agree with anything, and say nothing of the distance of the others.
    predicted_maxima = compute_column_maxima(predicted)
    is_informative = predicted_maxima > absolute.max(axis=0)
    is_informative |= ~is_within.all(axis=0) | ~is_informative.any()
    errors, predicted_maxima = errors[:, is_informative], predicted_maxima[is_informative]
    relative_errors = np.sort(errors / (predicted_maxima + 1e-300), axis=None)
    median = relative_errors[len(relative_errors) // 2]
    return replace(
        verification,
        distance=float(median + np.fmin(relative_errors, 1).mean() / 10),
        agreement=float(is_within[:, is_informative].mean()),
        sample=(sample.actual, predicted),
    )


def _drop_arbitrary_signs(
    flip: AppliedConvention, rotation: RotationBound, order: Array
) -> list[AppliedConventions]:
    """Keep +1 for tied components and null scores, which have no sign."""
    is_arbitrary = rotation.is_tied | (rotation.is_null & (rotation.kind == "scores"))
    signs = np.where(is_arbitrary[order], 1, flip.parameters["signs"])
    return [(), (flip._replace(parameters={"signs": signs}),)] if np.any(signs != 1) else [()]


def _verify_alignment(alignment: _Alignment) -> Verification:
    comparison = compare_columns(alignment.pair, alignment.sampled_maxima)
    columns = np.arange(len(comparison.errors))
    is_defined = ~np.isin(columns, list(comparison.undefined))
    if comparison.is_failed.any():
        status, reason, is_reported = FAILED, comparison.reason, comparison.is_failed
    elif comparison.unverified or not is_defined.any():
        reasons = comparison.unverified or comparison.undefined
        status, reason = UNVERIFIED, next(iter(reasons.values()))
        is_reported = np.isin(columns, list(reasons))
    else:
        status, reason, is_reported = VERIFIED, "", is_defined
    column = int(np.where(is_reported, comparison.errors, -1).argmax())
    index = (int(comparison.rows[column]), column)
    is_transposed = any(c.convention.target == "layout" for c in alignment.sampled.conventions)
    return replace(
        alignment.sampled,
        status=status,
        error=float(comparison.errors[column]),
        index=index[::-1] if is_transposed else index,
        bound=float(comparison.bounds[column]),
        reason=reason,
        column_errors=comparison.errors,
        column_bounds=comparison.bounds,
        undefined_columns=comparison.undefined,
        rotation=comparison.rotation,
    )
