"""The namespace in which output definitions are evaluated: for the fitted rows, or for new rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.candidates import (
    PreprocessedInput,
    ReferenceSolution,
    evaluate_code,
    format_code,
)
from matpca._crosscheck.methods import Method
from matpca._crosscheck.steps import (
    NEW_ROW_STEPS,
    SELECT_COLUMNS,
    TRANSPOSE,
    Reference,
    SearchContext,
    Step,
)
from matpca._crosscheck.variables import Variable
from matpca._verification.conventions import Parameters, zero_nonfinite
from matpca._verification.expressions import Code, get_referenced_names

# Fewer rows correlate by chance once they are centred.
MIN_CORRELATED_ROW_COUNT = 6
# Scores that lack fewer rows were more likely truncated by mistake than split.
_MIN_HELD_OUT_COUNT = 3
_SAMPLE_ROW_COUNT = 48
_MAX_CACHED_SIZE = 200_000

_SCALE_LIKE_FIT = Step("scaled like the fit", "scales", 0, "(X[:, columns] - center) / scale")
_MATCHED_ROWS = Step("matched rows", "rows", 0, "X[rows]", reason="its rows were found by value.")


class ProjectedRows:
    """The fitted rows or, given `new_rows`, other rows that were preprocessed like them.

    `basis` is an expression in coeff, for rows that were projected on a mistaken coeff.
    """

    def __init__(
        self,
        solution: ReferenceSolution,
        new_rows: PreprocessedInput | None = None,
        basis: Code | None = None,
    ) -> None:
        self.solution, self.new_rows, self.basis = solution, new_rows, basis
        matrix = new_rows or solution.input
        self.data, self.source = matrix.data, matrix.source
        self.sample_indices = np.arange(0, len(self.data), len(self.data) // _SAMPLE_ROW_COUNT + 1)
        self._cache: dict[tuple[Any, ...], Array] = {}

    @cached_property
    def perturbed_rows(self) -> list[ProjectedRows]:
        """The same rows under each solution that regressed scales leave possible."""
        rows = self.new_rows
        return [
            ProjectedRows(solution, rows and replace(rows, data=self.data * factors), self.basis)
            for factors, solution in self.solution.perturbed_solutions
        ]

    def _project(self, rows: Array) -> Array:
        solution, basis = self.solution, self.solution.coeff
        if self.basis is not None:
            basis = evaluate_code(self.basis, {"coeff": basis})
            basis = np.pad(basis, [(0, 0), (0, len(solution.latent) - basis.shape[1])])
        weights = 1 if solution.units is None else solution.units**-2.0
        return np.asarray((rows - solution.mu) * weights @ basis)

    def _make_namespace(self, indices: Any) -> Parameters:
        solution, result = self.solution, self.solution.result
        names = {"coeff": solution.coeff, "latent": solution.latent, "explained": result.explained}
        if solution.is_covariance:
            return names
        names |= {"mu": solution.mu, "n": solution.n, "dof": solution.dof, "A": self.data[indices]}
        if solution.input.scaling:
            names["center"], names["scale"] = (part.values for part in solution.center_and_scale)
        if self.new_rows is None:
            return names | {"score": result.score[indices], "tsquared": result.tsquared[indices]}
        return names | {"score": self._project(names["A"])}

    @cached_property
    def namespace(self) -> Parameters:
        return self._make_namespace(slice(None))

    @cached_property
    def sampled_namespace(self) -> Parameters:
        return self._make_namespace(self.sample_indices)

    def can_evaluate(self, expression: str) -> bool:
        names = {"A", "score", "tsquared", "mu", "n", "dof"} & {*get_referenced_names(expression)}
        depends_on_rows = self.new_rows is None or bool(names & {"A", "score"})
        return depends_on_rows and names <= self.sampled_namespace.keys()

    def evaluate(self, expression: str, parameters: Parameters, is_sampled: bool = False) -> Array:
        is_hashable = all(isinstance(value, int | float) for value in parameters.values())
        key = (expression, is_sampled, *parameters.items()) if is_hashable else ()
        if key in self._cache:
            return self._cache[key]
        namespace = self.sampled_namespace if is_sampled else self.namespace
        values = np.asarray(evaluate_code(expression, namespace | parameters))
        if key and values.size < _MAX_CACHED_SIZE:
            self._cache[key] = values
        return values

    def sample_variable(self, variable: Variable) -> Array:
        """Return the sampled rows of a variable that has one row or column per observation."""
        values = variable.values if len(variable.values) == len(self.data) else variable.values.T
        return np.asarray(values[self.sample_indices])

    def format_namespace(self, method: Method, data: Code, names: Iterable[str]) -> Parameters:
        """Return Python for each of `names`, given ``r = ...`` by `method`."""
        solution = self.solution
        new_rows = self.new_rows.format_code() if self.new_rows else Code("Y")
        names = {*names, "projected"} if self.new_rows else set(names)
        operands = {**format_operands(solution, data), "Y": new_rows}
        codes: Parameters = {"A": data, "n": solution.n, "dof": solution.dof}
        codes |= {k: format_code(v, operands) for k, v in method.outputs.items() if k in names}
        if "scale" in names:
            codes["center"], codes["scale"] = solution.center_and_scale
        if self.basis is not None:
            basis = format_code(self.basis, {"coeff": Code("r.coeff")})
            codes["projected"] = format_code("(A - r.mu) @ basis", {"A": data, "basis": basis})
        return codes | {"A": new_rows, "score": codes["projected"]} if self.new_rows else codes


def format_operands(solution: ReferenceSolution, data: Code) -> Parameters:
    """Return Python for the names in a row of the Method table."""
    center = "A.mean(axis=0)" if solution.is_centered else "np.zeros(A.shape[1])"
    return {
        "A": data,
        "B": solution.input.unscaled.format_code(),
        "C": data if solution.has_zero_mu else format_code(f"A - {center}", {"A": data}),
        "center": format_code(center, {"A": data}),
        "n": solution.n,
        "dof": solution.dof,
    }


def _preprocess_like_fit(
    solution: ReferenceSolution, rows: PreprocessedInput
) -> Iterator[PreprocessedInput]:
    """Yield `rows` after the steps of the fit, and as they are, if they have p columns."""
    result = rows
    for applied in solution.input.steps:
        step, parameters, operand = applied
        count, operand_count = result.data.shape[1], operand.data.shape[1]
        if "p" in parameters and count > parameters["p"]:
            result = result.apply_step(SELECT_COLUMNS, {"columns": slice(parameters["p"])})
        elif step.stage == "values" or (step.stage == "weights" and count == operand_count):
            result = result.apply_step(step, parameters)
        elif step.mask and count == operand_count:
            result = result.apply_step(SELECT_COLUMNS, {"columns": applied.evaluate(step.mask)})
        elif step.stage == "columns" and "columns" in parameters and count != solution.p:
            if isinstance(parameters["columns"], slice) or max(parameters["columns"]) < count:
                result = result.apply_step(step, parameters)
        elif applied is solution.input.scaling and count in (solution.p, operand_count):
            center, scale = solution.center_and_scale
            columns = slice(None) if count == solution.p else parameters["columns"]
            scaling = {"columns": columns, "center": center, "scale": scale}
            result = result.apply_step(_SCALE_LIKE_FIT, scaling)
    distinct = dict.fromkeys([result, rows])
    return (r for r in distinct if r.data.shape[1] == solution.p and len(r.data))


def _count_duplicate_rows(matrix: Array) -> int:
    return len(matrix) - len(np.unique(np.nan_to_num(matrix), axis=0))


def match_rows_by_value(fitted: ProjectedRows, variable: Variable) -> ProjectedRows | None:
    """Find the rows whose scores `variable` holds, if it holds a subset, as after a split."""
    score, values = fitted.namespace.get("score"), variable.values
    values = values if len(values) >= values.shape[1] else values.T
    count = min(values.shape[1], 4)
    if score is None or not 1 < count <= score.shape[1]:
        return None
    if not MIN_CORRELATED_ROW_COUNT <= len(values) <= len(score) - _MIN_HELD_OUT_COUNT:
        return None
    expected, actual = (zero_nonfinite(np.abs(matrix[:, :count])) for matrix in (score, values))
    max_distance = 1e-4 * expected.max() + 2 * variable.compute_noise(actual).max()
    distances = [np.abs(expected - row).max(axis=1).min() for row in actual[:5]]
    if np.median(distances) > max_distance:
        return None
    if _count_duplicate_rows(values) > _count_duplicate_rows(fitted.data):
        return None
    from scipy.spatial import KDTree

    indices = np.asarray(KDTree(expected).query(actual)[1]).tolist()
    rows = fitted.solution.input.apply_step(_MATCHED_ROWS, {"rows": indices})
    return ProjectedRows(fitted.solution, rows)


def _rename_references(parameters: Parameters, solution: ReferenceSolution) -> Parameters:
    """Rename each reference whose name the fit uses for another variable."""
    used = {reference.code: reference.variables for reference in solution.input.references}
    return parameters | {
        name: value._replace(code=Code(f"new_{value.code}"))
        for name, value in parameters.items()
        if isinstance(value, Reference) and used.get(value.code, value.variables) != value.variables
    }


def generate_new_rows(
    solution: ReferenceSolution, context: SearchContext
) -> Iterator[ProjectedRows]:
    """Yield every set of rows in the workspace that may have been projected on `solution`."""
    if solution.is_covariance or not context.variables:
        return
    fitted, row_counts = solution.input, {1, *context.lengths}
    source = PreprocessedInput(fitted.source, fitted.source.values)
    source = source.apply_step(TRANSPOSE, {}) if fitted.is_transposed else source
    column_counts = {source.data.shape[1], solution.p}
    blocks = [variable for variable, role in fitted.role_by_variable.items() if role == "X2"]
    column_counts |= {block.values.shape[1] for block in blocks}
    candidates = []
    for variable in context.variables:
        is_data = variable.role in (None, "X") and not variable.is_diagonal
        is_data = is_data and not variable.is_symmetric
        if is_data and variable is not fitted.source and variable.orthogonal_columns is None:
            rows = PreprocessedInput(variable, variable.values, name="Xnew")
            candidates += [rows] if rows.data.shape[1] in column_counts else []
            candidates += [rows.apply_step(TRANSPOSE, {})] * (len(rows.data) in column_counts)
    candidates += [source] if any(applied.step.stage == "rows" for applied in fitted.steps) else []
    first_column = replace(source, data=source.data[:, :1])  # It counts rows without a large copy.
    for step in (step for step in NEW_ROW_STEPS if not step.cause):
        for proposal in step.propose(source.data, context):
            if not proposal or len(first_column.apply_step(step, proposal).data) in row_counts:
                candidates.append(source.apply_step(step, _rename_references(proposal, solution)))
    for candidate in (rows for rows in candidates if len(rows.data) in row_counts):
        yield from (ProjectedRows(solution, r) for r in _preprocess_like_fit(solution, candidate))
