"""Signs and order explain a port only if they are those of components, and agree throughout."""

import numpy as np
import pytest
from legacy_support import requires_octave, write_file
from scipy.io import savemat

from matpca import eig, legacy, pca
from matpca.legacy import assert_port_matches

pytestmark = requires_octave

_rng = np.random.default_rng(5)
X = _rng.standard_normal((30, 4)) @ _rng.standard_normal((4, 4)) + 3
NEW = _rng.standard_normal((7, 4))
C, S, L = pca(X, nargout=3)
WC, WS = pca(X, VariableWeights="variance", nargout=2)
W, V = np.linalg.eigh(np.cov(X.T))
EIG_V = eig(np.cov(X.T)).V
FLIPS, ORDER = np.array([1, -1, 1, -1]), [1, 0, 2, 3]
MU, SIGMA = X.mean(axis=0), X.std(axis=0, ddof=1)
SCRIPT = """
    load data
    [c, s, l, t2, ~, mu] = pca(X);
    R = s(:, 1:2) * c(:, 1:2)';
    E = X - mu - R;
    total = cumsum(l);
    first = c(:, 1);
    rows = c(:, 1:2)';
    weights = rows * X';
    fresh = (new - mu) ./ std(X) * c;
    fixed = X * (c .* sign(sum(c)));
    few = c(:, 1:2);
    short = s(:, 1:2);
    negated = -c;
    [wc, ws] = pca(X, 'VariableWeights', 'variance');
    [V, D] = eig(cov(X));
    for k = 1:2, Z = zscore(X); d = eig(cov(Z)); end
"""
R = S[:, :2] @ C[:, :2].T
RIGHT = {
    "signs": {"c": C * FLIPS, "s": S * FLIPS, "l": L, "R": R, "mu": MU},
    "order": {"c": C[:, ORDER], "s": S[:, ORDER], "l": L[ORDER], "mu": MU},
    "transposed": {"c": (C * FLIPS).T, "s": S * FLIPS},
    "scores alone": {"s": S * FLIPS},
    "one axis": {"first": -C[:, 0]},
    "rows": {"rows": (C * FLIPS)[:, :2].T, "weights": (X @ C * FLIPS)[:, :2].T},
    "all rows": {"rows": -C[:, :2].T, "weights": -(X @ C)[:, :2].T},
    "new data": {"c": C * FLIPS, "fresh": (NEW - MU) / SIGMA @ C * FLIPS},
    "signs chosen": {"c": C * FLIPS, "fixed": X @ (C * np.sign(C.sum(axis=0)))},
    "negated on purpose": {"negated": C, "s": S},
    "two decompositions": {"V": V * FLIPS, "c": C, "s": S},
    "weighted": {"wc": WC * FLIPS, "ws": WS * FLIPS},
    "diagonal beside flipped vectors": {"V": EIG_V * FLIPS, "D": np.diag(W)},
    "diagonal": {"V": V[:, ::-1], "D": np.diag(W[::-1])},
}
WRONG = {
    "axes flipped alone": ({"c": C * FLIPS, "s": S}, "s"),
    "scores flipped alone": ({"c": C, "s": S * FLIPS}, "s"),
    "flipped otherwise": ({"c": C * FLIPS, "s": -S}, "s"),
    "slices flipped otherwise": ({"few": -C[:, :2], "short": S[:, :2]}, "short"),
    "axes moved alone": ({"c": C[:, ORDER], "s": S}, "s"),
    "variances moved alone": ({"c": C, "l": L[::-1]}, "l"),
    "variances left": ({"V": V[:, ::-1], "D": W}, "D"),
    "negated variances": ({"c": -C, "l": -L}, "l"),
    "negated distances": ({"t2": -(S**2 / L).sum(axis=1)}, "t2"),
    "negated residual": ({"c": C * FLIPS, "E": R + MU - X}, "E"),
    "flipped reconstruction": ({"R": R * FLIPS}, "R"),
    "shuffled means": ({"mu": MU[ORDER]}, "mu"),
    "reversed sums": ({"total": np.cumsum(L)[::-1]}, "total"),
    "shuffled axis": ({"first": C[ORDER, 0]}, "first"),
    "flipped variables": ({"c": C * FLIPS[:, None]}, "c"),
    "data in a loop": ({"Z": (X - MU) / SIGMA * FLIPS}, "Z"),
}


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    directory = tmp_path_factory.mktemp("components")
    savemat(directory / "data.mat", {"X": X, "new": NEW})
    legacy.run(write_file(directory / "script.m", SCRIPT), trace=directory / "trace.mat")
    return lambda port: legacy.compare(directory / "trace.mat", port, only=list(port))


@pytest.mark.parametrize("case", RIGHT)
def test_components_that_differ_alike_are_explained(compare, case):
    report = compare(RIGHT[case])
    assert report.verdict == "explained", report


@pytest.mark.parametrize("case", WRONG)
def test_other_signs_and_orders_are_a_mismatch(compare, case):
    port, variable = WRONG[case]
    report = compare(port)
    assert (report.verdict, report.first.variable) == ("mismatch", variable), report


def test_a_saved_workspace_is_checked_for_consistency_too(tmp_path):
    savemat(path := tmp_path / "old.mat", {"X": X, "c": C, "s": S, "l": L})
    assert (
        legacy.compare(path, {"c": C * FLIPS, "s": S * FLIPS}, only=["c", "s"]).verdict
        == "explained"
    )
    assert legacy.compare(path, {"c": C * FLIPS, "s": S}).first.cause == "inconsistent-components"
    assert legacy.compare(path, {"X": X * FLIPS}, only=["X"]).verdict == "mismatch"


def test_allowed_signs_must_be_alike_in_all_outputs(tmp_path):
    path = write_file(tmp_path / "fit.m", "function [c, s] = fit(X)\n[c, s] = pca(X);\n")
    assert_port_matches(path, lambda X: (C * FLIPS, S * FLIPS), X, allow=["signs"])
    with pytest.raises(AssertionError, match="not flipped or ordered alike"):
        assert_port_matches(path, lambda X: (C * FLIPS, S), X, allow=["signs"])
