import socket
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from lastgood.clients.databases import statement
from lastgood.config.db import Db
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure
from lastgood.resilience.retry import Policy, Retrier
from tests.support.site import until

TABLE = "CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, 'a%'), (2, 'it''s'), (3, NULL)"
DIGITS = "(" + " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10)) + ")"
MANY = "SELECT d0.n FROM " + ", ".join(f"{DIGITS} AS d{n}" for n in range(11))
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


def only(*kinds):
    return pytest.mark.parametrize("shop", kinds, indirect=True)


def failure(call, *arguments):
    with pytest.raises(Failure) as raised:
        call(*arguments)
    return raised.value.verdict


def test_parameters_are_values_and_only_outside_text_and_comments(shop, connect):
    shop.execute(TABLE)
    sql = """SELECT n, '{s:String} 5% :x ;' AS words, {s:String} AS s, {d:Date} AS d -- {gone:Date}; 'x
        FROM t WHERE s = { s : String } OR s LIKE 'a%' AND {yes:Bool} ORDER BY n LIMIT {most:UInt8}; -- end"""
    result = connect(shop.url).query(sql, {"s": "it's", "d": "2027-03-01", "most": "5", "yes": True})
    assert result.rows == [(n, "{s:String} 5% :x ;", "it's", date(2027, 3, 1)) for n in (1, 2)]
    assert result.types == ("Int64", "String", "String", "Date")
    assert connect(shop.url).query("SELECT n FROM t WHERE s LIKE 'a%'").rows == [(1,)]


@pytest.mark.parametrize("place", ["{ids:Array(Int64)}", "({ids:Array(Int64)})"])
def test_an_array_is_a_list_for_in(shop, connect, place):
    shop.execute(TABLE)
    for ids in ([1, 3], []):
        found = connect(shop.url).query(f"SELECT n FROM t WHERE n IN {place} ORDER BY n", {"ids": ids})
        assert (found.columns, [n for (n,) in found.rows]) == (("n",), ids)


@only("sqlite")
@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT {regoin:String}", "Did you mean 'region'"),
        ("SELECT {region:Int64}", "which is no Int64"),
        ("SELECT {region:Tuple(Int8)}", "cannot be Tuple"),
        ("SELECT 'a", "not closed"),
        ("SELECT 1 AS a, 2 AS a", "Two columns are named 'a'"),
    ],
)
def test_a_mistake_is_named(shop, connect, sql, said):
    assert said in failure(connect(shop.url).query, sql, {"region": "north"}).message


def test_a_wrong_query_is_fatal_and_found_without_its_rows(shop, connect):
    shop.execute(TABLE)
    db = connect(shop.url)
    for call in (db.query, db.describe):
        verdict = failure(call, "SELECT nope FROM t")
        assert (verdict.kind, verdict.reason) == ("fatal", "sql") and "nope" in verdict.message
    assert [column.name for column in db.describe(f"{MANY} -- all")] == ["n"]


def test_nothing_but_one_select_is_sent(shop, connect, tmp_path):
    shop.execute(TABLE)
    db = connect(shop.url)
    for sql in (
        "DELETE FROM t",
        "DROP TABLE t",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT * INTO copy FROM t",
        f"SELECT * FROM t INTO OUTFILE '{tmp_path}/copy'",
        f"SELECT * FROM t /*! INTO OUTFILE '{tmp_path}/copy' */",
        f"VACUUM INTO '{tmp_path}/copy'",
        "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM t",
    ):
        assert failure(db.query, sql).kind == "fatal"
    assert len(db.query("SELECT * FROM t").rows) == 3 and not (tmp_path / "copy").exists()


def test_the_session_is_read_only_by_itself(shop, connect, tmp_path, monkeypatch):
    monkeypatch.setattr(statement, "_require_select", lambda sql, tokens: None)
    shop.execute(TABLE)
    db = connect(shop.url)
    copies = (f"VACUUM INTO '{tmp_path}/copy'", f"ATTACH '{tmp_path}/copy' AS copy")
    for sql in ("DELETE FROM t", "DROP TABLE t", "TRUNCATE t", "SELECT 1; COMMIT; DELETE FROM t", *copies):
        assert failure(db.query, sql).kind == "fatal"
    assert len(db.query("SELECT * FROM t").rows) == 3 and not (tmp_path / "copy").exists()


@only("postgresql", "mysql")
def test_a_function_cannot_write_either(shop, connect):
    body = "RETURNS int BEGIN DELETE FROM t; RETURN 1; END"
    if shop.kind == "postgresql":
        body = "RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1'"
    shop.execute(f"{TABLE}; CREATE FUNCTION purge_all() {body}")
    verdict = failure(connect(shop.url).query, "SELECT purge_all()")
    assert "read only" in verdict.message.lower().replace("-", " ")


def test_the_database_ends_a_query_that_takes_too_long(shop, connect):
    db = connect(shop.url, timeout=0.3)
    assert failure(db.query, f"SELECT sum(n) FROM ({MANY}) AS many").reason == "timeout"
    assert failure(db.stream, MANY, {}, lambda columns, rows: sum(1 for _ in rows)).reason == "timeout"


