"""Insert calls of the `Recorder` into the syntax tree of a port's module.

As in MATLAB source, the calls in a loop or a function are guarded by a variable.
"""

import ast
import copy
import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from matpca.legacy._tracing.python_recorder import Recorder
from matpca.legacy._tracing.trace import TRACED_ITERATIONS, Kind, Site

_RECORDER, _IS_TRACED, _FUNCTION_GUARD = "__matpca__", "__matpca_traced__", "__matpca_on__"
_MAIN_FUNCTION = "main"
_OUTPUT_KIND_BY_FUNCTION = {
    name: kind
    for kind, names in {
        Kind.PRINT: "debug display echo info pprint print tabulate warning write writelines",
        Kind.WRITE: """create_dataset dump dumps imsave imwrite save savemat savetxt savez
            savez_compressed writerow writerows""",
        Kind.PLOT: """axhline axvline bar barh biplot boxplot contour contourf errorbar fill
            fill_between heatmap hist hlines imshow loglog matshow pareto pcolor pcolormesh pie plot
            plot3D plot_surface quiver scatter scatter3D semilogx semilogy stairs stem step
            vlines""",
    }.items()
    for name in names.split()
}
# These print only as methods of a logger: a port may have an error() that computes one.
_LOGGER_METHODS = frozenset({"critical", "error", "exception", "fatal", "log", "warn"})
# These write the object on which they are called.
_WRITING_METHODS = frozenset(
    [
        "save",
        "to_csv",
        "to_excel",
        "to_json",
        "to_parquet",
        "to_pickle",
        "tofile",
        "write_csv",
        "write_parquet",
    ]
)
# In printed text, these only change how their operand is displayed.
_DISPLAY_FUNCTIONS = frozenset(
    [
        "around",
        "array2string",
        "array_str",
        "format",
        "join",
        "repr",
        "round",
        "str",
        "to_markdown",
        "to_string",
    ]
)
# A compiler for a subset of Python cannot compile the recorder's calls.
_COMPILING_DECORATORS = frozenset({"cfunc", "guvectorize", "jit", "njit", "stencil", "vectorize"})

type _Function = ast.FunctionDef | ast.AsyncFunctionDef
type _Loop = ast.For | ast.AsyncFor | ast.While


def make_recorder_globals(recorder: Recorder) -> dict[str, Any]:
    """Return the globals that an instrumented module requires."""
    return {_RECORDER: recorder, _IS_TRACED: recorder.is_traced}


def instrument_module(tree: ast.Module, recorder: Recorder, file: str, scope: str) -> ast.Module:
    """Instrument `tree` in place. `scope` names the module's global scope."""
    tree.body = _ModuleInstrumenter(recorder, file).instrument_block(tree.body, _Context(scope))
    functions = [x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef | ast.AsyncFunctionDef)]
    for call in {node for function in functions for node in ast.walk(function)}:
        match call:
            case ast.Call(ast.Name("dir" | "locals" | "vars"), [], []):
                call.func, call.args = _make_method("remove_guards"), [copy.copy(call)]
    return ast.fix_missing_locations(tree)


@dataclass(frozen=True)
class _Context:
    scope: str
    guard: str = ""
    controls: tuple[str, ...] = ()
    loop: int = 0
    is_class_body: bool = False

    def add_controls(self, condition: ast.AST) -> _Context:
        controls = dict.fromkeys((*self.controls, *_collect_reads(condition)))
        return dataclasses.replace(self, controls=tuple(controls))


