"""pcacov, pcares, mahal and barttest."""

import numpy as np
import pytest
from scipy.stats import chi2
from support import assert_close, assert_same_outputs, make_correlated_data, raises_error

from matpca import barttest, mahal, pca, pcacov, pcares


@pytest.mark.parametrize("factor", [1, 1e-300, 1e300])
def test_pcacov_is_pca_of_the_data(rng, factor):
    X = make_correlated_data(rng, 40, 6)
    result, (coeff, latent, explained) = pca(X), pcacov(np.cov(X.T) * factor)
    assert_same_outputs(
        (coeff, latent / factor, explained), (result.coeff, result.latent, result.explained)
    )


def test_pcacov_accepts_singular_covariance(rng):
    latent = pcacov(np.cov(rng.standard_normal((3, 9)).T)).latent
    assert latent.min() >= 0
    assert latent[2] < 1e-14


@pytest.mark.parametrize(
    ("V", "message"),
    [
        ([[10, 0], [0, -1]], "eigenvalue -1"),
        ([[2, 1], [3, 2]], "transposed element"),
        ([[1, 2]], "square"),
        ([[np.nan]], "NaN"),
    ],
)
def test_pcacov_rejects_invalid_input(V, message):
    with raises_error(message):
        pcacov(V)


@pytest.mark.parametrize("shape", [(20, 5), (30_000, 5), (4, 9)])
@pytest.mark.parametrize("ndim", [0, 1, 5])
def test_pcares(rng, shape, ndim):
    X = make_correlated_data(rng, *shape)
    result = pca(X)
    residuals, reconstructed = pcares(X, ndim)
    assert_close(reconstructed, result.reconstruct(min(ndim, len(result.latent))))
    assert_close(residuals + reconstructed, X)
    with raises_error("ndim is 10"):
        pcares(X, 10)


def test_mahal_is_scale_invariant(rng):
    X, Y = make_correlated_data(rng, 50, 3), make_correlated_data(rng, 6, 3)
    Y[2, 1] = np.nan
    centred = Y - X.mean(axis=0)
    expected = np.einsum("ij,jk,ik->i", centred, np.linalg.inv(np.cov(X.T)), centred)
    for units in (1, [1e-12, 1, 1e12]):
        assert_close(mahal(Y * units, X * units), expected, 1e-8)
    assert_close(mahal(Y[0], X), expected[:1], 1e-8)


def test_mahal_rejects_invalid_input(hald):
    for Y, X, message in (
        (hald, hald[:4], "more rows than columns"),
        (hald[:, :3], hald, "Y is 13×3"),
        (hald[:, [0, 1, 1]], hald[:, [0, 1, 1]], "singular"),
        (hald, hald * [1, 1, 1, np.nan], "is NaN"),
    ):
        with raises_error(message):
            mahal(Y, X)


def test_barttest(rng):
    X = rng.standard_normal((300, 5)) * [9, 4, 1, 1, 1]
    ndim, prob, chisquare = barttest(X)
    latent = np.linalg.eigvalsh(np.cov(X.T))
    for actual, p_value, q in zip(chisquare, prob, range(5, 1, -1), strict=True):
        assert_close(actual, 299 * (q * np.log(latent[:q].mean()) - np.log(latent[:q]).sum()), 1e-8)
        assert_close(p_value, chi2.sf(actual, (q - 1) * (q + 2) / 2))
    assert ndim == 2
    assert barttest(X[:, 2:], 1e-6, nargout=1) == 0
    with raises_error("alpha is 1"):
        barttest(X, 1)
    with raises_error("singular"):
        barttest(X[:, [0, 1, 1]])


def test_barttest_accepts_unequal_column_scales(rng):
    X = rng.standard_normal((100_000, 3))
    stretched = barttest(X * [1e6, 1, 1])
    assert_close(stretched.chisquare[1], barttest(X * [1e3, 1, 1]).chisquare[1], 1e-4)
