"""Calls in MATLAB's documented forms, with values from NumPy and SciPy.

A case maps a call to its expected output, or to a tuple of outputs. A 1-D array is a row.
"""

import itertools
import warnings

import numpy as np
from scipy import cluster, integrate, interpolate, linalg, signal, spatial, special, stats

NAN, INF = np.nan, np.inf
_generator = np.random.default_rng(22)

X = _generator.uniform(1, 9, (6, 4))
Y = _generator.uniform(1, 9, (3, 4))
CUBE = _generator.integers(1, 6, (4, 3, 2)).astype(float)
CUBE[1, 0, 0] = CUBE[2, 2, 1] = NAN
GAPS = np.where([[0, 1, 0, 0], [0] * 4, [0] * 4, [1, 0, 0, 0], [0] * 4, [0] * 4], NAN, X)
PIXELS = np.array([[250, 3, 7], [251, 200, 7], [255, 100, 9], [250, 101, 1]], np.uint8)
S = X.T @ X
V = X[:, 0].copy()
W = X[:, 1].copy()
TIES = np.array([5.0, 1, 5, 3, 1, 9])

VARIABLES = {
    "X": X, "Y": Y, "S": S, "v": V, "w": W, "ties": TIES, "cube": CUBE, "gaps": GAPS,
    "pixels": PIXELS, "singles": X.astype(np.float32), "mask": X > 5,
    "signed": np.array([[-128, -2, 5], [-127, -1, -6]], np.int8),
    "no_rows": np.zeros((0, 3)), "dims12": [1.0, 2.0], "dims13": [1.0, 3.0], "dim2": 2.0,
    "inputs": np.fromiter([X, [1.0, 2.0]], object),
}  # fmt: skip


def to_column(values):
    return np.reshape(values, (-1, 1))


def to_cell(*texts):
    return np.array(texts, object)


def round_half_away(values):
    return np.copysign(np.floor(np.abs(values) + 0.5), values)


def drop_nan(values):
    return values[~np.isnan(values)]


def find_mode(values):
    levels, counts = np.unique(drop_nan(values), return_counts=True)
    return levels[counts.argmax()] if levels.size else NAN


def compute_iqr(values):
    return np.ptp(np.quantile(drop_nan(values), [0.25, 0.75], method="hazen"))


def compute_mad(values, average):
    return average(np.abs(drop_nan(values) - average(drop_nan(values))))


ALL_DATA = "X v cube gaps pixels signed singles mask"
FLOAT_DATA = "X v cube gaps singles"
# A call with its dimension as {}: the statistic of one slice, the data, whether it keeps the class.
REDUCTIONS = {
    "sum(A{})": (np.sum, f"{ALL_DATA} no_rows", False),
    "sum(A{}, 'omitnan')": (np.nansum, ALL_DATA, False),
    "nansum(A{})": (np.nansum, FLOAT_DATA, False),
    "prod(A{})": (np.prod, "X cube pixels no_rows", False),
    "prod(A{}, 'omitnan')": (np.nanprod, "cube gaps", False),
    "mean(A{})": (np.mean, f"{ALL_DATA} no_rows", False),
    "mean(A{}, 'omitnan')": (np.nanmean, ALL_DATA, False),
    "mean(A{}, 'native')": (np.mean, "X pixels signed", True),
    "nanmean(A{})": (np.nanmean, FLOAT_DATA, False),
    "median(A{})": (np.median, f"{FLOAT_DATA} pixels signed no_rows", True),
    "median(A{}, 'omitnan')": (np.nanmedian, FLOAT_DATA, True),
    "nanmedian(A{})": (np.nanmedian, "cube gaps", True),
    "mode(A{})": (find_mode, f"{ALL_DATA} no_rows", True),
    "max(A, []{})": (np.nanmax, ALL_DATA, True),
    "min(A, []{})": (np.nanmin, ALL_DATA, True),
    "max(A, []{}, 'omitnan')": (np.nanmax, "cube gaps", True),
    "min(A, []{}, 'includenan')": (np.min, "cube gaps pixels", True),
    "nanmax(A, []{})": (np.nanmax, "cube gaps", True),
    "nanmin(A, []{})": (np.nanmin, "cube gaps", True),
    "range(A{})": (lambda x: np.ptp(drop_nan(x)), f"{FLOAT_DATA} pixels", True),
    "var(A, 0{})": (lambda x: np.var(x, ddof=1), FLOAT_DATA, False),
    "std(A, 1{})": (np.std, FLOAT_DATA, False),
    "std(A, []{}, 'omitnan')":
        (lambda x: np.nanstd(x, ddof=x.size - np.isnan(x).sum() > 1), FLOAT_DATA, False),
    "nanvar(A, 1{})": (np.nanvar, "cube gaps", False),
    "rms(A{})": (lambda x: np.sqrt(np.mean(x**2)), FLOAT_DATA, False),
    "iqr(A{})": (compute_iqr, FLOAT_DATA, False),
    "mad(A, 0{})": (lambda x: compute_mad(x, np.mean), FLOAT_DATA, False),
    "mad(A, 1{})": (lambda x: compute_mad(x, np.median), FLOAT_DATA, False),
    "geomean(A{})": (stats.gmean, FLOAT_DATA, False),
    "harmmean(A{})": (stats.hmean, FLOAT_DATA, False),
    "moment(A, 3{})": (lambda x: stats.moment(x, 3), "X cube gaps", False),
    "skewness(A, 1{})": (lambda x: stats.skew(drop_nan(x)), "X gaps", False),
    "skewness(A, 0{})": (lambda x: stats.skew(drop_nan(x), bias=False), "X gaps", False),
    "kurtosis(A, 1{})": (lambda x: stats.kurtosis(drop_nan(x), fisher=False), "X gaps", False),
    "kurtosis(A, 0{})": (lambda x: stats.kurtosis(x, fisher=False, bias=False), "X", False),
    "any(A{})": (np.any, "mask pixels no_rows", False),
    "all(A{})": (np.all, "mask cube no_rows", False),
}  # fmt: skip
AXES_BY_ARGUMENT = {
    "": None, ", 2": (1,), ", dim2": (1,), ", [1 2]": (0, 1), ", dims13": (0, 2),
    ", 'all'": (0, 1, 2),
}  # fmt: skip


