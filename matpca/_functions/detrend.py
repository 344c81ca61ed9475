"""MATLAB's ``detrend``."""

import itertools
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_shaped_array
from matpca._calling.dimensions import reshape_to_matrix
from matpca._calling.frames import attach_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import as_local_array, cast_to_input_precision, format_reshaped_name
from matpca._calling.options import NAN_FLAGS, OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._kernel.ranks import group_by_missing_pattern

_validator = OptionValidator("detrend")

_DEGREES = ("constant", "linear", "quadratic")


@set_public_module
@bind_matlab_arguments(flags={"n": _DEGREES, "nanflag": NAN_FLAGS})
def detrend(
    A: Any,
    n: Any = 1,
    bp: Any = None,
    nanflag: Any = None,
    *pairs: Any,
    Continuous: bool = True,
    SamplePoints: Any = None,
    nargout: int = 1,
) -> Array:
    """Remove each column's least-squares line, or other polynomial.

    Parameters
    ----------
    A : array_like
        Processed along its first dimension that is longer than 1.
    n : int or {'constant', 'linear', 'quadratic'}
        The degree.
    bp : array_like, optional
        Breakpoints, where a new segment of the trend starts: rows counted from 1, values of
        SamplePoints if those are given, or a mask of the rows.
    nanflag : {'includenan', 'omitnan'}
        Propagate NaN through its column, or fit the trend to the other values.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Continuous : bool
        Whether the segments meet at the breakpoints.
    SamplePoints : array_like, optional
        The increasing position of each row; 1, 2, … by default.
    nargout : int

    Returns
    -------
    D : array
        Of A's shape.

    Notes
    -----
    Differences from MATLAB: Inf and empty data are errors, and SamplePoints are numbers.

    Examples
    --------
    >>> from matpca import detrend
    >>> detrend([1, 4, 3, 6]).round(4)
    array([-0.4,  1.2, -1.2,  0.4])
    """
    _validator.validate_nargout(nargout, 1)
    omit_nan = _validator.validate_nanflag(nanflag)
    continuous = _validator.validate_flag("Continuous", Continuous)
    if isinstance(n, str):
        n = _DEGREES.index(_validator.validate_choice("n", n, _DEGREES))
    degree = 1 if is_unset(n) else _validator.validate_integer("n", n, 0)
    array = as_local_array(A, "A")
    reshaped = reshape_to_matrix(_validator, array, None)
    matrix = as_local_matrix(
        reshaped.matrix, format_reshaped_name(reshaped, "A"), real=False, allow_nan=True
    )
    points = _read_sample_points(SamplePoints, len(matrix))
    boundaries = _compute_boundaries(bp, points)
    if continuous or len(boundaries) <= 2:
        residuals = _compute_residuals(
            matrix, _make_trend_basis(points, boundaries, degree), omit_nan
        )
    else:
        starts = np.unique(np.searchsorted(points, boundaries[:-1]))
        segments = (slice(*rows) for rows in itertools.pairwise([*starts, len(points)]))
        residuals = np.vstack(
            [
                _compute_residuals(
                    matrix[s],
                    _make_trend_basis(points[s], _compute_boundaries(None, points[s]), degree),
                    omit_nan,
                )
                for s in segments
            ]
        )
    D: Array = attach_labels(reshaped.restore_shape(cast_to_input_precision(residuals, array)), A)
    return D


def _read_sample_points(value: Any, row_count: int) -> Array:
    if is_unset(value):
        return np.arange(1.0, row_count + 1)
    points = as_shaped_array(_validator, "SamplePoints", value, (row_count,))
    if (np.diff(points) <= 0).any():
        raise _validator.make_value_error("SamplePoints", value, "values that increase")
    return points


def _compute_boundaries(bp: Any, points: Array) -> Array:
    """Return the segment boundaries. Breakpoints outside the data have no effect."""
    first, last = points[0], points[-1]
    inner = np.empty(0)
    if not is_unset(bp):
        value = as_local_array(bp, "bp").reshape(-1)
        if value.dtype.kind != "b":
            inner = np.unique(as_local_matrix(value, "bp"))
        elif len(value) == len(points):
            inner = points[value]
        else:
            raise _validator.make_value_error(
                "bp", bp, f"positions, or a mask of all {len(points)} rows"
            )
    ends = [last] if last > first else []
    return np.concatenate([[first], inner[(inner > first) & (inner < last)], ends])


def _make_trend_basis(points: Array, boundaries: Array, degree: int) -> Array:
    """Build a basis of the continuous piecewise polynomials.

    Each column varies on one segment and is constant elsewhere. Chebyshev polynomials stay well
    conditioned at a high degree, unlike monomials.
    """
    degree = min(degree, len(points) - 1)
    shape = len(points), 1 + degree * (len(boundaries) - 1)
    check_memory_limit(
        "the trend's basis", shape, "use fewer breakpoints or a lower degree", copy_count=4
    )
    relative_positions = ((points[:, None] - boundaries[:-1]) / np.diff(boundaries)).clip(0, 1)
    terms = np.polynomial.chebyshev.chebvander(2 * relative_positions - 1, degree)[..., 1:]
    return np.hstack([np.ones((len(points), 1)), terms.reshape(len(points), -1)])


def _compute_residuals(matrix: Array, basis: Array, omit_nan: bool) -> Array:
    if not (omit_nan and np.isnan(matrix).any()):
        return _project_out(matrix, basis)
    residuals = np.full(matrix.shape, np.nan, np.result_type(matrix, float))
    for columns, rows in group_by_missing_pattern(matrix):
        if rows.any():
            submatrix_index = np.ix_(rows, np.array(columns))
            residuals[submatrix_index] = _project_out(matrix[submatrix_index], basis[rows])
    return residuals


def _project_out(matrix: Array, basis: Array) -> Array:
    vectors, singular_values, _ = np.linalg.svd(basis, full_matrices=False)
    vectors = vectors[
        :, singular_values > singular_values[0] * max(basis.shape) * np.finfo(float).eps
    ]
    # The trend has a constant term, so subtracting the first row only avoids cancellation.
    residuals: Array = np.subtract(matrix, matrix[0], dtype=np.result_type(matrix, float))
    residuals -= vectors @ (vectors.T @ residuals)
    return residuals
