"""Decide the verdict on a port from the two traces, and assemble the report."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from matpca.legacy._comparison.candidates import Candidate
from matpca.legacy._comparison.classification import classify_values, is_handle
from matpca.legacy._comparison.components import ComponentCheck, make_alignments
from matpca.legacy._comparison.correspondence import (
    is_distinctive,
    measure_similarity,
    reduce_array,
)
from matpca.legacy._comparison.dataflow import Category, Dataflow, Value, is_within
from matpca.legacy._comparison.description import counts_from_zero
from matpca.legacy._comparison.equivalence import (
    CONVENTIONAL,
    DIFFERENT,
    EQUAL,
    NOT_COMPARABLE,
    Outcome,
)
from matpca.legacy._comparison.failures import (
    FailedStatement,
    find_caught_failures,
    list_failed_statements,
)
from matpca.legacy._comparison.matching import Match, Matcher
from matpca.legacy._comparison.names import get_root_name
from matpca.legacy._comparison.options import Declarations, get_declared
from matpca.legacy._comparison.outputs import OutputCheck
from matpca.legacy._comparison.report import FAILED, MISSING
from matpca.legacy._comparison.results import (
    Result,
    ResultSelector,
    get_slice_subscripts,
    is_replaceable_by_sources,
    stack_series,
)
from matpca.legacy._comparison.rounding import ProvenanceTable
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.matlab_expressions import Form
from matpca.legacy._tracing.trace import OMITTED, Kind, Trace
from matpca.legacy._values import OpaqueValue, is_numeric_array

_MAX_LISTED_NAMES = 20


class Decision:
    """Matches every result of `script` with the port, and every variable of the same name.

    Attributes
    ----------
    matches : list of Match
        One for each result that is not ignored, and for each other variable that was compared.
    failed_statements : list of FailedStatement
    ignored : dict
        The reason for each ignored name.
    """

    def __init__(self, script: Trace, port: Trace, declarations: Declarations) -> None:
        self.script, self.port = Dataflow(script), Dataflow(port)
        self._declarations = declarations
        self._has_statements = bool(script.sources)
        if self._has_statements:
            classify_values(self.script)
        self.provenance = ProvenanceTable(self.script, self._has_statements)
        self.matcher = Matcher(self.script, self.port, self.provenance, declarations)
        self._selector = ResultSelector(self.script, self._has_statements)
        self._failure_by_step = {
            step: f for _, step, f in find_caught_failures(script)
        } | script.failure_by_step
        self.ignored: dict[str, str] = {}
        self.failed_statements = list(self._select_failed_statements())
        self._check_declared_names()
        self._add_requested_results()
        self._outputs = OutputCheck(self.script, self.port, self.matcher)
        self.matches = self._match_results()
        self._outputs.reject_contradicted(self.matches)
        self.matches += self._match_other_variables()
        self.matches.sort(key=lambda match: match.result.value.origin.order)
        self._make_names_unique()
        self._reject_inconsistent_components()
        for match in self.matches:
            self._accept_declared_conventions(match)

    @property
    def verdict(self) -> str:
        """The verdict, unless the search for the first difference shows a mismatch."""
        statuses = {match.outcome.status for match in self.matches}
        has_script_error = any(statement.is_script_error for statement in self.failed_statements)
        if self.port.trace.errors or has_script_error or DIFFERENT in statuses:
            return "mismatch"
        if (
            self.failed_statements
            or statuses - {EQUAL, CONVENTIONAL}
            or not self._has_compared_values()
        ):
            return "unverified"
        return "explained" if CONVENTIONAL in statuses else "match"

    def _has_compared_values(self) -> bool:
        """Test whether more than constant text, empty arrays and rounding noise was compared."""
        return any(
            (is_numeric_array(match.expected) or match.is_required)
            and (np.size(match.expected) or match.is_required)
            and not self.provenance.get_provenance(match.result.value).noise_level
            for match in self.matches
        )

    # What the user declared

    def _is_selected(self, names: list[str]) -> bool:
        only, ignore = self._declarations.only, self._declarations.ignore
        for key in ignore:
            if any(is_within(name, key) for name in names):
                self.ignored[names[0]] = ignore[key]
                return False
        return not only or any(is_within(name, key) for name in names for key in only)

    def _list_names(self, result: Result) -> list[str]:
        """List the names of `result`, its location, and the one variable that it reads."""
        value = result.value
        names = [result.name, *result.aliases, f"{value.site.file}:{value.site.line}"]
        computed = {v.name for v in value.inputs if v.category is Category.COMPUTED}
        is_expression = not value.variable and len(set(map(get_root_name, computed))) == 1
        return names + list(computed) * is_expression

    def _select_failed_statements(self) -> Iterator[FailedStatement]:
        trace, only = self.script.trace, self._declarations.only
        statements = list_failed_statements(trace)
        reported = {name for statement in statements for name in statement.names[:1]}
        variables = {get_root_name(name) for name, _ in self.script.finals}
        counters = {
            name for site in trace.sites if site.kind is Kind.COUNTER for name in site.targets
        }
        for name, failure in trace.failure_by_variable.items():
            if (
                name not in reported | variables | counters
                and not name.endswith("_")
                and trace.events
            ):
                statements.append(
                    FailedStatement([name], trace.entry_file, failure.line, failure, False)
                )
        for statement in statements:
            is_selected = self._is_selected(statement.names)
            if is_selected or (
                only and statement.is_script_error and statement.names[0] not in self.ignored
            ):
                yield statement

    def _check_declared_names(self) -> None:
        """Reject a misspelt name, which would leave a value unchecked."""
        trace = self.script.trace
        known = {value.name for value in self.script.values}
        known |= {
            name
            for site in trace.sites
            for name in (*site.targets, *site.reads, f"{site.file}:{site.line}")
        }
        known |= {*trace.untraced_files, *trace.failure_by_variable}
        for name in self._declarations.list_names():
            name = name.partition(" @")[0]
            is_known = name in known or any(
                is_within(other, name)
                or (is_within(name, other) and other in trace.failure_by_variable)
                for other in known
            )
            is_port_name = (
                name in self._declarations.ignore and name in self.matcher.index.variable_names
            )
            if not (is_known or is_port_name or (trace.errors and not trace.events)):
                names = dict.fromkeys(get_root_name(name) for name, _ in self.script.finals)
                listed = ", ".join(itertools.islice(names, _MAX_LISTED_NAMES))
                raise make_legacy_error(
                    "NoSuchVariable", f"the script has no {name!r}; it has {listed}."
                )
        for expression in self._declarations.pairs.values():
            if not self.matcher.index.has_variable(expression) and not self.port.trace.errors:
                listed = ", ".join(self.matcher.index.variable_names[:_MAX_LISTED_NAMES])
                raise make_legacy_error(
                    "NoSuchVariable", f"the port has no {expression!r}; it has {listed}."
                )

    def _add_requested_results(self) -> None:
        """Make a result of each variable that the user names with ``only`` or ``pair``."""
        for key in (*self._declarations.only, *self._declarations.pairs):
            if any(
                is_within(name, key)
                for r in self._selector.results
                for name in (r.name, *r.aliases)
            ):
                continue
            values = [value for name, value in self.script.finals if is_within(name, key)]
            is_failed = get_root_name(key) in self.script.trace.failure_by_variable
            if not (values or is_failed):  # A variable of a function.
                values = list(
                    {v.name: v for v in self.script.values if is_within(v.name, key)}.values()
                )
            for value in values:
                if not value.leaf.is_view:
                    self._selector.add_result([value], Kind.RETURN, is_merged=False)

    # Matching

    def _match_results(self) -> list[Match]:
        """Match names first, so that a search by value cannot take their counterparts."""
        matches, processed_count = [], 0
        results = self._selector.results  # A slice adds its sources to this list.
        while batch := results[processed_count:]:
            processed_count = len(results)
            batch = [result for result in batch if self._is_selected(self._list_names(result))]
            named = [(result, self._match_by_name(result)) for result in batch]
            matches += [match for _, match in named if match is not None]
            unnamed = [result for result, match in named if match is None]
            # A small integer has more possible counterparts, so it chooses last.
            for result in sorted(unnamed, key=lambda result: not is_distinctive(result.value.data)):
                matches += self._match_by_value(result)
        return matches

    def _find_failure(self, result: Result) -> Failure | None:
        trace = self.script.trace
        failures = [self._failure_by_step.get(value.step) for value in result.values]
        names = self._selector.get_final_names(result)
        failures += [trace.failure_by_variable.get(get_root_name(name)) for name in names]
        return next(filter(None, failures), None)

    def _match_by_name(self, result: Result) -> Match | None:
        if failure := self._find_failure(result):
            remark = f"line {failure.line} failed: {failure.message}"
            return Match(result, Outcome(FAILED, ("failed-statement",), remark))
        for value in result.values:
            if isinstance(value.data, OpaqueValue):
                remark = f"it is a {value.data.matlab_class}, which cannot be compared."
                if value.data.matlab_class == OMITTED:
                    remark = "it exceeds the limits of a trace, and was not recorded."
                return Match(result, Outcome(NOT_COMPARABLE, remark=remark))
        if (declared := self.matcher.match_declared(result)) is not None:
            return declared
        size = _count_elements(result.value.data)
        namesakes = [c for c in self._find_namesakes(result) if _count_elements(c.data) == size]
        # The port may keep a value under the name that the script overwrites.
        namesakes = [c for c in namesakes if not self._is_earlier_value(result.value, c)]
        if size == 1:  # The port may print an index plus one, and keep it 0-based.
            namesakes = [c for c in namesakes if not counts_from_zero(c.data, result.value)]
        return self.matcher.match_all(result, namesakes) if namesakes else None

    def _find_namesakes(self, result: Result) -> list[Candidate]:
        names = self._selector.get_final_names(result)
        return [candidate for name in names for candidate in self.matcher.index.find_by_name(name)]

    def _is_earlier_value(self, value: Value, candidate: Candidate) -> bool:
        origin = value.origin
        if not is_distinctive(candidate.data) or candidate.kind is not Kind.FINAL:
            return False
        partners = (
            self.matcher.correspondence.partners.get(candidate.value.origin, {})
            if origin.inputs
            else {}
        )
        is_same = any(p.data is origin.data for p in partners)
        return not is_same and any(
            p.name == origin.name and p.order < origin.order for p in partners
        )

    def _match_by_value(self, result: Result) -> list[Match]:
        match = self.matcher.match_by_value(result)
        is_missing = match.outcome.status == MISSING
        if is_missing and (namesakes := self._find_namesakes(result)):
            return [self.matcher.match_all(result, namesakes)]
        if is_missing and (other := self._outputs.find_substitute(result)):
            return [Match(result, Outcome(DIFFERENT), [other], stack_series(result.values))]
        is_replaceable = is_replaceable_by_sources(result) and self._are_subscripts_paired(result)
        # Other signs are reported for the whole array, where their consistency can be checked.
        if not is_missing and not (
            is_replaceable and match.outcome.status == CONVENTIONAL and match.candidates[0].is_slice
        ):
            return [match]
        is_message = is_text_array(result.value.data) and Kind.RETURN not in result.kinds
        operands = self._selector.find_format_operands(result.value) if is_message else None
        if operands is not None:
            for values in operands:
                self._selector.add_result(values, Kind.PRINT)
            return []
        if is_replaceable and (sources := self._selector.find_slice_sources(result)) is not None:
            for source in sources:
                self._selector.add_result(
                    [source], Kind.PLOT if Kind.PLOT in result.kinds else Kind.FINAL
                )
            return []
        return [match]

    def _are_subscripts_paired(self, result: Result) -> bool:
        """Require the port to have each index vector, unless only sizes or a plot depend on it."""
        if Kind.PLOT in result.kinds:
            return True
        correspondence = self.matcher.correspondence
        is_size = result.value.origin.expression.form is Form.SIZE
        return all(
            correspondence.is_paired(v)
            or (not is_size and is_numeric_array(v.data) and v.data.size == 1 and not v.is_index)
            for v in get_slice_subscripts(result)
        )

    def _match_other_variables(self) -> list[Match]:
        """Compare the variables of one name and size that are not results."""
        covered = {
            name
            for result in self._selector.results
            for name in self._selector.get_final_names(result)
        }
        has_results = any(match.is_required for match in self.matches)
        matches = []
        for name, value in self.script.finals:
            # Text that the script uses is a label or a path, which a port may choose otherwise.
            is_built_text = is_text_array(value.data) and value.expression.form > Form.COPY
            is_comparable = is_numeric_array(value.data) or (
                is_built_text and not self._selector.is_used(value)
            )
            is_comparable &= value.category not in (Category.BOOKKEEPING, Category.INCIDENTAL)
            if name in covered or not is_comparable or value.leaf.is_view or is_handle(value):
                continue
            size = _count_elements(value.data)
            namesakes = [
                c for c in self.matcher.index.find_by_name(name) if _count_elements(c.data) == size
            ]
            if not namesakes or not self._is_selected([name]):
                continue
            result = Result([value], {Kind.FINAL}, [name], name)
            if self._find_failure(result):
                continue
            match = self.matcher.match_all(result, namesakes, is_required=False)
            if (
                match.outcome.status == EQUAL
                or not has_results
                or not self._may_differ(value, match)
            ):
                matches.append(match)
        return matches

    def _may_differ(self, value: Value, match: Match) -> bool:
        """Test whether a namesake differs only by a convention, or is another variable."""
        assert match.candidate is not None
        if match.outcome.status == CONVENTIONAL:
            match.outcome = dataclasses.replace(
                match.outcome, status=EQUAL, remark=", ".join(match.outcome.causes)
            )
            return False
        actual, correspondence = match.candidate.data, self.matcher.correspondence
        is_temporary = value.is_loop_exit and value.variable not in map(
            get_root_name, value.site.reads
        )
        is_rearranged = is_numeric_array(actual) and measure_similarity(
            reduce_array(value.data), reduce_array(actual)
        )
        return bool(
            is_temporary
            or is_rearranged
            or correspondence.is_paired(match.candidate.value)
            or match.outcome.status != DIFFERENT
        )

    def _make_names_unique(self) -> None:
        counts = Counter(match.result.name for match in self.matches)
        # A failed statement keeps its name, so that an earlier value does not hide it.
        failed = {match.result.name for match in self.matches if match.outcome.status == FAILED}
        seen = Counter({statement.names[0] for statement in self.failed_statements} - failed)
        counts += seen
        for match in reversed(self.matches):
            result, name = match.result, match.result.name
            if counts[name] > 1 and seen[name]:
                result.name = f"{name} @{result.value.site.file}:{result.value.site.line}"
                result.name += f" #{seen[result.name] + 1}" * bool(seen[result.name])
                seen[result.name.partition(" #")[0]] += 1
            seen[name] += 1

    # Conventions

    def _reject_inconsistent_components(self) -> None:
        """Fail the results whose signs or order are not those of their own eigenvectors."""
        if not any({"signs", "order"} & set(match.outcome.causes) for match in self.matches):
            return
        alignments = [
            alignment
            for match in self.matches
            if match.outcome.is_equivalent and len(match.candidates) == 1
            for value in [match.result.value]
            for alignment in make_alignments(
                match.result.name, value, self.provenance.get_provenance(value), match.outcome
            )
        ]
        arrays = {
            id(v.data): v.data
            for v in self.script.values
            if is_numeric_array(v.data) and v.data.ndim == 2 and min(v.data.shape) > 1
        }
        reasons = ComponentCheck(
            alignments, list(arrays.values()), self.provenance.eigenbases
        ).find_inconsistencies()
        for match in self.matches:
            if match.is_required and (reason := reasons.get(match.result.name)):
                causes = match.outcome.causes or ("inconsistent-components",)
                match.outcome = Outcome(DIFFERENT, causes, reason)

    def _accept_declared_conventions(self, match: Match) -> None:
        outcome, names = match.outcome, [match.result.name, *match.result.aliases]
        allowed = get_declared(self._declarations.conventions, names) or frozenset()
        if outcome.status == CONVENTIONAL and allowed.issuperset(outcome.causes):
            remark = f"declared {', '.join(outcome.causes)}"
            match.outcome = dataclasses.replace(outcome, status=EQUAL, remark=remark)


def _count_elements(data: object) -> int:
    return data.size if isinstance(data, np.ndarray) else -1
