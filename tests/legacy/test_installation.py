"""Finding Octave, and platform differences. Windows and macOS are mocked."""

import os
import subprocess
import sys
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest
from legacy_support import write_file

from matpca import MatpcaError
from matpca.legacy import _process
from matpca.legacy._execution import installation, mirror_paths, overlay

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX executables")


@pytest.fixture(autouse=True)
def clear_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("OCTAVE_EXECUTABLE", "OCTAVE_HOME"):
        monkeypatch.delenv(name, raising=False)


def create_executable(path):
    write_file(path, "").chmod(0o755)
    return path


@posix_only
def test_octave_executable_takes_precedence_over_the_path(tmp_path, monkeypatch):
    on_path = create_executable(tmp_path / "bin" / "octave-cli")
    assert installation.find_octave() == on_path
    configured = create_executable(tmp_path / "other" / "octave")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCTAVE_EXECUTABLE", "other/octave")
    assert installation.find_octave() == configured
    monkeypatch.setenv("OCTAVE_EXECUTABLE", "absent")
    with pytest.raises(MatpcaError, match="OCTAVE_EXECUTABLE is 'absent'"):
        installation.find_octave()


@pytest.mark.parametrize(
    ("platform", "template"),
    [
        ("win32", "GNU Octave/Octave-{}/mingw64/bin/octave-cli.exe"),
        ("win32", "Programs/GNU Octave/Octave-{}/mingw64/bin/octave-cli.exe"),
        ("win32", "Octave/Octave-{}/mingw32/bin/octave-cli.exe"),
        ("darwin", "Applications/Octave-{}.app/Contents/Resources/usr/bin/octave-cli"),
    ],
)
def test_newest_version_in_a_default_directory_is_found(tmp_path, monkeypatch, platform, template):
    paths = [create_executable(tmp_path / template.format(v)) for v in ("9.4.0", "10.3.0")]
    monkeypatch.setattr(installation.shutil, "which", lambda name: None)
    monkeypatch.setattr(sys, "platform", platform)
    for name in ("ProgramFiles", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    assert installation.find_octave() == paths[1]


def test_octave_home_is_derived_only_if_unset(tmp_path, monkeypatch):
    executable = create_executable(tmp_path / "bin" / "octave-cli")
    assert installation.get_octave_environment(executable) == {}
    (tmp_path / "share" / "octave" / "10.3.0" / "m").mkdir(parents=True)
    assert installation.get_octave_environment(executable) == {"OCTAVE_HOME": str(tmp_path)}
    monkeypatch.setenv("OCTAVE_HOME", "/configured")
    assert installation.get_octave_environment(executable) == {}


@pytest.mark.parametrize(
    ("real_path", "mirror_root"),
    [
        (PurePosixPath("/data/x.mat"), PurePosixPath("/tmp/files")),
        (PureWindowsPath(r"D:\data\x.mat"), PureWindowsPath(r"C:\Temp\files")),
        (PureWindowsPath(r"\\file-server\lab$\data\x.mat"), PureWindowsPath(r"C:\Temp\files")),
    ],
    ids=["posix", "drive", "unc"],
)
def test_mirror_paths_round_trip(real_path, mirror_root):
    mirror_path = mirror_paths.to_mirror_path(real_path, mirror_root)
    assert mirror_path.is_relative_to(mirror_root)
    assert mirror_paths.to_real_path(mirror_path, mirror_root) == real_path
    assert mirror_paths.restore_real_paths(f"'{mirror_path}'", mirror_root) == f"'{real_path}'"


def test_child_gets_its_own_process_group_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x8000000, raising=False)
    assert _process._get_process_group_options() == {"creationflags": 0x8000200}


def test_drive_path_is_foreign_on_windows_only_if_its_directory_is_missing(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    file_system = overlay.Overlay(tmp_path / "session", tmp_path, print, bool, None)
    monkeypatch.setattr(file_system, "get_real_path", lambda name: tmp_path / name[3:])
    monkeypatch.setattr(overlay, "os", SimpleNamespace(sep="\\"))
    assert not file_system.is_foreign("C:/data/x.mat")
    assert file_system.is_foreign("C:/absent/x.mat")
