"""The one retry policy, for runs, for requests inside a job and for the decorator."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from lastgood.resilience.verdict import Failure, UserRule, Verdict

T = TypeVar("T")


@dataclass(frozen=True)
class Policy:
    retries: int = 2
    delay: float = 10
    backoff: float = 1
    jitter: float = 0
    max_wait: float = 3600

    def after(self, failures: int, verdict: Verdict) -> tuple[Verdict, float | None]:
        """The verdict to record for failure number `failures`, and the wait before the next try, if any."""
        stated = verdict.retry_after or 0
        if stated > self.max_wait:
            return replace(verdict, kind="fatal"), None
        if verdict.kind == "fatal" or verdict.spent or failures > self.retries:
            return verdict, None
        return verdict, max(stated, self.delay * self.backoff ** (failures - 1)) + random.uniform(
            0, self.jitter
        )


@dataclass(frozen=True)
class Retrier:
    """Tries one request until it works. Raises Failure with a fatal or a spent verdict."""

    policy: Policy = field(default_factory=Policy)
    rules: Sequence[UserRule] = ()
    sleep: Callable[[float], None] = time.sleep
    on_retry: Callable[[Verdict, float], None] = lambda verdict, wait: None

    def call(self, request: Callable[[], T]) -> T:
        from lastgood.resilience.classify import classify

        failures = 0
        while True:
            try:
                return request()
            except Exception as error:
                failures += 1
                verdict, wait = self.policy.after(failures, classify(error, self.rules))
                if wait is None:
                    raise Failure(replace(verdict, spent=True)) from error
            self.on_retry(verdict, wait)
            self.sleep(wait)
