"""The layout of a table: its header, its first data row and its text columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from matpca.files._cells import NumberFormat, Row, is_blank_row
from matpca.files._head_scanner import HeadScanner, parse_column_names
from matpca.files._table import ReadOptions, make_file_error, resolve_columns

_MAX_HEAD_ROWS = 400
_MIN_NUMERIC_ROWS, _MIN_CELLS = 8, 800
_STARTS_AS_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d")


@dataclass(frozen=True)
class Layout:
    first_row: int  # The one-based number of the first data row.
    column_count: int
    first_column: int  # The index of the first nonempty column.
    names: list[str]  # One for each column of the file; empty without a header.
    text_columns: list[int]
    parsed_columns: list[int]  # All other columns.
    logical_columns: list[int]  # The parsed columns of TRUE and FALSE.
    selected_columns: list[int] | None
    has_declared_labels: bool  # Whether the first column is named "label", as `write` names it.
    notes: list[str]

    def get_name(self, index: int) -> str:
        return self.names[index] if self.names else ""

    def describe_column(self, index: int) -> str:
        name = self.get_name(index)
        return f"column {index + 1}" + (f" ({name!r})" if name else "")


def read_head_rows(rows: Iterable[Row]) -> list[Row]:
    """Return enough of the first nonempty rows to cover a preamble and determine the layout."""
    head, numeric_row_count, cell_count = [], 0, 0
    for row in rows:
        if is_blank_row(row.cells):
            continue
        head.append(row)
        sample = row.cells[:: len(row.cells) // 8 + 1]
        if sum(bool(_STARTS_AS_NUMBER.match(str(cell))) for cell in sample) > len(sample) // 3:
            numeric_row_count, cell_count = numeric_row_count + 1, cell_count + len(row.cells)
        is_sufficient = numeric_row_count >= _MIN_NUMERIC_ROWS and cell_count > _MIN_CELLS
        if is_sufficient or len(head) >= _MAX_HEAD_ROWS:
            break
    return head


def find_layout(head: list[Row], number_format: NumberFormat, read_options: ReadOptions) -> Layout:
    """Determine the layout from `head`, the first nonempty rows."""
    scanner, requested = HeadScanner(head, number_format), read_options.header
    count = scanner.column_count
    start, header = scanner.find_start() if requested is None else scanner.resolve_header(requested)
    names, notes = [], ["no header"]
    if header is not None and (names := parse_column_names(head[header].cells, count)):
        notes = [f"header in row {head[header].number}"]
        is_last_empty = not any(kinds[count - 1 :].strip() for kinds in scanner.kinds[start:])
        if len(head[header].cells) < count and is_last_empty:
            names = [*names[1:], ""]  # The data rows have a trailing delimiter.
    if requested and not names:
        raise make_file_error("BadHeader", f"row {requested} does not name {count} columns.")
    if skipped := [head[i].number for i in range(start) if i != header or not names]:
        notes.append(f"row {format_row_range(skipped)} skipped above the data")
    selected = None
    if read_options.columns is not None:
        selected = resolve_columns(read_options.columns, names, count)
    has_declared_labels = names[:1] == ["label"] and count > 1
    logical_columns = scanner.find_logical_columns(start)
    text_columns = set(scanner.find_text_columns(start)) - set(logical_columns)
    text_columns |= {0} if has_declared_labels else set()
    text_columns -= set(selected or ())
    if len(text_columns) == count:
        raise make_file_error("NoNumbers", "no column of numbers was found.")
    return Layout(
        first_row=head[start].number,
        column_count=count,
        first_column=scanner.first_column,
        names=names,
        text_columns=sorted(text_columns),
        parsed_columns=[j for j in range(count) if j not in text_columns],
        logical_columns=[j for j in logical_columns if j not in text_columns],
        selected_columns=selected,
        has_declared_labels=has_declared_labels,
        notes=notes,
    )


def format_row_range(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers)) if len(numbers) < 4 else f"{numbers[0]} to {numbers[-1]}"
