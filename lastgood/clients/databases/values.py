"""A driver's values in the forms that reports know, and their types under ClickHouse's names."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

_AS_THEY_ARE = frozenset({type(None), str, int, float, bool, date, dict})
_TYPES = {bool: "Bool", int: "Int64", float: "Float64", Decimal: "Decimal", date: "Date"}
_TYPES |= {datetime: "DateTime", list: "Array", dict: "JSON"}


def tidy(value: Any, zoneless: ZoneInfo, shown: ZoneInfo) -> Any:
    """`zoneless` is the zone of a time that has none, and `shown` the one that all are given in."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, Decimal):
        return value if value.is_finite() else float(value)
    if isinstance(value, datetime):
        return _time(value, zoneless, shown)
    if isinstance(value, list | tuple):
        return [tidy(item, zoneless, shown) for item in value]
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, timedelta):  # also MySQL's TIME
        hours, rest = divmod(abs(value), timedelta(hours=1))
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{hours:02}{str(rest).removeprefix('0')}"  # rest is as 0:05:00
    return str(value)


def _time(value: datetime, zoneless: ZoneInfo, shown: ZoneInfo) -> datetime:
    if value.year in (1, 9999):  # It stands for "never", and another zone may have no such year.
        return value
    if value.tzinfo:
        return value.astimezone(shown)
    first, second = (value.replace(tzinfo=zoneless, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset() and zoneless == shown:
        return value  # The clocks read this twice, and nothing says which time is meant.
    return first.astimezone(shown)


def typed(values: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """A column's type, from its values, and the values with their numbers in that one type."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not kinds:
        return "Nothing", values
    if kinds == {Decimal} and all(value.as_tuple().exponent >= 0 for value in present):
        return "Int64", [value if value is None else int(value) for value in values]  # a sum of integers
    if kinds == {int, float}:
        return "Float64", [_widened(value) for value in values]
    if kinds == {Decimal, float}:  # with a NaN
        return "Decimal", values
    if len(kinds) > 1:
        return "String", values
    return _TYPES.get(kinds.pop(), "String"), values


def _widened(value: Any) -> Any:
    """A number as a float, unless that would lose digits."""
    return float(value) if value is not None and float(value) == value else value
