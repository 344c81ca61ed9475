"""MATLAB's ``movmean`` and ``smooth``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.dimensions import ReshapedArray, reshape_to_matrix
from matpca._calling.frames import attach_labels
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import NAN_FLAGS, OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._functions.toolbox.arguments import (
    CACHE_ELEMENT_COUNT,
    as_real_array,
    as_real_vector,
    ensure_finite,
    iterate_slices,
    make_unsupported_error,
)

_movmean_validator = OptionValidator("movmean")
_smooth_validator = OptionValidator("smooth")


@set_public_module
@bind_matlab_arguments(flags={"nanflag": NAN_FLAGS})
def movmean(
    A: Any, k: Any, dim: Any = None, nanflag: Any = None, *pairs: Any, Endpoints: str = "shrink"
) -> Array:
    """Compute the mean of a sliding window, which is truncated at the ends.

    Parameters
    ----------
    A : array_like
    k : int or (before, after)
        The window's length, or its extent on each side. An even length has one more sample before
        the current one than after it.
    dim : int, optional
        Counted from 1. The default is the first that is longer than 1.
    nanflag : {'includenan', 'omitnan'}, optional
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Endpoints : {'shrink'}

    Returns
    -------
    M : array
        Of A's shape.

    Examples
    --------
    >>> from matpca import movmean
    >>> movmean([1, 2, 3, 4], 2)
    array([1. , 1.5, 2.5, 3.5])
    """
    validator = _movmean_validator
    validator.validate_choice("Endpoints", Endpoints, ["shrink"])
    omits_nan = validator.validate_nanflag(nanflag)
    array = as_real_array(A, "A")
    reshaped = reshape_along_dim(validator, array, dim)
    matrix = reshaped.matrix
    extent = read_window_extent(validator, "k", k, len(matrix))
    if omits_nan and (is_missing := np.isnan(matrix)).any():
        means = _compute_moving_means(np.where(is_missing, 0, matrix), *extent)
        means /= _compute_moving_means(~is_missing, *extent)
    else:
        means = _compute_moving_means(matrix, *extent)
    result: Array = attach_labels(reshaped.restore_shape(cast_to_input_precision(means, array)), A)
    return result


def reshape_along_dim(validator: OptionValidator, array: Array, dim: Any) -> ReshapedArray:
    """Reshape ``array`` to a matrix whose columns run along one dimension."""
    dim = None if is_unset(dim) else validator.validate_integer("dim", dim, 1)
    return reshape_to_matrix(validator, array, dim)


def read_window_extent(
    validator: OptionValidator, name: str, window: Any, length: int
) -> tuple[int, int]:
    """Return the sample counts before and after the current one, each below ``length``."""
    values = as_real_vector(validator, window, name).tolist()
    if len(values) == 1:
        window_length = validator.validate_integer(name, values[0], 1)
        values = [window_length // 2, (window_length - 1) // 2]
    elif len(values) != 2:
        raise validator.make_value_error(name, values, "a length, or [before, after]")
    before, after = (min(validator.validate_integer(name, side, 0), length - 1) for side in values)
    return before, after


def pad_rows(matrix: Array, start: int, stop: int, fill_value: float) -> Array:
    """Return rows ``start:stop`` as float64, with ``fill_value`` in those outside ``matrix``."""
    rows = matrix[max(start, 0) : stop].astype(float, copy=False)
    padding = (max(-start, 0), max(stop - len(matrix), 0))
    return np.pad(rows, (padding, (0, 0)), constant_values=fill_value) if any(padding) else rows


def _compute_moving_means(matrix: Array, before: int, after: int) -> Array:
    row_count, column_count = matrix.shape
    window_length = before + after + 1
    means = np.empty(matrix.shape)
    # Each block also reads window_length − 1 rows of its neighbours.
    block_length = max(2 * CACHE_ELEMENT_COUNT // column_count, 4 * window_length)
    for block in iterate_slices(row_count, element_count=block_length):
        start, stop = block.start - before, block.stop + after
        counts: Any = window_length
        if start < 0 or stop > row_count:
            rows = np.arange(block.start, block.stop)[:, None]
            counts = np.minimum(rows, before) + np.minimum(row_count - 1 - rows, after) + 1
        sums = _sum_windows(pad_rows(matrix, start, stop, 0), window_length)
        np.divide(sums, counts, out=means[block])
    return means


def _sum_windows(rows: Array, window_length: int) -> Array:
    """Sum each ``window_length`` consecutive rows, by doubling the length of the partial sums.

    Unlike a running sum, this confines a NaN or a huge value to the windows that contain it.
    """
    sums, length = rows, 1
    for bit in f"{window_length:b}"[1:]:
        sums = sums[:-length] + sums[length:]
        length *= 2
        if bit == "1":
            sums = sums[:-1]
            sums += rows[length:]
            length += 1
    return sums


@set_public_module
@bind_matlab_arguments(flags={"method": ("moving",)})
def smooth(y: Any, span: Any = 5, method: str = "moving") -> Array:
    """Compute a moving average whose window shrinks symmetrically at the ends.

    Parameters
    ----------
    y : (n,) array_like
        Finite. A row or a column is flattened.
    span : int
        The window's length. An even one is reduced by 1.
    method : {'moving'}
        MATLAB's other methods, and its form ``smooth(x, y)``, are not supported.

    Returns
    -------
    (n,) array

    Examples
    --------
    >>> from matpca import smooth
    >>> smooth([1, 5, 3, 7, 4])
    array([1.        , 3.        , 4.        , 4.66666667, 4.        ])
    """
    validator = _smooth_validator
    validator.validate_choice("method", method, ["moving"])
    values = as_real_vector(validator, y, "y")
    ensure_finite(validator, values, "y")
    if as_real_array(span, "span").size > 1:
        raise make_unsupported_error(validator, "smooth(x, y)", "pass y and a scalar span")
    half_width = (min(validator.validate_integer("span", span, 1), len(values)) - 1) // 2
    means = _compute_moving_means(values[:, None], half_width, half_width)[:, 0]
    counts = np.arange(1, 2 * half_width, 2)
    for step in (1, -1):
        means[::step][:half_width] = values[::step][: 2 * half_width].cumsum(dtype=float)[::2]
        means[::step][:half_width] /= counts
    return cast_to_input_precision(means, values)
