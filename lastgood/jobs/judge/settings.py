"""[jobs.NAME.judge] and validate.judge in lastgood.toml."""

from msgspec import Struct


class Judging(Struct, frozen=True, forbid_unknown_fields=True):
    criteria: str
    input: str | None = None
    sql: str | None = None
    llm: str | None = None


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    criteria: str
    llm: str | None = None
