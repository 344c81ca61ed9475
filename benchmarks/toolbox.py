"""The toolbox functions against SciPy, scikit-image and scikit-learn, in CPU time."""

import time
from typing import Any

import numpy as np
from scipy import interpolate, ndimage, spatial, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import matpca
from benchmarks.harness import Benchmark, Timed, Work, compute_relative_error, register_benchmark
from benchmarks.inputs import make_noise
from matpca._calling.arrays import Array


def _measure_cpu_time(function: Work) -> Work:
    def call_with_timer() -> Timed:
        start = time.process_time()
        result = function()
        return Timed(time.process_time() - start, result)

    return call_with_timer


def _make_benchmark(subject: Work, peers: dict[str, Work], **options: Any) -> Benchmark:
    """With ``verify``, the peers are baselines, whose results may differ."""
    timed_peers = {name: _measure_cpu_time(peer) for name, peer in peers.items()}
    options["baseline" if "verify" in options else "peers"] = timed_peers
    return Benchmark(_measure_cpu_time(subject), target=1, **options)


def build_imresize_benchmark(scale: float, length: int) -> Benchmark:
    from skimage.transform import rescale

    rows, columns = np.mgrid[:length, :length] / length
    image = (255 * np.dstack([rows, columns, rows * columns])).astype(np.uint8)

    def resize_with_peer() -> Any:
        return rescale(image, scale, order=3, channel_axis=2, preserve_range=True)

    return _make_benchmark(
        lambda: matpca.imresize(image, scale),
        {"scikit-image": resize_with_peer},
        verify=lambda resized: np.abs(resized - resize_with_peer()).max() < 2,
    )


def build_rgb2gray_benchmark(dtype: type) -> Benchmark:
    from skimage.color import rgb2gray

    white = 255 if dtype is np.uint8 else 1
    image: Array = (white * np.random.default_rng(0).random((2000, 2000, 3))).astype(dtype)
    return _make_benchmark(
        lambda: matpca.rgb2gray(image),
        {"scikit-image": lambda: rgb2gray(image)},
        verify=lambda gray: np.abs(gray - image @ [0.2989, 0.587, 0.114]).max() < white / 400,
    )


def build_interp2_benchmark(method: str) -> Benchmark:
    grid = np.arange(1.0, 501)
    values = np.outer(np.sin(grid / 50), np.cos(grid / 50))
    y, x = np.random.default_rng(0).uniform(1, 500, (2, 1_000_000))
    peers: dict[str, Work] = {
        "SciPy": lambda: interpolate.RegularGridInterpolator((grid, grid), values)((y, x))
    }
    if method == "cubic":
        peers = {"SciPy": lambda: ndimage.map_coordinates(values, [y - 1, x - 1], mode="nearest")}
    expected = np.sin(y / 50) * np.cos(x / 50)
    tolerance = 1e-6 if method == "cubic" else 2e-4
    return _make_benchmark(
        lambda: matpca.interp2(values, x, y, method),
        peers,
        verify=lambda actual: compute_relative_error(actual, expected) < tolerance,
    )


def build_procrustes_benchmark() -> Benchmark:
    X, Y = np.split(make_noise(400_000, 20), 2)
    return _make_benchmark(
        lambda: matpca.procrustes(X, Y).d, {"SciPy": lambda: spatial.procrustes(X, Y)[2]}
    )


def build_outlier_benchmark(is_filled: bool) -> Benchmark:
    X = make_noise(200_000, 20)

    def compute_with_scipy() -> Any:
        center, limit = np.median(X, axis=0), 3 * stats.median_abs_deviation(X, scale="normal")
        return np.clip(X, center - limit, center + limit) if is_filled else abs(X - center) > limit

    return _make_benchmark(
        lambda: matpca.filloutliers(X, "clip") if is_filled else matpca.isoutlier(X),
        {"SciPy": compute_with_scipy},
        compare=lambda actual, expected: compute_relative_error(1.0 * actual, expected),
    )


