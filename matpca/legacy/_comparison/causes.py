"""The likely cause of a difference. A cause is named only if it reproduces the port's numbers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.conventions import AlignedArrays, Convention, Parameters
from matpca._verification.precision import Precision
from matpca._verification.verifier import Verification, verify_output
from matpca.legacy._comparison.equivalence import is_diagonal
from matpca.legacy._comparison.rounding import Provenance, is_integer_valued, make_bound

_ROUND_FACTORS = (1, 2, 10, 100, 1000, 255, math.pi / 180)
# An agreement of no more numbers than this may be chance.
_MAX_CHANCE_SIZE = 3
_PROVENANCE = Provenance(column_fraction=1e-9, array_fraction=1e-12)
_COMPONENT_CONVENTIONS = ("signs", "order", "transposed-output")


class Cause(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True)
class DiagnosisContext:
    """The port's array and the script's, with what else is known of the script.

    Attributes
    ----------
    inputs, other_outputs : sequence of (str, ndarray)
        What the statement read, and what else it assigned.
    row_counts : sequence of int
        The lengths of the script's axes, any of which may be the n of a divisor.
    earlier_values : sequence of (int, ndarray)
        The lines and values of the variable's earlier assignments.
    """

    actual: Array
    expected: Array
    inputs: Sequence[tuple[str, Array]] = ()
    other_outputs: Sequence[tuple[str, Array]] = ()
    row_counts: Sequence[int] = ()
    earlier_values: Sequence[tuple[int, Array]] = ()
    functions: frozenset[str] = frozenset()
    numbers: Sequence[float] = ()


@np.errstate(all="ignore")
def find_cause(context: DiagnosisContext) -> Cause | None:
    return next(filter(None, (diagnose(context) for diagnose in _DIAGNOSES)), None)


def _verify(
    actual: Any, expected: Any, conventions: Iterable[str | Convention] = (), **options: Any
) -> Verification:
    actual, expected = np.asarray(actual), np.asarray(expected)
    bound = make_bound(actual, expected, _PROVENANCE, Precision())
    return verify_output(actual, expected, bound, conventions, **options)


def _is_equal(actual: Any, expected: Any, conventions: Iterable[str] = ()) -> bool:
    is_comparable = 0 < np.size(actual) == np.size(expected)
    return is_comparable and _verify(actual, expected, conventions).is_verified


def _diagnose_earlier_value(context: DiagnosisContext) -> Cause | None:
    for line, value in reversed(context.earlier_values):
        if _is_equal(context.actual, value, ["signs"]):
            reason = (
                f"the port has its earlier value, from line {line}; the script changes it later."
            )
            return Cause("earlier-value", reason)
    return None


def _diagnose_swapped_outputs(context: DiagnosisContext) -> Cause | None:
    for name, value in context.other_outputs:
        value = np.diagonal(value) if is_diagonal(value) and context.actual.ndim == 1 else value
        if _is_equal(context.actual, value, _COMPONENT_CONVENTIONS):
            advice = " NumPy's eig and eigh return the eigenvalues first." * (
                "eig" in context.functions
            )
            return Cause(
                "swapped-outputs", f"the port has the call's other output, {name}.{advice}"
            )
    return None


def _diagnose_percentile_rule(context: DiagnosisContext) -> Cause | None:
    if context.functions.isdisjoint(["prctile", "quantile"]):
        return None
    scale = 100 if "prctile" in context.functions else 1
    levels = [
        *context.numbers,
        context.numbers,
        context.numbers[1:],
        *(a.ravel() for _, a in context.inputs),
    ]
    for _, data in context.inputs:
        samples = [
            data.squeeze(),
            *(data.squeeze()[: int(n)] for n in context.numbers if n > 1 and data.size > 1),
        ]
        for sample, level in ((s, np.divide(x, scale)) for s in samples for x in levels):
            is_valid = (
                sample.size > 1
                and 0 < level.size <= context.actual.size
                and np.all((level >= 0) & (level <= 1))
            )
            if (
                is_valid
                and np.isrealobj(sample)
                and _is_equal(context.actual, np.quantile(sample, level, axis=0))
            ):
                reason = "the port has NumPy's percentile rule; use method='hazen'."
                return Cause("percentile-rule", reason)
    return None


def _diagnose_index_base(context: DiagnosisContext) -> Cause | None:
    expected = context.expected.squeeze()
    for offset, word in ((-1, "less"), (1, "more")) if is_integer_valued(expected) else ():
        if expected.size and np.array_equal(context.actual.squeeze(), expected + offset):
            reason = f"an index or count is off by one: the port's is one {word}."
            return Cause("index-off-by-one", f"{reason} MATLAB counts from 1, Python from 0.")
    return None


def _diagnose_shifted_range(context: DiagnosisContext) -> Cause | None:
    whole, tail, head = slice(None), slice(1, None), slice(-1)
    actual, expected = context.actual, context.expected
    if actual.ndim < 2 and 1 in expected.shape:
        actual, expected = actual.reshape(-1), expected.reshape(-1)
    elif actual.ndim == 1:
        actual = actual[:, None]
    slice_pairs = [
        (whole, tail),
        (whole, head),
        (tail, whole),
        (head, whole),
        (tail, head),
        (head, tail),
    ]
    for axis in range(actual.ndim if actual.ndim == expected.ndim else 0):
        for slices in slice_pairs:
            first, second = (
                a[(whole,) * axis + (s,)] for a, s in zip((actual, expected), slices, strict=True)
            )
            is_informative = first.size and (whole in slices or np.any(first != first.flat[0]))
            if first.shape == second.shape and is_informative and _is_equal(first, second):
                reason = "an index is off by one: a range starts or ends one element away."
                return Cause("index-off-by-one", f"{reason} MATLAB's a:b is Python's a-1:b.")
    return None


def _diagnose_adjacent_slice(context: DiagnosisContext) -> Cause | None:
    actual, expected = context.actual.ravel(), context.expected.ravel()
    if actual.size != expected.size or context.expected.squeeze().ndim > 1:
        return None
    for name, source in context.inputs:
        for rows in (source.reshape(-1, 1), source, source.T):
            if rows.ndim == 2 and rows.shape[1] == expected.size:
                for index in np.flatnonzero((rows == expected).all(axis=1))[:_MAX_CHANCE_SIZE]:
                    adjacent = [k for k in (index - 1, index + 1) if 0 <= k < len(rows)]
                    if any(_is_equal(actual, rows[k]) for k in adjacent):
                        reason = f"an index into {name} is off by one. Python counts from 0."
                        return Cause("index-off-by-one", reason)
    return None


def _diagnose_transpose(context: DiagnosisContext) -> Cause | None:
    if context.actual.ndim != 2 or not _is_equal(context.actual.T, context.expected):
        return None
    return Cause("transposed-output", "the port's is the transpose of the script's.")


def _diagnose_reshape_order(context: DiagnosisContext) -> Cause | None:
    actual, expected = context.actual, context.expected
    if actual.size != expected.size or expected.size <= _MAX_CHANCE_SIZE:
        return None
    shapes = [(expected.size,), *(a.shape for _, a in context.inputs if a.size == expected.size)]
    is_reshaped = any(
        _is_equal(actual.reshape(shape, order=orders[0]), expected.reshape(shape, order=orders[1]))
        for shape in shapes
        for orders in (("C", "F"), ("F", "C"))
    )
    # Or each column, or each row, is a flattened image.
    images = [(actual, expected), (actual.T, expected.T)]
    if not is_reshaped and not any(_is_equal(*pair, ["flattening"]) for pair in images):
        return None
    return Cause(
        "reshape-order",
        "the elements are in another order. MATLAB's reshape and A(:) are NumPy's order='F', and "
        "on the transpose A' they are order='C'.",
    )


def _diagnose_divisor(context: DiagnosisContext) -> Cause | None:
    row_counts = [count for count in context.row_counts if count >= _MAX_CHANCE_SIZE]
    conventions = (*_COMPONENT_CONVENTIONS, "divisor-n")
    verification = _verify(context.actual, context.expected, conventions, row_counts=row_counts)
    for applied in verification.conventions if verification.is_verified else ():
        if applied.convention.cause == "divisor-n":
            return Cause(
                "divisor-n",
                f"one side has the divisor n = {applied.parameters['n']} and the other n - 1. "
                "NumPy's std and var divide by n unless ddof=1.",
            )
    return None


def _propose_factor(arrays: AlignedArrays) -> Iterator[Parameters]:
    if largest := np.abs(arrays.expected).max():
        yield {"factor": float(np.abs(arrays.actual).max() / largest)}


_FACTOR = Convention("constant-factor", "scale", "v * factor", _propose_factor, "")


def _diagnose_constant_factor(context: DiagnosisContext) -> Cause | None:
    actual, expected = context.actual, context.expected
    if actual.size != expected.size or not (np.any(actual) and np.any(expected)):
        return None
    verification = _verify(actual, expected, ("signs", "transposed-output", _FACTOR))
    factors = [c.parameters["factor"] for c in verification.conventions if c.convention is _FACTOR]
    factor = factors[0] if factors else 1
    if _is_equal(actual, -factor * expected):
        factor = -factor
    elif not verification.is_verified or factor == 1:
        return None
    # Any two numbers differ by some factor, so for one number only a round factor is evidence.
    ratio = max(abs(factor), 1 / abs(factor))
    is_round = any(math.isclose(ratio, max(known, 1 / known)) for known in _ROUND_FACTORS)
    if len(np.unique(np.abs(expected[expected != 0]))) == 1 and not is_round:
        return None
    reason = f"a constant factor: the port's is {factor:.6g} times the script's."
    return Cause("constant-factor", reason)


def _diagnose_rearrangement(context: DiagnosisContext) -> Cause | None:
    descriptions = {
        "signs": "some columns have the other sign",
        "order": "the values or columns are in another order",
        "transposed-output": "it is transposed",
        "flipped-rows": "the rows are reversed",
    }
    verification = _verify(context.actual, context.expected, descriptions)
    if not verification.is_verified or not (causes := verification.causes):
        return None
    return Cause(causes[0], " and ".join(descriptions[cause] for cause in causes) + ".")


def _diagnose_rotation(context: DiagnosisContext) -> Cause | None:
    actual, expected = context.actual, context.expected
    if actual.shape != expected.shape or expected.squeeze().ndim != 2 or np.iscomplexobj(expected):
        return None
    # The smaller Gram matrix is unchanged by a rotation on one side, and proves no more than that.
    for first, second in ((actual, expected), (actual.T, expected.T)):
        if first.ndim != 2 or second.ndim != 2 or first.shape[1] > 1_000:
            continue
        if not _is_equal(gram := first.T @ first, second.T @ second):
            continue
        if not _is_equal(gram, np.eye(len(gram))) and len(first) <= first.shape[1]:
            reason = (
                "the two differ by an orthogonal factor, as PCA whitening and ZCA whitening do."
            )
            return Cause("orthogonal-factor", reason)
    return None


_DIAGNOSES: tuple[Callable[[DiagnosisContext], Cause | None], ...] = (
    _diagnose_earlier_value,
    _diagnose_swapped_outputs,
    _diagnose_percentile_rule,
    _diagnose_index_base,
    _diagnose_transpose,
    _diagnose_divisor,
    _diagnose_reshape_order,
    _diagnose_adjacent_slice,
    _diagnose_shifted_range,
    _diagnose_constant_factor,
    _diagnose_rearrangement,
    _diagnose_rotation,
)
