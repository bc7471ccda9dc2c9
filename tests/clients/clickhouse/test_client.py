"""What holds on a server, on a read-only account and on the embedded engine alike."""

import os
import re
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.clickhouse.client import Column
from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.parameters import query_parameters
from lastgood.config.clickhouse import Database
from lastgood.jobs.report.export import export
from lastgood.jobs.report.figures import text_of
from lastgood.resilience.errors.verdict import Fatal

WARSAW = ZoneInfo("Europe/Warsaw")


@pytest.fixture(params=["embedded", "server", "read-only account"])
def clickhouse(request, connect, tmp_path, setup_script):
    if request.param == "embedded":
        (tmp_path / "setup.sql").write_text(setup_script)
        return connect(Database(setup="setup.sql", max_rows=100))
    account = "readonly1" if request.param == "read-only account" else "reporter"
    return connect(request.getfixturevalue("server").settings(account, max_rows=100))


def test_a_day_is_bound_in_the_jobs_zone_also_when_the_clocks_change(clickhouse):
    sql = """SELECT count(), min(at), {date:Date} FROM events
        WHERE at >= {start:DateTime} AND at < {end:DateTime64(3)}"""
    result = clickhouse.query(sql, query_parameters(date(2027, 3, 28), WARSAW))
    assert result.rows == [(23, datetime(2027, 3, 27, 23, tzinfo=UTC), date(2027, 3, 28))]
    assert result.rows[0][1].hour == 0  # in the job's zone, though its column has another


def test_text_is_neither_placeholder_nor_sql(clickhouse):
    day = query_parameters(date(2027, 3, 28), WARSAW)
    assert clickhouse.query("SELECT '5%s {date:Date}', 7 % 4; -- done", day).rows == [("5%s {date:Date}", 3)]
    text = "'; DROP TABLE events; --\n\\ é" + "x" * 5000
    assert clickhouse.query("SELECT {text:String} AS t FORMAT Pretty", {"text": text}).rows == [(text,)]


def test_an_empty_result_keeps_its_columns(clickhouse):
    result = clickhouse.query("SELECT name, 1 AS n FROM events WHERE name = 'none'")
    assert (result.columns, result.types, result.rows) == (("name", "n"), ("String", "UInt8"), [])


def test_nothing_but_one_select_runs(clickhouse, tmp_path):
    for sql in (
        "DROP TABLE events",
        "SELECT 1; DROP TABLE events; SELECT 1",
        "WITH 'x' AS x INSERT INTO events (name) SELECT x",
        f"SELECT 1 INTO OUTFILE '{tmp_path}/out'",
        "SET readonly = 0",
        "§",
        "-- nothing",
    ):
        with pytest.raises(QueryError):
            clickhouse.query(sql)
    assert clickhouse.query("SELECT count(), getSetting('readonly') > 0 FROM events").rows == [(96, 1)]
    assert not (tmp_path / "out").exists()


def test_too_many_rows_is_an_error_also_in_a_union(clickhouse):
    assert len(clickhouse.query("SELECT * FROM numbers(100)").rows) == 100
    with pytest.raises(QueryError, match="more than 100 rows") as caught:
        clickhouse.query("SELECT name FROM events UNION ALL SELECT name FROM events")
    assert caught.value.verdict.reason == "too_costly"


def test_a_fault_in_the_sql_has_its_code_and_is_not_retried(clickhouse, waits):
    for sql, code in (
        ("SELEC 1", 62),
        ("SELECT nam FROM events", 47),
        ("SELECT toInt8(name) FROM events", 6),
    ):
        with pytest.raises(QueryError) as caught:
            clickhouse.query(sql)
        assert (caught.value.code, caught.value.verdict.kind) == (code, "fatal")
        assert "formatQuery" not in str(caught.value) and "version" not in str(caught.value)
    assert waits == []


def test_the_schema_has_its_comments(clickhouse):
    (table,) = clickhouse.schema()
    assert (clickhouse.database, table.name, table.comment) == ("default", "events", "All; of them")
    assert table.columns[0] == Column("at", "DateTime('UTC')", "when")
    assert clickhouse.describe("SELECT count() AS n FROM events") == [Column("n", "UInt64")]


