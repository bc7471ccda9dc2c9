"""Whether a valid output is so unlike the recent ones that a person should look first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from lastgood.config.settings import Validate
from lastgood.units import show_size

_WORTH_COMPARING = 1024


class Measured(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def records(self) -> int | None: ...


def suspicious(new: Measured, recent: Sequence[Measured], rules: Validate) -> str | None:
    if not recent or (rules.allow_empty and (new.records == 0 or new.size == 0)):
        return None
    last = "the last good version" if len(recent) == 1 else f"the last {len(recent)} good versions"
    # An object such as {"error": "unauthorized"} has no count, where a list of the same format had one.
    uncounted = new.records is None and Path(new.name).suffix == Path(recent[0].name).suffix == ".json"
    if (new.records == 0 or uncounted) and all(old.records for old in recent):
        return (
            f"the output has no records, and {last} had at least {min(old.records or 0 for old in recent):,}"
        )
    smallest = min(old.size for old in recent)
    if smallest >= _WORTH_COMPARING and new.size < smallest * (1 - rules.max_shrink):
        return f"the output shrank to {show_size(new.size)}, and {last} had at least {show_size(smallest)}"
    return None
