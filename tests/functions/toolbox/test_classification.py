"""`knnsearch`, `fitcknn`, `classify` and `procrustes`, against SciPy and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import spatial, special, stats
from sklearn.neighbors import KNeighborsClassifier
from support import assert_close, raises_error

from matpca import classify, fitcknn, knnsearch, pca, predict, procrustes, zscore


@pytest.mark.parametrize(("query_count", "column_count"), [(3, 2), (120, 1), (120, 3), (120, 14)])
@given(
    row_count=st.integers(1, 700),
    count=st.integers(1, 12),
    level_count=st.sampled_from([1, 3, 10**6]),
    offset=st.sampled_from([0, 1e9]),
)
def test_knnsearch_equals_stable_sort(
    query_count, column_count, row_count, count, level_count, offset
):
    rng, count = np.random.default_rng(row_count), min(count, row_count)
    X, Y = (rng.integers(0, level_count, (n, column_count)) / 10 for n in (row_count, query_count))
    X[::2] += offset
    Y[::2] += offset
    squares = ((Y[:, None] - X) ** 2).sum(axis=2)
    Idx, D = knnsearch(X, Y, "K", count)
    assert_array_equal(Idx, squares.argsort(kind="stable")[:, :count] + 1)
    assert_array_equal(D, np.sqrt(np.sort(squares)[:, :count]))


@pytest.mark.parametrize(
    ("weight", "peer_weight"),
    [("equal", "uniform"), ("inverse", "distance"), ("squaredinverse", lambda d: d**-2)],
)
def test_predict_equals_scikit_learn(rng, weight, peer_weight):
    X, Y, queries = rng.random((60, 3)), rng.choice(["c", "a", "b"], 60), rng.random((40, 3))
    label, score = predict(fitcknn(X, Y, NumNeighbors=4, DistanceWeight=weight), queries, nargout=2)
    peer = KNeighborsClassifier(4, weights=peer_weight).fit(X, Y)
    assert_array_equal(label, peer.predict(queries))
    assert_close(score, peer.predict_proba(queries))


def test_vote_ties_and_zero_distances():
    model = fitcknn([1, 2, 3, 4, 5], ["z", "y", "x", "y", "x"], NumNeighbors=5)
    assert model.predict(0) == ["x"]
    assert model._replace(BreakTies="nearest").predict(0) == ["y"]
    score = model._replace(DistanceWeight="inverse").predict(1, nargout=2).score
    assert score.tolist() == [[0, 0, 1]]


def test_standardize_uses_training_statistics(rng):
    X, Y, queries = rng.random((50, 2)) * [1, 1e3], rng.integers(0, 5, 50), rng.random((30, 2))
    Z, mu, sigma = zscore(X, nargout=3)
    expected = fitcknn(Z, Y).predict((queries - mu) / sigma)
    assert_array_equal(fitcknn(X, Y, Standardize=True).predict(queries), expected)


@pytest.mark.parametrize(
    "labels",
    [
        [1, np.nan, 2],
        ["a", "", "b"],
        ["a", np.nan, "b"],
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series([1, None, 2], dtype="Int64"),
        np.ma.array([1, 7, 2], mask=[0, 1, 0]),
    ],
)
def test_rows_with_missing_labels_are_dropped(labels):
    model = fitcknn([0, 5, 9], labels)
    assert model.NumObservations == 2
    assert model.predict([4, 6]).tolist() == [labels[0], labels[2]]


def test_model_matches_frames_by_label_and_owns_its_data(rng):
    X = rng.random((8, 2))
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = pickle.loads(pickle.dumps(fitcknn(frame, pd.Series(range(8))[::-1])))
    assert model.predict(frame[["b", "a"]]).tolist() == list(range(8))
    assert not np.shares_memory(fitcknn(X, range(8)).X, X)


@pytest.mark.parametrize("names", [[3, 7, 9], ["z", "b", "m"]])
def test_classify_equals_gaussian_densities_with_equal_priors(rng, names):
    classes = np.repeat([0, 1, 2], [30, 8, 15])
    X, sample = rng.standard_normal((53, 3)) + classes[:, None], rng.standard_normal((20, 3))
    means = np.array([X[classes == k].mean(axis=0) for k in range(3)])
    covariance = np.cov((X - means[classes]).T, ddof=3)
    sample_logs, training_logs = (
        np.transpose([stats.multivariate_normal.logpdf(rows, mean, covariance) for mean in means])
        for rows in (sample, X)
    )
    is_wrong = training_logs.argmax(axis=1) != classes
    label, err, posterior, logp = classify(sample, X, np.take(names, classes), nargout=4)
    assert_array_equal(label, np.take(names, sample_logs.argmax(axis=1)))
    assert_close(err, np.mean([is_wrong[classes == k].mean() for k in range(3)]))
    assert_close(posterior, special.softmax(sample_logs, axis=1))
    assert_close(logp, special.logsumexp(sample_logs, axis=1) - np.log(3))


def test_classify_rejects_null_component_and_accepts_small_units(rng):
    X, group = rng.standard_normal((40, 3)), np.arange(40) % 2
    scaled = X * [1, 1e-9, 1] + [1e3, 0, 0]
    assert_array_equal(classify(scaled, scaled, group), classify(X, X, group))
    score = pca(np.column_stack([X, X.sum(axis=1)]), nargout=2).score
    with raises_error("must be positive definite"):
        classify(score, score, group)


def test_procrustes_equals_scipy(rng):
    X, Y = rng.standard_normal((2, 12, 3)) + 5
    d, Z, (T, b, c) = procrustes(X, Y)
    _, fitted, disparity = spatial.procrustes(X, Y)
    assert_close(d, disparity)
    assert_close(Z, fitted * np.linalg.norm(X - X.mean(axis=0)) + X.mean(axis=0))
    assert_close(Z, b * Y @ T + c)
    narrow = procrustes(X, Y[:, :2])
    assert_close(narrow.Z, procrustes(X, Y * [1, 1, 0]).Z)
    assert_close(narrow.Z, narrow.transform.b * Y[:, :2] @ narrow.transform.T + narrow.transform.c)


@pytest.mark.parametrize("is_reflected", [False, True])
@pytest.mark.parametrize("is_scaled", [False, True])
def test_procrustes_options_equal_complex_regression(rng, is_reflected, is_scaled):
    X, Y = rng.standard_normal((2, 9, 2))
    x, y = zscore(X) @ [1, 1j], zscore(Y) @ [1, -1j if is_reflected else 1j]
    slope = np.vdot(y, x) / np.vdot(y, y)
    expected = y * (slope if is_scaled else slope / abs(slope))
    d, Z, _ = procrustes(zscore(X), zscore(Y), "Scaling", is_scaled, "Reflection", is_reflected)
    assert_close(Z @ [1, 1j], expected)
    assert_close(d, (np.linalg.norm(x - expected) / np.linalg.norm(x)) ** 2)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (knnsearch, ([1, 2], [1], "K", 3), "X has 2 rows"),
        (knnsearch, ([1, 2], [1], "IncludeTies", True), "Unsupported"),
        (knnsearch, ([1, 2], [1], "Distance", "cosine"), "use 'euclidean'"),
        (knnsearch, ([1, np.nan], [1]), "NotFinite"),
        (knnsearch, (np.eye(3), np.eye(2)), "WrongWidth"),
        (fitcknn, ([1, 2], [1]), "UnequalRows"),
        (fitcknn, ([1, 2], [1, "a"]), "one type"),
        (fitcknn, ([1, 2], [1, 2], "BreakTies", "random"), "BadBreakTies"),
        (fitcknn, ([1, 1], [1, 2], "Standardize", True), "Unsupported"),
        (predict, ({}, [1]), "Unsupported"),
        (classify, ([1], [1, 2, 3], [1, 1, 2], "quadratic"), "use 'linear'"),
        (classify, ([1], [1, 2], [1, 2]), "Singular"),
        (procrustes, ([1, 2], np.eye(2)), "WrongWidth"),
        (procrustes, ([1, 2, 3], [0.1, 0.1, 0.1]), "Unsupported"),
    ],
)
def test_invalid_and_unsupported_forms_raise(function, arguments, message):
    with raises_error(message):
        function(*arguments)
