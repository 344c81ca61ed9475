"""The table of functions, and MATLAB's shapes."""

import inspect

import numpy as np

import matpca
from matpca._functions.random.functions import RANDOM_FUNCTIONS
from matpca._functions.registry import FUNCTIONS, to_matlab_variables

# They plot or verify, so no script uses their numeric outputs.
NOT_NUMERIC = {"biplot", "pareto", "crosscheck"}


def get_shapes(variables):
    return {name: np.shape(value) for name, value in variables.items()}


def test_every_public_function_is_registered():
    public = {name for name in matpca.__all__ if inspect.isfunction(getattr(matpca, name))}
    assert set(FUNCTIONS) == public - NOT_NUMERIC - set(RANDOM_FUNCTIONS)


def test_registered_outputs_match_default_nargout():
    for name, function in FUNCTIONS.items():
        nargout = inspect.signature(function.call).parameters.get("nargout")
        if nargout is not None and nargout.default not in (None, 1):
            assert nargout.default == len(function.result._fields), name


def test_canonical_correlations_and_their_statistics_are_rows(hald):
    variables = to_matlab_variables(matpca.canoncorr(hald[:, :2], hald[:, 2:]))
    assert variables["r"].shape == variables["stats"]["Wilks"].shape == (1, 2)


def test_vectors_are_columns_but_means_are_rows(hald):
    assert get_shapes(to_matlab_variables(matpca.pca(hald))) == {
        "coeff": (4, 4),
        "score": (13, 4),
        "latent": (4, 1),
        "tsquared": (13, 1),
        "explained": (4, 1),
        "mu": (1, 4),
    }
    assert get_shapes(to_matlab_variables({"sigma": [1, 2], "lambda_": [1, 2], "k": 2})) == {
        "sigma": (1, 2),
        "lambda": (2, 1),
        "k": (1, 1),
    }


def test_structs_keep_their_fields(hald):
    fit = to_matlab_variables(matpca.ppca(hald, 2))["S"]
    assert list(fit) == ["W", "Xexp", "Recon", "v", "NumIter", "RMSResid", "nloglk"]
    assert fit["NumIter"].dtype == float
    model = to_matlab_variables({"Mdl": matpca.rica(hald, 2, Standardize=True)})["Mdl"]
    assert model["ModelParameters"]["ContrastFcn"] == "logcosh"
    assert model["Mu"].shape == (4, 1)


def test_inapplicable_statistics_are_omitted(rng):
    X = rng.standard_normal((200, 1)) + rng.standard_normal((200, 3))
    variables = to_matlab_variables(matpca.factoran(X, 1))
    assert list(variables["stats"]) == ["loglike", "dfe"]
    assert variables["lambda"].shape == variables["psi"].shape == (3, 1)
