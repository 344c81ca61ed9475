"""Find the analyses in a workspace that has no input, and the role of each of their variables."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from matpca._crosscheck import names
from matpca._crosscheck.consistency.bounds import (
    BoundedArray,
    Columns,
    bound_variances,
    compute_columns,
    count_parallel_columns,
)
from matpca._crosscheck.consistency.significance import (
    SAMPLE_SIZE,
    SIGNIFICANCE,
    WEAK_SIGNIFICANCE,
    compare_spectra,
    compare_tsquared,
    measure_structure,
)
from matpca._crosscheck.variables import Variable
from matpca._rules import apply_sign_convention
from matpca._verification.error_bounds import MAX_RELATIVE_BOUND

_MATRIX_ROLES = ("coeff", "score")
_MAX_NEIGHBOUR_COUNT = 16
_MEAN_NAME = re.compile(r"mean|avg|aver|cent(er|re)s$|(?<![a-z])(mu|av)|mu(?![a-z])")
_SHARE_NAME = re.compile(r"expl|perc|pct|prop|ratio|frac|contrib|cum")
_SCORE_NAME = re.compile(r"(pca?_?)?scores?_?\d*")

type _Match = tuple[float, str] | None  # A rank, the best lowest, and a role.


def _get_named_role(variable: Variable) -> str | None:
    """Return the role that the name gives, unless the values cannot be that output."""
    role, values = variable.role or variable.role_hint, variable.values
    if role not in names.OUTPUTS or (values.size == 1 and not variable.is_forced):
        return None
    if variable.is_forced or variable.is_vector or role == "coeff":
        return role
    # A classifier's scores sum to 1 in each row or, for two classes, to 0.
    sums = values.sum(axis=int(len(values) >= values.shape[1]))
    is_posterior = np.allclose(sums, 1) or (2 in values.shape and values.any() and not sums.any())
    return role if role == "score" and not is_posterior else None


class _Candidate:
    """A variable that may be an output, with what its name and its own values show."""

    def __init__(self, variable: Variable, index: int) -> None:
        self.variable, self.index, self.named_role = variable, index, _get_named_role(variable)
        self.name = names.get_base_name(variable.name).lower()
        self.scope = names.get_container(variable.name), *re.findall(r"\d+", self.name)
        self.sibling_key = names.remove_indices(variable.name), variable.values.shape
        self.length, self.count = sorted(variable.values.shape, reverse=True)
        self.is_matrix = self.named_role in _MATRIX_ROLES or not variable.is_vector
        self.structure = measure_structure(variable) if self.is_matrix else None
        is_named = self.named_role is not None
        self.is_orthogonal = bool(self.structure and self.structure.is_orthogonal(is_named))

    def has_exact_column(self, role: str) -> bool:
        return bool(self.structure and self.structure.is_exact[role].any())

    def resembles(self, role: str) -> bool:
        return bool(self.structure and self.structure.resembles(role))

    @cached_property
    def columns(self) -> Columns:
        """All of its columns, in its complete rows."""
        values = self.variable.values
        values = values if len(values) >= values.shape[1] else values.T
        values = values[np.isfinite(values).all(axis=1)]
        is_about_mean = self.structure and self.structure.is_about_mean
        return compute_columns(self.variable, values, 1, values.mean(axis=0) * bool(is_about_mean))

    @cached_property
    def sizes(self) -> BoundedArray | None:
        """The variances in some form, unless its columns were scaled to one length."""
        if not self.is_matrix:
            return bound_variances(self.variable)
        if self.structure is None or self.has_exact_column("coeff"):
            return None
        squares = self.structure.columns.squares
        if self.count > 1 and squares.is_constant:
            return None
        return squares.take(slice(SAMPLE_SIZE // 2)) if self.count > SAMPLE_SIZE else squares


class _Analysis(dict[_Candidate, str]):
    """The role of each variable of one PCA."""

    def __init__(self, first: _Candidate, role: str) -> None:
        super().__init__({first: role})
        self.containers = {first.scope[0]}  # Of its matrices, or else of its first member.

    def get_members(self, *roles: str) -> list[_Candidate]:
        return [member for member, role in self.items() if role in roles]

    def get_lengths(self, *roles: str) -> list[int]:
        return [member.length for member in self.get_members(*roles)]

    def has_count(self, count: int) -> bool:
        """Test whether an output has `count` components."""
        counts = [member.count for member in self.get_members(*_MATRIX_ROLES)]
        return count in counts + self.get_lengths("latent", "explained")

    def is_stated_with(self, candidate: _Candidate) -> bool:
        """Test whether `candidate` and a member are both forced, or both have MATLAB's names."""
        if candidate.variable.is_forced:
            return True
        scopes = [member.scope for member in self if member.variable.role]
        return bool(candidate.variable.role) and candidate.scope in scopes

    def list_sizes(self) -> list[BoundedArray]:
        """List the variances that the first member in each role gives."""
        roles = ("score", "latent", "coeff", "explained")
        return [m.sizes for role in roles for m in self.get_members(role)[:1] if m.sizes]

    def compare_variances(self, sizes: BoundedArray | None) -> float:
        factors = [1, *(1 / max(n - 1, 1) for n in self.get_lengths("score")[:1])]
        p_values = (compare_spectra(sizes, other, factors) for other in self.list_sizes() if sizes)
        return min(p_values, default=1.0)


