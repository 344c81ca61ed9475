"""Parsing of a text table's body with Arrow, whose float conversion rounds correctly.

Blocks of lines are parsed in parallel. A block with cells other than plain numbers is first split
into strings, which are then normalised or marked as invalid.
"""

import bisect
import csv
import functools
import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module
from matpca.files._body import TableBody
from matpca.files._cells import MISSING_TOKENS, Cell, NumberFormat, is_blank_row
from matpca.files._encoding import Bytes, iter_line_spans
from matpca.files._layout import Layout
from matpca.files._table import make_file_error

BLOCK_BYTES = 2**21
# Arrow spends some microseconds on each column of each block.
BYTES_PER_COLUMN = 4000
_SPACE, _TAB = b" \t"
_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
_MISSING_PATTERN = f"(?i)^(?:{'|'.join(sorted(MISSING_TOKENS))})$"


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[Any]]:
    """Yield the cells of each row, using the csv module. A quoted cell may span lines."""
    if separator == " ":
        for line in lines:
            yield [a or b for a, b in _TOKEN.findall(line)] if '"' in line else line.split()
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise make_file_error(
            "BadText", f"line {reader.line_num} cannot be split ({error})."
        ) from None


class _Block(NamedTuple):
    span: slice
    has_quotes: bool


class _StringBlock(NamedTuple):
    """A block's cells as strings. Ragged rows are padded or truncated, and appended to `table`."""

    table: Any
    order: Array  # The index in `table` of each row of the block.
    ragged_rows: dict[int, int]


class _ParsedBlock(NamedTuple):
    """The result of parsing a block, except its numeric values."""

    block: _Block
    row_count: int  # Including empty rows.
    nonempty_rows: Array
    is_invalid: Array | None
    ragged_rows: dict[int, int]
    text_columns: dict[int, Any]


def parse_body(
    data: Bytes, start: int, separator: str, layout: Layout, number_format: NumberFormat
) -> TableBody:
    """Parse the UTF-8 `data`, whose first data row begins at the byte offset `start`."""
    parser = _BlockParser(data, separator, layout, number_format)
    values, parsed_blocks = _parse_blocks(parser, data, start)
    row_offsets = list(
        itertools.accumulate(
            (len(parsed_block.nonempty_rows) for parsed_block in parsed_blocks), initial=0
        )
    )
    first_rows = itertools.accumulate(
        (parsed_block.row_count for parsed_block in parsed_blocks), initial=layout.first_row
    )
    row_numbers, is_invalid = np.empty(len(values), int), np.zeros(values.shape, bool, order="F")
    ragged_rows: dict[int, int] = {}
    for parsed_block, row_offset, first_row in zip(
        parsed_blocks, row_offsets, first_rows, strict=False
    ):
        rows = slice(row_offset, row_offset + len(parsed_block.nonempty_rows))
        row_numbers[rows] = first_row + parsed_block.nonempty_rows
        if parsed_block.is_invalid is not None:
            is_invalid[rows] = parsed_block.is_invalid
        ragged_rows.update(
            {first_row + row: cell_count for row, cell_count in parsed_block.ragged_rows.items()}
        )
    get_strings = functools.lru_cache(2)(
        lambda index: parser.split_block(parsed_blocks[index].block)
    )

    def get_cell(row: int, j: int) -> Cell:
        index = bisect.bisect_right(row_offsets, row) - 1
        table, order, _ = get_strings(index)
        return _strip_cell(
            table[j][order[parsed_blocks[index].nonempty_rows[row - row_offsets[index]]]].as_py()
        )

    def get_column(j: int) -> list[str]:
        cells: list[str] = []
        for index in range(len(parsed_blocks)):
            if j in parsed_blocks[index].text_columns:
                cells += parsed_blocks[index].text_columns[j].to_pylist()
            else:
                table, order, _ = get_strings(index)
                cells += map(
                    table[j].to_pylist().__getitem__,
                    order[parsed_blocks[index].nonempty_rows].tolist(),
                )
        return list(map(_strip_cell, cells))

    return TableBody(
        row_numbers, layout.parsed_columns, values, is_invalid, ragged_rows, get_cell, get_column
    )


def _strip_cell(cell: str) -> str:
    """Strip whitespace, and the quotes that Arrow keeps if they follow a space."""
    text = cell.strip()
    return (
        text[1:-1]
        if cell.startswith(" ") and len(text) > 1 and text[0] == text[-1] == '"'
        else text
    )


