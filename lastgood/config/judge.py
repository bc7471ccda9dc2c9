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
    """What the model looks for."""
    role: str = "You are a careful, impartial judge."
    """Who the model is."""
    task: str = ""
    """What the items are."""
    verdicts: tuple[str, ...] = ("pass", "fail")
    """The answers to choose from."""
    examples: tuple[dict[str, Any], ...] = ()
    """Tables with `item` and `verdict`, and optionally `reasoning`, `score` and `notes`."""
    llm: str | None = None
    """Another `[llm.NAME]` than the job's. Its temperature is 0 unless `options` has one."""
    review_below: Percent = 70
    """A judgement with a lower confidence, out of 100, waits for a person."""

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
    """The columns that the model sees. By default, all."""
    truth: str | None = None
    """A column with the right verdict, where it is known. The model never sees it."""
    compare: str | None = None
    """A column of labels to compare with the model's own. The model never sees it."""
    batch_size: Annotated[int, Meta(ge=1, le=200)] = 10
    """The most items in one request, up to 200."""
    batch_chars: Annotated[int, Meta(ge=1)] = 16_000
    """The most characters in one request. A larger item goes alone, uncut."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("truth", "compare"):
            if (name := getattr(self, key)) and plain(name) in map(plain, self.fields):
                raise ValueError(f"fields lists {name!r}, but the {key} column is never shown to the model.")


class Judging(Batching, frozen=True, forbid_unknown_fields=True, kw_only=True):
    input: str | None = None
    """A CSV, TSV, JSON or JSON Lines file. Its path may hold `{date}`."""
    sql: str | None = None
    """A query, in place of `input`."""
    encoding: str | None = None
    """The input's encoding, if it is not to be detected."""
    sample: Annotated[int, Meta(ge=1)] | None = None
    """Judge only this many rows. A reordered input gives the same sample."""
    seed: int = 0
    """Picks another sample."""
    max_unjudged: Annotated[float, Meta(ge=0, le=1)] = 0.1
    """A larger share of unjudged items fails the run. Unless it is 0, one is allowed."""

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
    """The least score, out of 100, that is published."""
    max_chars: Annotated[int, Meta(ge=1)] = 200_000
    """A longer output is held, unread."""
