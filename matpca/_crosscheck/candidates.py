"""Compose steps and methods into candidates, and compute the reference solution of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, is_single
from matpca._calling.errors import MatpcaError
from matpca._crosscheck.methods import PCACOV, InputProperties, Method
from matpca._crosscheck.steps import (
    MEAN,
    SELECT_COLUMNS,
    STAGES,
    STD,
    STEPS,
    TRANSPOSE,
    UNUSUAL,
    Reference,
    SearchContext,
    Step,
    has_missing,
)
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.work_limit import WorkLimit
from matpca._functions.cov import corrcoef, cov
from matpca._functions.eig import eig
from matpca._functions.normalize import normalize
from matpca._functions.pca import pca
from matpca._functions.pca2 import pca2
from matpca._functions.pcacov import pcacov
from matpca._functions.rotatefactors import rotatefactors
from matpca._functions.svd import svd
from matpca._functions.zscore import zscore
from matpca._verification.conventions import Parameters
from matpca._verification.error_bounds import Spectrum, SpectrumBounds
from matpca._verification.expressions import Code, evaluate_expression, format_expression
from matpca._verification.precision import Precision, infer_input_rounding

# Longer weight vectors appear by name: in `Report.call`, and in printed lines.
MAX_INLINE_WEIGHTS, MAX_PRINTED_WEIGHTS = 2000, 12
# The costs that the stages after these can add up to.
_REMAINING_COSTS = {"scales": (0, UNUSUAL), "last": (0,)}

# What the expressions in the tables may call.
FUNCTIONS = {
    function.__name__: function
    for function in (corrcoef, cov, eig, normalize, pca, pca2, pcacov, rotatefactors, svd, zscore)
}


def evaluate_code(expression: str, parameters: Parameters) -> Any:
    values = {k: v.values if isinstance(v, Reference) else v for k, v in parameters.items()}
    return evaluate_expression(expression, FUNCTIONS | values)


def format_code(expression: str, parameters: Parameters) -> Code:
    codes = {k: v.code if isinstance(v, Reference) else v for k, v in parameters.items()}
    return Code(format_expression(expression, codes).replace("[:, :]", "").replace("[:]", ""))


class AppliedStep(NamedTuple):
    step: Step
    parameters: Parameters
    operand: PreprocessedInput

    def evaluate(self, expression: str) -> Reference:
        """Evaluate one of the step's expressions, such as `scale`, on its operand."""
        code = format_code(expression, {**self.parameters, "X": self.operand.format_code()})
        values = evaluate_code(expression, {**self.parameters, "X": self.operand.data})
        return Reference(code, np.asarray(values))


@dataclass(frozen=True, eq=False)
class PreprocessedInput:
    """The variable `source` after some steps."""

    source: Variable
    data: Array
    steps: tuple[AppliedStep, ...] = ()
    name: str = "X"
    stated_steps: Callable[[Array], Array] | None = None  # Those that the user wrote in a call.

    def apply_step(self, step: Step, parameters: Parameters) -> PreprocessedInput:
        data = np.asarray(evaluate_code(step.expression, {**parameters, "X": self.data}))
        return replace(self, data=data, steps=(*self.steps, AppliedStep(step, parameters, self)))

    def format_code(self, skipped_cause: str | None = None) -> Code:
        code = Code(self.name)
        for step, parameters, _ in self.steps:
            if step.cause != skipped_cause:
                code = format_code(step.expression, {**parameters, "X": code})
        return code

    @property
    def scaling(self) -> AppliedStep | None:
        return self.steps[-1] if self.steps and self.steps[-1].step.scale else None

    @property
    def unscaled(self) -> PreprocessedInput:
        return self.scaling.operand if self.scaling else self

    @property
    def references(self) -> list[Reference]:
        values = (value for applied in self.steps for value in applied.parameters.values())
        return [value for value in values if isinstance(value, Reference)]

    @cached_property
    def role_by_variable(self) -> dict[Variable, str]:
        """The variables that it reads."""
        return {v: r.role for r in self.references for v in r.variables} | {self.source: "X"}

    @property
    def causes(self) -> dict[str, str]:
        return {s.cause: s.reason.format_map(p) for s, p, _ in self.steps if s.cause}

    @property
    def is_transposed(self) -> bool:
        return any(applied.step is TRANSPOSE for applied in self.steps)

    @property
    def is_stacked(self) -> bool:
        return "X2" in self.role_by_variable.values()

    @property
    def is_standardized(self) -> bool:
        step = self.scaling and self.scaling.step
        return step is not None and (step.center, step.scale) == (MEAN, STD)

    @property
    def has_regressed_scales(self) -> bool:
        return bool(self.scaling and "scales" in self.scaling.parameters)


