"""``matpca demo``."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np

import matpca
from matpca._cli.terminal import (
    format_examples,
    format_table,
    handle_terminal_io,
    make_numbered_names,
    print_message,
)


def _compute_max_difference(actual: Any, expected: Any) -> float:
    pairs = zip(actual, expected, strict=True)
    return max(float(np.abs(np.ravel(a) - np.ravel(b)).max()) for a, b in pairs)


def _print_table(title: str, header: list[str], row_prefix: str, *columns: Any) -> None:
    values = np.column_stack(columns)
    labels = make_numbered_names(row_prefix, len(values))
    print_message(f"{title}\n{format_table(['', *header], labels, values)}\n")


@click.command("demo", epilog=format_examples("demo"))
@handle_terminal_io
def demo_command() -> None:
    """Show results on the Hald matrix beside MATLAB's."""
    recorded = json.loads(Path(__file__).with_name("demo.json").read_text())
    matlab_long, matlab_short = recorded["matlab_long"], recorded["matlab_short"]
    X = matpca.datasets.hald()
    result, uncentred, filtered = matpca.pca(X), matpca.pca2(X), matpca.PCA_Filter_Noise(X, 95, 1)
    components = make_numbered_names("PC", 4)

    print_message("X is the 13x4 Hald cement data. MATLAB's figures are published ones.\n")
    comparison_header = [*components, *make_numbered_names("MATLAB ", 4)]
    _print_table("pca(X): coeff", comparison_header, "x", result.coeff, matlab_long["coeff"])
    variances = result.latent, matlab_short["latent"], result.explained, matlab_short["explained"]
    _print_table("pca(X): variances", ["latent", "MATLAB", "explained", "MATLAB"], "PC", *variances)
    header = [*components, "tsquared", "MATLAB"]
    _print_table(
        "pca(X): score", header, "row ", result.score, result.tsquared, matlab_long["tsquared"]
    )
    _print_table("pca(X): mu", ["mu"], "x", result.mu)
    _print_table("pca2(X): eigVect", components, "x", uncentred.eigVect)
    _print_table("pca2(X): eigenvalues", ["lambda", "sum_ratio"], "PC", *uncentred[2:4])
    _print_table("PCA_Filter_Noise(X, 95, 1)", make_numbered_names("x", 4), "row ", filtered)

    print_message("Largest difference from the recorded reference values")
    for name, actual, expected in (
        (
            "pca, from MATLAB",
            (result.coeff, result.tsquared),
            (matlab_long["coeff"], matlab_long["tsquared"]),
        ),
        ("pca, from Octave", result, recorded["pca"]),
        ("pca2, from Octave", uncentred, recorded["pca2"]),
        ("PCA_Filter_Noise, from Octave", [filtered], recorded["PCA_Filter_Noise"]),
    ):
        print_message(f"  {name:<30} {_compute_max_difference(actual, expected):.1e}")
