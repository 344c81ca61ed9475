"""Classify the variables of a workspace, and select the candidates that verify most of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from matpca._crosscheck.detection import is_classifier_score
from matpca._crosscheck.invariants import find_split_scores
from matpca._crosscheck.names import OUTPUTS, get_base_name, get_container, is_struct_field
from matpca._crosscheck.results import CandidateResult
from matpca._crosscheck.search import Group
from matpca._crosscheck.variables import SCREEN_RTOL, Variable
from matpca._crosscheck.verdict import VERDICTS, build_report
from matpca._crosscheck.verification import OutputResult

_MAX_RIVAL_COUNT, _MAX_TIEBREAK_COUNT = 4, 50
_NUMBERED_OUTPUT = re.compile(f"(?:{'|'.join(OUTPUTS)})_*(\\d+)")


class Classification(NamedTuple):
    inputs: list[Variable]  # The likeliest first.
    groups: list[Group]  # Required outputs.
    means: list[Variable]  # Required, if another output shows that there is an analysis.
    optional: list[Variable]
    stacks: dict[Variable, Variable]


def _clear_input_names(variables: Sequence[Variable]) -> None:
    """Scripts save scores under their input's name, and a classifier stores them as its X."""
    bases = [v for v in variables if v.has_component_structure and v.has_unit_columns]
    data = [v for v in variables if v.may_be_input and v.orthogonal_columns is None]
    lengths = {length for variable in data for length in variable.values.shape}
    for variable in variables:
        is_named = variable.has_input_name and not variable.role
        if is_named and variable.orthogonal_columns is not None:
            n, count = variable.orthogonal_columns.shape
            shapes = (basis.component_shapes[0] for basis in bases)
            has_basis = any(p not in (n, count) and k >= count for p, k in shapes)
            variable.has_input_name = variable.may_be_input = not (has_basis or n in lengths)


def _is_derived(variable: Variable, inputs: Sequence[Variable]) -> bool:
    """Test for a reconstruction, residuals or whitened data beside the matrix that it is from.

    Outputs reproduce the PCA of such a matrix whatever the input was, so it is never the input.
    """
    if variable.has_input_name:
        return False
    shape = sorted(variable.values.shape)
    originals = [
        other
        for other in inputs
        if sorted(other.values.shape) == shape
        or (other.has_input_name and not set(other.values.shape).isdisjoint(shape))
        if other is not variable and not other.role_hint
    ]
    if variable.role_hint in ("reconstructed", "residuals"):
        return variable.is_low_rank  # Filtered data of full rank may be an input.
    if variable.role_hint:
        return bool(originals)
    return bool(originals) and variable.is_low_rank and not all(v.is_low_rank for v in originals)


def _find_inputs(variables: Sequence[Variable]) -> list[Variable]:
    if forced := [variable for variable in variables if variable.role == "X"]:
        return forced
    _clear_input_names(variables)
    inputs = [variable for variable in variables if variable.may_be_input]
    return sorted(
        (v for v in inputs if v.is_symmetric or not _is_derived(v, inputs)),
        key=lambda v: (bool(v.role_hint), v.is_symmetric, not v.has_input_name, -v.values.size),
    )


def _clear_impossible_roles(variables: Sequence[Variable], inputs: Sequence[Variable]) -> None:
    """Remove MATLAB's name from a variable that has neither an output's shape nor its structure."""
    related = [*inputs, *(v for v in variables if v.has_component_structure)]
    lengths = {length for variable in related for length in variable.values.shape}
    for variable in variables if inputs else ():
        if variable.role not in OUTPUTS or variable.is_forced or variable.has_component_structure:
            continue
        is_possible = not lengths.isdisjoint(variable.values.shape) or variable.is_diagonal
        if variable.role in ("latent", "explained"):
            is_possible |= variable.is_vector
        elif variable.role == "mu":  # A scalar is a rate or a mass, and a matrix has class means.
            is_possible = variable.is_vector and variable.values.size > 1
        elif variable.role == "score":
            is_possible &= not is_classifier_score(variable)
        if not (is_possible or variable.may_be_component):
            variable.role = None


def _mark_weighted_coeffs(variables: Sequence[Variable], inputs: Sequence[Variable]) -> None:
    """Under VariableWeights='variance', coeff has unit columns in units of the deviations."""
    matrices = [v for v in variables if not (v.role or v.is_vector or v in inputs[:1])]
    lengths = {len(v.values) for v in matrices if not v.has_component_structure}
    layouts = (m for source in inputs[:_MAX_RIVAL_COUNT] for m in (source.values, source.values.T))
    for data in (matrix for matrix in layouts if matrix.shape[1] in lengths):
        weights = 1 / np.nanvar(data, axis=0, ddof=1)
        for variable in (v for v in matrices if len(v.values) == len(weights)):
            norms = weights @ np.abs(variable.values[:, :3]) ** 2
            unit_count = np.sum(np.abs(norms - 1) < SCREEN_RTOL / 2)
            if unit_count > 1 and variable.orthogonal_columns is None:
                variable.role_hint = "coeff"


