"""Conversion of rows of cells, from a text file or a worksheet, to a Table."""

import re
from collections.abc import Callable

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError
from matpca.files._body import TableBody
from matpca.files._cells import (
    NumberFormat,
    Row,
    as_text,
    get_label_pattern,
    is_placeholder,
    starts_comment,
)
from matpca.files._footer import CONTEXT_ROW_COUNT, FooterContext, count_footer_rows
from matpca.files._index_columns import AMBIGUOUS, find_index_columns, reject_ambiguous_columns
from matpca.files._layout import Layout, find_layout, format_row_range
from matpca.files._number_format import detect_number_format, reject_ambiguous_decimal_mark
from matpca.files._table import ReadOptions, Table, make_file_error, select_submatrix
from matpca.files._text_columns import find_numeric_evidence

BodyParser = Callable[[Layout, NumberFormat], TableBody]

_INVALID_SAMPLE_SIZE = 1000
_MAX_FOOTNOTES = 100
_NOTE_MARK = re.compile(r"^[*†‡(\[※]|[:：。]")
_SENTENCE = re.compile(rf"{_NOTE_MARK.pattern}|(\S+\s+){{3}}")


def read_grid(
    head: list[Row], parse_rows: BodyParser, read_options: ReadOptions, separator: str | None = None
) -> tuple[Table, NumberFormat]:
    """Build a Table. `head` has the first rows; `parse_rows` parses all from the first data row."""
    layout, number_format, body = parse_grid(head, parse_rows, read_options)
    for column in layout.logical_columns:
        body.parse_logical_column(column)
    builder = _TableBuilder(body, layout, number_format)
    table = builder.build(read_options)
    is_format_known = (
        read_options.decimal
        or number_format.thousands
        or (separator, number_format.decimal) == (",", ".")
    )
    if not is_format_known:
        cells = [cell for row in head if row.number >= layout.first_row for cell in row.cells]
        is_conventional = number_format.decimal == ("," if separator == ";" else ".")
        reject_ambiguous_decimal_mark(
            body, builder.variables, cells, number_format, is_conventional
        )
    return table, number_format


