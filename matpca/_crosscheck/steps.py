"""The Step table: how an input is preprocessed before it is decomposed."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.column_scales import regress_scales
from matpca._crosscheck.variables import SCREEN_RTOL, Variable, is_integer_valued
from matpca._crosscheck.work_limit import WorkLimit
from matpca._verification.conventions import Parameters
from matpca._verification.expressions import Code

STAGES = ("orientation", "rows", "weights", "columns", "values", "scales", "last")
# The search orders candidates by the sum of the costs of their steps and method.
COMMON, UNUSUAL = 1, 3
_MAX_CLASS_COUNT, _MAX_WEIGHT_COUNT = 60, 30
_MAX_EXTRA_COLUMN_COUNT = 3  # Of labels and responses, beside the variables.
_MAX_PERMUTED_BLOCK_COUNT, _MAX_COMBINED_BLOCK_COUNT = 4, 8
_MAX_GREY_LEVEL = 255


class Reference(NamedTuple):
    """A parameter whose values come from `variables`, and which is printed as `code`."""

    code: Code
    values: Any
    role: str = ""
    variables: tuple[Variable, ...] = ()


@dataclass
class SearchContext:
    """The work limit, and the variables from which steps take their parameters."""

    limit: WorkLimit
    inputs: Sequence[Variable]
    variables: Sequence[Variable] = ()
    # The length and the number of the components of the outputs that are not yet verified.
    shapes: Sequence[tuple[int, ...]] = ()
    scores: Sequence[Variable] = ()
    eigenvectors: Sequence[Variable] = ()
    accepts_any_shape: bool = False  # An output such as latent does not constrain the shape.
    regressions: dict[Any, list[Parameters]] = field(default_factory=dict)

    @cached_property
    def lengths(self) -> list[int]:
        return list(dict.fromkeys(length for length, _ in self.shapes if length > 1))

    def accepts_shape(self, data: Array) -> bool:
        fits = (length in data.shape and count <= data.shape[1] for length, count in self.shapes)
        return self.accepts_any_shape or any(fits)

    @cached_property
    def integer_vectors(self) -> list[tuple[Variable, Array, Array]]:
        """Each vector of integers, with its values and its distinct values."""
        vectors = [(v, v.values.real.ravel()) for v in self.variables if v.is_vector and not v.role]
        integers = [(v, a.astype(int)) for v, a in vectors if np.array_equal(a.astype(int), a)]
        return [(variable, values, np.unique(values)) for variable, values in integers]

    @cached_property
    def weight_vectors(self) -> list[Reference]:
        """Each variable that may hold positive column weights: a vector, or a map of pixels."""
        code = Code("column_weights.ravel(order='F')")
        lengths = {length for variable in self.inputs for length in variable.values.shape}
        return [
            Reference(code, v.values.ravel(order="F"), "weights", (v,))
            for v in self.variables
            if (v.is_vector or v.values.size in lengths) and _find_minimum(v.values) >= 0
            if not (v.role or v.role_hint or v.is_diagonal or v.is_binary)
        ][:_MAX_WEIGHT_COUNT]

    @cached_property
    def blocks_by_first(self) -> dict[Any, list[Parameters]]:
        """For an input stored as one matrix per class: the blocks that may follow each first."""
        proposals, inputs = defaultdict(list), set(self.inputs)
        for code, axes in (("blocks", (0, 1)), ("[block.T for block in blocks]", (1, 0))):
            blocks = {v: v.values.transpose(axes) for v in self.variables if v in inputs}
            for first, *others in dict.fromkeys(_generate_block_orders(blocks, self.lengths)):
                reference = Reference(Code(code), [blocks[v] for v in others], "X2", (*others,))
                key = blocks[first].ctypes.data, blocks[first].strides
                proposals[key].append({"blocks": reference})
        return dict(proposals)


StepProposer = Callable[[Array, SearchContext], Iterable[Parameters]]


@dataclass(frozen=True)
class Step:
    """`expression` is in X and in the parameters that `propose` yields.

    `center` and `scale` say how a step scales, and `mask` which columns it computes and keeps, so
    that new rows can follow it. A step with a `cause` is a convention or a mistake.
    """

    name: str
    stage: str
    cost: int
    expression: str
    propose: StepProposer = lambda X, context: [{}]
    center: str = ""
    scale: str = ""
    mask: str = ""
    cause: str = ""
    reason: str = ""


def _propose_if(condition: Callable[[Array], Any]) -> StepProposer:
    return lambda X, context: [{}] if condition(X) else []


def has_missing(X: Array) -> bool:
    return bool(np.isnan(X.sum()))


def _has_partial_rows(X: Array) -> bool:
    return has_missing(X) and bool(np.any(np.isnan(X).any(axis=1) & ~np.isnan(X).all(axis=1)))


def _has_empty_columns(X: Array) -> bool:
    return has_missing(X[:1]) and bool(np.isnan(X).all(axis=0).any())


def _find_minimum(X: Array) -> float:
    return float(np.fmin.reduce(X, axis=None)) if X.dtype.kind == "f" else -np.inf


def has_grey_levels(X: Array) -> bool:
    return _find_minimum(X) >= 0 and bool(1 < np.nanmax(X) <= _MAX_GREY_LEVEL)


def _propose_row_counts(X: Array, context: SearchContext) -> Iterator[Parameters]:
    scalars = [int(values[0]) for _, values, _ in context.integer_vectors if len(values) == 1]
    lengths = [length for length in context.lengths if length != X.shape[1]]
    return ({"m": m} for m in dict.fromkeys([*lengths, *scalars[:8]]) if 0 < m < len(X))


def _propose_labels(min_class_count: int) -> StepProposer:
    def propose(X: Array, context: SearchContext) -> Iterator[Parameters]:
        max_class_count = min(_MAX_CLASS_COUNT, len(X) // 2)
        for variable, values, classes in context.integer_vectors:
            if len(values) == len(X) and min_class_count <= len(classes) <= max_class_count:
                labels = Reference(Code("labels"), values, "rows", (variable,))
                yield from ({"labels": labels, "label": label} for label in classes[::-1].tolist())

    return propose


def _propose_indices(X: Array, context: SearchContext) -> Iterator[Parameters]:
    for variable, values, distinct in context.integer_vectors:
        base = int(distinct[0] > 0)  # MATLAB counts from 1.
        is_index = len(distinct) > max(2, len(values) // 2) and distinct[0] >= 0
        if is_index and distinct[-1] - base < len(X):
            index = Reference(Code("index"), values, "rows", (variable,))
            counts = [m for m in context.lengths if m < len(X) == len(distinct)]
            for part in (slice(None), *map(slice, counts), *(slice(-m, None) for m in counts)):
                yield {"index": index, "part": part, "base": base}


def _propose_second_matrix(X: Array, context: SearchContext) -> Iterator[Parameters]:
    for variable in context.inputs:
        for code, values in (("X2", variable.values), ("X2.T", variable.values.T)):
            extra_count, p = abs(values.shape[1] - X.shape[1]), min(values.shape[1], X.shape[1])
            has_length = p in context.lengths or len(X) + len(values) in context.lengths
            is_other = not np.may_share_memory(values, X)
            if extra_count < _MAX_EXTRA_COLUMN_COUNT and has_length and is_other:
                yield {"X2": Reference(Code(code), values, "X2", (variable,)), "p": p}


def group_blocks(blocks: dict[Variable, Array]) -> list[tuple[Variable, ...]]:
    """List the sequences of matrices that may be the blocks of one: by name, by shape, or all."""
    groups: dict[Any, list[Variable]] = defaultdict(list)
    for variable, values in blocks.items():
        for key in (re.sub(r"\d+", "", variable.name), values.shape, None):
            groups[values.shape[1], key].append(variable)

    def split_numbers(variable: Variable) -> list[Any]:
        return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", variable.name)]

    orders = (order for g in groups.values() for order in (g, sorted(g, key=split_numbers)))
    return [group for group in dict.fromkeys(map(tuple, orders)) if len(group) > 2]


def _generate_block_orders(
    blocks: dict[Variable, Array], lengths: Sequence[int]
) -> Iterator[tuple[Variable, ...]]:
    """Yield the sequences of `blocks` whose stack has one of the outputs' `lengths`."""
    groups = group_blocks(blocks)
    if len(blocks) <= _MAX_COMBINED_BLOCK_COUNT:
        groups += (g for n in range(3, len(blocks)) for g in itertools.combinations(blocks, n))
    for index, group in enumerate(groups):
        row_counts, column_counts = zip(*(blocks[v].shape for v in group), strict=True)
        if len(set(column_counts)) == 1 and sum(row_counts) in lengths:
            is_small = len(group) <= _MAX_PERMUTED_BLOCK_COUNT
            yield from itertools.permutations(group) if is_small else [group]
        elif len(set(column_counts)) == 1 and column_counts[0] in lengths and index < len(blocks):
            yield group


