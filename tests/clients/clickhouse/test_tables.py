"""Files as people save them give the same table, or a message that names the cause."""

import gzip
from datetime import date, datetime

import pytest

from lastgood.clients.clickhouse import sheets
from lastgood.clients.clickhouse.errors import QueryError
from lastgood.config.clickhouse import Database
from lastgood.resilience.errors.verdict import Failure

ROWS = [(date(2027, 3, 1), "Café, Paris", "00123", 1250.5), (date(2027, 3, 14), "Zürich", "8001", -7.25)]
CLEAN = 'day,shop,zip,amount\n2027-03-01,"Café, Paris",00123,1250.5\n2027-03-14,Zürich,8001,-7.25\n'
GERMAN = "day;shop;zip;amount\n01.03.2027;Café, Paris;00123;1.250,50\n14.03.2027;Zürich;8001;-7,25\n"
SAVED = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "title and empty rows": f"Sales in March\n\n{CLEAN},,,\n\n".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "German": GERMAN.encode(),
    "tabs": GERMAN.replace(";", "\t").encode(),
    "American accounts": CLEAN.replace("2027-03-01", "3/1/2027")
    .replace("2027-03-14", "3/14/2027")
    .replace("1250.5", '"1,250.50"')
    .replace("-7.25", "(7.25)")
    .encode(),
    "named months": CLEAN.replace("2027-03-01", "1 Mar 2027")
    .replace("2027-03-14", '"March 14, 2027"')
    .encode(),
}


@pytest.fixture
def table(connect, tmp_path):
    def table(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return connect(Database(tables={"t": name}))

    return table


@pytest.fixture(params=["rewritten", "read where it lies"])
def any_size(request, monkeypatch):
    if request.param != "rewritten":
        monkeypatch.setattr(sheets, "DIRECT_FROM", 0)


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_file_reads_the_same_however_it_was_saved(table, any_size, way):
    assert table(SAVED[way]).query("SELECT day, shop, zip, amount FROM t").rows == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("2027-03-01,5\n2027-03-02,6\n", "no header"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("shop,amount\na,1\nb,2\nc,1,250\nd,4\n", "more cells"),
        ("shop,amount\na,1\nb,2\nTotal,3\n", "row of totals"),
        ("shop,amount\na,10\nb,20\nTotal sales,30\n", "row of totals"),
        ("shop,amount\na,10\nb,20\n,30\n", "row of totals"),
        ("shop;amount\na;1.000,5\nb;(20)\nRazem;980,50\n", "row of totals"),
        ("shop,n,mean\na,1,2\nb,2,2\nc,3,4\nd,4,4\nAll shops,10,3\n", "row of totals"),
        ("area,a,b,c\nx,1,20,3\ny,2,30,4\nPoland,3,50,7\n", "may have a last row of totals"),
        ("year,area,a,b\n2027,x,1,20\n2027,y,2,30\n2027,z,4,1\n2027,Poland,7,51\n", "2 of its figures"),
        pytest.param("area,a,b\n" + "x,1,2\n" * 2500 + "Poland,2500,5000\n", "2 of its figures", id="long"),
        ("shop,n,mean\na,10,1\nb,20,3\nTotal,30,2\n", "row of totals"),
        ("shop,city,mean\na,x,1\nb,y,3\nTotal,,2\n", "row of totals"),
        ("shop,n\na,1\nb,2\nSubtotal,3\nc,4\nTotal,7\n", "row of totals"),
        ("shop,mean\na,1\nb,3\nGrand total,2\n", "row of totals"),
        ("shop,mass,price\n,kg,EUR\na,1,2\nb,2,3\n", "below the header is not data"),
        ('shop,amount\na,1\n"b,2\n', "quoted cell"),
    ],
)
def test_a_file_that_would_give_wrong_figures_is_refused(table, any_size, text, cause):
    with pytest.raises(Failure, match=rf"(?s)t\.csv.*{cause}") as caught:
        table(text).query("SELECT count() FROM t")
    assert caught.value.verdict.reason == "bad_data"


def test_total_can_be_a_label(table):
    assert table("brand,litres\nTotal,1\nShell,2\nTotal,3\n").query("SELECT sum(litres) FROM t").rows == [
        (6,)
    ]


