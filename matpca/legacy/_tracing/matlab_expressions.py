"""Static analysis of MATLAB expressions: the names that they read, and the form that they have."""

import enum
import functools
import itertools
from collections.abc import Callable, Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from matpca.legacy._syntax import (
    get_base_identifier,
    get_code_children,
    get_node_text,
    is_field_name,
    parse_source,
    walk_tree,
)
from matpca.legacy._tracing import matlab_functions as functions

if TYPE_CHECKING:
    from tree_sitter import Node


_BINARY_TYPES = ("binary_operator", "boolean_operator", "comparison_operator")


class Form(enum.IntEnum):
    """What an expression does to its operands. A compound has the greatest form of its parts."""

    CONSTANT = enum.auto()
    COPY = enum.auto()
    SIZE = enum.auto()  # A size, a range, or a constant array of some size.
    SLICE = enum.auto()
    REARRANGEMENT = enum.auto()
    TEXT = enum.auto()
    LOAD = enum.auto()
    SELECTION = enum.auto()  # A slice whose index is computed in the expression.
    ARITHMETIC = enum.auto()
    INCIDENTAL = enum.auto()  # A timing, a handle or a file identifier.


class Expression(NamedTuple):
    """The form of an expression, and what it is built from, apart from its subscripts."""

    form: Form
    outermost_function: str = ""
    functions: frozenset[str] = frozenset()
    operators: frozenset[str] = frozenset()
    numbers: tuple[float, ...] = ()
    # The variables whose values are operands, as opposed to subscripts or sizes.
    operands: frozenset[str] = frozenset()
    has_negation: bool = False


def get_base_name(node: Node) -> str:
    """Return the ``s`` of ``s``, ``s(2).x`` or ``s on``, and "" for other nodes."""
    identifier = get_base_identifier(node)
    return get_node_text(identifier) if identifier else ""


def get_arguments(call: Node) -> list[Node]:
    """Return the argument nodes of a call, in function syntax or in command syntax."""
    if call.type == "command":
        return get_code_children(call)[1:]
    lists = [child for child in call.named_children if child.type == "arguments"]
    return get_code_children(lists[0]) if lists else []


def get_dotted_name(node: Node) -> str:
    """Return the ``s.a.b`` of ``s(2).a.b(3)``. A dynamic field name ends it."""
    parts = get_code_children(node) if node.type == "field_expression" else [node]
    return ".".join(itertools.takewhile(bool, map(get_base_name, parts)))


def collect_reads(*nodes: Node) -> tuple[str, ...]:
    """Return the variables, fields and functions that `nodes` name, in source order."""
    names, lambda_parameters = [], set()
    for node in (descendant for root in nodes for descendant in walk_tree(root)):
        if node.type == "lambda":
            lambda_parameters |= {get_node_text(name) for name in get_arguments(node)}
        elif node.type in ("identifier", "command_name") and not is_field_name(node):
            while (parent := node.parent) and get_base_name(parent) and parent.children[0] == node:
                node = parent
            names.append(get_dotted_name(node))
    return tuple(name for name in dict.fromkeys(names) if name not in lambda_parameters)


def is_text_construction(node: Node) -> bool:
    """Test whether `node` builds text, as ``['n = ' num2str(n)]`` does."""
    if node.type == "function_call":
        return get_base_name(node) in functions.FORMATTING
    is_sum = node.type == "binary_operator" and _get_operator(node) == "+"
    if is_sum or node.type in ("matrix", "cell", "row", "parenthesis"):
        parts = get_code_children(node)
        return any(part.type == "string" or is_text_construction(part) for part in parts)
    return False


def may_be_list(node: Node) -> bool:
    """Test whether `node` may be a comma-separated list, such as ``c{:}`` or ``s.name``."""
    last_part = node.children[-1] if node.type == "field_expression" else node
    if last_part.type == "function_call":
        return last_part.children[-1].type == "}"
    return node.type == "field_expression"


def find_impure_parts(
    node: Node, variables: Container[str], is_function: Callable[[str], bool]
) -> list[Node]:
    """Return the outermost parts of `node` that have one value and may call a function."""
    if may_be_list(node):
        return [
            part
            for operand in _iterate_index_operands(node, is_function)
            for part in find_impure_parts(operand, variables, is_function)
        ]
    # Parentheses after a variable may call a function handle.
    may_call = any(
        part.type == "function_call"
        or (part.type == "identifier" and get_node_text(part) not in variables)
        for part in walk_tree(node)
        if not is_field_name(part)
    )
    return [node] * may_call