def reduce_slices(statistic, array, axes, keeps_class):
    values = np.atleast_2d(array).astype(float)
    axes = axes or (next(axis for axis, length in enumerate(values.shape) if length != 1),)
    values = values.reshape((*values.shape, 1)[:3])
    shape = [1 if axis in axes else length for axis, length in enumerate(values.shape)]
    slices = (
        values[tuple(slice(None) if axis in axes else k for axis, k in enumerate(index))].ravel()
        for index in np.ndindex(*shape)
    )
    with warnings.catch_warnings(action="ignore"):
        result = np.reshape([statistic(x) for x in slices], shape[: 2 + (shape[2] != 1)])
    if statistic in (np.any, np.all):
        return result.astype(bool)
    if keeps_class and array.dtype.kind != "f":
        return round_half_away(result).astype(array.dtype)
    return result.astype(np.float32) if array.dtype == np.float32 else result


def make_reduction_cases():
    for template, (statistic, names, keeps_class) in REDUCTIONS.items():
        for name, (argument, axes) in itertools.product(names.split(), AXES_BY_ARGUMENT.items()):
            if name == "v" and axes == (0, 2):
                continue  # The statistics of one value are listed separately.
            call = template.format(argument).replace("(A", f"({name}").replace(", [])", ")")
            yield call, reduce_slices(statistic, VARIABLES[name], axes, keeps_class)


def number_tree(tree):
    return np.c_[np.sort(tree[:, :2]) + 1, tree[:, 2]]


def make_distance_cases():
    scipy_names = {"squaredeuclidean": "sqeuclidean", "chebychev": "chebyshev"}
    metrics = "euclidean squaredeuclidean cityblock chebychev cosine correlation hamming"
    parameters = {
        "seuclidean": {"V": X.var(0, ddof=1)},
        "mahalanobis": {"VI": linalg.inv(np.cov(X.T))},
    }
    for metric in [*metrics.split(), *parameters]:
        options = {"metric": scipy_names.get(metric, metric), **parameters.get(metric, {})}
        yield f"pdist(X, '{metric}')", spatial.distance.pdist(X, **options)
        yield f"pdist2(X, Y, '{metric}')", spatial.distance.cdist(X, Y, **options)
    for method in ("single", "complete", "average", "weighted", "ward"):
        tree = cluster.hierarchy.linkage(X, method)
        yield f"linkage(pdist(X), '{method}')", number_tree(tree)


def make_distribution_cases():
    distributions = {
        "norm{}({}, 1, 2)": stats.norm(1, 2),
        "t{}({}, 5)": stats.t(5),
        "chi2{}({}, 3)": stats.chi2(3),
        "f{}({}, 3, 11)": stats.f(3, 11),
        "beta{}({}, 2, 5)": stats.beta(2, 5),
        "gam{}({}, 2, 3)": stats.gamma(2, scale=3),
    }
    points = [0.01, 0.5, 0.95, NAN]
    for template, distribution in distributions.items():
        text = "[0.01 0.5 0.95 NaN]"
        yield template.format("pdf", text), distribution.pdf(points)
        yield template.format("cdf", text), distribution.cdf(points)
        yield template.format("inv", text), distribution.ppf(points)
        yield template.format("cdf", "0.9")[:-1] + ", 'upper')", distribution.sf(0.9)


