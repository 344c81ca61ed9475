"""The denoising routines: keep the leading components, and drop the rest as noise."""

from typing import Any, Literal, NamedTuple, overload

from matpca._calling.arrays import Array, as_matrix, get_result_dtype
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.pca import compute_leading_outputs
from matpca._functions.pca2 import compute_signed_vectors, decompose_for_denoising
from matpca._kernel.components import compute_reconstruction, compute_scores
from matpca._kernel.sources import as_blocks
from matpca._rules import count_components_to_reach


@set_public_module
@add_result_methods
class ReduceResult(NamedTuple):
    """The outputs of `PCA_Reduce_Dimension`."""

    TransData: Array
    Principal_Componentvec: Array
    mean: Array


def _validate_centring_flag(validator: OptionValidator, flag: Any) -> bool:
    return validator.validate_binary_flag(
        "flag", flag, "1 (centred, by pca) or 0 (not centred, by pca2)"
    )


@overload
def PCA_Reduce_Dimension(
    data: Any, threshold: float, flag: int, *, nargout: Literal[1]
) -> Array: ...
@overload
def PCA_Reduce_Dimension(
    data: Any, threshold: float, flag: int, *, nargout: Literal[2]
) -> tuple[Array, ...]: ...
@overload
def PCA_Reduce_Dimension(
    data: Any, threshold: float, flag: int, *, nargout: Literal[3] = ...
) -> ReduceResult: ...
@overload
def PCA_Reduce_Dimension(data: Any, threshold: float, flag: int, *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def PCA_Reduce_Dimension(data: Any, threshold: float, flag: int, *, nargout: int = 3) -> Any:
    """Project onto the fewest leading components that reach a percentage of the variance.

    Parameters
    ----------
    data : (n, p) array_like
    threshold : float
        In percent, from 0 to 100. At least one component is kept, and at 100 all are.
    flag : {0, 1}
        1 takes the components from `pca`, and 0 from `pca2`, which does not centre.
    nargout : int

    Returns
    -------
    TransData : (n, k) array
    Principal_Componentvec : (p, k) array
    mean : (p,) array
        The column means, under either flag.

    Examples
    --------
    >>> from matpca import PCA_Reduce_Dimension, datasets
    >>> PCA_Reduce_Dimension(datasets.hald(), 95, 1).TransData.shape
    (13, 2)
    """
    validator = OptionValidator("PCA_Reduce_Dimension")
    nargout = validator.validate_nargout(nargout, 3)
    percent = validator.validate_percent("threshold", threshold, allow_below_one=True)
    centre = _validate_centring_flag(validator, flag)
    blocks = as_blocks(as_matrix(data, "data"), "data")
    column_count, dtype = blocks.shape[1], get_result_dtype(blocks.data.dtype)
    needs_full_basis = percent == 100 and not centre
    if needs_full_basis:
        check_memory_limit(
            "the vectors", (column_count, column_count), "use a threshold below 100", copy_count=3
        )
    decomposition = decompose_for_denoising(validator, blocks, centre)
    component_count = (
        column_count
        if needs_full_basis
        else count_components_to_reach(decomposition.variances, percent)
    )
    if centre:
        vectors, scores, _ = compute_leading_outputs(decomposition, dtype, component_count)
    else:
        vectors, signs = compute_signed_vectors(decomposition, component_count)
        (scores,) = compute_scores(decomposition, signs, component_count, dtype)
    mean = decomposition.column_means.astype(dtype)
    return pack_outputs(ReduceResult, nargout, scores, vectors.astype(dtype, copy=False), mean)


@set_public_module
@bind_matlab_arguments
def PCA_Filter_Noise(RawData: Any, th: float, flag: int) -> Array:
    """Return ``TransData @ Principal_Componentvec.T`` from `PCA_Reduce_Dimension`.

    Parameters
    ----------
    RawData : (n, p) array_like
    th : float
        The percentage of the variance to keep.
    flag : {0, 1}
        With 1 the data is centred, and the result stays centred. `denoise` restores the mean.

    Returns
    -------
    (n, p) array

    Examples
    --------
    >>> from matpca import PCA_Filter_Noise
    >>> PCA_Filter_Noise([[1, 0], [2, 0], [3, 0]], 95, 0)
    array([[1., 0.],
           [2., 0.],
           [3., 0.]])
    """
    validator = OptionValidator("PCA_Filter_Noise")
    percent = validator.validate_percent("th", th, allow_below_one=True)
    centre = _validate_centring_flag(validator, flag)
    decomposition = decompose_for_denoising(
        validator, as_blocks(as_matrix(RawData, "RawData"), "RawData"), centre
    )
    retained_count = count_components_to_reach(decomposition.variances, percent)
    filtered: Array = compute_reconstruction(decomposition, retained_count, with_mean=False)[0]
    return filtered


@set_public_module
@bind_matlab_arguments
def denoise(
    X: Any,
    th: float | None = None,
    Centered: bool | str = True,
    *,
    NumComponents: int | None = None,
) -> Array:
    """Reconstruct X from the leading components that explain ``th`` percent of the variance.

    Parameters
    ----------
    X : (n, p) array_like
        One observation per row. A Dask array gives a lazy result.
    th : float, optional
        A percentage from 1 to 100; 95 by default.
    Centered : bool
        Whether the mean is subtracted before the decomposition and restored after it.
    NumComponents : int, optional
        Keep this many components, in place of ``th``.

    Returns
    -------
    (n, p) array
        Rows that have a NaN are returned as NaN; without centring they are an error.

    Examples
    --------
    >>> from matpca import datasets, denoise
    >>> denoise(datasets.hald())[0].round(1)
    array([ 9.4, 23.3,  7.6, 57.7])
    """
    denoised: Array = denoise_and_count(X, th, Centered, NumComponents)[0]
    return denoised


@bind_matlab_arguments
def denoise_and_count(
    X: Any, th: float | None, Centered: bool | str, NumComponents: int | None = None
) -> tuple[Any, int, Array]:
    """Return the denoised data, the number of components kept, and all relative variances."""
    validator = OptionValidator("denoise")
    if not (is_unset(th) or is_unset(NumComponents)):
        raise validator.make_error(
            "RepeatedOption", "th= and NumComponents= are both given; give one."
        )
    percent = 95 if is_unset(th) else validator.validate_percent("th", th)
    centre, blocks = validator.validate_flag("Centered", Centered), as_blocks(as_matrix(X))
    retained_count, max_count = None, max(1, min(blocks.shape[0] - centre, blocks.shape[1]))
    if not is_unset(NumComponents):
        retained_count = validator.validate_integer(
            "NumComponents", NumComponents, 1, max_count, f"X has {max_count} components"
        )
    decomposition = decompose_for_denoising(validator, blocks, centre)
    retained_count = min(
        retained_count or count_components_to_reach(decomposition.variances, percent),
        len(decomposition.variances),
    )
    return (
        compute_reconstruction(decomposition, retained_count, with_mean=centre)[0],
        retained_count,
        decomposition.variances,
    )
