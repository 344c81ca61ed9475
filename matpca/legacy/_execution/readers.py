"""MATLAB's readers of spreadsheets and delimited text: options, cell selection and conversion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from matpca._calling.options import OptionValidator
from matpca.files._cells import NumberFormat
from matpca.files._read import WORKBOOK_SUFFIXES
from matpca.legacy._errors import make_legacy_error, make_unsupported_error
from matpca.legacy._execution import grids
from matpca.legacy._execution.cell_kinds import (
    Kind,
    classify_cells,
    detect_variable_type,
    find_header,
    parse_numbers,
)
from matpca.legacy._execution.grids import DateText, Grid, parse_range
from matpca.legacy._execution.overlay import Overlay
from matpca.legacy._execution.spreadsheets import (
    Spreadsheets,
    is_given,
    parse_options,
)
from matpca.legacy._values import make_cell_row, make_valid_name

_READ_SUFFIXES = ("", ".txt", ".dat", ".csv", *WORKBOOK_SUFFIXES)
_NUMBER_OPTIONS = ["DecimalSeparator", "ThousandsSeparator", "TreatAsMissing", "TreatAsEmpty"]
_READ_OPTIONS = [
    *("Sheet", "Range", "NumHeaderLines", "HeaderLines", "Delimiter", "Encoding", "FileType"),
    *("UseExcel", *_NUMBER_OPTIONS),
]
_TABLE_OPTIONS = [
    *("ReadVariableNames", "ReadRowNames", "VariableNamingRule", "PreserveVariableNames"),
    *("TextType", *_READ_OPTIONS),
]
_NUMERIC_TYPES = ("double", "single", "logical")
_TEXT_TYPES = ("char", "string", "categorical", "datetime")
_validator = OptionValidator("readtable")


@dataclass(frozen=True)
class _Selection:
    """The cells that the options of one call select."""

    function_name: str
    options: dict[str, Any]
    source_cells: Grid  # As in the file: all are text in a text file.
    cells: Grid  # With the numbers of a text file parsed.
    kinds: Any
    is_text_file: bool
    has_explicit_start: bool

    def find_header(self) -> tuple[int | None, int]:
        """Return the index of the row of variable names, if any, and of the first data row."""
        has_names = None
        if "ReadVariableNames" in self.options:
            has_names = _get_flag(self.options, "ReadVariableNames")
        if self.has_explicit_start and has_names is not None:
            return (0, 1) if has_names else (None, 0)
        header, start = find_header(self.function_name, self.kinds, self.is_text_file)
        if self.has_explicit_start:
            return (None, 0) if header is None else (0, 1)
        if has_names and header is None:
            return start, start + 1
        if has_names is False:
            has_numbers = np.isin(self.kinds, (Kind.NUMBER, Kind.NUMERIC_TEXT)).any()
            return None, start if has_numbers else 0
        return header, start

    def to_numbers(self, index: Any, variable_options: dict[str, Any]) -> Any:
        """Convert the cells at `index` to floats, and other text to NaN or the FillValue."""
        options = self.options | variable_options
        cells = self.cells[index]
        if variable_options or (self.kinds[index] > Kind.NUMBER).any():
            cells = _parse_cells(self.source_cells[index], options)
            for text in cells[classify_cells(cells) == Kind.NUMERIC_TEXT][:1]:
                raise make_unsupported_error(
                    self.function_name,
                    f"the number {text!r}, without a DecimalSeparator or ThousandsSeparator that "
                    "matches it,",
                )
            _reject_dates(self.function_name, cells)
        numbers = grids.to_numeric(cells)
        if "FillValue" in options:
            numbers[grids.is_str(cells)] = np.asarray(options["FillValue"], float).item()
        return numbers


class Readers:
    """The methods named after MATLAB functions return lists of outputs."""

    def __init__(self, overlay: Overlay, spreadsheets: Spreadsheets) -> None:
        self._overlay, self._spreadsheets = overlay, spreadsheets

    def xlsread(
        self, nargout: Any, name: str, sheet: Any = "", cell_range: Any = "", mode: Any = ""
    ) -> list[Any]:
        if isinstance(sheet, str) and ":" in sheet:
            sheet, cell_range = cell_range, sheet
        path = self._overlay.require_file(name, ("", *WORKBOOK_SUFFIXES, ".csv"))
        grid, is_text_file = self._spreadsheets.read_grid(path, {"Sheet": sheet})
        bounds = None
        if is_given(cell_range):
            bounds = parse_range(cell_range if ":" in cell_range else f"{cell_range}:{cell_range}")
        grid = grids.select_range(grid, bounds, is_padded=nargout.item() > 2)
        if is_text_file:
            grid = parse_numbers(np.where(grid == grids.BLANK_LINE, "", grid), NumberFormat())
            for text in grid[classify_cells(grid) == Kind.NUMERIC_TEXT][:1]:
                raise make_unsupported_error(
                    "xlsread", f"the number {text!r}, which Excel reads by its locale,"
                )
        if is_given(mode):
            grid = np.frompyfunc(lambda cell: getattr(cell, "serial_number", cell), 1, 1)(grid)
        # With Excel for Windows a date is text, and elsewhere a number.
        _reject_dates("xlsread", grid)
        numbers, is_text = grids.to_numeric(grid), grids.is_text(grid)
        text_box = grids.find_bounding_box(is_text)
        outputs = [
            numbers[grids.find_bounding_box(~np.isnan(numbers))],
            np.where(is_text[text_box], grid[text_box], ""),
        ]
        if nargout.item() > 2:
            outputs.append(np.where(is_text, grid, numbers))
        return outputs[: max(int(nargout.item()), 1)]

    def readmatrix(self, name: str, *pairs: Any) -> list[Any]:
        selection = self._select_cells("readmatrix", name, pairs, _READ_OPTIONS)
        start = 0 if selection.has_explicit_start else selection.find_header()[1]
        return [selection.to_numbers(slice(start, None), {})]

    def readcell(self, name: str, *pairs: Any) -> list[Any]:
        """Return the cells, and a mask of the missing ones."""
        selection = self._select_cells("readcell", name, pairs, _READ_OPTIONS)
        _reject_dates("readcell", selection.cells)
        return [selection.cells, selection.kinds == Kind.EMPTY]

    def detect_variables(self, name: str, *pairs: Any) -> list[Any]:
        """Return the names and the types of the variables."""
        selection = self._select_cells("detectImportOptions", name, pairs, _TABLE_OPTIONS)
        header, start = selection.find_header()
        names, types = _get_variable_names(selection, header), _detect_types(selection, start)
        return [make_cell_row(names), make_cell_row(types)]

    def readtable(self, name: str, formats: Any, *pairs: Any) -> list[Any]:
        """Return the variable names, the columns, the row names and the variable types.

        `formats` is empty, or holds the type and the name-value pairs of each variable.
        """
        selection = self._select_cells("readtable", name, pairs, _TABLE_OPTIONS)
        header, start = selection.find_header()
        names = _get_variable_names(selection, header)
        if formats.size:
            types, pairs_by_variable = (list(item.flat) for item in formats.flat)
        else:
            types, pairs_by_variable = _detect_types(selection, start), [formats] * len(names)
        if len(types) != len(names):
            raise make_unsupported_error(
                "readtable", f"{len(types)} VariableTypes for the {len(names)} columns of {name}"
            )
        first = int(_get_flag(selection.options, "ReadRowNames"))
        columns = [
            _convert_column(selection, np.s_[start:, [j]], names[j], types[j], pairs_by_variable[j])
            for j in range(first, len(names))
        ]
        row_names = grids.to_text_grid(selection.source_cells[start:, :first])
        return [
            make_cell_row(names[first:]),
            make_cell_row(columns),
            row_names,
            make_cell_row(types[first:]),
        ]

    def _select_cells(
        self, function_name: str, name: str, pairs: Sequence[Any], option_names: list[str]
    ) -> _Selection:
        options = parse_options(function_name, pairs, option_names)
        path = self._overlay.require_file(name, _READ_SUFFIXES)
        grid, is_text_file = self._spreadsheets.read_grid(path, options)
        header_line_count = options.get("NumHeaderLines", options.get("HeaderLines"))
        cell_range = parse_range(options["Range"]) if is_given(options.get("Range")) else None
        if header_line_count is not None:
            if cell_range is not None:
                raise make_unsupported_error(function_name, "NumHeaderLines together with Range")
            count = _validator.validate_integer("NumHeaderLines", header_line_count, 0)
            cell_range = grids.CellRange(slice(count, None), slice(None))
        grid = grids.select_range(grid, cell_range)
        if is_text_file:
            grid = grid[(grid != grids.BLANK_LINE).all(axis=1)]
        cells = _parse_cells(grid, options) if is_text_file else _clear_markers(grid, options)
        has_explicit_start = cell_range is not None and cell_range.rows.start is not None
        return _Selection(
            function_name,
            options,
            grid,
            cells,
            classify_cells(cells),
            is_text_file,
            has_explicit_start,
        )


def _get_flag(options: dict[str, Any], name: str) -> bool:
    return _validator.validate_flag(name, options.get(name, False))


def _parse_cells(grid: Grid, options: dict[str, Any]) -> Grid:
    decimal = _validator.validate_choice(
        "DecimalSeparator", options.get("DecimalSeparator", "."), (".", ",")
    )
    thousands = options.get("ThousandsSeparator") or None
    if thousands is not None:
        choices = [mark for mark in ",.' " if mark != decimal]
        thousands = _validator.validate_choice("ThousandsSeparator", thousands, choices)
    return parse_numbers(_clear_markers(grid, options), NumberFormat(decimal, thousands))


def _clear_markers(grid: Grid, options: dict[str, Any]) -> Grid:
    """Empty the cells that TreatAsMissing lists."""
    for option in ("TreatAsMissing", "TreatAsEmpty"):
        for marker in np.ravel(options.get(option, [])).tolist():
            grid = np.where(grid == marker, "", grid)
    return grid


def _reject_dates(function_name: str, grid: Grid) -> None:
    for cell in grid[grids.is_text(grid)]:
        if isinstance(cell, DateText):
            raise make_unsupported_error(function_name, f"a range that includes the date {cell}")


def _detect_types(selection: _Selection, start: int) -> list[str]:
    text_type = _validator.validate_choice(
        "TextType", selection.options.get("TextType", "char"), ("char", "string")
    )
    arrays = (selection.cells, selection.source_cells, selection.kinds)
    types = map(detect_variable_type, *(array[start:].T for array in arrays), strict=True)
    return [text_type if name == "char" else name for name in types]


def _convert_column(
    selection: _Selection, index: Any, name: str, variable_type: str, pairs: Any
) -> Any:
    options = dict(zip(pairs.flat[::2], pairs.flat[1::2], strict=True))
    if variable_type in _NUMERIC_TYPES:
        if variable_type == "logical" and (selection.kinds[index] != Kind.NUMBER).any():
            raise make_unsupported_error("readtable", f"text in the logical variable {name}")
        return selection.to_numbers(index, options)
    if variable_type == "ambiguous":
        raise make_unsupported_error(
            "readtable",
            f"variable {name}, which mixes zero-padded numbers and text, without a type,",
        )
    if variable_type not in _TEXT_TYPES:
        raise make_unsupported_error("readtable", f"the type {variable_type} of variable {name}")
    if options.keys() & {"DecimalSeparator", "ThousandsSeparator"}:
        raise make_legacy_error(
            "BadOption", f"variable {name} is {variable_type}, so it takes no separator options."
        )
    cells = _clear_markers(selection.source_cells[index], options)
    return grids.to_text_grid(np.where(cells == "", options.get("FillValue", ""), cells))


def _get_variable_names(selection: _Selection, header: int | None) -> list[str]:
    options, cells = selection.options, selection.source_cells
    has_header = header is not None and header < len(cells)
    headers = grids.to_text_grid(cells[header]) if has_header else [""] * cells.shape[1]
    rule = _validator.validate_choice(
        "VariableNamingRule", options.get("VariableNamingRule", "modify"), ("modify", "preserve")
    )
    is_preserved = rule == "preserve" or _get_flag(options, "PreserveVariableNames")
    names: dict[str, None] = {}
    for number, text in enumerate(headers, 1):
        stem = (text if is_preserved else make_valid_name(text)) if text else f"Var{number}"
        name, repeat_count = stem, 0
        while name in names:
            repeat_count += 1
            name = f"{stem}_{repeat_count}"
        names[name] = None
    return list(names)
