"""MATLAB's ``rescale``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, ensure_real
from matpca._calling.frames import attach_labels
from matpca._calling.operands import as_broadcast_operand, as_local_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module

_validator = OptionValidator("rescale")


@set_public_module
@bind_matlab_arguments(flags={})
def rescale(
    A: Any,
    l: Any = None,  # noqa: E741 (MATLAB's name)
    u: Any = None,
    *pairs: Any,
    InputMin: Any = None,
    InputMax: Any = None,
    nargout: int = 1,
) -> Array:
    """Map the extremes of the whole array, not of each column, to the ends of an interval.

    Parameters
    ----------
    A : array_like
        Real, of any number of dimensions. NaN stays NaN.
    l, u : array_like, optional
        The interval, 0 to 1 by default. Give both or neither.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    InputMin, InputMax : array_like, optional
        The values that are mapped to l and u, in place of A's extremes. A is clipped to them. All
        four bounds broadcast against A, so ``InputMin=A.min(axis=0)`` works by columns.
    nargout : int

    Returns
    -------
    R : array
        Of A's shape; l wherever InputMin equals InputMax.

    Notes
    -----
    Differences from MATLAB: empty data is an error, and so is Inf that is not clipped.

    Examples
    --------
    >>> from matpca import rescale
    >>> rescale([1, 2, 3, 4, 5], -1, 1)
    array([-1. , -0.5,  0. ,  0.5,  1. ])
    """
    _validator.validate_nargout(nargout, 1)
    array = as_local_array(A, "A")
    ensure_real(array, "A")
    if is_unset(l) != is_unset(u):
        raise _validator.make_error(
            "HalfInterval", "only one of l and u is given; give both or neither."
        )

    def read_bound(name: str, value: Any) -> Array:
        values = as_broadcast_operand(_validator, name, value, array, A)
        ensure_real(values, name)
        return values

    lower, upper = (0.0, 1.0) if is_unset(l) else (read_bound("l", l), read_bound("u", u))
    if not is_unset(l) and not (np.isfinite(upper - lower) & (lower <= upper)).all():
        raise _validator.make_error(
            "BadInterval", "l and u do not form an interval; pass finite values, l ≤ u."
        )
    low = (
        np.fmin.reduce(array, None) * 1.0
        if is_unset(InputMin)
        else read_bound("InputMin", InputMin)
    )
    high = (
        np.fmax.reduce(array, None) * 1.0
        if is_unset(InputMax)
        else read_bound("InputMax", InputMax)
    )
    if (np.isinf(low) | np.isinf(high)).any():
        raise _validator.make_error(
            "InfiniteRange", "A's range is infinite; pass a finite InputMin and InputMax."
        )
    if is_unset(InputMin) != is_unset(InputMax):  # One bound may be outside the range of A.
        low, high = (
            (np.minimum(low, high), high) if is_unset(InputMin) else (low, np.maximum(low, high))
        )
    if (low > high).any():
        raise _validator.make_error("BadInputMin", "InputMin is above InputMax; swap them.")
    mapped = map_to_interval(array, low, high, lower, upper)
    if not (is_unset(InputMin) and is_unset(InputMax)):
        mapped.clip(lower, upper, out=mapped)
    R: Array = attach_labels(cast_to_input_precision(mapped, array)[()], A)
    return R


def map_to_interval(array: Array, low: Any, high: Any, lower: Any, upper: Any) -> Array:
    """Map [low, high] to [lower, upper], in double precision."""
    span = np.subtract(high, low, dtype=float)
    if np.isinf(span).any():  # The bounds are finite, but their difference overflows.
        return map_to_interval(array / 2, low / 2, high / 2, lower, upper)
    mapped: Array = np.subtract(array, low, dtype=float, out=np.empty_like(array, float))
    if not span.all():
        mapped.clip(0, span, out=mapped)  # Inf also maps to the lower end.
        span = np.where(span == 0, 1, span)
    mapped /= span
    if isinstance(lower, np.ndarray) or (lower, upper) != (0, 1):
        mapped *= upper - lower
        mapped += lower
        np.minimum(mapped, upper, out=mapped)  # Rounding may overshoot.
    return mapped
