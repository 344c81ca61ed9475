"""Write a workbook with a labelled sheet for each output."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module
from matpca.files._cells import needs_escape
from matpca.files._table import make_file_error, resolve_names

MAX_ROWS, MAX_COLUMNS = 1_048_575, 16_383  # Excel's, less the header and the labels.
_MAX_TITLE_LENGTH = 31

# The meaning of each output's (row, column) axes. A vector is written as a column.
_VARIABLES, _OBSERVATIONS, _COMPONENTS = "x", "row", "PC"
_AXES = {
    name: axes
    for axes, names in {
        (_VARIABLES, _COMPONENTS): "coeff eigVect W",
        (_OBSERVATIONS, _COMPONENTS): "score Score Xexp",
        (_COMPONENTS, ""): "latent explained pcvar sum_ratio",
        (_OBSERVATIONS, ""): "tsquared spe T2 F XS YS",
        (_VARIABLES, ""): "mu sigma mean meanValue psi lambda_ XL TransformWeights",
    }.items()
    for name in names.split()
}


def write_xlsx(
    path: Path,
    arrays: dict[str, Array],
    columns: Sequence[str] | None,
    labels: Sequence[str] | None,
) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "c" or array.ndim > 2:
            cause = "complex" if array.dtype.kind == "c" else f"{array.ndim}-D"
            raise make_file_error(
                "BadFormat", f"{name} is {cause}, which a sheet cannot store; use .mat or .npz."
            )
        if any(
            size > limit for size, limit in zip(array.shape, (MAX_ROWS, MAX_COLUMNS), strict=False)
        ):
            raise make_file_error(
                "TooLarge",
                f"{name} is {'×'.join(f'{size:,}' for size in array.shape)}, and a sheet holds "
                f"{MAX_ROWS:,}×{MAX_COLUMNS:,}; use .csv, .mat or .npz.",
            )
    names_by_axis = {_VARIABLES: columns, _OBSERVATIONS: labels}
    sheets = [
        (name, *_label_output(name, array, names_by_axis, len(arrays) == 1))
        for name, array in arrays.items()
    ]
    workbook = import_optional_module("openpyxl", "files").Workbook(write_only=True)
    for name, matrix, row_names, column_names in sheets:
        sheet = workbook.create_sheet(_make_sheet_title(name, workbook.sheetnames))
        sheet.freeze_panes = "B2"
        sheet.append(list(_make_cells(sheet, ["label", *column_names])))
        for label, row in zip(row_names, matrix, strict=True):
            sheet.append(list(_make_cells(sheet, [label, *row.tolist()])))
    workbook.save(path)


def _make_sheet_title(name: str, existing_titles: list[str]) -> str:
    title = re.sub(r"[\[\]:*?/\\'\0-\x1f]", "_", name)[-_MAX_TITLE_LENGTH:] or "_"
    is_duplicate = title.lower() in map(str.lower, existing_titles)
    return (
        f"{title[: _MAX_TITLE_LENGTH - 6]} ({len(existing_titles) + 1})" if is_duplicate else title
    )


def _label_output(
    name: str, array: Array, names_by_axis: dict[str, Sequence[str] | None], is_only_output: bool
) -> tuple[Array, list[str], list[str]]:
    """Return the output as a matrix, with its row names and column names."""
    matrix = array if array.ndim == 2 else array.reshape(-1, 1)
    field = name.rpartition(".")[2]
    if field == "lambda_" and array.ndim == 1:  # Eigenvalues, and not factoran's loadings.
        field = "latent"
    is_data = is_only_output or matrix.shape == tuple(
        -1 if names is None else len(names) for names in reversed(names_by_axis.values())
    )
    axes = _AXES.get(field, (_OBSERVATIONS, _VARIABLES) if is_data else ("", ""))

    def get_axis_names(axis: str, count: int, default_prefix: str) -> list[str]:
        axis_names = names_by_axis.get(axis)
        if axis_names is not None and len(axis_names) != count and "." in name:
            axis_names = None
        return resolve_names(axis_names, count, axis or default_prefix)

    header = [name] if array.ndim < 2 else get_axis_names(axes[1], matrix.shape[1], "column")
    return matrix, get_axis_names(axes[0], len(matrix), "row"), header


def _make_cells(sheet: Any, values: list[Any]) -> Iterator[Any]:
    module = import_optional_module("openpyxl.cell.cell", "files")
    for value in values:
        cell = module.WriteOnlyCell(sheet)
        if isinstance(value, str):
            cell.value = module.ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value)
            # Prevents =A1 from being a formula, also after the cell is edited.
            cell.data_type, cell.quotePrefix = "s", needs_escape(value)
        elif math.isfinite(value):
            # Given a float, openpyxl would keep only 16 of its 17 digits.
            cell.value = repr(value + 0)
            cell.data_type = "n"
        else:
            cell.value = "#N/A" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
        yield cell
