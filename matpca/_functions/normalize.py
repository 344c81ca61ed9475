"""MATLAB's ``normalize``."""

import functools
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_shaped_array
from matpca._calling.dimensions import ReshapedArray, reshape_to_matrix
from matpca._calling.frames import attach_labels
from matpca._calling.operands import (
    as_broadcast_operand,
    as_local_array,
    cast_to_input_precision,
    format_reshaped_name,
)
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.prctile import compute_column_quantiles
from matpca._functions.rescale import map_to_interval
from matpca._kernel.moments import compute_moments
from matpca._kernel.scaling import compute_deviations, standardise_columns
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import Moments

_validator = OptionValidator("normalize")

_METHODS = ("zscore", "norm", "scale", "range", "center", "medianiqr")
# The named types of each method, the default first.
_TYPES = {
    "zscore": ("std", "robust"),
    "center": ("mean", "median"),
    "scale": ("std", "mad", "first", "iqr"),
}
_TYPE_FLAGS = (*(flag for flags in _TYPES.values() for flag in flags), "inf")


@set_public_module
@add_result_methods
class NormalizeResult(NamedTuple):
    """The outputs of `normalize` with ``nargout=3``."""

    N: Array
    C: Array
    S: Array


@overload
def normalize(
    A: Any,
    dim: Any = ...,
    method: Any = ...,
    methodtype: Any = ...,
    method2: Any = ...,
    methodtype2: Any = ...,
    *,
    nargout: Literal[1] = 1,
) -> Array: ...
@overload
def normalize(
    A: Any,
    dim: Any = ...,
    method: Any = ...,
    methodtype: Any = ...,
    method2: Any = ...,
    methodtype2: Any = ...,
    *,
    nargout: Literal[2],
) -> tuple[Any, ...]: ...
@overload
def normalize(
    A: Any,
    dim: Any = ...,
    method: Any = ...,
    methodtype: Any = ...,
    method2: Any = ...,
    methodtype2: Any = ...,
    *,
    nargout: Literal[3],
) -> NormalizeResult: ...
@overload
def normalize(
    A: Any,
    dim: Any = ...,
    method: Any = ...,
    methodtype: Any = ...,
    method2: Any = ...,
    methodtype2: Any = ...,
    *,
    nargout: int,
) -> Any: ...
@set_public_module
@bind_matlab_arguments(
    flags={
        "method": _METHODS,
        "methodtype": _TYPE_FLAGS,
        "method2": ("center", "scale"),
        "methodtype2": _TYPE_FLAGS,
    }
)
def normalize(
    A: Any,
    dim: Any = None,
    method: Any = "zscore",
    methodtype: Any = None,
    method2: Any = None,
    methodtype2: Any = None,
    *,
    nargout: int = 1,
) -> Any:
    """Centre and scale each column: N = (A − C)/S. NaN is omitted from C and S, and stays NaN.

    Parameters
    ----------
    A : array_like
        Of any number of dimensions.
    dim : int or sequence of int, optional
        Counted from 1, as in MATLAB. The default is the first that is longer than 1.
    method : {'zscore', 'norm', 'scale', 'range', 'center', 'medianiqr'}
    methodtype : optional
        For 'zscore', 'std' or 'robust' (median and median absolute deviation). For 'norm', the
        order: 2, or any positive number or Inf. For 'scale', 'std', 'mad', 'first', 'iqr' or
        the values. For 'range', the interval: [0, 1]. For 'center', 'mean', 'median' or the
        values. The first of each is the default.
    method2, methodtype2 : optional
        'scale' after 'center', or the reverse, as in ``normalize(B, "center", C, "scale", S)``.
    nargout : int
        1 by default, because normalize is used inline.

    Returns
    -------
    N : array
        Of A's shape. Unlike in `zscore`, a constant column gives NaN.
    C, S : array
        Shaped as in `std`, or as they were given.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors. For DataVariables, pass those columns.

    Examples
    --------
    >>> from matpca import normalize
    >>> normalize([1, 2, 3, 4, 5], "range")
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    method = (
        "zscore" if is_unset(method) else _validator.validate_choice("method", method, _METHODS)
    )
    steps = {method: methodtype}
    if not (is_unset(method2) and is_unset(methodtype2)):
        second_method = {"center": "scale", "scale": "center"}.get(method)
        if second_method is None:
            raise _validator.make_value_error(
                "method", method, "'center' or 'scale'", "a second method follows"
            )
        steps[_validator.validate_choice("method2", method2, [second_method])] = methodtype2
    array = as_local_array(A, "A")
    reshaped = reshape_to_matrix(_validator, array, dim)
    statistics = _ColumnStatistics(reshaped)
    if method == "range":
        N, C, S = _normalise_to_range(statistics, methodtype)
    else:
        centre, scale = _resolve_centre_and_scale(steps)
        C = (
            as_broadcast_operand(_validator, "C", centre, array, A)
            if _is_explicit_value(centre)
            else statistics.compute_centre(centre)
        )
        S = (
            as_broadcast_operand(_validator, "S", scale, array, A)
            if _is_explicit_value(scale)
            else statistics.compute_scale(scale)
        )
        if not (_is_explicit_value(centre) or _is_explicit_value(scale)) and (centre, scale) == (
            "mean",
            "std",
        ):
            N = reshaped.restore_shape(
                standardise_columns(statistics.blocks, statistics.moments, statistics.deviations)
            )
        else:
            N = np.subtract(array, C, dtype=np.result_type(array, C, S))
            N /= S
    N, C, S = (cast_to_input_precision(output, array) for output in (N, C, S))
    return pack_outputs(NormalizeResult, nargout, attach_labels(N, A), C, S)


class _Norm(NamedTuple):
    order: float


def _is_explicit_value(choice: Any) -> bool:
    return not (choice is None or isinstance(choice, str | _Norm))


def _resolve_centre_and_scale(steps: dict[str, Any]) -> tuple[Any, Any]:
    """Return the centre and the scale: each None, a statistic's name, a `_Norm` or values."""
    if "medianiqr" in steps:
        if not is_unset(steps["medianiqr"]):
            raise _validator.make_value_error(
                "methodtype", steps["medianiqr"], "none with 'medianiqr'"
            )
        return "median", "iqr"
    if "norm" in steps:
        order = 2 if is_unset(steps["norm"]) else steps["norm"]
        if np.size(order) == 1 and str(np.ravel(order)[0]).lower() == "inf":
            return None, _Norm(np.inf)
        return None, _Norm(_validator.validate_positive("methodtype", order))
    chosen = {}
    for method, kind in steps.items():
        if is_unset(kind):
            kind = _TYPES[method][0]
        if isinstance(kind, str) or method == "zscore":
            kind = _validator.validate_choice("methodtype", kind, _TYPES[method])
        chosen[method] = kind
    if "zscore" in chosen:
        return ("mean", "std") if chosen["zscore"] == "std" else ("median", "mad")
    return chosen.get("center"), chosen.get("scale")


