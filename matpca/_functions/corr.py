"""MATLAB's ``corr``."""

from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, ensure_real
from matpca._calling.frames import get_row_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import as_local_array, as_paired_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.cov import validate_row_rule
from matpca._functions.std import as_relative_weights
from matpca._kernel.ranks import compute_rank_correlation
from matpca._kernel.scatter import RowRule, compute_cross_scatter, compute_scatter
from matpca._kernel.significance import compute_student_p
from matpca._kernel.sources import as_blocks

_validator = OptionValidator("corr")

_TAIL_ALIASES = {"ne": "both", "gt": "right", "lt": "left"}


@set_public_module
@add_result_methods
class CorrResult(NamedTuple):
    """The outputs of `corr`."""

    rho: Array
    pval: Array


class _Options(TypedDict, total=False):
    Y: Any
    Type: str
    Rows: str
    Tail: str
    Weights: Any


@overload
def corr(
    X: Any, *args: Any, nargout: Literal[2] = 2, **options: Unpack[_Options]
) -> CorrResult: ...
@overload
def corr(X: Any, *args: Any, nargout: Literal[1], **options: Unpack[_Options]) -> Array: ...
@overload
def corr(X: Any, *args: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={})
def corr(
    X: Any,
    Y: Any = None,
    *pairs: Any,
    Type: str = "Pearson",
    Rows: str = "all",
    Tail: str = "both",
    Weights: Any = None,
    nargout: int = 2,
) -> Any:
    """Compute the correlation of each column of X with each column of Y.

    Parameters
    ----------
    X : (n, p) array_like
    Y : (n, q) array_like, optional
        X itself by default, and rho is then exactly symmetric.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Type : {'Pearson', 'Spearman', 'Kendall'}
        Ties get mid-ranks, and Kendall's is tau-b.
    Rows : {'all', 'complete', 'pairwise'}
        Propagate NaN, drop the rows that contain it, or drop them for each pair of columns.
    Tail : {'both', 'right', 'left'}
        The alternative that pval tests: a correlation other than, above or below zero.
    Weights : (n,) array_like, optional
        Of the observations, 0 or more; for Pearson's correlation only. pval is then NaN.
    nargout : int
        Pass 1 where MATLAB has ``rho = corr(…)``.

    Returns
    -------
    rho, pval : (p, q) array
        A 1-D input drops its axis, so two vectors give scalars.

    Notes
    -----
    The p-values of ranks are exact below 10 rows, and Kendall's without ties below 50. Above,
    Kendall's are normal, and Spearman's come from an Edgeworth series or, with ties, from t.

    Differences from MATLAB: empty data is an error, and so is Inf in Pearson's correlation.

    Examples
    --------
    >>> from matpca import corr
    >>> rho, pval = corr([1, 2, 3, 4, 5], [1, 4, 9, 16, 25], "Type", "Spearman")
    >>> print(rho, pval.round(4))
    1.0 0.0167
    """
    nargout = _validator.validate_nargout(nargout, 2)
    correlation_type = _validator.validate_choice("Type", Type, ("Pearson", "Spearman", "Kendall"))
    rule = validate_row_rule(_validator, Rows)
    alias = _TAIL_ALIASES.get(Tail.lower()) if isinstance(Tail, str) else None
    tail = alias or _validator.validate_choice("Tail", Tail, ("both", "right", "left"))
    x_array = as_local_array(X, "X")
    x_matrix = as_matrix(x_array, "X")
    y_array = x_array if is_unset(Y) else as_paired_array(_validator, X, len(x_matrix), Y)
    y_matrix = x_matrix if is_unset(Y) else as_matrix(y_array, "Y")
    check_memory_limit(
        "rho", (x_matrix.shape[1], y_matrix.shape[1]), "pass one observation per row", copy_count=4
    )
    weights = None
    if not is_unset(Weights):
        if correlation_type != "Pearson":
            raise _validator.make_value_error(
                "Type", Type, "'Pearson'", "weighted ranks are not supported"
            )
        weights = as_relative_weights(
            _validator, "Weights", Weights, len(x_matrix), get_row_labels(X)
        )
    if nargout > 1 or correlation_type != "Pearson":
        ensure_real(x_matrix, "X")
        ensure_real(y_matrix, "Y")

    requested_tail = tail if nargout > 1 else None
    outputs = _correlate_columns(
        x_matrix, y_matrix, correlation_type, rule, weights, requested_tail
    )[:nargout]
    if is_unset(Y) and weights is None:
        for output in outputs:
            np.fill_diagonal(output, outputs[0].diagonal() * 0 + 1)  # NaN stays.
    shape = x_array.shape[1:] + y_array.shape[1:]
    shaped = (
        cast_to_input_precision(output, x_matrix, y_matrix).reshape(shape)[()] for output in outputs
    )
    return pack_outputs(CorrResult, nargout, *shaped)


def _correlate_columns(
    X: Array,
    Y: Array,
    correlation_type: str,
    rule: RowRule,
    weights: Array | None,
    tail: str | None,
) -> tuple[Array, ...]:
    symmetric = Y is X
    if rule == "complete":
        is_complete = ~(np.isnan(X).any(axis=1) | np.isnan(Y).any(axis=1))
        if not is_complete.any():
            return tuple(np.full((2, X.shape[1], Y.shape[1]), np.nan))
        if not is_complete.all():
            X, weights = X[is_complete], None if weights is None else weights[is_complete]
            Y = X if symmetric else Y[is_complete]
    if correlation_type != "Pearson":
        return compute_rank_correlation(
            X, Y, correlation_type == "Kendall", rule == "pairwise", tail
        )
    if symmetric:
        scatter = compute_scatter(as_blocks(X), rule, weights)
    else:
        scatter = compute_cross_scatter(as_blocks(X), Y, rule == "pairwise", weights)
    rho = scatter.to_correlation()
    if tail is None:
        return (rho,)
    if weights is not None:
        return rho, np.full(rho.shape, np.nan)
    return rho, compute_student_p(rho, scatter.counts, tail, symmetric)
