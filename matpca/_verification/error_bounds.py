"""Bounds on the difference between two correct computations of the same values."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._verification.precision import Precision

# A bound above this fraction of an array's magnitude would pass wrong values.
MAX_RELATIVE_BOUND = 0.03
# The fraction of a component that a solver may lose to rounding in larger components.
MAX_SOLVER_LOSS = 1e-3
# Components with a larger rotation limit have no sign of their own.
_TIED_LIMIT = 0.5


@dataclass(frozen=True)
class RotationBound:
    """The rotation that ties and rounding allow among expected columns that are components.

    Attributes
    ----------
    kind : {'eigenvectors', 'scores', 'projection'}
        The columns are orthonormal, are scores of the fitted rows, or are scores of other rows.
    limits : (k, k) ndarray
        ``limits[i, j]`` bounds the coefficient of expected column i in actual column j: 1 between
        tied or null components, and 0 on the diagonal.
    is_null : (k,) ndarray of bool
    scales, scale_errors : float or (k,) ndarray
        The factor of each column after the rotation, and its absolute error. An infinite error
        marks a column that is divided by a null variance, and so is undefined.
    row_units : (p,) ndarray, optional
        The eigenvectors are orthonormal after division by these.
    has_normalized_noise : bool
        Null eigenvectors are rounding noise scaled to length 1, in any direction.
    """

    kind: Literal["eigenvectors", "scores", "projection"]
    limits: Array
    is_null: Array
    scales: Any = 1.0
    scale_errors: Any = 0.0
    row_units: Array | None = None
    has_normalized_noise: bool = False

    def __post_init__(self) -> None:
        for name in ("scales", "scale_errors"):
            object.__setattr__(self, name, getattr(self, name) + np.zeros(len(self.is_null)))

    @property
    def is_tied(self) -> Array:
        return np.asarray(self.limits.max(axis=0) >= _TIED_LIMIT)


@dataclass(frozen=True)
class ErrorBound:
    """The right-hand side of ``|actual - expected| <= rounding + absolute``.

    Attributes
    ----------
    absolute : float or ndarray
        The error of the arithmetic, which broadcasts to the expected array.
    precision : Precision
        Gives the rounding of each actual value, or the user's `atol` and `rtol`.
    rotation : RotationBound, optional
        The expected columns are first rotated, within its limits, towards the actual columns.
    magnitude : float, optional
        What the bound must be small against; by default the largest expected magnitude.
    max_relative_error : float
        An error within `absolute`, but above this fraction of `magnitude`, is unverified.
    reason : str
        The reason to report if `absolute` is too wide to verify anything.
    """

    absolute: Any = 0.0
    precision: Precision = field(default_factory=Precision)
    rotation: RotationBound | None = None
    magnitude: float | None = None
    max_relative_error: float = MAX_RELATIVE_BOUND
    reason: str = "rounding in a correct computation could be as large as the difference"


def make_default_bound(
    actual: Array,
    expected: Array,
    *,
    floor: float = 0.0,
    atol: float | None = None,
    rtol: float | None = None,
) -> ErrorBound:
    """Bound unrounded values of unknown origin by a fraction of each column's largest + `floor`."""
    has_single = is_single(actual.dtype) or is_single(expected.dtype)
    column_rtol, array_rtol = (1e-4, 2e-6) if has_single else (1e-9, 1e-12)
    magnitudes = np.abs(expected.astype(np.result_type(expected, float)))
    magnitudes = np.where(np.isfinite(magnitudes), magnitudes, 0)
    largest = float(magnitudes.max(initial=0))
    if magnitudes.ndim == 2 and 1 not in magnitudes.shape:
        magnitudes = magnitudes.max(axis=0, initial=0)
    return ErrorBound(
        column_rtol * magnitudes + array_rtol * largest + floor,
        Precision(has_single, atol=atol, rtol=rtol),
        magnitude=max(largest, 2 * floor / MAX_RELATIVE_BOUND),
    )


@dataclass(frozen=True)
class Spectrum:
    """A decomposition, in the units of the matrix that was decomposed."""

    eigenvectors: Array  # Orthonormal, p×k.
    deviations: Array  # The square roots of the k variances.
    offsets: Array  # Each column's distance from zero before centring.
    row_count: int
    input_rounding: Any = 0.0  # The largest change that storage made to each input column.
    scale_error: float = 0.0  # The relative error that this left in the columns' scales.
    covariance_rounding: float = 0.0  # The same change, for an input that is a covariance.


