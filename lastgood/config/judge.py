"""[jobs.NAME.judge] and validate.judge in lastgood.toml."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any
from unicodedata import normalize

from msgspec import Meta, Struct

from lastgood.resilience.suffixes import Format

Percent = Annotated[int, Meta(ge=0, le=100)]
JUDGE_OUTPUTS = (Format.JSON_LINES, Format.CSV, Format.HTML)


def verdict_in(word: object, verdicts: Iterable[str]) -> str | None:
    """The verdict that a model or a person means, whatever the letter case or the full stop after it."""
    return next((verdict for verdict in verdicts if plain(verdict) == plain(word)), None)


def plain(word: object) -> str:
    return normalize("NFKC", str(word)).strip().removesuffix(".").casefold()


class Rubric(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What the model is told."""

    criteria: str | tuple[str, ...]
    role: str = "You are a careful, impartial judge."
    task: str = ""
    verdicts: tuple[str, ...] = ("pass", "fail")
    examples: tuple[dict[str, Any], ...] = ()
    llm: str | None = None
    review_below: Percent = 70

    def __post_init__(self) -> None:
        if not "".join(self.criteria).strip():
            raise ValueError("criteria is empty: say what the judge should look for.")
        if len({plain(verdict) for verdict in self.verdicts} - {""}) < max(2, len(self.verdicts)):
            raise ValueError("verdicts must be two or more different words.")
        for number, example in enumerate(self.examples, 1):
            if verdict_in(example.get("verdict"), self.verdicts) is None:
                raise ValueError(f"example {number} needs a verdict, one of: {', '.join(self.verdicts)}.")


class Batching(Rubric, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What a judge of many items needs besides."""

    fields: tuple[str, ...] = ()
    truth: str | None = None
    compare: str | None = None
    batch_size: Annotated[int, Meta(ge=1, le=200)] = 10
    batch_chars: Annotated[int, Meta(ge=1)] = 16_000

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("truth", "compare"):
            if (name := getattr(self, key)) and plain(name) in map(plain, self.fields):
                raise ValueError(f"fields lists {name!r}, but the {key} column is never shown to the model.")


class Judging(Batching, frozen=True, forbid_unknown_fields=True, kw_only=True):
    input: str | None = None
    sql: str | None = None
    encoding: str | None = None
    sample: Annotated[int, Meta(ge=1)] | None = None
    seed: int = 0
    max_unjudged: Annotated[float, Meta(ge=0, le=1)] = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.input) == bool(self.sql):
            raise ValueError("a judge needs either input (a CSV or JSON Lines file) or sql.")
        try:
            (self.input or "").format(date=date.max)
        except (LookupError, ValueError, AttributeError, TypeError):
            raise ValueError("input is a path, which may hold {date} or {date:%Y/%m}.") from None
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f'encoding cannot be {self.encoding!r}; try "utf-8" or "cp1252".') from None


class Gate(Rubric, frozen=True, forbid_unknown_fields=True, kw_only=True):
    min_score: Percent = 70
    max_chars: Annotated[int, Meta(ge=1)] = 200_000