@pytest.mark.parametrize(("cell", "doubt"), [("01/02/2027", "day or the month"), ("1.250", "decimal mark")])
def test_an_ambiguous_column_stops_only_the_queries_that_use_it(table, cell, doubt):
    clickhouse = table(f"n;odd\n1;{cell}\n2;{cell}\n")
    assert clickhouse.query("SELECT sum(n) FROM t").rows == [(3,)]
    with pytest.raises(Failure, match=f"'odd', '{cell}' could have .*{doubt}") as caught:
        clickhouse.query("SELECT max(odd) FROM t")
    assert not isinstance(caught.value, QueryError)


def test_types_are_judged_from_every_row(table):
    clickhouse = table("n,late,dirty\n" + "1,,1\n" * 30_000 + "0.5,7,about 3\nN/A,8,1\n")
    assert clickhouse.query("SELECT sum(n), count(n), sum(late) FROM t").rows == [(30_000.5, 30_001, 15)]
    with pytest.raises(QueryError, match="'dirty' is text, because its file has the cell 'about 3'"):
        clickhouse.query("SELECT sum(dirty) FROM t")
    with pytest.raises(QueryError):  # the query's fault, though it shows while the file is read
        clickhouse.query("SELECT count() FROM t WHERE toInt32(dirty) > 0")


def test_an_impossible_date_is_not_rolled_over(table):
    assert table("day,n\n2027-02-28,1\n2027-02-31,2\n").query("SELECT max(day) FROM t").rows == [
        ("2027-02-31",)
    ]


def test_times_with_no_zone_are_the_jobs(table):
    clickhouse = table("at,n\n2027-03-01 00:30:00,1\n2027-02-28T23:30:00Z,2\n2027-03-01,3\n")
    assert clickhouse.query("SELECT formatDateTime(at, '%R') FROM t").rows == [
        ("00:30",),
        ("00:30",),
        ("00:00",),
    ]


def test_a_header_alone_is_a_table_with_no_rows(table):
    sql = "SELECT shop, sum(amount) FROM t WHERE day = today() GROUP BY shop"
    assert table("day,shop,amount\n").query(sql).rows == []


def test_any_name_can_be_a_column_or_a_file(table):
    clickhouse = table("c1,v0,a`b,`q`\n1,2,3,4\n", "it's [a] {b}*.csv")
    result = clickhouse.query("SELECT * FROM t")
    assert (result.columns, result.rows) == (("c1", "v0", "a`b", "`q`"), [(1, 2, 3, 4)])
    assert [one.name for one in clickhouse.schema()] == ["t"]


def test_a_pattern_joins_files_by_their_column_names(connect, tmp_path):
    (tmp_path / "1.csv").write_text("shop,n\na,1\n")
    (tmp_path / "2.csv.gz").write_bytes(gzip.compress(b"N;Shop\n2;b\n"))
    assert connect(Database(tables={"t": "*.csv*"})).query("SELECT * FROM t").rows == [("a", 1), ("b", 2)]


def test_json_lines_and_parquet(table, connect, tmp_path):
    lines = "\ufeff" + '{"n": 1}\r\n' * 30_000 + '\r\n{"n": 0.5, "late": "x"}'
    clickhouse = table(lines, "t.jsonl")
    assert clickhouse.query("SELECT sum(n), max(late) FROM t").rows == [(30_000.5, "x")]
    for part in "ab":
        clickhouse.native.command(f"INSERT INTO FUNCTION file('{tmp_path}/{part}.parquet') SELECT n FROM t")
    assert connect(Database(tables={"p": "*.parquet"})).query("SELECT sum(n) FROM p").rows == [(60_001,)]


@pytest.mark.parametrize(
    ("name", "content"), [("t.parquet", "PAR1 cut"), ("t.jsonl", '{"n": 1}\n{"n": '), ("t.xlsx", "")]
)
def test_a_broken_file_is_named(table, name, content):
    with pytest.raises(Failure, match=name) as caught:
        table(content, name).query("SELECT * FROM t")
    assert caught.value.verdict.kind == "fatal" and not isinstance(caught.value, QueryError)


