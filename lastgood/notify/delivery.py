"""One round on one channel: send what it lacks, in order, and record each only once it has been sent."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import cache

from lastgood.notify import backlog, channels
from lastgood.notify.channels import Channel
from lastgood.notify.message import Unsent
from lastgood.notify.threads import in_thread
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger import deliveries, notices, rounds
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.deliveries import Pending
from lastgood.storage.ledger.exclusive import exclusive
from lastgood.storage.ledger.notices import Notice
from lastgood.storage.ledger.rounds import Round

PATIENCE = 120.0  # seconds for one notice, whatever a library's own timeouts miss
STUCK = 3  # tries after which a notice no longer holds up those behind it


def back_off(failures: int) -> timedelta:
    return timedelta(seconds=min(5 * 2 ** min(failures - 1, 10), 900))


def deliver(project: Project, channel: Channel, eager: bool = False) -> bool:
    """False if another process is sending on this channel."""
    with exclusive(project.ledger, f"channel-{channel.key}") as confirm, ExitStack() as stack:
        if not confirm:
            return False
        last = rounds.last(project.ledger, channel.key)
        failures = last.failures if last else 0
        if failures and channel not in backlog.due(project, eager):
            return True  # another process has just tried
        if channel.audience == "heartbeat":
            backlog.drop_stale_pings(project, channel)
        seen = notices.newest_id(project.ledger)
        # It is opened by the first notice, so that a failure to open it is recorded as a failure to send.
        opened = cache(lambda: stack.enter_context(channels.opened(project, channel)))

        def send(notice: Notice, parts: set[str], stuck: bool) -> None:
            opened()(notice, parts, stuck)

        def attempt(item: Pending) -> Unsent | None:
            confirm()
            return _attempt(project, channel, item, send)

        fault = _in_order(backlog.lacking(project, channel), attempt)
        _conclude(project, channel, seen, fault, failures)
    return True


def _in_order(queue: Sequence[Pending], attempt: Callable[[Pending], Unsent | None]) -> Unsent | None:
    """Send until the channel seems dead, and return the last fault.

    A notice that keeps failing may itself be the cause, so once in a round the others are tried past it.
    """
    rest, last_fault, has_passed_one = deque(queue), None, False
    while rest:
        item = rest.popleft()
        fault = attempt(item)
        if fault is None:
            continue
        last_fault = fault
        if fault.wait is not None:  # the service asks for a pause
            break
        if fault.partly:
            continue
        if has_passed_one or item.tries + 1 < STUCK:
            break
        rest, has_passed_one = deque(sorted(rest, key=lambda other: other.tries)), True
    return last_fault


def _attempt(project: Project, channel: Channel, item: Pending, send: channels.Send) -> Unsent | None:
    notice = notices.get(project.ledger, item.notice)
    if notice is None:
        return None
    parts = set(item.parts or ())
    fault, tries = None, item.tries
    try:
        in_thread(lambda: send(notice, parts, item.tries + 1 >= STUCK)).result(PATIENCE)
    except Exception as error:
        wait = error.wait if isinstance(error, Unsent) else None
        fault = Unsent(channel.explain(project, error), wait, partly=len(parts) > len(item.parts or ()))
        if wait is None:  # a pause that the service asked for is not the notice's fault
            tries += 1

    def record(db: Transaction) -> None:
        if fault:
            deliveries.record_unsent(db, notice.id, channel.key, tries, parts)
        else:
            deliveries.record_sent(db, notice.id, channel.key, tries)
        has_just_stuck = tries == STUCK and item.tries < STUCK
        if notice.kind == "report" and has_just_stuck:
            text = f"{channel.name} has not taken the output of run {notice.run}, and is tried again: {fault}"
            outbox.post(project, db, "undelivered", text, notice.job)

    project.ledger.transact(record)
    if not fault:
        project.log("notice_sent", kind=notice.kind, channel=channel.name, about=notice.job)
    return fault


def _conclude(project: Project, channel: Channel, seen: int, fault: Unsent | None, failures: int) -> None:
    ended = Round(channel.key, seen)
    if fault:
        stated = fault.wait is not None
        wait = back_off(failures + 1) if fault.wait is None else timedelta(seconds=min(fault.wait, 86400))
        ended = Round(channel.key, seen, failures + 1, project.now() + wait, stated, str(fault))
        seconds = int(wait.total_seconds())
        project.log("notice_delayed", "warning", channel=channel.name, message=str(fault), wait=seconds)
    project.ledger.transact(lambda db: rounds.record(db, ended))
