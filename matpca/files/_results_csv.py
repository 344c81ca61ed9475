"""pca's six outputs as one rectangular CSV.

The columns are output, label, PC1 … PCk, mu and tsquared. There is a 'latent' row, an 'explained'
row, a 'coeff' row for each variable, with its mu, and a 'score' row for each observation, with
its tsquared.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._cells import Cell, Row, unescape_label
from matpca.files._grid import BodyParser, parse_grid
from matpca.files._table import ReadOptions, Table, make_file_error


def make_results_header(outputs: Mapping[str, Array]) -> list[str]:
    components = (f"PC{number + 1}" for number in range(outputs["latent"].size))
    return ["output", "label", *components, "mu", "tsquared"]


def iter_results_sections(
    outputs: Mapping[str, Array], columns: Sequence[str], labels: Sequence[str]
) -> Iterator[list[Any]]:
    """Yield groups of rows, each as a list of columns in which None is an empty column."""
    variances = np.array([outputs["latent"].ravel(), outputs["explained"].ravel()])
    padding = [None] * (variances.shape[1] - outputs["coeff"].shape[1])
    mu, tsquared = outputs["mu"].ravel(), outputs["tsquared"].ravel()
    yield [["latent", "explained"], None, *variances.T, None, None]
    yield [["coeff"] * len(columns), columns, *outputs["coeff"].T, *padding, mu, None]
    yield [["score"] * len(labels), labels, *outputs["score"].T, *padding, None, tsquared]


def is_results_header(cells: list[Cell]) -> bool:
    return cells[:3] == ["output", "label", "PC1"] and cells[-2:] == ["mu", "tsquared"]


def read_results(
    head: list[Row], parse_rows: BodyParser, read_options: ReadOptions
) -> dict[str, Table]:
    """Return the six outputs, with the names of their variables and observations."""
    numeric_range = [f"3-{len(head[0].cells)}"]
    fixed_options = replace(read_options, header=head[0].number, columns=numeric_range)
    _, _, body = parse_grid(head, parse_rows, fixed_options)
    values = body.values[:, body.get_parsed_indices(list(range(2, len(head[0].cells))))]
    output_names = np.array(body.get_column(0))
    labels = np.array(list(map(unescape_label, body.get_column(1))), object)
    is_complete = (
        list(output_names[:3]) == ["latent", "explained", "coeff"] and output_names[-1] == "score"
    )
    if not is_complete or body.ragged_rows or body.is_invalid[:, -values.shape[1] :].any():
        raise make_file_error(
            "BadResults", "it has the header of pca's results, but not their rows."
        )
    coeff, score = values[output_names == "coeff"], values[output_names == "score"]
    variables, observations = (
        list(labels[output_names == "coeff"]),
        list(labels[output_names == "score"]),
    )
    components = list(map(str, head[0].cells[2:-2]))
    component_count = np.count_nonzero(~np.isnan(coeff[0, :-2]))
    return {
        "coeff": Table(coeff[:, :component_count], components[:component_count], variables),
        "score": Table(score[:, :component_count], components[:component_count], observations),
        "latent": Table(values[:1, :-2].T, None, components),
        "tsquared": Table(score[:, -1:], None, observations),
        "explained": Table(values[1:2, :-2].T, None, components),
        "mu": Table(coeff[:, -2:-1].T, variables),
    }
