"""MATLAB's ``isoutlier`` and ``filloutliers``."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from matpca._calling.arrays import Array, get_result_dtype
from matpca._calling.dimensions import ReshapedArray
from matpca._calling.frames import attach_labels
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.prctile import compute_column_quantiles
from matpca._functions.toolbox.arguments import (
    as_real_array,
    as_real_vector,
    iterate_slices,
    make_unsupported_error,
)
from matpca._functions.toolbox.moving import pad_rows, read_window_extent, reshape_along_dim

_detect_validator = OptionValidator("isoutlier")
_fill_validator = OptionValidator("filloutliers")

_METHODS_WITH_ARGUMENT = ("percentiles", "movmedian")
_METHODS = ("median", "mean", "quartiles", *_METHODS_WITH_ARGUMENT)
_FILL_METHODS = ("center", "clip", "linear", "nearest", "previous", "next")
# The standard deviation of a normal distribution, in median absolute deviations.
_MAD_SCALE = 1.482602218505602


@set_public_module
@add_result_methods
class IsoutlierResult(NamedTuple):
    """The outputs of `isoutlier`."""

    TF: Array
    L: Array
    U: Array
    C: Array


@set_public_module
@add_result_methods
class FilloutliersResult(NamedTuple):
    """The outputs of `filloutliers`."""

    B: Array
    TF: Array
    L: Array
    U: Array
    C: Array


class _Detection(NamedTuple):
    """The outliers of ``reshaped.matrix``. The limits are 1-D, or 2-D for a moving window."""

    reshaped: ReshapedArray
    is_outlier: Array
    lower: Array
    upper: Array
    center: Array

    def reshape_outputs(self) -> list[Array]:
        """Return TF, L, U and C in the shape and precision of the input."""
        reshaped = self.reshaped
        reshape = reshaped.restore_shape if self.center.ndim == 2 else reshaped.reshape_statistic
        limits = (self.lower, self.upper, self.center)
        return [
            reshaped.restore_shape(self.is_outlier),
            *(reshape(cast_to_input_precision(limit, reshaped.matrix)) for limit in limits),
        ]


@set_public_module
@bind_matlab_arguments(flags={"method": _METHODS})
def isoutlier(
    A: Any,
    method: Any = None,
    method_argument: Any = None,
    dim: Any = None,
    *pairs: Any,
    ThresholdFactor: Any = None,
    nargout: int = 1,
) -> Any:
    """Find the values that are strictly outside the limits of their column, ignoring NaN.

    Parameters
    ----------
    A : array_like
    method : {'median', 'mean', 'quartiles', 'percentiles', 'movmedian'}, optional
        The limits are 3 scaled median absolute deviations from the median, 3 standard deviations
        from the mean, 1.5 interquartile ranges beyond the quartiles, two percentiles, or those of
        'median' in a sliding window.
    method_argument : optional
        The two percentages of 'percentiles', or the window of 'movmedian', as in `movmean`. The
        other methods have none, so ``dim`` follows them directly.
    dim : int, optional
        Counted from 1. The default is the first that is longer than 1.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    ThresholdFactor : float, optional
        Replaces 3 or 1.5.
    nargout : int

    Returns
    -------
    TF : boolean array
        Of A's shape.
    L, U, C : array
        The lower and upper limits and the centre, which broadcast against A.

    Examples
    --------
    >>> from matpca import isoutlier
    >>> isoutlier([1, 2, 3, 4, 90])
    array([False, False, False, False,  True])
    """
    validator = _detect_validator
    nargout = validator.validate_nargout(nargout, 4)
    detection = _detect_outliers(validator, A, method, method_argument, dim, ThresholdFactor)
    return pack_outputs(IsoutlierResult, nargout, *detection.reshape_outputs())


@set_public_module
@bind_matlab_arguments(flags={"fillmethod": _FILL_METHODS, "method": _METHODS})
def filloutliers(
    A: Any,
    fillmethod: Any,
    method: Any = None,
    method_argument: Any = None,
    dim: Any = None,
    *pairs: Any,
    ThresholdFactor: Any = None,
    nargout: int = 1,
) -> Any:
    """Replace the outliers that `isoutlier` finds.

    Parameters
    ----------
    A, method, method_argument, dim, *pairs, ThresholdFactor, nargout
        As in `isoutlier`.
    fillmethod : {'center', 'clip', 'linear', 'nearest', 'previous', 'next'} or float
        The centre, the exceeded limit, a value from the adjacent non-outliers, or a constant.
        'linear' extrapolates at the ends, and 'nearest' takes the later of two. It is an error if
        a required non-outlier does not exist or is NaN.

    Returns
    -------
    B : array
        Of A's shape.
    TF, L, U, C : array
        As in `isoutlier`.

    Examples
    --------
    >>> from matpca import filloutliers
    >>> filloutliers([1, 2, 90, 4, 5], "linear")
    array([1., 2., 3., 4., 5.])
    """
    validator = _fill_validator
    nargout = validator.validate_nargout(nargout, 5)
    detection = _detect_outliers(validator, A, method, method_argument, dim, ThresholdFactor)
    matrix = detection.reshaped.matrix
    filled = matrix.astype(get_result_dtype(matrix.dtype))
    columns, rows = np.nonzero(detection.is_outlier.T)
    filled[rows, columns] = _compute_fill_values(detection, fillmethod, rows, columns)
    B = attach_labels(detection.reshaped.restore_shape(filled), A)
    return pack_outputs(FilloutliersResult, nargout, B, *detection.reshape_outputs())


def _detect_outliers(
    validator: OptionValidator, A: Any, method: Any, argument: Any, dim: Any, factor: Any
) -> _Detection:
    remaining = [value for value in (argument, dim) if value is not None]
    if method is not None and not isinstance(method, str):  # isoutlier(A, dim)
        method, remaining = None, [method, *remaining]
    method = validator.validate_choice("method", "median" if method is None else method, _METHODS)
    if method in _METHODS_WITH_ARGUMENT:
        if argument is None:
            remedy = "pass two percentages after 'percentiles', and a window after 'movmedian'"
            raise validator.make_error("MissingValue", f"{method!r} has no argument; {remedy}.")
        del remaining[0]
    if len(remaining) > 1:
        raise validator.make_error("TooManyArguments", f"only dim may follow {method!r}.")
    if factor is None:
        factor = 1.5 if method == "quartiles" else 3
    elif method == "percentiles":
        raise make_unsupported_error(validator, "ThresholdFactor with 'percentiles'", "omit it")
    factor = validator.validate_number("ThresholdFactor", factor)

    reshaped = reshape_along_dim(validator, as_real_array(A, "A"), next(iter(remaining), None))
    matrix = reshaped.matrix.astype(float, copy=False)
    if method in ("quartiles", "percentiles"):
        levels = np.array([25, 75]) if method == "quartiles" else _read_levels(validator, argument)
        lower, upper = compute_column_quantiles(matrix, levels, 100)
        if method == "quartiles":
            lower, upper = lower - factor * (upper - lower), upper + factor * (upper - lower)
        center = (lower + upper) / 2
    else:
        if method == "mean":
            center, spread = _compute_mean_and_std(matrix)
        else:
            if method == "median":
                center, deviation = compute_median_and_mad(matrix)
            else:
                extent = read_window_extent(validator, "window", argument, len(matrix))
                center, deviation = _compute_moving_median_and_mad(matrix, *extent)
            spread = _MAD_SCALE * deviation
        lower, upper = center - factor * spread, center + factor * spread
    return _Detection(reshaped, (matrix < lower) | (matrix > upper), lower, upper, center)


def _read_levels(validator: OptionValidator, value: Any) -> Array:
    levels = as_real_vector(validator, value, "percentiles").astype(float)
    if len(levels) != 2 or not 0 <= levels[0] <= levels[1] <= 100:
        remedy = "two ascending percentages from 0 to 100"
        raise validator.make_value_error("percentiles", value, remedy)
    return levels


def _compute_mean_and_std(matrix: Array) -> tuple[Array, Array]:
    is_present = ~np.isnan(matrix)
    counts = is_present.sum(axis=0)
    mean = matrix.sum(axis=0, where=is_present) / counts
    squares = np.square(matrix - mean).sum(axis=0, where=is_present)
    return mean, np.sqrt(squares / np.maximum(counts - 1, 1))


def compute_median_and_mad(matrix: Array) -> tuple[Array, Array]:
    """Return each column's median and median absolute deviation, omitting NaN."""
    median = compute_column_quantiles(matrix, np.ones(1), 2)[0]
    return median, compute_column_quantiles(np.abs(matrix - median), np.ones(1), 2)[0]


