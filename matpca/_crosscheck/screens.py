"""Cheap tests that reject an output definition before it is verified. They never pass a value."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.outputs import COMPONENT_FORMS, OutputDefinition
from matpca._crosscheck.projected_rows import MIN_CORRELATED_ROW_COUNT, ProjectedRows
from matpca._crosscheck.variables import SCREEN_RTOL, Variable, select_end_indices
from matpca._verification.conventions import (
    Parameters,
    compare_sorted_columns,
    normalize_columns,
    zero_nonfinite,
)

# Wide enough for the other divisor of a small sample, and for any error that counts as near.
_SCREEN_WIDTH = 0.25
# Tied components are rotated among themselves, and keep only this cosine with any one of them.
_MIN_TIED_COSINE = 0.2


def _center_columns(matrix: Array, should_center: bool = True) -> Array:
    matrix = zero_nonfinite(matrix)
    return matrix - matrix.mean(axis=0) if should_center else matrix


def sample_end_columns(variable: Variable, row_count: int, rows: Array | slice) -> Iterator[Array]:
    """Yield the first two and last two columns, in each orientation that has `row_count` rows."""
    for matrix in (variable.values, variable.values.T):
        if len(matrix) == row_count:
            yield matrix[:, select_end_indices(matrix, 2)][rows]


def compute_cosines(basis: Array, columns: Array, should_center: bool = True) -> Array:
    first, second = (normalize_columns(_center_columns(m, should_center)) for m in (basis, columns))
    return np.asarray(np.abs(first.conj().T @ second))


def find_parallel_columns(basis: Array, columns: Array, variable: Variable) -> Array:
    """Return a mask of the `columns` that are a column of `basis`, shifted and scaled."""
    spreads = np.std(zero_nonfinite(columns), axis=0)
    angles = np.fmin(variable.compute_noise(columns).max(axis=0) / spreads, SCREEN_RTOL)
    return np.asarray(compute_cosines(basis, columns).max(axis=0) > 1 - 1e-12 - angles**2)


def has_data_columns(rows: ProjectedRows, variable: Variable) -> bool:
    """Test whether each sampled column is constant or is one of the data's, shifted and scaled."""
    for columns in sample_end_columns(variable, len(rows.data), rows.sample_indices):
        is_parallel = find_parallel_columns(rows.data[rows.sample_indices], columns, variable)
        is_constant = ~_center_columns(columns - columns[0]).any(axis=0)
        if len(columns) > 3 and is_parallel.any() and np.all(is_parallel | is_constant):
            return True
    return False


def compute_deviations(values: Array) -> Array:
    """Return each cell's distance from the first complete row, and 0 where it is missing."""
    is_complete = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return zero_nonfinite(np.abs(values - values[is_complete.argmax()]))