def _iter_blocks(data: Bytes, start: int, size: int) -> Iterator[_Block]:
    """Yield blocks of about `size` bytes that do not end inside a quoted cell."""
    quote_count = 0
    for span in iter_line_spans(data, start, size):
        if data.find(b'"', span.start, span.stop) >= 0:
            quote_count += int(np.count_nonzero(np.frombuffer(data, np.uint8)[span] == ord('"')))
        if quote_count % 2 == 0 or span.stop == len(data):
            yield _Block(slice(start, span.stop), quote_count > 0)
            start, quote_count = span.stop, 0


def _parse_blocks(
    parser: _BlockParser, data: Bytes, start: int
) -> tuple[Array, list[_ParsedBlock]]:
    """Parse all blocks, copying the values of each on arrival so that its memory is reused."""
    size = max(BLOCK_BYTES, BYTES_PER_COLUMN * parser.layout.column_count)
    blocks = _iter_blocks(data, start, size)
    if len(data) - start <= size:
        numbers, parsed_block = parser.parse(next(blocks))
        return numbers, [parsed_block]
    values, row_count, parsed_blocks = np.empty((0, len(parser.layout.parsed_columns))), 0, []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for numbers, parsed_block in pool.map(parser.parse, blocks):
            if (required_count := row_count + len(numbers)) > len(values):
                estimated_count = (
                    required_count * (len(data) - start) / (parsed_block.block.span.stop - start)
                )
                capacity = int(max(1.03 * estimated_count, 1.25 * len(values)))
                values, previous = np.empty((capacity, values.shape[1]), order="F"), values
                values[:row_count] = previous[:row_count]
            values[row_count:required_count], row_count = numbers, required_count
            parsed_blocks.append(parsed_block)
    return values[:row_count], parsed_blocks


def _collapse_whitespace(byte_values: Array) -> Array:
    """Replace each run of spaces and tabs by one space, and strip every line."""
    keep = byte_values != _SPACE
    keep[1:] |= byte_values[:-1] > _SPACE
    byte_values = byte_values[keep]
    line_ends = np.flatnonzero(byte_values[1:] < _SPACE)
    if _TAB in byte_values[line_ends + 1] or _TAB in byte_values[:1]:
        return _collapse_whitespace(np.where(byte_values == _TAB, _SPACE, byte_values))
    line_ends = np.append(line_ends, len(byte_values) - 1)
    trailing: Any = line_ends[byte_values[line_ends] == _SPACE] if len(byte_values) else []
    return np.delete(byte_values, trailing) if len(trailing) else byte_values


def _as_mask(flags: Any) -> Array:
    # Arrow's own to_numpy would import pandas, which takes longer than most files do.
    return np.from_dlpack(flags.cast("uint8")).astype(bool)


