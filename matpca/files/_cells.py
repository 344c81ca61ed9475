"""Parsing, classification and escaping of single cells."""

import functools
import math
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

Cell = str | float

MISSING_TOKENS = frozenset(["", "nan", "na", "n/a", "#n/a", "<na>", "null", "<missing>"])
# As spreadsheets export logical cells in the main Western European languages.
LOGICAL_VALUES = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), 0.0),
}
COMMENT_PREFIXES = ("#", "%")
MINUS_SIGN = "\N{MINUS SIGN}"
# Typographic variants of two thousands separators.
_THOUSANDS_VARIANTS = {" ": " \xa0\u202f\u2009", "'": "'’"}
# A number with a typo, a unit or an unexpected separator. A column of these is not text.
_MALFORMED_NUMBER = re.compile(r"[-+(<>$€£¥\s]*[.,]?\d[\d.,'’\s]*([a-zA-Z]\d*|[%$€£¥)-]|[eE].*)?")
_DATE = re.compile(r"\d{1,4}\. ?\d{1,2}\. ?\d{2,4}\.?")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0_]+[!?]|#{3,12}", re.IGNORECASE)


# A substitute for a measured value: a bound, or a code for "not detected". Nd is an element.
_PLACEHOLDER = re.compile(
    r"""[<>≤≥＜＞].*|[-–—?*./]{1,2}
    |(?!Nd$)(?i:n\.?\ ?d|n\.\ ?[abnq]|n/d|k\.\ ?a|b\.?d\.?l)\.?
    |(?i:bql|b?l?lo[dq]|trace|missing|none|(not|non)[-\ ]?detect(ed)?|below\ .*)|未检出""",
    re.VERBOSE,
)
_MONTH_NAMES = """january february march april may june july august september october november
    december januar jänner februar märz mrz mai juni juli oktober dezember janvier février mars
    juin juillet août septembre octobre novembre décembre enero febrero marzo abril mayo junio julio
    agosto septiembre octubre noviembre diciembre gennaio febbraio aprile maggio giugno luglio
    settembre ottobre dicembre janeiro fevereiro março maio junho julho setembro outubro dezembro
    januari februari maart mrt mei augustus maj desember tammikuu helmikuu maaliskuu huhtikuu
    avril"""
# Excel reads three or more letters of a month's name, next to a number, as a date.
_MONTH_PREFIXES = frozenset(name[:n] for name in _MONTH_NAMES.split() for n in range(3, 11))
_WORD_AND_DIGITS = re.compile(r"([^\W\d_]+)[-./,\s]*\d[-./,:\s\d]*([AP]M)?", re.IGNORECASE)


class Row(NamedTuple):
    number: int  # One-based, as in an editor or a spreadsheet.
    cells: list[Cell]


