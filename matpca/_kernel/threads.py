"""Divide the CPU cores between Python threads and BLAS.

BLAS parallelises only the products. Running one partition per core, with BLAS limited to one
thread, parallelises the subtractions too. threadpoolctl's limit has one of two scopes:

- OpenBLAS with pthreads has one pool per process, and obeys only the thread that set its limit.
  So one caller at a time owns the limit, and restores it from the same thread.
- MKL and OpenMP builds have a limit for each thread, so every worker sets its own.
"""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

# From this product width on, BLAS's threads are as fast as Python threads, and use less memory.
THREADED_BLAS_WIDTH = 512


class PartitionPlan(NamedTuple):
    """The division of a pass. The partition count fixes the summation order, parallel or not."""

    partition_count: int = 1
    is_parallel: bool = False


@functools.cache
def _load_controllers(scipy_is_loaded: bool) -> tuple[Any, Any]:
    """Return controllers for all BLAS libraries, and for those with a per-thread limit.

    ``scipy_is_loaded`` is the cache key, because SciPy loads a second BLAS.
    """
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    return blas, blas.select(internal_api="mkl", threading_layer="openmp")


def _get_controllers() -> tuple[Any, Any]:
    return _load_controllers("scipy.linalg" in sys.modules)


def _get_thread_count(blas: Any) -> int:
    """Return the thread count of NumPy's BLAS, which determines the partition count.

    A BLAS that another package bundles is ignored, because the summation order would otherwise
    depend on whether that package has been imported.
    """
    numpy_directory = os.path.dirname(os.path.realpath(np.__file__))
    packages_directory = os.path.dirname(numpy_directory)
    thread_counts = [
        library.num_threads
        for library in blas.lib_controllers
        # Wheels keep it in numpy.libs or numpy/.dylibs; other builds link to a system library.
        if library.filepath.startswith(numpy_directory)
        or not library.filepath.startswith(packages_directory)
    ]
    if thread_counts:
        return int(min(thread_counts))
    # Apple's Accelerate has no API for the thread count, and reads these variables.
    for variable in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        if os.environ.get(variable, "").isdigit():
            return max(1, int(os.environ[variable]))
    return os.cpu_count() or 1


class _BlasThreadLimit:
    """The process-wide limit of BLAS to one thread, and the thread that owns it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.limit = contextlib.ExitStack()
        self.owner_thread: int | None = None
        self.plan = PartitionPlan()

    def acquire(self, stack: contextlib.ExitStack) -> PartitionPlan:
        with self.lock:
            # The limit is already set, by this or another caller.
            if self.owner_thread is not None:
                is_owner = self.owner_thread == threading.get_ident()
                return self.plan if is_owner else self.plan._replace(is_parallel=False)
            stack.callback(self.release)
            self.owner_thread, blas = threading.get_ident(), _get_controllers()[0]
            thread_count = _get_thread_count(blas)
            self.limit.enter_context(blas.limit(limits=1))
            # The limit is ignored while a thread outside matpca has set another.
            is_limited = all(library.num_threads == 1 for library in blas.lib_controllers)
            self.plan = PartitionPlan(thread_count, is_parallel=is_limited)
            return self.plan

    def release(self) -> None:
        with self.lock:
            try:
                self.limit.close()
            finally:
                self.owner_thread = None

    def reset_after_fork(self) -> None:
        """Release the limit in a forked child, where its owner thread does not exist."""
        self.lock = threading.Lock()
        self.release()


_BLAS_THREAD_LIMIT = _BlasThreadLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BLAS_THREAD_LIMIT.reset_after_fork)


@contextlib.contextmanager
def limit_blas_threads() -> Iterator[PartitionPlan]:
    """Limit BLAS to one thread, and yield the plan for the cores that this frees."""
    with contextlib.ExitStack() as stack:
        yield _BLAS_THREAD_LIMIT.acquire(stack)


def configure_blas_threads(product_width: int) -> contextlib.AbstractContextManager[PartitionPlan]:
    """Return a context that limits BLAS if ``product_width`` is small, and yields the plan.

    Enter it around a series of passes too: after a threaded call, idle BLAS threads busy-wait on
    the cores that the next pass needs.
    """
    is_narrow = product_width < THREADED_BLAS_WIDTH
    return limit_blas_threads() if is_narrow else contextlib.nullcontext(PartitionPlan())


def run_as_worker[T](function: Callable[..., T], *args: Any) -> T:
    """Run ``function`` with the per-thread BLAS limit, if there is one, set to 1."""
    per_thread_blas = _get_controllers()[1]
    with (
        per_thread_blas.limit(limits=1)
        if per_thread_blas.lib_controllers
        else contextlib.nullcontext()
    ):
        return function(*args)


def run_partitions[T](
    function: Callable[[int, threading.Event], T], plan: PartitionPlan
) -> list[T]:
    """Return ``function(partition_index, stop_event)`` for each partition, in order.

    ``stop_event`` is set when a partition fails or the caller is interrupted.
    """
    from concurrent.futures import ThreadPoolExecutor

    stop_event = threading.Event()
    # An executor rejects tasks after the main thread has exited.
    if plan.partition_count == 1 or not (plan.is_parallel and threading.main_thread().is_alive()):
        return [
            function(partition_index, stop_event) for partition_index in range(plan.partition_count)
        ]

    def run_partition(partition_index: int) -> T:
        try:
            return function(partition_index, stop_event)
        except BaseException:
            stop_event.set()
            raise

    with ThreadPoolExecutor(plan.partition_count - 1) as pool:
        try:
            futures = [
                pool.submit(run_as_worker, run_partition, index)
                for index in range(1, plan.partition_count)
            ]
            return [run_partition(0), *(future.result() for future in futures)]
        finally:
            stop_event.set()
