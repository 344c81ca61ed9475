"""Impute missing values: by least squares where it is well determined, else with shrinkage."""

import functools
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import ArrayBlocks, Blocks, Buffers
from matpca._kernel.components import compute_eigenvectors
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.iterations import MIN_NOISE, iterate_variational_bayes
from matpca._kernel.missing import IncompleteData, LowRankModel, RowSolver, compute_factors
from matpca._kernel.moments import sum_column_squares
from matpca._kernel.types import Decomposition, PcaSpec

# Up to this rank a fit is cheap, and surplus components do not affect the result.
_SAFE_RANK = 10
# With fewer residual degrees of freedom, the noise variance cannot be estimated.
_MIN_RESIDUAL_DOF = 5
# A shrinkage fit stops when its change is below this fraction of the noise, which has no measurable
# effect on the imputed values.
_CONVERGENCE_TOLERANCE, _MAX_ITERATIONS = 0.02, 200


class ImputationModel(NamedTuple):
    """A model of (X − centre)·factor. Pickles store it as a tuple, so only append fields."""

    loadings: Array
    centre: Array
    factor: Array
    noise: Array | None = None  # Residual variance per column. None disables shrinkage.
    least_squares: bool = True


def _compute_shrinkage_fit(data: IncompleteData, loadings: Array, noise: Array) -> Array:
    """Return each element's expected value, given its row's present values and ``noise``."""
    noise_std = np.sqrt(noise)
    model = LowRankModel(loadings / noise_std[:, None], np.zeros(len(noise)), 1.0)
    fitted: Array = (
        RowSolver(model).solve_factors(data.values / noise_std, data.present) @ loadings.T
    )
    return fitted


def _compute_fitted_values(
    data: IncompleteData, imputation_model: ImputationModel
) -> tuple[Array, Array]:
    """Return the fitted values, and a mask of the rows that least squares does not determine."""
    loadings, noise = imputation_model.loadings, imputation_model.noise
    if noise is not None and not imputation_model.least_squares:
        return _compute_shrinkage_fit(data, loadings, noise), np.ones(len(data.values), bool)
    fitted = (
        RowSolver(LowRankModel(loadings, np.zeros(len(loadings)))).solve_factors(*data) @ loadings.T
    )
    if noise is None:
        return fitted, np.zeros(len(fitted), bool)
    shrinkage_fit = _compute_shrinkage_fit(data, loadings, noise)
    # A least-squares value a full standard deviation from the shrinkage fit is amplified noise.
    max_deviation = np.sqrt(sum_column_squares(loadings.T) + noise) + np.abs(shrinkage_fit) / 4
    deviates = (np.abs(fitted - shrinkage_fit) > max_deviation) & (data.present == 0)
    undetermined = deviates.any(axis=1) | (data.present.sum(axis=1) < loadings.shape[1])
    fitted[undetermined] = shrinkage_fit[undetermined]
    return fitted, undetermined


def _impute_block(
    imputation_model: ImputationModel, block: Array, _: Buffers, imputed: Array, undetermined: Array
) -> None:
    imputed[...], undetermined[:] = block, False
    missing = np.isnan(imputed)
    is_partial_row = missing.any(axis=1) & ~missing.all(axis=1)
    if is_partial_row.any():
        rows = imputed[is_partial_row]
        data = IncompleteData.from_array((rows - imputation_model.centre) * imputation_model.factor)
        fitted, undetermined[is_partial_row] = _compute_fitted_values(data, imputation_model)
        imputed[is_partial_row] = np.where(
            missing[is_partial_row],
            fitted / imputation_model.factor + imputation_model.centre,
            rows,
        )


