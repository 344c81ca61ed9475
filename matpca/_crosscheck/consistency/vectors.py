"""Interpret latent, explained, tsquared and mu, and the column lengths of score and coeff."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from matpca._crosscheck.consistency import identities
from matpca._crosscheck.consistency.bounds import (
    BoundedArray,
    bound_variances,
    compute_rounding,
    get_solver_error,
)
from matpca._crosscheck.consistency.context import Context, Form, Interpretation, Spectrum
from matpca._crosscheck.consistency.identities import require_condition
from matpca._crosscheck.variables import Variable

# The usual form of each output is first.
FORMS = {
    "score": (
        Form(1, 0),
        Form(2, 0, "scores times the singular values"),
        Form(2, 1, "scores times their deviations"),
    ),
    "coeff": (
        Form(1, 1),
        Form(1, 0, "axes times the singular values"),
        Form(-1, -1, "axes divided by the deviations"),
    ),
    "latent": (
        Form(1, 1),
        Form(1, 0, "sums of squares"),
        Form(0.5, 0.5, "deviations"),
        Form(0.5, 0, "singular values"),
        Form(1, 0, "percentages", 100),
        Form(1, 0, "fractions", 1),
    ),
    "explained": (Form(1, 0, total=100), Form(1, 0, total=1)),
}


def interpret_spectrum(
    variable: Variable,
    role: str,
    sizes: BoundedArray,
    context: Context,
    is_cumulative: bool = False,
) -> Iterator[Interpretation]:
    """Relate `sizes` to the longest earlier spectrum, in each pair of their forms."""
    necessary = (
        identities.require_order(variable, sizes),
        identities.require_rank(variable, sizes, context.max_rank),
    )
    reference = max(context.spectra, key=lambda other: len(other.sizes.values), default=None)
    for other, form in itertools.product(reference.forms if reference else [None], FORMS[role]):
        is_ascending = (sizes.values[0] < sizes.values[-1]) == (form.power > 0)
        leading_first = sizes.take(slice(None, None, -1 if is_ascending else 1))
        spectrum = Spectrum(variable, role, leading_first, is_ascending, (form,), is_cumulative)
        if reference and other:
            for result in _relate_spectra(spectrum, sizes, reference, other, context):
                yield replace(result, identities=[*result.identities, *necessary])
        elif form.total or form is FORMS[role][0]:
            # Nothing shows its form yet.
            spectrum = spectrum if form.total else spectrum._replace(forms=FORMS[role])
            result = _interpret_total(spectrum, leading_first, context)
            yield result.extend(*necessary, spectra=(spectrum,))


def _interpret_total(spectrum: Spectrum, shares: BoundedArray, context: Context) -> Interpretation:
    """Require all `shares` to make the total, unless components may be missing from explained."""
    expected = spectrum.forms[0].total
    if not expected:
        return Interpretation(context)
    identity = identities.require_total(shares, expected)
    may_be_truncated = spectrum.role == "explained" and len(shares.values) < context.max_rank
    # Percentages that sum to about 1 are more likely damaged fractions.
    if may_be_truncated and 1.5 * (expected > 1) < identity.actual < expected - identity.bound:
        unchecked = f"a common factor in {spectrum.variable.name}, which sums to under {expected}"
        return Interpretation(context, unchecked=(unchecked,))
    return Interpretation(context, [identity])


def _relate_spectra(
    spectrum: Spectrum, stored: BoundedArray, reference: Spectrum, other: Form, context: Context
) -> Iterator[Interpretation]:
    """Compare `spectrum` with `reference`, read in the form `other`, for each possible divisor."""
    (form,), sizes, name = spectrum.forms, spectrum.sizes, spectrum.variable.name
    partner, count = reference.variable, min(len(sizes.values), len(reference.sizes.values))
    indices = np.arange(len(sizes.values))[:: -1 if spectrum.is_ascending else 1][:count]
    if count == 2 and min(form.power, other.power) < 0 and context.score is None:
        return  # Two values have the same ratio as their reciprocals in the opposite order.
    if other.power * reference.forms[0].power < 0:  # The leading component has the least length.
        reversed_sizes = reference.sizes.take(slice(None, None, -1))
        reference = reference._replace(
            sizes=reversed_sizes, is_ascending=not reference.is_ascending
        )
    exponent, is_share = form.power / other.power, form.total or other.total
    given = reference.sizes.raise_to(exponent)
    ratio = sizes.values[0] / given.values[0]
    if is_share:  # The leading components give the factor, so their errors join the bound.
        ratio_error = sizes.errors[0] / sizes.values[0] + given.errors[0] / given.values[0]
        given = given._replace(errors=given.errors + np.abs(ratio_error * given.values))
    common, notes = (
        [],
        [f"Taken for {partner.name}: {other.description}."] * bool(other.description),
    )
    if other.total and reference.role == "latent":
        common.append(identities.require_total(reference.sizes, other.total))
    if spectrum.is_ascending != reference.is_ascending and count > 1 and not sizes.is_constant:
        is_allowed = _allows_opposite_orders(spectrum, reference, context)
        common.append(
            require_condition(is_allowed, f"it and {partner.name} run in opposite orders")
        )
        notes.append(f"{name} and {partner.name} run in opposite orders.")
    spectra = (*context.spectra, spectrum._replace(is_ascending=reference.is_ascending))
    factors = _list_factors(ratio, other.degree * exponent, form.degree, count, context)
    for factor, remark in [(ratio, "")] if is_share else factors:
        expected = given.multiply(factor)
        result = _interpret_total(spectrum, max(sizes, expected, key=lambda s: len(s[0])), context)
        if description := ", ".join(filter(None, (form.description, remark))):
            result = result.extend(notes=(f"Taken for {name}: {description}.",))
        result = result.extend(*common, notes=tuple(notes), spectra=spectra)
        agreement = identities.require_variances(
            stored, indices, expected.take(slice(count)), partner
        )
        yield result.extend(agreement) if count > 1 or not is_share else result


def _list_factors(
    ratio: float, reference_degree: float, degree: float, count: int, context: Context
) -> list[tuple[float, str]]:
    """List the factors by which divisors may separate two spectra, each with a remark."""
    if context.score is None:  # n is unknown, so any integer that is large enough may be n - 1.
        if not (difference := reference_degree - degree):
            return [(1, "")]
        divisor = np.fmax(np.rint(abs(ratio) ** (1 / difference)), max(count, 3))
        return [(divisor**difference, f"the divisor {divisor:.0f}")]
    row_count = len(context.score.matrix)
    divisors = {max(row_count - 1, 1): "", row_count: "the divisor n"}
    for coeff in context.get_variables("coeff")[:1]:  # As in cov(X') for the eigenfaces trick.
        column_count = max(coeff.values.shape)
        divisors.setdefault(max(column_count - 1, 1), "the divisor p - 1")
        divisors.setdefault(column_count, "the divisor p")
    factors: dict[float, str] = {}
    for first, second in itertools.product(divisors, repeat=2):
        factors.setdefault(first**reference_degree / second**degree, divisors[second])
    return list(factors.items())


def _allows_opposite_orders(first: Spectrum, second: Spectrum, context: Context) -> bool:
    """Test for running totals, or for eigenvalues as eig left them beside a sorted output.

    Otherwise outputs pair by index, and opposite orders give each component a wrong variance.
    """
    if any(s.is_cumulative and not s.is_ascending for s in (first, second)):
        return True
    latent, other = (first, second) if first.role == "latent" else (second, first)
    if latent.role != "latent" or latent.variable.role:  # MATLAB's latent is never unsorted.
        return False
    copies = [v.values.real.ravel() for v in context.get_variables("latent")]
    if any((values[0] < values[-1]) == other.is_ascending for values in copies):
        return True
    count, is_diagonal = len(latent.sizes.values), latent.variable.is_diagonal
    coeff_counts = [min(coeff.values.shape) for coeff in context.get_variables("coeff")]
    is_selection = len(other.sizes.values) < count or len(coeff_counts) > 1
    if is_diagonal:
        return latent.is_ascending and (is_selection or other.role == "explained")
    return latent.is_ascending and is_selection and count in coeff_counts


def interpret_variances(variable: Variable, context: Context) -> Iterator[Interpretation]:
    """Read latent or explained as it is and, if it ascends, as running totals."""
    role, stored = context.roles[variable], bound_variances(variable, context.is_lenient)
    is_real = np.all(
        np.abs(variable.values.imag) <= get_solver_error(variable) * stored.values.max()
    )
    is_diagonal = not (variable.is_diagonal and variable.off_diagonal_count)
    necessary = (
        require_condition(is_real, "it has complex or missing values"),
        require_condition(is_diagonal, "it has values off its diagonal"),
    )
    interpretations = interpret_spectrum(variable, role, stored, context)
    if stored.values[0] < stored.values[-1]:
        cumulative = (
            interpretation.extend(notes=(f"Taken for {variable.name}: running totals.",))
            for interpretation in interpret_spectrum(
                variable, role, stored.compute_increments(), context, is_cumulative=True
            )
        )
        # Running totals below 100 would also pass as ascending shares with some left out.
        ordered = [interpretations, cumulative][:: -1 if role == "explained" else 1]
        interpretations = itertools.chain(*ordered)
    return (interpretation.extend(*necessary) for interpretation in interpretations)


def interpret_tsquared(variable: Variable, context: Context) -> Iterator[Interpretation]:
    """Read tsquared with either divisor, over the number of components that its sum gives."""
    values, score, name = variable.values.real.ravel(), context.score, variable.name
    is_complete = ~np.isnan(values) if context.is_complete_row is None else context.is_complete_row
    if len(is_complete) != len(values) or not is_complete.any():
        problem = "it does not have a value for each row of score"
        yield Interpretation(context, [require_condition(False, problem)])
        return
    if score is None and (
        "Weights" in context.options or context.options.get("Rows") == "pairwise"
    ):
        yield Interpretation(context, reason="there are no scores to compare it with")
        return
    weights = context.options.get("Weights", np.ones(len(values)))[is_complete]
    values = np.where(is_complete, values, 0)
    # Dividing by small variances magnifies the solver's errors.
    errors = compute_rounding(variable, values) + 100 * get_solver_error(variable) * np.abs(values)
    tsquared = BoundedArray(values, errors)
    weighted = tsquared.take(is_complete).multiply(weights)
    for divisor in (max(len(weights) - 1, 1), len(weights)):
        rank = np.rint(np.nansum(weighted.values) / divisor)
        rank = int(np.clip(rank, 1, min(context.max_rank, len(weights))))
        result = Interpretation(context)
        is_partial = score is None or rank > score.matrix.shape[1]
        if is_partial:
            unchecked = f"each value of {name}, for want of all the scores; only their sum"
            sum_identities = identities.require_tsquared_sum(weighted, rank, divisor)
            result = result.extend(*sum_identities, unchecked=(unchecked,))
        if score is not None:
            expected = BoundedArray(*np.zeros((2, len(values))))
            rows = score.compute_tsquared(rank, weights).multiply(divisor)
            expected.values[is_complete], expected.errors[is_complete] = rows
            result = result.extend(identities.require_tsquared(tsquared, expected, is_partial))
        yield result


def interpret_mu(variable: Variable, context: Context) -> Iterator[Interpretation]:
    coeff, means, size = context.coeff, context.score_means, variable.values.size
    lengths = {max(stored.values.shape) for stored in context.get_variables("coeff")}
    problem = "it does not have a value for each row of coeff"
    result = Interpretation(context, reason="only X could confirm it")
    result = result.extend(require_condition(size in lengths or not lengths, problem))
    if not (coeff and means and len(coeff.matrix) == size and coeff.squares.is_equal_to(1).all()):
        yield result
        return
    layouts = [coeff.matrix, coeff.matrix.T][: 1 + (coeff.matrix.shape[1] == size)]
    projections = [
        identities.require_projected_mean(variable, m, coeff.rounding, means) for m in layouts
    ]
    identity = min(projections, key=lambda identity: identity.violated_fraction)
    # Under another name, a mean that gives no component may be that of other data.
    yield result.extend(identity) if variable.role or identity.violated_fraction < 1 else result
