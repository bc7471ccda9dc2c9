"""Which channel has had which notice. A channel is known here by its key."""

from collections.abc import Iterable

from msgspec import Struct
from sqlalchemy import delete, exists, func, insert, select

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.notices import Group, Selection, within
from lastgood.storage.ledger.schema import deliveries, notices


class Pending(Struct, frozen=True):
    """A notice that a channel still lacks."""

    notice: int
    tries: int  # that have failed
    parts: list[str] | None  # that went nonetheless


def pending(db: Reader, channel: str, selection: Selection) -> list[Pending]:
    """Oldest first."""
    its_delivery = (deliveries.c.notice == notices.c.id) & (deliveries.c.channel == channel)
    query = (
        select(notices.c.id, func.coalesce(deliveries.c.tries, 0), deliveries.c.parts)
        .outerjoin(deliveries, its_delivery)
        .where(within(selection), deliveries.c.sent.is_not(True))
        .order_by(notices.c.id)
    )
    return reading.every(db, Pending, query)


def record_sent(db: Transaction, notice: int, channel: str, tries: int) -> None:
    _replace(db, notice, channel, tries, sent=True, parts=None)


def record_unsent(db: Transaction, notice: int, channel: str, tries: int, parts: Iterable[str]) -> None:
    _replace(db, notice, channel, tries, sent=False, parts=sorted(parts))


def _replace(
    db: Transaction, notice: int, channel: str, tries: int, sent: bool, parts: list[str] | None
) -> None:
    db.execute(delete(deliveries).where(deliveries.c.notice == notice, deliveries.c.channel == channel))
    db.execute(insert(deliveries).values(notice=notice, channel=channel, tries=tries, sent=sent, parts=parts))


def drop_delivered_notices(db: Transaction, group: Group, channels: Iterable[str]) -> None:
    """Remove the group's notices that every one of these channels has had."""
    query = delete(notices).where(
        notices.c.audience == group.audience,
        notices.c.job == group.job,
        notices.c.recipient == group.recipient,
    )
    for channel in channels:
        its_delivery = (deliveries.c.notice == notices.c.id) & (deliveries.c.channel == channel)
        query = query.where(exists().where(its_delivery, deliveries.c.sent).correlate(notices))
    db.execute(query)


def drop_orphans(db: Transaction) -> None:
    """Remove the deliveries of notices that are gone."""
    db.execute(delete(deliveries).where(deliveries.c.notice.not_in(select(notices.c.id))))
