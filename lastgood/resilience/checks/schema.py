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
    # An empty registry, or jsonschema would fetch a remote $ref.
    for_document = jsonschema.validators.validator_for(schema)(schema, registry=Registry())
    record_schema = _of_one_record(schema)
    for_record = for_document.evolve(schema=record_schema)
    types = _types(record_schema) if cells else {}
    try:
        for where, document in documents:
            if cells:
                document = {name: _typed(cell, types.get(name)) for name, cell in document.items()}
            validator = for_record if where else for_document
            if first := next(validator.iter_errors(document), None):
                return f"{where} {_worded(first)}".lstrip()
    except Unresolvable as error:
        raise UsageError(f"validate.schema refers to {error.ref!r}, which is not inside it.") from None
    return None


def _of_one_record(schema: dict[str, Any]) -> dict[str, Any]:
    """A schema for a file of records may describe one of them, or the list of all."""
    items = schema.get("items")
    if schema.get("type") == "array" and isinstance(items, dict):
        return items
    return schema


def _worded(first: jsonschema.ValidationError) -> str:
    error = jsonschema.exceptions.best_match([first])
    if len(error.message) < 300:
        return f"{error.json_path}: {error.message}"
    # The message starts with the offending value, which may be the whole document.
    return f"{error.json_path}: ...{error.message[-200:]}"


def _types(schema: dict[str, Any]) -> dict[str, type]:
    """For each column that the schema wants as other than text, the type to read its cells as."""
    types = {}
    for name, field in schema.get("properties", {}).items():
        for word, kind in _CELL_TYPES.items():
            if isinstance(field, dict) and word in field.get("type", ""):
                types[name] = kind
    return types


def _typed(cell: str, kind: type | None) -> Any:
    try:
        return msgspec.convert(cell, kind, strict=False) if kind else cell
    except msgspec.ValidationError:
        return cell  # the schema then says what is wrong with it
