"""Memory maps and Dask arrays."""

import functools
import os
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from support import (
    assert_close,
    assert_same_outputs,
    insert_missing,
    make_correlated_data,
    make_data_with_spectrum,
    raises_error,
)

from matpca import denoise, pca, zscore


def measure_peak_memory(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("shape", [(400_000, 30), (60, 200_000)])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_memory_map_is_never_copied(tmp_path, rng, shape, dtype):
    from threadpoolctl import threadpool_limits

    X = (rng.standard_normal(shape, np.float32) * 99).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    with threadpool_limits(2):  # Each worker has its own buffers.
        assert measure_peak_memory(lambda: pca(mapped, NumComponents=2)) < 0.3 * X.size * 8
    assert_same_outputs(pca(mapped, NumComponents=2), pca(X.astype(float), NumComponents=2), 1e-6)


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((300, 6), (70, 6)),
        ((300, 6), (300, 1)),
        ((300, 6), ((1, 0, 298, 1), (2, 4))),
        ((7, 40), (3, 15)),
    ],
)
def test_every_option_on_any_chunks(rng, shape, chunks):
    X = rng.standard_normal(shape) * np.linspace(1, 2, shape[1]) + 5
    X[2, 1] = np.nan
    weights = rng.uniform(1, 2, shape[0])
    for options in (
        {},
        {"Centered": False, "NumComponents": 2},
        {"Weights": weights, "VariableWeights": "variance"},
        {"Economy": False, "VariableWeights": np.linspace(1, 3, shape[1]), "NumComponents": 5},
        {"Rows": "pairwise" if shape[0] > shape[1] else "complete"},
    ):
        result = pca(da.from_array(X, chunks), **options)
        assert [isinstance(o, da.Array) for o in result] == [False, True, False, True, False, False]
        assert_same_outputs(result, pca(X, **options))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.complex128])
def test_unknown_chunk_sizes_and_other_types(rng, dtype):
    X = (make_correlated_data(rng, 500, 4) * 9).astype(dtype)
    lazy = da.from_array(X, 100)
    chosen = lazy[lazy[:, 0].real > np.median(X[:, 0].real)]
    result, expected = pca(chosen), pca(X[X[:, 0].real > np.median(X[:, 0].real)])
    assert_same_outputs(result, expected, 1e-6)
    assert result.score.compute().dtype == result.score.dtype == expected.score.dtype
    assert np.isnan(chosen.shape[0])  # The caller's array is unmodified.


def test_ill_conditioned_data_keeps_accuracy(rng):
    X = np.sort(make_data_with_spectrum(rng, 4000, 20, 1e12), axis=0) + 3
    latent = pca(da.from_array(X, (300, 20)), nargout=3)[2]
    singular = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    assert_close(np.sqrt(latent * 3999), singular, 1e-13 * singular[0])


def test_zscore_denoise_and_the_methods_stay_lazy(rng):
    X = make_correlated_data(rng, 200, 5)
    lazy = da.from_array(X, (60, 2))
    result = pca(lazy)
    for actual, expected in (
        (zscore(lazy), zscore(X)),
        (zscore(lazy, 1, 2), zscore(X, 1, 2)),
        (denoise(lazy, 90), denoise(X, 90)),
        (denoise(lazy, 90, False), denoise(X, 90, False)),
        (result.project(lazy), pca(X).score),
        (result.reconstruct(), X),
    ):
        assert isinstance(actual, da.Array)
        assert_close(actual.compute(), expected)


def test_invalid_dask_input_raises(rng):
    X = insert_missing(rng, make_correlated_data(rng, 50, 3), 0.05)
    with raises_error("als.*compute"):
        pca(da.from_array(X), Algorithm="als")
    with raises_error("may have 10,000"):
        pca(da.zeros((10**7, 10_001), chunks=(10**4, -1)))
    X[41, 2] = np.inf
    with raises_error(r"X\[41, 2\]"):
        pca(da.from_array(X, 20))


def make_chunk_or_exit(marker, parent, index):
    """Return a chunk, except that the first worker to reach chunk 9 exits."""
    if index == 9 and os.getpid() != parent and not os.path.exists(marker):
        open(marker, "x").close()
        os._exit(1)
    return np.random.default_rng(index).standard_normal((500, 6)) * np.arange(1, 7) + index


def test_cluster_recovers_from_worker_exit(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.syspath_prepend(os.path.dirname(__file__))
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__), prepend=os.pathsep)
    from test_out_of_core import make_chunk_or_exit  # Under the name that the workers can import.

    marker = tmp_path / "died"
    make_chunk = functools.partial(make_chunk_or_exit, str(marker), os.getpid())
    lazy = da.concatenate(
        [da.from_delayed(dask.delayed(make_chunk)(i), (500, 6), float) for i in range(12)]
    )
    expected = pca(np.vstack([make_chunk(i) for i in range(12)]))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        assert_same_outputs(pca(lazy), expected)
        assert marker.exists()
        assert_same_outputs(pca(lazy), expected)


def test_lazy_scores_do_not_change_with_mu(hald):
    result = pca(da.from_array(hald, 5))
    result.mu[:] = 0
    assert_close(result.score.compute(), pca(hald).score)
