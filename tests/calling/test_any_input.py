"""For any input, a public function returns or raises MatpcaError, and modifies no argument."""

import contextlib
import copy
import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import ignore_warnings, insert_missing, make_correlated_data

import matpca
from matpca import MatpcaError

pytestmark = pytest.mark.usefixtures("close_figures")

X = make_correlated_data(np.random.default_rng(1), 30, 5)
WITH_MISSING = insert_missing(np.random.default_rng(2), X, 0.05)
RESULT = matpca.pca(X)
FEW_ITERATIONS = {"MaxIter": 20}
CALLS = {
    "pca": (matpca.pca, {"X": X}),
    "pca variance": (
        matpca.pca,
        {"X": WITH_MISSING, "VariableWeights": "variance", "Rows": "pairwise"},
    ),
    "als": (
        matpca.pca,
        {"X": WITH_MISSING, "Algorithm": "als", "NumComponents": 1, "Options": FEW_ITERATIONS},
    ),
    "als full": (matpca.pca, {"X": WITH_MISSING, "Algorithm": "als", "Options": FEW_ITERATIONS}),
    "princomp": (matpca.princomp, {"X": X}),
    "zscore": (matpca.zscore, {"X": X}),
    "pca2": (matpca.pca2, {"data": X}),
    "reduce": (matpca.PCA_Reduce_Dimension, {"data": X, "threshold": 90, "flag": 0}),
    "filter": (matpca.PCA_Filter_Noise, {"RawData": X, "th": 90, "flag": 1}),
    "denoise": (matpca.denoise, {"X": X}),
    "ppca": (matpca.ppca, {"Y": WITH_MISSING, "K": 1, "Options": FEW_ITERATIONS}),
    "pcacov": (matpca.pcacov, {"V": np.cov(X.T)}),
    "pcares": (matpca.pcares, {"X": X, "ndim": 1}),
    "barttest": (matpca.barttest, {"X": X}),
    "mahal": (matpca.mahal, {"Y": X, "X": X}),
    "varimax": (matpca.rotatefactors, {"A": X[:, :2]}),
    "promax": (matpca.rotatefactors, {"A": X[:, :2], "Method": "promax"}),
    "pattern": (
        matpca.rotatefactors,
        {"A": X[:3, :2], "Method": "pattern", "Target": np.eye(3, 2)},
    ),
    "factoran": (matpca.factoran, {"X": X, "m": 1}),
    "factoran cov": (matpca.factoran, {"X": np.cov(X.T), "m": 1, "Xtype": "cov"}),
    "rica": (matpca.rica, {"X": X, "q": 2, "IterationLimit": 5}),
    "transform": (matpca.transform, {"Mdl": matpca.rica(X, 2), "x": X}),
    "imresize": (matpca.imresize, {"A": X, "scale": 0.5}),
    "rgb2gray": (matpca.rgb2gray, {"RGB": np.ones((2, 2, 3))}),
    "procrustes": (matpca.procrustes, {"X": X[:5], "Y": X[5:10]}),
    "isoutlier": (matpca.isoutlier, {"A": X}),
    "knnsearch": (matpca.knnsearch, {"X": X, "Y": X}),
    "fitcknn": (matpca.fitcknn, {"X": X[:5], "Y": np.arange(5)}),
    "predict": (matpca.predict, {"Mdl": matpca.fitcknn(X, np.arange(30) % 2), "X": X}),
    "classify": (matpca.classify, {"sample": X[:, 0], "training": X[:5, 0], "group": np.eye(5)[0]}),
    "smooth": (matpca.smooth, {"y": X[:, 0]}),
    "ksdensity": (matpca.ksdensity, {"x": X[:, 0]}),
    "project": (RESULT.project, {"Xnew": X}),
    "reconstruct": (RESULT.reconstruct, {}),
    "num_components": (RESULT.num_components, {"percent": 5}),
    "crosscheck": (matpca.crosscheck, {"X": X, **RESULT._asdict()}),
    "crosscheck latent": (matpca.crosscheck, {"X": X, "latent": [2.0]}),
    "consistency": (matpca.crosscheck, RESULT._asdict()),
    "biplot": (matpca.biplot, {"coefs": RESULT.coeff[:, :2], "Scores": RESULT.score[:3, :2]}),
    "pareto": (matpca.pareto, {"y": RESULT.explained}),
}
EDGE_VALUES = [
    *(None, True, -1, 0, 1, 2, 0.5, np.nan, np.inf, 1e308, 10**400, 1j, "", "x", "variance", b"1"),
    *([], [[]], [1, "a"], [[1], [1, 2]], {}, {1: 2}, {"MaxIter": -1}, object(), np.ones((2, 2, 2))),
    *(
        np.array(["a"]),
        np.zeros(5),
        np.full(30, 1e308),
        np.full(5, 1e-320),
        np.full((5, 1), np.nan),
    ),
]
EDGE_ELEMENTS = st.sampled_from(
    [0, 0, 1, -1, 2, 0.1, 3, 1e-170, 1e170, 1.7e308, -1.7e308, 5e-324, np.nan, np.inf]
)
SHAPES = st.sampled_from(
    [(), (1,), (5,), (0, 2), (1, 1), (1, 5), (2, 2), (3, 2), (2, 5), (3, 3), (6, 3), (5, 5)]
)


def call_and_check_arguments(function, arguments):
    before = copy.deepcopy({k: v for k, v in arguments.items() if isinstance(v, np.ndarray)})
    result = None
    with ignore_warnings(), contextlib.suppress(MatpcaError), contextlib.redirect_stdout(None):
        result = function(**arguments)
    for name, value in before.items():
        np.testing.assert_array_equal(arguments[name], value)
    return result


@pytest.mark.parametrize("name", CALLS)
def test_edge_values_for_every_parameter(name):
    function, arguments = CALLS[name]
    assert call_and_check_arguments(function, arguments) is not None
    plot_arguments = {}
    if name in ("biplot", "pareto"):
        plot_arguments["ax"] = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    for parameter in inspect.signature(function).parameters.keys() - {"pairs"}:
        for value in EDGE_VALUES:
            call_and_check_arguments(function, {**arguments, **plot_arguments, parameter: value})


@pytest.mark.parametrize(
    "name", [name for name in CALLS if name not in ("biplot", "pareto", "reconstruct")]
)
@given(data=st.data())
def test_edge_arrays(name, data):
    function, arguments = CALLS[name]
    parameter = data.draw(
        st.sampled_from(
            [k for k, v in arguments.items() if isinstance(v, np.ndarray)] or list(arguments)
        )
    )
    ordinary_elements = st.sampled_from(
        [0, 1, -1, 2, 0.1, 3, 7, np.nan][: data.draw(st.sampled_from([2, 7, 8]))]
    )
    elements = data.draw(st.sampled_from([EDGE_ELEMENTS, ordinary_elements, ordinary_elements]))
    value = data.draw(arrays.arrays(float, SHAPES, elements=elements, fill=st.nothing()))
    if value.shape[:1] == value.shape[1:] and data.draw(st.booleans()):
        value = np.triu(value) + np.triu(value, 1).T if value.ndim else value
    result = call_and_check_arguments(function, {**arguments, parameter: value})
    first = result[0] if isinstance(result, tuple) else result
    if isinstance(first, np.ndarray) and np.all(np.abs(value) < 1e300):
        assert not np.isnan(first).any()