def test_a_missing_file_may_yet_arrive(connect):
    with pytest.raises(Failure, match=r"no file .*late\.csv") as caught:
        connect(Database(tables={"t": "late.csv"})).query("SELECT 1")
    assert caught.value.verdict.kind == "transient"


def test_the_working_folder_has_no_say_in_the_tables(connect, tmp_path, monkeypatch):
    (folder := tmp_path / "odd {a,b}*").mkdir()
    monkeypatch.chdir(folder)
    for file in (tmp_path / "t.csv", folder / "private.csv"):
        file.write_text("shop,n\na,1\n")
    (tmp_path / "setup.sql").write_text("CREATE TABLE u ENGINE = Memory AS SELECT * FROM file('t.csv')")
    clickhouse = connect(Database(tables={"t": "t.csv"}, setup="setup.sql"))
    assert clickhouse.query("SELECT t.n + u.n FROM t, u").rows == [(2,)]
    with pytest.raises(QueryError):
        clickhouse.query("SELECT * FROM `private.csv`")


@pytest.mark.parametrize(
    "last", ["Total Energies,25,3", "Total Energies,30,7", ",25,7", "c,30,3", "All,0,0", "Total,25,7"]
)
def test_a_last_row_that_only_resembles_totals_is_data(table, any_size, last):
    assert table(f"firm,sold,n\na,10,1\nb,20,2\n{last}\n").query("SELECT count() FROM t").rows == [(3,)]


@pytest.mark.parametrize(
    ("first", "second"), [("1250", "1,250"), ("2.5", "1.250"), ('"1,250"', "2,5"), ('"1,250.5"', "1,250")]
)
def test_a_file_does_not_settle_the_marks_of_one_with_another_separator(connect, tmp_path, first, second):
    (tmp_path / "1.csv").write_text(f"shop,amount,price\na,{first},0.5\n")
    (tmp_path / "2.csv").write_text(f"shop;amount;price\nc;{second};1.25\n")
    clickhouse = connect(Database(tables={"t": "*.csv"}))
    assert clickhouse.query("SELECT sum(price) FROM t").rows == [(1.75,)]
    with pytest.raises(Failure, match=r"'1.250' could have a decimal mark"):
        clickhouse.query("SELECT sum(amount) FROM t")


def test_a_first_file_with_no_rows_does_not_blank_the_others(connect, tmp_path):
    (tmp_path / "1.csv").write_text("shop,n\n")
    (tmp_path / "2.csv").write_text("n,shop\n2,b\n")
    assert connect(Database(tables={"t": "*.csv"})).query("SELECT * FROM t").rows == [("b", 2)]


def test_identifiers_stay_as_written_and_numbers_stay_numbers(table):
    clickhouse = table(
        "phone,spaced,code,price,small,large,delta,gain\n"
        "+48123456789,+48 123 456 789,12E3,1.10,1e-05,1.0E10,+123456789,+5\n"
        "600100200,+48 600 100 200,1200,2,2.5E-3,1e21,-4,+1.5\n"
    )
    assert clickhouse.query("SELECT * FROM t").rows == [
        ("+48123456789", "+48 123 456 789", "12E3", 1.1, 1e-05, 1e10, 123456789, 5),
        ("600100200", "+48 600 100 200", "1200", 2, 0.0025, 1e21, -4, 1.5),
    ]


def test_an_empty_column_is_text_or_null_as_each_query_needs(table):
    clickhouse = table("n,refund,error,paid on\n1,,,\n2,,,\n")
    sql = "SELECT sum(n), sum(refund), max(toDate(`paid on`)) FROM t WHERE error = ''"
    assert clickhouse.query(sql).rows == [(3, None, None)]
    assert clickhouse.query("SELECT count() FROM t WHERE `paid on` < today()").rows == [(0,)]
    assert clickhouse.query("SELECT count() FROM t WHERE refund != 'full'").rows == [(2,)]


