"""Arrays of any shape, and secondary operands whose shape must agree with the first."""

from typing import Any

import numpy as np

from matpca._calling.arrays import (
    Array,
    as_matrix,
    as_numeric,
    ensure_not_empty,
    is_dask,
    is_single,
)
from matpca._calling.dimensions import ReshapedArray
from matpca._calling.errors import MatpcaError
from matpca._calling.frames import compute_label_order, get_column_labels, get_row_labels
from matpca._calling.options import OptionValidator


def as_local_array(value: Any, name: str) -> Array:
    """Convert ``value`` to a non-empty in-memory array with any number of dimensions."""
    array: Array = as_numeric(value, name)
    if is_dask(array):
        raise MatpcaError("matpca:NeedsMemory", f"{name} must be in memory; pass {name}.compute().")
    ensure_not_empty(array, name)
    return array


def as_paired_array(validator: OptionValidator, X: Any, row_count: int, Y: Any) -> Array:
    """Convert Y to a vector or matrix with X's ``row_count`` rows, matched by label if possible."""
    array = as_local_array(Y, "Y")
    y_row_count, y_column_count = as_matrix(array, "Y").shape
    if y_row_count != row_count:
        remedy = (
            "pass Y.T" if y_column_count == row_count else "pass one row of each per observation"
        )
        raise validator.make_error(
            "UnequalRows", f"X has {row_count} rows and Y has {y_row_count}; {remedy}."
        )
    if array.ndim == 0:
        return array.reshape(1)
    ordered: Array = array[
        compute_label_order(validator, "Y", get_row_labels(Y), get_row_labels(X))
    ]
    return ordered


def cast_to_input_precision(result: Array, *inputs: Any) -> Array:
    """Cast ``result`` to single precision if any input is single, as in MATLAB. Skip None."""
    for array in inputs:
        if array is not None and is_single(array.dtype):
            return result.astype(
                np.complex64 if result.dtype.kind == "c" else np.float32, copy=False
            )
    return result


def format_reshaped_name(reshaped: ReshapedArray, name: str) -> str:
    """Return the name of a reshaped array for error messages, so that their indices are valid."""
    if len(reshaped.shape) < 2 or (len(reshaped.shape) == 2 and reshaped.axes == [0]):
        return name
    return f"{name}.T" if len(reshaped.shape) == 2 and reshaped.axes == [1] else f"reshaped {name}"


def as_broadcast_operand(
    validator: OptionValidator, name: str, value: Any, array: Array, source: Any
) -> Array:
    """Convert ``value`` to an array that broadcasts to ``array``, which came from ``source``.

    If both have column labels, they are matched by label.
    """
    values = as_local_array(value, name)
    if array.ndim == 2 and values.shape in (array.shape[1:], (1, array.shape[1])):
        labels = get_row_labels(value) if values.ndim == 1 else get_column_labels(value)
        values = values[
            ..., compute_label_order(validator, name, labels, get_column_labels(source), "column")
        ]
    elif values.ndim > array.ndim:  # MATLAB's vectors and scalars have two dimensions.
        values = values.squeeze()
    elif 1 < values.ndim < array.ndim:  # MATLAB leaves out trailing dimensions of length 1.
        values = values.reshape(values.shape + (1,) * (array.ndim - values.ndim))
    length_pairs = zip(values.shape[::-1], array.shape[::-1], strict=False)
    if values.ndim > array.ndim or any(
        length not in (1, array_length) for length, array_length in length_pairs
    ):
        raise validator.make_error(
            f"Bad{name[0].upper()}{name[1:]}",
            f"{name} has shape {values.shape}, which does not broadcast to A's {array.shape}; pass "
            "a scalar, one value for each column, or a column with one for each row.",
        )
    return values.astype(np.result_type(values, np.float64), copy=False)
