import pytest

from tests.jobs.sql.scoring import EXPECTED, cases, outcome


@pytest.mark.parametrize("case", cases("corpus"), ids=lambda case: case["id"])
def test_case(case, shop):
    assert outcome(case, shop) == EXPECTED[case["expect"]]
