"""Find the files near a script to which a nonexistent path may refer."""

import contextlib
import filecmp
import functools
import itertools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from matpca.legacy._execution.file_snapshot import walk_breadth_first

MAX_DEPTH = 4
MAX_ENTRIES = 50_000


class DirectoryIndex:
    """The files and directories near a script, by case-insensitive name."""

    def __init__(self, script_directory: Path) -> None:
        self._script_directory = script_directory

    def find_candidates(self, requested_path: Path, is_directory: bool) -> list[Path]:
        """Return the entries named like `requested_path` that share its longest path suffix."""
        candidates = self._find_by_name(requested_path.name, is_directory) or [
            path for path in self._find_above(requested_path) if path.is_dir() == is_directory
        ]
        # If treated/ exists here, D:/study/treated/x.mat is not control/x.mat.
        required_keys = self._get_existing_directory_keys(requested_path)
        length_by_path = {
            path: _count_common_suffix(path.parts, requested_path.parts)
            for path in candidates
            if required_keys <= set(map(_make_key, path.parent.parts))
        }
        max_length = max(length_by_path.values(), default=0)
        return sorted(path for path, length in length_by_path.items() if length == max_length)

    def is_relocation(self, candidate: Path, requested_path: Path) -> bool:
        """Test whether `candidate` is beside the script, or in a directory of the same name."""
        if self._script_directory in (candidate, candidate.parent):
            return True
        return _make_key(candidate.parent.name) == _make_key(requested_path.parent.name)

    def _find_by_name(self, name: str, is_directory: bool) -> list[Path]:
        paths = self._paths_by_key.get(_make_key(name), [])
        return [path for path in paths if path.is_dir() == is_directory]

    def _get_existing_directory_keys(self, requested_path: Path) -> set[str]:
        """Return the directory names in `requested_path` that exist below the script."""
        script_key = _make_key(self._script_directory.name)
        keys = map(_make_key, reversed(requested_path.parent.parts))
        relative_keys = itertools.takewhile(lambda key: key != script_key, keys)
        return {key for key in relative_keys if self._find_by_name(key, is_directory=True)}

    def _find_above(self, requested_path: Path) -> list[Path]:
        """Try exact locations only, because the parent directory contains other projects."""
        parts = requested_path.parts[1:] if requested_path.anchor else requested_path.parts
        suffixes = [parts[start:] for start in range(len(parts))] + [("data", requested_path.name)]
        parent = self._script_directory.parent
        paths = (parent.joinpath(*suffix) for suffix in suffixes if ".." not in suffix)
        return [path for path in paths if os.path.exists(path)][:1]

    @functools.cached_property
    def _paths_by_key(self) -> dict[str, list[Path]]:
        paths_by_key = defaultdict(list)
        paths_by_key[_make_key(self._script_directory.name)].append(self._script_directory)
        entries = walk_breadth_first(self._script_directory, MAX_DEPTH, follow_symlinks=True)
        for entry in itertools.islice(entries, MAX_ENTRIES):
            paths_by_key[_make_key(entry.name)].append(Path(entry.path))
        return paths_by_key


def find_case_variants(path: Path) -> list[Path]:
    """Return the existing paths that equal the absolute `path` on a case-insensitive system."""
    if os.path.exists(path):
        return [path]
    variants = []
    for parent in find_case_variants(path.parent) if path.name else ():
        with contextlib.suppress(OSError):
            names = sorted(os.listdir(parent))
            variants += [parent / name for name in names if _make_key(name) == _make_key(path.name)]
    return variants


def have_identical_content(paths: Iterable[Path]) -> bool:
    """Test whether all `paths` are byte-identical files. A single path always passes."""
    first, *others = paths
    return all(filecmp.cmp(first, other, shallow=False) for other in others)


def _make_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _count_common_suffix(left: Sequence[str], right: Sequence[str]) -> int:
    pairs = zip(map(_make_key, reversed(left)), map(_make_key, reversed(right)), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
