"""The statements of one side that may be the first to differ, with what is known of each."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from matpca.legacy._comparison.correspondence import Correspondence
from matpca.legacy._comparison.dataflow import Value, iterate_ancestors
from matpca.legacy._comparison.rounding import is_integer_valued
from matpca.legacy._tracing.trace import OUTPUT_KINDS, Kind, Site, Trace
from matpca.legacy._values import is_numeric_array

_MAX_SUSPECT_COUNT = 150
# The operations of both languages under one name each. Other names are not compared.
_SYNONYMS = """
    mean average nanmean; std nanstd; var; sum; cumsum; median; cov; corr corrcoef; sqrt; abs; exp;
    sort argsort sorted sortrows sort_values sort_index; max argmax maximum idxmax; sign; svd;
    min argmin minimum idxmin; find flatnonzero nonzero where searchsorted; eig eigh eigvalsh;
    pca princomp; norm; log log10 log2; diff; reshape ravel flatten; inv pinv solve lstsq;
    round rint floor ceil; prctile percentile quantile; diag diagonal; fft rfft; zscore;
    size numel length len shape; zeros zeros_like empty; mod; unique; isnan; any; all; trace;
    load csvread dlmread xlsread readmatrix readtable loadtxt loadmat read_csv; detrend; cos;
    conv filter convolve lfilter; finv chi2inv norminv tinv ppf; trapz trapezoid; sin;
    csvwrite dlmwrite save writematrix savetxt to_csv savemat; fprintf disp print;
    plot scatter bar imagesc imshow
"""
_OPERATION_BY_NAME = {
    name: names.split()[0] for names in _SYNONYMS.split(";") for name in names.split()
}
_OPERATION_BY_SYMBOL = {"**": "^", "@": "*", "%": "mod", "\\": "inv", "<": ">", "&": "&", "|": "|"}
_TOKEN = re.compile(r"[A-Za-z_]\w*|\d*\.?\d+(?:e-?\d+)?|\*\*|==|[-+*/^@%\\<>&|]")
_TEXT_OR_COMMENT = re.compile(r"(?<![\w)\].'])'[^']*'|\"[^\"{]*\"|\s[%#] .*")


@dataclass(eq=False)
class Suspect:
    """The unpaired values of one variable at one site.

    Attributes
    ----------
    paired_fraction : float
        The fraction of that site's values that are paired.
    is_cleared : bool
        Whether a paired value is computed from it, so that it is probably right.
    coverage : float
        The fraction of its side's unverified outputs that depend on it.
    ancestors : set of Suspect
    """

    values: list[Value]
    paired_fraction: float
    is_cleared: bool
    operations: frozenset[str]
    numbers: frozenset[float]
    coverage: float
    first_order: int
    ancestors: set[Suspect] = field(default_factory=set)

    @property
    def value(self) -> Value:
        return self.values[0]

    @property
    def is_integer(self) -> bool:
        return is_numeric_array(self.value.data) and is_integer_valued(self.value.data)


def collect_suspects(
    trace: Trace,
    values: Sequence[Value],
    outputs: Sequence[Value],
    correspondence: Correspondence,
    is_excluded: Callable[[Value], bool],
) -> list[Suspect]:
    """Group the unverified `outputs`, and the unpaired `values` from which they are computed."""
    outputs_by_site = defaultdict(list)
    for output in outputs:
        outputs_by_site[output.origin.site].append(output)
    unverified = {copy for output in outputs for copy in output.copy_chain}

    def is_paired(value: Value) -> bool:
        return value not in unverified and correspondence.is_identical(value)

    cones = [
        {_get_key(value) for value in (*group, *iterate_ancestors(group, is_paired))}
        for group in outputs_by_site.values()
    ]
    reachable = set().union(*cones)
    paired = [v for v in values if is_paired(v) and v.copied_from is None]
    cleared = set(map(_get_key, iterate_ancestors(paired)))
    values_by_key = defaultdict(list)
    for value in values:
        is_statement = (
            value.copied_from is None or value.site.kind in OUTPUT_KINDS or _is_alias(value)
        )
        if is_statement and _get_key(value) in reachable and not _is_partial(value):
            values_by_key[_get_key(value)].append(value)
    first_orders = {_get_key(value): value.order for value in reversed(values)}
    suspects = []
    for key, group in values_by_key.items():
        unpaired = [v for v in group if not (is_paired(v) or is_excluded(v))]
        if unpaired := unpaired or [v for v in group if v in unverified or _is_alias(v)]:
            unpaired.sort(key=correspondence.is_identical)
            suspects.append(
                Suspect(
                    unpaired,
                    1 - len(unpaired) / len(group),
                    key in cleared,
                    *_tokenize_statement(trace, key[0]),
                    sum(key in cone for cone in cones) / len(cones),
                    first_orders[key] if unpaired[0].is_loop_exit else unpaired[0].order,
                )
            )
    suspects = sorted(suspects, key=lambda s: (s.is_cleared, -s.coverage))[:_MAX_SUSPECT_COUNT]
    suspect_by_key = {_get_key(suspect.value): suspect for suspect in suspects}
    for suspect in suspects:
        keys = set(
            map(_get_key, iterate_ancestors({suspect.values[0], suspect.values[-1]}, is_paired))
        )
        # In a loop, statements are each other's ancestors; the first iteration gives their order.
        suspect.ancestors = {
            other
            for key in keys
            if (other := suspect_by_key.get(key))
            and other.value.site is not suspect.value.site
            and other.first_order < suspect.first_order
        }
    return sorted(suspects, key=lambda suspect: suspect.value.order)


def _is_alias(value: Value) -> bool:
    """Test whether a statement only renames a value, as one does that lacks an operation."""
    source, site = value.copied_from, value.site
    is_local = source is not None and source.site.scope == site.scope
    return is_local and site.kind is Kind.ASSIGNMENT and not value.path


def _get_key(value: Value) -> tuple[Site, str]:
    return value.site, value.name


def _is_partial(value: Value) -> bool:
    """Test whether `value` is an array that a loop is still filling or accumulating."""
    if not value.site.loop or value.is_loop_exit or value.site.kind is not Kind.ASSIGNMENT:
        return False
    previous = [other for other in value.inputs if other.variable == value.variable]
    is_reset = any(other.site.loop and other.site.line < value.site.line for other in previous)
    return bool(previous) and not is_reset and isinstance(value.data, np.ndarray)


def _tokenize_statement(trace: Trace, site: Site) -> tuple[frozenset[str], frozenset[float]]:
    """Return the operations and the numbers in a statement, in terms that both languages share."""
    is_whole_line = site.kind in (Kind.ASSIGNMENT, Kind.WRITE, Kind.PLOT) or not site.expression
    line = trace.get_source_line(site.file, site.line) * is_whole_line
    tokens: Iterable[str] = _TOKEN.findall(_TEXT_OR_COMMENT.sub(" ", f"{site.expression} {line}"))
    operations, numbers = set(), set()
    for token in tokens:
        if token[0].isalpha() or token[0] == "_":
            operations.add(_OPERATION_BY_NAME.get(token, ""))
        elif token[-1].isdigit():
            numbers.add(float(token))
        else:
            operations.add(_OPERATION_BY_SYMBOL.get(token, token))
    # 0, 1 and 2 are subscripts and axes, which the languages count differently.
    return frozenset(operations - {""}), frozenset(numbers - {0, 1, 2})
