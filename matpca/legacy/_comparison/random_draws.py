"""Attribute differences to random draws, and reject agreement on draws that are not MATLAB's."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from matpca._functions.random.functions import RANDOM_FUNCTIONS
from matpca.legacy._comparison.correspondence import Similarity, is_distinctive, measure_similarity
from matpca.legacy._comparison.dataflow import Value, iterate_ancestors
from matpca.legacy._comparison.decision import Decision
from matpca.legacy._comparison.equivalence import CONVENTIONAL, DIFFERENT, EQUAL, NOT_COMPARABLE
from matpca.legacy._comparison.names import format_matlab_name
from matpca.legacy._comparison.random_calls import (
    find_foreign_draws,
    find_seeding_call,
    translate_draws,
)
from matpca.legacy._comparison.report import FAILED, MISSING, Comparison, Variable
from matpca.legacy._comparison.rounding import is_integer_valued
from matpca.legacy._execution.random_service import PositionLoss
from matpca.legacy._tracing.trace import Site
from matpca.legacy._values import is_numeric_array

FOREIGN_DRAW, UNKNOWN_POSITION = "foreign-random-draw", "unknown-random-position"
_DRAW_FUNCTIONS = frozenset(RANDOM_FUNCTIONS) - {"rng"}
# NumPy's legacy generator has MATLAB's uniform values, but fills arrays by row.
_LAYOUT_CAUSES = {"reshape-order", "transposed-output", "axis-order", "order"}


class DrawDiagnosis:
    def __init__(self, decision: Decision) -> None:
        self._decision = decision
        self._script, self._port = decision.script.trace, decision.port.trace
        self._correspondence = decision.matcher.correspondence

    def reject_unknown_draws(self, report: Comparison) -> None:
        """Unverify each result that agrees only because the port repeats matpca's own draws."""
        for match in self._decision.matches if self._script.unknown_draws_by_step else ():
            variable = report.variables[format_matlab_name(match.result.name)]
            if variable.status not in (EQUAL, CONVENTIONAL):
                continue
            for value in (*match.result.values, *iterate_ancestors(match.result.values)):
                loss = self._get_loss(value)
                if (
                    loss
                    and _get_calling_sites(value, _DRAW_FUNCTIONS)
                    and (not is_distinctive(value.data) or self._is_on_both_sides(value))
                ):
                    variable = dataclasses.replace(variable, status=NOT_COMPARABLE)
                    report.variables[variable.variable] = _add_loss(variable, loss)
                    if report.verdict != "mismatch":
                        report.verdict = "unverified"
                    break

    def add_causes(self, report: Comparison) -> None:
        """Name the causes in `report` that lie in the script's or the port's draws."""
        foreign_draws = find_foreign_draws(self._port)
        if not (foreign_draws or self._script.unknown_draws_by_step):
            return
        failing_draws: list[Value] = []
        for match in self._decision.matches:
            variable = report.variables[format_matlab_name(match.result.name)]
            if variable.status not in (DIFFERENT, MISSING, CONVENTIONAL):
                continue
            draws = self._find_different_draws(match.result.values)
            failing_draws += draws[:1]
            loss = next(filter(None, map(self._get_loss, draws)), None)
            is_failing = variable.status != CONVENTIONAL
            if loss and is_failing and not _has_own_cause(variable, match.result.value):
                report.variables[variable.variable] = _add_loss(variable, loss)
        draw = min(failing_draws, key=lambda value: value.order, default=None)
        if draw is None or (first := self._move_first_to_draw(report, draw)) is None:
            return
        if loss := self._get_loss(draw):
            report.first = _add_loss(first, loss)
        elif site := self._select_foreign_draw(foreign_draws, first):
            report.first = self._add_foreign_draw(first, draw, site, foreign_draws[site])
            listed = report.variables.get(first.variable)
            if listed and (listed.status, listed.line) == (DIFFERENT, first.line):
                report.variables[first.variable] = report.first

    def _find_different_draws(self, values: list[Value]) -> list[Value]:
        """Return, in order, the draws that lead to `values` and that the port does not have."""
        ancestors = iterate_ancestors(values, self._is_on_both_sides)
        origins = {value.origin for value in (*values, *ancestors)}
        draws = [v for v in origins if self._get_draw_sites(v) and not self._is_on_both_sides(v)]
        return sorted(draws, key=lambda value: value.order)

    def _get_draw_sites(self, value: Value) -> list[Site]:
        unknown_draws = self._script.unknown_draws_by_step.get(value.step)
        functions = _DRAW_FUNCTIONS.union(unknown_draws.functions if unknown_draws else ())
        return _get_calling_sites(value, functions)

    def _get_loss(self, draw: Value) -> PositionLoss | None:
        unknown_draws = self._script.unknown_draws_by_step.get(draw.step)
        return unknown_draws.loss if unknown_draws else None

    def _is_on_both_sides(self, value: Value) -> bool:
        """Unlike `is_paired`, this tells two permutations of the same indices apart."""
        partners = self._correspondence.partners
        if partners.get(value) or partners.get(value.origin):
            return self._has_same_partner(value) or self._has_same_partner(value.origin)
        if not is_numeric_array(value.data) or is_distinctive(value.data):
            return self._correspondence.is_paired(value)
        # Small integers and constant arrays have no partners.
        return bool(self._get_draw_sites(value)) and any(
            is_numeric_array(other.data)
            and "(" in other.site.expression
            and measure_similarity(value.data, other.data) is Similarity.SAME
            for other in self._correspondence.port_values
        )

    def _has_same_partner(self, value: Value) -> bool:
        return any(
            similarity is Similarity.SAME and not _is_transposed(value, partner)
            for partner, similarity in self._correspondence.partners.get(value, {}).items()
        )

    def _move_first_to_draw(self, report: Comparison, draw: Value) -> Variable | None:
        """Describe `draw` as the first difference, or return None if `report` has a better one."""
        if (first := report.first) is None or first.status == FAILED:
            return None
        site = self._get_draw_sites(draw)[0]
        if (first.file, first.line) == (site.file, site.line):
            return None if _has_own_cause(first, draw) else first
        location = (first.file, first.line)
        orders = [
            value.order
            for value in self._decision.script.values
            if (value.site.file, value.site.line) == location
        ]
        if orders and min(orders) < draw.order:
            return None
        source = self._script.get_source_line(site.file, site.line)
        name = format_matlab_name(draw.name)
        listed = report.variables.get(name)
        if listed and listed.line == site.line and listed.status in (DIFFERENT, MISSING):
            return listed
        return Variable(name, "", DIFFERENT, site.line, source, file=site.file)

    def _select_foreign_draw(self, sites: Iterable[Site], first: Variable) -> Site | None:
        """Return the draw at the port's line of `first`, or else the first unpaired one."""
        is_same_by_line = {
            (value.site.file, value.site.line): self._has_same_partner(value)
            for value in self._correspondence.port_values
        }
        unpaired = [site for site in sites if not is_same_by_line.get((site.file, site.line))]
        located = [s for s in unpaired if (s.file, s.line) == (first.port_file, first.port_line)]
        return next(iter(located + unpaired), None)

    def _add_foreign_draw(self, first: Variable, draw: Value, site: Site, callee: str) -> Variable:
        script_site = self._get_draw_sites(draw)[0]
        calls = translate_draws(script_site.expression) or ["matpca's function of the same name"]
        reason = (
            f"the port draws with {callee}, whose result is not MATLAB's; "
            f"use {', then '.join(calls)}"
        )
        if any(call.startswith("matpca.randperm") for call in calls):
            reason += " (subtract 1 to index with it)"
        if seeding_call := find_seeding_call(self._script, script_site):
            reason += f", after {seeding_call}"
        if (site.file, site.line) != (first.port_file, first.port_line):
            first = dataclasses.replace(first, port=callee, detail="", error=None, bound=None)
        return dataclasses.replace(
            first,
            status=CONVENTIONAL if first.status == CONVENTIONAL else DIFFERENT,
            causes=(FOREIGN_DRAW,),
            reason=f"{reason}.",
            port_file=site.file,
            port_line=site.line,
            port_source=self._port.get_source_line(site.file, site.line),
        )


