"""``pca(…, Algorithm="als")``: impute missing values from a low-rank fit, then decompose.

MATLAB fits by least squares, which often has no optimum, or one that amplifies noise without bound.
So a shrinkage fit runs first. Least squares starts from it, and replaces it where the present
values determine the solution.
"""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, as_shaped_array
from matpca._calling.options import OptionValidator, is_unset
from matpca._functions.incomplete import (
    PreprocessedData,
    as_local_blocks,
    check_equation_memory,
    compute_present_moments,
    iterate_until_converged,
    preprocess_data,
)
from matpca._functions.statset import IterationOptions, read_iteration_options
from matpca._kernel.blocks import ArrayBlocks
from matpca._kernel.components import compute_eigenvectors
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.imputation import (
    ImputationModel,
    estimate_column_noise,
    fit_principal_model,
    fit_shrinkage_model,
    impute_missing,
)
from matpca._kernel.iterations import iterate_least_squares, orthogonalise_loadings
from matpca._kernel.missing import IncompleteData, LowRankModel
from matpca._kernel.moments import sum_column_squares
from matpca._kernel.types import Decomposition, PcaSpec

_validator = OptionValidator("pca")


class AlsOptions(NamedTuple):
    """The Coeff0, Score0, Options and Seed arguments of `pca`."""

    coeff0: Any
    score0: Any
    options: Any
    seed: Any


def decompose_by_als(
    matrix: Any,
    labels: tuple[Any, Any],
    spec: PcaSpec,
    requested_count: int,
    als_options: AlsOptions,
) -> tuple[Decomposition, ImputationModel | None]:
    """Impute X by a fit of rank ``requested_count``. Return its decomposition and the model."""
    blocks = as_local_blocks(_validator, matrix, "X", "Algorithm='als'")
    rank = min(requested_count, len(matrix) - spec.centre)
    iteration_options = read_iteration_options(_validator, "Options", als_options.options)
    als_options = _validate_als_options(als_options, matrix.shape, labels, requested_count, rank)
    spec = spec._replace(pairwise=False, missing_value_remedy="", leading_count=None)
    moments = compute_present_moments(blocks, spec)
    if moments.complete_count == len(matrix):
        decomposition = compute_decomposition(blocks, spec)
        return decomposition, _make_model_for_complete_data(decomposition, rank)
    preprocessed = preprocess_data(_validator, blocks, spec, moments)
    imputation_model = preprocessed.to_data_units(fit_shrinkage_model(preprocessed.data))
    imputed = impute_missing(blocks, imputation_model)[0]
    if least_squares_fit := _LeastSquaresFit(blocks, preprocessed, spec, rank).fit_and_impute(
        imputed, als_options, iteration_options
    ):
        imputation_model, imputed = least_squares_fit
    spec = spec._replace(scale=preprocessed.scale, standardise=False)
    return compute_decomposition(ArrayBlocks(imputed), spec), imputation_model


def _validate_als_options(
    als_options: AlsOptions,
    shape: tuple[int, int],
    labels: tuple[Any, Any],
    requested_count: int,
    rank: int,
) -> AlsOptions:
    coeff0 = score0 = None
    if not is_unset(als_options.coeff0):
        coeff0 = as_shaped_array(
            _validator,
            "Coeff0",
            als_options.coeff0,
            (shape[1], requested_count),
            labels[1],
            "column",
        )
    if not is_unset(als_options.score0):
        score0 = as_shaped_array(
            _validator, "Score0", als_options.score0, (shape[0], requested_count), labels[0]
        )
    coeff0, score0 = (None if start is None else start[:, :rank] for start in (coeff0, score0))
    generator = None if als_options.seed is None else _validator.make_generator(als_options.seed)
    return AlsOptions(coeff0, score0, als_options.options, generator)


