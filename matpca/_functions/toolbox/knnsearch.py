"""MATLAB's ``knnsearch``.

A k-d tree or a matrix product only selects candidates. They are ranked by directly summed squared
differences and then by row, so the result does not depend on the selection method.
"""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.frames import get_column_labels
from matpca._calling.memory import check_memory_limit
from matpca._calling.new_rows import read_new_rows
from matpca._calling.operands import cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._functions.toolbox.arguments import iterate_slices, make_unsupported_error

_validator = OptionValidator("knnsearch")

_EPSILON = 2.0**-52
# A tree pays for its construction only with few columns and many queries.
_MAX_TREE_COLUMN_COUNT, _MIN_TREE_QUERY_COUNT = 10, 100
_BLOCK_ELEMENT_COUNT = 2**21
_MAX_MAGNITUDE = 1e150


@set_public_module
@add_result_methods
class KnnsearchResult(NamedTuple):
    """The outputs of `knnsearch`."""

    Idx: Array
    D: Array


@set_public_module
@bind_matlab_arguments
def knnsearch(
    X: Any,
    Y: Any,
    *pairs: Any,
    K: Any = 1,
    Distance: str = "euclidean",
    NSMethod: str = "kdtree",
    IncludeTies: Any = False,
    nargout: int = 2,
) -> Any:
    """Find the K nearest rows of X to each row of Y. Equal distances are in X's row order.

    Parameters
    ----------
    X : (n, p) array_like
    Y : (m, p) or (p,) array_like
        Both are finite.
    *pairs
        Options as MATLAB's ``'Name', value`` pairs.
    K : int
        From 1 to n.
    Distance : {'euclidean'}
    NSMethod : {'kdtree', 'exhaustive'}
        Has no effect, because both give the same result.
    IncludeTies : {False}
    nargout : int

    Returns
    -------
    Idx : (m, K) int64 array
        Row numbers, **counted from 1** as in MATLAB. Subtract 1 to index with them.
    D : (m, K) array
        The distances, in ascending order.

    Examples
    --------
    >>> from matpca import knnsearch
    >>> knnsearch([[0, 0], [3, 4], [0, 5]], [[0, 0]], K=2).Idx
    array([[1, 2]])
    """
    nargout = _validator.validate_nargout(nargout, 2)
    validate_search_options(_validator, Distance, NSMethod, IncludeTies)
    points = as_local_matrix(X, "X")
    queries = read_query_rows(_validator, Y, "Y", points.shape[1], get_column_labels(X))
    count = _validator.validate_integer("K", K, 1, len(points), f"X has {len(points)} rows")
    indices, distances = find_neighbors(_validator, points, queries, count)
    distances = cast_to_input_precision(distances, points, queries)
    return pack_outputs(KnnsearchResult, nargout, indices + 1, distances)


def validate_search_options(
    validator: OptionValidator, distance: Any, search_method: Any, include_ties: Any
) -> None:
    validator.validate_choice("Distance", distance, ["euclidean"])
    validator.validate_choice("NSMethod", search_method, ("kdtree", "exhaustive"))
    if validator.validate_flag("IncludeTies", include_ties):
        raise make_unsupported_error(validator, "IncludeTies", "omit it")


def read_query_rows(
    validator: OptionValidator, value: Any, name: str, column_count: int, column_labels: Any
) -> Array:
    """Convert ``value`` to a finite in-memory matrix, in the training data's column order."""
    rows, _ = read_new_rows(validator, value, name, column_count, column_labels)
    return as_local_matrix(rows, name)


def find_neighbors(
    validator: OptionValidator, points: Array, queries: Array, count: int
) -> tuple[Array, Array]:
    """Return the 0-based indices and distances of the ``count`` nearest points to each query."""
    check_memory_limit("the neighbours", (len(queries), count), "request fewer", copy_count=4)
    points, queries = (np.ascontiguousarray(array, float) for array in (points, queries))
    if not max(points.max(), -points.min(), queries.max(), -queries.min()) < _MAX_MAGNITUDE:
        raise make_unsupported_error(validator, "a value above 1e150", "rescale the data")
    uses_tree = points.shape[1] <= _MAX_TREE_COLUMN_COUNT and len(queries) >= _MIN_TREE_QUERY_COUNT
    indices, squares = (_search_tree if uses_tree else _search_products)(points, queries, count)
    return indices, np.sqrt(squares)


def _sum_squared_differences(
    points: Array, point_indices: Array, queries: Array, query_indices: Array
) -> Array:
    squares = np.empty(len(point_indices))
    for block in iterate_slices(len(squares), points.shape[1]):
        differences = points.take(point_indices[block], 0) - queries.take(query_indices[block], 0)
        squares[block] = np.square(differences, out=differences).sum(axis=1)
    return squares


