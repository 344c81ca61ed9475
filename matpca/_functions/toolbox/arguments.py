"""Argument conversion and block iteration, shared by the toolbox functions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, ensure_real
from matpca._calling.errors import MatpcaError
from matpca._calling.operands import as_local_array
from matpca._calling.options import OptionValidator

# A few float64 temporaries of this size fit in the L2 cache.
CACHE_ELEMENT_COUNT = 2**14


def make_unsupported_error(validator: OptionValidator, form: str, remedy: str) -> MatpcaError:
    """Create the error for a form that MATLAB may accept, but whose result is not established."""
    return validator.make_error("Unsupported", f"{form} is not supported; {remedy}.")


def as_real_array(value: Any, name: str) -> Array:
    array = as_local_array(value, name)
    ensure_real(array, name)
    return array


def is_vector(array: Array) -> bool:
    return array.ndim <= 2 and array.size == max(array.shape, default=1)


def as_real_vector(validator: OptionValidator, value: Any, name: str) -> Array:
    """Convert a scalar, row or column to a 1-D array of the same dtype."""
    array = as_real_array(value, name)
    if not is_vector(array):
        raise make_unsupported_error(validator, f"{name} of shape {array.shape}", "pass a vector")
    return array.reshape(-1)


def ensure_finite(validator: OptionValidator, array: Array, name: str) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise make_unsupported_error(validator, f"NaN or Inf in {name}", "pass finite values")


def iterate_slices(
    length: int, item_size: int = 1, element_count: int = CACHE_ELEMENT_COUNT
) -> Iterator[slice]:
    """Split ``length`` items of ``item_size`` elements into blocks of about ``element_count``."""
    step = max(element_count // item_size, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