def _get_calling_sites(value: Value, functions: frozenset[str]) -> list[Site]:
    """Return the statements that define `value`, and call one of `functions` or depend on one."""
    sites = []
    for definition in value.definitions:
        variables = definition.variables | {other.variable for other in definition.controls}
        if (functions - variables).intersection(
            (*definition.site.reads, *definition.site.controls)
        ):
            sites.append(definition.site)
    return sites


def _is_transposed(first: Value, second: Value) -> bool:
    """Test whether two arrays of the same numbers and the same shape differ in their layout."""
    if not is_numeric_array(first.data) or first.data.shape != second.data.shape:
        return False
    return not is_integer_valued(first.data) and not np.allclose(
        first.data, second.data, equal_nan=True
    )


def _has_own_cause(variable: Variable, value: Value) -> bool:
    """Test whether the cause of `variable` shows that both sides drew the same numbers."""
    data = value.data
    excludes_chance = is_numeric_array(data) and data.size > 3 and not is_integer_valued(data)
    return bool(excludes_chance and set(variable.causes) - _LAYOUT_CAUSES)


def _add_loss(variable: Variable, loss: PositionLoss) -> Variable:
    reason = (
        f"line {loss.line} ({loss.source}) leaves the position of the random stream unknown: "
        f"{loss.reason}. Later draws are not MATLAB's."
    )
    return dataclasses.replace(variable, causes=(UNKNOWN_POSITION,), reason=reason)
