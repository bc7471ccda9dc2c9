"""A query keeps its meaning: it gives the rows that PostgreSQL, MariaDB or SQLite gave."""

import re

import pytest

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