def make_elementwise_cases():
    functions = {
        "abs": np.abs, "sign": np.sign, "floor": np.floor, "ceil": np.ceil, "fix": np.trunc,
        "round": round_half_away, "exp": np.exp, "sin": np.sin, "cos": np.cos, "tan": np.tan,
        "atan": np.arctan, "tanh": np.tanh, "erf": special.erf, "erfc": special.erfc,
        "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite, "deg2rad": np.deg2rad,
        "rad2deg": np.rad2deg, "sqrt": np.emath.sqrt, "log": np.emath.log, "log2": np.emath.log2,
        "log10": np.emath.log10, "real": np.real, "imag": np.imag, "conj": np.conj,
    }  # fmt: skip
    points = np.array([-2.5, -0.5, 0.5, 1.5, 2.5, 7])
    for name, function in functions.items():
        yield f"{name}([-2.5 -0.5 0.5 1.5 2.5 7])", function(points)


def compute_classical_scaling():
    centered = X - X.mean(0)
    left, singular_values, _ = linalg.svd(centered, full_matrices=False)
    points = left * singular_values
    return points * np.sign(points[np.abs(points).argmax(0), range(4)])


DESIGN = np.c_[np.ones(6), X[:, 1:3]]
QUERIES = [0.5, 1.5, 3, 5.25, 7]
QUERY_TEXT = "[0.5 1.5 3 5.25 7]"
GRID = np.arange(1.0, 7)

