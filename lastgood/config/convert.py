"""Turn TOML into typed settings, and name each part that does not fit, with a near miss if there is one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from lastgood.config.mistakes import MAX_MISTAKES, Mistake
from lastgood.config.sections import SECTIONS
from lastgood.config.settings import Job, Top
from lastgood.errors import suggest

T = TypeVar("T")


@dataclass(frozen=True)
class Converted(Generic[T]):
    value: T | None  # without the parts that do not fit; None if that leaves too little
    mistakes: list[Mistake]
    lost: set[str]  # the table's own keys that were left out, wholly or in part


@dataclass(frozen=True)
class _Misfit:
    steps: list[str | int]  # the keys and list positions that lead to it
    text: str
    stray: bool = False  # a key that does not exist


def convert(value: Any, kind: type[T], key: str, unknown: Collection[str] = ()) -> Converted[T]:
    """`unknown` has the keys that lack a variable, whose values cannot be judged."""
    mistakes: list[Mistake] = []
    removed: list[str] = []
    lost: set[str] = set()
    shifts: Counter[str] = Counter()  # how many entries each list has lost
    while len(removed) < MAX_MISTAKES:
        try:
            typed = msgspec.convert(value, kind, strict=False, dec_hook=lambda unit, text: unit.parse(text))
            return Converted(typed, mistakes, lost)
        except msgspec.ValidationError as error:
            misfit = _explain(str(error), kind)
        place = _key(key, misfit.steps, shifts)
        # A table may not fit only because a key in it was removed above, or lacks a variable.
        explained = _covers(place, removed) or _covers(re.sub(r"\[\d+\]", "", place), unknown)
        if misfit.stray or not explained:
            mistakes.append(Mistake(place, misfit.text))
        if not misfit.steps:
            break
        # msgspec stops at the first misfit, so the next shows once this one is gone.
        if not removed:
            value = deepcopy(value)
        _remove(value, misfit.steps)
        removed.append(place)
        lost.add(str(misfit.steps[0]))
        if isinstance(misfit.steps[-1], int):
            shifts[place.rpartition("[")[0]] += 1
    return Converted(None, mistakes, lost)


def _key(key: str, steps: Sequence[str | int], shifts: Counter[str]) -> str:
    """A list's entries are numbered as in the file, though some have been removed."""
    for step in steps:
        if isinstance(step, int):
            key += f"[{step + shifts[key]}]"
        else:
            key = f"{key}.{step}".removeprefix(".")
    return key


def _covers(key: str, others: Collection[str]) -> bool:
    return any(other == key or other.startswith(f"{key}.") for other in others)


def _remove(value: Any, steps: Sequence[str | int]) -> None:
    for step in steps[:-1]:
        value = value[step]
    del value[steps[-1]]


def _explain(message: str, kind: Any) -> _Misfit:
    text, _, where = message.partition(" - at `$")
    info = _type_at(msgspec.inspect.type_info(kind), where)
    # msgspec does not say which entry of a free table it means.
    named = re.findall(r"\w+", where.partition("[...]")[0])
    steps: list[str | int] = [int(step) if step.isdigit() else step for step in named]
    if stray := re.fullmatch("Object contains unknown field `(.*)`", text, re.DOTALL):
        known = [field.encode_name for field in getattr(info, "fields", ())]
        return _Misfit([*steps, stray[1]], f"no such key.{_hint(stray[1], known, kind)}", stray=True)
    if wrong := re.fullmatch("Invalid enum value '(.*)'", text):
        values = [str(one) for one in getattr(info, "values", ())]
        text = f"{wrong[1]!r} is not one of {', '.join(values)}.{suggest(wrong[1], values)}"
    return _Misfit(
        steps, text.replace("`object`", "a table").replace("Object missing required field", "needs")
    )


def _hint(name: str, known: list[str], kind: Any) -> str:
    if kind is Top and name in Job.__struct_fields__:
        return " It belongs under [defaults] or [jobs.NAME]."
    if kind is Top:
        return suggest(name, [*known, *SECTIONS])
    if name in Top.__struct_fields__:
        return suggest(name, known) or " It belongs above the first table."
    return suggest(name, known)


def _type_at(info: Any, where: str) -> Any:
    """The type that msgspec expected at a path such as `.queries[0].title`."""
    for step in [*re.findall(r"\w+|\[[^\]]*\]", where), None]:
        if isinstance(info, msgspec.inspect.UnionType):
            info = next((one for one in info.types if hasattr(one, "fields")), info.types[0])
        if step is None:
            break
        fields = {field.encode_name: field.type for field in getattr(info, "fields", ())}
        info = fields.get(step) or getattr(info, "item_type", None) or getattr(info, "value_type", None)
    return info
