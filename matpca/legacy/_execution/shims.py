"""The .m files that replace MATLAB's functions: generated here, or stored in ``octave_code``."""

import shutil
from pathlib import Path

from matpca._functions.random.functions import RANDOM_FUNCTIONS
from matpca._functions.registry import FUNCTIONS
from matpca.legacy._execution.data_types import iterate_methods
from matpca.legacy._execution.numeric_forms import (
    BUILTIN_STAND_INS,
    INTEGER_METHODS,
    LIBRARY_STAND_INS,
    format_stand_in,
)

OCTAVE_CODE_DIRECTORY = Path(__file__).parent / "octave_code"


def split_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# No-ops whose outputs are stub handles.
PLOT_FUNCTIONS = split_names("""
    addpoints allchild alpha ancestor andrewsplot animatedline annotation area axes axtoolbar bar
    bar3 bar3h barh binscatter biplot box boxchart boxplot brush bubblechart camlight campos camproj
    camroll camtarget camup camva camzoom cdfplot cla clabel clf close colorbar colormap colororder
    comet comet3 compass coneplot confusionchart contour contour3 contourf copygraphics copyobj
    daspect datacursormode datatip datetick drawnow errorbar errordlg exportgraphics ezcontour
    ezmesh ezplot ezplot3 ezsurf fcontour feather figure fill fill3 fimplicit findall findobj fmesh
    fplot fplot3 fsurf gca gcbf gcf gco getframe glyphplot gname gobjects gplotmatrix grid groot
    gscatter gtext heatmap helpdlg hggroup hgsave hidden histfit histogram histogram2 hold image
    imagesc imshow imshowpair legend light lightangle lighting line linkaxes linkprop loglog lsline
    material mesh meshc meshz montage movegui movie msgbox newplot nexttile normplot openfig orient
    pan parallelcoords parallelplot pareto patch pbaspect pcolor pie pie3 plot plot3 plotconfusion
    plotmatrix plotroc plotyy polar polarhistogram polarplot polarscatter print probplot qqplot
    quiver quiver3 rectangle refcurve refline refresh ribbon rlim rose rotate rotate3d saveas
    savefig scatter scatter3 scatterhist semilogx semilogy set sgtitle shading shg slice spy
    stackedplot stairs stem stem3 subplot subtitle suptitle surf surface surfc surfl swarmchart text
    tiledlayout title trimesh triplot trisurf truesize uicontrol uimenu uipanel uistack uitable
    uiwait view violinplot waitbar waitfor warndlg waterfall whitebg xlabel xline xtickangle
    xtickformat xticklabels ylabel yline ytickangle ytickformat yticklabels yyaxis zlabel zoom
    ztickangle zticklabels fontsize fontname VideoWriter writeVideo
""")
# Of those, the ones that reset no property, and that leave or make their output the current axes.
_DECORATING_FUNCTIONS = split_names(
    "box drawnow gcf grid hold legend text title xlabel ylabel zlabel"
)
_AXES_FUNCTIONS = split_names("axes nexttile subplot")
# Their outputs are data of a figure, and so are unknown.
_FIGURE_DATA_FUNCTIONS = split_names("""
    campos camtarget camup camva colormap colororder contour contour3 contourf daspect getframe
    ginput ishold parula pbaspect rlim view xticklabels yticklabels zticklabels
""")
# They return an unknown value for one. With any other function the statement fails.
_PROPAGATING_FUNCTIONS = split_names("""
    abs and cat ceil cellstr colon ctranspose diff eq fix fliplr flipud floor ge gt horzcat int2str
    isempty isequal le length linspace log log10 lt max mean median min minus mpower mrdivide mtimes
    ne not num2str or plus polyval power range rdivide repmat reshape round sprintf sqrt strcat
    strcmp strcmpi sum times transpose uminus vertcat
""")
_RELEASE_FUNCTIONS = split_names(
    "isMATLABReleaseOlderThan license toolboxdir ver verLessThan version"
)
# They set or query a property of axes.
AXIS_LIMIT_FUNCTIONS = split_names("axis caxis clim xlim xticks ylim yticks zlim zticks")
# No-ops with nargout = 0; otherwise Octave computes the outputs.
_PLOTS_WITH_OUTPUTS = split_names("dendrogram ecdf freqz hist hist3 periodogram silhouette")
# These control the desktop, or would remove the shims from the search path.
NO_OP_FUNCTIONS = split_names("""
    beep clc commandwindow dbstop echo home keyboard more opengl pause restoredefaultpath rmpath
    savepath snapnow sound soundsc waitforbuttonpress workspace
""")
_BLOCKED_FUNCTIONS = split_names("""
    __ftp_open__ __restful_service__ bzip2 dos edit exec fork ftp gzip history javaMethod
    javaObject kill link mex mkfifo mkoctfile mkstemp perl popen popen2 publish pyrun pyrunfile
    python sendmail sftp symlink system tcpclient unix urlread urlwrite web webread websave webwrite
    winopen
""")
# Octave's functions, called with the file name resolved by the overlay.
_FILE_MODE_BY_FUNCTION = {
    **dict.fromkeys(split_names("audioinfo audioread imfinfo imread"), "read"),
    **dict.fromkeys(split_names("audiowrite imwrite"), "write"),
}
# Implemented in Python, which receives nargout.
_PYTHON_FILE_FUNCTIONS = split_names("""
    copyfile genpath isdir isfile isfolder mkdir movefile rename rmdir unlink writecell writematrix
    writetable xlsfinfo xlswrite
""")
# With Octave's other generators, which its library calls.
_RANDOM_SHIMS = {*RANDOM_FUNCTIONS, "rande", "randg", "randp"}
_ALIASES = {"chdir": "cd", "exit": "matpca_finish_run", "quit": "matpca_finish_run"}
# MATLAB functions that Octave lacks, as a parameter list and an expression.
_EXPRESSIONS = {
    "contains": ("text, pattern", "~cellfun('isempty', regexp(cellstr(text), strjoin("
                 "regexptranslate('escape', cellstr(pattern)), '|'), 'once'))"),
    "height": ("A", "size(A, 1)"),
    "nanstd": ("A, varargin", "std(A, varargin{:}, 'omitnan')"),
    "nanvar": ("A, varargin", "var(A, varargin{:}, 'omitnan')"),
    "normc": ("A", "A ./ sqrt(sumsq(A, 1))"),
    "normr": ("A", "A ./ sqrt(sumsq(A, 2))"),
    "width": ("A", "size(A, 2)"),
}  # fmt: skip
# The same for tables and strings. These precede the datatypes package, which statistics 1.8 loads.
_DATA_TYPE_EXPRESSIONS = {
    "iscategorical": ("value", "isa(value, 'categorical')"),
    "isdatetime": ("value", "isa(value, 'matpca_dates')"),
    "isStringScalar": ("value", "isa(value, 'string') && isscalar(value)"),
    "istable": ("value", "isa(value, 'table')"),
    "strings": ("varargin", "string(repmat({''}, size(zeros(varargin{:}))))"),
    "strlength": ("text", "cellfun(@(row) numel(unicode2native(row, 'UTF-16LE')) / 2, "
                  "matpca_to_texts(text))"),
}  # fmt: skip

