"""The results of one candidate on each variable, and the identities between those results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.candidates import ReferenceSolution, format_code
from matpca._crosscheck.names import has_copy_word
from matpca._crosscheck.projected_rows import (
    MIN_CORRELATED_ROW_COUNT,
    ProjectedRows,
    generate_new_rows,
    match_rows_by_value,
)
from matpca._crosscheck.screens import compute_cosines, sample_end_columns
from matpca._crosscheck.steps import UNUSUAL, SearchContext
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.verification import OutputResult, list_definitions, verify_variable
from matpca._crosscheck.work_limit import WorkLimit
from matpca._verification import FAILED
from matpca._verification.array_comparison import Rotation
from matpca._verification.conventions import MIN_COSINE, zero_nonfinite
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND
from matpca._verification.expressions import Code

_MAX_ROW_SET_COUNT = 8  # Of the sets of new rows that are tried for one variable.


class CandidateResult:
    """One reference solution, and the result of each variable that was examined against it."""

    def __init__(self, solution: ReferenceSolution, context: SearchContext) -> None:
        self.solution, self.context, self.limit = solution, context, context.limit
        self.fitted_rows, self.source = ProjectedRows(solution), solution.input.source
        self.outputs: dict[Variable, OutputResult | None] = {}
        self._projected: set[Variable] = set()

    def _verify(
        self, variable: Variable, rows: ProjectedRows, role: str | None
    ) -> OutputResult | None:
        definitions = list_definitions(rows, variable, role)
        return verify_variable(variable, rows, definitions, self.context)

    def examine(self, variable: Variable, try_new_rows: bool = True) -> OutputResult | None:
        """Return the definition that gives `variable`, or else the nearest, if any is close."""
        if variable in self.solution.input.role_by_variable:
            return None
        if variable not in self.outputs:
            best = self._verify(variable, self.fitted_rows, variable.role)
            may_be_misnamed = variable.role and not variable.is_forced
            may_be_misnamed = may_be_misnamed and variable.has_enough_digits
            if may_be_misnamed and (best is None or (best.is_failed and variable.is_vector)):
                other = self._verify(variable, self.fitted_rows, None)
                best = other if other and other.is_verified else best
            self.outputs[variable] = best
        best = self.outputs[variable]
        # A copy such as score_py must have the rows of the original.
        is_copy = variable.role_hint and len(variable.words) == 2 and has_copy_word(variable.words)
        is_open = best is None or (best.is_failed and not best.has_local_error)
        may_be_score = variable.role in (None, "score") and not (is_copy or variable.is_diagonal)
        if try_new_rows and is_open and may_be_score and variable not in self._projected:
            self._projected.add(variable)
            for rows in self._generate_other_rows(variable):
                other = self._verify(variable, rows, variable.role)
                if other and (best is None or other.sort_key < best.sort_key):
                    best = self.outputs[variable] = other
                if best and not best.is_failed:
                    break
        return best

    def find_nearest(self, variable: Variable) -> OutputResult | None:
        """Return the nearest definition, however far, if any has the shape of `variable`."""
        if result := self.examine(variable):
            return result
        role = variable.role or variable.role_hint
        definitions = list_definitions(self.fitted_rows, variable, role)
        definitions = definitions or list_definitions(self.fitted_rows, variable, None)
        plain = [definition for definition in definitions if not definition.cause][:3]
        result = verify_variable(variable, self.fitted_rows, plain, self.context, False)
        return result if result and (role or result.is_failed) else None

    @cached_property
    def new_rows_by_count(self) -> dict[int, list[ProjectedRows]]:
        by_count = defaultdict(list)
        for rows in generate_new_rows(self.solution, self.context):
            self.limit.record_cost(WorkLimit.STEP_COST // 2, rows.data.size)
            by_count[len(rows.data)].append(rows)
        return dict(by_count)

    @cached_property
    def _sampled_scores(self) -> dict[int, Array]:
        """For each row count: the first two scores and the last of each set, side by side."""
        columns = [0, 1 % len(self.solution.latent), -1]
        return {
            count: np.hstack([rows.sampled_namespace["score"][:, columns] for rows in row_sets])
            for count, row_sets in self.new_rows_by_count.items()
        }

    def _generate_other_rows(self, variable: Variable) -> Iterator[ProjectedRows]:
        for output in self.list_outputs(self.outputs):
            if (basis := _format_mistaken_basis(output)) is not None:
                yield ProjectedRows(self.solution, self.solution.input, basis)
        for count, width in dict.fromkeys([variable.values.shape, variable.values.shape[::-1]]):
            if width <= self.solution.p and count in self.new_rows_by_count:
                yield from self._rank_new_rows(variable, count)
        if self.context.variables and not variable.role:
            self.limit.record_cost(2 * WorkLimit.SCREEN_COST, 20 * len(self.solution.data))
            yield from filter(None, [match_rows_by_value(self.fitted_rows, variable)])

    def _rank_new_rows(self, variable: Variable, count: int) -> list[ProjectedRows]:
        """List the sets of `count` new rows whose scores are most like `variable`."""
        row_sets, scores = self.new_rows_by_count[count], self._sampled_scores[count]
        self.limit.record_cost(4 * WorkLimit.SCREEN_COST, 4 * scores.size)
        columns = np.hstack([*sample_end_columns(variable, count, row_sets[0].sample_indices)])
        if count < MIN_CORRELATED_ROW_COUNT:  # Compare the magnitudes of the first score.
            errors = np.abs(np.abs(columns[:, :1] / scores[:, ::3]) - 1)
            similarities = 1 - np.nan_to_num(errors, nan=1).max(axis=0)
        else:
            similarities = compute_cosines(scores, columns).reshape(len(row_sets), -1).max(axis=1)
        # Sums of squares, such as T², and reconstructions follow no single score.
        has_squares = variable.is_vector and count > 1 and np.nanmin(variable.values.real) >= 0
        may_be_other = len(row_sets) <= _MAX_ROW_SET_COUNT and (has_squares or variable.is_low_rank)
        tries_all = variable.role or variable.role_hint or may_be_other
        indices = np.argsort(-similarities, kind="stable")[: _MAX_ROW_SET_COUNT + 1]
        ranked = (row_sets[i] for i in indices if tries_all or similarities[i] > MIN_COSINE)
        return [rows for rows in ranked if rows.source is not variable]

    def list_outputs(self, variables: Iterable[Variable]) -> list[OutputResult]:
        return list(filter(None, map(self.outputs.get, variables)))

    def covers(self, variables: Sequence[Variable]) -> bool:
        """Test whether none of `variables` fails, alone or together."""
        outputs = [output for output in self.list_outputs(variables) if not output.is_failed]
        is_complete = len(outputs) == len(variables)
        return is_complete and not any(output.is_failed for output in check_jointly(outputs))

    def verifies_any(self, variables: Iterable[Variable]) -> bool:
        """Test for a verified output other than a mean, which is right under many calls."""
        outputs = self.list_outputs(variables)
        return any(o.is_verified and o.definition.form != "per-variable" for o in outputs)

    def compute_rank(self, variables: Iterable[Variable]) -> tuple[int, int, int]:
        """Rank by verified outputs, then by fewer causes and mistakes, then by a cheaper call."""
        outputs, solution = self.list_outputs(variables), self.solution
        causes = {cause for output in outputs for cause in output.causes} | {*solution.input.causes}
        penalty = 2 * len(causes) - ("signs" in causes) + 3 * solution.is_needlessly_uncentered
        penalty += sum(output.definition.is_mistake for output in outputs)
        # Regressed scales imitate any named step, but without its shift.
        cost = solution.cost + UNUSUAL * solution.input.has_regressed_scales
        return sum(output.is_verified for output in outputs), -penalty, -cost


def _has_permuted_rows(output: OutputResult) -> bool:
    return bool({"flipped-rows", "sorted-rows"}.intersection(output.causes))


def _format_mistaken_basis(output: OutputResult) -> Code | None:
    """Express in coeff the basis of a script that mistook rows for columns."""
    order, solution, definition = output.verification.order, output.solution, output.definition
    has_rows = definition.is_mistake and definition.form == "basis"
    is_mistaken = has_rows or _has_permuted_rows(output)
    if not (output.is_verified and is_mistaken) or solution.units is not None:
        return None
    if solution.is_covariance or definition.role != "coeff" or order.max() >= len(solution.latent):
        return None
    basis = format_code(definition.expression, output.parameters)
    for applied in output.verification.conventions:
        if applied.convention.target == "signs":
            basis = format_code("v[:, :k]", {"v": basis, "k": len(order)})
        if applied.convention.target in ("rows", "columns", "signs"):
            basis = applied.format_code(basis)
    return format_code("v[:, :k]", {"v": basis, "k": len(order)})


def get_component_matrix(output: OutputResult) -> Array:
    """Return the stored values with one component per column."""
    values, count = output.variable.values, len(output.verification.order)
    return values.T if "transposed-output" in output.causes or values.shape[1] != count else values


def _compute_relative_bounds(output: OutputResult) -> Array:
    matrix = get_component_matrix(output)
    magnitudes = np.abs(zero_nonfinite(matrix[:: len(matrix) // 2000 + 1])).mean(axis=0)
    return np.asarray(output.verification.column_bounds / (magnitudes + 1e-300))


def find_signed_columns(output: OutputResult) -> Array:
    """Return a mask of the stored components whose direction exceeds their error bound."""
    is_null = output.bounds.is_null[output.bounds.clip_indices(output.verification.order)]
    is_signed = ~is_null & (2 * _compute_relative_bounds(output) < 1)
    is_signed[list(output.verification.undefined_columns)] = False
    return np.asarray(is_signed)


def _get_rotation(output: OutputResult) -> Rotation:
    """Return the rotation of the components that are not null, with their signs."""
    verification, bounds, rank = output.verification, output.bounds, output.bounds.rank
    if verification.rotation is not None:
        coefficients, errors = verification.rotation
        return Rotation(coefficients[:rank] * verification.signs, errors[:rank] + 1e-8)
    is_same = np.arange(rank)[:, None] == verification.order
    indices = bounds.clip_indices(verification.order)
    limits = bounds.rotation_limits[:rank, indices]
    is_separated = limits < MAX_RELATIVE_BOUND
    errors = np.fmin(2 * limits, 5 * _compute_relative_bounds(output) + is_separated)
    if output.definition.form == "projection" or output.rows.new_rows:  # No rotation was fitted.
        errors = 2 * limits + 2 * is_same * bounds.is_tied[indices]
    return Rotation(is_same * verification.signs, errors + 0.5 * is_same + 1e-8)


def _have_same_rotation(coeff: OutputResult, score: OutputResult) -> bool:
    first, second = _get_rotation(coeff), _get_rotation(score)
    orders = coeff.verification.order, score.verification.order
    _, i, j = np.intersect1d(*orders, return_indices=True)
    is_signed = find_signed_columns(coeff)[i] & find_signed_columns(score)[j]
    i, j, rank = i[is_signed], j[is_signed], min(len(first.errors), len(second.errors))
    differences = np.abs(first.coefficients[:rank, i] - second.coefficients[:rank, j])
    return bool(np.all(differences <= first.errors[:rank, i] + second.errors[:rank, j]))


def _bound_variances(output: OutputResult) -> tuple[Array, Array]:
    """Return the variance of each stored component, and the difference that its order can show."""
    indices = output.bounds.clip_indices(output.verification.order)
    variances, values = np.append(output.solution.latent, 0)[indices], output.variable.values
    errors = 100 * output.bounds.latent[indices]
    if output.definition.form == "spectrum":  # Rounding may have made values equal.
        rounding = output.variable.precision.compute_rounding_error(values)
        relative_errors = rounding / np.fmax(np.abs(values), rounding + 1e-300)
        errors = errors + 4 * relative_errors.ravel() * variances
    return variances, errors


def is_sorted(output: OutputResult) -> bool:
    """Test whether the components ascend or descend in variance."""
    variances, errors = _bound_variances(output)
    steps, errors = np.diff(variances), errors[1:] + errors[:-1]
    return bool(np.all(steps <= errors) or np.all(steps >= -errors))


def _have_same_order(first: OutputResult, second: OutputResult) -> bool:
    counts = [len(output.verification.order) for output in (first, second)]
    if counts[0] != counts[1] and is_sorted(first) and is_sorted(second):
        return True  # The shorter was taken from either end of the longer.
    (a, a_errors), (b, b_errors) = _bound_variances(first), _bound_variances(second)
    k = min(counts)
    return k == 1 or bool(np.all(np.abs(a[:k] - b[:k]) <= a_errors[:k] + b_errors[:k]))


def _has_wrong_order(output: OutputResult, outputs: Sequence[OutputResult]) -> bool:
    """Test whether the order of a score or a spectrum contradicts that of the eigenvectors."""
    coeffs = [other for other in outputs if other.definition.form == "eigenvectors"]
    is_spectrum = output.definition.form == "spectrum"
    references = coeffs or [other for other in outputs if other.has_signs and is_spectrum]
    if output.variable.role and (named := [other for other in coeffs if other.variable.role]):
        return not any(_have_same_order(other, output) for other in named)

    def is_paired(candidate: OutputResult) -> bool:
        return any(_have_same_order(other, candidate) for other in references)

    if not references or is_paired(output):
        return False
    latents = [other for other in outputs if other.definition.role == "latent"]
    has_valid_reference = any(map(is_paired, latents)) or any(map(is_sorted, references))
    if not (is_sorted(output) and has_valid_reference):
        return True
    # A sorted copy may run the other way, as may the ascending diagonal that eig returned.
    is_from_eig = any(o.variable.is_diagonal and o.verification.order[0] > 0 for o in latents)
    return output.definition.role == "latent" and not (is_from_eig or any(map(is_paired, latents)))


def check_jointly(outputs: Sequence[OutputResult]) -> list[OutputResult]:
    """Fail each output that verifies alone, but whose signs or order are not those of coeff."""
    plain = [o for o in outputs if o.is_verified and not o.definition.is_mistake]
    plain = [output for output in plain if not _has_permuted_rows(output)]
    coeffs = [output for output in plain if output.definition.form == "eigenvectors"]
    reasons = {}
    for output in plain if len(plain) > 1 else ():
        if output.definition.form == "eigenvectors" or output.definition.role == "cumulative":
            continue
        if coeffs and output.has_signs and not any(_have_same_rotation(c, output) for c in coeffs):
            reasons[output.variable] = "its signs, or its rotation of ties, are not those of coeff"
        elif output.definition.form in ("scores", "spectrum") and _has_wrong_order(output, plain):
            reasons[output.variable] = "its components are not in the order of the other outputs"
    failures = (reasons.get(output.variable) for output in outputs)
    return [o.set_status(FAILED, r) if r else o for o, r in zip(outputs, failures, strict=True)]
