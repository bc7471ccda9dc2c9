"""The main job, end to end."""

import json

from tests.support.clickhouse_front import PASSWORD, ClickHouseFront, http
from tests.support.site import until

SETUP = "CREATE TABLE sales ENGINE = Memory AS SELECT 'north' AS shop, number AS amount FROM numbers(101)"
RUN = "GROUP BY shop\n FORMAT"  # the query itself, and not the DESCRIBE of the daemon's opening check


def test_the_daemon_fires_a_report_that_outlasts_a_fault_and_replaces_the_last_good_one(site):
    with ClickHouseFront(SETUP) as front:
        front.fail(RUN, http(503))
        site.write("out/sales.json", '{"from": "last night"}')
        site.configure(f"""{front.toml()}
            [jobs.sales]
            schedule = "* * * * * *"
            retry_delay = "0.05s"
            sql = "SELECT shop, sum(amount) AS sold, {{date:Date}} AS day FROM sales GROUP BY shop"
            output = "out/sales.json"
        """)
        daemon = site.serve()
        run = until(lambda: next((run for run in site.runs() if run.status in ("succeeded", "failed")), None))
        daemon.terminate()
        daemon.wait(40)
    assert (run.status, run.trigger, run.attempts) == ("succeeded", "schedule", 1)
    assert len(front.seen(RUN)) >= 2 and "503" in site.cli("logs", run.id).stdout
    (row,) = json.loads(site.read("out/sales.json"))["queries"][0]["rows"]
    assert (row["shop"], row["sold"]) == ("north", 5050)
    archived = [file.read_text() for file in (site / ".lastgood/archive/sales").iterdir() if file.is_file()]
    assert '{"from": "last night"}' in archived
    assert PASSWORD not in daemon.log.read_text()


def test_nights_are_compared_and_an_empty_one_is_held(site):
    site.write("sales.csv", "day,shop,amount\n2027-02-27,north,100\n2027-02-28,north,150\n")
    site.configure("""
        [clickhouse.default]
        tables = { sales = "sales.csv" }
        [jobs.sales]
        sql = "SELECT shop, sum(amount) AS sold FROM sales WHERE day = {date:Date} GROUP BY shop"
        output = "sales.md"
    """)
    runs = [site.run("sales", day) for day in ("2027-02-27", "2027-02-28", "2027-03-01")]
    assert [run.status for run in runs] == ["succeeded", "succeeded", "held"]
    assert "Since 2027-02-27: north sold +50.0%." in site.read("sales.md")


def test_a_python_job_reads_tables_and_leaves_no_copy_of_them(site):
    site.write("sales.csv", "shop;amount\nnorth;1,5\n")
    site.write("jobs.py", "def total(run): return run.clickhouse.query('SELECT sum(amount) FROM sales').rows")
    site.configure("""
        [clickhouse.default]
        tables = { sales = "sales.csv" }
        [jobs.total]
        call = "jobs:total"
        output = "total.json"
        env = { TMPDIR = "." }
    """)
    assert site.run("total").status == "succeeded"
    assert json.loads(site.read("total.json")) == [[1.5]]
    assert [file.name for file in site.root.rglob("*.csv")] == ["sales.csv"]
