"""A server gives what the embedded engine gives, whatever its zone and the job's, or refuses."""

from datetime import date
from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.parameters import query_parameters
from lastgood.config.clickhouse import Database
from lastgood.jobs.report.export import export
from tests.support.clickhouse_server import ClickHouseServer

NEW_YORK = "America/New_York"
# A row each half hour from 12 March to 7 April 2027, over the clock changes of the three zones below.
SETUP = """
CREATE TABLE t (
    n UInt32, day Date, ts DateTime, utc DateTime('UTC'), fine DateTime64(3), maybe Nullable(DateTime),
    many Array(DateTime), copy DateTime MATERIALIZED ts, own_day Date ALIAS toDate(ts)
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(ts) ORDER BY (day, ts)
SETTINGS index_granularity = 8;
INSERT INTO t WITH 1804809600 + 1800 * number AS s
SELECT number, toDate(s, 'UTC'), s, s, s, s, [s] FROM numbers(1300);
CREATE TABLE latest (one SimpleAggregateFunction(max, DateTime), state AggregateFunction(max, DateTime))
ENGINE = AggregatingMergeTree ORDER BY ();
INSERT INTO latest SELECT max(ts), maxState(ts) FROM t;
CREATE VIEW plain AS SELECT n, ts FROM t;
CREATE VIEW daily AS SELECT toDate(ts) AS day, sum(n) AS total FROM plain GROUP BY day;
CREATE VIEW of_day AS SELECT sum(n) AS total FROM t WHERE toDate(ts) = {which:Date};
CREATE VIEW since AS SELECT sum(n) AS total FROM t WHERE ts >= {moment:DateTime};
"""
IN_DAY = "{0} >= {{start:DateTime}} AND {0} < {{end:DateTime}}".format
ON_ANY_ACCOUNT = [
    *(f"SELECT count(), sum(n), min({c}) FROM t WHERE {IN_DAY(c)}" for c in ("day", "ts", "utc", "fine")),
    *(
        f"SELECT count(), sum(n), max({c}) FROM t WHERE toDate({c}) = {{date:Date}}"
        for c in ("ts", "utc", "fine", "maybe", "copy", "many[1]")
    ),
    "SELECT sum(n) FROM t WHERE ts >= {date:Date} AND fine < {date:Date} + 1",
    "SELECT sum(n) FROM t WHERE own_day = {date:Date}",
    "SELECT sum(n) FROM t WHERE ts BETWEEN '2027-03-14 00:00:00' AND '2027-03-28 12:00:00'",
    "SELECT toStartOfDay(ts) AS d, count(), toString(max(fine)) FROM t GROUP BY d ORDER BY d",
    "SELECT toHour(x.ts), x.ts + INTERVAL 1 DAY FROM default.t AS x FINAL WHERE n % 50 = 0 ORDER BY n",
    "SELECT * FROM t WHERE toDate(ts) = {date:Date} ORDER BY n",
    "SELECT ts, many, (n, maybe), toDate({start:DateTime}) FROM t WHERE n < 3 ORDER BY n",
    "WITH t AS (SELECT toDate(ts) AS d FROM default.t) SELECT d, count() FROM t GROUP BY d ORDER BY d",
    "SELECT count() FROM t AS a, t AS b WHERE a.n = b.n + 9 AND toDate(a.ts) = toDate(b.fine)",
    "SELECT (SELECT sum(n) FROM t WHERE toDate(ts) = {date:Date}) AS a, 1 IN (SELECT toHour(ts) FROM t) AS b",
    "SELECT arrayMap(one -> toHour(one), many) AS h FROM t WHERE n < 3 ORDER BY n",
    "SELECT formatRowNoNewline('JSONEachRow', *) AS row FROM (SELECT ts FROM t WHERE n = 1)",
    "SELECT sum(n) FROM t PREWHERE toDate(ts, 'Asia/Tokyo') = {date:Date}",
    "SELECT sum(n) FROM plain WHERE toDate(ts) = {date:Date}",
    "SELECT toHour(max(one)) AS a, toHour(maxMerge(state)) AS b FROM latest",
    "SELECT (toIPv6('::1'), ts) AS pair FROM t WHERE n = 1",
    "SELECT * FROM daily ORDER BY day",
]
NEED_THE_SESSIONS_ZONE = [
    "SELECT * FROM since(moment = '2027-03-14 00:00:00')",
    "SELECT sum(n) FROM t WHERE ts >= toDateTime('2027-03-14 00:00:00')",
    "SELECT sum(n) FROM t WHERE utc >= toStartOfDay({date:Date})",
    "SELECT toDate(toUnixTimestamp(ts)) AS d, count() FROM t GROUP BY d ORDER BY d",
    "SELECT dateDiff('hour', {date:Date}, {date:Date} + 1) AS hours",
    "SELECT toHour(toDateTime(n * 1800)) AS h FROM t WHERE n < 3 ORDER BY n",
]


