"""Find the output definition of one reference solution that gives a stored variable."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError
from matpca._crosscheck.expectation import MAX_RELATIVE_ERROR, Hypothesis
from matpca._crosscheck.nearness import is_near
from matpca._crosscheck.outputs import COMPONENT_FORMS, OUTPUT_DEFINITIONS, OutputDefinition
from matpca._crosscheck.projected_rows import ProjectedRows
from matpca._crosscheck.screens import Screen, compute_deviations
from matpca._crosscheck.steps import SearchContext
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.work_limit import WorkLimit
from matpca._verification import FAILED, UNVERIFIED, Verification, verify_output
from matpca._verification.array_comparison import compute_column_maxima
from matpca._verification.conventions import CONVENTIONS, Parameters
from matpca._verification.expressions import get_referenced_names
from matpca._verification.verifier import CONVENTION_PENALTY

_COLUMN_TARGETS = ("columns", "signs", "scale", "layout")
# What conventions may act on, by the form of the values.
_TARGETS_BY_FORM = {
    "eigenvectors": ("rows", *_COLUMN_TARGETS),
    **dict.fromkeys(("left", "scores", "projection", "basis"), _COLUMN_TARGETS),
    "spectrum": ("columns", "scale"),
    "per-row": ("scale",),
    "per-variable": ("rows",),
    "data": ("scale", "layout"),
}
# Verification is quadratic in the components. Wider scores must be mostly null, as princomp's are.
_MAX_SCORE_COUNT = 3000
# With this fraction of its cells right, no other definition or call would come nearer.
_MIN_LOCAL_AGREEMENT = 0.9
_WORST_CASE_REASON = (
    "it differs, but by no more than rounding may cause where components are small or nearly "
    "tied; standardise the data, or use an SVD in double precision"
)


@dataclass(frozen=True)
class OutputResult(Hypothesis):
    """A hypothesis and its verification."""

    verification: Verification = field(default_factory=lambda: Verification(FAILED))

    @property
    def is_verified(self) -> bool:
        return self.verification.is_verified

    @property
    def is_failed(self) -> bool:
        return self.verification.status == FAILED

    @property
    def causes(self) -> list[str]:
        causes = [self.definition.cause, *self.verification.causes]
        return [] if self.is_failed else list(filter(None, causes))

    @property
    def distance(self) -> float:
        count = len(self.verification.conventions) + bool(self.definition.cause)
        return (self.verification.distance + 1e-9) * CONVENTION_PENALTY**count

    @property
    def sort_key(self) -> tuple[bool, bool, bool, float]:
        """Smaller for a better status, and then for a result that is nearer."""
        if self.is_verified:
            return False, False, False, self.distance
        return True, self.is_failed, not self.is_near, self.distance

    @property
    def has_signs(self) -> bool:
        return self.definition.form in COMPONENT_FORMS and not self.is_failed

    @property
    def has_null_columns(self) -> bool:
        is_null = self.bounds.is_null[self.bounds.clip_indices(self.verification.order)]
        return self.definition.form in COMPONENT_FORMS and bool(is_null.any())

    @cached_property
    def is_near(self) -> bool:
        return is_near(self, self.verification)

    @property
    def has_local_error(self) -> bool:
        is_mostly_right = self.verification.agreement > _MIN_LOCAL_AGREEMENT
        is_plain_failure = self.is_failed and not self.definition.is_mistake
        return is_plain_failure and is_mostly_right and self.is_near

    @property
    def differs_in_small_components(self) -> bool:
        """Whether it is unverified only by errors that are invisible beside its largest value."""
        if not self.is_worst_case:
            return False
        largest = compute_column_maxima(self.variable.values).max()
        rounding = self.variable.precision.compute_rounding_error(largest)
        max_error = rounding + MAX_RELATIVE_ERROR * largest
        return bool(self.verification.column_errors.max() <= max_error)

    def set_status(self, status: str, reason: str) -> OutputResult:
        """Return a copy that does not pass. A new failure has no index."""
        index = () if status == FAILED else self.verification.index
        verification = replace(self.verification, status=status, reason=reason, index=index)
        return replace(self, verification=verification)


def _has_shape(definition: OutputDefinition, rows: ProjectedRows, variable: Variable) -> bool:
    n, p, form = len(rows.data), rows.solution.p, definition.form
    shape, size = variable.values.shape, variable.values.size
    if form == "spectrum":
        return variable.is_vector and size <= max(n, p)
    if variable.is_diagonal:
        return False
    if form in ("per-row", "per-variable"):
        return variable.is_vector and size == (n if form == "per-row" else p)
    if form == "data":
        return shape in ((n, p), (p, n))
    length, max_count = (p, p) if form in ("eigenvectors", "basis") else (n, p)
    if form not in ("eigenvectors", "basis") and not variable.is_mostly_zero:
        max_count = min(p, max(n, _MAX_SCORE_COUNT))
    max_count = n if form == "left" else max_count
    return any(a == length and b <= max_count for a, b in (shape, shape[::-1]))


def list_definitions(
    rows: ProjectedRows, variable: Variable, role: str | None
) -> list[OutputDefinition]:
    """List the definitions that have the shape of `variable`, and `role` if that is given."""
    return [
        definition
        for definition in OUTPUT_DEFINITIONS
        if role in (None, definition.role, definition.replaced_role)
        and ("new" if rows.new_rows else "fitted") in definition.rows
        and _has_shape(definition, rows, variable)
        and rows.can_evaluate(f"{definition.expression}, {definition.scale}")
    ]


def _estimate_counts(hypothesis: Hypothesis) -> Iterator[int]:
    """Find by ternary search the k that brings a definition nearest to the stored values."""
    variable, rows, definition = hypothesis.variable, hypothesis.rows, hypothesis.definition
    actual = rows.sample_variable(variable)
    spreads = compute_deviations(actual).max(axis=0)
    spreads = np.maximum(spreads, 1e-6 * spreads.max() + 1e-300)

    def compute_errors(counts: Iterable[int]) -> Array:
        parameters = ({**hypothesis.parameters, "k": k} for k in counts)
        expected = [rows.evaluate(definition.expression, p, is_sampled=True) for p in parameters]
        errors = np.abs(np.reshape(expected, (len(expected), *actual.shape)) - actual) / spreads
        return np.asarray(np.sqrt(np.where(errors < np.inf, errors, 0)).sum(axis=(1, 2)))

    # With every component, a reconstruction is the input, and T² of the fitted rows is tsquared.
    allows_all = variable.role_hint == "reconstructed" or definition.role == "whitened"
    allows_all |= rows.new_rows is not None and definition.form == "per-row"
    rank = hypothesis.bounds.rank
    low, high = 1, rank - (not allows_all or definition.role == "residuals")
    while high - low > 16:
        left, right = low + (high - low) // 3, high - (high - low) // 3
        low, high = (low, right) if compute_errors([left, right]).argmin() == 0 else (left, high)
    if low <= high:
        best = low + int(compute_errors(range(low, high + 1)).argmin())
        yield best
        if definition.power:  # Another divisor can look like another k.
            yield from (k for k in (best - 1, best + 1) if 1 <= k < rank)


def _propose_parameters(hypothesis: Hypothesis, context: SearchContext) -> Iterator[Parameters]:
    definition = hypothesis.definition
    for parameters in definition.propose(hypothesis.solution, hypothesis.variable, context):
        if "k" in get_referenced_names(definition.expression) and "k" not in parameters:
            counts = _estimate_counts(replace(hypothesis, parameters=parameters))
            yield from ({**parameters, "k": k} for k in counts)
        else:
            yield parameters


def _is_uninformative(result: OutputResult) -> bool:
    """Test whether the verified components are arbitrary, so that other data gives them too."""
    bounds, variable, order = result.bounds, result.variable, result.verification.order
    indices = bounds.clip_indices(order)
    is_arbitrary = bounds.is_null[indices]
    if result.definition.form != "spectrum" and not variable.is_forced:
        tie_counts = np.count_nonzero(bounds.rotation_limits[:-1, indices] == 1, axis=0)
        is_white = tie_counts.min() + 1 == result.solution.p
        is_white &= result.definition.form == "eigenvectors"
        is_named = variable.role or variable.role_hint
        max_tie_count = np.inf if is_named else 2 * len(order)
        is_arbitrary = is_arbitrary | is_white | (tie_counts > max_tie_count)
    return bool(is_arbitrary.all())


def verify_hypothesis(hypothesis: OutputResult, locate_failure: bool = False) -> OutputResult:
    definition, solution, variable = hypothesis.definition, hypothesis.solution, hypothesis.variable
    targets, power = _TARGETS_BY_FORM[definition.form], definition.power
    has_components = definition.form in (*COMPONENT_FORMS, "spectrum")
    verification = verify_output(
        *hypothesis.compute_expectation(),
        [c for c in CONVENTIONS if c.target in targets and c.only_for in definition.expression],
        row_counts=[solution.n],
        powers=[power if solution.is_centered else -power] if power else [],
        allow_truncation=has_components,
        locate_failure=locate_failure,
    )
    result = replace(hypothesis, verification=verification)
    if variable.is_diagonal and variable.off_diagonal_count and not result.is_failed:
        return result.set_status(FAILED, "it has values off its diagonal")
    if has_components and result.is_verified and _is_uninformative(result):
        reason = "it has only null or tied components, which much other data would give too"
        return result.set_status(UNVERIFIED, reason)
    return result


def _apply_worst_case(result: OutputResult) -> OutputResult:
    """Turn a failure into 'unverified' if a solver that loses small components would cause it."""
    has_wider_bound = result.bounds.has_wider_worst_case or result.solution.perturbed_solutions
    is_exempt = result.variable.precision.is_overridden or result.definition.is_mistake
    if is_exempt or not has_wider_bound:
        return result
    worst_case = verify_hypothesis(replace(result, is_worst_case=True))
    return result if worst_case.is_failed else worst_case.set_status(UNVERIFIED, _WORST_CASE_REASON)


def verify_variable(
    variable: Variable,
    rows: ProjectedRows,
    definitions: Iterable[OutputDefinition],
    context: SearchContext,
    use_screen: bool = True,
) -> OutputResult | None:
    """Return the first definition that verifies, or else the nearest that the screen accepts."""
    results: list[OutputResult] = []
    best, screen = None, Screen(rows, variable)
    for definition in definitions:
        # Another definition can only verify the wrong cells if they are in null components.
        if best and best.has_local_error and (definition.is_mistake or not best.has_null_columns):
            break
        if definition.role == "reconstructed" != variable.role_hint and screen.is_data:
            continue
        is_screened = use_screen and definition.form == "data" and not definition.is_mistake
        if is_screened and not screen.may_be_in_span:
            continue
        hypothesis = OutputResult(variable, rows, definition, {})
        for parameters in _propose_parameters(hypothesis, context):
            context.limit.record_cost(WorkLimit.SCREEN_COST * (5 if "k" in parameters else 1))
            try:
                if use_screen and not screen.accepts(definition, parameters):
                    continue
                context.limit.record_cost(WorkLimit.VERIFY_COST, 2 * variable.values.size)
                result = verify_hypothesis(replace(hypothesis, parameters=parameters))
            except MatpcaError:  # rotatefactors rejects some loadings.
                continue
            if _is_eligible(result, best):
                if result.is_verified:
                    return result
                results.append(result)
                best = min(results, key=lambda r: r.sort_key)
    if best is None or not best.is_failed:
        return best
    # A spectrum that lost its small values may be nearest to a wrong definition.
    retried = [best, results[0]] if results[0] is not best and variable.is_vector else [best]
    worst_cases = (_apply_worst_case(result) for result in retried)
    return next((r for r in worst_cases if not r.is_failed and _is_eligible(r, None)), best)


def _is_eligible(result: OutputResult, best: OutputResult | None) -> bool:
    """Reject a result that a wide bound lets through, if the name or `best` says otherwise."""
    variable, definition = result.variable, result.definition
    if result.is_failed:
        return True
    if best and best.is_failed and best.is_near:
        is_farther = 3 * best.distance < result.verification.distance
        if is_farther or (result.verification.undefined_columns and not best.has_null_columns):
            return False
    is_named = definition.role in (variable.role, variable.role_hint) and not definition.cause
    return result.is_verified or is_named or result.is_near