def test_a_stream_has_no_row_limit_and_adds_to_the_file(clickhouse, tmp_path):
    file = tmp_path / "it's.csv"
    file.write_text("n\n")
    clickhouse.stream("SELECT * FROM numbers({n:UInt32}) UNION ALL SELECT 0", {"n": 500}, file)
    assert len(file.read_text().split()) == 502 and file.read_text().startswith("n\n")


@pytest.mark.parametrize(("count", "rows"), [(3, '"a\n\n""",3\n'), (0, "")])
def test_totals_are_no_row_of_a_stream(clickhouse, tmp_path, count, rows):
    sql = f"SELECT 'a\\n\\n\"' AS k, count() AS n FROM numbers({count}) GROUP BY k, number > 9 WITH TOTALS"
    export(clickhouse, sql, {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == f"k,n\n{rows}"


def test_a_stray_byte_costs_one_character(clickhouse, tmp_path):
    sql = "SELECT substring('Kraków', 1, 5) AS s, [s] AS a, map(s, s) AS m"
    cut = "Krak\ufffd"
    assert clickhouse.query(sql).rows == [(cut, [cut], {cut: cut})]
    export(clickhouse, sql, {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().count(cut) == 4


def test_a_float32_has_the_fewest_digits_that_are_exact(clickhouse):
    sql = "SELECT toFloat32(12345678), toFloat32(123456.78), toFloat32(0.1) AS f, [(f, 0.123456789012)]"
    assert clickhouse.query(sql).rows == [(12345678, 123456.78, 0.1, [(0.1, 0.123456789012)])]


def test_a_nested_time_is_in_the_zone_of_a_plain_one(clickhouse):
    sql = "SELECT toDateTime(0) AS t, [t], (t, toDateTime(0, 'UTC')), map('k', toDateTime64(0, 3, 'Japan'))"
    ((plain, array, pair, mapping),) = clickhouse.query(sql).rows
    assert [one.hour for one in (*array, *pair, mapping["k"])] == [plain.hour, plain.hour, 0, 9]


def test_a_stored_time_is_shown_in_the_jobs_zone_unless_the_query_asks_for_another(clickhouse, tmp_path):
    sql = """SELECT at, [at], toDateTime(at, 'Japan') FROM events
        WHERE at = toDateTime('2027-03-27 00:00:00', 'UTC')"""
    ((stored, (nested,), asked),) = clickhouse.query(sql).rows
    assert (stored.hour, nested.hour, asked.hour) == (1, 1, 9)
    export(clickhouse, sql, {}, tmp_path / "out.csv")
    assert re.findall(r" (\d\d):00:00", (tmp_path / "out.csv").read_text()) == ["01", "01", "09"]


@pytest.mark.parametrize("where", ["embedded", "reporter", "readonly2"])
def test_a_settings_clause_works(connect, request, tmp_path, where):
    settings = Database() if where == "embedded" else request.getfixturevalue("server").settings(where)
    clickhouse, file = connect(settings), tmp_path / "out.csv"
    sql = "SELECT b FROM (SELECT 1 a) x LEFT JOIN (SELECT 2 b) y ON a = b SETTINGS join_use_nulls = 1"
    assert clickhouse.query(sql).rows == [(None,)]
    export(clickhouse, sql, {}, file)
    assert file.read_text() == 'b\n""\n'
    sql = """SELECT number AS n, toDecimal32(n, 2) AS d FROM numbers(3) SETTINGS offset = 2
        FORMAT CSV SETTINGS format_csv_delimiter = ';', output_format_decimal_trailing_zeros = 1"""
    export(clickhouse, sql, {}, file)
    assert file.read_text() == "n;d\n2;2.00\n"
    with pytest.raises(QueryError) as caught:
        export(clickhouse, "SELECT * FROM numbers(9) SETTINGS max_result_rows = 5", {}, file)
    assert caught.value.code == 396


def test_a_value_that_python_would_print_otherwise_is_the_engines_text(clickhouse):
    values = [
        "toIPv6('::ffff:1.2.3.4')",
        "toLowCardinality(toNullable(toIPv6('::1.2.3.4')))",
        "toIPv4('1.2.3.4')",
        "CAST('-100:02:03' AS Time)",
        "CAST('10:02:03.123456789' AS Time64(9))",
        "CAST(toFloat32(0.1) AS Dynamic)",
        "CAST(toDateTime64(1.5, 9, 'UTC') AS Variant(DateTime64(9, 'UTC'), String))",
        "map([1], 2)",
    ]
    (row,) = clickhouse.query(f"SELECT {', '.join(values)}").rows
    (texts,) = clickhouse.query(f"SELECT {', '.join(f'toString({value})' for value in values)}").rows
    assert tuple(map(str, row)) == texts
    sql = """SELECT [toIPv6('::ffff:1.2.3.4'), NULL], [toFixedString('PL', 2)], CAST(NULL AS Nullable(IPv6)),
        '{"a": {"b": 9007199254740993}, "c": 0.5}'::JSON, number FROM numbers(2) ORDER BY number DESC"""
    same = (["::ffff:1.2.3.4", None], ["PL"], None, {"a": {"b": 9007199254740993}, "c": 0.5})
    assert clickhouse.query(sql).rows == [(*same, 1), (*same, 0)]


@pytest.mark.parametrize("text", ["2027-01-01 00:00:00.123456789", "1960-01-01 00:00:00.000000001"])
def test_a_time_keeps_its_nanoseconds(clickhouse, text):
    sql = "SELECT toDateTime64({text:String}, 9, 'Asia/Tokyo') AS at, [at, NULL]"
    ((time, (nested, nothing)),) = clickhouse.query(sql, {"text": text}).rows
    assert (text_of(time), text_of(nested), nothing) == (text, text, None)
    assert str(time) == f"{text.replace(' ', 'T')}+09:00"


def test_the_embedded_engine_is_in_the_jobs_zone_and_keeps_the_scripts_use_and_set(connect, tmp_path):
    (tmp_path / "setup.sql").write_text(
        "\ufeffCREATE DATABASE shop;\r\nUSE shop;\r\nSET join_use_nulls = 1;\r\n"
    )
    clickhouse = connect(Database(setup="setup.sql"))
    assert clickhouse.query("SELECT timezone(), getSetting('join_use_nulls')").rows == [
        ("Europe/Warsaw", True)
    ]
    assert clickhouse.database == "shop"


def test_two_embedded_databases_do_not_share_tables(connect, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.sql").write_text(f"CREATE VIEW t AS SELECT '{name}'")
    first, second = connect(Database(setup="a.sql")), connect(Database(setup="b.sql"))
    assert [one.query("SELECT * FROM t").rows[0][0] for one in (first, second, first)] == ["a", "b", "a"]


def test_a_broken_setup_script_is_no_fault_of_the_query(connect, tmp_path):
    (tmp_path / "setup.sql").write_text("CREATE TABEL t")
    with pytest.raises(Fatal, match=r"setup\.sql failed.*Syntax error") as caught:
        connect(Database(setup="setup.sql")).query("SELECT 1")
    assert not isinstance(caught.value, QueryError)


def test_a_python_job_can_write_through_the_native_client(connect):
    clickhouse = connect(Database())
    clickhouse.native.command("CREATE TABLE t ENGINE = Memory AS SELECT 7 AS n")
    assert clickhouse.query("SELECT n FROM t").result_rows == [(7,)]


@pytest.mark.skipif(
    "LASTGOOD_TEST_CLICKHOUSE_URL" not in os.environ, reason="set LASTGOOD_TEST_CLICKHOUSE_URL"
)
def test_your_own_server(connect, tmp_path):
    """It reads only numbers(), so any account will do."""
    clickhouse = connect(Database(url=os.environ["LASTGOOD_TEST_CLICKHOUSE_URL"]))
    day = query_parameters(date(2027, 3, 28), WARSAW)
    assert clickhouse.query("SELECT {end:DateTime} - {start:DateTime}", day).rows == [(23 * 3600,)]
    assert isinstance(clickhouse.schema(), list)
    with pytest.raises(QueryError) as caught:
        clickhouse.query("SELECT no_such_column FROM numbers(1)")
    assert caught.value.code == 47
    file = tmp_path / "out.csv"
    export(clickhouse, "SELECT number, '=1' AS cell FROM numbers(200000)", {}, file)
    assert file.read_text().splitlines()[-1] == '199999,"\'=1"'
    with pytest.raises(QueryError) as caught:  # long after the server has sent "200 OK"
        export(clickhouse, "SELECT number, throwIf(number = 3000000) AS t FROM numbers(4000000)", {}, file)
    assert caught.value.code == 395
