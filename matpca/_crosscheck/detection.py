"""Decide whether a variable that does not verify is a wrong output. These tests never pass one."""

from collections.abc import Iterator, Sequence

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck import names
from matpca._crosscheck.projected_rows import ProjectedRows
from matpca._crosscheck.results import CandidateResult
from matpca._crosscheck.screens import find_parallel_columns, has_data_columns
from matpca._crosscheck.variables import SCREEN_RTOL, Variable, is_integer_valued
from matpca._crosscheck.verification import OutputResult, list_definitions
from matpca._verification.conventions import normalize_columns, zero_nonfinite

# The variances of another sample from the same population are within this factor of latent. Its
# scores have standard deviations within the second.
_MAX_VARIANCE_FACTOR, _MAX_STD_FACTOR = 1.25, 1.6
# An unrelated matrix can have fewer columns, and as many as were retained, by chance.
_MIN_TELLING_COUNT = 5


def is_classifier_score(variable: Variable) -> bool:
    """Test for probabilities, which sum to 1, or for the scores of two classes, which cancel."""
    values = variable.values.real
    sums = values.sum(axis=int(np.argmin(values.shape)))
    cancels = min(values.shape) == 2 and np.allclose(sums, 0, 0, 1e-6 * np.abs(values).max())
    return bool(not variable.is_vector and values.any() and (cancels or np.allclose(sums, 1)))


def _list_verified(result: CandidateResult) -> list[OutputResult]:
    return [output for output in result.outputs.values() if output and output.is_verified]


def _list_component_counts(result: CandidateResult) -> set[int]:
    return {len(output.verification.order) for output in _list_verified(result) if output.has_signs}


def _list_held_out_rows(
    result: CandidateResult, variable: Variable, count: int
) -> list[ProjectedRows]:
    """List the sets of `count` new rows, unless only `variable` suggests that count."""
    is_remainder = {count, count + len(result.solution.data)} & {*result.source.values.shape}
    row_sets = [r for r in result.new_rows_by_count.get(count, []) if r.source is not variable]
    sources = ((r, r.new_rows.role_by_variable.keys()) for r in row_sets if r.new_rows)
    return [rows for rows, variables in sources if is_remainder or variables != {result.source}]


def _has_name_and_shape(result: CandidateResult, variable: Variable) -> bool:
    """Test whether a name such as ``score_py`` suggests an output that would have this shape."""
    role, solution = variable.role_hint, result.solution
    if variable.has_mean_name or variable.role == "mu":
        # Centred or transformed data says nothing of the mean that was subtracted before.
        is_raw = all(applied.step.stage == "orientation" for applied in solution.input.steps)
        has_shape = variable.is_vector and variable.values.size == solution.p
        return has_shape and is_raw and not solution.has_zero_mu
    if role is None or variable.values.size == 1:
        return False
    if variable.is_binary and np.isfinite(variable.values).any() and role not in variable.words:
        return False
    row_sets = [result.fitted_rows]
    if role == "score":
        is_rating = variable.is_vector and np.nanmin(variable.values.real) >= 0
        if is_classifier_score(variable) or (is_rating and variable.words[0] != "score"):
            return False
        lengths = () if variable.is_vector else variable.values.shape
        has_count = not _list_component_counts(result).isdisjoint(lengths)
        is_copy = names.has_copy_word(variable.words)
        if lengths and max(lengths) <= solution.n and (has_count or is_copy):
            return True  # It may have lost some rows.
        row_sets += [rows for n in lengths for rows in _list_held_out_rows(result, variable, n)]
    definitions = (d for rows in row_sets for d in list_definitions(rows, variable, role))
    # A vector of residuals is more likely that of a regression.
    forms = {d.form for d in definitions if d.role == role and not d.is_mistake}
    return bool(forms - {"per-row"} if role == "residuals" else forms)


def _is_function_of_latent(result: CandidateResult, variable: Variable) -> bool:
    """Test whether the values, or their increments, are proportional to a power of latent."""
    values = np.sort(variable.values.real.ravel())
    count = min(len(values), result.solution.get_bounds(variable.precision).rank)
    powers = result.solution.latent[:count] ** np.array([[1], [0.5], [2], [-0.5], [-1]])
    expected = normalize_columns(np.sort(powers).T)
    layouts = np.sort([values, np.diff(values, prepend=0)])[:, -count:]
    errors = np.abs(normalize_columns(layouts.T)[:, :, None] - expected[:, None]).max(axis=0)
    return count > 2 and bool(errors.min() < SCREEN_RTOL / 10)


