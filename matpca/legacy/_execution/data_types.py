"""The functions that accept strings, categorical arrays and tables, and the bodies of their shims.

Octave's functions know none of these classes, and many would treat an object as a 1×1 array. Each
function listed here becomes a method that converts its arguments, or that raises
``matpca:legacy:Unsupported``. The other methods are in ``octave_code/data_types``.
"""

from collections.abc import Iterator

from matpca._functions.registry import FUNCTIONS

_LABEL_CLASSES = ("string", "categorical", "matpca_dates")
# These move elements or describe the shape.
_SHAPE_FUNCTIONS = """
    circshift ctranspose flip fliplr flipud iscolumn isempty ismatrix isrow isscalar isvector length
    ndims permute repelem repmat reshape squeeze transpose
"""
_SET_FUNCTIONS = "intersect setdiff union"
_MAPPING_FUNCTIONS = "arrayfun cellfun"
# A text function returns strings if one of that many leading arguments is a string.
_TEXT_FUNCTIONS_BY_STRING_COUNT = {
    "0": """
        contains endsWith num2str startsWith str2double strcmp strcmpi strfind strncmp strncmpi
        isfield rmfield
    """,
    "1": "deblank fileparts lower regexp regexpi regexprep strjoin strsplit strtok strtrim upper",
    "Inf": "fullfile strrep",
}
_FORMATTING_FUNCTIONS = "error fprintf warning"
# These take a string scalar as a name or an option. The translator converts those that it can
# identify, and these methods the rest, such as a parameter or a field.
_OPTION_FUNCTIONS = """
    all any assert cast cell2struct cluster conv conv2 csvread csvwrite cummax cummin cumprod cumsum
    datestr dlmwrite eigs eye fgetl fileread fread fscanf func2str getfield interp1 interp2 kmeans
    linkage max mean median min mode norm ones pdist pdist2 prod rand randi randn sscanf str2func
    str2num sum svds validatestring zeros
"""
# Octave's versions of these would return a value without reading the elements.
_UNSUPPORTED_FOR_LABELS = "issorted setxor sortrows"
_UNSUPPORTED_FOR_TABLES = """
    arrayfun cat fieldnames ismember length max mean median min mode num2cell repmat struct
    sum unique
"""
_UNSUPPORTED_FOR_MODELS = "crossval edge loss margin resubEdge resubLoss resubMargin resubPredict"
_TABLE_SHAPE_FUNCTIONS = "iscolumn ismatrix isrow isscalar isvector ndims"
# The methods in octave_code/data_types, and functions that store or inspect any value.
_OTHER_STRING_FUNCTIONS = """
    addvars array2table cat categorical cellstr char class deal double feval findgroups grp2idx
    classify fitcknn height horzcat table
    iscellstr ischar isequal ismember ismissing isstring isStringScalar num2cell numel plus
    rmmissing size sort sprintf strcat string strlength struct unique vertcat width
"""

# A string argument of these functions is passed as a string.
STRING_FUNCTIONS = frozenset(
    " ".join(
        (
            _SHAPE_FUNCTIONS,
            _SET_FUNCTIONS,
            _MAPPING_FUNCTIONS,
            _OTHER_STRING_FUNCTIONS,
            *_TEXT_FUNCTIONS_BY_STRING_COUNT.values(),
        )
    ).split()
)
# The arguments of these functions that are values, and so remain strings. The others are names.
STRING_ARGUMENTS_BY_FUNCTION = {
    "isa": slice(0, 1),
    **dict.fromkeys(("addOptional", "addParameter", "assignin", "setfield"), slice(2, None)),
}
# Methods of containers.Map, which would not find a key that is a string.
KEY_FUNCTIONS = ("isKey", "remove")
# These may return a string if they receive one.
STRING_RETURNING_FUNCTIONS = frozenset(
    f"{_TEXT_FUNCTIONS_BY_STRING_COUNT['1']} {_TEXT_FUNCTIONS_BY_STRING_COUNT['Inf']} "
    f"{_SET_FUNCTIONS} sort sprintf strcat unique".split()
)

_UNSUPPORTED_BODY = "matpca_require_form(false, '{{0}}', 'a {} argument');"


def iterate_methods() -> Iterator[tuple[str, str, str]]:
    """Yield the class, the name and the body of each generated method."""
    for class_name, names, body in _iterate_method_groups():
        for name in names.split():
            yield class_name, name, body.replace("{0}", name)


def _iterate_method_groups() -> Iterator[tuple[str, str, str]]:
    for class_name in _LABEL_CLASSES:
        yield class_name, _SHAPE_FUNCTIONS, _format_helper_call("matpca_rearrange_labels")
        yield class_name, _UNSUPPORTED_FOR_LABELS, _UNSUPPORTED_BODY.format(class_name)
    for class_name in (*_LABEL_CLASSES, "table"):
        yield class_name, "isequaln", "varargout = {isequaln(matpca_pack_value(varargin){:})};"
    for class_name in ("string", "categorical"):
        yield class_name, _SET_FUNCTIONS, _format_helper_call("matpca_combine_label_sets")
        yield class_name, _MAPPING_FUNCTIONS, _format_helper_call("matpca_map_labels")
        body = "[varargout{1:nargout}] = {0}(matpca_expand_labels(varargin){:});"
        yield class_name, _FORMATTING_FUNCTIONS + " sprintf" * (class_name != "string"), body
    for count, names in _TEXT_FUNCTIONS_BY_STRING_COUNT.items():
        yield "string", names, _format_helper_call("matpca_call_text_function", f", {count}")
    yield "string", _OPTION_FUNCTIONS, _format_helper_call("matpca_forward_call")
    yield "table", _TABLE_SHAPE_FUNCTIONS, "varargout = {{0}(false(size(varargin{1})))};"
    yield "matpca_knn_model", _UNSUPPORTED_FOR_MODELS, _UNSUPPORTED_BODY.format("ClassificationKNN")
    matrix_functions = " ".join(FUNCTIONS.keys() - {"normalize"})
    yield (
        "table",
        f"{_UNSUPPORTED_FOR_TABLES} {matrix_functions}",
        _UNSUPPORTED_BODY.format("table"),
    )


def _format_helper_call(helper: str, extra_arguments: str = "") -> str:
    return f"[varargout{{1:nargout}}] = {helper}('{{0}}', varargin{extra_arguments});"