def _propose_blocks(X: Array, context: SearchContext) -> list[Parameters]:
    return context.blocks_by_first.get((X.ctypes.data, X.strides), [])


def _propose_column_ranges(X: Array, context: SearchContext) -> Iterator[Parameters]:
    """Propose all but some first or last columns, such as labels and responses."""
    column_count = X.shape[1]
    trims = []
    if len(X) in context.lengths:
        # Scores do not show the number of variables, but a matrix of test rows may.
        extra_counts = (column_count - variable.values.shape[1] for variable in context.inputs)
        trims = [(0, count) for count in extra_counts if 0 < count <= _MAX_EXTRA_COLUMN_COUNT]
        trims += [(0, 1), (1, 0), (0, 2), (2, 0), (1, 1)]
    for count in (column_count - p for p in context.lengths if p < column_count):
        trims += [(first, count - first) for first in (0, count, 1, count - 1)]
    for first, last in dict.fromkeys(trims):
        if first + last < column_count - 1:
            yield {"columns": slice(first or None, -last or None)}


def _propose_indexed_columns(X: Array, context: SearchContext) -> Iterator[Parameters]:
    """Propose the columns that a mask or an index in the workspace selects."""
    p = X.shape[1]
    for _, values, distinct in context.integer_vectors:
        if len(values) == p and distinct.tolist() == [0, 1]:
            columns = np.flatnonzero(values)
        elif len(distinct) == len(values) < p and 0 < distinct[0] < distinct[-1] <= p:
            columns = values - 1
        else:
            continue
        if len(columns) in context.lengths or (len(columns) > 1 and len(X) in context.lengths):
            yield {"columns": columns.tolist()}


