"""Test data, reference implementations and assertions."""

import contextlib
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from matpca import MatpcaError, MatpcaWarning, datasets
from matpca._cli import main

ROOT = Path(__file__).parent.parent
EPS = np.finfo(float).eps


def get_external_path(variable):
    """Return the external path in the environment ``variable``; skip the test if it is unset."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


def run_cli(*args, status=0):
    result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def assert_close(actual, expected, atol=1e-10):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)


def align_signs(columns, like):
    """Flip the signs of ``columns`` to match ``like``."""
    return columns * np.where(np.nansum(columns * like, axis=0) < 0, -1, 1)


def raises_error(pattern):
    return pytest.raises(MatpcaError, match=pattern)


@contextlib.contextmanager
def ignore_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MatpcaWarning)
        yield


def make_hald_with_missing():
    """Return the Hald data with the 14 missing values of MathWorks' example."""
    data = datasets.hald()
    rows = np.array([1, 3, 3, 4, 6, 6, 6, 7, 7, 8, 9, 9, 11, 12]) - 1
    data[rows, np.array([4, 1, 2, 3, 1, 3, 4, 1, 3, 3, 2, 3, 1, 4]) - 1] = np.nan
    return data


def make_correlated_data(rng, n, p):
    """Generate data with well-separated components, unequal scales and a nonzero mean."""
    return make_data_with_spectrum(rng, n, p, 30) * np.sqrt(n) * 5 + rng.uniform(-5, 5, p)


def make_data_with_spectrum(rng, n, p, condition, rank=None):
    rank = rank or min(n, p)
    left, right = (np.linalg.qr(rng.standard_normal((size, rank)))[0] for size in (n, p))
    return left * np.geomspace(1, 1 / condition, rank) @ right.T


def insert_missing(rng, data, missing_fraction):
    data = data.copy()
    data[rng.random(data.shape) < missing_fraction] = np.nan
    return data


def compute_reference_pca(X, Centered=True, Weights=None, VariableWeights=None, Rows="complete"):
    """Compute pca's six outputs directly from their definitions, for data of full rank."""
    X = np.asarray(X, np.result_type(X, float))
    n, p = X.shape
    w = np.ones(n) if Weights is None else np.asarray(Weights, float)
    present = ~np.isnan(X)
    total = w @ present
    mean = w @ np.where(present, X, 0) / total
    phi = np.ones(p) if VariableWeights is None else VariableWeights
    if isinstance(phi, str):
        squares = w @ np.where(present, np.abs(X - mean) ** 2, 0)
        phi = (total - w**2 @ present / total) / squares
    mu = mean * Centered
    A = (X - mu) * np.sqrt(phi)
    complete = present.all(axis=1)
    dof = complete.sum() - Centered
    k = min(dof, p)
    if Rows == "pairwise":
        imputed = np.where(present, A, 0) * np.sqrt(w)[:, None]
        counts = present.T.astype(float) @ present
        values, vectors = np.linalg.eigh(imputed.conj().T @ imputed / (counts - Centered))
        latent, V = values[::-1][:k], vectors[:, ::-1][:, :k]
    else:
        _, s, Vh = np.linalg.svd((A * np.sqrt(w)[:, None])[complete], full_matrices=False)
        latent, V = s[:k] ** 2 / dof, Vh[:k].conj().T
    coeff = V / np.sqrt(phi)[:, None]
    peak_indices = (np.abs(coeff) >= np.abs(coeff).max(axis=0) * (1 - 1e-9)).argmax(axis=0)
    signs = np.sign(coeff[peak_indices, np.arange(k)]).conj()
    score = A @ (V * signs)
    tsquared = (np.abs(score) ** 2 / latent).sum(axis=1) * (dof > 1)
    return coeff * signs, score, latent, tsquared, 100 * latent / latent.sum(), mu


def assert_same_outputs(actual, expected, rtol=1e-9):
    for actual_output, expected_output in zip(actual, expected, strict=True):
        assert_close(
            np.asarray(actual_output),
            expected_output,
            rtol * max(np.nanmax(np.abs(expected_output), initial=0), 1e-3),
        )
