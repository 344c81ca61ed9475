"""Parse MATLAB source, and collect the names that its nodes read and assign."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from matpca._calling.errors import import_optional_module
from matpca.files._encoding import detect_encoding

if TYPE_CHECKING:
    from tree_sitter import Node

# In MATLAB, %{ and %} delimit a block comment only when alone on a line; tree-sitter ignores that.
_INLINE_BLOCK_DELIMITER = re.compile(rb"(\S[ \t]*)%[{}](?=[ \t]*\n)")
_BLOCK_KEYWORDS = {
    "if",
    "elseif",
    "else",
    "for",
    "while",
    "switch",
    "case",
    "try",
    "catch",
    "function",
    "end",
    "otherwise",
}
_ASSIGNMENT_PREFIX = re.compile(rb"^(\s*\w+\s*=(?!=)|)")
_MAX_CANDIDATE_LINES = 50
_LOOP_EXIT_TYPES = ("break_statement", "return_statement")
_VARIABLE_CREATING_FUNCTIONS = {"load", "run", "source", "uiopen", "uiimport"}
_DECLARATIONS = {"global_operator": "global", "persistent_operator": "persistent"}


class Insertion(NamedTuple):
    """Code to insert around a node and, optionally, text to replace the node with."""

    prefix: str = ""
    suffix: str = ""
    replacement: str | None = None

    def apply(self, text: str) -> str:
        return f"{self.prefix}{self.replacement or text}{self.suffix}"


@functools.cache
def _load_language() -> Any:
    grammar = import_optional_module("tree_sitter_matlab", "legacy").language()
    return import_optional_module("tree_sitter", "legacy").Language(grammar)


def read_source(path: Path) -> bytes:
    """Return the source of `path` as UTF-8 with LF line endings."""
    raw_bytes = path.read_bytes()
    # A comment in a second encoding must not abort the run.
    text = raw_bytes.decode(detect_encoding(raw_bytes), "replace").removeprefix("\ufeff")
    return (text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a") + "\n").encode()


def parse_file(path: Path) -> tuple[bytes, Node]:
    """Return the source of `path` as the parser requires it, and its syntax tree."""
    source = _INLINE_BLOCK_DELIMITER.sub(rb"\1%", read_source(path))
    return source, parse_source(source)


def parse_source(source: bytes) -> Node:
    root: Node = (
        import_optional_module("tree_sitter", "legacy")
        .Parser(_load_language())
        .parse(source)
        .root_node
    )
    return root


def isolate_syntax_error(source: bytes, root: Node) -> tuple[bytes, Node]:
    """Wrap a single unparsable line in ``eval``, so that only that statement fails."""
    if not root.has_error:
        return source, root
    lines = source.split(b"\n")
    error_node = next((n for n in root.children if n.has_error or n.type in _BLOCK_KEYWORDS), root)
    for line_index in range(error_node.start_point[0], len(lines))[:_MAX_CANDIDATE_LINES]:
        if _BLOCK_KEYWORDS.isdisjoint(re.findall(r"\w+", lines[line_index].decode())):
            target, code = _ASSIGNMENT_PREFIX.split(lines[line_index], maxsplit=1)[1:]
            line = b"%beval(%b);" % (target, quote_char_literal(code.decode()).encode())
            fixed_source = b"\n".join([*lines[:line_index], line, *lines[line_index + 1 :]])
            if not (tree := parse_source(fixed_source)).has_error:
                return fixed_source, tree
    return source, root


def quote_char_literal(text: str) -> str:
    """Return `text` as a MATLAB char literal."""
    return "'{}'".format(text.replace("'", "''"))


def get_node_text(node: Node) -> str:
    return (node.text or b"").decode()


def get_line_number(node: Node) -> int:
    return node.start_point[0] + 1


def get_code_children(node: Node) -> list[Node]:
    """Return the children of `node` other than punctuation and comments."""
    return [
        child for child in node.named_children if child.type not in ("comment", "line_continuation")
    ]


def walk_tree(node: Node) -> Iterator[Node]:
    """Yield `node` and its named descendants in source order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def get_base_identifier(node: Node) -> Node | None:
    """Return the ``s`` of ``s``, ``s(2).x`` or ``s on``."""
    while node.type in ("function_call", "field_expression", "command"):
        node = node.children[0]
    return node if node.type in ("identifier", "command_name") else None


