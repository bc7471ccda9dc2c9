import pytest

from tests.jobs.sql.scoring import EXPECTED, cases, outcome


@pytest.mark.parametrize("case", cases("corpus"), ids=lambda case: case["id"])
def test_case(case, shop):
    assert outcome(case, shop) == EXPECTED[case["expect"]]


# Rules could mend these, and do not. They must at least leave them alone.
MISSES = {
    "database_prefix-03": "refused",
    "wrapped_in_text-04": "unrepaired",
    "wrapped_in_text-06": "unrepaired",
}


@pytest.mark.parametrize("case", cases("corpus", "more.jsonl"), ids=lambda case: case["id"])
def test_further_case(case, shop):
    assert outcome(case, shop) == MISSES.get(case["id"], EXPECTED[case["expect"]])
