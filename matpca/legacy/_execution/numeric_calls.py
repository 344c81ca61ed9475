"""Decide from its syntax whether Octave's built-in function or operator gives MATLAB's value."""

import re
from typing import TYPE_CHECKING

from matpca.legacy._execution.numeric_forms import BUILTIN_STAND_INS
from matpca.legacy._syntax import get_code_children, get_node_text, walk_tree

if TYPE_CHECKING:
    from tree_sitter import Node

# The arguments after the first, joined by commas, with which no redirection is needed. X is any
# expression but a literal.
_DIRECT_ARGUMENTS = {
    **dict.fromkeys(("cummax", "cummin", "cumprod", "cumsum", "prod", "sum"), "[12]?"),
    **dict.fromkeys(("max", "min"), r"X|[\d.]*|\[\],[12]"),
    "sort": "([12],?)?('ascend'|'descend')?",
}
_LOOP_TYPES = ("for_statement", "while_statement")
# They only name a handle, or call it in a form that needs no stand-in.
_HIGHER_ORDER_FUNCTIONS = ("accumarray", "bsxfun", "func2str")


def is_redirected_call(call: Node, is_variable: bool) -> bool:
    """Test whether `call` needs a stand-in. `is_variable`: whether its file assigns the name."""
    name, argument_list = get_code_children(call)[:2]
    function = get_node_text(name)
    if function not in BUILTIN_STAND_INS:
        return False
    if call.children[1].type != "(" or _is_assignment_target(call):
        return False
    arguments = get_code_children(argument_list)
    has_end = is_variable and any(node.type == "end_keyword" for node in walk_tree(argument_list))
    if has_end or any(node.type in ("spread_operator", "end_keyword") for node in arguments):
        return False  # It indexes a variable.
    if any(map(_is_comma_separated_list, arguments)):
        return True
    summary = ",".join(map(_summarize_argument, arguments[1:]))
    return not re.fullmatch(_DIRECT_ARGUMENTS.get(function, ""), summary)


def is_redirected_handle(handle: Node) -> bool:
    """Test whether `handle`, such as ``@sum``, may be called in a form that needs a stand-in."""
    if get_node_text(handle).removeprefix("@") not in BUILTIN_STAND_INS:
        return False
    call = handle.parent and handle.parent.parent
    return not (call and get_node_text(call.children[0]) in _HIGHER_ORDER_FUNCTIONS)


def is_redirected_division(operation: Node, operator: str) -> bool:
    """Test whether `operation` may solve a linear system.

    A call costs as much as 20 scalar divisions, so in a loop a divisor must have a transpose.
    """
    if operator != "/":
        return operator == "\\"
    parts = list(walk_tree(get_code_children(operation)[-1]))
    if all(part.type not in ("identifier", "matrix") for part in parts):
        return False
    node: Node | None = operation
    while node is not None and node.type not in _LOOP_TYPES:
        node = node.parent
    return node is None or any(part.type == "postfix_operator" for part in parts)


def _summarize_argument(argument: Node) -> str:
    is_literal = argument.type in ("number", "string", "matrix")
    return get_node_text(argument).replace(" ", "") if is_literal else "X"


def _is_comma_separated_list(argument: Node) -> bool:
    text = get_node_text(argument)
    return text.endswith("}") and bool(re.search(r"\{[^{}]*:[^{}]*\}$", text))


def _is_assignment_target(node: Node) -> bool:
    while node.parent is not None and node.parent.children[0] == node:
        node = node.parent
        if node.type == "assignment":
            return True
    return node.parent is not None and node.parent.type == "multioutput_variable"
