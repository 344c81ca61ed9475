"""The Output table: the values that are stored from a decomposition, mistakes included."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matpca._crosscheck import output_bounds
from matpca._crosscheck.candidates import ReferenceSolution
from matpca._crosscheck.steps import Reference, SearchContext, has_grey_levels
from matpca._crosscheck.variables import Variable
from matpca._rules import compute_numerical_rank
from matpca._verification.conventions import Parameters
from matpca._verification.expressions import Code

COMPONENT_FORMS = ("eigenvectors", "left", "scores", "projection")
# Parameters are proposed if they give an invariant of the stored values to within this.
_PROPOSAL_RTOL = 0.05
_MAX_VARIMAX_COUNT = 30  # More components take too long to rotate for every candidate.

OutputProposer = Callable[[ReferenceSolution, Variable, SearchContext], Iterable[Parameters]]


@dataclass(frozen=True)
class OutputDefinition:
    """An expression in pca's outputs, ``n``, ``dof`` and the preprocessed data ``A``.

    `form` says what the values are:

    - 'eigenvectors', 'left', 'scores', 'projection': one column per component. They are orthonormal
      over the variables or over the rows, or are scores that are orthogonal or not. `scale` then
      applies to each column ``v``.
    - 'spectrum': one value per component.
    - 'per-row', 'per-variable', 'data', 'basis': whole arrays, within their `bound`.

    `power` is that of the variance in the values, for the convention 'divisor-n'. A ``k`` in the
    expression is estimated from the stored values, unless `propose` yields it. `cause` counts where
    the values stand in for an output of pca: for `role` itself, or for `replaced_role`.
    """

    name: str
    role: str
    form: str
    expression: str
    scale: str = "v"
    power: float = 0
    cause: str = ""
    reason: str = ""
    replaced_role: str = ""
    bound: output_bounds.BoundFunction = lambda context: 0.0
    propose: OutputProposer = lambda solution, variable, context: [{}]
    rows: tuple[str, ...] = ("fitted", "new")
    is_mistake: bool = False
    has_normalized_noise: bool = False  # Its null eigenvector is noise scaled to length 1.


def _propose_if(condition: Callable[[ReferenceSolution, Variable], Any]) -> OutputProposer:
    return lambda solution, variable, context: [{}] if condition(solution, variable) else []


def _propose_regularizers(is_score: bool) -> OutputProposer:
    """Propose the round values of ε, with either divisor, that give the stored sum of squares."""

    def propose(s: ReferenceSolution, variable: Variable, _: SearchContext) -> Iterator[Parameters]:
        latent = s.latent[: min(variable.values.shape)]
        epsilons = np.outer(10.0 ** np.arange(-12, 4), [1, 2, 3, 5]).ravel()
        factors = [1, s.dof / s.n] if s.n else [1]
        variances = np.multiply.outer(factors, latent)[:, None] + epsilons[:, None]
        totals = np.sum((latent * s.dof if is_score else 1) / variances, axis=2)
        errors = np.abs(totals / np.nansum(np.abs(variable.values) ** 2) - 1)
        for index in np.argsort(errors, axis=None)[:2]:
            row, column = divmod(index, len(epsilons))
            if errors[row, column] < _PROPOSAL_RTOL:
                yield {"factor": factors[row], "epsilon": float(f"{epsilons[column]:.1g}")}

    return propose


def _propose_ranks(s: ReferenceSolution, variable: Variable, _: SearchContext) -> list[Parameters]:
    dtype = np.dtype(np.float32 if variable.is_single else float)
    floor = max(s.dof, s.p) * np.spacing(s.latent[0].astype(dtype))
    ranks = (np.sum(s.latent > floor), compute_numerical_rank(s.latent, s.dof, s.p, dtype))
    return [{"k": int(k)} for k in dict.fromkeys(ranks) if 0 < k < len(s.latent)]


def _propose_total(s: ReferenceSolution, variable: Variable, _: SearchContext) -> list[Parameters]:
    """Propose the fraction of the variance that the stored number of components explain."""
    k = variable.values.size
    return [{"total": s.latent[:k].sum() / s.latent.sum()}] if 1 < k < len(s.latent) else []


def _propose_raw_inputs(
    solution: ReferenceSolution, variable: Variable, context: SearchContext
) -> Iterator[Parameters]:
    """Propose the matrices that a mean may be of, if pca's is 0 or that of scaled data."""
    unscaled = solution.input.unscaled
    if solution.has_zero_mu or solution.input.scaling:
        yield {"Y": Reference(unscaled.format_code(), unscaled.data)}
        for other in context.inputs[:20]:
            for code, values in (("Xraw", other.values), ("Xraw.T", other.values.T)):
                if values.shape == solution.data.shape and other is not unscaled.source:
                    yield {"Y": Reference(Code(code), values, "Xraw", (other,))}


