"""MATLAB's random streams against NumPy's generators."""

import numpy as np

import matpca
from benchmarks.harness import Benchmark, register_benchmark

COUNT = 1_000_000
SEED = 1


def build_rand_benchmark() -> Benchmark:
    return Benchmark(
        lambda: matpca.RandStream(SEED).rand(COUNT, 1),
        peers={"NumPy": lambda: np.random.RandomState(SEED).random_sample(COUNT)},
        target=0.9,
        tolerance=0,
    )


def build_randn_benchmark() -> Benchmark:
    return Benchmark(
        lambda: matpca.RandStream(SEED).randn(COUNT, 1),
        baseline={"NumPy's other values": lambda: np.random.RandomState(SEED).randn(COUNT)},
        target=0.25,
        verify=lambda values: round(values[0, 0], 4) == -0.649 and abs(values.var() - 1) < 0.01,
    )


register_benchmark("rand, 1,000,000 values", build_rand_benchmark)
register_benchmark("randn, 1,000,000 values", build_randn_benchmark, quick=True)
