"""Cheap identities that reject a candidate before it is decomposed. They never pass a value."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.candidates import PreprocessedInput
from matpca._crosscheck.steps import group_blocks
from matpca._crosscheck.variables import SCREEN_RTOL, Variable
from matpca._verification.conventions import normalize_columns, zero_nonfinite

_TRACE_RTOL = 1e-4
_MAX_SPLIT_COUNT = 20


def find_split_scores(variables: Sequence[Variable]) -> dict[Variable, Variable]:
    """Find matrices that are centred, orthogonal scores once stacked; map each to its stack."""
    blocks = {v: v.values for v in variables if not v.is_vector and v.has_enough_digits}
    sums = {v: values[:, :2].sum(axis=0) for v, values in blocks.items()}
    norms = {v: np.linalg.norm(values[:, :2], axis=0) for v, values in blocks.items()}
    blocks = {v: b for v, b in blocks.items() if np.any(np.abs(sums[v]) > SCREEN_RTOL * norms[v])}
    groups = group_blocks(blocks)
    ordered = sorted(blocks, key=lambda v: (v.values.shape[1], abs(sums[v][0])))
    pairs = itertools.pairwise(ordered)
    groups += [(a, b) for a, b in pairs if a.values.shape[1] == b.values.shape[1]]
    stacks: dict[Variable, Variable] = {}
    for group in groups:
        total = np.abs(np.sum([sums[variable] for variable in group], axis=0))
        max_total = SCREEN_RTOL * np.fmin(np.abs(sums[group[0]]), norms[group[0]])
        if len(stacks) < _MAX_SPLIT_COUNT and np.all(total < max_total):
            parts = [variable for variable in variables if variable in group]
            stack = Variable("", np.vstack([variable.stored for variable in parts]))
            stacks |= dict.fromkeys(parts if stack.orthogonal_columns is not None else (), stack)
    return stacks


def _generate_orders(stacks: Mapping[Variable, Variable]) -> Iterator[tuple[Variable, Variable]]:
    """Yield each part with its stack and, if that has two parts, with them in the other order."""
    for part, stack in stacks.items():
        yield part, stack
        parts = [variable for variable in stacks if stacks[variable] is stack]
        if len(parts) == 2:
            yield part, Variable("", np.vstack([variable.stored for variable in parts[::-1]]))


class SampledColumns:
    """Two columns of each output, which are eigenvectors of AᵀA or AAᵀ for the right input A."""

    def __init__(self, variables: Iterable[Variable], stacks: Mapping[Variable, Variable]) -> None:
        by_length = defaultdict(list)
        self.spectra: list[Variable] = []
        self.reconstructions: list[Variable] = []
        self.sampled: set[Variable] = set()
        for variable, source in (*((v, v) for v in variables), *_generate_orders(stacks)):
            role = source.role or source.role_hint
            has_components = role in ("coeff", "score") or (not role and source.may_be_component)
            if has_components or source.orthogonal_columns is not None:
                self.sampled.add(variable)
                for matrix in (m for m in (source.values, source.values.T) if len(m) > 1):
                    by_length[len(matrix)].append((variable, *_sample_columns(matrix, source)))
            if source.is_monotonic or source.is_diagonal or role in ("latent", "explained"):
                self.spectra += [variable] * source.is_vector
            elif not source.is_vector and variable not in self.sampled:
                self.reconstructions.append(variable)
        self._by_length = {}
        for length, items in by_length.items():
            owners, columns, errors = zip(*items, strict=True)
            self._by_length[length] = owners, np.hstack(columns), np.hstack(errors)
        spectra = (np.abs(variable.values.ravel()) for variable in self.spectra)
        self._totals = np.reshape([[v.sum(), v @ v, v.max(), v.size] for v in spectra], (-1, 4))

    def check_covariance(self, matrix: Array) -> dict[Variable, float]:
        """Return the residual of each variable as an output of pcacov, over its tolerance."""
        trace = float(np.trace(matrix).real)
        residuals = self._check_eigenvectors(len(matrix), lambda Q: matrix @ Q, trace)
        return residuals | self._check_trace(trace, 2, len(matrix))

    def check_data(
        self, preprocessed: PreprocessedInput, options: Mapping[str, Any]
    ) -> dict[Variable, float]:
        """Return the residual of each variable as an output of pca, over its tolerance."""
        A, (n, p) = preprocessed.data, preprocessed.data.shape
        is_centered = options.get("Centered", True)
        mean, complete_count = np.ones(n) @ A / n, n
        has_missing = bool(np.isnan(mean).any())
        units = np.nanstd(A, axis=0, ddof=1) if "VariableWeights" in options else None
        if is_centered:
            A = A - (np.nanmean(A, axis=0) if has_missing else mean)
        A = A if units is None else A / units
        if has_missing:
            is_incomplete = np.isnan(A).any(axis=1, keepdims=True)
            A, complete_count = np.where(is_incomplete, 0, A), n - int(is_incomplete.sum())
        trace = float(np.linalg.norm(A) ** 2)
        A_H, should_center = A.conj().T, is_centered and not has_missing
        by_coeff = self._check_eigenvectors(p, lambda Q: A_H @ (A @ Q), trace, units=units)
        by_score = self._check_eigenvectors(n, lambda Q: A @ (A_H @ Q), trace, should_center)
        residuals = by_coeff | {v: min(r, by_coeff.get(v, r)) for v, r in by_score.items()}
        residuals |= self._check_trace(trace, max(complete_count - is_centered, 1), p)
        for variable in self.reconstructions:
            if variable is not preprocessed.source and variable.values.shape in ((n, p), (p, n)):
                residuals[variable] = _check_projection(preprocessed, variable, is_centered)
        return residuals

    def _check_eigenvectors(
        self,
        length: int,
        multiply: Callable[[Array], Array],
        trace: float,
        should_center: bool = False,
        units: Array | None = None,
    ) -> dict[Variable, float]:
        if length not in self._by_length:
            return {}
        variables, columns, errors = self._by_length[length]
        columns = columns if units is None else columns / units[:, None]
        columns = normalize_columns(columns - columns.mean(axis=0) * should_center)
        images = multiply(columns)
        eigenvalues = np.vecdot(columns, images, axis=0).real
        tolerances = SCREEN_RTOL * np.abs(eigenvalues) + (errors + 1e-9) * trace
        ratios = np.linalg.norm(images - columns * eigenvalues, axis=0) / tolerances
        # Of a variable's two columns, that with the larger eigenvalue is the sharper test.
        sharper = np.nan_to_num(eigenvalues).reshape(-1, 2).argmax(axis=1)
        ratios = np.nan_to_num(ratios, nan=np.inf)[2 * np.arange(len(sharper)) + sharper]
        residuals: dict[Variable, float] = {}
        for variable, ratio in zip(variables, ratios.tolist(), strict=True):
            residuals[variable] = min(ratio, residuals.get(variable, ratio))
        return residuals

    def _check_trace(self, trace: float, dof: int, p: int) -> dict[Variable, float]:
        """Variances sum to the trace. Fractions that sum to 1 or 100 get the neutral residual 1."""
        sums, squares, maxima, sizes = self._totals.T
        traces = trace / np.array([1, max(dof - 1, 1), dof, dof + 1])
        ratios = np.stack([sums, squares, maxima])[..., None] / traces
        residuals = np.abs(ratios - 1).min(axis=(0, 2)) / _TRACE_RTOL
        ratios = np.stack([sums, maxima])[..., None] / [1, 100]
        are_fractions = np.abs(ratios - 1).min(axis=(0, 2)) < SCREEN_RTOL
        residuals[are_fractions & ((sizes == p) | (sizes == dof)) & (residuals > 1)] = 1
        return {self.spectra[i]: float(residuals[i]) for i in np.flatnonzero(residuals <= 1)}


def _sample_columns(matrix: Array, variable: Variable) -> tuple[Array, Array]:
    """Return the first and last column, and the relative size of their rounding."""
    columns, precision = zero_nonfinite(matrix[:, [0, -1]]), variable.precision
    errors = precision.compute_rounding_error(columns) + np.full(columns.shape, precision.atol or 0)
    norms = np.linalg.norm(columns - columns.mean(axis=0), axis=0)
    return columns, np.linalg.norm(errors, axis=0) / norms + 3 * (precision.rtol or 0)


def _check_projection(matrix: PreprocessedInput, variable: Variable, is_centered: bool) -> float:
    """What a reconstruction leaves out of a column is orthogonal to what it keeps."""
    values = variable.values if variable.values.shape == matrix.data.shape else variable.values.T
    column = np.nan_to_num(values[:, -1] - is_centered * np.nan_to_num(values[:, -1]).mean())
    sources = np.nan_to_num([matrix.data[:, -1], matrix.unscaled.data[:, -1]])
    ratios = sources @ column.conj() / np.vdot(column, column)
    return float(np.fmin.reduce(np.abs(ratios - 1), initial=np.inf) / (5 * SCREEN_RTOL))
