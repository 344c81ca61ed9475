"""Grids of spreadsheet cells, and the ranges of them that MATLAB's readers return."""

import datetime
import math
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.errors import import_optional_module
from matpca.files._workbook import MAX_SPARSE_CELLS
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._values import is_numeric_array

# A 2-D array of objects: a float for a number, "" for an empty cell, and otherwise text.
Grid = Any

# Fills the row of a blank line in a text file, which, unlike a line of delimiters, is not a record.
BLANK_LINE = "\n"
_EXCEL_EPOCH = datetime.datetime(1899, 12, 30)
_DAY = datetime.timedelta(days=1)


class DateText(str):
    """The text of a date in a workbook, with the number that Excel stores for it."""

    serial_number: float


class CellRange(NamedTuple):
    """The 0-based rows and columns of a range. An open bound extends to the end of the data."""

    rows: slice
    columns: slice


def make_text_grid(rows: list[list[str]]) -> Grid:
    """Convert the rows of a text file to a grid of stripped strings."""
    grid = np.full((len(rows), max(map(len, rows), default=0)), "", object)
    for index, row in enumerate(rows):
        if len(row) > 1 or (row and row[0].strip()):
            grid[index, : len(row)] = list(map(str.strip, row))
        else:
            grid[index] = BLANK_LINE
    return grid


def make_sheet_grid(rows: list[list[Any]]) -> Grid:
    """Convert the values of a worksheet to a grid. A time or duration is a number of days."""
    grid = np.empty((len(rows), len(rows[0]) if rows else 0), object)
    for index, row in enumerate(rows):
        grid[index] = row if set(map(type, row)) <= {float, str} else list(map(_to_cell, row))
    return grid


def _to_cell(value: Any) -> float | str:
    match value:
        case bool() | str():
            return value
        case int() | float():
            return float(value)
        case datetime.timedelta():
            return value / _DAY
        case datetime.time():
            return (datetime.datetime.combine(_EXCEL_EPOCH, value) - _EXCEL_EPOCH) / _DAY
        case datetime.date():
            text = DateText(value)
            text.serial_number = (datetime.datetime.fromisoformat(text) - _EXCEL_EPOCH) / _DAY
            return text
    return math.nan  # An error value, such as #DIV/0!.


def parse_range(value: Any) -> CellRange:
    """Parse 'B2:D9', 'B:D', '2:9' or a start cell, or the equivalent vector of numbers."""
    if is_numeric_array(value) and value.size in (1, 2, 4) and (value >= 1).all():
        top, left, bottom, right = [*map(int, value.flat), None, None, None][:4]
        return CellRange(slice((top or 1) - 1, bottom), slice(left and left - 1, right))
    text = value.replace(" ", "") if isinstance(value, str) else ""
    try:
        bounds = import_optional_module("openpyxl", "files").utils.range_boundaries(text)
    except ValueError:
        bounds = ()
    if not any(bounds) or 0 in bounds:
        raise make_legacy_error("BadRange", f"{value!r} is not a range; use the form 'B2:D9'.")
    left, top, right, bottom = bounds
    is_closed = ":" in text
    return CellRange(_make_slice(top, bottom, is_closed), _make_slice(left, right, is_closed))


def _make_slice(first: int | None, last: int | None, is_closed: bool) -> slice:
    if first is None or last is None:
        return slice(None)
    return slice(min(first, last) - 1, max(first, last) if is_closed else None)


def pad_grid(grid: Grid, row_count: int, column_count: int) -> Grid:
    """Return a copy of `grid` with at least `row_count` rows and `column_count` columns."""
    shape = (max(row_count, grid.shape[0]), max(column_count, grid.shape[1]))
    if math.prod(shape) - grid.size > MAX_SPARSE_CELLS:
        raise make_legacy_error(
            "BadRange",
            f"the range up to row {shape[0]:,} and column {shape[1]:,} has over "
            f"{MAX_SPARSE_CELLS:,} cells beyond the data; give a smaller one.",
        )
    padded = np.full(shape, "", object)
    padded[: grid.shape[0], : grid.shape[1]] = grid
    return padded


def select_range(grid: Grid, cell_range: CellRange | None, is_padded: bool = True) -> Grid:
    """Return the cells in `cell_range`, with open bounds taken from the non-empty cells."""
    rows, columns = cell_range or (slice(None), slice(None))
    used_rows, used_columns = find_bounding_box((grid != "") & (grid != BLANK_LINE))
    rows, columns = _fill_open_bounds(rows, used_rows), _fill_open_bounds(columns, used_columns)
    if not is_padded:
        return grid[rows, columns]
    return pad_grid(grid[rows, columns], rows.stop - rows.start, columns.stop - columns.start)


def _fill_open_bounds(requested: slice, used: slice) -> slice:
    return slice(
        used.start if requested.start is None else requested.start,
        used.stop if requested.stop is None else requested.stop,
    )


def find_bounding_box(mask: Any) -> tuple[slice, slice]:
    """Return the smallest row and column slices that contain every true cell of `mask`."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return slice(0, 0), slice(0, 0)
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def is_text(grid: Grid) -> Any:
    return is_str(grid) & (grid != "")


def is_str(grid: Grid) -> Any:
    return np.frompyfunc(isinstance, 2, 1)(grid, np.array(str, object)).astype(bool)


def to_numeric(grid: Grid) -> Any:
    """Convert `grid` to a float matrix, with NaN for non-numeric cells."""
    return np.where(is_str(grid), math.nan, grid).astype(float)


def to_text_grid(grid: Grid) -> Grid:
    """Convert each cell to `str`, a number with 15 significant digits."""
    return np.frompyfunc(_to_text, 1, 1)(grid)


def _to_text(cell: Any) -> str:
    if isinstance(cell, str):
        return str(cell)
    return f"{cell:.15g}".replace("nan", "NaN").replace("inf", "Inf")
