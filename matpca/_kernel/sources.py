"""Select the source of row blocks for an input type."""

from typing import Any

import numpy as np

from matpca._calling.arrays import is_sparse
from matpca._kernel.blocks import ArrayBlocks, Blocks
from matpca._kernel.sparse_blocks import SparseBlocks


def as_blocks(matrix: Any, name: str = "X", elements_per_row: int = 0) -> Blocks:
    if isinstance(matrix, np.ndarray):
        return ArrayBlocks(matrix, name, elements_per_row)
    if is_sparse(matrix):
        return SparseBlocks(matrix, name, elements_per_row)
    from matpca._kernel.dask_blocks import DaskBlocks

    return DaskBlocks(matrix, name, elements_per_row)
