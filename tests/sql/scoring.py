"""Repairing a corpus's cases by rules, and comparing rows with the gold query's."""

import json
import math
from datetime import date
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

from lastgood.clients.clickhouse.client import ClickHouse
from lastgood.clients.llm.client import LLM
from lastgood.clients.parameters import query_parameters
from lastgood.config.clickhouse import Database
from lastgood.config.config import Config
from lastgood.resilience.errors.verdict import Failure
from lastgood.sql.check import Checker
from lastgood.sql.loop import Loop
from lastgood.sql.repair import repair_query
from lastgood.sql.rules.mend import Candidate, mend
from lastgood.sql.writer import Writer

HERE = Path(__file__).parent


def cases(corpus, file="cases.jsonl"):
    return [json.loads(line) for line in (HERE / corpus / file).read_text("utf-8").splitlines()]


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


def outcome(case, checker):
    """The status that `repair --no-model` gives, or "wrong" if its rows are not the gold ones."""
    if case["expect"] == "refuse":
        # No client: were the guard to let it through, it would still reach no engine.
        unplugged = Checker(None, {})
        unplugged.catalog = checker.catalog
        return repair_query(case["broken"], unplugged).status
    done = repair_query(case["broken"], checker)
    if done.status == "valid":
        assert (done.sql, done.fixes) == (case["broken"], ())
    if done.status != "repaired":
        return done.status
    rows, gold = (checker.clickhouse.query(sql).rows for sql in (done.sql, case["gold"]))
    assert gold, "a case with no rows proves nothing"
    return "repaired" if same(rows, gold) else "wrong"


def mended_as_a_models(sql, checker):
    """What the safe rules make of a model's query."""
    draft = Candidate(sql, checker.check(sql), dialects=frozenset({"standard"}), by_model=True)
    return mend(draft, checker, assume=False)


EXPECTED = {"rules": "repaired", "model": "unrepaired", "valid": "valid", "refuse": "refused"}

CARD = (
    "SELECT service_name, count() * (duration_ns/1000000) AS total_duration_ms, count() AS request_count "
    "FROM otel.traces WHERE service_name IN ('frontend','backend') "
    "GROUP BY service_name ORDER BY total_duration_ms DESC"
)
CARD_SUMMED = CARD.replace("count() * (duration_ns/1000000)", "sum(duration_ns) / 1e6").replace("otel.", "")
CARD_GOLD = CARD_SUMMED.replace("sum(duration_ns)", "sum(toInt128(duration_ns))")


def try_question(case, checker, server):
    """How the whole loop ends on a case's goal. Rows may come in any order, as few goals state one."""
    settings = server.settings(options={"temperature": 0, "max_tokens": 200})
    llm = LLM.from_config(Config(HERE / "lastgood.toml", models={"default": settings}))
    checker = Checker(checker.clickhouse, query_parameters(date(2025, 9, 3), ZoneInfo("UTC")))
    query = checker.clickhouse.query
    loop = Loop(
        checker, lambda sql: query(sql, checker.parameters), Writer(llm, checker.catalog), case["goal"]
    )
    try:
        final = loop.ask()
    except Failure:
        return "no answer", loop
    if final.fault:
        return "no answer", loop
    if not same(*(sorted(rows, key=str) for rows in (loop.result.rows, query(case["gold"]).rows))):
        return "other rows", loop
    return "right at once" if len(loop.attempts) == 1 and not final.fixes else "right after repair", loop
