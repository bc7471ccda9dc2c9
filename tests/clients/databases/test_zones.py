"""The job is in New York, on the day that has 23 hours. The servers are in Auckland."""

from datetime import date
from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.parameters import query_parameters
from lastgood.resilience.errors.verdict import Failure

YORK = "America/New_York"
DAY = query_parameters(date(2027, 3, 14), ZoneInfo(YORK))
IN_UTC = ("2027-03-14 04:59:59", "2027-03-14 05:00:00", "2027-03-15 03:59:59", "2027-03-15 04:00:00")
THE_DAYS = "SELECT ts FROM t WHERE ts >= {start:DateTime} AND ts < {end:DateTime} ORDER BY ts"
EXPECTED = ["2027-03-14 00:00:00-05:00", "2027-03-14 23:59:59-04:00"]
ZONELESS = {"postgresql": "timestamp", "mysql": "datetime", "sqlite": "text"}


def fill(shop, kind, values=IN_UTC):
    rows = ", ".join(f"('{value}')" for value in values)
    shop.execute(f"CREATE TABLE t (ts {kind}); INSERT INTO t VALUES {rows}")


def texts(db, sql):
    return [str(value) for (value,) in db.query(sql, DAY).rows]


def test_times_stored_in_utc_give_the_jobs_day_in_its_zone(shop, connect):
    fill(shop, ZONELESS[shop.kind])
    assert texts(connect(shop.url, YORK, timezone="UTC"), THE_DAYS) == EXPECTED


def test_times_stored_in_the_jobs_zone(shop, connect):
    fill(
        shop,
        ZONELESS[shop.kind],
        ["2027-03-13 23:59:59", *(one[:19] for one in EXPECTED), "2027-03-15 00:00:00"],
    )
    db = connect(shop.url, YORK, timezone=YORK)
    assert (
        texts(db, THE_DAYS)
        == texts(db, "SELECT ts FROM t WHERE date(ts) = {date:Date} ORDER BY 1")
        == EXPECTED
    )


def test_times_of_no_stated_zone_are_refused_unless_the_database_is_in_the_jobs(shop, connect):
    fill(shop, ZONELESS[shop.kind])
    for call in (connect(shop.url, YORK).query, connect(shop.url, YORK).describe):
        with pytest.raises(Failure, match=r"column ts .* under \[db.shop\]: timezone"):
            call(THE_DAYS, DAY)
    own = "UTC" if shop.kind == "sqlite" else "Pacific/Auckland"
    found = connect(shop.url, own).query(THE_DAYS, query_parameters(date(2027, 3, 14), ZoneInfo(own)))
    assert [str(ts)[:19] for (ts,) in found.rows] == list(IN_UTC[:2])


def test_a_date_column_between_start_and_end_gives_that_day(shop, connect):
    fill(shop, "date", ["2027-03-13", "2027-03-14", "2027-03-15"])
    assert texts(connect(shop.url, YORK, timezone="UTC"), THE_DAYS) == ["2027-03-14"]


@pytest.mark.parametrize(
    ("sql", "fix"),
    [
        ("SELECT count(*) FROM t WHERE date(ts) = {date:Date}", "Convert it first"),
        ("SELECT count(*) FROM t WHERE ts >= {date:Date}", "Convert it first"),
        ("SELECT date(max(ts)) FROM t", "Convert it first"),
        ("SELECT ts FROM t, days WHERE day = date({start:DateTime})", "{start:Date}"),
        ("SELECT ts FROM t, days WHERE day >= {start:DateTime}", "{start:Date}"),
    ],
)
def test_a_day_that_would_be_cut_in_another_zone_is_refused(shop, connect, sql, fix):
    fill(shop, ZONELESS[shop.kind])
    shop.execute("CREATE TABLE days (day date); INSERT INTO days VALUES ('2027-03-14')")
    with pytest.raises(Failure, match=fix):
        connect(shop.url, YORK, timezone="UTC").query(sql, DAY)


