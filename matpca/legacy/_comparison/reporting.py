"""Build the `Comparison` from a `Decision`, with the first statement that differs."""

import dataclasses
import functools
from collections.abc import Callable, Iterable

import numpy as np

from matpca.legacy._comparison.correspondence import Similarity, is_distinctive
from matpca.legacy._comparison.dataflow import Value, iterate_ancestors
from matpca.legacy._comparison.decision import Decision
from matpca.legacy._comparison.description import (
    add_locations,
    counts_from_zero,
    describe_difference,
)
from matpca.legacy._comparison.equivalence import CONVENTIONAL, DIFFERENT, EQUAL
from matpca.legacy._comparison.location import Divergence, Locator
from matpca.legacy._comparison.matching import Match
from matpca.legacy._comparison.names import format_matlab_name, get_pairing_key, get_root_name
from matpca.legacy._comparison.options import Declarations
from matpca.legacy._comparison.proof_page import Evidence
from matpca.legacy._comparison.random_draws import DrawDiagnosis
from matpca.legacy._comparison.report import FAILED, MISSING, Comparison, Variable
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.trace import Kind, Trace

_REASON_BY_CONVENTION = {
    "signs": "components have other signs.",
    "order": "components are in another order.",
    "transposed-output": "it is transposed.",
    "axis-order": "its axes are in another order.",
}
_MAX_DIAGNOSED_COUNT = 20


def compare_traces(script: Trace, port: Trace, declarations: Declarations) -> Comparison:
    return ReportBuilder(Decision(script, port, declarations)).build_report()


