"""Sparse input gives the same outputs as dense input, and is never densified as a whole."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import assert_close, assert_same_outputs, ignore_warnings, raises_error

from matpca import pca, zscore


def make_sparse_matrix(shape, density, seed=0):
    normal = np.random.default_rng(seed).standard_normal
    return sparse.random_array(
        shape, density=density, format="csr", rng=seed, data_sampler=lambda size: normal(size) + 1
    )


@given(
    st.sampled_from([(40, 6), (9, 30), (300, 25)]),
    st.sampled_from([0.45, 0.7, 1]),
    st.sampled_from(["csr", "csc", "coo", "lil"]),
    st.fixed_dictionaries(
        {},
        optional={
            "Centered": st.just(False),
            "VariableWeights": st.just(True),
            "Weights": st.just(True),
            "NumComponents": st.just(2),
        },
    ),
    st.sampled_from([None, np.nan, 1j]),
)
def test_equals_dense(shape, density, form, options, special_value):
    X = make_sparse_matrix(shape, density).toarray()
    if special_value is not None:
        X = X + np.pad([[special_value]], [(0, length - 1) for length in shape])
    for name, length in zip(("Weights", "VariableWeights"), shape, strict=True):
        if name in options:
            options[name] = np.linspace(1, 3, length)
    sparse_input, expected = sparse.coo_matrix(X).asformat(form), pca(X, **options)
    result = pca(sparse_input, **options)
    assert_same_outputs(result, expected)
    assert_close(result.project(sparse_input), expected.score, 1e-9)
    assert_close(result.reconstruct(2, X=sparse_input), expected.reconstruct(2), 1e-9)
    assert_close(sparse_input.toarray(), X, 0)


@pytest.mark.parametrize("shape", [(1500, 450), (450, 1500)])
@pytest.mark.parametrize("kind", ["flat", "far from zero", "steep", "tiny", "counts"])
def test_leading_components_are_exact(shape, kind):
    X = make_sparse_matrix(shape, 0.02).toarray()
    if kind == "far from zero":
        X[:, 3] += 1e9
    elif kind == "steep":
        X[:, :2] *= [1e6, 1e3]
    elif kind != "flat":
        X = X * 1e-30 if kind == "tiny" else np.abs(X * 3).astype(np.uint8)
    coeff, score = pca(sparse.csr_array(X), NumComponents=5, nargout=2)
    expected = pca(X, NumComponents=5, nargout=3)
    assert_close(coeff, expected.coeff, 1e-9)
    assert_close(score, expected.score, 1e-9 * np.abs(expected.score).max())


def test_matrix_large_enough_for_threads():
    X = make_sparse_matrix((30_000, 400), 0.05).multiply(np.r_[3, 2, np.ones(398)])
    assert_same_outputs(*(pca(A, NumComponents=2, nargout=2) for A in (X, X.toarray())))


def test_repeated_eigenvalue_has_full_multiplicity():
    X = sparse.block_diag([make_sparse_matrix((300, 110), 0.05)] * 4)
    score = pca(X, NumComponents=8, Centered=False, nargout=2).score
    singular = np.linalg.svd(X.toarray(), compute_uv=False)
    assert_close(np.linalg.norm(score, axis=0), singular[:8], 1e-11)


def test_rank_below_requested_component_count():
    X = sparse.csr_array(np.pad(np.random.default_rng(0).random((500, 2)), ((0, 0), (0, 450))))
    with ignore_warnings():
        coeff, score = pca(X, NumComponents=4, nargout=2)
    assert_close(coeff.T @ coeff, np.eye(4))
    assert_close(score[:, 2:], np.zeros((500, 2)))


def test_unsorted_entries_are_not_modified():
    X = sparse.csr_array(([1.0, 2, 3, 4, 5], [1, 0, 1, 0, 1], [0, 3, 4, 5]), shape=(3, 2))
    assert_same_outputs(pca(X), pca([[2, 4], [4, 0], [0, 5]]))
    assert X.indices.tolist() == [1, 0, 1, 0, 1]


def test_memory_is_proportional_to_nonzeros():
    X = make_sparse_matrix((60_000, 3000), 0.001)  # 1.4 GB if dense.
    tracemalloc.start()
    pca(X.multiply(np.geomspace(1, 1e-30, 3000)), NumComponents=2, nargout=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_invalid_sparse_input_raises():
    with raises_error("would be .* GB.*NumComponents"):
        pca(sparse.coo_array(([1.0], ([0], [0])), shape=(10**9, 10**6)))
    with raises_error(r"X\[1, 0\].* is Inf"):
        pca(sparse.csr_array([[1, 0], [np.inf, 2], [0, 3]]))
    for call in (zscore, lambda X: pca(X, Algorithm="als")):
        with raises_error("toarray"):
            call(sparse.eye_array(3))
