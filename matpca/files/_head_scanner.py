"""Search for the header and the first data row among the first rows of a table."""

import re
from collections import Counter

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._cells import (
    COMMENT_PREFIXES,
    LOGICAL_VALUES,
    Cell,
    NumberFormat,
    Row,
    as_text,
    get_label_pattern,
    is_placeholder,
    starts_comment,
)
from matpca.files._header import CornerCellKind, is_numeric_header, is_ordered
from matpca.files._index_columns import is_label_column_name
from matpca.files._table import make_file_error

_CODE = re.compile(r"\d+[A-Za-z]\d*")  # Such as 2024Q1, 3a or 12h.
_UNIT = re.compile(
    r"""[(\[].*|(?![\d.,]+[%€$°]).*[%‰°℃²³^€$£¥].*|\S+/\D\S*|[-=:]+|1
    |a\.?u\.?|pp[mbt]|deg\s?[CF]?|min|sec|hrs?
    |[nµμumcdhkMG]?(m[23]?|g|s|[lL]|M|mol|Pa|bar|Hz|e?V|A|Wh?|J|N|K|S|B|cal|t|rad|Ω)|h|d|ha|[CF]
    |in|ft|lbs?|oz|psi|rpm|mmHg|bpm|NTU|EUR|USD|(?i:units?|days|years|counts|percent)""",
    re.VERBOSE,
)


def parse_column_names(cells: list[Cell], column_count: int) -> list[str]:
    """Return `column_count` names, or [] if `cells` has an incompatible length."""
    names = [as_text(cell) for cell in cells]
    if names[0] in COMMENT_PREFIXES and len(names) > column_count:
        del names[0]
    elif names[0].startswith(("# ", "% ")):
        names[0] = names[0][2:]
    while len(names) > column_count and not names[-1]:
        names.pop()
    if len(names) == column_count - 1:  # R omits the name of the label column.
        names.insert(0, "")
    return names if len(names) == column_count else []


def _count_leading_empty(kinds: str) -> int:
    return len(kinds) - len(kinds.lstrip())


def _is_same_series(label: str, next_label: str) -> bool:
    """Return whether the labels are of one series, as S1 and S2, or A and B, are."""
    if len(label) == len(next_label) == 1:
        return ord(next_label) == ord(label) + 1
    return label != next_label and get_label_pattern(label) == get_label_pattern(next_label)