def _list_neighbours(candidate: _Candidate, analyses: list[_Analysis]) -> list[_Analysis]:
    """List the analyses that the name of `candidate` allows it to join, the nearest first."""
    container, is_numbered = candidate.scope[0], candidate.named_role and candidate.scope[1:]
    neighbours = [a for a in analyses if container in a.containers]
    if candidate.variable.is_forced:
        neighbours = [a for a in analyses if any(member.variable.is_forced for member in a)]
    elif is_numbered:
        neighbours = [
            a for a in neighbours if any(m.scope == candidate.scope for m in a)
        ] or neighbours
    neighbours = neighbours or analyses.copy()
    neighbours.sort(key=lambda analysis: abs(next(iter(analysis)).index - candidate.index))
    return neighbours[:_MAX_NEIGHBOUR_COUNT]


def _infer_matrix_role(candidate: _Candidate, neighbours: list[_Analysis]) -> str:
    """Tell axes, which have length 1 or are not centred, from scores."""
    assert candidate.structure is not None
    lengths = {length for analysis in neighbours for length in analysis.get_lengths("coeff")}
    if candidate.structure.is_about_mean or candidate.has_exact_column("score"):
        is_axes = candidate.resembles("coeff") and candidate.length in lengths
    else:
        has_missing_rows = len(candidate.structure.columns.matrix) < candidate.length
        is_axes = candidate.resembles("coeff") or candidate.length in lengths
        is_axes |= not (lengths or has_missing_rows)
    return "coeff" if is_axes else "score"


def _match_copy(candidate: _Candidate, analysis: _Analysis) -> _Match:
    """Match a matrix that has half the directions of an output, or the name of a copy of it."""
    for member in analysis.get_members(*_MATRIX_ROLES):
        if candidate.structure and member.structure and member.length == candidate.length:
            first, second = candidate.structure.columns, member.structure.columns
            count = min(first.matrix.shape[1], second.matrix.shape[1])
            is_named = candidate.named_role == analysis[member] and any(
                names.has_copy_word(c.variable.words) for c in (candidate, member)
            )
            if is_named or 2 * count_parallel_columns(first, second) >= count:
                return 0, analysis[member]
    return None


