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
    for speaker, words in _TURN_KEYS:
        if isinstance(message, dict) and isinstance(message.get(speaker), str) and words in message:
            content = message[words]
            lines = [_part(part) for part in (content if isinstance(content, list) else [content])]
            # The model saw the other keys too, such as a tool call.
            others = {key: value for key, value in message.items() if key not in (speaker, words)}
            lines += [f"{key}: {_text(value)}" for key, value in others.items() if value is not None]
            return Turn(message[speaker], "\n".join(filter(None, lines)))
    return None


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
