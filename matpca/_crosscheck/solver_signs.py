"""Find the eig or svd call, if there is one, that gives stored results with their signs."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError
from matpca._crosscheck.candidates import ReferenceSolution, evaluate_code, format_code
from matpca._crosscheck.methods import SOLVER_METHODS, Method
from matpca._crosscheck.projected_rows import format_operands
from matpca._crosscheck.results import find_signed_columns, get_component_matrix
from matpca._crosscheck.verification import OutputResult

# The total for the decompositions that are run for their signs alone: about a second.
_MAX_FLOP_COUNT = 3e10
_PIVOT_PERTURBATION = 1e-12  # Relative to the largest value: above rounding, and below any bound.


class SolverMatch(NamedTuple):
    method: Method
    # The components whose sign rounding decides, and which this machine computes flipped.
    flipped: tuple[int, ...] = ()


def find_tied_maxima(coeff: Array) -> Array:
    """Return a mask of the components whose largest loadings tie, with opposite signs."""
    return np.asarray(np.isclose(coeff.real.max(axis=0), -coeff.real.min(axis=0), 1e-9, 0))


def find_flipped_components(outputs: Sequence[OutputResult]) -> Array:
    """Return the components with another sign than pca's, or tied and against its sign rule."""
    components: set[int] = set()
    for output in (output for output in outputs if output.has_signs):
        verification, bounds = output.verification, output.bounds
        is_flipped = verification.signs != 1
        indices = bounds.clip_indices(verification.order)
        is_arbitrary = bounds.is_tied[indices] | (indices == len(output.solution.latent))
        is_arbitrary[list(verification.undefined_columns)] = False
        if output.definition.form == "eigenvectors" and is_arbitrary.any():
            matrix = get_component_matrix(output).real
            margins = 2 * output.variable.compute_noise(matrix[:1]).max()
            is_negative = -matrix.min(axis=0) > 1.001 * matrix.max(axis=0) + margins
            is_flipped |= is_arbitrary & is_negative
        components.update(verification.order[is_flipped].tolist())
    return np.array(sorted(components), int)


class SolverSignMatcher:
    """Compares stored signs with those of each solver, or of `stated_call` alone."""

    def __init__(self, solution: ReferenceSolution, stated_call: str | None) -> None:
        self.solution, self.stated_call = solution, stated_call
        self._signs: dict[tuple[Method, tuple[int, ...]], Array | None] = {}
        self._flop_count = 0

    def _list_methods(self) -> list[Method]:
        methods = [m for m in SOLVER_METHODS if m.is_applicable(self.solution.properties)]
        if self.stated_call is None:
            return methods
        operands = format_operands(self.solution, self.solution.input.format_code())
        return [m for m in methods if format_code(m.expression, operands) == self.stated_call]

    def _compute_signs(self, method: Method, pivot_signs: tuple[int, ...] = ()) -> Array | None:
        """Return the eigenvectors of `method` as multiples of pca's."""
        solution, (n, p) = self.solution, self.solution.data.shape
        if (method, pivot_signs) in self._signs:
            return self._signs[method, pivot_signs]
        self._signs[method, pivot_signs] = None
        order = min(n, p) if "econ" in method.expression or "C @ C.T" in method.expression else p
        flop_count = order**2 * (max(n, p) + order) * (12 if "svd" in method.expression else 3)
        if self._flop_count + flop_count > _MAX_FLOP_COUNT and self.stated_call is None:
            return None
        self._flop_count += flop_count
        centered = solution.data - solution.mu * (not solution.has_zero_mu)
        for index, sign in enumerate(pivot_signs):
            centered[index, index] += sign * _PIVOT_PERTURBATION * solution.column_stds.max()
        operands = {"A": solution.data, "B": solution.input.unscaled.data, "C": centered}
        try:
            result = evaluate_code(method.expression, operands)
        except MatpcaError:  # eig rejects the correlations of a constant column.
            return None
        eigenvectors = evaluate_code(method.outputs["coeff"], {**operands, "r": result})
        cosines = np.vecdot(solution.coeff, eigenvectors[:, : len(solution.latent)], axis=0)
        self._signs[method, pivot_signs] = signs = np.asarray(np.sign(cosines))
        return signs

    def _generate_sign_patterns(self, method: Method) -> Iterator[Array | None]:
        """Yield the signs of `method`, and then those that rounding could give instead.

        A Householder reflection takes the sign of its pivot. Where a leading pivot is 0, as for an
        image with a constant border, the BLAS kernel decides that sign, and the vectors follow it.
        """
        yield self._compute_signs(method)
        solution = self.solution
        pivots = solution.data.diagonal()[:2] - solution.mu[:2]
        has_zero_pivot = np.abs(pivots).min() < _PIVOT_PERTURBATION * solution.column_stds.max()
        if method.expression.startswith("svd(C") and has_zero_pivot:
            for pivot_signs in itertools.product((1, -1), repeat=len(pivots)):
                yield self._compute_signs(method, pivot_signs)

    def _match_signs(self, method: Method, outputs: Sequence[OutputResult]) -> SolverMatch | None:
        orders, actual = [], []
        for output in outputs:
            order, bounds = output.verification.order, output.bounds
            is_signed = find_signed_columns(output) & ~bounds.is_tied[bounds.clip_indices(order)]
            if not is_signed.any():
                return None
            orders += order[is_signed].tolist()
            actual += output.verification.signs[is_signed].tolist()
        for signs in self._generate_sign_patterns(method):
            if signs is not None and np.allclose(signs[orders], actual):
                local_signs = self._signs[method, ()]
                assert local_signs is not None
                flipped = {index for index in orders if signs[index] != local_signs[index]}
                return SolverMatch(method, tuple(sorted(flipped)))
        return None

    def has_solver_signs(self, output: OutputResult) -> bool:
        """Test a further copy, which must have every component so that chance cannot match."""
        is_complete = len(output.verification.order) >= len(self.solution.latent)
        return is_complete and any(self._match_signs(m, [output]) for m in self._list_methods())

    def _is_native(self, method: Method, output: OutputResult, causes: list[str]) -> bool:
        native = {"signs", *method.native}
        if output.definition.name in native:
            native.add(output.definition.cause)
        if self.solution.input.is_transposed and output.definition.role != "coeff":
            native.add("transposed-output")  # Observations in columns stay in columns.
        orders = [applied.parameters.get("order") for applied in output.verification.conventions]
        if "ascending" in native and not any(isinstance(order, list) for order in orders):
            native.add("order")
        return native.issuperset(causes)

    def find_method(
        self, outputs: Mapping[str, OutputResult], causes: Mapping[str, list[str]]
    ) -> SolverMatch | None:
        """Return the first solver that has the stored signs, and leaves none of `causes`."""
        signed = [output for output in outputs.values() if output.has_signs]
        all_causes, count = set().union(*causes.values()), len(self.solution.latent)
        if not self.stated_call:
            if not (signed and all_causes) or "tsquared" in outputs:
                return None
            flipped = find_flipped_components(signed)
            flipped = flipped[flipped < count]
            # A flip that rounding decides, or no flip among few components, suggests no solver.
            has_tied_maxima = find_tied_maxima(self.solution.coeff)[flipped].all()
            is_tie = all_causes == {"signs"} and has_tied_maxima
            is_truncated = max(len(output.verification.order) for output in signed) < count
            if is_tie or (is_truncated and not len(flipped)):
                return None
        for method in self._list_methods():
            is_native = all(self._is_native(method, outputs[k], causes[k]) for k in outputs)
            if is_native and (match := self._match_signs(method, signed)):
                return match
        return None
