"""The stored form of a trace: a MAT-file that MATLAB, Octave and SciPy all read and write."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._execution.random_service import UnknownDraws
from matpca.legacy._execution.workspace import CallSummary
from matpca.legacy._syntax import read_source
from matpca.legacy._tracing.leaves import flatten_value
from matpca.legacy._tracing.trace import (
    MAIN_SCOPE,
    MAX_TRACE_BYTES,
    OMITTED,
    Event,
    Kind,
    Site,
    Trace,
)
from matpca.legacy._values import OpaqueValue, Struct, Table, make_complex

FORMAT_VERSION = 1
# The recorder limits the values; the remainder is for the encoding and the metadata.
MAX_FILE_BYTES = 2 * MAX_TRACE_BYTES
_MARKER_VARIABLE = "matpca_trace_version"
_EVENT_VARIABLES = ("system", "event_sites", "event_names", "event_values")
_WORKSPACE_KINDS = (Kind.ASSIGNMENT, Kind.LOOP_EXIT, Kind.WORKSPACE, Kind.FINAL)


def compute_hash(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()


@dataclasses.dataclass
class StoredTrace:
    """The contents of a trace file: the JSON metadata, and the other variables as loaded."""

    metadata: dict[str, Any]
    variables: dict[str, Any] = dataclasses.field(default_factory=dict)

    def write(self, path: Path) -> None:
        from scipy.io import savemat

        metadata = np.frombuffer(json.dumps(self.metadata).encode(), np.uint8)
        variables = {_MARKER_VARIABLE: FORMAT_VERSION, "metadata": metadata, **self.variables}
        with path.open("wb") as stream:
            savemat(stream, variables)

    def iterate_values(self) -> Iterator[tuple[int, str, Any]]:
        """Yield the site number, the name and the decoded value of each event."""
        if not self.variables:
            return
        sites = self.variables["event_sites"].ravel().astype(int).tolist()
        names = _decode_bytes(self.variables["event_names"]).split(",")[:-1]
        values = map(_decode_value, self.variables["event_values"].ravel())
        yield from zip(sites, names, values, strict=True)

    def iterate_events(self, sites: list[Site]) -> Iterator[tuple[Site, str, Any, int]]:
        """Yield the site, the name, the value and the top-level statement of each event."""
        step = 0
        last_values: dict[str, Any] = {}
        for site_number, name, value in self.iterate_values():
            if site_number < 1:
                raise IndexError(f"site {site_number}")
            site = sites[site_number - 1]
            if site.kind is Kind.STEP:
                step = int(value.item())
                continue
            if isinstance(value, Struct) and "matpca_unchanged" in value:
                value = last_values[name]
            elif isinstance(value, Struct) and "matpca_omitted" in value:
                value = OpaqueValue(OMITTED)
            if site.kind in _WORKSPACE_KINDS and site.scope == MAIN_SCOPE and not site.loop:
                last_values[name] = value
            yield site, name, value, step

    @functools.cached_property
    def decoded(self) -> Trace:
        metadata, sites = self.metadata, list(map(_decode_site, self.metadata["sites"]))
        events = [
            Event(site, name, flatten_value(value), step)
            for site, name, value, step in self.iterate_events(sites)
        ]
        files = {metadata["entry_file"], *(event.site.file for event in events)}
        names = {name for event in events for name in event.site.reads}
        untraced_files = [
            file for file in metadata["untraced_files"] if file in files or Path(file).stem in names
        ]
        run = metadata.get("run", {})
        return Trace(
            metadata["entry_file"],
            {
                file: source["text"].removesuffix("\n")  # read_source appends one.
                for file, source in metadata["sources"].items()
                if file in files or file in untraced_files
            },
            sites,
            events,
            _decode_bytes(self.variables["system"]) if self.variables else "GNU Octave",
            [Failure(**fields) for fields in run.get("errors", [])],
            {int(k): Failure(**fields) for k, fields in run.get("failure_by_step", {}).items()},
            {k: Failure(**fields) for k, fields in run.get("failure_by_variable", {}).items()},
            untraced_files,
            {name: CallSummary(**fields) for name, fields in run.get("calls", {}).items()},
            list(run.get("notes", [])),
            {int(k): UnknownDraws.from_dict(x) for k, x in run.get("unknown_draws", {}).items()},
        )


def is_trace_file(path: Path) -> bool:
    """Test whether `path` is a MAT-file with the variable that identifies a trace."""
    from scipy.io import loadmat

    if path.suffix.lower() != ".mat" or not path.is_file():
        return False
    with contextlib.suppress(Exception):  # SciPy raises many types for another format.
        return _MARKER_VARIABLE in loadmat(path, variable_names=[_MARKER_VARIABLE])
    return False


def read_trace_file(path: Path) -> StoredTrace:
    """Read and validate a trace file."""
    from scipy.io import loadmat

    if not path.is_file():
        raise make_legacy_error("NoSuchFile", f"there is no file {path}.")
    if not is_trace_file(path):
        raise make_legacy_error(
            "NotATrace",
            f"{path} is damaged or is not a trace; record one with matpca run --trace.",
        )
    if (byte_count := path.stat().st_size) > MAX_FILE_BYTES:
        raise make_legacy_error(
            "TraceTooLarge",
            f"{path} has {byte_count:,} bytes, above the limit of {MAX_FILE_BYTES:,}; "
            "record the trace on a smaller input.",
        )
    try:
        version = loadmat(path, variable_names=[_MARKER_VARIABLE])[_MARKER_VARIABLE].item()
        if version > FORMAT_VERSION:
            raise make_legacy_error(
                "NewerTrace",
                f"{path} has trace format {version:g}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade matpca, or record the trace again.",
            )
        variables = loadmat(path, mat_dtype=True)
        if variables.keys().isdisjoint(["metadata", *_EVENT_VARIABLES]):
            raise make_legacy_error(
                "IncompleteTrace",
                f"{path} has no events: the instrumented script did not reach its end. "
                "Fix its error and run it again.",
            )
        metadata = json.loads(_decode_bytes(variables["metadata"]))
        names = _EVENT_VARIABLES if metadata["has_events"] else ()
        trace = StoredTrace(metadata, {name: variables[name] for name in names})
        trace.decoded  # noqa: B018  Damage must show now, and not during a comparison.
        return trace
    except MatpcaError:
        raise
    except Exception as error:  # SciPy raises many types for a damaged file.
        message = f"{path} is damaged ({type(error).__name__}: {error}); record it again."
        raise make_legacy_error("DamagedTrace", message) from error


def read_event_variables(path: Path) -> dict[str, Any]:
    """Return what the recorder wrote to `path`; nothing if the run ended before it did."""
    from scipy.io import loadmat

    try:
        variables = loadmat(path, mat_dtype=True) if path.exists() else {}
    except OSError, ValueError:  # A timeout interrupted the write.
        return {}
    return (
        {name: variables[name] for name in _EVENT_VARIABLES} if "event_values" in variables else {}
    )


def check_sources_unchanged(trace: StoredTrace, path: Path, directories: Iterable[Path]) -> None:
    """Raise if a traced file is in one of `directories`, or where it was, with other content."""
    directories = [path.parent / trace.metadata.get("source_directory", "."), *directories]
    for file in trace.decoded.sources:
        source = trace.metadata["sources"][file]
        known_hashes = (source["sha256"], source.get("instrumented_sha256"))
        for source_path in (directory / file for directory in directories):
            if (
                source_path.is_file()
                and compute_hash(read_source(source_path).decode()) not in known_hashes
            ):
                raise make_legacy_error(
                    "StaleTrace",
                    f"{source_path} has changed since {path} was recorded; record the trace again.",
                )


def _decode_site(fields: dict[str, Any]) -> Site:
    fields = {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
    return Site(Kind(fields.pop("kind")), **fields)


def _decode_bytes(array: Any) -> str:
    return str(array.astype(np.uint8).tobytes().decode(errors="replace"))


def _decode_texts(encoded: Any) -> Any:
    data, lengths = encoded["utf8"].item().astype(np.uint8).tobytes(), encoded["lengths"].item()
    offsets = itertools.accumulate(lengths.ravel(order="F").astype(int).tolist(), initial=0)
    texts = [data[start:end].decode(errors="replace") for start, end in itertools.pairwise(offsets)]
    if encoded["is_char"].item():
        return texts[0]
    return np.array(texts, np.dtypes.StringDType()).reshape(lengths.shape, order="F")


def _decode_value(encoded: Any) -> Any:
    """Invert matpca_trace_encode. A cell array becomes a list, nested by rows if it is 2-D."""
    fields = encoded.dtype.names
    if not fields:
        return encoded
    if "utf8" in fields:
        return _decode_texts(encoded)
    parts = {name: encoded[name].item() for name in fields}
    if "names" in parts:
        names = np.ravel(_decode_texts(parts["names"])).tolist()
        container = Table if "columns" in parts else Struct
        items = parts["columns" if "columns" in parts else "fields"].ravel()
        return container(zip(names, map(_decode_value, items), strict=True))
    if "class_name" in parts:
        return OpaqueValue(_decode_bytes(parts["class_name"]))
    if "real_part" in parts:
        return make_complex(parts["real_part"], parts["imaginary_part"])
    if "numbers" in parts:
        return np.atleast_1d(parts["numbers"].squeeze()).tolist()
    return _decode_items(np.atleast_1d(parts["items"].squeeze()))


def _decode_items(items: Any) -> list[Any]:
    return [(_decode_items if items.ndim > 1 else _decode_value)(item) for item in items]
