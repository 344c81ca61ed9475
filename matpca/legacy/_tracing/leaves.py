"""Flatten a value of either language to its leaves: arrays of numbers or of text."""

import contextlib
import dataclasses
import io
import numbers
import types
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.frames import is_frame, is_pandas
from matpca.legacy._values import OpaqueValue, Table, is_numeric_array

_MAX_DEPTH = 8
_SAMPLE_SIZE = 64
_MAX_LEAF_COUNT = 20_000
_MAX_DENSE_SIZE = 50_000_000
_NON_DATA_TYPES = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type, io.IOBase)
# The attributes of these libraries' objects are internal state, not results.
_OPAQUE_MODULES = ("matplotlib", "mpl_toolkits", "seaborn", "plotly", "logging", "numpy", "h5py")


class Leaf(NamedTuple):
    """An array of numbers or of text, or an `OpaqueValue`.

    Attributes
    ----------
    is_stack : bool
        Whether the first axis runs over the items of a list or cell array.
    position : (int, int), optional
        The index and the length, if the leaf is within an item of a list of unequal items.
    is_view : bool
        Whether it repeats other leaves, as the matrix of a table's columns does.
    """

    value: Any
    is_stack: bool = False
    position: tuple[int, int] | None = None
    is_view: bool = False


type _Leaves = Iterator[tuple[str, Leaf]]


def is_text_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "T"


def flatten_value(value: Any) -> dict[str, Leaf]:
    """Return copies of the leaves of `value` by path, such as ``""``, ``".a"`` or ``".a[0]"``."""
    leaves = {}
    for path, leaf in _iterate_leaves(value, 0):
        leaves[path] = leaf
        if len(leaves) > _MAX_LEAF_COUNT:
            return {"": Leaf(OpaqueValue(f"container of over {_MAX_LEAF_COUNT:,} arrays"))}
    return leaves


def count_bytes(leaves: Mapping[str, Leaf]) -> int:
    return sum(getattr(leaf.value, "nbytes", 0) for leaf in leaves.values())


def _iterate_leaves(value: Any, depth: int) -> _Leaves:
    if value is None or isinstance(value, _NON_DATA_TYPES):
        return
    if isinstance(value, OpaqueValue) or depth > _MAX_DEPTH:
        yield "", Leaf(value if isinstance(value, OpaqueValue) else OpaqueValue("nested container"))
    elif (array := _to_array(value)) is not None:
        yield "", Leaf(array)
    elif isinstance(value, Table) or is_frame(value):
        yield from _iterate_table(value, depth)
    elif (fields := _get_fields(value)) is not None:
        for name, field in fields.items():
            yield from _add_prefix(f".{name}", _iterate_leaves(field, depth + 1))
        if isinstance(value, Mapping) and len(value) > 1:
            yield from _iterate_stacked_view(list(value.values()))
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _add_prefix(f"[{index}]", _iterate_leaves(item, depth + 1))
        yield from _iterate_stacked_view(value)
    elif isinstance(value, np.ndarray):
        yield from _iterate_leaves(value.tolist(), depth + 1)
    elif isinstance(value, Sequence):
        yield from _iterate_list(value, depth)


def _add_prefix(prefix: str, leaves: _Leaves) -> _Leaves:
    return ((prefix + path, leaf) for path, leaf in leaves)


def _to_array(value: Any) -> Any:
    """Copy a number, a text or an array of either. Return None for containers."""
    if isinstance(value, str | PurePath):
        return np.array(str(value).encode(errors="replace").decode(), np.dtypes.StringDType())
    if isinstance(value, numbers.Number | np.bool_):
        array = np.array(value)
        return array if is_numeric_array(array) else np.array(float(value))  # type: ignore[arg-type]
    if isinstance(value, range) or type(value).__module__.partition(".")[0] in ("PIL", "xarray"):
        value = np.asarray(value)
    elif hasattr(value, "toarray") and hasattr(value, "nnz"):
        if np.prod(value.shape, dtype=float) > _MAX_DENSE_SIZE:
            return OpaqueValue(f"sparse matrix of over {_MAX_DENSE_SIZE:,} elements")
        value = value.toarray()
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufcUT":
        return None
    if value.dtype.kind in "UT":
        return value.astype(np.dtypes.StringDType())
    if np.ma.isMA(value):
        value = np.ma.filled(value.astype(np.result_type(value, 1.0)), np.nan)
    return np.array(value)


