"""Repairing a corpus's cases by rules, and comparing rows with the gold query's."""

import json
import math
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

from lastgood.jobs.clickhouse.client import ClickHouse
from lastgood.jobs.clickhouse.settings import Database
from lastgood.jobs.config import Config

HERE = Path(__file__).parent


def cases(corpus):
    return [json.loads(line) for line in (HERE / corpus / "cases.jsonl").read_text("utf-8").splitlines()]


def engine(corpus):
    database = Database(setup=str(HERE / corpus / "schema.sql"))
    config = Config(HERE / "lastgood.toml", databases={"default": database})
    return ClickHouse.from_config(config, zone=ZoneInfo("UTC"))


def same(one, other):
    """The same rows in the same order, by position, to ten significant digits."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, int | float | Decimal) and isinstance(other, int | float | Decimal):
        return math.isclose(one, other, rel_tol=1e-10)
    return one == other
