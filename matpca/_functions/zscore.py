"""MATLAB's ``zscore``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import (
    Array,
    as_numeric,
    ensure_not_empty,
    get_real_dtype,
    get_result_dtype,
)
from matpca._calling.dimensions import reshape_to_matrix
from matpca._calling.frames import attach_labels
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.moments import compute_moments
from matpca._kernel.scaling import compute_deviations, standardise_columns
from matpca._kernel.sources import as_blocks

_validator = OptionValidator("zscore")


@set_public_module
@add_result_methods
class ZscoreResult(NamedTuple):
    """The outputs of `zscore`."""

    Z: Array
    mu: Array
    sigma: Array


@overload
def zscore(
    X: Any, flag: int | None = ..., dim: Any = ..., *, nargout: Literal[1] = ...
) -> Array: ...
@overload
def zscore(
    X: Any, flag: int | None = ..., dim: Any = ..., *, nargout: Literal[2]
) -> tuple[Array, ...]: ...
@overload
def zscore(
    X: Any, flag: int | None = ..., dim: Any = ..., *, nargout: Literal[3]
) -> ZscoreResult: ...
@overload
def zscore(X: Any, flag: int | None = ..., dim: Any = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def zscore(X: Any, flag: int | None = 0, dim: Any = None, *, nargout: int = 1) -> Any:
    """Standardise to mean 0 and standard deviation 1.

    Parameters
    ----------
    X : array_like
        Of any number of dimensions. A Dask array gives a lazy Z.
    flag : {0, 1}
        Divide by n − 1, or by n.
    dim : int, sequence of int or 'all', optional
        Counted from 1, as in MATLAB. The default is the first that is longer than 1.
    nargout : int
        1 by default, because zscore is used inline.

    Returns
    -------
    Z : array
        Of X's shape. A constant column gives zeros, and one with a NaN gives NaN. It keeps
        a data frame's labels, for `pca` and `PcaResult.project` to match by.
    mu, sigma : array
        In the fewest dimensions for which ``(X - mu) / sigma`` is Z: (p,) by default, and
        (n, 1) along rows.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors.

    Examples
    --------
    >>> from matpca import zscore
    >>> zscore([[1, 10], [2, 10], [3, 10]])
    array([[-1.,  0.],
           [ 0.,  0.],
           [ 1.,  0.]])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    divide_by_n = not is_unset(flag) and _validator.validate_binary_flag("flag", flag)
    array = as_numeric(X, "X")
    ensure_not_empty(array, "X")
    reshaped = reshape_to_matrix(_validator, array, dim)
    name = "X.T" if reshaped.axes == [1] else "X"
    standardised, mu, sigma = compute_standard_scores(
        reshaped.matrix, divide_by_n=divide_by_n, name=name
    )
    standardised = attach_labels(reshaped.restore_shape(standardised), X)
    if nargout == 1:
        return standardised
    return pack_outputs(
        ZscoreResult,
        nargout,
        standardised,
        reshaped.reshape_statistic(mu),
        reshaped.reshape_statistic(sigma),
    )


@np.errstate(all="ignore")
def compute_standard_scores(
    matrix: Any,
    skip_missing: bool = False,
    out: Array | None = None,
    divide_by_n: bool = False,
    name: str = "X",
) -> tuple[Any, Array, Array]:
    """Return Z, mu and sigma of the columns. With ``skip_missing``, a NaN affects only itself."""
    blocks, dtype = as_blocks(matrix, name), get_result_dtype(matrix.dtype)
    moments = compute_moments(blocks, per_column_range=True)
    deviation = compute_deviations(moments, blocks.shape[0], divide_by_n, skip_missing)
    mean = moments.mean
    if moments.complete_count < blocks.shape[0]:
        mean = np.where(np.isnan(deviation), np.nan, mean)
    standardised = standardise_columns(blocks, moments, deviation + (deviation == 0), out)
    sigma = moments.centring.to_data_units(deviation)
    return standardised, mean.astype(dtype), sigma.astype(get_real_dtype(dtype), copy=False)
