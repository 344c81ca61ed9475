"""MATLAB's ``rica`` and ``transform``."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_shaped_array, get_result_dtype
from matpca._calling.frames import get_column_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.new_rows import read_new_rows
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._functions.statset import IterationOptions
from matpca._functions.zscore import zscore
from matpca._kernel.ica import CONTRASTS, Objective
from matpca._kernel.projection import Projection, project_rows
from matpca._kernel.sources import as_blocks
from matpca._kernel.threads import configure_blas_threads
from matpca._kernel.types import Centring

_validator = OptionValidator("rica")


@set_public_module
class RicaFitInfo(NamedTuple):
    """The objective at each iteration, from 0."""

    Iteration: Array
    Objective: Array


@set_public_module
class RicaParameters(NamedTuple):
    """The options of a `rica` fit."""

    IterationLimit: int
    VerbosityLevel: int
    Lambda: float
    Standardize: bool
    ContrastFcn: str
    GradientTolerance: float
    StepTolerance: float


@set_public_module
class ReconstructionICA(NamedTuple):
    """A model fitted by `rica`. Mu, Sigma and InitialTransformWeights are empty if unused."""

    ModelParameters: RicaParameters
    NumPredictors: int
    NumLearnedFeatures: int
    Mu: Array
    Sigma: Array
    FitInfo: RicaFitInfo
    TransformWeights: Array
    InitialTransformWeights: Array
    NonGaussianityIndicator: Array
    PredictorNames: Any

    def transform(self, x: Any) -> Array:
        """Return the features of new observations; see `matpca.transform`."""
        return transform(self, x)


@set_public_module
@bind_matlab_arguments
def transform(Mdl: ReconstructionICA, x: Any) -> Array:
    """Compute the features of observations under a `rica` model.

    Parameters
    ----------
    Mdl : ReconstructionICA
    x : (m, p) or (p,) array_like
        If it and the training data both have column names, columns are matched by name.

    Returns
    -------
    (m, q) or (q,) array

    Examples
    --------
    >>> from matpca import datasets, rica, transform
    >>> transform(rica(datasets.hald(), 2, Standardize=True), datasets.hald()).shape
    (13, 2)
    """
    validator = OptionValidator("transform")
    if not isinstance(Mdl, ReconstructionICA):
        raise validator.make_value_error("Mdl", Mdl, "a model from rica")
    matrix, is_single_row = read_new_rows(validator, x, "x", Mdl.NumPredictors, Mdl.PredictorNames)
    shift, weights = np.zeros(Mdl.NumPredictors), Mdl.TransformWeights.astype(float)
    if Mdl.ModelParameters.Standardize:
        shift, weights = Mdl.Mu.astype(float), weights / np.where(Mdl.Sigma, Mdl.Sigma, 1)[:, None]
    feature_count, dtype = Mdl.NumLearnedFeatures, get_result_dtype(matrix.dtype)
    projection = Projection(Centring(shift), weights)
    features: Array = project_rows(
        as_blocks(matrix, "x"), projection, feature_count, feature_count, dtype
    )[0]
    return features[0] if is_single_row else features


@set_public_module
@bind_matlab_arguments
def rica(
    X: Any,
    q: int,
    *pairs: Any,
    IterationLimit: int = 1000,
    VerbosityLevel: int = 0,
    Lambda: float = 1,
    Standardize: bool | str = False,
    ContrastFcn: str = "logcosh",
    InitialTransformWeights: Any = None,
    NonGaussianityIndicator: Any = None,
    GradientTolerance: float = 1e-6,
    StepTolerance: float = 1e-6,
    Seed: Any = None,
) -> ReconstructionICA:
    """Fit reconstruction ICA: minimise Lambda·‖X·W·Wᵀ − X‖² + Σ σⱼ·g((X·W)ᵢⱼ), for unit columns W.

    Parameters
    ----------
    X : (n, p) array_like
        It is not centred or whitened automatically. To separate sources, whiten it first.
    q : int
        The number of features, which may exceed p.
    *pairs
        MATLAB's ``'Name', value`` pairs.
    IterationLimit : int
    VerbosityLevel : int
        Above 0, print the objective at each iteration.
    Lambda : float
    Standardize : bool
        Whether to `zscore` X first.
    ContrastFcn : {'logcosh', 'exp', 'sqrt'}
        g(z) is ½·ln cosh 2z, −exp(−z²/2) or √(z² + 1e-8).
    InitialTransformWeights : (p, q) array_like, optional
    NonGaussianityIndicator : (q,) array_like, optional
        σ: 1 for a super-Gaussian feature, the default, and −1 for a sub-Gaussian one.
    GradientTolerance, StepTolerance : float
    Seed : int or numpy.random.Generator, optional
        For the random start, which is repeatable without it.

    Returns
    -------
    ReconstructionICA
        With TransformWeights (p, q), FitInfo, Mu, Sigma and MATLAB's other properties.

    Examples
    --------
    >>> from matpca import datasets, rica
    >>> rica(datasets.hald(), 2, Standardize=True).TransformWeights.shape
    (4, 2)
    """
    matrix = as_local_matrix(X, "X")
    column_count, feature_count = matrix.shape[1], _validator.validate_integer("q", q, 1)
    check_memory_limit(
        "TransformWeights", (column_count, feature_count), "use a smaller q", copy_count=30
    )
    check_memory_limit(
        "a block of features", (min(len(matrix), 2048), feature_count), "use a smaller q", 6
    )
    parameters = RicaParameters(
        _validator.validate_integer("IterationLimit", IterationLimit, 1),
        _validator.validate_integer("VerbosityLevel", VerbosityLevel, 0),
        _validator.validate_number("Lambda", Lambda),
        _validator.validate_flag("Standardize", Standardize),
        _validator.validate_choice("ContrastFcn", ContrastFcn, list(CONTRASTS)),
        _validator.validate_number("GradientTolerance", GradientTolerance),
        _validator.validate_number("StepTolerance", StepTolerance),
    )
    signs, name = np.ones(feature_count), "NonGaussianityIndicator"
    if not is_unset(NonGaussianityIndicator):
        signs = as_shaped_array(_validator, name, NonGaussianityIndicator, (feature_count,)).copy()
        if np.any(np.abs(signs) != 1):
            raise _validator.make_value_error(
                name, NonGaussianityIndicator, "1 or -1 for each feature"
            )
    start = _validator.make_generator(Seed).standard_normal((column_count, feature_count))
    initial = mean = deviation = np.empty(0)
    if not is_unset(InitialTransformWeights):
        name = "InitialTransformWeights"
        labels = get_column_labels(X), "column"
        start = initial = as_shaped_array(
            _validator, name, InitialTransformWeights, start.shape, *labels
        ).copy()
        if not start.any(axis=0).all():
            raise _validator.make_error(
                f"Bad{name}", f"{name} has a zero column; pass nonzero columns."
            )
    data = matrix.astype(float, copy=False)
    if parameters.Standardize:
        data, mean, deviation = zscore(data, nargout=3)
    objective = Objective(data, parameters.ContrastFcn, parameters.Lambda, signs)
    raw_weights, history = _minimise_objective(objective, start, parameters)
    return ReconstructionICA(
        parameters,
        column_count,
        feature_count,
        mean,
        deviation,
        RicaFitInfo(np.arange(len(history)), np.array(history)),
        (raw_weights / np.linalg.norm(raw_weights, axis=0)).astype(matrix.dtype),
        initial,
        signs,
        get_column_labels(X),
    )


def _minimise_objective(
    objective: Objective, start: Array, parameters: RicaParameters
) -> tuple[Array, list[float]]:
    from scipy.optimize import OptimizeResult, minimize

    value, gradient = objective(start)
    if not (abs(value) < 1e150 and np.abs(gradient).max() < 1e150):
        raise _validator.make_error(
            "Overflow", "the objective overflows; use Standardize, or a smaller X."
        )
    iteration_options = IterationOptions(Display="iter" if parameters.VerbosityLevel else "off")
    history, points = [value], [start.ravel()]
    initial_gradient_norm = gradient_norm = np.abs(gradient).max()
    converged = False

    def evaluate_objective(point: Array) -> tuple[float, Array]:
        nonlocal gradient_norm
        value, gradient = objective(point.reshape(start.shape))
        gradient_norm = np.abs(gradient).max()
        return value, gradient.ravel()

    def record_iteration(intermediate_result: OptimizeResult) -> None:
        nonlocal converged
        history.append(float(intermediate_result.fun))
        iteration_options.report_iteration(len(history) - 1, "objective", history[-1])
        step = np.linalg.norm(intermediate_result.x - points.pop())
        points.append(intermediate_result.x.copy())
        gradient_tolerance = parameters.GradientTolerance * max(
            1, min(abs(history[-1]), initial_gradient_norm)
        )
        converged = bool(step < parameters.StepTolerance or gradient_norm < gradient_tolerance)
        if converged:
            raise StopIteration

    # A memory of 10 reaches the same local minima as MATLAB; 5, or full BFGS, does not.
    max_iterations = min(parameters.IterationLimit, 2**31 - 1)
    options: Any = {
        "maxcor": 10,
        "maxiter": max_iterations,
        "maxfun": 2**31 - 1,
        "ftol": 0,
        "gtol": 0,
    }
    with configure_blas_threads(start.shape[1]):
        minimize(
            evaluate_objective,
            points[0],
            jac=True,
            method="L-BFGS-B",
            callback=record_iteration,
            options=options,
        )
    iteration_options.report_termination(
        "rica", len(history) - 1, converged or len(history) <= max_iterations
    )
    return points[0].reshape(start.shape), history