OTHER_CASES = {
    # Empty, scalar and non-finite data
    "sum([])": 0.0, "prod([])": 1.0, "mean([])": NAN, "median([])": NAN, "mode([])": NAN,
    "std([])": NAN, "var(no_rows)": [NAN] * 3, "cov([])": NAN, "max([])": np.zeros((0, 0)),
    "sum([], dim2 - 1)": np.zeros((1, 0)), "mean([], 2)": np.zeros((0, 1)), "any([])": False,
    "all([])": True, "any([], 1)": np.zeros((1, 0), bool), "std(3)": 0.0, "cov(3)": 0.0,
    "var(v, 0, 1)": np.zeros(6), "std([1 Inf])": NAN, "median([1 Inf Inf])": INF,
    "median([1 Inf])": INF, "median([-Inf Inf])": NAN, "median([true false])": True,
    "mean('ac')": 98.0, "max([NaN NaN])": (NAN, 1.0), "any([NaN 0])": False,
    "any([NaN 0; 0 0], 2)": to_column([False, False]), "any([NaN 0; 0 0])": [False, False],
    # Classes
    "sum(pixels, 'native')": np.uint8([255, 255, 24]),
    "sum(singles, 'double')": X.astype(np.float32).sum(0, float),
    "cumsum(uint8([200 100 3]))": np.uint8([200, 255, 255]),
    "cumsum(int8([100 100 -50]))": np.int8([100, 127, 77]),
    "cumprod(int8([20 10 -1]))": np.int8([20, 127, -127]), "cumsum([true true])": [1.0, 2],
    "diff(uint8([5 3 9]))": np.uint8([0, 6]), "uint8([-1 2.5 300 NaN])": np.uint8([0, 3, 255, 0]),
    "int32(7) / int32(2)": np.int32(4), "idivide(int32(-7), int32(2))": np.int32(-3),
    "max(int8([1 5]), 2.6)": np.int8([3, 5]), "abs(int8(-128))": np.int8(127),
    "double(single(0.5))": 0.5, "logical([2 0])": [True, False], "im2double(uint8(51))": 0.2,
    "full(mean(sparse(X)))": X.mean(0), "full(sum(sparse(X), 'all'))": X.sum(),
    "full(std(sparse(X)))": X.std(0, ddof=1), "var([1i 2])": 2.5,
    # Extra outputs and ties
    "max(ties(1:5))": (5.0, 1.0), "min(ties)": (1.0, 2.0), "max([1 7; 7 2], [], 'all')": (7.0, 2.0),
    "max([1 7; 3 2], [], 'all', 'linear')": (7.0, 3.0),
    "max([1 NaN 3], [], 'includenan')": (NAN, 2.0), "max([1 NaN], [0 2])": [1.0, 2],
    "max([1 NaN], [0 2], 'includenan')": [1, NAN], "mode(ties)": (1.0, 2.0),
    "bounds(gaps)": (np.nanmin(GAPS, 0), np.nanmax(GAPS, 0)),
    "maxk([ties NaN], 3)": ([9.0, 5, 5], [6.0, 1, 3]), "mink(X, 2)": np.sort(X, 0)[:2],
    "sort(ties, 'descend')": ([9.0, 5, 5, 3, 1, 1], [6.0, 1, 3, 4, 2, 5]),
    "sort([2 NaN 1])": ([1, 2, NAN], [3.0, 1, 2]), "sort([2 NaN 1], 'descend')": [NAN, 2, 1],
    "sort(cube, dim2)": np.sort(CUBE, 1), "sort({'b', 'B', 'a'})": to_cell("B", "a", "b"),
    "sortrows([2 1; 1 9; 2 0])": ([[1.0, 9], [2, 0], [2, 1]], to_column([2.0, 3, 1])),
    "sortrows([2 1; NaN 9; 2 0; 3 3], -1)": [[NAN, 9], [3, 3], [2, 1], [2, 0]],
    "sortrows(uint8([2 1; 9 2; 5 3]), 1, 'descend')": np.uint8([[9, 2], [5, 3], [2, 1]]),
    "sortrows([1 1; 1 2; 0 5], [1 2], {'ascend', 'descend'})": [[0.0, 5], [1, 2], [1, 1]],
    "sortrows({'b', 'x'; 'a', 'y'}, -2)": np.array([to_cell("a", "y"), to_cell("b", "x")]),
    "find(ties == 5)": [1.0, 3], "find(ties, 2, 'last')": [5.0, 6],
    "find([0 2; 3 0])": (to_column([2.0, 1]), to_column([1.0, 2]), to_column([3.0, 2])),
    "issorted([1 1 2])": True, "nnz([NaN 0 1])": 2.0,
    # Sets
    "unique(ties)": ([1.0, 3, 5, 9], to_column([2.0, 4, 1, 6]), to_column([3.0, 1, 3, 2, 1, 4])),
    "unique(ties, 'stable')":
        ([5.0, 1, 3, 9], to_column([1.0, 2, 4, 6]), to_column([1.0, 2, 1, 3, 2, 4])),
    "unique(ties, 'last')": ([1.0, 3, 5, 9], to_column([5.0, 4, 3, 6])),
    "unique([NaN 1; NaN 1])": to_column([1, NAN, NAN]),
    "unique(pixels)": to_column(np.unique(PIXELS)),
    "unique([2 1; 1 1; 2 1], 'rows')":
        ([[1.0, 1], [2, 1]], to_column([2.0, 1]), to_column([2.0, 1, 2])),
    "unique({'b', 'a', 'b'})": (to_cell("a", "b"), to_column([2.0, 1]), to_column([2.0, 1, 2])),
    "unique(7)": (7.0, 1.0, 1.0), "unique([7 7])": (7.0, 1.0, to_column([1.0, 1])),
    "numel(unique([]))": 0.0, "numel(unique({}))": 0.0, "double(unique('bab'))": [97.0, 98],
    "ismember([5 2; 1 NaN], [ties NaN])": ([[True, False], [True, False]], [[1.0, 0], [2, 0]]),
    "ismember('b', {'a', 'b', 'b'})": (True, 2.0), "ismember({'a', ''}, '')": [False, True],
    "ismember('ab', 'b')": [False, True], "ismember(3, [])": (False, 0.0),
    "ismember('a', {})": False, "ismember(2.5, uint8([2 3]))": (False, 0.0),
    "ismember([1 2; 3 4], [3 4; 3 4], 'rows')": (to_column([False, True]), to_column([0.0, 1])),
    "intersect(ties, [9 5 5])": ([5.0, 9], to_column([1.0, 6]), to_column([2.0, 1])),
    "intersect(ties, [1; 5], 'stable')": to_column([5.0, 1]),
    "intersect(1:2, 3:4)": np.zeros((1, 0)),
    "union([3 1 3], [2 1 2])": ([1.0, 2, 3], to_column([2.0, 1]), 1.0),
    "setdiff(ties, [3; 9])": ([1.0, 5], to_column([2.0, 1])), "setdiff(1:3, [])": [1.0, 2, 3],
    "setdiff(4, 4)": np.zeros((1, 0)), "setdiff({'b', 'a'}, 'a')": to_cell("b"),
    "setdiff([1 2; 3 4], [1 2], 'rows')": [3.0, 4],
    "setxor([5 1 5], [1 7])": ([5.0, 7], 1.0, 2.0),
    # Running statistics and differences
    "cumsum(gaps, dim2)": np.cumsum(GAPS, 1), "cumsum(cube, 3, 'omitnan')": np.nancumsum(CUBE, 2),
    "cumsum(v, 'reverse')": np.cumsum(V[::-1])[::-1], "cumprod(X)": np.cumprod(X, 0),
    "cummax([1 NaN 3 2])": [1.0, 1, 3, 3], "cummin([3 NaN 1], 'includenan')": [3, NAN, NAN],
    "diff(X, 2)": np.diff(X, 2, 0), "diff(cube, 1, 3)": CUBE[..., 1] - CUBE[..., 0],
    "diff([1 2; 4 8], 2)": 3.0, "diff(v, [], 1)": np.zeros((0, 6)), "gradient(v)": np.gradient(V),
    "gradient(X, 2)": tuple(np.gradient(X, 2)[::-1]), "trapz(v, w)": np.trapezoid(W, V),
    "trapz(X)": np.trapezoid(X, axis=0),
    "cumtrapz(v)": integrate.cumulative_trapezoid(V, initial=0),
    # Rounding
    "round([1.2345 -1.5 Inf NaN], 2)": [1.23, -1.5, INF, NAN], "round(1250, -2)": 1300.0,
    "round([0 0.012345 9876], 2, 'significant')": [0, 0.012, 9900], "round(1e307, 5)": 1e307,
    "mod([-5 5 5], [3 -3 0])": [1.0, -1, 5], "rem([-5 5], [3 0])": [-2, NAN],
    "nthroot(-27, 3)": -3.0, "power(2, [1 -1])": [2, 0.5], "hypot(3, 4)": 5.0,
    "atan2(-1, -1)": -0.75 * np.pi, "acosd(0.5)": 60.0, "gamma(4.5)": special.gamma(4.5),
    "gammaln(9.5)": special.gammaln(9.5), "erfinv(0.3)": special.erfinv(0.3), "factorial(5)": 120.0,
    "nchoosek(1:3, 2)": [[1.0, 2], [1, 3], [2, 3]], "eps(single(1))": np.float32(2**-23),
    # Construction and rearrangement
    "linspace(0, 1, 5)": np.linspace(0, 1, 5), "linspace(0, 1, 1)": 1.0,
    "logspace(0, 2, 3)": [1.0, 10, 100],
    "zeros(2, -1)": np.zeros((2, 0)), "ones(2, 'like', singles)": np.ones((2, 2), np.float32),
    "eye(2, 3)": np.eye(2, 3), "nan(1, 2)": [NAN, NAN], "repmat(v, 2, 2)": np.tile(V, (2, 2)),
    "repelem([1 2], 2)": [1.0, 1, 2, 2], "reshape(X, [], 3)": X.reshape((-1, 3), order="F"),
    "permute(cube, [3 1 2])": CUBE.transpose(2, 0, 1), "squeeze(cube(1, :, :))": CUBE[0],
    "cat(3, X, X)": np.dstack([X, X]), "flipud(cube)": CUBE[::-1], "fliplr(X)": X[:, ::-1],
    "flip(v)": V[::-1], "rot90(X)": np.rot90(X), "circshift(v, 2)": np.roll(V, 2),
    "circshift(X, [1 -1])": np.roll(X, (1, -1), (0, 1)), "diag(v, 1)": np.diag(V, 1),
    "diag(X)": to_column(np.diag(X)), "triu(X, 1)": np.triu(X, 1), "tril(X)": np.tril(X),
    "blkdiag(Y, 2)": linalg.block_diag(Y, 2), "kron(Y, [1 2])": np.kron(Y, [1, 2]),
    "toeplitz(v)": linalg.toeplitz(V), "hankel(1:3, 3:5)": linalg.hankel([1.0, 2, 3], [3, 4, 5]),
    "meshgrid(1:3, 1:2)": np.meshgrid([1.0, 2, 3], [1.0, 2]),
    "ndgrid(1:3, 1:2)": np.meshgrid([1.0, 2, 3], [1.0, 2], indexing="ij"),
    "size(cube)": (4.0, 6.0), "size(cube, [1 3])": [4.0, 2], "numel(cube)": 24.0,
    "ndims(cube)": 3.0,
    "length(no_rows)": 0.0, "sub2ind([4 3], 2, 3)": 10.0, "ind2sub([4 3], 10)": (2.0, 3.0),
    "bsxfun(@minus, X, mean(X))": X - X.mean(0), "cell2mat({1 2; 3 4})": [[1.0, 2], [3, 4]],
    "accumarray([1; 1; 3], [2; 4; 6])": to_column([6.0, 0, 6]),
    "accumarray([1; 1], uint8([250; 252]), [], @median)": np.uint8(251),
    "cellfun(@sum, {X}, {dims12})": X.sum(), "feval(@max, X, [], 'all')": X.max(),
    "arrayfun(@(k) sum(X(:, k), dims12), 1:2)": X[:, :2].sum(0), "sum(inputs{:})": X.sum(),
    "eval('sum(X, dims12)')": X.sum(), "feval('sum', X, dims12)": X.sum(),
    # Linear algebra
    "inv(S)": linalg.inv(S), "pinv(X)": linalg.pinv(X), "det(S)": linalg.det(S),
    "trace(S)": np.trace(S),
    "rank([X, X])": 4.0, "cond(X)": np.linalg.cond(X), "chol(S)": linalg.cholesky(S),
    "chol([1 2; 2 1])": (1.0, 2.0), "qr(X, 0)": linalg.qr(X, mode="economic"),
    "lu(S)": linalg.lu(S, permute_l=True), "sqrtm(S)": linalg.sqrtm(S),
    "expm(S / 99)": linalg.expm(S / 99),
    "S ^ -0.5": linalg.fractional_matrix_power(S, -0.5), "norm(X)": linalg.norm(X, 2),
    "norm(X, 'fro')": linalg.norm(X), "norm(X, 1)": linalg.norm(X, 1), "norm(v, Inf)": V.max(),
    "norm(v, 1)": V.sum(), "vecnorm(X, 2, 2)": to_column(linalg.norm(X, axis=1)),
    "normc(X)": X / linalg.norm(X, axis=0), "normr(X)": X / to_column(linalg.norm(X, axis=1)),
    "dot(X, X)": (X * X).sum(0), "dot(v, w')": V @ W,
    "cross(v(1:3), w(1:3))": np.cross(V[:3], W[:3]),
    "subspace(X(:, 1:2), X(:, 3:4))": linalg.subspace_angles(X[:, :2], X[:, 2:]).max(),
    "eig(S)": to_column(linalg.eigvalsh(S)), "svd(X)": to_column(linalg.svdvals(X)),
    "eigs(S, 2)": to_column(linalg.eigvalsh(S)[:1:-1]),
    "svds(X, 2)": to_column(linalg.svdvals(X)[:2]),
    "eig([])": np.zeros((0, 0)), "size(orth(X))": [6.0, 4], "size(null(Y))": [4.0, 1],
    "S \\ Y'": linalg.solve(S, Y.T), "Y / S": linalg.solve(S, Y.T).T,
    "X(:, 2:4) \\ v'": to_column(linalg.lstsq(X[:, 1:], V)[0]),
    "[1 2 0; 0 4 3] \\ [8; 18]": to_column([0, 4, 2 / 3]),
    "[1 2; 2 4; 3 6] \\ [2; 4; 6]": to_column([0.0, 1]), "[8 18] / [1 0; 2 4; 0 3]": [0, 4, 2 / 3],
    "mldivide([1 2], 4)": to_column([0.0, 2]),
    "[1 1e20; 2 1e20] \\ [2; 3]": to_column([1, 1e-20]),
    # Statistics
    "cov(X)": np.cov(X.T), "cov(X, 1)": np.cov(X.T, bias=True), "cov(v)": V.var(ddof=1),
    "cov([1 2], [2i 3])": np.cov([1, 2], [2j, 3]).conj(),
    "cov(v, w)": np.cov(V, W), "cov(gaps)": np.cov(GAPS.T),
    "cov(singles)": np.cov(X.T).astype(np.float32),
    "cov(gaps, 'omitrows')": np.cov(X[[1, 2, 4, 5]].T), "var(v, w)": np.cov(V, aweights=W, ddof=0),
    "std(X)": (X.std(0, ddof=1), X.mean(0)), "corrcoef(X)": np.corrcoef(X.T),
    "corr(X, 'type', 'Spearman')": stats.spearmanr(X).statistic,
    "zscore(X)": stats.zscore(X, ddof=1),
    "zscore([1 1; Inf 3])": [[NAN, -(0.5**0.5)], [NAN, 0.5**0.5]],
    "normalize(X, 'range')": (X - X.min(0)) / np.ptp(X, 0), "rescale(v)": (V - V.min()) / np.ptp(V),
    "prctile(gaps, 30)": np.nanpercentile(GAPS, 30, 0, method="hazen"),
    "quantile(v, [0.1 0.6])": np.quantile(V, [0.1, 0.6], method="hazen"),
    "trimmean(X, 40)": np.sort(X, 0)[1:-1].mean(0), "tiedrank(ties)": stats.rankdata(TIES),
    "tiedrank([ties; ties]')": np.c_[stats.rankdata(TIES), stats.rankdata(TIES)],
    "histc(ties, [1 3 5])": ([2.0, 1, 2], [3.0, 1, 3, 2, 1, 0]),
    "hist(1:5, 2)": ([3.0, 2], [2.0, 4]),
    "hist(ties, [1 5 9])": [3.0, 2, 1],
    "tabulate([1 3 3 3])": [[1.0, 1, 25], [2, 0, 0], [3, 3, 75]],
    "confusionmat([1 2 2], [1 1 2])": [[1.0, 0], [1, 1]],
    "grp2idx([7 3 7])": to_column([2.0, 1, 2]),
    "grp2idx({'b'; 'a'; 'b'})": to_column([1.0, 2, 1]),
    "crosstab([1 2 2], [1 1 2])": [[1.0, 0], [1, 1]],
    "grpstats(X, [1 1 1 2 2 2]')": np.array([X[:3].mean(0), X[3:].mean(0)]),
    "rmmissing(gaps)": X[[1, 2, 4, 5]], "ismissing(gaps)": np.isnan(GAPS),
    "fillmissing([1 NaN 3 NaN], 'linear')": [1.0, 2, 3, 4],
    "fillmissing([NaN 1], 'constant', 0)": [0.0, 1],
    "fillmissing([1 NaN 3], 'previous')": [1.0, 1, 3],
    "squareform(pdist(X))": spatial.distance.cdist(X, X),
    "pdist(X, 'minkowski', 3)": spatial.distance.pdist(X, "minkowski", p=3),
    "pdist2(Y + 1e6, X + 1e6)": spatial.distance.cdist(Y + 1e6, X + 1e6),
    "cmdscale(pdist(X))": compute_classical_scaling(),
    "mahal(Y, X)":
        to_column(spatial.distance.cdist(Y, [X.mean(0)], "mahalanobis",
         VI=linalg.inv(np.cov(X.T))) ** 2),
    "mvnpdf(Y, mean(X), cov(X))":
        to_column(stats.multivariate_normal(X.mean(0), np.cov(X.T)).pdf(Y)),
    "regress(v', [ones(6, 1), X(:, 2:3)])": to_column(linalg.lstsq(DESIGN, V)[0]),
    "regress(v', [ones(6, 1), gaps(:, 2:3)])": to_column(linalg.lstsq(DESIGN[1:], V[1:])[0]),
    "ttest(v, 2)": (float(stats.ttest_1samp(V, 2).pvalue < 0.05), stats.ttest_1samp(V, 2).pvalue),
    "ttest2(v, w)": (float(stats.ttest_ind(V, W).pvalue < 0.05), stats.ttest_ind(V, W).pvalue),
    "ismember(2.5, uint8(1:3))": False, "cmdscale(pdist(X), 2)": compute_classical_scaling()[:, :2],
    "grpstats(X, [2 2 2 1 1 1]')": np.array([X[3:].mean(0), X[:3].mean(0)]),
    "confusionmat([2 1 2], [1 1 2])": [[1.0, 0], [1, 1]], "trimmean(1:10, 10)": 5.5,
    "linkage(X, 'ward')": number_tree(cluster.hierarchy.linkage(X, "ward")),
    "linkage(X)": number_tree(cluster.hierarchy.linkage(X)),
    "linkage(pdist(X), 'centroid')": number_tree(cluster.hierarchy.linkage(X, "centroid")),
    "linkage(X, 'average', 'cosine')":
        number_tree(cluster.hierarchy.linkage(X, "average", "cosine")),
    "cophenet(linkage(X), pdist(X))":
        cluster.hierarchy.cophenet(cluster.hierarchy.linkage(X), spatial.distance.pdist(X))[0],
    "anova1(X, [], 'off')": stats.f_oneway(*X.T).pvalue,
    "ranksum(v, w)": stats.mannwhitneyu(V, W).pvalue,
    "ttest2(X, Y, 'Vartype', 'unequal')":
        (1.0 * (stats.ttest_ind(X, Y, equal_var=False).pvalue < 0.05),
         stats.ttest_ind(X, Y, equal_var=False).pvalue),
    "histc(X, [1 5 9])": np.array([(X < 5).sum(0), (X >= 5).sum(0), [0] * 4], float),
    "hist(ties)": np.histogram(-TIES, 10)[0][::-1].astype(float),
    "movmedian(v, 3)": [np.median(V[max(k - 1, 0) : k + 2]) for k in range(6)],
    "movsum(v, 3)": np.convolve(V, [1, 1, 1], "same"),
    "movstd(v, 3)": [np.std(V[max(k - 1, 0) : k + 2], ddof=1) for k in range(6)],
    "movmax(v, 4)": [np.max(V[max(k - 2, 0) : k + 2]) for k in range(6)],
    "fillmissing(gaps, 'nearest')": np.where(np.isnan(GAPS), X[[1, 1, 2, 4, 4, 5]], X),
    "rmmissing([1 NaN 3])": [1.0, 3], "vecnorm(cube)": np.sqrt((CUBE**2).sum(0, keepdims=True)),
    "interp2(X, 1.5, 2)": X[1, :2].mean(), "nanstd(gaps)": np.nanstd(GAPS, 0, ddof=1),
    # Fitting and signals
    "polyfit(1:6, v, 2)": np.polyfit(GRID, V, 2), "polyval([1 2 3], X)": np.polyval([1, 2, 3], X),
    "roots([1 -3 2])": to_column([2.0, 1]), "poly([1 2])": [1.0, -3, 2],
    f"interp1(1:6, v, {QUERY_TEXT})": np.interp(QUERIES, GRID, V, NAN, NAN),
    f"interp1(v, {QUERY_TEXT}, 'linear', 0)": np.interp(QUERIES, GRID, V, 0, 0),
    f"interp1(1:6, X, {QUERY_TEXT}, 'linear', 'extrap')":
        interpolate.make_interp_spline(GRID, X, 1)(QUERIES),
    f"interp1(6:-1:1, flip(v), {QUERY_TEXT}, 'spline')": interpolate.CubicSpline(GRID, V)(QUERIES),
    f"interp1(1:6, v, {QUERY_TEXT}, 'pchip')": interpolate.PchipInterpolator(GRID, V)(QUERIES),
    f"interp1(1:6, v, {QUERY_TEXT}, 'nearest')": [NAN, V[1], V[2], V[4], NAN],
    f"interp1(1:6, v, {QUERY_TEXT}, 'previous')": [NAN, V[0], V[2], V[4], NAN],
    "interp1(1:3, [1 2 NaN], [2 2.5])": [2, NAN],
    "spline(1:6, v, 2.5)": interpolate.CubicSpline(GRID, V)(2.5),
    "conv(v, [1 2 3])": np.convolve(V, [1, 2, 3]),
    "conv(v, [1 2], 'same')": np.convolve(V, [1, 2])[1:],
    "conv2(X, ones(2), 'valid')": signal.convolve2d(X, np.ones((2, 2)), "valid"),
    "filter([1 2], [1 0.5], X)": signal.lfilter([1, 2], [1, 0.5], X, axis=0),
    "fft(X)": np.fft.fft(X, axis=0), "ifft(fft(v, 8))": np.r_[V, 0, 0], "fft2(X)": np.fft.fft2(X),
    "fftshift(1:5)": np.fft.fftshift(np.arange(1.0, 6)), "detrend(X)": signal.detrend(X, axis=0),
    "hamming(5)": to_column(np.hamming(5)), "str2double({'1e3', 'a'})": [1000, NAN],
}  # fmt: skip

