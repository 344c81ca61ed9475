"""Insert calls of the trace recorder into MATLAB source, without moving any line.

The inserted code is in the language that MATLAB R2016b and Octave share. In a loop or a function
it is guarded by a variable, so that after the first few passes it costs one comparison.
"""

import dataclasses
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matpca.legacy._syntax import (
    Insertion,
    collect_names,
    get_assignment_targets,
    get_code_children,
    get_function_name,
    get_line_number,
    get_node_text,
    get_output_names,
    get_parameter_names,
    is_option_name,
    quote_char_literal,
    read_source,
    walk_tree,
)
from matpca.legacy._tracing import matlab_functions as functions
from matpca.legacy._tracing.matlab_expressions import (
    collect_reads,
    find_impure_parts,
    get_arguments,
    get_base_name,
    get_dotted_name,
    is_text_construction,
    may_be_list,
)
from matpca.legacy._tracing.trace import MAIN_SCOPE, TRACED_CALLS, TRACED_ITERATIONS, Kind, Site

if TYPE_CHECKING:
    from tree_sitter import Node

_OUTPUT_KIND_BY_FUNCTION = {
    **dict.fromkeys(functions.PRINTING, Kind.PRINT),
    **dict.fromkeys(functions.WRITING, Kind.WRITE),
    **dict.fromkeys(functions.PLOTTING | functions.DECORATING, Kind.PLOT),
}
_STYLE_OPTION_SUFFIXES = ("color", "width", "size", "style", "name", "parent", "alpha", "labels")
_WHO = "builtin('who')"
_CLAUSE_TYPES = ("elseif_clause", "else_clause", "case_clause", "otherwise_clause")
_IGNORED_STATEMENT_TYPES = (
    "break_statement",
    "continue_statement",
    "function_definition",
    "global_operator",
    "persistent_operator",
)


class Instrumenter:
    """Instruments the files of one project, and numbers their sites from 1."""

    def __init__(self, script_directory: Path) -> None:
        self._script_directory = script_directory
        self.sites: list[Site] = []
        self.sources: dict[str, str] = {}
        self.untraced_files: list[str] = []
        self.cache_keys = itertools.count(1)

    def add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites)

    def get_relative_name(self, path: Path) -> str:
        directory = path.absolute().parent.resolve()
        if directory.drive != self._script_directory.drive:
            return (directory / path.name).as_posix()
        return Path(os.path.relpath(directory / path.name, self._script_directory)).as_posix()

    def instrument_file(
        self, path: Path, source: bytes, root: Node, main: Node | None
    ) -> dict[int, Insertion]:
        """Return the insertions by node ID. `main` is the program's entry point, if it is here."""
        file = self.get_relative_name(path)
        self.sources[file] = read_source(path).decode()
        if root.has_error and file not in self.untraced_files:
            self.untraced_files.append(file)
        return _FileInstrumenter(self, file, path.parent).instrument(root, main)


@dataclass(frozen=True)
class _Context:
    """The position of a statement: its scope, its enclosing conditions and its guard variables."""

    scope: str
    variables: frozenset[str]
    # The site that records the final workspace, in the entry point.
    final_site: int | None = None
    function_guard: str = ""  # True once the function is no longer traced.
    loop_guards: tuple[str, ...] = ()  # Each counts down the traced iterations.
    controls: tuple[str, ...] = ()
    loop: int = 0

    def guard(self, code: str) -> str:
        if self.loop_guards:
            return f"if {self.loop_guards[-1]}, {code} end;"
        return f"if {self.function_guard}, else, {code} end;" if self.function_guard else code

    def add_controls(self, *conditions: Node) -> _Context:
        controls = dict.fromkeys((*self.controls, *collect_reads(*conditions)))
        return dataclasses.replace(self, controls=tuple(controls))


