"""Bound the difference between a script's value and that of a correct port, from its provenance."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.error_bounds import ErrorBound
from matpca._verification.precision import Precision
from matpca.legacy._comparison.classification import get_operands, get_output_position
from matpca.legacy._comparison.dataflow import Dataflow, Value
from matpca.legacy._comparison.eigenbases import (
    MAX_SENSITIVITY,
    Eigenbasis,
    is_orthonormal,
    make_eigenbasis,
)
from matpca.legacy._tracing import matlab_functions as functions
from matpca.legacy._tracing.matlab_expressions import Form
from matpca.legacy._tracing.trace import Kind
from matpca.legacy._values import is_numeric_array

# The terms of the bound, as fractions of the element, of its column's and of the array's maximum.
_ELEMENT_FRACTION = 1e-9
_SOLVER_COLUMN_FRACTION = 1e-10
_SUM_ARRAY_FRACTION = 1e-12
_SINGLE_COLUMN_FRACTION, _SINGLE_ARRAY_FRACTION = 1e-4, 2e-6
# An offset, as in a timestamp, must not widen the bound beyond this fraction of the array's range.
_MAX_RANGE_FRACTION, _MAX_SINGLE_RANGE_FRACTION = 1e-6, 1e-3
# The rounding error of a difference, as a fraction of its operands.
_CANCELLATION_FRACTION = 1e-14
_DIFFERENCE_NOISE_FRACTION = 2 * _CANCELLATION_FRACTION / _SUM_ARRAY_FRACTION
_ARITHMETIC_OPERATORS = frozenset(["+", "-", "*", ".*", "/", "./", "\\", "^", ".^"])
_STRUCTURAL = functions.CASTING | functions.REARRANGING | functions.CONSTANT | functions.MEASURING


@dataclass(frozen=True)
class Provenance:
    """What the computation of a value implies for its rounding error and for its conventions.

    Attributes
    ----------
    noise_level : float
        If the value is rounding noise throughout, the magnitude of such noise.
    sign_source : Value, optional
        The last value that may have chosen the signs of its components. None without components.
    component_count : int
        The most components that a decomposition among its ancestors has, if that is known.
    """

    element_fraction: float = _ELEMENT_FRACTION
    column_fraction: float = 0.0
    array_fraction: float = 0.0
    noise_level: float = 0.0
    is_single: bool = False
    sign_source: object = None
    component_count: int = 0
    is_oblique: bool = False
    is_known: bool = True

    @property
    def may_hold_components(self) -> bool:
        return self.sign_source is not None or not self.is_known


def compute_magnitude(array: Array) -> float:
    """Return the largest finite magnitude in `array`."""
    return float(
        compute_column_maxima(array.reshape(-1, 1).astype(np.result_type(array, float)))[0]
    )


def is_integer_valued(array: Array, limit: float = 2.0**53) -> bool:
    if array.dtype.kind in "biu":
        return True
    return array.dtype.kind == "f" and bool(
        np.all((array == np.rint(array)) & (abs(array) <= limit))
    )


def make_bound(
    actual: Array, expected: Array, provenance: Provenance, precision: Precision
) -> ErrorBound:
    """Return the bound for each element of `expected`. `precision` holds the user's tolerance."""
    has_single = provenance.is_single or is_single(actual.dtype) or is_single(expected.dtype)
    exact_limit = 2.0**24 if has_single else 2.0**53
    if precision.is_overridden:
        return ErrorBound(0.0, precision)
    if noise_level := provenance.noise_level:
        noise_level *= (
            _SINGLE_ARRAY_FRACTION / _SUM_ARRAY_FRACTION if has_single > provenance.is_single else 1
        )
        return ErrorBound(2 * noise_level, magnitude=noise_level / _SUM_ARRAY_FRACTION)
    if is_integer_valued(expected, exact_limit) and is_integer_valued(actual, exact_limit):
        return ErrorBound(0.0)
    expected = expected.astype(np.result_type(expected, float))
    is_finite = np.isfinite(expected)
    magnitudes = np.where(is_finite, np.abs(expected), 0)
    largest = magnitudes.max(initial=0)
    if expected.ndim == 2 and min(expected.shape) > 1:
        column_maxima = magnitudes.max(axis=0)
    else:  # Among values such as variances, the small ones matter too.
        is_nonnegative = np.isrealobj(expected) and not np.any(expected < 0)
        column_maxima = magnitudes if is_nonnegative else largest
    column_fraction, array_fraction = provenance.column_fraction, provenance.array_fraction
    if has_single:
        column_fraction, array_fraction = _SINGLE_COLUMN_FRACTION, _SINGLE_ARRAY_FRACTION
    bound = provenance.element_fraction * magnitudes + column_fraction * column_maxima
    if np.isrealobj(expected) and is_finite.any():
        spread = np.ptp(expected[is_finite])
        if spread > 4 * max(array_fraction, _SUM_ARRAY_FRACTION) * largest:
            fraction = _MAX_SINGLE_RANGE_FRACTION if has_single else _MAX_RANGE_FRACTION
            bound = np.minimum(bound, fraction * spread + 4 * np.spacing(magnitudes))
    return ErrorBound(bound + array_fraction * largest)


