"""MATLAB's ``std`` and ``var``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_numeric, as_shaped_array, ensure_not_empty
from matpca._calling.dimensions import ReshapedArray, reshape_to_matrix
from matpca._calling.frames import get_labels
from matpca._calling.operands import cast_to_input_precision, format_reshaped_name
from matpca._calling.options import NAN_FLAGS, OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.blocks import Buffers, Totals
from matpca._kernel.moments import compute_moments
from matpca._kernel.sources import as_blocks

_std_validator = OptionValidator("std")
_var_validator = OptionValidator("var")


@set_public_module
@add_result_methods
class StdResult(NamedTuple):
    """The outputs of `std` with ``nargout=2``."""

    S: Array
    M: Array


@set_public_module
@add_result_methods
class VarResult(NamedTuple):
    """The outputs of `var` with ``nargout=2``."""

    V: Array
    M: Array


@overload
def std(
    A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: Literal[1] = 1
) -> Array: ...
@overload
def std(
    A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: Literal[2]
) -> StdResult: ...
@overload
def std(A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={"dim": ("all",), "nanflag": NAN_FLAGS})
def std(A: Any, w: Any = None, dim: Any = None, nanflag: Any = None, *, nargout: int = 1) -> Any:
    """Compute the standard deviation of each column. The second argument is not the axis.

    Parameters
    ----------
    A : array_like
        Of any number of dimensions. It may be a memory map or a Dask array.
    w : 0, 1 or array_like, optional
        Divide by n − 1 (the default), or by n. A vector weights the observations, and is scaled
        to sum to 1.
    dim : int, sequence of int or 'all', optional
        Counted from 1, as in MATLAB. The default is the first that is longer than 1.
    nanflag : {'includenan', 'omitnan'}
    nargout : int

    Returns
    -------
    S : array
        In the fewest dimensions that broadcast against A: (p,) down columns, (n, 1) along rows.
    M : array
        The means, with ``nargout=2``.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors.

    Examples
    --------
    >>> from matpca import std
    >>> std([[4, -5, 1], [2, 3, 5], [-9, 1, 7]]).round(4)
    array([7.    , 4.1633, 3.0551])
    """
    nargout = _std_validator.validate_nargout(nargout, 2)
    return pack_outputs(
        StdResult,
        nargout,
        *_compute_dispersion(_std_validator, A, w, dim, nanflag, nargout, take_sqrt=True),
    )


@overload
def var(
    A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: Literal[1] = 1
) -> Array: ...
@overload
def var(
    A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: Literal[2]
) -> VarResult: ...
@overload
def var(A: Any, w: Any = ..., dim: Any = ..., nanflag: Any = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={"dim": ("all",), "nanflag": NAN_FLAGS})
def var(A: Any, w: Any = None, dim: Any = None, nanflag: Any = None, *, nargout: int = 1) -> Any:
    """Compute the variance of each column. The second argument is not the axis.

    Parameters
    ----------
    A, w, dim, nanflag, nargout
        As in `std`.

    Returns
    -------
    V : array
        Shaped as in `std`.
    M : array
        The means, with ``nargout=2``.

    Examples
    --------
    >>> from matpca import var
    >>> var([[4, -2, 1], [9, 5, 7]], 0, 2)
    array([[9.],
           [4.]])
    """
    nargout = _var_validator.validate_nargout(nargout, 2)
    return pack_outputs(
        VarResult,
        nargout,
        *_compute_dispersion(_var_validator, A, w, dim, nanflag, nargout, take_sqrt=False),
    )


def as_relative_weights(
    validator: OptionValidator,
    name: str,
    value: Any,
    length: int,
    labels: Any,
    axis_name: str = "row",
) -> Array:
    """Convert ``value`` to non-negative weights, scaled so that the largest is 1."""
    weights = as_shaped_array(validator, name, value, (length,), labels, axis_name)
    if weights.min() < 0 or not weights.any():
        raise validator.make_value_error(name, weights.tolist(), "weights of 0 or more, not all 0")
    relative_weights: Array = weights / weights.max()
    return relative_weights


def _read_weight_argument(
    validator: OptionValidator, w: Any, reshaped: ReshapedArray, A: Any
) -> tuple[bool, Array | None]:
    """Return whether to divide by the total weight, and the weight vector or None."""
    if is_unset(w):
        return False, None
    if isinstance(w, int) or np.size(w) == 1:
        remedy = "0, 1 or a vector of weights; the dimension comes third, or as dim="
        return validator.validate_binary_flag(
            "w", w if isinstance(w, int) else np.ravel(w)[0], remedy
        ), None
    if len(reshaped.axes) != 1:
        raise validator.make_error(
            "BadW", "a vector of weights needs a single dimension; pass dim=."
        )
    (axis,) = reshaped.axes
    labels = get_labels(A)[axis] if axis < 2 else None
    return True, as_relative_weights(
        validator, "w", w, len(reshaped.matrix), labels, "column" if axis else "row"
    )


def _sum_present_weights(block: Array, _: Buffers, weights: Array) -> Totals:
    return (weights @ ~np.isnan(block),)


def _compute_dispersion(
    validator: OptionValidator,
    A: Any,
    w: Any,
    dim: Any,
    nanflag: Any,
    nargout: int,
    take_sqrt: bool,
) -> list[Array]:
    omit_nan = validator.validate_nanflag(nanflag)
    array = as_numeric(A, "A")
    ensure_not_empty(array, "A")
    reshaped = reshape_to_matrix(validator, array, dim)
    divide_by_total, weights = _read_weight_argument(validator, w, reshaped, A)
    blocks = as_blocks(reshaped.matrix, format_reshaped_name(reshaped, "A"))
    moments = compute_moments(blocks, weights, per_column_range=True)
    row_count, mean = blocks.shape[0], moments.mean
    if moments.complete_count == row_count:
        total = row_count if weights is None else weights.sum()
        dispersion = moments.sum_squares / (total if divide_by_total else max(total - 1, 1))
    else:
        totals = row_count - moments.missing_counts
        if weights is not None:
            (totals,) = blocks.reduce_blocks(_sum_present_weights, weights)
        dispersion = moments.sum_squares / (
            totals if divide_by_total else np.maximum(totals - 1, 1)
        )
        is_undefined = totals == 0 if omit_nan else moments.missing_counts > 0
        dispersion = np.where(is_undefined, np.nan, dispersion)
        mean = np.where(is_undefined, np.nan, mean)
    to_data_units = moments.centring.to_data_units
    dispersion = to_data_units(np.sqrt(dispersion) if take_sqrt else to_data_units(dispersion))
    return [
        reshaped.reshape_statistic(cast_to_input_precision(output, array))
        for output in (dispersion, mean)[:nargout]
    ]
