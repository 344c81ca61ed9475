"""Workbooks of Excel and LibreOffice."""

import contextlib
import io
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from matpca._calling.errors import MatpcaError, import_optional_module
from matpca.files._body import TableBody
from matpca.files._cells import Cell, NumberFormat, Row, as_text, is_blank_row
from matpca.files._grid import read_grid
from matpca.files._layout import Layout, read_head_rows
from matpca.files._table import (
    FileContents,
    ReadOptions,
    SheetNameOrIndex,
    Table,
    find_name_indices,
    make_file_error,
)

MAX_SHEET_CELLS = 50_000_000
# A filled cell takes a byte of the file or more, so a larger range is almost entirely empty.
_MAX_CELLS_PER_BYTE = 100
MAX_SPARSE_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 2_000_000_000

_DECLARED_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
# A cell with a style but no value is a self-closing element, and does not match.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')


def read_workbook(path: Path, read_options: ReadOptions, sheet: str | int | None) -> FileContents:
    """Read the worksheet that `sheet` selects or, if it is None, all that contain numbers."""
    tables, notes = {}, []
    with _open_workbook(path) as workbook:
        names = _list_worksheets(workbook) if sheet is None else [_resolve_sheet(workbook, sheet)]
        for name in names:
            try:
                cells = convert_sheet_values(_read_worksheet_values(workbook, name, path))
                tables[name] = _read_sheet(cells, read_options)
            except MatpcaError as error:
                if len(names) > 1 and error.identifier == "matpca:files:NoNumbers":
                    notes.append(f"sheet {name!r} holds no numbers")
                    continue
                remedy = " Choose another sheet with sheet=." * (len(names) > 1)
                message = f"sheet {name!r}: {error.message}{remedy}"
                raise MatpcaError(error.identifier, message) from None
    return FileContents(tables, notes, has_applied_columns=True)


def read_worksheet_names(path: Path) -> list[str]:
    with _open_workbook(path) as workbook:
        return _list_worksheets(workbook)


def read_sheet_values(path: Path, sheet: str | int | None) -> list[list[Any]]:
    with _open_workbook(path) as workbook:
        name = _resolve_sheet(workbook, 1 if sheet is None else sheet)
        return _read_worksheet_values(workbook, name, path)


@contextlib.contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    calamine = import_optional_module("python_calamine", "files")
    if zipfile.is_zipfile(path):
        _check_archive_size(path)
    try:
        workbook = calamine.load_workbook(str(path))
    except calamine.PasswordError:
        raise make_file_error(
            "Locked", "it is protected by a password; open it, and save a copy without one."
        ) from None
    except calamine.CalamineError:  # With a path, calamine trusts the suffix.
        workbook = calamine.load_workbook(io.BytesIO(path.read_bytes()))
    with contextlib.closing(workbook):
        yield workbook


def _list_worksheets(workbook: Any) -> list[str]:
    """Return the names of the worksheets, hidden ones included, without chart and macro sheets."""
    worksheet = import_optional_module("python_calamine", "files").SheetTypeEnum.WorkSheet
    return [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == worksheet]


def _resolve_sheet(workbook: Any, sheet: str | int) -> str:
    """Return the name of the sheet with the name `sheet`, or with that one-based index."""
    worksheets, matches = _list_worksheets(workbook), []
    if isinstance(sheet, str):
        names = workbook.sheet_names
        matches += [names[i] for i in find_name_indices(sheet, names)]
    if isinstance(sheet, int | SheetNameOrIndex) and 1 <= int(sheet) <= len(worksheets):
        matches.append(worksheets[int(sheet) - 1])
    if not matches:
        listing = ", ".join(f"{index} is {name!r}" for index, name in enumerate(worksheets, 1))
        raise make_file_error("NoSuchSheet", f"it has no sheet {sheet!r}; worksheet {listing}.")
    if len(set(matches)) > 1:
        raise make_file_error(
            "AmbiguousSheet",
            f"one sheet is named {sheet!r}, but worksheet {sheet} is {matches[-1]!r}; pass "
            f"sheet='name:{sheet}' or sheet='index:{sheet}'.",
        )
    return str(matches[0])


def _check_archive_size(path: Path) -> None:
    """Raise MatpcaError if the unpacked size, or a sheet's range from A1, exceeds its limit."""
    limit = _get_cell_limit(path)
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise make_file_error("TooLarge", "it unpacks to over 2 GB; save the sheet as CSV.")
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as member:
                dimension = _DECLARED_DIMENSION.search(member.read(4096))
                if not dimension or _parse_column_letters(dimension[1]) * int(dimension[2]) > limit:
                    member.seek(0)
                    _check_sheet_size(limit, *_find_last_cell(member))


def _find_last_cell(stream: IO[bytes]) -> tuple[int, int]:
    row_count = column_count = 0
    buffer = b""
    while chunk := stream.read(2**22):
        buffer = buffer[-256:] + chunk
        if references := _FILLED_CELL.findall(buffer):
            column_count = max(
                column_count, *map(_parse_column_letters, {letters for letters, _ in references})
            )
            row_count = max(row_count, int(references[-1][1]))
    return row_count, column_count


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**index for index, letter in enumerate(reversed(letters)))


def _get_cell_limit(path: Path) -> int:
    return min(MAX_SHEET_CELLS, max(MAX_SPARSE_CELLS, _MAX_CELLS_PER_BYTE * path.stat().st_size))


def _check_sheet_size(limit: int, row_count: int, column_count: int) -> None:
    if row_count * column_count > limit:
        raise make_file_error(
            "TooLarge",
            f"a sheet spans over {limit:,} cells, up to row {row_count:,} and column "
            f"{column_count:,}; delete stray cells, or save it as CSV.",
        )


def _read_worksheet_values(workbook: Any, name: str, path: Path) -> list[list[Any]]:
    worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    _check_sheet_size(_get_cell_limit(path), *(index + 1 for index in worksheet.end or (0, 0)))
    return list(worksheet.to_python(skip_empty_area=False, preserve_errors=True))


def convert_sheet_values(rows: list[list[Any]]) -> list[list[Cell]]:
    """Convert each value to a float, NaN for an error value, or its text."""
    error_type = import_optional_module("python_calamine", "files").CellError

    def as_cell(value: Any) -> Cell:
        if isinstance(value, error_type):
            return math.nan
        return float(value) if isinstance(value, int | float) else str(value)

    return [
        cells if set(map(type, cells)) <= {float, str} else list(map(as_cell, cells))
        for cells in rows
    ]


def _read_sheet(grid: list[list[Cell]], read_options: ReadOptions) -> Table:
    rows = [Row(number, cells) for number, cells in enumerate(grid, 1) if not is_blank_row(cells)]

    def parse_rows(layout: Layout, number_format: NumberFormat) -> TableBody:
        data_rows = [row for row in rows if row.number >= layout.first_row]
        cells = np.array([row.cells for row in data_rows], object)
        numbers = cells[:, layout.parsed_columns]
        is_invalid = np.zeros(numbers.shape, bool)
        for i, j in np.argwhere(np.frompyfunc(isinstance, 2, 1)(numbers, np.array(str))):
            numbers[i, j] = number_format.parse(numbers[i, j])
            is_invalid[i, j] = numbers[i, j] is None
        return TableBody(
            np.array([row.number for row in data_rows]),
            layout.parsed_columns,
            numbers.astype(float),
            is_invalid,
            {},
            lambda i, j: data_rows[i].cells[j],
            lambda j: list(map(as_text, cells[:, j])),
        )

    return read_grid(read_head_rows(rows), parse_rows, read_options)[0]
