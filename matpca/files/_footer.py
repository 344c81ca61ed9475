"""Detection of summary rows, such as totals and means, at the end of a table.

A footer is dropped only if its first row is proved not to be data. The row must equal a statistic
of the rows above it, and either have the label of a statistic or be a sum far outside their range.
Equality alone proves nothing: the centroid of a design equals the mean. Any other match that is
unlikely to be a coincidence raises an error.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._cells import get_label_pattern
from matpca.files._table import make_file_error

MAX_FOOTER_ROWS = 14
CONTEXT_ROW_COUNT = 500  # The number of trailing rows that a match is compared with.

# A match with a higher estimated probability is treated as a coincidence.
_MAX_COINCIDENCE = 1e-5
# A sum is out of range above this multiple of the column's largest magnitude. A factor of 2 or 3
# occurs in dilution series, such as 1, 2, 3, 6.
_OUT_OF_RANGE_FACTOR = 3
_MAX_DISCRETE_LEVELS = 11  # A rating from 0 to 10.
_TOTAL_OR_MEAN_LABEL = re.compile(
    r"""((grand|sub|column)[- ]?)?(totals?|totale|totaux|totaal|totalt|sums?|summ[ae]|som|somm[ae]
    |suma|soma|gesamt(summe|ergebnis)?|insgesamt|zwischensumme|razem|celkem|yhteensä|toplam|σ|∑
    |итого?|всего|сумма|[合总總小][计計]|总和|합계|총계|means?|averages?|avg|mittel(wert)?|mw|ø
    |durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|medel(värde)?|keskiarvo|średnia|průměr
    |ortalama|среднее|平均[值値]?|均值|평균)(\s*\(.*\))?""",
    re.VERBOSE,
)
# Several of these are also names or codes, such as Max, SD and Q3.
_OTHER_STATISTIC_LABEL = re.compile(
    r"""n|count|anzahl|var(ian(ce|z))?|s\.?d|st(an)?d(ard)?\.?([- _]?(dev(iation)?|err(or)?))?|stdev
    |stabw|standardabweichung|[eé]cart[- ]type|标准差|標準偏差|sem?|%?(cv|rsd)%?|(min|max)(imum)?
    |median|q[13]|iqr|range|skew(ness)?|schiefe|kurtosis""",
    re.VERBOSE,
)
# Indices into the result of `_compute_statistics`.
_SUM, _DOUBLE_COUNTED_SUM, _MEAN = range(3)


class FooterContext(NamedTuple):
    """Properties of the last `CONTEXT_ROW_COUNT` rows, other than their values."""

    row_numbers: Array
    get_labels: Callable[[int], list[str]]  # Of this many last rows; '' for a row without one.
    footnote_count: int  # The text rows that follow, which footer= also counts.
    checks_labels: bool  # Whether a label such as Total is ambiguous without a matching value.


class _Footer(NamedTuple):
    """A number of trailing rows that may be summary rows."""

    is_complete: bool  # Every row equals a statistic, or has the label of one.
    evidence_count: int
    size: int
    is_proved: bool


def count_footer_rows(values: Array, columns: list[int], context: FooterContext) -> int:
    """Return the number of trailing summary rows; raise MatpcaError if it is ambiguous."""
    max_size = min(MAX_FOOTER_ROWS, len(values) - 2)
    if max_size < 1 or not columns:
        return 0
    recent = values[-CONTEXT_ROW_COUNT:, columns]
    with np.errstate(all="ignore"):
        matches = _match_statistics(values, columns, max_size)
        labels = context.get_labels(len(recent) if matches else max_size)
        footers = [_evaluate_footer(recent, labels, *match) for match in matches]
    # In a long table, footers of several sizes match the mean. Ties go to the shortest.
    footer = max(filter(None, footers), key=lambda footer: footer[:2], default=None)
    if footer and footer.is_proved:
        return footer.size
    size = footer.size if footer else 0
    if not footer and context.checks_labels:
        size = _count_labelled_totals(labels[-max_size:])
    if size:
        rows = f"row {context.row_numbers[-size]}" + " and those below it" * (size > 1)
        raise make_file_error(
            "AmbiguousFooter",
            f"{rows} may hold statistics or data; pass footer={size + context.footnote_count} or "
            "footer=0, and delete any subtotals.",
        )
    return 0


def _matches_label(pattern: re.Pattern[str], label: str) -> bool:
    return bool(pattern.fullmatch(label.strip(" :：.*").lower()))


def _count_labelled_totals(labels: list[str]) -> int:
    """Count the trailing labels of statistics, from the first that names a total or a mean."""
    size = 0
    for count, label in enumerate(reversed(labels), 1):
        if _matches_label(_TOTAL_OR_MEAN_LABEL, label):
            size = count
        elif not _matches_label(_OTHER_STATISTIC_LABEL, label):
            break
    return size


def _match_statistics(
    values: Array, columns: list[int], max_size: int
) -> list[tuple[Array, Array]]:
    """Compare the last 1 to `max_size` rows with the statistics of the rows above them.

    Return, for each size with a match, a (row, statistic) mask and (row, column) tolerances. The
    last statistic stands for a row with the sum or the mean in each column.
    """
    tail = values[-max_size:, columns]
    is_filled = np.isfinite(tail)
    cell_units = np.where(is_filled, _compute_decimal_units(tail), 1)
    # The first axis is the index in `tail` at which the footer starts.
    matches = (np.tri(max_size, dtype=bool).T & is_filled.any(axis=1))[..., None]
    tolerances = np.zeros((max_size, max_size, len(columns)))
    # In most tables, one column of distinct values eliminates every match.
    distinct_counts = np.count_nonzero(np.diff(np.sort(tail, axis=0), axis=0) > 0, axis=0)
    for j in np.argsort(-distinct_counts, kind="stable").tolist():
        column = values[:, columns[j]]
        expected = _compute_statistics(column, max_size)[:, None]
        magnitudes = np.abs(expected)
        # The statistic may have been computed before the data was rounded.
        data_unit = _compute_decimal_units(column[:-max_size][-20:]).min()
        data_errors = np.full(expected.shape[-1], data_unit / math.sqrt(len(column)))
        data_errors[:_MEAN] *= len(column)
        # Trailing zeros are not stored, so a cell has as many decimals as its row and the data.
        units = np.minimum(cell_units[:, j], np.maximum(cell_units.min(axis=1), data_unit))
        bounds = units[:, None] / 2 + np.minimum(data_errors, 0.01 * magnitudes) + 1e-9 * magnitudes
        # Otherwise a row of zeros would equal every small deviation.
        bounds[..., _MEAN + 1 :] = np.minimum(bounds, 0.1 * magnitudes)[..., _MEAN + 1 :]
        is_equal = np.abs(tail[:, j, None] - expected) <= bounds
        tolerances[..., j] = np.where(is_equal, bounds, 0).max(axis=2)
        is_equal = np.dstack([is_equal, is_equal[..., _SUM] | is_equal[..., _MEAN]])
        matches = matches & (is_equal | ~is_filled[:, j, None])
        if not matches.any():
            return []
    starts = np.flatnonzero(matches.any(axis=(1, 2)))[::-1]
    return [(matches[start, start:], tolerances[start, start:]) for start in starts]


def _compute_decimal_units(numbers: Array) -> Array:
    """Return the value of the last nonzero decimal digit of each number, or 1 for an integer."""
    scaled = numbers[..., None] * 10.0 ** np.arange(16)
    has_more_digits = np.abs(scaled - np.round(scaled)) > 1e-14 * np.abs(scaled)
    return np.asarray(10.0 ** -np.count_nonzero(has_more_digits, axis=-1))


def _compute_statistics(column: Array, max_size: int) -> Array:
    """Return a row of statistics for `column` without its last `max_size`, …, 2, 1 values."""
    ordered = np.sort(column[:-max_size][np.isfinite(column[:-max_size])])
    summaries = np.full((max_size, 8), np.nan)
    for i, value in enumerate(column[-max_size:].tolist()):
        if n := len(ordered):
            total = ordered.sum()
            residuals = ordered - total / n
            summaries[i, :3] = n, total, residuals @ residuals
            for k in range(5):  # Linear interpolation, as in a spreadsheet's QUARTILE.
                rank, quarters = divmod(k * (n - 1), 4)
                lower, upper = ordered.item(rank), ordered.item(rank + bool(quarters))
                summaries[i, 3 + k] = lower + (upper - lower) * quarters / 4
        if math.isfinite(value):
            index = ordered.searchsorted(value)
            ordered = np.concatenate([ordered[:index], [value], ordered[index:]])
    count, total, square_sum, low, q1, median, q3, high = summaries.T
    mean, variances = total / count, square_sum / [count - 1, count]
    deviations = np.sqrt(variances)
    ratios = deviations[0] / [np.sqrt(count), mean, mean / 100]
    # With subtotals, `total` counts each observation twice.
    moments = [total, total / 2, mean, count, *variances, *deviations, *ratios]
    return np.array([*moments, low, q1, median, q3, high, high - low, q3 - q1]).T


def _evaluate_footer(
    recent: Array, labels: list[str], matches: Array, tolerances: Array
) -> _Footer | None:
    """Evaluate the last `len(matches)` rows as a footer; return None if they are data."""
    size = len(matches)
    data, rows = recent[:-size], recent[-size:]
    patterns, labels = set(map(get_label_pattern, labels[:-size])), labels[-size:]
    is_in_series = np.array([bool(s) and get_label_pattern(s) in patterns for s in labels])
    is_total = np.array([_matches_label(_TOTAL_OR_MEAN_LABEL, s) for s in labels])
    is_named = np.array([_matches_label(_OTHER_STATISTIC_LABEL, s) for s in labels])
    is_named = is_total | (is_named & ~is_in_series)
    is_matched, is_sum_or_mean = matches.any(axis=1), matches[:, -1]
    is_complete = bool((is_matched | is_named).all())
    probabilities = np.ones(size)
    for i in np.flatnonzero(is_matched & ~is_in_series):
        probabilities[i] = _estimate_coincidence(data, rows[i], tolerances[i])
    is_unlikely = is_complete and probabilities.prod() < _MAX_COINCIDENCE
    limits = _OUT_OF_RANGE_FACTOR * np.nanmax(np.abs(data), axis=0, initial=0)
    outlier_counts = np.count_nonzero(np.abs(rows) > limits, axis=1) * is_sum_or_mean

    # One value out of range is sufficient only in the single row without a label.
    lacks_label = not labels[0] and "" not in patterns
    is_declared = is_matched[0] and (is_total[0] or (is_named[0] and is_unlikely))
    is_proved = is_declared or outlier_counts[0] + lacks_label > 1
    has_subtotals = (matches[:, _DOUBLE_COUNTED_SUM] & (matches.sum(axis=1) == 1)).any()
    is_suspect = (
        (is_matched & is_total)
        | (outlier_counts > 0)
        | (is_complete & is_named & (probabilities < 1))
        # Each of the rows that precede data is a further opportunity for a coincidence.
        | (is_sum_or_mean & (probabilities < _MAX_COINCIDENCE / MAX_FOOTER_ROWS))
    )
    if not (is_unlikely or is_suspect.any()):
        return None
    evidence_count = int(is_named.sum() + (is_suspect | (probabilities < 1)).sum())
    return _Footer(
        is_complete, evidence_count, size, bool(is_complete and is_proved and not has_subtotals)
    )


def _estimate_coincidence(data: Array, row: Array, tolerances: Array) -> float:
    """Estimate the probability that an observation lies within `tolerances` of `row`."""
    is_filled = np.isfinite(row)
    data, row, tolerances = data[:, is_filled], row[is_filled], tolerances[is_filled]
    # Columns are correlated, so a similar observation outweighs the product below.
    if (np.abs(data - row) <= 3 * tolerances).all(axis=1).any():
        return 1
    counts = np.isfinite(data).sum(axis=0)
    mean = np.nansum(data, axis=0) / counts
    deviation = np.sqrt(np.nansum((data - mean) ** 2, axis=0) / (counts - 1))
    # The density of Student's t with 2 degrees of freedom, whose tails allow for outliers.
    density = 0.4 / deviation / (1 + ((row - mean) / deviation) ** 2) ** 1.5
    frequency = (np.abs(data - row) <= tolerances).mean(axis=0)
    probabilities = np.fmin(np.maximum(frequency, 2 * tolerances * density), 1)
    if _compute_decimal_units(row).min() < _compute_decimal_units(data[-50:]).min():
        return float(probabilities.prod()) / 100  # Observations rarely have extra decimals.
    # Any value within the range of a rating or a design factor is plausible.
    level_counts = 1 + (np.diff(np.sort(data, axis=0), axis=0) > 0).sum(axis=0)
    is_discrete = level_counts <= min(len(data) / 2, _MAX_DISCRETE_LEVELS)
    is_in_range = (data <= row).any(axis=0) & (data >= row).any(axis=0)
    return float(probabilities[~(is_discrete & is_in_range)].prod())
