import csv
import io
import re
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmlc.data.formats import csv_layout, csv_rows, delimited
from dmlc.data.formats.base import MAX_COLUMNS, ReadOptions
from dmlc.errors import InputError
from tests.formats.test_lines import read, stored

HEADER = "city,day,price,n,y\n"
ROWS = "Oslo,2024-01-31,1.5,10,0\nRome,2024-02-01,-2.25,20,1\nBern,2024-02-02,1200.5,30,1\n"
CLEAN = HEADER + ROWS
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").strip(),
    "empty rows": "\n" + SEMICOLONS.replace("\n", '\n;;;;\n \n;;\n"";""\n'),
    "title": "Sales, by city\n\n" + SEMICOLONS,
    "padded title": "Sales,,,,\nMade,2024,,,\n,,,,\n" + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows": HEADER + ROWS.replace("\n", ",\n"),
    "separator after header": HEADER.replace("\n", ",\n") + ROWS,
    "spaces": CLEAN.replace(",", " , "),
    "spaced quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": SEMICOLONS.replace("1200", "1,200"),
    "joined files": CLEAN.replace("Rome", f"{HEADER}{HEADER}\ufeff{HEADER}Rome"),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARS", 40)


def column(cells, delimiter=";", **options):
    text = "".join(f'k{delimiter}"{cell}"\n' for cell in ["x", *cells]).replace("k", "key", 1)
    return read(delimited, text, **options)["x"]


@pytest.mark.parametrize("variant", SAVED_AS)
def test_spreadsheet_variants_equal_the_clean_file(variant, small_blocks):
    expected = pyarrow.csv.read_csv(
        io.BytesIO(CLEAN.encode()),
        convert_options=pyarrow.csv.ConvertOptions(column_types={"day": pa.timestamp("us")}),
    )
    assert read(delimited, SAVED_AS[variant]) == expected


texts = st.text('ab,;|\t"\n é', max_size=6).map(lambda text: f"x{text}x")
rows = st.tuples(texts, st.integers(-(2**63) + 1, 2**63 - 1), st.floats(allow_nan=False), texts)


@given(st.lists(rows, min_size=1, max_size=8), st.sampled_from(",;\t|"), st.integers(1, 60))
def test_what_the_csv_module_writes_reads_back(rows, delimiter, block):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(["abcd", *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_rows, "BLOCK_CHARS", block)
        table = read(delimited, stream.getvalue(), decimal=".")
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "NA", "#N/A", "null", "+2"], [1, None, None, None, None, 2]),
        ([*["1"] * 50, "2.5"], [*[1.0] * 50, 2.5]),
        ([*["1"] * 50, "007"], [*["1"] * 50, "007"]),
        (["9223372036854775807", ""], [2**63 - 1, None]),
        (["9223372036854775808", "1"], ["9223372036854775808", "1"]),
        (["9007199254740993", "1.5"], ["9007199254740993", "1.5"]),
        (["1e3", "-inf", "NaN", ".5"], [1000.0, -float("inf"), None, 0.5]),
        (["1.234", "0,5", "1\u00a0000"], [1234.0, 0.5, 1000.0]),
        (["NA", "DE", ""], ["NA", "DE", None]),
        (["TRUE", "no"], ["TRUE", "no"]),
        (["0x10", "0x11"], ["0x10", "0x11"]),
        (["e\u0301"], ["é"]),
        (["", "n/a"], [None, None]),
        (["2024-01-31T10:00:00+01:00"], [datetime(2024, 1, 31, 9, tzinfo=UTC)]),
        (["2024/1/31 9:05", "NA"], [datetime(2024, 1, 31, 9, 5), None]),
        (["1.2.2024"], [datetime(2024, 2, 1)]),
        (["1/2/2024", "13/2/2024"], [datetime(2024, 2, 1), datetime(2024, 2, 13)]),
        (["1/2/2024", "2/13/2024"], [datetime(2024, 1, 2), datetime(2024, 2, 13)]),
    ],
)
def test_types_are_decided_on_the_whole_file(cells, expected, small_blocks):
    found = column(cells).to_pylist()
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1/2/2024", "3/4/2024"], "day or the month first"),
        (["2024-02-30"], "invalid"),
        (["31 Jan 2024"], "unknown form"),
        (["2024-01-01", "2024-01-02", "soon"], "line 4: 'soon' .* not a date"),
        (["12 kg", "5 kg"], "not a plain number"),
        (["1", "2", "3", "A/5", "B/6"], "not a plain number"),
    ],
)
def test_doubtful_columns_stay_text_with_a_note(cells, message, caplog):
    assert column(cells).to_pylist() == cells
    assert re.search(message, caplog.text)


