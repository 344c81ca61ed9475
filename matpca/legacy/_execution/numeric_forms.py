"""The numeric functions in which Octave differs from MATLAB, and the forms that are implemented.

A form is a regular expression over the arguments of a call. Its terms are the argument types below
and quoted options. ``matpca_call_stand_in`` encodes each argument as a class letter and a shape
letter, and a call that matches no form fails as unsupported.
"""

import re
from typing import NamedTuple

from matpca.legacy._syntax import quote_char_literal

# Classes: real floating point, complex (z), integer, logical, text, cell of text, other cell (k).
# Shapes: 0×0 (e), scalar, vector, matrix, N-d. A text row is followed by a colon and its content.
_PATTERN_BY_TYPE = {
    "array": r"[fzilt]\S+",
    "numeric": "[fzil].",
    "real_numeric": "[fil].",
    "float": "f.",
    "float_matrix": "f[esvm]",
    "float_vector": "f[sv]",
    "text": r"[tc]\S+",
    "cell": "[ck].",
    "scalar": "[fil]s",
    "vector": "[fi][sv]",
    "empty": "fe",
    "dim": "[fi]s",
}
_FORM_BY_ALIAS = {
    "dims": "(vector | 'all')",
    "nanflag": "('omitnan' | 'includenan' | 'omitmissing' | 'includemissing')",
    "outtype": "('default' | 'double' | 'native')",
    "direction": "('forward' | 'reverse')",
    "order": "('ascend' | 'descend')",
    "setorder": "('rows' | 'sorted' | 'stable')",
    "occurrence": "('first' | 'last')",
    "metric": "('euclidean' | 'squaredeuclidean' | 'cityblock' | 'chebychev' | 'cosine' | "
    "'correlation' | 'hamming' | 'seuclidean' | 'mahalanobis' | 'minkowski' scalar?)",
}
_TERM = re.compile(r"'(\w+)'|([a-z_]+)|\s+")


class StandIn(NamedTuple):
    """One function: its forms, and the Octave function that computes them from name and inputs."""

    implementation: str
    forms: str
    max_output_count: int = 1
    # Whether calls from Octave's library use it too: they may be callbacks, as in accumarray.
    serves_library: bool = False


def _make_reduction(forms: str, max_output_count: int = 1) -> StandIn:
    return StandIn("matpca_reduce", forms, max_output_count, serves_library=True)


_EXTREMUM = _make_reduction(
    "numeric numeric nanflag? | array (empty dims? nanflag?)? | "
    "array empty 'all' nanflag? 'linear'",
    2,
)
_TOTAL = _make_reduction("array dims? (outtype | nanflag)*")
_RUNNING_TOTAL = _make_reduction("numeric dim? (direction | nanflag)*")
_SHAPE_STATISTIC = _make_reduction("float ((scalar | empty) dims?)?")
_TWO_SETS = "(array array | (text | empty) (text | empty))"
_SET_OPERATION = f"{_TWO_SETS} setorder*"

# Built-in functions, for which a shim would slow every call. The translator redirects each call
# to ``matpca_<name>``, unless its syntax shows that Octave gives MATLAB's value.
BUILTIN_STAND_INS = {
    **dict.fromkeys(("all", "any"), _make_reduction("array dims?")),
    **dict.fromkeys(("cummax", "cummin", "cumprod", "cumsum"), _RUNNING_TOTAL),
    **dict.fromkeys(("max", "min"), _EXTREMUM),
    **dict.fromkeys(("prod", "sum"), _TOTAL),
    "diff": StandIn("matpca_take_differences", "array ((scalar | empty) dim?)?"),
    "round": StandIn("matpca_round_digits", "array | float scalar ('decimals' | 'significant')?"),
    "sort": StandIn("matpca_call_builtin", "(array | text) dim? order?", 2),
}
# Octave converts integers to double in these, where MATLAB keeps the class and saturates.
INTEGER_METHODS = ("cumprod", "cumsum")

