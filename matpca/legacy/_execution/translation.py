"""Translate MATLAB syntax that Octave rejects or misinterprets, preserving line numbers."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from matpca.legacy._execution import data_types
from matpca.legacy._execution.numeric_calls import (
    is_redirected_call,
    is_redirected_division,
    is_redirected_handle,
)
from matpca.legacy._execution.numeric_forms import BUILTIN_STAND_INS
from matpca.legacy._execution.shims import AXIS_LIMIT_FUNCTIONS, PLOT_FUNCTIONS
from matpca.legacy._syntax import (
    Insertion,
    collect_names,
    get_assignment_targets,
    get_base_identifier,
    get_code_children,
    get_function_name,
    get_node_text,
    is_field_name,
    is_option_name,
    parse_source,
    quote_char_literal,
    walk_tree,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_DIVISION_BY_NAME = {"mldivide": "matpca_left_divide", "mrdivide": "matpca_right_divide"}
# These take code or a function name as text, which is translated at run time.
_RESOLVER_BY_EVALUATOR = {
    **dict.fromkeys(("eval", "evalc"), "matpca_translate_code"),
    "feval": "matpca_resolve_function",
}
# It matches all such text that translation may change, apart from right divisions.
TRANSLATION_PATTERN = rf'["\\]|\<({"|".join(BUILTIN_STAND_INS)})\>'


@functools.lru_cache(maxsize=1024)
def translate_code(code: str) -> str:
    """Translate the argument of ``eval``. Code with a syntax error is returned as it is."""
    source = f"{code}\n".encode()
    root = parse_source(source)
    return code if root.has_error else Translator(source, root, {}, {}).translate(root).strip()


# Converts a key of containers.Map to char. The cell array passes a comma-separated list on.
_KEY_TEMPLATE = "matpca_labels_to_char({%s}){:}"


class Translator:
    """Translates the nodes of one file.

    `renamed` maps identifiers to their replacements. `return_replacement` replaces ``return``, for
    top-level statements, which Octave executes one at a time. `insertions` are applied by node ID.
    """

    def __init__(
        self,
        source: bytes,
        root: Node,
        renamed: Mapping[str, str],
        insertions: Mapping[int, Insertion],
        return_replacement: str = "return",
    ) -> None:
        self._insertions = insertions
        self._source, self._renamed, self._return_replacement = source, renamed, return_replacement
        # Variables that may be strings or handles. The translated code checks at run time.
        self._string_variables: set[str] = set()
        self._map_variables: set[str] = set()
        self._handle_names = {*PLOT_FUNCTIONS, *AXIS_LIMIT_FUNCTIONS, "get"}
        self._variables = collect_names(root).assigned.keys()
        self._local_functions = set()
        for node in walk_tree(root):
            if node.type == "function_definition":
                self._local_functions.add(get_function_name(node))
            elif node.type == "iterator" and self._is_string(node.children[-1]):
                self._string_variables.add(get_node_text(node.children[0]))
            elif node.type == "assignment" and not node.has_error:
                names = {
                    get_node_text(name)
                    for name in map(get_base_identifier, get_assignment_targets(node))
                    if name
                }
                if self._is_string(node.children[-1]):
                    self._string_variables |= names
                elif self._is_handle(node.children[-1]):
                    self._handle_names |= names
                elif get_node_text(node.children[-1]).startswith("containers.Map"):
                    self._map_variables |= names

    def translate(self, node: Node) -> str:
        if node.has_error:
            return get_node_text(node)
        rule = _RULE_BY_NODE_TYPE.get(node.type)
        translated = rule(self, node) if rule else None
        text = self.translate_children(node) if translated is None else translated
        return self._insertions[node.id].apply(text) if node.id in self._insertions else text

    def translate_sequence(self, nodes: Sequence[Node]) -> str:
        """Translate adjacent nodes, preserving the text between them."""
        return self._join_translations(nodes, nodes[0].start_byte, nodes[-1].end_byte, {})

    def translate_children(self, node: Node, replaced: Mapping[int, str] | None = None) -> str:
        """Return the text of `node` with each child translated, or `replaced` by node ID."""
        return self._join_translations(
            node.children, node.start_byte, node.end_byte, replaced or {}
        )

    def _join_translations(
        self, nodes: Sequence[Node], start: int, end: int, replaced: Mapping[int, str]
    ) -> str:
        parts = []
        for node in nodes:
            parts.append(self._source[start : node.start_byte].decode())
            parts.append(replaced[node.id] if node.id in replaced else self.translate(node))
            start = node.end_byte
        return "".join([*parts, self._source[start:end].decode()])

    def _is_string(self, node: Node) -> bool:
        """Test whether `node` is likely to be a string. Methods handle those that this misses."""
        if node.type == "string":
            return get_node_text(node).startswith('"')
        if node.type == "identifier":
            return get_node_text(node) in self._string_variables
        if node.type == "function_call" and node.children[1].type == "(":
            name = get_node_text(node.children[0])
            if name in data_types.STRING_RETURNING_FUNCTIONS:
                arguments = (item for part in node.named_children[1:] for item in part.children)
                return any(map(self._is_string, arguments))
            return name in ("string", "strings", "sheetnames") or name in self._string_variables
        is_sum = node.type == "binary_operator" and _get_operator(node).type == "+"
        if is_sum or node.type in ("matrix", "row", "parenthesis"):
            return any(map(self._is_string, reversed(get_code_children(node))))
        return False

    def _is_numel_call(self, name: Node) -> bool:
        """Test whether `name` calls ``numel``, which a table cannot overload, with one argument."""
        if get_node_text(name) != "numel" or "numel" in self._variables or is_field_name(name):
            return False
        arguments = name.next_named_sibling if name.prev_sibling is None else None
        is_call = arguments is not None and arguments.type == "arguments"
        return is_call and len(get_code_children(arguments or name)) == 1

    def _is_handle(self, node: Node) -> bool:
        name = get_base_identifier(node)
        return name is not None and get_node_text(name) in self._handle_names

    # Translation rules. A rule returns None if it does not apply to the node.

    def _translate_block(self, node: Node) -> str | None:
        """Insert the separator that Octave needs before ``disp`` in ``if done disp yes; end``."""
        previous = node.prev_sibling
        if (
            previous is None
            or not previous.is_named
            or previous.end_point[0] != node.start_point[0]
        ):
            return None
        return f", {self.translate_children(node)}" if node.children[0].type == "command" else None

    def _translate_comment(self, node: Node) -> str:
        # Octave interprets some comment text that MATLAB ignores, such as %{ after code.
        return "\n".join("%" * bool(line.strip()) for line in get_node_text(node).split("\n"))

    def _translate_string(self, node: Node) -> str:
        text = get_node_text(node)
        if not text.startswith('"'):
            return text
        return f"matpca_make_string({quote_char_literal(text[1:-1].replace('""', '"'))})"

    def _translate_identifier(self, node: Node) -> str:
        name = get_node_text(node)
        if self._is_numel_call(node):
            return "matpca_count_elements"
        if name not in self._renamed or is_field_name(node):
            return name
        # nargin('f') describes another function.
        has_arguments = any(sibling.type == "arguments" for sibling in _get_siblings(node))
        return name if name in ("nargin", "nargout") and has_arguments else self._renamed[name]

    def _translate_command_name(self, node: Node) -> str:
        return self._renamed.get(get_node_text(node), get_node_text(node))

    def _translate_return(self, node: Node) -> str:
        return self._return_replacement

    def _translate_command(self, node: Node) -> str | None:
        text = get_node_text(node)
        return f"system({quote_char_literal(text[1:])})" if text.startswith("!") else None

    def _translate_arguments(self, node: Node) -> str:
        replaced = {child.id: "," for child in node.children if child.type == "="}
        if replaced:
            names = filter(is_option_name, node.named_children)
            replaced |= {name.id: quote_char_literal(get_node_text(name)) for name in names}
        return self.translate_children(node, replaced | self._adapt_string_arguments(node))

    def _adapt_string_arguments(self, node: Node) -> dict[int, str]:
        """Wrap the strings in an argument list that Octave's own function may need as char."""
        call = node.parent
        if call is None or call.type != "function_call" or call.children[1].type != "(":
            return {}
        name, arguments = get_node_text(call.children[0]), get_code_children(node)
        if is_field_name(call.children[0]) and call.parent is not None:
            name = self._source[call.parent.start_byte : call.children[0].end_byte].decode()
        elif name in self._local_functions:
            return {}
        if name not in self._variables and name in data_types.STRING_FUNCTIONS:
            return {}
        parser, _, method = name.rpartition(".")
        if method in data_types.KEY_FUNCTIONS and name not in self._variables:
            arguments, template = arguments[-1:], _KEY_TEMPLATE
        elif name in self._map_variables or (name == "containers.Map" and len(arguments) == 2):
            # The variable may be an array elsewhere in the file, and indexed with : or end.
            arguments = [item for item in arguments[:1] if item.type != "spread_operator"]
            template = _KEY_TEMPLATE
        elif method == "parse" and name not in self._variables and arguments:
            parser = parser or get_node_text(arguments.pop(0))
            template = f"matpca_adapt_parser_inputs({parser}, %s){{:}}"
        else:
            del arguments[data_types.STRING_ARGUMENTS_BY_FUNCTION.get(name, slice(0))]
            arguments = [item for item in arguments if not is_option_name(item)]
            arguments = list(filter(self._is_string, arguments))
            template = f"matpca_adapt_argument('{name}', %s)"
        if not re.fullmatch(r"[\w.]+", name):
            return {}
        return {item.id: template % self.translate(item) for item in arguments}

    def _translate_text_operand(self, node: Node) -> str | None:
        """Convert a string to char in ``switch``, ``case`` and ``s.(name)``, as Octave requires."""
        operand = get_code_children(node)[0]
        if operand.type == "number" or get_node_text(operand).startswith("'"):
            return None
        converter = "matpca_labels_to_char" if operand.type == "cell" else "matpca_to_char"
        return self.translate_children(
            node, {operand.id: f"{converter}({self.translate(operand)})"}
        )

    def _translate_for(self, node: Node) -> str | None:
        """Iterate over the columns of a string or categorical array, which Octave cannot."""
        iterator, *_, block = [*get_code_children(node)[:1], *get_code_children(node)]
        if iterator.type != "iterator" or block.type != "block":
            return None
        name, values = get_node_text(iterator.children[0]), iterator.children[-1]
        if any(part.type == "range" for part in (values, *values.children)) and (
            values.type in ("range", "parenthesis")
        ):
            return None
        header = self.translate_children(
            iterator, {values.id: f"matpca_get_loop_values({self.translate(values)})"}
        )
        unwrapping = f", if isfield({name}, 'matpca_column'), {name} = {name}.matpca_column; end, "
        return self.translate_children(
            node, {iterator.id: header, block.id: unwrapping + self.translate(block)}
        )

    def _translate_call(self, node: Node) -> str | None:
        """Redirect a built-in function to its stand-in, which may find a variable of that name."""
        name, *rest = get_code_children(node)
        function = get_node_text(name)
        if function in self._local_functions or is_field_name(name) or not rest:
            return None
        if function not in self._variables and function in _DIVISION_BY_NAME:
            return self.translate_children(node, {name.id: _DIVISION_BY_NAME[function]})
        if function not in self._variables and function in _RESOLVER_BY_EVALUATOR:
            first = get_code_children(rest[0])[0]
            if get_node_text(first).endswith(":}"):  # A comma-separated list.
                return None
            resolved = {first.id: f"{_RESOLVER_BY_EVALUATOR[function]}({self.translate(first)})"}
            return self.translate_children(
                node, {rest[0].id: self.translate_children(rest[0], resolved)}
            )
        if not is_redirected_call(node, function in self._variables):
            return None
        # The name appears as an identifier too, so that an anonymous function captures it.
        is_variable = f"builtin('exist', '{function}', 'var') && ndims({function})"
        arguments = f"{is_variable}, {self.translate(rest[0])}"
        return self.translate_children(node, {name.id: f"matpca_{function}", rest[0].id: arguments})

    def _translate_handle(self, node: Node) -> str | None:
        function = get_node_text(node).removeprefix("@")
        if function in self._local_functions or not is_redirected_handle(node):
            return None
        return f"(@(varargin) matpca_{function}(false, varargin{{:}}))"

    def _translate_division(self, node: Node) -> str | None:
        operator = _get_operator(node)
        if not is_redirected_division(node, operator.type):
            return None
        side = "right" if operator.type == "/" else "left"
        return f"matpca_{side}_divide({self.translate_children(node, {operator.id: ','})})"

    def _translate_persistent(self, node: Node) -> str | None:
        """Initialize the persistent variables of a main function, which runs once, as a script."""
        if "nargin" not in self._renamed:
            return None
        return ", ".join(f"{get_node_text(name)} = [];" for name in get_code_children(node))

    def _translate_assignment(self, node: Node) -> str | None:
        """Rewrite ``h(k) = plot(…)``: a stub handle fits in no array, but accepts any index."""
        left, right = node.children[0], node.children[-1]
        is_indexed = left.type == "function_call" and left.children[1].type == "("
        if not is_indexed or not self._is_handle(right) or "\n" in get_node_text(left):
            return None
        return (
            f"{self.translate_children(node, {left.id: 'matpca_value'})}; "
            "if any(isa(matpca_value, {'matpca_handle', 'matpca_unknown'})), "
            f"{get_node_text(left.children[0])} = matpca_value; "
            f"else, {self.translate(left)} = matpca_value; end, builtin('clear', 'matpca_value')"
        )


_RULE_BY_NODE_TYPE: dict[str, Callable[[Translator, Node], str | None]] = {
    "arguments": Translator._translate_arguments,
    "assignment": Translator._translate_assignment,
    "binary_operator": Translator._translate_division,
    "block": Translator._translate_block,
    "case_clause": Translator._translate_text_operand,
    "command": Translator._translate_command,
    "command_name": Translator._translate_command_name,
    "comment": Translator._translate_comment,
    "for_statement": Translator._translate_for,
    "function_call": Translator._translate_call,
    "handle_operator": Translator._translate_handle,
    "identifier": Translator._translate_identifier,
    "indirect_access": Translator._translate_text_operand,
    "persistent_operator": Translator._translate_persistent,
    "return_statement": Translator._translate_return,
    "string": Translator._translate_string,
    "switch_statement": Translator._translate_text_operand,
}


def _get_siblings(node: Node) -> list[Node]:
    return node.parent.children if node.parent else []


def _get_operator(node: Node) -> Node:
    return next(child for child in node.children if not child.is_named)
