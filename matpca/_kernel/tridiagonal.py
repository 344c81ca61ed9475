"""Eigenvectors of a symmetric matrix, with the signs that MATLAB's ``eig`` gives them.

No rule defines those signs: they depend on the solver's sequence of operations. MATLAB uses
LAPACK's ``syevd`` on the upper triangle, with the plane rotation of LAPACK releases before 3.10.
Only the QL sweep depends on that rotation, and ``syevd`` sweeps at most 25 rows at a time. So the
sweep is implemented here, and LAPACK does the rest.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.scaling import round_to_power_of_two, scale_to_unit_magnitude

_LEAF_ROWS = 25
_SWEEPS_PER_ROW = 30
_NULL_TOLERANCE_ULPS = 16
# Between these magnitudes, the product of two entries neither overflows nor underflows.
_SAFE_MAGNITUDES = (1e-100, 1e100)
_UNDERFLOW = float(np.finfo(float).tiny)

# Called as (first, second, c, s): eigenvectors (x, y) become (c·x + s·y, c·y − s·x).
type Rotate = Callable[[int, int, float, float], object]


def get_lapack_function(name: str, dtype: np.dtype[Any]) -> Any:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(name, dtype=dtype)


def compute_signed_eigh(matrix: Array) -> tuple[Array, Array]:
    """Return ascending eigenvalues and unit eigenvectors from a finite matrix's upper triangle."""
    row_count = len(matrix)
    if row_count == 1:
        return matrix[0].real.copy(), np.ones_like(matrix)
    max_magnitude = np.abs(matrix).max()
    limits = np.finfo(matrix.dtype)
    if max_magnitude and not limits.tiny**0.4 < max_magnitude < limits.max**0.4:
        scaled, unit = scale_to_unit_magnitude(matrix)
        values, vectors = compute_signed_eigh(scaled.astype(matrix.dtype))
        return (values * np.float64(unit)).astype(values.dtype), vectors

    names = ("hetrd", "unmqr") if matrix.dtype.kind == "c" else ("sytrd", "ormqr")
    reduce, reflect = (get_lapack_function(name, matrix.dtype) for name in names)
    workspace = 64 * row_count + 65 * 64  # Enough for LAPACK's blocked code.
    reflectors, diagonal, off_diagonal, factors, _ = reduce(matrix, lwork=workspace)
    values, vectors = _solve_tridiagonal(diagonal, off_diagonal)
    vectors = vectors.astype(matrix.dtype, copy=False)
    # SciPy does not wrap ormtr. In reverse order, the reflectors are those of a QR factorisation.
    vectors[-2::-1] = reflect(
        "L", "N", reflectors[-2::-1, :0:-1], factors[::-1], vectors[-2::-1], workspace, True
    )[0]
    return values, vectors


def _solve_tridiagonal(diagonal: Array, off_diagonal: Array) -> tuple[Array, Array]:
    roundoff = float(np.finfo(diagonal.dtype).eps) / 2
    d, e = diagonal.tolist(), off_diagonal.tolist()
    if len(d) <= _LEAF_ROWS:
        swept_values, vectors = _solve_by_implicit_ql(d, e, roundoff)
        return np.array(swept_values, diagonal.dtype), vectors

    values, vectors, failed = get_lapack_function("stevd", diagonal.dtype)(diagonal, off_diagonal)
    if failed:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    # A merge determines signs independently of the rotation. A vector that is zero outside one leaf
    # was never merged, and has the sign from that leaf's sweep.
    is_nonzero = vectors != 0
    first, last = is_nonzero.argmax(axis=0), len(d) - 1 - is_nonzero[::-1].argmax(axis=0)
    for block in _split_blocks(d, e, roundoff):
        # The vectors of null eigenvalues depend on rounding, so their signs are not corrected.
        not_null = np.abs(values) > _NULL_TOLERANCE_ULPS * roundoff * max(
            map(abs, d[slice(*block)])
        )
        for start, stop, leaf_diagonal in _split_leaves(d, e, *block):
            unmerged = np.flatnonzero((first >= start) & (last < stop) & not_null)
            if stop - start > 1 and len(unmerged):
                swept = _solve_by_implicit_ql(leaf_diagonal, e[start : stop - 1], roundoff)[1]
                overlaps = swept.T @ vectors[start:stop, unmerged]
                closest = overlaps[np.abs(overlaps).argmax(axis=0), np.arange(len(unmerged))]
                vectors[start:stop, unmerged[closest < 0]] *= -1
    return values, vectors


def _split_blocks(d: list[float], e: list[float], roundoff: float) -> Iterator[tuple[int, int]]:
    """Return the row ranges between negligible off-diagonal entries."""
    sqrt_diagonal = [math.sqrt(abs(value)) for value in d]
    split_indices = [
        i + 1
        for i, off_diagonal_entry in enumerate(e)
        if abs(off_diagonal_entry) <= sqrt_diagonal[i] * sqrt_diagonal[i + 1] * roundoff
    ]
    return itertools.pairwise([0, *split_indices, len(d)])


