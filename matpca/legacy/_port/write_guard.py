"""Back up each of the user's files before the port changes it through Python.

The port runs in a copy of its project, so this concerns absolute paths and files outside that
copy. Python's audit events report every such change, whichever library makes it.
"""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from matpca.legacy._watchdog import back_up_file, restore_files

# One JSON list per guarded path: the path, its type, and the target of a symbolic link.
_JOURNAL_FILE = "journal.jsonl"
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
# The indices of the arguments that are paths, by audit event.
_CONTENT_EVENTS = {"open": (0,), "os.truncate": (0,), "sqlite3.connect": (0,)}
# These act on a symbolic link itself, and not on its target.
_ENTRY_EVENTS = {
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "shutil.rmtree": (0,),
}
_PATH_INDICES_BY_EVENT = _CONTENT_EVENTS | _ENTRY_EVENTS


def install_write_guard(session_directory: Path) -> None:
    guarded: set[Path] = set()

    def guard_path(path: Path) -> None:
        if path in guarded or path.is_relative_to(session_directory):
            return
        guarded.add(path)
        is_cache = any(part.startswith((".cache", ".config", ".matplotlib")) for part in path.parts)
        if path.is_symlink():
            record = [str(path), "symlink", os.readlink(path)]
        elif path.is_dir():
            record = [str(path), "directory", ""]
        elif path.is_file() or not (is_cache or path.exists()):
            record = [str(path), "file" if path.exists() else "absent", ""]
            back_up_file(session_directory, path)
        else:
            return
        with (session_directory / _JOURNAL_FILE).open("a", encoding="ascii") as stream:
            stream.write(json.dumps(record) + "\n")

    def handle_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _PATH_INDICES_BY_EVENT or (
            event == "open" and not arguments[2] & _WRITE_FLAGS
        ):
            return
        paths = [
            _resolve_path(os.fsdecode(arguments[index]), event in _CONTENT_EVENTS)
            for index in _PATH_INDICES_BY_EVENT[event]
            if isinstance(arguments[index], str | bytes | os.PathLike)
        ]
        descendants = []
        if event in ("os.rename", "shutil.rmtree") and paths and not paths[0].is_symlink():
            descendants = [path.relative_to(paths[0]) for path in paths[0].rglob("*")]
        for path in paths:
            guard_path(path)
            for descendant in descendants:
                guard_path(path / descendant)

    sys.addaudithook(handle_event)


def _resolve_path(name: str, follow_symlink: bool) -> Path:
    path = Path(name)
    if follow_symlink or path.name in ("", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def undo_changes(session_directory: Path) -> tuple[dict[Path, Path], set[Path]]:
    """Restore the guarded paths. Return the result of `restore_files`, and those paths."""
    journal = session_directory / _JOURNAL_FILE
    # A process that was killed may have left the last line incomplete.
    lines = journal.read_text(encoding="ascii").split("\n")[:-1] if journal.exists() else []
    records: dict[Path, tuple[str, str]] = {}
    for name, entry_type, target in map(json.loads, lines):
        records.setdefault(Path(name), (entry_type, target))
    for path, (entry_type, target) in sorted(records.items()):
        with contextlib.suppress(OSError):
            # A file must not be restored through a link that the port created.
            if path.is_symlink() and os.readlink(path) != target:
                path.unlink()
            if entry_type == "directory":
                path.mkdir(parents=True, exist_ok=True)
    written_files = restore_files(session_directory)
    for path, (entry_type, target) in sorted(records.items(), reverse=True):
        with contextlib.suppress(OSError):
            if entry_type in ("absent", "symlink") and path.is_dir(follow_symlinks=False):
                path.rmdir()
            if entry_type == "symlink" and not path.is_symlink():
                path.unlink(missing_ok=True)
                path.symlink_to(target, (path.parent / target).is_dir())
    return written_files, set(records)
