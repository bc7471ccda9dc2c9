"""One round on one channel: send what it lacks, in order, and record each only once it has been sent."""

from collections import deque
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
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import deliveries, notices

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
            return _attempt(project, channel, item, lambda notice, parts: sender()(notice, parts))

        fault = _in_order(backlog.lacking(project, channel), attempt)
        _conclude(project, channel, seen, fault, state.failures if state else 0)
    return True


def _in_order(queue: Sequence[Record], attempt: Callable[[Record], Unsent | None]) -> Unsent | None:
    """Stop when the channel seems dead. A notice that keeps failing may itself be the cause: try past it."""
    rest, last, probing = deque(queue), None, False
    while rest:
        if fault := attempt(item := rest.popleft()):
            last = fault
            if fault.wait is None and fault.partly:
                continue
            if fault.wait is not None or probing or item.tries + 1 < STUCK:
                break
            rest, probing = deque(sorted(rest, key=lambda other: other.tries)), True
    return last


def _attempt(project: Project, channel: Channel, item: Record, send: channels.Send) -> Unsent | None:
    notice, fault = project.ledger.one(select(notices).where(notices.c.id == item.id)), None
    if notice is None:
        return None
    parts = set[str](item.parts or ())
    try:
        in_thread(lambda: send(notice, parts)).result(PATIENCE)
    except Exception as error:
        fault = Unsent(channel.explain(project, error), error.wait if isinstance(error, Unsent) else None)
        fault.partly = len(parts) > len(item.parts or ())
    tries = item.tries + bool(fault and fault.wait is None)

    def record(db: Connection) -> None:
        db.execute(
            delete(deliveries).where(deliveries.c.notice == item.id, deliveries.c.channel == channel.key)
        )
        went = {"tries": tries, "sent": not fault, "parts": sorted(parts) if fault else None}
        db.execute(insert(deliveries).values(notice=item.id, channel=channel.key, **went))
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
