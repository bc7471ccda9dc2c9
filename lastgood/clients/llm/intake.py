"""Whether a server read the whole prompt. Ollama drops what does not fit, and says so only by its count."""

import re
from collections.abc import Iterator
from itertools import islice

from lastgood.clients.llm.reply import Json

_CJK = r"\u3040-\u9fff\uac00-\ud7af"
_SIGN = r"[!-/:-@\[-`{-~]"
# Unlike \w, this takes in the vowel marks of scripts such as Hindi's.
_LETTER = rf"[^\s\x00-@\[-`{{-\x7f{_CJK}]"
# Tokenizers split text into such pieces first, and then make one token or more of each.
_PIECE = re.compile(rf"[{_CJK}]{{1,3}}|(?:{_SIGN}| )?{_LETTER}{{1,12}}|[0-9]{{1,3}}| ?{_SIGN}+")
# Ollama keeps half of its window, so it counts under half of a prompt that did not fit.
_LEAST_SHARE = 0.6
# Half of the smallest window. A lower count is a placeholder, or leaves out what the server had cached.
_LEAST_WINDOW = 256


def cut_to(messages: list[Json], usage: Json) -> int | None:
    """The tokens that the server counted, if they are too few for these messages."""
    counted = _counted(usage)
    if counted < _LEAST_WINDOW:
        return None
    most = int(counted / _LEAST_SHARE)
    pieces = (piece for text in _texts(messages) for piece in _PIECE.finditer(text))
    has_more = any(islice(pieces, most, None))
    return counted if has_more else None


def characters(messages: list[Json]) -> int:
    return sum(map(len, _texts(messages)))


def _counted(usage: Json) -> int:
    counted = _number(usage, "prompt_tokens")
    # Gateways to Anthropic's models may count the cached part apart, under its name or under OpenAI's.
    cached = _number(usage.get("prompt_tokens_details"), "cached_tokens")
    if cached > counted:
        counted += cached
    return counted + _number(usage, "cache_read_input_tokens") + _number(usage, "cache_creation_input_tokens")


def _number(counts: object, key: str) -> int:
    if isinstance(counts, dict) and isinstance(count := counts.get(key), int):
        return count
    return 0


def _texts(messages: list[Json]) -> Iterator[str]:
    for message in messages:
        content = message.get("content")
        if isinstance(content, str):
            yield content
        elif isinstance(content, list):
            yield from (str(part.get("text", "")) for part in content if isinstance(part, dict))
