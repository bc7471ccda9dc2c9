"""[clickhouse.NAME] in lastgood.toml."""

from msgspec import Struct, field


class Database(Struct, frozen=True, forbid_unknown_fields=True):
    url: str | None = None
    user: str | None = None
    password: str = ""
    database: str | None = None
    tables: dict[str, str] = field(default_factory=dict)
    setup: str | None = None
