"""The text of a report: reasons, what was not compared, and hints that the errors support."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from matpca._crosscheck.candidates import ReferenceSolution
from matpca._crosscheck.conversion import name_new_rows
from matpca._crosscheck.report import format_component_numbers, format_names
from matpca._crosscheck.results import find_signed_columns
from matpca._crosscheck.solver_signs import SolverMatch, find_flipped_components, find_tied_maxima
from matpca._crosscheck.steps import Reference
from matpca._crosscheck.verification import OutputResult
from matpca._verification import UNVERIFIED
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND
from matpca._verification.expressions import get_referenced_names

_MIN_PATTERN_COUNT = 3  # Fewer components follow any rule or trend by chance.
_MIN_RANK_CORRELATION = 0.6  # Between the errors of a randomised solver and the component numbers.


def _describe_sign_rule(output: OutputResult) -> str:
    solution, is_signed = output.solution, find_signed_columns(output)
    order, signs = output.verification.order[is_signed], output.verification.signs[is_signed].real
    coeff = solution.coeff.real[:, order] * signs
    rules = {
        "The first row of the eigenvectors is positive.": coeff[0],
        "The last row of the eigenvectors is positive.": coeff[-1],
        "The sum of each eigenvector is positive.": coeff.sum(axis=0),
    }
    if not solution.is_covariance:
        score = solution.result.score.real[:, order] * signs
        rule = "Each component's largest score is positive: the rule of scikit-learn before 1.5."
        rules = {rule: np.fmax.reduce(score) + np.fmin.reduce(score), **rules}
    matches = [rule for rule, values in rules.items() if np.all(values > 0)]
    default = "They follow no rule, as from old princomp, Octave's princomp, or a bare svd or eig."
    return " ".join(matches) if matches and len(order) >= _MIN_PATTERN_COUNT else default


def format_reason(cause: str, output: OutputResult, outputs: Sequence[OutputResult]) -> str:
    if cause == output.definition.cause:
        return output.definition.reason.format_map(output.parameters)
    if cause == "signs" and output.has_signs:
        numbers = format_component_numbers(find_flipped_components(outputs))
        return f"flipped in component {numbers}. {_describe_sign_rule(output)}"
    return next(c.reason for c in output.verification.conventions if c.convention.cause == cause)


def _describe_components(
    solution: ReferenceSolution, outputs: Sequence[OutputResult], solver: SolverMatch | None
) -> Iterator[str]:
    flipped = find_flipped_components(outputs)
    computed = flipped[flipped < len(solution.latent)]
    tied, null = set(), set()
    for output in (output for output in outputs if output.has_signs and output.is_verified):
        order, bounds = output.verification.order, output.bounds
        indices = bounds.clip_indices(order)
        null.update(order[bounds.is_null[indices]].tolist())
        max_limits = bounds.rotation_limits[:-1].max(axis=0)[indices]
        tied.update(order[max_limits > MAX_RELATIVE_BOUND].tolist())
    components_by_note = {
        "pca gives the other sign in component {}.": flipped if solver else (),
        "The data has a zero pivot, so rounding decides some signs of svd. This machine gives the "
        "other sign in component {}.": solver.flipped if solver else (),
        "In component {} the largest loadings tie, so MATLAB's own sign rests on rounding.": (
            () if solver else computed[find_tied_maxima(solution.coeff[:, computed])]
        ),
        "Tied components were compared as subspaces: {}.": sorted(tied - null),
        "Null components were compared as a subspace: {}.": sorted(null),
    }
    for note, components in components_by_note.items():
        if len(components):
            yield note.format(format_component_numbers(components))


def _describe_sources(
    solution: ReferenceSolution, outputs: Sequence[OutputResult]
) -> Iterator[str]:
    references = list(solution.input.references)
    for output in outputs:
        references += output.rows.new_rows.references if output.rows.new_rows else []
        references += [v for v in output.parameters.values() if isinstance(v, Reference)]
    meanings = [
        f"{get_referenced_names(r.code)[0]} is {format_names([v.name for v in r.variables])}"
        for r in references
        if r.variables
    ]
    meanings += [f"{name} is {variable.name}" for variable, name in name_new_rows(outputs).items()]
    if meanings:
        yield f"Here {format_names(list(dict.fromkeys(meanings)))}."
    for step, parameters, _ in solution.input.steps:
        if step.reason and not step.cause:
            yield step.reason.format_map(parameters)


def _describe_output(label: str, output: OutputResult) -> Iterator[str]:
    verification, definition, name = output.verification, output.definition, output.variable.name
    if verification.status == UNVERIFIED:
        yield f"Not compared: {label}, because {verification.reason}."
    if output.is_failed:
        return
    columns_by_reason = defaultdict(list)
    for column, reason in verification.undefined_columns.items() if output.is_verified else ():
        columns_by_reason[reason].append(column)
    for reason, columns in columns_by_reason.items():
        numbers = format_component_numbers(columns)
        yield f"Not compared: column {numbers} of {label}, because {reason}."
    if definition.role == "reconstructed" and definition.reason and not output.solution.has_zero_mu:
        yield f"In {name}, {definition.reason}"
    if definition.role == "mean":
        yield f"{name} is the mean that was subtracted before pca, not pca's own mu."
    for applied in output.rows.new_rows.steps[-1:] if output.rows.new_rows else ():
        if applied.step.reason and applied.step.cost == 0:
            yield f"For {name}, {applied.step.reason}"


def list_notes(
    solution: ReferenceSolution, outputs: Mapping[str, OutputResult], solver: SolverMatch | None
) -> list[str]:
    results = list(outputs.values())
    notes = list(_describe_sources(solution, results))
    notes += _describe_components(solution, results, solver)
    notes += [note for item in outputs.items() for note in _describe_output(*item)]
    if any(solution.get_input_rounding(output.variable.precision) for output in results):
        notes.append("X has as many digits as the outputs, so it was taken as rounded like them.")
    return notes


def _has_growing_errors(output: OutputResult) -> bool:
    """Test whether the leading components are in order, and their errors rise steadily."""
    verification, latent = output.verification, output.solution.latent
    errors, power = verification.column_errors, {"coeff": 0, "score": 0.5, "latent": 1}
    is_leading = len(errors) < len(latent) and np.all(np.diff(verification.order) == 1)
    has_several = np.sum(errors > verification.column_bounds) >= _MIN_PATTERN_COUNT
    if not (is_leading and has_several and output.definition.name in power):
        return False
    errors = errors / latent[: len(errors)] ** power[output.definition.name]
    third = len(errors) // 3
    correlation = np.corrcoef(np.argsort(np.argsort(errors)), np.arange(len(errors)))[0, 1]
    rises = np.median(errors[-third:]) > 3 * np.median(errors[:third])
    return bool(correlation >= _MIN_RANK_CORRELATION and rises and errors[0] < MAX_RELATIVE_BOUND)


def list_hints(outputs: Mapping[str, OutputResult]) -> list[str]:
    failures = [output for output in outputs.values() if output.is_failed]
    samples = [output.verification for output in failures]
    hints = []
    if any(map(_has_growing_errors, failures)):
        hints.append(
            "The error grows with the component number. A randomised solver does that, such as "
            "the one that scikit-learn picks by itself for large data."
        )
    elif samples and all(v.distance < MAX_RELATIVE_BOUND and 2 * v.agreement < 1 for v in samples):
        hints.append(
            "The differences are small, and in most cells. If the input was rounded when it was "
            "saved, or the solver was less accurate, set atol= or rtol=."
        )
    if any("signs" in verification.reason for verification in samples):
        hints.append("If a sign was flipped in coeff, it must be flipped in score too.")
    return hints
