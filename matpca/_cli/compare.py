"""``matpca compare``."""

import sys
from pathlib import Path
from typing import Any

import click

from matpca._cli import arguments as common
from matpca._cli.run import Console, print_report, script_options
from matpca._cli.terminal import BAD_INPUT, format_examples, handle_terminal_io, print_message


def _read_pairs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        old, _equals, new = map(str.strip, text.partition("="))
        if not (old and new) or old in pairs:
            raise click.BadParameter(f"got {text!r}; write OLD=NEW, once for each OLD.")
        pairs[old] = new
    return pairs


@click.command(
    "compare",
    epilog=format_examples(
        "compare legacy.m port.py",
        "compare trace.mat port.py --config port.toml --report proof.html",
        "compare old.mat legacy.m",
        "compare legacy.m analysis/cli.py --only T2 -- --input plant.txt",
    ),
)
@click.argument("script", type=common.FILE)
@click.argument("port", type=common.FILE)
@click.argument("port_arguments", nargs=-1, metavar="[-- PORT_ARGUMENTS]")
@click.option(
    "--pair",
    multiple=True,
    metavar="OLD=NEW",
    callback=_read_pairs,
    help="The port's expression for a variable; repeatable.",
)
@click.option("--ignore", multiple=True, metavar="NAME", help="Leave a result out; repeatable.")
@click.option("--only", multiple=True, metavar="NAME", help="Verify only this one; repeatable.")
@click.option("--config", type=common.FILE, help="A TOML file of declarations about the port.")
@click.option("--atol", type=float, help="Your own tolerance: absolute.")
@click.option("--rtol", type=float, help="Your own tolerance: relative to each array's maximum.")
@click.option("--report", "page", type=common.FILE, help="Write the report to this .html file.")
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@click.option("--keep", type=common.FILE, metavar="DIR", help="Put the files the port writes here.")
@script_options
@common.json_option
@handle_terminal_io
def compare_command(
    script: Path, port: Path, page: Path | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Verify that every result of a MATLAB script equals a final value of its Python port.

    SCRIPT is a .m file, which runs in GNU Octave; a trace; or a .mat file that MATLAB saved. The
    exit status is 0 for match, 1 for another verdict, and 2 for bad input or nothing to compare.
    """
    from matpca.files._write import check_target
    from matpca.legacy import compare

    if page is not None:
        check_target(page, [".html"], force, [script, port])
    with Console(uses_stderr=True) as console:
        report = compare(script, port, on_statement=console.show_statement, **options)
    print_report(report, report.to_dict() if as_json else None)
    if page is not None:
        report.write_html(page, force=force)
        print_message(f"\nWrote {page}", as_json)
    sys.exit(0 if report.ok else BAD_INPUT if report.is_empty else 1)
