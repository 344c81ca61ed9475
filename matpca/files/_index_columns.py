"""Detection of index columns: sample numbers, times and dates, which are not variables.

A variable can have the same values as an index, so a column is dropped only if its name and its
values agree, if it holds calendar dates, or if it is the first and numbers the rows from 0 or 1.
Any other column that resembles an index is `AMBIGUOUS`.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._table import make_file_error

# Roles, worded as predicates for the notes.
NUMBERS, TIMES, DATES, AXIS = "numbers the rows", "holds times", "holds dates", "is an axis"
AMBIGUOUS = "may be an index, a time or a variable"

# Ratings from 1 to 5 can be sorted by chance, so later columns need more rows than the first.
_MIN_ROWS_FIRST_COLUMN, _MIN_ROWS = 5, 7
_SCREENED_ROW_COUNT = 64
_UNIT_START = re.compile(r"[(\[（]")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"#|[^\W_]+")  # Includes digits: t1 and sample2 are variables of a series.


def _fold_text(text: str) -> str:
    """Remove case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _compile_words(words: str, suffixes: str = "") -> re.Pattern[str]:
    """Match one of `words`, or a word that ends in one of `suffixes` (for unspaced scripts)."""
    endings = (f".*{suffix}" for suffix in _fold_text(suffixes).split())
    return re.compile("|".join([*_fold_text(words).split(), *endings]))


_ID_WORDS = _compile_words("id uid label sampleid subjectid patientid")
_ITEM_WORDS = _compile_words(
    """# no nr idx row rownames record obs observation case item serial code sample specimen subject
    participant patient respondent run trial batch lot replicate rep scan frame station site plot
    well animal unnamed nummer lfd probe proben probennummer versuch numéro échantillon essai
    individu muestra amostra campione nro próbka lp vzorek sorszám sıra örnek numune stt prov
    monster näyte номер образец проба образца пробы пп αα""",
    "序号 编号 番号 学号 序號 編號 样品 样品号 样本 样本号 樣品 試料 시료 번호 순번 연번",
)
# These also name counts, price indices and signals.
_NUMBER_WORDS = _compile_words("num number index číslo", "号 號")
_CALENDAR_WORDS = _compile_words(
    """hour minute day week month quarter stunde tag woche monat heure jour semaine mois hora día
    semana mes ora giorno mese uur dag maand dzień saat gün час день месяц""",
    "月 月份 日",
)
_TIME_WORDS = _compile_words(
    """t ts time timestamp timepoint epoch zeit uhrzeit messzeit zeitpunkt temps tiempo tempo tijd
    tid aika czas čas idő zaman waktu timp время χρόνος समय وقت الوقت זמן""",
    "时间 時間 时刻 時刻 시간 시각 เวลา",
)
_YEAR_WORDS = _compile_words(
    "year yr jahr année an año anno jaar år vuosi rok év yıl год рік", "年 年份 年度 연도"
)
_DATE_WORDS = _compile_words(
    "date datetime datenum datum fecha dato päivämäärä tarih tanggal дата ημερομηνία تاريخ",
    "日期 日付 日時 年月日 날짜 일자",
)
_AXIS_WORDS = _compile_words("wavelength wavenumber wellenlänge wellenzahl", "波长 波長 波数")
_ROLE_WORDS = (
    *(_ID_WORDS, _ITEM_WORDS, _NUMBER_WORDS),
    *(_CALENDAR_WORDS, _TIME_WORDS, _YEAR_WORDS, _DATE_WORDS, _AXIS_WORDS),
)
_STOP_WORDS = _compile_words(
    """[0-9]+ of de der du di n o п ms s sec secs seconds min mins minutes h hr hrs hours d days
    elapsed unix utc in nm cm мин с ч 秒 分"""
)
_MEASUREMENT_WORDS = _compile_words(
    """dose dosis temp temperature temperatur temperatura conc concentration konzentration age
    alter edad âge weight gewicht poids peso mass masse height length width depth size area volume
    pressure druck ph voltage current speed distance altitude load force strain price income cost
    score count level rate yield population humidity flow density salinity diameter доза
    температура возраст масса""",
    "温度 浓度 濃度 剂量 年龄 年齢 重量 压力 深度",
)


