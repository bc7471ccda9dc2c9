"""The loop inside a job, with the real engine and ledger, and a scripted model over HTTP."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import pytest

from lastgood.clients.parameters import run_parameters
from lastgood.config.load import load
from lastgood.jobs.context import Run
from lastgood.resilience.errors.verdict import Failure
from lastgood.sql.ask import answer
from lastgood.sql.catalog import read_catalog
from lastgood.sql.guard import inspect
from lastgood.sql.loop import COACHING_ROUNDS
from lastgood.sql.pins import PINS, forget_pins, lessons, pin_key
from tests.sql.scoring import CARD, CARD_GOLD, CARD_SUMMED
from tests.support import clickhouse_front
from tests.support.clickhouse_server import ClickHouseServer
from tests.support.model_server import ModelServer, error

GOAL = "total request time for frontend and backend"
SCHEMA = """
CREATE TABLE traces (day Date, service_name String, duration_ns UInt64 COMMENT 'Wall time') ENGINE = Memory;
INSERT INTO traces VALUES ('2027-03-01', 'frontend', 1000000), ('2027-03-02', 'frontend', 4000000),
    ('2027-03-02', 'backend', 2000000), ('2027-03-02', 'cart', 9000000);
"""
ROWS = [("frontend", 5.0, 2), ("backend", 2.0, 1)]


@dataclass
class Nights:
    root: object
    model: ModelServer
    schema: str = SCHEMA
    database: str = '[clickhouse.default]\nsetup = "schema.sql"\n'
    sent: list = field(default_factory=list)
    executed: list = field(default_factory=list)

    def prepare(self, goal=GOAL, day=2, more=""):
        (self.root / "schema.sql").write_text(self.schema)
        (file := self.root / "lastgood.toml").write_text(
            f'timezone = "UTC"\n{self.database}{self.model.toml()}'
            f'[jobs.daily]\noutput = "daily.md"\n[[jobs.daily.queries]]\nask = "{goal}"\n{more}'
        )
        self.sent, slot = [], datetime(2027, 3, day, tzinfo=UTC)
        run = Run(1, 1, "daily", slot, date(2027, 3, day), self.root / "out.md", load(file))
        run.send, run.sleep = self.sent.append, lambda _: None
        return run

    def run(self, *script, publish=True, **options):
        if script:
            self.model.play(*script)
        run = self.prepare(**options)

        def execute(sql):
            self.executed.append(sql)
            return run.clickhouse.query(sql, run_parameters(run)).rows

        with run.clickhouse:
            found = answer(run, run.settings.queries[0], execute)
            assert inspect(found.sql, read_catalog(run.clickhouse)).body == self.executed[-1]
        memos = [memo for notes in self.told("notes") for memo in notes.get("memos", ())]
        for topic, key, value in memos if publish else ():
            run.memos.put(topic, {key: value})
        return found

    def told(self, kind):
        return [message[kind] for message in self.sent if kind in message]


@pytest.fixture
def nights(tmp_path):
    with ModelServer() as model:
        yield Nights(tmp_path, model)


def test_coaching_mends_what_safe_rules_cannot(nights):
    found = nights.run(CARD, f"Sum the durations.\n```sql\n{CARD_SUMMED}\n```")
    assert (found.result, found.notes, nights.told("hold")) == (ROWS, [], [])
    first, second = nights.model.prompts
    assert "duration_ns UInt64 -- Wall time" in first
    for part in (GOAL, CARD.replace("otel.", ""), "Code: 215", "never count() * x", "'frontend', 'backend'"):
        assert part in second
    assert nights.executed == [CARD_GOLD]
    for line in (
        f"Goal: {GOAL}",
        "Model: test-model",
        "Tokens: 200 in, 40 out",
        "Reasoning: Sum the durations.",
    ):
        assert f"-- {line}\n" in found.sql
    for part in ("-- Generated: 20", "s in 2 requests", "(rules): dropped the prefix", "3 (model): added up"):
        assert part in found.sql
    events = [event for event in nights.told("log") if event["event"] == "sql_attempt"]
    assert [(event["by"], event["stage"]) for event in events] == [
        ("model", "guard"),
        ("rules", "describe"),
        ("model", None),
    ]


def test_a_safe_rule_costs_no_request(nights):
    assert nights.run(CARD_GOLD.replace("traces", "otel.Traces")).result == ROWS
    assert (len(nights.model.requests), nights.told("hold")) == (1, [])


@pytest.mark.parametrize("then", [CARD, error(401)], ids=["repeats itself", "is down"])
def test_an_assuming_rule_holds_the_run_when_the_model_fails(nights, then):
    found = nights.run(CARD, then)
    assert (found.result, len(nights.model.requests)) == (ROWS, 2)
    (why,) = nights.told("hold")
    assert "read count() * (duration_ns/1000000) as sum(duration_ns) / 1000000" in why
    assert "assumption" in found.notes[0]


def test_rounds_are_bounded(nights):
    with pytest.raises(Failure, match="No working query") as raised:
        nights.run(*(f"SELECT guess_{n} FROM traces" for n in range(10)), goal="anything")
    assert (raised.value.verdict.reason, len(nights.model.requests)) == ("sql", 1 + COACHING_ROUNDS)


def test_the_models_failure_is_the_runs_when_no_rule_helps(nights):
    with pytest.raises(Failure) as raised:
        nights.run("SELECT guess FROM traces", error(401))
    assert raised.value.verdict.reason == "auth"


def test_the_model_may_decline(nights):
    with pytest.raises(Failure, match="cannot answer this: there are no prices"):
        nights.run("CANNOT: there are no prices")


def test_a_refused_query_is_coached_and_never_run(nights):
    assert nights.run("SELECT * FROM system.one", CARD_GOLD).result == ROWS
    assert nights.executed == [CARD_GOLD]
    assert "may not be read" in nights.model.prompts[1]


def test_a_fault_on_the_data_is_coached(nights):
    nights.run("SELECT toUInt8(service_name) FROM traces", CARD_GOLD)
    assert "-OrNull" in nights.model.prompts[1]


def test_a_repair_that_loses_a_filter_is_sent_back(nights):
    unfiltered = "SELECT service_name, sum(duration_ns) FROM traces GROUP BY 1"
    assert nights.run(CARD, unfiltered, CARD_GOLD).result == ROWS
    assert "lost the filter on 'frontend'" in nights.model.prompts[2]


@pytest.mark.parametrize("test", ["day = today()", "day = current_date", "day = '2027-03-02'", "1"])
def test_the_day_must_come_from_the_run(nights, test):
    query, goal = "SELECT count() FROM traces WHERE ", "requests on the report's day"
    assert nights.run(query + test, query + "day = {date:Date}", goal=goal).result == [(3,)]
    assert nights.run(goal=goal, day=1).result == [(1,)]
    assert len(nights.model.requests) == 2


def test_a_date_that_the_question_gives_may_be_written(nights):
    found = nights.run("SELECT count() FROM traces WHERE day = '2027-03-01'", goal="requests on 1 March 2027")
    assert found.result == [(1,)]


def test_a_models_outer_join_counts_as_standard_sql_does(nights):
    sql = (
        "SELECT count(b.day) FROM traces AS a LEFT JOIN traces AS b "
        "ON a.service_name = b.service_name AND b.day < a.day"
    )
    assert nights.run(sql).result == [(1,)]


MEANINGS = (
    "SELECT a.service_name AS name, (SELECT min(day) FROM traces WHERE 0) AS first, count(b.day) AS earlier "
    "FROM traces AS a LEFT JOIN traces AS b ON a.service_name = b.service_name AND b.day < a.day "
    "WHERE a.service_name != 'cart' GROUP BY ROLLUP (a.service_name) ORDER BY name"
)
MEANT = [("backend", None, 0), ("frontend", None, 1), (None, None, 1)]


def test_a_models_query_is_pinned_with_its_standard_meaning(nights):
    assert nights.run(MEANINGS).result == nights.run().result == MEANT
    assert (len(nights.model.requests), nights.told("hold")) == (1, [])
    assert lessons(nights.prepare().memos) == []


@pytest.mark.slow
def test_standard_meaning_needs_no_setting_on_a_server(nights):
    with ClickHouseServer(setup=SCHEMA) as server:
        nights.database = server.toml(account="readonly1")
        assert nights.run(MEANINGS).result == MEANT


def test_a_pin_runs_as_it_was_stored(nights):
    """So its figures compare with earlier nights', whatever rules have been added since."""
    sql = "SELECT sum(duration_ns) FROM traces WHERE 0"
    pin = {"header": "-- Goal\n", "sql": sql, "tables": ["traces"], "schema": "0", "withdrawn": False}
    nights.prepare().memos.put(PINS, {pin_key(GOAL, "default", 0): pin})
    assert (nights.run().result, nights.executed, nights.model.requests) == ([(0,)], [sql], [])


