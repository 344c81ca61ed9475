import numpy as np
import pytest
from support import assert_close, raises_error

from matpca import zscore


@pytest.mark.parametrize("shape", [(9, 4), (9000, 40), (5, 3000), (4, 5, 6)])
@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize(("dim", "axis"), [(None, 0), (2, 1), ("all", None), ([1, 2], (0, 1))])
def test_against_the_formula(rng, shape, flag, dim, axis):
    X = rng.standard_normal(shape) * 3 + 7
    mean, sigma = X.mean(axis, keepdims=True), X.std(axis, ddof=1 - flag, keepdims=True)
    result = zscore(X, flag, dim, nargout=3)
    assert_close(result.Z, (X - mean) / sigma)
    assert_close((X - result.mu) / result.sigma, result.Z)
    assert_close(result.mu, mean if dim == 2 else mean.squeeze(axis))
    assert_close(result.sigma, sigma if dim == 2 else sigma.squeeze(axis))


def test_default_dim_is_first_longer_than_one():
    assert_close(zscore([[1, 2, 3]]), [[-1, 0, 1]])
    assert_close(zscore([1, 2, 3], []), [-1, 0, 1])
    assert_close(zscore([[1, 2, 3]], 0, 1), [[0, 0, 0]])
    assert_close(zscore([[1, 2], [3, 4]], 0, 3), np.zeros((2, 2)))
    assert zscore(5) == 0


def test_constant_columns_give_zeros_and_nan_propagates():
    Z, mu, sigma = zscore([[0.1, 1, 1], [0.1, np.nan, 2], [0.1, 3, 3]], nargout=3)
    assert_close(Z, [[0, np.nan, -1], [0, np.nan, 0], [0, np.nan, 1]], 0)
    assert_close(mu, [0.1, np.nan, 2], 0)
    assert_close(sigma, [0, np.nan, 1], 0)


def test_accuracy_at_extreme_scales():
    column = np.array([[1.0], [2], [4]])
    X = np.hstack([column * 1e-200, column * 1e200, column + 1e15])
    assert_close(zscore(X), np.tile(zscore(column), 3), 1e-15)
    assert zscore(column.astype(np.float32)).dtype == np.float32


def test_bad_input():
    with raises_error("flag is 2"):
        zscore([1, 2], 2)
    with raises_error("dim is 0"):
        zscore([1, 2], 0, 0)
    with raises_error("is Inf"):
        zscore([1, np.inf])
