"""The JSON Schema of lastgood.toml, for editors. It is made from the same types that read the file."""

from typing import Any

from msgspec import inspect

from lastgood.config import meanings
from lastgood.config.sections import LISTS, SECTIONS
from lastgood.config.settings import Top

_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_SIMPLE = {inspect.IntType: "integer", inspect.FloatType: "number", inspect.BoolType: "boolean"}


def json_schema() -> dict[str, Any]:
    top = _describe(inspect.type_info(Top))
    top["properties"] |= {name: _describe(inspect.type_info(kind)) for name, kind in SECTIONS.items()}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "lastgood.toml", **top}


def _describe(kind: inspect.Type) -> dict[str, Any]:
    # msgspec's own generator cannot write a default that is a Duration, nor allow ${VAR} for a number.
    match kind:
        case inspect.StructType(cls=table, fields=fields) | inspect.DataclassType(cls=table, fields=fields):
            keys = {field.encode_name: _describe(field.type) for field in fields}
            keys |= {key: {"anyOf": [keys[key], keys[key]["items"]]} for key in LISTS if key in keys}
            keys |= {key: {"description": text, **keys[key]} for key, text in meanings.of(table).items()}
            needed = [field.encode_name for field in fields if field.required]
            return {"type": "object", "properties": keys, "required": needed, "additionalProperties": False}
        case inspect.UnionType(types=types):
            choices = [_describe(one) for one in types if not isinstance(one, inspect.NoneType)]
            return choices[0] if len(choices) == 1 else {"anyOf": choices}
        case inspect.CollectionType(item_type=item):
            return {"type": "array", "items": _describe(item)}
        case inspect.DictType(value_type=value):
            return {"type": "object", "additionalProperties": _describe(value)}
        case inspect.LiteralType(values=values):
            return {"enum": list(values)}
        case inspect.CustomType():  # a duration or a size
            return {"type": ["string", "number"]}
        case inspect.StrType():
            return {"type": "string"}
    return {"anyOf": [{"type": _SIMPLE[type(kind)]}, _VARIABLE]} if type(kind) in _SIMPLE else {}