@pytest.mark.parametrize(
    ("cells", "delimiter", "message"),
    [
        ([*["1.5"] * 30, "oops"], ",", "line 32: 'oops' in column 'x' is not a plain number"),
        (["1.234", "5"], ";", "'1.234' .*--decimal"),
        (["1,234", "5"], "\t", "'1,234' .*--decimal"),
        (["1,2", "5"], ",", "a list or a number"),
        (["1.5", "2,5"], ";", "line 3: .*decimal comma among decimal points"),
    ],
)
def test_likely_misreads_are_refused_unless_named(cells, delimiter, message, small_blocks):
    with pytest.raises(InputError, match=message):
        column(cells, delimiter)
    assert column(cells, delimiter, named=("x",)).to_pylist() == cells


def test_the_decimal_mark_comes_from_the_option_or_other_columns():
    assert column(["1.234"], decimal=",").to_pylist() == [1234]
    assert column(["1,234"], decimal=",").to_pylist() == [1.234]
    assert column(["1.234"], ",").to_pylist() == [1.234]
    assert read(delimited, "a;b\n1.234;0,5\n")["a"].to_pylist() == [1234]
    with pytest.raises(InputError, match="not a number with --decimal ','"):
        column(["1.5"], decimal=",")


@pytest.mark.parametrize("tags", [["1,2", "3"], ["NA", "null"], ["1.1", "1.10"], ["a|b", "c|d"]])
def test_tags_stay_text(tags):
    assert column([*tags, ""], labels=("x",)).to_pylist() == [*tags, None]


def test_labels_of_zero_and_one_are_small_integers():
    assert column(["0", "1.0", ""], labels=("x",)).chunks == [pa.array([0, 1, None], pa.int8())]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "it is empty"),
        ("a,b,a\n1,2,3\n", "line 1: the header repeats 'a'"),
        ("0.5,0.1,1\n1,2,3\n", "add a header row"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: '3' lies beyond the header"),
        ("a,,,,\n1,2,3,4,5\n1,2,3,4,5\n", "line 1: the header must name every column"),
        (CLEAN + '"a\n\nb",,1,1,1\n,,,,\nLima,1\n', "line 9: 'Lima,1' has 2 cells, not 5"),
        (CLEAN + "Lima,Peru,,1,1,1\n", "line 5: .*has 6 cells"),
        (CLEAN + '"Lima,,1,1,1\n' + ROWS, "line 5: a quote in this row is never closed"),
        (CLEAN + '"Lima,,1,1,1\n"Rio",,1,1,1\n', "line 5: the quotes in this row do not pair"),
        (CLEAN + "TOTAL:,,1199.75,60,2\n", "line 5: the last row holds totals"),
        (CLEAN + ",,1199.75,60,\n", "line 5: the last row holds totals"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16"),
        pytest.param("a," * MAX_COLUMNS + "b", "more than 50,000 columns", id="too wide"),
    ],
)
def test_a_malformed_table_is_refused(text, message, small_blocks):
    with pytest.raises(InputError, match=message):
        read(delimited, text)


@pytest.mark.parametrize("last", [",,7,60,1\n", "Total,,1,1,1\nTotal,,2,2,1\n"])
def test_a_last_row_that_only_resembles_totals_is_kept(last):
    assert len(read(delimited, CLEAN + last)) == 3 + last.count("\n")


def test_a_column_without_a_name_is_given_one(caplog):
    assert read(delimited, ",a\n0,x\n1,y\n").column_names == ["Unnamed: 0", "a"]
    assert "'Unnamed: 0'" in caplog.text


def test_quotes_inside_cells_and_blank_lines_inside_quotes_are_text():
    table = read(delimited, 'a,b\n5" pipe,"x\n,\n\ny"\n,\n"Hi" he said,z\n')
    assert table.to_pydict() == {"a": ['5" pipe', "Hi he said"], "b": ["x\n,\n\ny", "z"]}


def test_a_long_quoted_cell_does_not_mislead_the_layout(monkeypatch):
    monkeypatch.setattr(csv_layout, "HEAD_CHARS", 10)
    text = "a;b;c\n" * 100 + "end"
    assert read(delimited, f'id,text\n1,"{text}"\n').to_pylist() == [{"id": 1, "text": text}]


def test_options_and_projection():
    scan = delimited.scan(stored(CLEAN.replace(",", " ")), ReadOptions(delimiter=" "))
    (table,) = scan.pieces[0].read(["n", "city"])
    assert table.to_pylist()[0] == {"n": 10, "city": "Oslo"}
    for option in ("delimiter", "decimal"):
        with pytest.raises(InputError, match=f"--{option} must be"):
            read(delimited, CLEAN, **{option: "ab"})