def test_an_empty_column_has_no_values_to_count(table):
    clickhouse = table("n,refund,error,paid on\n1,,,\n2,,,\n")
    sql = "SELECT count(), COUNT(refund), count(DISTINCT t.`paid on`), countIf(error = '') FROM t"
    assert clickhouse.query(sql).rows == [(2, 0, 0, 2)]
    sql = "SELECT count(back), sum(other) FROM (SELECT refund AS back, error AS other FROM t)"
    assert clickhouse.query(sql).rows == [(0, None)]
    assert clickhouse.query("SELECT count() FROM t WHERE refund IS NULL").rows == [(2,)]
    assert clickhouse.query("SELECT count() FROM t WHERE error IS NOT NULL AND empty(error)").rows == [(2,)]


def test_a_list_among_whole_numbers_is_no_decimal(table, any_size):
    clickhouse = table('floors,price,large\n1,"0,5",7\n"2,4","1,5","1.000,5"\n')
    assert clickhouse.query("SELECT * FROM t").rows == [("1", 0.5, 7), ("2,4", 1.5, 1000.5)]
    with pytest.raises(QueryError, match="'2,4', which could be a list: write numbers as"):
        clickhouse.query("SELECT sum(floors) FROM t")
    assert table("n;floors\n1;1\n2;2,4\n").query("SELECT sum(floors) FROM t").rows == [(3.4,)]


def test_a_query_may_spell_a_header_in_another_letter_case(table, tmp_path):
    clickhouse = table("SHOP,Sold On,Amount,Refund\na,2027-03-01,5,\n")
    sql = "SELECT shop, max(t.`sold on`) > '2027-01-01' AS late, sum(amount) AS amount, sum(refund) AS back"
    result = clickhouse.query(f"{sql} FROM t GROUP BY shop")
    assert (result.columns[0], result.rows) == ("shop", [("a", 1, 5, None)])
    assert clickhouse.query("SELECT * FROM t").columns == ("SHOP", "Sold On", "Amount", "Refund")
    with pytest.raises(QueryError, match="`ab`"):
        table("Ab,AB\n1,2\n").query("SELECT ab FROM t")


def test_so_may_the_setup_script(connect, tmp_path):
    (tmp_path / "t.csv").write_text("SHOP,Amount\na,5\n")
    (tmp_path / "setup.sql").write_text(
        "CREATE VIEW one AS SELECT 1; CREATE VIEW v AS SELECT shop, amount FROM t"
    )
    clickhouse = connect(Database(tables={"t": "t.csv"}, setup="setup.sql"))
    assert clickhouse.query("SELECT * FROM v").rows == [("a", 5)]


def test_a_json_field_that_is_always_null_can_be_summed(table):
    clickhouse = table('{"shop": "a", "refund": null}\n', "t.jsonl")
    assert clickhouse.query("SELECT shop, sum(refund) FROM t GROUP BY shop").rows == [("a", None)]


def test_a_setup_script_is_told_why_an_empty_column_is_text(connect, tmp_path):
    (tmp_path / "t.csv").write_text("shop,refund\na,\n")
    (tmp_path / "setup.sql").write_text("CREATE VIEW v AS SELECT sum(refund) FROM t")
    with pytest.raises(Failure, match="'refund' is text, because its file has no value"):
        connect(Database(tables={"t": "t.csv"}, setup="setup.sql")).query("SELECT 1")


def test_parquet_times_are_in_the_jobs_zone(connect, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    clock = datetime.fromisoformat("2026-10-25T00:30")
    instant = datetime.fromisoformat("2026-10-24T22:30Z")
    columns = {"bare": [clock, None], "zoned": [instant, None], "both": [{"a": [clock], "b": instant}] * 2}
    parquet.write_table(arrow.table(columns), tmp_path / "1.parquet")
    clickhouse = connect(Database(tables={"t": "*.parquet"}))
    sql = "SELECT bare, zoned, both.a[1], both.b FROM t WHERE toDate(zoned) = '2026-10-25'"
    assert clickhouse.query(sql).rows == [(instant,) * 4]
    assert clickhouse.query("SELECT count(bare), count() FROM t").rows == [(1, 2)]
    parquet.write_table(arrow.table({"bare": [instant]}), tmp_path / "2.parquet")
    with pytest.raises(Failure, match="'bare' have a zone in some files and none in others"):
        connect(Database(tables={"t": "*.parquet"})).query("SELECT 1")
