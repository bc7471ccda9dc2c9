"""What a failure is, and the exceptions that carry that knowledge."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["transient", "fatal"]


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    reason: str
    message: str
    retry_after: float | None = None  # the wait that the server stated, in seconds
    rule: str = ""  # which rule decided
    spent: bool = False  # a request has used up the retries, so nothing around it may try again


class Failure(Exception):
    """An error whose verdict is already known."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


class Transient(Failure):
    """Raise this from a job to have it tried again."""

    def __init__(
        self, message: str = "", retry_after: float | None = None, *, reason: str = "declared"
    ) -> None:
        super().__init__(Verdict("transient", reason, str(message), retry_after, "raised Transient"))


class Fatal(Failure):
    """Raise this from a job when another try cannot help."""

    def __init__(self, message: str = "", *, reason: str = "declared") -> None:
        super().__init__(Verdict("fatal", reason, str(message), None, "raised Fatal"))


@dataclass(frozen=True)
class UserRule:
    """One [[errors]] table: a regular expression, its verdict, and an error that it must match."""

    match: str
    kind: Kind
    example: str
    reason: str = "user_rule"
