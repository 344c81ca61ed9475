"""Seeded inputs."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np

from matpca._calling.arrays import Array


def format_shape(shape: tuple[int, ...]) -> str:
    return "×".join(f"{length:,}" for length in shape)


def make_noise(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


@functools.lru_cache(maxsize=1)
def make_matrix(row_count: int, column_count: int, condition: float = 10) -> Array:
    """Generate correlated columns with a nonzero mean and log-spaced singular values."""
    rank = min(row_count, column_count)
    if row_count >= 2 * column_count:
        left = make_noise(row_count, rank)
    else:
        left = np.linalg.qr(make_noise(row_count, rank))[0] * np.sqrt(row_count)
    right = np.linalg.qr(make_noise(column_count, rank, seed=1))[0]
    data: Array = left @ (right * np.geomspace(1, 1 / condition, rank)).T
    data += make_noise(column_count, seed=2)
    return data


def make_low_rank(row_count: int, column_count: int, rank: int, level: float = 1.0) -> Array:
    """Generate strong components plus white noise of standard deviation ``level``."""
    loadings = make_noise(rank, column_count, seed=1) * np.linspace(2, 1, rank)[:, None]
    data: Array = make_noise(row_count, rank) @ loadings + level * make_noise(
        row_count, column_count, seed=2
    )
    return data


def insert_missing(data: Array, fraction: float) -> Array:
    return np.where(np.random.default_rng(3).random(data.shape) < fraction, np.nan, data)


@functools.cache
def get_temporary_directory() -> Path:
    directory = tempfile.mkdtemp(prefix="matpca-bench-")
    atexit.register(shutil.rmtree, directory)
    return Path(directory)