def _iterate_index_operands(node: Node, is_function: Callable[[str], bool]) -> Iterator[Node]:
    """Yield the subscripts and dynamic field names of `node`, and the ``f(x)`` of ``f(x).a``."""
    for index, child in enumerate(get_code_children(node)):
        is_call = child.type == "function_call" and child.children[0].type == "identifier"
        if child.type in ("arguments", "indirect_access"):
            yield from get_code_children(child)
        elif (
            is_call and index == 0 and is_function(get_base_name(child)) and not may_be_list(child)
        ):
            yield child
        else:
            yield from _iterate_index_operands(child, is_function)


@functools.lru_cache(maxsize=4096)
def analyse_expression(source: str, variables: frozenset[str]) -> Expression:
    """Analyse `source`, in which any name other than `variables` is a function."""
    root = parse_source(f"value = {source};\n".encode())
    if root.has_error:
        return Expression(Form.ARITHMETIC, functions=frozenset(["?"]))
    node = root.children[0].children[-1]
    parts = list(_iterate_operands(node, variables))
    names = {get_base_name(part) for part in parts} - {""}
    outermost_function = "" if get_base_name(node) in variables else get_base_name(node)
    is_incidental = outermost_function in functions.INCIDENTAL
    return Expression(
        Form.INCIDENTAL if is_incidental else _classify_node(node, variables),
        outermost_function,
        frozenset(names - variables),
        frozenset(_get_operator(part) for part in parts if part.type in _BINARY_TYPES),
        tuple(_parse_number(get_node_text(part)) for part in parts if part.type == "number"),
        frozenset(names & variables),
        any(part.type == "unary_operator" for part in parts),
    )


def _parse_number(text: str) -> float:
    try:
        return float(text.rstrip("ij"))
    except ValueError:  # A hexadecimal or binary literal.
        return 1.0


def _get_operator(node: Node) -> str:
    return next(child.type for child in node.children if not child.is_named)


def _iterate_operands(node: Node, variables: Container[str]) -> Iterator[Node]:
    """Yield the nodes of an expression, without descending into subscripts and sizes."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        name = get_base_name(node)
        if not name:
            pending += get_code_children(node)
        elif name not in variables and name not in functions.MEASURING | functions.CONSTANT:
            pending += get_arguments(node)


def _classify_nodes(nodes: list[Node], variables: Container[str]) -> Form:
    return max((_classify_node(node, variables) for node in nodes), default=Form.CONSTANT)


def _classify_node(node: Node, variables: Container[str]) -> Form:
    name, children = get_base_name(node), get_code_children(node)
    if name in variables:
        return _classify_indexing(node, variables)
    if name:
        return _classify_call(name, _classify_nodes(get_arguments(node), variables))
    if node.type in ("number", "string", "lambda", "handle_operator") or not children:
        return Form.CONSTANT
    if node.type == "range":
        return Form.SIZE
    if is_text_construction(node):
        return Form.TEXT
    form = _classify_nodes(children, variables)
    if node.type == "parenthesis" or (form is Form.CONSTANT and not _has_array_operand(node)):
        return form
    if node.type == "postfix_operator":
        return Form.SLICE if form is Form.COPY else form
    if node.type in ("matrix", "cell", "row"):
        return max(form, Form.REARRANGEMENT)
    return Form.ARITHMETIC


def _has_array_operand(node: Node) -> bool:
    is_operation = node.type in ("binary_operator", "comparison_operator")
    return is_operation and any(
        part.type in ("matrix", "function_call") for part in walk_tree(node)
    )


def _classify_indexing(node: Node, variables: Container[str]) -> Form:
    subscripts = [part for part in walk_tree(node) if part.type == "arguments"]
    for part in (descendant for subscript in subscripts for descendant in walk_tree(subscript)):
        name = get_base_name(part)
        is_call = name and name not in variables and name not in functions.MEASURING
        if is_call or part.type in ("comparison_operator", "not_operator"):
            return Form.SELECTION
    return Form.SLICE if subscripts else Form.COPY


def _classify_call(name: str, argument_form: Form) -> Form:
    if name in functions.CONSTANT:
        return Form.CONSTANT if argument_form is Form.CONSTANT else Form.SIZE
    if name == "linspace" or (name in functions.MEASURING and argument_form <= Form.SLICE):
        return Form.SIZE
    if name in functions.FORMATTING:
        return Form.TEXT
    if name in functions.READING:
        return Form.LOAD
    if name in functions.CASTING:
        return max(argument_form, Form.SLICE)
    if name in functions.REARRANGING:
        return max(argument_form, Form.REARRANGEMENT)
    return Form.ARITHMETIC
