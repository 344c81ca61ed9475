"""``matpca check``."""

import dataclasses
import fnmatch
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from matpca._calling.errors import MatpcaError
from matpca._cli import arguments as common
from matpca._cli.terminal import (
    format_examples,
    handle_terminal_io,
    print_message,
    replace_keywords_with_flags,
    show_activity,
)
from matpca._crosscheck.names import OUTPUTS, get_named_role
from matpca._crosscheck.report import format_names, truncate_lines

if TYPE_CHECKING:
    from matpca._crosscheck.variables import Variable
    from matpca.files import Table

_MAX_READER_NOTE_COUNT = 4


def _read_tables(
    files: list[Path], read_options: dict[str, Any], as_json: bool
) -> tuple[dict[str, Table], list[str]]:
    """Return the tables and the reader's notes. With several files, names start with theirs."""
    from matpca.files._read import WORKBOOK_SUFFIXES, read_contents

    tables, notes, sheet = {}, [], read_options.pop("sheet")
    has_unique_names = len({file.name for file in files}) == len(files)
    # Without a workbook, the reader rejects the sheet.
    workbooks = [file for file in files if file.suffix.lower() in WORKBOOK_SUFFIXES] or files
    for file in files:
        with show_activity(f"reading {file.name}"):
            file_sheet = sheet if file in workbooks else None
            contents = read_contents(file, file_sheet, **read_options)
        notes += [f"{file.name}: {format_names(contents.notes, separator='; ')}"] * bool(
            contents.notes
        )
        prefix = f"{file.name if has_unique_names else file}:" * (len(files) > 1)
        for name, table in contents.tables.items():
            tables[prefix + name] = table
            notes += [f"{prefix}{name}: {'; '.join(table.notes)}"] * bool(table.notes)
    for note in notes if as_json else truncate_lines(notes, _MAX_READER_NOTE_COUNT):
        print_message(note, as_json)
    return tables, notes


def _find_ignored(patterns: list[str], names: list[str]) -> set[str]:
    """Return the variables that `patterns` name. ``*`` stands for any text."""
    from matpca.files._read import match_variable

    ignored = set()
    for pattern in patterns:
        matches = fnmatch.filter(names, pattern) if "*" in pattern else []
        ignored.update(matches or [match_variable(pattern, names)])
    return ignored


def _make_variables(
    tables: dict[str, Table], options: dict[str, Any]
) -> tuple[list[Variable], dict[str, str]]:
    """Return the variables, with the roles from options and names, and how any were reshaped."""
    from matpca._crosscheck.api import read_stated_precision
    from matpca._crosscheck.layout import reorder_by_labels, reshape_to_matrices
    from matpca._crosscheck.variables import Variable
    from matpca.files._read import match_variable

    precision = read_stated_precision(options["precision"], options["atol"], options["rtol"])
    tables = {name: table for name, table in tables.items() if table.values.size}
    name_by_role = {"X": options["input_name"], **{role: options[role] for role in OUTPUTS}}
    name_by_role = {role: name for role, name in name_by_role.items() if name}
    forced = {match_variable(name, list(tables)): role for role, name in name_by_role.items()}
    if len(forced) < len(name_by_role) or (options["no_input"] and "X" in name_by_role):
        raise MatpcaError("matpca:check:Conflict", "give each variable and each role only once.")

    arrays = {name: np.asarray(table.values) for name, table in tables.items()}
    matrices, reshapes = reshape_to_matrices(arrays, forced)
    variables = []
    for name, values in matrices.items():
        role = forced.get(name) or get_named_role(name)
        role = None if role in name_by_role and name not in forced else role
        variables.append(
            Variable(name, values, role, name in forced, None if role == "X" else precision)
        )
    labelled = [v for v in variables if tables[v.name].labels or tables[v.name].columns]
    inputs = [v for v in labelled if v.role == "X" or (v.may_be_input and not v.role_hint)]
    targets = [names for v in inputs for names in (tables[v.name].columns, tables[v.name].labels)]
    for variable in (v for v in labelled if v not in inputs):
        labels = tables[variable.name].labels, tables[variable.name].columns
        values = reorder_by_labels(variable.stored, labels, targets)
        variables[variables.index(variable)] = dataclasses.replace(variable, stored=values)
    return variables, reshapes


