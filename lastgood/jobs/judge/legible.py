"""An item's values as a person reads them: text as it is, a chat as its turns, other data as JSON."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# The keys of a turn's speaker and words: OpenAI's and Anthropic's, ShareGPT's, Gemini's.
_TURN_KEYS = (
    ("role", "content"),
    ("role", "tool_calls"),
    ("role", "text"),
    ("from", "value"),
    ("role", "parts"),
)


@dataclass(frozen=True)
class Turn:
    role: str
    text: str


@dataclass(frozen=True)
class Field:
    """Either text, or the turns of a chat."""

    name: str
    text: str = ""
    turns: tuple[Turn, ...] = ()


def field_of(name: str, value: Any) -> Field:
    listed = value
    if isinstance(value, str) and value.startswith("["):  # a chat in a CSV cell or a query's column
        with suppress(ValueError, RecursionError):
            listed = json.loads(value)
    if isinstance(listed, list) and listed:
        turns = tuple(filter(None, map(_turn, listed)))
        if len(turns) == len(listed):
            return Field(name, turns=turns)
    return Field(name, _text(value))


def _turn(message: Any) -> Turn | None:
    if not isinstance(message, dict):
        return None
    for speaker, words in _TURN_KEYS:
        if isinstance(message.get(speaker), str) and words in message:
            return Turn(message[speaker], _said(message, speaker, words))
    return None


def _said(message: dict[str, Any], speaker: str, words: str) -> str:
    content = message[words]
    parts = content if isinstance(content, list) else [content]
    lines = [_part(part) for part in parts]
    # The model saw the other keys too, such as a tool call.
    for key, value in message.items():
        if key not in (speaker, words) and value is not None:
            lines.append(f"{key}: {_text(value)}")
    return "\n".join(filter(None, lines))


def _part(part: Any) -> str:
    if isinstance(part, dict) and part.keys() - {"type"} == {"text"}:
        return _text(part["text"])
    return _text(part)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=2)
