"""Terminal output for all commands: errors, warnings, progress and tables."""

import contextlib
import functools
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click
import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import MatpcaError, MissingExtra, import_optional_module
from matpca._calling.progress import observer

BAD_INPUT = 2
# A pass over fewer rows finishes too quickly for a progress bar.
_MIN_PROGRESS_ROWS = 10_000
# Quoted user text is matched only so that it is left unchanged.
_QUOTED = "'[^']*'|\"[^\"]*\""
# Likewise a function call, whose keywords are Python's.
_CALL = r"[\w.]+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_KEYWORD = re.compile(
    rf"(?<![^\s(])(?:{_QUOTED}|{_CALL}|(?P<name>\w+)=(?P<value>{_QUOTED}|[-\w.]*\w|))"
    r"|^(?P<start>\S+:Bad\w+: )(?P<subject>\w+)(?= is )"
)


def format_examples(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  matpca {command}" for command in commands)


def escape_control_characters(text: str) -> str:
    """Escape unprintable characters, so that text from a file cannot control the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_message(text: str = "", to_stderr: bool = False) -> None:
    click.echo(escape_control_characters(text), err=to_stderr)


def normalize_option_name(name: str) -> str:
    """Map NumComponents, num_components and --num-components to the same string."""
    return name.lower().replace("-", "").replace("_", "")


def replace_keywords_with_flags(message: str) -> str:
    """Replace each ``keyword=value`` in `message` with the current command's flag."""
    context = click.get_current_context(silent=True)
    options = {
        normalize_option_name(name): option
        for option in (context.command.params if context else [])
        if isinstance(option, click.Option)
        for name in (option.name or "", *option.opts)
    }

    def as_flag(match: re.Match[str]) -> str:
        option = options.get(normalize_option_name(match["name"] or match["subject"] or ""))
        if option is None:
            return match[0]
        flag = next((name for name in option.opts if name.startswith("--")), option.opts[0])
        if match["subject"]:
            return match["start"] + flag
        if not option.is_flag:
            return f"{flag} {match['value']}".rstrip()
        if match["value"] != "False":
            return flag
        return option.secondary_opts[0] if option.secondary_opts else f"no {flag}"

    return _KEYWORD.sub(as_flag, message)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print_message(f"Warning: {replace_keywords_with_flags(str(message))}", to_stderr=True)


@contextlib.contextmanager
def _show_progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    if total < _MIN_PROGRESS_ROWS:
        yield lambda done: None
        return
    try:
        tqdm = import_optional_module("tqdm", "files").tqdm
    except MissingExtra:
        yield lambda done: None
        return
    with tqdm(total=total, unit=" rows", unit_scale=True, delay=0.3, leave=False) as bar:
        yield bar.update


@contextlib.contextmanager
def show_activity(activity: str) -> Iterator[None]:
    """On a terminal, print `activity` while work of unknown duration runs, then erase it."""
    is_terminal = sys.stderr.isatty()
    if is_terminal:
        click.echo(escape_control_characters(f"{activity} ..."), err=True, nl=False)
    try:
        yield
    finally:
        if is_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)


def handle_terminal_io(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command with progress bars, one-line warnings, and errors without a traceback."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        token = observer.set(_show_progress_bar if sys.stderr.isatty() else None)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("once", UserWarning)
                warnings.showwarning = _show_warning
                command(**arguments)
        except BrokenPipeError:
            raise  # click exits silently.
        except (MatpcaError, OSError, MemoryError) as error:
            print_message(
                f"Error: {replace_keywords_with_flags(str(error)) or 'out of memory'}",
                to_stderr=True,
            )
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            print_message("Interrupted.", to_stderr=True)
            sys.exit(130)  # Status 1 is reserved for a failed check.
        finally:
            observer.reset(token)

    return run


def format_table(header: Sequence[str], names: Sequence[str], values: Array) -> str:
    """Format labelled rows with four decimals, or with an exponent for tiny or huge columns."""
    columns = [[header[0], *(" ".join(name.split())[:30] for name in names)]]
    for title, column in zip(header[1:], values.T, strict=True):
        max_magnitude = np.nanmax(np.abs(column), initial=0)
        number_format = ".4f" if max_magnitude == 0 or 1e-3 <= max_magnitude < 1e10 else ".4e"
        columns.append([title, *(format(value, f"z{number_format}") for value in column.tolist())])
    widths = [max(map(len, column)) for column in columns]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=False)])
        for row in zip(*columns, strict=True)
    )


def make_numbered_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number + 1}" for number in range(count)]
