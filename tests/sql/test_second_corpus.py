import pytest

from tests.sql.scoring import EXPECTED, cases, outcome

# Rules could mend these, and do not. They must at least leave them alone.
MISSES = {
    "cte_subquery-09",
    "dialect_postgres-19",
    "dialect_sqlite-17",
}


@pytest.mark.parametrize("case", cases("second_corpus"), ids=lambda case: case["id"])
def test_case(case, fleet):
    assert outcome(case, fleet) == ("unrepaired" if case["id"] in MISSES else EXPECTED[case["expect"]])
