"""What the corpora, which compare rows, cannot see."""

import pytest

from lastgood.jobs.sql.repair import read_query, repair_query
from lastgood.jobs.sql.rules.spelling import misspelt, respelt
from lastgood.jobs.sql.suggest import suggestion
from tests.jobs.sql.scoring import CARD, CARD_GOLD, same


def test_rules_alone_mend_count_times_duration(shop):
    done = repair_query(CARD, shop)
    assert same(shop.clickhouse.query(done.sql).rows, shop.clickhouse.query(CARD_GOLD).rows)
    assert done.assumptions == ("read count() * (duration_ns/1000000) as sum(duration_ns) / 1000000",)
    assert len(done.fixes) == 2


def test_a_repair_keeps_the_rest_of_the_text(shop):
    query = "-- Größe\r\nselect channel, COUNT(*) /* all */\r\nfrom {}orders\r\n{}group by 1{};\r\n"
    done = repair_query(query.format("shop.", "where count() > 5\r\n", ""), shop)
    assert done.sql == query.format("", "", "\nHAVING count() > 5")
    assert not done.assumptions


def test_a_hidden_column_is_reached_without_renaming_the_result(shop):
    done = repair_query("SELECT sum(amount) AS amount, max(amount) AS most FROM orders", shop)
    assert shop.clickhouse.query(done.sql).columns == ("amount", "most")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT chanel FROM orders",
        "SELECT count() FROM oders",
        "SELECT channel, count() FROM orders",
        "SELECT sum(amount) AS amount FROM orders WHERE amount > 400",
    ],
)
def test_a_guess_is_reported_as_an_assumption(sql, shop):
    done = repair_query(sql, shop)
    assert (done.status, done.assumptions) == ("repaired", done.fixes)


def test_a_fault_that_only_the_data_shows_is_found(shop):
    done = repair_query("SELECT sum(toUInt8(status_message)) FROM traces", shop)
    assert done.status == "unrepaired"
    assert "Cannot parse" in done.error


@pytest.mark.parametrize(
    ("name", "known", "meant"),
    [
        ("duraton_ns", ["duration_ns"], "duration_ns"),
        ("categorys", ["categories"], "categories"),
        ("duration_ms", ["duration_ns"], None),
        ("durationms", ["duration_ns"], None),
        ("duration_s", ["duration_ns"], None),
        ("duration", ["duration_ns"], None),
        ("size_kbytes", ["size_bytes"], None),
        ("rx_bytes", ["tx_bytes"], None),
        ("latency_p99", ["latency_p95"], None),
        ("price_gbp", ["price_usd"], None),
        ("stat", ["state", "start"], None),
        ("_", ["a"], None),
    ],
)
def test_spelling(name, known, meant):
    assert misspelt(name, known) == meant


def test_two_names_that_differ_only_in_case_are_a_tie():
    assert respelt("USERID", ["userId", "UserId"]) is None


def test_a_suggestion_shows_the_fix_and_the_query(shop):
    text = suggestion(shop.clickhouse, "SELECT count() FROM otel.traces", {})
    assert "dropped the prefix otel" in text
    assert text.endswith("\nSELECT count() FROM traces")


@pytest.mark.parametrize("sql", ["SELECT duration_ms FROM traces", "SELECT 1"])
def test_there_is_no_suggestion_without_a_sure_fix(sql, shop):
    assert suggestion(shop.clickhouse, sql, {}) is None


def test_a_comment_ends_at_a_bare_carriage_return(tmp_path):
    (file := tmp_path / "q.sql").write_bytes(b"SELECT 1 -- one\rWHERE 0\r\n")
    assert read_query(str(file)) == "SELECT 1 -- one\nWHERE 0\r\n"


def test_checking_runs_no_scalar_subquery(shop):
    """It would fail on the data if it ran."""
    assert shop.check("SELECT (SELECT sum(toUInt8(status_message)) FROM traces)") is None
    assert shop.check("SELECT (SELECT nothing FROM traces)").code == 47
