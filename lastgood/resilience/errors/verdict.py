"""What a failure is, and the exceptions that carry that knowledge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lastgood.logs import one_line

Kind = Literal["transient", "fatal"]

# The rule behind a failure that lastgood raises itself, by its reason: the setting to look at, if any.
_CHECKS = {
    "timeout": "the job's timeout",
    "memory": "the job's max_memory",
    "not_ready": "the job's wait_for",
    "budget": "max_tokens_per_run or max_cost",
    "no_output": "a job must write its output",
    "invalid_output": "output validation",
    "wrote_destination": "a job must write to the staged file",
    "interrupted": "an interrupted attempt is tried again",
    "cancelled": "lastgood cancel",
    "config": "configuration",
}


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    reason: str
    message: str
    retry_after: float | None = None  # the wait that the server stated, in seconds
    rule: str = ""  # which rule decided
    spent: bool = False  # a request has used up the retries, so nothing around it may try again

    def __post_init__(self) -> None:
        # It quotes jobs, files and servers, and is shown inside our own lines.
        object.__setattr__(self, "message", one_line(self.message))


class Failure(Exception):
    """An error whose verdict is already known."""

    def __init__(self, verdict: Verdict, text: str = "") -> None:
        """`text` is the message as it was written, with its line breaks."""
        super().__init__(text or verdict.message)
        self.verdict = verdict
        if verdict.retry_after:  # so that the wait is still there when only the traceback is
            self.add_note(f"  Retry after {verdict.retry_after:.3f} seconds.")

    def __reduce__(self) -> tuple[object, ...]:
        # Subclasses take other arguments, and a job's process pool has to pickle whichever is raised.
        return Exception.__new__, (type(self), *self.args), self.__dict__


class Transient(Failure):
    """Raise this from a job to have it tried again."""

    def __init__(
        self, message: str = "", retry_after: float | str | None = None, *, reason: str = "declared"
    ) -> None:
        wait = None if retry_after is None else float(retry_after)  # it often comes straight from a header
        super().__init__(
            Verdict("transient", reason, str(message), wait, _rule("Transient", reason)), str(message)
        )


class Fatal(Failure):
    """Raise this from a job when another try cannot help."""

    def __init__(self, message: str = "", *, reason: str = "declared") -> None:
        super().__init__(Verdict("fatal", reason, str(message), None, _rule("Fatal", reason)), str(message))


def _rule(raised: str, reason: str) -> str:
    """A job leaves the reason alone, and lastgood's own checks each give theirs."""
    if reason == "declared":
        return f"the job raised lastgood.{raised}"
    return _CHECKS.get(reason, f"{reason.replace('_', ' ')} check")


@dataclass(frozen=True)
class UserRule:
    """One [[errors]] table: a regular expression, its verdict, and an error that it must match."""

    match: str
    """A regular expression, sought in any letter case in the message and each field of its body."""
    kind: Kind
    """Whether such an error is retried."""
    example: str
    """An error that it must match, which `lastgood check` tries."""
    reason: str = "user_rule"
    """The reason that is recorded."""

    def __post_init__(self) -> None:
        try:
            matches_anything = re.search(self.match, "")
        except re.error as error:
            raise ValueError(f"match is not a regular expression: {error}.") from None
        if matches_anything:
            raise ValueError("match fits the empty text, and so every error.")

    @property
    def name(self) -> str:
        return f"[[errors]] {self.match!r}"


def overrule(verdict: Verdict, rules: Sequence[UserRule], *texts: str) -> Verdict:
    """The verdict of the first user's rule that matches the message or one of `texts`, or else this one."""
    for rule in rules:
        if any(re.search(rule.match, text, re.IGNORECASE) for text in (verdict.message, *texts)):
            return replace(verdict, kind=rule.kind, reason=rule.reason, rule=rule.name)
    return verdict


def overruled(verdict: Verdict, rules: Sequence[UserRule]) -> bool:
    """Whether one of the user's rules gave this verdict."""
    return any(verdict.rule == rule.name for rule in rules)
