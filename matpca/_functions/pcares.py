"""MATLAB's ``pcares``."""

from typing import Any, Literal, NamedTuple, overload

from matpca._calling.arrays import Array, as_matrix
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.components import compute_reconstruction
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import PcaSpec

_validator = OptionValidator("pcares")


@set_public_module
@add_result_methods
class PcaresResult(NamedTuple):
    """The outputs of `pcares`."""

    residuals: Array
    reconstructed: Array


@overload
def pcares(X: Any, ndim: int, *, nargout: Literal[1]) -> Array: ...
@overload
def pcares(X: Any, ndim: int, *, nargout: Literal[2] = ...) -> PcaresResult: ...
@overload
def pcares(X: Any, ndim: int, *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def pcares(X: Any, ndim: int, *, nargout: int = 2) -> Any:
    """Compute the residuals and the reconstruction of X from ``ndim`` principal components.

    Parameters
    ----------
    X : (n, p) array_like
        Rows that have a NaN are excluded from the fit, and returned as NaN.
    ndim : int
        From 0 to p.
    nargout : int

    Returns
    -------
    residuals, reconstructed : (n, p) array
        They sum to X; the mean is in ``reconstructed``.

    Examples
    --------
    >>> from matpca import datasets, pcares
    >>> pcares(datasets.hald(), 1).residuals[0].round(4)
    array([ 2.035 ,  2.8304, -6.8378,  3.0879])
    """
    nargout = _validator.validate_nargout(nargout, 2)
    blocks = as_blocks(as_matrix(X))
    column_count = blocks.shape[1]
    component_count = _validator.validate_integer(
        "ndim", ndim, 0, column_count, f"X has {column_count} columns"
    )
    decomposition = compute_decomposition(blocks, PcaSpec(leading_count=max(component_count, 1)))
    component_count = min(component_count, len(decomposition.variances))
    reconstructed, residuals = compute_reconstruction(
        decomposition, component_count, with_mean=True, with_residuals=True
    )
    return pack_outputs(PcaresResult, nargout, residuals, reconstructed)
