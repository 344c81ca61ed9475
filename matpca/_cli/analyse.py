"""``matpca pca`` and ``matpca denoise``."""

import json
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import matpca
from matpca._calling.arrays import Array, get_result_dtype
from matpca._cli import arguments as common
from matpca._cli.terminal import (
    format_examples,
    format_table,
    handle_terminal_io,
    make_numbered_names,
    print_message,
    show_activity,
)

if TYPE_CHECKING:
    from matpca.files import Table

_MAX_PRINTED_COMPONENTS, _MAX_PRINTED_VARIANCES, _MAX_PRINTED_VARIABLES = 5, 20, 40
# A larger copy of a memory-mapped file is memory-mapped too.
_MAX_COPY_BYTES = 200_000_000

_data_options = common.combine_decorators(
    click.argument("file", type=common.FILE),
    click.option("--variable", "--var", "variable", help="The variable, if the file has several."),
    click.option("--columns", help="Names, numbers from 1 or ranges, such as a,b,5-8."),
    click.option("--transpose", is_flag=True, help="The file has one observation per column."),
    click.option(
        "--standardize",
        "--standardise",
        "--zscore",
        "standardize",
        is_flag=True,
        help="Scale each variable to mean 0 and deviation 1, over its present values.",
    ),
    click.option("--centered/--no-centered", default=True, help="Subtract the means (default)."),
    common.reading_options,
    click.option(
        "-o", "--output", type=common.FILE, help="Write to a .mat, .npz, .xlsx or .csv file."
    ),
    common.plot_options,
)


def _load_table(file: Path, options: dict[str, Any], to_stderr: bool) -> Table:
    from matpca.files import read_table

    columns = options["columns"] and options["columns"].split(",")
    with show_activity(f"reading {file.name}"):
        table = read_table(
            file, variable=options["variable"], columns=columns, **common.pop_read_options(options)
        )
    if options["transpose"]:
        table = replace(table, values=table.values.T, columns=table.labels, labels=table.columns)
    row_count, column_count = table.values.shape
    print_message(
        f"{file.name}: {row_count:,} observations of {column_count:,} variables", to_stderr
    )
    for note in table.notes:
        print_message(f"  {note}", to_stderr)
    # An array has no column names, so all its columns are variables.
    is_array = file.suffix.lower() in (".mat", ".npy", ".npz") and table.columns is None
    if (
        is_array
        and not columns
        and column_count > 1
        and _is_arithmetic_progression(table.values[:1000, 0])
    ):
        print_message(
            "Warning: the first variable rises in even steps, like an index or a time. If it is "
            "one, exclude it with --columns.",
            to_stderr=True,
        )
    return table


def _is_arithmetic_progression(column: Array) -> bool:
    steps = np.diff(column.real.astype(float)) if np.isfinite(column).all() else np.zeros(0)
    return bool(len(steps) > 3 and steps[0] > 0 and np.allclose(steps, steps[0], 1e-3, 0))


def _standardize_columns(values: Array) -> tuple[Array, Array, Array]:
    """Compute z-scores that skip NaN, so that a NaN affects its row and not its column."""
    from matpca._functions.zscore import compute_standard_scores

    out = None
    if isinstance(values, np.memmap) and values.nbytes > _MAX_COPY_BYTES:
        with tempfile.TemporaryFile() as backing_file:
            out = np.memmap(backing_file, get_result_dtype(values.dtype), "w+", shape=values.shape)
    return compute_standard_scores(values, skip_missing=True, out=out)


def _to_json_value(array: Array) -> Any:
    """Convert to nested lists. JSON has no NaN, Inf or complex numbers."""
    if array.dtype.kind == "c":
        return {"real": _to_json_value(array.real), "imag": _to_json_value(array.imag)}
    is_finite = np.isfinite(array)
    return (array if is_finite.all() else np.where(is_finite, array, np.array(None))).tolist()


def _write_outputs(options: dict[str, Any], outputs: Any, table: Table, to_stderr: bool) -> None:
    from matpca.files import write

    if (path := options["output"]) is not None:
        with show_activity(f"writing {path.name}"):
            write(path, outputs, columns=table.columns, labels=table.labels, force=options["force"])
        print_message(f"Wrote {path}", to_stderr)


