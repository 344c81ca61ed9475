"""Preprocessing and the convergence loop, shared by ``pca``'s 'als' and ``ppca``."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, ensure_real, is_sparse
from matpca._calling.errors import format_column_name
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator
from matpca._functions.statset import IterationOptions
from matpca._kernel.blocks import ArrayBlocks
from matpca._kernel.imputation import ImputationModel
from matpca._kernel.iterations import IterationState
from matpca._kernel.missing import IncompleteData, LowRankModel
from matpca._kernel.moments import compute_moments
from matpca._kernel.scaling import compute_variable_scale
from matpca._kernel.types import Moments, PcaSpec


class PreprocessedData(NamedTuple):
    """Data as (X − shift)·factor, in which the largest column has a variance near 1."""

    data: IncompleteData
    shift: Array
    factor: Array
    scale: Array | None  # The square roots of the variable weights, included in ``factor``.

    def to_data_units(self, imputation_model: ImputationModel) -> ImputationModel:
        """Convert an imputation model of the preprocessed data to one of X."""
        centre = self.shift + imputation_model.centre / self.factor
        return imputation_model._replace(
            centre=centre, factor=imputation_model.factor * self.factor
        )


def as_local_blocks(validator: OptionValidator, matrix: Any, name: str, method: str) -> ArrayBlocks:
    if not isinstance(matrix, np.ndarray):
        remedy = f"{name}.toarray()" if is_sparse(matrix) else f"{name}.compute()"
        raise validator.make_error(
            "NeedsMemory", f"{method} needs {name} in memory; pass {remedy}."
        )
    return ArrayBlocks(matrix, name)


def compute_present_moments(blocks: ArrayBlocks, spec: PcaSpec) -> Moments:
    weights = None if spec.weights is None else spec.weights / spec.weights.max()
    return compute_moments(blocks, weights, per_column_range=True)


def preprocess_data(
    validator: OptionValidator, blocks: ArrayBlocks, spec: PcaSpec, moments: Moments
) -> PreprocessedData:
    """Centre and scale the data, whether or not the model will be centred."""
    ensure_real(blocks.data, f"{blocks.name}, which has missing values,")
    (row_count, column_count), name = blocks.shape, blocks.name
    if moments.missing_counts.max() == row_count:
        empty_column = format_column_name(name, int(moments.missing_counts.argmax()))
        raise validator.make_error("EmptyColumn", f"{empty_column} has no value; drop it.")
    scale = compute_variable_scale(blocks, spec, moments)
    factor = np.ones(column_count) if scale is None else scale
    max_deviation = np.max(
        moments.centring.to_data_units(np.sqrt(moments.sum_squares / row_count)) * factor
    )
    factor = factor / (max_deviation if max_deviation > 1e-300 else 1)
    values = np.subtract(blocks.data, moments.mean, dtype=float, order="C", subok=False)
    values *= factor
    data = IncompleteData.from_array(values)
    present_counts = data.present @ np.ones(column_count)
    if not present_counts.all():
        row = int(present_counts.argmin())
        raise validator.make_error(
            "EmptyRow", f"{name}[{row}] (row {row + 1}) has no value; drop it."
        )
    if not np.isfinite(np.vdot(data.values, data.values)):
        raise validator.make_error("Overflow", f"{name} is too large to fit; scale it down.")
    return PreprocessedData(data, moments.mean, factor, scale)


def check_equation_memory(column_count: int, rank: int) -> None:
    check_memory_limit(
        "the normal equations", (column_count, rank**2), "fit fewer components", copy_count=6
    )


class FitResult(NamedTuple):
    model: LowRankModel
    loss: float
    iterations: int
    converged: bool


def iterate_until_converged(
    iteration_states: Iterator[IterationState],
    iteration_options: IterationOptions,
    should_abort: Callable[[LowRankModel], bool] | None = None,
) -> FitResult:
    """Iterate until the model or the loss converges, or MaxIter is reached.

    ``should_abort`` is evaluated every 25 iterations, and ends a slow fit early.
    """
    iteration, converged, last_loss = 0, False, np.inf
    while not converged and iteration < iteration_options.MaxIter:
        model, loss, change = next(iteration_states)
        iteration += 1
        iteration_options.report_iteration(iteration, "nloglk" if model.noise else "rms", loss)
        # A log-likelihood difference is already relative. The residual is quadratic in the model's
        # error.
        loss_tolerance = (
            iteration_options.TolFun if model.noise else iteration_options.TolFun**2 * loss
        )
        is_loss_stable = abs(last_loss - loss) <= loss_tolerance and change < 0.01
        # Slowly decreasing steps sum to many times the last one.
        converged, last_loss = is_loss_stable or 20 * change <= iteration_options.TolX, loss
        if should_abort and iteration % 25 == 0 and should_abort(model):
            break
    return FitResult(model, loss, iteration, converged)
