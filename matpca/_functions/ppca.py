"""MATLAB's ``ppca``."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, as_shaped_array, ensure_real, get_result_dtype
from matpca._calling.errors import emit_warning
from matpca._calling.frames import get_column_labels
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import Table, add_result_methods, make_variance_table, pack_outputs
from matpca._functions.incomplete import (
    PreprocessedData,
    as_local_blocks,
    check_equation_memory,
    compute_present_moments,
    iterate_until_converged,
    preprocess_data,
)
from matpca._functions.pca import compute_leading_outputs
from matpca._functions.statset import IterationOptions, read_iteration_options
from matpca._kernel.blocks import ArrayBlocks
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.imputation import fit_principal_model, fit_shrinkage_model, impute_missing
from matpca._kernel.iterations import iterate_em, orthogonalise_loadings
from matpca._kernel.missing import (
    IncompleteData,
    LowRankModel,
    compute_factors,
)
from matpca._kernel.projection import reconstruct_rows
from matpca._kernel.types import PcaSpec
from matpca._rules import apply_sign_convention

_validator = OptionValidator("ppca")

# Above this ratio of column variances the likelihood may be multimodal, so more starts are tried.
_MULTISTART_VARIANCE_RATIO = 1e3


@set_public_module
class PpcaFit(NamedTuple):
    """The details of a `ppca` fit: MATLAB's struct S."""

    W: Array
    Xexp: Array
    Recon: Array
    v: float
    NumIter: int
    RMSResid: float
    nloglk: float


@set_public_module
@add_result_methods
class PpcaResult(NamedTuple):
    """The outputs of `ppca`."""

    coeff: Array
    score: Array
    pcvar: Array
    mu: Array
    v: float
    S: PpcaFit

    def _compute_explained_percent(self) -> Array:
        """Return percentages of the total variance of the model covariance W·Wᵀ + v·I."""
        signal = np.linalg.svdvals(self.S.W) ** 2
        return np.asarray(100 * (signal + self.v) / (signal.sum() + len(self.coeff) * self.v))

    def _iterate_summary_tables(self) -> Iterator[Table]:
        yield make_variance_table(self.pcvar, self._compute_explained_percent())


class _Solution(NamedTuple):
    """A fit in double precision, before conversion to MATLAB's outputs."""

    coeff: Array
    score: Array
    pcvar: Array
    mean: Array
    noise: float
    loadings: Array
    expected_factors: Array
    iterations: int
    nloglk: float


class _Options(TypedDict, total=False):
    W0: Any
    v0: float | None
    Options: Mapping[str, Any] | None
    Seed: Any