LIBRARY_STAND_INS = {
    "bounds": _make_reduction("real_numeric dims? nanflag?", 2),
    "iqr": _make_reduction("float dims?"),
    "kurtosis": _SHAPE_STATISTIC,
    "mad": _SHAPE_STATISTIC,
    "mean": _TOTAL,
    "median": _make_reduction("real_numeric dims? nanflag?"),
    "mode": _make_reduction("real_numeric dims?", 2),
    "moment": StandIn("matpca_reduce", "float scalar dims?"),
    "range": _make_reduction("real_numeric dims?"),
    "rms": _make_reduction("numeric dims? nanflag?"),
    "skewness": _SHAPE_STATISTIC,
    "tiedrank": StandIn("matpca_reduce", "float"),
    "trimmean": _make_reduction("float scalar ('round' | 'floor')? dims?"),
    **dict.fromkeys(("geomean", "harmmean"), _make_reduction("float dims? nanflag?")),
    **dict.fromkeys(("maxk", "mink"), _make_reduction("real_numeric scalar dim?", 2)),
    **dict.fromkeys(("nanmax", "nanmin"), _EXTREMUM),
    **dict.fromkeys(("nanmean", "nanmedian", "nansum"), _make_reduction("real_numeric dims?")),
    "intersect": StandIn("matpca_apply_set_function", _SET_OPERATION, 3),
    "ismember": StandIn("matpca_apply_set_function", f"{_TWO_SETS} 'rows'?", 2),
    "setdiff": StandIn("matpca_apply_set_function", _SET_OPERATION, 2),
    "setxor": StandIn("matpca_apply_set_function", _SET_OPERATION, 3),
    "union": StandIn("matpca_apply_set_function", _SET_OPERATION, 3),
    "unique": StandIn("matpca_apply_set_function", "(array | text) (setorder | occurrence)*", 3),
    "sortrows": StandIn("matpca_sort_rows", "(array | cell) vector? (order | cell)?", 2),
    "interp1": StandIn(
        "matpca_interpolate",
        "float_vector? float float (('linear' | 'nearest' | 'next' | 'previous' | 'pchip' | "
        "'spline') ('extrap' | scalar)?)?",
    ),
    "pdist": StandIn("matpca_compute_distances", "float_matrix metric?"),
    "pdist2": StandIn("matpca_compute_distances", "float_matrix float_matrix metric?"),
    "crosstab": StandIn("matpca_group_values", "(real_numeric | text) (real_numeric | text)", 3),
    "grp2idx": StandIn("matpca_group_values", "real_numeric | text", 3, serves_library=True),
    "tabulate": StandIn("matpca_group_values", "real_numeric | text"),
    "chi2cdf": StandIn("matpca_correct_original", "float float 'upper'?"),
    "cmdscale": StandIn("matpca_correct_original", "float_matrix scalar?", 2),
    "idivide": StandIn("matpca_correct_original", "real_numeric real_numeric text?"),
    "polyfit": StandIn("matpca_fit_full_rank", "float float scalar", 3),
    "regress": StandIn("matpca_fit_full_rank", "float_vector float_matrix scalar?", 5),
}  # fmt: skip

# Formatted with the position of a scalar dimension, after which no argument may follow.
_DIRECT_CALL = (
    "if numel(varargin) == %d && isnumeric(varargin{end}) && isscalar(varargin{end}) && "
    "~isempty(varargin{1}) && ~is_variable, "
    "[varargout{1:max(nargout, 1)}] = NAME(varargin{:}); return, end"
)
# Statements that return early from a shim, for the forms that loops use.
_FAST_PATHS = {
    "mean": "if (nargin == 1 || (nargin == 2 && isnumeric(varargin{2}) && isscalar(varargin{2}))) "
    "&& isfloat(varargin{1}) && ~isempty(varargin{1}), total = sum(varargin{:}); "
    "varargout = {total / (numel(varargin{1}) / numel(total))}; return, end",
    **dict.fromkeys(("any", "prod", "sum"), _DIRECT_CALL % 2),
    # Along any dimension but the first, Octave takes NaN as false.
    "all": f"if nargin > 1 && islogical(varargin{{1}}), {_DIRECT_CALL % 2}, end",
    **dict.fromkeys(("max", "min"), _DIRECT_CALL % 3),
    "ismember": "if nargin == 2 && nargout < 2 && all(cellfun('isclass', varargin, 'double')) && "
    "isscalar(varargin{1}), varargout = {any(varargin{2}(:) == varargin{1})}; return, end",
}


def compile_forms(forms: str) -> str:
    """Return the regular expression that matches the encoded arguments of `forms`."""

    def translate_term(term: re.Match[str]) -> str:
        option, name = term.groups()
        if name in _FORM_BY_ALIAS:
            return compile_forms(_FORM_BY_ALIAS[name])
        pattern = f"tv:{option}" if option else name and _PATTERN_BY_TYPE[name]
        return f"(?:{pattern} )" if pattern else ""

    return _TERM.sub(translate_term, forms.replace("(", "(?:"))


def format_stand_in(name: str, is_redirected: bool = False) -> str:
    """Return the source of the shim for `name`, or of ``matpca_<name>`` if `is_redirected`."""
    stand_in = (BUILTIN_STAND_INS | LIBRARY_STAND_INS)[name]
    pattern = quote_char_literal(f"^(?:{compile_forms(stand_in.forms)})$")
    header = f"matpca_{name}(is_variable, varargin)" if is_redirected else f"{name}(varargin)"
    lines = [f"function varargout = {header}", _FAST_PATHS.get(name, "").replace("NAME", name)]
    if is_redirected:
        lines += [
            "if is_variable",
            f"  varargout = {{evalin('caller', '{name}')(varargin{{:}})}}; return",
            "end",
            f"if matpca_is_overloaded('{name}', varargin)",
            f"  [varargout{{1:max(nargout, 1)}}] = {name}(varargin{{:}}); return",
            "end",
        ]
    lines.append(
        f"varargout = matpca_call_stand_in('{name}', @{stand_in.implementation}, {pattern}, "
        f"{stand_in.max_output_count}, {int(stand_in.serves_library)}, nargout, varargin);"
    )
    return "\n  ".join(lines) + "\nend\n"