# Octave's functions that a shim shadows and also calls.
SHADOWED_FUNCTIONS = sorted(
    {
        *FUNCTIONS,
        *_RANDOM_SHIMS,
        *LIBRARY_STAND_INS,
        *_RELEASE_FUNCTIONS,
        *_PLOTS_WITH_OUTPUTS,
        *_FILE_MODE_BY_FUNCTION,
        "dlmread",
        "dlmwrite",
        "importdata",
        "pkg",
        "textread",
    }
)

_DISPATCH_BODY = (
    "varargout = matpca_dispatch_call('{0}', nargout, varargin, dbstack(1, '-completenames'));"
)
_RANDOM_BODY = "varargout = matpca_draw_random('{0}', varargin, dbstack(1, '-completenames'));"
# rng(seed) without a semicolon prints nothing.
_RNG_BODY = f"{_RANDOM_BODY} if nargin && ~nargout, varargout = {{{{}}}}; end"
_CLASSIFIER_BODY = "varargout = matpca_call_classifier('{0}', nargout, varargin);"
_DISPATCHED_PLOT_BODY = f"if nargout, {_DISPATCH_BODY} end"
# Octave computes the plain forms, which loops use: a round trip to Python costs 20 times as much.
_DISPERSION_BODY = (
    "if nargout < 2 && nargin > 0 && nargin < 4, varargout = matpca_compute_dispersion('{0}', "
    f"varargin{{{{:}}}}); if ~isempty(varargout), return, end, end, {_DISPATCH_BODY}"
)
_DECORATING_BODY = "varargout = matpca_make_handles(nargout);"
_PLOT_BODY = f"matpca_access_figure('draw'); {_DECORATING_BODY}"
_CURRENT_AXES_BODY = "varargout = matpca_make_handles(nargout, true);"
_UNKNOWN_BODY = "varargout = repmat({{matpca_unknown()}}, 1, nargout);"
_PROPAGATING_BODY = "varargout = repmat({{matpca_unknown()}}, 1, max(nargout, 1));"
# Not a classdef, whose objects Octave takes as false in a condition without calling logical.
_BODY_BY_UNKNOWN_METHOD = {
    "matpca_unknown": "varargout = {class(struct(), 'matpca_unknown')};",
    "disp": "disp('  (unknown: no figure is drawn)');",
    "end": "varargout = {1};",
    "logical": "error('a matpca_unknown is used as a condition');",
    # Octave passes the subscripts when it counts the outputs of subsref.
    "numel": "varargout = {ifelse(nargin > 1, 1, varargin{1})};",
    # whos, which the trace recorder calls, requires numbers.
    "size": "is_internal = strncmp({dbstack(1).name, ''}{1}, 'matpca_trace', 12); "
    "varargout = repmat({ifelse(is_internal, [1 1], matpca_unknown())}, 1, max(nargout, 1));",
    "subsasgn": "varargout = varargin(1);",
    "subsindex": "error('a matpca_unknown is used as an index');",
    "subsref": "varargout = varargin(1);",
}
_AXIS_LIMIT_BODY = "varargout = matpca_access_limits('{0}', nargout, varargin);"
_RELEASE_BODY = (
    "if matpca_is_library_call(dbstack(1, '-completenames')), "
    "varargout = {{matpca_call_original('{0}', varargin{{:}})}}; "
    "else, varargout = {{matpca_query_release('{0}', varargin{{:}})}}; end"
)
_PLOT_WITH_OUTPUTS_BODY = (
    "if nargout, [varargout{{1:nargout}}] = matpca_call_original('{0}', varargin{{:}}); end"
)
_NO_OP_BODY = "varargout = num2cell(zeros(1, nargout));"
_BLOCKED_BODY = "matpca_send_request('block_call', '{0}');"
_FILE_FUNCTION_BODY = "varargout = matpca_send_request('file_function', '{0}', nargout, varargin);"
_RESOLVED_ARGUMENTS = "[{{'{0}'}}, matpca_resolve_file_argument(varargin, '{1}')]"
_FORWARDING_BODY = "[varargout{{1:nargout}}] = {0}({1}{{:}});"