@click.command(
    "pca",
    epilog=format_examples(
        "pca measurements.csv",
        "pca spectra.mat --variable raw --transpose --standardize -k 3 -o results.mat",
        "pca survey.xlsx --sheet 2 --columns 3-12 --algorithm als -k 2 --plot survey.png",
    ),
)
@click.option("-k", "--num-components", type=int, help="Keep this many components.")
@click.option(
    "--algorithm", metavar="NAME", help="svd (default), eig, or als to fill missing cells."
)
@click.option("--economy/--no-economy", default=True, help="Only components that exist (default).")
@common.weight_options
@click.option("--coeff0", metavar="FILE", help="Starting coefficients for als.")
@click.option("--score0", metavar="FILE", help="Starting scores for als.")
@click.option("--max-iter", type=int, help="Iteration limit for als.")
@click.option("--tol-fun", type=float, help="Tolerance on the residual for als.")
@click.option("--tol-x", type=float, help="Tolerance on the step for als.")
@click.option("--seed", type=int, help="A random start for als.")
@_data_options
@common.json_option
@handle_terminal_io
def pca_command(file: Path, as_json: bool, **options: Any) -> None:
    """Principal components of the matrix in FILE."""
    inputs = [file]
    arrays: dict[str, Any] = {
        name: common.read_numeric_option(options[key], inputs)
        for name, key in {
            "Weights": "weights",
            "VariableWeights": "variable_weights",
            "Coeff0": "coeff0",
            "Score0": "score0",
        }.items()
    }
    common.check_targets(options["output"], options["plot"], options["force"], inputs)
    table = _load_table(file, options, to_stderr=as_json)
    values = _standardize_columns(table.values)[0] if options["standardize"] else table.values
    iteration_options = matpca.statset(
        MaxIter=options["max_iter"], TolFun=options["tol_fun"], TolX=options["tol_x"]
    )
    component_count, uses_als = (
        options["num_components"],
        (options["algorithm"] or "").lower().startswith("a"),
    )
    if component_count is None and not (as_json or options["output"] or uses_als):
        component_count = min(
            _MAX_PRINTED_COMPONENTS, values.shape[1]
        )  # The others are not printed.
        warnings.filterwarnings("ignore", "matpca:pca:FewerComponents")  # Not the user's count.
    result = matpca.pca(
        values,
        Algorithm=options["algorithm"],
        Centered=options["centered"],
        Economy=options["economy"],
        NumComponents=component_count,
        Rows=options["rows"] or "complete",
        Options=iteration_options
        if any(value is not None for value in iteration_options.values())
        else None,
        Seed=options["seed"],
        **arrays,
    )
    if as_json:
        click.echo(
            json.dumps({name: _to_json_value(array) for name, array in result._asdict().items()})
        )
    else:
        is_incomplete = np.isnan(values).any(axis=1) if uses_als else np.isnan(result.tsquared)
        print_message(f"Incomplete rows: {np.count_nonzero(is_incomplete):,} of {len(values):,}\n")
        _print_components(result, table.columns)
    _write_outputs(options, result, table, to_stderr=as_json)
    if options["plot"]:
        from matpca import plot

        def draw_plots(left: Any, right: Any) -> None:
            plot.scree(result, ax=left)
            plot.scores(result, _infer_groups(table.labels), ax=right)

        common.save_figure(options["plot"], options["force"], 2, draw_plots)
        print_message(f"Wrote {options['plot']}", to_stderr=as_json)


def _infer_groups(labels: list[str] | None) -> list[str] | None:
    """Return `labels` as groups if they have few distinct values that repeat, otherwise None."""
    from matpca.plot._results import MAX_GROUPS

    return labels if labels and len(set(labels)) <= min(MAX_GROUPS, len(labels) // 2) else None


def _print_components(result: matpca.PcaResult, names: list[str] | None) -> None:
    variances = np.column_stack([result.latent, result.explained, np.cumsum(result.explained)])
    coeff = result.coeff[:, :_MAX_PRINTED_COMPONENTS]
    for header, labels, values, limit in (
        (
            ["", "latent", "explained", "cumulative"],
            make_numbered_names("PC", len(variances)),
            variances,
            _MAX_PRINTED_VARIANCES,
        ),
        (
            ["coeff", *make_numbered_names("PC", coeff.shape[1])],
            names or make_numbered_names("x", min(len(coeff), _MAX_PRINTED_VARIABLES)),
            coeff,
            _MAX_PRINTED_VARIABLES,
        ),
    ):
        print_message(format_table(header, labels[:limit], values[:limit]))
        print_message(
            f"... and {len(values) - limit:,} more; see -o or --json\n"
            if len(values) > limit
            else ""
        )


@click.command(
    "denoise",
    epilog=format_examples(
        "denoise signals.csv -o clean.csv",
        "denoise signals.xlsx -k 3 -o clean.xlsx",
        "denoise signals.mat --transpose --threshold 99 --no-centered --plot signals.png",
    ),
)
@click.option(
    "-t",
    "--threshold",
    "--th",
    "threshold",
    type=float,
    help="The percentage of the variance to keep; 95 by default.",
)
@click.option("-k", "--num-components", type=int, help="Keep this many components instead.")
@_data_options
@handle_terminal_io
def denoise_command(file: Path, threshold: float | None, **options: Any) -> None:
    """Keep the leading components of the matrix in FILE.

    The result has the file's units and orientation, and is named denoised.
    """
    from matpca._functions.denoise import denoise_and_count

    common.check_targets(options["output"], options["plot"], options["force"], [file])
    table = _load_table(file, options, to_stderr=False)
    values, mean, sigma = (
        _standardize_columns(table.values) if options["standardize"] else (table.values, None, None)
    )
    denoised, retained_count, variances = denoise_and_count(
        values, threshold, options["centered"], options["num_components"]
    )
    if mean is not None:
        denoised *= sigma
        denoised += mean
    retained_percent = (
        100 * variances[:retained_count].sum() / variances.sum() if variances.any() else 100
    )
    print_message(
        f"Incomplete rows: {np.count_nonzero(np.isnan(denoised[:, 0])):,} of {len(denoised):,}"
    )
    print_message(
        f"Kept {retained_count} of {len(variances)} components, "
        f"with {retained_percent:.4f}% of the variance."
    )
    if options["plot"]:
        from matpca import plot

        def draw_plots(ax: Any) -> None:
            plot.reconstruction(table.values, denoised, names=table.columns, ax=ax)

        common.save_figure(options["plot"], options["force"], 1, draw_plots)
        print_message(f"Wrote {options['plot']}")
    if options["output"] is None:
        preview = denoised[:10, :8]
        names = (table.columns or make_numbered_names("x", 8))[: preview.shape[1]]
        print_message(
            "\n"
            + format_table(
                ["", *names],
                (table.labels or make_numbered_names("row ", 10))[: len(preview)],
                preview,
            )
        )
        print_message("Use -o FILE to save all of the result.")
    elif options["transpose"]:
        _write_outputs(
            options,
            {"denoised": denoised.T},
            replace(table, columns=table.labels, labels=table.columns),
            False,
        )
    else:
        _write_outputs(options, {"denoised": denoised}, table, to_stderr=False)
