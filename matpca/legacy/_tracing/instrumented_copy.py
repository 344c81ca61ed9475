"""Write a copy of a MATLAB project whose statements record a trace, for MATLAB itself to run."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.program import check_source_path
from matpca.legacy._syntax import Insertion, find_main_function, parse_file, read_source
from matpca.legacy._tracing.matlab_instrumentation import Instrumenter
from matpca.legacy._tracing.recording import TRACE_FILE_NAME, make_metadata, write_recorder
from matpca.legacy._tracing.trace_file import compute_hash

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_PROJECT_BYTES = 5_000_000_000
MAX_PROJECT_FILES = 200_000


def instrument(path: str | os.PathLike[str], output_directory: str | os.PathLike[str]) -> Path:
    """Copy a script's directory, with its data, and make the copy record a trace when it runs.

    The copy is plain MATLAB with the original's line numbers, and needs neither Python nor Octave.

    Parameters
    ----------
    path : path-like
        The script, or a function file.
    output_directory : path-like
        A directory that is new or empty.

    Returns
    -------
    Path
        The copy of the script. Running it writes ``trace.mat`` beside it.
    """
    path, output_directory = Path(path), Path(output_directory)
    check_source_path(path)
    if output_directory.exists() and (
        output_directory.is_file() or any(output_directory.iterdir())
    ):
        message = f"{output_directory} exists and is not empty; pass a new directory."
        raise make_legacy_error("Exists", message)
    directory = path.absolute().parent.resolve()
    files = _list_project_files(directory, output_directory.resolve())
    instrumenter, text_by_file = Instrumenter(directory), {}
    for file in [Path(path.name), *(f for f in files if f.suffix == ".m" and str(f) != path.name)]:
        source, root = parse_file(directory / file)
        is_entry = str(file) == path.name
        if is_entry and root.has_error:
            message = (
                f"{path} has a syntax error, or syntax that matpca cannot parse; fix it first."
            )
            raise make_legacy_error("BadSyntax", message)
        main = (find_main_function(root) or root) if is_entry else None
        insertions = instrumenter.instrument_file(directory / file, source, root, main)
        if not root.has_error:
            text_by_file[file] = _apply_insertions(source, root, insertions).removesuffix("\n")

    metadata = make_metadata(instrumenter, path)
    output_directory.mkdir(parents=True, exist_ok=True)
    for file in files:
        (output_directory / file).parent.mkdir(parents=True, exist_ok=True)
        if file not in text_by_file:
            shutil.copyfile(directory / file, output_directory / file)
    for file, text in text_by_file.items():
        (output_directory / file).write_text(text, encoding="utf-8")
        source_entry = metadata["sources"][instrumenter.get_relative_name(directory / file)]
        source_entry["instrumented_sha256"] = compute_hash(
            read_source(output_directory / file).decode()
        )
    for parent, names, _ in directory.walk():  # A script may write to an empty directory.
        names[:] = [
            name for name in names if _is_project_entry(parent / name, output_directory.resolve())
        ]
        (output_directory / parent.relative_to(directory)).mkdir(exist_ok=True)
    write_recorder(output_directory, metadata)
    return output_directory / path.name


def _is_project_entry(path: Path, output_directory: Path) -> bool:
    is_tooling = path.name.startswith((".", "matpca_trace_")) or (path / "pyvenv.cfg").exists()
    return not is_tooling and path != output_directory


def _list_project_files(directory: Path, output_directory: Path) -> list[Path]:
    files, byte_count, visited = [], 0, set()
    for parent, directory_names, file_names in directory.walk(follow_symlinks=True):
        visited.add(parent.resolve())
        directory_names[:] = [
            name
            for name in sorted(directory_names)
            if _is_project_entry(parent / name, output_directory)
            and (parent / name).resolve() not in visited
        ]
        for file in (parent / name for name in sorted(file_names)):
            if file.is_file() and _is_project_entry(file, output_directory):
                files.append(file.relative_to(directory))
                byte_count += file.stat().st_size
        if byte_count > MAX_PROJECT_BYTES or len(files) > MAX_PROJECT_FILES:
            raise make_legacy_error(
                "ProjectTooLarge",
                f"{directory} has over {MAX_PROJECT_BYTES / 1e9:g} GB or {MAX_PROJECT_FILES:,} "
                "files; move the script and its data to a directory of their own.",
            )
    return [file for file in files if file != Path(TRACE_FILE_NAME)]


def _apply_insertions(source: bytes, root: Node, insertions: Mapping[int, Insertion]) -> str:
    def render_nodes(nodes: Iterable[Node], start: int, end: int) -> str:
        parts = []
        for node in nodes:
            text = render_nodes(node.children, node.start_byte, node.end_byte)
            parts.append(source[start : node.start_byte].decode())
            parts.append(insertions[node.id].apply(text) if node.id in insertions else text)
            start = node.end_byte
        return "".join([*parts, source[start:end].decode()])

    return render_nodes([root], 0, len(source))
