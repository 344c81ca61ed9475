"""A SciPy sparse matrix as a source of row blocks, densified at most one block at a time."""

from typing import Any

import numpy as np

from matpca._kernel.blocks import BLOCK_ELEMENTS, ArrayBlocks, Blocks


class SparseBlocks(ArrayBlocks):
    """Dense blocks of a sparse matrix."""

    def __init__(self, data: Any, name: str = "X", elements_per_row: int = 0) -> None:
        from scipy.sparse import csr_array

        matrix = csr_array(data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # sum_duplicates would modify the caller's matrix.
            matrix.sum_duplicates()
        super().__init__(matrix, name, elements_per_row)

    def get_single_block(self) -> None:
        return None

    def as_product_source(self) -> Blocks:
        # Missing and infinite values are detected in dense blocks.
        return (
            _UndensifiedBlocks(self.data, self.name) if np.isfinite(self.data.data).all() else self
        )

    def _read_block(self, row_slice: slice) -> Any:
        return self.data[row_slice].toarray()

    def _get_memory_order(self) -> Any:
        return "C"


class _UndensifiedBlocks(SparseBlocks):
    def _read_block(self, row_slice: slice) -> Any:
        return self.data[row_slice]

    def _compute_block_row_count(self, product_width: int) -> int:
        return max(64, BLOCK_ELEMENTS // max(1, product_width))
