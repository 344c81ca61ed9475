"""Alternatives to pca. Each returns its six outputs, without the sign convention."""

import atexit
import contextlib
import functools
import importlib.util
from typing import Any

import numpy as np
import scipy.linalg
from sklearn.decomposition import PCA

from benchmarks.harness import Timed, Work
from benchmarks.inputs import get_temporary_directory
from matlab_reference.session import is_octave_installed, open_octave_session
from matpca._calling.arrays import Array

type Outputs = tuple[Array, ...]


def _build_outputs(coeff: Array, score: Array, latent: Array, mu: Array) -> Outputs:
    component_count = min(len(score) - 1, len(latent))
    coeff = coeff[:, :component_count]
    score = score[:, :component_count]
    latent = latent[:component_count]
    tsquared = (score * score.conj()).real @ (1 / latent)
    return coeff, score, latent, tsquared, 100 * latent / latent.sum(), mu


def fit_by_svd(X: Any) -> Outputs:
    X = np.asarray(X)
    mu = X.mean(axis=0)
    left, singular, right = np.linalg.svd(X - mu, full_matrices=False)
    latent = singular**2 / (len(X) - 1)
    tsquared = np.einsum("ij,ij->i", left, left.conj()).real * (len(X) - 1)
    return right.T, left * singular, latent, tsquared, 100 * latent / latent.sum(), mu


def _compute_r_factor(tall: Array) -> Array:
    """Compute R of a QR factorisation by LAPACK's recursive routine, fastest on thin matrices."""
    geqrt = scipy.linalg.get_lapack_funcs("geqrt", (tall,))
    return np.triu(geqrt(min(64, tall.shape[1]), tall)[0][: tall.shape[1]])


def fit_by_qr(X: Any, compute_r: Any = _compute_r_factor) -> Outputs:
    """Apply QR along the long side, the SVD of R, and one product."""
    X = np.asarray(X)
    mu = X.mean(axis=0)
    centred = X - mu
    if X.shape[0] >= X.shape[1]:
        _, singular, right = np.linalg.svd(compute_r(centred))
        coeff = right.conj().T
        return _build_outputs(coeff, centred @ coeff, singular**2 / (len(X) - 1), mu)
    _, singular, right = np.linalg.svd(compute_r(centred.conj().T))
    left = right.conj().T
    coeff = centred.conj().T @ (left / singular)
    return _build_outputs(coeff, left * singular, singular**2 / (len(X) - 1), mu)


def fit_by_eigh(X: Any) -> Outputs:
    """Apply ``eigh`` to the smaller centred Gram matrix. Small components are inaccurate."""
    X = np.asarray(X)
    mu = X.mean(axis=0)
    centred = X - mu
    tall = X.shape[0] >= X.shape[1]
    values, vectors = np.linalg.eigh(centred.T @ centred if tall else centred @ centred.T)
    values, vectors = np.abs(values[::-1]), np.ascontiguousarray(vectors[:, ::-1])
    if tall:
        return _build_outputs(vectors, centred @ vectors, values / (len(X) - 1), mu)
    norms = np.sqrt(values)
    return _build_outputs(centred.T @ (vectors / norms), vectors * norms, values / (len(X) - 1), mu)


def fit_by_sklearn(X: Any, solver: str = "auto", estimator: Any = PCA) -> Outputs:
    model = estimator(svd_solver=solver)
    score = model.fit_transform(X)
    return _build_outputs(model.components_.T, score, model.explained_variance_, model.mean_)


def make_exact_peers(X: Any) -> dict[str, Work]:
    by_numpy = functools.partial(np.linalg.qr, mode="r")
    return {
        "NumPy SVD": lambda: fit_by_svd(X),
        "QR, then SVD": lambda: fit_by_qr(X, by_numpy),
        "Recursive QR, then SVD": lambda: fit_by_qr(X),
    }


def make_inexact_peers(X: Any) -> dict[str, Work]:
    peers: dict[str, Work] = {"eigh": lambda: fit_by_eigh(X)}
    if X.shape[0] >= 10 * X.shape[1]:  # On other shapes, scikit-learn's default is an SVD.
        peers["scikit-learn"] = lambda: fit_by_sklearn(X)
        if importlib.util.find_spec("sklearnex"):
            from sklearnex.decomposition import PCA as IntelPCA

            peers["scikit-learn-intelex"] = lambda: fit_by_sklearn(X, estimator=IntelPCA)
    return peers


def compute_pca_error(actual: Outputs, expected: Outputs) -> float:
    """Return the error in the singular values and score norms, relative to the largest.

    The vectors of close or tiny components are not unique, so they are not compared.
    """
    component_count = len(actual[2])
    norms = [
        np.linalg.norm(outputs[1][:, :component_count], axis=0) for outputs in (actual, expected)
    ]
    singular_values = [np.sqrt(outputs[2][:component_count]) for outputs in (actual, expected)]
    errors = [np.abs(a - b).max() / a.max() for a, b in (norms, singular_values)]
    return float(max(errors))


@functools.cache
def _get_octave_session() -> Any:
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(open_octave_session(timeout=900))


def make_octave_peer(statement: str, X: Array, *outputs: str) -> dict[str, Work]:
    """Return Octave as a peer, if installed. It times itself, so transfers are excluded."""
    if not is_octave_installed():
        return {}
    session, path = _get_octave_session(), get_temporary_directory() / "X.bin"
    X.T.tofile(path)
    session.push("source", str(path))
    session.eval(f"f = fopen(source); X = fread(f, {list(X.shape)}, 'double'); fclose(f);")
    path.unlink()

    def run_statement() -> Timed:
        session.eval(f"tic; {statement}; elapsed = toc;")
        values = tuple(np.squeeze(session.pull(name)) for name in outputs)
        return Timed(session.pull("elapsed"), values if len(values) > 1 else values[0])

    return {"Octave": run_statement}
