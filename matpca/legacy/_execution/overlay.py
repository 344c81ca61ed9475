"""A copy-on-write overlay of the file system, as seen by the script.

Each real path has a mirror path in the session directory. Octave's working directory is the mirror
of the script's directory, which contains only translated .m files and the script's output, so a
relative path that bypasses the shims cannot reach the user's files either.
"""

import contextlib
import fnmatch
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.file_snapshot import FileSnapshot
from matpca.legacy._execution.mirror_paths import restore_real_paths, to_mirror_path, to_real_path
from matpca.legacy._execution.path_resolution import (
    DirectoryIndex,
    find_case_variants,
    have_identical_content,
)
from matpca.legacy._execution.program import Instrument, Routine, read_routines

_DRIVE = re.compile(r"([A-Za-z]):(?=/|$)")
# Directories whose .m files MATLAB resolves from the parent directory.
_CODE_DIRECTORY = re.compile(r"private|[@+]\w+")


class Overlay:
    """Maps file names as written in the script to paths that Octave can use."""

    def __init__(
        self,
        session_directory: Path,
        script_directory: Path,
        add_note: Callable[..., None],
        is_absence_handled: Callable[[], bool],
        instrument: Instrument,
    ) -> None:
        self._instrument = instrument
        self._session_directory, self._mirror_root = session_directory, session_directory / "files"
        self.script_directory = self._working_directory = script_directory
        self._add_note = add_note
        self._is_absence_handled = is_absence_handled
        self._directory_index = DirectoryIndex(script_directory)
        self._search_path: list[Path] = []
        self._deleted: set[Path] = set()
        self._reported_absent: set[Path] = set()
        self._repair_source_by_target: dict[Path, Path] = {}
        self._prepared: set[Path] = set()
        self._translations: set[Path] = set()
        self.routines: dict[str, Routine] = {}
        self.files_read: set[Path] = set()
        self.snapshot = FileSnapshot()

    def get_mirror_path(self, real_path: Path) -> Path:
        return to_mirror_path(real_path, self._mirror_root)

    def restore_paths(self, text: str) -> str:
        """Replace the mirror paths in `text` with real paths."""
        return restore_real_paths(text, self._mirror_root)

    def get_real_path(self, name: str) -> Path:
        """Return the absolute path that `name` denotes, whether or not it exists."""
        if os.sep == "/":
            name = name.replace("\\", "/")
            if drive := _DRIVE.match(name):
                name = f"{self.script_directory}/{drive[1].upper()}:{name[2:]}"
        path = self._working_directory / os.path.expanduser(name)
        return Path(os.path.realpath(to_real_path(path, self._mirror_root)))

    def resolve_path(self, real_path: Path) -> Path | None:
        """Return the mirror or real path that has the content of `real_path`, if either does."""
        mirror_path = self.get_mirror_path(real_path)
        if os.path.isfile(mirror_path) and mirror_path not in self._translations:
            return mirror_path
        if not self._is_deleted(real_path) and os.path.exists(real_path):
            return real_path
        return mirror_path if os.path.isdir(mirror_path) else None

    def find_path(
        self, name: str, suffixes: Sequence[str] = ("",), is_directory: bool = False
    ) -> Path | None:
        """Return the real path of `name` in the working directory or on the search path."""
        directories = [] if _is_absolute(name) else self._search_path
        for candidate in [name, *(f"{directory}/{name}" for directory in directories)]:
            for suffix in suffixes:
                real_path = self.get_real_path(candidate + suffix)
                if self._exists(real_path, is_directory):
                    return real_path
        return None

    def _exists(self, real_path: Path, is_directory: bool) -> bool:
        resolved_path = self.resolve_path(real_path)
        return resolved_path is not None and resolved_path.is_dir() == is_directory

    def repair_path(
        self,
        name: str,
        suffixes: Sequence[str] = ("",),
        is_directory: bool = False,
        is_probe: bool = False,
    ) -> Path | None:
        """Return the unique match for `name` near the script. Note each repair or ambiguity."""
        real_paths = [self.get_real_path(name + suffix) for suffix in suffixes]
        if any(self._is_deleted(path) or path in self._reported_absent for path in real_paths):
            return None
        for suffix, real_path in zip(suffixes, real_paths, strict=True):
            matches = self._filter_existing(find_case_variants(real_path), is_directory)
            matches = matches or self._find_repair_targets(name + suffix, is_directory, is_probe)
            if not matches:
                continue
            shown_name = self.restore_paths(name)
            relative_paths = [os.path.relpath(path, self.script_directory) for path in matches[:5]]
            if not have_identical_content(self.resolve_path(path) or path for path in matches):
                self._add_note(
                    f"'{shown_name}' does not exist, and could mean any of "
                    f"{', '.join(relative_paths)}."
                )
                return None
            self._add_note(
                f"Repaired a path: '{shown_name}' was resolved to {relative_paths[0]}.",
                f"paths resolved to files in {Path(relative_paths[0]).parent}{os.sep}",
            )
            self._repair_source_by_target.setdefault(matches[0], real_path)
            return matches[0]
        return None

    def _find_repair_targets(self, name: str, is_directory: bool, is_probe: bool) -> list[Path]:
        """Return the candidates for the nonexistent `name` that the repair rules permit."""
        real_path, is_foreign = self.get_real_path(name), self.is_foreign(name)
        text = self.restore_paths(name).replace("\\", "/").rstrip("/")
        is_bare_name = "/" not in text and not is_foreign
        has_parent = self.resolve_path(real_path.parent) or find_case_variants(real_path.parent)
        if has_parent and not (is_bare_name or is_foreign):
            return []
        index, requested_path = self._directory_index, Path(text)
        candidates = [
            path
            for path in index.find_candidates(requested_path, is_directory)
            if not _are_in_sibling_directories(self._repair_source_by_target.get(path), real_path)
        ]
        if not is_foreign and self._working_directory != self.script_directory:
            candidates = [p for p in candidates if p.is_relative_to(self._working_directory)]
        relocations = [path for path in candidates if index.is_relocation(path, requested_path)]
        if not (is_bare_name or is_foreign):
            candidates = relocations
        # A script's own test for absence stands, unless the file only moved with its project.
        permitted = relocations if is_foreign else []
        if candidates != permitted and (is_probe or self._is_absence_handled()):
            candidates = permitted
        return self._filter_existing(candidates, is_directory)

    def _filter_existing(self, paths: Sequence[Path], is_directory: bool) -> list[Path]:
        """Return the distinct real `paths` that exist in the overlay and belong to the user."""
        return [
            path
            for path in dict.fromkeys(Path(os.path.realpath(path)) for path in paths)
            if self._exists(path, is_directory) and not path.is_relative_to(self._session_directory)
        ]

    def resolve_for_reading(self, name: str, suffixes: Sequence[str] = ("",)) -> Path | None:
        real_path = self.find_path(name, suffixes) or self.repair_path(name, suffixes)
        if real_path is None:
            return None
        self.files_read.add(real_path)
        self.snapshot.add_file(real_path)
        return self.resolve_path(real_path)

    def require_file(self, name: str, suffixes: Sequence[str] = ("",)) -> Path:
        if (path := self.resolve_for_reading(name, suffixes)) is None:
            raise make_legacy_error(
                "NoSuchFile",
                f"there is no file '{self.restore_paths(name)}', and the path cannot be repaired.",
            )
        return path

    def probe_path(self, name: str, is_directory: bool = False) -> Path | None:
        """Find `name` for an existence test: only a path from another machine is repaired."""
        real_path = self.find_path(name, is_directory=is_directory)
        if real_path is None and self.is_foreign(name):
            real_path = self.repair_path(name, is_directory=is_directory, is_probe=True)
        # Without a suffix, as in exist('wine'), the name may be that of a variable.
        if real_path is None and not is_directory and Path(name).suffix:
            self._reported_absent.add(self.get_real_path(name))
        return real_path

    def is_foreign(self, name: str) -> bool:
        """Test whether `name` is absolute and its parent directory is not on this machine."""
        if not _is_absolute(name) or Path(name).is_relative_to(self._session_directory):
            return False
        has_windows_drive = os.sep == "/" and bool(_DRIVE.match(name.replace("\\", "/")))
        return has_windows_drive or not find_case_variants(self.get_real_path(name).parent)

    def resolve_for_writing(self, name: str, preserve_content: bool = False) -> Path:
        """Return the mirror path to write. `preserve_content` copies the current content there."""
        existing_path = self.probe_path(name) if preserve_content else None
        real_path = existing_path or self.get_real_path(name)
        source, mirror_path = self.resolve_path(real_path), self.get_mirror_path(real_path)
        if source is not None and source.is_dir():
            return self.prepare_directory(real_path)  # Writing to a directory must fail.
        mirror_path.parent.mkdir(parents=True, exist_ok=True)
        if preserve_content and source is not None and source != mirror_path and source.is_file():
            self.snapshot.add_file(source)
            shutil.copyfile(source, mirror_path)
        self._translations.discard(mirror_path)
        return mirror_path

    def remove_path(self, real_path: Path) -> None:
        mirror_path = self.get_mirror_path(real_path)
        if self._working_directory.is_relative_to(real_path):
            raise make_legacy_error("InUse", f"{real_path} holds the working directory.")
        if mirror_path.is_dir():
            shutil.rmtree(mirror_path)
        mirror_path.unlink(missing_ok=True)
        self._deleted.add(real_path)

    def _is_deleted(self, real_path: Path) -> bool:
        return bool(self._deleted) and not self._deleted.isdisjoint([real_path, *real_path.parents])

    def find_directory(self, name: str) -> Path | None:
        """Return the real path of the directory `name`, repaired if necessary."""
        real_path = self.get_real_path(name)
        if self._exists(real_path, is_directory=True):
            return real_path
        return self.repair_path(name, is_directory=True)

    def list_directory(self, directory: Path) -> dict[str, Path]:
        """Map the sorted entry names of a real `directory` to their resolved paths."""
        names: set[str] = set()
        for layer in (directory, self.get_mirror_path(directory)):
            with contextlib.suppress(OSError):
                names.update(os.listdir(layer))
        path_by_name = {name: self.resolve_path(directory / name) for name in sorted(names)}
        return {name: path for name, path in path_by_name.items() if path is not None}

    def expand_pattern(self, pattern: str) -> list[Path]:
        """Return the real paths that match the wildcards in `pattern`."""
        directory, _, name = pattern.replace("\\", "/").rpartition("/")
        if "*" not in pattern:
            real_path = self.get_real_path(pattern)
            return [real_path] if self.resolve_path(real_path) else []
        if directory.endswith("**"):
            base_directory = self.find_directory(directory.removesuffix("**") or ".")
            directories = list(self.walk_directories(base_directory)) if base_directory else []
        elif "*" in directory:
            directories = self.expand_pattern(directory)
        else:
            base_directory = self.find_directory(directory or ".")
            directories = [base_directory] if base_directory else []
        # Match case-insensitively, as on Windows, where *.JPG finds a.jpg.
        name_pattern = name.lower().replace("[", "[[]")
        return [
            directory / entry
            for directory in directories
            for entry in self.list_directory(directory)
            if fnmatch.fnmatchcase(entry.lower(), name_pattern)
        ]

    def walk_directories(self, directory: Path) -> Iterator[Path]:
        """Yield `directory` and its descendants, except hidden directories and symbolic links."""
        yield directory
        for name, path in self.list_directory(directory).items():
            if path.is_dir() and not path.is_symlink() and not name.startswith("."):
                yield from self.walk_directories(directory / name)

    def change_directory(self, name: str) -> Path:
        real_path = self.find_directory(name)
        if real_path is None and self.is_foreign(name):
            self._add_note(
                f"Repaired a path: the directory '{name}' was resolved to that of the script."
            )
            real_path = self.script_directory
        if real_path is None:
            raise make_legacy_error("NoSuchFolder", f"there is no directory '{name}'.")
        self._working_directory = real_path
        return self.prepare_directory(real_path)

    def add_to_search_path(self, name: str) -> Path | None:
        if (real_path := self.find_directory(name)) is None:
            self._add_note(f"There is no directory '{name}' to add to the path.")
            return None
        self._search_path.insert(0, real_path)
        return self.prepare_directory(real_path)

    def prepare_directory(self, directory: Path, excluded_names: Sequence[str] = ()) -> Path:
        """Create the mirror of `directory`, and translate its .m files but `excluded_names`."""
        mirror_path = self.get_mirror_path(directory)
        mirror_path.mkdir(parents=True, exist_ok=True)
        if directory not in self._prepared:
            self._prepared.add(directory)
            for name, path in self.list_directory(directory).items():
                if _CODE_DIRECTORY.fullmatch(name) and path.is_dir():
                    self.prepare_directory(directory / name)
                elif (
                    name.endswith(".m") and name not in excluded_names and path.parent == directory
                ):
                    self._translate_file(path, mirror_path)
        return mirror_path

    def _translate_file(self, path: Path, mirror_path: Path) -> None:
        self.snapshot.add_file(path)
        try:
            routines = read_routines(path, self._instrument) if path.is_file() else []
        except OSError, RecursionError:
            self._add_note(f"{path.name} could not be read, so the script cannot call it.")
            return
        for routine in routines:
            self._translations.add(self.write_routine(routine, mirror_path))

    def write_routine(self, routine: Routine, directory: Path) -> Path:
        target = directory / f"{routine.name}.m"
        target.write_text(routine.translated, encoding="utf-8")
        self.routines[routine.name] = routine
        return target

    def list_written_files(self) -> dict[Path, Path]:
        """Map the real path of each file that the script wrote to its mirror path."""
        mirrors = sorted(path for path in self._mirror_root.rglob("*") if path.is_file())
        files = {
            self.get_real_path(str(path)): path
            for path in mirrors
            if path not in self._translations
        }
        return {
            real_path: path
            for real_path, path in files.items()
            if not real_path.is_relative_to(self._session_directory)
        }


def _are_in_sibling_directories(first: Path | None, second: Path) -> bool:
    """Test for paths such as control/x.mat and treated/x.mat, which cannot be the same file."""
    return (
        first is not None
        and first.parent != second.parent
        and first.parent.parent == second.parent.parent
    )


def _is_absolute(name: str) -> bool:
    name = name.replace("\\", "/")
    return name.startswith(("/", "~")) or bool(_DRIVE.match(name))
