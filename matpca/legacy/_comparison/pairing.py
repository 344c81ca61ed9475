"""Take values apart into arrays and text, and find each part's partner in the port."""

import keyword
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from matpca._calling.memory import check_memory_limit
from matpca.legacy._values import Table, is_numeric_array, make_valid_name

_STEP = re.compile(r"\.(?P<field>[^.({\[]+)|[({](?P<from_one>\d+)[)}]|\[(?P<from_zero>\d+)\]")


class Absent:
    """The port has no such name."""


class Unfit:
    """The port has the name, but for a value without this part."""


def root_of(name: str) -> str:
    """The ``s`` of ``s.a{2}``."""
    return re.split(r"[.({\[]", name)[0]


def is_within(name: str, outer: str) -> bool:
    return name == outer or name.startswith((f"{outer}.", f"{outer}(", f"{outer}{{"))


def python_names(name: str) -> list[str]:
    """What a port calls a variable or field: ``lambda`` has to be ``lambda_`` there."""
    return [name, f"{name}_"] if keyword.iskeyword(name) else [name]


def parts_of(name: str, octave_value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays, texts and lists of texts in a value, under MATLAB's expressions for them."""
    if isinstance(octave_value, Table):
        yield name, numbers_in(octave_value)
    elif isinstance(octave_value, dict):
        for field, value in octave_value.items():
            yield from parts_of(f"{name}.{field}", value)
    elif hasattr(octave_value, "toarray"):
        check_memory_limit(name, octave_value.shape, "ignore it", copy_count=8)
        yield name, octave_value.toarray()
    elif not isinstance(octave_value, np.ndarray) or is_numeric_array(octave_value):
        yield name, octave_value
    elif all(isinstance(item, str) for item in octave_value.flat):
        yield (
            name,
            [
                item.rstrip() if octave_value.dtype.kind == "U" else item
                for item in octave_value.flat
            ],
        )
    else:
        yield name, Length(octave_value.size)
        # Row by row, as nested lists would hold them.
        for number, item in enumerate(octave_value.flat, 1):
            if octave_value.dtype.names:
                fields = dict(zip(octave_value.dtype.names, item.item(), strict=True))
                yield from parts_of(f"{name}({number})", fields)
            else:
                yield from parts_of(f"{name}{{{number}}}", item)


class Length(int):
    """The number of items in a cell array or a struct array."""


def numbers_in(table: Table) -> Any:
    """A table's columns of numbers, side by side."""
    numeric = [column for column in table.values() if is_numeric_array(column)]
    return np.column_stack(numeric) if numeric else np.zeros((0, 0))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def items_of(value: Any, count: int | None) -> list[Any] | None:
    """A port's sequence as a list, flattened by one level if that gives it ``count`` items."""
    if not _is_sequence(value):
        return None
    items = list(value)
    if len(items) != count and all(map(_is_sequence, items)):
        flat = [part for item in items for part in item]
        return flat if len(flat) == count else items
    return items


def look_up(values: Mapping[str, Any], name: str, lengths: Mapping[str, int]) -> Any:
    """The part of a port's variable that an expression names; or `Absent`, or `Unfit`.

    ``lengths`` are those of the script's cell arrays, by their names in the port.
    """
    if name in values:
        return values[name]
    root = root_of(name)
    value = next((values[key] for key in python_names(root) if key in values), Absent)
    for step in _STEP.finditer(name, len(root)):
        if value is Absent:
            break
        if step["field"]:
            if not isinstance(value, dict):
                return Unfit
            fields = {make_valid_name(key): field for key, field in value.items()} | value
            value = next((fields[k] for k in python_names(step["field"]) if k in fields), Absent)
        else:
            index = int(step["from_one"]) - 1 if step["from_one"] else int(step["from_zero"])
            value = _item(value, index, lengths.get(name[: step.start()]))
            if value is Unfit:
                break
    return value


def _item(sequence: Any, index: int, count: int | None) -> Any:
    if _is_sequence(sequence):
        items = sequence if count in (None, len(sequence)) else items_of(sequence, count) or []
        if 0 <= index < len(items):
            return (
                np.asarray(items[index]) if isinstance(items[index], np.generic) else items[index]
            )
    return Unfit
