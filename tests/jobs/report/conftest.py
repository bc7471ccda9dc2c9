from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import pytest

from lastgood.config.load import load
from lastgood.jobs.context import Run
from lastgood.jobs.report.produce import produce
from lastgood.storage.ledger.rows import Notes

SALES = """day,shop,amount
2027-03-01,north,1000
2027-03-01,south,400
2027-03-01,west,50
2027-03-02,north,1250
2027-03-02,south,400
2027-03-02,east,30085
"""
BY_SHOP = (
    "SELECT shop, sum(amount) AS sold FROM sales WHERE day = {date:Date} GROUP BY shop ORDER BY sold DESC"
)


@dataclass
class Made:
    path: object
    notes: dict = field(default_factory=dict)
    events: list = field(default_factory=list)
    waits: list = field(default_factory=list)

    @property
    def text(self):
        return self.path.read_text()

    def hear(self, message):
        self.notes |= message.get("notes", {})
        self.events += [message["log"]] if "log" in message else []


@pytest.fixture
def configure(tmp_path):
    """A project with one report, `daily`. `more` is TOML that follows the job's own keys."""

    def configure(suffix, sql=BY_SHOP, more="", tables=False):
        (tmp_path / "sales.csv").write_text(SALES)
        source = 'tables = { sales = "sales.csv" }' if tables or "sales" in (sql or "") + more else ""
        query = f"sql = '''\n{sql}\n'''" if sql else ""
        (file := tmp_path / "lastgood.toml").write_text(
            f'timezone = "UTC"\n[clickhouse.default]\n{source}\n'
            f'[jobs.daily]\noutput = "daily{suffix}"\n{query}\n{more}\n'
        )
        return load(file)

    return configure


@pytest.fixture
def report(configure, tmp_path):
    def report(suffix, sql=BY_SHOP, more="", day=2, after=None, **options):
        config, made = configure(suffix, sql, more, **options), Made(tmp_path / f"{day}{suffix}")
        run = Run(1, 1, "daily", datetime(2027, 3, day, tzinfo=UTC), date(2027, 3, day), made.path, config)
        run.params, run.previous_notes = run.settings.params, Notes(**after.notes) if after else Notes()
        run.send, run.sleep = made.hear, made.waits.append
        run.results = tmp_path / "results.jsonl"
        produce(run)
        return made

    return report
