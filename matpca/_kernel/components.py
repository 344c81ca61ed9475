"""Eigenvectors, scores and reconstructions computed from a decomposition."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, get_real_dtype, get_result_dtype
from matpca._kernel.blocks import ArrayBlocks
from matpca._kernel.eigen import ACCURATE_RATIO
from matpca._kernel.nonfinite import compute_complete_mask
from matpca._kernel.orthonormal import orthonormalise_columns
from matpca._kernel.projection import Projection, as_score_outputs, project_rows, reconstruct_rows
from matpca._kernel.scaling import scale_rows
from matpca._kernel.types import Centring, Decomposition

# Below this fraction of λ₁, a component is rounding error: its variance and direction are
# arbitrary.
MIN_VARIANCE_RATIO = 1e-28


def compute_eigenvectors(decomposition: Decomposition, component_count: int) -> Array:
    """Return the leading orthonormal eigenvectors. They are a new array only for wide data."""
    if (vectors := decomposition.right_vectors) is not None:
        return vectors if component_count == vectors.shape[1] else vectors[:, :component_count]
    assert decomposition.left_vectors is not None
    assert decomposition.operand is not None
    values, largest = decomposition.variances[:component_count], decomposition.variances[0]
    resolved_count = int(np.count_nonzero(values > MIN_VARIANCE_RATIO * largest))
    basis = decomposition.left_vectors[:, :component_count] / np.sqrt(values * decomposition.dof)
    basis[:, resolved_count:] = 0
    vectors = decomposition.operand.multiply_basis(basis)
    if resolved_count < component_count:
        null_count = component_count - resolved_count
        arbitrary = np.random.default_rng(0).random((null_count, len(vectors))).T
        vectors[:, resolved_count:] = (arbitrary - 0.5) * np.sqrt(12 / len(vectors))
    # Division by a small singular value amplifies the error from the large components. Short
    # vectors get a stricter threshold, because LAPACK's error bound decreases with length.
    min_ratio = max(ACCURATE_RATIO, 0.5 / len(vectors))
    accurate_count = int(np.count_nonzero(values > min_ratio * largest))
    if accurate_count < component_count:
        orthonormalise_columns(vectors, accurate_count)
    return vectors


def make_projection(decomposition: Decomposition, vectors: Array) -> Projection:
    """Build the projection onto ``vectors``, with the decomposition's centring and scaling."""
    basis = np.ascontiguousarray(scale_rows(vectors, decomposition.scaling.factor))
    all_finite = decomposition.complete_count == decomposition.blocks.shape[0]
    return Projection(decomposition.centring, basis, decomposition.scaling.magnitude, all_finite)


def compute_inverse_variances(decomposition: Decomposition) -> Array:
    """Return the metric that converts squared scores to squared standardised scores."""
    inverses: Array = np.reciprocal(decomposition.variances)
    weight = decomposition.scaling.weight
    return inverses if weight == 1 else inverses / weight


def compute_scores(
    decomposition: Decomposition,
    signs: Array,
    column_count: int,
    dtype: np.dtype[Any],
    metrics: Sequence[Array] = (),
    signed_vectors: Array | None = None,
) -> list[Any]:
    """Return the scores, followed by one array of squared distances per metric.

    The scores are along the leading eigenvectors times ``signs``, zero-padded to ``column_count``.
    Each metric covers all components. ``signed_vectors`` avoids recomputing those eigenvectors.
    """
    component_count = len(signs)
    # The left vectors are inaccurate in rows that have a small weight.
    if decomposition.left_vectors is not None and decomposition.spec.weights is None:
        return _compute_scores_from_left_vectors(
            decomposition, decomposition.left_vectors, signs, column_count, dtype, metrics
        )
    vector_count = len(decomposition.variances) if metrics else component_count
    if signed_vectors is None or signed_vectors.shape[1] != vector_count:
        signed_vectors = np.array(compute_eigenvectors(decomposition, vector_count))
        signed_vectors[:, :component_count] *= signs
    if decomposition.centred is not None and decomposition.scaling.magnitude == 1:
        product = decomposition.centred @ scale_rows(signed_vectors, decomposition.scaling.factor)
        return as_score_outputs(product, component_count, column_count, dtype, metrics)
    projection = make_projection(decomposition, signed_vectors)
    if dtype == np.float32 and _is_single_precision_sufficient(decomposition):
        shift, basis = projection.centring.shift, projection.basis
        projection = projection._replace(
            centring=Centring(shift.astype(dtype)), basis=basis.astype(dtype)
        )
        metrics = [metric.astype(dtype) for metric in metrics]
    return project_rows(
        decomposition.blocks, projection, component_count, column_count, dtype, metrics
    )


def _is_single_precision_sufficient(decomposition: Decomposition) -> bool:
    """Test whether single-precision products give about five digits in every component."""
    variances, (shift, unit) = decomposition.variances, decomposition.centring
    if unit is not None or decomposition.scaling.factor is not None or len(variances) == 0:
        return False
    largest = variances[0] + shift @ shift / len(shift)
    return bool(variances[-1] > 1e-20 and largest < min(1e20, 1e4 * variances[-1]))


def _compute_scores_from_left_vectors(
    decomposition: Decomposition,
    left_vectors: Array,
    signs: Array,
    column_count: int,
    dtype: np.dtype[Any],
    metrics: Sequence[Array],
) -> list[Any]:
    norms = np.sqrt(decomposition.variances * decomposition.dof).astype(left_vectors.dtype)
    norms[: len(signs)] *= signs
    scores, *distances = as_score_outputs(
        left_vectors * norms, len(signs), column_count, left_vectors.dtype, metrics
    )
    scores *= decomposition.scaling.magnitude
    outputs = [scores.astype(dtype, copy=False)]
    outputs += [values.astype(get_real_dtype(dtype), copy=False) for values in distances]
    if decomposition.complete_count < decomposition.blocks.shape[0]:
        complete_mask = compute_complete_mask(decomposition.blocks)
        outputs = [_insert_incomplete_rows(output, complete_mask) for output in outputs]
    return [decomposition.blocks.wrap_array(output) for output in outputs]


def _insert_incomplete_rows(output: Array, complete_mask: Array) -> Array:
    expanded = np.full((len(complete_mask), *output.shape[1:]), np.nan, output.dtype)
    expanded[complete_mask] = output
    return expanded


def compute_reconstruction(
    decomposition: Decomposition,
    component_count: int,
    with_mean: bool,
    with_residuals: bool = False,
) -> list[Any]:
    """Return unscaled data reconstructed from the leading components, and optional residuals."""
    blocks, mean = decomposition.blocks, decomposition.mean if with_mean else None
    dtype = get_result_dtype(blocks.data.dtype)
    is_unweighted_and_complete = (
        decomposition.spec.weights is None and decomposition.complete_count == blocks.shape[0]
    )
    if (
        decomposition.left_vectors is None
        or decomposition.operand is None
        or with_residuals
        or not is_unweighted_and_complete
    ):
        vectors = compute_eigenvectors(decomposition, component_count)
        projection = make_projection(decomposition, vectors)
        return reconstruct_rows(blocks, projection, vectors, mean, dtype, with_residuals)
    # The left vectors are used as scores, so the right vectors need no orthonormalisation.
    left_vectors = decomposition.left_vectors[:, :component_count]
    scores = ArrayBlocks(
        left_vectors * decomposition.scaling.magnitude, elements_per_row=blocks.shape[1]
    )
    (reconstructed,) = reconstruct_rows(
        scores, None, decomposition.operand.multiply_basis(left_vectors), mean, dtype
    )
    return [blocks.wrap_array(reconstructed)]
