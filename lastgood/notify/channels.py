"""Where notices go. A channel's address is a secret, so the ledger and the logs get its key and its name."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote, unquote

from lastgood.config.config import Config
from lastgood.config.fields import is_personal
from lastgood.errors import UsageError
from lastgood.logs import one_line
from lastgood.masking import MASK
from lastgood.notify.message import compose
from lastgood.runner.project import Project
from lastgood.storage.ledger.notices import Audience, Notice, Selection

# Sends one notice, or raises. It skips the parts in the set, and adds those that go.
# The flag says that this notice keeps failing, so that its text should go even if its file does not.
Send = Callable[[Notice, set[str], bool], None]
TELEGRAM = "telegram"  # as an address: the chat of [telegram]


@dataclass(frozen=True)
class Channel:
    name: str  # where it stands in lastgood.toml
    audience: Audience
    address: str = field(repr=False)
    job: str | None = None
    personal: bool = False  # a member's own address

    @cached_property
    def key(self) -> str:
        """Its name in the ledger: a digest of the address, less the password, which could be guessed back."""
        address = re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", self.address)
        identity = repr((self.audience, self.job, address))
        if self.personal:
            identity += "+"
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    @property
    def takes(self) -> Selection:
        if self.audience == "people" and self.address == TELEGRAM:
            return Selection(("people", "cards"))
        return Selection((self.audience,), self.job, self.address if self.personal else None)

    def explain(self, project: Project, error: BaseException) -> str:
        """The error's text with every part of the address masked, since libraries quote them."""
        text = project.mask(str(error) or type(error).__name__)
        for part in self._parts():
            text = re.sub(rf"(?i)(?<![a-z]){re.escape(part)}(?![a-z])", MASK, text)
        return one_line(text)[:500]

    def _parts(self) -> list[str]:
        """A URL's user, password, host, path segments and query values, longest first."""
        if "://" not in self.address:
            return []
        values = re.sub(r"^\w+://|[?&][^=&]*=", "/", self.address)
        parts = {form for part in re.split(r"[/:@,]", values) for form in (part, unquote(part))}
        return sorted((part for part in parts if len(part) > 3), key=len, reverse=True)


def of(
    config: Config, audience: Audience, job: str | None = None, recipient: str | None = None
) -> list[Channel]:
    if recipient:
        return [Channel(f"jobs.{job}.deliver.to ({recipient})", audience, recipient, job, personal=True)]
    if audience in ("people", "cards"):
        found = _of_project(config, audience)
    else:
        found = _of_job(config, audience, job)
    # An empty address, as from "${URL:-}", is switched off. One that is listed twice counts once.
    return list({channel.key: channel for channel in found if channel.address}.values())


def _of_project(config: Config, audience: Audience) -> Iterator[Channel]:
    if config.telegram and config.telegram.chat_id is not None:
        yield Channel(TELEGRAM, "people", TELEGRAM)
    if audience == "people":
        for number, url in _listed(config.notify.urls):
            yield Channel(f"notify.urls[{number}]", audience, url)


def _of_job(config: Config, audience: Audience, job: str | None) -> Iterator[Channel]:
    settings = config.jobs.get(job or "")
    if settings is None:
        return
    if audience == "heartbeat" and settings.heartbeat:
        yield Channel(f"jobs.{job}.heartbeat", audience, settings.heartbeat.strip(), job)
    if audience == "recipients" and settings.deliver:
        for number, address in _listed(settings.deliver.recipients):
            if not (settings.for_each and is_personal(address)):
                yield Channel(f"jobs.{job}.deliver.to[{number}]", audience, address, job)


def _listed(entries: Sequence[str]) -> Iterator[tuple[int, str]]:
    """One entry may list several addresses, as a variable often does."""
    for number, entry in enumerate(entries):
        between = r"[,\s]+(?=\w+://)" if "://" in entry else r"[,;\s]+"
        yield from ((number, address) for address in re.split(between, entry.strip()))


def every(config: Config) -> list[Channel]:
    found = of(config, "people")
    for job in config.jobs:
        found += of(config, "recipients", job)
        found += of(config, "heartbeat", job)
    return found


def incomplete(config: Config, audience: Audience, job: str | None) -> bool:
    """The audience has a channel that this process cannot use, so its notices must be kept."""
    if audience in ("recipients", "heartbeat"):
        return f"jobs.{job}" in config.unusable
    no_chat = "telegram" in config.unusable or bool(config.telegram and config.telegram.chat_id is None)
    return no_chat or (audience == "people" and "notify" in config.unusable)


def url_of(config: Config, channel: Channel) -> str:
    """A plain mail address goes out through the first mail server of [notify], and to nobody else."""
    if "://" in channel.address:
        return channel.address
    if not channel.job or not re.fullmatch(r"[^\s@,;]+@[^\s@,;]+", channel.address):
        others = (
            ', a mail address, or "telegram"' if channel.job else ", such as mailtos://... or ntfys://..."
        )
        raise UsageError(f"expected an Apprise URL{others}")
    for _, url in _listed(config.notify.urls):
        if server := re.fullmatch(r"(?i)(mailtos?://[^/?]*)[^?]*\??(.*)", url):
            kept = [pair for pair in server[2].split("&") if not re.match(r"(?i)(to|cc|bcc)=|$", pair)]
            return f"{server[1]}?{'&'.join([*kept, 'to=' + quote(channel.address, safe='')])}"
    raise UsageError(
        "a plain mail address needs a mailto:// or mailtos:// URL in [notify] to send it through"
    )


@contextmanager
def opened(project: Project, channel: Channel) -> Iterator[Send]:
    """Only the library that it needs is loaded."""
    if channel.audience == "heartbeat":
        from lastgood.notify.heartbeat import ping

        yield lambda notice, parts, stuck: ping(channel.address, notice.kind)
    elif channel.address == TELEGRAM:
        from lastgood.notify.telegram.bot import Bot
        from lastgood.notify.telegram.notices import send

        with Bot(project) as bot:
            yield lambda notice, parts, stuck: send(bot, notice, parts)
    else:
        from lastgood.notify.services import Service

        service = Service(url_of(project.config, channel))

        def through_service(notice: Notice, parts: set[str], stuck: bool) -> None:
            if remark := service.send(compose(project, notice), parts, stuck):
                project.log(
                    "file_left_out", "warning", channel=channel.name, about=notice.job, message=remark
                )

        yield through_service
