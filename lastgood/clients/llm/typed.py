"""Replies that must be JSON of a given shape."""

import json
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
        text = unfenced(text)
        if self.model is not None:
            from pydantic import ValidationError

            try:
                return self.model.model_validate_json(text)
            except ValidationError as error:
                faults = [(list(fault["loc"]), fault["msg"]) for fault in error.errors()]
        else:
            from jsonschema import Draft202012Validator, validators
            from referencing import Registry

            try:
                value = json.loads(text, parse_constant=_refuse)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"Invalid JSON: {error}") from None
            # The empty registry keeps a $ref from being fetched.
            validator = validators.validator_for(self.schema, Draft202012Validator)(
                self.schema, registry=Registry()
            )
            faults = [
                (list(fault.absolute_path), fault.message[-200:]) for fault in validator.iter_errors(value)
            ]
            if not faults:
                return value
        listed = (
            f"{'.'.join(map(str, at))}: {what}".removeprefix(": ") for at, what in faults[:_MAX_COMPLAINTS]
        )
        raise ValueError("; ".join(listed))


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