class ProvenanceTable:
    """Propagates `Provenance` through the values of a script."""

    def __init__(self, dataflow: Dataflow, has_statements: bool) -> None:
        self.eigenbases: list[Eigenbasis] = []
        self._has_statements = has_statements
        self._provenance_by_value: dict[Value, Provenance] = {}
        self._operand_by_line: dict[tuple[str, int], Value] = {}
        self._decomposition_by_line: dict[tuple[str, int], Provenance] = {}
        for value in dataflow.values if has_statements else ():
            if value.site.kind is Kind.OPERAND:
                self._operand_by_line[value.site.file, value.site.line] = value
                self._decomposition_by_line.pop((value.site.file, value.site.line), None)
            with np.errstate(all="ignore"):
                self._provenance_by_value[value] = self._propagate(value)

    def get_provenance(self, value: Value) -> Provenance:
        if self._has_statements:
            return self._provenance_by_value[value]
        is_basis = is_numeric_array(value.data) and is_orthonormal(value.data)
        column_fraction = _ELEMENT_FRACTION if is_basis else _SOLVER_COLUMN_FRACTION / 10
        return Provenance(_ELEMENT_FRACTION, column_fraction, _SUM_ARRAY_FRACTION, is_known=False)

    def _propagate(self, value: Value) -> Provenance:
        if value.copied_from is not None:
            return self._provenance_by_value[value.copied_from]
        expression = value.expression
        operands = get_operands(value) if expression.form < Form.ARITHMETIC else value.inputs
        operands = value.inputs if value.is_loop_exit else operands
        parents = [self._provenance_by_value[other] for other in operands] or [Provenance()]
        sources = {parent.sign_source for parent in parents} - {None}
        may_choose_signs = expression.has_negation or expression.functions & {"abs", "sign"}
        sign_source = (
            value
            if len(sources) > 1 or (sources and may_choose_signs)
            else next(iter(sources), None)
        )
        provenance = Provenance(
            max(parent.element_fraction for parent in parents),
            max(parent.column_fraction for parent in parents),
            max(parent.array_fraction for parent in parents),
            0.0,
            any(parent.is_single for parent in parents)
            or (is_numeric_array(value.data) and is_single(value.data.dtype)),
            sign_source,
            max(parent.component_count for parent in parents),
            bool(expression.functions & functions.OBLIQUE) or any(p.is_oblique for p in parents),
        )
        if not is_numeric_array(value.data):
            return provenance
        if expression.functions & functions.DECOMPOSING:
            return self._add_decomposition(value, provenance)
        arrays = [other for other in operands if is_numeric_array(other.data)]
        provenance = _add_operation_error(value, arrays, provenance)
        return self._add_cancellation_error(value, provenance)

    def _add_decomposition(self, value: Value, provenance: Provenance) -> Provenance:
        """Share one sign source, and the sensitivity of the vectors, among a call's outputs."""
        site = value.site
        line = (site.file, site.line)
        shared = self._decomposition_by_line.get(line) or dataclasses.replace(
            provenance,
            column_fraction=max(provenance.column_fraction, _SOLVER_COLUMN_FRACTION),
            array_fraction=max(provenance.array_fraction, _SUM_ARRAY_FRACTION),
            sign_source=value,
        )
        operand = self._operand_by_line.get(line)
        if operand is not None and is_numeric_array(operand.data) and operand.data.size:
            shared = dataclasses.replace(shared, component_count=min(operand.data.shape))
            function, position = (
                value.expression.outermost_function,
                get_output_position(value, site),
            )
            if basis := make_eigenbasis(
                function, site.expression, operand.data, position, value.data
            ):
                self.eigenbases.append(basis)
                column_fraction = max(shared.column_fraction, basis.sensitivity)
                shared = dataclasses.replace(shared, column_fraction=column_fraction)
        self._decomposition_by_line[line] = shared
        return shared

    def _add_cancellation_error(self, value: Value, provenance: Provenance) -> Provenance:
        """Allow for the rounding error of the operands, where a linear expression cancels them."""
        expression = value.expression
        operands = [other for other in get_operands(value) if is_numeric_array(other.data)]
        noise_levels = [self._provenance_by_value[other].noise_level for other in operands]
        is_linear = expression.functions <= _STRUCTURAL | functions.SUMMING | functions.NORMS | {
            "cov",
            "std",
        }
        may_cancel = (
            expression.operators & {"+", "-", "*"} or expression.functions & functions.SUMMING
        )
        is_linear &= expression.operators <= _ARITHMETIC_OPERATORS
        if not (operands and is_linear and (may_cancel or any(noise_levels))):
            return provenance
        of_largest, of_smallest = (1e-5, 1e-4) if provenance.is_single else (1e-12, 1e-9)
        magnitudes = [
            noise_level / of_largest or compute_magnitude(other.data)
            for other, noise_level in zip(operands, noise_levels, strict=True)
        ]
        factors = [factor for factor in (*magnitudes, *expression.numbers) if factor]
        if expression.operators & {"/", "./", "\\"}:
            factors += [1 / factor for factor in factors]
        # The smallest factor counts too, or a product of small numbers would pass for noise.
        noise_level = min(of_largest * max(magnitudes), of_smallest * min(factors, default=0))
        if expression.operators & {"^", ".^"}:
            is_squared = set(expression.numbers) <= {1, 2}
            is_root = expression.outermost_function in ("sqrt", "norm")
            noise_level = min(noise_level, noise_level ** (1 if is_root else 2)) * is_squared
        magnitude = compute_magnitude(value.data)
        # Without a solver or a long sum, noise is a few units in the last place.
        is_difference = not (
            provenance.column_fraction
            or any(noise_levels)
            or expression.functions - _STRUCTURAL - {"abs", "diff", "max", "min", "std"}
            or "*" in expression.operators
        )
        if magnitude <= noise_level * (_DIFFERENCE_NOISE_FRACTION if is_difference else 1):
            return dataclasses.replace(provenance, noise_level=noise_level)
        if not ("-" in expression.operators or "diff" in expression.functions) or not magnitude:
            return provenance
        error = noise_level * _CANCELLATION_FRACTION / _SUM_ARRAY_FRACTION
        array_fraction = max(provenance.array_fraction, min(error / magnitude, MAX_SENSITIVITY))
        return dataclasses.replace(provenance, array_fraction=array_fraction)


