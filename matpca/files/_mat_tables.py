"""MATLAB tables and timetables.

mat-io converts most to DataFrames. It returns one that contains a nested table or a 3-D array as
an opaque object with MATLAB's properties.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.frames import is_pandas
from matpca.files._index_columns import AMBIGUOUS, find_index_columns
from matpca.files._table import Table

_NUMERIC_KINDS = "biufc"


def is_matlab_table(value: Any) -> bool:
    is_table_object = getattr(value, "classname", None) in ("table", "timetable")
    return is_pandas(value) or (
        is_table_object and isinstance(getattr(value, "properties", None), dict)
    )


def convert_matlab_table(value: Any, keep_index_columns: bool) -> Table | None:
    """Return the numeric variables, including those of nested tables, or None if there are none."""
    columns = list(_iter_columns(value))
    numeric_columns = [(name, cells) for name, cells in columns if _is_variable(cells)]
    if not numeric_columns or not len(numeric_columns[0][1]):
        return None
    values = np.column_stack([cells for _, cells in numeric_columns])
    names = [name for name, _ in numeric_columns]
    roles = {}
    if not keep_index_columns and values.dtype.kind != "c":
        has_labels = not _is_variable(columns[0][1])
        roles = find_index_columns(values * 1.0, names, has_labels)
    # The variables of a table were selected by its author, so an ambiguous one is kept.
    indices = [j for j in range(len(names)) if roles.get(j, AMBIGUOUS) == AMBIGUOUS]
    notes = [f"variable {names[j]!r} {AMBIGUOUS}, and is kept" for j in indices if j in roles]
    table = Table(values[:, indices], [names[j] for j in indices], _get_row_names(value), notes)
    dropped = [(*column, "is not numeric") for column in columns if not _is_variable(column[1])]
    dropped += [(*numeric_columns[j], role) for j, role in roles.items() if role != AMBIGUOUS]
    for name, cells, role in dropped:
        if _has_matrices(cells):
            table.notes.append(f"variable {name!r} holds arrays, which are read separately")
        elif table.labels is None:
            table.labels = [_as_label(cell) for cell in cells]
            table.notes.append(f"variable {name!r} labels the rows")
        else:
            table.notes.append(f"variable {name!r} {role}, and is left out")
    return table


def get_nested_arrays(value: Any) -> dict[str, Array]:
    """Return the variables that have an array or a struct in each row."""
    return {name: cells for name, cells in _iter_columns(value) if _has_matrices(cells)}


def _as_label(cell: Any) -> str:
    return (
        str(cell).removesuffix(".0")
        if isinstance(cell, float)
        else "".join(map(str, np.ravel(cell)))
    )


def _is_variable(cells: Array) -> bool:
    return cells.ndim == 1 and cells.dtype.kind in _NUMERIC_KINDS


def _has_matrices(cells: Array) -> bool:
    if cells.dtype.kind != "O":
        return cells.ndim > 1 or cells.dtype.kind == "V"
    return any(_is_numeric(cell) or is_matlab_table(cell) or _is_struct(cell) for cell in cells)


def _is_numeric(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.size > 0 and cell.dtype.kind in _NUMERIC_KINDS


def _is_struct(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.names is not None


def _get_row_names(value: Any) -> list[str] | None:
    if is_pandas(value):
        return None if value.index.dtype.kind in "iu" else list(map(str, value.index))
    return [_as_label(name) for name in np.ravel(value.properties.get("rownames", []))] or None


def _iter_columns(value: Any) -> Iterator[tuple[str, Array]]:
    for name, content in _iter_variables(value):
        if is_matlab_table(content):
            yield from (
                (f"{name}.{inner_name}", cells) for inner_name, cells in _iter_columns(content)
            )
        elif (cells := np.asarray(content)).ndim != 2:
            yield name, _unwrap_scalar_cells(np.atleast_1d(cells))
        elif cells.shape[1] == 1:
            yield name, _unwrap_scalar_cells(cells[:, 0])
        else:  # As MATLAB's splitvars names them.
            yield from (
                (f"{name}_{j}", _unwrap_scalar_cells(part)) for j, part in enumerate(cells.T, 1)
            )


def _iter_variables(value: Any) -> Iterator[tuple[str, Any]]:
    if is_pandas(value):
        return ((str(name), cells.to_numpy()) for name, cells in value.items())
    if "any" in value.properties:  # A timetable.
        names, data = (value.properties["any"][0, 0][key] for key in ("varNames", "data"))
    else:
        names, data = value.properties["varnames"], value.properties["data"]
    return zip(map(_as_label, names.ravel()), data.ravel(), strict=True)


def _unwrap_scalar_cells(cells: Array) -> Array:
    """Convert a cell array of scalars to a numeric column, with NaN for empty cells."""
    if cells.dtype.kind != "O" or not any(map(_is_numeric, cells)):
        return cells
    if not all(isinstance(cell, np.ndarray) and cell.size <= _is_numeric(cell) for cell in cells):
        return cells
    return np.array([cell.item() if cell.size else np.nan for cell in cells])
