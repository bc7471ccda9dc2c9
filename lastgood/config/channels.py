"""[telegram], [notify] and a job's `deliver` in lastgood.toml."""

import re

from msgspec import Struct


class Telegram(Struct, frozen=True, forbid_unknown_fields=True):
    token: str
    chat_id: int | None = None
    allowed_users: tuple[int, ...] = ()
    api_url: str = "https://api.telegram.org"

    def __post_init__(self) -> None:
        if not re.match(r"(?i)https?://[^/\s]", self.api_url):
            raise ValueError("api_url starts with https:// or http://.")

    @property
    def well_formed(self) -> bool:
        """Not a configuration error: a channel's fault must not stop the jobs."""
        return bool(re.fullmatch(r"[\w:-]+", self.token.strip()))


class Notify(Struct, frozen=True, forbid_unknown_fields=True):
    urls: tuple[str, ...] = ()
    digest: str | None = None


class Deliver(Struct, frozen=True, forbid_unknown_fields=True):
    to: str | tuple[str, ...]
    subject: str | None = None
    backfills: bool = False

    @property
    def recipients(self) -> tuple[str, ...]:
        return (self.to,) if isinstance(self.to, str) else self.to