class Screen:
    """The screens of one variable against the definitions on one set of rows."""

    def __init__(self, rows: ProjectedRows, variable: Variable) -> None:
        self.rows, self.variable = rows, variable
        self._pairings: dict[tuple[str, bool], tuple[Array, Array]] = {}

    def accepts(self, definition: OutputDefinition, parameters: Parameters) -> bool:
        variable, form = self.variable, definition.form
        named_role = variable.role or variable.role_hint
        is_named = named_role in (definition.role, definition.replaced_role)
        is_plain_vector = form in ("spectrum", "per-variable") and not definition.cause
        if variable.precision.is_overridden or (is_named and is_plain_vector):
            return True
        if form in COMPONENT_FORMS:
            return self._accepts_components(definition, parameters)
        if form in ("data", "per-row"):
            return self._accepts_rows(definition, parameters)
        return self._accepts_magnitudes(definition, parameters)

    @cached_property
    def is_data(self) -> bool:
        return has_data_columns(self.rows, self.variable)

    @cached_property
    def may_be_in_span(self) -> bool:
        """Whether some column is mostly a combination of the scores, as all 'data' forms are."""
        score = _center_columns(self.rows.sampled_namespace["score"])
        if 2 * score.shape[1] > len(score):  # They span the sample: test for any correlation.
            samples = self.rows.sample_variable(self.variable), self.rows.sampled_namespace["A"]
            first, second = (_center_columns(sample).reshape(-1, 1) for sample in samples)
            is_correlated = compute_cosines(first, second, False).item() * np.sqrt(len(first)) > 3
            is_square = len(set(self.rows.data.shape)) == 1
            return is_correlated or is_square or self.variable.is_low_rank
        columns = sample_end_columns(self.variable, len(self.rows.data), self.rows.sample_indices)
        cosines = compute_cosines(np.linalg.qr(score)[0], np.hstack([*columns]))
        return bool(np.sum(cosines**2, axis=0).max() > 1 - _SCREEN_WIDTH)

    def _accepts_magnitudes(self, definition: OutputDefinition, parameters: Parameters) -> bool:
        """Test half the magnitudes: as stored, reversed, sorted, or up to a common factor."""
        actual = np.abs(self.variable.values).ravel()
        expected: Array = np.abs(self.rows.evaluate(definition.expression, parameters)).ravel()
        count = min(len(actual), len(expected))
        layouts = [actual[:count], actual[::-1][:count], -np.sort(-actual)[:count]]
        expected = np.array([expected[:count], expected[:count], -np.sort(-expected[:count])])
        noise = self.variable.compute_noise(actual).min() + 1e-9 * expected.max()
        is_significant = expected > noise
        factors = [1, 100 if "explained" in definition.expression else 1]
        if not definition.cause:
            factors.append(expected.max() / actual.max())
        errors = np.abs(np.multiply.outer(factors, layouts) - expected)
        errors[0] -= noise
        width = 0.1 * _SCREEN_WIDTH + abs(definition.power) / max(self.rows.solution.n, 2)
        near_counts = np.sum((errors[:2] <= width * expected) & is_significant, axis=2)
        has_near_half = 2 * near_counts >= np.maximum(is_significant.sum(axis=1), 1)
        limits = np.array([[width], [width], [SCREEN_RTOL]])[: len(errors)] * expected.max()
        return bool(has_near_half.any() or np.any(errors.max(axis=2) <= limits))

    @cached_property
    def _has_ties(self) -> bool:
        latent = self.rows.solution.latent
        floor = latent[0] * (1e-6 if self.variable.is_single else 1e-13)
        return bool(np.any(-np.diff(latent) < SCREEN_RTOL * latent[1:] + floor))

    def _pair_columns(self, expression: str, is_per_row: bool) -> tuple[Array, Array]:
        """Return the components that some stored columns lie along, and the ratios of the norms."""
        rows, variable = self.rows, self.variable
        basis = rows.evaluate(expression, {}, is_sampled=is_per_row)
        length = len(rows.data) if is_per_row else len(basis)
        should_center = is_per_row and length >= MIN_CORRELATED_ROW_COUNT
        basis = _center_columns(basis, should_center)
        is_output = variable.role or variable.role_hint or variable.orthogonal_columns is not None
        is_short_vector = variable.is_vector and length < 2 * MIN_CORRELATED_ROW_COUNT
        min_cosine = 1 - _SCREEN_WIDTH / (10 if is_short_vector and not is_output else 1)
        min_cosine = _MIN_TIED_COSINE if is_output and self._has_ties else min_cosine
        components, ratios = [np.empty(0, int)], [np.empty(0)]
        indices = rows.sample_indices if is_per_row else slice(None)
        for sample in sample_end_columns(variable, length, indices):
            columns = _center_columns(sample, should_center)
            cosines = compute_cosines(basis, columns, False)
            is_paired = cosines.max(axis=0) > min_cosine
            min_count = min(2, (columns.shape[1] + 1) // 2, len(rows.solution.latent) // 2)
            if is_paired.sum() < min_count and not is_per_row and variable.may_be_eigenvectors:
                # A convention may have permuted the rows.
                cosines = compare_sorted_columns(basis, columns)
                is_paired = cosines.any(axis=0)
            if is_paired.sum() >= min_count:
                components.append(cosines.argmax(axis=0)[is_paired])
                norms = np.linalg.norm(basis[:, components[-1]], axis=0)
                ratios.append(np.linalg.norm(columns[:, is_paired], axis=0) / norms)
        return np.concatenate(components), np.concatenate(ratios)

    def _accepts_components(self, definition: OutputDefinition, parameters: Parameters) -> bool:
        rows, is_per_row = self.rows, definition.form != "eigenvectors"
        expression, scale = definition.expression, definition.scale
        if is_per_row and len(rows.data) == 1:
            scales = rows.evaluate(scale, {**parameters, "v": 1.0})
            expected = np.abs(rows.evaluate(expression, {}) * scales).ravel()
            actual = np.abs(self.variable.values).ravel()[: len(expected)]
            return bool(np.median(np.abs(actual / expected[: len(actual)] - 1)) < _SCREEN_WIDTH)
        # Definitions that only shift or scale the scores share one pairing.
        if is_per_row and not definition.is_mistake and len(rows.data) >= MIN_CORRELATED_ROW_COUNT:
            expression = "score"
            scale = "v / np.sqrt(latent * dof)" if definition.form == "left" else scale
        if (expression, is_per_row) not in self._pairings:
            self._pairings[expression, is_per_row] = self._pair_columns(expression, is_per_row)
        components, ratios = self._pairings[expression, is_per_row]
        if not len(components) or not definition.cause:
            return bool(len(components))
        scales = rows.evaluate(scale, {**parameters, "v": 1.0}, True) + 0 * rows.solution.latent
        return bool(np.any(np.abs(ratios / scales[components] - 1) < _SCREEN_WIDTH))

    def _accepts_rows(self, definition: OutputDefinition, parameters: Parameters) -> bool:
        if definition.form == "data" and len(set(self.rows.data.shape)) == 1:
            return True  # A square matrix may be transposed.
        actual = self.rows.sample_variable(self.variable)
        expected = self.rows.evaluate(definition.expression, parameters, True).reshape(actual.shape)
        min_spread = SCREEN_RTOL * np.nanmean(np.abs(expected))
        spread = max(compute_deviations(expected).mean(), min_spread)
        is_finite = np.isfinite(actual + expected)
        actual, expected = actual[is_finite], expected[is_finite]
        # The other divisor, or the other kind of z-score, gives a common factor near 1.
        factor = np.abs(actual).sum() / np.abs(expected).sum()
        factors = np.clip([[1], [factor]], 1 - _SCREEN_WIDTH, 1 + _SCREEN_WIDTH)
        is_near = np.abs(actual - factors * expected) < _SCREEN_WIDTH * spread
        return bool(2 * is_near.sum(axis=1).max() >= max(len(actual), 1))
