"""Classification of cells, and detection of the header and the variable types from it."""

import enum
import re
from typing import Any

import numpy as np

from matpca.files._cells import MISSING_TOKENS, NumberFormat, is_placeholder
from matpca.legacy._errors import make_unsupported_error
from matpca.legacy._execution.grids import DateText, Grid

# A number with a currency, a percent sign, an accountant's sign, or other separators.
_FORMATTED_NUMBER = re.compile(r"[-+−(]?[$€£¥]?\d[\d.,'’\s]*([eE][-+]?\d+)?[-%$€£¥)]?")
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?"
_DATE = r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\2(\d\d){1,2}"
_DATE_OR_TIME = re.compile(rf"(?:{_DATE})([ T]{_TIME})?|{_TIME}")
_ZERO_PADDED = re.compile(r"0\d+")


class Kind(enum.IntEnum):
    EMPTY = 0
    NUMBER = 1
    NUMERIC_TEXT = 2  # Such as '1,5', '12%', or a number that a workbook stores as text.
    PLACEHOLDER = 3  # Such as 'NA', '?' or '<0.01'.
    DATE = 4
    WORD = 5


def parse_numbers(grid: Grid, number_format: NumberFormat) -> Grid:
    """Convert each text cell that is a number, NaN or Inf. 'NA' and the like remain text."""
    is_number, parse = re.compile(number_format.pattern, re.ASCII).fullmatch, number_format.parse

    def parse_cell(cell: Any) -> Any:
        return parse(cell) if cell and isinstance(cell, str) and is_number(cell) else cell

    return np.frompyfunc(parse_cell, 1, 1)(grid)


def classify_cells(grid: Grid) -> Any:
    """Return the `Kind` of each cell, as an integer array."""
    kind_by_text: dict[str, int] = {"": Kind.EMPTY}
    number_kind = int(Kind.NUMBER)

    def classify_cell(cell: Any) -> int:
        if not isinstance(cell, str):
            return number_kind
        if cell not in kind_by_text:
            kind_by_text[cell] = _classify_text(cell)
        return kind_by_text[cell]

    return np.frompyfunc(classify_cell, 1, 1)(grid).astype(np.int8)


def _classify_text(text: str) -> Kind:
    if isinstance(text, DateText) or _DATE_OR_TIME.fullmatch(text):
        return Kind.DATE
    if _FORMATTED_NUMBER.fullmatch(text):
        return Kind.NUMERIC_TEXT
    is_missing = text.lower() in MISSING_TOKENS or is_placeholder(text)
    return Kind.PLACEHOLDER if is_missing else Kind.WORD


def find_header(function_name: str, kinds: Any, is_text_file: bool) -> tuple[int | None, int]:
    """Return the index of the row of variable names, if any, and of the first data row."""
    is_number = (kinds == Kind.NUMBER) | (kinds == Kind.NUMERIC_TEXT)
    is_word = kinds >= Kind.DATE
    numeric_rows = np.flatnonzero(is_number.any(axis=1))
    if not numeric_rows.size:
        return (0, 1) if len(kinds) else (None, 0)
    # The first rows may be titles with numbers.
    sample = numeric_rows[len(numeric_rows) // 2 :]
    is_numeric_column = is_number[sample].sum(axis=0) > is_word[sample].sum(axis=0)
    if not is_numeric_column.any():
        is_numeric_column = is_number.any(axis=0)
    number_counts, word_counts, placeholder_counts = (
        mask[:, is_numeric_column].sum(axis=1)
        for mask in (is_number, is_word, kinds == Kind.PLACEHOLDER)
    )
    # A row of names has more words than numbers, and is at least half as wide as the data.
    name_counts = word_counts + placeholder_counts
    is_names = (word_counts > number_counts) & (2 * name_counts >= is_numeric_column.sum())
    is_names &= 2 * word_counts >= placeholder_counts
    is_data = (number_counts > 0) & (number_counts >= word_counts)
    start = int(is_data.argmax() if is_data.any() else numeric_rows[0])
    filled_counts = (kinds != Kind.EMPTY).sum(axis=1)
    # Lines such as "Year, 2020" are a preamble if the first complete row of names follows them.
    is_complete = is_names & (filled_counts >= filled_counts[sample].max() - 1)
    first_names = int(is_complete.argmax())
    if start < first_names and is_data[first_names:].any():
        preamble = slice(start, first_names)
        is_key_value = is_word[preamble].any(axis=1) & (is_number[preamble].sum(axis=1) <= 1)
        if (is_key_value | ~is_data[preamble]).all() and number_counts[first_names:].max() > 1:
            start = first_names + int(is_data[first_names:].argmax())
    # A workbook may have names such as '400' above numbers.
    is_typed = (kinds == Kind.NUMBER).any(axis=1)
    is_text_header = not is_typed[start] and is_typed[start + 1 :].all() and is_typed.any()
    if (
        is_text_header
        and not is_names[:start].any()
        and Kind.NUMERIC_TEXT not in kinds[start + 1 :]
    ):
        return start, start + 1

    candidates = np.flatnonzero(is_names[:start])
    # The first of the widest rows: a title is narrower, and units follow the names.
    header = int(candidates[filled_counts[candidates].argmax()]) if candidates.size else None
    # An observation may have no number at all, and in a text file only delimiters.
    for index in reversed(range(0 if header is None else header + 1, start)):
        is_mixed = word_counts[index] and number_counts[index]
        lacks_label = (
            is_word[start, ~is_numeric_column].any() and not kinds[index, ~is_numeric_column].any()
        )
        if header is not None and (is_mixed or (placeholder_counts[index] and lacks_label)):
            raise make_unsupported_error(
                function_name,
                "a row below the header that may be data or units, without NumHeaderLines,",
            )
        if word_counts[index]:
            break
        if placeholder_counts[index] or (
            header is not None and (is_text_file or filled_counts[index])
        ):
            start = index
    return header, start


def detect_variable_type(column: Grid, texts: Grid, kinds: Any) -> str:
    """Return the type that readtable gives to `column`, whose cells were read from `texts`."""
    counts = np.bincount(kinds, minlength=len(Kind))
    number_count, text_count = counts[Kind.NUMBER], counts[Kind.NUMERIC_TEXT :].sum()
    if 2 * counts[Kind.DATE] > number_count + text_count:
        return "datetime"
    if number_count and all(isinstance(cell, bool) for cell in column):
        return "logical"
    if number_count < text_count or (number_count == text_count > counts[Kind.PLACEHOLDER]):
        return "char"
    if counts[Kind.WORD] and any(_ZERO_PADDED.fullmatch(str(text)) for text in texts):
        return "ambiguous"
    return "double"