class _ModuleInstrumenter:
    def __init__(self, recorder: Recorder, file: str) -> None:
        self._recorder, self._file = recorder, file

    def add_site(
        self, kind: Kind, node: ast.stmt | ast.expr, context: _Context, **fields: Any
    ) -> int:
        fields = {"controls": context.controls, "loop": context.loop, **fields}
        return self._recorder.add_site(Site(kind, self._file, node.lineno, context.scope, **fields))

    def instrument_block(self, body: list[ast.stmt], context: _Context) -> list[ast.stmt]:
        return [new for node in body for new in self._instrument_statement(node, context)]

    def _instrument_statement(self, node: ast.stmt, context: _Context) -> list[ast.stmt]:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._instrument_function(node)
            case ast.ClassDef():
                node.body = self.instrument_block(node.body, _Context("", is_class_body=True))
            case _ if context.is_class_body:
                pass
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._instrument_loop(node, context)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.Expr() | ast.Return():
                return self._instrument_simple_statement(node, context)
            case ast.If():
                self._instrument_blocks(node, context.add_controls(node.test))
            case _:
                self._instrument_blocks(node, context)
        return [node]

    def _instrument_blocks(self, node: ast.AST, context: _Context) -> None:
        for name in ("body", "orelse", "finalbody"):
            if hasattr(node, name):
                setattr(node, name, self.instrument_block(getattr(node, name), context))
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            self._instrument_blocks(clause, context)

    def _instrument_function(self, node: _Function) -> None:
        if _COMPILING_DECORATORS.intersection(map(_get_called_name, node.decorator_list)):
            return
        context = _Context(node.name, _FUNCTION_GUARD)
        site = self.add_site(Kind.PARAMETER, node, context)
        parameters = tuple(arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg))
        entry = f"{_RECORDER}.enter_function({site}); {_format_recording(site, parameters)}"
        prologue = _parse_code(f"{_FUNCTION_GUARD} = {_IS_TRACED}[{site}]", node)
        prologue += _parse_code(entry, node, context)
        docstring_count = int(ast.get_docstring(node) is not None)
        body = prologue + self.instrument_block(node.body[docstring_count:], context)
        if node.name == _MAIN_FUNCTION:
            final_site = self.add_site(Kind.FINAL, node, context)
            epilogue = _parse_code(f"{_RECORDER}.record_locals({final_site})", node)
            body = [ast.copy_location(ast.Try(body, [], [], epilogue), node)]
        node.body[docstring_count:] = body

    def _instrument_loop(self, node: _Loop, context: _Context) -> list[ast.stmt]:
        counters = () if isinstance(node, ast.While) else tuple(_iterate_targets(node.target))
        statements = [part for part in ast.walk(node) if isinstance(part, ast.stmt)]
        assigned = [*counters, *(name for part in statements for name in _get_assigned_names(part))]
        exit_site = self.add_site(Kind.LOOP_EXIT, node, context)
        guard = f"__matpca_count{exit_site}__"
        initial_count = f"{TRACED_ITERATIONS + 1}"
        if context.guard:
            initial_count = (
                f"{context.guard} + 1" if context.loop else f"{initial_count} * {context.guard}"
            )
        body_context = dataclasses.replace(context, guard=guard, loop=context.loop or node.lineno)
        countdown = _parse_code(f"{guard} -= 1", node, body_context)
        if isinstance(node, ast.While):
            body_context = body_context.add_controls(node.test)
        else:
            reads = _collect_reads(node.iter)
            site = self.add_site(Kind.COUNTER, node, body_context, targets=counters, reads=reads)
            countdown += _parse_code(_format_recording(site, counters), node, body_context)
        node.body = countdown + self.instrument_block(node.body, body_context)
        node.orelse = self.instrument_block(node.orelse, context)
        # Ordered by last assignment, as in a MATLAB trace.
        names = list(dict.fromkeys(reversed(assigned)))[::-1]
        epilogue = _parse_code(_format_recording(exit_site, names), node, context)
        return [
            *_parse_code(f"{guard} = {initial_count}", node),
            node,
            *epilogue * (not context.loop),
        ]

    def _instrument_simple_statement(
        self,
        node: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr | ast.Return,
        context: _Context,
    ) -> list[ast.stmt]:
        if node.value is None or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
            return [node]
        names = _get_assigned_names(node)
        fields = {"expression": ast.unparse(node.value), "reads": _collect_reads(node)}
        before: list[ast.stmt] = []
        if any(isinstance(part, ast.Call) for part in ast.walk(node.value)):
            site = self.add_site(Kind.CALL, node, context, **fields)
            before = _parse_code(f"{_RECORDER}.mark_site({site})", node, context)
        node.value = _OutputInstrumenter(self, context).visit(node.value)
        if isinstance(node, ast.Return):
            traced_return = copy.deepcopy(node)
            site = self.add_site(Kind.RETURN, node, context, **fields)
            traced_return.value = _wrap_expression(traced_return.value or node.value, site)
            guard = ast.Name(_FUNCTION_GUARD, ast.Load())
            return [*before, ast.copy_location(ast.If(guard, [traced_return], []), node), node]
        if not names:
            return [*before, node]
        site = self.add_site(Kind.ASSIGNMENT, node, context, targets=names, **fields)
        return [*before, node, *_parse_code(_format_recording(site, names), node, context)]


