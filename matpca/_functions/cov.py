"""MATLAB's ``cov`` and ``corrcoef``."""

from typing import Any, Literal, NamedTuple, TypedDict, Unpack, cast, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, as_numeric
from matpca._calling.frames import compute_label_order, get_row_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.blocks import Blocks
from matpca._kernel.scatter import RowRule, compute_scatter
from matpca._kernel.significance import compute_student_p
from matpca._kernel.sources import as_blocks

_cov_validator = OptionValidator("cov")
_corrcoef_validator = OptionValidator("corrcoef")

_NAN_RULES: dict[str, RowRule] = {
    "includenan": "all",
    "includemissing": "all",
    "omitrows": "complete",
    "partialrows": "pairwise",
}


@set_public_module
@bind_matlab_arguments(flags={"nanflag": tuple(_NAN_RULES)})
def cov(A: Any, B: Any = None, w: Any = None, nanflag: Any = None, *, nargout: int = 1) -> Array:
    """Compute the covariance matrix of the columns, exactly symmetric.

    Parameters
    ----------
    A : (n, p) array_like
        One observation per row; a vector of either orientation is one variable. It may be a
        memory map or a Dask array.
    B : array_like, optional
        A second variable, with as many elements as A. Both are flattened, and C is 2×2.
    w : {0, 1}
        Divide by n − 1, or by n. ``cov(A, 1)`` sets w.
    nanflag : {'includenan', 'omitrows', 'partialrows'}
        Propagate NaN, drop the rows that contain it, or drop them for each pair of columns.
    nargout : int

    Returns
    -------
    C : (p, p) array
        A scalar if A alone is given and is 1-D.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors.

    Examples
    --------
    >>> from matpca import cov
    >>> cov([3, 6, 4], [7, 12, -9]).round(4)
    array([[  2.3333,   6.8333],
           [  6.8333, 120.3333]])
    """
    _cov_validator.validate_nargout(nargout, 1)
    a_array, b_array = as_numeric(A, "A"), _as_optional_numeric(B)
    scalar = b_array.item() if b_array is not None and b_array.size == 1 and is_unset(w) else None
    if scalar is not None and (a_array.size > 1 or scalar in (0, 1)):
        b_array, w = None, scalar
    divide_by_n = not is_unset(w) and _cov_validator.validate_binary_flag("w", w)
    flag = "includenan" if is_unset(nanflag) else nanflag
    rule = _NAN_RULES[_cov_validator.validate_choice("nanflag", flag, tuple(_NAN_RULES))]
    if b_array is None:
        blocks = _as_variable_blocks(a_array, "C")
    else:
        blocks = _stack_two_variables(_cov_validator, a_array, b_array, A, B)
    C = compute_scatter(blocks, rule).to_covariance(divide_by_n)
    return _finalise_output(C, a_array, b_array)


@set_public_module
@add_result_methods
class CorrcoefResult(NamedTuple):
    """The outputs of `corrcoef`."""

    R: Array
    P: Array
    RL: Array
    RU: Array


class _Options(TypedDict, total=False):
    B: Any
    Alpha: float
    Rows: str


