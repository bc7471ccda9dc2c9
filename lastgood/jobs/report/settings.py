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
        if not (self.sql or self.ask or "").strip():
            raise ValueError("the query is empty")


_FORMATS = {"md": ".md", "markdown": ".md", "html": ".html", "htm": ".html", "json": ".json", "csv": ".csv"}


def output_format(output: str) -> str:
    """One of ".md", ".html", ".json" and ".csv", or "" for another suffix, which takes a template."""
    return _FORMATS.get(output.rpartition(".")[2].lower(), "")
