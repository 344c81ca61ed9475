"""Footnotes, and observations and variables that contain text."""

import numpy as np
import pytest
from sample_files import (
    BATCHES,
    HALD,
    NAMES,
    SHUFFLED,
    TOWNS,
    add_labels,
    insert_column,
    save_table_fixture,  # noqa: F401
)
from support import assert_close, raises_error

from matpca.files import read_table


@pytest.mark.parametrize(
    "note",
    ["Source: our lab", "数据来源：实验室", "* below the limit", "Values are means of three runs"],
)
@pytest.mark.parametrize("padding", [[], [""] * 4])
def test_footnotes_are_skipped(save_table, note, padding):
    table = read_table(save_table([["town", *NAMES], *add_labels(TOWNS, HALD), [note, *padding]]))
    assert_close(table.values, HALD)
    assert "text from row 15 on" in table.notes[-1]


def test_a_last_label_without_values_is_a_missing_row(save_table):
    table = read_table(save_table([*add_labels(TOWNS, HALD), ["Bad Ems", "", "", "", ""]]))
    assert_close(table.values, np.vstack([HALD, [np.nan] * 4]))


def test_long_preamble_is_skipped(save_table, rng):
    data = rng.normal(size=(30, 60)).round(5)
    preamble = [[f"Setting {i}", i] for i in range(150)]
    assert_close(
        read_table(save_table([*preamble, [f"v{j}" for j in range(60)], *data.tolist()])).values,
        data,
    )


def test_columns_are_classified_beyond_the_head(save_table):
    data = np.tile(HALD, (40, 1))
    rows = [[*row, ""] for row in data.tolist()]
    rows[450][4] = "repeated"
    assert_close(read_table(save_table([[*NAMES, "remark"], *rows])).values, data)
    rows = [[*row, "n.d." if i < 300 else i] for i, row in enumerate(data.tolist())]
    with raises_error("row 2, column 5"):
        read_table(save_table([[*NAMES, "lead"], *rows]))


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.1"] * 4,
        ["<0.1", "<0.2", ">50", "≤1"],
        ["n.d."] * 4,
        ["ND", "BDL", "<LOQ", "trace"],
        ["-"] * 4,
        ["<0.1", "", "", ""],
        ["n.d.", "n.d.", "lost", 1.5],
        ["1.5*", "2.5%", "(3)", "4$"],
        ["failed"] * 4,
        ["5 mg", "7 mg", "1 g", "2 g"],
        ["n.n.", "lost", "broken", "empty"],
    ],
)
@pytest.mark.parametrize("labels", [None, BATCHES, TOWNS])
@pytest.mark.parametrize("row_count", [1, 2])
def test_a_first_observation_with_invalid_cells_is_an_error(save_table, cells, labels, row_count):
    rows = [NAMES, *[cells] * row_count, *HALD[row_count:].tolist()]
    if labels:
        rows = [[label, *row] for label, row in zip(["name", *labels], rows, strict=True)]
    with raises_error(r"row [23]\b.*header=[23]"):
        read_table(save_table(rows))


@pytest.mark.parametrize("cells", [["<0.1"] * 4, ["n.d.", "n.d.", "n.d.", 2.5]])
def test_a_censored_first_row_is_not_a_header(save_table, cells):
    with raises_error("row 1, column 2"):
        read_table(save_table([["Aue", *cells], *add_labels(TOWNS, HALD)]))


@pytest.mark.parametrize(("heading", "labels"), [("site", TOWNS), ("q", list("ABCDEFGHIJKLM"))])
def test_first_observation_of_words_is_identified_by_its_label(save_table, heading, labels):
    rows = [[labels[0], "lost", "broken", "neg", "pos"], *add_labels(labels[1:], HALD[1:])]
    with raises_error("row 2, column 2"):
        read_table(save_table([[heading, *NAMES], *rows]))


@pytest.mark.parametrize("label", ["#5", "Site: F"])
@pytest.mark.parametrize("index", [1, 5, 14])
def test_censored_row_is_not_a_comment_or_footnote(save_table, label, index):
    rows = [["name", *NAMES], *add_labels(TOWNS, HALD)]
    rows.insert(index, [label, "n.d.", "<0.1", "<0.2", "n.d."])
    with raises_error(f"row {index + 1}, column 2"):
        read_table(save_table(rows))


