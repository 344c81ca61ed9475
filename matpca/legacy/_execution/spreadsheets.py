"""Spreadsheets and delimited text on the overlay: their cells, and MATLAB's writers."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError, import_optional_module
from matpca._calling.options import OptionValidator, read_pairs
from matpca.files._read import WORKBOOK_SUFFIXES, read_source_cells
from matpca.files._workbook import read_worksheet_names
from matpca.legacy._errors import make_legacy_error, make_unsupported_error
from matpca.legacy._execution import grids
from matpca.legacy._execution.grids import Grid, parse_range
from matpca.legacy._execution.overlay import Overlay
from matpca.legacy._values import Table, make_cell_matrix, make_cell_row, to_python

_WRITE_OPTIONS = ["Sheet", "Range", "Delimiter", "WriteMode", "WriteVariableNames", "FileType"]
_DELIMITERS = {"comma": ",", "semi": ";", "bar": "|", "tab": "\t", "\\t": "\t", "space": " "}


class Spreadsheets:
    """The methods named after MATLAB functions return lists of outputs."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        # The sheets of each workbook that the script wrote, keyed by file content, which survives
        # copying and renaming. The file is always in .xlsx format, even if it is named .xls.
        self._sheets_by_content: dict[bytes, dict[str, Grid]] = {}

    def sheetnames(self, name: str) -> list[Any]:
        path = self._overlay.require_file(name, ("", *WORKBOOK_SUFFIXES))
        return [make_cell_row(self._read_sheet_names(path)).T]

    def xlsfinfo(self, name: str) -> list[Any]:
        return ["Microsoft Excel Spreadsheet", self.sheetnames(name)[0].T, ""]

    def xlswrite(self, name: str, value: Any, sheet: Any = "", cell_range: Any = "") -> list[Any]:
        if isinstance(sheet, str) and ":" in sheet:
            sheet, cell_range = cell_range, sheet
        name += "" if Path(name).suffix else ".xls"
        self._write_grid(name, _to_grid(value), {"Sheet": sheet, "Range": cell_range})
        return [np.True_, ""]

    def writematrix(self, value: Any, name: str, *pairs: Any) -> list[Any]:
        options = parse_options("writematrix", pairs, _WRITE_OPTIONS)
        grid = _to_grid(value)
        has_names = options.get("WriteVariableNames", options.get("WriteMode") != "append")
        if isinstance(value, Table) and has_names:
            grid = np.vstack([make_cell_row(_make_headers(value)), grid])
        self._write_grid(name + ("" if Path(name).suffix else ".txt"), grid, options)
        return []

    def read_grid(self, path: Path, options: dict[str, Any]) -> tuple[Grid, bool]:
        """Return the cells of the file from A1, and whether it is a text file."""
        sheet = _get_sheet_option(options)
        if (sheets := self._get_written_sheets(path)) is not None:
            if (name := _resolve_sheet_name(sheet, list(sheets))) not in sheets:
                raise make_legacy_error("NoSuchSheet", f"{path.name} has no sheet {sheet!r}.")
            return sheets[name], False
        delimiter = _get_delimiter(options, None)
        rows, is_text_file = read_source_cells(
            path,
            sheet=sheet if _is_workbook(path) and sheet != 1 else None,
            separator="space" if delimiter == " " else delimiter,
            encoding=options.get("Encoding"),
        )
        return (grids.make_text_grid if is_text_file else grids.make_sheet_grid)(rows), is_text_file

    def _get_written_sheets(self, path: Path) -> dict[str, Grid] | None:
        return (
            self._sheets_by_content.get(path.read_bytes())
            if self._sheets_by_content and _is_workbook(path)
            else None
        )

    def _read_sheet_names(self, path: Path) -> list[str]:
        if (sheets := self._get_written_sheets(path)) is not None:
            return list(sheets)
        return read_worksheet_names(path)

    def _write_grid(self, name: str, grid: Grid, options: dict[str, Any]) -> None:
        mode = options.get("WriteMode")
        if not _is_workbook(Path(name)):
            path = self._overlay.resolve_for_writing(name, preserve_content=mode == "append")
            with path.open("a" if mode == "append" else "w", encoding="utf-8", newline="") as file:
                writer = csv.writer(
                    file, delimiter=_get_delimiter(options, ","), lineterminator="\n"
                )
                writer.writerows(grids.to_text_grid(grid))
            return
        path = self._overlay.resolve_for_writing(name, preserve_content=True)
        names = self._read_sheet_names(path) if path.exists() and mode != "replacefile" else []
        sheets = {title: self.read_grid(path, {"Sheet": title})[0] for title in names}
        sheet = _get_sheet_option(options)
        for number in range(len(sheets), sheet if isinstance(sheet, int) else 0):
            sheets.setdefault(f"Sheet{number + 1}", make_cell_matrix([]))
        title = _resolve_sheet_name(sheet, list(sheets))
        existing_grid = (
            make_cell_matrix([])
            if mode == "overwritesheet"
            else sheets.get(title, make_cell_matrix([]))
        )
        start = f"A{len(existing_grid) + 1}" if mode == "append" else "A1"
        sheets[title] = _insert_grid(
            existing_grid, grid, parse_range(options.get("Range") or start)
        )
        _save_workbook(path, sheets)
        self._sheets_by_content[path.read_bytes()] = sheets


