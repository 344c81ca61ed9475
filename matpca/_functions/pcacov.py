"""MATLAB's ``pcacov``."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, get_real_dtype
from matpca._calling.errors import format_element_name
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import Table, add_result_methods, make_variance_table, pack_outputs
from matpca._kernel.eigen import compute_eigenpairs
from matpca._kernel.scaling import scale_to_unit_magnitude
from matpca._rules import apply_sign_convention, compute_explained_percent

_validator = OptionValidator("pcacov")


@set_public_module
@add_result_methods
class PcacovResult(NamedTuple):
    """The outputs of `pcacov`."""

    coeff: Array
    latent: Array
    explained: Array

    def _iterate_summary_tables(self) -> Iterator[Table]:
        yield make_variance_table(self.latent, self.explained)


def as_symmetric(
    validator: OptionValidator, value: Any, name: str, real: bool
) -> tuple[Array, float, Any]:
    """Return a symmetric double matrix divided by a power of two, that power, and its dtype."""
    matrix = as_local_matrix(value, name, real=real)
    if matrix.shape[0] != matrix.shape[1]:
        raise validator.make_error(
            "NotSquare", "{} is {}×{}; pass a square covariance matrix.".format(name, *matrix.shape)
        )
    is_in_range = matrix.dtype.char == "d" and 1e-30 < np.vdot(matrix, matrix) < 1e30
    scaled, magnitude = (matrix, 1.0) if is_in_range else scale_to_unit_magnitude(matrix)
    adjoint = scaled.conj().T
    # Most inputs are exactly symmetric, which is faster to test.
    if np.count_nonzero(scaled != adjoint) and (
        (asymmetry := np.abs(scaled - adjoint)).max() > 100 * np.finfo(matrix.dtype).eps
    ):
        row, column = divmod(int(asymmetry.argmax()), len(asymmetry))
        raise validator.make_error(
            "NotSymmetric",
            f"{format_element_name(name, row, column)} differs from the transposed element; pass a "
            f"symmetric matrix, such as ({name} + {name}.T) / 2.",
        )
    return scaled, magnitude, matrix.dtype


@overload
def pcacov(V: Any, *, nargout: Literal[1]) -> Array: ...
@overload
def pcacov(V: Any, *, nargout: Literal[2]) -> tuple[Array, ...]: ...
@overload
def pcacov(V: Any, *, nargout: Literal[3] = ...) -> PcacovResult: ...
@overload
def pcacov(V: Any, *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def pcacov(V: Any, *, nargout: int = 3) -> Any:
    """Compute the principal components of a covariance or correlation matrix.

    Parameters
    ----------
    V : (p, p) array_like
        Symmetric and positive semidefinite.
    nargout : int

    Returns
    -------
    coeff : (p, p) array
        With `pca`'s signs.
    latent, explained : (p,) array

    Examples
    --------
    >>> from matpca import pcacov
    >>> pcacov([[2, 1], [1, 2]]).explained
    array([75., 25.])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    covariance, magnitude, dtype = as_symmetric(_validator, V, "V", real=False)
    values, vectors = compute_eigenpairs(covariance, len(covariance))
    if values[-1] < 0 and values[-1] < -10 * len(values) * np.finfo(dtype).eps * values[0]:
        raise _validator.make_error(
            "NotPSD",
            f"V has the eigenvalue {values[-1] * magnitude:.3g}; pass a positive semidefinite "
            "matrix.",
        )
    values = np.maximum(values, 0)
    coeff = apply_sign_convention(vectors, dtype)[0]
    real_dtype = get_real_dtype(dtype)
    latent = (values * magnitude).astype(real_dtype)
    explained = compute_explained_percent(values).astype(real_dtype)
    return pack_outputs(PcacovResult, nargout, coeff.astype(dtype, copy=False), latent, explained)
