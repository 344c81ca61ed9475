"""``matpca run``."""

import json
import shutil
import sys
import threading
from pathlib import Path
from typing import Any, Self

import click

from matpca._cli import arguments as common
from matpca._cli.terminal import (
    escape_control_characters,
    format_examples,
    handle_terminal_io,
    print_message,
    replace_keywords_with_flags,
)


def _parse_arguments(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[Any]:
    """Read each text as JSON, such as a number or a list, and otherwise as a char array."""
    values = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except ValueError:
            values.append(text)
    return values


script_options = common.combine_decorators(
    click.option(
        "--arg",
        "arguments",
        multiple=True,
        metavar="VALUE",
        callback=_parse_arguments,
        help="The next argument of a function file: a number, a JSON list or text; repeatable.",
    ),
    click.option(
        "--path",
        "search_path",
        multiple=True,
        type=common.FILE,
        metavar="DIR",
        help="Add a directory to MATLAB's path; repeatable.",
    ),
    click.option(
        "--answer",
        "answers",
        multiple=True,
        metavar="TEXT",
        help="What to type at the next input prompt; repeatable.",
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="Stop the run after this long."),
)


class Console:
    """Prints a script's output and, on a terminal, keeps its current line below that."""

    def __init__(self, uses_stderr: bool) -> None:
        self._uses_stderr = uses_stderr
        self._status = ""
        self._lock = threading.Lock()  # Output arrives on another thread.

    def show_output(self, line: str) -> None:
        with self._lock:
            status = self._status
            self._show_status("")
            print_message(line.expandtabs().removesuffix("\n"), self._uses_stderr)
            self._show_status(status)

    def show_statement(self, line: int, source: str) -> None:
        if sys.stderr.isatty():
            status = escape_control_characters(
                f"line {line}: {source.splitlines()[0].expandtabs(1)}"
            )
            with self._lock:
                # Half the width allows for wide characters: a wrapped line cannot be erased.
                column_count = shutil.get_terminal_size().columns // (1 if status.isascii() else 2)
                self._show_status(status[: column_count - 1])

    def _show_status(self, status: str) -> None:
        if status or self._status:
            click.echo(f"\r\x1b[K{status}", err=True, nl=False)
        self._status = status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show_status("")


def print_report(report: object, as_dict: dict[str, Any] | None) -> None:
    """Print a report, or its JSON, with flags for the keywords that it names."""
    if as_dict is None:
        print_message(replace_keywords_with_flags(str(report)))
    else:
        errors = [
            {**error, "message": replace_keywords_with_flags(error["message"])}
            for error in as_dict["errors"]
        ]
        notes = [replace_keywords_with_flags(note) for note in as_dict["notes"]]
        click.echo(json.dumps({**as_dict, "errors": errors, "notes": notes}))


@click.command(
    "run",
    epilog=format_examples(
        "run legacy.m -o workspace.mat",
        "run legacy.m --trace trace.mat",
        "run ranking.m --answer 3 --keep results --timeout 60",
    ),
)
@click.argument("script", type=common.FILE)
@click.option("-o", "--output", type=common.FILE, help="Save the workspace to this .mat file.")
@click.option("--trace", type=common.FILE, help="Record the trace for compare in this .mat file.")
@click.option(
    "--force", is_flag=True, help="Replace these files if they exist, but never an input."
)
@click.option("--keep", type=common.FILE, metavar="DIR", help="Put the files it writes here.")
@script_options
@common.json_option
@handle_terminal_io
def run_command(
    script: Path,
    output: Path | None,
    trace: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a MATLAB script in GNU Octave, dispatching matpca's functions to Python.

    Your files never change. That prevents accidents; it is not a sandbox. The exit status is 0
    for a clean run, 1 if a statement failed or time ran out, and 2 for bad input.
    """
    from matpca.files._write import check_target
    from matpca.legacy import run

    if output is not None:
        check_target(output, [".mat"], force, [script])
        if trace is not None and trace.resolve() == output.resolve():
            raise click.UsageError("--output and --trace name the same file; use two.")
    with Console(uses_stderr=as_json) as console:
        workspace = run(
            script,
            trace=trace,
            force=force,
            on_output=console.show_output,
            on_statement=console.show_statement,
            **options,
        )
    if workspace.output and not as_json:
        print_message()
    print_report(workspace, workspace.to_dict() if as_json else None)
    if output is not None:
        workspace.save(output, force=force)
    if written := [str(path) for path in (output, trace) if path is not None]:
        print_message(f"\nWrote {' and '.join(written)}", to_stderr=as_json)
    sys.exit(0 if workspace.ok else 1)
