"""A disposable copy of a port's project, so that its relative paths never reach the original."""

import contextlib
import os
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path

# Beyond these limits, files and directories are linked instead of copied.
MAX_COPIED_BYTES = 200_000_000
MAX_COPIED_ENTRIES = 5_000

_MAX_SCANNED_BYTES = 1_000_000
_SCANNED_SUFFIXES = (".py", ".sh", ".toml", ".yaml", ".yml", ".json", ".ini", ".cfg", ".txt")
_PARENT_REFERENCE = re.compile(r"(?<!\.)\.\.(?!\.)|\.parent|dirname|pardir|path\.split")
_PATH_COMPONENT = re.compile(r"""(?<=['"/\\])[^'"/\\\r\n]+""")


class ProjectCopy:
    """Mirrors the file system below `directory`: `root` is copied, and the rest is linked.

    If the project's text or `arguments` refer to a parent directory, the siblings of `root` are
    copied too, and the named entries of farther parents. Where links cannot be created, as on
    Windows without developer mode, the port runs in the original.
    """

    def __init__(self, root: Path, directory: Path, arguments: Iterable[str] = ()) -> None:
        self._original_root, self._directory = root, directory
        self._signature_by_copy: dict[Path, tuple[int, int]] = {}
        self._entries_by_directory: dict[Path, list[Path]] = {}
        self._visited_paths: set[Path] = set()
        self._byte_count = self._entry_count = 0
        self.root = self._get_mirror_path(root)
        # The entries of parent directories that the project's text names.
        self.referenced_paths: list[Path] = []
        try:
            entries = self._expand_directory(root)
        except OSError:
            self.root = root
            return
        self._copy_trees(entries)
        text = "\n".join([*(f"/{argument}" for argument in arguments), *self._read_texts()])
        if _PARENT_REFERENCE.search(text):
            self._copy_parent_entries(set(_PATH_COMPONENT.findall(text)))

    def get_copy_path(self, original: Path) -> Path:
        return self.root / original.relative_to(self._original_root)

    def list_written_files(self) -> dict[Path, Path]:
        """Return the new and the changed files of the copy, by their original paths."""
        files = [
            parent / name
            for parent, _, names in self._directory.walk()
            for name in sorted(names)
            if not (parent / name).is_symlink()
        ]
        anchor = Path(self._original_root.anchor)
        return {
            anchor / file.relative_to(self._directory): file
            for file in files
            if self._signature_by_copy.get(file) != _get_signature(file)
        }

    def _get_mirror_path(self, original: Path) -> Path:
        return self._directory.joinpath(*original.parts[1:])

    def _read_texts(self) -> list[str]:
        return [
            copy.read_text(encoding="utf-8", errors="replace")
            for copy, (size, _) in self._signature_by_copy.items()
            if copy.suffix.lower() in _SCANNED_SUFFIXES and size <= _MAX_SCANNED_BYTES
        ]

    def _copy_parent_entries(self, names: set[str]) -> None:
        """Copy each parent's entries that are in `names`, then the project's other siblings."""
        shared_directories = (Path.home().resolve(), Path(tempfile.gettempdir()).resolve())
        siblings = []
        for parent in self._original_root.parents[:-1]:  # The last holds the operating system.
            entries = [
                entry
                for entry in self._entries_by_directory[parent]
                if not self._original_root.is_relative_to(entry)
            ]
            named_entries = [entry for entry in entries if entry.name in names]
            self._copy_trees(named_entries)
            if not any(shared.is_relative_to(parent) for shared in shared_directories):
                self.referenced_paths += named_entries
                siblings += entries if parent == self._original_root.parent else []
        self._copy_trees(siblings)

    def _expand_directory(self, original: Path) -> list[Path]:
        """Replace the link to `original` with a directory of links. Return its entries by size."""
        if original not in self._entries_by_directory:
            if original != original.parent:
                self._expand_directory(original.parent)
            copy = self._get_mirror_path(original)
            copy.unlink(missing_ok=True)
            copy.mkdir(parents=True)
            entries = sorted(_list_entries(original), key=_get_size)
            for entry in entries:
                (copy / entry.name).symlink_to(entry, os.path.isdir(entry))
            self._entries_by_directory[original] = entries
        return self._entries_by_directory[original]

    def _copy_trees(self, originals: list[Path]) -> None:
        pending = deque(originals)  # Breadth first, so that the limits affect the farthest files.
        while pending and len(self._visited_paths) < MAX_COPIED_ENTRIES:
            original = pending.popleft()
            if original not in self._visited_paths:
                self._visited_paths.add(original)
                pending += self._copy_entry(original)

    def _copy_entry(self, original: Path) -> list[Path]:
        """Replace the link to `original` with a copy. Return the paths to copy next."""
        if not os.access(original, os.R_OK):
            return []
        copy = self._get_mirror_path(original)
        if original.is_symlink():
            target = original.resolve()
            if target.anchor != original.anchor:
                return []
            self._expand_directory(target.parent)
            copy.unlink()
            copy.symlink_to(self._get_mirror_path(target), target.is_dir())
            return [target]
        if original.is_dir():
            if self._entry_count >= MAX_COPIED_ENTRIES or not self._is_project(original):
                return []
            entries = self._expand_directory(original)
            self._entry_count += len(entries)
            return entries
        size = _get_size(original)
        if original.is_file() and self._byte_count + size <= MAX_COPIED_BYTES:
            copy.unlink(missing_ok=True)
            try:
                shutil.copy2(original, copy)
            except OSError:  # It is locked, or was just deleted, or the disk is full.
                copy.unlink(missing_ok=True)
                copy.symlink_to(original)
            else:
                self._byte_count += size
                self._signature_by_copy[copy] = _get_signature(copy)
        return []

    def _is_project(self, directory: Path) -> bool:
        is_tooling = directory.name.startswith(".") or os.path.exists(directory / "pyvenv.cfg")
        return not (is_tooling or self._directory.is_relative_to(directory))


def _list_entries(directory: Path) -> list[Path]:
    with contextlib.suppress(PermissionError, FileNotFoundError):
        return list(directory.iterdir())
    return []


def _get_size(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.lstat().st_size
    return 0


def _get_signature(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
