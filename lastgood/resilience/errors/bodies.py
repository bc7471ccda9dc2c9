"""Take an error body apart into what the service itself says, and leave out what it only echoes."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MAX_BODY = 1_000_000
MAX_MESSAGE = 4000
_MAX_DEPTH = 12

_MESSAGES = {"message", "msg", "error", "detail", "title", "error_message", "error_description", "status_msg"}
_CODES = {"code", "type", "status", "status_code", "reason", "error_type", "error_code", "error_name"}
_CODES |= {"block_reason"}
# Only these are looked into. Any other key may hold the model's output or the user's input.
_NESTS = {
    "error",
    "errors",
    "detail",
    "details",
    "metadata",
    "violations",
    "headers",
    "inner_error",
    "innererror",
}
_NESTS |= {"raw", "base_resp", "response", "parameters", "prompt_feedback", "data"}
_ECHOES = {"failed_generation", "flagged_input", "input", "content", "arguments", "prompt", "body", "text"}

# Where a message stops speaking and starts to quote.
_ECHO_STARTS = (
    r"(?i)\b(?:raw(?: output| response)?|(?<!standard )output|generation|generated|arguments|input_value"
    r"|last read|got|received|(?<=at pos )\d+|(?<!invalid )(?:input|prompt|content|messages))\s?[:=]"
    r"|<(?:function|tool_call|\|)"
    r"|error doing the fallback"  # LiteLLM adds what its other models said
)
# A gateway that flattens an upstream's error into text leaves its class, or its status, near the start.
_CLASS = r"(?:^|litellm\.)([A-Z]\w{2,60}(?:Error|Exception))\b"
_STATUS = r"(?:status(?: code)?|error code|http|returned|responded with)[:= ]{1,2}([45]\d\d)\b"
_DENIAL = r"\bnot (?:an?|your|due to|because of|related to) (?:\w+ ){0,2}(?:limit|quota|billing)\w*"
_QUOTED = r"""https?://\S+|`[^`]*`|"[^"]*"|(?<!\w)'.*?'(?!\w)|[{"].*|(?<!\w)'.*"""


@dataclass
class Layer:
    """One party's account of an error. A gateway's comes first, then that of the upstream that it wraps."""

    messages: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # named in the message
    status: int | None = None
    fields: list[tuple[str, object]] = field(default_factory=list)

    def add_message(self, message: str) -> None:
        self.messages.append(message[:MAX_MESSAGE])
        self.classes += map(snake, re.findall(_CLASS, _spoken(message)[:200]))

    def add_field(self, name: str, value: str, is_code: bool) -> None:
        self.fields.append((name, value))
        if is_code and re.fullmatch(r"[45]\d\d", value):
            self.status = int(value)
        elif is_code:
            self.codes.append(snake(value))

    @property
    def message(self) -> str:
        return " ".join(dict.fromkeys(self.messages))[:MAX_MESSAGE]

    @property
    def words(self) -> str:
        return " ".join(map(own_words, dict.fromkeys(self.messages[:10])))

    @property
    def told_status(self) -> int | None:
        """The status of an upstream that the message tells of, or else this party's own."""
        told = re.search(_STATUS, self.words)
        return int(told[1]) if told else self.status


def own_words(message: str) -> str:
    """A message in lower case, without its quotations, links and data, or a cause that it rules out."""
    return re.sub(_DENIAL, " ", _spoken(message).lower())


def _spoken(message: str) -> str:
    spoken = re.split(_ECHO_STARTS, message[:MAX_MESSAGE], maxsplit=1)[0]
    spoken = re.sub(r"`(max_\w{1,20})`", r"\1", spoken)  # a limit's name is no echo
    return re.sub(_QUOTED, " ", " ".join(spoken.split()))


def layers(body: object) -> list[Layer]:
    """The accounts in a body, outermost first. There is always one."""
    if isinstance(body, bytes):
        body = body[:MAX_BODY].decode("utf-8-sig", "replace")
    found: list[Layer] = []
    waiting = [body]
    while waiting and len(found) < 5:
        data = waiting.pop(0)
        if isinstance(data, str):
            data = _data(data.strip()) or {"message": _visible(data)}
        layer = Layer()
        waiting += _read(data, layer, 0)
        found.append(layer)
    return found


def _read(data: object, layer: Layer, depth: int) -> Iterator[object]:
    """Fill a layer, and yield the upstream bodies that it wraps."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(data, list):
        for item in data[:20]:
            yield from _read({"message": item} if isinstance(item, str) else item, layer, depth + 1)
    if not isinstance(data, dict):
        return
    for name, value in data.items():
        key = snake(str(name)[:100])
        if isinstance(value, dict | list):
            if key == "raw":
                yield value
            elif key in _NESTS or key == "message":
                yield from _read(value, layer, depth + 1)
        elif value is None or key in _ECHOES:
            continue
        elif key == "raw":
            yield str(value)
        elif key in _MESSAGES and isinstance(value, str):
            layer.add_message(value)
            yield from wrapped(value)
        else:
            layer.add_field(str(name), str(value)[:200], is_code=key in _CODES)


def wrapped(message: str) -> Iterator[object]:
    """An upstream's error body inside a message, unless the message says that it quotes something else."""
    start = re.search(r"\[?\s{0,20}\{", message[:MAX_MESSAGE])
    if not start or re.search(_ECHO_STARTS, message[: start.start()]):
        return
    rest = message[start.start() :].strip()
    if message[: start.start()].endswith(("b'", 'b"')):  # the repr of bytes
        rest = rest.replace("\\n", " ").replace("\\'", "'").replace('\\\\"', '\\"')
    data = _data(rest)
    first = data[0] if isinstance(data, list) and data else data
    if isinstance(first, dict) and first.keys() & {"error", "errors", "message", "detail"}:
        yield data


def snake(code: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[ .-]", "_", code).lower()


def _data(text: str) -> Any:
    """The JSON, or the Python repr of it, that a text starts with."""
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.JSONDecoder(strict=False).raw_decode(text[:MAX_BODY])[0]
    except (ValueError, RecursionError):
        end = text.rfind("}" if text[0] == "{" else "]", 0, 100_000)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text[: end + 1])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _visible(text: str) -> str:
    """A page's title, since its markup and small print can mention anything; other text as it is."""
    text = text[:100_000].strip()
    if not text.startswith("<"):
        return text
    title = re.search(r"(?i)<(?:title|h1|message)\b[^<>]{0,200}>([^<]{1,300})", text)
    return title[1] if title else ""