def _split_leaves(
    d: list[float], e: list[float], block_start: int, block_stop: int
) -> Iterator[tuple[int, int, list[float]]]:
    """Yield the range and the diagonal of each divide-and-conquer leaf of a block."""
    leaf_sizes = [block_stop - block_start]
    while max(leaf_sizes) > _LEAF_ROWS:
        leaf_sizes = [
            half
            for leaf_size in leaf_sizes
            for half in (leaf_size // 2, leaf_size - leaf_size // 2)
        ]
    for start, stop in itertools.pairwise(itertools.accumulate(leaf_sizes, initial=block_start)):
        leaf = d[start:stop]
        if start > block_start:
            leaf[0] -= abs(e[start - 1])
        if stop < block_stop:
            leaf[-1] -= abs(e[stop - 1])
        yield start, stop, leaf


def _solve_by_implicit_ql(
    d: list[float], e: list[float], roundoff: float
) -> tuple[list[float], Array]:
    """Compute the sorted eigenpairs of a small tridiagonal matrix by implicit QL."""
    from scipy.linalg import blas

    row_count = len(d)
    vectors = np.eye(row_count)  # One per row, so that each is contiguous.
    flat_vectors = vectors.reshape(-1)
    plane_rotation: Any = blas.drot

    def rotate(first: int, second: int, c: float, s: float) -> None:
        plane_rotation(
            flat_vectors,
            flat_vectors,
            c,
            s,
            row_count,
            first * row_count,
            1,
            second * row_count,
            1,
            True,
            True,
        )

    values = list(d)
    for start, stop in _split_blocks(d, e, roundoff):
        if stop - start == 1:
            continue
        max_magnitude = max(map(abs, d[start:stop] + e[start : stop - 1]))
        unit = (
            1.0
            if _SAFE_MAGNITUDES[0] < max_magnitude < _SAFE_MAGNITUDES[1]
            else float(round_to_power_of_two(max_magnitude))
        )
        # QR, used if the diagonal decreases in magnitude, is QL on the reversed block.
        step = -1 if abs(d[stop - 1]) < abs(d[start]) else 1
        block = [value / unit for value in d[start:stop][::step]]
        off_diagonal = [value / unit for value in e[start : stop - 1][::step]]
        _diagonalise_block(
            block, [*off_diagonal, 0.0], list(range(start, stop))[::step], rotate, roundoff
        )
        values[start:stop] = [value * unit for value in block[::step]]

    order = list(range(row_count))
    for index in range(row_count - 1):  # A selection sort, which orders ties as LAPACK does.
        min_index = values.index(min(values[index:]), index)
        values[index], values[min_index] = values[min_index], values[index]
        order[index], order[min_index] = order[min_index], order[index]
    return values, vectors.take(order, axis=0).T


def _diagonalise_block(
    d: list[float], e: list[float], rows: list[int], rotate: Rotate, roundoff: float
) -> None:
    """Overwrite ``d`` with a block's eigenvalues. ``rows`` maps each to its eigenvector."""
    top, last, bound = 0, len(d) - 1, roundoff * roundoff
    for _ in range(_SWEEPS_PER_ROW * _LEAF_ROWS):
        end = top
        while end < last and e[end] * e[end] > bound * abs(d[end] * d[end + 1]) + _UNDERFLOW:
            end += 1
        e[end] = 0.0
        if end > top + 1:
            _apply_ql_step(d, e, top, end, rows, rotate)
            continue
        if end > top:
            # The last pair is solved in the original row order, even in a reversed block.
            upper, lower = (top, end) if rows[top] < rows[end] else (end, top)
            d[upper], d[lower], c, s = _solve_two_by_two(d[upper], e[top], d[lower])
            rotate(rows[upper], rows[lower], c, s)
        top = end + 1
        if top > last:
            return
    raise np.linalg.LinAlgError("Eigenvalues did not converge")


def _apply_ql_step(
    d: list[float], e: list[float], top: int, end: int, rows: list[int], rotate: Rotate
) -> None:
    """Apply one QL step with Wilkinson's shift, chasing the bulge from row ``end`` to ``top``."""
    slope = (d[top + 1] - d[top]) / (2 * e[top])
    root = math.hypot(slope, 1)
    # Not copysign: equal diagonal entries can make the slope −0, which counts as positive.
    pivot = d[end] - d[top] + e[top] / (slope + root if slope >= 0 else slope - root)
    c, s, shift_update = 1.0, 1.0, 0.0
    for i in range(end - 1, top - 1, -1):
        off_diagonal_entry = c * e[i]
        c, s, e[i + 1] = _compute_plane_rotation(pivot, s * e[i])
        below = d[i + 1] - shift_update
        mixed = (d[i] - below) * s + 2 * c * off_diagonal_entry
        shift_update = s * mixed
        d[i + 1] = below + shift_update
        pivot = c * mixed - off_diagonal_entry
        rotate(rows[i], rows[i + 1], c, -s)
    d[top] -= shift_update
    e[top], e[end] = pivot, 0.0


def _compute_plane_rotation(f: float, g: float) -> tuple[float, float, float]:
    """Return (c, s, r) that rotate (f, g) to (r, 0). In LAPACK ≥ 3.10, r has f's sign instead."""
    if g == 0:
        return 1.0, 0.0, f
    if f == 0:
        return 0.0, 1.0, g
    r = math.hypot(f, g)
    if f < -abs(g):
        r = -r
    return f / r, g / r, r


def _solve_two_by_two(a: float, b: float, c: float) -> tuple[float, float, float, float]:
    """Return the eigenvalues of [a b; b c], larger magnitude first, and the first eigenvector."""
    total, difference = a + c, a - c
    gap = math.hypot(difference, 2 * b)
    larger = (total + gap if total >= 0 else total - gap) / 2
    big, small = (a, c) if abs(a) > abs(c) else (c, a)
    smaller = big / larger * small - b / larger * b  # From the determinant, to avoid cancellation.
    x, y = -2 * b, difference + gap if difference >= 0 else difference - gap
    length = math.copysign(math.hypot(x, y), x if abs(x) >= abs(y) else y)
    x, y = x / length, y / length
    if (total >= 0) == (difference >= 0):
        x, y = -y, x
    return larger, smaller, x, y