CASES = dict(
    itertools.chain(
        make_reduction_cases(),
        make_distance_cases(),
        make_distribution_cases(),
        make_elementwise_cases(),
        OTHER_CASES.items(),
    )
)

# Valid MATLAB to which Octave gives another meaning, or none, with the function that is named.
UNSUPPORTED_CALLS = {
    "r = median(X, 'Weights', X)": "median",
    "[r, f, c] = mode(X)": "mode",
    "[r, k] = max(cube, [], dims12)": "max",
    "r = max(X, [], 'ComparisonMethod', 'abs')": "max",
    "r = sort(v, 'MissingPlacement', 'first')": "sort",
    "r = round(2.5, 'TieBreaker', 'even')": "round",
    "r = unique(v, 'legacy')": "unique",
    "r = interp1(1:6, v, 2.5, 'cubic')": "interp1",
    "r = interp1(1:6, v, 9, 'previous', 'extrap')": "interp1",
    "r = pdist(X, 'spearman')": "pdist",
    "[r, k] = pdist2(X, Y, 'euclidean', 'Smallest', 1)": "pdist2",
    "r = polyfit([1 2], [3 4], 2)": "polyfit",
    "r = regress(v', [X, X])": "regress",
    "r = cov([1 Inf], [2 3])": "cov",
    "r = std([1 Inf], 0, 'omitnan')": "std",
    "[r, d] = eig(X(1:4, :), 'nobalance')": "eig",
    "r = [1 2; 2 4] \\ [1; 2]": "singular",
    "r = linspace(0, 1, 3, 4)": "linspace",
}