def _group_outputs(variables: Sequence[Variable]) -> list[Group]:
    """Group the outputs that have MATLAB's names, by container if a name is used twice."""
    named = [v for v in variables if v.role in OUTPUTS and v.role != "mu"]
    is_repeated = max(Counter(variable.role for variable in named).values(), default=0) > 1
    containers = {get_container(variable.name) for variable in named if variable.values.size > 1}
    groups: dict[Any, list[Variable]] = defaultdict(list)
    for variable in variables:
        container = get_container(variable.name)
        if variable.role in OUTPUTS:
            # Other toolboxes keep a mu, or a scalar score, in their own structs.
            is_foreign = container not in containers and is_struct_field(variable.name)
            if variable.is_forced or not (is_foreign and not _shows_analysis(variable)):
                groups[container if is_repeated and not variable.is_forced else ""].append(variable)
        elif not variable.role and variable.has_component_structure and not variable.has_input_name:
            numbered = _NUMBERED_OUTPUT.fullmatch(get_base_name(variable.name).lower())
            groups[(container, numbered[1]) if numbered else variable].append(variable)
    return list(map(tuple, groups.values()))


def _shows_analysis(variable: Variable) -> bool:
    return variable.is_forced or (variable.role != "mu" and variable.values.size > 1)


def _may_be_output(variable: Variable) -> bool:
    if variable.role or not (variable.role_hint or variable.has_enough_digits):
        return False
    is_spectrum = variable.is_monotonic or variable.is_diagonal
    has_components = variable.may_be_component or variable.orthogonal_columns is not None
    return bool(variable.role_hint or is_spectrum or has_components or variable.is_low_rank)


def classify_variables(variables: Sequence[Variable], has_input: bool) -> Classification:
    inputs = _find_inputs(variables) if has_input else []
    _clear_impossible_roles(variables, inputs)
    _mark_weighted_coeffs(variables, inputs)
    groups = _group_outputs(variables)
    means = [v for group in groups if not any(map(_shows_analysis, group)) for v in group]
    groups = [group for group in groups if any(map(_shows_analysis, group))]
    stacks = find_split_scores([v for v in variables if not (v.role or v.has_component_structure)])
    groups += [(part,) for part in stacks]
    required = {variable for group in groups for variable in group}
    optional = [v for v in variables if inputs and v not in required and _may_be_output(v)]
    return Classification([v for v in inputs if v not in stacks], groups, means, optional, stacks)


def is_accepted(result: CandidateResult, variable: Variable) -> bool:
    """Test whether `variable` gets a role. Without a name or structure, it must verify."""
    output = result.outputs.get(variable)
    if output is None or output.is_failed:
        return False
    is_required = variable.role or variable.role_hint or variable.has_component_structure
    return bool(is_required) or (output.is_verified and variable.has_enough_digits)


def _is_evidence(result: CandidateResult, variable: Variable) -> bool:
    """Test whether `variable` shows that `result` is an analysis. A mean or a scalar does not."""
    output = result.outputs.get(variable)
    is_mean = output is None or output.definition.form == "per-variable"
    return variable.is_forced or (not is_mean and variable.values.size > 1)


def _break_tie(result: CandidateResult, outputs: Sequence[Variable]) -> tuple[object, ...]:
    """Rank by the other variables that verify or are near, and then by the verdict."""
    others = [v for v in result.context.variables if v.has_enough_digits and v not in outputs]
    others = others[:_MAX_TIEBREAK_COUNT]
    examined = filter(None, (result.examine(v, try_new_rows=False) for v in others))
    near_count = sum(output.is_failed and output.is_near for output in examined)
    accepted = [variable for variable in others if is_accepted(result, variable)]
    severity = VERDICTS.index(build_report(result, outputs)[0].verdict)
    return len(accepted), near_count, result.compute_rank([*outputs, *accepted]), -severity


def remove_derived_inputs(results: Sequence[CandidateResult]) -> list[CandidateResult]:
    """Remove each result whose input is an output of a result on another input."""

    def is_related(output: OutputResult | None) -> bool:
        return output is not None and (output.is_verified or output.is_near)

    originals = [r for r in results if any(map(is_related, r.outputs.values()))]
    sources = {result.source for result in originals if result.source.may_be_derived}
    originals = [result for result in originals if result.source not in sources]
    derived = {v for v in sources if any(is_related(result.examine(v)) for result in originals)}
    return [result for result in results if result.source not in derived]


def select_candidates(
    results: Sequence[CandidateResult], groups: Sequence[Group]
) -> dict[CandidateResult, list[Variable]]:
    """Select greedily the fewest results that cover the most groups, each with its variables."""
    covered = {
        result: [
            v
            for g in groups
            if all(is_accepted(result, v) for v in g) and result.covers(g)
            for v in g
        ]
        for result in results
    }
    selected: dict[CandidateResult, list[Variable]] = {}
    while covered := {r: vs for r, vs in covered.items() if any(_is_evidence(r, v) for v in vs)}:
        ranks = {
            r: (not r.source.may_be_derived, len(variables), r.compute_rank(variables))
            for r, variables in covered.items()
        }
        ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
        rivals = [r for r in ranked if covered[r] == covered[ranked[0]]][:_MAX_RIVAL_COUNT]
        best = max(rivals, key=lambda r: _break_tie(r, covered[r])) if rivals[1:] else rivals[0]
        selected[best] = covered[best]
        used = {best.source, *selected[best]}
        covered = {
            result: [variable for variable in variables if variable not in used]
            for result, variables in covered.items()
            if result.source not in selected[best]
        }
    return selected
