"""Detection of the decimal mark and the thousands separator."""

import re

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._body import TableBody
from matpca.files._cells import Cell, NumberFormat
from matpca.files._table import ReadOptions, make_file_error

_POSSIBLE_SEPARATOR = re.compile(r"\d(?:[,'’ \xa0\u202f\u2009]|\.\d{3}\.)\d")
# A point or comma is certainly a thousands separator only if it repeats or precedes the other.
_make_grouped_pattern = (
    r"[-+−]?[1-9]\d{{0,2}}{0}\d{{3}}(?:(?:{0}\d{{3}})+|(?:{0}\d{{3}})*{1}\d+)".format
)
_GROUPED_NUMBER_BY_SEPARATOR = {
    ".": re.compile(_make_grouped_pattern(r"\.", ",")),
    ",": re.compile(_make_grouped_pattern(",", r"\.")),
    "'": re.compile(r"[-+−]?[1-9]\d{0,2}(?:['’]\d{3})+(?:[.,]\d+)?"),
    " ": re.compile(r"[-+−]?[1-9]\d{0,2}(?:[ \xa0\u202f\u2009]\d{3})+(?:[.,]\d+)?"),
}
_AMBIGUOUS_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_INTEGER_SAMPLE_SIZE = 20


def detect_number_format(cells: list[Cell], read_options: ReadOptions) -> NumberFormat:
    """Return the format, consistent with `read_options`, that parses the most `cells`."""
    if read_options.thousands in (".", ","):
        return NumberFormat(
            read_options.decimal or ",."[read_options.thousands == ","], read_options.thousands
        )
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    if not _POSSIBLE_SEPARATOR.search("\n".join(texts)):
        return NumberFormat(read_options.decimal or ".", read_options.thousands)
    separators = [
        mark
        for mark, pattern in _GROUPED_NUMBER_BY_SEPARATOR.items()
        if any(map(pattern.fullmatch, texts))
    ]
    candidates = [
        NumberFormat(decimal, thousands)
        for thousands in (
            [read_options.thousands] if read_options.thousands else [None, *separators]
        )
        for decimal in read_options.decimal or ".,"
        if decimal != thousands
    ]
    return max(
        candidates, key=lambda candidate: sum(candidate.classify(text) == "N" for text in texts)
    )


def reject_ambiguous_decimal_mark(
    body: TableBody,
    columns: list[int],
    head_cells: list[Cell],
    number_format: NumberFormat,
    is_conventional: bool,
) -> None:
    """Raise MatpcaError if every decimal mark could be a thousands separator, as in 2.220.

    If the mark `is_conventional` for the file's delimiter, raise only if one column also contains
    integers, such as 962 and 2.220.
    """
    mark = number_format.decimal

    def filter_marked_numbers(cells: list[str]) -> list[str]:
        return [
            cell.strip() for cell in cells if mark in cell and number_format.classify(cell) == "N"
        ]

    head_numbers = filter_marked_numbers([cell for cell in head_cells if isinstance(cell, str)])
    if not all(map(_AMBIGUOUS_NUMBER.fullmatch, head_numbers)):
        return
    has_fractions = [(_get_fractional_parts(body, j) > 0).any() for j in columns]
    marked_columns = [
        j
        for j, has_fraction in zip(columns, has_fractions, strict=True)
        if has_fraction or head_numbers
    ]
    if is_conventional and not any(_has_integer_cell(body, j, mark) for j in marked_columns):
        return
    example = None
    for j in marked_columns:
        numbers = filter_marked_numbers(body.get_column(j))
        if not all(map(_AMBIGUOUS_NUMBER.fullmatch, numbers)):
            return
        if numbers and not example and (not is_conventional or _has_integer_cell(body, j, mark)):
            example = numbers[0]
    if example:
        raise make_file_error(
            "AmbiguousNumber",
            f"in {example!r} the {get_mark_name(mark)} may mark decimals or thousands; pass "
            f"decimal={mark!r} or thousands={mark!r}.",
        )


def _get_fractional_parts(body: TableBody, column: int) -> Array:
    values = body.values[:, body.parsed_columns.index(column)]
    return np.asarray(np.where(np.isinf(values), np.nan, np.abs(np.modf(values)[0])))


def _has_integer_cell(body: TableBody, column: int, mark: str) -> bool:
    integer_rows = np.flatnonzero(_get_fractional_parts(body, column) == 0)[
        :_INTEGER_SAMPLE_SIZE
    ].tolist()
    return any(mark not in body.get_text(row, column) for row in integer_rows)


def get_mark_name(mark: str) -> str:
    return "point" if mark == "." else "comma"
