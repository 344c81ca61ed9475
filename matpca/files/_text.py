"""Reading of text tables, and detection of their delimiter."""

import codecs
import contextlib
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from matpca._calling.errors import MatpcaError, import_optional_module
from matpca.files._body import TableBody
from matpca.files._cells import Cell, NumberFormat, Row, as_text, unescape_label
from matpca.files._encoding import Bytes, decode_text, detect_encoding, iter_line_spans
from matpca.files._grid import read_grid
from matpca.files._layout import Layout, read_head_rows
from matpca.files._number_format import detect_number_format, get_mark_name
from matpca.files._parser import parse_body, split_lines
from matpca.files._results_csv import is_results_header, read_results
from matpca.files._table import FileContents, ReadOptions, make_file_error

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_NUMBER_FORMATS = [
    NumberFormat(mark, thousands)
    for thousands in (None, *",.' ")
    for mark in ".,"
    if mark != thousands
]
_SPACE_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}(\s\d{3})+([.,]\d+)?")
_OTHER_DELIMITER = re.compile(r"[\s;|]+|,\s+")
_PREFIX_BYTES = 2**20


class _TextFile:
    """A file's content as UTF-8. A large file in that encoding is mapped, and never copied."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        import_optional_module("pyarrow", "files")
        data: Bytes
        with path.open("rb") as stream:
            is_large = path.stat().st_size > _PREFIX_BYTES
            data = (
                mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
                if is_large
                else stream.read()
            )
        self.encoding = encoding or detect_encoding(data)
        if encoding or not is_large or self.encoding not in ("ascii", "utf-8", "utf-8-sig"):
            data = decode_text(data, self.encoding).encode(errors="replace")
        self.data = data[:-1] if data[-1:] == b"\x1a" else data  # The DOS end-of-file marker.
        self.content_offset = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
        self.prefix = self.data[self.content_offset : _PREFIX_BYTES]
        if b"\0" in self.prefix:
            raise make_file_error(
                "NotText", "it holds binary data, or is corrupt; pass a text table."
            )
        if re.match(rb"# Created by Octave|# name: .*\s+# type: ", self.prefix):
            raise make_file_error(
                "OctaveText", "it is in Octave's own format; save it with -v7 instead."
            )
        if not re.search(rb"\S", self.prefix):
            raise make_file_error("Empty", "it is empty.")

    def iter_rows(self, separator: str, offsets: list[int] | None = None) -> Iterator[Row]:
        """Yield all rows, and append the byte offset of each to `offsets`."""
        offset = self.content_offset

        def iter_lines() -> Iterator[str]:
            nonlocal offset
            for span in iter_line_spans(self.data, self.content_offset, 2**15):
                for line in self.data[span].splitlines(keepends=True):
                    offset += len(line)
                    yield line.decode(errors="replace")

        start = offset
        for number, cells in enumerate(split_lines(iter_lines(), separator), 1):
            if offsets is not None:
                offsets.append(start)
            start = offset
            yield Row(number, cells)


def read_text(path: Path, read_options: ReadOptions) -> FileContents:
    """Return the table under the file's stem, or six tables for a CSV of pca's outputs."""
    text_file = _TextFile(path, read_options.encoding)
    separator, offsets = _resolve_separator(text_file, read_options), list[int]()
    head = read_head_rows(text_file.iter_rows(separator, offsets))

    def parse_rows(layout: Layout, number_format: NumberFormat) -> TableBody:
        return parse_body(
            text_file.data, offsets[layout.first_row - 1], separator, layout, number_format
        )

    if head and is_results_header(head[0].cells):
        return FileContents(read_results(head, parse_rows, read_options), [])
    table, number_format = read_grid(head, parse_rows, read_options, separator)
    if text_file.prefix.startswith(b'"'):  # `write` quotes every string.
        table.columns = table.columns and list(map(unescape_label, table.columns))
        table.labels = table.labels and list(map(unescape_label, table.labels))
    separator_name = next(
        (separator_name for separator_name, mark in SEPARATORS.items() if mark == separator),
        repr(separator),
    )
    format_note = f"decimal {get_mark_name(number_format.decimal)}"
    format_note += (
        f", thousands mark {number_format.thousands!r}" if number_format.thousands else ""
    )
    table.notes.insert(0, f"{text_file.encoding} text, {separator_name}-separated, {format_note}")
    return FileContents({path.stem: table}, [], has_applied_columns=True)


def read_text_cells(path: Path, read_options: ReadOptions) -> list[list[Cell]]:
    text_file = _TextFile(path, read_options.encoding)
    separator = _get_separator_option(read_options) or _detect_separator(text_file)
    return [row.cells for row in text_file.iter_rows(separator)]


def convert_text_cells(rows: list[list[Cell]], read_options: ReadOptions) -> list[list[Cell]]:
    """Parse the numbers in `rows`, in the format that the first rows indicate."""
    head = read_head_rows(Row(number, cells) for number, cells in enumerate(rows, 1))
    number_format = detect_number_format([cell for row in head for cell in row.cells], read_options)
    return [list(map(number_format.convert_cell, cells)) for cells in rows]


def _get_separator_option(read_options: ReadOptions) -> str | None:
    return SEPARATORS.get(read_options.separator or "", read_options.separator)


def _resolve_separator(text_file: _TextFile, read_options: ReadOptions) -> str:
    if separator_option := _get_separator_option(read_options):
        return separator_option
    separator = _detect_separator(text_file)
    if separator == "," and read_options.decimal == "," and b'"' not in text_file.prefix:
        return "\t"  # One column.
    if separator == "," and read_options.decimal is None:
        _reject_ambiguous_comma(text_file)
    return separator


def _detect_separator(text_file: _TextFile) -> str:
    if declared := re.match(rb'"?sep=([\t -~])"?[\r\n]', text_file.prefix):
        return declared[1].decode()
    for separator in SEPARATORS.values():
        with contextlib.suppress(
            MatpcaError
        ):  # A wrong delimiter can exceed csv's field size limit.
            if separator.encode() in text_file.prefix and _is_valid_split(
                read_head_rows(text_file.iter_rows(separator))
            ):
                return separator
    return "\t"  # One column.


def _is_valid_split(head: list[Row]) -> bool:
    """Return whether a third of the rows split into several cells that include a number."""

    def is_number(cell: Cell) -> bool:
        return any(number_format.classify(cell) in "NM" for number_format in _NUMBER_FORMATS)

    def has_several_numbers(cell: Cell) -> bool:
        parts = _OTHER_DELIMITER.split(as_text(cell))
        return (
            len(parts) > 1
            and all(map(is_number, parts))
            and not _SPACE_GROUPED_NUMBER.fullmatch(str(cell))
        )

    rows = [row.cells[:10] + row.cells[10:][-10:] for row in head[len(head) // 2 :][-20:]]
    valid_count = sum(
        len(cells) > 1 and any(map(is_number, cells)) and not any(map(has_several_numbers, cells))
        for cells in rows
    )
    return valid_count > 0 and 3 * valid_count >= len(rows)


def _reject_ambiguous_comma(text_file: _TextFile) -> None:
    """Raise MatpcaError for one name above pairs of integers, which may be decimal fractions."""
    if len(next(row.cells for row in text_file.iter_rows(",") if row.cells)) > 1:
        return
    pairs = [",".join(map(str, row.cells)) for row in read_head_rows(text_file.iter_rows(","))[1:]]
    if pairs and all(re.fullmatch(r"-?\d+(,\d+)?", pair) for pair in pairs):
        raise make_file_error(
            "AmbiguousNumber",
            f"{pairs[0]!r} may be two numbers or one; pass separator='comma' or decimal=','.",
        )
