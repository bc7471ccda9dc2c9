"""A part's changes as text, for the command and the page alike."""

import json
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec

from lastgood.masking import Masker
from lastgood.review.diff.parts import Change, Kind, Part
from lastgood.units import count

SIGNS: dict[Kind, str] = {"changed": "~", "added": "+", "removed": "-"}
_TOUCHED = 8  # columns that are named
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Cell(NamedTuple):
    text: str
    was: str | None = None  # if it changed


def method(part: Part) -> str:
    """How a table's rows were matched, and where they changed."""
    if part.kind != "rows":
        return ""
    if not part.key:
        return "No key was found, so whole rows are compared."
    said = f"Matched by {', '.join(part.key)}."
    touched = [f"{name} in {count(rows, 'row')}" for name, rows in part.touched.items()]
    if touched[_TOUCHED:]:
        touched[_TOUCHED:] = [f"and {len(touched) - _TOUCHED:,} more"]
    return f"{said} Changed: {', '.join(touched)}." if touched else said


def cells(part: Part, change: Change, mask: Masker) -> list[Cell]:
    old, new = change.old or {}, change.new or {}
    found = []
    for name in part.columns:
        if name in change.cells:
            found.append(_changed(old[name], new[name], mask))
        else:
            found.append(Cell(_text(new.get(name, old.get(name, "")), mask)))
    return found


def _changed(old: Any, new: Any, mask: Masker) -> Cell:
    was, now = _text(old, mask), _text(new, mask)
    if was == now:  # such as "1" and 1
        return Cell(_json(new, mask), _json(old, mask))
    if normalize("NFC", was) == normalize("NFC", now):  # such as é, and e with a combining accent
        return Cell(json.dumps(now), json.dumps(was))
    return Cell(now or '""', was or '""')


def _text(value: Any, mask: Masker) -> str:
    """Text is quoted only where it has something that could not be seen."""
    if isinstance(value, str) and value.isprintable() and value == value.strip():
        return mask(value)
    return _json(value, mask)


def _json(value: Any, mask: Masker) -> str:
    return mask(_encode(masked(value, mask)).decode())


def masked(value: Any, mask: Masker) -> Any:
    """Not Masker.deep(), which would turn an exact decimal into text."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {mask(name): masked(one, mask) for name, one in value.items()}
    if isinstance(value, list):
        return [masked(one, mask) for one in value]
    return value
