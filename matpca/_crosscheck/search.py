"""Try candidates in order of cost until every required output is verified."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca._crosscheck.candidates import (
    PreprocessedInput,
    ReferenceSolution,
    generate_inputs,
    generate_proportional_inputs,
    is_applicable,
)
from matpca._crosscheck.invariants import SampledColumns
from matpca._crosscheck.methods import PCA, PCACOV, SEARCHED_METHODS, Method
from matpca._crosscheck.results import CandidateResult
from matpca._crosscheck.steps import COMMON, STACK_BLOCKS, TRANSPOSE, UNUSUAL, SearchContext
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.work_limit import WorkLimit

Group = tuple[Variable, ...]  # Outputs that one call must give together.
Candidate = tuple[PreprocessedInput, Method]

_MAX_COST = 2 * UNUSUAL + COMMON
# No other candidate would do without these causes.
_FINAL_CAUSES = {"signs", "transposed-output", "order", "fraction", "subset"}
# Up to this many outputs are all examined against each candidate that verifies one. Without a
# required output, only this many inputs are tried with steps.
_MAX_EXHAUSTIVE_COUNT = 16
# A failure at a larger distance says nothing of which candidate is nearer.
_MAX_DISTANCE = 0.2


class Search:
    """Each of `groups` must be verified. `optional` outputs are tried on the common calls.

    `stacks` maps each part of a split score matrix to the whole.
    """

    def __init__(
        self,
        context: SearchContext,
        options: Mapping[str, Any],
        groups: Sequence[Group],
        optional: Sequence[Variable] = (),
        stacks: Mapping[Variable, Variable] | None = None,
    ) -> None:
        self.context, self.options, self.limit = context, options, context.limit
        self.stacks = stacks or {}
        self.results: list[CandidateResult] = []
        self.error: MatpcaError | None = None  # From the cheapest call that raised.
        self.completed_cost = -1  # All candidates up to this cost were tried, as far as needed.
        self._groups, self._optional = list(groups), list(optional)
        self._outputs = [*self._required, *optional]
        self._result_by_key: dict[tuple[Any, ...], CandidateResult | None] = {}
        self._samples: SampledColumns | None = None
        # For a group that has a candidate: the cost up to which a better one is searched for.
        self._cost_limits: dict[Group, int] = {}

    @property
    def _required(self) -> list[Variable]:
        return [variable for group in self._groups for variable in group]

    @property
    def is_complete(self) -> bool:
        return self.completed_cost == _MAX_COST

    def run(self) -> list[CandidateResult]:
        for cost in range(_MAX_COST + 1):
            if cost == UNUSUAL:
                self._optional, self._samples = [], None
                self._try_without_invariants(self._generate_candidates(0), 0)
            self._groups = [g for g in self._groups if self._cost_limits.get(g, cost) >= cost]
            for candidate in self._generate_candidates(cost):
                self._try_candidate(*candidate, cost)
            if not (self.limit.is_exhausted and (self._groups or self._optional)):
                self.completed_cost += self.completed_cost == cost - 1
        self.limit.reserve(0.1)
        self._try_without_invariants(self._generate_candidates(COMMON), COMMON)
        self._try_without_invariants(self._generate_stacked_blocks(), UNUSUAL)
        for variable in self.context.inputs:
            if variable.is_forced and not self.results:  # Outputs of other shapes are then wrong.
                self._verify(PreprocessedInput(variable, variable.values), PCA, self._required, 0)
        return self.results

    def _narrow_context(self) -> SearchContext:
        """Return the context for the outputs that are still open."""
        required = self._required
        outputs = [*required, *self._optional, *self.stacks.values()]
        matrices = [v for v in required if v.role or v.orthogonal_columns is not None]
        shapeless_roles = {"latent", "explained", "mu"}
        is_shapeless = (shapeless_roles >= {v.role for v in group} for group in self._groups)
        return replace(
            self.context,
            shapes=list(dict.fromkeys(shape for v in outputs for shape in v.component_shapes)),
            scores=[v for v in matrices if v.role in (None, "score")][:6],
            eigenvectors=[v for v in matrices if v.may_be_eigenvectors and v.has_unit_columns][:6],
            accepts_any_shape=bool(self._optional) or any(is_shapeless),
        )

    def _generate_candidates(self, cost: int) -> Iterator[Candidate]:
        if not (self._groups or self._optional):
            return
        context = self._narrow_context()
        has_data = any(not variable.is_symmetric for variable in context.inputs)
        inputs = context.inputs[: _MAX_EXHAUSTIVE_COUNT if cost and not self._groups else None]
        for method in sorted(SEARCHED_METHODS, key=lambda m: has_data or m is not PCACOV):
            for variable in inputs:
                step_cost = cost - method.cost
                if variable.is_symmetric and has_data and method is not PCACOV:
                    step_cost -= UNUSUAL + 1  # So that pca(cov(X)) is first found as a mistake.
                max_cost = {PCA: _MAX_COST, PCACOV: 0}.get(method, UNUSUAL + COMMON)
                start = PreprocessedInput(variable, variable.values)
                if not 0 <= step_cost <= max_cost or not is_applicable(method, start, self.options):
                    continue
                for matrix in generate_inputs(start, context, step_cost):
                    if self.limit.is_exhausted or not (self._groups or self._optional):
                        return
                    has_shape = context.accepts_shape(matrix.data)
                    if has_shape and is_applicable(method, matrix, self.options):
                        yield matrix, method

    def _generate_stacked_blocks(self) -> Iterator[Candidate]:
        """Yield one stack of blocks that has the rows of an open output, if there is one."""
        context = self._narrow_context()
        for variable in context.inputs[:_MAX_EXHAUSTIVE_COUNT] if self._groups else ():
            matrix = PreprocessedInput(variable, variable.values)
            for start in (matrix, matrix.apply_step(TRANSPOSE, {})):
                for parameters in STACK_BLOCKS.propose(start.data, context):
                    stack = start.apply_step(STACK_BLOCKS, parameters)
                    if len(stack.data) in context.lengths:
                        yield stack, PCA
                        return

    def _try_candidate(self, matrix: PreprocessedInput, method: Method, cost: int) -> None:
        variables = self._required
        is_only_call = len(self.context.inputs) == 1 and cost == 0 and not matrix.steps
        # The invariants do not hold under weights, or for a pairwise covariance.
        has_invariants = not (self.options.keys() - {"Centered"} or "Rows" in method.options)
        if not variables or (has_invariants and not is_only_call):
            variables = self._apply_invariants(matrix, method, cost)
        if variables:
            self._verify(matrix, method, variables, cost)

    def _apply_invariants(
        self, matrix: PreprocessedInput, method: Method, cost: int
    ) -> list[Variable]:
        """List the open outputs that the invariants do not rule out."""
        outputs = [*self._required, *self._optional]
        samples = self._samples = self._samples or SampledColumns(outputs, self.stacks)
        self.limit.record_cost(WorkLimit.STEP_COST + 2 * len(outputs), matrix.data.size)
        if method is PCACOV:
            residuals = samples.check_covariance(matrix.data)
        else:
            residuals = samples.check_data(matrix, {**method.options, **self.options})
        variables = [v for v in outputs if residuals.get(v, np.inf) < 1]
        if cost > COMMON and (matrix.scaling or "VariableWeights" in method.options):
            # Any standardised matrix has the trace p, so the eigenvectors must agree if stored.
            constrained = {v for g in self._groups if not samples.sampled.isdisjoint(g) for v in g}
            variables = [v for v in variables if v in samples.sampled or v not in constrained]
        # Outputs that can reject nothing are worth only the cheaper calls.
        if cost <= COMMON and matrix.source in self.context.inputs[:4]:
            variables += [v for v in self._optional if residuals.get(v) == 1]
        for group in self._groups:
            is_unconstrained = samples.sampled.isdisjoint(group)
            is_unconstrained &= any(variable.role != "mu" for variable in group)
            variables += group if is_unconstrained and cost <= UNUSUAL + group[0].is_forced else ()
        return variables

    def _try_without_invariants(self, candidates: Iterable[Candidate], cost: int) -> None:
        """Try calls on the outputs that have none yet: mistakes and damage fail the invariants."""
        for matrix, method in candidates:
            groups = [group for group in self._groups if group not in self._cost_limits]
            lengths = set(matrix.data.shape)
            variables = [v for group in groups for v in group if lengths & set(v.values.shape)]
            # So do scores that were split at random.
            variables += [v for v, s in self.stacks.items() if len(s.values) == len(matrix.data)]
            if variables:
                self._verify(matrix, method, variables, cost)

    def _get_result(self, matrix: PreprocessedInput, method: Method) -> CandidateResult | None:
        key = (*matrix.role_by_variable, matrix.format_code(), method)
        if key not in self._result_by_key:
            self._result_by_key[key] = None
            n, p = matrix.data.shape
            n = max(n, 4 * p) if "Rows" in method.options else n  # It decomposes a p×p matrix.
            self.limit.record_cost(WorkLimit.DECOMPOSE_COST, n * p * (2 + min(n, p) // 30))
            try:
                solution = ReferenceSolution(matrix, method, self.options)
            except MatpcaError as error:
                self.error = self.error or error
                return None
            if len(solution.latent) and np.isfinite(solution.latent).all():
                self.results.append(CandidateResult(solution, self.context))
                self._result_by_key[key] = self.results[-1]
        return self._result_by_key[key]

    def _verify(
        self,
        matrix: PreprocessedInput,
        method: Method,
        variables: Collection[Variable],
        cost: int,
        try_proportional: bool = True,
    ) -> None:
        if (result := self._get_result(matrix, method)) is None:
            return
        selected = set(variables)
        selected.update(v for g in self._groups if not selected.isdisjoint(g) for v in g)
        outputs = [variable for variable in self._outputs if variable in selected]
        for variable in outputs:
            result.examine(variable, try_new_rows=matrix.is_stacked or variable in self.stacks)
        if result.verifies_any(outputs):
            # Outputs that have a candidate are examined too, so that candidates can be compared.
            is_exhaustive = len(self._outputs) <= _MAX_EXHAUSTIVE_COUNT
            for variable in self._outputs if is_exhaustive else outputs:
                result.examine(variable)
            # A step with the same eigenvectors may give the variances or the mean that this lacks.
            has_failure = any(o and o.is_failed for o in result.outputs.values())
            if try_proportional and (has_failure or matrix.has_regressed_scales):
                for other in generate_proportional_inputs(matrix, self.context):
                    self._verify(other, method, selected, cost, try_proportional=False)
        if matrix.source.may_be_derived and not all(v.may_be_derived for v in self.context.inputs):
            return  # Search on for the matrix that this one may be derived from.
        limited_count = len(self._cost_limits)
        self._groups = [g for g in self._groups if not self._update_group(g, result, cost)]
        if len(self._cost_limits) > limited_count and self._groups - self._cost_limits.keys():
            self.limit.reserve(0.4)  # One large analysis must not use up the work for the next.
        self._optional = [variable for variable in self._optional if not result.covers([variable])]

    def _update_group(self, group: Group, result: CandidateResult, cost: int) -> bool:
        """Limit the search for `group` by what `result` gives. Return whether it has ended."""
        outputs, matrix = result.list_outputs(group), result.solution.input
        is_complete = len(outputs) == len(group)
        if result.covers(group) and all(o.is_verified or o.is_worst_case for o in outputs):
            self._cost_limits.setdefault(group, cost + 1 + matrix.has_regressed_scales)
            # VariableWeights gives the scores of z-scores, with other signs.
            final_causes = _FINAL_CAUSES - ({"signs"} if matrix.is_standardized else set())
            is_final = all(o.is_verified and final_causes.issuperset(o.causes) for o in outputs)
        else:
            matrices = [v for v in group if v.role in ("coeff", "score") or not v.role]
            if result.verifies_any(matrices):  # Only a variant of this call has these components.
                distances = [output.distance for output in result.list_outputs(matrices)]
                is_near = len(distances) == len(matrices) and max(distances) < _MAX_DISTANCE / 10
                extra_cost = 2 if is_near else UNUSUAL + 1
                self._cost_limits.setdefault(group, cost + extra_cost)
            failures = [output for output in outputs if not output.is_verified]
            is_final = is_complete and bool(failures) and all(o.has_local_error for o in failures)
        # Another order of the blocks has the same eigenvectors, but other rows and signs.
        return is_final and not matrix.is_stacked


def select_nearest(
    results: Sequence[CandidateResult], group: Group, preferred: Collection[CandidateResult] = ()
) -> CandidateResult:
    """Return the result that covers `group` with the fewest causes, or else comes nearest."""

    def rank_result(result: CandidateResult) -> tuple[object, ...]:
        outputs = result.list_outputs(group)
        passes = sum(2 - (o.definition.form == "per-variable") for o in outputs if not o.is_failed)
        distance = sum(min(o.distance, _MAX_DISTANCE) for o in outputs if o.is_failed)
        distance += 1.5 * _MAX_DISTANCE * (len(group) - len(outputs))
        # Among failures, a further step must reduce the distance to be reported.
        distance *= 1 + result.solution.cost / 4 + (result not in preferred) / 2
        return result.covers(group), passes, -distance, result.compute_rank(group)

    return max(results, key=rank_result)
