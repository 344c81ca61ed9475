"""``eig`` and ``svd``. test_published.py compares their signs with MATLAB's."""

import math

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.linalg import norm
from support import align_signs, assert_close, raises_error

from matpca import eig, svd
from matpca._kernel import tridiagonal

MAX_RESIDUAL_RATIO = 10  # LAPACK's own tests allow 50.


def make_symmetric(rng, p, dtype=float):
    A = rng.standard_normal((p, p))
    if np.dtype(dtype).kind == "c":
        A = A + 1j * rng.standard_normal((p, p))
    return (A + A.T.conj()).astype(dtype)


def make_tridiagonal(diagonal, off_diagonal):
    return np.diag(diagonal) + np.diag(off_diagonal, 1) + np.diag(off_diagonal, -1)


def make_with_eigenvalues(rng, values):
    Q = np.linalg.qr(rng.standard_normal((len(values),) * 2))[0]
    A = Q * values @ Q.T
    return A + A.T


DIFFICULT_MATRICES = {
    "random": make_symmetric,
    "hermitian": lambda rng, p: make_symmetric(rng, p, complex),
    "single": lambda rng, p: make_symmetric(rng, p, np.float32),
    "single hermitian": lambda rng, p: make_symmetric(rng, p, np.complex64),
    "zero": lambda rng, p: np.zeros((p, p)),
    "ones": lambda rng, p: np.ones((p, p)),
    "hilbert": lambda rng, p: scipy.linalg.hilbert(p),
    "wilkinson": lambda rng, p: make_tridiagonal(abs(np.arange(p) - p // 2), np.ones(p - 1)),
    "glued": lambda rng, p: make_tridiagonal(
        abs(np.arange(p) % 7 - 3), np.resize([1] * 6 + [1e-13], p - 1)
    ),
    "zero diagonal": lambda rng, p: make_tridiagonal(np.zeros(p), np.geomspace(1, 1e-200, p - 1)),
    "graded": lambda rng, p: make_symmetric(rng, p) * np.outer(*[np.geomspace(1, 1e-150, p)] * 2),
    "graded up": lambda rng, p: (
        make_symmetric(rng, p) * np.outer(*[np.geomspace(1e-150, 1, p)] * 2)
    ),
    "clustered": lambda rng, p: make_with_eigenvalues(rng, 1 + 1e-15 * np.arange(p)),
    "low rank": lambda rng, p: make_with_eigenvalues(rng, np.arange(p) < 2),
    "huge": lambda rng, p: make_symmetric(rng, p) * 1e305,
    "tiny": lambda rng, p: make_symmetric(rng, p) * 1e-300,
    "tiny block": lambda rng, p: scipy.linalg.block_diag(1, make_symmetric(rng, p) * 1e-250),
}


def assert_lapack_accuracy(A):
    V, values = eig(A, "vector")
    assert V.real.dtype == values.dtype == A.real.dtype
    unit = max(np.abs(A).max(), np.finfo(A.dtype).tiny)
    A, values, p = A / unit, values / unit, len(A)
    bound = MAX_RESIDUAL_RATIO * p * np.finfo(A.dtype).eps
    assert (np.diff(values) >= 0).all()
    assert norm(A @ V - V * values, 1) <= bound * norm(A, 1)
    assert norm(V.T.conj() @ V - np.eye(p), 1) <= bound
    assert np.abs(values - np.linalg.eigvalsh(A)).max() <= bound * norm(A, 1)


@pytest.mark.parametrize("p", [1, 2, 3, 21, 25, 26, 51, 110])
@pytest.mark.parametrize("kind", DIFFICULT_MATRICES)
def test_difficult_matrices(rng, kind, p):
    assert_lapack_accuracy(DIFFICULT_MATRICES[kind](rng, p))


@given(
    st.integers(1, 30).flatmap(
        lambda p: arrays(float, (p, p), elements=st.floats(-1e100, 1e100, allow_subnormal=False))
    )
)
def test_any_symmetric_matrix(A):
    assert_lapack_accuracy(np.triu(A) + np.triu(A, 1).T)


def compute_lapack_310_rotation(f, g):
    r = math.copysign(math.hypot(f, g), f)
    return (1.0, 0.0, f) if g == 0 else (f / r, g / r, r)


@pytest.mark.skipif(scipy.linalg.lapack.ilaver() < (3, 10), reason="needs LAPACK 3.10")
@pytest.mark.parametrize("dtype", [float, complex])
def test_signs_differ_from_lapack_only_by_the_plane_rotation(rng, monkeypatch, dtype):
    matrices = [make_symmetric(rng, p, dtype) for p in range(2, 26)]
    matrices += [
        make_with_eigenvalues(rng, np.geomspace(1, 1e-3, p)).astype(dtype) for p in (40, 120)
    ]
    expected = [scipy.linalg.eigh(A, lower=False, driver="evd")[1] for A in matrices]

    def count_matching():
        pairs = zip(matrices, expected, strict=True)
        return sum(np.allclose(eig(A).V, V, rtol=0, atol=1e-8) for A, V in pairs)

    assert count_matching() < len(matrices) / 2
    monkeypatch.setattr(tridiagonal, "_compute_plane_rotation", compute_lapack_310_rotation)
    assert count_matching() == len(matrices)


def test_python_sweeps_at_most_25_rows(rng, monkeypatch):
    sizes, sweep = [], tridiagonal._solve_by_implicit_ql
    monkeypatch.setattr(
        tridiagonal,
        "_solve_by_implicit_ql",
        lambda d, *rest: sizes.append(len(d)) or sweep(d, *rest),
    )
    for p in (25, 51, 200):
        eig(make_with_eigenvalues(rng, np.geomspace(1, 1e-12, p)))
    assert len(sizes) > 2
    assert max(sizes) == 25


def test_diagonal_block_has_same_signs_as_standalone_matrix(rng):
    block = make_tridiagonal(rng.standard_normal(9), rng.standard_normal(8))
    full_matrix = scipy.linalg.block_diag(block, np.diag(np.arange(100.0, 130)))
    assert_close(eig(full_matrix).V[:9, :9], eig(block).V)


def test_ties_are_ordered_as_lapack_orders_them():
    A = np.diag([2.0, 2, 1, 2, 1])
    assert_close(eig(A).V, scipy.linalg.eigh(A, lower=False, driver="evd")[1], 0)


def test_negative_zero_slope_counts_as_positive():
    root = np.sqrt(2)
    expected = np.array([[1, -root, -1], [root, 0, root], [1, root, -1]]) / 2
    assert_close(eig(make_tridiagonal([2, 2, 2], [-1, -1])).V, expected)


def test_symmetry_is_tested_exactly():
    A = np.array([[2.0, 1], [1, 2]])
    assert_close(eig(A, nargout=1), [1, 3])
    assert_close(eig(A.astype(complex)).V, eig(A).V, 0)
    A[0, 1] = np.nextafter(1, 2)
    assert_close(eig(A, nargout=1), [3, 1])


def test_output_forms(rng):
    A = make_symmetric(rng, 4)
    before = A.copy()
    V, D = eig(A)
    assert_close(D, np.diag(eig(A, nargout=1)))
    assert_close(eig(A, "matrix", nargout=1), D)
    assert_close(eig(A, "vector", "nobalance").D, np.diag(D))
    assert_close(eig(A, [], outputForm="vector").V, V, 0)
    assert_close(eig(A, nargout=3)[2], V, 0)
    assert_close(eig(7).D, [[7]])
    assert_close(A, before, 0)


def test_general_matrices(rng):
    A = rng.standard_normal((6, 6))
    V, D, W = eig(A, nargout=3)
    assert D.dtype == complex
    assert_close(A @ V, V @ D)
    assert_close(W.T.conj() @ A, D @ W.T.conj())
    assert_close(norm(V, axis=0), np.ones(6))
    assert_close(eig(A).V, V)
    assert {output.dtype for output in eig(np.triu(A), nargout=3)} == {np.dtype(float)}


@pytest.mark.parametrize("dtype", [float, complex])
def test_generalised_problems(rng, dtype):
    A, B = make_symmetric(rng, 5, dtype), make_symmetric(rng, 5, dtype) + 12 * np.eye(5)
    V, D = eig(A, B)
    assert_close(np.diag(D), scipy.linalg.eigh(A, B)[0])
    assert_close(eig(A, B, nargout=1), np.diag(D))
    assert_close(A @ V, B @ V @ D)
    assert_close(V.T.conj() @ B @ V, np.eye(5))
    for args in [(A, B, "qz"), (A, B - 12 * np.eye(5)), (np.triu(A), B)]:
        V, D, W = eig(*args, nargout=3)
        assert_close(args[0] @ V, args[1] @ V @ D)
        assert_close(W.T.conj() @ args[0], D @ W.T.conj() @ args[1])
        assert_close((abs(V.real) + abs(V.imag)).max(axis=0), np.ones(5))
        assert_close(eig(*args, nargout=1), np.diag(D))
        assert_close(eig(*args).V, V)


@pytest.mark.parametrize(
    ("shape", "econ", "expected"),
    [
        ((5, 3), None, (5, 3)),
        ((5, 3), "econ", (3, 3)),
        ((5, 3), 0, (3, 3)),
        ((3, 5), "econ", (3, 3)),
        ((3, 5), 0, (3, 5)),
        ((3, 5), "0", (3, 5)),
    ],
)
def test_svd_shapes(rng, shape, econ, expected):
    A = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    U, S, V = svd(A, econ)
    assert S.shape == expected
    assert_close(U @ S @ V.T.conj(), A)
    assert_close(svd(A, econ, nargout=1), np.diag(S))
    assert_close(svd(A, econ, "vector").S, np.diag(S))
    assert_close(svd(A, econ, "matrix", nargout=1), S)
    assert svd(A.real.astype("f"), econ, nargout=2)[1].dtype == np.float32


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eig(np.ones((3, 2))), "3×2; pass a square"),
        (lambda: eig([[1, np.nan], [1, 1]]), r"A\[0, 1\].* is NaN"),
        (lambda: eig([[1, 2], [3, 4]], "nobalance"), "not symmetric"),
        (lambda: eig(np.eye(2), np.eye(3)), "one size"),
        (lambda: eig(np.eye(2), "sorted"), "'vector', 'matrix'"),
        (lambda: eig(np.eye(2), "vector", "matrix"), "given twice"),
        (lambda: svd(np.eye(2), 1), "'econ' or 0"),
        (lambda: svd(np.ones((1_000_000, 1))), "pass 'econ'"),
    ],
)
def test_invalid_input_raises(call, message):
    with raises_error(message):
        call()


def test_against_octave(octave, rng):
    """Octave's symmetric solver differs from MATLAB's, so signs are aligned first."""
    for p in (5, 40):
        A = make_symmetric(rng, p)
        for args in [(A,), (A, make_symmetric(rng, p) + 40 * np.eye(p))]:
            (V, D), (expected_V, expected_D) = eig(*args), octave.eig(*args, nout=2)
            assert_close(D, expected_D)
            assert_close(align_signs(V, expected_V), expected_V)
    A = rng.standard_normal((6, 4))
    assert_close(eig(A[:4], nargout=1), octave.eig(A[:4])[:, 0])
    for args in [(A, "econ"), (A, 0.0), (A.T, "econ")]:
        for actual, expected in zip(svd(*args), octave.svd(*args, nout=3), strict=True):
            assert_close(align_signs(actual, expected), expected)