def _propose_weights(X: Array, context: SearchContext) -> list[Parameters]:
    return [{"w": w} for w in context.weight_vectors if len(w.values) == X.shape[1]]


def _propose_regressed(cause: str | None) -> StepProposer:
    """Propose the results of `regress_scales` that have this cause; None is for no scales."""

    def propose(X: Array, context: SearchContext) -> Iterator[Parameters]:
        for score in (score for score in context.scores if len(X) in score.values.shape):
            key = (score, X.shape, X[:3].tobytes(), X[-3:].tobytes())
            if key not in context.regressions and not context.limit.is_exhausted:
                context.limit.record_cost(WorkLimit.DECOMPOSE_COST, 20 * X.size)
                context.regressions[key] = list(regress_scales(X, score, context.eigenvectors))
            yield from (p for p in context.regressions.get(key, []) if p.get("cause") == cause)

    return propose


def _make_mask_step(name: str, cost: int, mask: str, condition: Callable[[Array], Any]) -> Step:
    return Step(name, "columns", cost, f"X[:, {mask}]", _propose_if(condition), mask=mask)


MEAN, STD = "np.nanmean(X, axis=0)", "np.nanstd(X, axis=0, ddof=1)"
_STD_BY_N = "np.nanstd(X, axis=0)"
_MINIMUM, _RANGE = "np.nanmin(X, axis=0)", "np.nanmax(X, axis=0) - np.nanmin(X, axis=0)"
_if_complete = _propose_if(lambda X: not has_missing(X))
_if_missing = _propose_if(has_missing)
_if_real = _propose_if(np.isrealobj)
_if_positive = _propose_if(lambda X: _find_minimum(X) > 0)
_if_nonnegative = _propose_if(lambda X: _find_minimum(X) >= 0)
_if_centered_with_missing = _propose_if(
    lambda X: _has_partial_rows(X) and np.allclose(np.nanmean(X, axis=0), 0, atol=SCREEN_RTOL**2)
)
_COMPLETE_ROWS = [
    Step(
        name,
        "rows",
        COMMON,
        expression,
        _propose_if(lambda X: _has_partial_rows(X) and not _has_empty_columns(X)),
        cause="complete-row-mean",
        reason="incomplete rows were removed before the call; MATLAB takes each column's mean over "
        "all its values.",
    )
    for name, expression in (
        ("complete rows", "X[~np.isnan(X).any(axis=1)]"),
        ("complete rows, in place", "np.where(np.isnan(X).any(axis=1, keepdims=True), np.nan, X)"),
    )
]
_WEIGHTED = [
    Step(name, "scales", UNUSUAL, expression, _propose_weights, "0", scale)
    for name, expression, scale in (
        ("stored weights", "X * w", "1 / w"),
        ("roots of stored weights", "X * np.sqrt(w)", "1 / np.sqrt(w)"),
        ("stored scales", "X / w", "w"),
    )
]
TRANSPOSE = Step("transposed", "orientation", 0, "X.T")
STACK_BLOCKS = Step("stacked blocks", "rows", UNUSUAL, "np.vstack([X, *blocks])", _propose_blocks)
SELECT_COLUMNS = Step(
    "regressed columns", "columns", UNUSUAL, "X[:, columns]", _propose_regressed(None)
)
_REGRESSED_SCALES = Step(
    "regressed scales",
    "scales",
    UNUSUAL,
    "X[:, columns] / scales",
    _propose_regressed(""),
    "0",
    "scales",
    reason="The columns were divided by {description}.",
)

