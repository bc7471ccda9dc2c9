"""What the outbox holds: which channels are due, what each still lacks, and what may go."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lastgood.notify import channels
from lastgood.notify.channels import Channel
from lastgood.runner.project import Project
from lastgood.storage.ledger import cards, deliveries, notices, rounds
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.deliveries import Pending
from lastgood.storage.ledger.rounds import Round

KEEP, MAX_NOTICES = timedelta(days=30), 100_000
STALE_PING = timedelta(minutes=10)
LONGEST_WAIT = timedelta(days=1)


@dataclass(frozen=True)
class Waiting:
    """A channel that may lack a notice."""

    channel: Channel
    last: Round | None
    news: bool  # a notice has come since that round


def waiting(project: Project) -> list[Waiting]:
    groups = notices.groups(project.ledger)
    if not groups:
        return []
    newest: dict[Channel, int] = {}
    for group in groups:
        for channel in channels.of(project.config, group.audience, group.job, group.recipient):
            newest[channel] = max(group.newest, newest.get(channel, 0))
    last_rounds = rounds.by_channel(project.ledger)
    found = []
    for channel, number in newest.items():
        last = last_rounds.get(channel.key)
        news = last is None or number > last.seen
        if news or (last and last.failures):
            found.append(Waiting(channel, last, news))
    return found


def due(project: Project, eager: bool = False) -> list[Channel]:
    now = project.now()
    return [one.channel for one in waiting(project) if _may_try(one.last, now, hurry=one.news or eager)]


def _may_try(last: Round | None, now: datetime, hurry: bool) -> bool:
    """A hurry cuts a back-off short, but never a wait that the service asked for."""
    if last is None or last.retry_at is None:
        return True
    resting = now < last.retry_at <= now + LONGEST_WAIT
    return not resting or (hurry and not last.stated)


def lacking(project: Project, channel: Channel) -> list[Pending]:
    """Oldest first."""
    return deliveries.pending(project.ledger, channel.key, channel.takes)


def overgrown(project: Project) -> bool:
    groups, horizon = notices.groups(project.ledger), project.now() - KEEP
    return sum(one.size for one in groups) > MAX_NOTICES or any(one.oldest < horizon for one in groups)


def drop_stale_pings(project: Project, channel: Channel) -> None:
    """After an outage a monitor wants the present state. Old starts would give it wrong durations."""
    before = project.now() - STALE_PING
    if notices.has_stale_pings(project.ledger, channel.takes, before):
        project.ledger.transact(lambda db: notices.drop_stale_pings(db, channel.takes, before))


def tidy(project: Project) -> None:
    """Remove what every channel has had, and what is past the limits."""
    config, now = project.config, project.now()

    def change(db: Transaction) -> int:
        for group in notices.groups(db):
            if not channels.incomplete(config, group.audience, group.job):
                keys = [
                    channel.key for channel in channels.of(config, group.audience, group.job, group.recipient)
                ]
                deliveries.drop_delivered_notices(db, group, keys)
        dropped = notices.drop_older(db, now - KEEP)
        dropped += notices.drop_excess(db, MAX_NOTICES)
        deliveries.drop_orphans(db)
        cards.drop_expired(db, now)
        if not notices.newest_id(db):
            rounds.forget_all(db)
        return dropped

    if dropped := project.ledger.transact(change):
        text = f"A channel never took them, and the outbox keeps {MAX_NOTICES:,} for {KEEP.days} days."
        project.log("notices_dropped", "error", count=dropped, message=text)
