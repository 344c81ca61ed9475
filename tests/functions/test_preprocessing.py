"""``normalize``, ``rescale``, ``mapminmax`` and ``detrend``."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import assert_close, insert_missing, make_correlated_data, raises_error

from matpca import detrend, mapminmax, normalize, pca, rescale, zscore

NAN, INF = np.nan, np.inf
MATRICES = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=8),
    elements=st.integers(-999, 999).map(lambda value: value / 7),
)


def compute_mad(x):
    return np.median(abs(x - np.median(x)))


def compute_iqr(x):
    return np.subtract(*np.percentile(x, [75, 25], method="hazen"))


def compute_std(x):
    return x.std(ddof=1)


def return_zero(_):
    return 0


def return_one(_):
    return 1


@pytest.mark.parametrize(
    ("args", "centre", "scale"),
    [
        ((), np.mean, compute_std),
        (("zscore", "std"), np.mean, compute_std),
        (("zscore", "robust"), np.median, compute_mad),
        (("norm",), return_zero, np.linalg.norm),
        (("norm", 1), return_zero, lambda x: abs(x).sum()),
        (("norm", 3.5), return_zero, lambda x: np.linalg.norm(x, 3.5)),
        (("norm", INF), return_zero, lambda x: abs(x).max()),
        (("norm", "Inf"), return_zero, lambda x: abs(x).max()),
        (("scale",), return_zero, compute_std),
        (("scale", "mad"), return_zero, compute_mad),
        (("scale", "iqr"), return_zero, compute_iqr),
        (("scale", "first"), return_zero, lambda x: x[0]),
        (("range",), np.min, np.ptp),
        (("range", [-1, 1]), lambda x: (x.min() + x.max()) / 2, lambda x: np.ptp(x) / 2),
        (("center",), np.mean, return_one),
        (("center", "median"), np.median, return_one),
        (("medianiqr",), np.median, compute_iqr),
        (("center", "scale"), np.mean, compute_std),
        (("scale", "mad", "center", "mean"), np.mean, compute_mad),
    ],
)
def test_normalize_methods(rng, args, centre, scale):
    A = make_correlated_data(rng, 12, 3)
    A[[2, 5], 1] = NAN
    before = A.copy()
    C, S = (np.array([f(x[~np.isnan(x)]) for x in A.T]) for f in (centre, scale))
    expected = (A - C) / S, C, S
    for actual_output, expected_output in zip(
        normalize(A, *args, nargout=3), expected, strict=True
    ):
        assert_close(actual_output, expected_output)
    N, row_C, row_S = normalize(A.T, 2, *args, nargout=3)
    assert_close(N, expected[0].T)
    assert_close(normalize(A.T, 2, "center", row_C, "scale", row_S), N)
    assert_close(normalize(np.dstack([A, A]), *args)[..., 1], expected[0])
    assert_close(normalize(A[:, 0], *args), expected[0][:, 0])
    assert_close(normalize(A[:, :1].T, *args), expected[0][:, :1].T)
    assert {output.dtype.char for output in normalize(A.astype("f"), *args, nargout=3)} == {"f"}
    small = np.array([[-128, 5], [127, 9], [3, 100], [50, 7]], np.int8)
    assert_close(normalize(small, *args), normalize(small.astype(float), *args))
    assert_close(A, before, 0)


def test_normalize_edge_cases(rng):
    A = np.array([[0.1, 1, NAN], [0.1, 2, NAN], [0.1, 3, NAN]])
    N, C, S = normalize(A, nargout=3)
    assert_close(N, [[NAN, -1, NAN], [NAN, 0, NAN], [NAN, 1, NAN]])
    assert_close([C, S], [[0.1, 2, NAN], [0, 1, NAN]])
    assert_close(normalize(A, "range", [2, 4])[:, :2], [[2, 2], [2, 3], [2, 4]])
    assert_close(normalize(A, "scale", 2), A / 2)
    assert_close(normalize(5), NAN)
    X = make_correlated_data(rng, 9, 2).round()
    for other in (X + 1e15, X * 1e300, X * 1e-300):
        assert_close(normalize(other), zscore(X))
    assert_close(normalize(X * 1e300, "norm"), normalize(X, "norm"))
    assert_close(normalize(X + 1j * X[::-1]), zscore(X + 1j * X[::-1]))


def test_frames_keep_their_names_and_bounds_are_matched_by_name(hald):
    frame = pd.DataFrame(hald, columns=list("abcd"))
    for result in (normalize(frame), rescale(frame), detrend(frame), mapminmax(frame).Y):
        assert list(pca(result[:, :3]).to_pandas().coeff.index) == list("abc")
    assert_close(normalize(frame, "center", frame.mean()[::-1]), hald - hald.mean(axis=0))
    bounds = {"InputMin": frame.min()[::-1], "InputMax": frame.max()[::-1]}
    assert_close(rescale(frame, **bounds), normalize(hald, "range"))


@given(MATRICES, st.integers(-9, 9), st.integers(1, 9))
def test_rescale_attains_bounds_and_is_monotonic(A, lower, width):
    R = rescale(A, lower, lower + width)
    assert (R.min(), R.max()) == (lower, lower + width * (np.ptp(A) > 0))
    assert (np.diff(R.ravel()[A.argsort(axis=None)]) >= 0).all()


def test_rescale_forms():
    A = np.array([[1.0, 2], [3, 9]])
    assert_close(rescale([1, NAN, 3]), [0, NAN, 1])
    assert_close(rescale(A, "InputMin", 2, "InputMax", 4), [[0, 0], [0.5, 1]])
    assert_close(rescale(A, InputMax=5), [[0, 0.25], [0.5, 1]])
    assert_close(rescale(A, InputMin=20), np.zeros((2, 2)))
    assert_close(rescale(A, [0, -1], 1, InputMin=A.min(0), InputMax=A.max(0)), [[0, -1], [1, 1]])
    assert_close(rescale(A, InputMin=[[1], [3]], InputMax=[[2], [9]]), [[0, 1], [0, 1]])
    assert_close(rescale([-INF, 1, INF], InputMin=0, InputMax=2), [0, 0.5, 1])
    assert_close(rescale([-INF, 1, INF], InputMin=1, InputMax=1), [0, 0, 0])
    assert_close(rescale([-1e308, 0, 1e308]), [0, 0.5, 1])
    assert_close(rescale(np.array([-128, 127], np.int8)), [0, 1])
    assert_close(rescale([True, False]), [1, 0])
    assert_close(rescale(5, 2, 3), 2)
    assert rescale(A.astype("f")).dtype == np.float32


@given(MATRICES)
def test_mapminmax_applies_and_reverses(X):
    Y, PS = mapminmax(X, 2, 5)
    varies = np.ptp(X, axis=1) > 0
    assert_close(Y[varies], normalize(X, 2, "range", [2, 5])[varies], 1e-9)
    assert_close(Y[~varies], X[~varies], 0)
    assert_close(mapminmax("apply", X, PS), Y, 0)
    assert_close(mapminmax("reverse", mapminmax("apply", X * 3, PS), PS), X * 3, 1e-9)


def test_mapminmax_settings():
    X = np.array([[1, 2, 5], [1, NAN, 3], [1, INF, 3]])
    Y, PS = mapminmax(X)
    assert_close(Y, [[-1, -0.5, 1], [-1, NAN, 1], [1, INF, 3]])
    fields = dataclasses.asdict(PS)
    generated = {name: fields[name] for name in ("xoffset", "gain", "ymin")}
    for settings in (PS, fields, generated, pickle.loads(pickle.dumps(PS))):
        assert_close(mapminmax("apply", X, settings), Y)
        assert_close(mapminmax("reverse", Y[:, 0], settings), X[:, 0])
    PS.ymin = 0
    for actual in (mapminmax("apply", X, PS), mapminmax(X, PS).Y, mapminmax(X, "ymin", 0).Y):
        assert_close(actual[0], [0, 0.25, 1])
    assert mapminmax([-1, 0, 1]).PS.no_change
    assert not PS.no_change
    assert mapminmax(X.astype("f"), nargout=1).dtype == np.float32


@given(MATRICES, st.integers(0, 3))
def test_detrend_equals_polynomial_residuals(A, degree):
    powers = np.vander(np.arange(len(A)), degree + 1)
    assert_close(detrend(A, degree), A - powers @ np.linalg.lstsq(powers, A)[0], 1e-9)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_detrend_with_breakpoints(rng, degree):
    A, points = make_correlated_data(rng, 30, 2), np.cumsum(rng.uniform(0.5, 2, 30))
    breaks = points[[9, 20]]
    ramps = [np.maximum(points - at, 0) ** (k + 1) for at in (0, *breaks) for k in range(degree)]
    basis = np.column_stack([np.ones(30), *ramps])
    expected = A - basis @ np.linalg.lstsq(basis, A)[0]
    for bp in (breaks, np.isin(points, breaks), [1e9, *breaks[::-1], *breaks, -5]):
        assert_close(detrend(A, degree, bp, "SamplePoints", points), expected, 1e-9)
    assert_close(detrend(A, degree, [10, 21]), detrend(A, degree, [9, 20], SamplePoints=range(30)))
    segments = [detrend(segment, degree) for segment in np.split(A, [9, 20])]
    assert_close(detrend(A, degree, [10, 21], Continuous=False), np.vstack(segments))


def test_detrend_forms(rng):
    A = make_correlated_data(rng, 20, 3)
    assert_close(detrend(A, "constant"), A - A.mean(axis=0))
    assert_close(detrend(A, [], [6], "Continuous", 0), scipy.signal.detrend(A, axis=0, bp=[5]))
    assert_close(detrend(A[:, :1].T), detrend(A)[:, :1].T)
    assert_close(detrend(np.dstack([A, A]))[..., 1], detrend(A))
    assert_close(detrend(A * 1j), detrend(A) * 1j)
    assert_close(detrend(A.round() + 1e15), detrend(A.round()))
    assert_close(detrend(5), 0)
    assert detrend(A.astype("f")).dtype == np.float32
    A[0, 1] = A[:, 2] = NAN
    assert np.isnan(detrend(A)).all(axis=0).tolist() == [False, True, True]
    assert_close(detrend(A, "omitnan")[:, 1], [NAN, *detrend(A[1:, 1])])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: normalize([1, 2], "minmax"), "'range'"),
        (lambda: normalize([1, 2], "DataVariables", [1]), "not an option"),
        (lambda: normalize([1, 2], "zscore", "mad"), "'std' or 'robust'"),
        (lambda: normalize([1, 2], "range", [1, 0]), "a < b"),
        (lambda: normalize([1, 2], "norm", -1), "positive"),
        (lambda: normalize([1, 2], "range", "scale"), "second method"),
        (lambda: normalize([1, 2], "center", "center"), "use 'scale'"),
        (lambda: normalize(np.eye(3), "center", [1, 2]), "does not broadcast"),
        (lambda: normalize([1, INF]), "is Inf"),
        (lambda: normalize([1, 1j], "range"), "complex"),
        (lambda: rescale([1, 2], 1), "both or neither"),
        (lambda: rescale([1, 2], 1, 0), "do not form an interval"),
        (lambda: rescale([1, INF]), "infinite"),
        (lambda: rescale([1, 2], InputMin=3, InputMax=2), "swap"),
        (lambda: mapminmax([1, 2], 1, 1), "above ymin"),
        (lambda: mapminmax("undo", [1, 2], {}), "'apply' or 'reverse'"),
        (lambda: mapminmax("apply", [1, 2]), "second output"),
        (lambda: mapminmax("apply", np.eye(3), mapminmax(np.eye(2)).PS), "PS is for 2"),
        (lambda: detrend([1, 2], 1.5), "an integer"),
        (lambda: detrend([1, 2], SamplePoints=[2, 1]), "increase"),
        (lambda: detrend([1, 2, 3], 1, [True, False]), "all 3 rows"),
    ],
)
def test_invalid_input_raises(call, message):
    with raises_error(message):
        call()


def test_against_octave(octave, rng):
    """Octave has no normalize or mapminmax, and its detrend has no breakpoints."""
    A = make_correlated_data(rng, 15, 3)
    bounds = "inputmin", A.min(axis=0) + 1, "inputmax", A.max(axis=0)
    for args in [(A,), (A, -2.0, 5.0), (insert_missing(rng, A, 0.2),), (A, 1.0, 2.0, *bounds)]:
        assert_close(rescale(*args), octave.rescale(*args))
    for args in [(A,), (A, "constant"), (A, 3.0), (A[:, :1].T,)]:
        assert_close(detrend(*args), octave.detrend(*args))
    assert_close(normalize(A), octave.zscore(A))
