"""Verify one value of a port against one value of its script."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._verification.precision import Precision
from matpca._verification.verifier import UNVERIFIED, Verification, verify_output
from matpca.legacy._comparison.eigenbases import Eigenbasis, is_orthonormal
from matpca.legacy._comparison.rounding import Provenance, is_integer_valued, make_bound
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._values import is_numeric_array

EQUAL, CONVENTIONAL = "equal", "equal under conventions"
DIFFERENT, NOT_COMPARABLE = "different", "not comparable"
_COMPONENT_CONVENTIONS = ("signs", "order", "transposed-output")
_MAX_PERMUTED_AXES = 5


@dataclass(frozen=True)
class Expectation:
    """A script's array, and the representations of it that count as equal.

    Attributes
    ----------
    offsets : tuple of int
        What the port may add to each element: -1 for indices that count from 0.
    is_sequence : bool
        The elements were printed or listed one after another, so their orientation is arbitrary.
    is_transposed : bool
        It was transposed only because ``fprintf`` prints by columns.
    is_plotted : bool
        A constant array may then be one number, as a horizontal line is.
    """

    data: Any
    provenance: Provenance = field(default_factory=Provenance)
    precision: Precision = field(default_factory=Precision)
    offsets: tuple[int, ...] = (0,)
    axis_order: tuple[int, ...] | None = None
    is_sequence: bool = False
    is_transposed: bool = False
    is_plotted: bool = False

    def iterate_representations(self) -> Iterator[tuple[Array, str]]:
        """Yield each array that a port's value may equal, with a remark for the report."""
        data = self.data
        if self.axis_order is not None and len(self.axis_order) == data.ndim:
            data = data.transpose(self.axis_order)
        for offset in self.offsets:
            yield (data + float(offset), "0-based") if offset else (data, "")
        data = data.squeeze()
        if data.ndim == 2 and is_diagonal(data) and self.provenance.may_hold_components:
            yield np.diagonal(data), "its diagonal"
        if data.ndim == 2 and (
            self.is_transposed or (self.is_sequence and len(set(data.shape)) > 1)
        ):
            yield data.T, ""
        if self.is_plotted and data.size > 1 and np.all(data == data.flat[0]):
            yield data.flat[:1], "its constant value"


@dataclass(frozen=True)
class Outcome:
    """The result of `compare_values`. `layout` is `expected` with a column for each component."""

    status: str
    causes: tuple[str, ...] = ()
    remark: str = ""
    verification: Verification | None = None
    layout: Any = None

    @property
    def is_equivalent(self) -> bool:
        return self.status in (EQUAL, CONVENTIONAL)


def is_diagonal(matrix: Array) -> bool:
    is_matrix = matrix.ndim == 2 and min(matrix.shape) > 1
    return is_matrix and bool(0 < np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))


@np.errstate(all="ignore")
def compare_values(actual: Any, expectation: Expectation, bases: Sequence[Eigenbasis]) -> Outcome:
    """Compare text exactly, and numbers with `verify_output`."""
    expected = expectation.data
    if not isinstance(actual, np.ndarray) or not isinstance(expected, np.ndarray):
        side, value = ("port", actual) if isinstance(expected, np.ndarray) else ("script", expected)
        remark = f"the {side}'s is a {value.matlab_class}, which cannot be compared."
        return Outcome(NOT_COMPARABLE, remark=remark)
    if actual.size == expected.size == 0:
        return Outcome(EQUAL)
    if is_text_array(expected) or is_text_array(actual):
        return _compare_text(actual, expected)
    representations = list(expectation.iterate_representations())
    outcomes = []
    for array, remark in representations:
        outcome = _verify_array(actual, array, expectation, bases)
        if outcome.status == EQUAL:
            remark = remark or outcome.remark or _describe_precision(actual, expectation)
            return Outcome(EQUAL, (), remark, outcome.verification, array)
        outcomes.append(outcome)
    for array, _ in representations:
        if array.size == actual.size and (
            other := _try_conventions(actual, array, expectation, bases)
        ):
            return other
    return outcomes[0]


