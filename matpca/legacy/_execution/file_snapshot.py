"""Detect that existing files were modified or deleted during a run, whatever wrote to them."""

import contextlib
import itertools
import os
import stat
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

# Bounds the cost on huge trees: each entry takes one `stat` before the run and one after it.
MAX_SCANNED_ENTRIES = 20_000


class FileSnapshot:
    """The size, modification time and inode of a set of files, as of when each was added."""

    def __init__(self) -> None:
        self._signature_by_path: dict[str, tuple[int, int, int]] = {}
        # With ``matpca run a.m >> log.txt``, this process appends to a file in the tree.
        self._output_statuses = []
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):
                self._output_statuses.append(os.fstat(descriptor))

    def add_file(self, path: str | Path) -> None:
        """Record `path` if it is a regular file with content, unless it is already recorded."""
        with contextlib.suppress(OSError):
            status = os.stat(path)
            is_output = any(os.path.samestat(status, other) for other in self._output_statuses)
            # An empty file has no data to lose, and is what ``| tee log.txt`` starts with.
            if stat.S_ISREG(status.st_mode) and status.st_size and not is_output:
                self._signature_by_path.setdefault(os.fspath(path), _get_signature(status))

    def add_tree(self, directory: Path) -> bool:
        """Record the files below `directory`. Return False if MAX_SCANNED_ENTRIES omits some."""
        entries = walk_breadth_first(directory)
        for entry in itertools.islice(entries, MAX_SCANNED_ENTRIES):
            self.add_file(entry.path)
        return next(entries, None) is None

    def find_changed_files(self) -> list[Path]:
        """Return the recorded files that were modified, replaced or deleted."""
        return [
            Path(path)
            for path, signature in sorted(self._signature_by_path.items())
            if not _has_signature(path, signature)
        ]


def walk_breadth_first(
    directory: Path, max_depth: int | None = None, follow_symlinks: bool = False
) -> Iterator[os.DirEntry[str]]:
    """Yield the entries below `directory`, except the state of other programs.

    That state is in hidden entries, such as ``.git``, and in the subdirectories of the system's
    temporary directory.
    """
    temporary_directory = os.path.realpath(tempfile.gettempdir())
    queue = deque([(os.fspath(directory), 1)])
    while queue:
        parent, depth = queue.popleft()
        descends = depth != max_depth and parent != temporary_directory
        with contextlib.suppress(OSError), os.scandir(parent) as entries:
            for entry in entries:
                if not entry.name.startswith((".", "__MACOSX")):
                    yield entry
                    if descends and entry.is_dir(follow_symlinks=follow_symlinks):
                        queue.append((entry.path, depth + 1))


def _get_signature(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ino


def _has_signature(path: str, signature: tuple[int, int, int]) -> bool:
    try:
        return _get_signature(os.stat(path)) == signature
    except OSError:
        return False
