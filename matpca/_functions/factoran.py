"""MATLAB's ``factoran``."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Unpack, overload

import numpy as np

from matpca._calling.arrays import (
    Array,
    as_local_matrix,
    as_matrix,
    as_shaped_array,
    ensure_real,
    get_result_dtype,
)
from matpca._calling.errors import emit_warning, format_column_name
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.full_rank import decompose_full_rank
from matpca._functions.pcacov import as_symmetric
from matpca._functions.rotatefactors import DEFAULT_RELTOL, METHODS, RotationOptions, rotatefactors
from matpca._functions.statset import IterationOptions, read_iteration_options
from matpca._kernel.components import make_projection
from matpca._kernel.factor import FactorPoint, find_alternative_starts, iterate_newton_steps
from matpca._kernel.gram import compute_column_gram
from matpca._kernel.nonfinite import compute_complete_mask
from matpca._kernel.projection import project_rows
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import PcaSpec

_validator = OptionValidator("factoran")

# With a smaller ψ, rounding errors in the eigenvalues would exceed the discrepancy.
_MIN_PSI = 1e-6
MAX_STARTS = 10_000
# Discrepancies closer than this are the same optimum, and the earlier start is kept.
_MIN_IMPROVEMENT = 1e-7


@set_public_module
class FactoranStats(NamedTuple):
    """The test that m factors are enough. chisq and p are None where it does not apply."""

    loglike: float
    dfe: int
    chisq: float | None
    p: float | None


@set_public_module
@add_result_methods
class FactoranResult(NamedTuple):
    """The outputs of `factoran`."""

    lambda_: Array
    psi: Array
    T: Array
    stats: FactoranStats
    F: Array | None


class _Options(RotationOptions, total=False):
    Xtype: str
    Nobs: int | None
    Scores: str
    Rotate: str | Callable[..., tuple[Any, Any]]
    UserArgs: Any
    Delta: float
    Start: Any
    OptimOpts: Mapping[str, Any] | None
    Seed: Any


@overload
def factoran(
    X: Any, m: int, *pairs: Any, nargout: Literal[1], **options: Unpack[_Options]
) -> Array: ...
@overload
def factoran(
    X: Any, m: int, *pairs: Any, nargout: Literal[2, 3, 4], **options: Unpack[_Options]
) -> tuple[Any, ...]: ...
@overload
def factoran(
    X: Any, m: int, *pairs: Any, nargout: Literal[5] | None = ..., **options: Unpack[_Options]
) -> FactoranResult: ...
@overload
def factoran(X: Any, m: int, *pairs: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments
def factoran(
    X: Any,
    m: int,
    *pairs: Any,
    Xtype: str = "data",
    Nobs: int | None = None,
    Scores: str = "wls",
    Rotate: str | Callable[..., tuple[Any, Any]] = "varimax",
    Coeff: float = 1,
    Normalize: bool | str = True,
    Reltol: float = DEFAULT_RELTOL,
    Maxit: int = 250,
    Power: float = 4,
    Target: Any = None,
    Type: str = "oblique",
    UserArgs: Any = (),
    Delta: float = 0.005,
    Start: Any = None,
    OptimOpts: Mapping[str, Any] | None = None,
    Seed: Any = None,
    nargout: int | None = None,
) -> Any:
    """Fit the correlation as Λ·Λᵀ + diag(ψ), by maximum-likelihood factor analysis.

    Parameters
    ----------
    X : (n, d) or (d, d) array_like
        Data, whose rows with a NaN are excluded; or a covariance matrix.
    m : int
        The number of factors, with (d − m)² ≥ d + m.
    *pairs
        MATLAB's ``'Name', value`` pairs.
    Xtype : {'data', 'covariance'}
    Nobs : int, optional
        The sample size of a covariance, for the test.
    Scores : {'wls', 'Bartlett', 'regression', 'Thomson'}
        How F is predicted. The first two are the same, and so are the last two.
    Rotate : str or callable
        'none', a Method of `rotatefactors`, or ``function(loadings, *UserArgs) -> (B, T)``.
    Coeff, Normalize, Reltol, Maxit, Power, Target, Type
        Passed to `rotatefactors`.
    UserArgs : tuple
    Delta : float
        The lower bound on ψ.
    Start : 'Rsquared', 'random', int or (d, r) array_like, optional
        One start, up to 10,000 random ones, or one per column. The best fit is kept. By default
        'Rsquared', which alone is MATLAB's default, is followed by further fixed starts.
    OptimOpts : mapping, optional
        MaxIter, MaxFunEvals, TolFun, TolX and Display; see `statset`.
    Seed : int or numpy.random.Generator, optional
        For random starts, which are repeatable without it.
    nargout : int, optional

    Returns
    -------
    lambda_ : (d, m) array
        The loadings: columns by descending sum of squares, each with a positive sum.
    psi : (d,) array
    T : (m, m) array
        The rotation.
    stats : FactoranStats
        loglike, dfe, chisq and p.
    F : (n, m) array
        The factor scores; None for a covariance.

    Examples
    --------
    >>> from matpca import factoran
    >>> R = [[1, 0.72, 0.63], [0.72, 1, 0.56], [0.63, 0.56, 1]]
    >>> factoran(R, 1, "Xtype", "cov").lambda_.ravel().round(6)
    array([0.9, 0.8, 0.7])
    """
    output_count = 5 if nargout is None else _validator.validate_nargout(nargout, 5)
    from_data = _validator.validate_choice("Xtype", Xtype, ("data", "covariance")) == "data"
    if nargout == 5 and not from_data:
        raise _validator.make_error(
            "NoScores", "F needs the data, not a covariance; use nargout=4."
        )
    predictor = _validator.validate_choice(
        "Scores", Scores, ("wls", "Bartlett", "regression", "Thomson")
    )
    if not callable(Rotate):
        Rotate = _validator.validate_choice("Rotate", Rotate, ("none", *METHODS))
    delta = _validator.validate_number(
        "Delta", Delta, "a number from 0 to below 1", lambda v: 0 <= v < 1
    )
    iteration_options = read_iteration_options(_validator, "OptimOpts", OptimOpts)
    generator = _validator.make_generator(Seed)
    matrix = as_matrix(X)
    ensure_real(matrix, "X")
    column_count, dtype = matrix.shape[1], get_result_dtype(matrix.dtype)
    max_count = max(
        k for k in range(column_count + 1) if (column_count - k) ** 2 >= column_count + k
    )
    factor_count = _validator.validate_integer(
        "m", m, 0, max_count, f"{column_count} variables determine at most {max_count}"
    )
    row_count = (
        None if is_unset(Nobs) else _validator.validate_integer("Nobs", Nobs, column_count + 1)
    )
    if from_data:
        blocks, spec = as_blocks(matrix), PcaSpec(standardise=True, keep_gram=True)
        decomposition, _ = decompose_full_rank(_validator, blocks, spec)
        # pca's means would include the incomplete rows.
        if decomposition.complete_count < blocks.shape[0]:
            decomposition, _ = decompose_full_rank(
                _validator, as_blocks(matrix[compute_complete_mask(blocks)]), spec
            )
        correlation = _to_correlation(compute_column_gram(decomposition))
        row_count = decomposition.complete_count
    else:
        correlation = _to_correlation(as_symmetric(_validator, matrix, "X", real=True)[0])

    min_psi = max(delta, _MIN_PSI)
    starts = _generate_starts(
        "Rsquared" if is_unset(Start) else Start, correlation, factor_count, generator
    )
    best = _find_best_fit(
        correlation,
        factor_count,
        starts,
        min_psi,
        iteration_options,
        search_alternatives=is_unset(Start),
    )
    at_lower_bound = best.log_psi <= np.log(min_psi)
    psi = np.where(at_lower_bound, min_psi, np.exp(best.log_psi))
    if at_lower_bound.any():
        emit_warning(
            "matpca:factoran:Heywood",
            f"psi of {format_column_name('X', int(at_lower_bound.argmax()))} is at its lower bound "
            f"of {min_psi:g}, so the fit is not tested; try fewer factors.",
        )
    unrotated = best.compute_loadings()
    unrotated *= _compute_column_sum_signs(unrotated)
    options = {"Coeff": Coeff, "Normalize": Normalize, "Reltol": Reltol, "Maxit": Maxit}
    options |= {"Power": Power, "Target": Target, "Type": Type}
    loadings, rotation = _rotate_loadings(unrotated, Rotate, UserArgs, options)
    scores = None
    if from_data and output_count == 5:
        weights = _compute_score_weights(unrotated, psi, predictor) @ np.linalg.inv(rotation).T
        projection = make_projection(decomposition, weights)._replace(all_finite=False)
        scores = project_rows(blocks, projection, factor_count, factor_count, dtype)[0]
    stats = _compute_fit_statistics(
        best.discrepancy, column_count, factor_count, None if at_lower_bound.any() else row_count
    )
    arrays = (array.astype(dtype) for array in (loadings, psi, rotation))
    return pack_outputs(FactoranResult, output_count, *arrays, stats, scores)


def _to_correlation(covariance: Array) -> Array:
    deviations = np.sqrt(covariance.diagonal())
    correlation: Array = covariance / deviations / deviations[:, None]
    if not np.isfinite(correlation).all() or (
        np.linalg.eigvalsh(correlation)[0] <= 10 * len(correlation) * np.finfo(float).eps
    ):
        raise _validator.make_error(
            "Singular",
            "the covariance is not positive definite; drop variables that are constant or depend "
            "on others.",
        )
    return correlation


def _generate_starts(start: Any, correlation: Array, factor_count: int, generator: Any) -> Any:
    """Return an iterable of initial values of ψ."""
    column_count = len(correlation)
    if isinstance(start, str):
        if _validator.validate_choice("Start", start, ("Rsquared", "random")) == "Rsquared":
            return [(1 - factor_count / (2 * column_count)) / np.linalg.inv(correlation).diagonal()]
        start = 1
    if np.isscalar(start):
        start_count = _validator.validate_integer("Start", start, 1, MAX_STARTS)
        return (generator.uniform(size=column_count) for _ in range(start_count))
    start_matrix = as_local_matrix(start, "Start")
    start_matrix = start_matrix.T if start_matrix.shape == (1, column_count) else start_matrix
    if len(start_matrix) != column_count or start_matrix.min() <= 0:
        raise _validator.make_error(
            "BadStart", f"Start needs {column_count} rows of positive values."
        )
    return start_matrix.T.astype(float)


def _find_best_fit(
    correlation: Array,
    factor_count: int,
    starts: Any,
    min_psi: float,
    iteration_options: IterationOptions,
    search_alternatives: bool,
) -> FactorPoint:
    if factor_count == 0:
        return FactorPoint(correlation, 0, np.zeros(len(correlation)))
    fits = (
        _minimise_discrepancy(correlation, factor_count, start, min_psi, iteration_options)
        for start in starts
    )
    best = min(fits, key=lambda fit: fit[0].discrepancy)
    for start in (
        find_alternative_starts(correlation, best[0], min_psi) if search_alternatives else ()
    ):
        fit = _minimise_discrepancy(correlation, factor_count, start, min_psi, iteration_options)
        if fit[0].discrepancy < best[0].discrepancy - _MIN_IMPROVEMENT:
            best = fit
    point, iterations, converged = best
    iteration_options.report_termination("factoran", iterations, converged)
    return point


def _minimise_discrepancy(
    correlation: Array,
    factor_count: int,
    start: Array,
    min_psi: float,
    iteration_options: IterationOptions,
) -> tuple[FactorPoint, int, bool]:
    point = FactorPoint(correlation, factor_count, np.log(np.clip(start, min_psi, 1)))
    steps = iterate_newton_steps(correlation, point, min_psi)
    iteration, previous = 0, np.full(len(start), np.inf)
    while True:
        point, gradient_norm, evaluation_count = next(steps)
        iteration_options.report_iteration(iteration, "discrepancy", point.discrepancy)
        converged = (
            gradient_norm <= iteration_options.TolFun
            or np.abs(point.log_psi - previous).max() <= iteration_options.TolX
        )
        if (
            converged
            or iteration >= iteration_options.MaxIter
            or evaluation_count >= (iteration_options.MaxFunEvals or 0)
        ):
            return point, iteration, converged
        iteration, previous = iteration + 1, point.log_psi


def _compute_column_sum_signs(loadings: Array) -> Array:
    return np.where(loadings.sum(axis=0) < 0, -1.0, 1.0)


def _rotate_loadings(
    loadings: Array, rotate: Any, user_args: Any, options: dict[str, Any]
) -> tuple[Array, Array]:
    factor_count = loadings.shape[1]
    if rotate == "none" or factor_count == 0:
        return loadings, np.eye(factor_count)
    if callable(rotate):
        extra_arguments = user_args if isinstance(user_args, tuple | list) else (user_args,)
        returned = rotate(loadings.copy(), *extra_arguments)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise _validator.make_error(
                "BadRotate", "the Rotate function must return a pair, (B, T)."
            )
        rotated, rotation = returned
        rotated = as_shaped_array(_validator, "B", rotated, loadings.shape)
        rotation = as_shaped_array(_validator, "T", rotation, (factor_count, factor_count))
        if np.linalg.matrix_rank(rotation) < factor_count:
            raise _validator.make_error(
                "BadT", "Rotate returned a singular T; it must be invertible."
            )
    else:
        rotated, rotation = rotatefactors(loadings, Method=rotate, **options)
    order = np.argsort(-np.square(rotated).sum(axis=0), kind="stable")
    signs = _compute_column_sum_signs(rotated)
    return (rotated * signs)[:, order], (rotation * signs)[:, order]


def _compute_score_weights(loadings: Array, psi: Array, predictor: str) -> Array:
    weighted = loadings / psi[:, None]
    information = loadings.T @ weighted
    if predictor in ("regression", "Thomson"):
        information += np.eye(len(information))
    # A redundant factor has zero loadings, and gets zero scores.
    weights: Array = weighted @ np.linalg.pinv(information, hermitian=True)
    return weights


def _compute_fit_statistics(
    discrepancy: float, column_count: int, factor_count: int, row_count: int | None
) -> FactoranStats:
    from scipy.special import chdtrc

    dfe = ((column_count - factor_count) ** 2 - column_count - factor_count) // 2
    if row_count is None or dfe == 0:
        return FactoranStats(-discrepancy, dfe, None, None)
    chisq = (row_count - 1 - (2 * column_count + 5) / 6 - 2 * factor_count / 3) * max(
        discrepancy, 0
    )
    return FactoranStats(-discrepancy, dfe, chisq, float(chdtrc(dfe, chisq)))
