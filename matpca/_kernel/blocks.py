"""Sources of row blocks. The rest of the kernel maps over blocks and sums small matrices."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from matpca._calling.arrays import Array, get_working_dtype
from matpca._calling.progress import observer
from matpca._kernel.threads import (
    PartitionPlan,
    configure_blas_threads,
    run_as_worker,
    run_partitions,
)

# 2 MB of doubles: a block stays in cache between its subtraction and its product. Smaller blocks
# increase Python's overhead, which threads cannot parallelise.
BLOCK_ELEMENTS = 2**18

type Step = Callable[..., Any]
type Totals = tuple[Any, ...]
type OutputSpec = tuple[tuple[int, ...], DTypeLike]


# NumPy restarts its inner loop for each row, so short rows are merged to about this length.
_MERGED_ROW_LENGTH = 1024


def broadcast_row(operation: np.ufunc, block: Array, row: Array, out: Array | None = None) -> Array:
    """Compute ``operation(block, row, out=out)``, without the overhead of short rows."""
    should_merge = block.size >= 8 * _MERGED_ROW_LENGTH and len(row) <= 128
    if not (should_merge and block.flags.c_contiguous and (out is None or out.flags.c_contiguous)):
        result: Array = operation(block, row, out)
        return result
    if out is None:
        out = np.empty(block.shape, np.result_type(block, row))
    rows_per_group = _MERGED_ROW_LENGTH // len(row)
    merged_row_count = len(block) // rows_per_group * rows_per_group
    merged_row = np.empty((rows_per_group, len(row)), row.dtype)
    merged_row[:] = row
    shape = merged_row_count // rows_per_group, merged_row.size
    operation(
        block[:merged_row_count].reshape(shape),
        merged_row.ravel(),
        out=out[:merged_row_count].reshape(shape),
    )
    operation(block[merged_row_count:], row, out=out[merged_row_count:])
    return out


class Buffers:
    """One worker's scratch arrays for one pass. Reusing them avoids a page fault per 4 kB."""

    def __init__(self, order: Any = "C") -> None:
        self.order = order
        self._buffers: dict[str, Array] = {}

    def get_array(self, name: str, shape: tuple[int, int], dtype: DTypeLike) -> Array:
        """Return an uninitialised array that reuses the buffer called ``name``."""
        size = shape[0] * shape[1]
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = np.empty(size, dtype)
        return self._buffers[name][:size].reshape(shape, order=self.order)

    def multiply_matrices(self, left: Array, right: Array, name: str = "product") -> Array:
        out = self.get_array(name, (len(left), right.shape[1]), np.result_type(left, right))
        np.matmul(left, right, out=out)
        return out


class Blocks(ABC):
    """A matrix that is read one block of rows at a time.

    A step is called as ``step(block, buffers, *aligned)``, where each aligned array that is not
    None is sliced to the block's rows. ``product_width`` is the column count of the matrix that the
    step multiplies a block by; wider products need blocks with more rows.
    """

    def __init__(self, data: Any, name: str = "X", elements_per_row: int = 0) -> None:
        """Wrap ``data``. ``elements_per_row`` is the steps' memory per row, if above one row."""
        self.data = data
        self.name = name
        self.shape: tuple[int, int] = data.shape
        self.elements_per_row = elements_per_row

    @property
    def working_dtype(self) -> np.dtype[Any]:
        return get_working_dtype(self.data.dtype)

    @abstractmethod
    def reduce_blocks(
        self, step: Step, *aligned: Array | None, product_width: int = 0, combine: np.ufunc = np.add
    ) -> Totals:
        """Combine the tuples that ``step`` returns, always in the same order."""

    @abstractmethod
    def map_blocks(
        self,
        step: Step,
        outputs: Sequence[OutputSpec],
        *aligned: Array | None,
        product_width: int = 0,
    ) -> list[Any]:
        """Compute row-wise outputs. ``step`` receives their blocks after the aligned arrays."""

    @abstractmethod
    def sample_rows(self) -> Array:
        """Return a few rows, for a provisional mean."""

    def get_single_block(self) -> Array | None:
        """Return the data if it is in memory and small enough to copy, otherwise None."""
        return None

    def as_product_source(self) -> Blocks:
        """Return the same rows for a step that only multiplies them, so blocks may be sparse."""
        return self

    def gather_outputs(self, arrays: Sequence[Any]) -> Sequence[Array]:
        """Convert outputs of ``map_blocks`` to NumPy arrays."""
        return arrays

    def wrap_array(self, array: Array) -> Any:
        """Convert a row-wise NumPy array to the array type that ``map_blocks`` returns."""
        return array

    def transpose(self) -> Blocks:
        return type(self)(self.data.T, self.name)