class _LeastSquaresFit:
    """A least-squares fit to the rows whose present values determine their factors."""

    def __init__(
        self, blocks: ArrayBlocks, preprocessed: PreprocessedData, spec: PcaSpec, rank: int
    ) -> None:
        if not spec.centre:
            values, present = preprocessed.data
            data = IncompleteData(
                values + present * (preprocessed.shift * preprocessed.factor), present
            )
            preprocessed = preprocessed._replace(data=data, shift=np.zeros_like(preprocessed.shift))
        self.blocks, self.preprocessed, self.spec, self.rank = blocks, preprocessed, spec, rank
        self.surplus_counts = preprocessed.data.present.sum(axis=1) - rank

    def fit_and_impute(
        self, shrinkage_imputed: Array, als_options: AlsOptions, iteration_options: IterationOptions
    ) -> tuple[ImputationModel, Array] | None:
        """Return the model and the imputed data, or None if the optimum is ill-determined."""
        preprocessed, spec = self.preprocessed, self.spec
        used_rows = self.surplus_counts > 0  # The other rows have zero residual under any model.
        if not self._has_enough_values(used_rows):
            return None
        check_equation_memory(len(preprocessed.shift), self.rank)
        weights = (
            np.ones(len(used_rows)) if spec.weights is None else spec.weights / spec.weights.max()
        )
        incomplete_count = np.count_nonzero(
            self.surplus_counts + self.rank < len(preprocessed.shift)
        )
        max_undetermined = max(2, incomplete_count // 5)
        start = self._make_initial_model(shrinkage_imputed, als_options)
        if start is None:
            return None

        def uses_undetermined_rows(model: LowRankModel) -> bool:
            return bool((used_rows & self._impute_with_model(model, used_rows)[2]).any())

        while True:
            iteration_states = iterate_least_squares(
                preprocessed.data, start, weights * used_rows, spec.centre
            )
            model, _, iterations, converged = iterate_until_converged(
                iteration_states, iteration_options, uses_undetermined_rows
            )
            imputation_model, imputed, undetermined = self._impute_with_model(model, used_rows)
            if (undetermined | (~used_rows & (self.surplus_counts > 0))).sum() > max_undetermined:
                return None
            if not (used_rows & undetermined).any():
                break
            used_rows = used_rows & ~undetermined  # These rows make the model overfit their noise.
            if not self._has_enough_values(used_rows):
                return None
        if self._amplifies_noise(
            imputation_model, imputed
        ) or not self._improves_on_mean_imputation(imputed, shrinkage_imputed):
            return None
        iteration_options.report_termination("pca", iterations, converged)
        return imputation_model, imputed

    def _impute_with_model(
        self, model: LowRankModel, used_rows: Array
    ) -> tuple[ImputationModel, Array, Array]:
        model = orthogonalise_loadings(model)
        noise = estimate_column_noise(self.preprocessed.data, model, used_rows)
        imputation_model = ImputationModel(model.loadings, model.offset, np.ones(len(noise)), noise)
        imputation_model = self.preprocessed.to_data_units(imputation_model)
        return imputation_model, *impute_missing(self.blocks, imputation_model)

    def _has_enough_values(self, used_rows: Array) -> bool:
        """Test whether present values outnumber the parameters, in total and in every column."""
        data = self.preprocessed.data
        return bool(
            data.compute_residual_dof(self.rank, used_rows) > 0
            and (used_rows @ data.present).min() > self.rank + 1
        )

    def _amplifies_noise(self, imputation_model: ImputationModel, imputed: Array) -> bool:
        """Test whether shrinkage would move a column's imputed values by half a deviation."""
        differences = (
            imputed - impute_missing(self.blocks, imputation_model._replace(least_squares=False))[0]
        )
        data = self.preprocessed.data
        missing_counts = len(imputed) - data.present.sum(axis=0)
        variances = data.compute_variances()
        max_squares = variances * (missing_counts + 2) / 4 + 1e-20
        return bool(
            np.any(sum_column_squares(differences * self.preprocessed.factor) > max_squares)
        )

    def _improves_on_mean_imputation(self, imputed: Array, shrinkage_imputed: Array) -> bool:
        """Compare with mean imputation, taking the shrinkage fit as the true values."""
        missing = self.preprocessed.data.present == 0
        column_indices, factor = np.nonzero(missing)[1], self.preprocessed.factor
        centred = (shrinkage_imputed - shrinkage_imputed.mean(axis=0) * self.spec.centre) * factor
        variances = (sum_column_squares(centred) / len(centred))[column_indices]
        differences = (imputed[missing] - shrinkage_imputed[missing]) * factor[column_indices]
        excess = differences**2 - centred[missing] ** 2
        # Compare in X's units and in standardised units. A few values may be worse by chance.
        for weights in (1.0, 1 / np.where(variances > 0, variances, np.inf)):
            if np.sum(excess * weights) > np.linalg.norm(variances * weights) / 2 + 1e-20:
                return False
        return bool(np.all(excess <= 16 * variances + 1e-20))

    def _make_initial_model(
        self, shrinkage_imputed: Array, als_options: AlsOptions
    ) -> LowRankModel | None:
        """Return the initial model, or None if the data's rank is below the requested rank."""
        preprocessed, (coeff0, score0, _, generator) = self.preprocessed, als_options
        values = (shrinkage_imputed - preprocessed.shift) * preprocessed.factor
        offset = values.mean(axis=0) * self.spec.centre
        values -= offset
        loadings = fit_principal_model(values, self.rank).loadings
        relative = loadings / np.sqrt(sum_column_squares(values) / len(values) + 1e-300)[:, None]
        if np.linalg.svdvals(relative)[-1] < 1e-5:
            return None
        if coeff0 is not None:
            loadings = (
                coeff0 if preprocessed.scale is None else coeff0 * preprocessed.scale[:, None]
            )
            loadings = loadings if score0 is None else loadings * np.abs(score0).max(axis=0)
        elif score0 is not None:
            loadings = np.linalg.lstsq(score0, values)[0].T
        elif generator is not None:
            loadings = generator.standard_normal((len(offset), self.rank))
        else:
            return LowRankModel(loadings, offset)
        loadings = loadings / np.abs(loadings).max()
        if not np.isfinite(loadings).all() or np.linalg.matrix_rank(loadings) < self.rank:
            raise _validator.make_error("BadStart", "Coeff0 and Score0 need independent columns.")
        return LowRankModel(loadings, offset)


def _make_model_for_complete_data(
    decomposition: Decomposition, rank: int
) -> ImputationModel | None:
    """Build an imputation model from complete data, for new rows that have missing values."""
    variances = decomposition.variances
    if not variances.any() or decomposition.mean.dtype.kind == "c":
        return None
    rank = min(rank, len(variances))
    vectors = compute_eigenvectors(decomposition, len(variances))
    loadings = vectors * np.sqrt(variances / variances[0])
    scale = (
        np.ones(len(loadings))
        if decomposition.scaling.scale is None
        else decomposition.scaling.scale
    )
    factor = scale / (decomposition.unit * np.sqrt(variances[0]))
    residual_variances = np.square(loadings[:, rank:]).sum(axis=1)
    noise = residual_variances / np.maximum(1 - np.square(vectors[:, :rank]).sum(axis=1), 1e-6)
    noise += 1e-14 * np.square(loadings).sum(axis=1) + 1e-26
    return ImputationModel(loadings[:, :rank].copy(), decomposition.mean.copy(), factor, noise)
