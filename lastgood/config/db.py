"""[db.NAME] in lastgood.toml: a report's source other than ClickHouse."""

import re
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

_KINDS = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}


class Db(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    """`postgresql://user:password@host/name`, the same with `mysql://`, or `sqlite:///shop.db`."""
    timezone: str | None = None
    """The zone of the times that are stored without one."""
    max_rows: Annotated[int, Meta(ge=1)] = 100_000
    """The most rows that a query may give. A CSV report has no limit."""

    def __post_init__(self) -> None:
        if not self.kind:
            raise ValueError("url starts with postgresql://, mysql:// or sqlite:///")
        if self.kind == "sqlite" and not re.match(r"[\w+]+:///.", self.url):
            raise ValueError("url is sqlite:///shop.db, or sqlite:////var/shop.db for an absolute path")
        try:
            ZoneInfo(self.timezone or "UTC")
        except (KeyError, ValueError, OSError):
            raise ValueError(f"timezone {self.timezone!r} is not an IANA time zone") from None

    @property
    def kind(self) -> str:
        """A driver that the url names, as an application's own url may, is passed over."""
        scheme = re.match(r"(\w+)(\+\w+)?://", self.url)
        return _KINDS.get(scheme[1].lower(), "") if scheme else ""
