"""One report from every kind of source. The job is in New York, and no server is."""

import csv
import io
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl

from lastgood.config.load import load
from lastgood.jobs.context import Run
from lastgood.jobs.report.produce import produce
from lastgood.storage.ledger.rows import Notes
from tests.support import shops
from tests.support.clickhouse_server import ClickHouseServer

YORK = ZoneInfo("America/New_York")
DAYS = {date(2027, 3, 13): 24, date(2027, 3, 14): 23, date(2027, 11, 7): 25}  # and their hours
INSTANTS = [
    first + timedelta(minutes=30 * n)
    for first in (datetime(2027, 3, 12, 20, tzinfo=UTC), datetime(2027, 11, 5, 20, tzinfo=UTC))
    for n in range(130)
]
# SQLite has only floats. Quarters add up exactly in them, and each day has a sum that shows its cents.
ORDERS = [
    (at, at.astimezone(YORK).date(), ("north", "=south", "Łódź")[n % 3], n + Decimal("0.25") * (n % 5 == 0))
    for n, at in enumerate(INSTANTS)
]
WITHIN = "ts >= {start:DateTime} AND ts < {end:DateTime}"
QUERIES = (
    f"SELECT shop, count(*) AS orders, sum(amount) AS sold FROM orders WHERE {WITHIN} "
    "GROUP BY shop ORDER BY sold DESC",
    "SELECT day, count(*) AS orders FROM orders WHERE day >= {start:DateTime} AND day < {end:DateTime} "
    "GROUP BY day",
    f"SELECT ts, amount FROM orders WHERE {WITHIN} AND shop != {{closed:String}} ORDER BY ts",
)


def script(time_type, engine="", time="'{}'"):
    rows = ", ".join(
        f"({time.format(at.replace(tzinfo=None))}, '{day}', '{shop}', {sold})"
        for at, day, shop, sold in ORDERS
    )
    table = f"CREATE TABLE orders (ts {time_type}, day date, shop text, amount decimal(10, 2)) {engine}"
    return f"{table}; INSERT INTO orders VALUES {rows}"


def made(config, job, day, suffix, folder, earlier):
    notes = {}
    run = Run(1, 1, job, datetime.now(UTC), day, folder / f"{job}{suffix}", config)
    run.params, run.previous_notes = run.settings.params, Notes(**earlier)
    run.send = lambda message: notes.update(message.get("notes", {}))
    produce(run)
    return run.output, notes


def content(path):
    """The bytes of a page. Of the rest, the cells: engines name their types and quote text differently."""
    if path.suffix == ".json":
        return [query["rows"] for query in json.loads(path.read_text())["queries"]]
    if path.suffix == ".xlsx":
        return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
    if path.suffix == ".csv":
        return [(at, Decimal(amount)) for at, amount in list(csv.reader(io.StringIO(path.read_text())))[1:]]
    return path.read_text().rpartition("<footer>")[0] or path.read_text()


def test_five_sources_give_the_same_report_across_a_clock_change(request, tmp_path):
    toml = 'timezone = "America/New_York"\n[clickhouse.embedded]\nsetup = "orders.sql"\n'
    clickhouse = script("DateTime", "ENGINE = Memory", "toDateTime('{}', 'UTC')")
    (tmp_path / "orders.sql").write_text(clickhouse)
    for kind, time_type in zip(shops.KINDS, ("timestamptz", "timestamp", "datetime"), strict=True):
        shop = shops.shop(kind, request, tmp_path)
        shop.execute(script(time_type))
        toml += f'[db.{kind}]\nurl = "{shop.url}"\ntimezone = "UTC"\n'
    names = ("embedded", "server", *shops.KINDS)
    queries = ", ".join(f'{{ sql = "{sql}" }}' for sql in QUERIES)
    for name in names:
        keys = f'{"db" if name in shops.KINDS else "clickhouse"} = "{name}"\nparams = {{ closed = "north" }}'
        toml += f'[jobs.{name}]\n{keys}\ntitle = "Sales"\nshow_sql = false\noutput = "{name}.md"\n'
        toml += f"queries = [{queries}]\n"
        toml += f'[jobs.{name}_rows]\n{keys}\noutput = "{name}.csv"\nsql = "{QUERIES[2]}"\n'
    found = {}
    with ClickHouseServer(clickhouse, zone="Asia/Tokyo") as server:
        (tmp_path / "lastgood.toml").write_text(toml + server.toml("server"))
        config = load(tmp_path / "lastgood.toml")
        for name in names:
            found[name], earlier = {}, {}
            for day in DAYS:
                for suffix in (".csv", ".json", ".xlsx", ".html", ".md") if day.day != 13 else (".md",):
                    job = f"{name}_rows" if suffix == ".csv" else name
                    path, notes = made(config, job, day, suffix, tmp_path, earlier)
                    found[name][day, suffix] = content(path)
                earlier = notes
    for day, hours in list(DAYS.items())[1:]:
        by_shop, by_day, _ = found["embedded"][day, ".json"]
        assert by_day == [{"day": str(day), "orders": 2 * hours}]
        assert sum(row["sold"] for row in by_shop) == sum(order[3] for order in ORDERS if order[1] == day)
    page = found["embedded"][date(2027, 11, 7), ".html"]
    assert "<svg" in page and "Change since" in page and "-04:00<" in page and "-05:00<" in page
    for name in names[1:]:
        for key, expected in found["embedded"].items():
            assert found[name][key] == expected, (name, key)
