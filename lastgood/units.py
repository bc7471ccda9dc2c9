"""Durations and sizes, as people write and read them."""

import math
import re
from typing import Self

from lastgood.errors import suggest

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SECONDS |= {"sec": 1, "min": 60, "hr": 3600}
_SECONDS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_SECONDS |= {f"{name}s": worth for name, worth in _SECONDS.items() if name not in ("ms", "s", "m")}
_BYTES: dict[str, float] = {"b": 1}
for _power, _letter in enumerate("kmgt", 1):
    _BYTES |= {_letter: 1000**_power, f"{_letter}b": 1000**_power, f"{_letter}ib": 1024**_power}
_TERM = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def _amount(value: object, units: dict[str, float], what: str) -> float:
    text = str(value).strip().lower()
    if re.fullmatch(r"\d{1,18}(\.\d+)?", text):
        return float(text)
    if len(text) > 60 or not re.fullmatch(f"(?:{_TERM})+", text):
        raise ValueError(f"{value!r} is not {what}.")
    terms = re.findall(_TERM, text)
    for _, unit in terms:
        if unit not in units:
            raise ValueError(f"{value!r} is not {what}.{suggest(unit, units)}")
    return sum(float(number) * units[unit] for number, unit in terms)


class Duration(float):
    """Seconds. "none" is no limit."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if str(value).lower() == "none":
            return cls(math.inf)
        return cls(_amount(value, _SECONDS, 'a duration such as 90, "90s" or "1h30m"'))


class Size(int):
    """Bytes."""

    @classmethod
    def parse(cls, value: object) -> Self:
        return cls(_amount(value, _BYTES, 'a size such as 4096, "500MB" or "2GiB"'))


def show_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 2):g} s"
    for limit, worth, unit in ((300, 1, "s"), (7200, 60, "min"), (172800, 3600, "h")):
        if seconds < limit:
            return f"{seconds / worth:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"


def show_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
