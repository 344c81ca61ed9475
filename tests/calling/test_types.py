"""Static types of the results of pca's family."""

import subprocess
import sys

import pytest
from support import ROOT

TYPED_PROGRAM = """
from typing import Any, assert_type
from numpy.typing import NDArray
import matpca as m

Array = NDArray[Any]
X = m.datasets.hald()
assert_type(m.pca(X), m.PcaResult)
assert_type(m.pca(X, "NumComponents", 2).coeff, Array)
assert_type(m.pca(X, Centered=False, nargout=1), Array)
assert_type(m.pca(X, nargout=3), tuple[Array, ...])
assert_type(m.pca(X).project(X), Array)
assert_type(m.pca(X).monitor(X, 2).spe_limit, float)
assert_type(m.princomp(X, "econ").reconstruct(2), Array)
assert_type(m.zscore(X), Array)
assert_type(m.zscore(X, nargout=3).sigma, Array)
assert_type(m.pcacov(X).latent, Array)
assert_type(m.pcares(X, 2, nargout=1), Array)
assert_type(m.barttest(X, nargout=1), int)
assert_type(m.ppca(X, 2).S.nloglk, float)
assert_type(m.factoran(X, 1).psi, Array)
assert_type(m.rotatefactors(X).T, Array)
assert_type(m.pca2(X).Score, Array)
assert_type(m.PCA_Reduce_Dimension(X, 95, 1).TransData, Array)
assert_type(m.denoise(X), Array)
m.pca(X, NumComponent=2)  # type: ignore[call-overload]
"""


def test_nargout_determines_return_type(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
