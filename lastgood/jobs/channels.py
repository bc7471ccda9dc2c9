"""[telegram], [notify] and a job's `deliver` in lastgood.toml."""

from msgspec import Struct


class Telegram(Struct, frozen=True, forbid_unknown_fields=True):
    token: str
    chat_id: int | None = None
    allowed_users: tuple[int, ...] = ()
    api_url: str = "https://api.telegram.org"


class Notify(Struct, frozen=True, forbid_unknown_fields=True):
    urls: tuple[str, ...] = ()
    digest: str | None = None


class Deliver(Struct, frozen=True, forbid_unknown_fields=True):
    to: tuple[str, ...]
    subject: str | None = None
    backfills: bool = False
