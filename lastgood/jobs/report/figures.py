"""Values as people read them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from lastgood.logs import printable

_ROUNDED = 4  # A column with no more decimals than this was rounded by its query, and is shown whole.
_EXACT = 8  # A decimal with more is most likely a quotient, whose last digits mean nothing.


@dataclass(frozen=True)
class Style:
    """One number of decimals for a column, so that its digits line up."""

    decimals: int = 0

    @classmethod
    def of(cls, values: Sequence[Any], kind: str) -> "Style":
        if exact := [value for value in values if isinstance(value, Decimal)]:
            return cls._of_decimals(exact, declared="Decimal(" in kind)
        floats = [abs(value) for value in values if isinstance(value, float) and 0 < abs(value) < math.inf]
        if "Float" not in kind or not floats:
            return cls()
        for decimals in range(_ROUNDED + 1):
            if all(math.isclose(round(value, decimals), value, rel_tol=1e-14) for value in floats):
                return cls(decimals)
        return cls._rounding(min(floats))

    @classmethod
    def _of_decimals(cls, values: Sequence[Decimal], declared: bool) -> "Style":
        """Drop trailing zeros, but not those of cents. Round a long fraction unless its type declares it."""
        fractions = [f"{value:f}".partition(".")[2] for value in values]
        needed = max(len(fraction.rstrip("0")) for fraction in fractions)
        if needed > _EXACT and not declared:
            return cls._rounding(min(abs(value) for value in values if value))
        return cls(max(needed, min(2, max(map(len, fractions)))))

    @classmethod
    def _rounding(cls, smallest: float | Decimal) -> "Style":
        """Three significant digits of the smallest value, within two to six decimals."""
        wanted = 2 - Decimal(smallest).adjusted()
        return cls(min(max(2, wanted), 6))

    def show(self, value: Any, grouped: bool = True) -> str:
        comma = "," if grouped else ""
        if isinstance(value, float) and math.isfinite(value):
            if abs(value) >= 1e18 or (value and not round(value, self.decimals)):
                return f"{value:.3g}"
            return f"{value + 0:{comma}.{self.decimals}f}"  # + 0 turns -0.0 into 0.0
        if isinstance(value, Decimal):
            text = f"{value:{comma}.{self.decimals}f}"
            looks_like_zero = not text.strip("-0.")
            return f"{value:.3g}" if value and looks_like_zero else text
        if isinstance(value, int) and not isinstance(value, bool):
            return f"{value:{comma}}"
        return text_of(value)


def text_of(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return _time(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_item, value))}]"
    if isinstance(value, dict):
        pairs = {text_of(key): item for key, item in value.items()}
        return printable(json.dumps(pairs, ensure_ascii=False, default=text_of))
    return printable(str(value))


def _time(value: datetime) -> str:
    text = value.replace(tzinfo=None).isoformat(" ")
    text = text.removesuffix("000" if value.microsecond else ":00")
    # When the clocks go back an hour comes twice, and only its offset tells which one is meant.
    if value.replace(fold=1 - value.fold).utcoffset() != value.utcoffset():
        text += value.isoformat()[-6:]
    return text


def _item(value: Any) -> str:
    """Text is quoted, as in a map, so that '', NULL and 'a, b' can be told from what they resemble."""
    if isinstance(value, str | None):
        value = json.dumps(value, ensure_ascii=False)
    return text_of(value)


def percent(fraction: float, sign: str = "") -> str:
    size = abs(fraction)
    if 0 < size < 0.0005:
        return f"{fraction * 100:{sign}.1g}%"
    decimals = 1 if size < 1 else 0
    return f"{fraction:{sign},.{decimals}%}"


def compact(value: float) -> str:
    """For a chart's axis."""
    for worth, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if 1e15 > abs(value) >= max(worth, 1e4):
            return f"{value / worth:.6g}{suffix}"
    return f"{value + 0:,.6g}"