def parse_grid(
    head: list[Row], parse_rows: BodyParser, read_options: ReadOptions
) -> tuple[Layout, NumberFormat, TableBody]:
    """Parse with the number format of `head`, and again if later cells indicate another."""
    cells = [cell for row in head for cell in row.cells]
    number_format = detect_number_format(cells, read_options)
    layout = find_layout(head, number_format, read_options)
    body = parse_rows(layout, number_format)
    head_row_count = np.searchsorted(body.row_numbers, head[-1].number, side="right")
    if body.is_invalid[head_row_count:].any():
        rows, indices = np.nonzero(body.is_invalid[head_row_count:])
        rows += head_row_count
        sample = slice(None, None, len(rows) // _INVALID_SAMPLE_SIZE + 1)
        cells += [
            body.get_cell(i, body.parsed_columns[j])
            for i, j in zip(rows[sample], indices[sample], strict=True)
        ]
        if (revised_format := detect_number_format(cells, read_options)) != number_format:
            layout = find_layout(head, revised_format, read_options)
            return layout, revised_format, parse_rows(layout, revised_format)
    return layout, number_format, body


class _TableBuilder:
    """Removes the rows and columns of a TableBody that are not data."""

    def __init__(self, body: TableBody, layout: Layout, number_format: NumberFormat) -> None:
        self.body, self.layout, self.number_format = body, layout, number_format
        self.rows: Array = np.arange(len(body.values))  # Indices of the retained rows.
        self.variables = list(body.parsed_columns)
        self.text_columns = list(layout.text_columns)
        self.notes: list[str] = []
        self.footnote_count = 0

    def build(self, read_options: ReadOptions) -> Table:
        layout, selected = self.layout, self.layout.selected_columns
        self._drop_comments()
        if read_options.footer:
            self._drop_footer(read_options.footer)
        self._drop_footnotes()
        empty_columns = self._drop_columns_without_numbers()
        roles = self._find_index_columns()
        if read_options.footer is None and self._drop_summary_rows(roles):
            roles = self._find_index_columns()
        if selected is not None:
            self.variables = selected
            roles = {j: role for j, role in roles.items() if j not in selected}
        elif read_options.all_columns:
            roles = {j: role for j, role in roles.items() if layout.names[j : j + 1] == [""]}
        self.variables = [j for j in self.variables if j not in roles]
        self._validate_cells()
        label_column = next(iter([*layout.text_columns, *roles]), None)
        labels = None if label_column is None else self._get_labels(label_column)
        notes = []
        if selected is None:
            for j in self.text_columns[layout.has_declared_labels :]:
                self._validate_text_column(j, labels if j == label_column else None)
            reject_ambiguous_columns(roles, layout.describe_column)
            roles |= dict.fromkeys(self.text_columns, "is text")
            roles |= dict.fromkeys(empty_columns, "is empty")
            for j, role in sorted(roles.items()):
                action = "labels the rows" if j == label_column else f"{role}, and is left out"
                notes.append(f"{layout.describe_column(j)} {action}")
        names = [layout.names[j] for j in self.variables] if layout.names else None
        values = self._get_values(self.variables)
        return Table(values, names, labels, [*layout.notes, *notes, *self.notes])

    def _get_values(self, columns: list[int]) -> Array:
        return select_submatrix(self.body.values, self.rows, self.body.get_parsed_indices(columns))

    def _get_labels(self, column: int) -> list[str]:
        if column in self.body.parsed_columns and len(self.rows) > CONTEXT_ROW_COUNT:
            # Formatting the parsed integers avoids splitting a large file a second time.
            numbers = self._get_values([column])[:, 0]
            is_integer = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
            if is_integer and self.body.get_text(self.rows[0], column) == str(int(numbers[0])):
                return list(map(str, numbers.astype(int).tolist()))
        cells = self.body.get_column(column)
        return cells if len(cells) == len(self.rows) else [cells[i] for i in self.rows.tolist()]

    def _describe_row(self, row: int) -> tuple[str, str]:
        """Return the kinds of the row's cells, and their text joined by spaces."""
        cells = [self.body.get_cell(row, j) for j in range(self.layout.column_count)]
        return self.number_format.classify_row(cells), " ".join(filter(None, map(as_text, cells)))

    def _is_ragged(self, row: int) -> bool:
        return self.body.row_numbers[row] in self.body.ragged_rows

    def _is_censored(self, row: int) -> bool:
        """Return whether `row` has the table's length and a cell such as '<0.1' or 'n.d.'."""
        texts = (self.body.get_text(row, j) for j in self.body.parsed_columns)
        return not self._is_ragged(row) and any(map(is_placeholder, texts))

    def _drop_comments(self) -> None:
        body, first = self.body, self.layout.first_column
        candidates = np.flatnonzero(np.isnan(body.values[:, 0]))
        if first in self.text_columns:  # In a text column, #3 may be a label.
            candidates = candidates[np.isnan(body.values[candidates]).all(axis=1)]
            ragged_rows = np.searchsorted(body.row_numbers, [*body.ragged_rows])
            candidates = np.union1d(candidates, ragged_rows)
        elif first in body.parsed_columns:
            candidates = np.flatnonzero(body.is_invalid[:, body.parsed_columns.index(first)])
        comments = [i for i in candidates.tolist() if starts_comment(body.get_cell(i, first))]
        comments = [i for i in comments if not self._is_censored(i)]
        if blank_count := body.row_numbers[-1] - self.layout.first_row + 1 - len(self.rows):
            self.notes.append(f"{blank_count} empty row{'s' * int(blank_count > 1)} skipped")
        if comments:
            self.rows = np.delete(self.rows, comments)
            self.notes.append(f"{len(comments)} comment row{'s' * (len(comments) > 1)} skipped")

    def _drop_footnotes(self) -> None:
        """Drop the text rows below the last row of numbers."""
        row_count = end = len(self.rows)
        while end > max(1, row_count - _MAX_FOOTNOTES) and self._lacks_numbers(self.rows[end - 1]):
            end -= 1
        start = next((i for i in range(end, row_count) if self._is_footnote(i)), None)
        if start is not None:
            number = self.body.row_numbers[self.rows[start]]
            self.notes.append(f"text from row {number} on skipped below the data")
            self.rows, self.footnote_count = self.rows[:start], row_count - start

    def _lacks_numbers(self, row: int) -> bool:
        if self._is_ragged(row):  # The delimiter may have split a sentence, or a long label.
            kinds, text = self._describe_row(row)
            has_label = self.layout.first_column in self.text_columns
            if kinds.lstrip()[:1] == "T" and _SENTENCE.search(text):
                return kinds.count("N") <= kinds.count("T") and not (
                    has_label and kinds.rstrip().endswith("N") and not _NOTE_MARK.search(text)
                )
        return bool(np.isnan(self.body.values[row]).all())

    def _is_footnote(self, index: int) -> bool:
        row = self.rows[index]
        kinds, text = self._describe_row(row)
        if kinds.lstrip()[:1] != "T" or self._is_censored(row):
            return False
        column = kinds.index("T")
        if column in self.text_columns:  # A label of the series belongs to an observation.
            labels = [self.body.get_text(i, column) for i in self.rows[: index + 1][-21:]]
            if get_label_pattern(labels.pop()) in map(get_label_pattern, labels):
                return False
        if self.layout.column_count == 1 or (len(kinds.strip()) > 1 and not self._is_ragged(row)):
            return ":" in text and "M" not in kinds and not text[0].isdigit()
        if column not in self.text_columns:
            return True
        is_after_gap = self.body.row_numbers[row] > self.body.row_numbers[row - 1] + 1
        return bool(is_after_gap or self._is_ragged(row) or _SENTENCE.search(text))

    def _drop_columns_without_numbers(self) -> list[int]:
        """Reclassify columns whose text starts below the head, and return the empty columns."""
        body, layout, empty_columns = self.body, self.layout, []
        for index in np.flatnonzero(np.isnan(body.values[self.rows[:1]]).all(axis=0)):
            j = body.parsed_columns[index]
            if j in (layout.selected_columns or ()) or not np.isnan(self._get_values([j])).all():
                continue
            if len(invalid_rows := self.rows[body.is_invalid[self.rows, index]]):
                if self.number_format.classify(body.get_cell(invalid_rows[0], j)) == "T":
                    self.text_columns.append(j)
            elif layout.get_name(j) or body.get_text(self.rows[0], j):
                self.notes.append(f"{layout.describe_column(j)} has no values")
            else:
                empty_columns.append(j)
        excluded = {*empty_columns, *self.text_columns}
        self.variables = [j for j in self.variables if j not in excluded]
        if not self.variables or not len(self.rows):
            raise make_file_error("NoNumbers", "no column of numbers was found.")
        return empty_columns

    def _find_index_columns(self) -> dict[int, str]:
        names = [self.layout.names[j] for j in self.variables] if self.layout.names else []
        has_labels = any(j < self.variables[0] for j in self.text_columns)
        roles = find_index_columns(self._get_values(self.variables), names, has_labels)
        return {self.variables[index]: role for index, role in roles.items()}

    def _remove_last_rows(self, count: int) -> str:
        """Remove `count` rows, and return their numbers as text."""
        removed, self.rows = self.rows[-count:], self.rows[:-count]
        return format_row_range(self.body.row_numbers[removed].tolist())

    def _drop_footer(self, count: int) -> None:
        if count >= len(self.rows):
            raise make_file_error("BadFooter", f"footer={count} leaves no row; use a lower count.")
        self.notes.append(f"row {self._remove_last_rows(count)} left out")

    def _drop_summary_rows(self, roles: dict[int, str]) -> bool:
        body, layout = self.body, self.layout
        # An ambiguous column with text in its last row labels the footer too.
        indices = [
            j
            for j, role in roles.items()
            if role != AMBIGUOUS or body.is_invalid[self.rows[-1], body.parsed_columns.index(j)]
        ]
        requested = dict.fromkeys(layout.selected_columns or self.variables)
        columns = body.get_parsed_indices([j for j in requested if j not in indices])
        # Without a label column, a word such as Total replaces the first value of its row.
        label_column = next(iter([*self.text_columns, *indices]), None)
        column = layout.first_column if label_column is None else label_column

        def get_label(row: int) -> str:
            if label_column is None and not np.isnan(body.values[row, 0]):
                return ""
            return body.get_text(row, column)

        recent = self.rows[-CONTEXT_ROW_COUNT:]
        context = FooterContext(
            body.row_numbers[recent],
            lambda count: list(map(get_label, recent[-count:].tolist())),
            self.footnote_count,
            checks_labels=not layout.has_declared_labels,
        )
        if not (
            count := count_footer_rows(self._get_values(body.parsed_columns), columns, context)
        ):
            return False
        # A heading such as "Statistics" may precede the summary rows.
        heading = len(self.rows) - count - 1
        count += self._lacks_numbers(self.rows[heading]) and self._is_footnote(heading)
        words = [
            repr(s) for s in context.get_labels(count) if self.number_format.classify(s) == "T"
        ]
        rows = self._remove_last_rows(count) + (f" ({', '.join(words)})" if words else "")
        self.notes.append(
            f"row {rows} only sums up the other rows, and is left out"
            if count == 1
            else f"rows {rows} only sum up the other rows, and are left out"
        )
        return True

    def _validate_cells(self) -> None:
        """Raise MatpcaError for the first ragged row, or the first invalid cell of a variable."""
        body = self.body
        if not body.ragged_rows and not body.is_invalid.any():
            return
        columns = body.get_parsed_indices(self.variables)
        is_invalid = select_submatrix(body.is_invalid, self.rows, columns)
        is_ragged = np.isin(body.row_numbers[self.rows], list(body.ragged_rows))
        for index in np.flatnonzero(is_ragged | is_invalid.any(axis=1))[:1]:
            row = self.rows[index]
            if not is_ragged[index]:
                raise self._make_cell_error(row, self.variables[is_invalid[index].argmax()])
            number = body.row_numbers[row]
            raise make_file_error(
                "RaggedRow",
                f"row {number} has {body.ragged_rows[number]} cells, and the others have "
                f"{self.layout.column_count}; fix it (a last row may be truncated), or pass "
                "separator= and decimal=.",
            )

    def _validate_text_column(self, column: int, cells: list[str] | None) -> None:
        """Raise MatpcaError if a text column may be a variable. `cells` avoids a second read."""
        is_first = column == self.layout.first_column
        cells = cells or self._get_labels(column)
        if (index := find_numeric_evidence(cells, self.number_format, is_first)) is not None:
            raise self._make_cell_error(self.rows[index], column)

    def _make_cell_error(self, row: int, column: int) -> MatpcaError:
        number, text = self.body.row_numbers[row], self.body.get_text(row, column)[:40]
        remedy = "exclude the column with columns="
        if re.fullmatch(r"[-+]?[\d,.'\s]+", text):
            remedy = "pass decimal= or thousands="
        elif number == self.layout.first_row:
            remedy += f", or pass header={number} if this row is not data"
        elif row == self.rows[-1]:
            remedy += f", or the row with footer={len(self.body.row_numbers) - row}"
        return make_file_error(
            "NotANumber",
            f"row {number}, {self.layout.describe_column(column)} holds {text!r}, which is not a "
            f"number; correct it, or {remedy}.",
        )
