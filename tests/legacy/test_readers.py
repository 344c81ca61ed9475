"""readtable, readmatrix, readcell and xlsread keep every data row and the text of text cells."""

import datetime

import numpy as np
import openpyxl
import pytest
from legacy_support import requires_octave, run_source, run_without_errors, write_file
from numpy.testing import assert_array_equal, assert_equal

pytestmark = requires_octave
NAN = np.nan
BODY, BODY_VALUES = "4,5,6\n7,8,9\n2,2,2\n", [[4, 5, 6], [7, 8, 9], [2, 2, 2]]
# The text above BODY, and the data rows in it.
HEAD_CASES = [
    *((f"a,b,c\n1,{text},3\n", [[1, NAN, 3]]) for text in ("?", "-", "<0.01", "NA", "broken")),
    ("1,?,3\n", [[1, NAN, 3]]),
    ("a,b,c\nNA,NA,NA\n", [[NAN] * 3]),
    ("a,b,c\n?,?,1\n", [[NAN, NAN, 1]]),
    ("a,b,c\n,,\n", [[NAN] * 3]),
    ("?,?,?\n", [[NAN] * 3]),
    ("a,b,c\nNaN,NaN,NaN\n", [[NAN] * 3]),
    ("id,400,410\n", [[NAN, 400, 410]]),
    ("a,b,c\n\n", []),
    ("a,b,2020\n", []),
    ("Title\na,b,c\nkg,m,s\n", []),
    ("Year,2020\na,b,c\n", []),
]


def save_rows(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def assert_unsupported(workspace, fragments):
    assert len(workspace.errors) == len(fragments), workspace.errors
    for error, fragment in zip(workspace.errors, fragments, strict=True):
        assert error.identifier == "matpca:legacy:Unsupported", error
        assert fragment in error.message


def test_first_data_row_is_kept(tmp_path):
    lines = []
    for k, (head, _) in enumerate(HEAD_CASES):
        write_file(tmp_path / f"{k}.csv", head + BODY)
        lines.append(f"M{k} = readmatrix('{k}.csv'); T{k} = table2array(readtable('{k}.csv'));")
    workspace = run_without_errors(tmp_path, "\n".join(lines))
    for k, (head, rows) in enumerate(HEAD_CASES):
        assert_array_equal(workspace[f"M{k}"], rows + BODY_VALUES, head)
        assert_array_equal(workspace[f"T{k}"], rows + BODY_VALUES, head)


def test_text_cells_are_not_rewritten(tmp_path):
    labels = ["007", "NA", "1E5", "NaN", "1.50", "EU", "AS", "AF", "OC"]
    write_file(tmp_path / "d.csv", "id,007\n" + "".join(f"{label},1\n" for label in labels))
    save_rows(tmp_path / "d.xlsx", [["id", "v"], *([label, 1] for label in labels)])
    workspace = run_without_errors(
        tmp_path,
        """
        options = {'ReadVariableNames', true, 'VariableNamingRule', 'preserve'};
        T = readtable('d.csv', options{:});  text = T.id;  names = T.Properties.VariableNames;
        row_names = readtable('d.csv', 'ReadRowNames', true, options{:}).Properties.RowNames;
        strings = readtable('d.xlsx', 'TextType', 'string').id + "";
        [~, ~, raw] = xlsread('d.xlsx');  raw = raw(2:end, 1);
        cells = readcell('d.csv');  cell = cells{3, 1};
        """,
    )
    for name in ("text", "row_names", "strings", "raw"):
        assert workspace[name] == labels, name
    assert (workspace["names"], workspace["cell"]) == (["id", "007"], "NA")


def test_times_and_durations_of_a_workbook_are_fractions_of_a_day(tmp_path):
    rows = [[datetime.time(6), datetime.timedelta(hours=36), 1], [datetime.time(12), 0, 3]]
    save_rows(tmp_path / "d.xlsx", [["t", "elapsed", "x"], *rows])
    source = "A = xlsread('d.xlsx'); B = readmatrix('d.xlsx'); C = readtable('d.xlsx').Variables;"
    workspace = run_without_errors(tmp_path, source)
    for name in "ABC":
        assert_array_equal(workspace[name], [[0.25, 1.5, 1], [0.5, 0, 3]], name)


def test_dates_keep_their_column_or_are_unsupported(tmp_path):
    days = [datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 2, 12)]
    save_rows(tmp_path / "d.xlsx", [["day", "x"], [days[0], 1], [days[1], 2]])
    write_file(tmp_path / "d.csv", "day,x\n02/01/2020,1\n01/02/2020,2\n")
    workspace = run_source(
        tmp_path,
        """
        basic = xlsread('d.xlsx', 1, '', 'basic');  part = xlsread('d.xlsx', 'B:B');
        T = readtable('d.csv');  T = T([2 1], :);  plot(T.day, T.x);  x = T.x;
        M = readmatrix('d.csv');  extent = size(readtable('d.xlsx'));
        xlsread('d.xlsx');
        readmatrix('d.xlsx');
        sortrows(T, 'day');
        """,
    )
    assert_unsupported(workspace, ["2020-01-01", "2020-01-01", "datetime"])
    expected = {"basic": [[43831, 1], [43832.5, 2]], "part": [1, 2], "x": [2, 1], "extent": [2, 2]}
    for name, value in (expected | {"M": [[NAN, 1], [NAN, 2]]}).items():
        assert_array_equal(workspace[name], value, name)