class HeadScanner:
    """The first nonempty rows, with the result of `NumberFormat.classify` for each cell."""

    def __init__(self, rows: list[Row], number_format: NumberFormat) -> None:
        self.rows, self.number_format = rows, number_format
        self.kinds = [number_format.classify_row(row.cells) for row in rows]
        numeric_rows = [kinds for kinds in self.kinds if "N" in kinds]
        if not numeric_rows:
            raise make_file_error(
                "NoNumbers", "no numbers were found; check separator=, decimal= or encoding=."
            )
        counts = Counter[int]()  # Of numbers, by row length.
        for kinds in reversed(numeric_rows):
            counts[len(kinds)] += kinds.count("N")
        self.column_count = counts.most_common(1)[0][0] if len(numeric_rows) > 2 else max(counts)
        full_rows = [kinds for kinds in numeric_rows if len(kinds) == self.column_count]
        # The first half may include titles with numbers.
        columns = zip(*full_rows[len(full_rows) // 2 :], strict=True)
        self.numeric_columns = [j for j, kinds in enumerate(columns) if "N" in kinds]
        self.first_column = min(map(_count_leading_empty, full_rows))

    def resolve_header(self, header: int) -> tuple[int, int | None]:
        """Return the result of `find_start` for the one-based row number `header`, or 0."""
        start = sum(row.number <= header for row in self.rows)
        if header and (start == len(self.rows) or self.rows[start - 1].number != header):
            raise make_file_error(
                "BadHeader", f"row {header} is empty or has no data below it; correct header=."
            )
        return start, (start - 1 if header else None)

    def find_start(self) -> tuple[int, int | None]:
        """Return the indices of the first data row and of the header, if any."""
        start = next((i for i in range(len(self.rows)) if self._is_data(i)), None)
        if start is None:
            raise make_file_error("NoNumbers", "no row of numbers was found; pass header=.")
        start = self._skip_preamble(start)
        candidates = [i for i in range(start) if self._may_be_header(i)]
        # An observation with few or no valid numbers is neither a header nor a title.
        for i in reversed(range(start)):
            above = max((row for row in candidates if row < i), default=None)
            if self._is_invalid_observation(i, start, above):
                start = i
            elif i in candidates:
                break
        candidates = [i for i in candidates if i < start]
        if not candidates:
            return (start + 1, start) if self._is_numeric_header(start, 0) else (start, None)
        has_units = len(candidates) > 1 and self._is_units_row(candidates[-1], candidates[-2])
        header = candidates[-1 - has_units]
        self._is_numeric_header(start, self.rows[header].number)  # Raises if ambiguous.
        return start, header

    def find_text_columns(self, start: int) -> list[int]:
        """Return the columns that are text in the rows from index `start`."""
        rows = [i for i in range(start, len(self.rows)) if len(self.kinds[i]) >= self.column_count]
        columns = zip(*(self.kinds[i][: self.column_count] for i in rows), strict=True)
        text_columns = []
        for j, kinds in enumerate(columns):
            text_count, number_count = kinds.count("T"), kinds.count("N") + kinds.count("?")
            if j == self.first_column and "N" not in kinds:
                text_count += 2 * sum(bool(_CODE.fullmatch(self._get_text(i, j))) for i in rows)
            # Only the first column may mix text and numbers; elsewhere the text is invalid.
            if text_count > number_count and (j == self.first_column or "N" not in kinds):
                text_columns.append(j)
        return text_columns

    def find_logical_columns(self, start: int) -> list[int]:
        """Return the columns that are mostly TRUE and FALSE in the rows from index `start`."""
        logical_counts, text_counts = Counter[int](), Counter[int]()
        for row, kinds in zip(self.rows[start:], self.kinds[start:], strict=True):
            for match in re.finditer("T", kinds[: self.column_count]):
                text_counts[match.start()] += 1
                logical_counts[match.start()] += (
                    as_text(row.cells[match.start()]).lower() in LOGICAL_VALUES
                )
        return sorted(j for j, count in logical_counts.items() if 2 * count > text_counts[j])

    def _get_text(self, i: int, j: int) -> str:
        return as_text(self.rows[i].cells[j]) if j < len(self.rows[i].cells) else ""

    def _get_numeric_kinds(self, i: int) -> str:
        """Return the cell kinds of row `i` in the numeric columns."""
        return "".join(self.kinds[i][j : j + 1] for j in self.numeric_columns)

    def _get_numeric_texts(self, i: int) -> list[str]:
        """Return the nonempty cells of row `i` in the numeric columns."""
        return [text for j in self.numeric_columns if (text := self._get_text(i, j))]

    def _may_be_name(self, text: str) -> bool:
        is_text = self.number_format.classify(text) == "T" or bool(_CODE.fullmatch(text))
        return is_text and not is_placeholder(text) and not re.fullmatch(r"[\d.,]+(\W+|\s.*)", text)

    def _may_be_header(self, i: int) -> bool:
        is_filled = 2 * len(self._get_numeric_texts(i)) > len(self.numeric_columns)
        return is_filled and bool(parse_column_names(self.rows[i].cells, self.column_count))

    def _is_data(self, i: int) -> bool:
        numeric_kinds, kinds = self._get_numeric_kinds(i), self.kinds[i]
        number_count, text_count = numeric_kinds.count("N"), numeric_kinds.count("T")
        may_be_comment = 0 in self.numeric_columns or not number_count
        if may_be_comment and starts_comment(self.rows[i].cells[0]):
            return False
        if text_count == 0:
            return number_count > 0 or "M" in numeric_kinds
        # One invalid cell in the first data row must not make it a header or a title.
        is_full = len(kinds) == self.column_count and len(kinds.rstrip()) > self.numeric_columns[-1]
        return is_full and number_count >= text_count

    def _is_invalid_observation(self, i: int, start: int, header: int | None) -> bool:
        """Return whether row `i`, above the data row `start`, is an observation nevertheless.

        `header` is the nearest row above `i` that may be the header.
        """
        texts, is_full = self._get_numeric_texts(i), len(self.kinds[i]) == self.column_count
        label, next_label = (self._get_text(row, self.first_column) for row in (i, start))
        has_names = any(map(self._may_be_name, texts))
        placeholders = list(filter(is_placeholder, texts))
        if starts_comment(self.rows[i].cells[0]) and not (is_full and placeholders):
            return False
        if header is None:
            return is_full and bool(placeholders) and not has_names
        # A dash is both a missing value and the unit of a dimensionless variable.
        if texts and all(map(_UNIT.fullmatch, texts)):
            return bool(label) and placeholders == texts
        if self.first_column not in self.numeric_columns and label:
            heading = self._get_text(header, self.first_column)
            if _is_same_series(label, next_label) or (
                texts and is_label_column_name(heading) and not is_label_column_name(label)
            ):
                return True
        has_number = "N" in self._get_numeric_kinds(i)
        is_censored = not all(map(_UNIT.fullmatch, placeholders))
        return is_censored or (is_full and bool(texts) and (has_number or not has_names))

    def _is_units_row(self, i: int, above: int) -> bool:
        """Return whether row `i` has the units of the names in row `above`; raise if ambiguous."""
        units, names = self._get_numeric_texts(i), self._get_numeric_texts(above)
        if all(unit[0] in "[(" for unit in units):
            return True
        # A comment, or a row of group names, is not a header.
        if starts_comment(self.rows[above].cells[0]) or (
            len(set(names)) < len(units) and len(set(units)) > 1
        ):
            return False
        has_repeats = len(set(units)) < len(units)
        if 2 * sum(bool(_UNIT.fullmatch(unit)) for unit in units) > len(units):
            return has_repeats or max(map(len, units)) > 1  # Distinct letters are names.
        if has_repeats:
            number = self.rows[i].number
            raise make_file_error(
                "AmbiguousHeader",
                f"row {number} ({', '.join(units[:3])}, …) may be units, column names or data; "
                f"pass header={number} if it is not data, or replace its text with numbers or NaN.",
            )
        return False

    def _skip_preamble(self, start: int) -> int:
        """Return the first data row after any key-value lines, such as "Year, 2020"."""
        for i in range(start + 1, len(self.rows) - 1):
            above, kinds = self.kinds[i - 1].strip(), self._get_numeric_kinds(i)
            if above[0] != "T" or above.count("N") > 1 or len(self.numeric_columns) < 2:
                break
            if kinds.count("T") == len(self.numeric_columns) and self._is_data(i + 1):
                has_header = start > 0 and self._may_be_header(start - 1)
                header = start - 1 if has_header else None
                return start if self._is_invalid_observation(i, i + 1, header) else i + 1
            # The header may be numeric or absent.
            is_narrow = 2 * max(len(k.rstrip()) for k in self.kinds[start:i]) <= self.column_count
            if is_narrow and ":" in self._get_text(i - 1, 0) and "NN" in kinds:
                return i
        return start

    def _is_numeric_header(self, start: int, other_header: int) -> bool:
        kinds, count = self.kinds[start], self.column_count
        below = [i for i in range(start + 1, len(self.rows)) if len(self.kinds[i]) == count]
        if len(kinds) != count or not below:
            return False
        columns = [j for j in self.numeric_columns if kinds[j] == "N"]
        values = self._parse_numbers([start], columns)[0]
        if other_header and not is_ordered(values):
            return False
        first = min(_count_leading_empty(self.kinds[i]) for i in below)
        if kinds[first] == " " and all(self.kinds[i][first] == "T" for i in below):
            return True
        # A worksheet may have strings such as '400' above numeric cells.
        types = [{type(self.rows[i].cells[j]) for j in columns} for i in (start, below[0])]
        if types[0] == {str} and float in types[1]:
            return True
        if kinds[first] == " " and first in self.numeric_columns and len(columns) > 1:
            index = self._parse_numbers(below, [first])[:, 0]  # The default index of pandas.
            if (np.diff(index) == 1).all() and (np.diff(values) == 1).all():
                return True
        data = self._parse_numbers(below, columns)
        corner = self._classify_corner(start, below, first)
        # The header may start with an unrelated number, such as 0 above a time column.
        return any(
            is_numeric_header(self.rows[start], values[skip:], data[:, skip:], corner, other_header)
            for skip in range(1 + (len(columns) > 6))
        )

    def _classify_corner(self, start: int, below: list[int], column: int) -> CornerCellKind:
        kind, text = self.kinds[start][column], self._get_text(start, column)
        has_name = "T" in self._get_numeric_kinds(start)
        if has_name or (kind == " " and column in self.numeric_columns):
            is_observation = any(map(is_placeholder, self._get_numeric_texts(start)))
            return CornerCellKind.NEUTRAL if is_observation else CornerCellKind.NAME
        patterns = [get_label_pattern(self._get_text(i, column)) for i in below]
        if kind != "T" or get_label_pattern(text) in patterns:
            return CornerCellKind.NEUTRAL
        if is_label_column_name(text):
            return CornerCellKind.HEADING
        is_series = 2 * len(set(patterns)) <= len(patterns)
        return CornerCellKind.IRREGULAR_LABEL if is_series else CornerCellKind.NEUTRAL

    def _parse_numbers(self, rows: list[int], columns: list[int]) -> Array:
        parse = self.number_format.parse
        return np.array([[parse(self.rows[i].cells[j]) for j in columns] for i in rows], float)
