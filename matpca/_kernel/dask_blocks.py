"""A Dask array as a source of row blocks: one task for each chunk."""

import copy
import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from matpca._calling.arrays import Array
from matpca._kernel.blocks import Blocks, OutputSpec, SerialBlocks, Step, Totals, combine_totals
from matpca._kernel.threads import limit_blas_threads

_FAN_IN = 8


@np.errstate(all="ignore")
def _reduce_chunk(
    step: Step, product_width: int, combine: np.ufunc, chunk: Array, *aligned: Any
) -> Totals:
    return SerialBlocks(np.asarray(chunk)).reduce_blocks(
        step, *aligned, product_width=product_width, combine=combine
    )


@np.errstate(all="ignore")
def _map_chunk(
    step: Step, outputs: Sequence[OutputSpec], product_width: int, chunk: Array, *aligned: Any
) -> list[Array]:
    return SerialBlocks(np.asarray(chunk)).map_blocks(
        step, outputs, *aligned, product_width=product_width
    )


def _combine_partial_totals(combine: np.ufunc, *partial_totals: Totals) -> Totals:
    # Not in place: a task that is retried after a worker failure needs unmodified inputs.
    with np.errstate(all="ignore"):
        return combine_totals(partial_totals, combine, in_place=False)


class DaskBlocks(Blocks):
    """Reductions run now, on the active scheduler; row-wise outputs stay lazy."""

    def __init__(self, data: Any, name: str = "X", elements_per_row: int = 0) -> None:
        if data.numblocks[1] > 1:
            # Keeping the row chunks while merging column chunks could put all data in one chunk.
            chunk_row_counts = (
                "auto" if data.chunksize[0] * data.shape[1] > 2**24 else data.chunks[0]
            )
            data = data.rechunk((chunk_row_counts, -1))
        super().__init__(data, name, elements_per_row)

    def _make_tasks(self, function: Step, aligned: Sequence[Array | None]) -> list[tuple[Any, int]]:
        boundaries = itertools.pairwise(np.cumsum((0, *self.data.chunks[0])))
        task = delayed(function, pure=False)
        return [
            (task(chunk, *(a if a is None else a[start:stop] for a in aligned)), int(stop - start))
            for chunk, (start, stop) in zip(self.data.to_delayed()[:, 0], boundaries, strict=True)
            if stop > start
        ]

    def reduce_blocks(
        self, step: Step, *aligned: Array | None, product_width: int = 0, combine: np.ufunc = np.add
    ) -> Totals:
        function = functools.partial(_reduce_chunk, step, product_width, combine)
        partial_totals = [task for task, _ in self._make_tasks(function, aligned)]
        merge = delayed(functools.partial(_combine_partial_totals, combine), pure=False)
        while len(partial_totals) > 1:
            partial_totals = [
                merge(*partial_totals[i : i + _FAN_IN])
                for i in range(0, len(partial_totals), _FAN_IN)
            ]
        # Arrays received over the network may be read-only.
        return tuple(np.array(total) for total in self.gather_outputs(partial_totals)[0])

    def map_blocks(
        self,
        step: Step,
        outputs: Sequence[OutputSpec],
        *aligned: Array | None,
        product_width: int = 0,
    ) -> list[Any]:
        # The step runs lazily, and the caller may modify the arrays that it references before then.
        step = copy.deepcopy(step)
        tasks = self._make_tasks(
            functools.partial(_map_chunk, step, outputs, product_width), aligned
        )
        return [
            da.concatenate(
                [
                    da.from_delayed(
                        operator.getitem(task, index), (block_row_count, *trailing_shape), dtype
                    )
                    for task, block_row_count in tasks
                ]
            )
            for index, (trailing_shape, dtype) in enumerate(outputs)
        ]

    def sample_rows(self) -> Array:
        # Read one chunk only, since reading all would cost a pass. An inaccurate mean is corrected
        # later.
        chunk_row_counts = self.data.chunks[0]
        middle_index = int(
            np.searchsorted(np.cumsum(chunk_row_counts), self.shape[0] // 2, side="right")
        )
        chunk = self.data.blocks[middle_index]
        return np.asarray(chunk[:: max(1, chunk_row_counts[middle_index] // 256) | 1].compute())

    def gather_outputs(self, arrays: Sequence[Any]) -> Sequence[Any]:
        with limit_blas_threads():  # The threaded scheduler already uses every core.
            results: Sequence[Any] = compute(*arrays)
        return results

    def wrap_array(self, array: Array) -> Any:
        return da.from_array(array)
