"""MATLAB's ``imresize`` and ``rgb2gray``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, get_result_dtype
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._functions.toolbox.arguments import (
    as_real_array,
    as_real_vector,
    ensure_finite,
    iterate_slices,
    make_unsupported_error,
)

_resize_validator = OptionValidator("imresize")
_gray_validator = OptionValidator("rgb2gray")

_METHODS = ("bicubic", "bilinear", "nearest")
_LUMINANCE_WEIGHTS = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
_MAX_LENGTH = 2**31


def _evaluate_cubic_kernel(offsets: Array) -> Array:
    """Evaluate Keys' cubic convolution kernel with a = −0.5."""
    t = np.abs(offsets)
    square = t * t
    cube = square * t
    outer = np.where(t < 2, -0.5 * cube + 2.5 * square - 4 * t + 2, 0)
    weights: Array = np.where(t <= 1, 1.5 * cube - 2.5 * square + 1, outer)
    return weights


def _evaluate_triangle_kernel(offsets: Array) -> Array:
    weights: Array = np.maximum(1 - np.abs(offsets), 0)
    return weights


# Each kernel, and the width of its support.
_KERNEL_BY_METHOD: dict[str, tuple[Callable[[Array], Array], int]] = {
    "bicubic": (_evaluate_cubic_kernel, 4),
    "bilinear": (_evaluate_triangle_kernel, 2),
}


@set_public_module
@bind_matlab_arguments(flags={"method": _METHODS})
def imresize(
    A: Any, scale: Any, method: str = "bicubic", *pairs: Any, Antialiasing: Any = None
) -> Array:
    """Resize the first two dimensions of an image.

    Parameters
    ----------
    A : (m, n, …) array_like
        Finite, except with 'nearest'. A boolean image needs 'nearest'.
    scale : float or (rows, columns)
        A factor, which gives ``ceil(scale * length)`` samples, or the size of the result. One
        length may be NaN, which preserves the aspect ratio.
    method : {'bicubic', 'bilinear', 'nearest'}
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Antialiasing : bool, optional
        Whether the kernel is widened in a dimension that shrinks. True except for 'nearest'.

    Returns
    -------
    B : array
        Of A's dtype. Integers of up to 32 bits are rounded and saturated after each dimension, as
        in MATLAB. 64-bit integers are computed and returned as float64.

    Examples
    --------
    >>> from matpca import imresize
    >>> imresize([[1, 2], [3, 4]], [2, 4], "bilinear")
    array([[1.  , 1.25, 1.75, 2.  ],
           [3.  , 3.25, 3.75, 4.  ]])
    """
    validator = _resize_validator
    image = _as_image(A, "A")
    if image.ndim < 2:
        raise validator.make_error("NotImage", f"A has shape {image.shape}; pass a 2-D array.")
    method = validator.validate_choice("method", method, _METHODS)
    is_antialiased = method != "nearest"
    if Antialiasing is not None:
        is_antialiased = validator.validate_flag("Antialiasing", Antialiasing)
    if method != "nearest":
        ensure_finite(validator, image, "A")
        if image.dtype == bool:
            remedy = "use 'nearest', or convert A to double"
            raise make_unsupported_error(validator, f"a logical A with {method!r}", remedy)
    elif is_antialiased:
        raise make_unsupported_error(validator, "Antialiasing with 'nearest'", "omit it")

    factors, lengths = _resolve_scale(scale, image.shape[:2])
    for axis in (1, 0) if factors[1] < factors[0] else (0, 1):
        shape = (lengths[axis], image.size // image.shape[axis])
        check_memory_limit("B", shape, "use a smaller scale", copy_count=3)
        check_memory_limit("the weights", (lengths[axis], 6), "use a smaller scale", copy_count=8)
        # The coordinate of each output sample in the input, counted from 1.
        factor = factors[axis]
        centers = np.arange(1, lengths[axis] + 1) / factor + 0.5 * (1 - 1 / factor)
        if method == "nearest":
            image = image.take(_reflect_indices(np.floor(centers + 0.5), image.shape[axis]), axis)
        else:
            kernel_scale = min(factor, 1) if is_antialiased else 1
            weights = _build_weight_matrix(method, centers, kernel_scale, image.shape[axis])
            image = _apply_weights(weights, image, axis)
    return np.ascontiguousarray(image)


def _as_image(value: Any, name: str) -> Array:
    image = as_real_array(value, name)
    # Python's integers become int64, and stand for MATLAB's doubles.
    if image.dtype.kind == "f" or image.dtype.itemsize == 8:
        return image.astype(get_result_dtype(image.dtype), copy=False)
    return image


def _resolve_scale(scale: Any, shape: tuple[int, ...]) -> tuple[list[float], list[int]]:
    """Return the scale factor and the output length of each of the two dimensions."""
    validator = _resize_validator
    values = as_real_vector(validator, scale, "scale").astype(float).tolist()
    if len(values) == 1:
        remedy = "a positive factor, or [rows, columns]"
        factor = validator.validate_number(
            "scale", values[0], remedy, lambda value: 1 / _MAX_LENGTH < value < _MAX_LENGTH
        )
        return [factor, factor], [math.ceil(factor * length) for length in shape]
    length_by_axis = {
        axis: validator.validate_integer("size", value, 1, _MAX_LENGTH)
        for axis, value in enumerate(values[:2])
        if not math.isnan(value)
    }
    if len(values) > 2 or not length_by_axis:
        raise validator.make_value_error("scale", values, "[rows, columns], with at most one NaN")
    if len(length_by_axis) == 2:
        return [values[0] / shape[0], values[1] / shape[1]], list(length_by_axis.values())
    ((axis, output_length),) = length_by_axis.items()
    lengths = [math.ceil(output_length * length / shape[axis]) for length in shape]
    return [output_length / shape[axis]] * 2, lengths


def _reflect_indices(coordinates: Array, length: int) -> Array:
    """Convert 1-based coordinates to indices, reflecting at the edges with period 2·length."""
    indices = (coordinates.astype(np.intp) - 1) % (2 * length)
    reflected: Array = np.minimum(indices, 2 * length - 1 - indices)
    return reflected


def _build_weight_matrix(method: str, centers: Array, kernel_scale: float, length: int) -> Any:
    """Build the sparse matrix that maps ``length`` input samples to those at ``centers``."""
    from scipy.sparse import csr_array

    evaluate_kernel, width = _KERNEL_BY_METHOD[method]
    support = width / kernel_scale
    tap_count = math.ceil(support) + 2
    check_memory_limit("the weights", (len(centers), tap_count), "use a larger scale", copy_count=8)
    coordinates = np.floor(centers - support / 2)[:, None] + np.arange(tap_count)
    weights = kernel_scale * evaluate_kernel(kernel_scale * (centers[:, None] - coordinates))
    weights /= weights.cumsum(axis=1)[:, -1:]
    # Reflected taps are not merged: the order of summation decides how integers round at 0.5.
    is_used = weights != 0
    row_starts = np.append(0, is_used.sum(axis=1).cumsum())
    indices = _reflect_indices(coordinates[is_used], length)
    return csr_array((weights[is_used], indices, row_starts), shape=(len(centers), length))


def _apply_weights(weights: Any, image: Array, axis: int) -> Array:
    transposed = image.swapaxes(0, axis)
    product = weights @ transposed.reshape(len(transposed), -1)
    resized = _cast_with_saturation(product, image.dtype)
    return resized.reshape(-1, *transposed.shape[1:]).swapaxes(0, axis)


def _cast_with_saturation(values: Array, dtype: np.dtype[Any]) -> Array:
    """Cast as MATLAB does, rounding halves away from zero. ``values`` is overwritten."""
    if dtype.kind in "iu":
        values += 0.5 if dtype.kind == "u" else np.copysign(0.5, values)
        np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max, out=values)
    return values.astype(dtype, copy=False)