def _propose_varimax(power: float) -> OutputProposer:
    """Propose k if the rows have the norms that any rotation of k columns preserves."""

    def propose(s: ReferenceSolution, variable: Variable, _: SearchContext) -> Iterator[Parameters]:
        values = variable.values if len(variable.values) == s.p else variable.values.T
        k = values.shape[1]
        is_possible = 1 < k <= min(len(s.latent), _MAX_VARIMAX_COUNT) and (power or k < s.p)
        if is_possible and np.isrealobj(values):
            norms = np.linalg.norm(s.coeff[:, :k] * s.latent[:k] ** power, axis=1)
            if np.median(np.abs(np.linalg.norm(values, axis=1) / norms - 1)) < _PROPOSAL_RTOL:
                yield from ({"k": k, "kaiser": kaiser} for kaiser in (True, False))

    return propose


def _propose_rows(s: ReferenceSolution, variable: Variable, _: SearchContext) -> list[Parameters]:
    """Propose adjacent rows of the eigenvectors, in either order and with any signs."""
    values = variable.values.T if len(variable.values) == s.p else variable.values
    if not (values.shape[1] == s.p == s.coeff.shape[1] > len(values)):
        return []
    proposals = []
    for order in (slice(None), slice(None, None, -1)):
        coeff = s.coeff[:, order]
        distances = np.abs(np.abs(coeff) - np.abs(values[[0, -1], None])).sum(axis=2)
        first, last = distances.argmin(axis=1).tolist()
        rows = list(range(first, last + 1) if first <= last else range(first, last - 1, -1))
        if len(rows) == len(values):
            signs = np.where(np.vecdot(coeff[rows], values, axis=0).real < 0, -1, 1)
            error = np.abs(coeff[rows] * signs - values).sum()
            proposals.append((error, {"rows": rows, "order": order, "signs": signs}))
    return [parameters for _, parameters in sorted(proposals, key=lambda p: p[0])[:1]]