def generate_inputs(
    start: PreprocessedInput, context: SearchContext, cost: int, stage: int = 0
) -> Iterator[PreprocessedInput]:
    """Yield `start` under each choice of steps, at most one per stage, whose total is `cost`."""
    if stage == len(STAGES) or (cost == 0 and stage > 0):
        yield from [start] * (cost == 0)
        return
    yield from generate_inputs(start, context, cost, stage + 1)
    for step in STEPS:
        remaining_costs = _REMAINING_COSTS.get(step.stage, range(cost + 1))
        if step.stage != STAGES[stage] or cost - step.cost not in remaining_costs:
            continue
        if step.stage in ("values", "scales") and not context.accepts_shape(start.data):
            break
        context.limit.record_cost(WorkLimit.SCREEN_COST, start.data.size // 4)
        for parameters in step.propose(start.data, context):
            if context.limit.is_exhausted:
                return
            try:
                result = start.apply_step(step, parameters)
            except MatpcaError:  # zscore rejects infinite values.
                continue
            if step is not TRANSPOSE:
                context.limit.record_cost(
                    WorkLimit.STEP_COST, max(start.data.size, result.data.size)
                )
            if len(result.data) > 1 and result.data.size:
                yield from generate_inputs(result, context, cost - step.cost, stage + 1)


def generate_proportional_inputs(
    preprocessed: PreprocessedInput, context: SearchContext
) -> Iterator[PreprocessedInput]:
    """Yield the same columns under each common scaling that gives the same eigenvectors."""
    if (scaling := preprocessed.scaling) is None:
        return
    unscaled, scale = scaling.operand, scaling.evaluate(scaling.step.scale).values
    if isinstance(scaling.parameters.get("columns"), list):
        unscaled = unscaled.apply_step(SELECT_COLUMNS, {"columns": scaling.parameters["columns"]})
    for step in STEPS:
        is_common = step.scale and step.cost < UNUSUAL and step is not scaling.step
        if is_common and list(step.propose(unscaled.data, context)):
            ratios = np.atleast_1d(evaluate_code(step.scale, {"X": unscaled.data}) / scale)
            if np.allclose(ratios, ratios[0], 1e-9, 0):
                yield unscaled.apply_step(step, {})


def is_applicable(method: Method, matrix: PreprocessedInput, options: Mapping[str, Any]) -> bool:
    """Test whether `method` is distinct from cheaper ones, given the user's `options`."""
    if method is PCACOV:
        return matrix.source.is_symmetric and not matrix.steps and not options
    if method.options.keys() & options.keys():
        return False
    if "VariableWeights" in method.options and matrix.scaling:
        return False
    return "Rows" not in method.options or has_missing(matrix.data)


class ReferenceSolution:
    """One call on one preprocessed input, and the bounds within which a correct result lies."""

    def __init__(
        self, preprocessed: PreprocessedInput, method: Method, options: Mapping[str, Any]
    ) -> None:
        self.input, self.data, self.method = preprocessed, preprocessed.data, method
        self.options = {**method.options, **options}
        self.cost = method.cost + sum(applied.step.cost for applied in preprocessed.steps)
        values = {name: self._select_option(name).values for name in self.options}
        self.result = evaluate_code(self._make_call(values), {**values, "A": self.data})
        self.coeff, self.latent = self.result.coeff, np.maximum(self.result.latent, 0)
        self.is_covariance, self.p = method is PCACOV, len(self.coeff)
        self.mu = np.zeros(self.p) if self.is_covariance else self.result.mu
        self.n = 0 if self.is_covariance else int(np.sum(~np.isnan(self.result.tsquared)))
        self.is_centered = self.options.get("Centered", True)
        self.dof = max(self.n - self.is_centered, 1)
        self.units = self._compute_units(values.get("VariableWeights"), values.get("Weights"))
        self._bounds: dict[tuple[Any, ...], SpectrumBounds] = {}
        self._spectra: dict[Precision | None, Spectrum] = {}
        self._roundings: dict[tuple[int | None, int | None], Precision | None] = {}

    def _make_call(self, option_names: Mapping[str, Any]) -> str:
        return self.method.expression[:-1] + "".join(f", {n}={n}" for n in option_names) + ")"

    def _select_option(self, name: str, max_length: int = 0, select: bool = True) -> Reference:
        """Return an option's value and code. If `select`, dropped rows lose their weights."""
        value = self.options[name]
        if isinstance(value, str | bool):
            return Reference(Code(repr(value)), value)
        code = Code(name) if len(value) > max_length else format_code("w", {"w": value})
        weights = Reference(code, value)
        for applied in self.input.steps if select and name == "Weights" else ():
            expression = applied.step.expression
            selects_rows = applied.step.stage == "rows" and expression.startswith("X[")
            if selects_rows and len(weights.values) == len(applied.operand.data):
                applied = applied._replace(parameters={**applied.parameters, "w": weights})
                weights = applied.evaluate("w" + expression[1:])
        return weights

    def _compute_units(self, variable_weights: Any, weights: Array | None) -> Array | None:
        """Return the factor by which each row of coeff exceeds that of orthonormal eigenvectors."""
        if variable_weights is None:
            return None
        if not isinstance(variable_weights, str):
            return np.asarray(1 / np.sqrt(variable_weights))
        is_present = ~np.isnan(self.data)
        w = np.ones(len(is_present)) if weights is None else weights
        total = w @ is_present
        mean = w @ np.where(is_present, self.data, 0) / total
        squares = w @ np.where(is_present, np.abs(self.data - mean) ** 2, 0)
        return np.asarray(np.sqrt(squares / (total - w**2 @ is_present / total)))

    def format_call(self, data: str, max_length: int, select: bool = True, **extra: Any) -> Code:
        options = {name: self._select_option(name, max_length, select) for name in self.options}
        return format_code(self._make_call(options | extra), {**options, **extra, "A": Code(data)})

    @cached_property
    def column_stds(self) -> Array:
        return np.asarray(np.sqrt(np.abs(self.coeff) ** 2 @ self.latent))

    def is_negligible(self, means: Array) -> bool:
        """Test whether column means are 0, to within single precision or four decimals."""
        stds = self.column_stds
        return bool(np.all(np.abs(means) <= 1e-4 * stds + 1e-12 * stds.max()))

    @cached_property
    def has_zero_mu(self) -> bool:
        return self.is_negligible(self.mu)

    @cached_property
    def is_needlessly_uncentered(self) -> bool:
        """Whether it has Centered=False, though the data is centred along one of its axes.

        With centred columns, that only imitates the divisor n. With centred rows of tall data, it
        imitates eigenfaces by taking pixels for observations.
        """
        if self.is_centered:
            return False
        rows = self.data[:: len(self.data) // 50 + 1]
        has_centered_rows = np.allclose(rows.mean(axis=1), 0, 0, 1e-5 * np.abs(rows).max())
        is_tall = len(self.data) > 2 * self.p > 4
        return (is_tall and has_centered_rows) or self.is_negligible(np.nanmean(self.data, axis=0))

    @cached_property
    def properties(self) -> InputProperties:
        is_weighted = self.options.keys() & {"Weights", "VariableWeights"}
        return InputProperties(
            is_covariance=self.is_covariance,
            is_plain_data=not is_weighted and self.n == len(self.data),
            is_centered=self.is_centered,
            is_standardized=self.input.is_standardized,
            is_transposed=self.input.is_transposed,
            is_wide=len(self.data) < self.p,
        )

    @cached_property
    def center_and_scale(self) -> tuple[Reference, Reference]:
        """What the last step subtracted from each column, and divided it by."""
        scaling = self.input.scaling
        assert scaling is not None
        center, scale = map(scaling.evaluate, (scaling.step.center, scaling.step.scale))
        return center, scale._replace(values=np.where(scale.values == 0, 1, scale.values))

    def get_input_rounding(self, precision: Precision) -> Precision | None:
        """Return the rounding of the input, if it was stored like an output of this precision."""
        key = (precision.decimals, precision.digits)
        if precision.is_rounded and key not in self._roundings:
            self._roundings[key] = infer_input_rounding(self.input.source.stored, precision)
        return self._roundings.get(key)

    def get_bounds(
        self, precision: Precision, is_worst_case: bool = False, has_exact_scales: bool = False
    ) -> SpectrumBounds:
        has_single = precision.is_single or is_single(self.input.source.stored.dtype)
        rounding = self.get_input_rounding(precision)
        key = (has_single, rounding, is_worst_case, has_exact_scales)
        if key not in self._bounds:
            if rounding not in self._spectra:
                self._spectra[rounding] = self._make_spectrum(rounding)
            spectrum = self._spectra[rounding]
            spectrum = replace(spectrum, scale_error=0) if has_exact_scales else spectrum
            self._bounds[key] = SpectrumBounds(spectrum, has_single, is_worst_case)
        return self._bounds[key]

    def _make_spectrum(self, rounding: Precision | None) -> Spectrum:
        units = np.ones(self.p) if self.units is None else self.units
        offsets = np.abs(self.mu) / units
        if self.input.scaling:
            center, scale = self.center_and_scale
            offsets = offsets + np.abs(np.nan_to_num(center.values / scale.values))
        eigenvectors = self.coeff if self.units is None else self.coeff / units[:, None]
        spectrum = Spectrum(eigenvectors, np.sqrt(self.latent), offsets, max(self.n, 1))
        if rounding is None:
            return spectrum
        if self.is_covariance:
            error = float(np.max(rounding.compute_rounding_error(self.data)))
            return replace(spectrum, covariance_rounding=error)
        # Propagate the rounding through the steps, by perturbing the input by that much.
        source, rng = self.input.source.values, np.random.default_rng(0)
        max_changes = rounding.compute_rounding_error(source) * (source != 0)
        is_rescaled = self.units is not None or self.input.scaling or self.input.name != "X"
        cell_errors, scale_error = np.zeros(self.p), 0.0
        for _ in range(4):
            perturbed = source + max_changes * rng.choice([-1, 1], source.shape)
            if self.input.stated_steps:
                perturbed = np.asarray(self.input.stated_steps(perturbed))
            for step, parameters, _ in self.input.steps:
                perturbed = evaluate_code(step.expression, {**parameters, "X": perturbed})
            if perturbed.shape != self.data.shape:
                continue
            cell_errors = np.fmax(cell_errors, np.fmax.reduce(np.abs(perturbed - self.data)))
            if is_rescaled:
                ratios = np.nanstd(perturbed, axis=0) / np.nanstd(self.data, axis=0)
                scale_error = np.abs(ratios[np.isfinite(ratios)] - 1).max(initial=scale_error)
        return replace(spectrum, input_rounding=cell_errors / units, scale_error=1.5 * scale_error)

    @cached_property
    def perturbed_solutions(self) -> list[tuple[Array, ReferenceSolution]]:
        """For regressed scales: factors drawn from their error, and the solution under each."""
        scaling, solutions = self.input.scaling, []
        for factors in np.exp(scaling.parameters.get("errors", [])) if scaling else ():
            assert scaling is not None
            parameters = scaling.parameters | {"scales": scaling.parameters["scales"] / factors}
            perturbed = scaling.operand.apply_step(scaling.step, parameters)
            solutions.append((factors, ReferenceSolution(perturbed, self.method, self.options)))
        return solutions
