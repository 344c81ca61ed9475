"""Detection of a header row of numbers, such as years, wavelengths or column indices."""

import enum

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._cells import Row, as_text
from matpca.files._table import make_file_error

# Six random numbers are monotonic with probability 1/360.
_MIN_ORDERED_COUNT = 6
_MIN_ROWS_FOR_QUARTILES = 4
_OUTLIER_DISTANCE = 4  # In interquartile ranges.


class CornerCellKind(enum.Enum):
    """The evidence from the first cell of a possible header row."""

    NEUTRAL = enum.auto()
    IRREGULAR_LABEL = enum.auto()  # Does not match the pattern of the labels below it.
    HEADING = enum.auto()  # Such as Sample, above the labels.
    NAME = enum.auto()  # A name or an empty cell above a column of numbers.


def is_numeric_header(
    row: Row, values: Array, data: Array, corner: CornerCellKind, other_header: int
) -> bool:
    """Return whether `values` name the columns of `data`; raise MatpcaError if ambiguous.

    `other_header` is the row number of the header if `row` is data, or 0 for none.
    """
    if len(values) < 2 or not len(data) or not np.isfinite(values).all():
        return False
    with np.errstate(all="ignore"):
        evidence = _compute_header_evidence(values, data)
        is_increasing = (
            _is_integer_row(values) and len(set(values)) > 1 and (np.diff(values) >= 0).all()
        )
        if other_header:  # With a text header available, only strong evidence is ambiguous.
            evidence //= 2
        elif corner is CornerCellKind.HEADING:
            evidence = max(evidence, 1)
        elif corner is CornerCellKind.IRREGULAR_LABEL and is_increasing and len(values) > 2:
            evidence = max(evidence, int(np.mean((np.diff(data) >= 0).all(axis=1)) <= 0.2))
    if evidence >= 2 or (evidence and corner is CornerCellKind.NAME and not other_header):
        return True
    if evidence:
        preview = ", ".join(map(as_text, values[:3].tolist()))
        raise make_file_error(
            "AmbiguousHeader",
            f"row {row.number} ({preview}, …) may be column names or data; pass "
            f"header={row.number} or header={other_header}.",
        )
    return False


def _compute_header_evidence(values: Array, data: Array) -> int:
    """Return 0 if `values` resemble the rows of `data`, 1 if ambiguous, and 2 for a header."""
    column_count, ordered = len(values), is_ordered(values)
    is_only_ordered_row = ordered and np.mean(is_ordered(data)) <= 0.2
    is_only_even_row = _is_evenly_spaced(values) and not _is_evenly_spaced(data).any()
    is_only_integer_row = _is_integer_row(values) and not _is_integer_row(data).any()
    is_outlier = _is_outlier_row(values, data)
    is_long, is_large = column_count >= _MIN_ORDERED_COUNT, values.min() >= 100
    if (
        is_long
        and is_only_ordered_row
        and (is_outlier or (is_only_even_row and (is_only_integer_row or is_large)))
    ):
        return 2
    are_years = ordered and _are_years(values) and np.mean(_are_years(data)) < 0.5
    is_progression = is_only_even_row and column_count > 2 and (is_large or is_long)
    # Column indices start at 0 in pandas, and at 1 in manually edited files.
    starts_at_one = values[0] == 1 and column_count > 2 and len(data) >= _MIN_ROWS_FOR_QUARTILES
    are_indices = (
        is_only_integer_row and (np.diff(values) == 1).all() and (values[0] == 0 or starts_at_one)
    )
    is_ordered_outlier = (
        is_outlier and ordered and (column_count > 2 or (is_large and _is_integer_row(values)))
    )
    are_wavelengths = (ordered and is_large and is_only_integer_row) or (
        is_only_ordered_row and column_count > 6 and values.min() > 1
    )
    are_codes = (
        is_outlier
        and is_only_integer_row
        and column_count > 2
        and len(set(values)) > column_count // 2
        and values.min() > 0
    )
    return int(
        any(
            (are_years, is_progression, are_indices, is_ordered_outlier, are_wavelengths, are_codes)
        )
    )


def is_ordered(rows: Array) -> Array:
    left, right = rows[..., :-1], rows[..., 1:]
    return np.asarray((left < right).all(axis=-1) | (left > right).all(axis=-1))


def _is_evenly_spaced(rows: Array) -> Array:
    """Test each row for constant steps, within 10%: spectrometer steps drift and are rounded."""
    steps = np.abs(np.diff(rows))
    return np.asarray(is_ordered(rows) & (steps.max(axis=-1) <= 1.1 * steps.min(axis=-1)))


def _is_integer_row(rows: Array) -> Array:
    return np.asarray(~(rows % 1 > 0).any(axis=-1))


def _are_years(rows: Array) -> Array:
    return np.asarray(_is_integer_row(rows) & ((rows >= 1800) & (rows <= 2200)).all(axis=-1))


def _is_outlier_row(values: Array, data: Array) -> bool:
    """Test for an outlier in most columns, using quartiles because `data` may end in totals."""
    if len(data) < _MIN_ROWS_FOR_QUARTILES:
        return bool((np.abs(values) > 10 * np.abs(data)).all())
    present_counts = np.count_nonzero(~np.isnan(data), axis=0)
    ranks = np.outer([0.25, 0.5, 0.75], np.maximum(present_counts - 1, 0)).round().astype(int)
    low, median, high = np.take_along_axis(np.sort(data, axis=0), ranks, axis=0)
    return bool(np.mean(np.abs(values - median) > _OUTLIER_DISTANCE * (high - low)) >= 0.75)
