import gzip
import json

import pytest

from lastgood.resilience.checks import tables
from lastgood.resilience.checks.tables import tables_in

RECORDS = [{"shop": "Kraków", "n": 1}, {"shop": "south", "n": 2}]
TYPED = [("Kraków", 1), ("south", 2)]
TEXT = [("Kraków", "1"), ("south", "2")]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()


def read(path):
    return [(table.name, table.columns, list(table.rows())) for table in tables_in(path)]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "table", "rows"),
    [
        ("a.csv", "shop,n\nKraków,1\nsouth,2\n".encode(), "", TEXT),
        ("a.csv", "Sales\r\n\r\nshop;n\r\nKraków;1\r\n\r\nsouth;2\r\n".encode("utf-8-sig"), "", TEXT),
        ("a.tsv", "shop\tn\nKraków\t1\nsouth\t2\n".encode("utf-16"), "", TEXT),
        ("a.jsonl", LINES, "", TYPED),
        ("a.json", LINES, "", TYPED),
        ("a.json", json.dumps(RECORDS).encode(), "", TYPED),
        ("a.json", json.dumps({"tags": ["x"], "data": RECORDS}).encode(), "data", TYPED),
    ],
)
def test_each_text_format_gives_the_same_table(tmp_path, packed, name, content, table, rows):
    path = tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(content) if packed else content)
    assert read(path) == [(table, ("shop", "n"), rows)]


@pytest.mark.parametrize(("document", "name"), [(RECORDS, ""), ({"a": {"b": [{}]}, "data": RECORDS}, "data")])
def test_large_json_is_streamed(tmp_path, monkeypatch, document, name):
    monkeypatch.setattr(tables, "SMALL_JSON", 10)
    (path := tmp_path / "a.json").write_text(json.dumps(document))
    assert read(path) == [(name, ("shop", "n"), TYPED)]


def test_rows_can_be_read_again_and_are_as_wide_as_the_header(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,a,b\n1,2,3\n4,5\n6,7,8\n")
    (table,) = tables_in(path)
    assert table.columns == ("a", "a (2)", "b")
    assert list(table.rows()) == list(table.rows()) == [("1", "2", "3"), ("4", "5", ""), ("6", "7", "8")]


def test_a_file_with_no_header_keeps_its_first_row(tmp_path):
    (path := tmp_path / "a.csv").write_text("1,tea\n2,milk\n")
    assert read(path) == [("", ("column 1", "column 2"), [("1", "tea"), ("2", "milk")])]


def test_parquet(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.Table.from_pylist(RECORDS), path := tmp_path / "a.parquet.gz")
    assert read(path) == [("", ("shop", "n"), TYPED)]


def test_each_sheet_is_a_table_below_its_title(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("Sales")
        for at, row in enumerate([["March"], [], ["shop", "n"], *TYPED]):
            sheet.write_row(at, 0, row)
        book.add_worksheet("Blank")
    assert read(path) == [("Sales", ("shop", "n"), TYPED)]


@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", "a,b\n1,2\n"), ("a.json", '{"a": 1}'), ("a.json", "[1]")]
)
def test_what_is_no_table_gives_nothing(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert read(path) == []


def test_a_large_json_file_keeps_words_that_look_like_nan(tmp_path):
    records = [{"name": "Infinity Ward", "note": "NaN", "price": float("nan")}] * 40_000
    (path := tmp_path / "large.json").write_text(json.dumps(records))
    (table,) = tables_in(path)
    assert set(table.rows()) == {("Infinity Ward", "NaN", None)}