def test_a_first_label_without_values_is_a_missing_row(save_table):
    table = read_table(
        save_table([["name", *NAMES], ["B0", "", "", "", ""], *add_labels(BATCHES, HALD)])
    )
    assert_close(table.values, np.vstack([[np.nan] * 4, HALD]))


@pytest.mark.parametrize(
    "units", [["%"] * 4, ["-"] * 4, ["cm", "kg", "-", "mg/L"], ["[a]", "(b)", "[c]", ""]]
)
def test_a_row_of_units_is_skipped(save_table, units):
    table = read_table(save_table([["name", *NAMES], ["", *units], *add_labels(BATCHES, HALD)]))
    assert_close(table.values, HALD)
    assert table.columns == NAMES


NOTATIONS = [
    *("{0}.5 kg", "{0}kg", "{0} mg/L", "{0}/7", "{0}.1×10^3", "{0}+2i", "{0}.3±0.4", "~{0}"),
    *("USD {0}", "R$ {0},00", "{0}°", "{0}‰", "–{0}.5", "{0}·5", "{0}.5 (0.2)", "[{0}.5]"),
    *("0x{0}F", "1:{0:02}.4", "{0}k", "{0}½", "np.float64({0}.5)", "≤{0}", "٣٫{0}"),
    *("{0}m", "{0}h", "{0}V"),
]


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("position", [0, 2])
def test_a_variable_in_an_unsupported_notation_is_an_error(save_table, notation, position):
    path = save_table(insert_column(position, "q", map(notation.format, SHUFFLED)))
    with raises_error(f"row 2, column {position + 1} .*columns="):
        read_table(path)
    assert_close(read_table(path, columns=NAMES).values, HALD)


def test_a_first_column_with_mixed_units_is_an_error_unless_named_label(save_table):
    cells = [f"{number}{'smh'[number % 3]}" for number in SHUFFLED]
    with raises_error("row 2, column 1 .*columns="):
        read_table(save_table(insert_column(0, "q", cells)))
    assert read_table(save_table(insert_column(0, "label", cells))).labels == cells


@pytest.mark.parametrize("words", [("FALSE", "TRUE"), ("False", "True"), ("FALSCH", "WAHR")])
@pytest.mark.parametrize("position", [0, 2, 4])
def test_a_logical_column_is_a_variable(save_table, words, position):
    cells = [words[number % 2] for number in SHUFFLED[:-1]]
    expected = [*(number % 2 for number in SHUFFLED[:-1]), np.nan]
    path = save_table(insert_column(position, "q", [*cells, "NA"]))
    assert_close(read_table(path).values, np.insert(HALD, position, expected, axis=1))
    assert_close(read_table(path, columns=["q"]).values[:, 0], expected)
    with raises_error(f"row 14, column {position + 1} .*columns="):
        read_table(save_table(insert_column(position, "q", [*cells, "maybe"])))


def test_a_first_column_that_is_mostly_undetected_is_an_error(save_table):
    with raises_error("row 2, column 1"):
        read_table(save_table(insert_column(0, "lead", ["n.d."] * 10 + [3, 5, 4])))


@pytest.mark.parametrize(
    "notation",
    [
        "{0}a",
        "{0}-A",
        "{0}-24",
        "2024Q{0}",
        "{0} Jan 2024",
        "10:{0:02}",
        "Site {0}",
        "#{0}",
        "{0}th",
    ],
)
def test_labels_with_digits_are_not_variables(save_table, notation):
    labels = list(map(notation.format, SHUFFLED))
    assert read_table(save_table(insert_column(0, "q", labels))).labels == labels


@pytest.mark.parametrize(
    "notation", ["{0}th", "1950:{0}", "60{0}_R04C01", "2024-{0:02}", "Site {0}"]
)
def test_categories_and_dates_in_a_later_column_are_text(save_table, notation):
    assert_close(
        read_table(save_table(insert_column(2, "q", map(notation.format, SHUFFLED)))).values, HALD
    )
