"""Compute the verdict on the outputs of one candidate, and build its report."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from matpca._crosscheck import notes
from matpca._crosscheck.conversion import format_calls, format_conversion
from matpca._crosscheck.names import OUTPUTS, get_base_name
from matpca._crosscheck.outputs import OUTPUT_DEFINITIONS
from matpca._crosscheck.report import OutputCheck, Report, make_failed_check
from matpca._crosscheck.results import CandidateResult, check_jointly, is_sorted
from matpca._crosscheck.solver_signs import SolverSignMatcher, find_flipped_components
from matpca._crosscheck.steps import STEPS
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.verification import OutputResult, verify_hypothesis
from matpca._verification import FAILED, UNVERIFIED, VERIFIED
from matpca._verification.conventions import CONVENTIONS

VERDICTS = ("consistent", "match", "explained", "unverified", "mismatch")  # The worst is last.
_ROW_CAUSES = [
    *(row.cause for row in CONVENTIONS),
    *(row.cause for row in OUTPUT_DEFINITIONS),
    *(row.cause for row in STEPS),
]
CAUSES = tuple(dict.fromkeys(filter(None, _ROW_CAUSES)))
# A further copy of an output may be converted in any way but these.
_CAUSES_IN_COPIES = {"signs", "divisor-n", "flattening", "flipped-rows", "sorted-rows", "recentred"}
# A copy with the output's name in its own, such as coeff_py, may be converted only in these ways.
_CONVERSIONS = {"scaled", "fraction", "transposed-output", "subset", "cumulative", "zca", "varimax"}

INCOMPLETE_NOTE = "The search was cut short. Name the input and outputs, or leave variables out."

Roles = dict[Variable, str]


class Analysis(NamedTuple):
    report: Report
    roles: Roles  # Of the outputs, and of the variables that the call reads.
    verified: set[Variable]


def compute_verdict(statuses: Collection[str], causes: Collection[str]) -> str:
    """Return the verdict for the worst status."""
    if FAILED in statuses:
        return "mismatch"
    if UNVERIFIED in statuses:
        return "unverified"
    return "explained" if causes else "match"


def _get_role(variable: Variable, output: OutputResult | None) -> str:
    named_role = variable.role or variable.role_hint
    if output and not variable.is_forced and not (output.is_failed and named_role):
        return output.definition.role
    return named_role or ("coeff" if variable.has_unit_columns else "score")


def _label_outputs(outputs: Mapping[Variable, OutputResult | None]) -> dict[Variable, str]:
    """Label the plainest variable in each role by that role, and any other by its name."""

    def rank_variable(variable: Variable) -> tuple[object, ...]:
        if (output := outputs[variable]) is None:
            return variable.role is not None, False
        plainness = (not output.is_failed, output.rows.new_rows is None, -len(output.causes))
        return variable.role is not None, *plainness, bool(variable.role_hint), variable.values.size

    labels: dict[Variable, str] = {}
    for variable in sorted(outputs, key=rank_variable, reverse=True):
        role = _get_role(variable, outputs[variable])
        label = variable.name if role in labels.values() else role
        labels[variable] = f"{label} (second)" if label in labels.values() else label
    positions = {role: index for index, role in enumerate(OUTPUTS)}
    return {v: labels[v] for v in sorted(outputs, key=lambda v: positions.get(labels[v], np.inf))}


def _has_uncentered_rows(output: OutputResult) -> bool:
    """Test whether new rows were projected with their mean, and were not centred already."""
    is_new = output.rows.source is not output.solution.input.source
    if not is_new or output.definition.cause != "uncentered-projection":
        return False
    mean = np.nanmean(output.rows.data, axis=0)
    return bool(np.linalg.norm(mean - output.solution.mu) < np.linalg.norm(mean))


def _list_causes(output: OutputResult, label: str) -> list[str]:
    """List the causes that keep this variable from being a match."""
    variable, definition, causes = output.variable, output.definition, output.causes
    if "signs" not in causes and len(find_flipped_components([output])):
        causes = [*causes, "signs"]
    if output.rows.new_rows and definition.form == "per-row":
        return []  # pca has no T² of new rows to differ from.
    is_named = variable.is_forced or (variable.role is not None and definition.role != "mean")
    if is_named or label in OUTPUTS or definition.is_mistake or _has_uncentered_rows(output):
        return causes
    # New rows must have their components in the order of the fitted rows.
    if "order" in causes and (output.rows.new_rows or not is_sorted(output)):
        return causes
    if definition.role in OUTPUTS and definition.role in get_base_name(variable.name).lower():
        return [cause for cause in causes if cause not in _CONVERSIONS]
    return [cause for cause in causes if cause in _CAUSES_IN_COPIES and definition.role in OUTPUTS]


def _get_stored_index(output: OutputResult) -> tuple[int, ...]:
    """Convert the index of the largest error to an index in the array as it was stored."""
    variable, index = output.variable, output.verification.index
    if index and variable.is_diagonal:
        return index[1], index[1]
    if index and variable.is_vector:
        index = (0, max(index)) if len(variable.values) == 1 else (max(index), 0)
    if index and variable.source_indices:
        index = tuple(int(kept[i]) for kept, i in zip(variable.source_indices, index, strict=True))
    is_flat = variable.is_flat or output.definition.role not in ("coeff", "score")
    return (max(index),) if index and variable.is_vector and is_flat else index


def _make_check(
    variable: Variable, output: OutputResult | None, result: CandidateResult
) -> OutputCheck:
    if output is None:
        reason = "it is {} by {}, and fits no output for data of {} by {}"
        shapes = (*variable.stored.shape, *result.solution.data.shape)
        return make_failed_check(reason.format(*shapes), str(variable.precision))
    verification = output.verification
    return OutputCheck(
        verification.is_verified,
        verification.error if verification.index else np.inf,
        _get_stored_index(output),
        verification.bound,
        str(variable.precision),
        verification.reason,
        verification.column_errors,
        verification.column_bounds,
        compared=verification.status != UNVERIFIED,
    )


def _list_sources(result: CandidateResult, outputs: Collection[OutputResult]) -> Roles:
    """Return the roles of the variables that the call and its projections read."""
    roles: Roles = {}
    for output in outputs:
        if output.rows.new_rows and not output.is_failed:
            roles |= output.rows.new_rows.role_by_variable | {output.rows.source: "Xnew"}
    return roles | result.solution.input.role_by_variable


def build_report(
    result: CandidateResult, variables: Sequence[Variable], stated_call: str | None = None
) -> Analysis:
    """Report on `variables`. Given `stated_call`, no other solver is named."""
    solution = result.solution
    located = [
        verify_hypothesis(o, locate_failure=True) if o.is_failed and not o.verification.index else o
        for o in filter(None, map(result.find_nearest, variables))
    ]
    by_variable = dict.fromkeys(variables) | {o.variable: o for o in check_jointly(located)}
    labels = _label_outputs(by_variable)
    outputs = {label: output for v, label in labels.items() if (output := by_variable[v])}
    checks = {label: _make_check(v, by_variable[v], result) for v, label in labels.items()}
    has_failure = any(output is None or output.is_failed for output in by_variable.values())

    causes = {label: _list_causes(output, label) for label, output in outputs.items()}
    matcher = SolverSignMatcher(solution, stated_call)
    solver = None if has_failure else matcher.find_method(outputs, causes)
    reasons = solution.input.causes
    for label, output in () if solver else outputs.items():
        for cause in (cause for cause in causes[label] if cause not in reasons):
            if cause != "signs" or label in OUTPUTS or not matcher.has_solver_signs(output):
                reasons[cause] = notes.format_reason(cause, output, list(outputs.values()))
    reasons = {cause: reasons[cause] for cause in CAUSES if cause in reasons}

    # Conventions are established by the large components, even if the smallest are lost.
    statuses = [
        VERIFIED if reasons and output.differs_in_small_components else output.verification.status
        for output in outputs.values()
    ]
    verdict = compute_verdict([*statuses, *[FAILED] * has_failure], reasons)
    call, brief_call = format_calls(solution, solver, list(outputs.values()))
    report = Report(verdict, [], call, checks, brief_call=brief_call)
    report.notes = notes.list_notes(solution, outputs, solver)
    if verdict in ("match", "explained"):
        report.causes, report.reasons = list(reasons), reasons
        report.conversion = format_conversion(solution, solver, outputs)
    else:
        report.notes[:0] = notes.list_hints(outputs)
        report.notes += [f"Read under the convention {c}: {text}" for c, text in reasons.items()]
    roles = {variable: _get_role(variable, by_variable[variable]) for variable in variables}
    verified = {output.variable for output in outputs.values() if output.is_verified}
    return Analysis(report, _list_sources(result, outputs.values()) | roles, verified)
