"""MATLAB's ``plsregress``."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_shaped_array
from matpca._calling.errors import emit_warning
from matpca._calling.frames import get_row_labels
from matpca._calling.operands import as_paired_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel.moments import centre_block
from matpca._kernel.pls import SimplsFit, fit_simpls, subtract_fit

_validator = OptionValidator("plsregress")


@set_public_module
class PlsregressStats(NamedTuple):
    """`plsregress`'s stats: the weights, with XS = X0·W; each row's T²; and the residuals."""

    W: Array
    T2: Array
    Xresiduals: Array
    Yresiduals: Array


@set_public_module
@add_result_methods
class PlsregressResult(NamedTuple):
    """The outputs of `plsregress`."""

    XL: Array
    YL: Array
    XS: Array
    YS: Array
    BETA: Array
    PCTVAR: Array
    MSE: Array
    stats: PlsregressStats


class _Options(TypedDict, total=False):
    ncomp: int
    CV: Any
    MCReps: int
    Intercept: bool
    Options: Any
    Seed: Any


@overload
def plsregress(
    X: Any, Y: Any, *args: Any, nargout: Literal[8] = 8, **options: Unpack[_Options]
) -> PlsregressResult: ...
@overload
def plsregress(
    X: Any, Y: Any, *args: Any, nargout: Literal[1], **options: Unpack[_Options]
) -> Array: ...
@overload
def plsregress(
    X: Any, Y: Any, *args: Any, nargout: Literal[2, 3, 4, 5, 6, 7], **options: Unpack[_Options]
) -> tuple[Any, ...]: ...
@overload
def plsregress(X: Any, Y: Any, *args: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={})
def plsregress(
    X: Any,
    Y: Any,
    ncomp: Any = None,
    *pairs: Any,
    CV: Any = "resubstitution",
    MCReps: int = 1,
    Intercept: bool = True,
    Options: Any = None,
    Seed: Any = None,
    nargout: int = 8,
) -> Any:
    """Fit a partial least-squares regression by SIMPLS, on centred but unscaled data.

    Parameters
    ----------
    X : (n, p) array_like
    Y : (n, m) or (n,) array_like
        Both real and finite.
    ncomp : int, optional
        The number of components, k; min(n − 1, p) by default and at most.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    CV : 'resubstitution', int or (n,) array_like
        How MSE is estimated: on the training rows, over this many random folds, or over the
        folds that a number for each row gives, in place of MATLAB's cvpartition.
    MCReps : int
        The number of random partitions into folds.
    Intercept : bool
        If False, nothing is centred and BETA has no intercept.
    Options : mapping, optional
        MATLAB's settings for parallel work, which have no effect here.
    Seed : int or Generator, optional
        Draws the folds. The default is repeatable.
    nargout : int

    Returns
    -------
    XL : (p, k) array
    YL : (m, k) array
        The loadings.
    XS, YS : (n, k) array
        The scores. Those of X are orthonormal.
    BETA : (p + 1, m) array
        The coefficients, with the intercept first; 1-D if Y is.
    PCTVAR : (2, k) array
        The fraction, not percentage, of X's and of Y's variance that each component explains.
    MSE : (2, k + 1) array
        The mean squared errors of X and of Y, from 0 components on.
    stats : PlsregressStats
        W, T2, Xresiduals and Yresiduals.

    Notes
    -----
    Differences from MATLAB: the random folds differ. Components past the rank of X are zero,
    with a warning, where MATLAB fits rounding errors.

    Examples
    --------
    >>> from matpca import datasets, plsregress
    >>> X = datasets.hald()
    >>> plsregress(X[:, :3], X[:, 3], 2).PCTVAR.round(2)
    array([[0.77, 0.2 ],
           [0.95, 0.02]])
    """
    nargout = _validator.validate_nargout(nargout, 8)
    centre = _validator.validate_flag("Intercept", Intercept)
    if not (is_unset(Options) or isinstance(Options, Mapping)):
        raise _validator.make_value_error("Options", Options, "a mapping, such as statset()")
    predictors = as_local_matrix(X, "X")
    row_count, column_count = predictors.shape
    y_array = as_paired_array(_validator, X, row_count, Y)
    responses = as_local_matrix(y_array, "Y")
    if row_count < 2:
        raise _validator.make_error("TooFewRows", "X has one row; pass at least two observations.")
    max_count = min(row_count - centre, column_count)
    reason = f"X is {row_count}×{column_count}"
    component_count = (
        max_count
        if is_unset(ncomp)
        else _validator.validate_integer("ncomp", ncomp, 1, max_count, reason)
    )
    partitions = _make_partitions(CV, MCReps, Seed, row_count, X)

    (X0, x_mean) = _centre_matrix(predictors, centre)
    (Y0, y_mean) = _centre_matrix(responses, centre)
    fit = fit_simpls(X0, Y0, component_count)
    if fit.rank < component_count:
        emit_warning(
            "matpca:plsregress:RankDeficient",
            f"X has rank {fit.rank}, so the components after that are zero; ask for fewer.",
        )
    y_scores = fit.y_loadings @ Y0.T
    for _ in range(2):
        y_scores -= np.tril(y_scores @ fit.scores.T, -1) @ fit.scores
    beta = fit.weights.T @ fit.y_loadings
    if centre:
        beta = np.vstack([y_mean - x_mean @ beta, beta])
    outputs = [output.T for output in (fit.x_loadings, fit.y_loadings, fit.scores, y_scores)]
    outputs += [beta.reshape(-1, *y_array.shape[1:]), fit.explained]
    stats: list[Array] = []
    if nargout > 6:
        errors = _sum_squared_errors(fit, X0, Y0, held_out=False) / row_count
        if partitions:
            errors = _cross_validate_errors(
                predictors, responses, component_count, centre, partitions
            )
        outputs.append(errors)
        tsquared = (row_count - 1) * np.einsum("ij,ij->j", fit.scores, fit.scores)
        # X0 and Y0 now contain the residuals.
        stats = [fit.weights.T, tsquared, X0, Y0.reshape(y_array.shape)]
    outputs, stats = (
        [cast_to_input_precision(output, predictors, responses) for output in group]
        for group in (outputs, stats)
    )
    return pack_outputs(
        PlsregressResult, nargout, *outputs, PlsregressStats(*stats) if stats else None
    )


def _centre_matrix(matrix: Array, centre: bool) -> tuple[Array, Array]:
    """Return a double-precision copy, centred if ``centre``, and the subtracted mean."""
    if not centre:
        return matrix.astype(float), np.zeros(matrix.shape[1])
    centred, first_row, offset = centre_block(matrix)
    return centred, first_row + offset


def _sum_squared_errors(fit: SimplsFit, X0: Array, Y0: Array, held_out: bool) -> Array:
    """Return the sums of squared errors, and overwrite X0 and Y0 with the residuals."""
    scores = fit.weights @ X0.T if held_out else fit.scores
    sides = (X0, fit.x_loadings), (Y0, fit.y_loadings)
    return np.array([subtract_fit(data, scores, loadings, held_out) for data, loadings in sides])


def _make_partitions(CV: Any, MCReps: Any, Seed: Any, row_count: int, X: Any) -> list[Array]:
    """Return each row's fold label for each repetition; an empty list for resubstitution."""
    repetition_count = _validator.validate_integer("MCReps", MCReps, 1)
    if not (is_unset(CV) or isinstance(CV, str)) and np.size(CV) == 1:
        fold_count = _validator.validate_integer("CV", CV, 2, row_count, f"X has {row_count} rows")
        generator = _validator.make_generator(Seed)
        return [generator.permutation(row_count) % fold_count for _ in range(repetition_count)]
    if repetition_count > 1:
        raise _validator.make_value_error(
            "MCReps", MCReps, "1, or a number of folds for CV", "CV is not random"
        )
    if is_unset(CV):
        return []
    if isinstance(CV, str):
        _validator.validate_choice("CV", CV, ["resubstitution"])
        return []
    labels = as_shaped_array(_validator, "CV", CV, (row_count,), get_row_labels(X))
    if labels.min() == labels.max():
        raise _validator.make_value_error("CV", CV, "at least two different folds")
    return [labels]


