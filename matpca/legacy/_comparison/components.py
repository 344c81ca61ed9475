"""Check that other signs and another order belong to components, and are alike in all results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.conventions import normalize_columns
from matpca.legacy._comparison.dataflow import Value, iterate_ancestors
from matpca.legacy._comparison.eigenbases import Eigenbasis, is_orthonormal
from matpca.legacy._comparison.equivalence import Outcome, is_diagonal
from matpca.legacy._comparison.rounding import Provenance, is_integer_valued

# Wide enough for single precision, and far too narrow for chance.
_TOLERANCE = 1e-4
_SAMPLE_ROW_COUNT = 64


class Alignment(NamedTuple):
    """A script's array with a column for each component, and the port's index and sign of each."""

    name: str
    value: Value
    provenance: Provenance
    columns: Array
    indices: Array
    signs: Array

    @property
    def flip_count(self) -> int:
        return int(np.count_nonzero(self.signs != 1))

    @property
    def is_permuted(self) -> bool:
        return bool(np.any(np.diff(self.indices) < 0))

    @property
    def subscripts(self) -> list[str]:
        return re.findall(r"\[(\d+)", self.name)


def make_alignments(
    name: str, value: Value, provenance: Provenance, outcome: Outcome
) -> list[Alignment]:
    """Describe a verified array. If its columns are all alike, its rows may be the components."""
    verification = outcome.verification
    if verification is None or outcome.layout is None or not len(verification.order):
        return []
    matrix = outcome.layout.squeeze()
    if is_diagonal(matrix) and not is_orthonormal(matrix):
        matrix = np.diagonal(matrix)
        if not outcome.causes:
            return [
                Alignment(
                    name,
                    value,
                    provenance,
                    matrix[None],
                    np.arange(len(matrix)),
                    np.ones(len(matrix)),
                )
            ]
    if matrix.ndim not in (1, 2):
        return []
    indices = np.argsort(verification.order)
    signs = verification.signs[indices]
    matrix = matrix.reshape(-1, len(indices))
    alignment = Alignment(name, value, provenance, matrix, indices, signs)
    if (
        alignment.is_permuted
        or np.any(signs != signs[0])
        or (min(matrix.shape) == 1 and alignment.flip_count)
    ):
        return [alignment]
    row_indices, row_signs = np.arange(len(matrix)), np.full(len(matrix), signs[0])
    return [alignment, Alignment(name, value, provenance, matrix.T, row_indices, row_signs)]


@dataclass(frozen=True)
class ComponentCheck:
    """`arrays` are all matrices of the script, and `bases` its known eigenvectors."""

    alignments: Sequence[Alignment]
    arrays: Sequence[Array]
    bases: Sequence[Eigenbasis]

    @np.errstate(all="ignore")
    def find_inconsistencies(self) -> dict[str, str]:
        """Return, by name, why other signs or another order are an error after all."""
        changed = [a for a in self.alignments if a.flip_count or a.is_permuted]
        if not changed:
            return {}
        return dict(self._find_disagreements(changed)) | dict(self._find_unexplained(changed))

    def _find_unexplained(self, changed: list[Alignment]) -> Iterator[tuple[str, str]]:
        components = [alignment for alignment in changed if self._holds_components(alignment)]
        explained = {alignment.name for alignment in components}
        others = [alignment for alignment in changed if alignment.name not in explained]
        explained |= {a.name for a in others if _inherits_conventions(a, components)}
        for name in {alignment.name for alignment in others} - explained:
            yield name, "it has other signs or another order, which components do not explain."

    def _find_disagreements(self, changed: list[Alignment]) -> Iterator[tuple[str, str]]:
        changed_names = {alignment.name for alignment in changed}
        bases = [alignment for alignment in self.alignments if is_orthonormal(alignment.columns)]
        for alignment in self.alignments:
            # In parallel cell arrays, the vectors with the same subscript are its own.
            parallel = [
                b for b in bases if alignment.subscripts and b.subscripts == alignment.subscripts
            ]
            sources = [basis for basis in parallel or bases if _share_sign_source(alignment, basis)]
            if changed_names.isdisjoint(other.name for other in (alignment, *sources)):
                continue
            checks = [
                (s.name, agrees) for s in sources for agrees in self._check_relations(alignment, s)
            ]
            if checks and not any(agrees for _, agrees in checks):
                reason = (
                    f"its components and those of {checks[0][0]} are not flipped or ordered alike"
                )
                yield alignment.name, f"{reason}, so the two no longer belong together."

    def _holds_components(self, alignment: Alignment) -> bool:
        columns, provenance = alignment.columns, alignment.provenance
        if provenance.is_oblique:
            return True
        if len(columns) == 1:
            return (
                self._is_spectrum(columns[0])
                if provenance.component_count
                else not is_integer_valued(columns)
            )
        if columns.shape[1] > 1 and (
            _is_orthogonal(columns) or _is_orthogonal(_centre_columns(columns))
        ):
            return True
        known = [basis.vectors for basis in self.bases] + list(filter(is_orthonormal, self.arrays))
        return is_orthonormal(columns) or any(
            _are_among(columns, vectors)
            or any(links.any(axis=1).all() for links in self._link_projections(columns, vectors))
            for vectors in known
        )

    def _is_spectrum(self, values: Array) -> bool:
        """Test whether `values` are proportional to the leading eigenvalues or to their roots."""
        magnitudes = np.sort(np.abs(values))[::-1]
        spectra = [np.sort(np.abs(basis.eigenvalues))[::-1][: len(values)] for basis in self.bases]
        return any(
            np.allclose(
                (magnitudes / magnitudes[0]) ** power,
                spectrum / spectrum[0],
                _TOLERANCE,
                _TOLERANCE**3,
            )
            for spectrum in spectra
            for power in (1, 2)
            if len(spectrum) == len(values)
        )

    def _link_projections(self, scores: Array, vectors: Array) -> Iterator[Array]:
        """For each possible data matrix, yield which scores are its projection on which vectors."""
        rows = slice(None, None, len(scores) // _SAMPLE_ROW_COUNT + 1)
        for array in (*self.arrays, *(basis.matrix for basis in self.bases)):
            for data in (array, array.T):
                if data.shape == (len(scores), len(vectors)) and len(vectors) > 1:
                    for sample in (data[rows], np.nan_to_num(data[rows] / data.std(axis=0))):
                        yield _find_parallel_columns(
                            _centre_columns(scores[rows]), _centre_columns(sample @ vectors)
                        )

    def _check_relations(self, alignment: Alignment, basis: Alignment) -> Iterator[bool]:
        """Yield whether the port keeps each relation of scores or eigenvalues to `basis`."""
        has_equal_count = len(alignment.indices) == len(basis.indices)
        has_same_order = np.array_equal(alignment.indices, basis.indices)
        if len(alignment.columns) == 1:
            if (
                has_equal_count
                and len(alignment.indices) > 1
                and self._is_spectrum(alignment.columns[0])
            ):
                yield has_same_order
            return
        if _are_among(alignment.columns, basis.columns):
            return  # They are eigenvectors themselves, though also a projection of their matrix.
        for links in self._link_projections(alignment.columns, basis.columns):
            score_indices, vector_indices = np.nonzero(links)
            if score_indices.size and len(set(score_indices.tolist())) == score_indices.size:
                is_aligned = has_equal_count and np.array_equal(score_indices, vector_indices)
                has_same_signs = np.allclose(
                    alignment.signs[score_indices], basis.signs[vector_indices]
                )
                yield has_same_signs and (has_same_order or not is_aligned)


def _share_sign_source(first: Alignment, second: Alignment) -> bool:
    return (
        first.name != second.name and first.provenance.sign_source is second.provenance.sign_source
    )


def _inherits_conventions(alignment: Alignment, components: Sequence[Alignment]) -> bool:
    """Test whether `alignment` may have its signs and order from components that differ as much."""
    is_vector = min(alignment.columns.shape) == 1
    if alignment.flip_count and is_vector and np.all(alignment.columns >= 0):
        return False  # Such as variances, or distances.
    ancestors = set(iterate_ancestors([alignment.value]))
    return any(
        (other.value in ancestors or _share_sign_source(alignment, other))
        and (not alignment.is_permuted or np.array_equal(alignment.indices, other.indices))
        and alignment.flip_count <= other.flip_count
        for other in components
    )


def _centre_columns(columns: Array) -> Array:
    is_finite = np.isfinite(columns)
    values = np.where(is_finite, columns, 0)
    return np.asarray((values - values.sum(axis=0) / is_finite.sum(axis=0)) * is_finite)


def _compute_directions(columns: Array) -> Array:
    """Return unit columns, and zeros for those that are rounding noise beside the others."""
    maxima = np.abs(columns).max(axis=0)
    return np.asarray(normalize_columns(columns * 1.0) * (maxima > 1e-7 * maxima.max()))


def _find_parallel_columns(first: Array, second: Array) -> Array:
    cosines = np.abs(_compute_directions(first).conj().T @ _compute_directions(second))
    return np.asarray(cosines > 1 - _TOLERANCE**2 * (1000 if first.dtype == np.float32 else 1))


def _are_among(columns: Array, vectors: Array) -> bool:
    return len(columns) == len(vectors) and bool(
        _find_parallel_columns(columns, vectors).any(axis=1).all()
    )


def _is_orthogonal(columns: Array) -> bool:
    directions = _compute_directions(columns)
    return is_orthonormal(directions[:, directions.any(axis=0)])
