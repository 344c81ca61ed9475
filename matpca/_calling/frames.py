"""Data frames of any library, and their labels.

pandas is read directly, because only it has row labels, duplicate names and complex columns. Dask
frames are too, since they compute to pandas. Other libraries are read through narwhals.
"""

import numbers
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from matpca._calling.labelled_array import LabelledArray
from matpca._calling.options import OptionValidator

_NEVER_FRAMES = (np.ndarray, np.generic, list, tuple, numbers.Number, str, Mapping, type(None))


def is_instance(value: object, module: str, *names: str) -> bool:
    """Test ``isinstance`` against classes of ``module``, without importing it."""
    imported_module = sys.modules.get(module)
    return any(isinstance(value, getattr(imported_module, name, ())) for name in names)


def is_pandas(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame", "Series")


def _is_dask_frame(value: object) -> bool:
    return is_instance(value, "dask.dataframe", "DataFrame", "Series")


def _is_pandas_like(value: object) -> bool:
    return is_pandas(value) or _is_dask_frame(value)


def _wrap_with_narwhals(value: Any) -> Any:
    """Wrap a non-pandas frame or series with narwhals. Return None for any other value."""
    if isinstance(value, _NEVER_FRAMES) or _is_pandas_like(value):
        return None
    import narwhals as nw

    frame = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame | nw.Series):
        return frame
    is_batch = is_instance(value, "pyarrow", "RecordBatch")
    return nw.from_arrow(value, backend="pyarrow") if is_batch else None


def is_frame(value: Any) -> bool:
    return _is_pandas_like(value) or _wrap_with_narwhals(value) is not None


def iterate_columns(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each column's name and NumPy values, with NaN for missing numbers."""
    if _is_pandas_like(value):
        value = value.compute() if _is_dask_frame(value) else value
        for name, column in (value if value.ndim == 2 else value.to_frame()).items():
            if column.dtype.kind in "biuf":
                is_float32 = column.dtype.type is np.float32
                yield name, column.to_numpy(np.float32 if is_float32 else float, na_value=np.nan)
            else:
                yield name, column.to_numpy()
        return
    frame = _wrap_with_narwhals(value)
    frame = frame.collect() if hasattr(frame, "collect") else frame
    for column in frame.iter_columns() if hasattr(frame, "columns") else [frame]:
        yield column.name, column.to_numpy()


def get_column_labels(value: Any) -> Any:
    """Return the column labels, or None."""
    if isinstance(value, np.ndarray):
        return value.column_labels if isinstance(value, LabelledArray) else None
    if _is_pandas_like(value):
        return value.columns if value.ndim == 2 else None
    frame = _wrap_with_narwhals(value)
    return frame.collect_schema().names() if hasattr(frame, "collect_schema") else None


def get_row_labels(value: Any) -> Any:
    """Return the row labels, or None."""
    if isinstance(value, np.ndarray):
        return value.row_labels if isinstance(value, LabelledArray) else None
    if is_pandas(value):
        return value.index
    return value.index.compute() if _is_dask_frame(value) else None


def get_labels(value: Any) -> tuple[Any, Any]:
    """Return the row labels and the column labels. Either may be None."""
    return (
        (None, None)
        if type(value) is np.ndarray
        else (get_row_labels(value), get_column_labels(value))
    )


def attach_labels(array: Any, like: Any) -> Any:
    """Attach the labels of ``like``, if any, to an ``array`` of the same shape."""
    row_labels, column_labels = get_labels(like)
    if (row_labels is None and column_labels is None) or not isinstance(array, np.ndarray):
        return array
    return LabelledArray.of(array, row_labels, column_labels)


def are_labels_equal(first: Any, second: Any) -> bool:
    if hasattr(first, "equals") and hasattr(second, "equals"):
        return bool(first.equals(second))
    return list(first) == list(second)


def find_label_indices(
    validator: OptionValidator, name: str, labels: Any, expected_labels: Any, axis_name: str
) -> list[int]:
    """Return the index in ``labels`` of each expected label. ``axis_name`` is 'row' or 'column'."""
    index_by_label = {label: index for index, label in enumerate(labels)}
    remedy = f"pass an array to match {axis_name}s by position"
    if missing_labels := [label for label in expected_labels if label not in index_by_label]:
        listing = ", ".join(map(repr, missing_labels[:10]))
        raise validator.make_error(
            f"Missing{axis_name.title()}",
            f"{name} has no {axis_name} {listing}; add it, or {remedy}.",
        )
    unique_expected = set(expected_labels)
    if len(unique_expected) < len(expected_labels) or sum(
        label in unique_expected for label in labels
    ) > len(unique_expected):
        raise validator.make_error(
            f"Repeated{axis_name.title()}",
            f"{axis_name} labels repeat, so {name} cannot be matched by label; {remedy}.",
        )
    return [index_by_label[label] for label in expected_labels]


def select_columns(validator: OptionValidator, name: str, value: Any, expected_labels: Any) -> Any:
    """Select and order the columns of ``value`` by ``expected_labels``, if both have labels."""
    labels = None if expected_labels is None else get_column_labels(value)
    if labels is None or are_labels_equal(labels, expected_labels):
        return value
    indices = find_label_indices(validator, name, labels, expected_labels, "column")
    if isinstance(value, np.ndarray):
        return value[:, indices]
    return (
        value.iloc[:, indices]
        if _is_pandas_like(value)
        else _wrap_with_narwhals(value).select(*expected_labels)
    )


def compute_label_order(
    validator: OptionValidator, name: str, labels: Any, expected_labels: Any, axis_name: str = "row"
) -> Any:
    """Return an index that reorders ``labels`` to ``expected_labels``. Either may be None."""
    if labels is None or expected_labels is None or are_labels_equal(labels, expected_labels):
        return slice(None)
    # pandas gives unlabelled data a RangeIndex, which is matched by position.
    if set(labels).isdisjoint(expected_labels) and are_labels_equal(
        labels, range(len(expected_labels))
    ):
        return slice(None)
    return find_label_indices(validator, name, labels, expected_labels, axis_name)
