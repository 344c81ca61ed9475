"""The Convention table: how an array may differ from another that holds the same result.

A row's expression converts the expected array ``v`` to the actual one. Its `propose` function only
suggests parameters; the verifier decides.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.expressions import Code, evaluate_expression, format_expression

Parameters = dict[str, Any]

# Two columns are proposed as the same component above this cosine.
MIN_COSINE = 0.9
# A permutation is proposed if this fraction of the columns has a counterpart; ties have none.
_MIN_PAIRED_FRACTION = 0.3


class AlignedArrays(NamedTuple):
    """Both arrays with one component per column, and with 0 for values that are not finite."""

    actual: Array
    expected: Array
    row_counts: Sequence[int] = ()  # The possible values of n.
    powers: Sequence[float] = ()  # The possible powers of the variance in the values.


@dataclass(frozen=True)
class Convention:
    """`target` is 'rows', 'columns', 'signs', 'scale' or 'layout'. One of each may apply.

    `reason` may use the parameters in braces. The cross-check tries a row with `only_for` on
    nothing but values computed from that output of pca.
    """

    cause: str
    target: str
    expression: str
    propose: Callable[[AlignedArrays], Iterable[Parameters]]
    reason: str
    only_for: str = ""


class AppliedConvention(NamedTuple):
    convention: Convention
    parameters: Parameters

    def apply(self, v: Array) -> Array:
        namespace = {**self.parameters, "v": v}
        return np.asarray(evaluate_expression(self.convention.expression, namespace))

    def format_code(self, v: str) -> Code:
        return format_expression(self.convention.expression, {**self.parameters, "v": Code(v)})

    @property
    def reason(self) -> str:
        return self.convention.reason.format_map(self.parameters)


def normalize_columns(matrix: Array) -> Array:
    scaled = matrix / (np.abs(matrix).max(axis=0) + 1e-300)
    return np.asarray(scaled / (np.linalg.norm(scaled, axis=0) + 1e-300))


def zero_nonfinite(values: Array) -> Array:
    is_finite = np.isfinite(values)
    return values if is_finite.all() else np.where(is_finite, values, 0)


def _assign_rows(similarity: Array) -> Array:
    """Assign a distinct row to each column, greedily by similarity."""
    order: Array = similarity.argmax(axis=0)
    if len(set(order.tolist())) < len(order):
        similarity = similarity.copy()
        for column in np.argsort(-similarity.max(axis=0), kind="stable"):
            order[column] = similarity[:, column].argmax()
            similarity[order[column]] = -np.inf
    return order


def _pair_columns(arrays: AlignedArrays) -> Array | None:
    """Return the most similar expected column for each actual one, or None if few are similar."""
    actual, expected = arrays.actual, arrays.expected
    if len(actual) > 1:
        similarity = np.abs(normalize_columns(expected).conj().T @ normalize_columns(actual))
    elif actual.size == expected.size:
        ranks = np.argsort(np.argsort(-actual[0].real))
        return np.asarray(np.argsort(-expected[0].real)[ranks])
    else:
        sums = np.abs(expected.T) + np.abs(actual) + 1e-300
        similarity = 1 - np.abs(expected.T - actual) / sums
    paired_fraction = np.mean(similarity.max(axis=0) > MIN_COSINE)
    return _assign_rows(similarity) if paired_fraction >= _MIN_PAIRED_FRACTION else None


def _propose_orders(arrays: AlignedArrays) -> Iterator[Parameters]:
    column_count = arrays.actual.shape[1]
    if column_count > 1:
        is_complete = column_count == arrays.expected.shape[1]
        yield {"order": slice(None if is_complete else column_count - 1, None, -1)}
        order = _pair_columns(arrays)
        if order is not None and np.any(np.diff(order) < 0):
            yield {"order": order.tolist()}


def _propose_subsets(arrays: AlignedArrays) -> Iterator[Parameters]:
    column_count = arrays.actual.shape[1]
    order = _pair_columns(arrays) if column_count < arrays.expected.shape[1] else None
    if order is not None and np.all(np.diff(order) > 0) and order[-1] >= column_count:
        yield {"order": order.tolist(), "numbers": ", ".join(map(str, order[:12] + 1))}


def _propose_signs(arrays: AlignedArrays) -> Iterator[Parameters]:
    products = normalize_columns(arrays.actual) * normalize_columns(arrays.expected).conj()
    if products.dtype.kind == "c":
        signs = np.exp(1j * np.angle(products.sum(axis=0)))
        signs[np.isclose(signs, 1, rtol=1e-7, atol=0)] = 1
    else:
        # The square root keeps one outlier from deciding.
        signs = np.where((np.sign(products) * np.abs(products) ** 0.5).sum(axis=0) < 0, -1, 1)
    if np.any(signs != 1):
        yield {"signs": signs}


def _propose_divisors(arrays: AlignedArrays) -> Iterator[Parameters]:
    return ({"n": n, "power": power} for n in arrays.row_counts if n > 1 for power in arrays.powers)


def _propose_fraction(arrays: AlignedArrays) -> Iterator[Parameters]:
    if np.any(50 * np.abs(arrays.actual) < np.abs(arrays.expected)):
        yield {}


def compare_sorted_columns(first: Array, second: Array) -> Array:
    """Return the cosines of the sorted magnitudes, and 0 for columns with other values."""
    first, second = (normalize_columns(np.sort(np.abs(m), axis=0)) for m in (first, second))
    # Long random columns have nearly the same sorted values too.
    cosines, min_cosine = first.T @ second, 1 - 0.1 / max(len(first), 1000)
    return np.asarray(cosines * (cosines > min_cosine))


def _pair_sorted_columns(arrays: AlignedArrays) -> Array | None:
    """Pair the columns whatever the order of the rows, or return None."""
    actual, expected = arrays[:2]
    ends = np.hstack([actual[:, :8], actual[:, -8:]])  # Sorting every column is slow.
    if len(actual) == 1 or not compare_sorted_columns(expected[:, :1], ends).any():
        return None
    return _assign_rows(compare_sorted_columns(expected, actual))


def _propose_reversed_rows(arrays: AlignedArrays) -> Iterator[Parameters]:
    if _pair_sorted_columns(arrays) is not None:
        yield {}


def _propose_sorted_rows(arrays: AlignedArrays) -> Iterator[Parameters]:
    order = _pair_sorted_columns(arrays) if len(set(arrays.actual.shape)) == 1 else None
    if order is not None:
        yield {"rows": np.argsort(order).tolist()}


def _propose_image_shapes(arrays: AlignedArrays) -> Iterator[Parameters]:
    pixel_count, order = len(arrays.actual), _pair_sorted_columns(arrays)
    if order is None:
        return
    actual = normalize_columns(arrays.actual[:, :1]).ravel()
    expected = normalize_columns(arrays.expected[:, order[:1]])
    heights = np.arange(2, pixel_count // 2 + 1)
    for height in heights[pixel_count % heights == 0].tolist():
        if abs(np.vdot(actual, expected.reshape(height, -1).ravel(order="F"))) > MIN_COSINE:
            yield {"h": height, "w": pixel_count // height}


CONVENTIONS = (
    Convention("signs", "signs", "v * signs", _propose_signs, "components are flipped."),
    Convention(
        "transposed-output",
        "layout",
        "v.T",
        lambda arrays: [{}],
        "there is one component per row, as in scikit-learn's components_.",
    ),
    Convention(
        "divisor-n",
        "scale",
        "v * ((n - 1) / n) ** power",
        _propose_divisors,
        "variances divide by n = {n} on one side and by n - 1 on the other.",
    ),
    Convention(
        "order",
        "columns",
        "v[..., order]",
        _propose_orders,
        "components are not in descending order; eig leaves them ascending or unsorted.",
    ),
    Convention(
        "fraction",
        "scale",
        "v / 100",
        _propose_fraction,
        "the explained variances sum to 1, not to 100.",
        only_for="explained",
    ),
    Convention(
        "subset",
        "columns",
        "v[..., order]",
        _propose_subsets,
        "only components {numbers} were kept.",
    ),
    Convention(
        "flattening",
        "rows",
        "v[np.arange(h * w).reshape(h, w).ravel(order='F')]",
        _propose_image_shapes,
        "images of {h} by {w} pixels were flattened by columns on one side, as MATLAB does, and "
        "by rows on the other, as NumPy does.",
    ),
    Convention(
        "flipped-rows",
        "rows",
        "v[::-1]",
        _propose_reversed_rows,
        "a mistake: the rows of the eigenvectors were reversed. Reverse the columns, with "
        "V[:, ::-1] or fliplr.",
        only_for="coeff",
    ),
    Convention(
        "sorted-rows",
        "rows",
        "v[rows]",
        _propose_sorted_rows,
        "a mistake: the rows of the eigenvectors were sorted. Sort the columns, with V[:, order].",
        only_for="coeff",
    ),
)
CONVENTION_BY_CAUSE = {convention.cause: convention for convention in CONVENTIONS}
