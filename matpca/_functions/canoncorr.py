"""MATLAB's ``canoncorr``."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.errors import emit_warning
from matpca._calling.operands import as_paired_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.moments import centre_block

_validator = OptionValidator("canoncorr")


@set_public_module
class CanoncorrStats(NamedTuple):
    """`canoncorr`'s stats. Entry k tests that the correlations after the first k are all zero.

    F is Rao's, on df1 and df2 degrees of freedom. chisq is Bartlett's, with Lawley's correction.
    dfe and p are older names for df1 and pChisq.
    """

    Wilks: Array
    df1: Array
    df2: Array
    F: Array
    pF: Array
    chisq: Array
    pChisq: Array
    dfe: Array
    p: Array


@set_public_module
@add_result_methods
class CanoncorrResult(NamedTuple):
    """The outputs of `canoncorr`."""

    A: Array
    B: Array
    r: Array
    U: Array
    V: Array
    stats: CanoncorrStats


@overload
def canoncorr(X: Any, Y: Any, *, nargout: Literal[6] = 6) -> CanoncorrResult: ...
@overload
def canoncorr(X: Any, Y: Any, *, nargout: Literal[1]) -> Array: ...
@overload
def canoncorr(X: Any, Y: Any, *, nargout: Literal[2, 3, 4, 5]) -> tuple[Any, ...]: ...
@overload
def canoncorr(X: Any, Y: Any, *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def canoncorr(X: Any, Y: Any, *, nargout: int = 6) -> Any:
    """Find the linear combinations of X's and of Y's columns with maximum correlation.

    Parameters
    ----------
    X : (n, p) array_like
    Y : (n, q) array_like
        Both real and finite. Dependent columns give a warning, and rows of zeros in A or B.
    nargout : int

    Returns
    -------
    A : (p, d) array
    B : (q, d) array
        The coefficients, where d is the smaller of the two ranks.
    r : (d,) array
        The canonical correlations, descending.
    U, V : (n, d) array
        The centred X times A, and Y times B. Each has identity covariance.
    stats : CanoncorrStats
        Wilks, df1, df2, F, pF, chisq and pChisq.

    Examples
    --------
    >>> from matpca import canoncorr, datasets
    >>> X = datasets.hald()
    >>> canoncorr(X[:, :2], X[:, 2:]).r.round(3)
    array([0.998, 0.79 ])
    """
    nargout = _validator.validate_nargout(nargout, 6)
    x_matrix = as_local_matrix(X, "X")
    row_count = len(x_matrix)
    y_matrix = as_local_matrix(as_paired_array(_validator, X, row_count, Y), "Y")
    if row_count < 2:
        raise _validator.make_error("TooFewRows", "X has one row; pass at least two observations.")
    x, y = _factorise_centred(x_matrix, "X"), _factorise_centred(y_matrix, "Y")
    left, r, right = np.linalg.svd(x.basis.T @ y.basis, full_matrices=False)
    left, r, right = left * np.sqrt(row_count - 1), r.clip(max=1), right.T * np.sqrt(row_count - 1)
    outputs = [x.solve_coefficients(left), y.solve_coefficients(right), r]
    if nargout > 3:
        outputs += [x.basis @ left, y.basis @ right]
    statistics = (
        _compute_test_statistics(r, row_count, len(left), len(right)) if nargout > 5 else []
    )
    outputs, statistics = (
        [cast_to_input_precision(output, x_matrix, y_matrix) for output in group]
        for group in (outputs, statistics)
    )
    return pack_outputs(
        CanoncorrResult, nargout, *outputs, CanoncorrStats(*statistics) if statistics else None
    )


class _PivotedQr(NamedTuple):
    """A pivoted QR factorisation of the independent centred columns: ``basis @ r_factor``."""

    basis: Array
    r_factor: Array
    pivots: Array

    def solve_coefficients(self, combinations: Array) -> Array:
        """Return the column weights that give these ``combinations`` of the basis."""
        from scipy.linalg import solve_triangular

        weights = np.zeros((len(self.pivots), combinations.shape[1]))
        independent = self.pivots[: len(self.r_factor)]
        weights[independent] = solve_triangular(self.r_factor, combinations, check_finite=False)
        return weights


def _factorise_centred(matrix: Array, name: str) -> _PivotedQr:
    from scipy.linalg import qr

    centred = centre_block(matrix)[0]
    basis, r_factor, pivots = qr(
        centred, overwrite_a=True, mode="economic", pivoting=True, check_finite=False
    )
    magnitudes = np.abs(r_factor.diagonal())
    tolerance = np.spacing(magnitudes[0].astype(matrix.dtype)) * max(matrix.shape)
    rank = min(int(np.count_nonzero(magnitudes > tolerance)), len(matrix) - 1)
    if rank == 0:
        raise _validator.make_error(
            "Constant", f"every column of {name} is constant; pass one that varies."
        )
    if rank < matrix.shape[1]:
        emit_warning(
            "matpca:canoncorr:NotFullRank",
            f"{name} has {matrix.shape[1]} columns but rank {rank}; the dependent ones get "
            "coefficients of zero.",
        )
    return _PivotedQr(basis[:, :rank], r_factor[:rank, :rank], pivots)


def _compute_test_statistics(r: Array, row_count: int, x_rank: int, y_rank: int) -> list[Array]:
    from scipy.special import chdtrc, fdtrc

    k = np.arange(len(r), dtype=float)
    p, q = x_rank - k, y_rank - k
    log_wilks = np.log1p(-r * r)[::-1].cumsum()[::-1]
    effective_count = row_count - (x_rank + y_rank + 3) / 2
    df1 = p * q
    root = np.where(df1 > 2, np.sqrt((df1**2 - 4) / (p**2 + q**2 - 5)), 1)
    df2 = effective_count * root - df1 / 2 + 1
    F = np.expm1(-log_wilks / root) * df2 / df1
    chisq = -(effective_count - k + np.cumsum([0, *r[:-1] ** -2.0])) * log_wilks
    p_chisq = chdtrc(df1, np.maximum(chisq, 0))
    return [
        np.exp(log_wilks),
        df1,
        df2,
        F,
        fdtrc(df1, df2, F),
        chisq,
        p_chisq,
        df1.copy(),
        p_chisq.copy(),
    ]
