"""Locate missing and infinite values."""

import functools
from collections.abc import Callable

import numpy as np

from matpca._calling.arrays import Array, get_working_dtype
from matpca._calling.errors import MatpcaError, format_element_name
from matpca._kernel.blocks import Blocks, Buffers


def _find_first_columns_in_block(
    predicate: Callable[[Array], Array], block: Array, _: Buffers, out: Array
) -> None:
    matches = predicate(block)
    out[:] = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


def _find_first_columns(blocks: Blocks, predicate: Callable[[Array], Array]) -> Array:
    step = functools.partial(_find_first_columns_in_block, predicate)
    return blocks.gather_outputs(blocks.map_blocks(step, [((), np.int32)]))[0]


def _locate_first_element(blocks: Blocks, predicate: Callable[[Array], Array]) -> str:
    first_columns = _find_first_columns(blocks, predicate)
    row = int(np.argmax(first_columns >= 0))
    return format_element_name(blocks.name, row, first_columns[row])


def find_incomplete_rows(loaded: Array) -> Array:
    """Return the indices of the rows of a block that contain a non-finite value."""
    return np.flatnonzero(~np.isfinite(loaded @ np.ones(loaded.shape[1])))


def compute_complete_mask(blocks: Blocks) -> Array:
    """Return a mask of the rows without NaN."""
    return _find_first_columns(blocks, np.isnan) < 0


def _is_infinite_in_double(block: Array) -> Array:
    infinite: Array = np.isinf(block.astype(get_working_dtype(block.dtype)))
    return infinite


def make_infinity_error(blocks: Blocks) -> MatpcaError:
    return MatpcaError(
        "matpca:NotFinite",
        f"{_locate_first_element(blocks, _is_infinite_in_double)} is Inf; replace it with a finite "
        "value, or with NaN to mark it missing.",
    )


def make_missing_value_error(blocks: Blocks, remedy: str) -> MatpcaError:
    return MatpcaError(
        "matpca:MissingValues", f"{_locate_first_element(blocks, np.isnan)} is NaN; {remedy}."
    )