def test_import_options_set_types_and_number_formats(tmp_path):
    write_file(tmp_path / "d.csv", "id;a;b\n007;1,5;-99\n008;1.004,5;2\n009;;9\n")
    workspace = run_without_errors(
        tmp_path,
        """
        options = detectImportOptions("d.csv");  detected = options.VariableTypes;
        options = setvartype(setvartype(options, 'double'), "id", "string");
        options = setvaropts(options, 'a', 'DecimalSeparator', ',', 'ThousandsSeparator', '.');
        options = setvaropts(options, {'b'}, 'TreatAsMissing', '-99', 'FillValue', 0);
        T = readtable('d.csv', options);  id = T.id + "";
        options.SelectedVariableNames = ["b", "a"];
        M = readmatrix('d.csv', options);
        """,
    )
    assert workspace["detected"] == ["double", "char", "double"]
    assert workspace["id"] == ["007", "008", "009"]
    assert_array_equal(workspace["M"], [[0, 1.5], [2, 1004.5], [9, NAN]])


def test_ambiguous_cells_and_unknown_options_are_unsupported(tmp_path):
    write_file(tmp_path / "comma.csv", "a;b\n1,5;7\n4,5;2\n")
    write_file(tmp_path / "padded.csv", "id,v\n007,1\n008,2\nA9,3\n")
    write_file(tmp_path / "units.csv", "a,b,c\nkg,m,1\n" + BODY)
    write_file(tmp_path / "dashes.csv", "name,a,b\n,-,-\nEU,1,2\nAS,3,4\n")
    fragment_by_source = {
        "readtable('dashes.csv');": "NumHeaderLines",
        "readmatrix('comma.csv');": "DecimalSeparator",
        "readtable('padded.csv');": "zero-padded",
        "readmatrix('units.csv');": "NumHeaderLines",
        "readmatrix('units.csv', 'OutputType', 'string');": "OutputType",
        "setvaropts(detectImportOptions('comma.csv'), 'Prefixes', '$');": "Prefixes",
        "readtable('comma.csv', setvartype(detectImportOptions('comma.csv'), 'int8'));": "int8",
    }
    workspace = run_source(tmp_path, "\n".join(fragment_by_source))
    assert_unsupported(workspace, fragment_by_source.values())


def test_readcell_and_sheetnames_return_missing_values_and_strings(tmp_path):
    save_rows(tmp_path / "d.xlsx", [[1, None, "a"], [2, 3, "b"]])
    source = """
        is_number = cellfun(@isnumeric, readcell('d.xlsx'));
        names = sheetnames('d.xlsx');  M = readmatrix('d.xlsx', 'Sheet', names(1));
        """
    workspace = run_without_errors(tmp_path, source)
    assert_equal(workspace["is_number"], [[True, False, False], [True, True, False]])
    assert_array_equal(workspace["M"], [[1, NAN, NAN], [2, 3, NAN]])


@pytest.mark.parametrize("has_first_cell", [False, True])
def test_sparse_sheet_is_rejected_before_it_is_loaded(tmp_path, has_first_cell):
    workbook = openpyxl.Workbook()
    workbook.active["AU1000000"] = 1
    workbook.active["A1"] = 2 if has_first_cell else None
    workbook.save(tmp_path / "d.xlsx")
    (error,) = run_source(tmp_path, "xlsread('d.xlsx');", timeout=60).errors
    assert error.identifier == "matpca:files:TooLarge"
    assert "row 1,000,000 and column 47" in error.message


def test_range_far_beyond_the_data_is_clipped_or_rejected(tmp_path):
    save_rows(tmp_path / "d.xlsx", [[1, 2]])
    source = (
        "A = xlsread('d.xlsx', 'A1:AU1000000');\n[~, ~, raw] = xlsread('d.xlsx', 'A1:AU1000000');"
    )
    workspace = run_source(tmp_path, source, timeout=60)
    assert_array_equal(workspace["A"], [1, 2])
    assert [error.identifier for error in workspace.errors] == ["matpca:legacy:BadRange"]
