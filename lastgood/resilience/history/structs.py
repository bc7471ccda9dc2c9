"""What is kept of a night, and what a comparison gives. Profiles are stored: add fields only at the end."""

import datetime as dt
from typing import Literal

from msgspec import Struct, field

Kind = Literal["number", "time", "text", "empty"]


class Rules(Struct, frozen=True):
    ignore: tuple[str, ...] = ()
    not_null: tuple[str, ...] = ()
    unique: tuple[str, ...] = ()  # together they are one key
    max_change: dict[str, float] = field(default_factory=dict)
    allow_empty: bool = False
    max_shrink: float = 0.5  # of a file that is no table
    format: str | None = None  # a suffix to read the file as, in place of its own

    @property
    def named(self) -> tuple[str, ...]:
        return (*self.ignore, *self.not_null, *self.unique, *self.max_change)


class Column(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    name: str
    kind: Kind = "empty"  # of most filled cells
    empty: float = 1  # share of the rows
    stray: float = 0  # share of the filled cells that are not of the column's kind
    commonest: float = 0  # share of the filled cells that hold the commonest value
    typical: float = 0  # numbers: the geometric mean of those that are not 0. Text: the mean length
    total: float = 0
    largest: float = 0  # whatever its sign
    negative: float = 0  # share of the numbers that are not 0
    whole: bool = False  # no number has a fraction
    half_hours: int = 0  # of the day's 48, those that some row's time falls in
    newest: str = ""  # the latest date or time
    groups: dict[str, float] = field(default_factory=dict)  # each label's share, where there are few


class Breach(Struct, frozen=True):
    """Rows that break a rule of the user's, counted over the whole table."""

    rule: Literal["not_null", "unique"]
    columns: tuple[str, ...]
    rows: int


class Part(Struct, frozen=True, omit_defaults=True):
    """A table, or a file that holds none."""

    name: str  # the file in a folder, the sheet, the list or the query; "" for the output itself
    rows: int | None = None  # None for a file that is no table
    size: int = 0  # bytes, of a file that is no table
    identity: str = ""  # a part with another identity has another history
    digest: int = 0  # of the rows, in any order
    duplicates: float = 0  # share of the rows that repeat another
    columns: tuple[Column, ...] = ()
    breaches: tuple[Breach, ...] = ()
    unread: bool = False  # it is too large to look into


class Profile(Struct, frozen=True, omit_defaults=True):
    size: int = 0
    parts: tuple[Part, ...] = ()
    files: int | None = None  # of a folder
    partial: bool = False  # there are more parts than these


class Night(Struct, frozen=True):
    date: dt.date
    slot: dt.datetime
    profile: Profile
    approved: bool = False  # it was accepted although it had findings


class Finding(Struct, frozen=True, omit_defaults=True):
    check: str
    column: str | None
    message: str
    table: str = ""
    cause: str = ""  # equal for two nights that are held for the same thing
    stated: bool = False  # by a rule of the user's
    # For a chart, where the finding is about a figure. Between low and high it would have passed.
    points: tuple[tuple[dt.date, float], ...] = ()
    value: float | None = None
    low: float | None = None
    high: float | None = None
