"""ask, repair and an ask job, from the installed command."""

import pytest

from tests.sql.scoring import CARD, CARD_GOLD, HERE
from tests.support.model_server import ModelServer

DATABASE = f"[clickhouse.default]\nsetup = '{HERE / 'corpus' / 'schema.sql'}'\n"


def test_repair_gives_each_file_a_status_and_changes_none(site):
    site.configure(DATABASE)
    texts = {
        "valid": "SELECT count()\r\nFROM orders WHERE created_at < {end:DateTime};\r\n",
        "repaired": CARD,
        "unrepaired": "SELECT duration_ms FROM traces",
        "refused": "SELECT * FROM system.one",
    }
    for name, text in texts.items():
        (site / name).write_text(text, "utf-8-sig", newline="")
    records = site.json("repair", *texts, "--no-model", status=1)
    assert [(one["file"], one["status"]) for one in records] == [(name, name) for name in texts]
    assert (records[0]["sql"], records[0]["fixes"], records[3]["sql"]) == (texts["valid"], [], None)
    assert "sum(duration_ns)" in records[1]["sql"]
    assert (site / "repaired").read_text("utf-8-sig") == CARD


def test_repair_names_what_a_dialect_would_change_and_changes_it_when_told(site):
    sql = "SELECT count() / 2 FROM orders"
    (site / "q.sql").write_text(sql)
    shown = site.configure(DATABASE).cli("repair", "q.sql", "--no-model").stdout.splitlines()
    assert (shown[0], shown[-1]) == ("-- q.sql: valid", sql)
    assert shown[-2].startswith("--   postgres, sqlite: wrote count() / 2 as intDiv(count(), 2)")
    (record,) = site.json("repair", "q.sql", "--no-model", "--dialect", "sqlite")
    assert (record["status"], record["sql"]) == ("repaired", "SELECT intDiv(count(), 2) FROM orders")


@pytest.mark.parametrize(
    "command", [("ask", "why", "--db", "shop"), ("ask", "why"), ("repair", "-", "--clickhouse", "shop")]
)
def test_another_database_is_refused_by_name(site, command):
    shown = site.configure('[db.shop]\nurl = "sqlite:///shop.db"\n').cli(*command, input="SELECT 1", status=2)
    assert "only on ClickHouse, not on [db.shop]" in shown.stderr


def test_a_file_named_like_another_tables_column_is_not_read(site):
    """The guard knows that `tags` is a column, but not that it is out of scope here."""
    (site / "tags").write_text("web\napp\n")
    (site / "q.sql").write_text("SELECT count() FROM orders WHERE channel IN tags")
    (record,) = site.configure(DATABASE).json("repair", "q.sql", "--no-model", status=1)
    assert record["status"] == "unrepaired"
    assert "Unknown expression or table expression identifier `tags`" in record["error"]


@pytest.mark.slow
def test_repair_asks_the_model_before_it_assumes(site):
    with ModelServer(CARD_GOLD) as model:
        shown = site.configure(DATABASE + model.toml()).cli("repair", "-", "--goal", "time spent", input=CARD)
    assert shown.stdout == f"-- -: repaired\n--   the model test-model rewrote the query\n{CARD_GOLD}\n"
    assert "Question: time spent" in model.prompts[0]


@pytest.mark.parametrize(
    ("data", "cause"), [(None, "cannot be read"), ("SELECT 1".encode("utf-16"), "not UTF-8")]
)
def test_repair_names_a_file_that_it_cannot_read(site, data, cause):
    if data:
        (site / "q.sql").write_bytes(data)
    assert cause in site.configure(DATABASE).cli("repair", "q.sql", status=2).stderr


def test_ask_answers_for_a_day(site):
    sql = "SELECT count() AS n, avgIf(amount, 0) AS none FROM orders WHERE toDate(created_at) = {date:Date}"
    with ModelServer(sql) as model:
        (record,) = site.configure(DATABASE + model.toml()).json(
            "ask", "orders today", "--date", "2025-01-01"
        )
    assert (record["status"], record["columns"], record["rows"]) == ("answered", ["n", "none"], [[26, None]])


def test_ask_prints_each_value_whole(site):
    with ModelServer("SELECT NULL AS gap, repeat('x', 400) AS long") as model:
        shown = site.configure(DATABASE + model.toml()).cli("ask", "anything", "--date", "yesterday")
    assert shown.stdout.splitlines()[-3:] == ["gap   long", "NULL  " + "x" * 400, "1 row"]


@pytest.mark.slow
def test_approval_pins_a_query_that_was_held(site):
    with ModelServer(CARD) as model:
        site.configure(f'{DATABASE}{model.toml()}[jobs.time]\nask = "request time"\noutput = "time.md"\n')
        assert site.json("run", "time", status=1)[0]["status"] == "held"
        (decision,) = site.json("decisions")
        assert "sum(duration_ns)" in decision["why"]
        site.cli("approve", decision["id"])
        assert site.json("run", "time")[0]["status"] == "succeeded"
        assert len(model.requests) == 2
        model.play(CARD_GOLD)
        site.cli("run", "time", "--regenerate")
    assert "written anew on request" in site.read("time.md")
