"""Strings, categorical arrays and tables give MATLAB's documented value, or are unsupported."""

import numpy as np
import pytest
from legacy_support import requires_octave, run_source, run_without_errors, write_file

pytestmark = requires_octave
NAN = np.nan

TABLE = "T = table([1; 2], [3; 4], 'VariableNames', {'a', 'b'}); "
MIXED = "id = [1; 2; 3]; name = {'x'; 'z'; 'y'}; T = table(id, name); "
GROUPS = "c = categorical({'b'; 'a'; ''; 'b'}); "
FUNCTIONS = """
function s = append_number(stem, k)
s = stem + k;
end
function y = sort_by(x, direction)
y = sort(x, direction);
end
function name = get_class(value)
name = class(value);
end
function value = parse_name(varargin)
p = inputParser;
addParameter(p, "Name", "none");
parse(p, varargin{:});
value = p.Results.Name + 1;
end
"""

# Each source assigns r.
STRING_CASES = [
    ('s = "abc"; r = [length(s), numel(s), size(s), strlength(s), isscalar(s)];', [1] * 4 + [3, 1]),
    ('r = [isempty(""), ischar("a"), isstring("a"), isa("a", "string")];', [0, 0, 1, 1]),
    ('s = "12.5"; r = [double(s), str2double(s), double("x")];', [12.5, 12.5, NAN]),
    ('o.a = "ab"; o.b = "ac"; r = [o.a == o.b, o.a ~= o.b, o.a == \'ab\'];', [0, 1, 1]),
    ('r = append_number("run", 1);', "run1"),
    ('r = append_in_file("run", 2);', "run2"),
    ('f = @(s) s + 1; h.f = f; r = [f("a"), h.f("b"), feval(f, "c")];', ["a1", "b1", "c1"]),
    ('r = {get_class("a"), get_class(\'a\'), class("a" + "b")};', ["string", "char", "string"]),
    ('s = struct("name", "a"); c = {"b"}; r = [s.name + 1, c{1} + 2];', ["a1", "b2"]),
    ('[a, b] = deal("x", "y"); r = [a, b];', ["x", "y"]),
    ('r = [parse_name("Name", "a"), parse_name()];', ["a1", "none1"]),
    ("r = [\"a\", 'bc', 3];", ["a", "bc", "3"]),
    ("r = ['ab'; \"c\"];", ["ab", "c"]),
    ('r = ["a"; "b"] + [1 2];', [["a1", "a2"], ["b1", "b2"]]),
    ('r = "v" + [pi, 1e5, -0.5, true];', ["v3.1416", "v100000", "v-0.5", "v1"]),
    ('r = strcat("a ", \'b\') + sprintf("%d", 1) + upper("c");', "a b1C"),
    ('r = [sprintf("%d", 1), sprintf("%d", 2)];', ["1", "2"]),
    ('r = [sprintf(\'%s\', "a"), sprintf(\'%s-\', ["b" "c"])];', "ab-c-"),
    ('[~, stem] = fileparts("d/a.csv"); r = stem + 1;', "a1"),
    ('r = strsplit("a,b", ",") + "!";', ["a!", "b!"]),
    ('r = strjoin(["a", "b"], "-") + 1;', "a-b1"),
    ('r = strrep(["a1", "b1"], "1", "2") + 3;', ["a23", "b23"]),
    ('r = regexp("a1b22", "\\d+", "match") + 0;', ["10", "220"]),
    ('r = [contains(["ab", "c"], "b"), strcmp(["a", "b"], "b")];', [1, 0, 0, 1]),
    ('r = []; for s = ["x", "yy"], r = [r, s + 1]; end', ["x1", "yy1"]),
    ('r = []; for s = ["x"; "y"], r(end + 1) = numel(s); end', 2),
    ("r = 0; for s = strings(1, 0), r = 1; end", 0),
    ("r = []; for k = [4 5]\n % A comment.\n r(end + 1) = k; end", [4, 5]),
    ('o.m = "b"; switch o.m, case "a", r = 1; case {"c", "b"}, r = 2; end', 2),
    ('o.f = "x"; s.(o.f) = 3; r = [s.x, s.("x"), isfield(s, o.f)];', [3, 3, 1]),
    ('m = containers.Map(); k = "a"; m(k) = 2; r = [m("a"), isKey(m, k)];', [2, 1]),
    ('m = containers.Map(["a" "b"], [1 2]); o.k = "b"; r = m(o.k);', 2),
    ("m = containers.Map(); m = [4 5]; m(end + 1) = m(end); r = m(:)';", [4, 5, 5]),
    ('r = [sort_by([1 3 2], "descend"), sum([1 2; 3 4], "all")];', [3, 2, 1, 10]),
    ('k = 2; eval("r = " + k + ";");', 2),
    ('r = cellfun(@numel, {[1 2], 3}, "UniformOutput", true);', [2, 1]),
    ('r = arrayfun(@(s) strlength(s), ["a", "bcd"]);', [1, 3]),
    (
        'r = [fliplr("ab"), repmat("c", 1, 2), sort("ba"), unique("dd")];',
        ["ab", "c", "c", "ba", "dd"],
    ),
    ('r = sort(["b", "C", "a"], "descend");', ["b", "a", "C"]),
    ('[~, i, j] = unique(["b" "a" "b"]); r = [i; j];', [2, 1, 2, 1, 2]),
    ('[~, i, j] = unique(["b" "a" "b"], "stable"); r = [i; j];', [1, 2, 1, 2, 1]),
    ('[~, r] = ismember(["a" "x"], ["b" "a" "a"]);', [2, 0]),
    ('r = [setdiff(["c" "a" "b"], "a", "stable"), intersect(["a" "b"], "b")];', ["c", "b", "b"]),
    ('fresh(3) = "c"; r = [ismissing(fresh), fresh == ""];', [1, 1, 0, 0, 0, 0]),
    ('s = strings(1, 2); s(2) = 5; s(end + 1) = "c"; s(1) = []; r = s;', ["5", "c"]),
    ('r = [isequal("a", \'a\'), isequal(["a" "b"], "a"), isequal("1", 1)];', [1, 0, 0]),
    ('s = "a"; o.t = s; save saved s o; s = 0; load saved; r = s + load("saved").o.t;', "aa"),
]
CATEGORICAL_CASES = [
    (GROUPS + "r = [grp2idx(c), double(c), findgroups(c)];", np.tile([[2], [1], [NAN], [2]], 3)),
    ("r = double(categorical([1 NaN 2]));", [1, NAN, 2]),
    ("r = categories(categorical([10 9 10]));", ["9", "10"]),
    (GROUPS + "r = [c == 'b', c ~= \"b\", c == c];", [[1, 0, 1], [0, 1, 1], [0, 1, 0], [1, 0, 1]]),
    (GROUPS + "r = [countcats(c); isundefined(c)];", [1, 2, 0, 0, 1, 0]),
    (GROUPS + "r = cellstr(sort(c));", ["a", "b", "b", "<undefined>"]),
    (GROUPS + "r = categories(c(1));", ["a", "b"]),
    (GROUPS + "c(1) = 'A'; r = categories(c);", ["a", "b", "A"]),
    (GROUPS + "r = categories([categorical({'z'}); c]);", ["z", "a", "b"]),
    (GROUPS + "r = ismember(c, {'a', 'q'});", [0, 1, 0, 0]),
    ("r = cellstr(unique(categorical([1 2 1], [2 1], {'hi', 'lo'})));", ["hi", "lo"]),
    ('r = double(categorical([" a", "a", "b"]));', [1, 1, 2]),
    (GROUPS + "r = [iscategorical(c), isstring(c), isvector(c), length(c)];", [1, 0, 1, 4]),
    (
        "C = textscan('x 1 a b', '%*s%f%C%s', 'TextType', 'string');"
        "r = cellfun(@class, C, 'UniformOutput', false);",
        ["double", "categorical", "string"],
    ),
    (GROUPS + "r = string(c(1)) + 1;", "b1"),
]
TABLE_CASES = [
    (TABLE + "r = table2array([T(:, 2), T(:, 1)]);", [[3, 1], [4, 2]]),
    (TABLE + "r = table2array([T; T(1, [2 1])]);", [[1, 3], [2, 4], [1, 3]]),
    (TABLE + "U = table(); U = [U; T]; U = [[]; U; {5, 6}]; r = U.b;", [3, 4, 6]),
    (MIXED + "T = [T; {4, 'w'}]; r = T.name;", ["x", "z", "y", "w"]),
    ('T = [table("a", 1); table("b", 2)]; r = T.Var1 + T.Var2;', ["a1", "b2"]),
    (TABLE + "T.Variables = [10 20; 30 40]; r = T{:, 1};", [10, 30]),
    (TABLE + "T(end + 1, :) = {5, 6}; T(1, :) = T(2, :); r = T{:, :};", [[2, 4], [2, 4], [5, 6]]),
    (TABLE + "T{:, end + 1} = [5; 6]; T{:, 'd'} = 7; r = [T.Var3, T.d];", [[5, 7], [6, 7]]),
    (TABLE + "T(:, 'c') = T(:, 1); T.('b') = [0; 1]; r = T{2, :};", [2, 1, 2]),
    (TABLE + "T.a(3) = 9; T.c(1) = 5; r = T{:, :};", [[1, 3, 5], [2, 4, 0], [9, 0, 0]]),
    (TABLE + "T{1:2, {'b', 'a'}} = [5 6; 7 8]; r = T.a;", [6, 8]),
    (TABLE + "T(1, :) = []; T.a = []; r = [size(T), T.b];", [1, 1, 4]),
    (TABLE + "T(:, 1:2) = []; r = size(T);", [2, 0]),
    (TABLE + 'c = [5; 6]; r = addvars(T, c, "Before", "b").Properties.VariableNames;', [*"acb"]),
    (TABLE + 'T.Properties.VariableNames(2) = "c"; r = T{:, ["c" "a"]};', [[3, 1], [4, 2]]),
    (TABLE + "r = [numel(T), ndims(T), isscalar(T), isequal(T, T), istable(T)];", [4, 2, 0, 1, 1]),
    (TABLE + "f = @(value) numel(value); r = f(T);", 4),
    (TABLE + "save saved T; T = 0; load saved; r = T.b;", [3, 4]),
    (TABLE + "r = normalize(T, 'range', [0 2]){:, :};", [[0, 0], [2, 2]]),
    (MIXED + "r = normalize(T, 'DataVariables', 'id').id;", [-1, 0, 1]),
    (MIXED + "r = sortrows(T, \"name\", 'descend').id;", [2, 3, 1]),
    (MIXED + "T{2, 'name'} = {'q'}; r = table2cell(T(2, :));", [2, "q"]),
    (MIXED + "T.name = categorical(T.name); r = T(T.name == 'z', :).id;", 2),
    ("T = table('Size', [3 2], 'VariableTypes', {'double', 'string'}); r = size(T);", [3, 2]),
    ("T = table(); T.x = [1; 2]; T.y = T.x * 2; r = T{2, :};", [2, 4]),
    ("T = table(int32([1; 2]), [0.5; 1.5]); T{1, :} = [3 0.25]; r = T.Var2;", [0.25, 1.5]),
    ("T = sortrows(table(uint8([2; 9; 5]), (1:3)'), 1, 'descend'); r = T.Var2;", [2, 3, 1]),
    ("T = sortrows(table([2; NaN; 5], (1:3)'), -1); r = T.Var2;", [2, 3, 1]),
    ("T = sortrows(table([1; 1; 0], [1; 2; 3]), [1 -2]); r = T.Var2;", [3, 2, 1]),
    ("T = cell2table({1, 'a'; 2, 'b'}); r = T.Var1;", [1, 2]),
    ('T = array2table([1; 2], \'RowNames\', ["p", "q"]); r = T{"q", 1};', 2),
]
VALUE_CASES = STRING_CASES + CATEGORICAL_CASES + TABLE_CASES
# The name that the error must contain, and the source.
UNSUPPORTED_CASES = [
    ("table", "table([1; 2], 'DimensionNames', {'a', 'b'});"),
    ("table", "table('Size', [1 1], 'VariableTypes', {'datetime'});"),
    ("table", TABLE + "T.Properties.DimensionNames;"),
    ("table", TABLE + "T.Properties.DimensionNames = {'a', 'b'};"),
    ("table", MIXED + "T{1, 'name'} = 5;"),
    ("sortrows", TABLE + "sortrows(T, 'a', 'MissingPlacement', 'first');"),
    ("rmmissing", TABLE + "rmmissing(T, 2);"),
    ("normalize", TABLE + "normalize(T, 2);"),
    ("normalize", MIXED + "normalize(T);"),
    ("mean", TABLE + "mean(T);"),
    ("pca", TABLE + "pca(T);"),
    ("unique", TABLE + "unique(T);"),
    ("length", TABLE + "length(T);"),
    ("categorical", "categorical([1 2], [1 2], {'a', 'b'}, 'Ordinal', true);"),
    ("categorical", "categorical({'a'}, 'Ordinal', true);"),
    ("categorical", "categorical([0.100001 0.100002]);"),
    ("sort", 'sort(["a" "b"; "c" "d"]);'),
    ("sortrows", 'sortrows(["b"; "a"]);'),
    ("unique", 'unique(["a" "b"], "rows");'),
    ("string", '"1" == 1;'),
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Run all cases in one script, with case k on line k + 1 and its result in r<k>."""
    directory = tmp_path_factory.mktemp("data_types")
    write_file(directory / "append_in_file.m", "function s = append_in_file(s, k)\ns = s + k;\n")
    lines = []
    for index, (source, _) in enumerate(VALUE_CASES):
        write_file(directory / f"case{index}.m", f"function r = case{index}()\n{source}\nend\n")
        lines.append(f"r{index} = case{index}();")
    lines += [source for _, source in UNSUPPORTED_CASES]
    return run_source(directory, "\n".join(lines) + FUNCTIONS)


def get_errors(workspace, index):
    return [error for error in workspace.errors if error.line == index + 1]


@pytest.mark.parametrize("index", range(len(VALUE_CASES)), ids=[case[0] for case in VALUE_CASES])
def test_statement_returns_matlab_value(workspace, index):
    assert get_errors(workspace, index) == []
    actual, expected = workspace[f"r{index}"], VALUE_CASES[index][1]
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_equal(actual, expected)


@pytest.mark.parametrize(
    "index", range(len(UNSUPPORTED_CASES)), ids=[case[1] for case in UNSUPPORTED_CASES]
)
def test_other_form_is_unsupported(workspace, index):
    (error,) = get_errors(workspace, len(VALUE_CASES) + index)
    assert error.identifier == "matpca:legacy:Unsupported"
    assert error.message.startswith(UNSUPPORTED_CASES[index][0])
    assert "matpca instrument" in error.message


def test_classes_print_no_warning(workspace):
    assert "warning: suggest" not in workspace.output


def test_table_with_unequal_heights_or_duplicate_names_is_rejected(tmp_path):
    sources = ["T.c = [1; 2; 3];", "U = [T, T];", "T.Properties.VariableNames = {'a'};"]
    workspace = run_source(tmp_path, "\n".join(TABLE + source for source in sources))
    assert [error.line for error in workspace.errors] == [1, 2, 3]


def test_variable_named_string_does_not_affect_literals(tmp_path):
    assert run_without_errors(tmp_path, 'string = 5; r = "a" + string;')["r"] == "a5"