@set_public_module
@bind_matlab_arguments
def rgb2gray(RGB: Any) -> Array:
    """Convert a colour image to its luminance, 0.2989 R + 0.5870 G + 0.1140 B.

    Parameters
    ----------
    RGB : (m, n, 3) array_like
        Integers, or floats whose luminance is from 0 to 1. Colormaps are not supported.

    Returns
    -------
    I : (m, n) array
        Of RGB's dtype, as in `imresize`.

    Examples
    --------
    >>> import numpy as np
    >>> from matpca import rgb2gray
    >>> rgb2gray(np.array([[[255, 0, 0], [0, 255, 0]]], np.uint8))
    array([[ 76, 150]], dtype=uint8)
    """
    validator = _gray_validator
    image = _as_image(RGB, "RGB")
    if image.ndim == 2 and image.shape[1] == 3:
        raise make_unsupported_error(validator, "a colormap", "pass an m×n×3 image")
    if image.shape[2:] != (3,):
        raise validator.make_error("NotRgb", f"RGB has shape {image.shape}; pass an m×n×3 image.")
    if image.dtype == bool:
        raise make_unsupported_error(validator, "a logical RGB", "convert it to double")
    pixels = image.reshape(-1, 3)
    gray = np.empty(len(pixels), image.dtype)
    for block in iterate_slices(len(pixels)):
        output = gray[block] if image.dtype == float else None
        luminance = np.dot(pixels[block].astype(float, copy=False), _LUMINANCE_WEIGHTS, output)
        # It is not established which releases clip floats.
        if image.dtype.kind == "f" and not 0 <= luminance.min() <= luminance.max() <= 1:
            remedy = "scale a floating-point RGB to that range, or pass uint8"
            raise make_unsupported_error(validator, "a luminance outside [0, 1]", remedy)
        if output is None:
            gray[block] = _cast_with_saturation(luminance, image.dtype)
    return gray.reshape(image.shape[:2])
