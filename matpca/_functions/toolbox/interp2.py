"""MATLAB's ``interp2``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, get_epsilon
from matpca._calling.errors import emit_warning
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator
from matpca._calling.public import set_public_module
from matpca._functions.toolbox.arguments import (
    as_real_array,
    ensure_finite,
    is_vector,
    iterate_slices,
    make_unsupported_error,
)

_validator = OptionValidator("interp2")

_MIN_LENGTH_BY_METHOD = {"linear": 2, "nearest": 2, "cubic": 3, "spline": 4}
_FORMS = "pass (V), (V, k), (V, Xq, Yq) or (X, Y, V, Xq, Yq), then a method and extrapval"

# The y and the x coordinates, in the order of V's axes.
type Coordinates = list[Array]


@set_public_module
@np.errstate(all="ignore")
def interp2(*arguments: Any, method: str | None = None, extrapval: Any = None) -> Array:
    """Interpolate values on a rectangular grid.

    Parameters
    ----------
    *arguments
        ``X, Y, V, Xq, Yq``, where V[i, j] is at (X[j], Y[i]), and X and Y are monotonic vectors or
        their meshgrid. ``V, Xq, Yq`` uses coordinates that count from 1. ``V, k`` halves the
        spacing k times, and ``V`` once. The method and then extrapval may follow. Xq and Yq have
        one shape, or are a row and a column that span a grid.
    method : {'linear', 'nearest', 'cubic', 'spline'}, optional
        'cubic' is cubic convolution. On a nonuniform grid it warns and uses 'spline', which has
        not-a-knot end conditions.
    extrapval : float, optional
        The value outside the grid. By default 'spline' extrapolates, and the others give NaN.

    Returns
    -------
    Vq : array

    Examples
    --------
    >>> from matpca import interp2
    >>> interp2([[0, 0, 16, 0, 0]] * 3, [3.5, 6], [2, 2], "cubic")
    array([ 9., nan])
    """
    arrays, method, fill_value = _split_arguments(arguments, method, extrapval)
    values = arrays[2 if len(arrays) == 5 else 0]
    if values.ndim != 2 or min(values.shape) < _MIN_LENGTH_BY_METHOD[method]:
        remedy = f"pass a matrix with {_MIN_LENGTH_BY_METHOD[method]} or more rows and columns"
        form = f"V of shape {values.shape} with {method!r}"
        raise make_unsupported_error(_validator, form, remedy)
    grid: Coordinates = [np.arange(1.0, length + 1) for length in values.shape]
    if len(arrays) == 5:
        grid = [_read_grid_vector(arrays[1 - axis], values.shape, axis) for axis in (0, 1)]
    if method == "cubic" and not all(map(_is_uniform, grid)):
        emit_warning(
            "matpca:interp2:NonuniformGrid", "'cubic' needs a uniform grid, so 'spline' is used."
        )
        return interp2(*arrays, method="spline", extrapval=fill_value)
    if len(arrays) > 2:
        queries = _pair_queries(*arrays[-2:])
    else:
        queries = _refine_grid(values.shape, arrays[1] if len(arrays) == 2 else 1)
    if method in ("cubic", "spline"):
        ensure_finite(_validator, values, "V")

    descending_axes = tuple(axis for axis in (0, 1) if grid[axis][0] > grid[axis][1])
    result = _interpolate(
        [np.sort(vector).astype(float) for vector in grid],
        np.flip(values, descending_axes).astype(float, copy=False),
        [query.astype(float, copy=False).reshape(-1) for query in queries],
        method,
        fill_value,
    )
    shaped: Array = cast_to_input_precision(result, *arrays).reshape(queries[0].shape)[()]
    return shaped


def _split_arguments(
    arguments: tuple[Any, ...], method: Any, extrapval: Any
) -> tuple[list[Array], str, float | None]:
    """Return the numeric arguments before the method, the method, and extrapval."""
    array_count = next(
        (index for index, value in enumerate(arguments) if isinstance(value, str)), len(arguments)
    )
    options = list(arguments[array_count:])
    if options and method is None:
        method = options.pop(0)
        if options and extrapval is None:
            extrapval = options.pop(0)
    if options or array_count not in (1, 2, 3, 5):
        raise make_unsupported_error(_validator, "this list of arguments", _FORMS)
    names = ("X", "Y", "V", "Xq", "Yq")[-max(array_count, 3) :] if array_count != 2 else ("V", "k")
    arrays = list(map(as_real_array, arguments[:array_count], names, strict=False))
    method = _validator.validate_choice(
        "method", "linear" if method is None else method, tuple(_MIN_LENGTH_BY_METHOD)
    )
    if extrapval is None:
        return arrays, method, None
    if (fill_value := as_real_array(extrapval, "extrapval")).size != 1:
        raise _validator.make_value_error("extrapval", extrapval, "a scalar")
    return arrays, method, float(fill_value.item())


def _read_grid_vector(array: Array, shape: tuple[int, ...], axis: int) -> Array:
    """Return the coordinates along ``axis`` of V, from a vector or a meshgrid."""
    name = "YX"[axis]
    if array.shape == shape and (array == (first := array.take([0], 1 - axis))).all():
        array = first
    if not is_vector(array) or array.size != shape[axis]:
        raise _validator.make_error(
            f"Bad{name}",
            f"{name} has shape {array.shape}, and V {shape}; pass {shape[axis]} coordinates, or "
            "the output of meshgrid.",
        )
    ensure_finite(_validator, array, name)
    vector = array.reshape(-1)
    if not ((vector[1:] > vector[:-1]).all() or (vector[1:] < vector[:-1]).all()):
        raise _validator.make_value_error(name, vector, "strictly monotonic coordinates")
    return vector


def _is_uniform(vector: Array) -> bool:
    """Test for equal spacing, up to the rounding of the coordinates."""
    uniform = np.linspace(float(vector[0]), float(vector[-1]), len(vector))
    tolerance = 8 * get_epsilon(vector.dtype) * np.abs(uniform).max()
    return bool(np.abs(vector - uniform).max() <= tolerance)


def _pair_queries(Xq: Array, Yq: Array) -> Coordinates:
    if Xq.shape == Yq.shape:
        return [Yq, Xq]
    if is_vector(Xq) and is_vector(Yq):
        if Xq.size == 1 or Yq.size == 1:
            if max(Xq.ndim, Yq.ndim) < 2:
                return list(np.broadcast_arrays(Yq, Xq))
            return _span_grid(Yq, Xq)
        if Xq.ndim == Yq.ndim == 2 and (len(Xq) == 1) != (len(Yq) == 1):
            return _span_grid(Yq, Xq)
    raise _validator.make_error(
        "BadQuery",
        f"Xq has shape {Xq.shape}, and Yq {Yq.shape}; pass equal shapes, or a row and a column.",
    )


def _span_grid(y: Array, x: Array) -> Coordinates:
    check_memory_limit("Vq", (y.size, x.size), "pass fewer points", copy_count=3)
    return list(np.broadcast_arrays(y.reshape(-1, 1), x.reshape(1, -1)))


def _refine_grid(shape: tuple[int, ...], k: Any) -> Coordinates:
    factor = 2 ** _validator.validate_integer("k", k, 0, 30)
    row_count, column_count = ((length - 1) * factor + 1 for length in shape)
    check_memory_limit("Vq", (row_count, column_count), "use a smaller k", copy_count=3)
    return _span_grid(1 + np.arange(row_count) / factor, 1 + np.arange(column_count) / factor)


def _interpolate(
    grid: Coordinates, values: Array, queries: Coordinates, method: str, fill_value: float | None
) -> Array:
    """Interpolate at 1-D ``queries`` on an ascending ``grid``."""
    if method == "spline":
        result = _evaluate_spline(grid, values, queries)
    else:
        padded = _pad_edges(_pad_edges(values.T).T) if method == "cubic" else values
        result = _evaluate_local_kernel(grid, np.ascontiguousarray(padded), queries, method)
    if fill_value is not None or method != "spline":
        for vector, query in zip(grid, queries, strict=True):
            is_outside = (query < vector[0]) | (query > vector[-1])
            result[is_outside] = np.nan if fill_value is None else fill_value
    result[np.isnan(queries[0]) | np.isnan(queries[1])] = np.nan
    return result


def _pad_edges(values: Array) -> Array:
    """Add a row at each end, by quadratic extrapolation."""
    first, last = (3 * rows[0] - 3 * rows[1] + rows[2] for rows in (values, values[::-1]))
    return np.vstack([first, values, last])


def _evaluate_spline(grid: Coordinates, values: Array, queries: Coordinates) -> Array:
    from scipy.interpolate import NdBSpline, make_interp_spline

    along_x = make_interp_spline(grid[1], values.T)
    along_y = make_interp_spline(grid[0], along_x.c.T)
    result: Array = NdBSpline((along_y.t, along_x.t), along_y.c, 3)(np.column_stack(queries))
    return result


def _evaluate_local_kernel(
    grid: Coordinates, values: Array, queries: Coordinates, method: str
) -> Array:
    result = np.zeros(len(queries[0]))
    flat_values, row_stride = values.reshape(-1), values.shape[1]
    # Division locates a cell faster than a search, and is exact on a grid of consecutive integers.
    is_uniform = method == "cubic" or all(
        np.array_equal(vector, np.arange(1, len(vector) + 1)) for vector in grid
    )
    for block in iterate_slices(len(result), item_size=2):
        (rows, row_weights), (columns, column_weights) = (
            _compute_taps(vector, query[block], method, is_uniform)
            for vector, query in zip(grid, queries, strict=True)
        )
        corners = rows * row_stride + columns
        for row_offset, row_weight in enumerate(row_weights):
            along_x = np.zeros(len(corners))
            for offset, column_weight in enumerate(column_weights, row_offset * row_stride):
                samples = flat_values[offset:].take(corners, mode="clip")
                samples *= column_weight
                along_x += samples
            along_x *= row_weight
            result[block] += along_x
    if method == "linear" and not np.isfinite(values).all():
        _reject_ambiguous_queries(grid, queries, result)
    return result


def _reject_ambiguous_queries(grid: Coordinates, queries: Coordinates, result: Array) -> None:
    """Raise if a query on a grid line is next to NaN or Inf, which may or may not propagate."""
    is_on_line = np.isin(queries[0], grid[0]) | np.isin(queries[1], grid[1])
    if np.isnan(result[is_on_line]).any():
        form = "a query on a grid line next to NaN or Inf in V"
        raise make_unsupported_error(_validator, form, "replace those values")


def _compute_taps(
    vector: Array, query: Array, method: str, is_uniform: bool
) -> tuple[Array, list[Any]]:
    """Return the first index of each query's samples, and the weights of each of those samples."""
    last_cell = len(vector) - 2
    if is_uniform:
        positions = (query - vector[0]) * ((last_cell + 1) / (vector[-1] - vector[0]))
        cells = np.clip(positions.astype(np.intp), 0, last_cell)
        t = positions - cells
    else:
        cells = np.clip(np.searchsorted(vector, query, side="right") - 1, 0, last_cell)
        t = (query - vector[cells]) / (vector[cells + 1] - vector[cells])
    if method == "nearest":
        return cells + (t >= 0.5), [1]
    s = 1 - t
    if method == "linear":
        return cells, [s, t]
    # Keys' kernel at the offsets 1 + t, t, 1 − t and 2 − t, as a correction to linear weights.
    factor = -0.5 * s * t
    first, last = factor * s, factor * t
    return cells, [first, s - 2 * first + last, t - 2 * last + first, last]
