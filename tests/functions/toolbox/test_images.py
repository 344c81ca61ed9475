"""`imresize`, `rgb2gray` and `interp2`, against their definitions and independent libraries."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.interpolate import CubicSpline, RegularGridInterpolator
from support import assert_close, raises_error

from matpca import MatpcaWarning, imresize, interp2, rgb2gray


def evaluate_kernel(method, offset):
    t = abs(offset)
    if method == "bilinear":
        return max(1 - t, 0)
    return (t - 1) * (1.5 * t * t - t - 1) if t < 1 else -0.5 * (t - 1) * min(t - 2, 0) ** 2


def build_dense_weights(length, scale, method, is_antialiased=True):
    kernel_scale = min(scale, 1) if is_antialiased else 1
    margin = math.ceil(4 / scale) + 4
    padded = np.pad(np.eye(length), ((margin, margin), (0, 0)), "symmetric")
    centers = (np.arange(math.ceil(scale * length)) + 0.5) / scale - 0.5
    weights = np.array(
        [
            [
                evaluate_kernel(method, kernel_scale * (u - j))
                for j in range(-margin, length + margin)
            ]
            for u in centers
        ]
    )
    return weights / weights.sum(axis=1, keepdims=True) @ padded


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    scale=st.floats(0.05, 3),
    method=st.sampled_from(["bicubic", "bilinear"]),
    is_antialiased=st.booleans(),
)
def test_imresize_equals_dense_weight_matrices(shape, scale, method, is_antialiased):
    image = np.random.default_rng(0).standard_normal((*shape, 2))
    left, right = (build_dense_weights(length, scale, method, is_antialiased) for length in shape)
    expected = np.einsum("ij,jkc,lk->ilc", left, image, right)
    assert_close(imresize(image, scale, method, "Antialiasing", is_antialiased), expected, 1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize(("size", "first_axis"), [((7, 11), 0), ((11, 7), 1), ((7, 7), 0)])
def test_integers_round_and_saturate_after_each_dimension(rng, dtype, size, first_axis):
    limits = np.iinfo(dtype)
    image = rng.choice([limits.min, 17, limits.max], (16, 16)).astype(dtype)
    expected = image
    for axis in (first_axis, 1 - first_axis):
        weights = build_dense_weights(16, size[axis] / 16, "bicubic")
        values = weights @ expected if axis == 0 else expected @ weights.T
        expected = np.clip(np.trunc(values + np.copysign(0.5, values)), limits.min, limits.max)
    assert_array_equal(imresize(image, size), expected.astype(dtype), strict=True)


def test_integer_halves_round_away_from_zero():
    image = np.array([[2, 3], [-2, -3]], np.int8)
    assert imresize(image, [2, 1], "bilinear").tolist() == [[3], [-3]]


def test_nearest_takes_higher_index_on_ties_and_keeps_nan():
    assert_array_equal(imresize([[1, 2, 3, np.nan]], 0.5, "nearest"), [[2, np.nan]])


def test_nan_length_preserves_aspect_ratio(rng):
    image = rng.random((112, 92), np.float32)
    assert_array_equal(imresize(image, [28, np.nan]), imresize(image, 0.25), strict=True)
    assert imresize(image, [np.nan, 50]).shape == (61, 50)
    assert imresize(image, 0.5).dtype == np.float32


def test_rgb2gray_uses_full_precision_weights():
    expected = [[0.298936021293775, 0.587043074451121, 0.114020904255103]]
    assert_close(rgb2gray(np.eye(3)[None]), expected, 0)
    for dtype in (np.uint8, np.uint16):
        levels = np.arange(np.iinfo(dtype).max + 1, dtype=dtype).reshape(16, -1)
        assert_array_equal(rgb2gray(np.dstack([levels] * 3)), levels, strict=True)
    assert rgb2gray(np.ones((1, 1, 3), np.float32)).dtype == np.float32


def test_cubic_reproduces_quadratics_up_to_the_edges(rng):
    def evaluate_polynomial(x, y):
        return (1 + x - 2 * x**2) * (3 - y + y**2)

    X, Y = np.meshgrid(np.arange(0, 0.65, 0.1), np.linspace(2, -1, 4))
    x, y = rng.uniform(0, 0.6, 5000), rng.uniform(-1, 2, 5000)
    assert_close(interp2(X, Y, evaluate_polynomial(X, Y), x, y, "cubic"), evaluate_polynomial(x, y))


def test_cubic_has_keys_weights_at_midpoints():
    refined = interp2([[0, 0, 0, 16, 0, 0, 0]] * 3, "cubic")
    assert_array_equal(refined, [[0, 0, 0, -1, 0, 9, 16, 9, 0, -1, 0, 0, 0]] * 5)


@pytest.mark.parametrize("method", ["linear", "nearest"])
def test_local_methods_equal_scipy_on_nonuniform_grid(rng, method):
    x, y, V = np.sort(rng.random(6)), np.sort(rng.random(5)), rng.random((5, 6))
    Xq, Yq = rng.random((2, 20, 10))
    expected = RegularGridInterpolator((y, x), V, method, bounds_error=False)((Yq, Xq))
    assert_close(interp2(x, y, V, Xq, Yq, method), expected)
    assert_close(interp2(x, y, V, Xq, Yq, method, -1), np.nan_to_num(expected, nan=-1))


def test_cubic_on_nonuniform_grid_warns_and_uses_not_a_knot_spline(rng):
    x, y, V = np.array([0, 1, 3, 4, 7]), np.arange(6), rng.random((6, 5))
    xq, yq = np.linspace(-1, 8, 7), np.linspace(0, 5, 4)
    with pytest.warns(MatpcaWarning, match="NonuniformGrid"):
        actual = interp2(x, y, V, xq[None], yq[:, None], "cubic")
    assert_close(actual, CubicSpline(y, CubicSpline(x, V, axis=1)(xq))(yq))


def test_interp2_returns_grid_values_in_their_precision(rng):
    V = rng.random((4, 5), np.float32)
    for method, k in itertools.product(["linear", "nearest", "cubic", "spline"], [0, 2]):
        assert_array_equal(interp2(V, k, method=method)[:: 2**k, :: 2**k], V, strict=True)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (imresize, (np.eye(2), 2, "lanczos3"), "not an option"),
        (imresize, (np.eye(2), "Scale", [2, 3]), "not an option"),
        (imresize, (np.eye(2), "nearest"), "scale is required"),
        (imresize, (np.eye(2), 2, "nearest", "Antialiasing", True), "Unsupported"),
        (imresize, (np.eye(2) > 0, 2), "Unsupported"),
        (imresize, ([[1, np.nan]], 2), "Unsupported"),
        (imresize, (np.eye(2), [2.5, 2]), "an integer"),
        (imresize, (np.eye(2), [np.nan, np.nan]), "at most one NaN"),
        (imresize, (np.eye(2), [1e6, 1e6]), "TooLarge"),
        (rgb2gray, (np.eye(4),), "NotRgb"),
        (rgb2gray, (np.full((1, 1, 3), 255.0),), "Unsupported"),
        (interp2, (np.eye(2), "cubic"), "3 or more rows"),
        (interp2, (np.eye(3), 30), "TooLarge"),
        (interp2, (np.eye(3), [1, 2], [1, 2, 3]), "BadQuery"),
        (interp2, (np.eye(3), np.eye(3), np.eye(3), 1, 1), "meshgrid"),
        (interp2, ([1, 3, 2], [1, 2, 3], np.eye(3), 1, 1), "monotonic"),
        (interp2, (np.eye(3), 1, 1, 1), "list of arguments"),
        (interp2, ([[1, np.nan], [3, 4]], 1, 1), "Unsupported"),
    ],
)
def test_invalid_and_unsupported_forms_raise(function, arguments, message):
    with raises_error(message):
        function(*arguments)
