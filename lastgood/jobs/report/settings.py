"""[[jobs.NAME.queries]] in lastgood.toml."""

from msgspec import Struct


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    title: str | None = None
    sql: str | None = None
    ask: str | None = None
    llm: str | None = None

    def __post_init__(self) -> None:
        if (self.sql is None) == (self.ask is None):
            raise ValueError("a query needs either sql or ask")