@pytest.fixture(scope="module")
def servers():
    with ClickHouseServer(SETUP) as utc, ClickHouseServer(SETUP, "Asia/Kolkata") as kolkata:
        yield {"UTC": utc, "Asia/Kolkata": kolkata}


@pytest.mark.parametrize(
    ("there", "here", "day"),
    [
        ("UTC", NEW_YORK, date(2027, 3, 14)),
        pytest.param("UTC", "Australia/Lord_Howe", date(2027, 4, 4), marks=pytest.mark.slow),
        pytest.param("Asia/Kolkata", "Europe/Warsaw", date(2027, 3, 28), marks=pytest.mark.slow),
        pytest.param("Asia/Kolkata", "UTC", date(2027, 3, 31), marks=pytest.mark.slow),
    ],
)
def test_a_server_gives_the_embedded_engines_report(servers, connect, tmp_path, there, here, day):
    (tmp_path / "setup.sql").write_text(SETUP)
    parameters = query_parameters(day, ZoneInfo(here))

    def report(clickhouse, sql):
        export(clickhouse, sql, parameters, tmp_path / "out.csv")
        return repr(clickhouse.query(sql, parameters)), (tmp_path / "out.csv").read_text()

    embedded = connect(Database(setup="setup.sql"), zone=here)
    free = connect(servers[there].settings(), zone=here)
    locked = connect(servers[there].settings("readonly1"), zone=here)
    for sql in ON_ANY_ACCOUNT:
        assert report(embedded, sql) == report(free, sql) == report(locked, sql), sql
    for sql in NEED_THE_SESSIONS_ZONE:
        assert report(embedded, sql) == report(free, sql), sql
        with pytest.raises(QueryError, match=f"its own zone, .*{there}.*job's, {here}.*readonly = 2"):
            locked.describe(sql, parameters)


@pytest.mark.parametrize("account", ["reporter", "readonly1"])
def test_the_day_of_a_clock_change_has_its_23_hours_and_uses_the_index(servers, connect, account):
    clickhouse = connect(servers["UTC"].settings(account), zone=NEW_YORK)
    day = query_parameters(date(2027, 3, 14), ZoneInfo(NEW_YORK))
    sql = "SELECT count(), min(ts) FROM t WHERE toDate(ts) = {date:Date}"
    ((rows, first),) = clickhouse.query(sql, day).rows
    assert (rows, str(first)) == (46, "2027-03-14 00:00:00-05:00")
    assert clickhouse.query(f"SELECT DISTINCT day FROM t WHERE {IN_DAY('day')}", day).rows == [(day["date"],)]
    if account == "reporter":
        assert clickhouse.query(f"{sql} SETTINGS max_rows_to_read = 300", day).rows[0][0] == 46


@pytest.mark.parametrize("settings", ["limit = 1", "max_result_rows = 1", "session_timezone = 'Asia/Tokyo'"])
def test_a_querys_settings_do_not_reach_its_analysis(servers, connect, settings):
    sql = f"SELECT count() FROM t WHERE toDate(ts) = '2027-03-14' SETTINGS {settings}"
    assert connect(servers["UTC"].settings(), zone=NEW_YORK).query(sql).rows == [(46,)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT count() FROM t PREWHERE toDate(ts) = '2027-03-14'", r"toDate\(ts\)"),
        ("SELECT toHour(ts) FROM merge('^t$')", r"toHour\(ts\)"),
        ("SELECT *, toHour(copy) FROM t", r"toHour\(copy\)"),
        ("SELECT * FROM of_day(which = '2027-03-14')", "the view default.of_day"),
    ],
)
def test_what_cannot_be_moved_is_refused_with_the_fix(servers, connect, sql, cause):
    with pytest.raises(QueryError, match=f"{cause} in its own zone.*toDate\\(time, '{NEW_YORK}'\\)"):
        connect(servers["UTC"].settings(), zone=NEW_YORK).describe(sql)
    assert connect(servers["UTC"].settings("readonly1"), zone="UTC").query(sql).rows