def impute_missing(blocks: Blocks, imputation_model: ImputationModel) -> tuple[Any, Any]:
    """Return an imputed float64 copy, and a mask of the rows that needed shrinkage.

    Rows with no present value stay NaN.
    """
    column_count, rank = imputation_model.loadings.shape
    blocks = type(blocks)(blocks.data, blocks.name, max(rank * rank // 8, 4 * column_count))
    step = functools.partial(_impute_block, imputation_model)
    imputed, undetermined = blocks.map_blocks(step, [((column_count,), float), ((), bool)])
    return imputed, undetermined


def fit_principal_model(values: Array, rank: int) -> LowRankModel:
    """Fit the leading components of centred data. The noise is the mean remaining variance."""
    return _make_leading_model(
        compute_decomposition(ArrayBlocks(values), PcaSpec(centre=False)), rank
    )


def _make_leading_model(decomposition: Decomposition, rank: int) -> LowRankModel:
    latent, column_count = decomposition.latent, decomposition.blocks.shape[1]
    loadings = compute_eigenvectors(decomposition, rank) * np.sqrt(latent[:rank])
    return LowRankModel(
        loadings, np.zeros(column_count), latent[rank:].sum() / max(1, column_count - rank)
    )


def _estimate_rank(latent: Array, data: IncompleteData) -> int:
    """Estimate an upper bound on the rank, taking the median variance as the noise level."""
    row_count, column_count = data.values.shape
    ratio = min(row_count, column_count) / max(row_count, column_count)
    noise_edge = 1.1 * (1 + np.sqrt(ratio)) ** 2 / (1 - ratio / 3)
    # Standardisation makes the noise variances unequal across columns, for any row count.
    signal_count = int(np.count_nonzero(latent > np.median(latent) * max(noise_edge, 4)))
    # With few variances the median may be signal, but then a high rank is cheap.
    min_rank = _SAFE_RANK if len(latent) <= 3 * _SAFE_RANK else 0
    rank = max(1, min(max(signal_count + 1, min_rank), column_count - 1, row_count - 2))
    while rank > 1 and data.compute_residual_dof(rank) < _MIN_RESIDUAL_DOF:
        rank -= 1
    return rank


def fit_shrinkage_model(data: IncompleteData) -> ImputationModel:
    """Fit a variational Bayes model of the estimated rank to standardised columns."""
    variances = data.compute_variances()
    factor = 1 / np.sqrt(np.where(variances > 0, variances, 1))
    data = data._replace(values=data.values * factor)
    decomposition = compute_decomposition(ArrayBlocks(data.values), PcaSpec(centre=False))
    start = _make_leading_model(decomposition, _estimate_rank(decomposition.latent, data))
    # Zeros in the missing positions are errors, which the initial model must treat as noise.
    noise = max(start.noise, 1 - data.present.mean()) / 2
    iteration_states = iterate_variational_bayes(data, start._replace(noise=noise))
    for _ in range(_MAX_ITERATIONS):
        model, _, change = next(iteration_states)
        if change < _CONVERGENCE_TOLERANCE or model.noise <= MIN_NOISE:
            break
    assert model.covariances is not None
    # The uncertainty of a column's loadings adds to its noise variance.
    by_column = model.noise + np.einsum("ijj->i", model.covariances)
    return ImputationModel(
        model.loadings, model.offset / factor, factor, by_column, least_squares=False
    )


def estimate_column_noise(data: IncompleteData, model: LowRankModel, used_rows: Array) -> Array:
    """Estimate each column's residual variance about a least-squares model from ``used_rows``."""
    residuals = compute_factors(data, model) @ model.loadings.T + model.offset
    residuals = (residuals * data.present - data.values)[used_rows]
    present = data.present[used_rows]
    rank, column_count = model.loadings.shape[1], len(model.loadings)
    # A fit absorbs part of each residual, and more in a row with few present values.
    residual_fraction = 1 - sum_column_squares(np.linalg.qr(model.loadings)[0].T)
    residual_dof = (present.sum(axis=1) - rank) / np.maximum(1, present.sum(axis=1)) * column_count
    residual_dof = (residual_dof / (column_count - rank)) @ present - rank
    noise: Array = (
        sum_column_squares(residuals)
        / np.maximum(residual_dof, 1)
        / np.maximum(residual_fraction, 1e-6)
    )
    variances = data.compute_variances()
    return np.asarray(np.clip(noise, 1e-14 * variances, variances) + 1e-26 * variances.max())