@overload
def corrcoef(
    A: Any, *args: Any, nargout: Literal[4] = 4, **options: Unpack[_Options]
) -> CorrcoefResult: ...
@overload
def corrcoef(A: Any, *args: Any, nargout: Literal[1], **options: Unpack[_Options]) -> Array: ...
@overload
def corrcoef(
    A: Any, *args: Any, nargout: Literal[2, 3], **options: Unpack[_Options]
) -> tuple[Any, ...]: ...
@overload
def corrcoef(A: Any, *args: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={})
def corrcoef(
    A: Any, B: Any = None, *pairs: Any, Alpha: float = 0.05, Rows: str = "all", nargout: int = 4
) -> Any:
    """Compute Pearson's correlation matrix of the columns, exactly symmetric.

    Parameters
    ----------
    A : (n, p) array_like
        One observation per row; a vector of either orientation is one variable. It may be a
        memory map or a Dask array.
    B : array_like, optional
        A second variable, with as many elements as A. Both are flattened, and R is 2×2.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Alpha : float
        RL and RU bound a 100·(1 − Alpha)% confidence interval.
    Rows : {'all', 'complete', 'pairwise'}
        Propagate NaN, drop the rows that contain it, or drop them for each pair of columns.
    nargout : int
        Pass 1 where MATLAB has ``R = corrcoef(…)``. Complex data allows no more.

    Returns
    -------
    R : (p, p) array
        NaN for a constant column.
    P : (p, p) array
        The p-values of two-sided t tests, with 1 on the diagonal.
    RL, RU : (p, p) array
        The bounds, by Fisher's transformation; NaN with fewer than four rows.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors.

    Examples
    --------
    >>> from matpca import corrcoef
    >>> R, P = corrcoef([1, 2, 3, 4], [1, 3, 2, 4], nargout=2)
    >>> R.round(4)
    array([[1. , 0.8],
           [0.8, 1. ]])
    """
    validator = _corrcoef_validator
    nargout = validator.validate_nargout(nargout, 4)
    alpha = validator.validate_number(
        "Alpha", Alpha, "a number between 0 and 1", lambda value: 0 < value < 1
    )
    rule = validate_row_rule(validator, Rows)
    a_array, b_array = as_numeric(A, "A"), _as_optional_numeric(B)
    if b_array is None:
        blocks = _as_variable_blocks(a_array, "R")
    else:
        blocks = _stack_two_variables(validator, a_array, b_array, A, B)
        if a_array.size == 1:  # MATLAB reads two scalars as one vector.
            blocks = blocks.transpose()
    if nargout > 1 and blocks.data.dtype.kind == "c":
        raise validator.make_error("ComplexP", "complex data has no p-values; pass nargout=1.")

    scatter = compute_scatter(blocks, rule)
    R = scatter.to_correlation()
    outputs = [R]
    if nargout > 1:
        outputs.append(compute_student_p(R, scatter.counts, "both", symmetric=True))
    if nargout > 2:
        outputs += _compute_confidence_bounds(R, scatter.counts, alpha)
    for output in outputs[1:]:
        np.fill_diagonal(output, R.diagonal())
    return pack_outputs(
        CorrcoefResult, nargout, *(_finalise_output(matrix, a_array, b_array) for matrix in outputs)
    )


def validate_row_rule(validator: OptionValidator, Rows: Any) -> RowRule:
    return cast(RowRule, validator.validate_choice("Rows", Rows, ("all", "complete", "pairwise")))


def _compute_confidence_bounds(R: Array, counts: Any, alpha: float) -> list[Array]:
    from scipy.special import ndtri

    centre = np.arctanh(R)
    half_width = -ndtri(alpha / 2) / np.sqrt(np.where(counts > 3, counts - 3, np.nan))
    return [np.tanh(centre - half_width), np.tanh(centre + half_width)]


def _as_optional_numeric(B: Any) -> Any:
    return None if is_unset(B) else as_numeric(B, "B")


def _as_variable_blocks(array: Any, output_name: str) -> Blocks:
    matrix = as_matrix(array, "A")
    blocks = as_blocks(matrix.T, "A.T") if len(matrix) == 1 else as_blocks(matrix, "A")
    column_count = blocks.shape[1]
    check_memory_limit(
        output_name,
        (column_count, column_count),
        "pass one observation per row, or use pca",
        copy_count=3,
    )
    return blocks


def _stack_two_variables(
    validator: OptionValidator, a_array: Any, b_array: Any, A: Any, B: Any
) -> Blocks:
    if a_array.size != b_array.size:
        raise validator.make_error(
            "UnequalSizes",
            f"A has {a_array.size} elements and B has {b_array.size}; pass as many of each, or use "
            "corr to compare the columns of two matrices.",
        )
    if b_array.ndim:
        b_array = b_array[compute_label_order(validator, "B", get_row_labels(B), get_row_labels(A))]
    # Transposing first gives MATLAB's A(:), which matters when the two shapes differ.
    variables = np.stack([a_array.T.reshape(-1), b_array.T.reshape(-1)]).T
    return as_blocks(as_matrix(variables, "A"), "[A(:) B(:)]")


def _finalise_output(matrix: Array, a_array: Any, b_array: Any) -> Array:
    """Cast ``matrix`` to the inputs' precision, and to a scalar for a single 1-D input."""
    matrix = cast_to_input_precision(matrix, a_array, b_array)
    return cast(Array, matrix[0, 0]) if a_array.ndim < 2 and matrix.size == 1 else matrix
