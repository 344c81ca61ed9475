"""Columns of sample numbers, times and dates."""

import numpy as np
import pytest
from sample_files import (
    COUNTER_WITH_GAPS,
    DAYS,
    HALD,
    INCREASING,
    NAMES,
    SAMPLING_TIMES,
    SHUFFLED,
    TOWNS,
    add_labels,
    insert_column,
    save_table_fixture,  # noqa: F401
)
from support import assert_close, raises_error, run_cli

from matpca.files import read, read_table


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("序号", range(1, 14)),
        ("No.", SHUFFLED),
        ("PatientID", [n * 731 for n in SHUFFLED]),
        ("Probe Nr", [n * 10 for n in COUNTER_WITH_GAPS]),
        ("subject", [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5]),
        ("time", SAMPLING_TIMES),
        ("Zeit [min]", SAMPLING_TIMES),
        ("Время, с", SAMPLING_TIMES),
        ("采样时间", SAMPLING_TIMES),
        ("t_s", SAMPLING_TIMES),
        ("day", SAMPLING_TIMES),
        ("Año", [1990 + 2 * n for n in SHUFFLED]),
        ("when", DAYS),
        ("when", DAYS[::2] + DAYS[1::2]),
        ("Datum", [45000 + 3 * n for n in SHUFFLED]),
        ("ts", range(1_700_000_000, 1_700_000_780, 60)),
        ("stamp", [f"2024-01-{n:02} 10:30" for n in COUNTER_WITH_GAPS]),
        ("stamp", [f"{n}.1.2024" for n in COUNTER_WITH_GAPS]),
    ],
)
@pytest.mark.parametrize("position", [0, 2, 4])
def test_index_column_becomes_row_labels(save_table, name, cells, position):
    table = read_table(save_table(insert_column(position, name, cells)))
    assert_close(table.values, HALD)
    assert table.columns == NAMES
    assert [label.replace(",", ".") for label in table.labels] == list(map(str, cells))
    assert f"column {position + 1} ({name!r}) labels the rows" in table.notes


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("weight", INCREASING),
        ("Qux", INCREASING),
        ("Qux", [12, 15, 19, 20, 26, 31, 33, 40, 41, 47, 55, 58, 64]),
        ("Qux", [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5]),
        ("dose", SAMPLING_TIMES),
        ("age", range(20, 33)),
        ("T (K)", range(280, 345, 5)),
        ("NO", [n * 7 for n in SHUFFLED]),
        ("time", [INCREASING[n - 1] for n in SHUFFLED]),
        ("reaction time", INCREASING),
        ("sample mass", [n * 7 for n in COUNTER_WITH_GAPS]),
        ("ID (mm)", INCREASING),
        ("t1", INCREASING),
        ("ID (mm)", [n * 7 for n in SHUFFLED]),
        ("dato", [INCREASING[n - 1] for n in SHUFFLED]),
    ],
)
@pytest.mark.parametrize("position", [0, 4])
def test_monotonic_variable_is_kept(save_table, name, cells, position):
    assert_close(
        read_table(save_table(insert_column(position, name, cells))).values,
        np.insert(HALD, position, cells, 1),
    )


@pytest.mark.parametrize("cells", [SAMPLING_TIMES, [n / 4 for n in range(3, 16)]])
def test_monotonic_first_column_of_unknown_name_is_ambiguous(save_table, cells):
    path = save_table(insert_column(0, "Tími", cells))
    with raises_error(r"column 1 \('Tími'\).*columns=.*all_columns=True"):
        read(path)
    assert "--columns, or keep them all with --all-columns" in run_cli("pca", path, status=2).stderr
    assert_close(read_table(path, columns="2-5").values, HALD)
    assert_close(read_table(path, all_columns=True).values, np.insert(HALD, 0, cells, 1))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("carbons", range(3, 16)),
        ("Moisture (%)", range(1, 14)),
        ("qq", range(13, 0, -1)),
        ("time", INCREASING),
        ("time", [10, 20] * 6 + [10]),
        ("day", [0, 1, 7, 14] * 3 + [0]),
        ("contact time", range(5, 70, 5)),
        ("number", [n * 7 for n in SHUFFLED]),
        ("Index", [100 + 3 * n for n in COUNTER_WITH_GAPS]),
        ("信号", [n * 731 for n in SHUFFLED]),
        ("freq", range(10**9, 23 * 10**8, 10**8)),
    ],
)
@pytest.mark.parametrize("position", [0, 2])
def test_a_variable_that_resembles_an_index_is_ambiguous(save_table, name, cells, position):
    path = save_table(insert_column(position, name, cells))
    with raises_error(f"column {position + 1} .*columns=.*all_columns=True"):
        read_table(path)
    assert_close(read_table(path, all_columns=True).values, np.insert(HALD, position, cells, 1))


def test_a_counter_of_unknown_name_is_an_index_only_in_the_first_column(save_table):
    assert_close(read_table(save_table(insert_column(0, "Sýni", COUNTER_WITH_GAPS))).values, HALD)
    rows = insert_column(0, "carbons", range(1, 14))
    with raises_error("column 2 .*all_columns=True"):
        read_table(
            save_table([[town, *row] for town, row in zip(["name", *TOWNS], rows, strict=True)])
        )


def test_year_month_and_day_columns_are_dropped(save_table):
    dates = [[2024, 3, n] for n in SHUFFLED]
    rows = [["Jahr", "Monat", "Tag", *NAMES], *np.hstack([dates, HALD]).tolist()]
    assert_close(read_table(save_table(rows)).values, HALD)


def test_text_labels_take_precedence_and_index_column_is_selectable(save_table):
    path = save_table(
        [["id", "town", *NAMES], *([i, *row] for i, row in enumerate(add_labels(TOWNS, HALD)))]
    )
    table = read_table(path)
    assert table.labels == TOWNS
    assert "column 1 ('id') numbers the rows, and is left out" in table.notes
    assert_close(
        read_table(path, columns=["C2S", "id"]).values, np.column_stack([HALD[:, 3], range(13)])
    )
