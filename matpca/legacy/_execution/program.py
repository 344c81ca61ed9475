"""Read .m files: a script as a sequence of statements, and other files as callable routines."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.translation import Translator
from matpca.legacy._syntax import (
    Insertion,
    NameUsage,
    collect_names,
    find_main_function,
    get_function_definitions,
    get_function_name,
    get_line_number,
    get_node_text,
    get_output_names,
    get_parameter_names,
    isolate_syntax_error,
    parse_file,
)
from matpca.legacy._values import make_valid_name

if TYPE_CHECKING:
    from tree_sitter import Node

# Given a file, its source, its tree and the entry point if it is there, returns code to insert.
type Instrument = Callable[[Path, bytes, Node, Node | None], Mapping[int, Insertion]]

# Identifiers replaced in top-level statements. A main function is called with no arguments.
_TOP_LEVEL_REPLACEMENTS = {"mfilename": "matpca_mfilename", "nargin": "0", "nargout": "0"}
_TOP_LEVEL_REPLACEMENTS |= {
    "narginchk": "matpca_check_no_inputs",
    "nargoutchk": "matpca_check_no_inputs",
}


@dataclass(frozen=True)
class Statement:
    """A statement at the top level of a script. A loop or an ``if`` is one."""

    line: int
    source: str
    translated: str
    names: NameUsage
    # Whether success means that each variable it assigns was assigned.
    is_assignment: bool = False

    def get_assignment_line(self, name: str) -> int:
        """Return the line that assigns `name`, or the statement's first line if several do."""
        lines = set(self.names.assigned.get(name, ()))
        return lines.pop() if len(lines) == 1 else self.line


@dataclass(frozen=True)
class Routine:
    """A function or script that statements may call, translated for Octave."""

    name: str
    translated: str
    names: NameUsage
    is_script: bool = False
    # The name of the source file that defines it.
    file_name: str = ""


@dataclass
class Script:
    path: Path
    statements: list[Statement]
    local_functions: list[Routine] = field(default_factory=list)
    # Whether `path` is a function file, which other code may call.
    is_callable: bool = True
    notes: list[str] = field(default_factory=list)


class FunctionTarget(NamedTuple):
    """A function to call, with the parsed file that defines it."""

    path: Path
    name: str
    output_names: list[str]
    source: bytes
    root: Node
    definition: Node

    @property
    def declared_name(self) -> str:
        return get_function_name(self.definition)


def skip_insertions(
    path: Path, source: bytes, root: Node, main: Node | None
) -> dict[int, Insertion]:
    return {}


def check_source_path(path: Path) -> None:
    if path.suffix.lower() != ".m":
        remedy = "export it from MATLAB as .m" if path.suffix == ".mlx" else "pass a .m file"
        raise make_legacy_error("NotAScript", f"{path} is not a .m file; {remedy}.")
    if not path.is_file():
        raise make_legacy_error("NoSuchFile", f"there is no file {path}.")


def read_script(path: Path, instrument: Instrument = skip_insertions) -> Script:
    """Read a script, or a function file whose main function is executed as a script."""
    check_source_path(path)
    source, root = parse_file(path)
    if b"\0" in source:
        raise make_legacy_error("NotAScript", f"{path} is not text; pass a MATLAB script.")
    source, root = isolate_syntax_error(source, root)
    functions = get_function_definitions(root)
    main = find_main_function(root)
    script = Script(path, [], is_callable=main is not None)
    if root.has_error:
        script.notes.append(f"Part of {path.name} is not valid MATLAB; it was not translated.")
    body = [node for node in root.children if node not in functions]
    if main is not None:
        functions.remove(main)
        blocks = [child for child in main.children if child.type == "block"]
        body = [node for block in blocks for node in block.children]
    try:
        insertions = instrument(path, source, root, main or root)
        statement_translator = Translator(
            source,
            root,
            _TOP_LEVEL_REPLACEMENTS,
            insertions,
            return_replacement="matpca_finish_run()",
        )
        script.statements = _split_statements(source, statement_translator, body)
        if main is not None and "varargin" in get_parameter_names(main):
            code = "varargin = {};"
            script.statements.insert(0, Statement(get_line_number(main), code, code, NameUsage()))
        function_translator = Translator(source, root, {}, insertions)
        script.local_functions = [
            _make_local_routine(path, function_translator, node) for node in functions
        ]
    except RecursionError:
        raise make_legacy_error(
            "TooDeep", f"{path} nests too deeply; split its longest line."
        ) from None
    return script


