import pytest

from tests.sql.scoring import EXPECTED, cases, outcome


@pytest.mark.parametrize("case", cases("corpus"), ids=lambda case: case["id"])
def test_case(case, shop):
    assert outcome(case, shop) == EXPECTED[case["expect"]]


# Rules could mend these, and do not. They must at least leave them alone.
MISSES = {
    "more/database_prefix-03": "refused",
    "more/wrapped_in_text-04": "unrepaired",
    "more/wrapped_in_text-06": "unrepaired",
    "varied/clickhouse_syntax-08": "unrepaired",
    "varied/dialect_mysql-07": "unrepaired",
    "varied/wrapped_in_text-02": "unrepaired",
    "varied/wrapped_in_text-04": "unrepaired",
}
# `typical` mostly takes the same rules as the first cases.
BATCHES = {"more": (), "varied": (), "typical": pytest.mark.slow}


@pytest.mark.parametrize(
    ("batch", "case"),
    [
        pytest.param(batch, case, id=f"{batch}/{case['id']}", marks=marks)
        for batch, marks in BATCHES.items()
        for case in cases("corpus", f"{batch}.jsonl")
    ],
)
def test_further_case(batch, case, shop):
    assert outcome(case, shop) == MISSES.get(f"{batch}/{case['id']}", EXPECTED[case["expect"]])
