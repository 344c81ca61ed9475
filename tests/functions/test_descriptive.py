"""``std``, ``var``, ``prctile`` and ``quantile``."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import assert_close, insert_missing, make_correlated_data, raises_error

from matpca import prctile, quantile, std, var

NAN, INF = np.nan, np.inf


@st.composite
def draw_array_and_dims(draw):
    values = st.integers(-50, 50).map(lambda value: value / 7) | st.just(NAN)
    A = draw(arrays(float, array_shapes(max_dims=4, max_side=4), elements=values))
    return A, sorted(draw(st.sets(st.integers(1, A.ndim), min_size=1)))


def reduce_with_numpy(function, A, dims, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # About slices that are all NaN.
        return function(A, *args, axis=tuple(dim - 1 for dim in dims), keepdims=True, **options)


@given(draw_array_and_dims(), st.booleans())
def test_variance_along_any_dimensions(case, omit):
    A, dims = case
    flag = "omitnan" if omit else "includenan"
    V, M = var(A, 1, dims, flag, nargout=2)
    expected = reduce_with_numpy(np.nanvar if omit else np.var, A, dims)
    assert_close(V + np.zeros_like(expected), expected)
    assert_close(A - M, A - reduce_with_numpy(np.nanmean if omit else np.mean, A, dims))
    counts = reduce_with_numpy(np.sum, ~np.isnan(A), dims)
    unbiased = expected * counts / np.maximum(counts - 1, 1)
    assert_close(std(A, [], dims, flag) + np.zeros_like(expected), np.sqrt(unbiased), 1e-7)


@given(
    draw_array_and_dims(),
    st.lists(st.floats(0, 1), min_size=2, max_size=3),
    st.sampled_from([("exact", "hazen"), ("inclusive", "linear"), ("exclusive", "weibull")]),
)
def test_quantiles_along_any_dimensions(case, levels, methods):
    (A, dims), (method, numpy_method) = case, methods
    parts = [
        reduce_with_numpy(np.nanquantile, A, dims, level, method=numpy_method) for level in levels
    ]
    expected = np.concatenate(parts, axis=dims[0] - 1)
    expected = expected.ravel() if expected.size == len(levels) else expected
    assert_close(quantile(A, levels, dims, "Method", method), expected)
    assert_close(prctile(A, np.multiply(levels, 100), dims, Method=method), expected)
    assert_close(A - quantile(A, levels[0], dims, Method=method), A - parts[0])


def test_call_forms():
    A = np.array([[4.0, NAN, 1], [9, 5, 7]])
    assert_close(var(A), [12.5, NAN, 18])
    assert_close(var(A, "omitnan"), [12.5, 0, 18])
    assert_close(var(A, 1, "omitmissing"), [6.25, 0, 9])
    assert_close(var(A, [], 2, "omitnan"), [[4.5], [4]])
    assert_close(var(A, 0, "all", "omitnan"), 9.2)
    assert_close(var(A, dim="all", nanflag="omitnan"), 9.2)
    assert_close(var(A, np.zeros((1, 1)), np.array([[1.0, 2.0]]), "omitnan"), 9.2)
    assert_close(var(A, 0, 3), A * 0)
    assert_close(std([1, 2, 3]), 1)
    assert_close(std([[1, 2, 3]]), [1])
    assert_close(std(7), 0)
    assert_close(var([1j, -1j]), 2)
    assert_close(std(np.array([0, 200, 250], np.uint8)), np.std([0, 200, 250], ddof=1))
    assert [output.dtype for output in std(A.astype("F"), nargout=2)] == ["f", "F"]
    assert prctile(A.astype("f"), [10, 20]).dtype == np.float32
    assert_close(prctile(A, [0, 100], "all"), [1, 9])
    assert_close(quantile(A, 3), prctile(A, [25, 50, 75]))
    assert_close(quantile(A, 1), [9, 5, 7])
    assert_close(prctile(A, [10, 90], 3), np.dstack([A, A]))
    assert_close(prctile(np.array([-100, 100], np.int8), 50), 0)
    assert_close(prctile([False, True, True], 50), 1)


def test_weights_act_as_repeated_rows(rng):
    A, weights = insert_missing(rng, make_correlated_data(rng, 12, 3), 0.1), rng.integers(0, 4, 12)
    repeated = np.repeat(A, weights, axis=0)
    for scale in (1, 1e-300, 1e300):
        V, M = var(A, weights * scale, "omitnan", nargout=2)
        assert_close([V, M], var(repeated, 1, "omitnan", nargout=2)[:])
    assert_close(std(A.T, weights, 2, "omitnan")[:, 0], np.sqrt(V))
    labelled = pd.Series(weights)[::-1]
    assert_close(var(pd.DataFrame(A), labelled, "omitnan"), V)


def test_offsets_and_extreme_scales(rng):
    A = make_correlated_data(rng, 50, 3).round()
    assert_close(std(A + 1e15), std(A))
    scales = np.array([1e-250, 1, 1e250])
    assert_close(std(A * scales) / scales, std(A))
    assert_close(std(np.full((7, 2), 0.1)), [0, 0], 0)


def test_infinity_affects_only_adjacent_quantiles():
    assert_close(
        prctile([-INF, 1, 2, 3, INF], [0, 20, 30, 50, 70, 100]), [-INF, -INF, 1, 2, 3, INF]
    )
    assert_close(prctile([-1e308, 1e308], 50), 0)


def test_memory_maps_and_dask_arrays(rng, tmp_path):
    A, weights = insert_missing(rng, make_correlated_data(rng, 300, 4), 0.02), rng.random(300)
    np.save(tmp_path / "A.npy", A)
    for source in (np.load(tmp_path / "A.npy", mmap_mode="r"), da.from_array(A, (100, 3))):
        for args in [(), (weights, "omitnan"), (1, 2), (0, "all", "omitnan")]:
            assert_close(std(source, *args), std(A, *args))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: std(np.eye(3), 2), "the dimension comes third"),
        (lambda: std(np.eye(3), axis=0), "not an option"),
        (lambda: std(np.eye(3), 0, 0), "dim is 0"),
        (lambda: std(np.eye(3), "skipnan"), "'omitnan'"),
        (lambda: std(np.eye(3), "omitnan", 1), "argument 3 has no parameter"),
        (lambda: std(np.eye(3), "omitnan", nanflag="omitnan"), "twice"),
        (lambda: var(np.eye(3), [1, 2]), "pass 3 values"),
        (lambda: var(np.eye(3), [1, -2, 1]), "0 or more"),
        (lambda: var(np.eye(3), [1, 2, 1], "all"), "single dimension"),
        (lambda: var([[1, INF], [1, 2]], 0, 2), r"A.T\[1, 0\].* is Inf"),
        (lambda: var([]), "empty"),
        (lambda: prctile([1, 2], 101), "0 to 100"),
        (lambda: prctile([1, 2], NAN), "0 to 100"),
        (lambda: prctile([1, 2], np.eye(2)), "scalar or vector"),
        (lambda: prctile([1j, 2], 50), "complex"),
        (lambda: prctile([1, 2], 50, "Method", "approximate"), "'midpoint'"),
        (lambda: quantile([1, 2], 2.5), "one integer"),
        (lambda: quantile([1, 2], 1e15), "fewer quantiles"),
    ],
)
def test_invalid_input_raises(call, message):
    with raises_error(message):
        call()


def test_against_octave(octave, rng):
    A = rng.standard_normal((7, 4, 3))
    with_missing, levels = insert_missing(rng, A, 0.2), np.array([0, 0.05, 0.3, 0.5, 1])
    calls = [(f, A, *rest) for f in (std, var) for rest in [(), (1.0,), (0.0, 2.0), (1.0, 3.0)]]
    calls += [(quantile, with_missing, levels, dim) for dim in (1.0, 2.0, 3.0)]
    calls += [(prctile, with_missing[..., 0], 100 * levels), (var, A[..., 0] + 1j * A[..., 1])]
    for function, *args in calls:
        assert_close(
            np.squeeze(function(*args)), np.squeeze(octave.feval(function.__name__, *args))
        )
