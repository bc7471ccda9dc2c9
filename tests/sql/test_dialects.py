"""A query keeps its meaning: it gives the rows that PostgreSQL, MariaDB or SQLite gave."""

import re

import pytest

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.sql.check import Checker
from lastgood.sql.repair import Repair, repair_query
from tests.sql.dialects.record import cell
from tests.sql.scoring import cases, engine, mended_as_a_models


@pytest.fixture(scope="module")
def checker():
    with engine("dialects") as clickhouse:
        yield Checker(clickhouse, {})


def as_a_models(sql, checker):
    done = mended_as_a_models(sql, checker)
    assert done.fault is None
    return done.sql


def close_to(value, slack):
    return pytest.approx(value, rel=1e-9, abs=slack) if isinstance(value, int | float) else value


def in_order(rows):
    return sorted(rows, key=lambda row: [(value is None, value or 0) for value in row])


@pytest.mark.parametrize(
    "case", cases("dialects", "rows.jsonl"), ids=lambda case: f"{case['dialect']} {case['sql'][7:70]}"
)
def test_the_rows_are_the_dialects(case, checker):
    if case["dialect"] == "standard":
        sql = as_a_models(case["sql"], checker)
    else:
        done = repair_query(case["sql"], checker, dialect=case["dialect"])
        assert (done.error, done.assumptions) == (None, ())
        sql = done.sql
    assert "SETTINGS" not in sql  # which a read-only account would refuse
    rows, expected = [list(map(cell, row)) for row in checker.clickhouse.query(sql).rows], case["rows"]
    if not re.search(r"ORDER BY [^()]*$", case["sql"]):
        rows, expected = in_order(rows), in_order(expected)
    slack = 6e-5 if case["dialect"] == "mysql" else 1e-9  # it gives a quotient four more digits
    assert rows == [[close_to(value, slack) for value in row] for row in expected], sql


@pytest.mark.parametrize(
    ("dialect", "sql", "cause"),
    [
        ("postgres", "SELECT paid - sold FROM sales", "is an interval in PostgreSQL"),
        (
            "mysql",
            "SELECT k, count(*) FROM (SELECT if(id = 1, 'a', 'A') AS k FROM sales) t GROUP BY k",
            "case",
        ),
        ("mysql", "SELECT DATE_FORMAT(sold, '%Y %Q') FROM sales", "DATE_FORMAT reads some letters"),
        ("sqlite", "SELECT COLUMNS('^pr') APPLY sum FROM sales", "too unusual"),
    ],
)
def test_a_meaning_that_cannot_be_kept_stops_the_repair(dialect, sql, cause, checker):
    done = repair_query(sql, checker, dialect=dialect)
    assert (done.status, done.sql) == ("unrepaired", sql)
    assert cause in done.error


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_a_query_that_means_the_same_stays_as_it_is(dialect, checker):
    sql = 'SELECT person, sum(units) -- it\'s \\ "so"\nFROM sales GROUP BY person ORDER BY person;'
    assert repair_query(sql, checker, dialect=dialect) == Repair("valid", sql)
    assert repair_query(sql, checker) == Repair("valid", sql)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [("postgres", r"SELECT '\', file('x') -- '"), ("mysql", 'SELECT "\'", file("x") -- \'')],
)
def test_the_guard_reads_a_query_as_its_dialect_quotes_it(dialect, sql, checker):
    assert repair_query(sql, checker, dialect=dialect).status == "refused"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT 7 / 2, sumIf(units, id > 9), minIf(units, id > 9) FROM sales", [(3.5, 0, None)]),
        ("SELECT p.id FROM people p LEFT JOIN sales s ON s.person = p.id WHERE s.id = 0", [(4,)]),
        (
            "SELECT id, count() FROM sales WHERE id = 1 GROUP BY ALL WITH ROLLUP ORDER BY id",
            [(1, 1), (None, 1)],
        ),
        ("SELECT n.number FROM people LEFT JOIN numbers(2) n ON n.number = id WHERE id = 3", [(None,)]),
        (
            "SELECT max([id]), length([1, 2]), 2 > 1 ? max(price) / 8 : 0.5 FROM sales WHERE id = 3",
            [([3], 2, 1.25)],
        ),
    ],
)
def test_a_model_may_write_clickhouses_own_forms(sql, rows, checker):
    assert checker.clickhouse.query(as_a_models(sql, checker)).rows == rows


BIG = 26_000_000_000_000_000_004  # the total of people.big


@pytest.mark.parametrize("dialect", ["standard", "postgres", "mysql", "sqlite"])
@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT sum(big) FROM people; -- all", BIG),
        ("SELECT SUM(DISTINCT big) FROM people", 17_000_000_000_000_000_004),
        ("SELECT sumIf(big, id < 4) FROM people", BIG - 4),
        ("SELECT sum(big) FILTER (WHERE id < 4) FROM people", BIG - 4),
        ("SELECT sum(sum(big)) OVER () FROM people GROUP BY city LIMIT 1", BIG),
        ("SELECT sum(1 + (big * id)) FROM people", 51_000_000_000_000_000_020),
        ("SELECT avg(big * id) FROM people", 1.275e19),
        ("SELECT count(*) FROM (SELECT boss FROM people GROUP BY boss HAVING sum(big) > 0) t", 3),
        ("SELECT sum(big) / 1e6 FROM people", 2.6e13),
        ("SELECT 0.5 * sum(big) FROM people", 1.3e19),
    ],
)
def test_a_total_is_right_past_64_bits(sql, value, dialect, checker):
    if dialect == "standard":
        sql = as_a_models(sql, checker)
    else:
        sql = repair_query(sql, checker, dialect=dialect).sql
    assert checker.clickhouse.query(sql).rows == [(value,)], sql


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT pow(sum(big), 2) FROM people WHERE {}", 16),
        ("SELECT CAST(sum(big) AS BIGINT) FROM people WHERE {}", 4),
        ("SELECT total * 0.5 FROM (SELECT sum(big) AS total FROM people WHERE {})", 2),
        ("SELECT pow(sum(big) OVER (), 2) FROM people WHERE {}", 16),
    ],
)
def test_a_total_that_must_keep_its_type_fails_rather_than_wraps(sql, value, checker):
    assert checker.clickhouse.query(as_a_models(sql.format("id = 4"), checker)).rows == [(value,)]
    with pytest.raises(QueryError, match="cannot be safely converted"):
        checker.clickhouse.query(as_a_models(sql.format("id > 0"), checker))


def test_a_widened_sum_divides_as_its_dialect_does(checker):
    sql = "SELECT sum(big) / 8 FROM people WHERE id = 4"
    for dialect, quotient in [("postgres", 0.5), ("sqlite", 0)]:
        assert checker.clickhouse.query(repair_query(sql, checker, dialect=dialect).sql).rows == [(quotient,)]


def test_clickhouses_own_sum_stays_and_gets_a_remark(checker):
    done = repair_query("SELECT sum(big) FROM people GROUP BY id", checker)
    assert done.status == "valid"
    assert "cannot wrap round" in done.differences[0]
