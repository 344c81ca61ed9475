"""Atomic writing of results."""

import contextlib
import os
import re
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_numeric
from matpca._functions.registry import get_fields, to_matlab_variables
from matpca.files._csv_writer import write_csv
from matpca.files._mat import write_mat
from matpca.files._table import make_file_error
from matpca.files._xlsx_writer import write_xlsx

FORMATS = (".mat", ".npz", ".csv", ".xlsx")

PathLike = str | os.PathLike[str]


def check_target(
    path: PathLike, formats: Sequence[str], force: bool, inputs: Iterable[PathLike] = ()
) -> None:
    """Raise MatpcaError if `path` must not be written. Also call it before a long computation."""
    target = Path(path)
    if target.suffix.lower() not in formats:
        raise make_file_error(
            "BadFormat", f"cannot write {target.name}; use the suffix {', '.join(formats)}."
        )
    if not target.resolve().parent.is_dir():
        raise make_file_error("NoFolder", f"the directory of {target} does not exist; create it.")
    if not target.exists():
        return
    if any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise make_file_error(
            "IsInput", f"{target} is an input, which is never replaced; rename the output."
        )
    if not target.is_file():
        raise make_file_error("NotAFile", f"{target} is not a regular file; choose another name.")
    if not force:
        raise make_file_error("Exists", f"{target} exists; choose another name, or use force=True.")


@contextlib.contextmanager
def _unwind_on_termination() -> Iterator[None]:
    """Convert unhandled SIGTERM and SIGHUP to SystemExit, so that cleanup code runs."""
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main_thread = threading.current_thread() is threading.main_thread()
    unhandled = [s for s in signals if is_main_thread and signal.getsignal(s) == signal.SIG_DFL]
    for signal_number in unhandled:
        signal.signal(signal_number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for signal_number in unhandled:
            signal.signal(signal_number, signal.SIG_DFL)


@contextlib.contextmanager
def replace_atomically(path: PathLike, force: bool) -> Iterator[Path]:
    """Yield a temporary path in the directory of `path`, and rename it to `path` on success."""
    target, suffix = Path(path).resolve(), Path(path).suffix.lower()
    temporary_path = target.with_name(f".matpca-{uuid.uuid4().hex}{suffix}")
    with _unwind_on_termination():
        try:
            temporary_path.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield temporary_path
            with temporary_path.open("rb+") as stream:
                os.fsync(stream.fileno())
            check_target(path, [suffix], force)
            os.replace(temporary_path, target)
        except OSError as error:
            reason = error.strerror or error
            raise make_file_error(
                "WriteFailed", f"cannot write {path} ({reason}); it is unchanged."
            ) from error
        finally:
            temporary_path.unlink(missing_ok=True)


def write(
    path: PathLike,
    outputs: Any,
    *,
    columns: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    force: bool = False,
) -> None:
    """Write arrays at full precision, atomically.

    Parameters
    ----------
    path : path-like
        Ending in .mat (with MATLAB's names, shapes and structs), .npz, .xlsx (a sheet for each
        output) or .csv.
    outputs : result or mapping
        Such as that of `matpca.pca`. A CSV takes only that one, or a single matrix. Other than in
        .mat, the fields of a struct get names such as ``S.W``.
    columns, labels : sequence of str, optional
        Names of the variables and of the observations, for .xlsx and .csv.
    force : bool
        Whether an existing file may be replaced.
    """
    check_target(path, FORMATS, force)
    if not get_fields(outputs):
        raise make_file_error("BadOutputs", "pass a result, or a mapping such as {'X': X}.")
    if isinstance(outputs, Mapping):
        outputs = {str(name): _validate_output(value, str(name)) for name, value in outputs.items()}
    with replace_atomically(path, force) as temporary_path:
        if temporary_path.suffix == ".mat":
            variables = to_matlab_variables(outputs)
            _validate_matlab_names(variables)
            write_mat(temporary_path, variables)
        elif temporary_path.suffix == ".npz":
            np.savez(temporary_path, allow_pickle=False, **dict(_iter_arrays(outputs)))
        else:
            writer = write_csv if temporary_path.suffix == ".csv" else write_xlsx
            writer(temporary_path, dict(_iter_arrays(outputs)), columns, labels)


def _validate_output(value: Any, name: str) -> Any:
    """Convert a value of the caller's mapping to text, a struct or a numeric array."""
    if isinstance(value, Mapping):
        return {str(key): _validate_output(field, f"{name}.{key}") for key, field in value.items()}
    if value is None or _is_text(value) or get_fields(value) is not None:
        return value
    return np.asarray(as_numeric(value, name))


def _is_text(value: Any) -> bool:
    """Return whether `value` is a string, or a nonempty list or array of strings."""
    if isinstance(value, np.ndarray):
        return value.size > 0 and all(isinstance(item, str) for item in value.flat)
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _iter_arrays(outputs: Any, prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Yield each array with its dotted Python name, skipping outputs that are None."""
    for name, value in (get_fields(outputs) or {}).items():
        python_name = "lambda_" if name == "lambda" and not _has_key(outputs, name) else name
        if get_fields(value) is not None:
            yield from _iter_arrays(value, f"{prefix}{python_name}.")
        elif value is not None:
            yield prefix + python_name, np.asarray(value, str if _is_text(value) else None)


def _has_key(outputs: Any, name: str) -> bool:
    return isinstance(outputs, Mapping) and name in outputs


def _validate_matlab_names(variables: dict[str, Any]) -> None:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z]\w{0,62}", name, re.ASCII):
            raise make_file_error(
                "BadName", f"{name!r} is not a MATLAB name; use letters, digits and _."
            )
        if isinstance(value, dict):
            _validate_matlab_names(value)
