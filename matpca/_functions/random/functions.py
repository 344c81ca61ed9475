"""MATLAB's random functions, which draw from one global stream."""

import contextlib
from collections.abc import Iterator
from typing import Any

from matpca._calling.arrays import Array
from matpca._calling.public import set_public_module
from matpca._functions.random.generator_pair import RngSettings
from matpca._functions.random.stream import RandStream

RANDOM_FUNCTIONS = ("mvnrnd", "normrnd", "rand", "randi", "randn", "randperm", "rng", "unifrnd")

_global_stream = RandStream()


@contextlib.contextmanager
def use_default_stream() -> Iterator[None]:
    """Start the global stream as a new MATLAB process does, and restore it on exit."""
    previous_settings = rng("default")
    try:
        yield
    finally:
        rng(previous_settings)


@set_public_module
def rng(seed: Any = None, generator: str | None = None) -> RngSettings:
    """Seed, save or restore the global stream. NumPy's global state is not affected.

    Parameters
    ----------
    seed : int, 'default', 'shuffle' or RngSettings, optional
        An integer from 0 to 2³² − 1, or settings to restore. 'default' is 0, with which the stream
        starts. 'shuffle' takes a seed from the operating system. Without it, nothing changes.
    generator : 'twister', optional
        Any other generator is an error.

    Returns
    -------
    RngSettings
        ``Type``, ``Seed`` and ``State`` before the call.

    Examples
    --------
    >>> from matpca import rand, rng
    >>> previous = rng(42)
    >>> print(rand().round(4))
    0.3745
    >>> rng(previous)
    RngSettings(Type='twister', Seed=42, State=...)
    """
    return _global_stream.rng(seed, generator)


@set_public_module
def rand(*size: Any) -> Any:
    """Draw uniform values between 0 and 1, in column-major order.

    ``rand('twister', s)``, ``rand('state', s)`` and ``rand('seed', s)`` select and seed a legacy
    generator, until the next call of `rng` with a seed.

    Parameters
    ----------
    *size : int, or one sequence of int
        No size gives a scalar, and one integer n gives n×n. A tuple is the exact shape, so
        ``(n,)`` gives a vector. 'single', 'double' or ``'like', array`` may follow.

    Examples
    --------
    >>> from matpca import rand, rng
    >>> _ = rng("default")
    >>> rand(2).round(4)
    array([[0.8147, 0.127 ],
           [0.9058, 0.9134]])
    """
    return _global_stream.rand(*size)


@set_public_module
def randn(*size: Any) -> Any:
    """Draw standard normal values, in column-major order.

    ``randn('state', s)`` and ``randn('seed', s)`` select and seed a legacy generator.

    Parameters
    ----------
    *size : int, or one sequence of int
        As for `rand`. 'single' warns, since MATLAB's values for it are not established.

    Examples
    --------
    >>> from matpca import randn, rng
    >>> _ = rng("default")
    >>> randn(1, 3).round(4)
    array([[ 0.5377,  1.8339, -2.2588]])
    """
    return _global_stream.randn(*size)


@set_public_module
def randi(imax: Any, *size: Any) -> Any:
    """Draw uniform integers from 1 to imax, inclusive.

    Parameters
    ----------
    imax : int or [imin, imax]
        A range above 2³¹ warns, since MATLAB's values for it are not established.
    *size : int, or one sequence of int
        As for `rand`. The class may also be an integer class, such as 'uint8', or 'logical'.

    Notes
    -----
    Differences from MATLAB: without a class, the result is int64, so that it can index.

    Examples
    --------
    >>> from matpca import randi, rng
    >>> _ = rng("default")
    >>> randi(10, 1, 5)
    array([[ 9, 10,  2, 10,  7]])
    """
    return _global_stream.randi(imax, *size)


@set_public_module
def randperm(n: Any, k: Any = None) -> Array:
    """Draw a permutation of the integers 1 to n. Subtract 1 to index with it.

    Parameters
    ----------
    n : int
    k : int, optional
        The number of values to select. The result is not the start of ``randperm(n)``. A k/n
        between 0.2 and 0.3 warns, since MATLAB's values for it are not established.

    Returns
    -------
    (n,) or (k,) array of int64

    Examples
    --------
    >>> from matpca import randperm, rng
    >>> _ = rng("default")
    >>> randperm(6)
    array([6, 3, 5, 1, 2, 4])
    """
    return _global_stream.randperm(n, k)


@set_public_module
def normrnd(mu: Any, sigma: Any, *size: Any) -> Any:
    """Draw normal values with mean mu and standard deviation sigma.

    Parameters
    ----------
    mu, sigma : float or array_like
        An array has the shape of the result. A negative sigma gives NaN.
    *size : int, or one sequence of int
        As for `rand`, without a class. By default, the shape of mu and sigma.

    Examples
    --------
    >>> from matpca import normrnd, rng
    >>> _ = rng("default")
    >>> normrnd([0, 10], 2).round(4)
    array([ 1.0753, 13.6678])
    """
    return _global_stream.normrnd(mu, sigma, *size)


@set_public_module
def unifrnd(a: Any, b: Any, *size: Any) -> Any:
    """Draw uniform values between a and b.

    Parameters
    ----------
    a, b : float or array_like
        An array has the shape of the result. Where a exceeds b, the result is NaN.
    *size : int, or one sequence of int
        As for `rand`, without a class. By default, the shape of a and b.

    Examples
    --------
    >>> from matpca import rng, unifrnd
    >>> _ = rng("default")
    >>> unifrnd(0, [1, 2, 3]).round(4)
    array([0.8147, 1.8116, 0.381 ])
    """
    return _global_stream.unifrnd(a, b, *size)


@set_public_module
def mvnrnd(mu: Any, Sigma: Any, n: Any = None) -> Array:
    """Draw rows from a multivariate normal distribution.

    Parameters
    ----------
    mu : (d,) or (n, d) array_like
    Sigma : (d, d) or (d,) array_like
        The covariance matrix, or its diagonal. A singular one warns, since MATLAB's values for it
        are not established.
    n : int, optional
        The number of rows. By default, one for each row of mu.

    Returns
    -------
    (n, d) array, or (d,) for a 1-D mu without n

    Notes
    -----
    Differences from MATLAB: a 3-D Sigma, with one matrix per row, is an error.

    Examples
    --------
    >>> from matpca import mvnrnd, rng
    >>> _ = rng("default")
    >>> mvnrnd([0, 10], [[1, 0.6], [0.6, 1]], 2).round(4)
    array([[ 0.5377,  8.5155],
           [ 1.8339, 11.7901]])
    """
    return _global_stream.mvnrnd(mu, Sigma, n)
