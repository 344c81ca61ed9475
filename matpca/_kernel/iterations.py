"""Iterations that fit a low-rank model to data with missing values.

An iteration solves for every row's x, then regresses every column on those x. That is alternating
least squares. EM for probabilistic PCA (Tipping and Bishop, 1999) adds the noise variance v to the
first step, and the covariance of x to the second. Variational Bayes (Bishop, 1999) treats W as EM
treats x, which prevents both from overfitting.
"""

import collections
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.missing import (
    IncompleteData,
    LowRankModel,
    compute_negative_log_likelihood,
    compute_sufficient_statistics,
)
from matpca._kernel.moments import sum_column_squares
from matpca._kernel.orthonormal import compute_polar_factor

# Without this bound, the noise of exact, standardised data would decrease indefinitely.
MIN_NOISE = 1e-14
_ANDERSON_MEMORY = 12


class IterationState(NamedTuple):
    """A model and its convergence measures."""

    model: LowRankModel
    loss: float  # The RMS residual, or the negative log-likelihood under EM.
    change: float  # The largest relative change of a parameter in the next step.


def _transform_model(model: LowRankModel, matrix: Array, shift: Array) -> LowRankModel:
    """Express the model in factors z, where x = matrix·z + shift."""
    loadings, offset, noise, covariances = model
    if covariances is not None:
        affine = np.eye(len(matrix) + 1)
        affine[:-1] = np.column_stack([matrix, shift])
        covariances = affine.T @ covariances @ affine
    return LowRankModel(loadings @ matrix, offset + loadings @ shift, noise, covariances)