def _add_matrix(candidate: _Candidate, role: str | None, analyses: list[_Analysis]) -> None:
    """Add a matrix to the analysis that it copies or completes, or else to a new one."""
    neighbours = _list_neighbours(candidate, analyses)
    role = role or _infer_matrix_role(candidate, neighbours)
    ranked = []
    for analysis in neighbours:
        if not candidate.variable.is_forced and (match := _match_copy(candidate, analysis)):
            analysis[candidate] = match[1]
            return
        is_stated = analysis.is_stated_with(candidate)
        fits = all(candidate.count <= length for length in analysis.get_lengths(*_MATRIX_ROLES))
        if role not in analysis.values() and (is_stated or fits):
            agrees = analysis.compare_variances(candidate.sizes) < SIGNIFICANCE
            ranked.append(((is_stated, agrees, analysis.has_count(candidate.count)), analysis))
    if ranked:
        _, analysis = max(ranked, key=lambda item: item[0])
        analysis[candidate] = role
        analysis.containers.add(candidate.scope[0])
    else:
        analyses.append(_Analysis(candidate, role))


def _match_damaged_matrix(candidate: _Candidate, analysis: _Analysis) -> _Match:
    """Match a matrix that is not orthogonal, but has the name or part of the form of an output."""
    structure, variable = candidate.structure, candidate.variable
    for role in _MATRIX_ROLES if candidate.is_matrix else ():
        # Names such as test_scores and projected are also those of the scores of other rows.
        is_named = candidate.named_role == role and bool(
            role == "coeff" or variable.role or _SCORE_NAME.fullmatch(candidate.name)
        )
        is_damaged = structure and structure.is_damaged(role)
        if members := analysis.get_members(role):
            has_shape = any(m.variable.values.shape == variable.values.shape for m in members)
            is_copy = _match_copy(candidate, analysis) == (0, role)
            is_named |= is_copy and candidate.named_role == role
            is_match = (is_named and has_shape) or (is_copy and is_damaged)
        elif analysis.has_count(candidate.count):
            evidence_count = bool(is_damaged) + candidate.resembles(role)
            agrees = (
                evidence_count == 1 and analysis.compare_variances(candidate.sizes) < SIGNIFICANCE
            )
            is_match = is_named or evidence_count + agrees == 2
        else:
            is_match = is_named and candidate.resembles(role)
            is_match = is_match and (is_damaged or analysis.is_stated_with(candidate))
        if is_match:
            return bool(members), role
    return None


def _infer_variance_role(candidate: _Candidate, analysis: _Analysis) -> str:
    """Tell latent from explained, which may have any common factor if it is truncated."""
    values, errors = bound_variances(candidate.variable)
    is_total = np.abs(np.subtract.outer([values.sum(), values[-1]], [1, 100])).min() <= errors.sum()
    divisors = [1, *(n - offset for n in analysis.get_lengths("score") for offset in (0, 1))]
    leading = np.divide.outer([s.values.max() for s in analysis.list_sizes()[:1]], divisors)
    ratios = np.divide.outer([values.max(), values[0]], [leading, leading**0.5])
    is_latent = np.any(np.abs(ratios - 1) < MAX_RELATIVE_BOUND)
    if _SHARE_NAME.search(candidate.name) and values.max() <= 100 + errors.max():
        is_latent &= values[0] < values[-1] and not is_total  # Running totals of latent.
        return "latent" if is_latent else "explained"
    is_share = is_total or ("latent" in analysis.values() and not is_latent)
    return "explained" if is_share and not (is_latent and values[0] > values[-1]) else "latent"


def _match_by_values(candidate: _Candidate, analysis: _Analysis) -> _Match:
    """Match a vector that follows the variances, their running totals, or T²."""
    sizes = None if candidate.is_matrix else candidate.sizes
    if sizes is None or candidate.named_role == "mu" or np.sum(sizes.values < -sizes.errors) > 1:
        return None
    p_value = analysis.compare_variances(sizes)
    if sizes.values[0] < sizes.values[-1]:
        p_value = min(p_value, analysis.compare_variances(sizes.compute_increments()))
    values = sizes.values[~np.isnan(sizes.values)]
    for score in analysis.get_members("score")[:1]:
        if (
            score.structure
            and score.length == candidate.length
            and len(values) == len(score.columns.matrix)
        ):
            tsquared_p_value = compare_tsquared(values, score.columns)
            if tsquared_p_value < min(p_value, SIGNIFICANCE):
                return tsquared_p_value, candidate.named_role or "tsquared"
    if p_value >= WEAK_SIGNIFICANCE:
        return None
    role = candidate.named_role or _infer_variance_role(candidate, analysis)
    is_plausible = analysis.has_count(len(values)) or np.all(np.diff(values) < 0)
    is_expected = _SHARE_NAME.search(candidate.name) or (
        is_plausible and role not in analysis.values()
    )
    return (p_value, role) if p_value < SIGNIFICANCE or is_expected else None


