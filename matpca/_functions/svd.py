"""MATLAB's ``svd``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.eig import OUTPUT_FORMS, is_vector_form

_validator = OptionValidator("svd")


@set_public_module
@add_result_methods
class SvdResult(NamedTuple):
    """The outputs of `svd`."""

    U: Array
    S: Array
    V: Array


@overload
def svd(
    A: Any, econ: Any = ..., outputForm: str = ..., *, nargout: Literal[3] = 3
) -> SvdResult: ...
@overload
def svd(A: Any, econ: Any = ..., outputForm: str = ..., *, nargout: Literal[1]) -> Array: ...
@overload
def svd(
    A: Any, econ: Any = ..., outputForm: str = ..., *, nargout: Literal[2]
) -> tuple[Any, ...]: ...
@overload
def svd(A: Any, econ: Any = ..., outputForm: str = ..., *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={"econ": ("econ", "0"), "outputForm": OUTPUT_FORMS})
def svd(A: Any, econ: Any = None, outputForm: str | None = None, *, nargout: int = 3) -> Any:
    """Compute the SVD A = U·S·Vᴴ. Unlike NumPy's, V is not transposed.

    Parameters
    ----------
    A : (m, n) array_like
        Finite, real or complex. A 1-D array is a column.
    econ : {'econ', 0}, optional
        'econ' keeps min(m, n) columns of U and V. 0 does so only if A is tall.
    outputForm : {'vector', 'matrix'}, optional
        Of S. By default a vector if it is the only output, else a matrix.
    nargout : int
        1 gives the singular values alone.

    Returns
    -------
    U : (m, m) array
    S : (m, n) array
        The singular values, descending along the diagonal.
    V : (n, n) array

    Examples
    --------
    >>> from matpca import svd
    >>> U, S, V = svd([[1, 2], [3, 4], [5, 6], [7, 8]], "econ")
    >>> V.round(4)
    array([[-0.6414,  0.7672],
           [-0.7672, -0.6414]])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    as_vector = is_vector_form(_validator, outputForm, nargout)
    matrix = as_local_matrix(A, "A", real=False)
    row_count, column_count = matrix.shape
    is_economy = _is_economy_size(econ, row_count > column_count)
    if nargout == 1:
        values = np.linalg.svd(matrix, compute_uv=False)
    else:
        if not is_economy:
            max_dimension = max(row_count, column_count)
            check_memory_limit(
                "U" if row_count > column_count else "V",
                (max_dimension, max_dimension),
                "pass 'econ'",
                copy_count=2,
            )
        U, values, V_transposed = np.linalg.svd(matrix, full_matrices=not is_economy)
    S = values
    if not as_vector:
        S = np.zeros((len(values),) * 2 if is_economy else matrix.shape, values.dtype)
        np.fill_diagonal(S, values)
    return S if nargout == 1 else pack_outputs(SvdResult, nargout, U, S, V_transposed.T.conj())


def _is_economy_size(econ: Any, is_tall: bool) -> bool:
    if is_unset(econ):
        return False
    if isinstance(econ, str):
        return _validator.validate_choice("econ", econ, ("econ", "0")) == "econ" or is_tall
    _validator.validate_number("econ", econ, "'econ' or 0", lambda number: number == 0)
    return is_tall
