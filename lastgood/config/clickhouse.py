"""[clickhouse.NAME] in lastgood.toml."""

from typing import Annotated

from msgspec import Meta, Struct, field


class Database(Struct, frozen=True, forbid_unknown_fields=True):
    url: str | None = None
    user: str | None = None
    password: str = ""
    ca_cert: str | None = None
    database: str | None = None
    tables: dict[str, str] = field(default_factory=dict)
    setup: str | None = None
    max_rows: Annotated[int, Meta(ge=1)] = 100_000  # of a result that is held in memory

    def __post_init__(self) -> None:
        if self.url is not None and (self.tables or self.setup):
            raise ValueError("url names a server, and tables and setup are for the embedded engine: keep one")
