"""Threads, processes and Ctrl-C: results are correct, and the BLAS thread count is restored."""

import contextlib
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_outputs, make_correlated_data, raises_error
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from matpca import pca
from matpca._kernel import moments, threads
from matpca._kernel.blocks import ArrayBlocks
from matpca._kernel.threads import limit_blas_threads


def get_blas_thread_counts():
    return {i["filepath"]: i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def initial_thread_counts():
    with threadpool_limits(2):
        before = get_blas_thread_counts()
        yield before
        assert get_blas_thread_counts().items() >= before.items()


def test_eight_threads(rng):
    inputs = [
        make_correlated_data(rng, *shape)
        for shape in [(60_000, 12), (20, 30_000), (13, 4), (600, 520)] * 2
    ]
    expected = [pca(X) for X in inputs]
    with ThreadPoolExecutor(8) as pool:
        for index, result in enumerate(pool.map(pca, inputs * 4)):
            assert_same_outputs(result, expected[index % 8])


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_started_during_a_call(rng, method, initial_thread_counts):
    X = make_correlated_data(rng, 60_000, 12)
    with limit_blas_threads():
        pool = multiprocessing.get_context(method).Pool(1)
    with pool:
        assert_same_outputs(pool.apply_async(pca, (X,)).get(60), pca(X))
        if method == "fork":
            worker_info = pool.apply_async(threadpool_info).get(60)
            assert {
                i["filepath"]: i["num_threads"] for i in worker_info
            }.items() >= initial_thread_counts.items()


def test_ctrl_c_stops_every_worker(monkeypatch):
    X = np.broadcast_to(np.arange(50.0), (10**8, 50))
    blocks = []
    original = moments._sum_block_moments

    def sum_and_interrupt(*args):
        blocks.append(None)
        if len(blocks) >= 5 and threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        return original(*args)

    monkeypatch.setattr(moments, "_sum_block_moments", sum_and_interrupt)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread_count = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        pca(X, nargout=1)
    signal.signal(signal.SIGINT, previous)
    assert len(blocks) < 1000  # Of 38,000.
    assert threading.active_count() <= thread_count


def test_error_restores_blas_thread_count(rng):
    X = rng.standard_normal((90_000, 8))
    X[-1, -1] = np.inf
    with raises_error("Inf"):
        pca(X)


def test_caller_thread_limit_is_respected(rng, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("started a thread"))
    with threadpool_limits(1):
        assert pca(rng.standard_normal((90_000, 8))).latent.shape == (8,)
        assert set(get_blas_thread_counts().values()) == {1}


def test_limit_of_another_thread_applies_after_a_call(rng):
    X = rng.standard_normal((300_000, 8))
    with ThreadPoolExecutor(1) as pool:
        # The fixture's limit binds OpenBLAS to this thread, so use a process without it.
        assert pool.submit(run_python, LIMIT_AFTER_A_CALL).result() == "{1}"
        assert_same_outputs(pool.submit(pca, X).result(), pca(X), 1e-12)


LIMIT_AFTER_A_CALL = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from matpca import pca

with ThreadPoolExecutor(1) as pool:
    pool.submit(pca, np.random.default_rng(0).normal(size=(100_000, 8))).result()
    with threadpool_limits(1):
        print({library["num_threads"] for library in threadpool_info()})
"""


def run_python(code):
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    return process.stdout.strip()


class PerThreadBlas:
    """A mock of threadpoolctl's controller for MKL, whose limit is per thread."""

    def __init__(self):
        self.local, self.lib_controllers = threading.local(), [self]
        self.filepath = "libmkl_rt.so"

    @property
    def num_threads(self):
        return getattr(self.local, "count", 3)

    @contextlib.contextmanager
    def limit(self, limits):
        before, self.local.count = self.num_threads, limits
        yield
        self.local.count = before


def record_worker_threads(X, get_value):
    records = []
    ArrayBlocks(X).reduce_blocks(lambda *_: records.append((threading.get_ident(), get_value())))
    return records


def test_each_worker_limits_a_per_thread_blas(monkeypatch):
    blas = PerThreadBlas()
    monkeypatch.setattr(threads, "_get_controllers", lambda: (blas, blas))
    workers, limits = zip(
        *record_worker_threads(np.ones((10**6, 2)), lambda: blas.num_threads), strict=True
    )
    assert len(set(workers)) > 1
    assert (set(limits), blas.num_threads) == ({1}, 3)


@pytest.mark.parametrize(("variable", "is_parallel"), [("", True), ("1", False)])
def test_unknown_blas_uses_cpu_count(monkeypatch, variable, is_parallel):
    unknown = ThreadpoolController().select(internal_api="none of these")
    monkeypatch.setattr(threads, "_get_controllers", lambda: (unknown, unknown))
    monkeypatch.setattr(threads.os, "cpu_count", lambda: 2)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", variable)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert (len(set(record_worker_threads(np.ones((10**6, 2)), lambda: None))) > 1) == is_parallel