class _FileInstrumenter:
    def __init__(self, project: Instrumenter, file: str, directory: Path) -> None:
        self._project, self._file, self._directory = project, file, directory
        self._local_functions: set[str] = set()
        self._prefixes: dict[int, str] = defaultdict(str)
        self._suffixes: dict[int, str] = defaultdict(str)
        self._replacements: dict[int, str] = {}
        self._reads_ans = False
        self._loop_guards: list[str] = []  # Those of the current outermost loop.

    def instrument(self, root: Node, main: Node | None) -> dict[int, Insertion]:
        self._reads_ans = "ans" in collect_reads(root)
        definitions = [node for node in walk_tree(root) if node.type == "function_definition"]
        self._local_functions = set(map(get_function_name, definitions))
        for node in (root, *definitions):
            if node == main:
                self._instrument_entry_point(node)
            elif node == root:
                self._instrument_block(root, _Context(MAIN_SCOPE, _collect_variables(root)))
            else:
                self._instrument_function(node)
        return {
            key: Insertion(self._prefixes[key], self._suffixes[key], self._replacements.get(key))
            for key in {*self._prefixes, *self._suffixes, *self._replacements}
        }

    def _add_site(self, kind: Kind, node: Node, context: _Context, **fields: Any) -> int:
        fields = {"controls": context.controls, "loop": context.loop, **fields}
        site = Site(kind, self._file, get_line_number(node), context.scope, **fields)
        return self._project.add_site(site)

    def _insert_before(self, statement: Node, code: str) -> None:
        self._prefixes[statement.id] += f"{code} "

    def _insert_after(self, statement: Node, code: str) -> None:
        """Insert `code` between `statement` and its terminator, which it repeats."""
        is_first = not self._suffixes[statement.id]
        separator = "," if is_first and not _is_silent(statement) else ";"
        self._suffixes[statement.id] += f"{separator} {code.removesuffix(';')}"

    def _insert_marker(self, kind: Kind, statement: Node, context: _Context, read: Node) -> None:
        site = self._add_site(kind, statement, context, **_describe_value(read))
        self._insert_before(statement, context.guard(f"matpca_trace_mark({site});"))

    def _format_recording(self, site: int, context: _Context, names: Iterable[str] = ()) -> str:
        is_intermediate = context.scope != MAIN_SCOPE or bool(context.loop_guards)
        return context.guard(_format_variable_recording(site, is_intermediate, names))

    # Scopes

    def _instrument_entry_point(self, node: Node) -> None:
        context = _Context(MAIN_SCOPE, _collect_variables(node))
        site = self._add_site(Kind.FINAL, node, context, targets=tuple(get_output_names(node)))
        if statements := _get_statements(node):
            self._insert_before(statements[0], "matpca_trace_start();")
            self._instrument_block(node, dataclasses.replace(context, final_site=site))
            self._insert_after(statements[-1], format_finish(site))

    def _instrument_function(self, node: Node) -> None:
        name, statements = node.child_by_field_name("name"), _get_statements(node)
        if name is None or not statements or node.has_error:
            return
        context = _Context(get_node_text(name), _collect_variables(node))
        outputs = tuple(get_output_names(node))
        site = self._add_site(Kind.PARAMETER, node, context, targets=outputs)
        guard = f"matpca_skip{site}"
        context = dataclasses.replace(context, function_guard=guard)
        code = f"{guard} = matpca_trace_mark({site}, {TRACED_CALLS});"
        if parameters := get_parameter_names(node):
            code += f" {self._format_recording(site, context, parameters)}"
        self._insert_before(statements[0], f"persistent {guard}; {context.guard(code)}")
        self._instrument_block(node, context)

    # Statements

    def _instrument_block(self, parent: Node, context: _Context) -> None:
        for statement in _get_statements(parent):
            if statement.has_error or statement.type in _IGNORED_STATEMENT_TYPES:
                continue
            match statement.type:
                case "assignment":
                    self._instrument_assignment(statement, context)
                case "for_statement" | "while_statement":
                    self._instrument_loop(statement, context)
                case "if_statement" | "switch_statement":
                    self._instrument_branches(statement, context)
                case "try_statement":
                    self._instrument_try(statement, context)
                case "return_statement":
                    if context.final_site is not None:
                        self._insert_before(statement, format_finish(context.final_site))
                case _:
                    self._instrument_expression_statement(statement, context)

    def _instrument_branches(self, node: Node, context: _Context) -> None:
        names = {get_base_name(statement) for statement in _get_statements(node)}
        if names and names <= {"error", "warning"}:  # It validates the variables that it reads.
            self._insert_marker(Kind.LAYOUT, node, context, _get_condition(node)[0])
        clauses = [child for child in node.children if child.type in _CLAUSE_TYPES]
        for clause in (node, *clauses):
            context = context.add_controls(*_get_condition(clause))
            self._instrument_block(clause, context)

    def _instrument_try(self, node: Node, context: _Context) -> None:
        self._instrument_block(node, context)
        handlers = [child for child in node.children if child.type == "catch_clause"]
        code = f"matpca_trace_catch({self._add_site(Kind.CATCH, node, context)});"
        if handlers and (statements := _get_statements(handlers[0])):
            self._insert_before(statements[0], code)
            self._instrument_block(handlers[0], context)
        elif handlers:
            self._insert_before(node.children[-1], code)
        elif statements := _get_statements(node):
            self._insert_after(statements[-1], f"catch, {code}")

    def _instrument_loop(self, node: Node, context: _Context) -> None:
        header, statements = _get_condition(node)[0], _get_statements(node)
        if not statements:
            return
        exit_conditions = [
            condition
            for branch in walk_tree(node)
            if branch.type == "if_statement"
            and any(part.type == "break_statement" for part in walk_tree(branch))
            for condition in _get_condition(branch)
        ]
        is_while = node.type == "while_statement"
        exit_controls = context.add_controls(*exit_conditions, *[header] * is_while).controls
        exit_site = self._add_site(Kind.LOOP_EXIT, node, context, controls=exit_controls)
        guard = f"matpca_count{exit_site}"
        self._loop_guards.append(guard)
        initial_count = f"{TRACED_ITERATIONS + 1}"
        if context.loop_guards:
            initial_count = f"{context.loop_guards[-1]} + 1"
        elif context.function_guard:
            initial_count += f" * ~{context.function_guard}"
        self._insert_before(node, f"{guard} = {initial_count};")
        body_context = dataclasses.replace(
            context.add_controls(*[header] * is_while),
            loop_guards=(*context.loop_guards, guard),
            loop=context.loop or get_line_number(node),
        )
        countdown = f"{guard} = {guard} - 1;"
        if not is_while:
            counter, values = get_node_text(header.children[0]), header.children[-1]
            site = self._add_site(
                Kind.COUNTER, node, body_context, **_describe_value(values), targets=(counter,)
            )
            countdown += f" {self._format_recording(site, body_context, [counter])}"
            if node.children[0].type == "parfor":  # Its workers could not record anything.
                self._replacements[node.children[0].id] = "for"
        self._insert_before(statements[0], body_context.guard(countdown))
        self._instrument_block(node, body_context)
        if not context.loop_guards:
            usage = collect_names(node)
            is_opaque = usage.is_opaque or usage.read & functions.EVALUATING
            is_opaque = is_opaque or usage.bare_commands - functions.KNOWN - context.variables
            if is_opaque or usage.assigned:
                names = () if is_opaque else usage.assigned
                self._insert_after(node, self._format_recording(exit_site, context, names))
            if not context.function_guard:  # A later save must not write the guards.
                guards = ", ".join(map(quote_char_literal, self._loop_guards))
                self._insert_after(node, f"builtin('clear', {guards});")
            self._loop_guards.clear()

    def _instrument_assignment(self, node: Node, context: _Context) -> None:
        targets, value = get_assignment_targets(node), node.children[-1]
        indexed_targets = [target for target in targets if target.type != "identifier"]
        reads = collect_reads(value, *indexed_targets)
        if set(reads) - context.variables - functions.KNOWN:
            self._insert_marker(Kind.CALL, node, context, value)
        if get_base_name(value) in functions.DECOMPOSING - context.variables and not context.loop:
            is_traced = f"~{context.function_guard}" if context.function_guard else "true"
            for operand in get_arguments(value)[:1]:
                if not may_be_list(operand) or operand.type == "field_expression":
                    site = self._add_site(Kind.OPERAND, node, context, **_describe_value(operand))
                    self._wrap_expression(operand, f"matpca_trace_operand({site}, {is_traced}, ")
        self._instrument_nested_calls(value, node, context)
        site = self._add_site(
            Kind.ASSIGNMENT,
            node,
            context,
            expression=get_node_text(value),
            targets=tuple(get_dotted_name(target) or "~" for target in targets),
            reads=reads,
        )
        if not (names := [name for name in map(get_base_name, targets) if name]):
            return
        self._insert_after(node, self._format_recording(site, context, dict.fromkeys(names)))
        for name in () if _is_silent(node) else names:
            self._record_displayed_variable(name, node, context)

    def _record_displayed_variable(self, name: str, node: Node, context: _Context) -> None:
        site = self._add_site(Kind.PRINT, node, context, expression=name, reads=(name,))
        self._insert_after(node, _format_variable_recording(site, True, [name]))

    def _instrument_expression_statement(self, node: Node, context: _Context) -> None:
        name = get_base_name(node)
        function = "" if name in context.variables else name
        is_bare = node.type in ("command", "identifier") and not get_arguments(node)
        if get_node_text(node).startswith("!"):
            return
        if function == "save":
            self._record_saved_variables(node, context)
        elif function in ("exit", "quit"):
            self._insert_before(node, format_finish(context.final_site))
        elif function in ("error", "rethrow", "throw"):
            site = self._add_site(Kind.RAISE, node, context)
            self._insert_before(node, f"matpca_trace_mark({site});")
        elif function in functions.LOADING_VARIABLES | functions.EVALUATING:
            self._record_workspace(node, context)
        elif function in _OUTPUT_KIND_BY_FUNCTION or function in functions.CONTROLLING:
            self._instrument_nested_calls(node, node, context)
            is_layout = function in functions.DECORATING | functions.CONTROLLING
            if is_layout and set(collect_reads(node)) - functions.KNOWN:
                self._insert_marker(Kind.LAYOUT, node, context, node)
            if function.startswith("clear"):
                self._restore_guards(node, context)
        else:
            self._instrument_unknown_call(node, context, is_bare)
            if is_bare and not _is_silent(node):
                self._record_displayed_variable(name, node, context)
            if is_bare and function:  # It may be a script.
                self._record_workspace(node, context)

    def _instrument_unknown_call(self, node: Node, context: _Context, is_bare: bool) -> None:
        """Record the displayed value of a statement, and its arguments in case it has none."""
        if is_bare and get_base_name(node) in context.variables:
            return
        self._insert_marker(Kind.CALL, node, context, node)
        if node.type == "function_call":
            for argument in get_arguments(node):
                self._record_argument(Kind.ARGUMENT, argument, node, context)
        if not _is_silent(node):
            if not self._reads_ans:
                self._insert_before(node, "builtin('clear', 'ans');")
            site = self._add_site(Kind.PRINT, node, context, **_describe_value(node))
            self._insert_after(node, _format_variable_recording(site, True, ["ans"]))

    def _record_workspace(self, node: Node, context: _Context) -> None:
        self._restore_guards(node, context)
        reads = list(collect_reads(node))
        if get_base_name(node) in functions.EVALUATING:  # Its text may name any variable.
            reads += sorted(context.variables.intersection(re.findall(r"\w+", get_node_text(node))))
        site = self._add_site(Kind.WORKSPACE, node, context, reads=tuple(dict.fromkeys(reads)))
        self._insert_after(node, self._format_recording(site, context))

    def _restore_guards(self, node: Node, context: _Context) -> None:
        """Define the guard variables again if `node` has cleared them."""
        for guard in filter(None, (context.function_guard, *context.loop_guards)):
            self._insert_after(node, f"if ~builtin('exist', '{guard}', 'var'), {guard} = 0; end")

    def _record_saved_variables(self, node: Node, context: _Context) -> None:
        site, arguments = self._add_site(Kind.WRITE, node, context), get_arguments(node)
        if node.type == "command":
            texts = [quote_char_literal(get_node_text(word).strip("'")) for word in arguments]
            self._insert_before(node, f"matpca_trace_save({', '.join([str(site), _WHO, *texts])});")
        else:
            self._insert_call("matpca_trace_save", [str(site), _WHO], arguments, node, context)

    # Expressions

    def _instrument_nested_calls(
        self, node: Node, statement: Node | None, context: _Context
    ) -> None:
        """Record what the calls in `node` print, write, plot or format."""
        name = get_base_name(node) if node.type == "function_call" else ""
        if name in _OUTPUT_KIND_BY_FUNCTION and name not in context.variables:
            self._record_output_arguments(name, node, statement, context)
        elif statement and statement.type == "assignment" and is_text_construction(node):
            self._record_argument(Kind.FORMAT, node, statement, context)
        else:
            for index, child in enumerate(get_code_children(node)):
                # The statement may not evaluate it, so it must not be evaluated outside.
                is_conditional = node.type == "lambda" or (
                    node.type == "boolean_operator" and index > 0
                )
                self._instrument_nested_calls(child, None if is_conditional else statement, context)

    def _record_output_arguments(
        self, function: str, call: Node, statement: Node | None, context: _Context
    ) -> None:
        kind, option = _OUTPUT_KIND_BY_FUNCTION[function], ""
        for argument in get_arguments(call):
            if kind is not Kind.PLOT or is_text_construction(argument):
                is_result = True
            elif function in functions.DECORATING:
                is_result = option.endswith("data")
            else:
                is_result = not option.endswith(_STYLE_OPTION_SUFFIXES)
            if is_result:
                self._record_argument(kind, argument, statement, context)
            is_option = argument.type == "string" or is_option_name(argument)
            option = get_node_text(argument).strip("'\"").lower() if is_option else ""

    def _record_argument(
        self, kind: Kind, node: Node, statement: Node | None, context: _Context
    ) -> None:
        if node.type in ("lambda", "handle_operator") or is_option_name(node):
            self._instrument_nested_calls(node, None, context)
            return
        if kind is not Kind.WRITE and is_text_construction(node):
            parts = get_arguments(node) if node.type == "function_call" else get_code_children(node)
            for part in parts:
                if part.type == "row":
                    for element in get_code_children(part):
                        self._record_argument(kind, element, statement, context)
                else:
                    self._record_argument(kind, part, statement, context)
            return
        text = get_node_text(node)
        if not collect_reads(node) or (kind is Kind.ARGUMENT and _has_free_end(node)):
            return
        site = self._add_site(kind, statement or node, context, **_describe_value(node))
        # A wrapper would truncate a comma-separated list, and hide a variable from inputname.
        if statement and (may_be_list(node) or text in context.variables):
            self._insert_call("matpca_trace_values", [str(site)], [node], statement, context)
        elif not may_be_list(node):
            self._wrap_expression(node, f"matpca_trace_value({site}, ")

    def _insert_call(
        self, function: str, texts: list[str], nodes: list[Node], statement: Node, context: _Context
    ) -> None:
        """Insert a call of `function` with `texts` and the values that `nodes` have in `statement`.

        If `nodes` may have side effects, `statement` caches those parts, and the call follows it.
        """

        def is_function(name: str) -> bool:
            is_defined = name in functions.KNOWN or name in self._local_functions
            is_defined = is_defined or (self._directory / f"{name}.m").is_file()
            return is_defined and name not in context.variables

        parts = [p for n in nodes for p in find_impure_parts(n, context.variables, is_function)]
        if parts and _overwrites_operand(statement, nodes):
            return
        replacements = {}
        for part, key in zip(parts, self._project.cache_keys, strict=False):
            self._wrap_expression(part, f"matpca_trace_cache({key}, ")
            replacements[part.id] = f"matpca_trace_cache({key})"
        arguments = [*texts, *(_format_on_one_line(node, replacements) for node in nodes)]
        insert = self._insert_after if parts else self._insert_before
        insert(statement, f"{function}({', '.join(arguments)});")

    def _wrap_expression(self, node: Node, call_start: str) -> None:
        self._prefixes[node.id] += call_start
        self._suffixes[node.id] += ")"