def write_shims(directory: Path) -> tuple[list[Path], Path]:
    """Generate the shims. Return the directories to prepend to the path, and one to append."""
    override_directory, fallback_directory = directory / "overrides", directory / "fallbacks"
    # Only code in the session directory has its calls dispatched to matpca.
    shutil.copytree(
        OCTAVE_CODE_DIRECTORY / "data_types", override_directory, copy_function=shutil.copyfile
    )
    override_directory.chmod(0o700)
    shutil.copytree(
        OCTAVE_CODE_DIRECTORY / "fallbacks", fallback_directory, copy_function=shutil.copyfile
    )
    fallback_directory.chmod(0o700)  # An installed package may be read-only.

    for names, body in (
        (FUNCTIONS, _DISPATCH_BODY),
        (_RANDOM_SHIMS - {"rng"}, _RANDOM_BODY),
        (["rng"], _RNG_BODY),
        (["classify", "fitcknn"], _CLASSIFIER_BODY),
        (["ksdensity"], _DISPATCHED_PLOT_BODY),
        (("cov", "std", "var"), _DISPERSION_BODY),
        (PLOT_FUNCTIONS - {"set"}, _PLOT_BODY),
        (_DECORATING_FUNCTIONS, _DECORATING_BODY),
        (["gca"], _CURRENT_AXES_BODY),
        (_AXES_FUNCTIONS, f"matpca_access_figure('draw'); {_CURRENT_AXES_BODY}"),
        (_FIGURE_DATA_FUNCTIONS, f"matpca_access_figure('draw'); {_UNKNOWN_BODY}"),
        (AXIS_LIMIT_FUNCTIONS, _AXIS_LIMIT_BODY),
        (_RELEASE_FUNCTIONS, _RELEASE_BODY),
        (_PLOTS_WITH_OUTPUTS, _PLOT_WITH_OUTPUTS_BODY),
        (NO_OP_FUNCTIONS, _NO_OP_BODY),
        (_BLOCKED_FUNCTIONS, _BLOCKED_BODY),
        (_PYTHON_FILE_FUNCTIONS, _FILE_FUNCTION_BODY),
    ):
        for name in names:
            _write_shim(override_directory, name, body.format(name))
    (override_directory / "@ftp").mkdir()  # Octave's class constructor overrides functions too.
    _write_shim(override_directory / "@ftp", "ftp", _BLOCKED_BODY.format("ftp"))
    for class_directory in ("@double", "@single"):  # The built-in method overrides functions.
        (override_directory / class_directory).mkdir()
        _write_shim(override_directory / class_directory, "svd", _DISPATCH_BODY.format("svd"))
    for name, mode in _FILE_MODE_BY_FUNCTION.items():
        _write_shim(
            override_directory,
            name,
            _FORWARDING_BODY.format("matpca_call_original", _RESOLVED_ARGUMENTS.format(name, mode)),
        )
    for name, target in _ALIASES.items():
        _write_shim(override_directory, name, _FORWARDING_BODY.format(target, "varargin"))
    for class_name, name, body in iterate_methods():
        (override_directory / f"@{class_name}").mkdir(exist_ok=True)
        _write_shim(override_directory / f"@{class_name}", name, body)
    _write_expressions(override_directory, _DATA_TYPE_EXPRESSIONS)
    _write_expressions(fallback_directory, _EXPRESSIONS)
    _write_numeric_stand_ins(override_directory)
    _write_unknown_class(override_directory / "@matpca_unknown")
    stored_directories = [
        OCTAVE_CODE_DIRECTORY / name for name in ("overrides", "figures", "numeric")
    ]
    return [override_directory, *stored_directories], fallback_directory