def _compute_moving_median_and_mad(matrix: Array, before: int, after: int) -> tuple[Array, Array]:
    window_length, column_count = before + after + 1, matrix.shape[1]
    padded = pad_rows(matrix, -before, len(matrix) + after, np.nan)
    windows = sliding_window_view(padded, window_length, axis=0)
    statistics = np.empty((2, *matrix.shape))
    for block in iterate_slices(len(matrix), window_length * column_count, 2**16):
        values = compute_median_and_mad(windows[block].reshape(-1, window_length).T)
        statistics[:, block] = np.reshape(values, (2, -1, column_count))
    return statistics[0], statistics[1]


def _compute_fill_values(detection: _Detection, method: Any, rows: Array, columns: Array) -> Any:
    """Return the replacements of the outliers at ``rows, columns``, in column-major order."""
    validator, matrix = _fill_validator, detection.reshaped.matrix
    if not isinstance(method, str):
        if (constant := as_real_array(method, "fillmethod")).size != 1:
            raise validator.make_value_error("fillmethod", method, "a scalar or a method's name")
        return constant.item()
    method = validator.validate_choice("fillmethod", method, _FILL_METHODS)
    if method not in ("center", "clip"):
        return _interpolate_outliers(matrix, detection.is_outlier, method, rows, columns)
    lower, upper, center = (
        np.broadcast_to(limit, matrix.shape)[rows, columns]
        for limit in (detection.lower, detection.upper, detection.center)
    )
    return center if method == "center" else np.clip(matrix[rows, columns], lower, upper)