def test_rows_past_the_limit_are_an_error_and_are_not_read(shop, connect, request):
    verdict = failure(connect(shop.url, max_rows=10).query, MANY)
    assert verdict.reason == "too_costly" and "max_rows under [db.shop]" in verdict.message
    if shop.kind == "mysql":
        until(lambda: not any("d10" in str(row) for row in shop.execute("SHOW FULL PROCESSLIST")))


def test_a_stream_has_no_limit(shop, connect):
    sql = f"SELECT a.n FROM {DIGITS} AS a, {DIGITS} AS b, {DIGITS} AS c, {DIGITS} AS d"
    taken = connect(shop.url, max_rows=10).stream(sql, {}, lambda columns, rows: (columns, len(list(rows))))
    assert taken == (["n"], 10_000)


@only("postgresql")
def test_a_stream_that_loses_its_connection_starts_again(shop, connect):
    tries, retrier = [], Retrier(Policy(retries=1), sleep=lambda seconds: None)

    def take(columns, rows):
        tries.append(next(rows))
        if len(tries) == 1:
            shop.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE application_name = 'lastgood' AND datname = current_database()"
            )
        return 1 + len(list(rows))

    assert connect(shop.url, retrier=retrier).stream("SELECT generate_series(1, 6000)", {}, take) == 6000
    assert tries == [(1,), (1,)]


@only("mysql")
def test_a_servers_limits_do_not_cut_a_result(shop, connect):
    shop.execute(f"{TABLE}; SET GLOBAL sql_select_limit = 2, group_concat_max_len = 4")
    try:
        rows = connect(shop.url).query("SELECT GROUP_CONCAT(REPEAT('x', 9)) FROM t GROUP BY n").rows
    finally:
        shop.execute("SET GLOBAL sql_select_limit = DEFAULT, group_concat_max_len = DEFAULT")
    assert rows == [("x" * 9,)] * 3


@only("postgresql")
def test_postgresqls_values(shop, connect):
    sql = """SELECT sum(1::bigint), 1.50 AS d, 'NaN'::numeric AS nan, '\\x00ff'::bytea AS b, ARRAY[1, 2] AS a,
        '{"k": 1}'::jsonb AS j, interval '1 month' AS i, '10.0.0.1'::inet AS ip, true AS yes,
        'infinity'::timestamptz AS never, '2027-03-01 00:00Z'::timestamptz AS at"""
    (row,) = connect(shop.url).query(sql).rows
    assert repr(row[:5]) == repr((1, Decimal("1.50"), float("nan"), "\\x00ff", [1, 2]))
    assert row[5:] == ({"k": 1}, "1 mon", "10.0.0.1", True, "infinity", datetime(2027, 3, 1, tzinfo=UTC))


@only("sqlite")
def test_sqlites_values_and_table_functions(shop, connect):
    shop.execute("CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('late parcel')")
    db = connect(shop.url)
    result = db.query("""SELECT value, '2027-03-0' || (key * 30 + 1) AS code FROM json_each('[1, 2.5]')""")
    assert repr(result.rows) == repr([(1.0, date(2027, 3, 1)), (2.5, "2027-03-031")])
    assert db.query("SELECT body FROM notes WHERE notes MATCH 'late'").rows == [("late parcel",)]


@only("postgresql", "mysql")
def test_a_server_that_is_down_may_come_back_and_a_wrong_account_will_not(shop, connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        verdict = failure(connect(f"{shop.kind}://u:hush@127.0.0.1:{unused.getsockname()[1]}/a").ping)
    assert verdict.kind == "transient" and "hush" not in verdict.message
    assert failure(connect(shop.url.replace("@", "x:hush@")).ping).kind == "fatal"
    assert failure(connect(f"{shop.url}x").ping).kind == "fatal"


def test_a_sqlite_file_is_never_made(connect, tmp_path):
    assert failure(connect("sqlite:///gone.db").ping).reason == "missing_file"
    assert not list(tmp_path.iterdir())
    (tmp_path / "text.db").write_text("shop,amount\n" * 20)
    assert failure(connect("sqlite:///text.db").ping).kind == "fatal"


@pytest.mark.parametrize("url", ["mysql://u:hu@sh@127.0.0.1/a", "postgresql://u:hush@127.0.0.1:port/a"])
def test_a_malformed_url_is_not_quoted(connect, url):
    with pytest.raises(UsageError, match=r"db\.shop\.url") as raised:
        connect(url).ping()
    assert "sh@" not in str(raised.value)


def test_a_missing_driver_names_its_extra(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(UsageError, match=r"lastgood\[mysql\]"):
        connect("mariadb://u@127.0.0.1/a").ping()


@pytest.mark.parametrize("keys", [("oracle://a",), ("sqlite://",), ("shop.db",), ("sqlite:///a", "Warsaw")])
def test_settings_that_cannot_work_are_refused(keys):
    with pytest.raises(ValueError, match=r"url|timezone"):
        Db(*keys)
