"""``pca2``: the eigenpairs of uncentred data, as the denoising routines use them."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, get_real_dtype, get_result_dtype
from matpca._calling.memory import check_memory_limit
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import Table, add_result_methods, make_variance_table, pack_outputs
from matpca._kernel.blocks import Blocks
from matpca._kernel.components import compute_eigenvectors, compute_scores
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.gram import compute_column_gram
from matpca._kernel.orthonormal import extend_basis
from matpca._kernel.sources import as_blocks
from matpca._kernel.tridiagonal import compute_signed_eigh
from matpca._kernel.types import Decomposition, PcaSpec
from matpca._rules import apply_sign_convention

_validator = OptionValidator("pca2")

# eig's signs need the full p×p matrix, which is not computed for wider data.
_MAX_WIDE_COLUMNS_FOR_EIG_SIGNS = 1000


@set_public_module
@add_result_methods
class Pca2Result(NamedTuple):
    """The outputs of `pca2`."""

    eigVect: Array
    Score: Array
    lambda_: Array
    sum_ratio: Array
    meanValue: Array

    def _iterate_summary_tables(self) -> Iterator[Table]:
        yield make_variance_table(self.lambda_, 100 * np.diff(self.sum_ratio, prepend=0))


@overload
def pca2(data: Any, *, nargout: Literal[1]) -> Array: ...
@overload
def pca2(data: Any, *, nargout: Literal[2, 3, 4]) -> tuple[Array, ...]: ...
@overload
def pca2(data: Any, *, nargout: Literal[5] = ...) -> Pca2Result: ...
@overload
def pca2(data: Any, *, nargout: int) -> Any: ...
@set_public_module
@bind_matlab_arguments
def pca2(data: Any, *, nargout: int = 5) -> Any:
    """Compute the eigenpairs of dataᵀ·data/(n − 1). The data is not centred.

    Parameters
    ----------
    data : (n, p) array_like
        At least two rows, and no NaN.
    nargout : int

    Returns
    -------
    eigVect : (p, p) array
        By descending eigenvalue, with the signs of MATLAB's `eig`. Wide data of more than
        1,000 columns gets `pca`'s signs.
    Score : (n, p) array
        ``data @ eigVect``.
    lambda_ : (p,) array
        The eigenvalues.
    sum_ratio : (p,) array
        Their cumulative fraction, ending at 1.
    meanValue : (p,) array
        The column means, which do not affect the other outputs.

    Notes
    -----
    Differences from the original: all p pairs are returned, they stay correctly paired when an
    eigenvalue is zero, and no eigenvalue is negative.

    Examples
    --------
    >>> from matpca import datasets, pca2
    >>> pca2(datasets.hald()).sum_ratio.round(4)
    array([0.8665, 0.9822, 0.998 , 1.    ])
    """
    nargout = _validator.validate_nargout(nargout, 5)
    blocks = as_blocks(as_matrix(data, "data"), "data")
    row_count, column_count = blocks.shape
    check_memory_limit(
        "eigVect", (column_count, column_count), "use PCA_Reduce_Dimension or denoise", copy_count=3
    )
    decomposition = decompose_for_denoising(_validator, blocks, centre=False)
    dtype = get_result_dtype(blocks.data.dtype)
    vectors, signs = compute_signed_vectors(decomposition, column_count)
    if nargout == 1:
        return vectors.astype(dtype, copy=False)
    (scores,) = compute_scores(decomposition, signs, column_count, dtype)
    values = np.pad(decomposition.variances, (0, column_count - len(decomposition.variances)))
    cumulative = np.cumsum(values)
    fractions = cumulative / cumulative[-1] if cumulative[-1] > 0 else np.ones(column_count)
    return pack_outputs(
        Pca2Result,
        nargout,
        vectors.astype(dtype, copy=False),
        scores,
        (values * (row_count / (row_count - 1)) * decomposition.unit * decomposition.unit).astype(
            get_real_dtype(dtype)
        ),
        fractions.astype(get_real_dtype(dtype)),
        decomposition.column_means.astype(dtype),
    )


def decompose_for_denoising(
    validator: OptionValidator, blocks: Blocks, centre: bool
) -> Decomposition:
    """Decompose at least two rows, as `pca` does or, if not ``centre``, as `pca2` does."""
    remedy = "" if centre else "uncentred data allows none, so drop or fill that row"
    decomposition = compute_decomposition(
        blocks, PcaSpec(centre, missing_value_remedy=remedy, keep_gram=not centre)
    )
    if decomposition.complete_count < 2:
        raise validator.make_error(
            "TooFewRows",
            f"{blocks.name} has one complete row; pass at least two, one observation per row.",
        )
    return decomposition


def compute_signed_vectors(decomposition: Decomposition, vector_count: int) -> tuple[Array, Array]:
    """Return pca2's first ``vector_count`` vectors, and the signs of those that have scores."""
    blocks, known_count = decomposition.blocks, len(decomposition.variances)
    row_count, column_count = blocks.shape
    vectors = compute_eigenvectors(decomposition, min(known_count, vector_count))
    if vector_count > known_count:
        vectors = extend_basis(vectors, vector_count)
    if column_count > max(row_count, _MAX_WIDE_COLUMNS_FOR_EIG_SIGNS):
        vectors, signs = apply_sign_convention(vectors, blocks.data.dtype)
    else:
        overlaps = np.vecdot(vectors.T, _compute_eig_vectors(decomposition).T[:vector_count])
        signs = np.sign(np.where(overlaps == 0, 1, overlaps))
        vectors = vectors * signs
    return vectors, signs[:known_count]


def _compute_eig_vectors(decomposition: Decomposition) -> Array:
    """Compute the original routine's vectors. They are less accurate, and used only for signs."""
    return compute_signed_eigh(
        compute_column_gram(decomposition) / (decomposition.complete_count - 1)
    )[1][:, ::-1]