def _is_other_spectrum(result: CandidateResult, variable: Variable) -> bool:
    """Test for the eigenvalues of other data: by name and length, as a diagonal, or by size."""
    solution, values = result.solution, variable.values.real.ravel()
    has_negative = values.min() < -SCREEN_RTOL * values.max()
    if not variable.is_monotonic or has_negative or not np.ptp(values):
        return False
    counts = {solution.p, len(solution.latent), len(solution.data), *_list_component_counts(result)}
    has_latent = any(output.definition.role == "latent" for output in _list_verified(result))
    # Single letters name much else, so they count only for a diagonal matrix or a missing latent.
    has_name = names.is_spectrum_name(variable.words)
    has_name &= variable.is_diagonal or not has_latent or len("".join(variable.words)) > 1
    if len(values) in counts and (has_name or (variable.is_diagonal and not has_latent)):
        return not _is_function_of_latent(result, variable)
    latent = solution.latent[: min(len(values), solution.get_bounds(variable.precision).rank)]
    # A short or flat spectrum has similar vectors by chance.
    if len(latent) <= 3 or latent[0] < 3 * latent[-1] or len(values) > max(counts):
        return False
    totals = np.array([[1], [solution.latent.sum()], [solution.latent.sum() / 100]])
    ratios = np.sort(values)[::-1][: len(latent)] * totals / latent
    return bool(np.any(np.abs(np.log(ratios)).max(axis=1) < np.log(_MAX_VARIANCE_FACTOR)))


def _has_tsquared_sum(result: CandidateResult, variable: Variable) -> bool:
    """Test the identity that T² over k components sums to k times the degrees of freedom."""
    solution, values = result.solution, variable.values.real
    if not variable.is_vector or values.size != len(solution.data) or is_integer_valued(values):
        return False
    counts = [k for k in (len(solution.latent), *_list_component_counts(result)) if k > 1]
    is_sum = np.isclose(np.nansum(values) / solution.dof, counts, 1e-7, 0)
    return bool(np.nanmin(values) >= 0 and is_sum.any())