class _ColumnStatistics:
    """Statistics along the chosen dimension, each shaped to broadcast against the array."""

    def __init__(self, reshaped: ReshapedArray) -> None:
        self.reshaped = reshaped
        self.blocks = as_blocks(reshaped.matrix, format_reshaped_name(reshaped, "A"))

    @functools.cached_property
    def moments(self) -> Moments:
        return compute_moments(self.blocks, per_column_range=True)

    @functools.cached_property
    def deviations(self) -> Array:
        return compute_deviations(
            self.moments, self.blocks.shape[0], divide_by_n=False, skip_missing=True
        )

    def read_values(self, real: bool = True) -> Array:
        return as_local_matrix(self.reshaped.matrix, self.blocks.name, real=real, allow_nan=True)

    def compute_centre(self, kind: str | None) -> Any:
        row_count, column_count = self.blocks.shape
        if kind is None:
            statistic = np.zeros(column_count)
        elif kind == "median":
            statistic = _compute_medians(self.read_values())
        else:
            statistic = np.where(self.moments.missing_counts < row_count, self.moments.mean, np.nan)
        return self.reshaped.reshape_statistic(statistic)

    def compute_scale(self, kind: str | _Norm | None) -> Any:
        if kind is None:
            statistic = np.ones(self.blocks.shape[1])
        elif isinstance(kind, _Norm):
            statistic = _compute_norms(self.read_values(real=False), kind.order)
        elif kind == "first":
            statistic = self.read_values(real=False)[0].copy()
        elif kind == "iqr":
            low, high = compute_column_quantiles(self.read_values(), np.array([1, 3]), 4)
            statistic = high - low
        elif kind == "mad":
            matrix = self.read_values()
            statistic = _compute_medians(np.abs(matrix - _compute_medians(matrix)))
        else:
            statistic = self.moments.centring.to_data_units(self.deviations)
        return self.reshaped.reshape_statistic(statistic)


def _compute_medians(matrix: Array) -> Array:
    median: Array = compute_column_quantiles(matrix, np.ones(1), 2)[0]
    return median


def _compute_norms(matrix: Array, order: float) -> Array:
    magnitudes = np.fmax(np.abs(matrix), 0, dtype=float)  # NaN becomes 0.
    maxima = magnitudes.max(axis=0)
    magnitudes /= np.where(maxima > 0, maxima, 1)  # Prevents overflow in the powers.
    norms: Array = maxima * np.linalg.norm(magnitudes, order, axis=0)
    return norms


def _normalise_to_range(statistics: _ColumnStatistics, interval: Any) -> tuple[Array, Array, Array]:
    lower, upper = (0, 1) if is_unset(interval) else _validate_interval(interval)
    matrix, reshaped = statistics.read_values(), statistics.reshaped
    low, high = np.fmin.reduce(matrix).astype(float), np.fmax.reduce(matrix).astype(float)
    scale = np.where(low == high, 1, (high - low) / (upper - lower))
    N = reshaped.restore_shape(map_to_interval(matrix, low, high, lower, upper))
    return N, reshaped.reshape_statistic(low - lower * scale), reshaped.reshape_statistic(scale)


def _validate_interval(value: Any) -> Array:
    if not isinstance(value, str) and np.size(value) == 2:
        interval = as_shaped_array(_validator, "methodtype", value, (2,))
        if interval[0] < interval[1]:
            return interval
    raise _validator.make_value_error("methodtype", value, "an interval [a, b] with a < b")
