"""MATLAB's ``fitcknn``, and ``predict`` for its model."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.frames import get_column_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.toolbox.arguments import make_unsupported_error
from matpca._functions.toolbox.class_labels import read_training_set
from matpca._functions.toolbox.knnsearch import (
    find_neighbors,
    read_query_rows,
    validate_search_options,
)

_fit_validator = OptionValidator("fitcknn")
_predict_validator = OptionValidator("predict")

_EXPONENT_BY_WEIGHT = {"equal": 0, "inverse": 1, "squaredinverse": 2}


@set_public_module
@add_result_methods
class ClassificationKNN(NamedTuple):
    """The model of `fitcknn`, with MATLAB's properties. Mu and Sigma are None if not used."""

    X: Array
    Y: Array
    ClassNames: Array
    NumObservations: int
    NumNeighbors: int
    Distance: str
    DistanceWeight: str
    BreakTies: str
    Mu: Array | None
    Sigma: Array | None
    PredictorNames: list[Any] | None

    def predict(self, X: Any, *, nargout: int = 1) -> Any:
        """Return ``matpca.predict(self, X)``."""
        return predict(self, X, nargout=nargout)


@set_public_module
@add_result_methods
class PredictResult(NamedTuple):
    """The outputs of `predict`."""

    label: Array
    score: Array


@set_public_module
@bind_matlab_arguments
def fitcknn(
    X: Any,
    Y: Any,
    *pairs: Any,
    NumNeighbors: Any = 1,
    DistanceWeight: str = "equal",
    BreakTies: str = "smallest",
    Standardize: Any = False,
    Distance: str = "euclidean",
    NSMethod: str = "kdtree",
    IncludeTies: Any = False,
) -> ClassificationKNN:
    """Create a nearest-neighbour classifier for `predict`.

    Parameters
    ----------
    X : (n, p) array_like
        Finite.
    Y : (n,) array_like
        Numbers, booleans or strings. A row whose label is NaN, None or empty is dropped.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    NumNeighbors : int
        From 1 to n. Of equally distant rows, the earlier is used.
    DistanceWeight : {'equal', 'inverse', 'squaredinverse'}
        With the last two, neighbours at distance 0 take all the weight.
    BreakTies : {'smallest', 'nearest'}
        Of classes with equal votes, the first in sorted order, or that of the nearest neighbour.
    Standardize : bool
        Whether distances are between z-scores. No column may then be constant.
    Distance, NSMethod, IncludeTies
        As in `knnsearch`.

    Returns
    -------
    ClassificationKNN

    Examples
    --------
    >>> from matpca import fitcknn
    >>> fitcknn([0, 1, 8, 9], ["low", "low", "high", "high"]).ClassNames.tolist()
    ['high', 'low']
    """
    validator = _fit_validator
    validate_search_options(validator, Distance, NSMethod, IncludeTies)
    matrix, labels = read_training_set(validator, X, "X", Y, "Y")
    mean = std = None
    if validator.validate_flag("Standardize", Standardize):
        if (matrix == matrix[0]).all(axis=0).any():
            raise make_unsupported_error(validator, "Standardize with a constant column", "drop it")
        mean, std = matrix.mean(axis=0, dtype=float), matrix.std(axis=0, ddof=1, dtype=float)
    column_labels = get_column_labels(X)
    model = ClassificationKNN(
        X=matrix.copy(),
        Y=labels.copy(),
        ClassNames=np.unique(labels),
        NumObservations=len(matrix),
        NumNeighbors=NumNeighbors,
        Distance="euclidean",
        DistanceWeight=DistanceWeight,
        BreakTies=BreakTies,
        Mu=mean,
        Sigma=std,
        PredictorNames=None if column_labels is None else list(column_labels),
    )
    return _validate_model(validator, model)


def _validate_model(validator: OptionValidator, model: ClassificationKNN) -> ClassificationKNN:
    """Validate and normalise the properties that may be changed after the fit."""
    row_count = len(model.X)
    return model._replace(
        NumNeighbors=validator.validate_integer(
            "NumNeighbors", model.NumNeighbors, 1, row_count, f"X has {row_count} labelled rows"
        ),
        Distance=validator.validate_choice("Distance", model.Distance, ["euclidean"]),
        DistanceWeight=validator.validate_choice(
            "DistanceWeight", model.DistanceWeight, tuple(_EXPONENT_BY_WEIGHT)
        ),
        BreakTies=validator.validate_choice("BreakTies", model.BreakTies, ("smallest", "nearest")),
    )


@set_public_module
@bind_matlab_arguments
def predict(Mdl: Any, X: Any, *, nargout: int = 1) -> Any:
    """Classify the rows of X by the votes of their nearest training rows.

    Parameters
    ----------
    Mdl : ClassificationKNN
        From `fitcknn`. ``Mdl._replace(NumNeighbors=3)`` changes an option.
    X : (m, p) or (p,) array_like
        Finite.
    nargout : int

    Returns
    -------
    label : (m,) array
    score : (m, classes) array
        Each class's fraction of the votes, in the order of ``Mdl.ClassNames``.

    Examples
    --------
    >>> from matpca import fitcknn, predict
    >>> predict(fitcknn([0, 1, 8, 9], [1, 1, 2, 2]), [0.2, 8.7])
    array([1, 2])
    """
    validator = _predict_validator
    nargout = validator.validate_nargout(nargout, 2)
    if not isinstance(Mdl, ClassificationKNN):
        form = f"Mdl of type {type(Mdl).__name__}"
        raise make_unsupported_error(validator, form, "pass a model from fitcknn")
    model = _validate_model(validator, Mdl)
    points = model.X
    queries = read_query_rows(validator, X, "X", points.shape[1], model.PredictorNames)
    if model.Mu is not None and model.Sigma is not None:
        points, queries = (points - model.Mu) / model.Sigma, (queries - model.Mu) / model.Sigma
    shape = (len(queries), len(model.ClassNames))
    check_memory_limit("score", shape, "pass fewer rows at a time", copy_count=2)
    indices, distances = find_neighbors(validator, points, queries, model.NumNeighbors)

    # Relative to the nearest neighbour's, the weights are finite at distance 0 too.
    ratios = np.where(distances == 0, 1, distances[:, :1] / distances)
    weights = ratios ** _EXPONENT_BY_WEIGHT[model.DistanceWeight]
    classes = np.searchsorted(model.ClassNames, model.Y)[indices]
    rows = np.arange(len(queries))[:, None]
    votes = np.zeros(shape)
    np.add.at(votes, (rows, classes), weights)
    if model.BreakTies == "nearest":
        winners = classes[rows[:, 0], votes[rows, classes].argmax(axis=1)]
    else:
        winners = votes.argmax(axis=1)
    votes /= weights.sum(axis=1, keepdims=True)
    return pack_outputs(PredictResult, nargout, model.ClassNames[winners], votes)
