"""Control limits for T² and for the squared prediction error, for normal data."""

from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods


@set_public_module
@add_result_methods
class MonitorResult(NamedTuple):
    """The two statistics of each row, and their upper control limits."""

    tsquared: Array
    spe: Array
    tsquared_limit: float
    spe_limit: float


def compute_tsquared_limit(
    k: int, row_count: int, dof: int, confidence: float, fitted: bool
) -> float:
    """Compute the limit from an F distribution, or for ``fitted`` rows a beta distribution."""
    from scipy.special import betaincinv, fdtri

    if fitted:
        return float(dof * dof / row_count * betaincinv(k / 2, (dof - k) / 2, confidence))
    # Accounts for estimating the mean, if the data is centred.
    inflation = 1 + (row_count - dof) / row_count
    return float(inflation * dof * k / (dof - k + 1) * fdtri(k, dof - k + 1, confidence))


def compute_spe_limit(discarded: Array, confidence: float) -> float:
    """Compute Jackson and Mudholkar's limit (1979), or Box's (1954) if their exponent is ≤ 0."""
    from scipy.special import chdtri, ndtri

    total = discarded.sum()
    if not total > 0:
        return 0.0
    second, third = (np.sum((discarded / total) ** power) for power in (2, 3))
    exponent = 1 - 2 * third / (3 * second**2)
    if exponent <= 0:
        return float(total * second * chdtri(1 / second, 1 - confidence))
    step = exponent * (ndtri(confidence) * np.sqrt(2 * second) + second * (exponent - 1))
    return float(total * np.exp(np.log1p(max(step, -1)) / exponent))
