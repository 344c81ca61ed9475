"""MATLAB's ``prctile`` and ``quantile``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, ensure_real
from matpca._calling.dimensions import reshape_to_matrix
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import as_local_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module

_prctile_validator = OptionValidator("prctile")
_quantile_validator = OptionValidator("quantile")

# Sorted value i of n is at probability (i − offset)/(n + 1 − 2·offset).
_OFFSETS = {"midpoint": 0.5, "exact": 0.5, "inclusive": 1.0, "exclusive": 0.0}


@set_public_module
@bind_matlab_arguments(flags={"dim": ("all",)})
def prctile(
    A: Any, p: Any, dim: Any = None, *pairs: Any, Method: str = "midpoint", nargout: int = 1
) -> Array:
    """Compute percentiles of each column, omitting NaN.

    Parameters
    ----------
    A : array_like
        Real, of any number of dimensions.
    p : float or sequence of float
        Percentages, from 0 to 100.
    dim : int, sequence of int or 'all', optional
        Counted from 1, as in MATLAB. The default is the first that is longer than 1.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Method : {'midpoint', 'exact', 'inclusive', 'exclusive'}
        Sorted value i of n is at (i − ½)/n for the first two, at (i − 1)/(n − 1), or at
        i/(n + 1). Values between are interpolated. MATLAB's 'approximate' is not supported.
    nargout : int

    Returns
    -------
    P : array
        With one entry for each percentage along ``dim``, and 1-D if A is a vector. A single
        percentage gives the shape that `std` gives.

    Examples
    --------
    >>> from matpca import prctile
    >>> prctile([1, 2, 3, 4, 5], [25, 50, 75])
    array([1.75, 3.  , 4.25])
    """
    _prctile_validator.validate_nargout(nargout, 1)
    levels = _validate_levels(_prctile_validator, p, 100, "percentages from 0 to 100")
    return _compute_quantiles_along_dim(_prctile_validator, A, levels, 100, dim, Method)


@set_public_module
@bind_matlab_arguments(flags={"dim": ("all",)})
def quantile(
    A: Any, p: Any, dim: Any = None, *pairs: Any, Method: str = "midpoint", nargout: int = 1
) -> Array:
    """Compute quantiles of each column, omitting NaN.

    Parameters
    ----------
    A, dim, *pairs, Method, nargout
        As in `prctile`.
    p : float, sequence of float or int
        Probabilities from 0 to 1. An integer N above 1 means 1/(N + 1) to N/(N + 1).

    Returns
    -------
    Q : array
        Shaped as in `prctile`.

    Examples
    --------
    >>> from matpca import quantile
    >>> quantile([1, 2, 3, 4, 5], 3)
    array([1.75, 3.  , 4.25])
    """
    validator = _quantile_validator
    validator.validate_nargout(nargout, 1)
    p_array = as_local_array(p, "p")
    if (
        p_array.size == 1
        and p_array.dtype.kind != "c"
        and p_array.item() > 1
        and p_array.item() % 1 == 0
    ):
        quantile_count = validator.validate_integer("p", p_array, 2)
        check_memory_limit("Q", (quantile_count, 1), "ask for fewer quantiles", copy_count=8)
        return _compute_quantiles_along_dim(
            validator, A, np.arange(1.0, quantile_count + 1), quantile_count + 1, dim, Method
        )
    levels = _validate_levels(validator, p_array, 1, "probabilities from 0 to 1, or one integer")
    return _compute_quantiles_along_dim(validator, A, levels, 1, dim, Method)


def _validate_levels(validator: OptionValidator, p: Any, denominator: int, remedy: str) -> Array:
    levels = as_local_array(p, "p")
    ensure_real(levels, "p")
    if (
        levels.size != max(levels.shape, default=1)
        or not 0 <= levels.min() <= levels.max() <= denominator
    ):
        raise validator.make_value_error("p", p, f"a scalar or vector of {remedy}")
    return levels.astype(float).reshape(-1)


def _compute_quantiles_along_dim(
    validator: OptionValidator, A: Any, levels: Array, denominator: int, dim: Any, method: Any
) -> Array:
    offset = _OFFSETS[validator.validate_choice("Method", method, tuple(_OFFSETS))]
    array = as_local_array(A, "A")
    ensure_real(array, "A")
    reshaped = reshape_to_matrix(validator, array, dim)
    quantiles = cast_to_input_precision(
        compute_column_quantiles(reshaped.matrix, levels, denominator, offset), array
    )
    shaped: Array
    if len(levels) == 1:
        shaped = reshaped.reshape_statistic(quantiles[0])
    elif quantiles.shape[1] == 1:
        shaped = quantiles[:, 0]
    elif reshaped.axes:
        output_shape = [
            1 if axis in reshaped.axes else size for axis, size in enumerate(array.shape)
        ]
        output_shape[reshaped.axes[0]] = len(levels)
        shaped = reshaped._replace(shape=tuple(output_shape)).restore_shape(quantiles)
    else:  # dim is past the last dimension.
        shaped = quantiles.T.reshape(*array.shape, len(levels))
    return shaped


def compute_column_quantiles(
    matrix: Array, levels: Array, denominator: int, offset: float = 0.5
) -> Array:
    """Return one row of quantiles for each probability ``levels / denominator``, omitting NaN.

    ``np.nanquantile`` agrees on finite data, but loops over the columns, and returns NaN if an Inf
    is adjacent to the requested value.
    """
    ordered = matrix.T.copy()
    ordered.sort()  # NaN goes last.
    counts: Any = len(matrix)
    if np.isnan(ordered[:, -1]).any():
        counts = np.maximum(counts - np.isnan(ordered).sum(axis=1), 1)
    ranks = levels[:, None] * (counts + 1 - 2 * offset) / denominator + (offset - 1)
    ranks = np.minimum(np.maximum(ranks, 0), counts - 1)
    lower_indices, column_indices = ranks.astype(int), np.arange(len(ordered))
    fraction = ranks - lower_indices
    low = ordered[column_indices, lower_indices]
    high = ordered[column_indices, lower_indices + (fraction > 0)]
    quantiles: Array = np.where(low == high, low, (1 - fraction) * low + fraction * high)
    return quantiles
