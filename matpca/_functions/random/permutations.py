"""MATLAB's three methods for ``randperm(n, k)``. Each returns values that count from 1."""

from collections.abc import Callable, Iterable, Iterator

from matpca._calling.arrays import Array
from matpca._functions.random.evidence import warn_not_established


def sample_without_replacement(draw_uniform: Callable[[int], Array], n: int, k: int) -> list[int]:
    """Select `k` of the integers 1 to `n`, in random order."""
    if k == 0:
        return []
    if k == n:
        return _shuffle_inside_out(range(1, n + 1), [0.0, *draw_uniform(n - 1).tolist()])
    if 10 * k >= 3 * n:
        uniforms = draw_uniform(2 * k).tolist()
        return _shuffle_inside_out(_select_ascending(n, uniforms[::2]), uniforms[1::2])
    if 5 * k > n:
        warn_not_established("the method of randperm(n, k) for k/n between 0.2 and 0.3")
    return list(_select_from_pool(n, draw_uniform(k).tolist()))


def _shuffle_inside_out(values: Iterable[int], uniforms: list[float]) -> list[int]:
    shuffled: list[int] = []
    for value, uniform in zip(values, uniforms, strict=True):
        shuffled.append(value)
        index = int(uniform * len(shuffled))
        shuffled[-1], shuffled[index] = shuffled[index], value
    return shuffled


def _select_ascending(n: int, uniforms: list[float]) -> Iterator[int]:
    """Select one value for each of `uniforms`, by Vitter's Algorithm A."""
    passed_count = 0
    for selected_count, uniform in enumerate(uniforms):
        missing_count = len(uniforms) - selected_count
        probability = missing_count / (n - passed_count)
        while uniform > probability:
            passed_count += 1
            probability += (1 - probability) * (missing_count / (n - passed_count))
        passed_count += 1
        yield passed_count


def _select_from_pool(n: int, uniforms: list[float]) -> Iterator[int]:
    """Select from a pool whose last element fills each gap. Only moved elements are stored."""
    moved_by_index: dict[int, int] = {}
    for selected_count, uniform in enumerate(uniforms):
        pool_size = n - selected_count
        index = int(uniform * pool_size)
        yield moved_by_index.get(index, index + 1)
        moved_by_index[index] = moved_by_index.get(pool_size - 1, pool_size)