def _interpolate_outliers(
    matrix: Array, is_outlier: Array, method: str, rows: Array, columns: Array
) -> Array:
    row_count = len(matrix)
    column_starts = columns * row_count
    # The non-outliers' column-major indices. first, last and following are indices into them.
    sources = np.flatnonzero(~is_outlier.T)
    first = np.searchsorted(sources, column_starts)
    last = np.searchsorted(sources, column_starts + row_count) - 1
    following = np.searchsorted(sources, column_starts + rows)
    if method == "linear":
        right = np.minimum(np.maximum(following, first + 1), last)
        left = right - 1
    elif method == "nearest":
        left, right = np.maximum(following - 1, first), np.minimum(following, last)
    else:
        left = right = following - (method == "previous")
    if ((np.minimum(left, right) < first) | (np.maximum(left, right) > last)).any():
        form = f"{method!r} for an outlier without the adjacent non-outliers that it needs"
        raise make_unsupported_error(_fill_validator, form, "use another fillmethod")

    left_rows, right_rows = sources[left] - column_starts, sources[right] - column_starts
    left_values = matrix[left_rows, columns].astype(float)
    right_values = matrix[right_rows, columns].astype(float)
    if method == "linear":
        fractions = (rows - left_rows) / (right_rows - left_rows)
        values: Array = left_values + fractions * (right_values - left_values)
    else:
        values = np.where(rows - left_rows < right_rows - rows, left_values, right_values)
    if np.isnan(values).any():
        form = f"{method!r} for an outlier next to NaN"
        raise make_unsupported_error(_fill_validator, form, "fill the missing values first")
    return values
