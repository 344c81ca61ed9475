"""Shims take precedence over Octave's functions, and a change to an existing file fails the run."""

import os
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import pytest
from legacy_support import (
    requires_octave,
    run_source,
    run_without_errors,
    snapshot_directory,
    write_file,
)

from matpca import MatpcaError, legacy
from matpca.legacy._execution import file_snapshot
from matpca.legacy._execution.shims import write_shims

pytestmark = requires_octave


def test_audio_functions_use_the_overlay(tmp_path):
    recording_path = tmp_path / "data" / "recording.wav"
    recording_path.parent.mkdir()
    with wave.open(str(recording_path), "wb") as stream:
        stream.setparams((1, 2, 8000, 0, "NONE", ""))
        stream.writeframes(bytes(200))
    initial_snapshot = snapshot_directory(recording_path.parent)
    workspace = run_without_errors(
        tmp_path,
        f"""
        clear all;  rehash;  try, pkg load statistics; end
        before = audioinfo('data/recording.wav').TotalSamples;
        [y, rate] = audioread('{recording_path}');
        audiowrite('{recording_path}', y(1:20), rate);
        audiowrite('{recording_path}', y(1:10), rate);
        after = audioinfo('data/recording.wav').TotalSamples;
        """,
    )
    assert (workspace["before"], workspace["after"]) == (100, 10)
    assert snapshot_directory(recording_path.parent) == initial_snapshot


def test_every_shim_takes_precedence(tmp_path):
    directories, _ = write_shims(tmp_path / "shims")
    names = sorted(path.stem for directory in directories for path in directory.glob("*.m"))
    workspace = run_without_errors(
        tmp_path / "code",
        f"entries = __which__({', '.join(map(repr, names))}); files = {{entries.file}};",
    )
    resolved_files = zip(names, workspace["files"], strict=True)
    shim_directories = {directory.name for directory in directories}
    assert [
        name for name, file in resolved_files if shim_directories.isdisjoint(Path(file).parts)
    ] == []


def test_user_function_takes_precedence_over_an_autoload_entry(tmp_path):
    write_file(tmp_path / "audioformats.m", "function x = audioformats(), x = 7; end")
    assert run_without_errors(tmp_path, "x = audioformats();")["x"] == 7


def test_write_that_bypasses_the_shims_fails_the_run(tmp_path):
    modified = write_file(tmp_path / "code" / "deep" / "er" / "modified.txt", "1")
    deleted = write_file(tmp_path / "code" / "deleted.txt", "1")
    read_outside = write_file(tmp_path / "outside.txt", "1")
    write_file(tmp_path / "code" / "unchanged.txt", "1")
    workspace = run_source(
        tmp_path / "code",
        f"""
        x = load('{read_outside}') + load('unchanged.txt');
        for name = {{'{modified}', '{read_outside}'}}
            fid = builtin('fopen', name{{1}}, 'w');  fprintf(fid, '2');  fclose(fid);
        end
        builtin('unlink', '{deleted}');
        """,
    )
    (error,) = workspace.errors
    assert error.identifier == "matpca:legacy:FileChanged"
    assert error.message.endswith(f": {modified}, {deleted}, {read_outside}.")
    assert str(workspace).startswith("script.m: files changed during the run.")


def test_call_raises_if_a_file_changed(tmp_path):
    data_path = write_file(tmp_path / "data.txt", "1")
    source = "function x = erase(name)\nx = builtin('unlink', name);\n"
    with pytest.raises(MatpcaError, match=r"FileChanged.*data\.txt"):
        legacy.call(write_file(tmp_path / "erase.m", source), data_path)


def test_output_redirected_into_the_tree_is_not_a_change(tmp_path):
    script_path = write_file(tmp_path / "script.m", "disp(1)\nx = std([1 2]);")
    with write_file(tmp_path / "log.txt", "earlier run\n").open("a") as log:
        command = [sys.executable, "-u", "-m", "matpca", "run", script_path]
        assert subprocess.run(command, stdout=log).returncode == 0


def test_snapshot_skips_the_state_of_other_programs(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    paths = [write_file(tmp_path / name, "1") for name in ("a.txt", ".lock", "session/b.txt")]
    paths.append(write_file(tmp_path / "tee.log", ""))
    snapshot = file_snapshot.FileSnapshot()
    assert snapshot.add_tree(tmp_path)
    for path in paths:
        path.write_text("changed")
    assert snapshot.find_changed_files() == paths[:1]


def test_snapshot_is_bounded_and_takes_the_nearest_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(file_snapshot, "MAX_SCANNED_ENTRIES", 2)
    near, far = (write_file(tmp_path / name, "1") for name in ("z.txt", "a/b.txt"))
    snapshot = file_snapshot.FileSnapshot()
    assert not snapshot.add_tree(tmp_path)
    for path in (near, far):
        os.utime(path, (0, 0))
    assert snapshot.find_changed_files() == [near]
