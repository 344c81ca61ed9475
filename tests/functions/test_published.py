"""Output printed by real MATLAB. Two environment variables name more directories of cases."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, align_signs, assert_close, get_external_path, make_hald_with_missing

import matpca

EXTERNAL_VARIABLES = ["MATPCA_CASES", "MATPCA_NEIGHBOURS"]
CASE_DIRECTORIES = [
    ROOT / "matlab_reference" / "published",
    *filter(None, map(os.getenv, EXTERNAL_VARIABLES)),
]
CASES = [path for directory in CASE_DIRECTORIES for path in sorted(Path(directory).glob("*.json"))]
HALD = {
    "hald_ingredients": matpca.datasets.hald(),
    "hald_ingredients_cov": np.cov(matpca.datasets.hald().T),
    "hald_ingredients_missing30": make_hald_with_missing(),
}
DERIVED = {
    "score_coeffT": lambda result, X: result.score @ result.coeff.T,
    "score_coeffT_plus_mu": lambda result, X: result.reconstruct(),
    "coeff_over_std": lambda result, X: result.coeff / X.std(axis=0, ddof=1)[:, None],
    "mahal_score_score": lambda result, X: matpca.mahal(result.score, result.score),
    "final_objective": lambda result, X: result.FitInfo.Objective[-1],
    "sqrt_e": lambda result, X: np.sqrt(np.diag(result.D)),
    "e_over_sum": lambda result, X: np.diag(result.D) / np.trace(result.D),
}


def decode_value(value, path):
    if isinstance(value, dict) and "data" in value:
        table = path.parent.parent / "data" / f"{value['data']}.csv"
        return np.loadtxt(table, delimiter=",") if table.exists() else HALD[value["data"]]
    if isinstance(value, dict) and "struct" in value:
        return {name: decode_value(field, path) for name, field in value["struct"].items()}
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        return np.array(value, dtype=float)
    return value


def get_output(result, name):
    if name == "d2":
        return result
    if name == "numel(h)":
        return len(result)
    if name == "nbars":
        return len(result.charts[0])
    if name == "labels":
        return [float(label.get_text()) for label in result.ax[0].get_xticklabels()]
    if match := re.fullmatch(r"h\((\d+)\)\.([XYZ])Data", name):
        line = result[int(match[1]) - 1]
        data = line.get_data_3d() if hasattr(line, "get_data_3d") else line.get_data()
        return data["XYZ".index(match[2])]
    for field in name.split("."):
        result = getattr(result, field)
    return result


def assert_als_invariants(result, X):
    present = ~np.isnan(X)
    imputed = result.reconstruct()
    assert_close(imputed[present], X[present], 1e-12)
    assert_close(result.mu, imputed.mean(axis=0), 1e-12)
    assert_close(result.coeff, matpca.pca(imputed).coeff)


def test_project_contains_published_cases():
    assert CASE_DIRECTORIES[0] in {path.parent for path in CASES}


@pytest.mark.parametrize("variable", EXTERNAL_VARIABLES)
def test_external_cases_are_collected(variable):
    """A skip of this test shows that some functions are not compared with MATLAB."""
    assert get_external_path(variable) in {path.parent for path in CASES}


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
@pytest.mark.usefixtures("close_figures")
def test_case(path):
    case = json.loads(path.read_text())
    function = getattr(matpca, case["function"])
    args = [decode_value(value, path) for value in case["args"]]
    options = {name: decode_value(value, path) for name, value in case["options"].items()}
    if function is matpca.zscore:
        options["nargout"] = 3
    if "outputs" in case:
        options["nargout"] = len(case["outputs"])
    if case.get("raises"):
        with pytest.raises(matpca.MatpcaError):
            function(*args, **options)
        return
    result = function(*args, **options)
    if "outputs" in case:
        outputs = [result] if len(case["outputs"]) == 1 else result
        result = SimpleNamespace(**dict(zip(case["outputs"], outputs, strict=True)))
    if case.get("raises") is False:
        assert np.isfinite(result.coeff).all()
    for name, shape in case.get("shape", {}).items():
        assert get_output(result, name).shape == tuple(shape)
    if case.get("reproducible") is False:
        assert_als_invariants(result, args[0])
        return
    for name, printed in {**case.get("expected", {}), **case.get("derived", {})}.items():
        actual = DERIVED[name](result, args[0]) if name in DERIVED else get_output(result, name)
        part = case.get("slice", {}).get(name, {})
        actual = np.asarray(actual, dtype=float)
        actual = actual[
            tuple(slice(*part.get(key, [None])) for key in ("rows", "cols")[: actual.ndim])
        ]
        printed = np.array(printed, dtype=float)
        if "outputs" in case and printed.ndim < 2:  # A vector of either orientation.
            actual, printed = np.squeeze(actual), np.squeeze(printed)
        if case["signs"] == "unknown" and printed.ndim == 2:
            actual = align_signs(actual, printed)
        assert_close(actual, printed, case["atol"])
