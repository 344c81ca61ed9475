"""A stored array, and the properties of its name and values that suggest a role."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._crosscheck import names
from matpca._verification import Precision, infer_precision
from matpca._verification.conventions import normalize_columns, zero_nonfinite

# Agreement in this many decimal digits, summed over the cells, is no coincidence.
MIN_SIGNIFICANT_DIGITS = 5
# The relative tolerance of tests that select and never pass: it covers a rounded input, and
# arithmetic in single precision.
SCREEN_RTOL = 2e-3
# Columns count as orthogonal if random columns would be so with a lower probability. The second
# applies to rounded columns that are also centred or of length 1.
_MAX_PROBABILITY, _MAX_ROUNDED_PROBABILITY = 1e-5, 4e-3
# The typical cosine of orthogonal columns is below this fraction of that of random columns.
_MAX_RELATIVE_COSINE = 0.1
# Columns with this few distinct values belong to a design matrix.
_MAX_LEVEL_COUNT = 8
# A drop by this factor between singular values marks the rank; the second, if they end in rounding.
_RANK_GAP, _ROUNDED_RANK_GAP = 300, 10
_MIN_INPUT_SIZE, _MIN_BINARY_INPUT_SIZE = 12, 200
_SAMPLE_LENGTH = 200


def is_integer_valued(values: Array) -> bool:
    return not np.any(values.real % 1)


@dataclass(eq=False)
class Variable:
    """`role` is the user's if `is_forced`, and otherwise follows from MATLAB's name for it."""

    name: str
    stored: Array  # 2-D.
    role: str | None = None
    is_forced: bool = False
    stated_precision: Precision | None = None
    is_flat: bool = False  # It was passed with one dimension.
    # If rows or columns were removed: for each axis, the indices that remain, and why.
    source_indices: tuple[Array, Array] | None = None
    removal_note: str = ""

    @cached_property
    def values(self) -> Array:
        """The values in double precision. A diagonal matrix becomes the row of its diagonal."""
        values = self.stored.diagonal()[None] if self.is_diagonal else self.stored
        return values.astype(complex if values.dtype.kind == "c" else float, copy=False)

    @cached_property
    def precision(self) -> Precision:
        values = self.stored.diagonal() if self.is_diagonal else self.stored
        return self.stated_precision or infer_precision(values)

    @property
    def is_single(self) -> bool:
        return is_single(self.stored.dtype) or self.precision.is_single

    def compute_noise(self, values: Array) -> Array:
        """Estimate the error of each of its `values`, from storage and from stable arithmetic."""
        largest = np.abs(zero_nonfinite(values)).max(initial=0)
        arithmetic = np.full(values.shape, largest * (1e-5 if self.is_single else 1e-11))
        return np.asarray(self.precision.compute_rounding_error(values) + arithmetic)

    @cached_property
    def words(self) -> list[str]:
        return names.split_words(self.name)

    @cached_property
    def role_hint(self) -> str | None:
        return names.get_role_hint(self.words)

    @cached_property
    def has_input_name(self) -> bool:
        return names.is_input_name(self.name)

    @cached_property
    def has_mean_name(self) -> bool:
        return self.role is None and names.is_mean_name(self.name)

    @cached_property
    def off_diagonal_count(self) -> int:
        """The number of nonzero cells off the diagonal, or the size if a corner has many."""
        diagonal = np.abs(self.stored.diagonal().astype(complex))
        floor = zero_nonfinite(diagonal).max() * (1e-6 if is_single(self.stored.dtype) else 1e-13)
        corner = np.abs(self.stored[:9, :9]) > floor
        if corner.sum() > 2 * len(corner):
            return self.stored.size
        zero_count = np.count_nonzero(np.abs(self.stored) <= floor)
        return int(self.stored.size - zero_count - np.count_nonzero(diagonal > floor))

    @cached_property
    def is_diagonal(self) -> bool:
        """Whether it is diagonal, but for at most one wrong column."""
        length = min(self.stored.shape)
        if self.role not in (None, "latent") or length == 1 or not self.stored.diagonal().any():
            return False
        return self.off_diagonal_count < (length if length > 2 else 1)

    @property
    def is_vector(self) -> bool:
        return 1 in self.values.shape

    @cached_property
    def is_symmetric(self) -> bool:
        corner = self.values[:9, :9]
        is_square = self.values.shape[0] == self.values.shape[1]
        return is_square and bool(np.allclose(corner, corner.conj().T, 1e-6, 0))

    @cached_property
    def sample(self) -> Array:
        row_step, column_step = (length // _SAMPLE_LENGTH + 1 for length in self.values.shape)
        return self.values[::row_step, ::column_step]

    @cached_property
    def is_binary(self) -> bool:
        """Whether it has at most two distinct values, as masks and constants do."""
        return all(len(np.unique(part)) <= 2 for part in (self.sample, self.values[:50_000]))

    @cached_property
    def is_mostly_zero(self) -> bool:
        return bool(np.median(np.abs(self.sample)) <= self.compute_noise(self.sample).max())

    @cached_property
    def has_enough_digits(self) -> bool:
        """Whether it has too many digits to agree with anything by chance."""
        magnitudes = np.abs(self.sample)
        if magnitudes.size == 1 or (is_integer_valued(magnitudes) and self.is_binary):
            return False
        resolution = self.precision.compute_rounding_error(self.sample) + 1e-7 * magnitudes
        return bool(np.nansum(np.log10(1 + magnitudes / resolution)) >= MIN_SIGNIFICANT_DIGITS)

    @cached_property
    def is_monotonic(self) -> bool:
        if not (self.is_vector and self.has_enough_digits):
            return False
        values = self.values.real.ravel()
        steps, noise = np.diff(values), 1e-6 * np.abs(values).max()
        return bool(np.all(steps <= noise) or np.all(steps >= -noise))

    @cached_property
    def has_unit_columns(self) -> bool:
        matrix = self.values if self.orthogonal_columns is None else self.orthogonal_columns
        norms = np.linalg.norm(zero_nonfinite(matrix[:, select_end_indices(matrix, 6)]), axis=0)
        return bool(abs(np.median(norms) - 1) < 10 * SCREEN_RTOL)

    @cached_property
    def may_be_component(self) -> bool:
        """Whether it is a vector of length 1, like an eigenvector, or of mean 0, like a score."""
        if not self.is_vector or self.is_diagonal or self.values.size <= 2:
            return False
        values = zero_nonfinite(self.values)
        norm = np.linalg.norm(values)
        error = min(abs(norm - 1), abs(values.sum()) / norm)
        return self.has_enough_digits and bool(error < SCREEN_RTOL)

    @cached_property
    def orthogonal_columns(self) -> Array | None:
        """The values with one component per column, if those are orthogonal or uncorrelated."""
        if self.is_vector or not self.has_enough_digits:
            return None
        # Kernels and Laplacians are nearly orthogonal because they are nearly diagonal.
        if self.is_symmetric and abs(np.linalg.norm(self.values[0]) - 1) > 10 * SCREEN_RTOL:
            return None
        for matrix in (self.values, self.values.T):
            if len(matrix) < matrix.shape[1]:
                continue
            columns = matrix[:, select_end_indices(matrix, 6)]
            columns = columns[np.isfinite(columns).all(axis=1)]
            if len(columns) > 1 and (
                self._are_orthogonal(columns, was_centered=False)
                or self._are_orthogonal(columns - columns.mean(axis=0), was_centered=True)
            ):
                return matrix
        return None

    def _are_orthogonal(self, columns: Array, was_centered: bool) -> bool:
        maxima = np.abs(columns).max(axis=0)
        rounding = np.max(self.precision.compute_rounding_error(columns) + 0 * columns.real, axis=0)
        floor = np.maximum(maxima.max() * (1e-5 if self.is_single else 1e-7), 10 * rounding)
        units = normalize_columns(columns[:, maxima > floor])
        cosines = np.abs(units.conj().T @ units)[np.triu_indices(units.shape[1], 1)]
        # Each cosine, as the probability that random columns have one so small.
        probabilities = np.fmin(cosines * np.sqrt(len(units)), 1)
        if len(cosines) == 0 or np.median(probabilities) > _MAX_RELATIVE_COSINE:
            return False
        sum_error = np.inf if was_centered else np.abs(units.sum(axis=0)).max()
        norm_error = np.abs(np.linalg.norm(columns, axis=0) - 1).max()
        is_supported = self.precision.is_rounded and min(sum_error, norm_error) < 5 * SCREEN_RTOL
        limit = _MAX_ROUNDED_PROBABILITY if is_supported else _MAX_PROBABILITY
        is_significant = np.prod(probabilities + 1e-17) < limit / 4 ** min(len(cosines), 9)
        return bool(is_significant) and not _is_design_matrix(units)

    @property
    def has_component_structure(self) -> bool:
        """Whether its values alone make it an output. Rotations in space are everywhere."""
        return self.orthogonal_columns is not None and max(self.values.shape) > 3

    @property
    def component_shapes(self) -> list[tuple[int, ...]]:
        """The length and the number of its components, in each orientation that it may have."""
        shape = self.values.shape
        if self.is_vector:
            return [(max(shape), 1)]
        if self.is_forced or self.orthogonal_columns is None:
            return [shape, shape[::-1]]
        return [self.orthogonal_columns.shape]

    @property
    def may_be_eigenvectors(self) -> bool:
        return "coeff" in (self.role, self.role_hint) or self.orthogonal_columns is not None

    @cached_property
    def is_low_rank(self) -> bool:
        """Whether it has the rank of a reconstruction or of residuals, and not that of data."""
        row_step, column_step = (length // 400 + 1 for length in self.values.shape)
        sample = self.values[::row_step, ::column_step]
        sample = sample[:, np.isfinite(sample).any(axis=0)]
        sample = sample[np.isfinite(sample).all(axis=1)]
        sample = sample[:, (sample != sample[:1]).any(axis=0)]
        if min(sample.shape) < 2 or max(sample.shape) <= 3 or is_integer_valued(sample):
            return False
        centered = sample - sample.mean(axis=0)
        # Proportions and row-centred data lose one dimension to their constant row sum.
        noise = self.compute_noise(sample)
        has_constant_sum = np.all(np.abs(centered.sum(axis=1)) <= 2 * noise.sum(axis=1).max())
        full_rank = min(len(sample) - 1, sample.shape[1] - int(has_constant_sum))
        values = np.linalg.svd(normalize_columns(centered), compute_uv=False)[:full_rank]
        relative_noise = noise.max(axis=0) / np.linalg.norm(centered, axis=0)
        floor = min(np.sqrt(max(sample.shape)) * np.median(relative_noise), SCREEN_RTOL)
        min_gap = _ROUNDED_RANK_GAP if values[-1] < floor else _RANK_GAP
        return bool(np.any(min_gap * values[1:] < values[:-1]))

    @cached_property
    def may_be_derived(self) -> bool:
        """Whether it may be a reconstruction, residuals or loadings, and so give the same axes."""
        if self.role or self.has_input_name:
            return False
        matrix = self.values if len(self.values) >= self.values.shape[1] else self.values.T
        first, second = normalize_columns(zero_nonfinite(matrix[:, :2])).T
        is_orthogonal = 0 < abs(np.vdot(first, second)) < SCREEN_RTOL / 5
        return bool(self.role_hint or is_orthogonal or self.is_low_rank)

    @cached_property
    def may_be_input(self) -> bool:
        if self.role is not None or self.is_vector:
            return False
        if self.has_input_name:
            return True
        if self.is_binary:
            is_large = min(self.values.shape) > 2 and self.values.size > _MIN_BINARY_INPUT_SIZE
            return is_large and bool(np.any(self.values != self.values[0, 0]))
        is_large = self.values.size >= _MIN_INPUT_SIZE or self.is_symmetric
        return is_large and self.orthogonal_columns is None


def _is_design_matrix(units: Array) -> bool:
    """Test unit columns for a design, a grid or sinusoids, which are orthogonal by construction."""
    first, second = units[:, :2].round(6).T
    level_count, pair_count = len(np.unique(first)), len(np.unique(first + 1j * second))
    is_sparse = np.count_nonzero(units) < 0.6 * units.size
    is_grid = pair_count == level_count * len(np.unique(second))
    if is_sparse or is_grid or level_count <= min(len(units) // 4, _MAX_LEVEL_COUNT):
        return True
    radii = np.linalg.norm(units[:, :2], axis=1)
    return len(units) > _MAX_LEVEL_COUNT and bool(np.allclose(radii, radii.max(), 0.025, 0))


def select_end_indices(matrix: Array, count: int) -> Array:
    """Return the first and last `count` column indices, as components come in either order."""
    total = matrix.shape[1]
    return np.arange(total) if total <= 2 * count else np.r_[:count, total - count : total]
