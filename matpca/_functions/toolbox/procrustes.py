"""MATLAB's ``procrustes``."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.operands import as_paired_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.toolbox.arguments import make_unsupported_error

_validator = OptionValidator("procrustes")


@set_public_module
class ProcrustesTransform(NamedTuple):
    """The transformation ``Z = b * Y @ T + c``."""

    T: Array
    b: float
    c: Array


@set_public_module
@add_result_methods
class ProcrustesResult(NamedTuple):
    """The outputs of `procrustes`."""

    d: float
    Z: Array
    transform: ProcrustesTransform


@set_public_module
@bind_matlab_arguments
def procrustes(
    X: Any, Y: Any, *pairs: Any, Scaling: Any = True, Reflection: Any = "best", nargout: int = 3
) -> Any:
    """Fit the points Y to X by translation, rotation, reflection and scaling.

    Parameters
    ----------
    X : (n, p) array_like
    Y : (n, q) array_like
        With q ≤ p. Both are finite, and neither consists of one repeated point.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Scaling : bool
        If false, b is 1.
    Reflection : 'best' or bool
        True forces a reflection, and False excludes one.
    nargout : int

    Returns
    -------
    d : float
        The squared error of Z, divided by the sum of squares of the centred X.
    Z : (n, p) array
    transform : ProcrustesTransform
        T (q, p), b, and c (n, p) with equal rows, such that ``Z = b * Y @ T + c``.

    Examples
    --------
    >>> from matpca import procrustes
    >>> procrustes([[0, 0], [2, 0], [0, 4]], [[1, 1], [1, 2], [-1, 1]]).transform.b.round(6)
    np.float64(2.0)
    """
    nargout = _validator.validate_nargout(nargout, 3)
    is_scaled = _validator.validate_flag("Scaling", Scaling)
    target = as_local_matrix(X, "X")
    source = as_local_matrix(as_paired_array(_validator, X, len(target), Y), "Y")
    column_count, source_column_count = target.shape[1], source.shape[1]
    if source_column_count > column_count:
        raise _validator.make_error(
            "WrongWidth",
            f"Y has {source_column_count} columns and X has {column_count}; swap them, or pad X.",
        )
    target_mean, centered_target, target_norm = _center_points(target, "X")
    source_mean, centered_source, source_norm = _center_points(source, "Y")

    cross_product = np.zeros((column_count, column_count))
    cross_product[:source_column_count] = centered_source.T @ centered_target
    U, singular_values, V_transposed = np.linalg.svd(cross_product / source_norm / target_norm)
    if isinstance(Reflection, str):
        _validator.validate_choice("Reflection", Reflection, ["best"])
    elif _validator.validate_binary_flag("Reflection", Reflection, "'best', True or False") != (
        np.linalg.det(U @ V_transposed) < 0
    ):
        U[:, -1] *= -1
        singular_values[-1] *= -1
    rotation = (U @ V_transposed)[:source_column_count]
    scale = singular_values.sum() * target_norm / source_norm if is_scaled else np.float64(1)

    fitted = centered_source @ (scale * rotation)
    centered_target -= fitted
    dissimilarity = (np.linalg.norm(centered_target) / target_norm) ** 2
    fitted += target_mean
    translation = np.tile(target_mean - scale * source_mean @ rotation, (len(target), 1))
    outputs: list[Any] = [
        cast_to_input_precision(np.asarray(value), target, source)[()]
        for value in (dissimilarity, fitted, rotation, scale, translation)
    ]
    d, Z, *transform = outputs
    return pack_outputs(ProcrustesResult, nargout, d, Z, ProcrustesTransform(*transform))


def _center_points(points: Array, name: str) -> tuple[Array, Array, float]:
    """Return the mean, the centred points, and their Frobenius norm."""
    # Subtracting a point first gives exact zeros if all points are equal.
    centered = np.subtract(points, points[0], dtype=float)
    offset = np.ones(len(points)) @ centered / len(points)
    centered -= offset
    norm = float(np.linalg.norm(centered))
    if not 0 < norm < np.inf:
        form = f"{name} with a centred norm of {norm:g}"
        raise make_unsupported_error(_validator, form, "pass distinct points within 1e±150")
    return points[0] + offset, centered, norm