STEPS = (
    TRANSPOSE,
    *_COMPLETE_ROWS,
    Step(
        "no empty rows",
        "rows",
        COMMON,
        "X[~np.isnan(X).all(axis=1)]",
        _propose_if(lambda X: _has_empty_columns(X.T)),
    ),
    Step("first rows", "rows", UNUSUAL, "X[:m]", _propose_row_counts),
    Step("one label", "rows", UNUSUAL, "X[labels == label]", _propose_labels(2)),
    Step("all labels but one", "rows", UNUSUAL + 1, "X[labels != label]", _propose_labels(3)),
    Step("indexed rows", "rows", UNUSUAL, "X[index[part] - base]", _propose_indices),
    STACK_BLOCKS,
    Step(
        "stacked", "rows", UNUSUAL + 1, "np.vstack([X[:, :p], X2[:, :p]])", _propose_second_matrix
    ),
    *(
        Step(
            f"{step.name}, before a mask",
            "weights",
            UNUSUAL - COMMON,
            step.expression,
            lambda X, context: _propose_weights(X, context) if _has_empty_columns(X) else [],
        )
        for step in _WEIGHTED
    ),
    _make_mask_step("unmasked columns", COMMON, "~np.isnan(X).all(axis=0)", _has_empty_columns),
    _make_mask_step(
        "complete columns",
        UNUSUAL,
        "~np.isnan(X).any(axis=0)",
        lambda X: _has_partial_rows(X.T) and not np.isnan(X).any(axis=0).all(),
    ),
    _make_mask_step(
        "varying columns",
        UNUSUAL,
        "np.nanmax(X, axis=0) > np.nanmin(X, axis=0)",
        lambda X: np.isrealobj(X) and np.any(np.fmax.reduce(X) == np.fmin.reduce(X)),
    ),
    Step("column range", "columns", UNUSUAL, "X[:, columns]", _propose_column_ranges),
    Step("indexed columns", "columns", UNUSUAL, "X[:, columns]", _propose_indexed_columns),
    Step("log", "values", UNUSUAL, "np.log(X)", _if_positive),
    Step("log10", "values", UNUSUAL + 1, "np.log10(X)", _if_positive),
    Step("log2", "values", UNUSUAL + 1, "np.log2(X)", _if_positive),
    Step("log(1 + X)", "values", UNUSUAL, "np.log1p(X)", _if_nonnegative),
    Step("log2(1 + X)", "values", UNUSUAL + 1, "np.log2(1 + X)", _if_nonnegative),
    Step("log10(1 + X)", "values", UNUSUAL + 1, "np.log10(1 + X)", _if_nonnegative),
    Step("z-scores", "scales", COMMON, "zscore(X)", _if_complete, MEAN, STD),
    Step("z-scores by n", "scales", COMMON, "zscore(X, 1)", _if_complete, MEAN, "X.std(axis=0)"),
    Step(
        "z-scores that skip NaN",
        "scales",
        COMMON,
        f"(X - {MEAN}) / np.where({STD} > 0, {STD}, 1)",
        _if_missing,
        MEAN,
        STD,
    ),
    Step(
        "z-scores by n that skip NaN",
        "scales",
        COMMON,
        f"(X - {MEAN}) / {_STD_BY_N}",
        _if_missing,
        MEAN,
        _STD_BY_N,
    ),
    Step("min-max", "scales", COMMON + 1, "normalize(X, 'range')", _if_real, _MINIMUM, _RANGE),
    Step(
        "min-max from -1 to 1",
        "scales",
        COMMON + 1,
        "2 * normalize(X, 'range') - 1",
        _if_real,
        f"{_MINIMUM} + ({_RANGE}) / 2",
        f"({_RANGE}) / 2",
    ),
    Step("deviations", "scales", COMMON + 1, f"X / {STD}", center="0", scale=STD),
    Step(
        "grey levels",
        "scales",
        COMMON + 1,
        "X / 255",
        _propose_if(lambda X: is_integer_valued(X[:9]) and has_grey_levels(X)),
        "0",
        "255",
    ),
    *_WEIGHTED,
    SELECT_COLUMNS,
    _REGRESSED_SCALES,
    replace(
        _REGRESSED_SCALES,
        name="multiple of usual scales",
        cost=UNUSUAL + 1,
        propose=_propose_regressed("scaled"),
        cause="scaled",
        reason="the scores are those of columns divided by {description}.",
    ),
    *(
        replace(
            step,
            name=f"{step.name}, of z-scores",
            stage="last",
            cost=UNUSUAL,
            propose=_if_centered_with_missing,
        )
        for step in _COMPLETE_ROWS
    ),
    Step(
        "covariance",
        "last",
        UNUSUAL,
        "cov(X)",
        _propose_if(lambda X: X.shape[1] < 2 * len(X) and not has_missing(X)),
        cause="pca-of-covariance",
        reason="a mistake: pca was given a covariance matrix, and took its rows for "
        "observations. Call pca(X), or pcacov(cov(X)).",
    ),
)

# Selections of rows that may have been projected on a fit.
NEW_ROW_STEPS = (
    *(step for step in STEPS if step.stage == "rows" and step.expression.startswith("X[")),
    Step("last rows", "rows", UNUSUAL, "X[-m:]", _propose_row_counts),
    Step("other rows", "rows", UNUSUAL, "np.delete(X, index[part] - base, 0)", _propose_indices),
)
