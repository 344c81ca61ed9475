"""The explained variance of each component, for every result type that has variances."""

import functools
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._functions.eig import EigResult
from matpca._functions.factoran import FactoranResult
from matpca._functions.model import ComponentModel
from matpca._functions.pca2 import Pca2Result
from matpca._functions.pca_result import LabelledOutputs
from matpca._functions.pcacov import PcacovResult
from matpca._functions.plsregress import PlsregressResult
from matpca._functions.ppca import PpcaResult
from matpca._functions.svd import SvdResult
from matpca._rules import compute_explained_percent


@functools.singledispatch
def get_explained_percent(result: Any) -> Array | None:
    """Return percentages of the total variance, or None if `result` has no variances.

    They sum to less than 100 if the model leaves some variance unexplained.
    """
    # Registering MatlabPCA would import scikit-learn, which is optional.
    ratios = getattr(result, "explained_variance_ratio_", None)
    return None if ratios is None else np.asarray(100 * ratios)


@get_explained_percent.register
def _(result: ComponentModel | PpcaResult) -> Array:
    return np.asarray(result._compute_explained_percent())


@get_explained_percent.register
def _(result: PcacovResult | LabelledOutputs) -> Array:
    return compute_explained_percent(result.latent)


@get_explained_percent.register
def _(result: Pca2Result) -> Array:
    return compute_explained_percent(result.lambda_)


@get_explained_percent.register
def _(result: FactoranResult) -> Array:
    # Each standardised variable has variance 1. Oblique factors are correlated.
    loadings, correlations = result.lambda_, np.linalg.inv(result.T.T @ result.T)
    return np.asarray(100 * np.diag(correlations @ loadings.T @ loadings) / len(loadings))


@get_explained_percent.register
def _(result: PlsregressResult) -> Array:
    return np.asarray(100 * result.PCTVAR[0])


@get_explained_percent.register
def _(result: SvdResult) -> Array:
    return compute_explained_percent(np.diag(result.S) ** 2)


@get_explained_percent.register
def _(result: EigResult) -> Array | None:
    if not np.isrealobj(result.D):
        return None
    variances = np.sort(np.diag(result.D))[::-1]
    is_semidefinite = variances[-1] >= -1e-6 * variances[0]
    return compute_explained_percent(variances) if is_semidefinite else None
