"""Compute the expected values of an output definition, and their error bound."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.candidates import ReferenceSolution, evaluate_code
from matpca._crosscheck.output_bounds import BoundContext
from matpca._crosscheck.outputs import COMPONENT_FORMS, OutputDefinition
from matpca._crosscheck.projected_rows import ProjectedRows
from matpca._crosscheck.variables import Variable
from matpca._verification import ErrorBound, RotationBound
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.conventions import Parameters
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND, SpectrumBounds

# A larger error, as a fraction of the array's largest value, is never verified unless the input
# was rounded. It is the smallest that single precision leaves room for.
MAX_RELATIVE_ERROR = 1e-4
_STANDARD_ERROR_COUNT = 7  # Five, and a margin for estimating them from a few draws.


def _pad_components(values: Array, count: int) -> Array:
    """Append zeros for the null components that Economy=False, or eig, would add."""
    missing = count - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)]) if missing > 0 else values


@dataclass(frozen=True)
class Hypothesis:
    """That `variable` holds `definition`, evaluated on `rows` with `parameters`."""

    variable: Variable
    rows: ProjectedRows
    definition: OutputDefinition
    parameters: Parameters
    is_worst_case: bool = False

    @property
    def solution(self) -> ReferenceSolution:
        return self.rows.solution

    @property
    def bounds(self) -> SpectrumBounds:
        return self.solution.get_bounds(self.variable.precision, self.is_worst_case)

    def compute_expectation(self) -> tuple[Array, Array, ErrorBound]:
        """Return the actual values, the expected values and the bound, for `verify_output`."""
        actual, precision = self.variable.values, self.variable.precision
        form = self.definition.form
        if form == "spectrum":
            expected, errors = self._propagate_latent_error(self.definition.expression, actual.size)
            actual, expected = actual.reshape(1, -1), expected[None]
            bound = ErrorBound(errors, precision)
        else:
            expect = self._expect_components if form in COMPONENT_FORMS else self._expect_array
            expected, bound = expect()
            actual = actual.reshape(-1, 1) if actual.size == len(expected) else actual
        if self.solution.perturbed_solutions:
            errors = self._estimate_scale_effect(expected.shape[1])
            errors = errors if bound.rotation is None else errors * ~bound.rotation.is_null
            bound = replace(bound, absolute=bound.absolute + errors)
        if not (self.is_worst_case or self.solution.get_input_rounding(precision)):
            bound = replace(bound, max_relative_error=MAX_RELATIVE_ERROR)
        return actual, expected, bound

    def _propagate_latent_error(self, expression: str, count: int) -> tuple[Array, Array]:
        """Evaluate an expression in latent, and bound the effect of the error in latent."""
        namespace = self.rows.sampled_namespace | self.parameters
        latent, explained = (_pad_components(namespace[k], count) for k in ("latent", "explained"))
        error = self.bounds.latent[self.bounds.clip_indices(np.arange(len(latent)))]
        explained_error = (100 * error + explained * error.sum()) / latent.sum()
        results = []
        for side in (-1, 0, 1):
            namespace["latent"] = np.maximum(latent + side * error, 0)
            namespace["explained"] = explained + side * explained_error
            results.append(evaluate_code(expression, namespace | {"v": np.ones(len(latent))}))
        low, middle, high = results
        return middle, np.maximum(np.abs(high - middle), np.abs(low - middle))

    def _expect_array(self) -> tuple[Array, ErrorBound]:
        expected = self.rows.evaluate(self.definition.expression, self.parameters)
        expected, precision = expected.reshape(len(expected), -1), self.variable.precision
        namespace = self.rows.namespace | self.parameters
        context = BoundContext(self.solution, precision, self.bounds, namespace, expected)
        magnitude = None
        if self.definition.form == "per-variable":
            magnitude = float(max(np.abs(expected).max(), self.solution.column_stds.max()))
        return expected, ErrorBound(self.definition.bound(context), precision, magnitude=magnitude)

    def _compute_scales(self, is_null: Array) -> tuple[Array, Array]:
        """Return each component's scale, and its error: infinite for a division by null."""
        definition, count = self.definition, len(is_null)
        scales, errors = np.ones(count), np.zeros(count)
        if definition.scale != "v":
            scales, errors = self._propagate_latent_error(definition.scale, count)
        is_undefined = ~np.isfinite(errors) | (is_null & definition.has_normalized_noise)
        is_undefined |= (errors > MAX_RELATIVE_BOUND * scales) & (definition.power < 0)
        return np.where(is_undefined, 0, scales), np.where(is_undefined, np.inf, errors)

    def _expect_components(self) -> tuple[Array, ErrorBound]:
        definition, solution, bounds = self.definition, self.solution, self.bounds
        basis, shape = self.rows.evaluate(definition.expression, {}), self.variable.values.shape
        computed_count = basis.shape[1]
        count = max(computed_count, min(k for n, k in (shape, shape[::-1]) if n == len(basis)))
        basis, indices = _pad_components(basis, count), bounds.clip_indices(np.arange(count))
        is_null, limits = bounds.is_null[indices], bounds.get_rotation_limits(count)
        scales, scale_errors = self._compute_scales(is_null)
        is_projection = self.rows.new_rows and definition.form == "scores"
        kind: Any = "projection" if is_projection else definition.form
        units = solution.units if definition.expression == "coeff" else None
        errors = bounds.score[indices]
        if kind == "eigenvectors":
            errors = bounds.eigenvector[indices] * (1 if units is None else units[:, None])
        elif kind == "left":
            norms = np.sqrt(_pad_components(solution.latent, count) * solution.dof)
            errors = errors / norms + bounds.latent[indices] * solution.dof / norms**2
            errors = np.where(is_null, bounds.eigenvector[0], errors)
            basis, kind = np.where(is_null, 0, basis), "eigenvectors"
        elif kind == "projection":
            # The norm of a row of z-scores.
            max_norm: Any = 4 * np.sqrt(solution.p) * definition.is_mistake
            if not definition.is_mistake:
                norms = np.linalg.norm(self.rows.sampled_namespace["A"], axis=1)
                max_norm = 4 * np.fmax.reduce(norms) + np.linalg.norm(solution.mu)
            has_null_space = solution.p > bounds.rank + 1 or count > computed_count
            errors = errors + max_norm * (bounds.eigenvector[indices] + is_null * has_null_space)
        if kind == "eigenvectors":  # A null vector is arbitrary unless it is the only one.
            is_spanned = definition.form != "left" and len(basis) <= count
            is_arbitrary = is_null & ~((np.arange(count) < computed_count) & is_spanned)
            limits[is_arbitrary, is_arbitrary] = 1
        errors = errors * np.abs(scales)
        noise_scales = np.where(is_null & np.isfinite(scale_errors), scale_errors, 0)
        if definition.form != "eigenvectors" and noise_scales.any():
            errors = errors + noise_scales * compute_column_maxima(basis).max()
        has_noise = definition.has_normalized_noise
        rotation = RotationBound(kind, limits, is_null, scales, scale_errors, units, has_noise)
        return basis, ErrorBound(errors, self.variable.precision, rotation)

    def _estimate_scale_effect(self, count: int) -> Array:
        """Bound how far each column moves under the scales that the stored digits allow."""
        definition = self.definition

        def compute_magnitudes(rows: ProjectedRows) -> Array:
            values = rows.evaluate(definition.expression, self.parameters)
            values = rows.evaluate(definition.scale, {**self.parameters, "v": values})
            return np.abs(values.reshape(1 if definition.form == "spectrum" else len(values), -1))

        center = compute_magnitudes(self.rows)
        squares = [(compute_magnitudes(rows) - center) ** 2 for rows in self.rows.perturbed_rows]
        errors = np.asarray(_STANDARD_ERROR_COUNT * np.sqrt(np.mean(squares, axis=0)))
        if definition.form == "per-variable":
            return errors
        return _pad_components(compute_column_maxima(errors), count)