@overload
def ppca(
    Y: Any, K: int, *pairs: Any, nargout: Literal[1], **options: Unpack[_Options]
) -> Array: ...
@overload
def ppca(
    Y: Any, K: int, *pairs: Any, nargout: Literal[2, 3, 4, 5], **options: Unpack[_Options]
) -> tuple[Any, ...]: ...
@overload
def ppca(
    Y: Any, K: int, *pairs: Any, nargout: Literal[6] = ..., **options: Unpack[_Options]
) -> PpcaResult: ...
@overload
def ppca(Y: Any, K: int, *pairs: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments
def ppca(
    Y: Any,
    K: int,
    *pairs: Any,
    W0: Any = None,
    v0: float | None = None,
    Options: Mapping[str, Any] | None = None,
    Seed: Any = None,
    nargout: int = 6,
) -> Any:
    """Fit probabilistic PCA: rows are normal with mean mu and covariance W·Wᵀ + v·I.

    Parameters
    ----------
    Y : (n, p) array_like
        NaN is missing. Every row and column needs at least one value.
    K : int
        The number of components, below min(n, p). A larger one is reduced, with a warning.
    *pairs
        MATLAB's ``'Name', value`` pairs.
    W0 : (p, K) array_like, optional
    v0 : float, optional
        Starting values.
    Options : mapping, optional
        MaxIter, TolFun, TolX and Display; see `statset`.
    Seed : int or numpy.random.Generator, optional
        Gives a random start in place of the fixed one.
    nargout : int

    Returns
    -------
    coeff : (p, K) array
    score : (n, K) array
        Of the data with its missing values imputed.
    pcvar : (K,) array
        The eigenvalues of the scores' covariance.
    mu : (p,) array
    v : float
        The noise variance.
    S : PpcaFit
        W, Xexp (expected factors), Recon (score·coeffᵀ + mu), v, NumIter, RMSResid and nloglk.

    Notes
    -----
    Differences from MATLAB: complete data is solved in closed form, which needs no start and no
    iteration, and the fit is repeatable.

    Examples
    --------
    >>> from matpca import datasets, ppca
    >>> round(ppca(datasets.hald(), 2).v, 4)
    6.3213
    """
    nargout = _validator.validate_nargout(nargout, 6)
    blocks = as_local_blocks(_validator, as_matrix(Y, "Y"), "Y", "ppca")
    ensure_real(blocks.data, "Y")
    column_count, max_count = blocks.shape[1], min(blocks.shape) - 1
    rank = _validator.validate_integer("K", K, 1)
    if max_count == 0:
        raise _validator.make_error("TooSmall", "Y needs at least two rows and two columns.")
    start = None
    if not is_unset(W0):
        start = as_shaped_array(
            _validator, "W0", W0, (column_count, rank), get_column_labels(Y), "column"
        )[:, :max_count]
    noise = None if is_unset(v0) else _validator.validate_positive("v0", v0)
    iteration_options = read_iteration_options(_validator, "Options", Options)
    generator = _validator.make_generator(Seed)
    if rank > max_count:
        emit_warning(
            "matpca:ppca:KTooLarge", f"K is {rank}, but Y allows {max_count}; fitting {max_count}."
        )
        rank = max_count

    moments = compute_present_moments(blocks, PcaSpec())
    if not moments.sum_squares.any():
        raise _validator.make_error("NoVariance", "no column of Y varies; there is nothing to fit.")
    if moments.missing_counts.any():
        preprocessed = preprocess_data(_validator, blocks, PcaSpec(), moments)
        check_equation_memory(column_count, rank)
        seeded_generator = None if Seed is None else generator
        starts = _make_initial_models(blocks, preprocessed, rank, start, noise, seeded_generator)
        solution = _fit_by_em(blocks.data, preprocessed, starts, iteration_options)
    else:
        solution = _fit_closed_form(blocks, rank)
    return _pack_solution(blocks.data, nargout, solution)


def _fit_closed_form(blocks: ArrayBlocks, rank: int) -> _Solution:
    row_count, column_count = blocks.shape
    decomposition = compute_decomposition(blocks, PcaSpec())
    coeff, score, latent = compute_leading_outputs(decomposition, np.dtype(float), rank)
    leading = decomposition.variances[:rank]
    residual_variance = decomposition.variances[rank:].sum()
    noise = max(residual_variance / (column_count - rank), 1e-28 * leading[0])
    leading = np.maximum(leading, noise)
    norms = np.sqrt(leading - noise)
    log_det = np.log(leading).sum() + (column_count - rank) * np.log(noise)
    distances = (row_count - 1) * (
        np.sum(decomposition.variances[:rank] / leading) + residual_variance / noise
    )
    constant = column_count * (np.log(2 * np.pi) + 2 * np.log(decomposition.unit))
    fit = coeff * norms * decomposition.unit, score * (norms / leading / decomposition.unit)
    nloglk = (row_count * (constant + log_det) + distances) / 2
    noise *= decomposition.unit * decomposition.unit
    return _Solution(coeff, score, latent[:rank], decomposition.mean, noise, *fit, 0, nloglk)


def _make_initial_models(
    blocks: ArrayBlocks,
    preprocessed: PreprocessedData,
    rank: int,
    W0: Any,
    v0: float | None,
    generator: Any,
) -> list[LowRankModel]:
    """Return the caller's start, or else the closed-form fit of the shrinkage-imputed data."""
    data, factor = preprocessed.data, preprocessed.factor[0]
    imputed = impute_missing(blocks, preprocessed.to_data_units(fit_shrinkage_model(data)))[0]
    mean, variances = imputed.mean(axis=0), data.compute_variances()
    model = fit_principal_model((imputed - mean) * factor, rank)
    model = model._replace(offset=(mean - preprocessed.shift) * factor)
    if v0 is not None:
        model = model._replace(noise=v0 * factor * factor)

    def make_random_model(generator: Any) -> LowRankModel:
        loadings = generator.standard_normal(model.loadings.shape)
        return model._replace(loadings=loadings * np.sqrt(variances / rank)[:, None])

    if W0 is not None:
        model = model._replace(loadings=W0 * factor)
    elif generator is not None:
        model = make_random_model(generator)
    if not (np.abs(model.loadings).max() < 1e6 and model.noise < 1e12 and model.loadings.any()):
        raise _validator.make_error("BadStart", "W0 and v0 must be nonzero and of about Y's scale.")
    has_similar_variances = (
        variances.max() < _MULTISTART_VARIANCE_RATIO * variances[variances > 0].min()
    )
    if has_similar_variances or not (W0 is v0 is generator is None):
        return [model]
    generator = np.random.default_rng(0)
    return [
        model,
        fit_principal_model(data.values, rank),
        make_random_model(generator),
        make_random_model(generator),
    ]


def _fit_by_em(
    matrix: Array,
    preprocessed: PreprocessedData,
    starts: list[LowRankModel],
    iteration_options: IterationOptions,
) -> _Solution:
    data, factor = preprocessed.data, preprocessed.factor[0]
    best = iterate_until_converged(iterate_em(data, starts[0]), iteration_options)
    for start in starts[1:]:
        fit = iterate_until_converged(
            iterate_em(data, start), iteration_options._replace(Display="off")
        )
        if fit.loss < best.loss - 0.01:  # A smaller difference is the same optimum.
            best = fit
    model, nloglk, iterations, converged = best
    iteration_options.report_termination("ppca", iterations, converged)
    model = orthogonalise_loadings(model)
    nloglk -= data.present.sum() * np.log(factor)
    coeff = apply_sign_convention(
        np.linalg.svd(model.loadings, full_matrices=False)[0], matrix.dtype
    )[0]
    expected_factors = compute_factors(data, model)
    imputed = np.where(
        data.present > 0, data.values - model.offset, expected_factors @ model.loadings.T
    )
    score = imputed @ (coeff / factor)
    pcvar = compute_decomposition(ArrayBlocks(score), PcaSpec()).latent
    mean, noise = preprocessed.shift + model.offset / factor, model.noise / factor / factor
    loadings = model.loadings / factor
    return _Solution(
        coeff, score, pcvar, mean, noise, loadings, expected_factors, iterations, nloglk
    )


def _pack_solution(matrix: Array, nargout: int, solution: _Solution) -> Any:
    dtype = get_result_dtype(matrix.dtype)
    coeff, score, pcvar, mean, noise, loadings, expected_factors, iterations, nloglk = solution
    details = None
    if nargout == 6:
        scores = ArrayBlocks(score, elements_per_row=len(coeff))
        (reconstructed,) = reconstruct_rows(scores, None, coeff, mean, score.dtype)
        magnitude = np.abs(score).max()
        errors = IncompleteData.from_array((matrix - reconstructed) / magnitude)
        rms = magnitude * np.sqrt(np.vdot(errors.values, errors.values) / errors.present.sum())
        arrays = (
            array.astype(dtype, copy=False) for array in (loadings, expected_factors, reconstructed)
        )
        details = PpcaFit._make((*arrays, float(noise), iterations, float(rms), float(nloglk)))
    leading = (array.astype(dtype, copy=False) for array in (coeff, score, pcvar, mean))
    return pack_outputs(PpcaResult, nargout, *leading, float(noise), details)
