"""Components of data whose covariance must be invertible."""

from matpca._calling.options import OptionValidator
from matpca._functions.tsquared import describe_dependence, find_nonnull_components
from matpca._kernel.blocks import Blocks
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.types import Decomposition, PcaSpec


def decompose_full_rank(
    validator: OptionValidator, blocks: Blocks, spec: PcaSpec
) -> tuple[Decomposition, Decomposition]:
    """Return the decomposition, and one that resolves every component, rescaled if necessary."""
    row_count, column_count = blocks.shape
    if row_count > column_count:
        decomposition = compute_decomposition(blocks, spec)
        row_count = decomposition.complete_count
    if row_count <= column_count:
        raise validator.make_error(
            "TooFewRows",
            f"{blocks.name} has {row_count} complete rows and {column_count} columns, so its "
            "covariance is singular; pass more rows than columns, one observation per row.",
        )
    rank_info = find_nonnull_components(decomposition, blocks.data.dtype)
    if rank_info.rank < column_count:
        raise validator.make_error(
            "Singular",
            f"the covariance of {blocks.name} is singular, of rank {rank_info.rank} on "
            f"{column_count} columns. {describe_dependence(rank_info)}; drop one of them.",
        )
    return decomposition, rank_info.decomposition
