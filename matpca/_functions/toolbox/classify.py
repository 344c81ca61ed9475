"""MATLAB's ``classify``."""

import math
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.frames import get_column_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.pca import pca
from matpca._functions.toolbox.arguments import make_unsupported_error
from matpca._functions.toolbox.class_labels import read_training_set
from matpca._functions.toolbox.knnsearch import read_query_rows

_validator = OptionValidator("classify")


@set_public_module
@add_result_methods
class ClassifyResult(NamedTuple):
    """The outputs of `classify`."""

    label: Array
    err: float
    posterior: Array
    logp: Array


@set_public_module
@bind_matlab_arguments
def classify(
    sample: Any, training: Any, group: Any, type: Any = "linear", *, nargout: int = 1
) -> Any:
    """Classify rows by linear discriminant analysis, with equal priors.

    Parameters
    ----------
    sample : (m, p) or (p,) array_like
    training : (n, p) array_like
        Both are finite. The pooled within-class covariance must be positive definite.
    group : (n,) array_like
        As Y in `fitcknn`. Numeric classes are in ascending order, and strings in the order of
        their first appearance. The first of tied classes is chosen.
    type : {'linear'}
    nargout : int

    Returns
    -------
    label : (m,) array
    err : float
        The mean over the classes of their error rates on ``training``.
    posterior : (m, classes) array
    logp : (m,) array
        The logarithm of each row's unconditional density.

    Examples
    --------
    >>> from matpca import classify
    >>> classify([4, 5], [0, 1, 8, 9], [1, 1, 2, 2])
    array([1, 2])
    """
    nargout = _validator.validate_nargout(nargout, 4)
    _validator.validate_choice("type", "linear" if is_unset(type) else type, ["linear"])
    matrix, labels = read_training_set(_validator, training, "training", group, "group")
    column_count = matrix.shape[1]
    rows = read_query_rows(_validator, sample, "sample", column_count, get_column_labels(training))
    names, classes = _encode_classes(labels)
    shape = (max(len(rows), len(matrix)), len(names))
    check_memory_limit("posterior", shape, "pass fewer rows or classes", copy_count=3)

    center = matrix.mean(axis=0, dtype=float)
    centered, queries = matrix - center, rows - center
    means = _compute_class_means(centered, classes)
    whitening, log_determinant = _compute_whitening(
        centered - means[classes], len(matrix) - len(names), matrix.dtype
    )
    whitened_means = means @ whitening
    slopes, intercepts = whitening @ whitened_means.T, -0.5 * (whitened_means**2).sum(axis=1)
    scores = queries @ slopes + intercepts
    winners = scores.argmax(axis=1)
    if nargout == 1:
        return names[winners]

    is_wrong = (centered @ slopes + intercepts).argmax(axis=1) != classes
    error_rate = np.mean(np.bincount(classes, is_wrong) / np.bincount(classes))
    ratios = np.exp(scores - scores.max(axis=1, keepdims=True))
    ratio_sums = ratios.sum(axis=1)
    # The distance to the winning class is summed directly, which avoids cancellation.
    residuals = (queries - means[winners]) @ whitening
    log_density = np.log(ratio_sums / len(names)) - 0.5 * (
        np.vecdot(residuals, residuals) + log_determinant + column_count * math.log(2 * math.pi)
    )
    posterior, log_density = (
        cast_to_input_precision(output, matrix, rows)
        for output in (ratios / ratio_sums[:, None], log_density)
    )
    return pack_outputs(ClassifyResult, nargout, names[winners], error_rate, posterior, log_density)


def _encode_classes(labels: Array) -> tuple[Array, Array]:
    """Return the class names in MATLAB's order, and each label's index in them."""
    names, first_indices, classes = np.unique(labels, return_index=True, return_inverse=True)
    if labels.dtype.kind != "U":
        return names, classes
    order = first_indices.argsort()
    return names[order], order.argsort()[classes]


def _compute_class_means(matrix: Array, classes: Array) -> Array:
    from scipy.sparse import csc_array

    membership = csc_array((np.ones(len(classes)), classes, np.arange(len(classes) + 1)))
    means: Array = membership @ matrix / np.bincount(classes)[:, None]
    return means


def _compute_whitening(residuals: Array, dof: int, dtype: np.dtype[Any]) -> tuple[Array, float]:
    """Return the matrix that whitens the pooled covariance, and that covariance's log det."""
    row_count, column_count = residuals.shape
    if dof >= column_count:
        if not np.abs([residuals.min(), residuals.max()]).max() < 1e150:
            raise make_unsupported_error(_validator, "a value above 1e150", "rescale the data")
        coeff, _, latent = pca(residuals, Centered=False, NumComponents=column_count, nargout=3)
        deviations = np.sqrt(latent * row_count / dof)
        if deviations[-1] > row_count * np.spacing(deviations[0].astype(dtype)):
            return coeff / deviations, 2 * np.log(deviations).sum()
    raise _validator.make_error(
        "Singular",
        "The pooled covariance matrix of TRAINING must be positive definite. Use fewer columns, "
        "such as the leading principal components.",
    )