def build_moving_benchmark(name: str, window_length: int, column_count: int) -> Benchmark:
    X = make_noise(4_000_000 // column_count, column_count).squeeze()
    interior = slice(window_length, -window_length)
    return _make_benchmark(
        lambda: getattr(matpca, name)(X, window_length)[interior],
        {"SciPy": lambda: ndimage.uniform_filter1d(X, window_length, axis=0)[interior]},
    )


def build_ksdensity_benchmark() -> Benchmark:
    x = make_noise(200_000, 1)[:, 0]
    _, points, bandwidth = matpca.ksdensity(x)
    return _make_benchmark(
        lambda: matpca.ksdensity(x).f,
        {"SciPy": lambda: stats.gaussian_kde(x, bandwidth / x.std(ddof=1))(points)},
    )


def _make_classes(row_count: int, column_count: int) -> tuple[Array, Array, Array]:
    """Return training rows, their labels, and a fifth as many query rows."""
    rows = make_noise(row_count + row_count // 5, column_count)
    labels = np.arange(len(rows)) % 10
    rows += 0.3 * labels[:, None]
    return rows[:row_count], labels[:row_count], rows[row_count:]


def build_knnsearch_benchmark(row_count: int, column_count: int) -> Benchmark:
    X, _, Y = _make_classes(row_count, column_count)
    peers: dict[str, Work] = {
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=5).fit(X).kneighbors(Y)[0]
    }
    if column_count < 10:
        peers["SciPy"] = lambda: spatial.KDTree(X).query(Y, 5)[0]
    return _make_benchmark(lambda: matpca.knnsearch(X, Y, K=5).D, peers)


def build_fitcknn_benchmark() -> Benchmark:
    X, labels, Y = _make_classes(20_000, 30)
    return _make_benchmark(
        lambda: matpca.fitcknn(X, labels, NumNeighbors=5).predict(Y),
        {"scikit-learn": lambda: KNeighborsClassifier(5).fit(X, labels).predict(Y)},
    )


def build_classify_benchmark() -> Benchmark:
    X, labels, Y = _make_classes(200_000, 50)
    return _make_benchmark(
        lambda: matpca.classify(Y, X, labels),
        {"scikit-learn": lambda: LinearDiscriminantAnalysis("lsqr").fit(X, labels).predict(Y)},
    )


for _name, _build, *_arguments in [
    ("imresize 2,000×2,000×3 uint8, by 0.25", build_imresize_benchmark, 0.25, 2000),
    ("imresize 500×500×3 uint8, by 2", build_imresize_benchmark, 2, 500),
    ("rgb2gray 2,000×2,000 uint8", build_rgb2gray_benchmark, np.uint8),
    ("rgb2gray 2,000×2,000 double", build_rgb2gray_benchmark, np.float64),
    ("interp2 cubic, 1,000,000 points", build_interp2_benchmark, "cubic"),
    ("interp2 linear, 1,000,000 points", build_interp2_benchmark, "linear"),
    ("procrustes 200,000×20", build_procrustes_benchmark),
    ("isoutlier 200,000×20", build_outlier_benchmark, False),
    ("filloutliers 200,000×20", build_outlier_benchmark, True),
    ("movmean 200,000×20, window 11", build_moving_benchmark, "movmean", 11, 20),
    ("movmean 4,000,000, window 101", build_moving_benchmark, "movmean", 101, 1),
    ("smooth 4,000,000", build_moving_benchmark, "smooth", 5, 1),
    ("ksdensity 200,000", build_ksdensity_benchmark),
    ("knnsearch 200,000×3, 40,000 queries", build_knnsearch_benchmark, 200_000, 3),
    ("knnsearch 20,000×50, 4,000 queries", build_knnsearch_benchmark, 20_000, 50),
    ("fitcknn and predict 20,000×30, 4,000 queries", build_fitcknn_benchmark),
    ("classify 200,000×50, 40,000 queries", build_classify_benchmark),
]:
    register_benchmark(f"toolbox: {_name}", _build, *_arguments)  # type: ignore[arg-type]
