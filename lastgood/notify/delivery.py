"""One round on one channel: send what it lacks, in order, and record each only once it has been sent."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection, delete, func, insert, select

from lastgood.notify import backlog, channels
from lastgood.notify.channels import Channel
from lastgood.notify.exclusive import exclusive
from lastgood.notify.message import Unsent
from lastgood.notify.threads import in_thread
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.storage import schema
from lastgood.storage.ledger import Record
from lastgood.storage.schema import deliveries, notices

PATIENCE = 120.0  # seconds for one notice, whatever a library's own timeouts miss
STUCK = 3  # tries after which a notice no longer holds up those behind it


def back_off(failures: int) -> timedelta:
    return timedelta(seconds=min(5 * 2 ** min(failures - 1, 10), 900))


def deliver(project: Project, channel: Channel, eager: bool = False) -> bool:
    """False if another process is at it."""
    with exclusive(project.ledger, f"channel-{channel.key}") as confirm, ExitStack() as stack:
        if not confirm:
            return False
        state = project.ledger.one(select(schema.channels).where(schema.channels.c.key == channel.key))
        if state and state.failures and channel not in backlog.due(project, eager):
            return True  # another process has just tried
        if channel.audience == "heartbeat":
            backlog.drop_stale_pings(project, channel)
        seen = project.ledger.rows(select(func.max(notices.c.id)))[0][0] or 0
        sender = cache(lambda: stack.enter_context(channels.opened(project, channel)))

        def attempt(item: Record) -> Unsent | None:
            confirm()
            return _attempt(project, channel, item, lambda notice: sender()(notice))

        fault = _in_order(backlog.lacking(project, channel), attempt)
        _conclude(project, channel, seen, fault, state.failures if state else 0)
    return True


def _in_order(queue: Sequence[Record], attempt: Callable[[Record], Unsent | None]) -> Unsent | None:
    """Stop at the first failure. But a notice that keeps failing may itself be the cause, so try past it."""
    for place, item in enumerate(queue):
        if fault := attempt(item):
            if item.tries + 1 >= STUCK and fault.wait is None:
                for other in sorted(queue[place + 1 :], key=lambda other: other.tries):
                    if again := attempt(other):
                        return again
            return fault
    return None


def _attempt(
    project: Project, channel: Channel, item: Record, send: Callable[[Record], None]
) -> Unsent | None:
    notice, fault = project.ledger.one(select(notices).where(notices.c.id == item.id)), None
    if notice is None:
        return None
    try:
        in_thread(lambda: send(notice)).result(PATIENCE)
    except Exception as error:
        fault = Unsent(channel.explain(project, error), error.wait if isinstance(error, Unsent) else None)
    tries = item.tries + bool(fault and fault.wait is None)

    def record(db: Connection) -> None:
        db.execute(
            delete(deliveries).where(deliveries.c.notice == item.id, deliveries.c.channel == channel.key)
        )
        db.execute(
            insert(deliveries).values(notice=item.id, channel=channel.key, tries=tries, sent=not fault)
        )
        if notice.kind == "report" and item.tries < tries == STUCK:
            text = f"{channel.name} has not taken the output of run {notice.run}, and is tried again: {fault}"
            outbox.post(project, db, "undelivered", text, notice.job)

    project.ledger.transact(record)
    if not fault:
        project.log("notice_sent", kind=notice.kind, channel=channel.name, about=notice.job)
    return fault


def _conclude(project: Project, channel: Channel, seen: int, fault: Unsent | None, failures: int) -> None:
    state: dict[str, object] = {"key": channel.key, "seen": seen, "failures": 0, "stated": False}
    if fault:
        stated = fault.wait is not None
        wait = back_off(failures + 1) if fault.wait is None else timedelta(seconds=min(fault.wait, 86400))
        state |= {"failures": failures + 1, "stated": stated, "error": str(fault)}
        state["retry_at"] = project.now() + wait
        project.log("notice_delayed", "warning", channel=channel.name, message=str(fault), wait=wait.seconds)

    def change(db: Connection) -> None:
        db.execute(delete(schema.channels).where(schema.channels.c.key == channel.key))
        db.execute(insert(schema.channels), state)

    project.ledger.transact(change)
