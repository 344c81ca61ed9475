"""Text tables as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, raises_error

from matpca import MatpcaError
from matpca.files import _parser, read_cells, read_table

VALUES = np.array([[1.5, -2, 300.25], [4, 0.125, 6], [7.75, np.nan, -9e-5], [1e3, 11, 12.5]])
NAMES = ["width", "höhe (cm)", "mass"]
LABELS = ["Site 1", "Site 2", "Zürich", "B4"]


@pytest.fixture(params=["whole", "in small blocks"])
def read_content(request, tmp_path, monkeypatch):
    if request.param == "in small blocks":
        monkeypatch.setattr(_parser, "BLOCK_BYTES", 12)
        monkeypatch.setattr(_parser, "BYTES_PER_COLUMN", 0)

    def read_content(content, file_encoding="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(file_encoding))
        return read_table(path, **options)

    return read_content


@st.composite
def generate_formatted_files(draw):
    def draw_choice(*choices):
        return draw(st.sampled_from(choices))

    separator = draw_choice(",", ";", "\t", " ", "   ", ", ", "|")
    spaced = not separator.strip(" ")
    decimal = "." if "," in separator else draw_choice(".", ",")
    missing = draw_choice("NaN", "NA", "nan", "#N/A", *([] if spaced else [""]))
    header, labelled, quoted = (draw(st.booleans()) for _ in range(3))

    def quote_cell(text):
        return f'"{text}"' if quoted or spaced else text

    rows = [
        [missing if v != v else repr(v).replace(".", decimal) for v in row]
        for row in VALUES.tolist()
    ]
    if labelled:
        rows = [[quote_cell(label), *row] for label, row in zip(LABELS, rows, strict=True)]
    if header:
        rows.insert(0, [quote_cell(name) for name in ["site"] * labelled + NAMES])
    lines = [separator.join(row) for row in rows]
    if draw(st.booleans()):
        lines = [line + separator for line in lines]
    for _ in range(draw_choice(0, 0, 2)):
        lines.insert(draw(st.integers(0, len(lines))), draw_choice("", separator * 2, "  "))
    if header:
        lines = [
            *draw_choice([], ["Cement trial 2019"], ["Report", "", "# made on 2020-01-02, 10:30"]),
            *lines,
        ]
    end = draw_choice("\n", "\r\n", "\r")
    encoding = draw_choice("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
    return (
        (end.join(lines) + draw_choice("", end, end * 3)).encode(encoding),
        header,
        labelled,
        encoding,
    )


@given(generate_formatted_files())
def test_formatting_variants_give_the_same_values(read_content, file):
    content, header, labelled, encoding = file
    table = read_content(content)
    assert_close(table.values, VALUES, 0)
    assert (table.columns is not None, table.labels is not None) == (header, labelled)
    if encoding != "cp1252":  # A few accents do not tell one code page from another.
        assert table.columns in (None, NAMES)
        assert table.labels in (None, LABELS)


@given(
    generate_formatted_files(), st.integers(0, 3), st.sampled_from(["x", "1.2.3", "--", "O", "?"])
)
def test_typo_in_any_row_is_an_error(read_content, file, row, typo):
    content, _, _, encoding = file
    text = content.decode(encoding)
    cell = ["300", "6", "-9e-05", "12"][row]
    offset = text.rindex(cell) + 1
    with pytest.raises(MatpcaError, match=r"row \d+, column \d"):
        read_content(text[:offset] + typo + text[offset:], encoding)


@given(generate_formatted_files(), st.data())
def test_corruption_raises_or_reports_lost_values(read_content, file, data):
    content = bytearray(file[0])
    offset = data.draw(st.integers(0, len(content) - 1))
    content[offset : offset + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    try:
        table = read_content(bytes(content))
    except MatpcaError:
        return
    # Two bytes can change the numbers in two cells; any other loss must be reported.
    lost = np.setdiff1d(VALUES[~np.isnan(VALUES)], table.values)
    assert len(lost) <= 2 or any("skipped" in note or "left out" in note for note in table.notes)


@given(st.text(alphabet='0123456789.,;\t \n"eNa-#é', max_size=40))
def test_arbitrary_text_causes_no_internal_error(read_content, text):
    try:
        assert read_content(text).values.size > 0
    except MatpcaError as error:
        if error.identifier.endswith("Corrupt"):  # Wraps an unexpected exception.
            raise


SPECIAL_CELLS = [
    "",
    "NA",
    "Total",
    "# c",
    "1,5",
    "2.220",
    "-inf",
    "1e308",
    '"',
    "id",
    "time",
    "By: a b",
]
CELLS = st.integers(0, 9).map(str) | st.sampled_from(SPECIAL_CELLS)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=4), max_size=10), st.sampled_from(",;\t "))
def test_arbitrary_cells_cause_no_internal_error(read_content, rows, separator):
    try:
        table = read_content("\n".join(map(separator.join, rows)))
    except MatpcaError as error:
        if error.identifier.endswith("Corrupt"):
            raise
        return
    assert table.labels is None or len(table.labels) == len(table.values) > 0


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4))
def test_floats_are_parsed_exactly(read_content, numbers):
    assert_close(
        read_content("a,b\n{!r},{!r}\n{!r},{!r}\n".format(*numbers)).values.ravel(), numbers, 0
    )


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_chinese_text_is_decoded(read_content, encoding):
    table = read_content("样品名称,长度,宽度\n北京市,1.5,2\n上海市,3,4\n广州市,5,7\n", encoding)
    assert (table.columns, table.labels[0]) == (["长度", "宽度"], "北京市")


@pytest.mark.parametrize(
    ("content", "columns", "note"),
    [
        (
            "   1.0000000e+00   2.5000000e+00\n   3.0000000e+00   4.0000000e+00\n",
            None,
            "space-separated",
        ),
        ("# a b\n1 2.5\n# halfway\n3 4\n", ["a", "b"], "1 comment row"),
        (",a,b\n0,1,2.5\n1,3,4\n", ["a", "b"], "column 1 labels the rows"),
        ('"a" "b"\n"1" 1 2.5\n"2" 3 4\n', ["a", "b"], "column 1 labels the rows"),
        (",0,1\n0,1,2.5\n1,3,4\n", ["0", "1"], "header in row 1"),
        (",2019,2020\nx,1,2.5\ny,3,4\n", ["2019", "2020"], "header in row 1"),
        ("a,b\n１,２．５\n3,4\n", ["a", "b"], "utf-8"),
        ("sep=;\na;b\n1;2,5\n3;4\n", ["a", "b"], "decimal comma"),
        ('a,b\n1,"2,5"\n3,4\n', ["a", "b"], "decimal comma"),
        ("a,b\n(m),(s)\n1,2.5\n3,4\n", ["a", "b"], "row 2 skipped"),
        ("Year,2020,\nid,a,b\nx,1,2.5\ny,3,4\n", ["a", "b"], "row 1 skipped"),
        (
            "a,b,kind,when\n1,2.5,red,2020-01-02\n3,4,blue,2020-01-03\n",
            ["a", "b"],
            "column 4 ('when') is text",
        ),
        ("id,a,b\nx,1,2.5\ny,3,4\nTotal,4,6.5\n", ["a", "b"], "sums up the other rows"),
        ("a,b\n1,2.5\n3,4\n\nSource: our lab\n", ["a", "b"], "below the data"),
    ],
)
def test_notes_report_the_detected_layout(read_content, content, columns, note):
    table = read_content(content)
    assert_close(table.values, [[1, 2.5], [3, 4]], 0)
    assert table.columns == columns
    assert note in "; ".join(table.notes)


def test_missing_rows_and_columns_are_kept(read_content):
    assert_close(
        read_content("a,b,c\nNA,NA,\n1,2,\n3,4,\n").values,
        [[np.nan] * 3, [1, 2, np.nan], [3, 4, np.nan]],
    )
    assert_close(read_content("1,NaN\n2,NaN\n").values, [[1, np.nan], [2, np.nan]])


@pytest.mark.parametrize(
    ("content", "message", "options", "values"),
    [
        (
            "a\tb\n1,234\t2,500\n7\t8\n",
            "decimals or thousands",
            {"thousands": ","},
            [[1234, 2500], [7, 8]],
        ),
        (
            "a\tb\n1,234\t2,500\n7\t8\n",
            "decimals or thousands",
            {"decimal": ","},
            [[1.234, 2.5], [7, 8]],
        ),
        ("x\n1,5\n2,25\n", "two numbers or one", {"decimal": ","}, [[1.5], [2.25]]),
        ("id,2019,2020\nx,1.5,2\ny,3,5.5\n", "names or data", {"header": 1}, [[1.5, 2], [3, 5.5]]),
        ("0,1\n1.5,2\n3,5.5\n", "names or data", {"header": 0}, [[0, 1], [1.5, 2], [3, 5.5]]),
        (
            "a;b\n1.234;2,5\n3,5;4\n",
            "row 2, column 1",
            {"thousands": "."},
            [[1234, 2.5], [3.5, 4]],
        ),
        ("a,b,c\n1,5%,2\n3,6%,4\n", r"column 2 \('b'\)", {"columns": ["A", 3]}, [[1, 2], [3, 4]]),
    ],
)
def test_option_resolves_ambiguity_error(read_content, content, message, options, values):
    with raises_error(message):
        read_content(content)
    assert_close(read_content(content, **options).values, values, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b\n", "no numbers"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "row 4 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells"),
        ("a,b\n1,2\n3,1_0\n", "'1_0'"),
        ("a,b,c\n#DIV/0!,2,3\n4,5,6\n7,8,9\n", "row 2, column 1.*#DIV/0!"),
        ("a,b\n1,2\n#REF!,#REF!\n7,8\n", "row 3, column 1"),
        ("a,b\n1,2\nsecond batch\n3,4\n", "row 3"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "row 4, column 1"),
        ("a,b\n" + "1,2\n" * 900 + "3,4x\n", r"row 902, column 2 \('b'\) holds '4x'"),
        ("# Created by Octave 7.3.0\n# name: X\n# type: matrix\n1 2\n", "-v7"),
        (bytes(range(256)), "binary|encoding"),
    ],
)
def test_invalid_file_error_names_the_cause(read_content, content, message):
    with raises_error(message):
        read_content(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("late_label", ["plain", "Zürich"])
def test_a_large_file_is_read_past_its_first_lines(tmp_path, rng, encoding, late_label):
    values, labels = rng.standard_normal((24_000, 3)), ["site"] * 23_999 + [late_label]
    lines = [";".join([a, *map(repr, b)]) for a, b in zip(labels, values.tolist(), strict=True)]
    path = tmp_path / "large.csv"
    text = "\n".join(['"A title', 'on two lines"', "id;a;b;c", *lines, "", ""])
    path.write_text(text, encoding)
    table = read_table(path)
    assert_close(table.values, values, 0)
    assert (table.columns, table.labels) == (["a", "b", "c"], labels)
    path.write_text(text + "site;1;2;3,5", encoding)
    with raises_error("row 24004, column 4"):
        read_table(path)


def test_na_in_first_cell_is_not_a_comment(read_content):
    assert_close(read_content("a,b\n#N/A,2\n3,4\n5,6\n").values, [[np.nan, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize(
    "content",
    [
        'a,b\n"1,234.5",2.5\n"7,000",-4\n',
        "a;b\n1.234,5;2,5\n7.000;-4\n",
        "a\tb\n1\u202f234,5\t2,5\n7\xa0000\t-4\n",
        "a;b\n1'234.5;2.5\n7'000;-4\n",
    ],
)
def test_thousands_separator_is_detected_with_decimal_mark(read_content, content):
    table = read_content(content)
    assert_close(table.values, [[1234.5, 2.5], [7000, -4]], 0)
    assert "thousands mark" in table.notes[0]


def test_row_labelled_max_is_kept_unless_it_equals_a_statistic(read_content):
    body = "id,a,b\n,cm,cm\nx,1,10\ny,2,30\nz,6,20\n"
    table = read_content(body + "Mean,3,20\nStd. dev.,2.65,10\n")
    assert (table.labels, table.columns) == (["x", "y", "z"], ["a", "b"])
    assert "'Mean', 'Std. dev.'" in table.notes[-1]
    assert read_content(body + "Max,5,20\n").labels[-1] == "Max"


def format_german_csv(matrix, decimals):
    swap = str.maketrans(",.", ".,")
    rows = (";".join(f"{value:,.{decimals}f}".translate(swap) for value in row) for row in matrix)
    return "a;b;c;d\n" + "\n".join(rows)


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("leading_row_count", [0, 400])
def test_point_in_column_of_integers_is_ambiguous(read_content, hald, separator, leading_row_count):
    counts = np.vstack([np.resize(hald, (leading_row_count, 4)), 37 * hald])
    content = format_german_csv(counts, 0).replace(";", separator)
    with raises_error("point may mark decimals or thousands.*thousands='.'"):
        read_content(content)
    assert_close(read_content(content, thousands=".").values, counts, 0)


@pytest.mark.parametrize(
    ("ending", "row", "scale"),
    [("1.234.567", 1234567, 1000), ("1.234,5", 1234.5, 1000), ("0.125", 0.125, 1), ("2.5", 2.5, 1)],
)
def test_cell_beyond_the_head_determines_number_format(read_content, rng, ending, row, scale):
    thousandths = rng.integers(1001, 9999, 500)
    lines = [f"{i % 7};{value / 1000:.3f}" for i, value in enumerate(thousandths)]
    values = read_content("\n".join(["a;b", *lines, f"3;{ending}"])).values
    assert_close(values[:, 1], np.append(thousandths / (1000 / scale), row), 0)


def test_thousands_separator_is_detected_beyond_the_head(read_content, hald):
    data = np.vstack([np.tile(1.5 * hald, (30, 1)), [1234.5, 20, 30, 40]])
    assert_close(read_content(format_german_csv(data, 1)).values, data, 0)


@pytest.mark.parametrize(
    "content", ["a b\n1.234 5\n2.500 7\n", "a,b\n1.234,5\n2.5,7\n", "a;b\n1,234;5\n2,500;7\n"]
)
def test_conventional_mark_before_three_digits_is_decimal(read_content, content):
    assert_close(read_content(content).values, [[1.234, 5], [2.5, 7]], 0)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Temp °C", "pH"]),
        ("cp1252", ["Größe", "Fläche m²"]),
        ("cp1252", ["durée", "été"]),
        ("cp1250", ["délka", "šířka"]),
        ("cp1251", ["Масса", "Длина"]),
        ("cp1253", ["Μήκος", "Βάρος"]),
        ("gbk", ["序号", "样品质量"]),
        ("cp932", ["気温①", "しつど"]),
        ("cp949", ["번호", "평균 온도"]),
    ],
)
def test_encoding_is_detected_from_short_header(read_content, encoding, names):
    assert read_content(";".join(names) + "\r\n7;26\r\n1;29\r\n7;56\r\n", encoding).columns == names


def test_quoted_cell_may_span_lines_or_follow_a_space(read_content):
    table = read_content('n, site, v\n1.5, "Ulm, Ost", 2\n7,"two\nlines", 4\n2, "Hof", 9,,\n')
    assert_close(table.values, [[1.5, 2], [7, 4], [2, 9]], 0)
    assert table.labels == ["Ulm, Ost", "two\nlines", "Hof"]


def test_read_cells_returns_every_cell(tmp_path):
    (tmp_path / "a.xls").write_text("Trial\nid\ta\n1\t2,5\n2\t\nSum\t2,5\n")
    cells = [["Trial", ""], ["id", "a"], [1, 2.5], [2, ""], ["Sum", 2.5]]
    assert read_cells(tmp_path / "a.xls") == cells


def test_fortran_exponents_are_parsed(read_content):
    table = read_content("well a b\n2D3 1.5D+00 2.5d-01\n2D4 3.0D+02 4\n")
    assert_close(table.values, [[1.5, 0.25], [300, 4]], 0)
    assert table.labels == ["2D3", "2D4"]


def test_a_last_row_with_an_unquoted_delimiter_in_its_label_is_not_a_footnote(read_content):
    with raises_error("row 5 has 4 cells"):
        read_content("town,a,b\nUlm,1,2\nHof,7,3\nAue,4,9\nHalle an der Saale, Ost,5,6\n")
