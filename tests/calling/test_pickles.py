"""New pickles refer to no private module, and keep the metadata of a fit."""

import copy
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import assert_close, ignore_warnings, make_hald_with_missing, raises_error

import matpca
from matpca._calling.errors import MissingExtra
from matpca._functions.fit_metadata import FitMetadata
from matpca._functions.registry import FUNCTIONS
from matpca.sklearn import MatlabPCA

X = matpca.datasets.hald()
FRAME = pd.DataFrame(X, columns=list("abcd"))
FITS = {
    "weighted": lambda: matpca.pca(X, NumComponents=2, VariableWeights="variance"),
    "row weights": lambda: matpca.pca(X, Weights=np.arange(1, 14)),
    "singular": lambda: matpca.pca(X[:, [0, 1, 2, 2]]),
    "als": lambda: matpca.pca(make_hald_with_missing(), Algorithm="als", NumComponents=2),
    "frame": lambda: matpca.pca(FRAME),
    "princomp": lambda: matpca.princomp(X),
}


def test_new_pickles_refer_to_no_private_module():
    classes = [function.result or function.model for function in FUNCTIONS.values()]
    with ignore_warnings():
        values = [
            *(function.call for function in FUNCTIONS.values()),
            *classes,
            *(fit() for fit in FITS.values()),
            matpca.pca(X, nargout=2),
            matpca.pca(X).project,
            matpca.pca(X).monitor(X, 2),
            matpca.pca(FRAME).to_pandas(),
            matpca.pca(matpca.zscore(FRAME)),
            matpca.zscore(FRAME),
            matpca.canoncorr(X[:, :2], X[:, 2:]),
            matpca.factoran(X, 1),
            matpca.mapminmax(X),
            matpca.plsregress(X, X[:, 0]),
            matpca.ppca(X, 2),
            matpca.rica(FRAME, 2),
            matpca.statset(),
            MatlabPCA(2).fit(FRAME),
            MissingExtra("matpca:MissingExtra", "text"),
        ]
    for value in values:
        assert b"matpca._" not in pickle.dumps(value), value
    # A new process resolves the names through the package's lazy imports.
    code = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(values))
    assert int(output) == len(values)


def test_every_result_class_has_the_public_module():
    for module, names in matpca._NAMES_BY_MODULE.items():
        for name in names if module.startswith(("_calling", "_functions")) else ():
            definition = getattr(matpca, name)
            assert inspect.getmodule(definition) is matpca, name


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_metadata_survives_pickle_and_copy(fit):
    with ignore_warnings():
        result = fit()
    result.note = "set by the user"
    for duplicate in (pickle.loads(pickle.dumps(result)), copy.copy(result), copy.replace(result)):
        assert duplicate.note == result.note
        for name in FitMetadata._fields:
            actual, expected = (getattr(r._metadata, name) for r in (duplicate, result))
            assert type(actual) is type(expected), name
            np.testing.assert_equal(
                *(list(v) if isinstance(v, pd.Index) else v for v in (actual, expected))
            )


def test_pickle_of_a_rebuilt_result_still_lacks_metadata():
    result = matpca.pca(X, VariableWeights="variance")
    rebuilt = matpca.PcaResult._make(result)
    rebuilt.note = "set by the user"
    duplicate = pickle.loads(pickle.dumps(rebuilt))
    assert_close(duplicate.project(X), result.score)
    with raises_error("lost X's column names"):
        duplicate.project(FRAME)
