"""An item's fields in a path or among the recipients. Items are data, so what they may become is narrow."""

import re
from collections.abc import Mapping
from datetime import date
from string import Formatter
from typing import Any

_ADDRESS = r"[\w.!#$%&'*+=^`{|}~-]+@[\w-]+(?:\.[\w-]+)+"


class BadField(ValueError):
    """The message names the field and the cause."""


def normal(name: str) -> str:
    """A column's heading as a field's name: "Customer ID" is customer_id."""
    return re.sub(r"\W+", "_", name.strip().lower()).strip("_")


def named_in(template: str) -> list[str]:
    """The fields that a template uses. `date` is the run's, and not a field."""
    names = (name for _, name, _, _ in Formatter().parse(template) if name)
    return [name for name in names if re.split(r"[.\[]", name)[0] != "date"]


def dates_in(template: str, day: date) -> list[str]:
    """What a date puts into a path. Two dates with the same give every item the same path."""
    used = [(name, spec) for _, name, spec, _ in Formatter().parse(template) if name]
    return [f"{{{name}:{spec}}}".format(date=day) for name, spec in used if name not in named_in(template)]


def path(template: str, day: date, fields: Mapping[str, Any]) -> str:
    """A field fills part of one name in the path. It cannot add a level, or lead up or home."""
    values = {name: _value(name, fields) for name in named_in(template)}
    for name, value in values.items():
        text = str(value)
        if not text.strip(". ") or re.search(r"[/\\\x00-\x1f]|^~", text) or isinstance(value, dict | list):
            raise BadField(f"its field {name} is {text[:80]!r}, which cannot be part of a path")
    try:
        return template.format(**values, date=day)
    except (ValueError, TypeError) as error:
        raise BadField(f"its fields do not fit {template}: {error}") from None


def is_personal(recipient: str) -> bool:
    """Whether an entry of `deliver.to` is filled from the item."""
    return bool(re.search(r"\{[\w ]+\}", recipient))


def addresses(template: str, fields: Mapping[str, Any]) -> list[str]:
    """Plain mail addresses and nothing else. A field may list several."""
    text = re.sub(r"\{([\w ]+)\}", lambda field: str(_value(field[1], fields)), template)
    found = [address for address in re.split(r"\s*[,;]\s*", text.strip()) if address]
    if not found or not all(re.fullmatch(_ADDRESS, address) for address in found):
        raise BadField(f"its recipient {template} is {text[:80]!r}, which is not a mail address")
    return found


def _value(name: str, fields: Mapping[str, Any]) -> Any:
    for spelling in (name, normal(name)):
        if spelling in fields:
            return "" if fields[spelling] is None else fields[spelling]
    raise BadField(f"it has no field {name}, only {', '.join(fields)}")
