"""MATLAB's ``ksdensity``."""

import math
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.memory import check_memory_limit
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.toolbox.arguments import (
    as_real_array,
    as_real_vector,
    ensure_finite,
    iterate_slices,
    make_unsupported_error,
)
from matpca._functions.toolbox.outliers import compute_median_and_mad

_validator = OptionValidator("ksdensity")

# Beyond this many bandwidths, the Gaussian kernel is exactly 0 in double precision.
_UNDERFLOW_DISTANCE = 39


@set_public_module
@add_result_methods
class KsdensityResult(NamedTuple):
    """The outputs of `ksdensity`."""

    f: Array
    xi: Array
    bw: float


@set_public_module
@bind_matlab_arguments(flags={})
def ksdensity(
    x: Any,
    pts: Any = None,
    *pairs: Any,
    Function: str = "pdf",
    Bandwidth: Any = None,
    NumPoints: Any = 100,
    Kernel: str = "normal",
    nargout: int = 3,
) -> Any:
    """Estimate a univariate distribution with a Gaussian kernel.

    Parameters
    ----------
    x : (n,) array_like
        The sample. NaN is omitted.
    pts : float or vector, optional
        The evaluation points, or the probabilities for 'icdf', which requires them. The default
        spans the sample and three bandwidths on each side.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    Function : {'pdf', 'cdf', 'icdf'}
    Bandwidth : float, optional
        The default is σ·(4/(3n))^(1/5), where σ is the median absolute deviation over 0.6745, or
        the range if that is 0. For a constant sample it is 1.
    NumPoints : int
        The length of the default ``pts``.
    Kernel : {'normal'}
    nargout : int

    Returns
    -------
    f, xi : array
        The estimate and its evaluation points, in the shape of ``pts``.
    bw : float

    Examples
    --------
    >>> from matpca import ksdensity
    >>> ksdensity([1, 2, 4, 5], [3], Function="cdf").f
    array([0.5])
    """
    nargout = _validator.validate_nargout(nargout, 3)
    function = _validator.validate_choice("Function", Function, ("pdf", "cdf", "icdf"))
    _validator.validate_choice("Kernel", Kernel, ["normal"])
    values = as_real_vector(_validator, x, "x")
    sample = np.sort(values[~np.isnan(values)].astype(float, copy=False))
    if not len(sample):
        raise make_unsupported_error(_validator, "x with only NaN", "pass at least one number")
    ensure_finite(_validator, sample, "x")
    bandwidth = _validator.validate_positive(
        "Bandwidth", _estimate_bandwidth(sample) if is_unset(Bandwidth) else Bandwidth
    )
    if is_unset(pts):
        if function == "icdf":
            raise make_unsupported_error(_validator, "'icdf' without pts", "pass probabilities")
        point_count = _validator.validate_integer("NumPoints", NumPoints, 2)
        check_memory_limit("f", (point_count, 1), "use a smaller NumPoints", copy_count=3)
        pts = np.linspace(sample.min() - 3 * bandwidth, sample.max() + 3 * bandwidth, point_count)
    points = as_real_array(pts, "pts")
    flat_points = as_real_vector(_validator, points, "pts").astype(float)
    if function == "icdf":
        estimate = np.array([_invert_cdf(sample, bandwidth, level) for level in flat_points])
    else:
        estimate = _average_kernels(sample, bandwidth, flat_points, function)
    outputs = (estimate.reshape(points.shape), flat_points.reshape(points.shape), bandwidth)
    return pack_outputs(
        KsdensityResult,
        nargout,
        *(cast_to_input_precision(np.asarray(output), values, points)[()] for output in outputs),
    )


def _estimate_bandwidth(sample: Array) -> float:
    sigma = compute_median_and_mad(sample[:, None])[1][0] / 0.6745 or np.ptp(sample)
    return float(sigma * (4 / (3 * len(sample))) ** 0.2) or 1.0


def _average_kernels(sample: Array, bandwidth: float, points: Array, function: str) -> Array:
    """Evaluate the 'pdf' or 'cdf' at ``points``, from every value of the sorted ``sample``."""
    from scipy.special import ndtr

    sums = np.zeros(len(points))
    radius = _UNDERFLOW_DISTANCE * bandwidth
    for sample_block in iterate_slices(len(sample)):
        values = sample[sample_block]
        is_below, is_above = points < values[0] - radius, points > values[-1] + radius
        if function == "cdf":
            sums[is_above] += len(values)
        near_indices = np.flatnonzero(~(is_below | is_above))
        for block in iterate_slices(len(near_indices), len(values)):
            indices = near_indices[block]
            z = points[indices, None] - values
            z /= bandwidth
            if function == "pdf":
                z *= z
                z *= -0.5
            sums[indices] += (np.exp if function == "pdf" else ndtr)(z, out=z).sum(axis=1)
    return sums / len(sample) / (bandwidth * math.sqrt(2 * math.pi) if function == "pdf" else 1)


def _invert_cdf(sample: Array, bandwidth: float, probability: float) -> float:
    from scipy.optimize import brentq
    from scipy.special import ndtri

    if not 0 < probability < 1:
        return float(ndtri(probability))  # ±Inf at 0 and 1, and otherwise NaN.
    if probability > 0.5:  # The lower tail has full relative precision.
        return -_invert_cdf(-sample[::-1], bandwidth, 1 - probability)

    def compute_residual(point: float) -> float:
        return float(_average_kernels(sample, bandwidth, np.array([point]), "cdf")[0] - probability)

    # The root lies between the quantiles of the two outermost kernels.
    offset = bandwidth * ndtri(probability)
    low = np.nextafter(sample.min() + offset - bandwidth, -np.inf)
    high = np.nextafter(sample.max() + offset + bandwidth, np.inf)
    if not np.isfinite(high - low):
        raise make_unsupported_error(_validator, "a range that overflows", "rescale x")
    tolerance = max(1e-14 * bandwidth, math.ulp(0))
    return float(brentq(compute_residual, low, high, xtol=tolerance, maxiter=5000))