def _compare_text(actual: Array, expected: Array) -> Outcome:
    if is_numeric_array(actual) or is_numeric_array(expected):
        kinds = ("numbers", "text") if is_numeric_array(actual) else ("text", "numbers")
        return Outcome(NOT_COMPARABLE, remark="the port's is {}, not {}.".format(*kinds))
    # The two systems separate directories differently.
    first, second = (np.strings.replace(array.squeeze(), "\\", "/") for array in (actual, expected))
    return Outcome(EQUAL if np.array_equal(first, second) else DIFFERENT)


def _describe_precision(actual: Array, expectation: Expectation) -> str:
    if expectation.provenance.noise_level and not expectation.precision.is_overridden:
        return "both are rounding noise"
    return "single precision in the port" * (
        is_single(actual.dtype) > is_single(expectation.data.dtype)
    )


def _verify_array(
    actual: Array,
    expected: Array,
    expectation: Expectation,
    bases: Sequence[Eigenbasis],
    conventions: Sequence[str] = (),
) -> Outcome:
    is_flattened = 1 in (actual.squeeze().ndim, expected.squeeze().ndim)
    if expectation.is_sequence and is_flattened and actual.size == expected.size:
        actual, expected = actual.ravel(), expected.ravel()
    bound = make_bound(actual, expected, expectation.provenance, expectation.precision)
    verification, remark = verify_output(actual, expected, bound, conventions), ""
    for equivalent in (
        () if verification.is_verified else _iterate_equivalents(actual, expected, bases)
    ):
        if (other := verify_output(actual, equivalent, bound, conventions)).is_verified:
            verification, remark = other, "tied or null components were compared as subspaces"
            break
    if verification.is_verified:
        causes = tuple(verification.causes)
        return Outcome(CONVENTIONAL if causes else EQUAL, causes, remark, verification, expected)
    if verification.status == UNVERIFIED:
        return Outcome(NOT_COMPARABLE, (), f"{verification.reason}.", verification)
    return Outcome(DIFFERENT, verification=verification)


def _iterate_equivalents(
    actual: Array, expected: Array, bases: Sequence[Eigenbasis]
) -> Iterator[Array]:
    """Yield `expected` with its arbitrary eigenvectors chosen as in `actual`."""
    if expected.ndim != 2 or actual.squeeze().shape != expected.squeeze().shape:
        return
    actual = actual.reshape(expected.shape)
    for basis in reversed(bases):
        if (equivalent := basis.find_nearest_equivalent(expected, actual)) is not None:
            yield equivalent
        if (equivalent := basis.find_nearest_equivalent(expected.T, actual.T)) is not None:
            yield equivalent.T


def _try_conventions(
    actual: Array, expected: Array, expectation: Expectation, bases: Sequence[Eigenbasis]
) -> Outcome | None:
    """Allow another axis order in any array, and other signs or another order in components."""
    actual_shape, squeezed = actual.squeeze().shape, expected.squeeze()
    axes = range(squeezed.ndim if 1 < squeezed.ndim <= _MAX_PERMUTED_AXES else 0)
    for order in itertools.islice(itertools.permutations(axes), 1, None):
        if (permuted := squeezed.transpose(order)).shape == actual_shape:
            outcome = _verify_array(actual, permuted, expectation, bases)
            if outcome.status == EQUAL:
                cause = "transposed-output" if len(order) == 2 else "axis-order"
                remark = f"the port's axes are the script's {list(order)}" * (len(order) > 2)
                return Outcome(CONVENTIONAL, (cause,), remark, outcome.verification, permuted)
    provenance = expectation.provenance
    if not (provenance.may_hold_components or is_orthonormal(expected)):
        return None
    conventions: Sequence[str] = _COMPONENT_CONVENTIONS
    is_per_observation = 0 < provenance.component_count < expected.size
    if squeezed.ndim <= 1 and (is_per_observation or is_integer_valued(expected)):
        conventions = ("signs",)
    layouts = [(actual, expected)]
    if is_diagonal(squeezed) and is_diagonal(actual) and actual_shape == squeezed.shape:
        layouts = [(np.diagonal(actual), np.diagonal(squeezed))]
    elif expected.ndim == squeezed.ndim == 2 and (
        len(expected) < expected.shape[1]
        or any(b.find_columns(expected.T) is not None for b in bases)
    ):  # The components are its rows.
        layouts.append((actual.T, expected.T))
    for actual_layout, expected_layout in layouts:
        outcome = _verify_array(actual_layout, expected_layout, expectation, bases, conventions)
        if outcome.status == CONVENTIONAL:
            return outcome
    return None
