"""MATLAB's ``dim``: reshape an array to a matrix whose columns run along the selected axes."""

import math
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.options import OptionValidator, is_unset


def resolve_axes(validator: OptionValidator, shape: tuple[int, ...], dim: Any) -> list[int]:
    """Convert ``dim`` (1-based, a sequence, 'all' or unset) to NumPy axes."""
    if is_unset(dim):
        return [axis for axis, length in enumerate(shape) if length > 1][:1] or [0][: len(shape)]
    if isinstance(dim, str):
        validator.validate_choice("dim", dim, ["all"])
        return list(range(len(shape)))
    is_sequence = isinstance(dim, list | tuple) or (isinstance(dim, np.ndarray) and dim.ndim > 0)
    dims = np.ravel(dim) if isinstance(dim, np.ndarray) else dim
    axes = {
        validator.validate_integer("dim", item, 1) - 1 for item in (dims if is_sequence else [dim])
    }
    # In MATLAB, every dimension after the last has length 1.
    return sorted(axis for axis in axes if axis < len(shape))


class ReshapedArray(NamedTuple):
    """An array of ``shape`` as a matrix, with one column for each slice along ``axes``."""

    matrix: Any
    shape: tuple[int, ...]
    axes: list[int]

    def restore_shape(self, matrix: Any) -> Any:
        """Reshape a matrix with the layout of ``self.matrix`` to the original shape."""
        if _is_matrix_by_columns(self.shape, self.axes):
            return matrix
        order = _get_axis_order(self.shape, self.axes)
        transposed = matrix.reshape([self.shape[axis] for axis in order])
        return transposed.transpose(np.argsort(order).tolist())

    def reshape_statistic(self, values: Any) -> Any:
        """Reshape one value per column to the fewest dimensions that broadcast to ``shape``."""
        if _is_matrix_by_columns(self.shape, self.axes):
            return values
        shape: list[int] = []
        for axis, length in enumerate(self.shape):
            if axis not in self.axes:
                shape.append(length)
            elif math.prod(shape) > 1:
                shape.append(1)
        return values.reshape(shape)[()]


def _is_matrix_by_columns(shape: tuple[int, ...], axes: list[int]) -> bool:
    return len(shape) == 2 and axes == [0]


def _get_axis_order(shape: tuple[int, ...], axes: list[int]) -> list[int]:
    return [*axes, *(axis for axis in range(len(shape)) if axis not in axes)]


def reshape_to_matrix(validator: OptionValidator, array: Any, dim: Any) -> ReshapedArray:
    """Reshape a NumPy or Dask array to a matrix whose columns run along ``dim``."""
    shape = array.shape
    axes = resolve_axes(validator, shape, dim)
    if _is_matrix_by_columns(shape, axes):
        return ReshapedArray(array, shape, axes)
    transposed = array.transpose(_get_axis_order(shape, axes))
    row_count = math.prod(transposed.shape[: len(axes)])
    column_count = math.prod(transposed.shape[len(axes) :])
    return ReshapedArray(transposed.reshape(row_count, column_count), shape, axes)
