"""Which nonexistent paths are repaired, and which must stay missing."""

import pytest
from legacy_support import requires_octave, run_source, run_without_errors, write_file

pytestmark = requires_octave


def write_files(directory, content_by_name):
    for name, content in content_by_name.items():
        write_file(directory / name, f"{content}\n")


def test_existing_directory_that_lacks_the_file_is_not_repaired(tmp_path):
    write_files(
        tmp_path,
        {"control/x.txt": 1, "control/raw/y.txt": 2, "treated/notes.txt": 3, "top.txt": 4},
    )
    statements = [
        "a = load('treated/x.txt');",
        r"a = dlmread('Treated\x.txt');",
        "a = readmatrix('treated/top.txt');",
        "a = load('./x.txt');",
        "a = load(fullfile(pwd, 'treated', 'x.txt'));",
        f"a = load('{tmp_path}/treated/x.txt');",
        r"a = load('D:\study\treated\x.txt');",
        r"a = load('D:\study\treated\raw\y.txt');",
        "a = load('treated/raw/y.txt');",
        "a = load('placebo/x.txt');",
        "a = dir('treated/raw/*.txt')(1);",
        "mkdir out; a = load('out/top.txt');",
        "cd treated; a = load('x.txt');",
    ]
    workspace = run_source(tmp_path, "\n".join(statements))
    assert [error.line for error in workspace.errors] == list(range(1, len(statements) + 1))
    assert not any("Repaired" in note for note in workspace.notes)


def test_one_file_is_not_substituted_for_two_sibling_directories(tmp_path):
    write_files(tmp_path, {"x.txt": 1})
    workspace = run_source(tmp_path, "a = load('D:/control/x.txt');\nb = load('D:/treated/x.txt');")
    assert dict(workspace) == {"a": 1}


def test_file_whose_absence_the_script_tests_is_not_repaired(tmp_path):
    write_files(tmp_path, {"old/cache.txt": 1, "old/probed.txt": 1})
    write_files(
        tmp_path,
        {
            "read_cache.m": "function x = read_cache(), x = load('cache.txt'); end",
            "try_cache.m": "function x = try_cache()\ntry\nx = read_cache();\ncatch\nx = 0;\nend",
            "open_cache.m": "function id = open_cache(), id = fopen('cache.txt'); end",
            "load_cache.m": "try\n  in_script = load('cache.txt');\ncatch\n  in_script = 0;\nend",
        },
    )
    workspace = run_without_errors(
        tmp_path,
        r"""
        try, direct = load('cache.txt'); catch, direct = 0; end
        cache = 0;
        try
            load cache.txt
        end
        try, in_callee = read_cache(); catch, in_callee = 0; end
        in_function = try_cache();
        load_cache
        try, foreign = load('C:\study\cache.txt'); catch, foreign = 0; end
        try, from_table = readmatrix('cache.txt'); catch, from_table = 0; end
        eval('evaluated = load(''cache.txt'');', 'evaluated = 0;');
        fid = fopen('cache.txt');
        compared = fid ~= -1;
        inline = fopen('cache.txt') >= 0;
        [other, message] = fopen('cache.txt');  with_message = isempty(message);
        returned = open_cache() > 0;
        probed_foreign = exist('C:\study\probed.txt', 'file');
        probed = exist('probed.txt', 'file');
        clear fid other message
        """,
    )
    assert len(workspace) == 14
    assert [name for name, value in workspace.items() if value != 0] == []


def test_file_reported_absent_is_not_loaded_later(tmp_path):
    write_files(tmp_path, {"old/cache.txt": 1})
    workspace = run_source(tmp_path, "found = isfile('cache.txt');\nx = load('cache.txt');")
    assert dict(workspace) == {"found": False}


def test_paths_that_are_still_repaired(tmp_path):
    write_files(tmp_path, {"data/Wine.txt": 1, "top.txt": 1, "data/raw/deep.txt": 1})
    workspace = run_without_errors(
        tmp_path,
        r"""
        try, error('first'); catch, in_catch = load('wine.txt'); end
        try, letter_case = load('Data/wine.TXT'); end
        try, relocated = load('C:\study\data\Wine.txt'); end
        flattened = load('inputs/top.txt');
        nested = load('raw/deep.txt');
        foreign = load('/Users/someone/Desktop/deep.txt');
        fid = fopen('deep.txt');  unchecked = fscanf(fid, '%f');  clear fid
        if ~exist('deep'), load deep.txt; end
        """,
    )
    assert list(workspace.values()) == [1] * 8


@pytest.mark.parametrize(("second_content", "expected"), [(1, {"x": 1}), (2, {})])
def test_byte_identical_candidates_count_as_one(tmp_path, second_content, expected):
    write_files(tmp_path, {"a/x.txt": 1, "b/x.txt": second_content})
    assert dict(run_source(tmp_path, "x = load('x.txt');")) == expected
