"""Detection of variables that were classified as text, so that they are never dropped."""

import re

from matpca.files._cells import NumberFormat, is_placeholder

_SAMPLE_SIZE = 200
_MAX_NOTATIONS = 3  # Names such as 2-butanol and 1-hexene each have different letters.
_UNIT_LETTERS = frozenset("dghlmstwykKLM")
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|kr\.?|Rs\.?|Fr\.)"
# A cell that starts with a number, after any symbols, currency or qualifier.
_QUANTITY = re.compile(
    rf"(?:[^\w#']|{_CURRENCY}|ca\.|approx\.?|about|np\.\w+\()*(?:[.,]?\d|[¼-¾⅐-⅞]).*", re.DOTALL
)
_DECIMAL_FRACTION = re.compile(r"\d[.,]\d")
_DATE_OR_TIME = re.compile(
    r"""\d{1,4}([-/.]\ ?)\d{1,2}\1\d{1,4}\b.*  # 2024-01-31 10:30, 31.1.2024
    |(19|20)\d\d(?![.,]?\d)[-/:_\ 年년QMWH].*|\d\d?[-/.](19|20)\d\d  # 2024Q1, 2019/20, 01/2024
    |\d\d?\.?[-/\ ]?[^\W\d]{3,9}\.?[-/\ ,]*\d{2,4}\b.*|\d\d?月.*  # 31 Jan 2024
    |\d\d?[-\ ](Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w*|\d{8}T\d+.*
    |\d\d?:\d\d(:\d\d([.,]\d+)?)?(\ ?[AaPp][Mm])?""",
    re.VERBOSE,
)
_CATEGORY = re.compile(r"\d+(?:(?:st|nd|rd|th)\b.*|_.*[A-Za-z].*)")  # 2nd class, 12_R04C01.
# In the first column, these are labels too: 3a, 1-A, 18-24, 1_2. But 12k and 5g are not.
_LABEL_CODE = re.compile(r"\d+(?:(?![kKMg]$)[A-Za-z]\d*|[-–_]\w.*|\+|(?:\.\d+){2,})")


def find_numeric_evidence(
    cells: list[str], number_format: NumberFormat, is_first_column: bool
) -> int | None:
    """Return the index of the first invalid cell if the text column `cells` may be a variable."""
    distinct = list(dict.fromkeys(cells))
    numbers = number_format.filter_numbers(distinct)
    texts = [cell for cell in distinct[: 2 * _SAMPLE_SIZE] if number_format.classify(cell) in "T?"][
        :_SAMPLE_SIZE
    ]
    if not texts:
        return None
    # Labels may be integers among names, but not decimal fractions, nor numbers among 'n.d.'.
    has_fractions = any(map(_DECIMAL_FRACTION.search, numbers))
    if numbers and (not is_first_column or has_fractions or all(map(is_placeholder, texts))):
        return cells.index(texts[0])
    if _has_unit_letters(texts):
        return cells.index(texts[0])
    quantities = [cell for cell in texts if _is_quantity(cell, is_first_column)]
    notations = {re.sub(r"[\W\d]", "", cell) for cell in quantities}
    has_units = len(notations) <= _MAX_NOTATIONS or all(len(unit) <= 3 for unit in notations)
    if has_units and 2 * len(quantities) > sum(not is_placeholder(cell) for cell in texts):
        return cells.index(quantities[0])
    return None


def _has_unit_letters(texts: list[str]) -> bool:
    """Return whether `texts` may be quantities such as 5m or 30s and 2h, rather than 3a and 3b."""
    matches = [re.fullmatch(r"\d+([A-Za-z])", text) for text in texts if not is_placeholder(text)]
    letters = {match[1] if match else "" for match in matches}
    is_uniform = len(letters) == 1 and letters.isdisjoint(("", "a"))
    return is_uniform or (bool(letters) and letters <= _UNIT_LETTERS)


def _is_quantity(cell: str, is_first_column: bool) -> bool:
    is_label = _CATEGORY.fullmatch(cell) or (is_first_column and _LABEL_CODE.fullmatch(cell))
    if is_label or _DATE_OR_TIME.fullmatch(cell):
        return False
    if not is_first_column:  # `write` escapes numeric labels with an apostrophe.
        cell = cell.removeprefix("'")
    # A word before a number is usually a label, as in Site 1, but not in pH 7.2.
    return bool(
        _QUANTITY.fullmatch(cell) or (not is_first_column and re.search(r"[ =]\d+[.,]\d+$", cell))
    )