class SpectrumBounds:
    """Bounds for each component of a spectrum, and a last entry for all further null components.

    A backward stable solver is exact for data whose columns each changed by a few eps of their own
    magnitude. That rotates component j towards component i by the change over their gap. Theory
    allows an SVD to change all columns by eps·σ₁, and an eigensolver the covariance by eps·λ₁,
    which can destroy real components in small units. Those terms count up to `MAX_SOLVER_LOSS` of
    a component (more in single precision), or in full if `is_worst_case`.
    """

    def __init__(self, spectrum: Spectrum, is_single: bool, is_worst_case: bool = False) -> None:
        self.is_single, self.is_worst_case = is_single, is_worst_case
        eps, root_rows = 2.0**-23 if is_single else 2.0**-52, np.sqrt(spectrum.row_count)
        solver_error = eps * (root_rows / 4 + (16 if is_single else 400))
        # Relative to the largest component, so that no square overflows.
        unit = float(spectrum.deviations[0]) or 1.0
        deviations = np.append(spectrum.deviations / unit, 0)
        weights = np.abs(spectrum.eigenvectors)
        squared_weights = weights**2
        column_stds = np.sqrt(squared_weights @ deviations[:-1] ** 2)
        offsets, scale_error = np.abs(spectrum.offsets) / unit, spectrum.scale_error
        rounding = spectrum.input_rounding / unit + np.zeros(len(weights))

        def project_errors(column_errors: Array) -> Array:
            return np.append(np.sqrt(column_errors**2 @ squared_weights), column_errors.max())

        def limit_loss(bound: Any, magnitudes: Array, fraction: float) -> Any:
            limited = np.where(self.is_null, bound, np.fmin(bound, fraction * magnitudes))
            return bound if is_worst_case else limited

        # Independent roundings average out over the rows; 4 is seven standard deviations.
        column_changes = solver_error * column_stds + 2 * eps * offsets + 4 * rounding / root_rows
        change = project_errors(column_changes) + 2e-14
        # The reference's own null components are noise of about eps·√n, which varies by CPU.
        self.is_null = deviations <= change + project_errors(rounding) + 2.0**-49 * root_rows
        # The error of a running sum grows like √n, but like n where values repeat.
        self.sum_error = eps * (8 + root_rows / 2) + min(eps * spectrum.row_count / 8, 1e-11)
        self.mean = ((self.sum_error + scale_error) * (offsets + column_stds) + rounding) * unit
        shift = project_errors(self.sum_error * offsets)
        # A covariance formed in one pass loses digits to a large mean.
        cancellation = min(32 * eps * float(offsets @ offsets), 1e-7)

        variances = deviations**2
        gaps = np.abs(variances[:, None] - variances) + 1e-300
        coupling = np.outer(deviations, change) + np.outer(shift, shift) / 2
        coupling += scale_error * variances
        worst_case = solver_error * (1 + deviations[:, None] + deviations) / gaps
        worst_case += np.fmin(cancellation / gaps, 1e-7)
        max_loss = MAX_SOLVER_LOSS * (20 if is_single else 1)
        max_rotation = max_loss * np.maximum(1, np.outer(deviations, deviations) / gaps)
        covariance_error = 4 * spectrum.covariance_rounding / unit / unit
        limits = (coupling + coupling.T + covariance_error) / gaps
        limits += worst_case if is_worst_case else np.fmin(worst_case, max_rotation)
        # Divide and conquer treats singular values this close as equal, and mixes their vectors.
        limits[np.abs(deviations[:, None] - deviations) <= 5 * eps] = 1
        limits[np.ix_(self.is_null, self.is_null)] = 1
        np.fill_diagonal(limits, 0)
        self.rotation_limits = np.fmin(limits, 1)
        self.is_tied = self.rotation_limits.max(axis=0) >= _TIED_LIMIT
        self.has_wider_worst_case = is_single or bool(
            np.any((worst_case > max_rotation) & (limits > 0) & (limits < 1))
        )

        latent = (2 * deviations + change) * change + shift**2 + 2 * scale_error * variances
        latent += project_errors(rounding) ** 2 + covariance_error
        by_solver = solver_error * (1 + 2 * deviations) + cancellation * variances
        latent += limit_loss(by_solver, variances, min(max_loss, 5 * MAX_SOLVER_LOSS))
        self.latent = latent * unit * unit
        cell_errors = 8 * eps * (column_stds + offsets) + self.sum_error * offsets + rounding
        score = np.append(cell_errors @ weights, np.linalg.norm(cell_errors) * 4) + 2e-14
        score += 3 * scale_error * np.append(column_stds @ weights, 0)
        # An SVD may put the rounding of a whole column of scores into one cell.
        score += limit_loss(eps * (16 + 2 * root_rows), deviations, MAX_RELATIVE_BOUND)
        self.score = score * unit
        has_null_space = len(weights) >= len(deviations)
        into_null_space = self.rotation_limits[-1] * has_null_space * ~self.is_null
        self.eigenvector = solver_error + into_null_space + scale_error

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(~self.is_null))

    def clip_indices(self, components: Array) -> Array:
        """Map component indices to indices into these bounds."""
        return np.asarray(np.minimum(components, len(self.is_null) - 1))

    def get_rotation_limits(self, component_count: int) -> Array:
        indices = self.clip_indices(np.arange(component_count))
        limits: Array = self.rotation_limits[np.ix_(indices, indices)]
        limits[np.ix_(self.is_null[indices], self.is_null[indices])] = 1
        np.fill_diagonal(limits, 0)
        return limits
