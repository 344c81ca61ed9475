"""Decide whether values that do not verify are a wrong copy of the expected ones."""

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.expectation import Hypothesis
from matpca._crosscheck.projected_rows import MIN_CORRELATED_ROW_COUNT
from matpca._crosscheck.screens import find_parallel_columns
from matpca._crosscheck.variables import MIN_SIGNIFICANT_DIGITS, SCREEN_RTOL, is_integer_valued
from matpca._verification import FAILED, Verification, infer_precision
from matpca._verification.array_comparison import compute_differences

# The relative error, in the Frobenius norm, below which an array is a wrong output.
MAX_FROBENIUS_ERROR = 0.1
# Arrays with fewer cells, and spectra and means, come that near by chance. For those, every cell
# must be within the second value, as a fraction of the largest.
MIN_LONG_SIZE, _MAX_CELL_ERROR = 30, 0.02
# Random errors have the average variance of the data along them, and observations have more.
_MAX_VARIANCE_RATIO = 3


def _has_exact_half(actual: Array, expected: Array) -> bool:
    """Test whether half the cells agree to their own precision, which wrong cells would hide."""
    errors = compute_differences(actual, expected)
    is_nonzero = np.abs(expected) > 1e-6 * np.abs(expected).max()
    is_best = is_nonzero & (errors <= np.quantile(errors[is_nonzero], 0.5, method="lower"))
    actual, magnitudes = actual[is_best], np.abs(expected[is_best])
    if not np.isfinite(actual).all() or len(actual) == 1:
        return False
    precision = infer_precision(actual)
    bounds = precision.compute_rounding_error(actual) + 0 * magnitudes
    bounds += np.abs(expected).max() * (1e-5 if precision.is_single else 1e-9)
    digits = np.log10(np.maximum(magnitudes / bounds, 1))
    has_digits = digits.sum() >= MIN_SIGNIFICANT_DIGITS and not is_integer_valued(actual)
    return bool(has_digits and np.all(errors[is_best] <= bounds))


def _is_multiple(actual: Array, expected: Array) -> bool:
    """Test for a common factor, among values that vary enough to show one."""
    tolerance = SCREEN_RTOL * np.abs(expected).max()
    factor = np.vdot(expected, actual) / np.vdot(expected, expected)
    gaps = np.diff(np.sort(np.abs(expected)), prepend=0)
    has_digits = np.log10(1 + gaps / tolerance).sum() >= MIN_SIGNIFICANT_DIGITS
    return bool(has_digits and np.abs(actual / factor - expected).max() <= tolerance)


def _is_like_observation(hypothesis: Hypothesis, deviation: Array) -> bool:
    """Test whether a deviation from the mean lies along the leading components."""
    solution = hypothesis.solution
    variance = np.abs(deviation.conj() @ solution.coeff) ** 2 @ solution.latent
    average = np.vdot(deviation, deviation).real * solution.latent.sum() / solution.p
    return len(deviation) >= MIN_LONG_SIZE and bool(variance > _MAX_VARIANCE_RATIO * average)


def is_near(hypothesis: Hypothesis, verification: Verification) -> bool:
    """Test the sampled rows for a small error, errors in few cells, a factor or a permutation."""
    definition, solution = hypothesis.definition, hypothesis.solution
    causes = {applied.convention.cause for applied in verification.conventions}
    if verification.sample is None or (definition.form == "spectrum" and "subset" in causes):
        return False  # Any few numbers are near some values of a long spectrum.
    actual, expected = verification.sample
    is_score = definition.role == "score" and len(actual) >= MIN_CORRELATED_ROW_COUNT
    if is_score and 2 * find_parallel_columns(expected, actual, hypothesis.variable).mean() >= 1:
        return True
    is_finite = np.isfinite(expected)
    spread = np.linalg.norm((expected - np.nanmean(expected, axis=0))[is_finite])
    actual, expected = actual[is_finite], expected[is_finite]
    if len(expected) <= 2 or not expected.any():
        return False
    # Errors can hide the other divisor, or imitate it, when the conventions are chosen.
    divisor_factor = (solution.dof / max(solution.n, 1)) ** definition.power
    variants = (expected, expected * divisor_factor ** (-1 if "divisor-n" in causes else 1))
    errors = min((compute_differences(actual, variant) for variant in variants), key=np.max)
    is_half_within_bound = verification.status == FAILED and 2 * verification.agreement >= 1
    if is_half_within_bound and not is_integer_valued(actual):
        return True
    if any(_has_exact_half(actual, variant) for variant in variants):
        return True
    if _is_multiple(actual, expected) or _is_multiple(np.sort(actual), np.sort(expected)):
        return True
    if definition.role == "reconstructed":  # The input is near too: compare with its distance.
        retained, discarded = np.split(solution.latent, [hypothesis.parameters["k"]])
        spread *= min(1, np.sqrt(discarded.sum() / retained.sum()))
    elif errors.max() <= _MAX_CELL_ERROR * np.abs(expected).max():
        if definition.form == "spectrum":
            return len(expected) in (solution.p, solution.n, len(solution.latent))
        is_mean = definition.form == "per-variable" and len(expected) == solution.p
        return not (is_mean and _is_like_observation(hypothesis, actual - expected))
    is_long = len(expected) >= MIN_LONG_SIZE and definition.form not in ("spectrum", "per-variable")
    return is_long and bool(np.linalg.norm(errors) < MAX_FROBENIUS_ERROR * spread)