def _search_tree(points: Array, queries: Array, count: int) -> tuple[Array, Array]:
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)
    indices, squares = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
    # In the order of their own tree, consecutive queries read the same leaves.
    pending = KDTree(queries, leafsize=64, balanced_tree=False, compact_nodes=False).indices
    candidate_count = count + 1
    while len(pending):
        candidate_count = min(candidate_count, len(points))
        is_tied = np.zeros(len(pending), bool)
        for block in iterate_slices(len(pending), candidate_count, _BLOCK_ELEMENT_COUNT):
            rows = pending[block]
            found = tree.query(queries[rows], candidate_count)[1]
            candidates = np.sort(np.reshape(found, (len(rows), -1)))
            candidate_squares = _sum_squared_differences(
                points, candidates.ravel(), queries, rows.repeat(candidate_count)
            ).reshape(candidates.shape)
            order = candidate_squares.argsort(kind="stable")
            ordered = np.take_along_axis(candidate_squares, order, 1)
            indices[rows] = np.take_along_axis(candidates, order[:, :count], 1)
            squares[rows] = ordered[:, :count]
            # A point that the tree omitted may tie, within the rounding of the tree's own sums.
            is_tied[block] = ordered[:, -1] <= ordered[:, count - 1] * (1 + 1e3 * _EPSILON)
        pending = pending[is_tied & (candidate_count < len(points))]
        candidate_count *= 4
    return indices, squares


class _ProductFilter:
    """Selects the points that may be among a query's nearest, by a product in ``dtype``."""

    def __init__(self, points: Array, queries: Array, dtype: type[np.floating[Any]]) -> None:
        self.center = points.mean(axis=0)
        extent = max(points.max(), queries.max()) - min(points.min(), queries.min())
        self.scale = 1 / max(extent, 1 / _MAX_MAGNITUDE)
        # [−2y, 1]·[x, ‖x‖²] is the squared distance, less ‖y‖².
        self.augmented = np.empty((len(points), points.shape[1] + 1), dtype)
        for block in iterate_slices(*points.shape):
            scaled = (points[block] - self.center) * self.scale
            self.augmented[block, :-1] = scaled
            self.augmented[block, -1] = np.vecdot(scaled, scaled)
        self.max_square = float(self.augmented[:, -1].max())

    def find_candidates(self, queries: Array, count: int) -> tuple[Array, Array]:
        """Return sorted pairs of query and point indices, with every tie of rank ``count``."""
        (point_count, width), dtype = self.augmented.shape, self.augmented.dtype
        scaled = (queries - self.center) * self.scale
        factors = np.column_stack([-2 * scaled, np.ones(len(scaled))]).astype(dtype)
        estimates = factors @ self.augmented.T
        # The minima of disjoint groups give an upper bound on the estimate of that rank.
        group_count = min(max(4 * count, 1024), point_count)
        grouped = estimates[:, : point_count - point_count % group_count]
        minima = grouped.reshape(len(scaled), -1, group_count).min(axis=1)
        # Twice the worst rounding error of a difference of two estimates, with underflow.
        magnitudes = self.max_square + np.vecdot(scaled, scaled)
        rounding = 4 * (width + 4) * (np.finfo(dtype).eps * magnitudes + np.finfo(dtype).tiny)
        bounds = (np.partition(minima, count - 1)[:, count - 1] + rounding).astype(dtype)
        rows, candidates = np.divmod(np.flatnonzero(estimates <= bounds[:, None]), point_count)
        return rows, candidates


def _search_products(points: Array, queries: Array, count: int) -> tuple[Array, Array]:
    product_filter = _ProductFilter(points, queries, np.float32)
    indices, squares = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
    for block in iterate_slices(len(queries), min(len(points), 2**17), _BLOCK_ELEMENT_COUNT):
        block_queries = queries[block]
        rows, candidates = product_filter.find_candidates(block_queries, count)
        is_unselective = len(rows) > len(block_queries) * (2 * count + len(points) / 200)
        if is_unselective and product_filter.augmented.dtype == np.float32:
            product_filter = _ProductFilter(points, queries, np.float64)
            rows, candidates = product_filter.find_candidates(block_queries, count)
        candidate_squares = _sum_squared_differences(points, candidates, block_queries, rows)
        row_starts = np.searchsorted(rows, np.arange(len(block_queries)))
        selected = np.lexsort((candidate_squares, rows))[row_starts[:, None] + np.arange(count)]
        indices[block], squares[block] = candidates[selected], candidate_squares[selected]
    return indices, squares