def _propose_signs(s: ReferenceSolution, variable: Variable, _: SearchContext) -> list[Parameters]:
    """In (A − mu)·coeffᵀ, the signs of coeff go with the columns of A."""
    if s.coeff.shape[1] != s.p or variable.values.shape != s.data.shape:
        return []
    rows = slice(None, None, len(s.data) // 200 + 1)
    products = (variable.values[rows] @ s.coeff) * (s.data[rows] - s.mu)
    return [{"signs": np.where(np.nansum(products.real, axis=0) < 0, -1, 1)}]


def _is_clipped(solution: ReferenceSolution, variable: Variable) -> bool:
    """Test for the range that uint8 leaves of an image."""
    low, high = variable.values.real.min(), variable.values.real.max()
    return min(low, 255 - high) == 0 and has_grey_levels(solution.data)


def _rescale(
    base: OutputDefinition, name: str, description: str, **fields: Any
) -> OutputDefinition:
    reason = f"{base.role} holds {description}."
    return replace(base, name=name, cause="scaled", reason=reason, **{"power": 0, **fields})


def _define_mistake(*args: Any, cause: str, remedy: str, **fields: Any) -> OutputDefinition:
    fields |= {"cause": cause, "reason": f"a mistake: {remedy}", "rows": ("fitted",)}
    fields |= {"bound": output_bounds.bound_all_eigenvectors, "is_mistake": True}
    return OutputDefinition(*args, **fields)


_TIMES_STD, _OVER_STD = "v * np.sqrt(latent)", "v / np.sqrt(latent)"
_TIMES_SIGMA = "v * np.sqrt(latent * dof)"
_REGULARIZED = "v / np.sqrt(latent * factor + epsilon)"
_TRUNCATED_TSQUARED = "(np.abs(score[:, :k]) ** 2 / latent[:k]).sum(axis=1)"
_RETAINED = "score[:, :k] @ coeff[:, :k].conj().T"

_COEFF = OutputDefinition("coeff", "coeff", "eigenvectors", "coeff")
_SCORE = OutputDefinition("score", "score", "scores", "score")
_LATENT = OutputDefinition("latent", "latent", "spectrum", "latent", power=1)
_EXPLAINED = OutputDefinition("explained", "explained", "spectrum", "explained")
_TSQUARED = OutputDefinition(
    "tsquared", "tsquared", "per-row", "tsquared", power=-1, bound=output_bounds.bound_tsquared
)
_MU = OutputDefinition("mu", "mu", "per-variable", "mu", bound=output_bounds.bound_mean)
_UNCENTERED = replace(
    _SCORE,
    name="uncentered projection",
    form="projection",
    expression="A @ coeff",
    cause="uncentered-projection",
    reason="the data was projected with its mean left in.",
    propose=_propose_if(lambda solution, variable: not solution.has_zero_mu),
)
_CUMULATIVE = replace(
    _EXPLAINED,
    name="cumulative explained",
    role="cumulative",
    expression="np.cumsum(explained)",
    cause="cumulative",
    reason="the values are cumulative sums.",
    replaced_role="explained",
)
_RECONSTRUCTION = OutputDefinition(
    "reconstruction",
    "reconstructed",
    "data",
    f"{_RETAINED} + mu",
    bound=output_bounds.bound_reconstruction,
)
_ZCA = OutputDefinition(
    "ZCA",
    "whitened",
    "data",
    "score / np.sqrt(latent) @ coeff.conj().T",
    power=-0.5,
    cause="zca",
    reason="the whitened scores were rotated back to the variables' axes (ZCA).",
    replaced_role="score",
    bound=output_bounds.bound_zca,
)
_VARIMAX = OutputDefinition(
    "varimax loadings",
    "rotated",
    "basis",
    "rotatefactors(coeff[:, :k] * np.sqrt(latent[:k]), Normalize=kaiser, nargout=1)",
    power=0.5,
    cause="varimax",
    reason="the first {k} components were rotated by varimax.",
    replaced_role="coeff",
    bound=output_bounds.bound_varimax,
    propose=_propose_varimax(0.5),
)

OUTPUT_DEFINITIONS = (
    *(_COEFF, _SCORE, _LATENT, _TSQUARED, _EXPLAINED, _MU),
    _rescale(_COEFF, "loadings", "loadings: axes times deviations", scale=_TIMES_STD, power=0.5),
    _rescale(_COEFF, "eigenfaces", "axes times singular values", scale=_TIMES_SIGMA),
    _rescale(
        _COEFF,
        "orthonormal coeff",
        "axes in the units that were weighted",
        expression="coeff / np.nanstd(A, axis=0, ddof=1)[:, None]",
        propose=_propose_if(lambda s, variable: isinstance(s.options.get("VariableWeights"), str)),
    ),
    _rescale(_COEFF, "whitener", "axes divided by deviations", scale=_OVER_STD, power=-0.5),
    *(
        _rescale(
            base,
            name,
            "a null component that was scaled up from rounding",
            propose=_propose_if(lambda s, v: s.properties.is_wide and min(v.values.shape) == s.n),
            has_normalized_noise=True,
        )
        for base, name in ((_COEFF, "unit eigenfaces"), (_SCORE, "scores on unit eigenfaces"))
    ),
    _rescale(_SCORE, "whitened", "whitened scores, of variance 1", scale=_OVER_STD, power=-0.5),
    _rescale(
        _SCORE,
        "left vectors",
        "the left singular vectors, of length 1",
        form="left",
        expression="score / np.sqrt(latent * dof)",
        rows=("fitted",),
    ),
    _rescale(_SCORE, "unit scores", "scores of length 1", scale="v / np.sqrt(latent * dof)"),
    *(
        _rescale(
            base,
            f"regularized {name}",
            f"{noun} divided by the roots of latent + {{epsilon}}",
            scale=_REGULARIZED,
            propose=_propose_regularizers(base is _SCORE),
        )
        for base, name, noun in ((_COEFF, "whitener", "axes"), (_SCORE, "whitening", "scores"))
    ),
    _rescale(_SCORE, "scores on loadings", "scores times deviations", scale=_TIMES_STD, power=0.5),
    _rescale(_SCORE, "scores on eigenfaces", "scores times singular values", scale=_TIMES_SIGMA),
    _UNCENTERED,
    replace(_UNCENTERED, name="uncentered projection on eigenfaces", scale=_TIMES_SIGMA),
    replace(
        _SCORE,
        name="recentered projection",
        form="projection",
        expression="score - np.nanmean(score, axis=0)",
        cause="recentred",
        reason="rows were centred on their own mean, and not on that of the fit.",
        rows=("new",),
    ),
    _rescale(_LATENT, "deviations", "standard deviations", expression="np.sqrt(latent)", power=0.5),
    *(
        _rescale(_LATENT, name, name, expression=expression)
        for name, expression in (
            ("singular values", "np.sqrt(latent * dof)"),
            ("sums of squares", "latent * dof"),
            ("sums of squares over p", "latent * dof / len(coeff)"),
            ("sums of squares over p - 1", "latent * dof / (len(coeff) - 1)"),
            ("percentages of the total variance", "explained"),
        )
    ),
    _CUMULATIVE,
    *(
        replace(_CUMULATIVE, name=name, expression=expression, power=power, replaced_role="latent")
        for name, expression, power in (
            ("cumulative latent", "np.cumsum(latent)", 1),
            ("cumulative sums of squares", "np.cumsum(latent * dof)", 0),
        )
    ),
    *(
        _rescale(
            base,
            f"{base.name} of the kept components",
            "percentages of the variance of the kept components alone",
            expression=f"{base.expression} / total",
            propose=_propose_total,
        )
        for base in (_EXPLAINED, _CUMULATIVE)
    ),
    replace(
        _TSQUARED,
        name="T² without small components",
        expression=_TRUNCATED_TSQUARED,
        cause="dropped-components",
        reason="T-squared uses {k} components. MATLAB probably drops those whose variance is "
        "within rounding of the largest, even real ones in small units.",
        propose=_propose_ranks,
    ),
    replace(
        _TSQUARED,
        name="truncated T²",
        expression=_TRUNCATED_TSQUARED,
        cause="truncated-tsquared",
        reason="T-squared sums over the first {k} components; MATLAB's sums over all.",
    ),
    replace(
        _MU,
        name="mean of the input",
        role="mean",
        expression="np.nanmean(Y, axis=0)",
        cause="input-mean",
        reason="mu is the mean of the data before it was centred or scaled, and not pca's own.",
        replaced_role="mu",
        propose=_propose_raw_inputs,
    ),
    replace(
        _RECONSTRUCTION,
        name="clipped reconstruction",
        expression=f"np.clip({_RETAINED} + mu, 0, 255)",
        reason="values were clipped to 0 and 255, as by uint8.",
        propose=_propose_if(_is_clipped),
    ),
    _RECONSTRUCTION,
    replace(
        _RECONSTRUCTION,
        name="centered reconstruction",
        expression=_RETAINED,
        reason="the mean was not added back.",
    ),
    replace(
        _RECONSTRUCTION,
        name="unscaled reconstruction",
        expression=f"({_RETAINED} + mu) * scale + center",
        bound=output_bounds.bound_unscaled_reconstruction,
        propose=_propose_if(lambda solution, variable: solution.input.scaling),
    ),
    replace(
        _RECONSTRUCTION,
        name="uncentered reconstruction",
        expression="A @ coeff[:, :k] @ coeff[:, :k].conj().T",
        reason="the data was projected with its mean left in.",
    ),
    OutputDefinition(
        "residuals",
        "residuals",
        "data",
        f"A - mu - {_RETAINED}",
        bound=output_bounds.bound_residuals,
    ),
    OutputDefinition(
        "squared residuals",
        "residuals",
        "per-row",
        "(np.abs(score[:, k:]) ** 2).sum(axis=1)",
        bound=output_bounds.bound_squared_residuals,
    ),
    _ZCA,
    replace(
        _ZCA,
        name="regularized ZCA",
        expression="score / np.sqrt(latent * factor + epsilon) @ coeff.conj().T",
        power=0,
        propose=_propose_regularizers(is_score=True),
    ),
    replace(
        _ZCA,
        name="ZCA of the first components",
        expression="score[:, :k] / np.sqrt(latent[:k]) @ coeff[:, :k].conj().T",
    ),
    _VARIMAX,
    replace(
        _VARIMAX,
        name="varimax axes",
        expression="rotatefactors(coeff[:, :k], Normalize=kaiser, nargout=1)",
        power=0,
        propose=_propose_varimax(0),
    ),
    _define_mistake(
        *("row of coeff", "coeff", "basis", "(coeff[rows][:, order] * signs).T"),
        cause="row-as-component",
        remedy="these are rows of coeff. Components are columns: take coeff[:, {rows}].",
        propose=_propose_rows,
    ),
    _define_mistake(
        *("transposed projection", "score", "data", "(A - mu) @ (coeff * signs).T"),
        cause="transposed-projection",
        remedy="the data was multiplied by the transpose of coeff. Use (X - mu) @ coeff.",
        propose=_propose_signs,
    ),
    _define_mistake(
        *("z-scores on unscaled axes", "score", "projection", "zscore(A) @ coeff"),
        cause="unscaled-axes",
        remedy="z-scores were projected on the axes of the unscaled data. "
        "Fit on the z-scores too, with pca(zscore(X)).",
    ),
    *(
        _define_mistake(
            *(f"{base.name} as {role}", role, base.form, base.expression),
            cause="swapped",
            remedy="coeff and score are swapped. pca returns coeff first.",
            propose=_propose_if(lambda solution, variable: variable.role),
        )
        for base, role in ((_SCORE, "coeff"), (_COEFF, "score"))
    ),
)
