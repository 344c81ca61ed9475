"""MAT-files. mat-io is used here and nowhere else."""

import contextlib
import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from matpca._calling.errors import import_optional_module
from matpca._calling.memory import check_memory_limit, get_memory_limit
from matpca.files._mat_tables import convert_matlab_table, get_nested_arrays, is_matlab_table
from matpca.files._table import FileContents, Table

MAX_DEPTH = 32
MAX_ITEMS = 100_000
# A larger sparse matrix is converted to dense only if it is requested by name.
MAX_UNREQUESTED_SPARSE_CELLS = 50_000_000
# Version 5 stores a variable's size in 32 bits.
_V5_MAX_BYTES = 2**31 - 1024
_TOO_DEEP = f"over {MAX_DEPTH} levels deep"
_TOO_MANY = f"over {MAX_ITEMS:,} parts"
_CONTAINER_CLASSES = ("struct", "cell")


@contextlib.contextmanager
def _import_mat_io() -> Iterator[Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # mat-io warns about non-numeric classes.
        pandas = import_optional_module("pandas", "files")
        # Importing mat-io sets future.infer_string globally; it is the default in pandas 3.
        is_pandas_2 = pandas.__version__.startswith("2.")
        with (
            pandas.option_context("future.infer_string", True)
            if is_pandas_2
            else contextlib.nullcontext()
        ):
            yield import_optional_module("matio", "files")


def read_mat(path: Path, requested: str | None, keep_index_columns: bool) -> FileContents:
    """Read every numeric matrix, at any depth, keyed by its MATLAB expression.

    If the expression `requested` starts with the name of a variable, load only that variable.
    """
    _check_not_truncated(path)
    with _import_mat_io() as matio:
        variable_info = _list_variables(matio, path)
        root = re.split(r"\W", requested or "")[0]
        names = [root] if root in variable_info else list(variable_info)
        collector = _MatrixCollector(requested, keep_index_columns)
        names = [name for name in names if collector.should_load(name, *variable_info[name])]
        variables = _load_readable_variables(matio, path, names)
    for name in names:
        if name in variables:
            collector.add_variable(name, variables[name])
        else:
            collector.skip_reasons[name] = "cannot be read"
    return collector.build_contents()


def load_mat_variables(path: Path) -> dict[str, Any]:
    """Load every variable as mat-io represents it. An unreadable variable is None."""
    _check_not_truncated(path)
    with _import_mat_io() as matio:
        names = list(_list_variables(matio, path))
        variables = _load_readable_variables(matio, path, names)
    return {name: variables.get(name) for name in names}


def _load_readable_variables(matio: Any, path: Path, names: list[str]) -> dict[str, Any]:
    try:
        return _load_variables(matio, path, names)
    except Exception:  # Retry each variable, so that only the unreadable ones are skipped.
        variables = {}
        for name in names:
            with contextlib.suppress(Exception):
                variables.update(_load_variables(matio, path, [name]))
        if not variables:
            raise
        return variables


def _list_variables(matio: Any, path: Path) -> dict[str, tuple[tuple[int, ...], str]]:
    """Return the shape and class of each variable."""
    try:
        return dict(matio.whosmat(str(path)))
    except IndexError:  # On a struct without fields, in version 7.3.
        with import_optional_module("h5py", "files").File(path) as hdf5_file:
            return {name: ((), "") for name in hdf5_file if not name.startswith("#")}


def _load_variables(matio: Any, path: Path, names: list[str]) -> dict[str, Any]:
    if not names:
        return {}
    return dict(matio.load_from_mat(str(path), variable_names=list(names), spmatrix=False))


def _check_not_truncated(path: Path) -> None:
    """Raise EOFError for a truncated version 5 file, which would load with fewer variables."""
    with path.open("rb") as stream:
        header = stream.read(128)
        byte_order: Literal["little", "big"] = "little" if header.endswith(b"IM") else "big"
        is_version_5 = (
            header.startswith(b"MATLAB") and int.from_bytes(header[124:126], byte_order) == 256
        )
        while is_version_5 and (tag := stream.read(8)):
            end = stream.seek(int.from_bytes(tag[4:], byte_order), os.SEEK_CUR)
            if len(tag) < 8 or end > path.stat().st_size:
                raise EOFError("its last variable is incomplete")


class _MatrixCollector:
    """The matrices found so far, and the reason for each skipped value."""

    def __init__(self, requested: str | None, keep_index_columns: bool) -> None:
        self.requested, self.keep_index_columns = requested, keep_index_columns
        self.large_sparse: dict[str, Any] = {}
        self.tables: dict[str, Table] = {}
        self.skip_reasons: dict[str, str] = {}

    def should_load(self, name: str, shape: tuple[int, ...], class_name: str) -> bool:
        if class_name == "char":
            self.skip_reasons[name] = "text"
        elif class_name in _CONTAINER_CLASSES and math.prod(shape) > MAX_ITEMS:
            self.skip_reasons[name] = _TOO_MANY
        elif class_name == "double" and 8 * math.prod(shape) > get_memory_limit():
            self.skip_reasons[name] = "larger than this machine's memory"
        return name not in self.skip_reasons and not name.startswith("__")

    def add_variable(self, name: str, value: Any) -> None:
        pending, visited, item_count = [(name, value, 0)], set[int](), 0
        while pending:
            name, value, depth = pending.pop()
            if hasattr(value, "properties"):  # Handle objects may refer to each other.
                if id(value) in visited:
                    continue
                visited.add(id(value))
            if depth > MAX_DEPTH or item_count + _count_items(value) > MAX_ITEMS:
                self.skip_reasons[name] = _TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY
                continue
            item_count += _count_items(value)
            table_or_reason, children = (
                self._as_table(name, value),
                list(_iter_children(name, value)),
            )
            if isinstance(table_or_reason, Table):
                self.tables[name] = table_or_reason
            elif not children:
                self.skip_reasons[name] = table_or_reason
            pending += [(child_name, child, depth + 1) for child_name, child in reversed(children)]

    def _as_table(self, name: str, value: Any) -> Table | str:
        """Return `value` as a Table, or the reason why it is skipped."""
        if 0 in getattr(value, "shape", ()):
            return "empty"
        if is_matlab_table(value):
            return convert_matlab_table(value, self.keep_index_columns) or "no numeric column"
        if hasattr(value, "toarray"):
            row_count, column_count = value.shape
            is_requested = self.requested and name.lower().endswith(self.requested.lower())
            if is_requested or row_count * column_count <= MAX_UNREQUESTED_SPARSE_CELLS:
                return _as_dense_table(name, value)
            self.large_sparse[name] = value
            return f"sparse, {row_count:,}×{column_count:,}"
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            return Table(np.atleast_2d(np.asarray(value)))
        return "text" if _is_text(value) else "not numeric"

    def build_contents(self) -> FileContents:
        if not self.tables and len(self.large_sparse) == 1:  # The only matrix in the file.
            name, sparse = self.large_sparse.popitem()
            self.tables[name] = _as_dense_table(name, sparse)
            del self.skip_reasons[name]
        reasons: dict[str, list[str]] = {}
        for name, reason in self.skip_reasons.items():
            reasons.setdefault(reason, []).append(name)
        notes = [
            f"{', '.join(names[:12])}{' and others' * (len(names) > 12)} left out: {reason}"
            for reason, names in reasons.items()
        ]
        return FileContents(self.tables, notes)


def _as_dense_table(name: str, sparse: Any) -> Table:
    check_memory_limit(
        f"the sparse matrix {name}", sparse.shape, "save a smaller one", copy_count=4
    )
    return Table(sparse.toarray(), notes=["sparse, read as full"])


def _count_items(value: Any) -> int:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "OV":
        return 0
    return value.size * (len(value.dtype.names) if value.dtype.names else 1)


def _iter_children(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    fields = (
        get_nested_arrays(value) if is_matlab_table(value) else getattr(value, "properties", value)
    )
    if isinstance(fields, Mapping):
        yield from ((f"{name}.{key}", child) for key, child in fields.items())
    elif isinstance(value, np.ndarray) and (value.dtype.names or value.dtype.kind == "O"):
        for index, item in enumerate(np.asarray(value).ravel(order="F"), 1):
            if value.dtype.names:
                owner = name if value.size == 1 else f"{name}({index})"
                yield from ((f"{owner}.{field}", item[field]) for field in value.dtype.names)
            elif not _is_text(item):
                yield f"{name}{{{index}}}", item


def _is_text(item: Any) -> bool:
    if isinstance(item, np.ndarray) and item.dtype.kind == "O":
        return item.size > 0 and all(map(_is_text, item.flat))
    return isinstance(item, str) or (isinstance(item, np.ndarray) and item.dtype.kind in "UST")


def write_mat(path: Path, variables: dict[str, Any]) -> None:
    """Write `variables`, whose values are arrays, strings, or dicts for structs."""
    if max(map(_count_bytes, variables.values()), default=0) < _V5_MAX_BYTES:
        from scipy.io import savemat

        savemat(str(path), variables, long_field_names=True)
    else:
        with _import_mat_io() as matio:
            matio.save_to_mat(str(path), variables, do_compression=False)


def _count_bytes(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_count_bytes, value.values()))
    return 16 * int(value.nnz) if hasattr(value, "nnz") else np.asarray(value).nbytes
