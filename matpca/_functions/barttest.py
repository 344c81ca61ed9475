"""MATLAB's ``barttest``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, get_real_dtype
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.full_rank import decompose_full_rank
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import PcaSpec

_validator = OptionValidator("barttest")


@set_public_module
@add_result_methods
class BarttestResult(NamedTuple):
    """The outputs of `barttest`."""

    ndim: int
    prob: Array
    chisquare: Array


@overload
def barttest(X: Any, alpha: float = ..., *, nargout: Literal[1]) -> int: ...
@overload
def barttest(X: Any, alpha: float = ..., *, nargout: Literal[2]) -> tuple[int, Array]: ...
@overload
def barttest(X: Any, alpha: float = ..., *, nargout: Literal[3] = ...) -> BarttestResult: ...
@overload
def barttest(X: Any, alpha: float = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def barttest(X: Any, alpha: float = 0.05, *, nargout: int = 3) -> Any:
    """Estimate by Bartlett's test how many components precede those of equal variance.

    Parameters
    ----------
    X : (n, p) array_like
        With more rows than columns, at least two columns, and no NaN.
    alpha : float
        The significance level.
    nargout : int

    Returns
    -------
    ndim : int
        The number of tests rejected before the first that is accepted.
    prob, chisquare : (p − 1,) array
        For the equality of the last p, p − 1, …, 2 variances.

    Examples
    --------
    >>> from matpca import barttest, datasets
    >>> barttest(datasets.hald()).chisquare.round(2)
    array([101.86,  54.77,  31.31])
    """
    from scipy.special import chdtrc

    nargout = _validator.validate_nargout(nargout, 3)
    significance = 0.05
    if not is_unset(alpha):
        significance = _validator.validate_number(
            "alpha", alpha, "a level between 0 and 1", lambda v: 0 < v < 1
        )
    blocks = as_blocks(as_matrix(X))
    if blocks.shape[1] < 2:
        raise _validator.make_error("TooFewColumns", "X has one column; pass at least two.")
    decomposition, _ = decompose_full_rank(
        _validator, blocks, PcaSpec(missing_value_remedy="drop that row")
    )
    if decomposition.variances[-1] <= 1e-24 * decomposition.variances[0]:
        raise _validator.make_error(
            "Singular",
            "the smallest variance of X is below the rounding error; rescale its columns.",
        )
    ascending = decomposition.variances[::-1] / decomposition.variances[-1]
    tested_counts = np.arange(1, len(ascending) + 1)
    log_ratios = tested_counts * np.log(np.cumsum(ascending) / tested_counts) - np.cumsum(
        np.log(ascending)
    )
    chisquare = np.maximum(decomposition.dof * log_ratios[:0:-1], 0)
    tested_counts = tested_counts[:0:-1]
    prob = chdtrc((tested_counts - 1) * (tested_counts + 2) / 2, chisquare)
    ndim = int(np.cumprod(prob <= significance).sum())
    dtype = get_real_dtype(blocks.data.dtype)
    return pack_outputs(BarttestResult, nargout, ndim, prob.astype(dtype), chisquare.astype(dtype))