def test_only_a_published_query_is_pinned(nights):
    nights.run(CARD_GOLD, publish=False)
    first, second = nights.run(), nights.run()
    assert (len(nights.model.requests), second) == (2, first)


def test_another_goal_has_another_pin_and_learns_from_the_first(nights):
    nights.run(CARD, CARD_GOLD)
    nights.run("SELECT count() FROM traces", goal="number of requests")
    assert "dropped the prefix otel" in nights.model.prompts[2]
    assert "never count() * x" in nights.model.prompts[2]


def test_a_query_is_made_anew_on_request(nights):
    nights.run(CARD_GOLD)
    forget_pins(nights.prepare().memos)
    assert "written anew on request" in nights.run().notes[0]
    assert (nights.run().notes, len(nights.model.requests)) == ([], 2)


def test_only_a_change_of_schema_that_breaks_a_pin_replaces_it(nights):
    nights.run(CARD_GOLD)
    nights.schema += "ALTER TABLE traces ADD COLUMN host String;"
    assert (nights.run().notes, len(nights.model.requests)) == ([], 1)
    nights.schema = SCHEMA.replace("duration_ns", "elapsed_ns")
    found = nights.run(CARD_GOLD.replace("duration_ns", "elapsed_ns"))
    assert found.result == ROWS
    assert "a change of schema broke" in found.notes[0]