def get_assignment_targets(assignment: Node) -> list[Node]:
    left = assignment.children[0]
    return get_code_children(left) if left.type == "multioutput_variable" else [left]


def get_function_definitions(node: Node) -> list[Node]:
    return [child for child in node.children if child.type == "function_definition"]


def find_main_function(root: Node) -> Node | None:
    """Return the first function of a function file, or None for a script."""
    code = get_code_children(root)
    if not code or code[0].type != "function_definition":
        return None
    has_statements = len(get_function_definitions(root)) < len(code) and not root.has_error
    return None if has_statements else code[0]


def get_function_name(function: Node) -> str:
    name = function.child_by_field_name("name")
    return get_node_text(name) if name else "unnamed"


def get_output_names(function: Node) -> list[str]:
    return _list_identifiers(function, "function_output")


def get_parameter_names(function: Node) -> list[str]:
    return _list_identifiers(function, "function_arguments")


def _list_identifiers(parent: Node, child_type: str) -> list[str]:
    nodes = (
        node for child in parent.children if child.type == child_type for node in walk_tree(child)
    )
    return [get_node_text(node) for node in nodes if node.type == "identifier"]


def is_field_name(identifier: Node) -> bool:
    """Test whether `identifier` is the ``x`` of ``s.x``, ``s.x(2)`` or ``f(x=value)``."""
    node, parent = identifier, identifier.parent
    while parent is not None and parent.type == "function_call" and parent.children[0] == node:
        node, parent = parent, parent.parent
    if parent is not None and parent.type == "field_expression":
        return parent.children[0] != node
    return is_option_name(identifier)


def is_option_name(identifier: Node) -> bool:
    if identifier.parent is None or identifier.parent.type != "arguments":
        return False
    return identifier.next_sibling is not None and identifier.next_sibling.type == "="


@dataclass
class NameUsage:
    """The names that some code reads and assigns."""

    # Variables and functions, which cannot be distinguished statically.
    read: set[str] = field(default_factory=set)
    # The line numbers that assign each variable. Keys are ordered by last assignment.
    assigned: dict[str, list[int]] = field(default_factory=dict)
    # Variables last assigned as the counter of a loop without break or return.
    loop_counters: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)
    # Commands without arguments, any of which may be a script.
    bare_commands: set[str] = field(default_factory=set)
    # Whether the code may assign variables that it does not name.
    is_opaque: bool = False

    def record_assignment(self, identifier: Node) -> None:
        name = get_node_text(identifier)
        self.assigned[name] = [*self.assigned.pop(name, []), get_line_number(identifier)]
        self.loop_counters.discard(name)


def collect_names(*nodes: Node) -> NameUsage:
    names = NameUsage()
    overwritten = set()
    for node in (descendant for root in nodes for descendant in walk_tree(root)):
        if node.type == "assignment":
            for target in get_assignment_targets(node):
                if (name := get_base_identifier(target)) is not None:
                    names.record_assignment(name)
                overwritten.add(target.id)
        elif node.type == "iterator":
            names.record_assignment(node.children[0])
            # After a break, the counter is a result.
            if node.parent and all(
                part.type not in _LOOP_EXIT_TYPES for part in walk_tree(node.parent)
            ):
                names.loop_counters.add(get_node_text(node.children[0]))
            overwritten.add(node.children[0].id)
        elif node.type == "function_arguments":
            for parameter in get_code_children(node):
                names.record_assignment(parameter)
        elif node.type in _DECLARATIONS:
            names.read.add(_DECLARATIONS[node.type])
            names.globals.update(map(get_node_text, get_code_children(node)))
        elif node.type in ("command_name", "command_argument") or (
            node.type == "identifier" and node.id not in overwritten and not is_field_name(node)
        ):
            names.read.add(get_node_text(node))
        if node.type in ("command", "function_call") and _is_statement(node):
            name = node.children[0]
            names.is_opaque |= get_node_text(name) in _VARIABLE_CREATING_FUNCTIONS
            if len(get_code_children(node)) == 1 and node.type == "command":
                names.bare_commands.add(get_node_text(name))
    return names


def _is_statement(node: Node) -> bool:
    return node.parent is not None and node.parent.type in ("source_file", "block")
