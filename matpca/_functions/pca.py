"""MATLAB's ``pca``."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import (
    Array,
    as_matrix,
    as_weights,
    get_result_dtype,
    is_dask,
    is_single,
)
from matpca._calling.errors import emit_warning
from matpca._calling.frames import get_column_labels, get_labels, get_row_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import pack_outputs
from matpca._functions.als import AlsOptions, decompose_by_als
from matpca._functions.fit_metadata import FitMetadata
from matpca._functions.pca_result import PcaResult
from matpca._functions.tsquared import select_tsquared_components, warn_null_components
from matpca._kernel.components import compute_eigenvectors, compute_scores
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.imputation import ImputationModel
from matpca._kernel.orthonormal import extend_basis
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import Decomposition, PcaSpec
from matpca._rules import apply_sign_convention, compute_explained_percent

_validator = OptionValidator("pca")
_DEFAULT_SPEC, _NO_SIGNS = PcaSpec(), np.empty(0)


class _Options(TypedDict, total=False):
    Algorithm: str | None
    Centered: bool | str
    Economy: bool | str
    NumComponents: int | None
    Rows: str
    Weights: Any
    VariableWeights: Any
    Coeff0: Any
    Score0: Any
    Options: Mapping[str, Any] | None
    Seed: Any


@overload
def pca(X: Any, *pairs: Any, nargout: Literal[1], **options: Unpack[_Options]) -> Array: ...
@overload
def pca(
    X: Any, *pairs: Any, nargout: Literal[2, 3, 4, 5], **options: Unpack[_Options]
) -> tuple[Array, ...]: ...
@overload
def pca(
    X: Any, *pairs: Any, nargout: Literal[6] = ..., **options: Unpack[_Options]
) -> PcaResult: ...
@overload
def pca(X: Any, *pairs: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments
def pca(
    X: Any,
    *pairs: Any,
    Algorithm: str | None = None,
    Centered: bool | str = True,
    Economy: bool | str = True,
    NumComponents: int | None = None,
    Rows: str = "complete",
    Weights: Any = None,
    VariableWeights: Any = None,
    Coeff0: Any = None,
    Score0: Any = None,
    Options: Mapping[str, Any] | None = None,
    Seed: Any = None,
    nargout: int = 6,
) -> Any:
    """Compute principal components, with MATLAB's signs, shapes and options.

    With m complete rows, dof is m − 1 (or m, if not centred) and k is min(dof, p).

    Parameters
    ----------
    X : (n, p) array_like
        One observation per row; NaN is missing. It may be a data frame, a memory map, a
        Dask array or a sparse matrix.
    *pairs
        MATLAB's ``'Name', value`` pairs, case-insensitive; names may be abbreviated.
    Algorithm : {'svd', 'eig', 'als'}, optional
        'svd', the default, and 'eig' give the same outputs, both with the SVD's accuracy.
        'als' fits NumComponents components to the present values: by least squares where they
        determine the fit, and otherwise with shrinkage by the estimated noise.
    Centered : bool
        Whether to subtract the column means.
    Economy : bool
        If false, k is p, and score and latent are zero past dof.
    NumComponents : int, optional
        Keep this many columns of coeff and score. The other outputs are not truncated.
    Rows : {'complete', 'pairwise', 'all'}
        Drop rows that have a NaN, use every available pair of values, or raise on NaN.
    Weights : (n,) array_like, optional
        Positive weights of the observations. If both have labels, they are matched by label.
    VariableWeights : (p,) array_like or 'variance', optional
        Positive weights of the variables, or the inverses of their variances.
    Coeff0, Score0 : (p, k) and (n, k) array_like, optional
        Starting values for 'als'.
    Options : mapping, optional
        MaxIter, TolFun, TolX and Display for 'als'; see `statset`.
    Seed : int or numpy.random.Generator, optional
        Gives 'als' a random start in place of its fixed one.
    nargout : int
        Return this many outputs and skip the rest of the work. 1 gives the bare coeff.

    Returns
    -------
    coeff : (p, k) array
        The components, by descending variance. Each one's largest entry is positive.
    score : (n, k) array
        The observations in that basis; NaN in incomplete rows.
    latent : (k,) array
        The components' variances.
    tsquared : (n,) array
        Hotelling's T², over all components that are not null.
    explained : (k,) array
        latent in percent of its sum.
    mu : (p,) array
        The column means over all present values, or zeros if not centred.

    Notes
    -----
    Differences from MATLAB: integers and booleans are computed as doubles; the first of tied
    largest entries is the positive one; Inf, empty data and data with no complete row are
    errors; tsquared keeps real variables in small units; 'als' is repeatable, and uses shrinkage.

    Examples
    --------
    >>> from matpca import datasets, pca
    >>> coeff, score, latent = pca(datasets.hald(), nargout=3)
    >>> latent.round(4).tolist()
    [517.7969, 67.4964, 12.4054, 0.2372]
    >>> pca(datasets.hald(), "NumComponents", 1, nargout=1).ravel().round(4)
    array([-0.0678, -0.6785,  0.029 ,  0.7309])
    """
    nargout = _validator.validate_nargout(nargout, 6)
    matrix = as_matrix(X, sparse=True)
    spec = read_spec(X, matrix.shape, Centered, Rows, Weights, VariableWeights)
    economy = Economy is True or _validator.validate_flag("Economy", Economy)
    requested_count = _read_component_count(NumComponents, matrix.shape, spec, economy)
    output_column_count = requested_count or matrix.shape[1]
    _check_output_memory(matrix, output_column_count, economy, nargout)
    if Algorithm is not None:
        Algorithm = _validator.validate_choice("Algorithm", Algorithm, ("svd", "eig", "als"))
    imputation_model = None
    if Algorithm == "als":
        als_options = AlsOptions(Coeff0, Score0, Options, Seed)
        decomposition, imputation_model = decompose_by_als(
            matrix, get_labels(X), spec, output_column_count, als_options
        )
    else:
        if not (Coeff0 is Score0 is Options is Seed is None):
            emit_warning(
                "matpca:pca:UnusedOption", "Coeff0, Score0, Options and Seed need Algorithm='als'."
            )
        if Algorithm == "svd" and spec.pairwise:
            emit_warning(
                "matpca:pca:PairwiseNeedsEig", "Rows='pairwise' uses Algorithm='eig', not 'svd'."
            )
        decomposition = compute_decomposition(
            as_blocks(matrix),
            spec._replace(leading_count=output_column_count) if nargout < 3 else spec,
        )
    retained_count = min(output_column_count, len(decomposition.variances))
    if economy and requested_count and retained_count < requested_count:
        _warn_fewer_components(decomposition, requested_count)
    # 'als' returns the variances of only the components that it fitted.
    is_truncated = Algorithm == "als" and (economy or retained_count == output_column_count)
    layout = _OutputLayout(
        get_result_dtype(matrix.dtype),
        retained_count,
        retained_count if economy else output_column_count,
        economy,
        is_truncated,
    )
    if nargout < 4:
        return pack_outputs(
            PcaResult, nargout, *_compute_first_outputs(decomposition, layout, nargout)
        )
    labels = get_labels(X) if nargout == 6 else (None, None)
    result = _compute_result(decomposition, layout, imputation_model, labels)
    return result if nargout == 6 else pack_outputs(PcaResult, nargout, *result)


def read_spec(
    X: Any, shape: tuple[int, int], centred: Any, row_rule: Any, weights: Any, variable_weights: Any
) -> PcaSpec:
    """Validate the options that define the decomposition."""
    unweighted = weights is None and variable_weights is None
    if unweighted and centred is True and isinstance(row_rule, str) and row_rule == "complete":
        return _DEFAULT_SPEC
    centre = _validator.validate_flag("Centered", centred)
    row_rule = _validator.validate_choice("Rows", row_rule, ("complete", "pairwise", "all"))
    remedy = "Rows='all' allows none, so use 'complete' or 'pairwise'" if row_rule == "all" else ""
    if is_unset(weights):
        weights = None
    else:
        weights = as_weights(_validator, "Weights", weights, shape[0], get_row_labels(X))
    scale, name = None, "VariableWeights"
    standardise = isinstance(variable_weights, str)
    if standardise:
        _validator.validate_choice(name, variable_weights, ["variance"])
    elif not is_unset(variable_weights):
        validated_weights = as_weights(
            _validator, name, variable_weights, shape[1], get_column_labels(X), "column"
        )
        scale = np.sqrt(validated_weights)
    return PcaSpec(centre, weights, scale, standardise, row_rule == "pairwise", remedy)


def _read_component_count(
    value: Any, shape: tuple[int, int], spec: PcaSpec, economy: bool
) -> int | None:
    if value is None or is_unset(value):
        return None
    row_count, column_count = shape
    requested_count = _validator.validate_integer("NumComponents", value, 1)
    dof = max(1, row_count - spec.centre)
    if requested_count <= column_count:
        return requested_count
    if economy and dof < column_count:
        raise _validator.make_value_error(
            "NumComponents", value, f"1 to {dof}", f"X has {row_count} rows"
        )
    raise _validator.make_value_error(
        "NumComponents", value, f"1 to {column_count}", f"X has {column_count} columns"
    )


def _warn_fewer_components(decomposition: Decomposition, requested_count: int) -> None:
    emit_warning(
        "matpca:pca:FewerComponents",
        f"NumComponents is {requested_count}, but {decomposition.complete_count} complete rows "
        f"allow {decomposition.dof}; returning {decomposition.dof}.",
    )


def _check_output_memory(matrix: Any, requested_count: int, economy: bool, nargout: int) -> None:
    row_count, column_count = matrix.shape
    if (row_count + column_count) * requested_count < 10**7:
        return
    remedy = "ask for fewer with NumComponents"
    if economy:
        requested_count = min(requested_count, row_count)
    else:
        remedy = "use Economy=True (princomp: 'econ'), or NumComponents"
    check_memory_limit(
        "coeff",
        (column_count, requested_count),
        remedy,
        copy_count=3 if requested_count > row_count else 1,
    )
    if nargout > 1 and not is_dask(matrix):
        check_memory_limit(
            "score",
            (row_count, requested_count),
            remedy,
            copy_count=0.5 if matrix.dtype == "f" else 1,
        )


class _OutputLayout(NamedTuple):
    """The dtype and sizes of the outputs."""

    dtype: np.dtype[Any]
    retained_count: int  # Components in coeff and score.
    output_column_count: int  # Their column count, which is larger without Economy.
    economy: bool = True
    # Whether latent, tsquared and explained use only the retained components.
    is_truncated: bool = False


def _compute_coeff(
    decomposition: Decomposition, layout: _OutputLayout
) -> tuple[Array, Array, Array | None]:
    """Return coeff, the signs of the retained columns, and the signed eigenvectors or None."""
    dtype, retained_count, output_column_count, _, _ = layout
    vectors = compute_eigenvectors(decomposition, retained_count)
    scale = decomposition.scaling.scale
    if output_column_count > retained_count:
        vectors = extend_basis(vectors, output_column_count)
    if scale is not None:
        vectors = vectors / scale[:, None]
    # For wide data the vectors are a new array as large as X, so overwrite them.
    coeff, signs = apply_sign_convention(
        vectors, dtype, out=vectors if decomposition.right_vectors is None else None
    )
    if scale is None and output_column_count == retained_count and coeff.dtype == dtype:
        return coeff, signs, coeff
    return coeff.astype(dtype, copy=False), signs[:retained_count], None


def _compute_variances(decomposition: Decomposition, layout: _OutputLayout) -> tuple[Array, Array]:
    """Return latent and explained."""
    latent, variances = decomposition.latent, decomposition.variances
    if layout.is_truncated:
        latent = latent[: layout.retained_count].copy()
        variances = variances[: layout.retained_count]
    elif not layout.economy and (padding_count := decomposition.blocks.shape[1] - len(latent)):
        latent = np.pad(latent, (0, padding_count))
        variances = np.pad(variances, (0, padding_count))
    if is_single(layout.dtype):
        return latent.astype(np.float32), compute_explained_percent(variances).astype(np.float32)
    return latent, compute_explained_percent(variances)


def _compute_first_outputs(
    decomposition: Decomposition, layout: _OutputLayout, nargout: int
) -> tuple[Any, ...]:
    """Return coeff and, if ``nargout`` is above 1, score and latent."""
    coeff, signs, signed_vectors = _compute_coeff(decomposition, layout)
    if nargout == 1:
        return (coeff,)
    (score,) = compute_scores(
        decomposition, signs, layout.output_column_count, layout.dtype, (), signed_vectors
    )
    return coeff, score, _compute_variances(decomposition, layout)[0]


def _compute_result(
    decomposition: Decomposition,
    layout: _OutputLayout,
    imputation_model: ImputationModel | None,
    labels: tuple[Any, Any],
) -> PcaResult:
    """Compute all six outputs and their metadata."""
    dtype, retained_count, output_column_count, _, is_truncated = layout
    coeff, signs, signed_vectors = _compute_coeff(decomposition, layout)
    latent, explained = _compute_variances(decomposition, layout)
    total_count = len(decomposition.variances)
    tsquared_count = retained_count if is_truncated else total_count
    rank_info = select_tsquared_components(decomposition, dtype, tsquared_count)
    if has_null_components := rank_info.nonnull_mask is not None:
        warn_null_components(rank_info, tsquared_count)
    metrics = [rank_info.compute_metric()] if rank_info.decomposition is decomposition else []
    if has_residuals := retained_count < total_count:
        magnitude = decomposition.scaling.magnitude
        metrics.append((np.arange(total_count) >= retained_count) * magnitude * magnitude)
    score, *distances = compute_scores(
        decomposition, signs, output_column_count, dtype, metrics, signed_vectors
    )
    if rank_info.decomposition is decomposition:
        tsquared = distances[0]
    else:
        metrics = [rank_info.compute_metric()]
        _, tsquared = compute_scores(rank_info.decomposition, _NO_SIGNS, 0, dtype, metrics)
    mu = decomposition.mean.astype(dtype, copy=False)
    result = PcaResult(coeff, score, latent, tsquared, explained, mu)
    result._metadata = FitMetadata(
        variable_scale=decomposition.scaling.scale,
        dof=decomposition.dof,
        has_row_weights=decomposition.spec.weights is not None,
        rank=rank_info.rank if has_null_components else None,
        all_variances=decomposition.latent if has_residuals and is_truncated else None,
        residual_squares=distances[-1] if has_residuals else None,
        imputation_model=imputation_model,
        row_labels=labels[0],
        column_labels=labels[1],
    )
    return result


def compute_leading_outputs(
    decomposition: Decomposition, dtype: np.dtype[Any], component_count: int
) -> tuple[Any, ...]:
    """Return coeff and score of the leading components, and latent."""
    retained_count = min(component_count, len(decomposition.variances))
    layout = _OutputLayout(dtype, retained_count, retained_count)
    return _compute_first_outputs(decomposition, layout, nargout=3)


@bind_matlab_arguments
def fit_without_scores(X: Array, requested_count: int, centred: Any, weights: Any) -> PcaResult:
    """Fit a result with empty score and tsquared, which is sufficient to project new data."""
    matrix = as_matrix(X)
    spec = read_spec(X, matrix.shape, centred, "complete", None, weights)
    decomposition = compute_decomposition(as_blocks(matrix), spec)
    dtype = get_result_dtype(matrix.dtype)
    retained_count = min(requested_count, len(decomposition.variances))
    layout = _OutputLayout(dtype, retained_count, retained_count)
    latent, explained = _compute_variances(decomposition, layout)
    coeff = _compute_coeff(decomposition, layout)[0]
    empty_scores = np.empty((0, retained_count), dtype)
    result = PcaResult(
        coeff, empty_scores, latent, np.empty(0), explained, decomposition.mean.astype(dtype)
    )
    result._metadata = FitMetadata(decomposition.scaling.scale)
    return result