@dataclass(frozen=True)
class NumberFormat:
    """The decimal mark and the thousands separator of a table."""

    decimal: str = "."
    thousands: str | None = None

    @functools.cached_property
    def pattern(self) -> str:
        """A regular expression for one number, valid in both Python and Arrow."""
        digit, sign = "[0-9０-９]", f"[-+{MINUS_SIGN}]?"  # Includes full-width digits.
        integer_part, point = f"{digit}+", "[.．]" if self.decimal == "." else self.decimal
        if self.thousands:
            integer_part = (
                f"(?:{integer_part}|[1-9][0-9]{{0,2}}(?:[{self._thousands_marks}][0-9]{{3}})+)"
            )
        fraction = digit + ("*" if self.decimal == "." else "+")  # '1,' is part of a list.
        digits = f"(?:{integer_part}(?:{point}{fraction})?|{point}{digit}+)"
        exponent = f"(?:[eE]{sign}|[dD][-+])[0-9]+"  # Fortran writes D; 2D3 is a label.
        return f"{sign}(?:{digits}(?:{exponent})?|(?i:inf|infinity|nan))"

    @functools.cached_property
    def replacements(self) -> list[tuple[str, str]]:
        """The (old, new) substrings that convert a matching cell to `float` syntax."""
        point = [] if self.decimal == "." else [(self.decimal, ".")]
        signs = [(MINUS_SIGN, "-"), ("D", "e"), ("d", "e")]
        return [*((mark, "") for mark in self._thousands_marks), *point, *signs]

    @property
    def _thousands_marks(self) -> str:
        return _THOUSANDS_VARIANTS.get(self.thousands, self.thousands) if self.thousands else ""

    @functools.cached_property
    def _compiled_pattern(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def parse(self, cell: Cell) -> float | None:
        """Return the cell as a float, NaN if it is missing, or None if it is text."""
        if not isinstance(cell, str):
            return cell
        text = cell.strip()
        if not self._compiled_pattern.fullmatch(text):
            return math.nan if text.lower() in MISSING_TOKENS else None
        for old, new in self.replacements:
            text = text.replace(old, new)
        return float(text if text.isascii() else unicodedata.normalize("NFKC", text))

    def filter_numbers(self, texts: list[str]) -> list[str]:
        """Return the stripped `texts` that are numbers other than NaN."""
        return [s for s in filter(self._compiled_pattern.fullmatch, texts) if s[-1] not in "nN"]

    def convert_cell(self, cell: Cell) -> Cell:
        """Return the cell as a float if possible, otherwise as a string."""
        number = None if is_empty(cell) else self.parse(cell)
        return as_text(cell) if number is None else number

    def classify_row(self, cells: list[Cell]) -> str:
        return "".join(map(self.classify, cells))

    def classify(self, cell: Cell) -> str:
        """Return 'N' (number), 'M' (missing), ' ' (empty), '?' (malformed number) or 'T' (text)."""
        if not isinstance(cell, str):
            return "M" if math.isnan(cell) else "N"
        text = cell.strip()
        if self._compiled_pattern.fullmatch(text):
            return "M" if text[-1] in "nN" else "N"
        if text.lower() in MISSING_TOKENS:
            return "M" if text else " "
        text = text[:60]
        return "?" if _MALFORMED_NUMBER.fullmatch(text) and not _DATE.fullmatch(text) else "T"


def is_empty(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_blank_row(cells: list[Cell]) -> bool:
    return all(map(is_empty, cells))


def is_placeholder(text: str) -> bool:
    """Return whether `text` replaces a value, as '<0.1', 'n.d.' and '#DIV/0!' do."""
    return bool(_PLACEHOLDER.fullmatch(text) or _SPREADSHEET_ERROR.fullmatch(text))


def starts_comment(cell: Cell) -> bool:
    text = as_text(cell)
    return text.startswith(COMMENT_PREFIXES) and not _SPREADSHEET_ERROR.fullmatch(text)


def as_text(cell: Cell) -> str:
    return cell.strip() if isinstance(cell, str) else repr(cell).removesuffix(".0")


def get_label_pattern(label: str) -> str:
    """Replace each number by 0, so that labels of one series, such as B1 and B12, are equal."""
    return re.sub(r"\d+(?:[.,]\d+)?", "0", label)


def needs_escape(label: str) -> bool:
    """Return whether a spreadsheet may evaluate `label` as a formula, or convert its type."""
    if not (label[:1].isalpha() or label.startswith("_")) or label.lower() in ("true", "false"):
        return True
    date = _WORD_AND_DIGITS.fullmatch(label)
    is_date = date is not None and date[1].lower() in _MONTH_PREFIXES
    return is_date or NumberFormat().parse(label) is not None


def escape_label(label: str) -> str:
    """Prefix an apostrophe, which makes a spreadsheet keep `label` as text, if it needs one."""
    return f"'{label}" if needs_escape(label) else label


def unescape_label(text: str) -> str:
    """Invert `escape_label`."""
    return text[1:] if text.startswith("'") and escape_label(text[1:]) == text else text
