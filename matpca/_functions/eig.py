"""MATLAB's ``eig``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, first_outputs, pack_outputs
from matpca._kernel.tridiagonal import compute_signed_eigh, get_lapack_function

_validator = OptionValidator("eig")

_BALANCING = ("balance", "nobalance")
_ALGORITHMS = ("chol", "qz")
OUTPUT_FORMS = ("vector", "matrix")


@set_public_module
@add_result_methods
class EigResult(NamedTuple):
    """The outputs of `eig`."""

    V: Array
    D: Array


@overload
def eig(
    A: Any,
    B: Any = ...,
    balanceOption: str = ...,
    algorithm: str = ...,
    outputForm: str = ...,
    *,
    nargout: Literal[2] = 2,
) -> EigResult: ...
@overload
def eig(
    A: Any,
    B: Any = ...,
    balanceOption: str = ...,
    algorithm: str = ...,
    outputForm: str = ...,
    *,
    nargout: Literal[1],
) -> Array: ...
@overload
def eig(
    A: Any,
    B: Any = ...,
    balanceOption: str = ...,
    algorithm: str = ...,
    outputForm: str = ...,
    *,
    nargout: Literal[3],
) -> tuple[Any, ...]: ...
@overload
def eig(
    A: Any,
    B: Any = ...,
    balanceOption: str = ...,
    algorithm: str = ...,
    outputForm: str = ...,
    *,
    nargout: int,
) -> Any: ...
@set_public_module
@bind_matlab_arguments(
    flags={"balanceOption": _BALANCING, "algorithm": _ALGORITHMS, "outputForm": OUTPUT_FORMS}
)
def eig(
    A: Any,
    B: Any = None,
    balanceOption: str = "balance",
    algorithm: str = "chol",
    outputForm: str | None = None,
    *,
    nargout: int = 2,
) -> Any:
    """Compute eigenvectors and eigenvalues, with MATLAB's order and signs.

    Parameters
    ----------
    A : (p, p) array_like
        Finite, real or complex. If it is exactly symmetric (Hermitian), the eigenvalues are real
        and ascending. Otherwise they are unsorted, and may be complex.
    B : (p, p) array_like, optional
        Solve A·V = B·V·D.
    balanceOption : {'balance', 'nobalance'}
        'nobalance' is supported for symmetric A alone, where it changes nothing.
    algorithm : {'chol', 'qz'}
        With B. 'chol' applies if A is symmetric and B is symmetric and positive definite.
    outputForm : {'vector', 'matrix'}, optional
        Of the eigenvalues. By default a vector if they are the only output, else a matrix.
    nargout : int
        1 gives the eigenvalues alone. 3 gives V, D and the left eigenvectors W.

    Returns
    -------
    V : (p, p) array
        Eigenvectors, as columns of length 1. With B, 'chol' makes Vᴴ·B·V the identity, and 'qz'
        gives each column a largest entry of magnitude 1.
    D : (p, p) array
        The eigenvalues, on the diagonal.

    Notes
    -----
    The vectors of repeated or null eigenvalues depend on rounding, as in MATLAB.

    Examples
    --------
    >>> from matpca import eig
    >>> V, D = eig([[3, -1], [-1, 3]])
    >>> V.round(4)
    array([[-0.7071, -0.7071],
           [-0.7071,  0.7071]])
    >>> eig([[3, -1], [-1, 3]], nargout=1)
    array([2., 4.])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    balance = _validator.validate_choice("balanceOption", balanceOption, _BALANCING) == "balance"
    try_cholesky = _validator.validate_choice("algorithm", algorithm, _ALGORITHMS) == "chol"
    as_vector = is_vector_form(_validator, outputForm, nargout)
    matrix = _as_square(A, "A")
    if not is_unset(B):
        values, *vectors = _solve_generalised(matrix, _as_square(B, "B"), try_cholesky, nargout)
    elif _is_hermitian(matrix):
        values, *vectors = _solve_hermitian(matrix, nargout)
    elif balance:
        values, *vectors = _solve_general(matrix, nargout)
    else:
        raise _validator.make_value_error(
            "balanceOption", balanceOption, "'balance'", "A is not symmetric"
        )
    D = values if as_vector else np.diag(values)
    if nargout == 3:
        return first_outputs(("V", "D", "W"), (vectors[0], D, vectors[1]))
    return D if nargout == 1 else pack_outputs(EigResult, nargout, vectors[0], D)


