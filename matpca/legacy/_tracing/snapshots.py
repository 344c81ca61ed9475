"""Traces without statements: of a saved file, or of variables in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.frames import is_frame
from matpca.files import read
from matpca.files._mat import load_mat_variables
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._tracing.leaves import flatten_value
from matpca.legacy._tracing.trace import Event, Kind, Site, Trace
from matpca.legacy._values import OpaqueValue, Struct


def make_snapshot_trace(variables: Mapping[Any, Any], file: str = "") -> Trace:
    site = Site(Kind.FINAL, file, 0)
    events = [
        Event(site, str(name), flatten_value(value))
        for name, value in variables.items()
        if not str(name).startswith("__")
    ]
    return Trace(file, events=events)


def read_saved_variables(path: Path) -> Trace:
    """Read a .mat file with its text and containers, or the matrices of any other format."""
    if path.suffix.lower() != ".mat" or not path.is_file():
        tables = read(path)
        trace = make_snapshot_trace({name: t.values for name, t in tables.items()}, path.name)
        trace.notes += dict.fromkeys(note for table in tables.values() for note in table.notes)
        return trace
    try:
        variables = load_mat_variables(path)
    except ImportError:
        raise
    except Exception as error:  # The readers raise many types for a damaged file.
        message = f"{path} is damaged or is not a MAT-file ({error}); save or record it again."
        raise make_legacy_error("BadFile", message) from error
    converted = {name: _convert_variable(value) for name, value in variables.items()}
    return make_snapshot_trace(converted, path.name)


def _convert_variable(value: Any) -> Any:
    """Convert structs to mappings, cell arrays to lists, and char rows to ``str``."""
    if isinstance(value, Mapping):
        return Struct({name: _convert_variable(field) for name, field in value.items()})
    if is_frame(value) or hasattr(value, "toarray"):
        return value
    if not isinstance(value, np.ndarray):
        return OpaqueValue(getattr(value, "classname", "value that cannot be read"))
    if value.dtype.kind in "UT":
        texts = np.strings.rstrip(value) if value.size > 1 else value
        return texts if value.size > 1 else "".join(texts.flat)
    if value.dtype.kind in "biufc":
        return value
    if value.dtype.kind not in "OV":
        return OpaqueValue(str(value.dtype))
    if value.dtype.names and value.size == 1:
        return _convert_variable({name: value[name].item() for name in value.dtype.names})
    return _convert_items(np.atleast_1d(value.squeeze()))


def _convert_items(items: Any) -> list[Any]:
    if items.ndim > 1:
        return [_convert_items(row) for row in items]
    is_records = items.dtype.names is not None
    return [
        _convert_variable(items[k : k + 1] if is_records else items[k]) for k in range(len(items))
    ]
