"""How much a configuration may hold."""

import json
from collections.abc import Mapping
from typing import Any

MAX_CHAIN = 200  # jobs, each after the one before
MAX_ARGUMENT = 130_000  # bytes. Linux starts no program with an argument or a variable over 128 KiB


def too_long(text: str) -> str:
    """Why this cannot be handed to a program, or nothing."""
    size = len(text.encode(errors="replace"))
    if size <= MAX_ARGUMENT:
        return ""
    return f"{size:,} bytes, and the limit for a command is {MAX_ARGUMENT:,}"


def parameters_fault(params: Mapping[str, Any]) -> str:
    """Why these do not fit into $LASTGOOD_PARAMS, or nothing."""
    if not (excess := too_long(json.dumps(params, default=str))):
        return ""
    largest = max(params, key=lambda name: len(json.dumps(params[name], default=str)))
    return f"the parameters as JSON take {excess}. Put {largest[:80]} in a file, and pass its path"
