"""Convert stored arrays to the matrices that are checked: reshape, reorder by label, and trim."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.names import get_named_role, get_role_hint, split_words
from matpca._crosscheck.steps import has_missing
from matpca._crosscheck.variables import SCREEN_RTOL, Variable, is_integer_valued

_MAX_LABEL_COLUMN_COUNT = 2


def _count_lengths(arrays: Mapping[str, Array]) -> Counter[int]:
    """Weigh each axis length by the 2-D arrays that have it: outputs most, and vectors least."""
    weights: Counter[int] = Counter()
    for name, array in arrays.items():
        if array.ndim == 2:
            weight = 100 if get_named_role(name) or get_role_hint(split_words(name)) else 10
            weights.update(dict.fromkeys(set(array.shape) - {1}, 1 if 1 in array.shape else weight))
    return weights


def reshape_to_matrices(
    arrays: Mapping[str, Array], required: Collection[str]
) -> tuple[dict[str, Array], dict[str, str]]:
    """Reshape each N-D array to lengths that the 2-D arrays have, and return the MATLAB for that.

    One that fits no other array is left out, unless it is `required` or has an output's name.
    """
    weights = _count_lengths(arrays)
    pixel_counts = Counter(math.prod(a.shape[:-1]) for a in arrays.values() if a.ndim > 2)
    matrices, expressions = {}, {}
    for name, array in arrays.items():
        if array.ndim == 2:
            matrices[name] = array
            continue
        # Pixels by bands, channels by samples, and pages stacked as blocks of rows.
        layouts = [(name, array, -1), (name, array, 1)]
        if array.ndim == 3:
            layouts.append((f"permute({name}, [1 3 2])", array.swapaxes(1, 2), -1))
        candidates = []
        for code, permuted, axis in layouts:
            shape = math.prod(permuted.shape[:axis]), math.prod(permuted.shape[axis:])
            support = [weights[length] for length in shape]
            candidates.append(((min(support) > 1, sum(support)), shape, code, permuted))
        if any(map(weights.get, candidates[0][1])):  # Stack pages only if both lengths say so.
            candidates[2:] = [candidate for candidate in candidates[2:] if candidate[0][0]]
        (_, total), shape, code, permuted = max(candidates, key=lambda candidate: candidate[0])
        if total or pixel_counts[shape[0]] > 1 or name in required or get_named_role(name):
            matrices[name] = permuted.reshape(shape, order="F")
            expressions[name] = f"reshape({code}, {shape[0]}, {shape[1]})"
    return matrices, expressions


def _find_permutation(labels: Any, target: Any) -> list[int] | None:
    """Return the index of each `target` label, if `labels` is a permutation of them."""
    if labels is None or target is None or len(labels) != len(target):
        return None
    labels, target = list(labels), list(target)
    # pandas numbers an axis that has no labels, and those numbers name nothing.
    if labels in (target, list(range(len(labels)))):
        return None
    index_by_label = {label: index for index, label in enumerate(labels)}
    is_permutation = len(index_by_label) == len(labels) and index_by_label.keys() == set(target)
    return [index_by_label[label] for label in target] if is_permutation else None


def reorder_by_labels(values: Array, labels: tuple[Any, Any], targets: Iterable[Any]) -> Array:
    """Sort each axis of `values` like the first of `targets` that has the same `labels`."""
    for axis, axis_labels in enumerate(labels):
        permutations = (_find_permutation(axis_labels, target) for target in targets)
        if permutation := next(filter(None, permutations), None):
            values = values.take(permutation, axis)
    return values


def _trim(variable: Variable, axis: int, kept: Array, note: str) -> Variable:
    indices = [np.arange(length) for length in variable.stored.shape]
    indices[axis] = kept
    stored = variable.stored.take(kept, axis)
    return replace(variable, stored=stored, source_indices=(*indices,), removal_note=note)  # type: ignore[arg-type]


def _is_centered(column: Array) -> bool:
    return bool(abs(column.sum()) < 5 * SCREEN_RTOL * np.linalg.norm(column))


def _remove_label_columns(variable: Variable, vectors: Collection[bytes]) -> Variable:
    """Remove the ones, classes or responses that precede or follow columns of scores."""

    def is_label(column: Array) -> bool:
        if np.all(column == 1) or (column.tobytes() in vectors and not _is_centered(column)):
            return True
        is_class = is_integer_valued(column) and column.real.min() >= -1 and np.ptp(column.real) > 0
        return bool(is_class) and not variable.role_hint

    row_count, column_count = variable.values.shape
    if variable.role or not 2 < column_count <= row_count:
        return variable
    ends = (variable.values.T[::step][:_MAX_LABEL_COLUMN_COUNT] for step in (1, -1))
    first, last = (len(list(itertools.takewhile(is_label, columns))) for columns in ends)
    if not 0 < first + last < column_count - 1:
        return variable
    column = variable.values[:, first]
    if is_integer_valued(column) or not _is_centered(column):
        return variable
    note = f"Not compared: the columns of {variable.name} that hold ones, labels or a response."
    trimmed = _trim(variable, 1, np.arange(first, column_count - last), note)
    return variable if trimmed.orthogonal_columns is None else trimmed


def _find_masked_axis(variable: Variable, mask: Array) -> int | None:
    """Return the axis along which `variable` is NaN, or 0, wherever `mask` is true."""
    for axis, matrix in enumerate((variable.values, variable.values.T)):
        if len(matrix) == len(mask) and not variable.is_diagonal:
            masked = matrix[mask]
            if np.isnan(masked).all() or not masked.any():
                return axis
    return None


def remove_masked_rows(variables: Sequence[Variable], source: Variable) -> Sequence[Variable]:
    """Remove from the outputs the rows that stand for variables with no value in `source`.

    Scores have such rows for empty observations, and keep them.
    """
    if not has_missing(source.values):
        return variables
    is_nan = np.isnan(source.values)
    for mask in filter(np.any, (is_nan.all(axis=0), is_nan.all(axis=1))):
        axis_by_variable = {
            v: axis
            for v in variables
            if (v.role_hint or sorted(v.values.shape) != sorted(source.values.shape))
            and v is not source
            and not v.has_input_name
            and (axis := _find_masked_axis(v, mask)) is not None
        }
        trimmed = {
            v: _trim(v, axis, np.flatnonzero(~mask), f"{v.name} is read without its masked cells.")
            for v, axis in axis_by_variable.items()
        }
        if any(
            v.role == "coeff" or not (v.role or _is_centered(v.orthogonal_columns[:, 0]))  # type: ignore[index]
            for v in trimmed.values()
            if v.role == "coeff" or v.orthogonal_columns is not None
        ):
            return [trimmed.get(variable, variable) for variable in variables]
    return variables


def trim_variables(variables: Sequence[Variable]) -> list[Variable]:
    """Remove the rows and columns that were added to outputs after the PCA."""
    for source in [v for v in variables if v.role in (None, "X") and not v.is_vector]:
        is_input = has_missing(source.values) and (source.role or source.may_be_input)
        if is_input and not source.may_be_derived:
            variables = remove_masked_rows(variables, source)
    vectors = {variable.values.tobytes() for variable in variables if variable.is_vector}
    return [_remove_label_columns(variable, vectors) for variable in variables]
