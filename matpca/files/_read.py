"""Format detection and the public reading functions."""

import contextlib
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError, MissingExtra
from matpca._calling.memory import get_memory_limit
from matpca._calling.options import OptionValidator
from matpca.files._cells import Cell
from matpca.files._mat import read_mat
from matpca.files._table import (
    FileContents,
    ReadOptions,
    Table,
    find_name_indices,
    make_file_error,
    select_columns,
)
from matpca.files._text import SEPARATORS, convert_text_cells, read_text, read_text_cells
from matpca.files._workbook import convert_sheet_values, read_sheet_values, read_workbook

_validator = OptionValidator("files")

# Peak memory in multiples of the file size: the bytes, the decoded text and the numbers.
_COPY_COUNT = 5
WORKBOOK_SUFFIXES = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    footer: int | None = None,
    all_columns: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
) -> dict[str, Table]:
    """Read every numeric array in a file.

    Parameters
    ----------
    path : path-like
        A .mat (v4 to v7.3), .npy, .npz, .xlsx, .xls, .xlsb or .ods file, or a text table.
        Nothing is unpickled, and a .npy file is mapped, not loaded.
    sheet : str or int, optional
        A sheet's name, or a one-based index that counts worksheets only, not chart sheets.
    header : int, optional
        The row of the column names, from 1; 0 if there is none.
    footer : int, optional
        The number of trailing rows to drop. By default, summary rows are detected.
    all_columns : bool
        Keep index columns (sample numbers, times and dates) as variables.
    separator, decimal, thousands, encoding : str, optional
        Override what is detected. A separator is one character, 'tab' or 'space'.

    Returns
    -------
    dict of Table
        Names are MATLAB expressions such as ``s.runs{2}``, sheet names, or the file's stem. The
        notes of the first table also name what else the file holds.
    """
    read_options = _validate_read_options(
        separator, decimal, thousands, encoding, header, footer, all_columns
    )
    contents = _read_file(Path(path), read_options, sheet)
    next(iter(contents.tables.values())).notes += contents.notes
    return contents.tables


def read_contents(path: Path, sheet: str | int | None, **options: Any) -> FileContents:
    """Read like `read`, but return the file-level notes separately."""
    return _read_file(path, _validate_read_options(**options), sheet)


