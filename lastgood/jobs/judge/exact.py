"""JSON whose numbers come out as they went in, also those that no float can hold."""

import json
from decimal import Decimal
from typing import Any


def _number(text: str) -> float | Decimal:
    near = float(text)
    return near if Decimal(repr(near)) == Decimal(text) else Decimal(text)


loads = json.JSONDecoder(parse_float=_number, parse_constant=lambda nan: None).decode


def dumps(value: Any, ensure_ascii: bool = False) -> str:
    try:
        return json.dumps(value, ensure_ascii=ensure_ascii)
    except TypeError:  # It holds a Decimal. msgspec could write that, but fails on a lone surrogate.
        if isinstance(value, dict):
            pairs = (f"{dumps(k, ensure_ascii)}: {dumps(v, ensure_ascii)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{', '.join(dumps(item, ensure_ascii) for item in value)}]"
        return str(value)
