"""The one retry policy, for runs, for requests inside a job and for the decorator."""

import functools
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

from lastgood.resilience.errors.verdict import Failure, UserRule, Verdict
from lastgood.units import Duration, show_duration

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True)
class Policy:
    retries: int = 2
    delay: float = 10
    backoff: float = 1
    jitter: float = 0
    max_wait: float = 3600

    def after(self, failures: int, verdict: Verdict) -> tuple[Verdict, float | None]:
        """The verdict to record for failure number `failures`, and the wait before the next try, if any."""
        if verdict.kind == "fatal" or verdict.spent:
            return verdict, None
        stated = verdict.retry_after or 0
        if stated > self.max_wait:
            asked = f"a wait of {show_duration(stated)}, and max_wait is {show_duration(self.max_wait)}"
            message = f"{verdict.message.rstrip('.')}. The server asks for {asked}."
            return replace(verdict, kind="fatal", message=message), None
        if failures > self.retries:
            return verdict, None
        grown = self.delay * self.backoff ** min(failures - 1, 100)
        own = min(grown, max(self.max_wait, self.delay))
        return verdict, max(stated, own) + random.uniform(0, self.jitter)


@dataclass(frozen=True)
class Retrier:
    """Tries one request until it works. Raises Failure with a fatal or a spent verdict."""

    policy: Policy = field(default_factory=Policy)
    rules: Sequence[UserRule] = ()
    sleep: Callable[[float], None] = time.sleep
    on_retry: Callable[[Verdict, float], None] = lambda verdict, wait: None

    def call(self, request: Callable[[], T]) -> T:
        from tenacity import Retrying

        tries = _Tries(self)
        try:
            return Retrying(sleep=self.sleep, **tries.hooks())(request)
        except Exception as error:
            if tries.verdict is None:
                raise
            raise Failure(tries.verdict) from error


@dataclass
class _Tries:
    """One request's failures: answers tenacity's questions from the policy."""

    retrier: Retrier
    verdict: Verdict | None = None  # set once there will be no further try
    wait: float = 0
    began: int = field(default_factory=time.monotonic_ns)

    def hooks(self) -> dict[str, Any]:
        return {"retry": self._again, "wait": lambda state: self.wait}

    def _again(self, state: "RetryCallState") -> bool:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, Exception):  # success, or Ctrl-C or a cancellation, which must get through
            return False
        from lastgood.resilience.errors.classify import classify

        # An error object that used up an earlier call's retries may be raised again, and gets new ones.
        if vars(error).get("lastgood_spent_at", self.began) < self.began:
            vars(error).pop("lastgood_verdict", None)
        verdict, wait = self.retrier.policy.after(state.attempt_number, classify(error, self.retrier.rules))
        if wait is None:
            self.verdict = replace(verdict, spent=True)
            # The error keeps its type, and an outer retry or the runner still sees that it is spent.
            vars(error).update(lastgood_verdict=self.verdict, lastgood_spent_at=time.monotonic_ns())
            return False
        self.wait = wait
        self.retrier.on_retry(verdict, wait)
        return True


@overload
def retry(function: Callable[P, T], /) -> Callable[P, T]: ...
@overload
def retry(
    *,
    retries: int = ...,
    retry_delay: float | str = ...,
    retry_backoff: float = ...,
    retry_jitter: float | str = ...,
    max_wait: float | str = ...,
    rules: Sequence[UserRule] = ...,
    on_retry: Callable[[Verdict, float], None] | None = ...,
    sleep: Callable[[float], Awaitable[None] | None] | None = ...,
) -> Callable[[Callable[P, T]], Callable[P, T]]: ...
def retry(
    function: Callable[..., Any] | None = None,
    /,
    *,
    retries: int = 2,
    retry_delay: float | str = 10,
    retry_backoff: float = 1,
    retry_jitter: float | str = 0,
    max_wait: float | str = 3600,
    rules: Sequence[UserRule] = (),
    on_retry: Callable[[Verdict, float], None] | None = None,
    sleep: Callable[[float], Any] | None = None,
) -> Any:
    """Retry a function, plain or async, while its failures are transient. The last error is raised as it is.

    The options are a job's keys of the same names. Pass `sleep` to test without waiting.
    """
    import inspect

    import tenacity

    if retries < 0 or retry_backoff < 1:
        raise ValueError("retries must be 0 or more, and retry_backoff 1 or more.")
    delay, jitter, longest = map(Duration.parse, (retry_delay, retry_jitter, max_wait))
    retrier = Retrier(
        Policy(retries, delay, retry_backoff, jitter, longest), rules, on_retry=on_retry or _log
    )

    async def pause(seconds: float) -> None:
        import asyncio

        if inspect.isawaitable(pending := (sleep or asyncio.sleep)(seconds)):
            await pending

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise TypeError("retry takes its options by name, as in @retry(retries=3).")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator cannot be retried: decorate the function that consumes it.")

        def plain(*args: Any, **kwargs: Any) -> Any:
            loop = tenacity.Retrying(sleep=sleep or time.sleep, **_Tries(retrier).hooks())
            return loop(lambda: function(*args, **kwargs))

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            async def once() -> Any:
                return await function(*args, **kwargs)

            return await tenacity.AsyncRetrying(sleep=pause, **_Tries(retrier).hooks())(once)

        return functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain)

    return decorate if function is None else decorate(function)


def _log(verdict: Verdict, wait: float) -> None:
    import logging

    from lastgood.masking import Masker

    message = Masker(())(verdict.message)
    logging.getLogger("lastgood").warning(
        "%s: %s; retrying in %s", verdict.reason, message, show_duration(wait)
    )
