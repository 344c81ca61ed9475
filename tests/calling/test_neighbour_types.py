"""Static types of the lazily imported names, and of the functions other than pca's family."""

import ast
import subprocess
import sys

import pytest
from support import ROOT

import matpca

# Each function's result class, its number of outputs, and its default nargout.
RESULTS = {
    "canoncorr(X, X": ("CanoncorrResult", 6, 6),
    "corr(X, 'Type', 'Kendall', Rows='all'": ("CorrResult", 2, 2),
    "corrcoef(X, Alpha=0.1": ("CorrcoefResult", 4, 4),
    "eig(X, 'vector'": ("EigResult", 2, 2),
    "mapminmax(X, 0, 1": ("MapminmaxResult", 2, 2),
    "normalize(X, 'range', [0, 1]": ("NormalizeResult", 3, 1),
    "plsregress(X, X, 2, CV=5": ("PlsregressResult", 8, 8),
    "std(X, 0, 2, 'omitnan'": ("StdResult", 2, 1),
    "svd(X, 0": ("SvdResult", 3, 3),
    "var(X, dim='all'": ("VarResult", 2, 1),
}
ARRAYS = [
    "cov(X, 1, 'omitrows')",
    "detrend(X, 'linear', 5, 'Continuous', False)",
    "mapminmax('apply', X, {})",
    "prctile(X, 50, 'all')",
    "quantile(X, 0.5)",
    "rescale(X, 'InputMin', 0, 'InputMax', 1)",
]


def test_static_and_runtime_names_agree():
    tree = ast.parse((ROOT / "matpca" / "__init__.py").read_text(encoding="utf-8"))
    (checked,) = (node.body for node in tree.body if isinstance(node, ast.If))
    declared = {alias.asname for statement in checked for alias in statement.names}
    assert declared == {*matpca.__all__, *matpca._MODULES}
    assert declared <= set(dir(matpca))
    names = {}
    exec("from matpca import *", names)
    assert names.keys() - {"__builtins__"} == set(matpca.__all__)
    assert not hasattr(matpca, "pcaa")


def test_importing_loads_no_module_of_the_package():
    code = "import sys, matpca; print(*(name for name in sys.modules if 'matpca.' in name))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split() == []


def test_nargout_determines_return_type(tmp_path):
    pytest.importorskip("mypy")
    expected = dict.fromkeys(ARRAYS, "Array") | {"eig(X, nargout=3)": "tuple[Any, ...]"}
    for call, (result, outputs, default) in RESULTS.items():
        types = dict.fromkeys(range(2, outputs), "tuple[Any, ...]") | {1: "Array", outputs: result}
        expected |= {f"{call}, nargout={nargout})": kind for nargout, kind in types.items()}
        expected[f"{call})"] = types[default]
    lines = [
        "from typing import Any, assert_type",
        "from matpca import *",
        "from matpca._calling.arrays import Array",
        "X = datasets.hald()",
        *(f"assert_type({call}, {kind})" for call, kind in expected.items()),
    ]
    (tmp_path / "typed.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "typed.py"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
