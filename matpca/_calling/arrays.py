"""Convert user input to arrays, without copying or modifying the data."""

import numbers
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matpca._calling.errors import MatpcaError, format_element_name
from matpca._calling.frames import (
    compute_label_order,
    get_column_labels,
    get_row_labels,
    is_frame,
    is_instance,
    is_pandas,
    iterate_columns,
)
from matpca._calling.options import OptionValidator

type Array = NDArray[Any]

_NUMERIC_KINDS = "biufc"
_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_RESULT_TYPES: dict[str, np.dtype[Any]] = {
    "f": _SINGLE,
    "F": np.dtype(np.complex64),
    "D": np.dtype(np.complex128),
    "G": np.dtype(np.complex128),
}


def is_dask(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def get_result_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype of results: single stays single, as in MATLAB, and the rest is double."""
    return _RESULT_TYPES.get(dtype.char, _DOUBLE)


def is_single(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "fF"


def get_epsilon(dtype: np.dtype[Any]) -> float:
    """Return the machine epsilon of the result precision for ``dtype``."""
    return 2.0**-23 if dtype.char in "fF" else 2.0**-52


def get_working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return float64 or complex128, the dtype in which sums and products are computed."""
    return _RESULT_TYPES["D"] if dtype.kind == "c" else _DOUBLE


def get_real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype of real-valued results, such as variances."""
    return _SINGLE if is_single(dtype) else _DOUBLE


def as_numeric(value: Any, name: str) -> Any:
    """Convert ``value`` to a numeric NumPy or Dask array, with NaN for every missing value."""
    if type(value) is not np.ndarray:
        value = _as_array(value, name)
    if value.dtype.kind in _NUMERIC_KINDS:
        return value
    if value.dtype.kind == "O" and not is_dask(value):
        return _convert_object_array(value, name)
    description = "text" if value.dtype.kind in "UST" else f"values of type {value.dtype}"
    raise MatpcaError("matpca:NotNumeric", f"{name} contains {description}; pass numbers.")


def _as_array(value: Any, name: str) -> Any:
    if is_dask(value):
        return _normalise_dask_array(value)
    if is_sparse(value):
        raise MatpcaError("matpca:Sparse", f"{name} is sparse; pass {name}.toarray().")
    if is_frame(value):
        return _convert_frame(value, name)
    if is_instance(value, "numpy.ma", "MaskedArray"):
        return np.asarray(np.where(np.ma.getmaskarray(value), np.nan, as_numeric(value.data, name)))
    try:
        return np.asarray(value)
    except MatpcaError:  # Raised by a result with several outputs.
        raise
    except ValueError:
        raise MatpcaError(
            "matpca:Ragged", f"the rows of {name} differ in length; pad them with NaN."
        ) from None


def _normalise_dask_array(array: Any) -> Any:
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()  # That method works in place.
    if isinstance(array._meta, np.ma.MaskedArray):
        dtype = get_result_dtype(array.dtype)
        array = sys.modules["dask.array"].ma.filled(array.astype(dtype), np.nan)
    return array


def _convert_frame(frame: Any, name: str) -> Array:
    if is_pandas(frame):
        dtypes = set(frame.dtypes) if frame.ndim == 2 else {frame.dtype}
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iufc" for dtype in dtypes):
            return np.asarray(frame.to_numpy())  # Without a copy, where pandas can.
    columns = [
        as_numeric(values, f"column {label!r} of {name}")
        for label, values in iterate_columns(frame)
    ]
    return columns[0] if get_column_labels(frame) is None else np.array(columns).T


def _convert_object_array(objects: Array, name: str) -> Array:
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)
    values: list[Any] = []
    for index, element in np.ndenumerate(objects):
        if element is None or element is pandas_na:
            values.append(np.nan)
        elif isinstance(element, complex | np.complexfloating):
            values.append(element)
        elif isinstance(element, np.bool_) or (
            isinstance(element, numbers.Number) and _fits_in_float(element)
        ):
            values.append(float(element))  # type: ignore[arg-type]
        else:
            location = format_element_name(name, *index) if len(index) == 2 else name
            raise MatpcaError(
                "matpca:NotNumeric",
                f"{location} contains {str(element)[:40]!r}, a {type(element).__name__}; "
                "pass numbers only, with NaN for missing values.",
            )
    return np.array(values).reshape(objects.shape)


def _fits_in_float(number: Any) -> bool:
    return not isinstance(number, int) or abs(number) <= sys.float_info.max


def as_matrix(value: Any, name: str = "X", sparse: bool = False) -> Any:
    """Convert ``value`` to a non-empty 2-D NumPy, Dask or, if ``sparse``, sparse array.

    A vector becomes one column.
    """
    if type(value) is np.ndarray and value.ndim == 2 and value.size and value.dtype.kind == "f":
        return value
    matrix = value if sparse and is_sparse(value) else as_numeric(value, name)
    if matrix.ndim > 2:
        raise MatpcaError(
            "matpca:NotMatrix",
            f"{name} has {matrix.ndim} dimensions; reshape it to 2-D, one observation per row.",
        )
    ensure_not_empty(matrix, name)
    return matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)


def ensure_not_empty(array: Any, name: str) -> None:
    if 0 in array.shape:
        raise MatpcaError(
            "matpca:Empty", f"{name} is empty (shape {array.shape}); pass at least one value."
        )


def as_local_matrix(value: Any, name: str, *, real: bool = True, allow_nan: bool = False) -> Array:
    """Convert ``value`` to an in-memory matrix of finite values, or NaN if ``allow_nan``."""
    if is_dask(value):
        raise MatpcaError("matpca:NeedsMemory", f"{name} must be in memory; pass {name}.compute().")
    matrix: Array = as_matrix(value, name)
    if real:
        ensure_real(matrix, name)
    matrix = matrix.astype(get_result_dtype(matrix.dtype), copy=False)
    is_valid = ~np.isinf(matrix) if allow_nan else np.isfinite(matrix)
    if np.count_nonzero(is_valid) < matrix.size:
        row, column = np.argwhere(~is_valid)[0].tolist()
        raise MatpcaError(
            "matpca:NotFinite",
            f"{format_element_name(name, row, column)} is "
            f"{_format_nonfinite(matrix[row, column])}; replace it with a finite value.",
        )
    return matrix


def _format_nonfinite(value: complex) -> str:
    return "NaN" if np.isnan(value) else "Inf"


def ensure_real(array: Any, name: str) -> None:
    if array.dtype.kind == "c":
        raise MatpcaError("matpca:Complex", f"{name} is complex; pass real values.")


def as_shaped_array(
    validator: OptionValidator,
    name: str,
    value: Any,
    shape: tuple[int, ...],
    labels: Any = None,
    axis_name: str = "row",
) -> Array:
    """Convert an option to a finite float64 array of ``shape``.

    A vector may be a row or a column. If ``value`` has labels, its rows are reordered to match
    ``labels``, which are the labels of X's rows or columns.
    """
    value_labels = None
    if isinstance(value, Mapping) and labels is not None:
        value_labels, value = list(value), list(value.values())
    array = as_numeric(np.asarray(value) if is_dask(value) else value, name)
    if labels is not None and array.ndim:
        if len(shape) == 1 and array.ndim == 2 and len(array) == 1:
            value_labels, array = get_column_labels(value), array.T
        elif value_labels is None:
            value_labels = get_row_labels(value)
        array = array[compute_label_order(validator, name, value_labels, labels, axis_name)]
    array = as_local_matrix(array, name)
    has_shape = (
        array.size == shape[0] and 1 in array.shape if len(shape) == 1 else array.shape == shape
    )
    if not has_shape:
        expected = f"{shape[0]} values" if len(shape) == 1 else "a {}×{} matrix".format(*shape)
        raise validator.make_error(
            f"Bad{name}", "{} is {}×{}; pass {}.".format(name, *array.shape, expected)
        )
    return array.astype(np.float64, copy=False).reshape(shape)


def as_weights(
    validator: OptionValidator,
    name: str,
    value: Any,
    length: int,
    labels: Any = None,
    axis_name: str = "row",
) -> Array:
    weights = as_shaped_array(validator, name, value, (length,), labels, axis_name)
    min_index = weights.argmin()
    if weights[min_index] <= 0:
        raise validator.make_error(
            f"Bad{name}",
            f"{name}[{min_index}] is {weights[min_index]:g}; weights must be positive.",
        )
    return weights