class ReportBuilder:
    def __init__(self, decision: Decision) -> None:
        self._decision = decision
        self._script, self._port = decision.script.trace, decision.port.trace
        self._diagnosed_count = 0

    @functools.cached_property
    def _locator(self) -> Locator:
        decision = self._decision
        return Locator(
            decision.script, decision.port, decision.matcher.correspondence, decision.provenance
        )

    def build_report(self) -> Comparison:
        decision, script = self._decision, self._script
        report = Comparison(decision.verdict, errors=script.errors, calls=script.calls)
        report.ignored = {format_matlab_name(name): why for name, why in decision.ignored.items()}
        report.notes = [*script.notes, *self._port.notes]
        report.port_error = next(iter(self._port.errors), None)
        for statement in decision.failed_statements:
            name, file, line = statement.names[0], statement.file, statement.line
            reason = f"line {statement.failure.line} failed: {statement.failure.message}"
            source = script.get_source_line(file, line)
            variable = Variable(
                name, "", FAILED, line, source, ("failed-statement",), reason, file=file
            )
            report.variables.setdefault(name, variable)
        report.results = list(report.variables)
        for match in decision.matches:
            variable = self._describe_match(match)
            report.variables[variable.variable] = variable
            report.results += [variable.variable] * (
                match.is_required and variable.variable not in report.results
            )
        draw_diagnosis = DrawDiagnosis(decision)
        draw_diagnosis.reject_unknown_draws(report)
        statuses = {name: report.variables[name].status for name in report.results}
        report.missing = [
            name for name, status in statuses.items() if status not in (EQUAL, CONVENTIONAL)
        ]
        self._add_unpaired_names(report)
        if not report.ok:
            self._add_first_difference(report)
            draw_diagnosis.add_causes(report)
        report._evidence = Evidence(script, self._port, self._get_line_statuses)
        return report

    def _describe_match(self, match: Match) -> Variable:
        outcome, value, candidate = match.outcome, match.result.value, match.candidate
        name = format_matlab_name(match.result.name)
        port_name = candidate.name + ", ..." * (len(match.candidates) > 1) if candidate else ""
        reason = outcome.remark
        if outcome.status == CONVENTIONAL:
            reason = " ".join(
                [*(_REASON_BY_CONVENTION[cause] for cause in outcome.causes), reason]
            ).strip()
        variable = Variable(name, port_name, outcome.status, causes=outcome.causes, reason=reason)
        if outcome.is_equivalent and outcome.verification is not None:
            error, bound = outcome.verification.error, outcome.verification.bound
            variable = dataclasses.replace(variable, error=error, bound=bound)
        elif outcome.status == DIFFERENT and candidate is not None and not outcome.causes:
            self._diagnosed_count += 1
            divergence = Divergence(value, candidate.value, match.expected, candidate.data)
            if self._diagnosed_count <= _MAX_DIAGNOSED_COUNT:
                divergence = self._locator.diagnose(*divergence[:4])
            variable = dataclasses.replace(
                self._describe_divergence(divergence), variable=name, port=port_name
            )
        return add_locations(
            variable, self._script, value, self._port, candidate.value if candidate else None
        )

    def _describe_divergence(self, divergence: Divergence, status: str = DIFFERENT) -> Variable:
        value, port_value, expected, actual, cause = divergence
        variable = Variable(
            format_matlab_name(value.name),
            port_value.name,
            status,
            causes=(cause.name,) if cause else (),
            reason=cause.reason if cause else "",
            counts_from_zero=counts_from_zero(actual, value),
            **describe_difference(
                actual, expected, self._decision.provenance.get_provenance(value)
            ),
        )
        return add_locations(variable, self._script, value, self._port, port_value)

    def _add_unpaired_names(self, report: Comparison) -> None:
        decision = self._decision
        paired = [match for match in decision.matches if match.candidates]
        script_names = {get_root_name(name) for m in paired for name in m.result.aliases}
        port_names = {get_root_name(candidate.name) for m in paired for candidate in m.candidates}
        finals = dict.fromkeys(get_root_name(name) for name, _ in decision.script.finals)
        report.only_in_script = [
            name for name in finals if name not in script_names and name not in decision.ignored
        ]
        report.only_in_port = [
            name for name in decision.matcher.index.variable_names if name not in port_names
        ]

    def _add_first_difference(self, report: Comparison) -> None:
        matches = {format_matlab_name(match.result.name): match for match in self._decision.matches}
        variables = sorted(
            report.variables.values(), key=lambda variable: variable.counts_from_zero
        )
        if not self._script.sources:  # MATLAB saves in alphabetical order; the port's is nearer.
            order = {
                get_pairing_key(name): k for k, (name, _) in enumerate(self._decision.port.finals)
            }
            variables.sort(key=lambda v: order.get(get_pairing_key(v.port), len(order)))
        failed = [v for v in variables if v.status == FAILED]
        failing = [v for v in variables if v.status in (DIFFERENT, MISSING)]
        others = [v for v in variables if v.status not in (EQUAL, CONVENTIONAL)]
        conventional = [v for v in variables if v.status == CONVENTIONAL]
        different = [v for v in failing if v.status == DIFFERENT]
        report.first = next(iter(failed + different + failing + others + conventional), None)
        if report.first is None or failed or not self._script.sources:
            return
        if report.first.status == CONVENTIONAL:
            divergence = self._locator.locate_convention(
                matches[report.first.variable].result.value
            )
            if divergence and divergence.cause and divergence.cause.name in _REASON_BY_CONVENTION:
                variable = self._describe_divergence(divergence, CONVENTIONAL)
                reason = _REASON_BY_CONVENTION[divergence.cause.name]
                report.first = dataclasses.replace(variable, reason=reason, detail="")
            return
        failing = [v for v in failing if not v.counts_from_zero] or failing
        values = [
            value for v in failing for value in _sample_series(matches[v.variable].result.values)
        ]
        if (
            divergence := self._locator.locate_divergence(values, self._list_port_outputs(values))
        ) is None:
            return
        located = self._describe_divergence(divergence)
        is_repeated = self._decision.matcher.correspondence.is_repeated(divergence.script_value)
        for variable in different:  # A counterpart by name is no guess.
            origin = matches[variable.variable].result.value.origin
            is_shifted = "index-off-by-one" in variable.causes and origin.is_loop_exit
            if is_shifted and is_repeated and not located.causes:  # The loop has another range.
                located = variable
                break
            is_same = (variable.line, variable.variable) == (located.line, located.variable)
            if is_same and (variable.causes or not located.causes):
                located = variable
        report.first = self._add_inherited_cause(located, divergence)
        if self._reaches_final_value(divergence.port_value):
            report.verdict = "mismatch"
        elif report.verdict != "mismatch":
            report.notes.append(
                f"The port's {located.port} resembles {located.variable}, but is not a final value."
            )

    def _add_inherited_cause(self, variable: Variable, divergence: Divergence) -> Variable:
        """Where no cause is evident in a value, one may be in the signs of its inputs."""
        if (
            variable.causes
            or not self._decision.provenance.get_provenance(divergence.script_value).sign_source
        ):
            return variable
        partners = self._decision.matcher.correspondence.partners
        inputs = (
            self._locator.locate_convention(value)
            for value in divergence.script_value.inputs
            if max(partners.get(value, {}).values(), default=None) is Similarity.FLIPPED
        )
        for source in filter(None, inputs):
            if source.cause and source.cause.name == "signs":
                name = source.script_value.name
                reason = f"it is computed from {name}, in which components have other signs."
                return dataclasses.replace(variable, reason=reason)
        return variable

    def _list_port_outputs(self, failing_values: list[Value]) -> list[Value]:
        """List the port's outputs and unread final values that verified no result."""
        decision = self._decision
        read = {other for value in decision.port.values for other in value.inputs}
        candidates = [c for c in decision.matcher.index.candidates if c.item_index < 0]
        differing = [
            m.candidate.value
            for m in decision.matches
            if m.candidate and not m.outcome.is_equivalent
        ]
        correspondence = decision.matcher.correspondence
        verifying = [c for m in decision.matches if m.outcome.is_equivalent for c in m.candidates]
        verified = {c.value.origin for c in verifying}
        verified_series = {c.value.site for c in verifying if c.is_sequence}
        displayed = {(c.value.site.line, c.value.site.expression) for c in verifying}
        candidates = [
            c
            for c in candidates
            if c.kind is not Kind.FORMAT
            or (c.value.site.line, c.value.site.expression) not in displayed
        ]
        has_text = any(is_text_array(value.data) for value in failing_values)
        return differing + [
            c.value
            for c in candidates
            if c.value.origin.site.kind is not Kind.COUNTER or is_distinctive(c.data)
            if c.value.origin not in verified
            and c.value not in read
            and c.value.site not in verified_series
            and (has_text or not is_text_array(c.data))
            and correspondence.get_frontier(c.value)
            and (c.kind in (Kind.PRINT, Kind.WRITE) or not correspondence.is_paired(c.value))
        ]

    def _reaches_final_value(self, value: Value) -> bool:
        correspondence = self._decision.matcher.correspondence
        finals = [
            c.value
            for c in self._decision.matcher.index.candidates
            if not correspondence.is_paired(c.value)
        ]
        return any(
            value in (other, other.origin) for other in (*finals, *iterate_ancestors(finals))
        )

    def _get_line_statuses(self) -> tuple[dict[tuple[str, int], str], ...]:
        """Return, for each side, whether the values of each traced line are on the other side."""
        decision = self._decision
        correspondence = decision.matcher.correspondence
        return tuple(
            _summarize_lines(values, correspondence.is_paired)
            for values in (correspondence.script_values, correspondence.port_values)
        )


def _sample_series(values: list[Value]) -> list[Value]:
    return (
        values
        if len(values) <= _MAX_DIAGNOSED_COUNT
        else [*values[:_MAX_DIAGNOSED_COUNT], values[-1]]
    )


def _summarize_lines(
    values: Iterable[Value], is_paired: Callable[[Value], bool]
) -> dict[tuple[str, int], str]:
    statuses: dict[tuple[str, int], str] = {}
    for value in values:
        line = (value.site.file, value.site.line)
        if is_paired(value):
            statuses[line] = "paired"
        elif np.size(value.data):
            statuses.setdefault(line, "unpaired")
    return statuses
