"""Write CSV at full precision, with labels that a spreadsheet keeps as text."""

import codecs
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module
from matpca._functions.pca_result import OUTPUTS
from matpca.files._cells import escape_label
from matpca.files._results_csv import iter_results_sections, make_results_header
from matpca.files._table import make_file_error, resolve_names

_CHUNK_CELL_COUNT = 2**21


def _make_escaped_names(names: Sequence[str] | None, count: int, prefix: str) -> list[str]:
    return list(map(escape_label, resolve_names(names, count, prefix)))


def write_csv(
    path: Path,
    arrays: dict[str, Array],
    columns: Sequence[str] | None,
    labels: Sequence[str] | None,
) -> None:
    if any(array.dtype.kind not in "biuf" for array in arrays.values()):
        raise make_file_error("BadFormat", "a CSV holds only real numbers; use .mat or .npz.")
    sections: Iterable[list[Any]]
    if arrays.keys() == set(OUTPUTS):
        header = make_results_header(arrays)
        variable_names = _make_escaped_names(columns, len(arrays["coeff"]), "x")
        sections = iter_results_sections(
            arrays, variable_names, _make_escaped_names(labels, len(arrays["score"]), "row")
        )
    elif len(arrays) == 1 and 1 <= (matrix := next(iter(arrays.values()))).ndim <= 2:
        matrix = matrix if matrix.ndim == 2 else matrix[:, None]
        label_columns = [] if labels is None else [_make_escaped_names(labels, len(matrix), "")]
        header = [] if columns is None else _make_escaped_names(columns, matrix.shape[1], "x")
        header, sections = (
            header and ["label"] * len(label_columns) + header,
            [[*label_columns, *matrix.T]],
        )
    else:
        raise make_file_error(
            "BadFormat", "a CSV holds one matrix, or pca's outputs; use .xlsx, .mat or .npz."
        )
    texts = (text for names in (columns, labels) if names is not None for text in names)
    with path.open("wb") as stream:
        if not all(str(text).isascii() for text in texts):
            stream.write(codecs.BOM_UTF8)  # Excel detects UTF-8 only from a byte-order mark.
        for section in ([[name] for name in header], *sections):
            if section:
                _write_section(stream, section)


def _write_section(stream: Any, section: list[Any]) -> None:
    arrow, arrow_csv = (
        import_optional_module("pyarrow", "files"),
        import_optional_module("pyarrow.csv", "files"),
    )
    row_count, chunk_row_count = len(section[0]), max(256, _CHUNK_CELL_COUNT // len(section))

    def slice_column(column: Any, start: int) -> Any:
        if column is None:
            return arrow.nulls(min(chunk_row_count, row_count - start))
        cells = column[start : start + chunk_row_count]
        if isinstance(cells, np.ndarray):  # float32 converts to float64 exactly.
            cells = cells.astype(cells.dtype.name if cells.dtype.kind in "iu" else float)
        return arrow.array(cells)

    for start in range(0, row_count, chunk_row_count):
        table = arrow.table(
            {str(j): slice_column(column, start) for j, column in enumerate(section)}
        )
        arrow_csv.write_csv(table, stream, arrow_csv.WriteOptions(include_header=False))
