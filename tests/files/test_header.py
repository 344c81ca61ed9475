"""Numeric headers, preambles and units."""

import numpy as np
import pytest
from sample_files import (
    BATCHES,
    HALD,
    TOWNS,
    add_labels,
    save_table_fixture,  # noqa: F401
)
from support import assert_close, raises_error

from matpca.files import read_table


@pytest.mark.parametrize(
    ("header", "data"),
    [
        ([400, 400.5, 401, 401.5], HALD / 100),
        ([4000, 3998, 3996, 3994], HALD / 100),
        ([1990, 2000, 2005, 2010], HALD * 60),
        ([412, 443, 490, 555], HALD),
        ([412, 443, 490, 555], HALD * 13.01),
        ([400, 410, 420, 430], HALD * 13),
        ([0, 1, 2, 3], HALD / 7),
        ([1, 2, 3, 4], HALD / 7),
        ([0.5, 1, 2, 4], HALD / 1000),
        ([5071, 1203, 8840, 3319], HALD / 7),
    ],
)
@pytest.mark.parametrize("corner", [None, "sample"])
def test_short_numeric_header_is_ambiguous(save_table, header, data, corner):
    rows = [header, *data.tolist()]
    path = save_table(add_labels([corner, *BATCHES], rows) if corner else rows)
    with raises_error("header=1 or header=0"):
        read_table(path)
    assert_close(read_table(path, header=1).values, data)
    assert_close(read_table(path, header=0).values, rows)


@pytest.mark.parametrize("step", [0.5, -1.929, 10])
def test_wavelength_row_is_detected_as_header(save_table, rng, step):
    spectra, axis = rng.random((9, 40)).round(4), (900 + step * np.arange(40)).round(2)
    table = read_table(save_table([axis.tolist(), *spectra.tolist()]))
    assert_close(table.values, spectra)
    assert table.columns[0] == "900"


@pytest.mark.parametrize(
    ("corner", "header", "labels"),
    [("Probe", [24, 0, 6, 2], TOWNS), ("Zzz", [0, 0, 24, 24], BATCHES)],
)
def test_numbers_next_to_label_column_name_are_ambiguous(save_table, corner, header, labels):
    with raises_error("header=1 or header=0"):
        read_table(save_table([[corner, *header], *add_labels(labels, HALD)]))
    assert_close(read_table(save_table(add_labels(["control", *BATCHES[1:]], HALD))).values, HALD)


def test_wavelengths_below_text_header_are_ambiguous(save_table, rng):
    rows = [list("abcdefg"), [412, 443, 490, 510, 555, 670, 765], *rng.random((9, 7)).tolist()]
    with raises_error("header=2 or header=1"):
        read_table(save_table(rows))


def test_index_column_name_identifies_numeric_header(save_table):
    table = read_table(save_table([["Nr", 412, 443, 490, 555], *add_labels(range(1, 14), HALD)]))
    assert_close(table.values, HALD)
    assert table.columns == ["412", "443", "490", "555"]


@pytest.mark.parametrize(
    "data",
    [
        np.vstack([[7, 26, 30, 60], HALD]),
        np.vstack([[5, 10, 15, 20], HALD]),
        np.vstack([[0, 0, 0, 0], HALD + 100]),
        np.vstack([[-999, -999, -999, -999], HALD / 7]),
        np.sort(HALD, axis=1) + 100,
        HALD / 100 + [400, 500, 600, 700],
        HALD + 1950,
        0.9 ** np.abs(np.subtract.outer(range(9), range(9))),
        np.arange(60.0).reshape(10, 6),
    ],
)
def test_first_data_row_is_kept(save_table, data):
    assert_close(read_table(save_table(data.tolist())).values, data)
