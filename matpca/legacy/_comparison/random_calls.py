"""Find the calls of random functions in the source of a script and of its port."""

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from matpca._functions.random.functions import RANDOM_FUNCTIONS
from matpca.legacy._syntax import (
    get_code_children,
    get_line_number,
    get_node_text,
    parse_source,
    walk_tree,
)
from matpca.legacy._tracing.matlab_expressions import get_arguments, get_base_name
from matpca.legacy._tracing.trace import Kind, Site, Trace

if TYPE_CHECKING:
    from tree_sitter import Node

_FOREIGN_MODULES = ("numpy.random", "random")
# The methods of NumPy's, SciPy's and Python's generator objects that draw.
_FOREIGN_METHODS = frozenset({
    "choice", "choices", "gauss", "integers", "multivariate_normal", "normal", "normalvariate",
    "permutation", "permuted", "randint", "random", "random_sample", "randrange", "rvs", "sample",
    "shuffle", "standard_normal", "uniform",
})  # fmt: skip
# RandomState has these methods, and so has matpca's RandStream.
_SHARED_METHODS = frozenset({"rand", "randn"})
_NON_DRAWING_FUNCTIONS = frozenset({"default_rng", "get_state", "getstate", "seed", "set_state"})


def find_foreign_draws(port: Trace) -> dict[Site, str]:
    """Map each executed statement that draws from NumPy or ``random`` to the function it calls."""
    sites = dict.fromkeys(event.site for event in port.events if event.site.kind is Kind.CALL)
    if not port.system.startswith("Python") or not any(
        "random" in s for s in port.sources.values()
    ):
        return {}
    imports = {file: dict(_iterate_imports(source)) for file, source in port.sources.items()}
    has_random_state = any("RandomState" in source for source in port.sources.values())
    methods = _FOREIGN_METHODS | (_SHARED_METHODS if has_random_state else set())
    draws: dict[Site, str] = {}
    for site in sites:
        calls = (
            node for node in ast.walk(ast.parse(site.expression)) if isinstance(node, ast.Call)
        )
        for callee in (ast.unparse(call.func) for call in calls):
            if _is_foreign_draw(callee, imports.get(site.file, {}), methods):
                draws.setdefault(site, callee)
    return draws


def _iterate_imports(source: str) -> Iterator[tuple[str, str]]:
    """Yield each imported name with its qualified name."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # The port's error is reported already.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
        elif isinstance(node, ast.Import):
            yield from ((a.asname or a.name, a.name) for a in node.names)


def _is_foreign_draw(callee: str, imports: dict[str, str], methods: frozenset[str]) -> bool:
    root, dot, attributes = callee.partition(".")
    owner, _, name = (imports.get(root, root) + dot + attributes).rpartition(".")
    if owner in _FOREIGN_MODULES:
        return name.islower() and name not in _NON_DRAWING_FUNCTIONS
    return bool(owner) and owner != "matpca" and name in methods


def translate_draws(expression: str) -> list[str]:
    """Return matpca's call for each draw in the MATLAB `expression`."""
    root = parse_source(f"value = {expression};\n".encode())
    return [_translate_call(call) for call in _iterate_calls(root) if not _is_seeding(call)]


def find_seeding_call(script: Trace, draw_site: Site) -> str | None:
    """Return matpca's call for the last seeding above `draw_site`, or else in the entry file."""
    for file in dict.fromkeys([draw_site.file, script.entry_file]):
        calls = filter(_is_seeding, _iterate_calls(parse_source(script.sources[file].encode())))
        if file == draw_site.file:
            calls = filter(lambda call: get_line_number(call) <= draw_site.line, calls)
        if translations := [_translate_call(call) for call in calls]:
            return translations[-1]
    return None


def _iterate_calls(root: Node) -> Iterator[Node]:
    for node in walk_tree(root):
        parent = node.parent
        is_callee = parent is not None and parent.type == "function_call"
        is_call = node.type in ("function_call", "command") or (
            node.type == "identifier" and not is_callee
        )
        if is_call and get_base_name(node) in RANDOM_FUNCTIONS:
            yield node


def _is_seeding(call: Node) -> bool:
    name, arguments = get_base_name(call), get_arguments(call)
    if name == "rng":
        return bool(arguments)
    is_text = bool(arguments) and arguments[0].type in ("string", "command_argument")
    return name in ("rand", "randn") and len(arguments) == 2 and is_text


def _translate_call(call: Node) -> str:
    return (
        f"matpca.{get_base_name(call)}({', '.join(map(_translate_argument, get_arguments(call)))})"
    )


def _translate_argument(node: Node) -> str:
    """Convert vectors, ``size`` and command words to Python. Other text is left as it is."""
    text = get_node_text(node)
    if node.type == "command_argument":
        return text if text.isdigit() else repr(text.strip("'"))
    if node.type == "matrix":
        rows = [
            f"[{', '.join(map(_translate_argument, get_code_children(row)))}]"
            for row in get_code_children(node)
        ]
        return rows[0] if len(rows) == 1 else f"[{', '.join(rows)}]"
    text = re.sub(r"\bsize\(([\w.]+),\s*(\d)\)", lambda m: f"{m[1]}.shape[{int(m[2]) - 1}]", text)
    return re.sub(r"\bsize\(([\w.]+)\)", r"\1.shape", text).replace("^", "**")
