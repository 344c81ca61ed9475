"""Reading workbooks."""

import json
import struct
import zipfile

import numpy as np
import openpyxl
import pytest
from sample_files import save_rows
from support import assert_close, raises_error, run_cli

from matpca.files import _workbook, read, read_cells, read_table


def test_sheet_is_selected_and_its_errors_are_located(tmp_path, monkeypatch):
    workbook, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Data")
    for row in (
        ["Trial"],
        [],
        ["site", "u", "v"],
        ["a", 0.1, 2],
        [],
        ["b", "3.5", None],
        ["c", 5, 6],
    ):
        sheet.append([None, *row])
    workbook.save(path)
    for choice in (None, "data", 2):
        table = read_table(path, sheet=choice)
        assert_close(table.values, [[0.1, 2], [3.5, np.nan], [5, 6]], 0)
        assert (table.columns, table.labels) == (["u", "v"], ["a", "b", "c"])
    sheet["D7"] = "6o"
    workbook.save(path)
    with raises_error("sheet 'Data': row 7, column 4"):
        read(path)
    with raises_error("no sheet 'x'"):
        read(path, sheet="x")
    monkeypatch.setattr(_workbook, "MAX_SHEET_CELLS", 10)
    with raises_error("spans over"):
        read(path)


def test_an_ods_workbook_is_read(tmp_path, hald):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{(cell * 4).format(*r)}</table:table-row>" for r in hald)
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'.format
    with zipfile.ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {space('manifest')}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {space('office')} {space('table')}><office:body>"
            f'<office:spreadsheet><table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert_close(read_table(tmp_path / "data.ods").values, hald, 0)


def test_an_xlsb_workbook_is_read(tmp_path, hald):
    def pack_record(kind, body=b""):  # As in [MS-XLSB] 2.1.4.
        code = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*code, len(body), *body])

    sheet = pack_record(129) + pack_record(148, struct.pack("<4I", 0, 12, 0, 3)) + pack_record(145)
    for i, row in enumerate(hald):
        sheet += pack_record(0, struct.pack("<I13x", i))
        sheet += b"".join(pack_record(5, struct.pack("<IId", j, 0, v)) for j, v in enumerate(row))
    link, name = "rId1".encode("utf-16-le"), "Data".encode("utf-16-le")
    entry = pack_record(156, struct.pack("<3I8sI8s", 0, 1, 4, link, 4, name))
    with zipfile.ZipFile(tmp_path / "data.xlsb", "w") as archive:
        workbook = pack_record(131) + pack_record(143) + entry + pack_record(144) + pack_record(132)
        archive.writestr("xl/workbook.bin", workbook)
        archive.writestr("xl/worksheets/sheet1.bin", sheet + pack_record(146) + pack_record(130))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
            "</Relationships>",
        )
    assert_close(read_table(tmp_path / "data.xlsb").values, hald, 0)


def test_encrypted_workbook_error_names_the_password(tmp_path):
    end, free = 0xFFFFFFFE, 0xFFFFFFFF  # A compound file, [MS-CFB], with one encrypted stream.

    def entry(name, kind, child, start, size):
        title = name.encode("utf-16-le"), 2 * len(name) + 2
        return struct.pack("<64sHBB3I36xIQ", *title, kind, 1, free, free, child, start, size)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    chain = struct.pack("<10I", 0xFFFFFFFD, end, *range(3, 10), end)
    entries = entry("Root Entry", 5, 1, end, 0) + entry("EncryptedPackage", 2, free, 2, 4096)
    path = tmp_path / "data.xlsx"
    path.write_bytes(
        header.ljust(512, b"\xff") + chain.ljust(512, b"\xff") + entries.ljust(512 + 4096, b"\0")
    )
    with raises_error("protected by a password"):
        read(path)


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!"])
@pytest.mark.parametrize("position", [0, 5, 13])
def test_row_of_error_cells_is_missing_row(tmp_path, hald, error, position):
    rows = hald.tolist()
    rows.insert(position, [error] * 4)
    path = save_rows(tmp_path, [list("abcd"), *rows], "workbook")
    assert_close(read_table(path).values, np.insert(hald, position, np.nan, axis=0))


def test_sheet_size_limit_ignores_cells_without_values(tmp_path, hald):
    path = save_rows(tmp_path, hald.tolist(), "workbook")
    workbook = openpyxl.load_workbook(path)
    workbook.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    workbook.save(path)
    assert_close(read_table(path).values, hald, 0)
    workbook.active["XFD1048576"] = 1
    workbook.save(path)
    with raises_error("up to row 1,048,576 and column 16,384"):
        read(path)


@pytest.mark.parametrize("suffix", [".xls", ".ods", ".csv", ""])
def test_workbook_is_detected_regardless_of_suffix(tmp_path, hald, suffix):
    path = save_rows(tmp_path, hald.tolist(), "workbook").rename(tmp_path / f"other{suffix}")
    assert_close(read_table(path).values, hald, 0)


def test_read_cells_returns_every_cell(tmp_path):
    path = save_rows(tmp_path, [[], ["", "id", "a"], ["", 1, 2.5], ["", "Sum", 2.5]], "workbook")
    assert read_cells(path, sheet=1) == [
        ["", "", ""],
        ["", "id", "a"],
        ["", 1, 2.5],
        ["", "Sum", 2.5],
    ]


@pytest.fixture
def numbered_sheets(tmp_path, hald):
    """A chart sheet, then worksheets named 2, 1, 3 and 2024 that hold 1 to 4 times `hald`."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    workbook.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
    for factor, name in enumerate(["2", "1", "3", "2024"], 1):
        worksheet = workbook.create_sheet(name)
        for row in (factor * hald).tolist():
            worksheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


@pytest.mark.parametrize(("sheet", "factor"), [(1, 1), (np.int64(2), 2), ("1", 2), ("2024", 4)])
def test_an_integer_is_a_worksheet_index_and_a_string_is_a_name(
    numbered_sheets, hald, sheet, factor
):
    assert_close(read_table(numbered_sheets, sheet=sheet).values, factor * hald, 0)
    assert_close(read_cells(numbered_sheets, sheet=sheet), factor * hald, 0)


def test_chart_sheets_are_not_counted(numbered_sheets, hald):
    assert_close(read_cells(numbered_sheets), hald, 0)
    assert list(read(numbered_sheets)) == ["2", "1", "3", "2024"]
    for sheet in (5, 2024, "4"):
        with raises_error("no sheet.*4 is '2024'"):
            read(numbered_sheets, sheet=sheet)
    with raises_error("sheet is 0"):
        read(numbered_sheets, sheet=0)


def test_the_sheet_flag_rejects_digits_that_select_two_sheets(numbered_sheets, hald):
    error = run_cli("pca", numbered_sheets, "--sheet", 1, status=2).stderr
    assert "--sheet 'name:1' or --sheet 'index:1'" in error
    for sheet, factor in {"index:1": 1, "name:1": 2, "3": 3, "4": 4, "2024": 4}.items():
        output = run_cli("pca", numbered_sheets, "--sheet", sheet, "--json").stdout
        assert_close(json.loads(output)["mu"], factor * hald.mean(axis=0))