class _BlockParser:
    def __init__(
        self, data: Bytes, separator: str, layout: Layout, number_format: NumberFormat
    ) -> None:
        self.arrow, self.csv = (
            import_optional_module("pyarrow", "files"),
            import_optional_module("pyarrow.csv", "files"),
        )
        self.data = self.arrow.py_buffer(data)
        self.separator, self.layout, self.number_format = separator, layout, number_format
        self.names = [str(j) for j in range(layout.column_count)]
        strings = dict.fromkeys(self.names, self.arrow.string())
        numbers = dict.fromkeys(
            (self.names[j] for j in layout.parsed_columns), self.arrow.float64()
        )
        self.string_options = self.csv.ConvertOptions(column_types=strings)
        missing = [
            convert_case(token)
            for token in MISSING_TOKENS
            for convert_case in (str.lower, str.upper)
        ]
        self.complete_options, self.missing_options = (
            self.csv.ConvertOptions(
                column_types=strings | numbers,
                null_values=tokens,
                decimal_point=number_format.decimal,
            )
            for tokens in ([], missing)
        )
        # Matching missing tokens costs 10%, so it is enabled by the first block that needs it.
        self.number_options = self.complete_options

    def parse(self, block: _Block) -> tuple[Array, _ParsedBlock]:
        if self.number_format.thousands:
            return self._parse_mixed_block(block)
        convert_options = self.number_options
        result = self._parse_numeric_block(block, convert_options)
        if result is None and convert_options is self.complete_options:
            self.number_options = self.missing_options
            result = self._parse_numeric_block(block, self.missing_options)
        return result or self._parse_mixed_block(block)

    def _get_lines(self, block: _Block) -> Any:
        lines = self.data[block.span]
        if self.separator != " ":
            return lines
        return self.arrow.py_buffer(_collapse_whitespace(np.frombuffer(lines, np.uint8)))

    def _read_csv(
        self,
        lines: Any,
        has_quotes: bool,
        convert_options: Any,
        on_ragged: Callable[..., str] | None = None,
    ) -> Any:
        return self.csv.read_csv(
            self.arrow.BufferReader(lines if len(lines) else b"\n"),
            self.csv.ReadOptions(
                column_names=self.names, use_threads=False, block_size=len(lines) + 2
            ),
            self.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            convert_options,
        )

    def _parse_numeric_block(
        self, block: _Block, convert_options: Any
    ) -> tuple[Array, _ParsedBlock] | None:
        try:
            table = self._read_csv(self._get_lines(block), block.has_quotes, convert_options)
        except self.arrow.ArrowInvalid:
            return None
        (batch,) = table.select(self.layout.parsed_columns).combine_chunks().to_batches()
        values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        # Only the strings distinguish an empty row from a row of missing values.
        if np.isnan(values[np.isnan(values[:, 0])]).all(axis=1).any():
            return None
        texts = {j: table[j] for j in self.layout.text_columns}
        return values, _ParsedBlock(block, len(values), np.arange(len(values)), None, {}, texts)

    def split_block(self, block: _Block) -> _StringBlock:
        ragged_lines: dict[int, str] = {}

        def record_ragged_row(row: Any) -> str:
            ragged_lines[row.number - 1] = row.text
            return "skip"

        table = self._read_csv(
            self._get_lines(block), block.has_quotes, self.string_options, record_ragged_row
        )
        if not ragged_lines:
            return _StringBlock(table, np.arange(len(table)), {})
        column_count, ragged_rows, padded_csv = self.layout.column_count, {}, io.StringIO()
        writer = csv.writer(padded_csv, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        for row, text in ragged_lines.items():
            cells = next(split_lines([text], self.separator), [])
            if not is_blank_row(cells if len(cells) < column_count else cells[column_count:]):
                ragged_rows[row] = len(cells)
            writer.writerow([*cells, *[""] * column_count][:column_count])
        padded_table = self._read_csv(padded_csv.getvalue().encode(), True, self.string_options)
        regular_rows = np.delete(np.arange(len(table) + len(ragged_lines)), list(ragged_lines))
        order = np.argsort(np.concatenate([regular_rows, list(ragged_lines)]))
        return _StringBlock(self.arrow.concat_tables([table, padded_table]), order, ragged_rows)

    def _parse_mixed_block(self, block: _Block) -> tuple[Array, _ParsedBlock]:
        compute = import_optional_module("pyarrow.compute", "files")
        table, order, ragged_rows = self.split_block(block)
        cells = self.arrow.concat_arrays([c for column in table.columns for c in column.chunks])
        cells = compute.utf8_trim_whitespace(cells)
        is_number = compute.match_substring_regex(cells, f"^(?:{self.number_format.pattern})$")
        numbers, non_numbers = cells.filter(is_number), cells.filter(compute.invert(is_number))
        for old, new in self.number_format.replacements:
            numbers = compute.replace_substring(numbers, old, new)
        if compute.string_is_ascii(numbers).false_count:
            numbers = compute.utf8_normalize(numbers, "NFKC")
        is_parsed = _as_mask(is_number)
        values, is_invalid = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        values[is_parsed] = np.from_dlpack(numbers.cast("float64"))
        is_invalid[~is_parsed] = ~_as_mask(
            compute.match_substring_regex(non_numbers, _MISSING_PATTERN)
        )

        shape = self.layout.column_count, len(table)
        is_nonempty = (
            np.from_dlpack(compute.binary_length(cells)).reshape(shape).max(axis=0)[order] > 0
        )
        is_nonempty[list(ragged_rows)] = True
        nonempty_rows = np.flatnonzero(is_nonempty)
        selection = np.ix_(np.array(self.layout.parsed_columns), order[nonempty_rows])
        values, is_invalid = (
            values.reshape(shape)[selection].T,
            is_invalid.reshape(shape)[selection].T,
        )
        return values, _ParsedBlock(block, len(table), nonempty_rows, is_invalid, ragged_rows, {})
