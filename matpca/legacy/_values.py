"""Convert values between Octave and Python.

The intermediate form, an *Octave value*, follows MATLAB's data model: an array has at least two
dimensions, a cell array is an object array, a struct is a dict, a struct array is a record array,
and a char row vector is a ``str``.
"""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from matpca._functions.registry import get_fields, to_matlab_value
from matpca.legacy._errors import make_legacy_error

_MATLAB_CLASS_BY_DTYPE = {
    "float64": "double",
    "float32": "single",
    "bool": "logical",
    "object": "cell",
}
_MATLAB_CLASS_BY_DTYPE |= {"complex128": "double", "complex64": "single"}


@dataclass(frozen=True)
class OpaqueValue:
    """A value that cannot be serialized, such as a function handle."""

    matlab_class: str


class Struct(dict[str, Any]):
    """A MATLAB struct: a dict whose fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Table(Struct):
    """A MATLAB table: its variables by name."""

    def as_matrix(self) -> Any:
        """Concatenate the columns, or return None if one is not numeric."""
        is_numeric = bool(self) and all(map(is_numeric_array, self.values()))
        return np.column_stack(list(self.values())) if is_numeric else None


def is_numeric_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def make_cell_row(items: Sequence[Any]) -> Any:
    return np.fromiter(items, object, len(items)).reshape(1, len(items))


def make_cell_matrix(rows: Sequence[Sequence[Any]], column_count: int = 0) -> Any:
    return (
        np.vstack([make_cell_row(row) for row in rows])
        if rows
        else np.empty((0, column_count), object)
    )


def map_elements(convert: Callable[[Any], Any], value: Any) -> Any:
    """Apply `convert` to each field or cell of `value`. Return other types unchanged."""
    if isinstance(value, dict):
        return type(value)({name: convert(field) for name, field in value.items()})
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        records = np.empty(value.shape, value.dtype)
        for name in value.dtype.names:
            records[name] = map_elements(convert, value[name])
        return records
    if value.dtype == object:
        return make_cell_row([convert(item) for item in value.flat]).reshape(value.shape)
    return value


def unpack_value(loaded: Any) -> Any:
    """Convert the output of ``matpca_pack_value``, as loaded by SciPy, to an Octave value."""
    if not isinstance(loaded, np.ndarray):
        return loaded
    if loaded.dtype.kind == "U":
        return _join_char_rows([str(row) for row in loaded.flat])
    if loaded.dtype == object and loaded.size == 1 and loaded.item() is None:
        return Struct()
    if not loaded.dtype.names or loaded.size != 1:
        return map_elements(unpack_value, loaded)
    fields = Struct({name: unpack_value(loaded[name].item()) for name in loaded.dtype.names})
    if "matpca_text" in fields:
        return _join_char_rows([_decode_text(row.tobytes()) for row in fields["matpca_text"]])
    if "matpca_is_number" in fields:
        return _unpack_large_cell(fields)
    if "matpca_opaque" in fields:
        return OpaqueValue(fields["matpca_opaque"])
    if "matpca_names" in fields:
        return Table(zip(fields["matpca_names"].flat, fields["matpca_columns"].flat, strict=True))
    if "matpca_real" in fields:
        return make_complex(fields["matpca_real"], fields["matpca_imag"])
    return fields


def _unpack_large_cell(packed: Struct) -> Any:
    """Rebuild a cell array from its numbers, strings and other cells, each in column order."""
    is_number, is_text = packed.matpca_is_number.T, packed.is_text.T
    cells = np.empty(is_text.shape, object)
    cells[is_number] = make_cell_row(list(packed.numbers.reshape(-1, 1, 1)))[0]
    text_bytes, end_offsets = packed.bytes.tobytes(), np.cumsum(packed.lengths, dtype=int).tolist()
    texts = [
        _decode_text(text_bytes[start:end]) for start, end in itertools.pairwise([0, *end_offsets])
    ]
    cells[is_text] = make_cell_row(texts)[0]
    cells[~is_number & ~is_text] = packed.rest.ravel()
    return cells.T


def _pack_large_cell(cells: Any) -> dict[str, Any] | None:
    """Pack a cell array of floats and strings into vectors, or return None for other types."""
    items = cells.ravel(order="F").tolist()
    texts = [_encode_text(item) for item in items if isinstance(item, str)]
    numbers = [item for item in items if isinstance(item, float)]
    if len(texts) + len(numbers) < len(items):
        return None
    is_text = np.reshape([isinstance(item, str) for item in items], cells.shape, order="F")
    return {
        "matpca_is_number": ~is_text,
        "is_text": is_text,
        "numbers": np.array(numbers),
        "bytes": np.frombuffer(b"".join(texts), np.uint8),
        "lengths": np.array([len(text) for text in texts], float),
    }


def _decode_text(char_bytes: bytes) -> str:
    # A char array holds arbitrary bytes. On Windows, os.fsdecode rejects those that are not UTF-8.
    return char_bytes.decode("utf-8", "surrogateescape")


def _encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _join_char_rows(rows: list[str]) -> Any:
    return np.array(rows) if len(rows) > 1 else "".join(rows)


def make_complex(real: Any, imaginary: Any) -> Any:
    if not isinstance(real, np.ndarray):
        return real + 1j * imaginary
    combined = real.astype(np.result_type(real, np.complex64))
    combined.imag = imaginary  # Multiplying by 1j would turn Inf into NaN.
    return combined


class Packer:
    """Converts Octave values to a form that SciPy saves and ``matpca_unpack_value`` restores."""

    needs_unpacking = False

    def pack(self, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str) and not value.isascii():
            self.needs_unpacking = True
            return {"matpca_text": np.frombuffer(_encode_text(value), np.uint8)[None]}
        is_large = isinstance(value, np.ndarray) and value.dtype == object and value.size > 100
        if is_large and (packed := _pack_large_cell(value)) is not None:
            self.needs_unpacking = True
            return packed
        return map_elements(self.pack, value)


def to_mat_value(octave_value: Any) -> Any:
    """Convert an Octave value for `write_mat`. An `OpaqueValue` becomes ``[]``."""
    if isinstance(octave_value, OpaqueValue):
        return np.zeros((0, 0))
    if isinstance(octave_value, str):
        return _encode_text(octave_value).decode("utf-8", "replace")
    if isinstance(octave_value, Table):
        octave_value = {make_valid_name(name): column for name, column in octave_value.items()}
    return map_elements(
        to_mat_value, dict(octave_value) if isinstance(octave_value, dict) else octave_value
    )


def make_valid_name(text: str) -> str:
    """Convert `text` to an identifier, as ``matlab.lang.makeValidName`` does."""
    first, *rest = text.split() or [""]
    combined = first + "".join(word[0].upper() + word[1:] for word in rest)
    name = "".join(c if c.isascii() and c.isalnum() else "_" for c in combined)
    return (name if name[:1].isalpha() else f"x{name}")[:63]


def to_python(octave_value: Any) -> Any:
    """Convert an Octave value to NumPy scalars, 1-D vectors, lists and structs."""
    if isinstance(octave_value, dict):
        return map_elements(to_python, octave_value)
    if not isinstance(octave_value, np.ndarray):
        return octave_value
    if octave_value.ndim == 2 and 1 in octave_value.shape:
        octave_value = octave_value.reshape(-1)
    if octave_value.dtype.names:
        names = octave_value.dtype.names
        structs = [
            Struct(zip(names, record, strict=True)) for record in octave_value.ravel().tolist()
        ]
        octave_value = make_cell_row(structs).reshape(octave_value.shape)
    if is_numeric_array(octave_value):
        return octave_value[0] if octave_value.shape == (1,) else octave_value
    return map_elements(to_python, octave_value).tolist()


def from_python(value: Any) -> Any:
    """Convert an argument to an Octave value. Vectors become columns, and int64 double."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if value is None or hasattr(value, "toarray"):
        return to_matlab_value(None) if value is None else value
    fields = value if isinstance(value, Mapping) else get_fields(value)
    if fields is not None:
        return {str(name): from_python(field) for name, field in fields.items()}
    try:
        array = np.asarray(np.ma.filled(value, np.nan) if np.ma.isMA(value) else value)
    except ValueError:  # Items of unequal shape.
        array = np.empty(0, object)
    if is_numeric_array(array):
        return to_matlab_value(array.astype(float) if array.dtype == np.int64 else array)
    if array.ndim == 0:
        raise make_legacy_error(
            "BadArgument",
            f"a {type(value).__name__} cannot be passed to Octave; pass numbers, text, lists or "
            "dicts.",
        )
    if isinstance(value, list | tuple):
        return make_cell_row([from_python(item) for item in value])
    return map_elements(from_python, np.atleast_2d(array).astype(object))


def get_class_and_size(octave_value: Any) -> tuple[str, tuple[int, ...]]:
    """Return MATLAB's ``class`` and ``size`` of an Octave value."""
    if isinstance(octave_value, OpaqueValue):
        return octave_value.matlab_class, (1, 1)
    if isinstance(octave_value, str):
        return "char", (1, len(octave_value))
    if isinstance(octave_value, Table):
        return "table", (max(map(len, octave_value.values()), default=0), len(octave_value))
    if isinstance(octave_value, dict):
        return "struct", (1, 1)
    if octave_value.dtype.kind == "U":
        return "char", (len(octave_value), len(octave_value[0]))
    name = (
        "struct"
        if octave_value.dtype.names
        else _MATLAB_CLASS_BY_DTYPE.get(octave_value.dtype.name, octave_value.dtype.name)
    )
    return name, octave_value.shape
