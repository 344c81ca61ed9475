"""Verify the identities of one analysis, and compute the verdict."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from matpca._calling.options import OptionValidator
from matpca._crosscheck.consistency import matrices, vectors
from matpca._crosscheck.consistency.context import Context, Interpretation, Spectrum
from matpca._crosscheck.consistency.identities import Identity, require_condition
from matpca._crosscheck.names import OUTPUTS
from matpca._crosscheck.report import OutputCheck, Report, format_component_numbers
from matpca._crosscheck.variables import Variable
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND, ErrorBound
from matpca._verification.verifier import FAILED, UNVERIFIED, VERIFIED, verify_output

_validator = OptionValidator("crosscheck")

# In the order of checking: each output is compared with those before it.
_INTERPRETERS = {
    "score": matrices.interpret_score,
    "coeff": matrices.interpret_coeff,
    "latent": vectors.interpret_variances,
    "explained": vectors.interpret_variances,
    "tsquared": vectors.interpret_tsquared,
    "mu": vectors.interpret_mu,
}
_NO_INPUT_NOTE = (
    "Not checked, for want of X: that these outputs come from any given data. That leaves open "
    "the signs, the order of the rows, and the directions of the axes."
)
_SMALL_COMPONENTS_NOTE = (
    "Small components disagree, but by no more than an eigensolver may lose beside the largest."
)
_WEIGHTS_NOTE = "If coeff comes from a call with VariableWeights, pass that option."


def _select_interpretation(variable: Variable, context: Context) -> Interpretation:
    """Return the first interpretation that nothing contradicts, or else the nearest."""
    role = context.roles[variable]
    if role not in ("coeff", "score") and not variable.is_vector:
        return Interpretation(context, [require_condition(False, "it is not a vector")])
    nearest, min_violation = Interpretation(context, reason="one value shows nothing"), np.inf
    for interpretation in _INTERPRETERS[role](variable, context):
        violation = sum(identity.violated_fraction for identity in interpretation.identities)
        if violation < min_violation:
            nearest, min_violation = interpretation, violation
        if not violation:
            break
    return nearest


def _verify_identity(variable: Variable, identity: Identity) -> tuple[str, OutputCheck]:
    arrays = np.atleast_1d(identity.actual, identity.expected, identity.bound)
    actual, expected, bound = np.broadcast_arrays(*arrays)
    is_violated = identity.violated_fraction > 0
    if not is_violated and not bound.max() < MAX_RELATIVE_BOUND * (identity.magnitude or 0):
        return UNVERIFIED, _make_unverified_check(variable, "too few digits are stored")
    # NaN on both sides is no agreement here, since both are computed from the same outputs.
    error_bound = ErrorBound(np.nan_to_num(bound), magnitude=identity.magnitude)
    verification = verify_output(actual, np.nan_to_num(expected), error_bound)
    status = FAILED if is_violated else verification.status
    has_size = np.ndim(identity.actual) or identity.magnitude  # Unlike a boolean condition.
    check = OutputCheck(
        status == VERIFIED,
        verification.error if has_size else np.inf,
        verification.index if has_size else (),
        verification.bound,
        str(variable.precision),
        identity.problem if status == FAILED else verification.reason,
        np.atleast_2d(np.abs(actual - expected)).max(axis=0),
        np.atleast_2d(bound).max(axis=0),
        compared=status != UNVERIFIED,
    )
    return status, check


def _make_unverified_check(variable: Variable, reason: str) -> OutputCheck:
    return OutputCheck(False, np.inf, (), 0.0, str(variable.precision), reason, compared=False)


def _interpret_outputs(context: Context) -> dict[Variable, Interpretation]:
    """Interpret each output in turn. One that is contradicted adds nothing to the context."""
    column_counts = [max(coeff.values.shape) for coeff in context.get_variables("coeff")]
    context = replace(context, max_rank=max(column_counts, default=np.inf))
    interpretations = {}
    for role in _INTERPRETERS:
        for variable in sorted(context.get_variables(role), key=lambda v: v.role is None):
            interpretations[variable] = _select_interpretation(variable, context)
            if not _is_contradicted([interpretations[variable]]):
                context = interpretations[variable].context
    return interpretations


def _is_contradicted(interpretations: Iterable[Interpretation]) -> bool:
    return any(i.violated_fraction for result in interpretations for i in result.identities)


def _verify_outputs(
    interpretations: Mapping[Variable, Interpretation],
) -> tuple[dict[Variable, OutputCheck], set[str]]:
    """Return each output's worst check, and the statuses of all the identities."""
    checks, partner_checks = {}, {}
    statuses: set[str] = set()
    for variable, interpretation in interpretations.items():
        by_status: dict[str, OutputCheck] = {}
        if interpretation.is_inconclusive:
            by_status[UNVERIFIED] = _make_unverified_check(variable, interpretation.reason)
        for identity in interpretation.identities:
            if identity.magnitude is not None or identity.violated_fraction:
                status, check = _verify_identity(variable, identity)
                by_status.setdefault(status, check)
                if status == VERIFIED and identity.partner:
                    precision = str(identity.partner.precision)
                    partner_checks[identity.partner] = replace(check, precision=precision)
        statuses.update(by_status)
        for status in (VERIFIED, UNVERIFIED, FAILED):
            if status in by_status:
                checks[variable] = by_status[status]
    uncompared = {v: _make_unverified_check(v, i.reason) for v, i in interpretations.items()}
    return uncompared | partner_checks | checks, statuses


