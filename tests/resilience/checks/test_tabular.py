import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.resilience.checks.tabular import Malformed, Table, open_table

HEADER = ("id", "text", "amount")
ROWS = [["1", "café, bon", "1.5"], ["2", "two", "20"]]
CLEAN = 'id,text,amount\n1,"café, bon",1.5\n2,two,20\n'


def read(tmp_path, content, **options):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(path, **options) as table:
        return table.header, [row[: len(table.header)] for row in table]


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": "id;text;amount\n1;café, bon;1.5\n2;two;20\n",
    "tabs": "id\ttext\tamount\n1\tcafé, bon\t1.5\n2\ttwo\t20\n",
    "pipes": "id|text|amount\n1|café, bon|1.5\n2|two|20\n",
    "separator line": "sep=;\nid;text;amount\n1;café, bon;1.5\n2;two;20\n",
    "spaces": 'id, text, amount\n1, "café, bon", 1.5\n2, two, 20\n',
    "title": "Sales in March\n" + CLEAN,
    "title with a comma": "Sales, March\n" + CLEAN,
    "padded title and empty row": "Sales,,\n,,\n" + CLEAN,
    "export details": "Account,12345\nExported,2027-01-01\n\n" + CLEAN,
    "comments": "# exported today\n# by hand\n" + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("\n2", "\n  \n,,\n2") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == (HEADER, ROWS)


def test_decimal_commas_do_not_make_the_comma_the_separator(tmp_path):
    assert read(tmp_path, "net;gross\n1,5;2,5\n3,0;4,5\n") == (
        ("net", "gross"),
        [["1,5", "2,5"], ["3,0", "4,5"]],
    )


def test_one_column_is_not_split_at_a_stray_semicolon(tmp_path):
    assert read(tmp_path, "text\nfine; really\nbad\n") == (("text",), [["fine; really"], ["bad"]])


def test_a_title_is_found_above_a_column_that_is_mostly_empty(tmp_path):
    assert read(tmp_path, "Report\nday,note\nMon,\nTue,\n")[0] == ("day", "note")


def test_a_legacy_encoding_is_found_far_down_the_file(tmp_path):
    content = "id,text\n" + "1,plain words\n" * 50_000 + "2,Привет мир как дела\n"
    assert read(tmp_path, content.encode("cp1251"))[1][-1] == ["2", "Привет мир как дела"]


def test_a_stated_encoding_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(Malformed, match="not utf-8 text"):
        read(tmp_path, CLEAN.encode("cp1252"), encoding="utf-8")


def test_an_open_quote_does_not_swallow_the_rest_silently(tmp_path):
    with pytest.raises(Malformed, match="inside a quoted cell"):
        read(tmp_path, 'id,text\n1,"open\n2,next\n')


def test_an_index_column_without_a_name_is_part_of_the_header(tmp_path):
    assert read(tmp_path, ",text\na,x\nb,y\n") == (("", "text"), [["a", "x"], ["b", "y"]])


CELLS = st.text('ab1 ,;|\t"\n', max_size=8)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(cells, separator):
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows([HEADER, *rows])
    text.seek(0)
    table = Table(text)
    assert (table.header, list(table)) == (HEADER, rows)