def find_index_columns(values: Array, names: Sequence[str], has_labels: bool) -> dict[int, str]:
    """Return the role of each index column and each ambiguous column, by column index.

    `names` is empty if there is no header. `has_labels` means that a text column precedes `values`.
    """
    column_count = values.shape[1]
    if column_count < 2 or len(values) < 2:
        return {}
    column_names = [_ColumnName(text) for text in names or [""] * column_count]
    roles = {}
    with np.errstate(all="ignore"):
        steps = np.diff(values[:_SCREENED_ROW_COUNT], axis=0)
        is_monotonic = ~(steps < 0).any(axis=0) | ~(steps > 0).any(axis=0)
        is_progression = (steps[0] != 0) & (steps == steps[0]).all(axis=0)
        # If most columns are arithmetic progressions, their values do not identify an index.
        uses_values = 2 * np.count_nonzero(is_progression) <= column_count
        is_candidate = is_monotonic | (values[0] >= 1900_01_01)
        is_candidate[0] |= (values[:_SCREENED_ROW_COUNT, 0] % 1 == 0).all()  # May be shuffled.
        for j, name in enumerate(column_names):
            if not (is_candidate[j] or name.contains(*_ROLE_WORDS)):
                continue
            numbers = values[np.isfinite(values[:, j]), j]
            if len(numbers) < max(2, 0.75 * len(values)):
                continue
            column = _ColumnValues(numbers)
            role = _infer_role_from_name(column, name)
            if j == 0 and names and not name.text and column.is_integer and column.is_unique:
                role = NUMBERS  # The unnamed index that pandas and R write.
            is_variable = name.is_measurement or (j == 0 and _is_name_series(names))
            if role is None and uses_values and not is_variable:
                role = _infer_role_from_values(column, j == 0, not (has_labels or name.has_unit))
            if role:
                roles[j] = role
        if DATES in roles.values():  # Next to a year, a month or a day need not be sorted.
            for j, name in enumerate(column_names):
                if name.consists_of(_CALENDAR_WORDS) and not (values[:, j] % 1 > 0).any():
                    roles[j] = DATES
    return dict(sorted(roles.items())) if len(roles) < column_count else {}


def is_label_column_name(text: str) -> bool:
    """Return whether `text` names a column of labels, as Sample does and Sample 1 does not."""
    is_known = _ColumnName(text).consists_of(_ID_WORDS, _ITEM_WORDS, _NUMBER_WORDS)
    return is_known and not re.search(r"\d", text)


def reject_ambiguous_columns(
    role_by_index: dict[int, str], describe_column: Callable[[int], str]
) -> None:
    """Raise MatpcaError for the first column whose role is `AMBIGUOUS`."""
    for index, role in role_by_index.items():
        if role == AMBIGUOUS:
            raise make_file_error(
                "AmbiguousColumn",
                f"{describe_column(index)} {AMBIGUOUS}; select the variables with columns=, or "
                "keep them all with all_columns=True.",
            )


class _ColumnName:
    def __init__(self, text: str) -> None:
        stem, *unit = _UNIT_START.split(text)
        # T is a temperature, and NO is nitric oxide.
        spaced = "" if stem.strip() in ("T", "NO") else _CAMEL_CASE_BOUNDARY.sub(" ", stem)
        self.text, self.words, self.has_unit = text, _WORD.findall(_fold_text(spaced)), bool(unit)

    def contains(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(word) for pattern in patterns for word in self.words)

    def consists_of(self, *patterns: re.Pattern[str]) -> bool:
        """Return whether the name contains `patterns` and otherwise only stop words."""
        return self.contains(*patterns) and all(
            any(pattern.fullmatch(word) for pattern in (*patterns, _STOP_WORDS))
            for word in self.words
        )

    @property
    def is_measurement(self) -> bool:
        return self.contains(_MEASUREMENT_WORDS) or bool(re.match(r"T\b|.*(°C|℃)", self.text))