def _standardise_factors(
    model: LowRankModel, factor_moments: Array, centre: bool = True
) -> LowRankModel:
    """Absorb the factors' mean and covariance into the model.

    Under EM this is parameter expansion (Liu, Rubin and Wu, 1998): the likelihood remains
    monotonic, and it converges in tens of iterations where plain EM needs thousands.
    """
    moments = factor_moments / factor_moments[-1, -1]
    mean = moments[-1, :-1] * centre
    values, vectors = np.linalg.eigh(moments[:-1, :-1] - np.outer(mean, mean))
    return _transform_model(model, (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T, mean)


def orthogonalise_loadings(model: LowRankModel) -> LowRankModel:
    """Rotate to orthogonal loadings, which keep the normal equations well conditioned."""
    rotation = np.linalg.svd(model.loadings, full_matrices=False)[2].T
    return _transform_model(model, rotation, np.zeros(len(rotation)))


def _compute_positive_deviations(variances: Array) -> Array:
    return np.sqrt(np.where(variances > 0, variances, variances.max()))


def _accelerate_iteration(
    update_model: Callable[[LowRankModel], tuple[LowRankModel, float]],
    model: LowRankModel,
    deviations: Array,
) -> Iterator[IterationState]:
    """Apply Anderson (1965) acceleration, accepting an extrapolation only if it lowers the loss.

    ``update_model`` returns the next model, and the loss of its argument.
    """

    def to_vector(model: LowRankModel) -> Array:
        # Scale each column by its standard deviation, so that columns in small units contribute
        # too.
        scaled = np.column_stack([model.loadings, model.offset]) / deviations[:, None]
        return np.append(scaled, np.log(model.noise) if model.noise else 0)

    def to_model(point: Array, like: LowRankModel) -> LowRankModel:
        scaled = point[:-1].reshape(len(deviations), -1) * deviations[:, None]
        noise = np.clip(np.exp(point[-1]), like.noise / 2, like.noise * 1.5)
        return LowRankModel(scaled[:, :-1], scaled[:, -1], float(noise))

    def advance_model(model: LowRankModel) -> tuple[LowRankModel, float, float]:
        start = orthogonalise_loadings(model)
        next_model, loss = update_model(start)
        # A collapsed component grows again many iterations before the loss reflects it.
        growth = (
            np.linalg.svdvals(next_model.loadings) / np.sqrt(sum_column_squares(start.loadings)) - 1
        )
        # The rotation of the factors is arbitrary. Align it with the previous model, so that steps
        # are comparable.
        overlaps = next_model.loadings.T @ (model.loadings / deviations[:, None] ** 2)
        next_model = next_model._replace(
            loadings=next_model.loadings @ compute_polar_factor(overlaps)[0]
        )
        return next_model, loss, float(np.fmax.reduce(growth, initial=0)) if model.noise else 0.0

    history: collections.deque[tuple[Array, Array]] = collections.deque(maxlen=_ANDERSON_MEMORY)
    next_model, loss, growth = advance_model(model)
    while True:
        target = to_vector(next_model)
        delta = target - to_vector(model)
        history.append((target, delta))
        trial = next_model
        if len(history) > 2:
            targets, deltas = np.diff(np.array(history), axis=0).transpose(1, 2, 0)
            trial = to_model(
                target - targets @ np.linalg.lstsq(deltas, delta, rcond=1e-8)[0], next_model
            )
        trial_result = advance_model(trial)
        if trial is not next_model and not trial_result[1] <= loss:
            history.clear()
            trial, trial_result = next_model, advance_model(next_model)
        model, (next_model, loss, growth) = trial, trial_result
        yield IterationState(
            model, loss, max(growth, float(np.abs(to_vector(next_model) - to_vector(model)).max()))
        )


def iterate_least_squares(
    data: IncompleteData, model: LowRankModel, weights: Array | None, centre: bool
) -> Iterator[IterationState]:
    """Yield alternating least squares iterations indefinitely."""
    parameter_count, present_count = model.loadings.shape[1] + centre, data.present.sum()

    def update_model(model: LowRankModel) -> tuple[LowRankModel, float]:
        sums = compute_sufficient_statistics(data, model, weights)
        second_moments = sums.second_moments[:, :parameter_count, :parameter_count]
        ridge = (1e-13 * second_moments.max(axis=(1, 2), keepdims=True) + 1e-300) * np.eye(
            parameter_count
        )
        solved = np.zeros_like(sums.cross_moments)
        solved[:, :parameter_count] = np.linalg.solve(
            second_moments + ridge, sums.cross_moments[:, :parameter_count, None]
        )[:, :, 0]
        next_model = _standardise_factors(
            LowRankModel(solved[:, :-1], solved[:, -1]), sums.factor_moments, centre
        )
        return next_model, float(np.sqrt(sums.residual_squares.sum() / present_count))

    return _accelerate_iteration(
        update_model, model, _compute_positive_deviations(data.compute_variances())
    )


def iterate_em(data: IncompleteData, model: LowRankModel) -> Iterator[IterationState]:
    """Yield EM iterations indefinitely."""
    deviations = _compute_positive_deviations(data.compute_variances())
    present_count = data.present.sum()
    min_noise = max(MIN_NOISE * deviations.min() ** 2, 1e-26 * deviations.max() ** 2)

    def update_model(model: LowRankModel) -> tuple[LowRankModel, float]:
        model = model._replace(noise=max(model.noise, min_noise))
        sums = compute_sufficient_statistics(data, model)
        solved = np.linalg.solve(sums.second_moments, sums.cross_moments[:, :, None])[:, :, 0]
        noise = (sums.residual_squares.sum() + model.noise * sums.effective_count) / present_count
        # A large increase in v, as after a random start, would collapse the components below it.
        noise = min(max(noise, min_noise), 1.5 * model.noise)
        next_model = _standardise_factors(
            LowRankModel(solved[:, :-1], solved[:, -1], noise), sums.factor_moments
        )
        return next_model, compute_negative_log_likelihood(data, model, sums)

    return _accelerate_iteration(
        update_model, model._replace(noise=max(model.noise, min_noise)), deviations
    )


def iterate_variational_bayes(
    data: IncompleteData, model: LowRankModel
) -> Iterator[IterationState]:
    """Yield iterations on standardised data indefinitely. Unsupported components shrink to 0."""
    (row_count, column_count), rank = data.values.shape, model.loadings.shape[1]
    present_count = data.present.sum()
    model = model._replace(noise=max(model.noise, MIN_NOISE))
    while True:
        model = orthogonalise_loadings(model)
        sums, noise = compute_sufficient_statistics(data, model), model.noise
        squared_norms = sum_column_squares(model.loadings)
        # A component's prior variance is its current variance, inflated so that it does not
        # collapse on few rows.
        prior = np.append(squared_norms / column_count + noise / rank, 1)
        inverses = np.linalg.inv(sums.second_moments + np.diag(noise / prior))
        solved = np.einsum("ijk,ik->ij", inverses, sums.cross_moments)
        # Subtract the fit's effective parameter count from the residuals' degrees of freedom.
        squared_norms = squared_norms * present_count / data.values.size
        effective_rank = min(
            np.sum(squared_norms / (squared_norms + noise)), sums.effective_count / row_count
        )
        residual_dof = max(
            present_count
            - column_count
            - effective_rank * (row_count - 1 + column_count - effective_rank),
            0.02 * present_count,
        )
        squares = sums.residual_squares.sum()
        next_noise = np.clip(squares / residual_dof, MIN_NOISE, min(1, 1.5 * noise))
        next_model = LowRankModel(solved[:, :-1], solved[:, -1], next_noise, noise * inverses)
        next_model = _standardise_factors(next_model, sums.factor_moments)
        squared_change = np.square(next_model.loadings - model.loadings).sum(axis=1).mean() / noise
        change = max(np.sqrt(squared_change), abs(next_model.noise / noise - 1))
        yield IterationState(next_model, float(np.sqrt(squares / present_count)), float(change))
        model = next_model
