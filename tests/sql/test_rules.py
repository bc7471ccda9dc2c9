"""What the corpora, which compare rows, cannot see."""

import pytest

from lastgood.sql.repair import read_query, repair_query
from lastgood.sql.rules.spelling import misspelt, respelt
from lastgood.sql.suggest import suggestion
from tests.sql.scoring import CARD, CARD_GOLD, same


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


MONTH = "TO_CHAR(created_at, 'YYYY-MM')"
DAYS = "DATEDIFF(shipped_at, created_at)"


@pytest.mark.parametrize(
    ("sql", "doubted"),
    [
        (f"SELECT {MONTH}, shipped_at FROM orders ORDER BY 2 DESC", True),
        (f"SELECT {MONTH}, shipped_at FROM orders ORDER BY 2", False),
        (f"SELECT {MONTH} FROM orders ORDER BY shipped_at DESC NULLS LAST", False),
        (f"SELECT {MONTH}, rank() OVER (ORDER BY shipped_at DESC) FROM orders", True),
        (f"SELECT {DAYS} AS days FROM orders ORDER BY days DESC", False),
        (f"SELECT {DAYS} AS days FROM orders WHERE status = 'shipped' ORDER BY days", False),
        (f"SELECT status, max({DAYS}) AS days FROM orders GROUP BY 1 ORDER BY days", True),
        (f"SELECT status, max({DAYS}) AS days FROM orders GROUP BY 1 HAVING days > 0 ORDER BY days", False),
        (f"WITH t AS (SELECT {DAYS} AS days FROM orders) SELECT * FROM t ORDER BY days", True),
        (f"SELECT {DAYS} AS days FROM orders UNION ALL SELECT 1 ORDER BY 1", True),
        (f"SELECT {DAYS} AS days FROM orders WHERE days > 0 UNION ALL SELECT 1 ORDER BY 1", False),
        ("SELECT shipped_at FROM shop.orders ORDER BY shipped_at", False),
    ],
)
def test_nulls_that_the_dialect_would_sort_first_stop_a_repair(sql, doubted, shop):
    done = repair_query(sql, shop)
    assert done.status == ("unrepaired" if doubted else "repaired")
    assert not doubted or "NULLS FIRST" in done.error


@pytest.mark.parametrize(
    ("test", "meant"),
    [
        ("shipped_at - created_at > INTERVAL 2 DAY", "shipped_at - created_at > 172800"),
        ("INTERVAL '2 hours' > (shipped_at - created_at)", "7200 > (shipped_at - created_at)"),
        ("wait BETWEEN INTERVAL '1' HOUR AND INTERVAL 1 WEEK", "wait BETWEEN 3600 AND 604800"),
        ("shipped_at - INTERVAL 2 DAY > created_at", None),
        ("wait / 3600 > INTERVAL 2 HOUR", None),
    ],
)
def test_a_span_is_compared_with_an_interval_in_seconds(test, meant, shop):
    query = "SELECT shipped_at - created_at AS wait FROM orders WHERE {}"
    assert repair_query(query.format(test), shop).sql == query.format(meant or test)


def test_an_interval_of_no_fixed_length_stops_a_repair(shop):
    done = repair_query("SELECT 1 FROM shop.orders WHERE shipped_at - created_at > INTERVAL 1 MONTH", shop)
    assert "ignores the unit" in done.error