def _get_fields(value: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a mapping, a record or a plain object."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=False))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if isinstance(value, Sequence) or type(value).__module__.startswith(_OPAQUE_MODULES):
        return None
    attributes = dict(getattr(value, "__dict__", {}))
    if dataclasses.is_dataclass(value):
        attributes |= {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value)}
    return {name: item for name, item in attributes.items() if name[:1] != "_"} or None


def _stack_items(items: Sequence[Any]) -> Any:
    """Stack numbers, texts, or arrays of one shape. Return None for other items."""
    if all(type(item) in (float, int, bool, np.float64, np.int64) for item in items):
        return _to_array(np.array(items))
    arrays = []
    for item in items:
        if is_pandas(item):
            item = item.to_numpy()
        array = _stack_items(item) if isinstance(item, list | tuple) else _to_array(item)
        if not isinstance(array, np.ndarray):
            return None
        arrays.append(array.squeeze())
    is_uniform = len({(array.shape, is_text_array(array)) for array in arrays}) == 1
    return np.stack(arrays) if is_uniform else None


def _iterate_stacked_view(items: Sequence[Any]) -> _Leaves:
    with contextlib.suppress(RecursionError):
        if (stack := _stack_items(items)) is not None:
            yield "", Leaf(stack, is_view=True)


def _iterate_list(items: Sequence[Any], depth: int) -> _Leaves:
    stack = _stack_items(items)
    if stack is not None:
        yield "", Leaf(stack, is_stack=True)
    # A list of records is flattened like a record of lists.
    records = [dict(enumerate(item)) if type(item) is tuple else item for item in items]
    if (records and all(isinstance(record, Mapping) for record in records[:1])) or stack is None:
        fields = [None if is_frame(record) else _get_fields(record) for record in records]
        if fields[0] and all(other and other.keys() == fields[0].keys() for other in fields):
            for name in fields[0]:
                column = [record[name] for record in fields if record]
                yield from _add_prefix(f".{name}", _iterate_leaves(column, depth + 1))
            return
    for index, item in enumerate(items if stack is None else ()):
        for path, leaf in _iterate_leaves(item, depth + 1):
            yield f"[{index}]{path}", leaf._replace(position=leaf.position or (index, len(items)))


def _iterate_table(table: Any, depth: int) -> _Leaves:
    """Yield the columns, the row labels, and the matrix of the numeric columns."""
    if is_pandas(table):
        for path, leaf in _iterate_leaves(table.index.to_list(), depth + 1):
            yield f".index{path}", leaf._replace(is_stack=False, is_view=True)
    if not isinstance(table, Table) and not hasattr(table, "columns"):
        yield from _iterate_leaves(table.to_list(), depth + 1)
        return
    numeric_columns = []
    for name in table if isinstance(table, Table) else table.columns:
        column = table[name] if isinstance(table, Table) else np.asarray(table[name])
        for path, leaf in _iterate_leaves(column, depth + 1):
            yield f".{name}{path}", leaf._replace(is_stack=False)
            if not path and is_numeric_array(leaf.value):
                numeric_columns.append(leaf.value)
    if numeric_columns and all(column.ndim <= 2 for column in numeric_columns):
        yield "", Leaf(np.column_stack(numeric_columns), is_view=True)


class ArrayInterner:
    """Maps equal arrays to one object, so that they take memory once and compare by identity."""

    def __init__(self) -> None:
        self._arrays_by_key: dict[Any, list[Any]] = {}
        self.byte_count = 0

    def intern_array(self, array: Any) -> Any:
        if not isinstance(array, np.ndarray):
            return array
        sample = array.flat[:: array.size // _SAMPLE_SIZE + 1]
        is_text = is_text_array(array)
        key = (array.shape, array.dtype, tuple(sample.tolist()) if is_text else sample.tobytes())
        bucket = self._arrays_by_key.setdefault(key, [])
        for other in bucket[-_SAMPLE_SIZE:]:
            if other is array or np.array_equal(other, array, equal_nan=not is_text):
                return other
        bucket.append(array)
        self.byte_count += array.nbytes
        return array
