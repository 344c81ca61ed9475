"""The cause that a report names."""

import numpy as np
import pytest
from legacy_support import requires_octave

from matpca import cov, datasets, eig

pytestmark = requires_octave

X = np.array([[16, 2, 3], [5, 11, 10], [9, 7, 6], [4, 14, 15]])


@pytest.mark.parametrize(
    ("name", "value", "verdict", "cause"),
    [
        ("X", X.T, "explained", "transposed-output"),
        ("X", X * [1, -1, 1], "mismatch", "signs"),
        ("X", X[:, [1, 0, 2]], "mismatch", "order"),
        ("v", X.ravel(), "mismatch", "reshape-order"),
        ("w", X.ravel(order="F"), "mismatch", "reshape-order"),
        ("r", X[1], "mismatch", "index-off-by-one"),
    ],
)
def test_rearrangements_of_plain_data(compare_source, name, value, verdict, cause):
    source = "X = magic(4); X = X(:, 1:3); v = X(:); w = reshape(X', 1, 12); r = X(1, :);"
    report = compare_source(source, {name: value}, only=[name])
    assert (report.verdict, report.first.cause) == (verdict, cause)


def test_whitening_and_swapped_outputs_of_eig(compare_source):
    source = "load hald\n[V, D] = eig(cov(ingredients));\nW = V / sqrt(D) * V';"
    V, D = eig(cov(datasets.hald()))
    report = compare_source(source, {"W": (V / np.sqrt(np.diag(D))).T})
    assert report.first.cause == "orthogonal-factor"
    report = compare_source(source, {"V": np.diag(D), "D": V}, only=["V", "D"])
    assert report.first.cause == "swapped-outputs"


def test_signs_of_an_input_are_named_where_they_change_a_result(compare_source):
    source = "load hald\n[V, D] = eig(cov(ingredients));\nT = ingredients * V;\nrank = T * diag(D);"
    V, D = eig(cov(datasets.hald()))
    port = {"V": V * [1, -1, 1, -1], "D": D, "T": datasets.hald() @ V * [1, -1, 1, -1]}
    report = compare_source(source, port | {"rank": port["T"] @ np.diag(D)})
    assert (report.verdict, report.first.variable) == ("mismatch", "rank")
    assert "other signs" in report.first.reason
