"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module

Decorator = Callable[[Any], Any]

FILE = click.Path(path_type=Path)
READ_OPTION_NAMES = (
    "sheet",
    "header",
    "footer",
    "all_columns",
    "separator",
    "decimal",
    "thousands",
    "encoding",
)
_IMAGE_FORMATS = (".png", ".svg", ".pdf")


def combine_decorators(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _parse_sheet(text: str) -> str | int:
    """Convert the value of --sheet. A sheet name cannot contain a colon."""
    from matpca.files._table import SheetNameOrIndex

    if text.startswith("index:"):
        return int(text.removeprefix("index:"))
    return SheetNameOrIndex(text) if text.isdecimal() else text.removeprefix("name:")


reading_options = combine_decorators(
    click.option(
        "--sheet",
        type=_parse_sheet,
        metavar="SHEET",
        help="A worksheet's name or index from 1; name:2 or index:2 if ambiguous.",
    ),
    click.option("--header", type=int, metavar="ROW", help="Row of the column names; 0 for none."),
    click.option("--footer", type=int, metavar="ROWS", help="The number of last rows to drop."),
    click.option("--all-columns", is_flag=True, help="Keep sample numbers and times as variables."),
    click.option("--separator", "--sep", "separator", help="One character, or tab, or space."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: a point or a comma."),
    click.option("--thousands", metavar="MARK", help="The thousands separator."),
    click.option("--encoding", help="Of a text file, such as gbk or cp1252."),
)
weight_options = combine_decorators(
    click.option("--rows", metavar="MODE", help="NaN handling: complete, pairwise or all."),
    click.option("--weights", metavar="W", help="Numbers such as 1,2,1, or FILE[:VARIABLE]."),
    click.option("--variable-weights", metavar="W", help="The same, or the word variance."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
plot_options = combine_decorators(
    click.option("--plot", type=FILE, help="Save a plot: .png, .svg or .pdf."),
    click.option("--force", is_flag=True, help="Replace files that exist, but never an input."),
)


def pop_read_options(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: arguments.pop(key) for key in READ_OPTION_NAMES}


def read_numeric_option(text: str | None, inputs: list[Path]) -> Array | list[float] | str | None:
    """Parse a list of numbers, or read FILE[:VARIABLE] and append the file to `inputs`."""
    from matpca.files import read_table

    if text is None or text.lower() == "variance":
        return text
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        path, _, variable = text.rpartition(":")
        if Path(text).exists() or not Path(path).is_file():
            path, variable = text, ""
        inputs.append(Path(path))
        return read_table(path, variable=variable or None).values


def check_targets(output: Path | None, plot: Path | None, force: bool, inputs: list[Path]) -> None:
    from matpca.files._write import FORMATS, check_target

    if output is not None:
        check_target(output, FORMATS, force, inputs)
    if plot is not None:
        check_target(plot, _IMAGE_FORMATS, force, inputs)
        import_optional_module("matplotlib", "plot")


def save_figure(path: Path, force: bool, axes_count: int, draw: Callable[..., object]) -> None:
    """Call `draw` with `axes_count` axes of an off-screen figure, and save it atomically."""
    from matpca.files._write import replace_atomically

    figure = import_optional_module("matplotlib.figure", "plot").Figure(
        (6 * axes_count, 4.5), layout="constrained"
    )
    draw(*figure.subplots(1, axes_count, squeeze=False)[0])
    with replace_atomically(path, force) as temporary_path:
        figure.savefig(temporary_path, dpi=130)
