"""Detect that a script handles a missing file itself, with ``try`` or ``fopen``'s -1."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from matpca.legacy._syntax import (
    get_assignment_targets,
    get_code_children,
    get_line_number,
    get_node_text,
    parse_source,
    walk_tree,
)

if TYPE_CHECKING:
    from tree_sitter import Node

# A file ID in one of these is tested, or is returned to a caller that may test it.
_TESTING_NODE_TYPES = {"comparison_operator", "switch_statement", "function_output"}
_TESTING_FUNCTIONS = {"eq", "ge", "gt", "isequal", "le", "lt", "ne"}


class StackFrame(NamedTuple):
    """A position in a translated .m file. `line` and `column` count from 1."""

    path: Path
    line: int
    column: int


def is_absence_handled(frames: Iterable[StackFrame], remaining_source: str) -> bool:
    """Test whether any of `frames` is in a ``try`` block, or at an ``fopen`` that is checked.

    `remaining_source` has the top-level statements that are yet to run, since they may check it.
    """
    tested_later = _collect_tested_expressions(remaining_source)
    for frame in frames:
        source = frame.path.read_text(encoding="utf-8", errors="replace")
        has_syntax_error, try_blocks, calls = _find_guards(source)
        if has_syntax_error and re.search(r"\btry\b", source):  # The block's extent is unknown.
            return True
        if any(_is_in_try_block(frame, node) for node in try_blocks):
            return True
        for call in calls:
            if get_line_number(call) <= frame.line <= call.end_point[0] + 1 and _is_checked(
                call, tested_later | _collect_tested_expressions(source)
            ):
                return True
    return False


@functools.lru_cache(maxsize=16)
def _find_guards(source: str) -> tuple[bool, list[Node], list[Node]]:
    """Return whether `source` has a syntax error, its ``try`` blocks, and calls to examine."""
    nodes = list(walk_tree(parse_source(source.encode())))
    return (
        nodes[0].has_error,
        [node for node in nodes if node.type == "try_statement"],
        [node for node in nodes if _get_function_name(node) in ("fopen", "eval", "evalc")],
    )


@functools.lru_cache(maxsize=16)
def _collect_tested_expressions(source: str) -> frozenset[str]:
    nodes = walk_tree(parse_source(source.encode()))
    return frozenset(get_node_text(node) for node in nodes if _is_tested(node))


def _is_in_try_block(frame: StackFrame, statement: Node) -> bool:
    catch_starts = [node.start_point for node in statement.children if node.type == "catch_clause"]
    end_row, end_column = catch_starts[0] if catch_starts else statement.end_point
    position = (frame.line - 1, frame.column - 1)
    return get_line_number(statement) <= frame.line and position < (end_row, end_column)


def _is_checked(call: Node, tested_expressions: frozenset[str]) -> bool:
    if _get_function_name(call) != "fopen":  # eval(code, catch_code), or try within the code
        arguments = get_code_children(get_code_children(call)[-1])
        return len(arguments) > 1 or "try" in get_node_text(call)
    if call.parent is None or call.parent.type != "assignment":
        return _is_tested(call)
    targets = get_assignment_targets(call.parent)
    # The second output is the error message.
    return len(targets) > 1 or get_node_text(targets[0]) in tested_expressions


def _is_tested(expression: Node) -> bool:
    parent = expression.parent
    while parent is not None and parent.type in ("parenthesis", "multioutput_variable"):
        parent = parent.parent
    if parent is not None and parent.type == "arguments" and parent.parent is not None:
        return _get_function_name(parent.parent) in _TESTING_FUNCTIONS
    return parent is not None and parent.type in _TESTING_NODE_TYPES


def _get_function_name(node: Node) -> str | None:
    return get_node_text(node.children[0]) if node.type == "function_call" else None
