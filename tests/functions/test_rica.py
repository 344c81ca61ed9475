import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import assert_close, raises_error

from matpca import MatpcaWarning, pca, rica, transform, zscore
from matpca._kernel.ica import Objective

CONTRASTS = {
    "logcosh": lambda z: np.log(np.cosh(2 * z)) / 2,
    "exp": lambda z: -np.exp(-(z**2) / 2),
    "sqrt": lambda z: np.sqrt(z**2 + 1e-8),
}


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize("row_count", [3, 50])
def test_objective_and_gradient(rng, contrast, row_count):
    X = rng.standard_normal((row_count, 4)) + 1
    raw_weights = rng.standard_normal((4, 5))
    signs = np.array([1, -1, 1, 1, -1.0])
    objective = Objective(X, contrast, 0.7, signs)
    value, gradient = objective(raw_weights)
    W = raw_weights / np.linalg.norm(raw_weights, axis=0)
    assert_close(
        value, 0.7 * np.sum((X @ W @ W.T - X) ** 2) + np.sum(signs * CONTRASTS[contrast](X @ W))
    )
    numeric = approx_fprime(raw_weights.ravel(), lambda w: objective(w.reshape(4, 5))[0], 1e-7)
    assert_close(gradient.ravel(), numeric, 1e-5 * np.abs(gradient).max())


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize("sign", [1, -1])
def test_sources_are_recovered(rng, contrast, sign):
    sources = rng.laplace(size=(6000, 3)) if sign > 0 else rng.uniform(-1, 1, (6000, 3))
    whitened = zscore(pca(sources @ rng.standard_normal((3, 3))).score)
    model = rica(whitened, 3, ContrastFcn=contrast, NonGaussianityIndicator=[sign] * 3)
    correlations = np.abs(np.corrcoef(model.transform(whitened).T, sources.T)[:3, 3:])
    assert correlations.max(axis=0).min() > 0.99
    assert np.all(np.diff(model.FitInfo.Objective) <= 0)


def test_properties_and_transform(hald):
    model = pickle.loads(pickle.dumps(rica(hald, 6, "Standardize", True, "Lambda", 2)))
    assert (model.NumPredictors, model.NumLearnedFeatures, model.ModelParameters.Lambda) == (
        4,
        6,
        2,
    )
    assert (model.InitialTransformWeights.size, model.FitInfo.Iteration[0]) == (0, 0)
    assert_close(np.linalg.norm(model.TransformWeights, axis=0), np.ones(6))
    assert_close(model.Sigma, hald.std(axis=0, ddof=1))
    assert_close(transform(model, hald), zscore(hald) @ model.TransformWeights)
    assert_close(rica(hald, 2).TransformWeights, rica(hald, 2).TransformWeights, 0)
    assert rica(hald, 2, Seed=5).FitInfo.Objective[0] != rica(hald, 2).FitInfo.Objective[0]


def test_iteration_limit_warns_and_returns_usable_model(hald):
    with pytest.warns(MatpcaWarning, match="no convergence in 2"):
        model = rica(hald, 2, IterationLimit=2)
    assert model.FitInfo.Iteration.tolist() == [0, 1, 2]
    assert model.transform(hald).shape == (13, 2)


def test_invalid_input_raises(hald):
    for options, message in (
        ({"NonGaussianityIndicator": [1, 0]}, "1 or -1"),
        ({"InitialTransformWeights": np.zeros((4, 2))}, "zero column"),
        ({"ContrastFcn": "cube"}, "'logcosh' or"),
    ):
        with raises_error(message):
            rica(hald, 2, **options)
    with raises_error("is NaN"):
        rica(hald * [1, 1, 1, np.nan], 2)
