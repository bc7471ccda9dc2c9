"""[clickhouse.NAME] in lastgood.toml."""

from typing import Annotated

from msgspec import Meta, Struct, field


class Database(Struct, frozen=True, forbid_unknown_fields=True):
    url: str | None = None
    """A server's HTTP address, which may hold settings. With none, the engine is embedded."""
    user: str | None = None
    """The account. It wins over the URL's, as do `password` and `database`."""
    password: str = ""
    """The account's password."""
    ca_cert: str | None = None
    """A file of certificates to trust, for a private authority."""
    database: str | None = None
    """The database that queries use."""
    tables: dict[str, str] = field(default_factory=dict)
    """Embedded: names for CSV, TSV, Parquet or JSON files, or for patterns of them."""
    setup: str | None = None
    """Embedded: a SQL file that runs on each attempt, after `tables`."""
    max_rows: Annotated[int, Meta(ge=1)] = 100_000
    """The most rows that a query may give. A CSV report has no limit."""

    def __post_init__(self) -> None:
        if self.url is not None and (self.tables or self.setup):
            raise ValueError("url names a server, and tables and setup are for the embedded engine: keep one")
