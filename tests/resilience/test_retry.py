import asyncio
import math

import pytest

from lastgood import Failure, Fatal, Transient, Verdict, classify, retry
from lastgood.resilience.retry import Policy, Retrier


def waits(policy, retry_after=None):
    verdict = Verdict("transient", "server", "down", retry_after)
    return [policy.after(failures, verdict)[1] for failures in range(1, policy.retries + 2)]


def test_two_retries_ten_seconds_apart():
    assert waits(Policy()) == [10, 10, None]


def test_the_stated_wait_applies_only_if_it_is_longer():
    assert waits(Policy(), 196) == [196, 196, None]
    assert waits(Policy(), 0.12) == [10, 10, None]


def test_backoff_grows_up_to_max_wait_and_never_overflows():
    assert waits(Policy(retries=4, backoff=3, max_wait=100)) == [10, 30, 90, 100, None]
    assert math.isfinite(waits(Policy(retries=1000, backoff=100.0, max_wait=math.inf))[-2])


def test_jitter_only_adds():
    drawn = waits(Policy(retries=50, jitter=5), 196)[:-1]
    assert 196 <= min(drawn) < max(drawn) <= 201


def test_a_wait_over_max_wait_is_fatal_and_says_so_once():
    verdict, wait = Policy().after(1, Verdict("transient", "rate_limit", "Slow down.", 86400))
    assert (verdict.kind, wait) == ("fatal", None)
    assert verdict.message == "Slow down. The server asks for a wait of 24 h, and max_wait is 60 min."
    assert Policy().after(1, verdict)[0] == verdict


class Flaky:
    def __init__(self, *errors):
        self.errors, self.calls = list(errors), 0

    def __call__(self, value="done"):
        self.calls += 1
        if self.errors:
            raise self.errors.pop(0)
        return value


def test_a_request_that_runs_out_is_spent():
    flaky, slept = Flaky(*(TimeoutError() for _ in range(9))), []
    with pytest.raises(Failure) as caught:
        Retrier(sleep=slept.append).call(flaky)
    assert (flaky.calls, slept) == (3, [10, 10])
    assert Policy().after(1, classify(caught.value))[1] is None


def test_the_decorator_recovers_and_reports_each_retry(caplog):
    slept = []
    flaky = Flaky(Transient("busy", retry_after=196), ConnectionError())
    assert retry(retry_delay="1m", sleep=slept.append)(flaky)(value=7) == 7
    assert slept == [196, 60]
    assert "declared: busy; retrying in 196 s" in caplog.text


@pytest.mark.parametrize("error", [Fatal("no"), NameError("x"), KeyboardInterrupt(), SystemExit(1)])
def test_what_is_not_transient_is_raised_at_once_as_it_is(error):
    flaky = Flaky(error)
    with pytest.raises(type(error)):
        retry(flaky)()
    assert flaky.calls == 1


def test_nested_retries_do_not_multiply():
    flaky, quick = Flaky(*(TimeoutError() for _ in range(30))), retry(retry_delay=0)

    @quick
    def outer():
        try:
            quick(quick(flaky))()
        except TimeoutError as error:
            raise ConnectionError("wrapped") from error

    with pytest.raises(ConnectionError):
        outer()
    assert flaky.calls == 3


def test_one_exception_object_raised_again_gets_a_fresh_budget():
    error = TimeoutError()
    flaky = Flaky(*[error] * 5)
    with pytest.raises(TimeoutError):
        retry(retry_delay=0)(flaky)()
    assert retry(retry_delay=0)(flaky)() == "done"


def test_async_calls_each_have_their_own_budget():
    @retry(retry_delay=0)
    async def fetch(flaky):
        await asyncio.sleep(0)
        return flaky()

    async def all_at_once():
        return await asyncio.gather(*(fetch(Flaky(TimeoutError(), TimeoutError())) for _ in range(5)))

    assert asyncio.run(all_at_once()) == ["done"] * 5


def test_a_cancelled_task_is_not_retried():
    flaky = Flaky(asyncio.CancelledError())

    @retry
    async def fetch():
        flaky()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(fetch())
    assert flaky.calls == 1


def test_misuse_is_refused():
    with pytest.raises(TypeError, match="by name"):
        retry(3)
    with pytest.raises(TypeError, match="generator"):
        retry(lambda: (yield))
    with pytest.raises(ValueError, match="duration"):
        retry(retry_delay="soon")
