"""MATLAB's ``princomp``."""

from typing import Any, Literal, NamedTuple, overload

from matpca._calling.arrays import Array
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods
from matpca._functions.model import ComponentModel
from matpca._functions.pca import pca

_validator = OptionValidator("princomp")


class _Outputs(NamedTuple):
    coeff: Array
    score: Array
    latent: Array
    tsquared: Array


@set_public_module
@add_result_methods
class PrincompResult(ComponentModel, _Outputs):
    """The outputs of `princomp`, with the methods of `pca`'s."""


@overload
def princomp(X: Any, econ: str | int | None = ..., *, nargout: Literal[1]) -> Array: ...
@overload
def princomp(
    X: Any, econ: str | int | None = ..., *, nargout: Literal[2, 3]
) -> tuple[Array, ...]: ...
@overload
def princomp(
    X: Any, econ: str | int | None = ..., *, nargout: Literal[4] = ...
) -> PrincompResult: ...
@overload
def princomp(X: Any, econ: str | int | None = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def princomp(X: Any, econ: str | int | None = None, *, nargout: int = 4) -> Any:
    """Return the first four outputs of ``pca(X, Economy=False)``.

    Parameters
    ----------
    X : (n, p) array_like
    econ : 'econ' or 0, optional
        Return only the components that the degrees of freedom allow.
    nargout : int

    Returns
    -------
    coeff : (p, p) array
    score : (n, p) array
    latent : (p,) array
    tsquared : (n,) array

    Notes
    -----
    Differences from MATLAB: none from its late releases. Old ones had no sign rule.

    Examples
    --------
    >>> from matpca import princomp
    >>> wide = [[1, 2, 3, 4], [2, 1, 0, 7], [5, 5, 1, 1]]
    >>> princomp(wide).coeff.shape, princomp(wide, "econ").coeff.shape
    ((4, 4), (4, 2))
    """
    nargout = _validator.validate_nargout(nargout, 4)
    if isinstance(econ, str):
        _validator.validate_choice("econ", econ, ["econ"])
    elif not is_unset(econ):
        _validator.validate_number("econ", econ, "'econ' or 0", lambda number: number == 0)
    if nargout < 4:
        return pca(X, Economy=not is_unset(econ), nargout=nargout)
    pca_result = pca(X, Economy=not is_unset(econ))
    result = PrincompResult(*pca_result[:4])
    result._metadata = pca_result._metadata._replace(
        mean=pca_result.mu, explained=pca_result.explained
    )
    return result
