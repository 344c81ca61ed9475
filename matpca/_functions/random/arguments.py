"""The size, class and distribution arguments of the random functions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from matpca._calling.arrays import (
    Array,
    as_local_matrix,
    as_numeric,
    ensure_real,
    get_epsilon,
    is_single,
)
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator
from matpca._functions.random.evidence import warn_not_established

type Shape = tuple[int, ...]

FLOAT_CLASSES = {"double": "float64", "single": "float32"}
INTEGER_CLASSES = {
    **FLOAT_CLASSES,
    **{name: name for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32")},
    "logical": "bool",
}
MAX_EXACT_INTEGER = 2**53 - 1
# Smaller results skip the memory check, which imports psutil.
_MAX_UNCHECKED_COUNT = 10**6


def read_shape(validator: OptionValidator, sizes: Sequence[Any]) -> Shape:
    """Convert MATLAB's size arguments to a shape. No argument gives ``()``, and n gives n×n."""
    if len(sizes) == 1:
        (size,) = sizes
        if isinstance(size, np.ndarray) and size.size == max(size.shape, default=1):
            size = size.ravel().tolist()
        if isinstance(size, tuple):  # An array's shape, which may have one dimension.
            sizes = size
        else:
            sizes = size if isinstance(size, list) and size else [size]
            sizes = sizes * 2 if len(sizes) == 1 else sizes
    if len(sizes) > 64:
        raise validator.make_error(
            "BadSize", f"size has {len(sizes):,} dimensions; pass an array's shape, not the array."
        )
    shape = tuple(validator.validate_integer("size", size, 0) for size in sizes)
    check_result_size(shape)
    return shape


def check_result_size(shape: Shape, copy_count: float = 1) -> None:
    if math.prod(shape) > _MAX_UNCHECKED_COUNT:
        matrix_shape = (shape[0], math.prod(shape[1:]))
        check_memory_limit("the result", matrix_shape, "request fewer values", copy_count)


def split_class(
    validator: OptionValidator, arguments: Sequence[Any], dtype_by_class: dict[str, str]
) -> tuple[Sequence[Any], str | None]:
    """Split a trailing class name, or ``'like', prototype``, from the size arguments."""
    if len(arguments) > 1 and isinstance(arguments[-2], str) and arguments[-2] == "like":
        dtype = np.asarray(arguments[-1]).dtype.name
        if dtype not in dtype_by_class.values():
            remedy = f"an array of {' or '.join(dtype_by_class.values())}"
            raise validator.make_value_error("prototype", dtype, remedy)
        return arguments[:-2], dtype
    if arguments and isinstance(arguments[-1], str):
        name = validator.validate_choice("class", arguments[-1], list(dtype_by_class))
        return arguments[:-1], dtype_by_class[name]
    return arguments, None


def read_integer_range(validator: OptionValidator, imax: Any, dtype: str) -> tuple[int, int]:
    """Return the inclusive bounds that `imax` denotes. They must be exact in `dtype`."""
    bounds = np.array(imax, object).ravel().tolist()
    if len(bounds) not in (1, 2):
        raise validator.make_value_error("imax", imax, "an integer, or [imin, imax]")
    if np.dtype(dtype).kind == "b":
        minimum, maximum = 0, 1
    elif dtype in ("float32", "float64", "int64"):
        maximum = 2**24 if dtype == "float32" else MAX_EXACT_INTEGER
        minimum = -maximum
    else:
        minimum, maximum = np.iinfo(dtype).min, np.iinfo(dtype).max
    low = validator.validate_integer("imin", bounds[0], minimum, maximum) if bounds[1:] else 1
    high = validator.validate_integer("imax", bounds[-1], low, min(maximum, low + 2**53 - 2))
    return low, high


def read_parameters(
    validator: OptionValidator, parameters: dict[str, Any], sizes: Sequence[Any]
) -> tuple[list[Array], Shape, str]:
    """Return a distribution's `parameters`, as scalars or in the result's shape; it; its dtype."""
    arrays = {name: np.asarray(as_numeric(value, name)) for name, value in parameters.items()}
    if sizes:
        shape = read_shape(validator, sizes)
    else:
        shape = max(arrays.values(), key=lambda array: (array.size != 1, array.ndim)).shape
    for name, array in arrays.items():
        ensure_real(array, name)
        # A 1-D vector has no orientation, so it fits both a row and a column.
        is_vector = array.ndim == 1 and array.size == math.prod(shape) and array.size in shape
        if not (array.size == 1 or array.shape == shape or is_vector):
            raise validator.make_error(
                "SizeMismatch",
                f"{name} has shape {array.shape}, but the result has shape {shape}; pass a scalar "
                "or an array of that shape.",
            )
    dtype = "float32" if any(is_single(array.dtype) for array in arrays.values()) else "float64"
    shaped = [a.astype(float).reshape(() if a.size == 1 else shape) for a in arrays.values()]
    return shaped, shape, dtype


def factor_covariance(validator: OptionValidator, Sigma: Any, column_count: int) -> Array:
    """Return T with ``T.T @ T == Sigma``: the upper Cholesky factor, if there is one."""
    covariance = as_local_matrix(Sigma, "Sigma")
    tolerance = 10 * column_count * get_epsilon(covariance.dtype) * np.abs(covariance).max()
    if sorted(covariance.shape) == [1, column_count]:
        covariance = np.diag(covariance.ravel())
    if covariance.shape != (column_count, column_count):
        raise validator.make_error(
            "SizeMismatch",
            f"Sigma has shape {np.shape(Sigma)}, but mu has {column_count} columns; pass a "
            f"{column_count}×{column_count} matrix or its diagonal.",
        )
    covariance = covariance.astype(float)
    if np.abs(covariance - covariance.T).max() > tolerance:
        raise validator.make_error("BadSigma", "Sigma is not symmetric; pass a covariance matrix.")
    try:
        return np.linalg.cholesky(covariance, upper=True)
    except np.linalg.LinAlgError:
        variances, vectors = np.linalg.eigh(covariance)
    if variances[0] < -tolerance:
        raise validator.make_error(
            "BadSigma",
            f"Sigma has the eigenvalue {variances[0]:.3g}; pass a positive semidefinite matrix.",
        )
    warn_not_established("mvnrnd's factor of a singular Sigma")
    is_positive = variances > tolerance
    factor: Array = (vectors[:, is_positive] * np.sqrt(variances[is_positive])).T
    return factor
