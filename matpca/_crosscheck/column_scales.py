"""Regress the columns that gave some scores, and the scale by which each was divided."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.variables import Variable
from matpca._verification.conventions import Parameters, normalize_columns

# Scales with a larger relative error would pass wrong outputs.
_MAX_SCALE_ERROR = 3e-4
# Scales this near a usual choice come from wrong scores, and not from another choice.
_MIN_SCALE_DIFFERENCE = 0.1
# A residual within this many standard errors is noise, and a value above the second is signal.
_NOISE_FACTOR, _SIGNAL_FACTOR = 3, 10
# In VᵀV = I, the weight of a column that was used is 1, and that of a sum of such columns is 0.
_MIN_COLUMN_WEIGHT = 0.05
_DRAW_COUNT, _MAX_ITERATION_COUNT = 8, 8
_MAX_FLOP_COUNT = 2e9  # Each stored component costs p³ in each iteration.


class _Scales(NamedTuple):
    values: Array
    errors: Array  # One row of relative errors for each random draw.


class _Components(NamedTuple):
    columns: Array
    noise: Array  # The standard error that storage left in each column.


def _generate_usual_scales(X: Array) -> Iterator[tuple[str, Array, bool]]:
    """Yield a description, the scales, and whether a multiple of them is a known convention."""
    yield "1", np.ones(X.shape[1]), True
    yield "their standard deviations", X.std(axis=0, ddof=1), True
    yield "their standard deviations, with divisor n", X.std(axis=0), False
    yield "their ranges", np.ptp(X, axis=0), True
    yield "half their ranges", np.ptp(X, axis=0) / 2, True
    others = {
        "largest magnitudes": np.abs(X).max(axis=0),
        "means": np.abs(X.mean(axis=0)),
        "variances": X.var(axis=0, ddof=1),
        "standard deviations' roots": np.sqrt(X.std(axis=0, ddof=1)),
        "norms": np.linalg.norm(X, axis=0),
        "norms after centring": X.std(axis=0) * np.sqrt(len(X)),
        "median absolute deviations": np.median(np.abs(X - np.median(X, axis=0)), axis=0),
    }
    yield from ((f"their {name}", scales, False) for name, scales in others.items())
    for method in ("hazen", "linear"):  # MATLAB's rule for percentiles, and NumPy's.
        for percent in (25, 1, 2.5, 5, 10):
            low, high = np.percentile(X, [percent, 100 - percent], axis=0, method=method)
            yield f"the spans from their percentile {percent} to {100 - percent}", high - low, False


def _find_spanning_columns(data: Array, units: Array, norms: Array, noise: Array) -> Array | None:
    """Return a mask of the columns that gave the scores, if all components are stored."""
    coefficients = np.linalg.lstsq(units, data)[0]
    residuals = np.linalg.norm(data - units @ coefficients, axis=0)
    in_span = residuals <= _NOISE_FACTOR * (noise @ np.abs(coefficients)) + 1e-9
    if in_span.sum() < len(norms):
        return None
    rows = normalize_columns(coefficients[:, in_span] / norms[:, None])
    weights = np.linalg.lstsq((rows.T @ rows) ** 2, np.ones(in_span.sum()), 1e-9)[0]
    in_span[in_span] = weights > _MIN_COLUMN_WEIGHT
    return np.asarray(in_span)


def _regress_on_scores(data: Array, score: Array, noise: Array) -> tuple[Array, float] | None:
    """Return the scale of each centred unit column, NaN if it is unused, and their largest error.

    With scales D and eigenvectors V, score = data·D⁻¹V. Regressing the columns on the scores gives
    D·V, and regressing the scores on the columns gives D⁻¹V.
    """
    norms = np.linalg.norm(score, axis=0)
    units, noise = score / norms, noise / norms
    in_span = _find_spanning_columns(data, units, norms, noise)
    data = data if in_span is None else data * in_span
    inverse = np.linalg.pinv(data, 1e-10)
    forward, backward = np.linalg.lstsq(units, data)[0].T, inverse @ units
    if np.any(np.linalg.norm(units - data @ backward, axis=0) > _NOISE_FACTOR * noise):
        return None
    noise = noise / np.sqrt(len(data))
    backward_errors = np.outer(np.linalg.norm(inverse, axis=1), noise)
    is_significant = (np.abs(backward) > _SIGNAL_FACTOR * backward_errors).any(axis=1)
    is_used = is_significant if in_span is None else in_span
    weights = backward / noise**2
    numerators, denominators = np.vecdot(weights, forward), np.vecdot(weights, backward * norms**2)
    residuals = np.linalg.norm(data - units @ forward.T, axis=0)
    forward_errors = np.linalg.norm(forward * noise, axis=1)[:, None] + np.outer(residuals, noise)
    errors = np.linalg.norm(weights * forward_errors, axis=1) / numerators
    errors += np.linalg.norm(weights * backward_errors * norms**2, axis=1) / denominators
    scales = np.where(is_used, np.sqrt(numerators / denominators), np.nan)
    return scales, float(np.max(errors[is_used], initial=0))


def _regress_on_eigenvectors(
    data: Array, score: Array, noise: Array, variable: Variable, V: Array
) -> Array | None:
    """Solve score = data·D⁻¹V for D, which is far better conditioned than the scores alone."""
    inverses = np.linalg.lstsq(data.T @ data * (V @ V.T), np.vecdot(data.T @ score, V))[0]
    residuals = np.linalg.norm(score - data * inverses @ V, axis=0)
    error = np.max(variable.precision.compute_rounding_error(V)) + 1e-12 + 1e-7 * variable.is_single
    max_residuals = noise + 2 * error * np.linalg.norm(inverses)
    return 1 / inverses if np.all(inverses > 0) and np.all(residuals <= max_residuals) else None


def _build_normal_equations(
    triangle: Array, score: _Components, coeff: _Components | None, eps: float
) -> tuple[Array, Array]:
    """Linearize the PCA in the relative change δ of each column.

    With G = Vᵀ·diag(δ)·V, eigenvector j gains (λᵢ + λⱼ)·Gᵢⱼ / (λⱼ − λᵢ) of eigenvector i, and
    score j gains 2λⱼ·Gᵢⱼ / (λⱼ − λᵢ) of score i and Gⱼⱼ of itself.
    """
    U, sigmas, Vt = np.linalg.svd(triangle)
    normal, right_side, variances = np.zeros(triangle.shape), np.zeros(len(sigmas)), sigmas**2
    for column, coefficients in enumerate(score.columns.T @ U):
        j = int(np.abs(coefficients).argmax())
        is_j = np.arange(len(sigmas)) == j
        inverse_gaps = np.where(is_j, 0, 1 / (variances[j] - variances + 1e-300 * variances[0]))
        solver_errors = eps * variances[0] * np.abs(inverse_gaps)
        slopes = [sigmas * (2 * variances[j] * inverse_gaps + is_j)]
        residuals = [np.sign(coefficients[j]) * coefficients - sigmas * is_j]
        noises = [score.noise[column] + eps * sigmas[0] + sigmas * solver_errors]
        if coeff is not None:
            cosines = Vt @ coeff.columns[:, column]
            slopes.append((variances + variances[j]) * inverse_gaps)
            residuals.append(np.sign(cosines[j]) * cosines)
            noises.append(coeff.noise[column] + eps + solver_errors)
        weights, effects = np.divide(slopes, noises), Vt * Vt[j]
        normal += effects.T * np.sum(weights**2, axis=0) @ effects
        right_side += np.sum(weights * np.divide(residuals, noises), axis=0) @ effects
    return normal, right_side


def _draw_standard_errors(count: int) -> Array:
    return np.random.default_rng(0).standard_normal((_DRAW_COUNT, count))


def _run_gauss_newton(
    triangle: Array, scales: Array, score: _Components, coeff: _Components | None, eps: float
) -> _Scales | None:
    for _ in range(_MAX_ITERATION_COUNT):
        normal, right_side = _build_normal_equations(triangle / scales, score, coeff, eps)
        if not np.isfinite(normal).all():
            return None
        normal += np.eye(len(normal))  # A prior: no scale is off by more than itself.
        norms = np.sqrt(normal.diagonal())
        eigenvalues, eigenvectors = np.linalg.eigh(normal / np.outer(norms, norms))
        root = eigenvectors / norms[:, None] / np.sqrt(np.maximum(eigenvalues, 1e-15))
        step = root.T @ right_side  # In standard errors.
        scales = scales / np.exp(np.clip(root @ step, -0.5, 0.5))
        if np.linalg.norm(step) < 1:
            return _Scales(scales, _draw_standard_errors(len(scales)) @ root.T)
    return None


def _refine_scales(
    data: Array, scales: Array, outputs: Sequence[tuple[Variable, Array]]
) -> _Scales | None:
    """Fit the scales to the scores in `outputs[0]`, and to the first matching coeff after it.

    With coeff in the fit, no error in it can hide in what the scores leave undetermined.
    """
    max_count = max(2, int(_MAX_FLOP_COUNT / len(scales) ** 3))
    indices = np.argsort(-np.linalg.norm(outputs[0][1], axis=0))[:max_count]
    basis, triangle = np.linalg.qr(data)
    score, *coeffs = (
        _Components(m, np.max(v.precision.compute_rounding_error(m) + 0 * m, axis=0) / 3**0.5)
        for v, m in ((variable, matrix[:, indices]) for variable, matrix in outputs)
    )
    score = score._replace(columns=basis.T @ score.columns)
    eps = 1e-6 if outputs[0][0].is_single else 1e-14
    alone = _run_gauss_newton(triangle, scales, score, None, eps)
    for (variable, _), coeff in zip(outputs[1:], coeffs, strict=True):
        joint_eps = 1e-6 if variable.is_single else eps
        joint = _run_gauss_newton(triangle, scales, score, coeff, joint_eps)
        if joint and alone:
            changes = np.abs(np.log(joint.values / alone.values))
            joint = joint if np.all(changes <= 4 * np.linalg.norm(alone.errors, axis=0)) else None
        if joint:
            return joint
    return alone


def _fit_scales(
    data: Array, variable: Variable, score: Array, eigenvectors: Sequence[Variable]
) -> tuple[Array, _Scales] | None:
    """Return a mask of the columns that gave `score`, and their scales."""

    def list_coeffs(p: int) -> list[tuple[Variable, Array]]:
        layouts = ((v, matrix.real) for v in eigenvectors for matrix in (v.values, v.values.T))
        shape = p, score.shape[1]
        return [(v, m) for v, m in layouts if m.shape == shape and np.isfinite(m).all()]

    noise = np.linalg.norm(variable.precision.compute_rounding_error(score) + 0 * score, axis=0)
    noise += (3e-6 if variable.is_single else 1e-11) * np.linalg.norm(score, axis=0).max()
    data, centered = data - data.mean(axis=0), score - score.mean(axis=0)
    is_signal = np.linalg.norm(centered, axis=0) > _SIGNAL_FACTOR * noise
    if is_signal.sum() <= 1:
        return None
    norms = np.linalg.norm(data, axis=0)
    data = data / norms
    regression = _regress_on_scores(data, centered[:, is_signal], noise[is_signal])
    if regression is None or np.isfinite(regression[0]).sum() <= 1:
        return None
    values, error = regression
    if error > _MAX_SCALE_ERROR or np.isnan(values).any():  # Rounded scores alone say too little.
        coeffs = list_coeffs(len(norms))
        fits = (_regress_on_eigenvectors(data, centered, noise, *coeff) for coeff in coeffs)
        values = next((fit for fit in fits if fit is not None), values)
    is_used, scales = np.isfinite(values), None
    # Scores with a nonzero mean come from another centre or from weights, so from other axes.
    if np.all(np.abs(score.mean(axis=0)) * np.sqrt(len(score)) <= _NOISE_FACTOR * noise):
        stored = [(variable, score), *list_coeffs(int(is_used.sum()))]
        outputs = [(v, matrix[:, is_signal]) for v, matrix in stored]
        scales = _refine_scales(data[:, is_used], values[is_used], outputs)
    errors = _draw_standard_errors(int(is_used.sum())) * min(error, _MAX_SCALE_ERROR) / 2
    scales = scales or _Scales(values[is_used], errors)
    return is_used, scales._replace(values=scales.values * norms[is_used])


def regress_scales(
    X: Array, variable: Variable, eigenvectors: Sequence[Variable]
) -> Iterator[Parameters]:
    """Yield `columns` and, unless all scales are 1, `scales`, their `description` and a `cause`.

    The cause is 'scaled' for a multiple of a usual choice. Fitted scales come with `errors`.
    """
    score = variable.values if len(variable.values) == len(X) else variable.values.T
    if not 1 < score.shape[1] <= X.shape[1] or np.iscomplexobj(X) or np.iscomplexobj(score):
        return
    is_complete = np.isfinite(score).all(axis=1)
    data, score = X[is_complete], score[is_complete]
    usable = np.flatnonzero(np.isfinite(data).all(axis=0) & (data != data[:1]).any(axis=0))
    if not 1 < len(usable) < len(data) - 3:
        return
    if (fit := _fit_scales(data[:, usable], variable, score, eigenvectors)) is None:
        return
    indices, (scales, errors) = usable[fit[0]], fit[1]
    columns = {"columns": slice(None) if len(indices) == X.shape[1] else indices.tolist()}
    cause = ""
    for name, usual, is_convention in _generate_usual_scales(data[:, indices]):
        ratios = scales / usual
        is_near = np.abs(ratios - 1).max() < _MIN_SCALE_DIFFERENCE
        if is_near and np.median(np.abs(ratios - 1)) < _NOISE_FACTOR * _MAX_SCALE_ERROR:
            if name != "1":
                description = f"{name}: {_format_scales(usual)}"
                yield columns | {"scales": usual, "description": description, "cause": ""}
            elif len(indices) < X.shape[1]:
                yield columns
        if is_near and (is_convention or np.ptp(ratios) < _MAX_SCALE_ERROR):
            return
        if is_convention and ratios.max() < (1 + _MIN_SCALE_DIFFERENCE) * ratios.min():
            cause = "scaled"
    fitted = {"scales": scales, "errors": errors, "description": _format_scales(scales)}
    yield columns | fitted | {"cause": cause}


def _format_scales(scales: Array, max_count: int = 30) -> str:
    return ", ".join(f"{s:.6g}" for s in scales[:max_count]) + ", ..." * (len(scales) > max_count)
