"""A result's values as the engine means them, however deep in arrays, tuples and maps."""

from ctypes import c_float
from datetime import datetime, tzinfo
from itertools import repeat
from typing import Any

from clickhouse_connect.datatypes.container import Map, Nested, Tuple
from clickhouse_connect.datatypes.numeric import Float32
from clickhouse_connect.datatypes.special import SimpleAggregateFunction
from clickhouse_connect.datatypes.string import FixedString

# Left to itself, the client gives a whole text as hex if one byte of it is not UTF-8.
FORMATS = {"String": "bytes"}


def tidy(value: Any, kind: Any, zone: tzinfo) -> Any:
    """`kind` is the client's type for the value, and `zone` is for times whose type names none."""
    if type(kind) is SimpleAggregateFunction:
        kind = kind.element_type
    if isinstance(value, bytes):
        return value if type(kind) is FixedString else value.decode(errors="replace")
    if isinstance(value, float):
        return _shortest(value) if type(kind) is Float32 else value
    if isinstance(value, datetime):
        return value.astimezone(getattr(kind, "tzinfo", None) or zone)
    if isinstance(value, list):
        return [tidy(item, getattr(kind, "element_type", kind), zone) for item in value]
    if type(kind) is Map:
        return {tidy(k, kind.key_type, zone): tidy(v, kind.value_type, zone) for k, v in value.items()}
    if isinstance(value, tuple | dict):
        kinds = kind.element_types if type(kind) in (Tuple, Nested) else repeat(None)
        items = map(tidy, value.values() if isinstance(value, dict) else value, kinds, repeat(zone))
        return dict(zip(value, items, strict=True)) if isinstance(value, dict) else tuple(items)
    return value


def _shortest(value: float) -> float:
    """The fewest digits that give the same Float32, without the noise that widening it to 64 bits adds."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return next((one for one in rounded if c_float(one).value == value), value)