def format_finish(final_site: int | None) -> str:
    """Return the code that records the final workspace, if it has a site, and writes the trace."""
    recording = "" if final_site is None else _format_variable_recording(final_site, False, ())
    return f"{recording} matpca_trace_finish();".lstrip()


def _format_variable_recording(site: int, is_intermediate: bool, names: Iterable[str]) -> str:
    arguments = [str(site), str(is_intermediate).lower(), _WHO, *map(quote_char_literal, names)]
    return f"matpca_trace_variables({', '.join(arguments)});"


def _format_on_one_line(node: Node, replacements: Mapping[int, str]) -> str:
    """Return the source of `node` with `replacements` by node ID, and without line breaks."""
    if node.id in replacements:
        return replacements[node.id]
    if node.type in ("line_continuation", "comment"):
        return " "
    source, parts, start = node.text or b"", [], 0
    for child in node.children:
        parts.append(source[start : child.start_byte - node.start_byte].decode())
        parts.append(_format_on_one_line(child, replacements))
        start = child.end_byte - node.start_byte
    return "".join([*parts, source[start:].decode()]).replace("\n", ";")


def _overwrites_operand(statement: Node, operands: Iterable[Node]) -> bool:
    targets = get_assignment_targets(statement) if statement.type == "assignment" else []
    return any(
        f"{target}.".startswith(f"{name}.") or name.startswith(f"{target}.")
        for target in map(get_dotted_name, targets)
        for name in collect_reads(*operands)
    )


def _describe_value(node: Node) -> dict[str, Any]:
    return {"expression": get_node_text(node), "reads": collect_reads(node)}


def _collect_variables(scope: Node) -> frozenset[str]:
    usage = collect_names(*_get_statements(scope))
    return frozenset([*usage.assigned, *usage.globals, *get_parameter_names(scope)])


def _get_statements(node: Node) -> Sequence[Node]:
    blocks = (
        [node]
        if node.type == "source_file"
        else [child for child in node.children if child.type == "block"]
    )
    statements = [statement for block in blocks for statement in get_code_children(block)]
    return [s for s in statements if s.type not in ("function_definition", "class_definition")]


def _get_condition(node: Node) -> list[Node]:
    """Return the condition of a branch or the header of a loop, or nothing for ``else``."""
    return [child for child in get_code_children(node)[:1] if child.type != "block"]


def _is_silent(statement: Node) -> bool:
    return statement.next_sibling is not None and statement.next_sibling.type == ";"


def _has_free_end(node: Node) -> bool:
    """Test whether `node` has an ``end`` that refers to an array outside of it."""
    if node.type == "end_keyword":
        return True
    return not get_base_name(node) and any(map(_has_free_end, get_code_children(node)))
