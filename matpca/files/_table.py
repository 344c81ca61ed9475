"""The Table type, the read options, and selection of columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError


@dataclass
class Table:
    """A matrix from a file.

    Attributes
    ----------
    values : (n, p) array
    columns : list of str or None
        The column names, if the file has any.
    labels : list of str or None
        The row labels, from the first text column, or else from sample numbers, times or dates.
    notes : list of str
        What was detected, and everything that was left out.
    """

    values: Array
    columns: list[str] | None = None
    labels: list[str] | None = None
    notes: list[str] = field(default_factory=list)


class SheetNameOrIndex(str):
    """Digits from the command line, which may be a sheet's name or its one-based index."""


@dataclass(frozen=True)
class ReadOptions:
    """The caller's options for reading a file. None means automatic detection."""

    columns: Sequence[str | int] | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    footer: int | None = None
    all_columns: bool = False


class FileContents(NamedTuple):
    """The result of a format-specific reader."""

    tables: dict[str, Table]
    notes: list[str]  # About the variables or sheets that are not in `tables`.
    has_applied_columns: bool = False  # Whether the reader has applied ReadOptions.columns.


def make_file_error(kind: str, message: str) -> MatpcaError:
    return MatpcaError(f"matpca:files:{kind}", message)


def find_name_indices(requested: str, names: Sequence[str]) -> list[int]:
    """Return the indices of exact matches or, if there are none, of case-insensitive matches."""
    exact = [i for i, name in enumerate(names) if name == requested]
    return exact or [i for i, name in enumerate(names) if name.lower() == requested.strip().lower()]


def resolve_columns(
    requested: Sequence[str | int], names: Sequence[str], column_count: int
) -> list[int]:
    """Convert column names, one-based numbers and ranges such as '2-5' to zero-based indices."""
    indices: list[int] = []
    for item in requested:
        matches = find_name_indices(item, names) if isinstance(item, str) else []
        range_match = re.fullmatch(r"\s*(\d{1,9})(?:[-:](\d{1,9}))?\s*", str(item))
        if len(matches) > 1:
            raise make_file_error(
                "BadColumns", f"several columns are named {item!r}; use a number."
            )
        if (
            not matches
            and range_match
            and 1 <= int(range_match[1]) <= int(range_match[2] or range_match[1]) <= column_count
        ):
            matches = list(range(int(range_match[1]) - 1, int(range_match[2] or range_match[1])))
        if not matches:
            suggestion = f", or one of {', '.join(map(repr, names[:12]))}" if any(names) else ""
            raise make_file_error(
                "BadColumns", f"there is no column {item!r}; use 1 to {column_count}{suggestion}."
            )
        indices += matches
    if not indices:
        raise make_file_error("BadColumns", "columns is empty; pass at least one.")
    return indices


def select_submatrix(matrix: Array, rows: Array | None, columns: list[int]) -> Array:
    """Select `rows` (None for all) and `columns`, as a view if possible, to keep a memory map."""

    def as_slice_if_contiguous(indices: Array) -> Array | slice:
        is_contiguous = len(indices) > 0 and (np.diff(indices) == 1).all()
        return slice(indices[0], indices[-1] + 1) if is_contiguous else indices

    matrix = matrix[:, as_slice_if_contiguous(np.array(columns, int))]
    return matrix if rows is None else matrix[as_slice_if_contiguous(rows)]


def select_columns(table: Table, requested: Sequence[str | int]) -> Table:
    indices = resolve_columns(requested, table.columns or [], table.values.shape[1])
    column_names = [table.columns[j] if table.columns else f"x{j + 1}" for j in indices]
    return replace(
        table, values=select_submatrix(table.values, None, indices), columns=column_names
    )


def resolve_names(names: Sequence[object] | None, count: int, prefix: str) -> list[str]:
    """Return `count` strings: `names`, or prefix1, prefix2, … if `names` is None."""
    if names is None:
        return [f"{prefix}{number + 1}" for number in range(count)]
    if len(names) != count:
        raise make_file_error("BadLabels", f"got {len(names)} names for {count} rows or columns.")
    return list(map(str, names))
