"""Turn a list of items into members, and refuse a list whose members would get in each other's way."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from msgspec import Struct

from lastgood.config import fields, limits
from lastgood.config.config import Config
from lastgood.masking import Masker
from lastgood.resilience.errors.verdict import Fatal

_MAX_KEY = 50  # bytes; it is part of file names


class Member(Struct, frozen=True):
    key: str
    params: dict[str, Any]
    output: str | None = None
    fault: str = ""  # why this one cannot run. The others can


def of(config: Config, job: str, day: date, items: Sequence[Mapping[str, Any]], mask: Masker) -> list[Member]:
    members = [_member(config, job, day, number, item, mask) for number, item in enumerate(items, 1)]
    keys: dict[str, str] = {}
    for member in members:
        # In one letter case, since some file systems take two spellings for one name.
        if member.key.casefold() in keys:
            raise Fatal(f"for_each has two items with the key {member.key!r}", reason="items")
        keys[member.key.casefold()] = member.key
    _require_own_places(config, job, day, members)
    return members


def _member(
    config: Config, job: str, day: date, number: int, item: Mapping[str, Any], mask: Masker
) -> Member:
    first = next(iter(item.values()), None)
    key = "" if first is None else str(first).strip()
    if (
        not key.strip(".")
        or len(key.encode()) > _MAX_KEY
        or re.search(r"[\x00-\x1f\x7f]", key)
        or mask(key) != key
    ):
        text = f"its key, which is its first field, must be 1 to {_MAX_KEY} bytes of text on one line"
        raise Fatal(f"item {number:,} of for_each is refused: {text}", reason="items")
    shown = json.dumps(item, ensure_ascii=False)
    if mask(shown) != shown:
        return Member(key, {}, fault="its fields hold a secret, which may not be stored or shown")
    settings, params = config.jobs[job], dict(item)
    if settings.shell_texts and (fault := limits.parameters_fault(settings.params | params)):
        return Member(key, {}, fault=fault)
    try:
        for recipient in settings.deliver.recipients if settings.deliver else ():
            if fields.is_personal(recipient):
                fields.addresses(recipient, settings.params | params)
        return Member(key, params, config.destination(job, day, params))
    except fields.BadField as error:
        return Member(key, params, fault=str(error))


def _require_own_places(config: Config, job: str, day: date, members: Sequence[Member]) -> None:
    def place(text: str) -> str:
        return os.path.realpath(config.path(text)).casefold()

    taken = {place(str(config.file)): "this file", place(str(config.state)): "the state folder"}
    taken |= {place(str(file)): "the configuration" for file in config.included}
    for other in config.jobs:
        if output := config.destination(other, day):
            taken[place(output)] = f"the job {other}"
    for member in members:
        if member.output is None:
            continue
        own = above = place(member.output)
        while above:
            if above in taken:
                raise Fatal(
                    f"{member.key} would write {member.output}, which belongs to {taken[above]}",
                    reason="items",
                )
            above = above.rpartition("/")[0]
        taken[own] = member.key
