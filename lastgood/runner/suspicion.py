"""Whether a valid output is so unlike the recent ones that a person should look first."""

from collections.abc import Sequence
from pathlib import Path

from lastgood.config.settings import Validate
from lastgood.storage.ledger.rows import Version
from lastgood.units import show_size

_WORTH_COMPARING = 1024


def suspicious(new: Version, recent: Sequence[Version], rules: Validate) -> str | None:
    if not recent or (rules.allow_empty and (new.records == 0 or new.size == 0)):
        return None
    last = "the last good version" if len(recent) == 1 else f"the last {len(recent)} good versions"
    fewest = min(old.records or 0 for old in recent)
    if fewest and _has_no_records(new, recent[0]):
        return f"the output has no records, and {last} had at least {fewest:,}"
    smallest = min(old.size for old in recent)
    if smallest >= _WORTH_COMPARING and new.size < smallest * (1 - rules.max_shrink):
        return f"the output shrank to {show_size(new.size)}, and {last} had at least {show_size(smallest)}"
    return None


def _has_no_records(new: Version, old: Version) -> bool:
    # An object such as {"error": "unauthorized"} has no count, where a list of the same format had one.
    both_json = Path(new.name).suffix == Path(old.name).suffix == ".json"
    return new.records == 0 or (new.records is None and both_json)