def test_bad_data_does_not_replace_a_pin(nights):
    nights.run("SELECT sum(intDiv(1, duration_ns)) FROM traces")
    nights.schema += "INSERT INTO traces VALUES ('2027-03-02', 'cart', 0);"
    with pytest.raises(Failure, match="lastgood run daily --regenerate"):
        nights.run()
    assert len(nights.model.requests) == 1


def test_a_query_can_name_its_own_model(nights):
    with ModelServer(CARD_GOLD) as other:
        assert nights.run(more=f'llm = "coder"\n{other.toml("coder")}').result == ROWS
    assert not nights.model.requests


def test_a_models_prose_stays_inside_the_header(nights):
    found = nights.run({"sql": CARD_GOLD, "reasoning": "a\n*/ SELECT 2;\r\u2028 b\x1b[2J"})
    assert "-- Reasoning: a */ SELECT 2; b\n" in found.sql


@pytest.mark.slow
def test_load_and_network_faults_never_reach_the_model(nights):
    with clickhouse_front.ClickHouseFront(setup=SCHEMA) as front:
        nights.database = front.toml()
        front.fail("FROM traces", clickhouse_front.http(503), clickhouse_front.error(202))
        assert nights.run(CARD_GOLD).result == ROWS
        front.fail("FROM traces", *[clickhouse_front.error(241)] * 3)
        with pytest.raises(Failure) as raised:
            nights.run()
        assert raised.value.verdict.reason != "sql"
        assert (nights.run().notes, len(nights.model.requests)) == ([], 1)
