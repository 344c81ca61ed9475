"""Check every analysis among the variables of some files, and report the worst."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matpca._calling.options import OptionValidator
from matpca._crosscheck import names
from matpca._crosscheck.consistency import check_consistency, detect_analyses
from matpca._crosscheck.detection import identify_non_output, is_wrong_output
from matpca._crosscheck.layout import trim_variables
from matpca._crosscheck.nearness import MIN_LONG_SIZE
from matpca._crosscheck.report import Report, format_names, make_failed_check
from matpca._crosscheck.search import Group, Search, select_nearest
from matpca._crosscheck.selection import (
    classify_variables,
    is_accepted,
    remove_derived_inputs,
    select_candidates,
)
from matpca._crosscheck.steps import UNUSUAL, SearchContext
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.verdict import INCOMPLETE_NOTE, VERDICTS, Analysis, Roles, build_report
from matpca._crosscheck.work_limit import WorkLimit, configure_search

_validator = OptionValidator("check")

# With this many analyses in parallel cells or structs, each is first searched by itself.
_MIN_PARALLEL_COUNT = 3
_MAX_FAILURE_COUNT = 20  # More would not change the verdict, and take long to locate.
_MAX_LISTED_COUNT = 3
_INPUT_ROLES = ("X", "X2", "Xnew", "rows", "weights")


def _has_output_shapes(outputs: Sequence[Variable], source: Variable) -> bool:
    """Test whether `source` has the rows and the columns that `outputs` need."""

    def has_shape(variable: Variable, n: int, p: int) -> bool:
        if variable.is_vector and variable.role not in ("coeff", "score"):
            size = variable.values.size
            return {"tsquared": size == n, "mu": True}.get(variable.role or "", size <= p)
        lengths = {"coeff": (p,), "score": (n,)}.get(variable.role or "", (n, p))
        return any(length in lengths and k <= p for length, k in variable.component_shapes)

    shapes = (source.values.shape, source.values.shape[::-1])
    return any(all(has_shape(variable, *shape) for variable in outputs) for shape in shapes)


class _Scope:
    """The search among some variables, and the assignment of each output to a candidate."""

    def __init__(
        self,
        variables: Sequence[Variable],
        options: Mapping[str, Any],
        limit: WorkLimit,
        has_input: bool = True,
    ) -> None:
        self.variables, self.limit = variables, limit
        self.classes = classes = classify_variables(variables, has_input)
        shapes = list({s for v in variables for s in (v.values.shape, v.values.shape[::-1])})
        context = SearchContext(limit, classes.inputs, variables, shapes)
        self.search = Search(context, options, classes.groups, classes.optional, classes.stacks)
        self.results = remove_derived_inputs(self.search.run())
        groups = [*classes.groups, *((variable,) for variable in classes.optional)]
        self.selected = select_candidates(self.results, groups)
        self.non_outputs: dict[Variable, str] = {}  # What each holds instead.
        self.is_examined = True

    def get_used(self) -> set[Variable]:
        inputs = (v for result in self.selected for v in result.solution.input.role_by_variable)
        return {*inputs, *(v for variables in self.selected.values() for v in variables)}

    def _exclude(self, variable: Variable) -> bool:
        if description := identify_non_output(list(self.selected), variable):
            self.non_outputs[variable] = description
        return description is not None

    def assign_outputs(self) -> None:
        """Assign to each candidate the variables that it verifies, and its wrong outputs."""
        self.limit.reserve(1)
        used = self.get_used()
        groups = [group for group in self.classes.groups if used.isdisjoint(group)]
        for result in () if groups or self.selected else self.results:
            outputs = result.list_outputs(self.classes.optional)
            wrong = [o.variable for o in outputs if o.is_near]
            wrong = [variable for variable in wrong if variable.values.size >= MIN_LONG_SIZE]
            if wrong := [variable for variable in wrong if is_wrong_output(result, variable)]:
                self.selected[result] = wrong
                break
        self._assign_required(groups)
        self._assign_others()

    def _assign_required(self, groups: Sequence[Group]) -> None:
        """Assign groups to the nearest candidate, unless no input could have given them."""
        outputs = [variable for group in groups for variable in group]
        used_outputs = {v for variables in self.selected.values() for v in variables}
        results = [result for result in self.results if result.source not in used_outputs]
        if not self.selected and not any(result.verifies_any(outputs) for result in results):
            results = [
                result
                for result in results
                if result.source.is_forced
                or result.solution.input.is_stacked
                or _has_output_shapes(outputs, result.source)
                or any(output.is_near for output in result.list_outputs(outputs))
            ]
        max_length = max((max(result.solution.data.shape) for result in results), default=0)
        failure_count = 0
        for group in groups if results else ():
            for result in self.selected:
                for variable in group:
                    result.examine(variable)
            result = select_nearest([*self.selected, *results], group, self.selected)
            if not result.covers(group) and all(map(self._exclude, group)):
                continue
            if group[0].role or group[0].role_hint or max(group[0].values.shape) <= max_length:
                self.selected.setdefault(result, []).extend(group)
                failure_count += not result.covers(group)
            if failure_count == _MAX_FAILURE_COUNT:
                break

    def _assign_others(self) -> None:
        used = self.get_used() | {variable for group in self.classes.groups for variable in group}
        for variable in (v for v in self.variables if self.selected and v not in used):
            has_name = variable.role or variable.role_hint or variable.has_mean_name
            is_informative = variable.has_enough_digits or names.has_pca_word(variable.words)
            if variable.role == "X" or not (has_name or is_informative):
                continue
            if self.limit.is_exhausted:
                self.is_examined = False
                return
            container = names.get_container(variable.name)
            is_foreign = {r: names.get_container(r.source.name) != container for r in self.selected}
            results = sorted(is_foreign, key=is_foreign.__getitem__)
            accepting = (r for r in results if r.examine(variable) and is_accepted(r, variable))
            owner = next(accepting, None)
            if owner is None:
                owner = next((r for r in results if is_wrong_output(r, variable)), None)
                owner = None if owner and self._exclude(variable) else owner
            if owner or variable in self.classes.means:
                self.selected[owner or results[0]].append(variable)

    def build_reports(self) -> list[Analysis]:
        return [build_report(result, outputs) for result, outputs in self.selected.items()]


def _check_parallel_scopes(
    variables: Sequence[Variable], options: Mapping[str, Any], limit: WorkLimit
) -> Iterator[_Scope]:
    """Search by itself each index of parallel cell arrays, or each struct, that has an input.

    This keeps the work linear in the number of analyses.
    """
    members = defaultdict(list)
    for variable in variables:
        key = names.get_indices(variable.name) or names.get_container(variable.name)
        members[key].append(variable)
    scopes = [s for s in members.values() if len(s) > 1 and any(v.may_be_input for v in s)]
    if len(scopes) < _MIN_PARALLEL_COUNT or any(variable.is_forced for variable in variables):
        return
    miss_count, max_miss_count = 0, _MIN_PARALLEL_COUNT
    for scope_variables in scopes:
        scope = _Scope(scope_variables, options, limit.split(0.05))
        if any(result.verifies_any(result.outputs) for result in scope.results):
            max_miss_count = _MAX_FAILURE_COUNT
            scope.assign_outputs()
            yield scope
        elif (miss_count := miss_count + 1) == max_miss_count:
            return


def _fail_siblings(variables: Sequence[Variable], roles: Roles) -> Iterator[Analysis]:
    """Fail each other element of a cell or struct array whose elements are verified outputs."""
    outputs = {v: r for v, r in roles.items() if r in names.OUTPUTS and names.get_indices(v.name)}
    counts = Counter((names.remove_indices(v.name), role) for v, role in outputs.items())
    role_by_pattern = dict(key for key, count in counts.items() if count >= _MIN_PARALLEL_COUNT)
    shapes = {(names.remove_indices(v.name), length) for v in outputs for length in v.stored.shape}
    for variable in (v for v in variables if v not in roles):
        pattern = names.remove_indices(variable.name)
        has_length = any((pattern, n) in shapes for n in variable.stored.shape if n > 1)
        if has_length and (role := role_by_pattern.get(pattern)):
            reason = f"the other elements of {pattern} are outputs, but no call gives this one"
            checks = {role: make_failed_check(reason, str(variable.precision))}
            yield Analysis(Report("mismatch", [], None, checks), {variable: role}, set())


def _get_max_length(roles: Roles, role: str) -> int:
    return max((max(v.values.shape) for v in roles if roles[v] == role), default=0)


def _check_without_input(
    scope: _Scope, variables: Sequence[Variable], options: Mapping[str, Any], has_input: bool
) -> Iterator[Analysis]:
    """Check outputs against one another. That is no pass beside an input that should give them."""
    for roles in detect_analyses([variable for variable in variables if variable.role != "X"]):
        report = check_consistency(roles, options)
        containers = {names.get_container(variable.name) for variable in roles}
        unused = [v for v in scope.classes.inputs if v in variables and v not in roles]
        has_error = scope.search.error and not scope.results  # As for infinite values.
        named = [
            v.name
            for v in unused
            if (v.has_input_name or v.is_forced or (has_error and _has_output_shapes([*roles], v)))
            and (names.get_container(v.name) in containers or not names.is_struct_field(v.name))
        ]
        n, p = (_get_max_length(roles, role) for role in ("score", "coeff"))
        shapes = (sorted(variable.values.shape) for variable in unused)
        could_contain = any(short >= min(n, p) and long >= max(n, p) for short, long in shapes)
        if could_contain and not scope.search.is_complete:
            report.mark_unverified(INCOMPLETE_NOTE)
        elif has_input and named and report.ok:
            report.mark_unverified(
                f"No call on {format_names(named)} gives these outputs. If that is not their "
                "input, leave it out with ignore=, or pass no_input=True."
            )
        yield Analysis(report, roles, set(roles) if report.verdict == "consistent" else set())


def _combine_reports(analyses: Sequence[Analysis]) -> Report:
    def describe_variables(analysis: Analysis) -> str:
        sources = [v.name for v, role in analysis.roles.items() if role == "X"] or ["nothing"]
        outputs = [v.name for v, role in analysis.roles.items() if role not in _INPUT_ROLES]
        return f"{format_names(outputs)}, with the input {sources[0]}"

    worst, *others = sorted(analyses, key=lambda a: -VERDICTS.index(a.report.verdict))
    notes = [f"This is about {describe_variables(worst)}."] * bool(others)
    for other in others[:_MAX_LISTED_COUNT]:
        outcome = ", ".join(filter(None, (other.report.verdict, other.report.brief_call)))
        notes.append(f"Also checked {describe_variables(other)}: {outcome}.")
    if counts := Counter(other.report.verdict for other in others[_MAX_LISTED_COUNT:]):
        outcomes = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        notes.append(f"Also checked {counts.total()} more analyses: {outcomes}.")
    worst.report.notes[:0] = notes
    return worst.report


def _describe_unused(
    report: Report, unused: Sequence[Variable], scopes: Sequence[_Scope]
) -> list[str]:
    non_outputs = {v: t for scope in scopes for v, t in scope.non_outputs.items() if v in unused}
    notes = [f"Taken for no output: {v.name}, which holds {t}." for v, t in non_outputs.items()]
    notes, unused = notes[:_MAX_LISTED_COUNT], [v for v in unused if v not in non_outputs]
    similar = [v.name for v in unused if v.role or v.role_hint or v.has_component_structure]
    if similar:
        notes.append(f"Not examined, though named or shaped like outputs: {format_names(similar)}.")
    inputs = [v.name for v in scopes[-1].classes.inputs if v in unused and v.name not in similar]
    if inputs and (report.verdict == "mismatch" or report.call is None):
        listed = format_names(inputs)
        notes.append(f"If the input was some rows or columns of {listed}, save that part.")
    return notes


def check_workspace(
    variables: Sequence[Variable], options: Mapping[str, Any], has_input: bool = True
) -> Analysis:
    """Return the worst report, with the roles and the verified variables of all analyses."""
    limit = WorkLimit(sum(variable.stored.nbytes for variable in variables))
    with configure_search(max((variable.stored.size for variable in variables), default=0)):
        variables = trim_variables(variables)
        scopes = list(_check_parallel_scopes(variables, options, limit)) if has_input else []
        done = {v for scope in scopes for v in (*scope.get_used(), *scope.non_outputs)}
        main = _Scope([v for v in variables if v not in done], options, limit, has_input)
        scopes.append(main)
        inputs = main.classes.inputs
        if main.search.error and not main.results and (options or inputs[0].is_forced):
            raise main.search.error
        main.assign_outputs()
        analyses = [analysis for scope in scopes for analysis in scope.build_reports()]
        roles = {v: role for analysis in analyses for v, role in analysis.roles.items()}
        analyses += _fail_siblings(variables, roles)
        done |= {*main.non_outputs, *(v for analysis in analyses for v in analysis.roles)}
        remaining = [variable for variable in variables if variable not in done]
        analyses += _check_without_input(main, remaining, options, has_input)
    is_complete = all(scope.is_examined for scope in scopes)
    is_complete &= bool(analyses) or main.search.completed_cost >= UNUSUAL - 1
    if not analyses and is_complete:
        raise _validator.make_error(
            "NothingToCheck",
            "no variable looks like an output of pca; name one with coeff=, score=, latent= and "
            f"so on. The variables are: {format_names([v.name for v in variables], 20)}.",
        )
    report = _combine_reports(analyses) if analyses else Report("unverified", [], None, {})
    roles = {v: role for analysis in analyses for v, role in analysis.roles.items()}
    roles |= {result.source: "X" for scope in scopes for result in scope.selected}
    report.notes += [v.removal_note for v in roles if v.removal_note][:_MAX_LISTED_COUNT]
    report.notes += _describe_unused(report, [v for v in variables if v not in roles], scopes)
    if not is_complete or (report.verdict == "mismatch" and not main.search.is_complete):
        report.mark_unverified(INCOMPLETE_NOTE)
    return Analysis(report, roles, {v for analysis in analyses for v in analysis.verified})