def _match_by_name(candidate: _Candidate, analysis: _Analysis) -> _Match:
    """Match a vector that has an output's name and a possible length."""
    role = candidate.named_role or ("mu" if _MEAN_NAME.search(candidate.name) else None)
    if role is None or role in _MATRIX_ROLES or (candidate.is_matrix and not candidate.named_role):
        return None
    column_counts, row_counts = analysis.get_lengths("coeff"), analysis.get_lengths("score")
    members, length = analysis.get_members(role), candidate.length
    if role == "mu":
        is_match = length in column_counts
    elif members:
        is_match = any((m.length, m.scope) == (length, candidate.scope) for m in members)
    elif role == "tsquared":
        is_match = length in row_counts or not row_counts
    else:
        is_match = not column_counts or length <= max(column_counts + row_counts)
    return (bool(members), role) if is_match or analysis.is_stated_with(candidate) else None


def _match_by_shape(candidate: _Candidate, analysis: _Analysis) -> _Match:
    """Match a diagonal matrix or a sorted vector, with one value for each axis, as latent."""
    from scipy.special import bdtr

    is_diagonal, length = candidate.variable.is_diagonal, candidate.length
    # Where other outputs give the variances, it disagrees with them, and needs more evidence.
    has_reference = bool(analysis.list_sizes())
    lengths = analysis.get_lengths("coeff") if is_diagonal or not has_reference else []
    if candidate.is_matrix or candidate.named_role or "latent" in analysis.values():
        return None
    if not (analysis.has_count(length) or length in lengths):
        return None
    values, errors = bound_variances(candidate.variable, is_lenient=True)
    steps = np.diff(values)
    rise_count, fall_count = (np.sum(sign * steps > errors[1:]) for sign in (1, -1))
    if is_diagonal or (not has_reference and length > SAMPLE_SIZE):
        rise_count, fall_count = sorted((rise_count, fall_count))
    if rise_count:  # Two swapped values, or a wrong one, reverse at most two steps.
        p_value = bdtr(rise_count, rise_count + fall_count, 0.5) * (not is_diagonal)
    else:
        p_value = 1 / np.prod(np.arange(1.0, fall_count + 2)) * (has_reference and not is_diagonal)
    is_grid = len(steps) > 1 and np.ptp(steps) <= 2 * errors.max()
    if fall_count and rise_count <= 2 and p_value < WEAK_SIGNIFICANCE and not is_grid:
        return 0, "latent" if has_reference else _infer_variance_role(candidate, analysis)
    return None


def _is_convincing(analysis: _Analysis) -> bool:
    """Test for more than one small rotation or whitened matrix, which many methods give."""
    roles = set(analysis.values()) - {"mu"}
    if any(member.named_role not in (None, "mu") for member in analysis):
        return True
    for member in analysis:
        if member.structure is None:
            continue
        matrix, is_tall = member.structure.columns.matrix, member.length > member.count
        is_rotation = member.has_exact_column("coeff")
        is_whitened = member.sizes is None and not is_rotation
        signs = apply_sign_convention(matrix, np.dtype(np.float32))[1]
        has_sign_rule = np.all(signs == 1) or np.all(matrix[0].real > 0)
        if len(roles) == 1:
            is_unlikely = is_tall and member.length >= 10 and not is_whitened
            is_unlikely |= bool(has_sign_rule) and member.count >= 6
        else:
            is_eig = any(other.variable.is_diagonal for other in analysis)
            is_unlikely = member.length > 3 and bool(is_tall or is_eig or has_sign_rule)
            is_unlikely |= member.length >= 10 or not is_rotation
        if is_unlikely:
            return True
    return {"latent", "explained"} <= roles