def test_the_conversion_that_the_refusal_shows_works(shop, connect, request):
    zone = "America/Toronto"  # New York's clocks, under a name that only this test teaches the server
    fill(shop, ZONELESS[shop.kind])
    db = connect(shop.url, zone, timezone="UTC")
    with pytest.raises(Failure) as raised:
        db.query("SELECT date(ts) FROM t")
    local = str(raised.value).partition("first: ")[2].partition(". To")[0]
    if shop.kind == "mysql":
        with pytest.raises(Failure, match="zone tables"):
            db.query(f"SELECT {local} FROM t")
        for name in (zone, "UTC"):
            request.getfixturevalue("mariadb").learn_zone(name)
    assert texts(db, f"SELECT {local} FROM t WHERE date({local}) = {{date:Date}} ORDER BY 1") == EXPECTED


@pytest.mark.parametrize("shop", ["mysql"], indirect=True)
def test_mysql_cuts_days_only_in_a_zone_that_it_knows(shop, connect, mariadb):
    fill(shop, "timestamp")
    db, sql = connect(shop.url, "America/Detroit"), "SELECT ts FROM t WHERE date(ts) = {date:Date} ORDER BY 1"
    assert texts(db, THE_DAYS) == EXPECTED
    with pytest.raises(Failure, match="zone tables"):
        db.query(sql, DAY)
    mariadb.learn_zone("America/Detroit")
    assert texts(db, sql) == texts(db, THE_DAYS) == EXPECTED


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
@pytest.mark.parametrize("spelling", ["{}T{}", "{}T{}Z", "{} {}.000+00:00"])
def test_sqlite_compares_any_spelling_of_a_time_as_a_time(shop, connect, spelling):
    fill(shop, "text", [spelling.format(*one.split()) for one in IN_UTC])
    assert texts(connect(shop.url, YORK, timezone="UTC"), THE_DAYS) == EXPECTED


def test_unix_times_are_compared_with_numbers(shop, connect):
    start = int(DAY["start"].timestamp())
    fill(shop, "bigint", [start - 1, start])
    with pytest.raises(Failure, match=r"Int64|operator does not exist"):
        connect(shop.url, YORK).query(THE_DAYS, DAY)
    assert texts(connect(shop.url, YORK), THE_DAYS.replace("DateTime", "Int64")) == [str(start)]


def test_a_stored_time_that_the_clocks_read_twice_gets_no_offset(shop, connect):
    fill(shop, ZONELESS[shop.kind], ["2027-11-07 01:30:00"])
    assert texts(connect(shop.url, YORK, timezone=YORK), "SELECT ts FROM t") == ["2027-11-07 01:30:00"]


def test_what_is_the_same_in_any_zone_is_not_refused(shop, connect):
    fill(shop, ZONELESS[shop.kind])
    shop.execute("ALTER TABLE t ADD zone int DEFAULT 1")
    earlier, same = {
        "postgresql": ("{start:DateTime} - interval '1 hour'", "coalesce(ts, ts)"),
        "mysql": ("DATE_SUB({start:DateTime}, INTERVAL 1 HOUR)", "ts + INTERVAL 0 DAY"),
        "sqlite": ("datetime({start:DateTime}, '-1 hour')", "datetime(ts)"),
    }[shop.kind]
    sql = f"""SELECT max(ts) FROM t WHERE {same} < {{end:DateTime}} AND ts > {earlier}
        AND zone IN (SELECT zone FROM t WHERE ts >= {{start:DateTime}}) HAVING count(ts) = 3"""
    assert texts(connect(shop.url, YORK, timezone="UTC"), sql) == EXPECTED[1:]


@pytest.mark.parametrize("shop", ["mysql", "sqlite"], indirect=True)
def test_a_unix_time_is_not_read_in_another_zone(shop, connect):
    fill(shop, "bigint", [int(DAY["end"].timestamp()) - 1])
    day = "date(ts, 'unixepoch')" if shop.kind == "sqlite" else "date(FROM_UNIXTIME(ts))"
    with pytest.raises(Failure, match="Unix time"):
        connect(shop.url, YORK).query(f"SELECT {day} FROM t")
    if shop.kind == "sqlite":
        assert texts(connect(shop.url, YORK), "SELECT local_time(ts) FROM t") == EXPECTED[1:]
