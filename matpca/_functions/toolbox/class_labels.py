"""The class labels of training rows."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_numeric, ensure_real
from matpca._calling.frames import compute_label_order, get_row_labels, is_pandas
from matpca._calling.options import OptionValidator
from matpca._functions.toolbox.arguments import is_vector


def read_training_set(
    validator: OptionValidator, X: Any, x_name: str, Y: Any, y_name: str
) -> tuple[Array, Array]:
    """Return the rows of X and their 1-D labels Y, without those whose label is missing."""
    matrix = as_local_matrix(X, x_name)
    labels, is_missing = _convert_labels(validator, Y, y_name)
    if len(labels) != len(matrix):
        raise validator.make_error(
            "UnequalRows",
            f"{x_name} has {len(matrix)} rows and {y_name} has {len(labels)} labels; pass one "
            "label per row.",
        )
    if is_missing.all():
        raise validator.make_error("NoLabels", f"every label in {y_name} is missing.")
    order = compute_label_order(validator, y_name, get_row_labels(Y), get_row_labels(X))
    labels, is_missing = labels[order], is_missing[order]
    return (matrix[~is_missing], labels[~is_missing]) if is_missing.any() else (matrix, labels)


def _convert_labels(validator: OptionValidator, value: Any, name: str) -> tuple[Array, Array]:
    """Return numeric, boolean or text labels, and a mask of NaN, None and empty text."""
    if is_pandas(value) and value.isna().to_numpy().any():
        value = value.astype(object).where(value.notna(), None)
    elif np.ma.isMA(value):
        value = np.where(np.ma.getmaskarray(value), np.array(None), value.data)
    # NumPy would convert the NaN in a list of strings to 'nan'.
    labels = np.asarray(value, object if isinstance(value, list | tuple) else None)
    if not is_vector(labels):
        raise validator.make_error(
            "BadLabels", f"{name} has shape {labels.shape}; pass a vector of numbers or strings."
        )
    labels = labels.reshape(-1)
    if labels.dtype.kind in "OT":
        items = labels.tolist()
        if any(isinstance(item, str) for item in items):
            labels = np.array([_convert_text_label(validator, item, name) for item in items])
        else:
            labels = as_numeric(items, name)
    if labels.dtype.kind == "U":
        return labels, labels == ""
    labels = as_numeric(labels, name)
    ensure_real(labels, name)
    if labels.ndim != 1:
        raise validator.make_error("BadLabels", f"{name} is nested; pass one label per row.")
    return labels, np.isnan(labels)


def _convert_text_label(validator: OptionValidator, item: Any, name: str) -> str:
    if isinstance(item, str):
        return item
    if item is None or (isinstance(item, float) and np.isnan(item)):
        return ""
    raise validator.make_error(
        "BadLabels", f"{name} mixes strings and {type(item).__name__}; pass labels of one type."
    )
