import pytest

from tests.support.provider_faults import CASES, decided_rightly, play
from tests.support.replay_server import ReplayServer


@pytest.fixture(scope="module")
def server():
    with ReplayServer(CASES) as running:
        yield running


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_decision_and_the_wait_are_right_plain_and_streamed(server, case):
    for stream in (False, True):
        outcome = play(server, case, stream)
        assert decided_rightly(case, outcome), outcome
        if outcome.verdict and "wait_s" in case:
            assert outcome.verdict.retry_after == pytest.approx(case["wait_s"], abs=1)
