"""``matpca instrument``."""

from pathlib import Path

import click

from matpca._cli import arguments as common
from matpca._cli.terminal import format_examples, handle_terminal_io, print_message


@click.command("instrument", epilog=format_examples("instrument legacy.m -o traced"))
@click.argument("script", type=common.FILE)
@click.option(
    "-o",
    "--output",
    "output_directory",
    type=common.FILE,
    required=True,
    metavar="DIR",
    help="A new or empty directory for the copy.",
)
@handle_terminal_io
def instrument_command(script: Path, output_directory: Path) -> None:
    """Write a copy of a MATLAB project that records its own trace when MATLAB runs it.

    The copy holds the script's directory with its data. The original does not change.
    """
    from matpca.legacy import instrument

    copy = instrument(script, output_directory)
    print_message(f"Wrote {copy}. Run it in MATLAB from its directory, and then:")
    print_message(f"  matpca compare {copy.with_name('trace.mat')} port.py")
