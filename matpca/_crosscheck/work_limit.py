"""A limit on the search, counted in work and not in time, so that verdicts are reproducible."""

import contextlib
import copy
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

# On smaller matrices, BLAS threads only wait for one another.
_MIN_THREADED_CELL_COUNT = 2_000_000


@functools.cache
def _get_thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def configure_search(cell_count: int) -> Iterator[None]:
    """Suppress the warnings of wrong candidates, and limit BLAS to one thread on small matrices."""
    with contextlib.ExitStack() as stack, np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if cell_count < _MIN_THREADED_CELL_COUNT:
            stack.enter_context(_get_thread_pools().limit(limits=1, user_api="blas"))
        yield


class WorkLimit:
    """Costs are in microseconds on an ordinary machine."""

    SCREEN_COST, STEP_COST, VERIFY_COST, DECOMPOSE_COST = 30, 250, 900, 1200
    _CELLS_PER_MICROSECOND = 80
    _LIMIT = 2.5e6
    _BYTE_COUNT = 50e6  # A larger workspace gets a proportionally larger limit.

    def __init__(self, byte_count: int) -> None:
        self._limit = self._remaining = self._LIMIT * max(1, byte_count / self._BYTE_COUNT)

    def record_cost(self, cost: int, cell_count: int = 0) -> None:
        self._remaining -= cost + cell_count / self._CELLS_PER_MICROSECOND

    def reserve(self, fraction: float) -> None:
        """Leave at least `fraction` of the limit for the next stage."""
        self._remaining = max(self._remaining, fraction * self._limit)

    def split(self, fraction: float) -> WorkLimit:
        """Return a separate limit of `fraction` times this one."""
        limit = copy.copy(self)
        limit._remaining = limit._limit = fraction * self._limit
        return limit

    @property
    def is_exhausted(self) -> bool:
        return self._remaining < 0
