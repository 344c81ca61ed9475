"""New observations for a fitted model."""

from typing import Any

import numpy as np

from matpca._calling.arrays import as_matrix, as_numeric, is_sparse
from matpca._calling.frames import find_label_indices, get_row_labels, is_pandas, select_columns
from matpca._calling.options import OptionValidator


def read_new_rows(
    validator: OptionValidator, data: Any, name: str, column_count: int, column_labels: Any
) -> tuple[Any, bool]:
    """Return ``data`` as a matrix in the fitted column order, and whether it was a 1-D row."""
    if type(data) is np.ndarray and data.shape[1:] == (column_count,):
        return as_matrix(data, name), False
    if column_labels is not None:
        series_labels = (
            get_row_labels(data) if column_count > 1 and getattr(data, "ndim", 2) == 1 else None
        )
        # A single labelled row.
        if series_labels is not None and not set(column_labels).isdisjoint(series_labels):
            indices = find_label_indices(validator, name, series_labels, column_labels, "column")
            data = data.iloc[indices] if is_pandas(data) else data[indices]
        data = select_columns(validator, name, data, column_labels)
    array = data if is_sparse(data) else as_numeric(data, name)
    is_single_row = column_count > 1 and array.shape == (column_count,)
    matrix = as_matrix(
        array.reshape(1, column_count) if is_single_row else array, name, sparse=True
    )
    if matrix.shape[1] != column_count:
        raise validator.make_error(
            "WrongWidth",
            "{} is {}×{}, but X had {} columns; pass one observation per row.".format(
                name, *matrix.shape, column_count
            ),
        )
    return matrix, is_single_row