def _iterate_test_masks(partitions: list[Array]) -> Iterator[Array]:
    return (folds == fold for folds in partitions for fold in np.unique(folds))


def _cross_validate_errors(
    X: Array, Y: Array, component_count: int, centre: bool, partitions: list[Array]
) -> Array:
    """Return the mean squared errors of the held-out rows."""
    min_training_count = len(X) - max(
        int(test_rows.sum()) for test_rows in _iterate_test_masks(partitions)
    )
    max_count = min(component_count, min_training_count - centre)
    if max_count < component_count:
        emit_warning(
            "matpca:plsregress:TooFewTrainingRows",
            f"a fold leaves {min_training_count} rows to fit, so MSE is NaN past {max_count} "
            "components; use more folds or fewer components.",
        )
    errors = np.zeros((2, component_count + 1))
    errors[:, max_count + 1 :] = np.nan
    for test_rows in _iterate_test_masks(partitions):
        (X0, x_mean) = _centre_matrix(X[~test_rows], centre)
        (Y0, y_mean) = _centre_matrix(Y[~test_rows], centre)
        fit = fit_simpls(X0, Y0, max_count)
        errors[:, : max_count + 1] += _sum_squared_errors(
            fit, X[test_rows] - x_mean, Y[test_rows] - y_mean, held_out=True
        )
    return errors / (len(X) * len(partitions))