class _ColumnValues:
    """Predicates on the finite values of a column."""

    def __init__(self, numbers: Array) -> None:
        self.numbers = numbers
        self.steps = np.diff(numbers) * (1 if numbers[-1] >= numbers[0] else -1)
        self.is_integer = bool((numbers == np.round(numbers)).all())
        self.is_monotonic = bool((self.steps >= 0).all() and self.steps.any())
        self.is_strict = bool((self.steps > 0).all())

    @property
    def is_sequential(self) -> bool:
        """Whether the values are monotonic, or cycle through their levels in order."""
        if self.is_monotonic:
            return True
        levels = np.unique(self.numbers)
        moves = np.diff(np.searchsorted(levels, self.numbers))
        is_next = (moves == 0) | (moves == 1) | (self.numbers[1:] == levels[0])
        return bool(2 <= len(levels) <= len(self.numbers) / 2 and is_next.all())

    @property
    def is_unique(self) -> bool:
        return self.is_strict or len(np.unique(self.numbers)) == len(self.numbers)

    @property
    def is_counter(self) -> bool:
        """Whether the values are integers in steps of 1, with a few gaps."""
        return bool(self.is_integer and self.is_strict and np.mean(self.steps == 1) >= 2 / 3)

    @property
    def is_permutation(self) -> bool:
        """Whether the values are 0 to n - 1, or 1 to n, in any order."""
        count = len(self.numbers)
        is_full_range = self.numbers.min() in (0, 1) and np.ptp(self.numbers) == count - 1
        return bool(self.is_integer and is_full_range and count >= 8 and self.is_unique)

    @property
    def is_evenly_spaced(self) -> bool:
        """Whether the steps are constant, apart from rounding and a few gaps."""
        step = np.median(self.steps) if self.is_strict else 0
        return bool(self.is_strict and np.mean(np.abs(self.steps - step) <= 0.02 * step) >= 0.75)

    @property
    def is_time_axis(self) -> bool:
        return self.is_evenly_spaced or (self.is_strict and self.numbers[0] == 0)

    @property
    def are_unix_times(self) -> bool:
        """Whether the values are plausible as seconds or milliseconds since 1970."""
        return bool(self.is_monotonic and 9e8 < self.numbers[0] < 4e12)

    @property
    def are_years(self) -> bool:
        return bool(self.is_integer and 1800 <= self.numbers.min() <= self.numbers.max() <= 2200)

    @property
    def are_dates(self) -> bool:
        """Whether the values are yyyymmdd, with an optional time of day, or monotonic yyyymm."""
        digits = len(f"{self.numbers[0]:.0f}")
        if not self.is_integer or digits not in (8, 10, 12, 14, *[6] * self.is_monotonic):
            return False
        dates = self.numbers * 100 + 1 if digits == 6 else self.numbers // 10 ** (digits - 8)
        year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
        is_valid = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12)
        return bool((is_valid & (day >= 1) & (day <= 31)).all())


def _infer_role_from_name(column: _ColumnValues, name: _ColumnName) -> str | None:
    if column.is_integer and not name.has_unit:  # ID (mm) is an inner diameter.
        if name.words and _ID_WORDS.fullmatch(name.words[-1]):
            return NUMBERS
        is_item = name.consists_of(_ITEM_WORDS, _NUMBER_WORDS)
        if is_item and name.contains(_ITEM_WORDS) and (column.is_sequential or column.is_unique):
            return NUMBERS
        if is_item and (column.is_counter or column.is_permutation):
            return NUMBERS
        if is_item and (column.is_sequential or column.is_unique):
            return AMBIGUOUS
    if name.contains(_DATE_WORDS):
        are_serial_dates = column.numbers.min() > 10_000  # As in Excel and MATLAB's datenum.
        if are_serial_dates and (name.consists_of(_DATE_WORDS) or column.is_sequential):
            return DATES
        if column.is_sequential:
            return DATES if column.is_time_axis else AMBIGUOUS
    if name.consists_of(_YEAR_WORDS) and (column.are_years or column.is_sequential):
        return DATES if column.are_years or column.is_time_axis else AMBIGUOUS
    # A duration may be a design factor, or a measurement by which the rows are sorted.
    if name.consists_of(_TIME_WORDS, _CALENDAR_WORDS) and column.is_sequential:
        return TIMES if column.is_time_axis or column.are_unix_times else AMBIGUOUS
    if name.contains(_TIME_WORDS, _CALENDAR_WORDS) and column.is_time_axis:
        return AMBIGUOUS
    if name.contains(_AXIS_WORDS) and column.is_strict:
        return AXIS if name.consists_of(_AXIS_WORDS) else AMBIGUOUS
    return None


def _infer_role_from_values(
    column: _ColumnValues, is_first: bool, may_number_rows: bool
) -> str | None:
    if len(column.numbers) > 2 and column.are_dates:
        return DATES
    if len(column.numbers) < (_MIN_ROWS_FIRST_COLUMN if is_first else _MIN_ROWS):
        return None
    if is_first and may_number_rows and column.is_counter and column.numbers[0] in (0, 1):
        return NUMBERS
    if column.is_counter or (column.is_evenly_spaced and column.are_unix_times):
        return AMBIGUOUS
    is_index = column.is_time_axis or (column.is_strict and column.are_years)
    return AMBIGUOUS if is_first and (is_index or column.is_permutation) else None


def _is_name_series(names: Sequence[str]) -> bool:
    """Return whether the first two names are consecutive, as a, b and x1, x2 are."""
    if not names or not names[0] or names[0][:-1] != names[1][:-1] or not names[1]:
        return False
    return ord(names[1][-1]) == ord(names[0][-1]) + 1 and names[0].lower() != "x"
