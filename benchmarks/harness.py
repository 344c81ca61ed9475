"""The definition of a benchmark against peers, and its verification and timing."""

import ctypes
import functools
import gc
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

type Work = Callable[[], Any]

DEFAULT_TARGET = 2.0


class Timed(NamedTuple):
    """The return value of a function that measures its own time, such as a call in Octave."""

    seconds: float
    result: Any


def compute_relative_error(actual: Any, expected: Any) -> float:
    """Return the largest difference of two arrays or tuples, relative to ``max(abs(actual))``."""
    if isinstance(actual, tuple):
        return max(compute_relative_error(*pair) for pair in zip(actual, expected, strict=True))
    actual, expected = np.squeeze(np.asarray(actual)), np.squeeze(np.asarray(expected))
    if actual.shape != expected.shape or not np.array_equal(np.isnan(actual), np.isnan(expected)):
        return np.inf
    return float(np.nanmax(np.abs(actual - expected)) / (np.nanmax(np.abs(actual)) or 1))


def compute_error_up_to_signs(actual: Any, expected: Any) -> float:
    """Return `compute_relative_error` after aligning the signs of the columns."""
    if isinstance(actual, tuple):
        return max(compute_error_up_to_signs(*pair) for pair in zip(actual, expected, strict=True))
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.ndim == 2 and actual.shape == expected.shape:
        expected = expected * np.sign(np.nansum(actual * expected.conj(), axis=0))
    return compute_relative_error(actual, expected)


@dataclass
class Benchmark:
    """A matpca call, with peers that must give the same result or a baseline that need not."""

    subject: Work
    peers: dict[str, Work] = field(default_factory=dict)
    target: float | None = None  # Speedup over the fastest peer; 2 by default.
    # Of matpca's and a peer's result.
    compare: Callable[[Any, Any], float] = compute_relative_error
    tolerance: float = 1e-9
    inexact: dict[str, Work] = field(default_factory=dict)  # Reported with their errors.
    target_peer: str | None = None  # The peer that the target refers to, exact or not.
    baseline: dict[str, Work] = field(default_factory=dict)  # In place of peers.
    # Checks matpca's result. Required if there is no peer.
    verify: Callable[[Any], bool] | None = None
    seconds: float | None = None  # An absolute target, for interactive commands.
    allowed_bytes: float | None = None
    memory: Callable[[], float] | None = None  # Replaces the measurement of this process's peak.


class Entry(NamedTuple):
    build: Callable[[], Benchmark]
    quick: bool


BENCHMARKS: dict[str, Entry] = {}


def register_benchmark(
    name: str, build: Callable[..., Benchmark], *args: Any, quick: bool = False, **options: Any
) -> None:
    """Register a benchmark, whose data is built when it runs. ``quick`` ones run by default."""
    assert name not in BENCHMARKS, name
    BENCHMARKS[name] = Entry(functools.partial(build, *args, **options), quick)


@dataclass
class BenchmarkResult:
    name: str
    seconds: float
    peer: str
    speedup: float | None
    target: str
    margin: float  # 1 or more meets every target.
    remarks: list[str]


def _time_once(function: Work) -> Timed:
    start = time.perf_counter()
    result = function()
    return result if isinstance(result, Timed) else Timed(time.perf_counter() - start, result)


def _measure_seconds_per_call(function: Work, call_count: int) -> float:
    start = time.perf_counter()
    for _ in range(call_count):
        if isinstance(result := function(), Timed):
            return result.seconds
    return (time.perf_counter() - start) / call_count


def _measure_best_times(
    functions: dict[str, Work], initial_times: dict[str, float], time_limit: float
) -> dict[str, float]:
    """Return each function's minimum time. Runs are interleaved, so load affects all equally."""
    best = dict(initial_times)
    for run_count in range(1, 7):
        for name, function in functions.items():
            if best[name] * (run_count - 0.5) > time_limit:
                continue
            if max(best.values()) > 1e-3:
                time.sleep(0.1)  # Idle BLAS threads spin for about this long.
            call_count = max(1, int(0.02 / best[name]))
            best[name] = min(best[name], _measure_seconds_per_call(function, call_count))
    return best


def parse_status_bytes(text: str, key: str) -> float:
    return 1024 * float(re.findall(rf"{key}:\s+(\d+) kB", text)[0])


def measure_peak_bytes(function: Work) -> float | None:
    """Return the peak increase in resident memory during ``function``. Linux only."""
    status = Path("/proc/self/status")
    if not status.exists():
        return None
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    status.with_name("clear_refs").write_text("5")
    before = parse_status_bytes(status.read_text(), "VmRSS")
    function()
    return parse_status_bytes(status.read_text(), "VmHWM") - before


def _verify_benchmark(name: str, case: Benchmark) -> tuple[dict[str, float], dict[str, float]]:
    """Run each function once. Return the times, and each peer's error relative to matpca."""
    seconds, actual = _time_once(case.subject)
    times, errors = {"matpca": seconds}, {}
    if not case.peers and case.verify is None:
        raise AssertionError(f"{name}: nothing checks the result")
    if case.verify is not None and not case.verify(actual):
        raise AssertionError(f"{name}: the result is wrong")
    for peer, function in (case.peers | case.inexact).items():
        times[peer], expected = _time_once(function)
        errors[peer] = case.compare(actual, expected)
        if peer in case.peers and not errors[peer] <= case.tolerance:
            raise AssertionError(f"{name}: {peer} differs by {errors[peer]:.1e}")
    return times | {
        peer: _time_once(function).seconds for peer, function in case.baseline.items()
    }, errors


def run_benchmark(name: str, time_limit: float) -> BenchmarkResult:
    """Verify and time a benchmark. ``time_limit`` is the seconds of repeats per function."""
    case = BENCHMARKS[name].build()
    initial_times, errors = _verify_benchmark(name, case)
    references = case.peers | case.baseline
    times = _measure_best_times(
        {"matpca": case.subject, **references, **case.inexact}, initial_times, time_limit
    )
    matpca_seconds, peer = times["matpca"], min(references, key=times.__getitem__, default="")
    speedup = times[peer] / matpca_seconds if peer else None
    if case.seconds is not None:
        target, margin = f"{case.seconds:g} s", case.seconds / matpca_seconds
    else:
        target_speedup = case.target or DEFAULT_TARGET
        target = f"{target_speedup:.3g}" + (
            f" against {case.target_peer}" if case.target_peer else ""
        )
        margin = times[case.target_peer or peer] / matpca_seconds / target_speedup
    remarks = [
        f"{label}: {times[label] / matpca_seconds:.2f}, error {errors[label]:.0e}"
        for label in case.inexact
    ]
    if case.target_peer in case.peers and case.target_peer != peer:
        remarks.insert(0, f"{case.target_peer}: {times[case.target_peer] / matpca_seconds:.2f}")
    if case.allowed_bytes and (
        peak := case.memory() if case.memory else measure_peak_bytes(case.subject)
    ):
        margin = min(margin, case.allowed_bytes / peak)
        remarks.append(f"{peak / 1e6:,.0f} MB of {case.allowed_bytes / 1e6:,.0f} allowed")
    return BenchmarkResult(name, matpca_seconds, peer, speedup, target, margin, remarks)
