"""A query keeps its meaning: it gives the rows that PostgreSQL, MariaDB or SQLite gave."""

import re

import pytest

from lastgood.sql.check import Checker
from lastgood.sql.repair import repair_query
from lastgood.sql.rules.mend import Candidate, mend
from tests.sql.dialects.record import cell
from tests.sql.scoring import cases, engine


@pytest.fixture(scope="module")
def checker():
    with engine("dialects") as clickhouse:
        yield Checker(clickhouse, {})


def as_a_models(sql, checker):
    draft = Candidate(sql, checker.check(sql), dialects=frozenset({"standard"}), by_model=True)
    done = mend(draft, checker, assume=False)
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