def read_routines(path: Path, instrument: Instrument = skip_insertions) -> list[Routine]:
    """Read a file that the script may call. Each local function of a script is a routine."""
    source, root = parse_file(path)
    insertions = instrument(path, source, root, None)
    if root.has_error:  # Octave executes it or reports the syntax error.
        return [Routine(path.stem, source.decode(), collect_names(root), True, path.name)]
    is_script = find_main_function(root) is None
    functions = get_function_definitions(root) if is_script else []
    # Scripts in one directory may define local functions with the same name.
    suffix = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    renamed = {
        get_function_name(node): f"{get_function_name(node)}__{suffix}" for node in functions
    }
    translator = Translator(source, root, renamed, insertions)
    body = [node for node in root.children if node not in functions]
    blank_lines = {node.id: "\n" * get_node_text(node).count("\n") for node in functions}
    text = "\n" * (get_line_number(root) - 1) + translator.translate_children(root, blank_lines)
    names = collect_names(*body)
    names.read.update(renamed.values())
    local_routines = [_make_local_routine(path, translator, node, renamed) for node in functions]
    return [Routine(path.stem, text + "\n", names, is_script, path.name), *local_routines]


def read_function(target: str | Path) -> FunctionTarget:
    """Resolve ``file.m`` to its main function, and ``file.m::name`` to a local function."""
    file_name, _, name = str(target).partition("::")
    path = Path(file_name)
    check_source_path(path)
    source, root = parse_file(path)
    definitions = {get_function_name(node): node for node in get_function_definitions(root)}
    function = definitions.get(name) if name else find_main_function(root)
    if function is None and name:
        names = ", ".join(definitions) or "none"
        message = f"{path} has no function {name!r}; its functions are: {names}."
        raise make_legacy_error("NoSuchFunction", message)
    if function is None:
        raise make_legacy_error("NotAFunction", f"{path} is a script, not a function; use run.")
    if function == find_main_function(root):
        name = path.stem  # MATLAB calls a main function by the name of its file.
        if make_valid_name(name) != name or path.suffix != ".m":
            message = f"MATLAB cannot call a file named {path.name}; rename it."
            raise make_legacy_error("BadName", message)
    return FunctionTarget(path, name, get_output_names(function), source, root, function)


def make_call_script(
    target: FunctionTarget, statements: list[Statement], instrument: Instrument = skip_insertions
) -> Script:
    """Return a script whose `statements` can call `target`."""
    path, root = target.path, target.root
    if target.definition == find_main_function(root):
        return Script(path, statements)
    translator = Translator(target.source, root, {}, instrument(path, target.source, root, None))
    functions = get_function_definitions(root)
    routines = [_make_local_routine(path, translator, node) for node in functions]
    return Script(path, statements, routines, is_callable=False)


def make_call_statement(
    target: FunctionTarget, inputs: Sequence[str], outputs: Sequence[str]
) -> Statement:
    text, line = f"{target.name}({', '.join(inputs)});", get_line_number(target.definition)
    if outputs:
        text = f"[{', '.join(outputs)}] = {text}"
    names = NameUsage({target.name, *inputs}, {name: [line] for name in outputs})
    return Statement(line, text, text, names, is_assignment=True)


def has_nested_functions(path: Path) -> bool:
    """Test whether the main function of `path` shares its workspace, and so must run as a call."""
    check_source_path(path)
    main = find_main_function(parse_file(path)[1])
    blocks = [child for child in main.children if child.type == "block"] if main else []
    return main is not None and any(map(get_function_definitions, (main, *blocks)))


def _make_local_routine(
    path: Path, translator: Translator, node: Node, renamed: dict[str, str] | None = None
) -> Routine:
    name = get_function_name(node)
    text = "\n" * (get_line_number(node) - 1) + translator.translate(node) + "\n"
    return Routine((renamed or {}).get(name, name), text, collect_names(node), file_name=path.name)


def _find_unparsed_lines(nodes: Sequence[Node]) -> range:
    """Return the 0-based lines in which statement boundaries are unreliable after an error."""
    error_nodes = [
        node for node in nodes if node.has_error or not (node.is_named or node.type in ";,\r\n")
    ]
    if not error_nodes:
        return range(0)
    never_recovered = error_nodes[0].parent is not None and error_nodes[0].parent.is_error
    last = nodes[-1] if never_recovered else error_nodes[-1]
    return range(error_nodes[0].start_point[0], last.end_point[0] + 1)


def _split_statements(
    source: bytes, translator: Translator, nodes: Sequence[Node]
) -> list[Statement]:
    """Group `nodes` into statements. Unparsed lines form one untranslated statement."""
    unparsed_lines = _find_unparsed_lines(nodes)
    groups: list[list[Node]] = []
    for node in nodes:
        is_unparsed = node.start_point[0] in unparsed_lines
        if groups and (
            node.type == ";" or (is_unparsed and groups[-1][-1].end_point[0] in unparsed_lines)
        ):
            groups[-1].append(node)
        elif is_unparsed or (node.is_named and node.type not in ("comment", "line_continuation")):
            groups.append([node])
    statements = []
    for group in groups:
        text, names = (
            source[group[0].start_byte : group[-1].end_byte].decode(),
            collect_names(*group),
        )
        if group[-1].end_point[0] in unparsed_lines:
            names.is_opaque = True
            statements.append(Statement(get_line_number(group[0]), text, text, names))
        else:
            translated, is_assignment = (
                translator.translate_sequence(group),
                group[0].type == "assignment",
            )
            statements.append(
                Statement(get_line_number(group[0]), text, translated, names, is_assignment)
            )
    return statements
