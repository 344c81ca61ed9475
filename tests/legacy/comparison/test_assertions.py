"""``assert_port_matches``."""

import dataclasses

import numpy as np
import pytest
from legacy_support import requires_octave, write_file
from support import ROOT

import matpca
from matpca import MatpcaError
from matpca.testing import assert_port_matches

pytestmark = requires_octave

BOUNDS = "function [low, high] = get_bounds(x)\nlow = min(x); high = max(x); disp(sum(x));\nend\n"
VECTOR = np.array([3.5, 1.5, 2.5])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("pca2", ()), ("PCA_Reduce_Dimension", (95, 0)), ("PCA_Filter_Noise", (80, 1))],
)
def test_denoising_ports_match_the_original_routines(name, arguments, hald):
    original = ROOT / "matlab_reference" / f"{name}.m"
    report = assert_port_matches(original, getattr(matpca, name), hald, *arguments)
    assert name not in report.calls


def test_every_output_is_compared(tmp_path, hald):
    source = "function [V, s] = get_axes(X)\n[V, ~] = eig(cov(X));\ns = std(X);\n"
    path = write_file(tmp_path / "get_axes.m", source)
    V = matpca.eig(matpca.cov(hald)).V

    def flip_axes(X):
        X -= 1
        return -V, X.std(axis=0, ddof=1)

    original = hald.copy()
    assert assert_port_matches(path, flip_axes, hald, allow=["signs"]).verdict == "explained"
    assert np.array_equal(hald, original)
    for port, message in [
        (flip_axes, "other signs"),
        (lambda X: (V, X.std(axis=0)), r"(?s)s is the first.*get_axes.m:3.*divisor n = 13"),
        (lambda X: (V, None), "None"),
        (lambda X: (X.std(axis=0, ddof=1), V), "mismatch"),
        (lambda X: V, "nargout="),
    ]:
        with pytest.raises(AssertionError, match=message):
            assert_port_matches(path, port, hald)
    assert assert_port_matches(path, lambda X: V, hald, nargout=1)


@pytest.mark.parametrize("fields", [["high", "low"], ["minimum", "maximum"]])
def test_dataclass_holds_the_outputs_by_name_or_in_order(tmp_path, fields):
    path = write_file(tmp_path / "get_bounds.m", BOUNDS)
    Bounds = dataclasses.make_dataclass("Bounds", fields)
    values = (3.5, 1.5) if "high" in fields else (1.5, 3.5)
    assert assert_port_matches(path, lambda x: Bounds(*values), VECTOR)
    with pytest.raises(AssertionError):
        assert_port_matches(path, lambda x: Bounds(*values[::-1]), VECTOR)


def test_local_function_is_called_on_many_inputs(tmp_path):
    path = write_file(tmp_path / "main.m", f"error('not to be run');\n{BOUNDS}")
    cases = [(VECTOR * scale,) for scale in range(1, 26)] + [(-VECTOR,)]
    assert assert_port_matches(f"{path}::get_bounds", lambda x: (min(x), max(x)), cases=cases)
    with pytest.raises(AssertionError, match=r"cases\[25\]: mismatch: low"):
        assert_port_matches(f"{path}::get_bounds", lambda x: (min(x, key=abs), max(x)), cases=cases)
    with pytest.raises(MatpcaError, match="its functions are: get_bounds"):
        assert_port_matches(f"{path}::bounds", min, VECTOR)


@pytest.mark.parametrize(
    ("body", "port"),
    [
        ("try, y = smoothdata(x); catch, y = x; end", lambda x: x),
        ("[~, k] = min(x); y = sprintf('img%d.png', k);", lambda x: "img1.png"),
        ("y.a = x; y.b = 2 * x;", lambda x: {"a": x}),
        ("y = [];", lambda x: x),
    ],
)
def test_wrong_output_fails(tmp_path, body, port):
    path = write_file(tmp_path / "original.m", f"function y = original(x)\n{body}\nend\n")
    with pytest.raises(AssertionError):
        assert_port_matches(path, port, VECTOR)
