"""MATLAB's file and directory functions, implemented on the overlay."""

import codecs
import datetime
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from matpca import datasets
from matpca._calling.errors import MatpcaError
from matpca.files._encoding import detect_encoding
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.overlay import Overlay
from matpca.legacy._execution.readers import Readers
from matpca.legacy._execution.spreadsheets import Spreadsheets
from matpca.legacy._values import make_cell_matrix, make_cell_row

# The heat evolved by each batch of `datasets.hald`, in cal/g, from the same source.
_HALD_HEAT = [78.5, 74.3, 104.3, 87.6, 95.9, 109.2, 102.7, 72.5, 93.1, 115.9, 83.8, 113.3, 109.4]
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".data")
# Only the functions that read numeric tables treat these as text.
_AMBIGUOUS_SUFFIXES = (".dat", ".asc", ".prn", ".out", "")
_MAX_TEXT_BYTES = 200_000_000
# The field of a MAT-file's header that has the offset of its object data.
_OBJECTS_OFFSET = slice(116, 124)
# MATLAB's datenum of the day before `datetime.date.min`.
_DATENUM_OFFSET = 366
_SUCCESS_STATUS = [np.True_, "", ""]
# With nargout > 0, these return a failure status instead of raising an error.
_STATUS_FUNCTIONS = {"copyfile", "mkdir", "movefile", "rmdir", "xlswrite"}


