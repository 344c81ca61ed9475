"""Sample tables, and functions that save them as spreadsheet programs do."""

import csv

import numpy as np
import openpyxl
import pytest

from matpca import datasets

HALD = datasets.hald()
NAMES = ["C3A", "C3S", "C4AF", "C2S"]
BATCHES = [f"B{i}" for i in range(1, 14)]
TOWNS = "Ulm Kiel Bonn Jena Hof Gera Trier Celle Fulda Mainz Essen Halle Soest".split()  # noqa: SIM905
SAMPLING_TIMES = [0, 0.5, 1, 2, 4, 8, 12, 24, 36, 48, 72, 96, 120]
COUNTER_WITH_GAPS = [1, 2, 3, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15]
SHUFFLED = [7, 2, 11, 4, 13, 1, 9, 5, 12, 3, 8, 10, 6]
DAYS = [*range(20240125, 20240132), *range(20240201, 20240207)]
INCREASING = [3.1, 3.9, 4.4, 6.1, 6.2, 7.7, 9.3, 9.4, 11.8, 12.5, 14.9, 15.3, 17.2]


def add_labels(labels, matrix):
    return [[label, *row] for label, row in zip(labels, np.asarray(matrix).tolist(), strict=True)]


def insert_column(position, name, cells):
    rows = [NAMES, *HALD.tolist()]
    return [[*r[:position], c, *r[position:]] for r, c in zip(rows, [name, *cells], strict=True)]


def save_rows(directory, rows, file_format):
    """Save rows of cells in the `file_format` 'commas', 'semicolons' or 'workbook'."""
    if file_format == "workbook":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([None if cell == "" else cell for cell in row])
        workbook.save(directory / "data.xlsx")
        return directory / "data.xlsx"
    separator, decimal = ",." if file_format == "commas" else ";,"

    def format_cell(cell):
        return cell if isinstance(cell, str) else str(cell).removesuffix(".0").replace(".", decimal)

    column_count = max(map(len, rows))
    with (directory / "data.csv").open("w", encoding="utf-8", newline="") as stream:
        padded = (
            [*row, *[""] * (column_count - len(row))] if len(row) > 2 else row for row in rows
        )
        csv.writer(stream, delimiter=separator).writerows(map(format_cell, row) for row in padded)
    return directory / "data.csv"


@pytest.fixture(params=["commas", "semicolons", "workbook"], name="save_table")
def save_table_fixture(request, tmp_path):
    """Return a function that saves rows, once for each file format."""
    return lambda rows: save_rows(tmp_path, rows, request.param)
