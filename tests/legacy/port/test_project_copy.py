"""Which paths resolve to the copy of a port's project."""

import pytest
from legacy_support import write_file

from matpca.legacy._port import project_copy
from matpca.legacy._port.project_copy import ProjectCopy


@pytest.fixture
def is_copied(tmp_path, monkeypatch):
    """Return a function that copies study/src, and tests whether a path resolves to the copy."""
    monkeypatch.setattr(project_copy.tempfile, "tempdir", str(tmp_path))
    write_file(tmp_path / "study/data/input.txt", "1.5")

    def check_path(path, source, arguments=()):
        port = write_file(tmp_path / "study/src/port.py", source)
        copy = ProjectCopy(port.parent, tmp_path / "session/files", arguments)
        return (copy.root / path).resolve(strict=True).is_relative_to(tmp_path / "session")

    return check_path


@pytest.mark.parametrize(
    ("source", "arguments", "expected"),
    [
        ("open('../data/input.txt')", [], True),
        ("Path(__file__).parents[1].glob('*/*')", [], True),
        ("open(sys.argv[1])", ["../data/input.txt"], True),
        ("x = y[...]", [], False),
    ],
)
def test_sibling_is_copied_if_the_port_refers_to_a_parent(is_copied, source, arguments, expected):
    assert is_copied("../data/input.txt", source, arguments) == expected


def test_path_in_a_configuration_file_is_copied(is_copied, tmp_path):
    write_file(tmp_path / "study/src/settings.yaml", "input: ../data/input.txt")
    assert is_copied("../data/input.txt", "")


def test_named_sibling_is_copied_before_the_limit_is_reached(is_copied, tmp_path, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_COPIED_ENTRIES", 3)
    for index in range(5):
        write_file(tmp_path / f"study/{index}.txt", "1")
    assert is_copied("../data/input.txt", "open('../data/input.txt')")


@pytest.mark.parametrize(("source", "expected"), [("'../../other'", True), ("'..'", False)])
def test_entry_of_a_shared_directory_is_copied_only_if_named(is_copied, tmp_path, source, expected):
    write_file(tmp_path / "other/input.txt", "1.5")
    assert is_copied("../../other/input.txt", source) == expected


def test_target_of_a_directory_symlink_is_copied(is_copied, tmp_path):
    (tmp_path / "study/src").mkdir()
    (tmp_path / "study/src/inputs").symlink_to("../data")
    (tmp_path / "study/data/cycle").symlink_to("../src")
    assert is_copied("inputs/input.txt", "")
