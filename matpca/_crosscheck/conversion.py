"""Format a candidate: its call, and the lines that convert its outputs to the stored ones."""

import keyword
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from matpca._crosscheck.candidates import (
    FUNCTIONS,
    MAX_INLINE_WEIGHTS,
    MAX_PRINTED_WEIGHTS,
    ReferenceSolution,
    format_code,
)
from matpca._crosscheck.methods import DENOISERS
from matpca._crosscheck.outputs import COMPONENT_FORMS
from matpca._crosscheck.projected_rows import format_operands
from matpca._crosscheck.solver_signs import SolverMatch
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.verification import OutputResult
from matpca._rules import count_components_to_reach
from matpca._verification.conventions import CONVENTION_BY_CAUSE, AppliedConvention
from matpca._verification.expressions import Code, get_referenced_names

_REVERSED = slice(None, None, -1)
_RESERVED_NAME = re.compile(
    r"r|np|A|X|X2|Xraw|Xnew\d*|(new_)?(labels|index)|blocks|column_weights|signs\d*|"
    r"(Variable)?Weights|\d.*"
)


def _infer_shape_options(
    solution: ReferenceSolution, outputs: Sequence[OutputResult]
) -> dict[str, Any]:
    """Infer Economy and NumComponents from the number of components in the outputs."""
    counts = [
        (output.definition.form, int(output.verification.order.max()) + 1)
        for output in outputs
        if len(output.verification.order)
        and output.definition.form in (*COMPONENT_FORMS, "spectrum")
    ]
    total, options = len(solution.latent), dict[str, Any]()
    if any(count > total and form != "left" for form, count in counts):
        total, options["Economy"] = solution.p, False
    matrix_counts = [count for form, count in counts if form != "spectrum"]
    other_counts = [o.parameters.get("k", 0) for o in outputs if o.definition.form != "per-row"]
    if matrix_counts and (count := max(matrix_counts + other_counts)) < total:
        options["NumComponents"] = count
    return {} if solution.is_covariance else options


def _format_denoiser(solution: ReferenceSolution, outputs: Sequence[OutputResult]) -> Code | None:
    """Return the routine that gives `outputs`, if they are all one reconstruction."""
    kinds = {(o.definition.name, o.parameters.get("k"), o.rows.new_rows) for o in outputs}
    if len(kinds) != 1 or solution.options.keys() - {"Centered"}:
        return None
    name, k, new_rows = kinds.pop()
    if new_rows or not (expression := DENOISERS.get((name, solution.is_centered))):
        return None
    exact = float(np.sum(solution.latent[:k]) / np.sum(solution.latent) * 100)
    usual = (95, 90, 99, 85, 80, 98, *(np.floor(exact * 10**d) / 10**d for d in range(13)), 100)
    percent = next((p for p in usual if count_components_to_reach(solution.latent, p) == k), exact)
    percent = int(percent) if percent % 1 == 0 else percent
    return format_code(expression, {"A": solution.input.format_code(), "percent": percent})


def format_calls(
    solution: ReferenceSolution, solver: SolverMatch | None, outputs: Sequence[OutputResult]
) -> tuple[str, str]:
    """Return the call in full, and with long weights by name."""
    data = solution.input.format_code()
    if solver:
        return (str(format_code(solver.method.expression, format_operands(solution, data))),) * 2
    if denoiser := _format_denoiser(solution, outputs):
        return str(denoiser), str(denoiser)
    options = _infer_shape_options(solution, outputs)
    # The removal of incomplete rows is reported as a convention of the plain call.
    plain = solution.input.format_code(skipped_cause="complete-row-mean")
    full, brief = (
        str(solution.format_call(plain, max_length, plain == data, **options))
        for max_length in (MAX_INLINE_WEIGHTS, MAX_PRINTED_WEIGHTS)
    )
    return full, brief


def _make_identifier(label: str) -> str:
    name = re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_")
    is_reserved = _RESERVED_NAME.fullmatch(name) or keyword.iskeyword(name) or name in FUNCTIONS
    return f"stored_{name}" if is_reserved or not name else name