def _format_variables(roles: dict[Variable, str], unused: list[str]) -> str:
    width = max([9, *map(len, roles.values())])
    lines = [
        "  {:<{}}  {}  ({}×{})".format(role, width, variable.name, *variable.stored.shape)
        for variable, role in roles.items()
    ]
    unused_lines = [f"  {'unused':<{width}}  {format_names(unused, 20)}"] * bool(unused)
    return "\n".join(["Variables:", *truncate_lines(lines), *unused_lines])


@click.command(
    "check",
    epilog=format_examples(
        "check results.mat",
        "check data.csv coeff.mat score.mat --plot errors.png",
        "check run.mat --input s.raw --coeff s.w --ignore mu --json",
    ),
)
@click.argument("files", nargs=-1, required=True, type=common.FILE, metavar="FILE...")
@click.option("--input", "--x", "input_name", metavar="NAME", help="The variable that is X.")
@click.option("--no-input", is_flag=True, help="Check the outputs against one another only.")
@common.combine_decorators(
    *(click.option(f"--{n}", metavar="NAME", help=f"The variable that is {n}.") for n in OUTPUTS)
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="NAME",
    help="Leave variables out; repeatable, and * is any text.",
)
@click.option(
    "--strict", is_flag=True, help="Pass only if every numeric variable is verified or ignored."
)
@common.weight_options
@click.option("--precision", metavar="P", help="double, single or printed; inferred by default.")
@click.option("--atol", type=float, help="Your own tolerance: absolute.")
@click.option("--rtol", type=float, help="Your own tolerance: a fraction of each output's largest.")
@common.reading_options
@common.plot_options
@common.json_option
@handle_terminal_io
def check_command(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Say whether stored results reproduce, and if not, why.

    The input and the outputs are found by their content, in any of the files. The exit status
    is 0 for match and consistent, 1 for explained, unverified and mismatch, and 2 for bad input or
    nothing to check.
    """
    from matpca._crosscheck.api import read_pca_options
    from matpca._crosscheck.workspace import check_workspace

    inputs = list(dict.fromkeys(files))
    sources = inputs.copy()
    pca_options = read_pca_options(
        Weights=common.read_numeric_option(options["weights"], inputs),
        VariableWeights=common.read_numeric_option(options["variable_weights"], inputs),
        Rows=options["rows"],
    )
    common.check_targets(None, options["plot"], options["force"], inputs)
    tables, reader_notes = _read_tables(sources, common.pop_read_options(options), as_json)
    ignored = _find_ignored(options["ignore"], list(tables))
    with show_activity("searching"), np.errstate(all="ignore"):
        variables, reshapes = _make_variables(
            {n: t for n, t in tables.items() if n not in ignored}, options
        )
        report, roles, verified = check_workspace(variables, pca_options, not options["no_input"])
    role_by_name = {variable.name: role for variable, role in roles.items()}
    unused = [name for name in tables if name not in role_by_name]
    report.variable_counts = len(verified), len(unused)
    report.notes += [
        f"{name} is read as {reshapes[name]}." for name in role_by_name if name in reshapes
    ]
    for note in reader_notes:  # An empty score, say, is no variable, but must not go unnoticed.
        skipped = re.findall(r"([^\s,]+)(?=(?:, \S+)* left out)", note)
        report.notes += [f"Not examined: {note}"] * any(map(get_named_role, skipped))
    if options["strict"] and (unexamined := [name for name in unused if name not in ignored]):
        note = f"Neither verified nor ignored, as strict=True requires: {format_names(unexamined)}."
        report.mark_unverified(note)

    if as_json:
        names = [variable.name for variable in roles if variable in verified]
        lists = {"variables": role_by_name, "verified": names, "unused": unused}
        click.echo(json.dumps(report.to_dict() | lists))
    else:
        print_message(
            f"{replace_keywords_with_flags(str(report))}\n\n{_format_variables(roles, unused)}"
        )
    if options["plot"]:
        from matpca import plot

        common.save_figure(
            options["plot"], options["force"], 1, lambda ax: plot.errors(report, ax=ax)
        )
        print_message(f"Wrote {options['plot']}", to_stderr=as_json)
    sys.exit(0 if report.ok else 1)
