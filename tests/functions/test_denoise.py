import json
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_iris
from support import align_signs, assert_close, get_external_path, make_correlated_data, raises_error

import matpca
from matlab_reference import record
from matpca import PCA_Filter_Noise, PCA_Reduce_Dimension, denoise, pca2

RECORDED = json.loads(record.RECORD.read_text())["calls"]


def as_list(result):
    return list(result) if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("call", RECORDED, ids=lambda call: f"{call['function']}{call['args']}")
def test_recorded_octave_outputs(hald, call):
    options = {"nargout": 3} if call["function"] == "zscore" else {}
    outputs = as_list(getattr(matpca, call["function"])(hald, *call["args"], **options))
    for actual, recorded in zip(outputs, call["outputs"], strict=True):
        recorded = np.reshape(recorded, actual.shape)
        # Octave's has no sign rule.
        ignore_signs = call["function"] == "princomp" and actual.ndim == 2
        assert_close(align_signs(actual, recorded) if ignore_signs else actual, recorded)


def test_demo_values_equal_recorded_values():
    assert json.loads(record.DEMO_VALUES.read_text()) == record.select_demo_values(RECORDED)


def assert_matches_originals(call):
    """Compare ``call(function, *args, output_count)`` with the original routines' outputs."""
    originals = json.loads(get_external_path("MATPCA_ORIGINALS").read_text())
    X = np.array(originals["hald"]["X"])
    expected = [(("pca2", X), list(originals["hald"]["pca2"].values()))]
    for run in originals["hald"]["runs"]:
        args = X, float(run["th"]), float(run["flag"])
        expected.append(
            (("PCA_Reduce_Dimension", *args), list(run["PCA_Reduce_Dimension"].values()))
        )
        filtered = run["PCA_Filter_Noise"]
        expected.append(
            (
                ("PCA_Filter_Noise", *args),
                list(filtered.values()) if isinstance(filtered, dict) else [filtered],
            )
        )
    for run in (originals["main"][name] for name in ("hald_flag0", "hald_flag1")):
        args = np.array(run["input"]), float(run["th"]), float(run["flag"])
        expected.append((("denoise_signals", *args), [run["result"]["FiltedData"]]))
    for args, outputs in expected:
        for actual, original in zip(call(*args, output_count=len(outputs)), outputs, strict=True):
            assert_close(np.squeeze(actual), np.squeeze(original))


def test_the_ports_reproduce_the_original_routines():
    def call(function, X, *args, output_count):
        if function == "denoise_signals":
            return [denoise(X.T, *args).T]
        return as_list(getattr(matpca, function)(X, *args))

    assert_matches_originals(call)


def test_the_m_files_reproduce_the_original_routines(octave):
    def call(function, *args, output_count):
        outputs = octave.feval(function, *args, nout=output_count)
        return outputs if output_count > 1 else [outputs]

    assert_matches_originals(call)


@pytest.mark.parametrize(
    "X", [[[1, 0], [2, 0], [3, 0]], [[0, 1], [0, 2], [0, 3]], [[1, 1], [2, 2], [3, 3]]]
)
def test_zero_eigenvalue_keeps_eigenpairs_aligned(X):
    assert_close(PCA_Filter_Noise(X, 95, 0), X)
    assert pca2(X).eigVect.shape == (2, 2)


@pytest.mark.parametrize("shape", [(12, 5), (4, 9), (3000, 6), (5, 1200)])
def test_pca2_returns_all_eigenpairs_with_nonnegative_values(rng, shape):
    X = make_correlated_data(rng, *shape)
    vectors, scores, values, ratio, mean = pca2(X)
    assert_close(vectors.T @ vectors, np.eye(shape[1]))
    assert_close(vectors * values @ vectors.T, X.T @ X / (shape[0] - 1), 1e-9)
    assert_close(scores, X @ vectors)
    assert_close(mean, X.mean(axis=0))
    assert values.min() >= 0
    assert np.all(np.diff(values) <= 0)
    assert ratio[-1] == ratio.max() == 1
    reduced = PCA_Reduce_Dimension(X, 99, 0)
    assert_close(reduced.Principal_Componentvec, vectors[:, : np.argmax(ratio >= 0.99) + 1])
    assert_close(reduced.TransData @ reduced.Principal_Componentvec.T, PCA_Filter_Noise(X, 99, 0))


@pytest.mark.parametrize("shape", [None, (30, 8), (200, 60), (6, 12)])
def test_pca2_has_the_signs_of_eig(rng, shape):
    X = make_correlated_data(rng, *shape) if shape else load_iris().data
    vectors = matpca.eig(X.T @ X / (len(X) - 1)).V[:, ::-1]
    rank = min(X.shape)
    assert_close(pca2(X).eigVect[:, :rank], vectors[:, :rank], 1e-8)


def test_pca2_repr_shows_percentages(hald):
    assert "86.65" in repr(pca2(hald))


def test_threshold_100_retains_all_components(rng):
    for _ in range(60):
        X = make_correlated_data(rng, *rng.integers(2, 9, 2))
        assert_close(PCA_Filter_Noise(X, 100, 0), X)
        assert_close(PCA_Filter_Noise(X, 100, 1), X - X.mean(axis=0))
        assert_close(denoise(X, 100), X)
        assert PCA_Reduce_Dimension(X, 100, 0).TransData.shape == X.shape


@pytest.mark.parametrize("shape", [(30, 6), (40_000, 6), (10, 3000)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_denoise_is_the_reconstruction(rng, shape, dtype):
    X = make_correlated_data(rng, *shape).astype(dtype)
    X[2, 1] = np.nan
    result = matpca.pca(X)
    for threshold in (50, 99.5):
        denoised = denoise(X, threshold)
        assert denoised.dtype == dtype
        expected = result.reconstruct(result.num_components(threshold))
        assert_close(denoised, expected, 1e-9 if dtype is np.float64 else 1e-4)


def test_wide_data_needs_no_square_matrix(rng):
    X = rng.standard_normal((20, 20_000))
    tracemalloc.start()
    PCA_Filter_Noise(X, 90, 0), PCA_Reduce_Dimension(X, 90, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("function", [PCA_Filter_Noise, PCA_Reduce_Dimension])
def test_bad_input(hald, function):
    for threshold in (-1, 100.1, np.nan, "95"):
        with raises_error("0 to 100"):
            function(hald, threshold, 1)
    for flag in (2, -1, 0.5, None):
        with raises_error("flag is"):
            function(hald, 95, flag)
    with raises_error("one complete row"):
        function(hald[:1], 95, 0)
    hald[2, 1] = np.nan
    with raises_error(r"row 3, column 2\) is NaN"):
        function(hald, 95, 0)