def _has_score_shape(result: CandidateResult, variable: Variable) -> bool:
    """Test for the shape of an output that is missing, or for about the variances of the scores."""
    solution, has_pca_word = result.solution, names.has_pca_word(variable.words)
    if variable.is_vector or is_integer_valued(variable.values) or is_classifier_score(variable):
        return False
    n, p, outputs = len(solution.data), solution.p, _list_verified(result)
    matrices = [output for output in outputs if output.has_signs]
    lengths = {len(o.rows.data) if o.definition.role == "score" else p for o in matrices}
    retained_counts = _list_component_counts(result) - {n, p}
    for matrix in (variable.values, variable.values.T):
        length, count = matrix.shape
        has_rows = length == n or _list_held_out_rows(result, variable, length)
        if length not in lengths:
            if has_pca_word and length in (n, p) and count <= min(length, p):
                return True
            is_telling = has_pca_word or _MIN_TELLING_COUNT <= count < length
            if has_rows and count in retained_counts and is_telling:
                return True
        if has_rows and count < min(len(solution.latent), length // _MIN_TELLING_COUNT):
            ratios = np.nanmean(np.abs(matrix) ** 2, axis=0) / solution.latent[:count]
            logs = np.log(ratios) / 2
            is_similar = np.abs(logs).max() < np.log(_MAX_STD_FACTOR)
            if is_similar and abs(logs.mean()) < np.log(_MAX_VARIANCE_FACTOR):
                return True
    return False


def _has_projection_norms(result: CandidateResult, variable: Variable) -> bool:
    """Test for the column norms of projected rows, which any order of those rows preserves."""
    for matrix in () if variable.is_vector else (variable.values, variable.values.T):
        norms = np.linalg.norm(matrix[:, : min(4, len(result.solution.latent))], axis=0)
        for rows in _list_held_out_rows(result, variable, len(matrix))[:8]:
            expected = np.linalg.norm(rows.namespace["score"][:, : len(norms)], axis=0)
            if len(norms) > 1 and np.allclose(norms, expected, SCREEN_RTOL / 10, 0):
                return True
    return False


def _generate_statistics(result: CandidateResult, length: int) -> Iterator[Array]:
    """Yield the rows, and statistics of the columns, of each matrix with `length` columns."""
    solution = result.solution
    matrices = [solution.data, solution.input.unscaled.data, solution.input.source.values]
    matrices += [rows.data for sets in result.new_rows_by_count.values() for rows in sets][:20]
    matrices += [m for v in result.context.inputs[:20] for m in (v.values, v.values.T)]
    for matrix in (m for m in matrices if m.shape[1] == length and len(m) > 1):
        yield matrix
        yield np.nanmean(matrix, axis=0)[None]
    if length == solution.p:
        yield np.array([f(solution.data, axis=0) for f in (np.nanmedian, np.nanmin, np.nanmax)])


def _is_input_statistic(result: CandidateResult, variable: Variable) -> bool:
    """Test for columns of the input, a row or a mean of some matrix, or the columns' variances."""
    if has_data_columns(result.fitted_rows, variable):
        return True
    if not variable.is_vector or variable.values.size != result.solution.p:
        return False
    values = variable.values.ravel()
    for data in (result.solution.data, result.solution.input.unscaled.data):
        variances = np.sort(np.nanvar(data, axis=0))
        for ratios in np.abs(np.sort(values) / [variances, np.sqrt(variances)]):
            if np.ptp(ratios) < SCREEN_RTOL * ratios.min():
                return True
    noise = variable.compute_noise(values)
    statistics = () if variable.is_diagonal else _generate_statistics(result, len(values))
    return any(np.all(np.abs(values - rows) <= noise, axis=1).any() for rows in statistics)


def is_wrong_output(result: CandidateResult, variable: Variable) -> bool:
    """Test whether a variable that `result` does not verify was meant as one of its outputs."""
    output = result.examine(variable)
    is_wrong = _has_name_and_shape(result, variable)
    if not is_wrong and (variable.has_enough_digits or names.has_pca_word(variable.words)):
        tests = (_is_other_spectrum, _has_tsquared_sum, _has_score_shape, _has_projection_norms)
        is_wrong = bool(output and output.is_near) or any(test(result, variable) for test in tests)
    return is_wrong and not _is_input_statistic(result, variable)


def _is_copy(variable: Variable, output: Variable) -> bool:
    """Test for the magnitudes of `output`, its sorted or leading values, or some of its rows."""
    values = variable.values[variable.values != 0] if variable.is_vector else variable.values
    is_unsigned = np.nanmin(variable.values.real) >= 0 > np.nanmin(output.values.real)
    has_fewer_rows = max(variable.values.shape) < max(output.values.shape) and not output.is_vector
    is_sorted = variable.is_monotonic and variable.values.size - values.size != 1
    has_size = 0 < values.size <= output.values.size
    if not (has_size and (is_sorted or is_unsigned or has_fewer_rows)):
        return False
    actual, source = (np.unique_counts(np.abs(array)) for array in (values, output.values))
    indices = np.searchsorted(source.values, actual.values).clip(max=len(source.values) - 1)
    has_values = np.array_equal(source.values[indices], actual.values)
    return has_values and bool(np.all(source.counts[indices] >= actual.counts))


def _is_linear_in_data(result: CandidateResult, variable: Variable) -> bool:
    """Test for uncorrelated linear functions of the data that are no scores, as from LDA or ICA."""
    solution, matrix = result.solution, variable.orthogonal_columns
    if matrix is None or len(matrix) != len(solution.data) or solution.is_covariance:
        return False
    rank = min(solution.get_bounds(variable.precision).rank, solution.n - 3)
    rows = slice(None, None, len(matrix) // max(400, 4 * rank) + 1)
    is_complete = ~np.isnan(solution.result.tsquared[rows])
    score, matrix = solution.result.score[rows][is_complete], matrix[rows][is_complete]
    if not np.isfinite(matrix).all() or find_parallel_columns(score, matrix, variable).any():
        return False
    basis = np.linalg.qr(np.column_stack([np.ones(len(score)), score[:, : max(rank, 0)]]))[0]
    residuals = matrix - basis @ (basis.conj().T @ matrix)
    return bool(np.all(np.abs(residuals) <= 3 * variable.compute_noise(matrix).max(axis=0)))


def _is_rescaled_to_range(variable: Variable) -> bool:
    """Test for columns from 0 or −1 to 1, as from rescale, or a vector divided by its largest."""
    values = zero_nonfinite(variable.values.real)
    if variable.is_vector:
        return bool(values.max() == 1 and variable.is_monotonic and values.flat[0] == 1)
    ranges = (np.stack([values.min(axis), values.max(axis)]).round(9) for axis in (0, 1))
    return any(set(high) == {1} and set(low) in ({0}, {-1}) for low, high in ranges)


def identify_non_output(results: Sequence[CandidateResult], variable: Variable) -> str | None:
    """Describe an unnamed variable that looks like an output, if it is exactly something else."""
    has_hint = variable.role_hint and "sorted" not in variable.words
    has_name = variable.role or variable.has_mean_name or has_hint
    if has_name or (variable.is_diagonal and variable.off_diagonal_count):
        return None
    steps = np.diff(variable.values.real.ravel()) if variable.is_vector else np.empty(0)
    if len(steps) > 3 and np.allclose(steps, steps[0], 1e-6, 0):
        return "evenly spaced values"
    for result in results:
        for output in _list_verified(result):
            if output.variable is not variable and _is_copy(variable, output.variable):
                return f"values copied from {output.variable.name}"
    if results and _is_rescaled_to_range(variable):
        return "values rescaled to a range"
    outputs = [result.examine(variable) for result in results]
    is_near = any(output and output.is_near for output in outputs)
    if not is_near and any(_is_linear_in_data(result, variable) for result in results):
        return "the scores of another linear method"
    return None