def parse_options(function_name: str, pairs: Sequence[Any], names: list[str]) -> dict[str, Any]:
    """Parse name-value `pairs`. An option that is not among `names` is unsupported."""
    options: dict[str, Any] = {}
    for index in range(0, len(pairs), 2):
        try:
            options |= read_pairs(function_name, pairs[index : index + 2], names)
        except MatpcaError as error:
            if not error.identifier.endswith("UnknownOption"):
                raise
            raise make_unsupported_error(function_name, f"the option {pairs[index]}") from None
    return options


def is_given(value: Any) -> bool:
    return value is not None and len(value) > 0


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def _get_delimiter(options: dict[str, Any], default: Any) -> Any:
    option = options.get("Delimiter")
    if option is None:
        return default
    delimiters = np.ravel(option)
    if len(delimiters) != 1:
        raise make_unsupported_error("Delimiter", "a list of several delimiters")
    return _DELIMITERS.get(delimiters[0], str(delimiters[0]))


def _get_sheet_option(options: dict[str, Any]) -> str | int:
    sheet = options.get("Sheet")
    if not is_given(sheet):
        return 1
    return (
        sheet
        if isinstance(sheet, str)
        else OptionValidator("xlsread").validate_integer("Sheet", sheet, 1, 9999)
    )


def _resolve_sheet_name(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, int):
        return names[sheet - 1] if sheet <= len(names) else f"Sheet{sheet}"
    return next((name for name in names if name.lower() == sheet.lower()), sheet)


def _make_headers(table: Table) -> list[str]:
    headers = []
    for name, column in table.items():
        column_count = _to_grid(column).shape[1]
        headers += [name] if column_count == 1 else [f"{name}_{k + 1}" for k in range(column_count)]
    return headers


def _to_grid(value: Any) -> Grid:
    if isinstance(value, Table):
        return np.hstack([_to_grid(column) for column in value.values()])
    array = np.atleast_1d(value)
    array = array.reshape(len(array), math.prod(array.shape[1:]), order="F")
    return make_cell_matrix([[_to_cell(item) for item in row] for row in array.tolist()])


def _to_cell(item: Any) -> float | str:
    item = to_python(item)
    if isinstance(item, str):
        return item
    if np.size(item) == 0:
        return ""
    if np.size(item) > 1 or not np.isrealobj(item) or isinstance(item, dict):
        raise make_legacy_error("BadCell", "a cell to write must hold one real number, or text.")
    return float(item)


def _insert_grid(existing_grid: Grid, inserted_grid: Grid, cell_range: grids.CellRange) -> Grid:
    """Write `inserted_grid` at `cell_range` in a copy of the sheet, clipped to that range."""
    top, left = cell_range.rows.start or 0, cell_range.columns.start or 0
    cells = inserted_grid[: cell_range.rows.stop and cell_range.rows.stop - top]
    cells = cells[:, : cell_range.columns.stop and cell_range.columns.stop - left]
    bottom, right = top + cells.shape[0], left + cells.shape[1]
    sheet = grids.pad_grid(existing_grid, bottom, right)
    sheet[top:bottom, left:right] = np.where(cells != cells, "", cells)  # NaN is an empty cell.
    return sheet


def _save_workbook(path: Path, sheets: dict[str, Grid]) -> None:
    workbook = import_optional_module("openpyxl", "files").Workbook()
    workbook.remove(workbook.active)
    for title, grid in sheets.items():
        sheet = workbook.create_sheet(title)
        for (row, column), value in np.ndenumerate(grid):
            if isinstance(value, str) and value:
                sheet.cell(row + 1, column + 1, value).data_type = "s"  # Never a formula.
            elif not isinstance(value, str) and math.isfinite(value):
                sheet.cell(row + 1, column + 1, value)
    with path.open("wb") as stream:
        workbook.save(stream)
