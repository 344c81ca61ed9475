"""Locate the Octave executable, and the environment that it needs."""

import os
import re
import shutil
import sys
from pathlib import Path

from matpca.legacy._errors import make_legacy_error

# The installers for Windows and macOS do not add Octave to the PATH.
_WINDOWS_VARIABLES = ("ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA")
_WINDOWS_PATTERNS = [
    f"{parent}/Octave-*/{bin_directory}/octave-cli.exe"
    for parent in ("GNU Octave", "Programs/GNU Octave", "Octave")
    for bin_directory in ("mingw*/bin", "bin")
]
_MACOS_ROOTS = ("/", "~")
_MACOS_PATTERNS = [
    "Applications/Octave*.app/Contents/Resources/usr/bin/octave-cli",
    *(f"{prefix}/bin/octave-cli" for prefix in ("opt/homebrew", "usr/local", "opt/local")),
]


def find_octave() -> Path:
    """Search OCTAVE_EXECUTABLE, then the PATH, then the installers' default directories."""
    if configured := os.environ.get("OCTAVE_EXECUTABLE"):
        executable = shutil.which(os.path.expanduser(configured.strip('"')))
        if executable is None:
            raise make_legacy_error(
                "NoOctave",
                f"OCTAVE_EXECUTABLE is '{configured}', which is not an executable file; set it to "
                "the path of octave-cli, or unset it.",
            )
        return Path(executable).absolute()
    if executable := shutil.which("octave-cli") or shutil.which("octave"):
        return Path(executable).absolute()
    if installed_paths := _find_in_default_directories():
        return max(installed_paths, key=_parse_version)
    raise make_legacy_error(
        "NoOctave",
        "GNU Octave was not found; install it with 'apt install octave octave-statistics' or "
        "'brew install octave', or from https://octave.org/download. If it is installed, set "
        "OCTAVE_EXECUTABLE to the path of octave-cli.",
    )


def get_octave_environment(executable: Path) -> dict[str, str]:
    """Return OCTAVE_HOME if it is unset: conda's build has no standard library without it."""
    prefix = executable.resolve().parent.parent
    if os.environ.get("OCTAVE_HOME") or not any(prefix.glob("share/octave/[0-9]*/m")):
        return {}
    return {"OCTAVE_HOME": str(prefix)}


def _find_in_default_directories() -> list[Path]:
    roots: list[str] = []
    patterns: list[str] = []
    if sys.platform == "win32":
        roots = [os.environ[name] for name in _WINDOWS_VARIABLES if name in os.environ]
        roots.append(os.environ.get("SYSTEMDRIVE", "C:") + "/")
        patterns = _WINDOWS_PATTERNS
    elif sys.platform == "darwin":
        roots, patterns = [os.path.expanduser(root) for root in _MACOS_ROOTS], _MACOS_PATTERNS
    return [path for root in roots for pattern in patterns for path in Path(root).glob(pattern)]


def _parse_version(executable: Path) -> list[int]:
    match = re.search(r"Octave-(\d+(?:\.\d+)*)", str(executable))
    return [int(part) for part in match[1].split(".")] if match else []