def read_table(
    path: str | os.PathLike[str],
    *,
    variable: str | None = None,
    sheet: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    header: int | None = None,
    footer: int | None = None,
    all_columns: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the only matrix in a file, or the selected one.

    Parameters
    ----------
    path, sheet, header, footer, all_columns, separator, decimal, thousands, encoding
        As for `read`.
    variable : str, optional
        Needed if the file has several matrices. Of a .mat file, no other is loaded.
    columns : sequence of str or int, optional
        Names, numbers from 1 as the file counts them, or ranges such as '2-5'. They are
        variables even if they hold sample numbers or times.

    Returns
    -------
    Table
    """
    path = Path(path)
    requested = [columns] if isinstance(columns, str | int) else columns
    read_options = _validate_read_options(
        separator, decimal, thousands, encoding, header, footer, all_columns, requested
    )
    contents = _read_file(path, read_options, sheet, variable)
    tables = contents.tables
    if variable is not None:
        names = [match_variable(variable, list(tables))]
    else:
        names = [
            name for name, candidate in tables.items() if min(candidate.values.shape) > 1
        ] or list(tables)
    if len(names) > 1:
        raise make_file_error(
            "SeveralMatrices",
            f"{path.name} holds {', '.join(names[:20])}; choose one with variable= or sheet=.",
        )
    table = tables[names[0]]
    if table.values.ndim > 2:
        raise make_file_error("NotMatrix", f"{names[0]} has {table.values.ndim} dimensions; use 2.")
    if len(tables) > 1:
        table.notes.insert(0, f"took {names[0]}")
    table.notes += contents.notes
    if requested is not None and not contents.has_applied_columns:
        return select_columns(table, requested)
    return table


def read_cells(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> list[list[Cell]]:
    """Read every cell of a worksheet or a text table, starting at A1.

    Parameters
    ----------
    path, sheet, separator, decimal, encoding
        As for `read`. The default is the first worksheet.

    Returns
    -------
    list of list
        Rows of equal length. A cell is a float, NaN if it is marked as missing, or its text,
        which is '' if it is empty.
    """
    read_options = _validate_read_options(separator, decimal, None, encoding)
    rows, is_text_file = read_source_cells(Path(path), sheet, separator, encoding)
    if not is_text_file:
        return convert_sheet_values(rows)
    with _translate_errors(Path(path)):
        rows = convert_text_cells(rows, read_options)
    column_count = max(map(len, rows), default=0)
    return [[*row, *[""] * (column_count - len(row))] for row in rows]


def read_source_cells(
    path: Path, sheet: str | int | None, separator: str | None, encoding: str | None
) -> tuple[list[list[Any]], bool]:
    """Return the rows from A1 without any conversion, and whether the file is a text table."""
    read_options = _validate_read_options(separator, None, None, encoding)
    with _translate_errors(path):
        file_format = _detect_format(path, sheet)
        _check_file_size(path.stat().st_size)
        if file_format == "workbook":
            return read_sheet_values(path, _validate_sheet(sheet)), False
        return read_text_cells(path, read_options), True


def match_variable(requested: str, names: list[str]) -> str:
    """Return the name that equals `requested`, or ends in it as ``pro.expr`` ends in ``expr``."""
    matches = [names[i] for i in find_name_indices(requested, names)]
    matches = matches or [
        name for name in names if name.endswith((f".{requested}", f":{requested}"))
    ]
    if len(matches) != 1:
        raise make_file_error(
            "NoSuchVariable",
            f"{len(matches) or 'no'} numeric variables are named {requested!r}; "
            f"use one of {', '.join((matches or names)[:20])}.",
        )
    return matches[0]


def _validate_read_options(
    separator: Any,
    decimal: Any,
    thousands: Any,
    encoding: Any,
    header: Any = None,
    footer: Any = None,
    all_columns: Any = False,
    columns: Any = None,
) -> ReadOptions:
    separator = {"\\t": "\t"}.get(separator, separator)
    is_character = isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n'
    is_character = is_character and separator.isascii()
    if not (separator is None or separator in SEPARATORS or is_character):
        raise _validator.make_value_error(
            "separator", separator, f"one ASCII character, or {', '.join(SEPARATORS)}"
        )
    if thousands is not None and thousands == decimal:
        raise _validator.make_value_error(
            "thousands", thousands, "a character that differs from decimal"
        )
    return ReadOptions(
        columns,
        None
        if header is None
        else _validator.validate_integer(
            "header", int(header) if isinstance(header, bool) else header, 0
        ),
        separator,
        None if decimal is None else _validator.validate_choice("decimal", decimal, (".", ",")),
        None
        if thousands is None
        else _validator.validate_choice("thousands", thousands, (",", ".", "'", " ")),
        encoding,
        None if footer is None else _validator.validate_integer("footer", footer, 0),
        _validator.validate_flag("all_columns", all_columns),
    )


def _validate_sheet(sheet: Any) -> str | int | None:
    if sheet is None or isinstance(sheet, str):
        return sheet
    return _validator.validate_integer("sheet", sheet, 1)


def _read_file(
    path: Path, read_options: ReadOptions, sheet: str | int | None, variable: str | None = None
) -> FileContents:
    with _translate_errors(path):
        file_format = _detect_format(path, sheet)
        if file_format != "npy" and not (file_format == "mat" and variable):
            _check_file_size(path.stat().st_size)
        if file_format == "text":
            contents = read_text(path, read_options)
        elif file_format == "workbook":
            contents = read_workbook(path, read_options, _validate_sheet(sheet))
        elif file_format == "mat":
            contents = read_mat(
                path, variable, read_options.all_columns or read_options.columns is not None
            )
        else:
            contents = _read_numpy(path, file_format)
        if not contents.tables:
            subject = f"{variable!r} is" if variable else "it holds"
            raise make_file_error(
                "NoNumbers", "; ".join([f"{subject} no numeric matrix", *contents.notes]) + "."
            )
    return contents


@contextlib.contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except MissingExtra:
        raise
    except MatpcaError as error:
        raise MatpcaError(error.identifier, f"{path}: {error.message}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise make_file_error("Unreadable", f"{path}: {error.strerror}.") from None
    except MemoryError:
        raise make_file_error("TooLarge", f"{path}: out of memory; use .npy.") from None
    except RecursionError:
        raise make_file_error(
            "TooDeep", f"{path}: it nests too deeply; save the matrix alone."
        ) from None
    except Exception as error:  # The libraries raise arbitrary types on corrupt input.
        cause = f"{type(error).__name__}: {str(error)[:120]}"
        message = f"{path}: it is cut off or corrupt ({cause}); get a fresh copy."
        raise make_file_error("Corrupt", message) from error


def _check_file_size(byte_count: int) -> None:
    if byte_count * _COPY_COUNT > get_memory_limit():
        raise make_file_error(
            "TooLarge",
            f"its size, {byte_count / 1e9:,.1f} GB, exceeds a fifth of the memory limit; "
            "convert it to .npy, which is read block by block.",
        )


def _detect_format(path: Path, sheet: str | int | None) -> str:
    """Detect by content first: ``save -ascii`` writes text to .mat, and instruments to .xls."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise make_file_error("Unreadable", "it is a pipe or a device; save it to a file first.")
    with path.open("rb") as stream:
        start = stream.read(128)
    suffix = path.suffix.lower()
    if not start:
        raise make_file_error("Empty", "it is empty.")
    if start.startswith(b"Octave-1-") or (suffix == ".mat" and start.startswith(b"\x89HDF")):
        raise make_file_error(
            "OctaveBinary", "it is in Octave's own format; save it with -v7 instead."
        )
    if start.startswith(b"\x1f\x8b") or suffix == ".zip":
        raise make_file_error("Compressed", "it is compressed; unpack it first.")
    is_container = start.startswith((_ZIP, _COMPOUND_FILE))
    if suffix != ".npz" and (
        is_container or (suffix in WORKBOOK_SUFFIXES and b"\0\0\0\0" in start)
    ):
        return "workbook"
    if sheet is not None:
        raise make_file_error("NoSuchSheet", "it is not a workbook, so it has no sheets.")
    if suffix in (".npy", ".npz"):
        return suffix[1:]
    if suffix in WORKBOOK_SUFFIXES and re.match(rb"(\xef\xbb\xbf)?\s*<", start):
        raise make_file_error("Markup", "it is HTML or XML; open it, and save it as .xlsx or CSV.")
    if re.match(rb"MATLAB \d\.\d MAT", start) or (suffix == ".mat" and b"\0" in start):
        return "mat"
    return "text"


def _read_numpy(path: Path, file_format: str) -> FileContents:
    arrays: dict[str, Array]
    try:
        if file_format == "npy":
            arrays = {path.stem: np.lib.format.open_memmap(path, mode="r")}
        else:
            with zipfile.ZipFile(path) as archive:
                _check_file_size(sum(member.file_size for member in archive.infolist()))
            with np.load(path, allow_pickle=False) as npz_file:
                arrays = dict(npz_file)
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise make_file_error(
            "Pickled", "it holds Python objects, which are never unpickled; save numbers only."
        ) from None
    tables = {
        name: Table(array if array.ndim > 1 else array.reshape(-1, 1))
        for name, array in arrays.items()
        if isinstance(array, np.ndarray) and array.dtype.kind in "biufc" and array.size
    }
    skipped_names = ", ".join(name for name in arrays if name not in tables)
    return FileContents(tables, [f"{skipped_names} left out: no numbers"] if skipped_names else [])
