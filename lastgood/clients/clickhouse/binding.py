"""A query's parameters, as they are sent to the engine."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from lastgood.clients.clickhouse.statements import bare

Parameters = Mapping[str, Any] | None

_PARAMETER = re.compile(r"\{(\w+):")


def bind(sql: str, parameters: Parameters) -> dict[str, Any]:
    """The parameters that the SQL names. Given others, the client would take each % for a placeholder."""
    named = set(_PARAMETER.findall(bare(sql)))
    return {name: _instant(value) for name, value in (parameters or {}).items() if name in named}


def _instant(value: Any) -> Any:
    """Unix time means the same whatever zone the server or the column is in."""
    if isinstance(value, datetime) and value.tzinfo:
        return f"{value.timestamp():.6f}".removesuffix(".000000")
    return value
