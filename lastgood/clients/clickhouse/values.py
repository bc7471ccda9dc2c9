"""A result's values as the engine prints them, however deep in arrays, tuples and maps."""

import json
import re
from ctypes import c_float
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import repeat
from typing import Any, Self

from clickhouse_connect.datatypes.container import Map, Nested, Tuple
from clickhouse_connect.datatypes.numeric import Float32
from clickhouse_connect.datatypes.special import SimpleAggregateFunction
from clickhouse_connect.datatypes.string import FixedString
from clickhouse_connect.datatypes.temporal import DateTime64

from lastgood.clients.clickhouse.typenames import in_zone, parts

# Left to itself, the client gives a whole text as hex if one byte of it is not UTF-8, and drops nanoseconds.
FORMATS = {"String": "bytes", "DateTime64": "int"}
# Python prints these otherwise, or the client loses part of them.
_PRINTED = {"IPv6", "Time", "Time64", "JSON", "Dynamic", "Variant", "Geometry", "AggregateFunction"}
_CONTAINERS = {"Array", "Tuple", "Map", "Nested"}
_COMPOUND_KEYS = re.compile(r"\bMap\((Array|Tuple|Map)\(")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Nanotime(datetime):
    """A time with digits past the microsecond. They show in its text; comparisons and sums ignore them."""

    nanosecond = 0

    @classmethod
    def of(cls, time: datetime, nanosecond: int) -> Self:
        made = cls.combine(time.date(), time.timetz())
        made.nanosecond = nanosecond
        return made

    def replace(self, *args: Any, **changes: Any) -> Self:
        return self.of(super().replace(*args, **changes), self.nanosecond)

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if timespec != "auto" or not self.nanosecond:
            return super().isoformat(sep, timespec)
        text = super().isoformat(sep, "microseconds")
        return f"{text[:26]}{self.nanosecond:03}{text[26:]}"

    def __str__(self) -> str:
        """As JSON encoders write a datetime, since they fall back on this for a subclass."""
        return self.isoformat()


def is_printed(kind: str) -> bool:
    """Whether the engine must write a column's values as JSON, for Python to hold them unchanged."""
    names = parts(kind)
    nested_bytes = "FixedString" in names and names & _CONTAINERS
    return bool(nested_bytes or names & _PRINTED or _COMPOUND_KEYS.search(kind))


def printed(value: str, kind: str, zone: str) -> str:
    """SQL for the JSON that `parsed` reads."""
    value = in_zone(value, kind, zone)
    if _COMPOUND_KEYS.search(kind):  # JSON has no such keys.
        value = f"toString({value})"
    return f"toJSONString({value})"


def parsed(text: bytes | None) -> Any:
    if text is None:
        return None
    return json.loads(text.decode(errors="replace"), parse_float=_number)


def tidy(value: Any, kind: Any, zone: tzinfo) -> Any:
    """`kind` is the client's type for the value, and `zone` is for times whose type names none."""
    if type(kind) is SimpleAggregateFunction:
        kind = kind.element_type
    if isinstance(value, bytes):
        return value if type(kind) is FixedString else value.decode(errors="replace")
    if isinstance(value, float):
        return _shortest(value) if type(kind) is Float32 else value
    if type(kind) is DateTime64 and value is not None:
        return _time(value * kind.nano_divisor, kind.tzinfo or zone)
    if isinstance(value, datetime):
        return value.astimezone(kind.tzinfo or zone)
    if isinstance(value, list | tuple | dict):
        return _tidy_parts(value, kind, zone)
    return value


def _tidy_parts(value: Any, kind: Any, zone: tzinfo) -> Any:
    if isinstance(value, list):
        return [tidy(item, getattr(kind, "element_type", kind), zone) for item in value]
    if type(kind) is Map:
        return {tidy(k, kind.key_type, zone): tidy(v, kind.value_type, zone) for k, v in value.items()}
    kinds = kind.element_types if type(kind) in (Tuple, Nested) else repeat(None)
    if isinstance(value, dict):
        return dict(zip(value, map(tidy, value.values(), kinds, repeat(zone)), strict=True))
    return tuple(map(tidy, value, kinds, repeat(zone)))


def _number(text: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    exact = Decimal(text)
    return float(text) if Decimal(repr(float(text))) == exact else exact


def _time(nanoseconds: int, zone: tzinfo) -> datetime:
    microseconds, rest = divmod(nanoseconds, 1000)
    time = (_EPOCH + timedelta(microseconds=microseconds)).astimezone(zone)
    return Nanotime.of(time, rest) if rest else time


def _shortest(value: float) -> float:
    """The fewest digits that give the same Float32, without the noise that widening it to 64 bits adds."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return next((one for one in rounded if c_float(one).value == value), value)