def combine_totals(
    partial_totals: Iterable[Totals], combine: np.ufunc, in_place: bool = True
) -> Totals:
    def combine_pair(first: Totals, second: Totals) -> Totals:
        return tuple(
            combine(a, b, out=a if in_place and isinstance(a, np.ndarray) else None)
            for a, b in zip(first, second, strict=True)
        )

    return functools.reduce(combine_pair, partial_totals)


class ArrayBlocks(Blocks):
    """Blocks of a NumPy array or a memory map, partitioned among threads."""

    def get_single_block(self) -> Array | None:
        # Up to two blocks, because starting threads would cost more than it saves.
        return np.asarray(self.data) if self.data.size <= 2 * BLOCK_ELEMENTS else None

    def reduce_blocks(
        self, step: Step, *aligned: Array | None, product_width: int = 0, combine: np.ufunc = np.add
    ) -> Totals:
        block_row_count = self._compute_block_row_count(product_width)
        if block_row_count >= self.shape[0] > 0:
            block = self._read_block(slice(None))
            return step(block, Buffers(self._get_memory_order()), *aligned) or ()
        run = functools.partial(self._run_partition, step, aligned, combine, block_row_count)
        return self._run_pass(run, -(-self.shape[0] // block_row_count), product_width, combine)

    def map_blocks(
        self,
        step: Step,
        outputs: Sequence[OutputSpec],
        *aligned: Array | None,
        product_width: int = 0,
    ) -> list[Any]:
        order = self._get_memory_order()
        results = [
            np.empty((self.shape[0], *trailing_shape), dtype, order)
            for trailing_shape, dtype in outputs
        ]
        self.reduce_blocks(step, *aligned, *results, product_width=product_width)
        return results

    def sample_rows(self) -> Array:
        sample: Array = self._read_block(slice(None, None, max(16, self.shape[0] // 256) | 1))
        return sample

    def _read_block(self, row_slice: slice) -> Any:
        return self.data[row_slice]

    def _compute_block_row_count(self, product_width: int) -> int:
        # BLAS repacks the other operand for each block, so wide products need blocks that exceed
        # the cache.
        product_row_count = product_width and min(
            4 * product_width, max(1024, 4 * BLOCK_ELEMENTS // product_width)
        )
        return max(
            1, BLOCK_ELEMENTS // max(1, self.elements_per_row, self.shape[1]), product_row_count
        )

    def _get_memory_order(self) -> Any:
        row_stride, column_stride = self.data.strides
        return "F" if self.shape[1] > 1 and abs(row_stride) < abs(column_stride) else "C"

    def _run_pass(
        self, run: Step, block_count: int, product_width: int, combine: np.ufunc
    ) -> Totals:
        with contextlib.ExitStack() as stack:
            progress_observer = observer.get()
            report_progress = (
                stack.enter_context(progress_observer(self.shape[0])) if progress_observer else None
            )
            partition_count, is_parallel = stack.enter_context(
                configure_blas_threads(product_width)
            )
            plan = PartitionPlan(min(partition_count, block_count), is_parallel)
            partial_totals = run_partitions(
                functools.partial(run, plan.partition_count, report_progress), plan
            )
        return combine_totals(partial_totals, combine)

    @np.errstate(all="ignore")  # A new thread does not inherit the caller's setting.
    def _run_partition(
        self,
        step: Step,
        aligned: Sequence[Array | None],
        combine: np.ufunc,
        block_row_count: int,
        partition_count: int = 1,
        report_progress: Callable[[int], object] | None = None,
        partition_index: int = 0,
        stop_event: threading.Event | None = None,
    ) -> Totals:
        first_row, end_row = (
            self.shape[0] * boundary // partition_count
            for boundary in (partition_index, partition_index + 1)
        )
        buffers = Buffers(self._get_memory_order())
        totals: Totals | None = None
        for start in range(first_row, end_row, block_row_count):
            if stop_event and stop_event.is_set():
                break
            row_slice = slice(start, min(start + block_row_count, end_row))
            aligned_blocks = [None if array is None else array[row_slice] for array in aligned]
            block_totals = step(self._read_block(row_slice), buffers, *aligned_blocks) or ()
            totals = (
                block_totals if totals is None else combine_totals((totals, block_totals), combine)
            )
            del block_totals  # It may be p×p, and the next block allocates another.
            if report_progress:
                report_progress(row_slice.stop - start)
        return totals or ()


class OneBlock(ArrayBlocks):
    """An array that is read as a single block."""

    def get_single_block(self) -> Array:
        return np.asarray(self.data)

    def _compute_block_row_count(self, product_width: int) -> int:
        return self.shape[0]


class SerialBlocks(ArrayBlocks):
    """Blocks of an array that is itself one task of a parallel pass."""

    def _run_pass(
        self, run: Step, block_count: int, product_width: int, combine: np.ufunc
    ) -> Totals:
        totals: Totals = run_as_worker(run)
        return totals
