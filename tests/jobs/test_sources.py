"""Jobs that read a [db.NAME], through the runner."""

from datetime import date

import pytest

from lastgood import preflight
from lastgood.errors import UsageError
from lastgood.jobs import sources
from lastgood.jobs.context import Run
from lastgood.jobs.judge import items
from tests.support import shops

WITHIN = "ts >= {start:DateTime} AND ts < {end:DateTime}"


@pytest.fixture
def shop(site, request):
    made = shops.shop("sqlite", request, site.root)
    made.execute("CREATE TABLE orders (ts datetime, note text, amount real)")
    made.execute(
        "INSERT INTO orders VALUES ('2027-02-01 00:00:00', '=1+1', 1.5), ('2027-02-28 23:00:00', NULL, 2)"
    )
    made.toml = f'[db.shop]\nurl = "{made.url}"\n[jobs.sales]\ndb = "shop"\n'
    return made


COUNT = f"SELECT count(*) AS n FROM orders WHERE {WITHIN}"
WAITING = """wait_for = { sql = "SELECT max(ts) >= {end:DateTime} FROM orders" }
    wait_for_timeout = "2s"
    command = "true"
"""


def faults(site):
    return [message for level, _, message in preflight.check(site.project) if level == "fault"]


def test_a_monthly_report_counts_its_month_from_a_file(site, shop):
    (site / "n.sql").write_bytes(f"\ufeff-- Orders\r\n{COUNT};\r\n".encode())
    job = 'schedule = "0 6 1 * *"\ndate_offset = -1\nsql_file = "n.sql"\noutput = "n.md"\n'
    site.configure(shop.toml + job)
    assert "weekly or less often" in faults(site)[0]
    assert site.run("sales", "2027-02-28").status == "failed"
    site.configure(shop.toml + job + 'period = "month"')
    assert not faults(site) and site.run("sales", "2027-02-28").published
    assert "2027-02-01 to 2027-02-28\n\n| n |\n| ---: |\n| 2 |\n\n```sql\n-- Orders" in site.read("n.md")


@pytest.mark.parametrize(
    ("schedule", "refused"),
    [
        ("@weekly", True),
        ("0 6 1,15 * *", True),
        ("0 6 29 2 *", True),
        ("0 6 * * 1-5", False),
        ("@hourly", False),
    ],
)
def test_a_rare_job_must_state_its_period(site, shop, schedule, refused):
    toml = f'[jobs.load]\nschedule = "{schedule}"\ncommand = "true"\n{shop.toml}after = "load"\n'
    toml += f'output = "n.md"\nsql = "{COUNT}"\n'
    if refused:
        with pytest.raises(UsageError, match=r"jobs\.sales\.period"):
            site.configure(toml)
        toml += 'period = "day"'
    site.configure(toml)


@pytest.mark.parametrize(
    ("content", "said"), [(None, "No such file"), (b" \n", "empty"), ("SELECT 1".encode("utf-16"), "UTF-8")]
)
def test_a_faulty_sql_file_is_named(site, shop, content, said):
    if content:
        (site / "n.sql").write_bytes(content)
    (fault,) = faults(site.configure(shop.toml + 'sql_file = "n.sql"\noutput = "n.md"'))
    assert "n.sql" in fault and said in fault


def test_ask_says_that_it_is_clickhouses(site, shop):
    with pytest.raises(UsageError, match="ClickHouse only"):
        site.configure(shop.toml + 'ask = "How many?"\noutput = "n.md"')


def test_a_csv_is_streamed_past_max_rows_and_its_text_stays_text(site, shop):
    sql = "SELECT *, 'a' || char(13) || 'b' AS \\\"@c\\\" FROM orders"
    site.configure(shop.toml.replace("[jobs", "max_rows = 1\n[jobs") + f'sql = "{sql}"\noutput = "n.csv"')
    assert site.run("sales").published
    assert (site / "n.csv").read_bytes() == (
        b'ts,note,amount,\'@c\n2027-02-01 00:00:00,\'=1+1,1.5,"a\rb"\n2027-02-28 23:00:00,,2.0,"a\rb"\n'
    )


def test_a_judge_a_python_job_and_other_callers_read_the_same_source(site, shop):
    sql = f"SELECT * FROM orders WHERE {WITHIN}"
    judge = f'output = "n.csv"\njudge = {{ criteria = "Kind?", sql = "{sql}" }}'
    config = site.configure(shop.toml + judge).project.config
    run = Run(1, 1, "sales", site.now, date(2027, 2, 1), site / "n.csv", config)
    assert list(items.read(run, run.settings.judge)) == [
        {"ts": "2027-02-01T00:00:00Z", "note": "=1+1", "amount": 1.5}
    ]
    found = sources.select(config, "sales", sql, run.date)
    assert (found.columns, found.rows) == (
        ("ts", "note", "amount"),
        run.db.query("SELECT * FROM orders").rows[:1],
    )


def test_a_job_waits_for_a_late_load_without_spending_an_attempt(site, shop):
    site.configure(shop.toml + WAITING)
    assert not faults(site) and site.run("sales", wait=False).status == "waiting"
    shop.execute("INSERT INTO orders (ts) VALUES ('2027-03-03T00:00:00')")
    (run,) = site.work().runs()
    assert (run.status, run.attempts) == ("succeeded", 1)


def test_a_database_that_is_away_is_waited_for_within_the_bound(site, shop):
    run = site.configure(shop.toml.replace(".db", ".gone") + WAITING).run("sales")
    assert (run.status, run.error.reason) == ("failed", "not_ready") and "does not exist" in run.error.message


@pytest.mark.parametrize("sql", ["SELECT max(ts) FROM orders", "SELECT 1, 2", "SELECT nope"])
def test_a_wrong_probe_fails_at_once(site, shop, sql):
    site.configure(shop.toml + f'command = "true"\nwait_for = {{ sql = "{sql}" }}')
    run = site.run("sales", wait=False)
    assert run.status == "failed" and run.error.message.startswith("wait_for: ")


def test_a_probe_can_ask_clickhouse(site):
    probe = "wait_for = { sql = \"SELECT {date:Date} = '2027-03-01'\" }"
    site.configure(f'[clickhouse.default]\n[jobs.sales]\ncommand = "true"\n{probe}')
    assert site.run("sales", "2027-03-01", wait=False).status == "succeeded"
    assert site.run("sales", "2027-03-02", wait=False).status == "waiting"


def test_check_warns_of_a_period_that_has_only_just_begun(site, shop):
    job = f'schedule = "0 6 1 * *"\nperiod = "month"\noutput = "n.md"\nsql = "{COUNT}"\n'
    for more, expected in (("", "warning"), ("date_offset = -1", "ok")):
        site.configure(shop.toml + job + more)
        assert [level for level, about, _ in preflight.check(site.project) if about == "jobs.sales"] == [
            expected
        ]
