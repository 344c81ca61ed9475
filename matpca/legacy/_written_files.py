"""Hand the files that a script or a port wrote over to the user."""

import itertools
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath

from matpca.legacy._errors import make_legacy_error

_MAX_LISTED_FILES = 5


def validate_keep(keep: str | os.PathLike[str] | None) -> Path | None:
    if keep is not None and Path(keep).exists() and not Path(keep).is_dir():
        raise make_legacy_error("NotAFolder", f"{keep} is a file; pass a directory for keep=.")
    return None if keep is None else Path(keep)


def export_written_files(
    content_by_path: Mapping[Path, Path],
    program_directory: Path,
    output_directory: Path | None,
    program: str,
    add_note: Callable[[str], None],
) -> list[Path]:
    """Copy what `program` wrote to `output_directory`, replacing nothing; or else only list it.

    `content_by_path` maps each path that the program named to the file that holds its content.
    """
    if output_directory is None:
        if names := [path.name for path in content_by_path]:
            remainder = len(names) - _MAX_LISTED_FILES
            listed = ", ".join(names[:_MAX_LISTED_FILES]) + f" and {remainder} more" * (
                remainder > 0
            )
            add_note(f"The {program} wrote {listed}; pass keep= to save them.")
        return []
    exported_paths = []
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, content_path in content_by_path.items():
        is_inside = path.is_relative_to(program_directory)
        relative = path.relative_to(program_directory if is_inside else path.parent)
        target = output_directory / (path.name if PureWindowsPath(relative).drive else relative)
        target.parent.mkdir(parents=True, exist_ok=True)
        numbered_paths = (target.with_stem(f"{target.stem}-{n}") for n in itertools.count(2))
        unused_path = next(
            p for p in itertools.chain([target], numbered_paths) if not os.path.lexists(p)
        )
        if unused_path != target:
            add_note(f"{target} exists, so the {program}'s file was kept as {unused_path.name}.")
        shutil.copyfile(content_path, unused_path)
        exported_paths.append(unused_path)
    return exported_paths
