"""MATLAB's ``mahal``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_matrix, get_result_dtype
from matpca._calling.frames import get_column_labels
from matpca._calling.new_rows import read_new_rows
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._functions.full_rank import decompose_full_rank
from matpca._kernel.components import (
    compute_eigenvectors,
    compute_inverse_variances,
    make_projection,
)
from matpca._kernel.projection import project_rows
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import PcaSpec

_validator = OptionValidator("mahal")
_SPEC = PcaSpec(missing_value_remedy="drop that row of the sample")


@set_public_module
@bind_matlab_arguments
def mahal(Y: Any, X: Any) -> Array:
    """Compute the squared Mahalanobis distance of each row of Y from the sample X.

    Parameters
    ----------
    Y : (m, p) or (p,) array_like
        A row that has a NaN gets NaN.
    X : (n, p) array_like
        With more rows than columns, and no NaN.

    Returns
    -------
    (m,) array

    Notes
    -----
    Differences from MATLAB: a singular covariance and NaN in X are errors.

    Examples
    --------
    >>> from matpca import mahal
    >>> mahal([1, 4], [1, 2, 3]).round(12)
    array([1., 4.])
    """
    sample = as_matrix(X)
    column_count = sample.shape[1]
    points, _ = read_new_rows(_validator, Y, "Y", column_count, get_column_labels(X))
    _, decomposition = decompose_full_rank(_validator, as_blocks(sample), _SPEC)
    dtype = np.promote_types(get_result_dtype(points.dtype), get_result_dtype(sample.dtype))
    projection = make_projection(
        decomposition, compute_eigenvectors(decomposition, column_count)
    )._replace(all_finite=False)
    metrics = [compute_inverse_variances(decomposition)]
    distances: Array = project_rows(as_blocks(points, "Y"), projection, 0, 0, dtype, metrics)[1]
    return distances
