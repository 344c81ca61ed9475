"""Which values are results, and which values of a port can verify them."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from legacy_support import requires_octave

from matpca import MatpcaError

pytestmark = requires_octave

ROOTS = np.sqrt(np.arange(1, 7))
PREAMBLE = "import numpy as np\nroots = np.sqrt(np.arange(1, 7))\n"


@pytest.mark.parametrize(
    ("statements", "results"),
    [
        ("c = cumsum(x); t = c(end) / 2;", ["t"]),
        ("c = cumsum(x); save out.mat c; t = sum(c);", ["c", "t"]),
        (
            "c = cumsum(x); d = c / 2; t = sum(d); save('out.mat', '-regexp', '^[cd]$');",
            ["c", "d", "t"],
        ),
        ("csvwrite('out.csv', 2 * x);", ["2 * x"]),
        ("fprintf('%d %f\\n', 3, sum(x));", ["sum(x)"]),
        ("disp(['mean ' num2str(mean(x))]);", ["mean(x)"]),
        ("text = sprintf('%.1f', 100 * max(x)); disp(text);", ["100 * max(x)"]),
        ("c = cumsum(x)\nmax(c)", ["c", "max(c)"]),
        ("plot(1:6, cumsum(x), 'LineWidth', 2 * x(2)); xlim([0 max(x)]);", ["cumsum(x)"]),
        ("title(sprintf('%f', median(x)));", ["median(x)"]),
        ("c = cumsum(x); plot(c(1:3), c(4:6));", ["c"]),
        ("[smallest, index] = min(-x); t = x(index) / 2;", ["t"]),
        ("tic; t = sum(x); elapsed = toc; fprintf('%f', 1000 * elapsed); h = figure;", ["t"]),
        ("for k = 1:6, z = 2 * x(k); y(k) = z + 1; fprintf('%d', k); end", ["y"]),
        ("v = x; d = 1; while d > 1e-3, w = v / 2; d = norm(w - v); v = w; end", ["v"]),
        ("t = sum(x); if t > 100, disp(t + 1); end", ["t"]),
        ("e = abs(sum(x) - 1); if e > 100, error('too large'); end; t = prod(x);", ["t"]),
        ("s.a = sum(x); s.b = prod(x); t = s.a / 2;", ["s.b", "t"]),
        ("t = sum(x); unused = 2 * x; clear unused", ["t"]),
        ("eval('t = sum(x);');", ["t"]),
        ("cellfun(@(v) fprintf('%f', v / 2), num2cell(x));", ["num2cell(x)", "v / 2"]),
        ("c = cumsum(x); show(c);\nfunction show(v)\nplot(v / 2);\nend", ["c", "v / 2"]),
    ],
)
def test_results_are_the_outputs_and_the_unread_variables(compare_source, statements, results):
    report = compare_source(f"x = sqrt(1:6);\n{statements}\n", {"unrelated": 0.5})
    assert sorted(report.results) == sorted(report.missing) == sorted(results)
    assert report.verdict == "unverified"


def test_only_and_ignore_narrow_the_results(compare_source):
    source = "x = sqrt(1:6);\ntotal = sum(x);\nproduct = prod(x);\nfprintf('%f', 2 * max(x));"
    port = {"s": ROOTS.sum()}
    assert compare_source(source, port).missing == ["product", "2 * max(x)"]
    assert compare_source(source, port, only=["total"]).results == ["total"]
    assert compare_source(source, port, only="total")
    assert compare_source(source, port, ignore=["product", "script.m:4"])
    assert compare_source(source, port, ignore=["product", "2 * max(x)"])
    assert not compare_source(source, port, only=["x"])
    assert compare_source(source, port, ignore=["total", "product", "x"]).is_empty
    for options in ({"only": ["totl"]}, {"ignore": ["totl"]}, {"pair": {"total": "t"}}):
        with pytest.raises(MatpcaError, match="NoSuchVariable"):
            compare_source(source, port, **options)


@pytest.mark.parametrize(
    ("port", "is_final"),
    [
        ("curve = np.cumsum(roots)", True),
        ("def main():\n    curve = np.cumsum(roots)\nmain()", True),
        ("def main():\n    return {'curve': np.cumsum(roots)}\nmain()", True),
        ("def show():\n    print(np.round(np.cumsum(roots), 2))\nshow()", True),
        ("for value in np.cumsum(roots):\n    print(f'{value:.2f}')", True),
        ("print(' '.join('%.2f' % v for v in np.cumsum(roots)))", True),
        ("np.savez('out.npz', curve=np.cumsum(roots))", True),
        ("import pandas as pd\npd.DataFrame({'v': np.cumsum(roots)}).to_csv('out.csv')", True),
        ("import matplotlib.pyplot as plt\nplt.plot(np.cumsum(roots))", True),
        ("def compute():\n    curve = np.cumsum(roots)\ncompute()", False),
        ("curve = np.cumsum(roots)\ncurve[0] = 0", False),
        ("curve = np.cumsum(roots)\nalias = curve\nalias *= 2", False),
    ],
)
def test_only_a_final_value_verifies_a_result(compare_source, port, is_final):
    assert compare_source("c = cumsum(sqrt(1:6));", PREAMBLE + port).ok == is_final


@pytest.mark.parametrize(
    ("statements", "right", "wrong"),
    [
        ("count = sum(x > 3)", "high = np.sum(roots > 3)", "axis = 0\nhigh = np.sum(roots > 2)"),
        (
            "fprintf('%f', sum(x));",
            "print(f'{roots.sum():.2f}')",
            "print(f'{roots[1:].sum():.2f}')",
        ),
        (
            "t = sum(x); fprintf('%f', t);",
            "total = roots.sum()\nprint(total)",
            "total = roots.sum()\nprint(1 - total)",
        ),
        (
            "rate = mean(x > 2); fprintf('%.1f%%', 100 * rate);",
            "print(f'{np.mean(roots > 2):.1%}')",
            "print(f'{np.mean(roots < 2):.1%}')",
        ),
        (
            "c = cumsum(x); best = max(c); fprintf('%f', best);",
            "sums = list(np.cumsum(roots))\nprint(max(sums))",
            "sums = list(np.cumsum(roots))\nprint(sum(sums))",
        ),
        (
            "a = mean(x > 2); b = mean(x < 1.5);",
            "high = np.mean(roots > 2)\nlow = np.mean(roots < 1.5)",
            "high = np.mean(roots > 2)\nlow = np.mean(roots < 1.2)\nprint(high)",
        ),
        (
            "y = log(exp(x) + 0) / 3 * 3;",
            "restored = np.log(np.exp(roots))",
            "restored = np.log10(np.exp(roots))",
        ),
        (
            "for k = 1:6, fprintf('%f', x(k) / 2); end",
            "halves = roots / 2",
            "for root in roots[::-1]:\n    print(root / 2)",
        ),
        (
            "[s, order] = sort(-x); csvwrite('a.csv', [order' s']);",
            "order = np.argsort(-roots) + 1\nnp.savetxt('a.csv', np.c_[order, np.sort(-roots)])",
            "order = np.argsort(-roots) + 1\nvalues = np.sort(-roots)\n"
            "np.savetxt('a.csv', np.c_[values, order])",
        ),
        (
            "found = 0; for k = 1:6, if x(k) > 3, found = found + 1; end, end",
            "count = int(np.sum(roots > 3))",
            "count = int(np.sum(roots > 2))",
        ),
        (
            "flag = 0; if max(x) > 3, flag = 1; end; fprintf('%d', flag); t = sum(x);",
            "total = roots.sum()\nprint(int(roots.max() > 3))",
            "total = roots.sum()\nprint(int(roots.max() > 2))",
        ),
        (
            "names = {'a', 'b', 'c', 'd', 'e', 'f'}; [~, k] = max(x); disp(names{k});",
            "names = list('abcdef')\nprint(names[np.argmax(roots)])",
            "names = list('abcdef')\nprint(names[np.argmax(roots) - 1])",
        ),
        (
            "hits = find(x > 1.5);",
            "indices = np.flatnonzero(roots > 1.5)",
            "indices = np.flatnonzero(roots > 1.5) - 1",
        ),
        (
            "hits = []; for k = 1:6, if x(k) > 1.5, hits(end + 1) = k; end, end",
            "indices = np.flatnonzero(roots > 1.5)",
            "indices = np.flatnonzero(roots > 1.8)",
        ),
        ("r = round(10 * x);", "tenths = np.rint(10 * roots)", "tenths = np.rint(10 * roots) - 1"),
    ],
)
def test_right_port_matches_and_wrong_port_does_not(compare_source, statements, right, wrong):
    source = f"x = sqrt(1:6);\n{statements}\n"
    report = compare_source(source, PREAMBLE + right)
    assert report.verdict == "match", report
    report = compare_source(source, PREAMBLE + wrong)
    assert not report, report


def test_scalar_index_requires_a_declared_base(compare_source):
    source = "x = sqrt(1:6);\n[~, best] = max(x);"
    report = compare_source(source, {"best": 5})
    assert (report.verdict, report.first.cause) == ("mismatch", "index-off-by-one")
    assert "[index_base]" in str(report)
    assert compare_source(source, {"best": 5}, config="[index_base]\nbest = 0")
    assert not compare_source(source, {"best": 6}, config="[index_base]\nbest = 0")


def test_variables_of_one_name_and_size_must_agree(compare_source):
    source = "x = sqrt(1:6);\nz = x / 2;\nt = sum(z);"
    assert compare_source(source, {"z": ROOTS / 2, "t": ROOTS.sum() / 2})
    assert compare_source(source, {"z": 7, "t": ROOTS.sum() / 2})
    report = compare_source(source, {"z": ROOTS / 3, "t": ROOTS.sum() / 2})
    assert (report.verdict, report.first.variable) == ("mismatch", "z")
    port = "def main():\n    y = 2.0\n    return y + 1\n\ny = main()\n"
    assert compare_source("y = 2;", port).verdict == "mismatch"


def test_results_swapped_under_their_own_names_are_a_mismatch(compare_source):
    source = "x = sqrt(1:6);\na = x / 2;\nb = x / 3;"
    assert compare_source(source, {"a": ROOTS / 3, "b": ROOTS / 2}).verdict == "mismatch"
    swapped = {"first": ROOTS / 3, "second": ROOTS / 2}
    assert compare_source(source, swapped).variables["a"].port == "second"
    assert not compare_source(source, swapped, config="[pairs]\na = 'first'")


def test_earlier_value_of_a_variable_is_named_as_the_cause(compare_source):
    report = compare_source("z = sqrt([1 2 4]);\nz = z .^ 3;", {"z": np.sqrt([1, 2, 4])})
    assert (report.first.variable, report.first.line) == ("z", 2)
    assert "earlier value, from line 1" in str(report)


CONTAINERS = r"""
    x = sqrt(1:3);  s.a = 2 * x;  s.deep.b = sum(x);  c = {x(1) / 2, x / 3; 'x', prod(x)};
    people(1).age = x(2) / 4;  people(2).age = x(3) / 4;  grid = num2cell([x; x + 1] / 7);
    names = {'a'; 'b'};  [~, k] = max(x(1:2));  best = ['faces\' names{k} '.pgm'];
    T = table(x' / 5, {'u'; 'v'; 'w'}, x' / 6, 'VariableNames', {'height', 'name', 'weight'});
    """
X = ROOTS[:3]
Person = dataclasses.make_dataclass("Person", ["age"])
RIGHT_CONTAINERS = {
    "s": {"a": 2 * X, "deep": {"b": X.sum()}},
    "c": [[X[0] / 2, X / 3], ["x", X.prod()]],
    "people": [Person(X[1] / 4), Person(X[2] / 4)],
    "grid": (np.array([X, X + 1]) / 7).tolist(),
    "best": Path("faces/b.pgm"),
    "T": pd.DataFrame({"height": X / 5, "name": list("uvw"), "weight": X / 6}),
}


def test_containers_are_compared_leaf_by_leaf(compare_source):
    report = compare_source(CONTAINERS, RIGHT_CONTAINERS)
    assert report.verdict == "match", report
    assert {"s.deep.b", "people.age", "T.name"} <= set(report.results)


@pytest.mark.parametrize(
    ("name", "value", "result"),
    [
        ("s", {"a": 2 * X, "deep": {"b": 3}}, "s.deep.b"),
        ("s", {"a": 2 * X}, "s.deep.b"),
        ("c", [[X[0] / 2, X / 3], ["x", 5]], "c{2}{2}"),
        ("people", [Person(X[1] / 4)], "people.age"),
        ("people", [Person(X[2] / 4), Person(X[1] / 4)], "people.age"),
        ("grid", (np.array([X, X + 1]) / 7).reshape(3, 2).tolist(), "grid"),
        ("best", "other/b.pgm", "best"),
        ("T", pd.DataFrame({"weight": X / 5, "name": list("uvw"), "height": X / 6}), "T.height"),
        ("T", pd.DataFrame({"height": X / 5, "name": list("wvu"), "weight": X / 6}), "T.name"),
    ],
)
def test_wrong_leaf_fails(compare_source, name, value, result):
    report = compare_source(CONTAINERS, RIGHT_CONTAINERS | {name: value})
    assert not report
    assert result in report.missing


@pytest.mark.parametrize(
    ("source", "port"),
    [
        ("c = {1 2 3; 4 5 6};", {"c": [[1, 2], [3, 4], [5, 6]]}),
        ("d = 0.5; k = 2; best = sprintf('s%d/1.pgm', k);", {"d": 0.5, "best": "s1/1.pgm"}),
        (
            "T = table({'a'; 'b'}, [2.5; 1.5], 'VariableNames', {'name', 'score'});",
            {"T": pd.DataFrame({"name": ["b", "a"], "score": [2.5, 1.5]})},
        ),
        (
            "e = [50 30 15 5];\nif true, k = find(cumsum(e) >= 95, 1); else, for k = 1:2, end, end",
            {"e": [50, 30, 15, 5], "k": 99},
        ),
        ("x = 1.5;\nfor k = 1:9\n if k > 2, break; end\nend", {"x": 1.5, "k": 7}),
        ("x = sqrt(1:6); none = find(x > 3);", {"x": ROOTS, "none": [3, 7]}),
    ],
)
def test_wrong_namesake_fails(compare_source, source, port):
    assert compare_source(source, port).verdict == "mismatch"


def test_declared_pair_applies_its_subscript(compare_source):
    source, port = (
        "y = sqrt([2 4 6]);",
        {"w": np.sqrt([6, 4, 2]), "fit": {"v": np.sqrt([[2, 4, 6]] * 2)}},
    )
    assert compare_source(source, port, pair={"y": "w[::-1]"})
    assert compare_source(source, port, pair={"y": "fit['v'].T[:, 0]"})
    assert compare_source(source, port, pair={"y": "w"}).verdict == "mismatch"
    with pytest.raises(MatpcaError, match="BadPair"):
        compare_source(source, port, pair={"y": "sorted(w)"})


def test_configuration_declares_conventions_tolerances_and_reasons(compare_source):
    source = "stack = reshape(sqrt(1:24), 2, 3, 4);\nfit.t = sum(stack(:));\nextra = stack / 2;"
    stack = np.sqrt(np.arange(1, 25)).reshape(2, 3, 4, order="F")
    port = {"batch": np.moveaxis(stack / 2, -1, 0), "total": stack.sum() + 1e-4}
    report = compare_source(source, port, ignore=["fit"])
    assert (report.verdict, report.first.cause) == ("explained", "axis-order")
    config = "[tolerances]\nfit.t = {atol = 1e-3}\n[axis_order]\nextra = [2, 0, 1]"
    assert compare_source(source, port, config=config)
    config = "[conventions]\n'*' = ['axis-order']\n[ignore]\nfit = 'not ported'"
    report = compare_source(source, port, config=config)
    assert (report.verdict, report.ignored) == ("match", {"fit.t": "not ported"})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[pair]", r"\[pairs\]"),
        ("[ignore]\ny = ''", "why"),
        ("[index_base]\ny = 2", "0 to 1"),
        ("[axis_order]\ny = [1, 2]", "permutation"),
        ("[conventions]\ny = ['scale']", "signs"),
        ("[tolerances]\ny = 1e-3", "rtol"),
        ("[pairs", "TOML"),
    ],
)
def test_bad_configuration_names_the_cause(compare_source, config, message):
    with pytest.raises(MatpcaError, match=message):
        compare_source("y = sqrt([2 4 6]);", {}, config=config)
