"""Replies that must be JSON of a given shape."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lastgood.clients.llm.reply import Json
from lastgood.fences import unfenced
from lastgood.resilience.suffixes import Format

if TYPE_CHECKING:
    from pydantic import BaseModel

# The outputs whose format a model is told to keep to.
DATA_FORMATS = (
    Format.JSON,
    Format.JSON_LINES,
    Format.CSV,
    Format.TSV,
    Format.YAML,
    Format.TOML,
    Format.XML,
    Format.SVG,
    Format.HTML,
    Format.SQL,
)
_MAX_COMPLAINTS = 5


@dataclass(frozen=True)
class Shape:
    schema: Json
    model: "type[BaseModel] | None" = None

    @property
    def response_format(self) -> Json:
        described = {"name": "reply", "schema": self.schema, "strict": _closed(self.schema)}
        return {"type": "json_schema", "json_schema": described}

    def shown_in(self, messages: list[Json]) -> list[Json]:
        """Some servers enforce a schema without showing it to the model, and some do neither."""
        schema = json.dumps(self.schema, separators=(",", ":"), ensure_ascii=False)
        rule = f"Reply with JSON only, matching this JSON Schema: {schema}"
        first = messages[0]
        if first.get("role") in ("system", "developer") and isinstance(first.get("content"), str):
            return [first | {"content": f"{first['content']}\n\n{rule}"}, *messages[1:]]
        return [{"role": "system", "content": rule}, *messages]

    def parse(self, text: str) -> Any:
        """The value in a reply. The ValueError says what is wrong, in words meant for the model."""
        if self.model is not None:
            return _as_model(unfenced(text), self.model)
        return _as_json(unfenced(text), self.schema)


def _as_model(text: str, model: "type[BaseModel]") -> Any:
    from pydantic import ValidationError

    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise _misfit([(fault["loc"], fault["msg"]) for fault in error.errors()]) from None


def _as_json(text: str, schema: Json) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    try:
        value = json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Invalid JSON: {error}") from None
    # The empty registry keeps a $ref from being fetched.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if faults := [(fault.absolute_path, fault.message[-200:]) for fault in validator.iter_errors(value)]:
        raise _misfit(faults)
    return value


def _misfit(faults: Sequence[tuple[Iterable[object], str]]) -> ValueError:
    """Each fault is a path into the value, and what is wrong there."""
    complaints = []
    for path, what in faults[:_MAX_COMPLAINTS]:
        place = ".".join(map(str, path))
        complaints.append(f"{place}: {what}" if place else what)
    return ValueError("; ".join(complaints))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def _closed(node: Any) -> bool:
    """Whether OpenAI's strict mode takes it: every object requires all its keys and allows no other."""
    if isinstance(node, list):
        return all(map(_closed, node))
    if not isinstance(node, dict):
        return True
    if node.get("type") == "object":
        optional = set(node.get("properties", ())) - set(node.get("required", ()))
        if optional or node.get("additionalProperties") is not False:
            return False
    return all(map(_closed, node.values()))
