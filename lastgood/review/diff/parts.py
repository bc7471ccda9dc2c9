"""What a comparison finds, as the command, the page and a notice are given it."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lastgood.errors import Refused
from lastgood.units import count

Kind = Literal["changed", "added", "removed"]
KINDS: tuple[Kind, ...] = ("changed", "added", "removed")


class Change(NamedTuple):
    """One row, by column. The side that does not have it is None."""

    old: dict[str, Any] | None
    new: dict[str, Any] | None
    cells: tuple[str, ...] = ()  # the columns in which the two differ

    @property
    def kind(self) -> Kind:
        if self.old is None:
            return "added"
        return "removed" if self.new is None else "changed"


class Line(NamedTuple):
    kind: Literal["added", "removed", "same", "hunk"]
    number: int  # in the old text if it was removed, otherwise in the new
    text: str  # as in a unified diff, with its sign


@dataclass(frozen=True)
class Part:
    """One table, text or list of files. Its changes can be read once, and only until the next part."""

    kind: Literal["rows", "paths", "files", "lines", "bytes", "same"]
    summary: str
    file: str = ""  # inside a folder
    table: str = ""
    columns: tuple[str, ...] = ()  # the new ones, then those that are gone
    key: tuple[str, ...] = ()
    touched: Mapping[str, int] = field(default_factory=dict)  # how many rows changed in each column
    changes: Iterable[Change] = ()
    lines: Iterable[Line] = ()

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.file, self.table]))

    @property
    def headline(self) -> str:
        return f"{self.title}: {self.summary}" if self.title else self.summary


class TooLong(Refused):
    """The comparison has used up its time."""


class Budget:
    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float | None:
        """Seconds, or None for no limit."""
        return None if self._end == math.inf else self._end - time.monotonic()

    def spent(self) -> bool:
        return time.monotonic() >= self._end

    def check(self) -> None:
        if self.spent():
            raise TooLong("The comparison takes too long.")


def tally(counts: Mapping[Kind, int], noun: str = "") -> str:
    """Such as "2 changed, 1 added", or with a noun "2 files changed, 1 added"."""
    said: list[str] = []
    for kind in KINDS:
        number = counts.get(kind, 0)
        if number and noun and not said:
            said.append(f"{count(number, noun)} {kind}")
        elif number:
            said.append(f"{number:,} {kind}")
    return ", ".join(said)