def _add_operation_error(value: Value, operands: list[Value], provenance: Provenance) -> Provenance:
    expression = value.expression
    names, operators = expression.functions, expression.operators
    has_sum = bool(operators & {"+", "-"})
    is_exponential = (
        names & functions.EXPONENTIAL
        and not has_sum
        and names <= functions.EXPONENTIAL | functions.ELEMENTWISE
    )
    if is_exponential or expression.outermost_function in functions.EXPONENTIAL:
        # An absolute error of the exponent is a relative error of the result.
        fraction = min(
            100 * max(provenance.column_fraction, provenance.array_fraction), 10 * MAX_SENSITIVITY
        )
        element_fraction = max(provenance.element_fraction, fraction)
        return dataclasses.replace(
            provenance, element_fraction=element_fraction, column_fraction=0.0, array_fraction=0.0
        )
    has_matrix_operands = sum(other.data.size > 1 for other in operands) > 1 or (
        any(other.data.size > 1 for other in operands) and value.site.expression.count("'") > 0
    )
    if names & functions.SOLVING or (has_matrix_operands and operators & {"/", "\\"}):
        column_fraction = max(provenance.column_fraction, _SOLVER_COLUMN_FRACTION)
        provenance = dataclasses.replace(provenance, column_fraction=column_fraction)
    is_elementwise = names <= _STRUCTURAL | functions.ELEMENTWISE | functions.READING
    is_product = has_matrix_operands and operators & {"*", "/", "\\", "^"}
    is_traced = (
        value.site.kind is not Kind.CALL and value.site.expression and len(value.definitions) == 1
    )
    if expression.form is Form.LOAD or (
        is_traced and is_elementwise and not (has_sum or is_product)
    ):
        return provenance
    array_fraction = max(provenance.array_fraction, _SUM_ARRAY_FRACTION)
    return dataclasses.replace(provenance, array_fraction=array_fraction)