def is_vector_form(validator: OptionValidator, form: Any, nargout: int) -> bool:
    """Test whether eigenvalues or singular values are returned as a vector."""
    return (
        nargout == 1
        if is_unset(form)
        else validator.validate_choice("outputForm", form, OUTPUT_FORMS) == "vector"
    )


def _as_square(value: Any, name: str) -> Array:
    matrix = as_local_matrix(value, name, real=False)
    if matrix.shape[0] != matrix.shape[1]:
        raise _validator.make_error(
            "NotSquare",
            "{} is {}×{}; pass a square matrix, such as cov({}).".format(name, *matrix.shape, name),
        )
    return _drop_zero_imaginary(matrix)


def _drop_zero_imaginary(array: Array) -> Array:
    """Drop an imaginary part that is zero everywhere, as MATLAB does."""
    return array.real if array.dtype.kind == "c" and not array.imag.any() else array


def _is_hermitian(matrix: Array) -> bool:
    return bool((matrix == matrix.T.conj()).all())


# Each solver returns the eigenvalues, followed by V and W as far as nargout requires.


def _solve_hermitian(matrix: Array, nargout: int) -> tuple[Array, ...]:
    if nargout == 1:
        return (np.linalg.eigvalsh(matrix, "U"),)
    values, vectors = compute_signed_eigh(matrix)
    return (values, vectors) if nargout == 2 else (values, vectors, vectors.copy())


def _solve_general(matrix: Array, nargout: int) -> tuple[Array, ...]:
    outputs: tuple[Array, ...]
    if nargout == 1:
        outputs = (np.linalg.eigvals(matrix),)
    elif nargout == 2:
        outputs = tuple(np.linalg.eig(matrix))
    else:
        outputs = _solve_left_and_right(matrix, None)
    return tuple(map(_drop_zero_imaginary, outputs))


def _solve_left_and_right(A: Array, B: Array | None) -> tuple[Array, Array, Array]:
    from scipy import linalg

    outputs: Any = linalg.eig(A, B, left=True, check_finite=False)
    values, left, right = outputs
    return values, right, left


def _solve_generalised(A: Array, B: Array, try_cholesky: bool, nargout: int) -> tuple[Array, ...]:
    from scipy import linalg

    if A.shape != B.shape:
        raise _validator.make_error(
            "UnequalSizes", f"A has {len(A)} rows and B has {len(B)}; pass matrices of one size."
        )
    A, B = cast_to_input_precision(A, B), cast_to_input_precision(B, A)
    if try_cholesky and _is_hermitian(A) and _is_hermitian(B):
        dtype = np.result_type(A, B)
        cholesky_factor, indefinite = get_lapack_function("potrf", dtype)(B)
        reduce = get_lapack_function("hegst" if dtype.kind == "c" else "sygst", dtype)
        if not indefinite:
            values, *vectors = _solve_hermitian(reduce(A, cholesky_factor)[0], nargout)
            return values, *(linalg.solve_triangular(cholesky_factor, basis) for basis in vectors)
    if nargout == 1:
        return (_drop_zero_imaginary(linalg.eigvals(A, B, check_finite=False)),)
    values, right, left = _solve_left_and_right(A, B)
    # SciPy gives the vectors length 1; MATLAB keeps LAPACK's scale.
    scaled = (basis / (abs(basis.real) + abs(basis.imag)).max(axis=0) for basis in (right, left))
    return tuple(map(_drop_zero_imaginary, (values, *scaled)))[:nargout]