def _write_numeric_stand_ins(directory: Path) -> None:
    sources = {name: format_stand_in(name) for name in LIBRARY_STAND_INS}
    sources |= {f"matpca_{name}": format_stand_in(name, True) for name in BUILTIN_STAND_INS}
    for integer_class in (f"@{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        (directory / integer_class).mkdir()
        sources |= {f"{integer_class}/{name}": format_stand_in(name) for name in INTEGER_METHODS}
    for name, source in sources.items():
        (directory / f"{name}.m").write_text(source, encoding="utf-8")


def _write_unknown_class(directory: Path) -> None:
    """Write the class of values that only a drawn figure could give."""
    directory.mkdir()
    for name, body in _BODY_BY_UNKNOWN_METHOD.items():
        _write_shim(directory, name, body)
    for name in _PROPAGATING_FUNCTIONS:
        _write_shim(directory, name, _PROPAGATING_BODY.format())


def _write_expressions(directory: Path, expressions: dict[str, tuple[str, str]]) -> None:
    for name, (parameters, expression) in expressions.items():
        source = f"function result = {name}({parameters})\n  result = {expression};\nend\n"
        (directory / f"{name}.m").write_text(source, encoding="utf-8")


def _write_shim(directory: Path, name: str, body: str) -> None:
    source = f"function varargout = {name}(varargin)\n  {body}\nend\n"
    (directory / f"{name}.m").write_text(source, encoding="utf-8")
