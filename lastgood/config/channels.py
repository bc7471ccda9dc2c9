"""[telegram], [notify] and a job's `deliver` in lastgood.toml."""

import re

from msgspec import Struct


class Telegram(Struct, frozen=True, forbid_unknown_fields=True):
    token: str
    """The bot's token, from @BotFather."""
    chat_id: int | None = None
    """Where notices go. Until it is set, they are kept."""
    allowed_users: tuple[int, ...] = ()
    """The user ids that may press buttons. With no list, nobody may."""
    api_url: str = "https://api.telegram.org"
    """The Bot API server."""

    def __post_init__(self) -> None:
        if not re.match(r"(?i)https?://[^/\s]", self.api_url):
            raise ValueError("api_url starts with https:// or http://.")

    @property
    def well_formed(self) -> bool:
        """Not a configuration error: a channel's fault must not stop the jobs."""
        return bool(re.fullmatch(r"[\w:-]+", self.token.strip()))


class Notify(Struct, frozen=True, forbid_unknown_fields=True):
    urls: tuple[str, ...] = ()
    """Apprise URLs for notices: mail, Slack, ntfy, webhooks and more."""
    digest: str | None = None
    """A cron line for a summary of every job and the open decisions."""


class Deliver(Struct, frozen=True, forbid_unknown_fields=True):
    to: str | tuple[str, ...]
    """Mail addresses, Apprise URLs, `"telegram"`, or a member's field such as `"{email}"`."""
    subject: str | None = None
    """It may hold `{job}`, `{date}`, `{date:%d %B}` and a member's fields."""
    backfills: bool = False
    """Whether backfills are sent too."""

    @property
    def recipients(self) -> tuple[str, ...]:
        return (self.to,) if isinstance(self.to, str) else self.to
