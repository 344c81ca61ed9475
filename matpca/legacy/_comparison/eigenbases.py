"""The orthonormal bases that a script computes, and the freedom that ties and null spaces leave."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from matpca._calling.arrays import Array

# The rounding error of a matrix after a few operations, relative to its largest eigenvalue.
_RELATIVE_ROUNDING = 1e-14
# No larger error is attributed to close eigenvalues, unless they are tied.
MAX_SENSITIVITY = 1e-7
_RELATIVE_TIE = 1e-11


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """``matrix @ vectors`` has a null column for each null component."""

    vectors: Array
    eigenvalues: Array
    matrix: Array

    @property
    def sensitivity(self) -> float:
        """The rounding error of the vectors that the smallest gap between eigenvalues implies."""
        largest = np.abs(self.eigenvalues).max(initial=0)
        gaps = np.diff(np.sort(self.eigenvalues))
        smallest_gap = gaps[gaps > _RELATIVE_ROUNDING * largest].min(initial=np.inf)
        return float(min(_RELATIVE_ROUNDING * largest / smallest_gap, MAX_SENSITIVITY))

    def find_columns(self, matrix: Array) -> Array | None:
        """Return which vector each column is, up to its sign, or None if one is no such vector."""
        if len(matrix) != len(self.vectors) or matrix.shape[1] > self.vectors.shape[1]:
            return None
        indices = np.abs(self.vectors.T @ matrix).argmax(axis=0)
        is_selection = np.array_equal(np.abs(matrix), np.abs(self.vectors[:, indices]))
        return indices if is_selection and len(set(indices.tolist())) == len(indices) else None

    def find_nearest_equivalent(self, expected: Array, actual: Array) -> Array | None:
        """Return the valid alternative to `expected` that is nearest to `actual`.

        Each column of `expected` must be one of the vectors or its negative. A tied or null one is
        replaced by an orthonormal vector of the same eigenspace. Return None if none is.
        """
        if not self._eigenspaces or expected.shape != actual.shape:
            return None
        if (indices := self.find_columns(expected)) is None:
            return None
        if not np.isfinite(actual).all() or np.iscomplexobj(actual):
            return None
        equivalent, is_null = expected.copy(), self._is_null
        for members in self._eigenspaces:
            if (columns := members[indices]).any():
                # The null space may extend beyond the vectors that were computed.
                spanning = self.vectors[:, ~members if members is is_null else members]
                projection = spanning @ (spanning.T @ actual[:, columns])
                if members is is_null:
                    projection = actual[:, columns] - projection
                left, singular_values, right = np.linalg.svd(projection, full_matrices=False)
                if singular_values.min() > 0.5:
                    equivalent[:, columns] = left @ right
        return None if np.array_equal(equivalent, expected) else equivalent

    @functools.cached_property
    def _eigenspaces(self) -> list[Array]:
        return list(self._iterate_eigenspaces())

    def _iterate_eigenspaces(self) -> Iterator[Array]:
        """Yield a mask of the vectors for each eigenspace that has more than one dimension."""
        is_null, eigenvalues = self._is_null, self.eigenvalues
        is_complete = len(eigenvalues) == len(self.vectors)
        if is_null.sum() > 1 or (is_null.any() and not is_complete):
            yield is_null
        is_remaining = ~is_null
        for index in np.flatnonzero(is_remaining):
            gaps = np.abs(eigenvalues - eigenvalues[index])
            members = is_remaining & (gaps < _RELATIVE_TIE * abs(eigenvalues[index]))
            is_remaining = is_remaining & ~members
            if members.sum() > 1:
                yield members

    @functools.cached_property
    def _is_null(self) -> Array:
        """The vectors along which the matrix cancels. One that is small by its units does not."""
        magnitudes = np.abs(self.matrix)
        magnitudes[:, ~magnitudes.any(axis=0)] = magnitudes.max()
        residuals = np.linalg.norm(self.matrix @ self.vectors, axis=0)
        scales = np.linalg.norm(magnitudes @ np.abs(self.vectors), axis=0)
        magnitude = np.abs(self.eigenvalues)
        is_small = magnitude <= _RELATIVE_ROUNDING * magnitude.max()
        return np.asarray(is_small & (residuals <= 100 * _RELATIVE_ROUNDING * scales))


def make_eigenbasis(
    function: str, call: str, matrix: Array, output_position: int, vectors: Array
) -> Eigenbasis | None:
    """Describe `vectors`, an output of the `call` of `function` on `matrix`, if it is a basis."""
    if any(a.dtype != float or a.ndim != 2 or not np.isfinite(a).all() for a in (matrix, vectors)):
        return None
    has_other_variances = any(name in call.lower() for name in ("cent", "weight"))
    operators: Mapping[tuple[str, int], Array] = {
        ("eig", 0): matrix,
        ("pcacov", 0): matrix,
        ("svd", 0): matrix.T,
        ("svd", 2): matrix,
    }
    operator = operators.get((function, output_position))
    if function in ("pca", "princomp") and output_position == 0 and not has_other_variances:
        operator = matrix - matrix.mean(axis=0)
    if operator is None or operator.shape[1] != len(vectors) or not is_orthonormal(vectors):
        return None
    if function not in ("eig", "pcacov"):
        return Eigenbasis(vectors, np.sum((operator @ vectors) ** 2, axis=0), operator)
    if np.abs(matrix - matrix.T).max() > _RELATIVE_ROUNDING * np.abs(matrix).max():
        return None
    return Eigenbasis(vectors, np.einsum("ij,ij->j", vectors, matrix @ vectors), matrix)


def is_orthonormal(matrix: Array) -> bool:
    """Test whether the columns are orthonormal to within the rounding of single precision."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "fc" or not 0 < matrix.shape[1] <= len(matrix):
        return False
    with np.errstate(all="ignore"):
        has_unit_columns = len(matrix) > 1 and np.allclose(np.linalg.norm(matrix, axis=0), 1, 1e-4)
        identity = np.eye(matrix.shape[1])
        return has_unit_columns and np.allclose(matrix.conj().T @ matrix, identity, atol=1e-4)
