"""A port must output what the script outputs, and not only hold it."""

import pytest
from legacy_support import requires_octave

pytestmark = requires_octave

SCRIPT_PREAMBLE = "x = [1.3 2.7 0.4 5.9 3.1 4.6 9.2 7.7];\n"
PORT_PREAMBLE = "import numpy as np\nx = np.array([1.3, 2.7, 0.4, 5.9, 3.1, 4.6, 9.2, 7.7])\n"
ALARM_LOOP = "for k = 1:8\nif x(k) > 7\nv = 2 * x(k);\nfprintf('alarm %d %f\\n', k, v);\nend\nend"
ALARM_PORT = "for k in np.flatnonzero(x > {}):\n    print('alarm', k + 1, 2 * x[k])"

# The script; a port with one field to substitute; the right and the wrong text for that field.
CASES = {
    "scalar from a size": (
        "n = numel(x);\nfprintf('%f', sum(x) / n);",
        "print(x.sum() / ({}))",
        "len(x)",
        "len(x) - 1",
    ),
    "scalar from a range": (
        "t = 0:0.1:1;\narea = trapz(t, sin(t));\nsave out.mat area",
        "t = np.linspace(0, 1, 11)\nnp.save('out', np.trapezoid(np.{}(t), t))",
        "sin",
        "cos",
    ),
    "function of a counter": (
        "for k = 1:5\nfprintf('%f', exp(-k / 3));\nend",
        "for k in range({}):\n    print(np.exp(-k / 3))",
        "1, 6",
        "5",
    ),
    "written file": (
        "z = x - mean(x);\ncsvwrite('z.csv', z);",
        "z = x - x.mean()\nnp.savetxt('z.csv', {})",
        "z.round(4)",
        "x",
    ),
    "written rows": (
        "z = x - mean(x);\ncsvwrite('z.csv', z);",
        "z = x - x.mean()\nnp.savetxt('z.csv', {})",
        "z",
        "z[1:]",
    ),
    "order of written columns": (
        "a = sqrt(x');\nb = log(x');\ncsvwrite('out.csv', [a b]);",
        "a, b = np.sqrt(x), np.log(x)\nnp.savetxt('out.csv', np.column_stack([{}]))",
        "a, b",
        "b, a",
    ),
    "printed value": (
        "s = std(x);\nfprintf('%.2f', s);",
        "s = x.std(ddof=1)\nprint({})",
        "round(s, 2)",
        "s**2",
    ),
    "swapped keywords": (
        "mu = mean(x);\nsd = std(x);\nsave out.mat mu sd",
        "a, b = x.mean(), x.std(ddof=1)\nnp.savez('out', {})",
        "mu=a, sd=b",
        "mu=b, sd=a",
    ),
    "swapped fields": (
        "r.train = mean(x);\nr.test = std(x);\nsave out.mat r",
        "errors = dict(zip({}, (x.mean(), x.std(ddof=1))))",
        "('train', 'test')",
        "('test', 'train')",
    ),
    "array that a loop fills and plots": (
        "for k = 1:6\nY(k, :) = x .^ (1 / k);\nplot(Y(k, 2:5));\nend",
        "powers = np.array([x ** (1 / k) for k in (1, 2, 3, 4, 5, {})])",
        "6",
        "7",
    ),
    "written columns beside row numbers": (
        "a = sqrt(x');\nb = log(x');\ncsvwrite('out.csv', [(1:8)' a b]);",
        "a, b = np.sqrt(x), np.log(x)\nnp.savetxt('out.csv', np.c_[1:9, {}])",
        "a, b",
        "b, a",
    ),
    "integer that a list also holds": (
        "day = 0;\nfor k = 1:8\nif x(k) > 4 && ~day, day = k; end\nend\ndisp(day);",
        "records = [(k + 1, v) for k, v in enumerate(x)]\nday = np.argmax(x > {}) + 1\n"
        "print(day)\ndel day",
        "4",
        "6",
    ),
    "plotted column": (
        "for k = 1:8\na = sqrt(x(k));\nH(k, :) = [a log(x(k))];\nend\nplot(H(:, 2));",
        "import matplotlib.pyplot as plt\nH = np.c_[np.sqrt(x), np.log(x)]\nplt.plot(H[:, {}])",
        "1",
        "0",
    ),
    "plotted axes": (
        "y = sqrt(x);\nplot(x, y);",
        "import matplotlib.pyplot as plt\ny = np.sqrt(x)\nplt.plot({})",
        "x, y",
        "y, x",
    ),
    "plotted stage": (
        "y = sqrt(x);\nz = y - mean(y);\nplot(z);",
        "import matplotlib.pyplot as plt\ny = np.sqrt(x)\nz = y - y.mean()\nplt.plot({})",
        "z",
        "y",
    ),
    "number under a label": (
        "p = polyfit(1:8, x, 1);\nfprintf('slope %f', p(1));",
        "a, b = np.polyfit(np.arange(1, 9), x, 1)\nprint('slope', {})",
        "a",
        "b",
    ),
    "surplus alarms": (ALARM_LOOP, ALARM_PORT, "7", "5"),
    "small difference of large operands": (
        "t = 1.7e9 + x * 1e-4;\nstep = diff(t);",
        "step = {}np.diff(1.7e9 + x * 1e-4)",
        "",
        "-",
    ),
}


@pytest.mark.parametrize(("script", "port", "right", "wrong"), CASES.values(), ids=CASES)
def test_only_the_right_output_matches(compare_source, script, port, right, wrong):
    script = f"{SCRIPT_PREAMBLE}{script}\n"
    report = compare_source(script, PORT_PREAMBLE + port.format(right))
    assert report.verdict == "match", report
    report = compare_source(script, PORT_PREAMBLE + port.format(wrong))
    assert report.verdict in ("mismatch", "unverified"), report


def test_progress_is_not_a_result(compare_source):
    loop = "n = numel(x);\nfor k = 1:n\ny(k) = sqrt(x(k));\nfprintf('%.0f%%', 100 * k / n);\nend\n"
    report = compare_source(SCRIPT_PREAMBLE + loop, PORT_PREAMBLE + "roots = np.sqrt(x)")
    assert (report.verdict, report.results) == ("match", ["y"])
