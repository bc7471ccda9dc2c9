"""[db.NAME] in lastgood.toml: a report's source other than ClickHouse."""

from msgspec import Struct


class Db(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