def _list_unchecked_variances(spectra: tuple[Spectrum, ...]) -> Iterator[str]:
    for spectrum in spectra:
        name, count = spectrum.variable.name, len(spectrum.sizes.values)
        others = [other for other in spectra if other is not spectrum]
        compared_count = max((len(other.sizes.values) for other in others), default=0)
        if compared_count < count:
            indices = np.arange(count)[:: -1 if spectrum.is_ascending else 1][compared_count:]
            yield f"the size of component {format_component_numbers(np.sort(indices))} of {name}"
        if others and not spectrum.forms[0].total and all(s.forms[0].total for s in others):
            yield f"a common factor in {name}"


def check_consistency(roles: Mapping[Variable, str], options: Mapping[str, Any]) -> Report:
    """Check the outputs of one analysis, given the `options` of pca that the user stated."""
    if set(roles.values()) == {"mu"}:
        message = "mu alone cannot be checked without X; pass X too."
        raise _validator.make_error("NothingToCheck", message)
    interpretations = _interpret_outputs(Context(roles, options))
    checks, statuses = _verify_outputs(interpretations)
    notes, checks_by_label = [_NO_INPUT_NOTE], {}
    for variable in sorted(interpretations, key=lambda v: OUTPUTS.index(roles[v])):
        # The first output in each role is labelled with that role, and the others with their names.
        label = variable.name if roles[variable] in checks_by_label else roles[variable]
        while label in checks_by_label:
            label += "'"
        check = checks_by_label[label] = checks[variable]
        if not check.compared:
            notes.append(f"Not compared: {label}, because {check.problem}.")
        elif check.passed:
            notes += interpretations[variable].notes
        elif roles[variable] == "coeff" and "VariableWeights" not in options:
            notes.append(_WEIGHTS_NOTE)
    if FAILED not in statuses:
        verdict = "consistent" if statuses == {VERIFIED} else "unverified"
        *_, last = interpretations.values()
        unchecked = [*_list_unchecked_variances(last.context.spectra)]
        unchecked += (text for result in interpretations.values() for text in result.unchecked)
        notes += (f"Not checked: {text}." for text in unchecked)
    elif _is_contradicted(_interpret_outputs(Context(roles, options, is_lenient=True)).values()):
        verdict = "mismatch"
    else:
        verdict = "unverified"
        notes.append(_SMALL_COMPONENTS_NOTE)
    return Report(verdict, [], None, checks_by_label, notes=list(dict.fromkeys(notes)))