def _start_analyses(candidates: list[_Candidate]) -> list[_Analysis]:
    """Group the matrices that are forced, are orthogonal, or are named and nearly fit the name."""
    analyses: list[_Analysis] = []
    named = [c for c in candidates if c.variable.role and c.named_role not in (None, "mu")]
    named_counts = Counter(candidate.scope for candidate in named)

    def get_priority(c: _Candidate) -> tuple[bool, ...]:
        is_axes = c.named_role == "coeff" or not c.has_exact_column("score")
        return c.variable.is_forced, is_axes, bool(c.named_role), c.has_exact_column("coeff")

    for candidate in sorted(candidates, key=get_priority, reverse=True):
        role, variable = candidate.named_role, candidate.variable
        # The scores of new rows are about centred too, so for scores only MATLAB's name counts.
        is_named = role == "coeff" or (role == "score" and variable.role)
        resembles = is_named and candidate.count > 1 and candidate.resembles(str(role))
        if candidate.is_orthogonal or resembles or (variable.is_forced and role in _MATRIX_ROLES):
            _add_matrix(candidate, role, analyses)
    # Without such a matrix, MATLAB's names are the only sign of an analysis.
    containers = {container for analysis in analyses for container in analysis.containers}
    for candidate in sorted(named, key=lambda c: c.count == 1):
        has_partner, variable = named_counts[candidate.scope] > 1, candidate.variable
        if candidate.is_matrix:
            is_start = has_partner and candidate.count > 1
        else:
            is_start = (has_partner or not analyses) and not np.any(variable.values.real < 0)
        if (is_start and candidate.scope[0] not in containers) or (
            variable.is_forced and not analyses
        ):
            analyses.append(_Analysis(candidate, str(variable.role)))
            containers.add(candidate.scope[0])
    return analyses


def _add_siblings(candidates: list[_Candidate], analyses: list[_Analysis]) -> None:
    """Give the elements of a cell or struct array the role of their siblings of the same shape."""
    roles_by_key = defaultdict(list)
    for member, role in (item for analysis in analyses for item in analysis.items()):
        roles_by_key[member.sibling_key].append(role)
    for candidate in candidates:
        roles = roles_by_key[candidate.sibling_key]
        if len(roles) <= (not candidate.named_role):
            continue
        if candidate.is_matrix:
            _add_matrix(candidate, roles[0], analyses)
            continue
        for analysis in _list_neighbours(candidate, analyses)[:1]:
            if roles[0] not in analysis.values():
                analysis[candidate] = roles[0]


def detect_analyses(variables: Sequence[Variable]) -> list[dict[Variable, str]]:
    """Return the role of each output among `variables`, in one dict for each analysis."""
    variables = [v for v in dict.fromkeys(variables) if v.is_forced or v.values.size > 1]
    candidates = [_Candidate(v, index) for index, v in enumerate(variables) if v.role != "X"]
    analyses = _start_analyses(candidates)
    assigned = {member for analysis in analyses for member in analysis}
    remaining = [candidate for candidate in candidates if candidate not in assigned]
    remaining.sort(key=lambda candidate: not candidate.variable.is_diagonal)
    # A vector that is found by its name or shape may be the reference for other variables.
    for match_rule in (
        _match_by_values,
        _match_by_name,
        _match_by_shape,
        _match_damaged_matrix,
        _match_by_values,
        _match_by_name,
    ):
        for candidate in remaining.copy():
            neighbours = _list_neighbours(candidate, analyses)
            matches = [(match, a) for a in neighbours if (match := match_rule(candidate, a))]
            if matches:
                (_, role), analysis = min(matches, key=lambda item: item[0][0])
                analysis[candidate] = role
                remaining.remove(candidate)
    _add_siblings(remaining, analyses)
    return [
        {member.variable: role for member, role in analysis.items()}
        for analysis in filter(_is_convincing, analyses)
    ]
