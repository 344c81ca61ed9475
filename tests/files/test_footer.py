"""Summary rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import (
    BATCHES,
    HALD,
    NAMES,
    TOWNS,
    add_labels,
    save_rows,
    save_table_fixture,  # noqa: F401
)
from support import assert_close, raises_error

from matpca import MatpcaError
from matpca.files import read_table

SD = HALD.std(axis=0, ddof=1)

STATISTICS = {
    "sum": HALD.sum(axis=0),
    "mean": HALD.mean(axis=0).round(2),
    "median": np.median(HALD, axis=0),
    "min": HALD.min(axis=0),
    "max": HALD.max(axis=0),
    "sd": SD.round(2),
    "sem": (SD / 13**0.5).round(3),
    "cv": (100 * SD / HALD.mean(axis=0)).round(1),
    "n": np.full(4, 13),
    "other": np.array([0.61, -0.05, 0.69, 0.33]),
}
FOOTERS = [
    "sum",
    "mean",
    "sd",
    "mean n",
    "mean sem",
    "min max",
    "n mean sd cv",
    "sum mean median min max sd sem n",
]
STATISTIC_LABELS = ["Summe", "平均值", "Écart-type", "Итого", "keskiarvo", "Σ", "μέσος", "합계"]


def read_or_get_identifier(path):
    """Return the shape of the table, or the identifier of the error."""
    try:
        return read_table(path).values.shape
    except MatpcaError as error:
        return error.identifier


@pytest.mark.parametrize("footer", FOOTERS)
@pytest.mark.parametrize("labels", [BATCHES, TOWNS, range(1, 14)])
def test_labelled_summary_rows_are_dropped(save_table, footer, labels):
    rows = [STATISTICS[name].tolist() for name in footer.split()]
    table = read_table(
        save_table(
            [
                ["", *NAMES],
                *add_labels(labels, HALD),
                *add_labels(STATISTIC_LABELS[: len(rows)], rows),
            ]
        )
    )
    assert_close(table.values, HALD)
    assert "up the other rows" in table.notes[-1]
    assert table.labels == list(map(str, labels))


@pytest.mark.parametrize("footer", FOOTERS)
def test_unlabelled_summary_rows_are_dropped_only_after_a_sum(save_table, footer):
    rows = [STATISTICS[name].tolist() for name in footer.split()]
    path = save_table([NAMES, *HALD.tolist(), *rows])
    if footer.startswith("sum"):
        assert_close(read_table(path).values, HALD)
    else:
        with raises_error(f"row 15.*footer={len(rows)} or footer=0"):
            read_table(path)


VERTICES = np.eye(3).tolist()
MIDPOINTS = [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]


@pytest.mark.parametrize(
    "data",
    [
        [*VERTICES, *MIDPOINTS, [0.333] * 3],
        [*VERTICES, *MIDPOINTS, *[[1 / 3] * 3] * 3],
        [*VERTICES, [0.3333] * 3],
        [*VERTICES, [1, 1, 1], [0, 0, 0]],
        [*VERTICES, [0.333] * 3, *(np.eye(3) / 2 + 1 / 6).round(3).tolist()],
        [[1.5 * c, 2.25 * c, 0.35 * c] for c in (1, 2, 3, 6)],
        [[1.5 * c, 2.25 * c, 0.35 * c] for c in (1, 1, 2, 4, 8, 16)],
        [*HALD.tolist(), HALD.mean(axis=0).tolist()],
    ],
)
@pytest.mark.parametrize("last_label", [None, "centroid", ""])
def test_observations_that_equal_a_statistic_are_never_dropped(save_table, data, last_label):
    labels = [*BATCHES[: len(data) - 1], last_label]
    rows = data if last_label is None else add_labels(labels, data)
    path = save_table([list("pqrst")[: len(rows[0])], *rows])
    outcome = read_or_get_identifier(path)
    assert outcome in ("matpca:files:AmbiguousFooter", np.shape(data))
    assert_close(read_table(path, footer=0).values, data)


def test_a_centre_point_before_a_labelled_mean_is_kept(save_table):
    data = [*DESIGN, [30, 150, 7]]
    rows = [*add_labels(TOWNS[:9], data), ["Mean", 30, 150, 7]]
    assert_close(read_table(save_table(rows)).values, data)


def test_a_country_code_before_a_mean_is_not_dropped_as_a_statistic(save_table, rng):
    data = rng.uniform(1, 9, (400, 3)).round(1)
    labels = [*["DK"] * 399, "SE", "Average"]
    path = save_table(add_labels(labels, [*data, data.mean(axis=0).round(1)]))
    assert read_or_get_identifier(path) in ("matpca:files:AmbiguousFooter", data.shape)


def test_a_total_label_without_the_matching_values_is_ambiguous(save_table):
    rows = add_labels([*TOWNS, "Total"], [*HALD, STATISTICS["sum"] + [0, 0, 9, 0]])
    with raises_error("footer=1 or footer=0"):
        read_table(save_table(rows))
    assert len(read_table(save_table([["label", *NAMES], *rows])).values) == 14


@pytest.mark.parametrize(
    "footer",
    [
        [[91, *STATISTICS["sum"]]],
        [[14, *STATISTICS["sum"]]],
        [["", "", STATISTICS["sum"][1], "", ""]],
        [["", *STATISTICS["sum"][:2], *STATISTICS["mean"][2:]]],
        [[], ["Statistik"], ["MW", *STATISTICS["mean"]], [], ["Quelle: Labor 2"]],
        [["MW", *STATISTICS["mean"]], ["Schiefe", *STATISTICS["other"]]],
    ],
    ids=["ids too", "numbered", "one sum", "mixed", "headed", "unknown last"],
)
def test_irregular_summary_rows_are_dropped(save_table, footer):
    assert_close(
        read_table(save_table([["Nr", *NAMES], *add_labels(range(1, 14), HALD), *footer])).values,
        HALD,
    )


def test_totals_of_unrounded_data_are_dropped(save_table, rng):
    data = rng.uniform(1, 90, (40, 3))
    rows = np.vstack([data, data.sum(axis=0), data.mean(axis=0)]).round(1).tolist()
    assert_close(read_table(save_table(rows)).values, data.round(1))


def test_unidentified_summary_rows_and_subtotals_are_ambiguous(save_table):
    path = save_table(
        [*HALD.tolist(), STATISTICS["mean"].tolist(), STATISTICS["other"].tolist(), ["By: us"]]
    )
    with raises_error("row 14 and those below it .* footer=3 or footer=0"):
        read_table(path)
    assert_close(read_table(path, footer=3).values, HALD)
    assert len(read_table(path, footer=0).values) == 15
    subtotals = [*HALD[:6], HALD[:6].sum(axis=0), *HALD[6:], HALD[6:].sum(axis=0), HALD.sum(axis=0)]
    with raises_error("subtotals"):
        read_table(save_table(np.array(subtotals).tolist()))


DESIGN = [[a, b, c] for a in (20, 40) for b in (100, 200) for c in (5, 9)]


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        (np.vstack([HALD, HALD.mean(axis=0)]), [*BATCHES, "B14"]),
        (np.vstack([HALD, HALD[-1]]), None),
        (np.vstack([HALD, [8, 47, 12, 31]]), [*TOWNS, "Max"]),
        (np.vstack([HALD, [0, 0, 0, 0]]), [*BATCHES, "blank"]),
        (np.array([*DESIGN, [30, 150, 7]]), None),
        (np.vstack([HALD % 5 + 1, [5, 5, 5, 5]]), [*TOWNS, "Zeitz"]),
        (np.vstack([HALD % 5 + 1, [3, 3, 3, 3]]), None),
        (np.vstack([HALD % 2, [0, 0, 0, 0]]), None),
    ],
)
def test_last_data_row_is_kept(save_table, data, labels):
    assert_close(
        read_table(save_table(add_labels(labels, data) if labels else data.tolist())).values, data
    )


@given(st.integers(0, 10**6))
def test_random_data_loses_no_row_or_column(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(6, 60), rng.integers(2, 12)
    shared = rng.choice([0, 5]) * rng.normal(size=(n, 1))
    data = (rng.normal(size=(n, p)) + shared) * 10 ** rng.uniform(0, 2, p) + rng.choice([0, 300])
    data = data.round(rng.choice([0, 1, 2, 15]))
    header = [[f"v{j}" for j in range(p)]]
    assert_close(read_table(save_rows(tmp_path, header + data.tolist(), "commas")).values, data, 0)
