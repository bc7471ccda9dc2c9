"""What the outbox holds: which channels are due, what each still lacks, and what may go."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select

from lastgood.notify import channels
from lastgood.notify.channels import Channel
from lastgood.runner.project import Project
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import cards, deliveries, notices

KEEP, MAX_NOTICES = timedelta(days=30), 10_000
STALE_PING = timedelta(minutes=10)
LONGEST_WAIT = timedelta(days=1)
_GROUPS = select(
    notices.c.audience,
    notices.c.job,
    func.max(notices.c.id).label("newest"),
    func.min(notices.c.created_at).label("oldest"),
    func.count().label("size"),
).group_by(notices.c.audience, notices.c.job)


def states(project: Project) -> dict[str, Record]:
    return {row.key: row for row in project.ledger.rows(select(schema.channels))}


def waiting(project: Project) -> list[tuple[Channel, Record | None, bool]]:
    """The channels that may lack a notice, each with its last round, and whether one has come since."""
    groups = project.ledger.rows(_GROUPS)
    known, newest = states(project) if groups else {}, dict[Channel, int]()
    for group in groups:
        for channel in channels.of(project.config, group.audience, group.job):
            newest[channel] = max(group.newest, newest.get(channel, 0))
    found = []
    for channel, number in newest.items():
        state = known.get(channel.key)
        if (news := state is None or number > state.seen) or (state and state.failures):
            found.append((channel, state, news))
    return found


def due(project: Project, eager: bool = False) -> list[Channel]:
    """A new notice, or `eager`, cuts a back-off short, but never a wait that the service asked for."""
    now, found = project.now(), []
    for channel, state, news in waiting(project):
        resting = state and state.retry_at and now < state.retry_at <= now + LONGEST_WAIT
        if not (state and resting) or ((news or eager) and not state.stated):
            found.append(channel)
    return found


def _had(channel: Channel) -> ColumnElement[bool]:
    mine = (deliveries.c.notice == notices.c.id, deliveries.c.channel == channel.key)
    return exists().where(*mine, deliveries.c.sent).correlate(notices)


def lacking(project: Project, channel: Channel) -> Sequence[Record]:
    """Oldest first: `id`, how many `tries` have failed, and the `parts` that went nonetheless."""
    mine = (deliveries.c.notice == notices.c.id) & (deliveries.c.channel == channel.key)
    query = select(notices.c.id, func.coalesce(deliveries.c.tries, 0).label("tries"), deliveries.c.parts)
    query = query.outerjoin(deliveries, mine).where(channel.takes, deliveries.c.sent.is_not(True))
    return project.ledger.rows(query.order_by(notices.c.id))


def overgrown(project: Project) -> bool:
    groups, horizon = project.ledger.rows(_GROUPS), project.now() - KEEP
    return sum(one.size for one in groups) > MAX_NOTICES or any(one.oldest < horizon for one in groups)


def drop_stale_pings(project: Project, channel: Channel) -> None:
    """After an outage a monitor wants the present state. Old starts would give it wrong durations."""
    newest = select(func.max(notices.c.id)).where(channel.takes).correlate(None).scalar_subquery()
    old = channel.takes & (notices.c.created_at < project.now() - STALE_PING)
    old &= (notices.c.id < newest) | (notices.c.kind == "started")
    if project.ledger.one(select(notices.c.id).where(old).limit(1)):
        project.ledger.transact(lambda db: db.execute(delete(notices).where(old)))


def tidy(project: Project) -> None:
    """Remove what every channel has had, and what is past the limits."""
    config, now = project.config, project.now()

    def change(db: Connection) -> int:
        for group in db.execute(_GROUPS).all():
            if not channels.incomplete(config, group.audience, group.job):
                served = map(_had, channels.of(config, group.audience, group.job))
                here = (notices.c.audience == group.audience, notices.c.job == group.job)
                db.execute(delete(notices).where(*here, *served))
        dropped = db.execute(delete(notices).where(notices.c.created_at < now - KEEP)).rowcount
        # Pings go first, and what people are to be told goes last.
        worth = (notices.c.audience == "heartbeat", notices.c.audience != "people", notices.c.id.desc())
        excess = select(notices.c.id).order_by(*worth).offset(MAX_NOTICES).correlate(None)
        dropped += db.execute(delete(notices).where(notices.c.id.in_(excess))).rowcount
        db.execute(delete(deliveries).where(deliveries.c.notice.not_in(select(notices.c.id))))
        db.execute(delete(cards).where(cards.c.expires_at < now))
        if not db.scalar(select(notices.c.id).limit(1)):
            db.execute(delete(schema.channels))
        return dropped

    if dropped := project.ledger.transact(change):
        text = f"A channel never took them, and the outbox keeps {MAX_NOTICES:,} for {KEEP.days} days."
        project.log("notices_dropped", "error", count=dropped, message=text)
