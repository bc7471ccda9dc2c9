"""A model's reply: put together from a body or a stream, and checked before anyone uses it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lastgood.fences import without_thinking
from lastgood.resilience.errors.classify import classify_http
from lastgood.resilience.errors.reasons import REASONS, decided
from lastgood.resilience.errors.verdict import Failure, UserRule, overrule

Json = dict[str, Any]
EMPTY_REPLY, CUT_REPLY = "empty reply", "finish_reason length"  # verdicts' rules

# Finish reasons that mean that the text is not whole, in any provider's spelling. The first match decides.
_BAD_ENDINGS = {
    "malformed_reply": re.compile("malformed|unexpected_tool|invalid|too_many_tool|repetit"),
    "context_length": re.compile("length|max_(output_)?tokens|token_limit|context"),
    "content_filter": re.compile(
        "filter|safety|prohibit|block|spii|refus|recitation|sensitive|guardrail|moderat|toxic"
    ),
    "overloaded": re.compile("resource|overload|capacity"),
    "timeout": re.compile("time_?out"),
    "network": re.compile("network"),
    "server": re.compile("error|abort|cancel|fail|interrupt|incomplete|^other$"),
}
_LEAKED_CALL = re.compile(r"\s*(<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>|<.tool.calls.begin.>)")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    completion_tokens: int
    cost: float | None = None  # if the model has a price

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    text: str
    tool_calls: list[ToolCall]
    usage: Usage
    model: str
    seconds: float
    message: Json = field(repr=False)  # to add to the conversation
    parsed: Any = None  # if a schema was given


class Draft:
    """What has arrived of one reply. Whatever is wrong with it is raised as a Failure."""

    def __init__(self, rules: Sequence[UserRule] = ()) -> None:
        self.rules = rules
        self._headers: Mapping[str, str] = {}
        self.usage: Json = {}
        self.endings: list[str] = []
        self.size = 0  # characters that the model has written
        self._closed = False  # the server marked the end: a whole body, or [DONE]
        self._parts: dict[str, list[str]] = {
            "content": [],
            "refusal": [],
            "reasoning_content": [],
            "reasoning": [],
        }
        self._choiceless: Json = {}  # such an event is a harmless preamble, unless nothing else comes
        self._calls: list[Json] = []
        self._by_index: dict[object, Json] = {}

    def fault(self, reason: str, detail: str, rule: str) -> Failure:
        verdict = decided(reason, f"{REASONS[reason][1]}: {detail}", rule)
        return Failure(overrule(verdict, self.rules))

    def begin(self, headers: Mapping[str, str]) -> None:
        """The response has started. An error in its body is read together with these."""
        self._headers = headers

    def close(self) -> None:
        """The stream has said [DONE]."""
        self._closed = True

    def take(self, payload: str | bytes, *, whole: bool) -> None:
        """Add a whole body, or one event of a stream."""
        try:
            data = json.loads(payload)
        except (ValueError, RecursionError):
            data = payload
        if isinstance(data, str | bytes):
            # Half a completion holds the model's words, so nothing is read into it.
            raise self.fault("malformed_reply", _not_json(data), "reply is not JSON")
        if not isinstance(data, dict) or _reports_error(data) or (whole and not data.get("choices")):
            raise self.error(data)
        self._closed |= whole
        if not (data.get("choices") or self._choiceless):
            self._choiceless = data
        try:
            self._add(data, whole)
        except (AttributeError, TypeError, LookupError):
            raise self.fault("malformed_reply", "it is not a chat completion", "reply's shape") from None

    def error(self, body: object) -> Failure:
        return Failure(classify_http(200, self._headers, body, self.rules))

    def _add(self, data: Json, whole: bool) -> None:
        self.usage = {**self.usage, **(data.get("usage") or {})}
        for key, extension in data.items():  # x_groq says here why a reply was stopped early
            if key.startswith("x_") and isinstance(extension, dict) and extension.get("error"):
                raise self.error({"error": extension["error"]})
        for choice in (data.get("choices") or [])[:1]:
            self._add_choice(choice, whole)

    def _add_choice(self, choice: Json, whole: bool) -> None:
        if choice.get("error"):
            raise self.error({"error": choice["error"]})
        for key in ("finish_reason", "native_finish_reason"):
            if ending := choice.get(key):
                self.endings.append(str(ending))
        message = choice.get("delta") or choice.get("message") or {}
        for key in self._parts:
            self._add_text(key, message.get(key) or "")
        for part in message.get("tool_calls") or []:
            self._add_call(part, whole)

    def _add_text(self, key: str, piece: object) -> None:
        if isinstance(piece, list):
            piece = "".join(part["text"] for part in piece if part.get("type") == "text")
        if isinstance(piece, str):
            self._parts[key].append(piece)
            self.size += len(piece)
        elif key == "content":
            raise TypeError(key)

    def _add_call(self, part: Json, whole: bool) -> None:
        call = self._by_index.get(part.get("index"))
        function = part.get("function") or {}
        # Gemini numbers every call 0, so a new id with a name starts a new call too.
        if whole or call is None or (function.get("name") and part.get("id") not in (None, "", call["id"])):
            # Other keys stay: some providers want their signatures back in the next request.
            extra = {key: value for key, value in part.items() if key != "index"}
            call = extra | {"id": part.get("id") or f"call_{len(self._calls)}", "name": "", "pieces": []}
            self._calls.append(call)
            self._by_index[part.get("index")] = call
        call["name"] = call["name"] or function.get("name") or ""
        piece = function.get("arguments")
        if piece is None:
            return
        if not isinstance(piece, str):
            piece = json.dumps(piece)
        call["pieces"].append(piece)
        self.size += len(piece)

    def checked(self, tools: Sequence[Json], usage: Usage, model: str, seconds: float) -> Reply:
        if self._choiceless and not (self.size or self.endings):
            raise self.error(self._choiceless)
        self._check_ending()
        text = without_thinking("".join(self._parts["content"]))
        calls = [self._checked_call(call, tools) for call in self._calls]
        if not calls:
            if {"tool_calls", "tool_use"} & set(self.endings) or _LEAKED_CALL.match(text):
                raise self.fault(
                    "malformed_reply", "a tool call was begun but not delivered", "lost tool call"
                )
            if not text.strip():
                raise self.fault("malformed_reply", "the model wrote nothing", EMPTY_REPLY)
        if _HALF_A_CHARACTER.search(text):
            try:  # an emoji can be split across two events
                text = text.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                raise self.fault("malformed_reply", "it holds half a character", "broken text") from None
        return Reply(text, calls, usage, model, seconds, self._message(text, calls))

    def _check_ending(self) -> None:
        if refusal := "".join(self._parts["refusal"]).strip():
            raise self.fault("content_filter", f"the model said: {refusal}", "refusal")
        for reason, pattern in _BAD_ENDINGS.items():
            for ending in self.endings:
                if not pattern.search(ending.lower()):
                    continue
                stopped = f"the reply stopped on {ending!r}"
                if reason == "context_length":
                    raise self.fault(reason, f"{stopped}; raise max_tokens or ask for less", CUT_REPLY)
                raise self.fault(reason, stopped, f"finish_reason {ending[:60]}")
        if not (self.endings or self._closed):
            raise self.fault("malformed_reply", "the stream ended before the reply did", "no finish_reason")

    def _checked_call(self, call: Json, tools: Sequence[Json]) -> ToolCall:
        name, written = call["name"], "".join(call["pieces"]).strip()
        try:
            # A tool that takes nothing is often called with nothing, but so is one that was cut off.
            arguments = json.loads(written) if written or not self.endings else {}
        except (ValueError, RecursionError):
            arguments = None
        problem: str | None = "has arguments that are not a JSON object"
        if isinstance(arguments, dict):
            problem = _problem_with_call(name, arguments, tools)
            if problem is None:
                return ToolCall(call["id"], name, arguments)
        raise self.fault("malformed_reply", f"the call to {name!r} {problem}", "bad tool call")

    def _message(self, text: str, calls: list[ToolCall]) -> Json:
        message: Json = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [
                {key: value for key, value in raw.items() if key not in ("name", "pieces")}
                | {
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
                }
                for raw, call in zip(self._calls, calls, strict=True)
            ]
            # DeepSeek wants it back with the results.
            if reasoning := "".join(self._parts["reasoning_content"]):
                message["reasoning_content"] = reasoning
        return message


def _problem_with_call(name: object, arguments: Json, tools: Sequence[Json]) -> str | None:
    offered = {tool["function"]["name"]: tool["function"] for tool in tools if "function" in tool}
    if not (name and isinstance(name, str)) or (offered and name not in offered):
        return "names no tool that was offered"
    parameters = offered.get(name, {}).get("parameters") or {}
    if missing := set(parameters.get("required", ())) - set(arguments):
        return f"lacks the argument {min(missing)}"
    return None


def _reports_error(data: Json) -> bool:
    error = data.get("error")
    filled = any(error.values()) if isinstance(error, dict) else error
    if filled or "error" in (data.get("object"), data.get("type")):
        return True
    return not data.get("choices") and bool(data.keys() & {"message", "detail", "errors", "msg"})


def _not_json(payload: str | bytes) -> str:
    start = payload.strip()[:1]
    if not start:
        return "the body is blank"
    if start in ("<", b"<"):
        return "it is a web page, not JSON; is base_url right?"
    return "it is not whole JSON"