def name_new_rows(outputs: Sequence[OutputResult]) -> dict[Variable, str]:
    """Name each variable, other than X, whose rows were projected."""
    sources = [o.rows.source for o in outputs if o.rows.source is not o.solution.input.source]
    return {source: f"Xnew{i + 1 if i else ''}" for i, source in enumerate(dict.fromkeys(sources))}


def _format_output(
    output: OutputResult, codes: Mapping[str, Any], total: int, conventions: list[AppliedConvention]
) -> str:
    definition, variable, count = output.definition, output.variable, len(output.verification.order)
    codes = {**codes, **output.parameters}
    code = format_code(definition.scale, {**codes, "v": format_code(definition.expression, codes)})
    has_indices = any(c.parameters.get("order", _REVERSED) != _REVERSED for c in conventions)
    if definition.form in (*COMPONENT_FORMS, "spectrum") and count < total and not has_indices:
        truncation = "v[:k]" if definition.form == "spectrum" else "v[:, :k]"
        code = format_code(truncation, {"v": code, "k": count})
    for convention in conventions:
        code = convention.format_code(code)
    if variable.is_diagonal:
        m, n = variable.stored.shape
        diagonal = "np.diag(v)" if m == n else "np.eye(m, k) * v @ np.eye(k, n)"
        return format_code(diagonal, {"v": code, "m": m, "n": n, "k": count})
    is_raveled = variable.is_flat and definition.form in (*COMPONENT_FORMS, "basis")
    return format_code("v.ravel()", {"v": code}) if is_raveled else code


def _list_conventions(output: OutputResult, solver: SolverMatch | None) -> list[AppliedConvention]:
    """List the conventions of `output`, with signs relative to those of `solver`."""
    conventions = list(output.verification.conventions)
    if solver and output.has_signs:
        conventions = [c for c in conventions if c.convention.target != "signs"]
        signs = np.where(np.isin(output.verification.order, solver.flipped), -1, 1)
        flips = [AppliedConvention(CONVENTION_BY_CAUSE["signs"], {"signs": signs})]
        index = sum(c.convention.target in ("rows", "columns") for c in conventions)
        conventions[index:index] = flips if np.any(signs < 0) else []
    return conventions


def format_conversion(
    solution: ReferenceSolution, solver: SolverMatch | None, outputs: Mapping[str, OutputResult]
) -> list[str]:
    data, lines, total = solution.input.format_code(), [], len(solution.latent)
    if solver is None:
        options = _infer_shape_options(solution, list(outputs.values()))
        options.pop("NumComponents", None)
        total = solution.p if options else total
        lines.append(f"r = {solution.format_call(data, MAX_PRINTED_WEIGHTS, **options)}")
    else:
        if solution.input.steps:
            data, lines = Code("A"), [f"A = {data}"]
        if total < solution.p:  # Solvers return null components too.
            total = max(solution.data.shape) + 1
        call = format_code(solver.method.expression, format_operands(solution, data))
        lines.append(f"r = {call}")
    sign_names: dict[str, Code] = {}
    new_row_names = name_new_rows(list(outputs.values()))
    for label, output in outputs.items():
        conventions = _list_conventions(output, solver)
        for index, convention in enumerate(conventions):
            if "signs" in convention.parameters:
                signs = format_code("signs", convention.parameters)
                if signs not in sign_names:
                    sign_names[signs] = Code(f"signs{len(sign_names) + 1 if sign_names else ''}")
                    lines.append(f"{sign_names[signs]} = {signs}")
                conventions[index] = convention._replace(parameters={"signs": sign_names[signs]})
        names = get_referenced_names(f"{output.definition.expression}, {output.definition.scale}")
        method = solver.method if solver else solution.method
        codes = output.rows.format_namespace(method, data, names)
        code = _format_output(output, codes, total, conventions)
        code = code.replace("Xnew", new_row_names.get(output.rows.source, "Xnew"))
        lines.append(f"{_make_identifier(label)} = {code}")
    return lines