class _OutputInstrumenter(ast.NodeTransformer):
    """Records the values that an expression prints, formats, writes or plots."""

    def __init__(self, module: _ModuleInstrumenter, context: _Context) -> None:
        self._module, self._context = module, context
        self._text_kind = Kind.FORMAT
        self._iterated_names: tuple[str, ...] = ()  # What the enclosing comprehensions read.

    def _add_site(self, kind: Kind, node: ast.expr) -> int:
        reads = (*_collect_reads(node), *self._iterated_names)
        fields = {"expression": ast.unparse(node), "reads": reads}
        return self._module.add_site(kind, node, self._context, **fields)

    def _record_operand(self, kind: Kind, node: ast.expr) -> Any:
        if isinstance(node, ast.Starred):
            node.value = self._record_operand(kind, node.value)
            return node
        is_text = kind in (Kind.PRINT, Kind.FORMAT)
        if isinstance(node, ast.Constant) or (is_text and _is_text_construction(node)):
            return self.visit(node)
        if is_text and isinstance(node, ast.Call) and _get_called_name(node) in _DISPLAY_FUNCTIONS:
            site = self._add_site(Kind.FORMAT, node)
            node.args[:1] = [self._record_operand(kind, argument) for argument in node.args[:1]]
            if isinstance(node.func, ast.Attribute):
                node.func.value = self._record_operand(kind, node.func.value)
            return _wrap_expression(node, site)
        site = self._add_site(kind, node)
        return _wrap_expression(self.visit(node), site)

    def generic_visit(self, node: ast.AST) -> Any:
        outer_names = self._iterated_names
        for generator in getattr(node, "generators", ()):
            self._iterated_names += _collect_reads(generator.iter)
        node = super().generic_visit(node)
        self._iterated_names = outer_names
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        name, method = _get_called_name(node), node.func
        kind = _get_output_kind(node)
        if name in ("format", "str"):
            kind = self._text_kind
        if isinstance(method, ast.Attribute) and name in _WRITING_METHODS:
            method.value = self._record_operand(Kind.WRITE, method.value)
        elif plot_method := _find_plot_method(method):
            site = self._add_site(Kind.PLOT, plot_method.value)
            plot_method.value = _wrap_expression(
                self.visit(plot_method.value), site, "record_frame"
            )
        else:
            node.func = self.visit(method)
        outer_text_kind = self._text_kind
        self._text_kind = Kind.PRINT if kind is Kind.PRINT else outer_text_kind
        node.args = [self._record_operand(kind, x) if kind else self.visit(x) for x in node.args]
        for keyword in node.keywords:
            value = keyword.value
            keyword.value = self._record_operand(kind, value) if kind else self.visit(value)
        self._text_kind = outer_text_kind
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        if node.format_spec is not None and ast.unparse(node.format_spec)[:-1].endswith("%"):
            site = self._add_site(self._text_kind, node.value)
            self._add_site(Kind.FORMAT, node.value)
            node.value = _wrap_expression(node.value, site, "record_percentage")
        else:
            node.value = self._record_operand(self._text_kind, node.value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if not (isinstance(node.op, ast.Mod) and _is_text_construction(node.left)):
            return self.generic_visit(node)
        if isinstance(node.right, ast.Tuple):
            node.right.elts = [self._record_operand(self._text_kind, x) for x in node.right.elts]
        else:
            node.right = self._record_operand(self._text_kind, node.right)
        return node


def _is_text_construction(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text_construction(node.left) or _is_text_construction(node.right)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr == "format" and _is_text_construction(node.func.value)
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_literal or isinstance(node, ast.JoinedStr)


def _get_output_kind(call: ast.Call) -> Kind | None:
    """Return how `call` outputs its arguments, if it does."""
    name = _get_called_name(call)
    if name in _LOGGER_METHODS and isinstance(call.func, ast.Attribute):
        return Kind.PRINT if "log" in _get_called_name(call.func.value).lower() else None
    return _OUTPUT_KIND_BY_FUNCTION.get(name)


def _find_plot_method(function: ast.expr) -> ast.Attribute | None:
    """Return the ``x.plot`` of ``x.plot`` or ``x.plot.bar``, by which pandas plots ``x``."""
    match function:
        case ast.Attribute(ast.Attribute(_, "plot") as accessor):
            return accessor
        case ast.Attribute(_, "boxplot" | "hist" | "plot"):
            return function
    return None


def _make_method(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(_RECORDER, ast.Load()), name, ast.Load())


def _wrap_expression(node: ast.expr, site: int, method: str = "record_value") -> ast.expr:
    return ast.copy_location(ast.Call(_make_method(method), [ast.Constant(site), node], []), node)


def _format_recording(site: int, names: Iterable[str]) -> str:
    return f"{_RECORDER}.record_targets({site}, {tuple(names)!r})"


def _parse_code(code: str, origin: ast.stmt, context: _Context | None = None) -> list[ast.stmt]:
    """Parse `code` at the location of `origin`, under the guard of `context`."""
    tree = ast.parse(f"if {context.guard}: {code}" if context and context.guard else code)
    for node in ast.walk(tree):
        ast.copy_location(node, origin)
    return tree.body


def _get_called_name(node: ast.expr) -> str:
    """Return the ``f`` of ``f``, ``f(x)`` or ``module.f(x)``."""
    function = node.func if isinstance(node, ast.Call) else node
    return getattr(function, "attr", getattr(function, "id", ""))


def _get_dotted_name(node: ast.AST, includes_keys: bool = False) -> str:
    """Return the ``a.b`` of ``a.b``, and also of ``a["b"]`` if `includes_keys`; otherwise ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(parent, name):
            pass
        case ast.Subscript(parent, ast.Constant(str(name))) if includes_keys:
            pass
        case _:
            return ""
    prefix = _get_dotted_name(parent, includes_keys)
    return prefix and f"{prefix}.{name}"


def _collect_reads(node: ast.AST) -> tuple[str, ...]:
    """Return the dotted names that `node` reads, including those that it updates in place."""
    if name := _get_dotted_name(node, includes_keys=True):
        return () if isinstance(getattr(node, "ctx", None), ast.Store) else (name,)
    names = [name for child in ast.iter_child_nodes(node) for name in _collect_reads(child)]
    if isinstance(node, ast.AugAssign):
        names += _iterate_targets(node.target)
    return tuple(dict.fromkeys(names))


def _iterate_targets(node: ast.AST) -> Iterator[str]:
    """Yield the dotted name of each object that an assignment to `node` binds or changes."""
    if name := _get_dotted_name(node):
        yield name
    elif isinstance(node, ast.Tuple | ast.List):
        for element in node.elts:
            yield from _iterate_targets(element)
    elif isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
        yield from _iterate_targets(node.value)


def _get_assigned_names(node: ast.stmt) -> tuple[str, ...]:
    """Return what a statement assigns. A call may change its object or its first argument."""
    match node:
        case ast.Assign(targets):
            pass
        case ast.AnnAssign(target) | ast.AugAssign(target):
            targets = [target]
        case ast.Expr(ast.Call(function, arguments, keywords) as call) if (
            not _get_output_kind(call) and _get_called_name(call) not in _WRITING_METHODS
        ):
            outputs = [keyword.value for keyword in keywords if keyword.arg == "out"]
            targets = [getattr(function, "value", function), *arguments[:1], *outputs]
        case _:
            targets = []
    return tuple(name for target in targets for name in _iterate_targets(target))
