"""The command line: arguments, printing and progress."""

import click

import matpca
from matpca._cli.analyse import denoise_command, pca_command
from matpca._cli.check import check_command
from matpca._cli.compare import compare_command
from matpca._cli.demo import demo_command
from matpca._cli.instrument import instrument_command
from matpca._cli.run import run_command
from matpca._cli.terminal import format_examples, normalize_option_name

_SETTINGS = {
    "help_option_names": ["-h", "--help"],
    # Accepts MATLAB's spelling, --NumComponents, for --num-components.
    "token_normalize_func": normalize_option_name,
}


@click.group(
    commands=[
        check_command,
        compare_command,
        demo_command,
        denoise_command,
        instrument_command,
        pca_command,
        run_command,
    ],
    context_settings=_SETTINGS,
    epilog=format_examples(
        "demo",
        "check results.mat",
        "compare legacy.m port.py",
        "pca measurements.csv -o results.mat",
    ),
)
@click.version_option(matpca.__version__)
def main() -> None:
    """MATLAB's pca from the command line, and a cross-check of old results."""
