"""Holds documents and records to a JSON Schema."""

from collections.abc import Iterable
from typing import Any

import jsonschema
import msgspec
from referencing import Registry
from referencing.exceptions import Unresolvable

from lastgood.errors import UsageError

_CELL_TYPES = {"integer": int, "number": float, "boolean": bool}


def check_schema(schema: dict[str, Any]) -> None:
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(
            f"validate.schema is not a JSON Schema: {error.json_path}: {error.message}"
        ) from None


def complaint(schema: dict[str, Any], documents: Iterable[tuple[str, Any]], cells: bool) -> str | None:
    """The first fault, if any. A document that comes with its place is one record of many.

    `cells` says that the records are rows of text, whose types the schema has to supply.
    """
    kind = jsonschema.validators.validator_for(schema)
    try:
        # An empty registry, or jsonschema would fetch a remote $ref.
        whole = kind(schema, registry=Registry())
        listed = schema.get("type") == "array" and isinstance(schema.get("items"), dict)
        each = whole.evolve(schema=schema["items"]) if listed else whole
        types = _types(schema["items"] if listed else schema) if cells else {}
        for where, document in documents:
            value = (
                {name: _typed(cell, types.get(name)) for name, cell in document.items()}
                if cells
                else document
            )
            if first := next((each if where else whole).iter_errors(value), None):
                error = jsonschema.exceptions.best_match([first])
                # The message starts with the offending value, which may be the whole document.
                text = error.message if len(error.message) < 300 else f"...{error.message[-200:]}"
                return f"{where} {error.json_path}: {text}".lstrip()
    except Unresolvable as error:
        raise UsageError(f"validate.schema refers to {error.ref!r}, which is not inside it.") from None
    return None


def _types(schema: dict[str, Any]) -> dict[str, type]:
    fields = {name: field for name, field in schema.get("properties", {}).items() if isinstance(field, dict)}
    return {
        name: python
        for name, field in fields.items()
        for word, python in _CELL_TYPES.items()
        if word in field.get("type", "")
    }


def _typed(cell: str, kind: type | None) -> Any:
    try:
        return msgspec.convert(cell, kind, strict=False) if kind else cell
    except msgspec.ValidationError:
        return cell  # the schema then says what is wrong with it
