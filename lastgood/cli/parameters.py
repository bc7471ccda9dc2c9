"""--param and --params."""

from collections.abc import Sequence
from typing import Any

from lastgood.errors import UsageError


def parameters(pairs: Sequence[str], table: str = "{}") -> dict[str, Any]:
    import json

    try:
        given: dict[str, Any] = json.loads(table) | dict(pair.split("=", 1) for pair in pairs)
    except (ValueError, TypeError, RecursionError):
        raise UsageError("""Give parameters as --param NAME=VALUE or --params '{"name": 1}'.""") from None
    return given