class FileFunctions:
    """Each public method returns a list of outputs for Octave."""

    def __init__(
        self, overlay: Overlay, session_directory: Path, add_note: Callable[[str], None]
    ) -> None:
        self._overlay, self._session_directory = overlay, session_directory
        self._add_note = add_note
        # The name in the last request to read a file, if that file does not exist.
        self.missing_file: str | None = None
        spreadsheets = Spreadsheets(overlay)
        readers = Readers(overlay, spreadsheets)
        self.handler_by_service: dict[str, Callable[..., list[Any]]] = {
            "add_directories": self.add_directories,
            "change_directory": self.change_directory,
            "delete": self.delete,
            "file_function": self.call_function,
            "list_directory": self.list_directory,
            "detect_variables": readers.detect_variables,
            "readcell": readers.readcell,
            "readmatrix": readers.readmatrix,
            "readtable": readers.readtable,
            "sheetnames": spreadsheets.sheetnames,
            "xlsread": readers.xlsread,
            "resolve_file": self.resolve_file,
            "resolve_load_file": self.resolve_load_file,
            "resolve_script": self.resolve_script,
        }
        self._method_by_function: dict[str, Callable[..., list[Any]]] = {
            "copyfile": self.copyfile,
            "genpath": self.genpath,
            "isdir": self.isfolder,
            "isfile": self.isfile,
            "isfolder": self.isfolder,
            "mkdir": self.mkdir,
            "movefile": self.movefile,
            "rename": self.rename,
            "rmdir": self.rmdir,
            "unlink": self.unlink,
            "writecell": spreadsheets.writematrix,
            "writematrix": spreadsheets.writematrix,
            "writetable": spreadsheets.writematrix,
            "xlsfinfo": spreadsheets.xlsfinfo,
            "xlswrite": spreadsheets.xlswrite,
        }

    def call_function(self, name: str, nargout: Any, inputs: Any) -> list[Any]:
        """Call the file function `name`, and return its first `nargout` outputs as a cell array."""
        output_count, returns_status = int(nargout.item()), name in _STATUS_FUNCTIONS
        try:
            outputs = self._method_by_function[name](*inputs.flat)
        except MatpcaError as error:
            if not (output_count and returns_status):
                raise
            outputs = [np.False_, error.message, error.identifier]
        return [make_cell_row(outputs[: max(output_count, not returns_status)])]

    def resolve_file(self, name: str, mode: str) -> list[Any]:
        """Return the path to open for `name` in `mode`; a nonexistent path if there is none."""
        overlay = self._overlay
        if mode in ("write", "update"):
            self.missing_file = None
            return [overlay.resolve_for_writing(name, preserve_content=mode == "update")]
        if mode in ("read", "text"):
            path = overlay.resolve_for_reading(name)
            if Path(name).parent != self._session_directory / "absent":
                self.missing_file = None if path else overlay.restore_paths(name)
            suffixes = _TEXT_SUFFIXES + _AMBIGUOUS_SUFFIXES * (mode == "text")
            if path and path.suffix.lower() in suffixes:
                path = self._convert_to_utf8(path, trim_whitespace=mode == "text")
        else:
            real_path = name and (
                overlay.probe_path(name) or overlay.probe_path(name, is_directory=True)
            )
            path = overlay.resolve_path(real_path) if real_path else None
        return [path or self._session_directory / "absent" / overlay.get_real_path(name).name]

    def resolve_load_file(self, name: str, octave_path: Any) -> list[Any]:
        suffixes = ("",) if Path(name).suffix.lower() == ".mat" else ("", ".mat")
        if not Path(name).suffix:
            suffixes = (".mat", "")
        if self._overlay.find_path(name, suffixes) is None:
            if name in ("hald", "hald.mat") and not self._overlay.repair_path(name, suffixes):
                return [self._write_hald_file()]
            # The example data of Octave's packages. A mirror on the path may hold a deleted file.
            if isinstance(octave_path, str) and octave_path and not Path(name).parent.name:
                return [self._overlay.resolve_for_reading(name, suffixes) or octave_path]
        path = self._overlay.require_file(name, suffixes)
        with path.open("rb") as stream:
            header = stream.read(128)
        has_objects = header.startswith(b"MATLAB 5.0") and header[_OBJECTS_OFFSET].strip(b"\0 ")
        if has_objects or header.startswith(b"MATLAB 7.3"):
            self._add_note(f"Octave may misread the tables, strings or cells in {path.name}.")
        return [self._convert_to_utf8(path) if path.suffix.lower() in _TEXT_SUFFIXES else path]

    def _convert_to_utf8(self, path: Path, trim_whitespace: bool = False) -> Path:
        """Return `path`, or a normalized copy that Octave reads as MATLAB reads the original.

        Octave requires UTF-8 without a byte-order mark. It also parses trailing empty lines, and a
        space before a carriage return, as data.
        """
        raw_bytes = path.read_bytes() if path.stat().st_size < _MAX_TEXT_BYTES else b""
        encoding = detect_encoding(raw_bytes)
        is_binary = b"\0" in raw_bytes and not raw_bytes.startswith(
            (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        )
        text = raw_bytes if is_binary else raw_bytes.decode(encoding, "replace").encode()
        if trim_whitespace and text and not is_binary:
            text = b"\n".join(line.rstrip(b" ") for line in text.splitlines()).rstrip() + b"\n"
        if text == raw_bytes:
            return path
        copy_path = Path(tempfile.mkdtemp(dir=self._session_directory)) / path.name
        copy_path.write_bytes(text)
        return copy_path

    def _write_hald_file(self) -> Path:
        from scipy.io import savemat

        ingredients, heat = datasets.hald(), np.array(_HALD_HEAT)[:, None]
        variables = {"ingredients": ingredients, "heat": heat}
        savemat(
            self._session_directory / "hald.mat",
            {**variables, "hald": np.hstack([ingredients, heat])},
        )
        return self._session_directory / "hald.mat"

    def resolve_script(self, name: str) -> list[Any]:
        real_path = self._overlay.get_real_path(str(self._overlay.require_file(name, ("", ".m"))))
        mirror_path = self._overlay.prepare_directory(real_path.parent)
        return [mirror_path, mirror_path / real_path.name]

    def change_directory(self, name: str) -> list[Any]:
        return [self._overlay.change_directory(name)]

    def add_directories(self, path_lists: Any, current_path: str) -> list[Any]:
        # On POSIX the separator is a colon, which also follows the letter of a Windows drive.
        names = [name for text in path_lists.flat for name in _split_path_list(text)]
        # Mirrors of Octave's own directories would shadow the shims.
        new_names = [name for name in names if name not in current_path.split(os.pathsep)]
        mirror_paths = [self._overlay.add_to_search_path(name) for name in reversed(new_names)]
        return [
            make_cell_row([mirror_path for mirror_path in reversed(mirror_paths) if mirror_path])
        ]

    def genpath(self, name: str) -> list[Any]:
        base_directory = self._overlay.find_directory(name)
        directories = self._overlay.walk_directories(base_directory) if base_directory else []
        included = [
            f for f in directories if f.name != "private" and not f.name.startswith(("@", "+"))
        ]
        return [os.pathsep.join(map(str, included))]

    def list_directory(self, pattern: str) -> list[Any]:
        """Return the rows of ``dir``'s struct array."""
        overlay = self._overlay
        if "*" in pattern:
            entries = [(path.parent, path.name) for path in overlay.expand_pattern(pattern)]
        elif file := overlay.probe_path(pattern):
            entries = [(file.parent, file.name)]
        elif directory := overlay.find_directory(pattern):
            entries = [
                (directory, name) for name in (".", "..", *overlay.list_directory(directory))
            ]
        else:
            entries = []
        return [
            make_cell_matrix(
                [self._make_dir_row(directory, name) for directory, name in entries], column_count=6
            )
        ]

    def _make_dir_row(self, directory: Path, name: str) -> list[Any]:
        path = self._overlay.resolve_path(Path(os.path.normpath(directory / name))) or directory
        status = path.stat()
        time = datetime.datetime.fromtimestamp(int(status.st_mtime))
        days = (time - datetime.datetime.min) / datetime.timedelta(days=1) + 1 + _DATENUM_OFFSET
        size = 0.0 if path.is_dir() else float(status.st_size)
        return [name, directory, f"{time:%d-%b-%Y %H:%M:%S}", size, np.bool_(path.is_dir()), days]

    def isfile(self, name: str) -> list[Any]:
        return [np.bool_(bool(name) and self._overlay.probe_path(name) is not None)]

    def isfolder(self, name: str) -> list[Any]:
        return [
            np.bool_(bool(name) and self._overlay.probe_path(name, is_directory=True) is not None)
        ]

    def delete(self, pattern: str) -> list[Any]:
        # Only a name as written is deleted: a repaired directory may be the wrong one.
        directory = self._overlay.get_real_path(pattern).parent
        for real_path in (
            self._overlay.expand_pattern(pattern) if self._overlay.resolve_path(directory) else []
        ):
            if not (self._overlay.resolve_path(real_path) or real_path).is_dir():
                self._overlay.remove_path(real_path)
        return []

    def unlink(self, name: str) -> list[Any]:
        exists = self._overlay.find_path(name) is not None
        self.delete(name)
        return [0.0, ""] if exists else [-1.0, "no such file"]

    def rename(self, source: str, target: str) -> list[Any]:
        self.movefile(source, target)
        return [0.0, ""]

    def mkdir(self, *names: str) -> list[Any]:
        self._overlay.prepare_directory(self._overlay.get_real_path("/".join(names)))
        return _SUCCESS_STATUS

    def rmdir(self, name: str, recursive: str = "") -> list[Any]:
        real_path = self._overlay.find_path(name, is_directory=True)
        if real_path is None or (self._overlay.list_directory(real_path) and not recursive):
            raise make_legacy_error(
                "CannotRemove", f"'{name}' is not a directory, or is not empty."
            )
        self._overlay.remove_path(real_path)
        return _SUCCESS_STATUS

    def copyfile(self, source: str, target: str = ".", _force: str = "") -> list[Any]:
        self._transfer_files(source, target, lambda real_path: None)
        return _SUCCESS_STATUS

    def movefile(self, source: str, target: str = ".", _force: str = "") -> list[Any]:
        self._transfer_files(source, target, self._overlay.remove_path)
        return _SUCCESS_STATUS

    def _transfer_files(self, source: str, target: str, after_copy: Callable[[Path], None]) -> None:
        overlay = self._overlay
        sources = overlay.expand_pattern(source) or [
            overlay.get_real_path(str(overlay.require_file(source)))
        ]
        is_into_directory = (
            "*" in source or overlay.find_path(target, is_directory=True) is not None
        )
        for real_path in sources:
            destination = overlay.get_real_path(target) / (
                real_path.name if is_into_directory else ""
            )
            if destination.is_relative_to(real_path):
                raise make_legacy_error("SameFile", f"cannot copy or move '{source}' onto itself.")
            self._copy_tree(real_path, destination)
            after_copy(real_path)

    def _copy_tree(self, real_path: Path, destination: Path) -> None:
        content = self._overlay.resolve_path(real_path) or real_path
        if not content.is_dir():
            shutil.copyfile(content, self._overlay.resolve_for_writing(str(destination)))
            return
        self._overlay.get_mirror_path(destination).mkdir(parents=True, exist_ok=True)
        for name in self._overlay.list_directory(real_path):
            self._copy_tree(real_path / name, destination / name)


def _split_path_list(text: str) -> list[str]:
    names: list[str] = []
    for part in text.replace(";", os.pathsep).split(os.pathsep):
        if names and len(names[-1]) == 1 and part.startswith(("\\", "/")) and names[-1].isalpha():
            names[-1] += f":{part}"
        elif part:
            names.append(part)
    return names
