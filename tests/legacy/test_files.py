"""The file functions of a script: readers, path repair and the copy-on-write overlay."""

import socket

import numpy as np
import openpyxl
import pytest
from legacy_support import (
    get_sizes,
    requires_octave,
    run_source,
    run_without_errors,
    snapshot_directory,
    write_file,
)
from numpy.testing import assert_array_equal
from scipy.io import loadmat, savemat

from matpca import MatpcaError, legacy

pytestmark = requires_octave
NAN = np.nan


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


@pytest.fixture
def cities(tmp_path):
    rows = [["City", "GDP (bn)", "人口"], ["北京", 1, 2], ["Köln", None, 4], ["Oslo", 5, "n/a"]]
    save_workbook(tmp_path / "cities.xlsx", First=rows, Second=[[], [None, 7, 8], [None, 9, 10]])


@pytest.mark.usefixtures("cities")
def test_xlsread_supports_every_signature(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        [num, txt, raw] = xlsread('cities.xlsx');
        bare = xlsread('cities');
        by_number = xlsread('cities.xlsx', 2);
        by_name = xlsread("cities.xlsx", 'second');
        cell_range = xlsread('cities.xlsx', 'B2:C3');
        both = xlsread('cities.xlsx', 'Second', 'C1:Z99');
        column = xlsread('cities.xlsx', 1, 'B:B');
        one = xlsread('cities.xlsx', 1, 'C3');
        basic = xlsread('cities.xlsx', 2, '', 'basic');
        [~, names] = xlsread('cities.xlsx', 'A2:A4');
        [~, sheets] = xlsfinfo('cities.xlsx');
        """,
    )
    for name in ("num", "bare"):
        assert_array_equal(workspace[name], [[1, 2], [NAN, 4], [5, NAN]])
    for name in ("by_number", "by_name", "basic"):
        assert_array_equal(workspace[name], [[7, 8], [9, 10]])
    assert workspace["txt"][:2] == [["City", "GDP (bn)", "人口"], ["北京", "", ""]]
    assert (workspace["raw"][1], get_sizes(workspace)["raw"]) == (["北京", 1, 2], (4, 3))
    assert_array_equal(workspace["cell_range"], [[1, 2], [NAN, 4]])
    assert_array_equal([*workspace["both"], *workspace["column"]], [8, 10, 1, NAN, 5])
    assert (workspace["one"], workspace["names"]) == (4, ["北京", "Köln", "Oslo"])
    assert workspace["sheets"] == ["First", "Second"]


@pytest.mark.usefixtures("cities")
def test_readmatrix_readtable_and_the_import_tool(tmp_path):
    text = "Batch data\nid,sepal length,2nd,kind\n1,5.1,3,a\n2,,4,b\n3,4.7,5,a\n"
    write_file(tmp_path / "d.csv", text, newline="\r\n")
    write_file(tmp_path / "plain.txt", "1 2\n3 4\n")
    workspace = run_without_errors(
        tmp_path,
        r"""
        M = readmatrix('d.csv');
        part = readmatrix('d.csv', Range='B4');
        skipped = readmatrix('d.csv', 'NumHeaderLines', 3);
        sheet = readmatrix('cities.xlsx', 'Sheet', 2);
        plain = [readmatrix('plain.txt'), load('plain.txt'), dlmread('plain.txt')];
        imported = importdata('plain.txt');
        T = readtable('d.csv');
        names = T.Properties.VariableNames;  second = T.kind{2};
        try, listed = {T.kind{:}}; catch, listed = 'refused'; end
        block = T{:, 2:end-1};
        same = table2array(T(:, {'sepalLength', 'x2nd'}));
        chosen = T(strcmp(T.kind, 'a'), :).id;
        T.twice = 2 * T.id;  T.id(1) = 9;  T(:, 'kind') = [];  T = rmmissing(T);
        left = T.Variables;  extent = [height(T), width(T), size(T)];
        out = array2table([1 2], 'VariableNames', {'a', 'b'});  b = out.b;
        labelled = readtable('cities.xlsx', 'ReadRowNames', true);  oslo = labelled{'Oslo', 1};
        unnamed = readtable('plain.txt').Var2;
        fid = fopen('d.csv', 'r');
        columns = textscan(fid, '%f%f%f%s%[^\n\r]', 'Delimiter', ',', 'TextType', 'string', ...
            'EmptyValue', NaN, 'HeaderLines', 2, 'ReturnOnError', false, 'EndOfLine', '\r\n');
        fclose(fid);
        scanned = [columns{1:3}];  kinds = columns{4};
        """,
    )
    numbers = np.array([[1, 5.1, 3, NAN], [2, NAN, 4, NAN], [3, 4.7, 5, NAN]])
    for name, expected in {
        "M": numbers,
        "part": numbers[1:, 1:],
        "skipped": numbers[1:],
        "sheet": [[7, 8], [9, 10]],
        "plain": np.tile([[1, 2], [3, 4]], 3),
        "imported": [[1, 2], [3, 4]],
        "block": numbers[:, 1:3],
        "same": numbers[:, 1:3],
        "chosen": [1, 3],
        "left": [[9, 5.1, 3, 2], [3, 4.7, 5, 6]],
        "extent": [2, 4, 2, 4],
        "b": 2,
        "oslo": 5,
        "unnamed": [2, 4],
        "scanned": numbers[:, :3],
    }.items():
        assert_array_equal(workspace[name], expected, name)
    assert workspace["names"] == ["id", "sepalLength", "x2nd", "kind"]
    assert (workspace["second"], workspace["listed"]) == ("b", "refused")
    assert workspace["kinds"] == ["a", "b", "a"]


def test_large_cell_array_round_trips(tmp_path):
    rows = [[f"é{k}", k / 8, "" if k % 2 else "x"] for k in range(60)]
    save_workbook(tmp_path / "large.xlsx", Mixed=rows, Numbers=[[k, -k] for k in range(60)])
    workspace = run_without_errors(
        tmp_path,
        """
        [~, txt, raw] = xlsread('large.xlsx');
        [~, ~, numbers] = xlsread('large.xlsx', 2);
        raw(:, 3) = txt(:, 3);
        raw{2, 3} = int8([1 2]);
        blank = size(txt{2, 3});
        """,
    )
    raw = workspace["raw"]
    assert raw[1].pop().tolist() == [1, 2]
    assert raw == [rows[0], rows[1][:2], *rows[2:]]
    assert workspace["numbers"] == [[k, -k] for k in range(60)]
    assert workspace["blank"].tolist() == [0, 0]


def test_text_data_from_windows_is_read_as_matlab_reads_it(tmp_path):
    write_file(tmp_path / "marked.txt", "1\t2\n3\t4\n", "utf-8-sig", "\r\n")
    write_file(tmp_path / "gbk.csv", "城市名称,人口,面积\n北京,1,2\n上海,3,4\n", "gbk", "\r\n")
    write_file(tmp_path / "iris.data", "5.1,setosa\n6,virginica\n\n")
    workspace = run_without_errors(
        tmp_path,
        """
        load marked.txt
        imported = importdata('gbk.csv');
        [lengths, ~] = textread('iris.data', '%f%s', 'delimiter', ',');
        columns = textscan(fopen('iris.data'), '%f%s', 'Delimiter', ',');
        T = sortrows(readtable('iris.data', 'FileType', 'text'), 'Var2', 'descend');
        """,
    )
    assert workspace["marked"].tolist() == workspace["imported"].data.tolist() == [[1, 2], [3, 4]]
    assert workspace["imported"].textdata[-1] == "上海"
    assert workspace["lengths"].tolist() == workspace["columns"][0].tolist() == [5.1, 6]
    assert workspace["T"].Var1.tolist() == [6, 5.1]


def test_paths_from_another_machine_are_repaired_and_reported(tmp_path):
    script_directory = tmp_path / "code"
    for name, value in {
        "code/data/Wine.txt": 1,
        "code/s1/1.txt": 2,
        "code/s2/1.txt": 3,
        "code/here.txt": 4,
        "data/above.txt": 5,
        "other/unrelated.txt": 6,
        "code/lib/helper.m": "function y = helper, y = 7; end",
    }.items():
        write_file(tmp_path / name, f"{value}\n")
    savemat(script_directory / "stored.mat", {"stored": 8})
    write_file(script_directory / "data" / "数据.txt", "9\n")
    workspace = run_source(
        script_directory,
        r"""
        cd 'D:\thesis\chapter 3'
        addpath('C:\Users\me\lib');
        a = load('wine.txt');
        b = dlmread('D:\faces\s2\1.txt');
        c = csvread('/Users/me/Desktop/here.txt');
        d = load('s1\1.txt');
        e = load('E:\project\data\above.txt');
        load C:\old\stored
        f = helper();
        g = load('数据.txt');
        found = [exist('C:\x\here.txt', 'file'), exist('wine.txt', 'file'), isfile('here.txt')];
        listed = {dir('F:\faces\s1\*.TXT').name};
        ambiguous = load('1.txt');
        elsewhere = load('unrelated.txt');
        """,
    )
    assert [workspace[name] for name in [*"abcdefg", "stored"]] == [1, 3, 4, 2, 5, 7, 9, 8]
    assert (workspace["found"].tolist(), workspace["listed"]) == ([2, 0, 1], ["1.txt"])
    assert [failure.line for failure in workspace.errors] == [13, 14]
    notes = "\n".join(workspace.notes)
    for name in ("chapter 3", "lib", "wine.txt", r"s2\1.txt", "here.txt", "above.txt", "数据.txt"):
        assert any(name in note and "Repaired" in note for note in workspace.notes), name
    assert "could mean any of s1/1.txt, s2/1.txt" in notes.replace("\\", "/")


WRITE_AND_READ_BACK = """
    X = magic(4);
    save([prefix 'a.mat'], 'X');
    Y = 2;  save([prefix 'b.mat'], 'Y', '-append');
    csvwrite([prefix 'a.csv'], X);
    dlmwrite([prefix 'b.csv'], 5, '-append');
    fid = fopen([prefix 'a.txt'], 'w');  fprintf(fid, '7');  fclose(fid);
    fid = fopen([prefix 'b.txt'], 'r+');  fprintf(fid, '8');  fclose(fid);
    diary([prefix 'log.txt']);  disp('logged');  diary off
    xlswrite([prefix 'a.xlsx'], {'=1+1', 3}, 'New', 'B2');
    xlswrite([prefix 'old'], X);
    writematrix(X, [prefix 'c.csv']);
    writetable(array2table(X), [prefix 'd.csv']);
    imwrite(uint8(X), [prefix 'a.png']);
    saveas(gcf, [prefix 'b.png']);
    delete([prefix 'gone*.txt']);
    copyfile([prefix 'a.csv'], [prefix 'e.csv']);
    movefile([prefix 'moved.txt'], [prefix 'f.csv']);
    mkdir([prefix 'new']);  save([prefix 'new/x.txt'], 'Y', '-ascii');
    rmdir([prefix 'tree'], 's');
    unclosed = fopen([prefix 'unclosed.txt'], 'a');  fprintf(unclosed, 'late');

    a = load([prefix 'a.mat']).X;  b = load([prefix 'b.mat']);
    copies = [csvread([prefix 'a.csv']), readmatrix([prefix 'c.csv']), ...
              readmatrix([prefix 'd.csv']), load([prefix 'e.csv']), ...
              xlsread([prefix 'old']), double(imread([prefix 'a.png']))];
    numbers = [load([prefix 'b.csv'])', load([prefix 'a.txt']), load([prefix 'b.txt']), ...
               load([prefix 'f.csv']), xlsread([prefix 'a.xlsx'], 'New'), ...
               xlsread([prefix 'a.xlsx']), load([prefix 'new/x.txt'])];
    logged = fileread([prefix 'log.txt']);
    remaining = [exist([prefix 'gone1.txt'], 'file'), isfile([prefix 'moved.txt']), ...
                 isfolder([prefix 'tree']), numel(dir([prefix 'gone*'])), ...
                 fopen([prefix 'tree/leaf.txt']) + 1];
    """


@pytest.mark.parametrize(
    "path_form", ["relative", "absolute", "above", "after cd", "through a link"]
)
def test_writes_go_to_the_overlay_and_are_read_back(tmp_path, path_form):
    user_directory, output_directory = tmp_path / "users", tmp_path / "kept"
    script_directory = user_directory / "code"
    target = script_directory if path_form == "relative" else user_directory / "data"
    names = "a.csv b.csv c.csv d.csv e.csv f.csv a.txt b.txt log.txt a.png b.png gone1.txt"
    for name in [*names.split(), "moved.txt", "unclosed.txt", "tree/leaf.txt"]:
        write_file(target / name, "11\n")
    savemat(target / "a.mat", {"X": 0})
    savemat(target / "b.mat", {"old": 1})
    save_workbook(target / "a.xlsx", Data=[[6]])
    preamble = {
        "relative": "prefix = '';",
        "absolute": f"prefix = '{target}/';",
        "above": r"prefix = '..\data\';",
        "after cd": f"cd('{target}'); prefix = [pwd '/'];",
        "through a link": "prefix = 'link/';",
    }[path_form]
    write_file(script_directory / "script.m", preamble + WRITE_AND_READ_BACK)
    if path_form == "through a link":
        (script_directory / "link").symlink_to(target)
    initial_snapshot = snapshot_directory(user_directory)

    workspace = legacy.run(script_directory / "script.m", keep=output_directory)
    assert snapshot_directory(user_directory) == initial_snapshot
    assert workspace.errors == []
    assert_array_equal(workspace["copies"], np.tile(workspace["a"], 6))
    assert workspace["b"] == {"old": 1, "Y": 2}
    assert workspace["numbers"].tolist() == [11, 5, 7, 81, 11, 3, 6, 2]
    assert workspace["logged"].split() == ["11", "logged"]
    assert not workspace["remaining"].any()
    assert_array_equal(loadmat(output_directory / "a.mat")["X"], workspace["X"])
    assert (output_directory / "unclosed.txt").read_text() == "11\nlate"
    assert openpyxl.load_workbook(output_directory / "a.xlsx")["New"]["B2"].data_type == "s"
    assert not (output_directory / "script.m").exists()


def test_keep_and_save_do_not_overwrite_inputs(tmp_path):
    savemat(tmp_path / "data.mat", {"x": 1})
    workspace = run_without_errors(tmp_path, "load data\nx = x + 1;\nsave data x\n", keep=tmp_path)
    assert workspace.kept == [tmp_path / "data-2.mat"]
    with pytest.raises(MatpcaError, match="is an input"):
        workspace.save(tmp_path / "data.mat", force=True)
    assert [loadmat(tmp_path / name)["x"].item() for name in ("data.mat", "data-2.mat")] == [1, 2]


def test_subprocess_and_network_calls_are_blocked(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        marker = tmp_path / "marker"
        calls = [
            *(f"{name}('echo 1 > {marker}');" for name in ("system", "unix", "dos")),
            f"!echo 1 > {marker}",
            f"popen('echo 1 > {marker}', 'r');",
            *(f"{name}('{url}');" for name in ("urlread", "webread")),
            f"websave('a.txt', '{url}');",
            f"urlwrite('{url}', 'a.txt');",
        ]
        workspace = run_source(tmp_path, "\n".join(calls), timeout=20)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert [error.identifier for error in workspace.errors] == ["matpca:legacy:Refused"] * len(
        calls
    )
    assert not marker.exists()


def test_importdata_keeps_the_text_and_sheets_of_a_workbook(tmp_path):
    save_workbook(tmp_path / "plain.xlsx", a=[[1, 2]], empty=[])
    save_workbook(tmp_path / "named.xlsx", a=[["x", "y"], [1, 2]])
    save_workbook(tmp_path / "two.xlsx", a=[["x"], [1]], b=[[3, 4]])
    workspace = run_without_errors(
        tmp_path,
        """
        plain = importdata('plain.xlsx');
        s = importdata('named.xlsx');  data = s.data;  name = s.textdata{2};
        s = importdata('two.xlsx');  second = s.data.b;
        """,
    )
    assert_array_equal(
        [workspace[n] for n in ("plain", "data", "second")], [[1, 2], [1, 2], [3, 4]]
    )
    assert workspace["name"] == "y"


def test_textread_without_a_format_keeps_the_rows(tmp_path):
    write_file(tmp_path / "table.txt", "1  2\t3\n 4 5 6\n\n")
    source = "A = textread('table.txt'); [a, b] = textread('table.txt', '%f %f %*f');"
    workspace = run_without_errors(tmp_path, source)
    assert_array_equal(workspace["A"], [[1, 2, 3], [4, 5, 6]])
    assert_array_equal(workspace["b"], [2, 5])


@pytest.mark.parametrize("ending", [" \r\n", "\t\r\n", "\r", "  \n"])
def test_trailing_whitespace_adds_no_column(tmp_path, ending):
    (tmp_path / "x.dat").write_bytes(f"1\t2{ending}3\t4{ending}{ending}".encode())
    workspace = run_without_errors(
        tmp_path, "a = dlmread('x.dat'); b = importdata('x.dat'); c = textread('x.dat');"
    )
    for name in "abc":
        assert_array_equal(workspace[name], [[1, 2], [3, 4]])


def test_ranges_and_import_options_select_part_of_a_text_file(tmp_path):
    write_file(tmp_path / "gaps.csv", "a,b,kind\n1,2,x\n4,,y\n7,8,z\n")
    workspace = run_source(
        tmp_path,
        """
        block = csvread('gaps.csv', 1, 0, [1 0 1 1]);
        options = detectImportOptions('gaps.csv');
        options.SelectedVariableNames = {'b', 'a'};
        T = readtable('gaps.csv', options);  gaps = sum(ismissing(T));
        C = textscan(fopen('gaps.csv'), '%f%f%C', 'Delimiter', ',', 'HeaderLines', 1);  a = C{1};
        options.VariableUnitsLine = 2;  refused = readtable('gaps.csv', options);
        """,
    )
    assert [error.line for error in workspace.errors] == [6]
    for name, values in {"block": [1, 2], "gaps": [1, 0], "a": [1, 4, 7]}.items():
        assert_array_equal(workspace[name], values)


@pytest.mark.usefixtures("cities")
def test_invalid_ranges_are_rejected(tmp_path):
    ranges = ["A0:B2", "A1:B2:C3", ":", "A1:", "ABCD1:A2"]
    workspace = run_source(tmp_path, "\n".join(f"xlsread('cities', 1, '{r}');" for r in ranges))
    assert [error.identifier for error in workspace.errors] == ["matpca:legacy:BadRange"] * 5


def test_sheet_index_counts_worksheets_and_ignores_numeric_names(tmp_path):
    save_workbook(tmp_path / "book.xlsx", **{"All": [[1]], "1": [[2]], "2": [[3]]})
    workbook = openpyxl.load_workbook(tmp_path / "book.xlsx")
    workbook.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())
    workbook.save(tmp_path / "book.xlsx")
    workspace = run_without_errors(
        tmp_path,
        """
        first = [xlsread('book.xlsx'), xlsread('book.xlsx', 1), readmatrix('book.xlsx')];
        second = [xlsread('book.xlsx', 2), xlsread('book.xlsx', '1')];
        names = sheetnames('book.xlsx');
        xlswrite('book.xlsx', 9, 2);
        written = [xlsread('book.xlsx', 'All'), xlsread('book.xlsx', '1'), xlsread('book.xlsx', 3)];
        """,
    )
    assert workspace["names"] == ["All", "1", "2"]
    for name, expected in {"first": [1, 1, 1], "second": [2, 2], "written": [1, 9, 3]}.items():
        assert_array_equal(workspace[name], expected, name)
