"""Who is in the cluster: daemons, workers and foreground commands, each with a heartbeat in Procrastinate.

A member is alive until it is expelled. That is decided once, in the database and by its clock, so all hosts
agree, and it is never undone: a process that comes back joins as a new member.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Float, case, cast, column, delete, func, insert, select, table, update

from lastgood.cluster.engine import procrastinate, result
from lastgood.errors import Refused
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.postgres import evict_frozen_writer
from lastgood.storage.ledger.schema import members

_workers = table("procrastinate_workers", column("id"), column("last_heartbeat"))
_NOW = cast(func.extract("epoch", func.now()), Float)
_SILENCE = _NOW - cast(func.extract("epoch", _workers.c.last_heartbeat), Float)
_ALL = (
    select(members, _SILENCE.label("silence"), _NOW.label("now"))
    .join(_workers, _workers.c.id == members.c.worker)
    .order_by(members.c.worker)
)


def dead_after(project: Project) -> float:
    assert project.config.cluster
    return project.config.cluster.dead_after


def pulse(project: Project) -> float:
    """Seconds between heartbeats."""
    return dead_after(project) / 10


def _gap(project: Project) -> float:
    """A silence longer than this may have been an outage."""
    return dead_after(project) / 3


def mark(project: Project, key: str) -> Path:
    """A member's file in the state folder. Whoever sees it shares that folder."""
    return project.config.state / "members" / key


def machine(project: Project) -> str | None:
    """Equal for processes that see each other's process ids and file locks. A host's name proves neither."""
    with suppress(OSError):
        boot, state = Path("/proc/sys/kernel/random/boot_id").read_text().strip(), project.config.state.stat()
        return f"{boot} {Path('/proc/self/ns/pid').stat().st_ino} {state.st_dev} {state.st_ino}"
    return None


def describe(facts: dict[str, Any]) -> str:
    role = {"serve": "daemon"}.get(facts["role"], facts["role"])
    return f"the {role} on {facts['host']} (pid {facts['pid']})"


def everyone(project: Project) -> Sequence[Record]:
    return project.ledger.rows(_ALL)


def reporting(project: Project) -> list[Record]:
    return [member for member in everyone(project) if member.silence < dead_after(project)]


def includes(db: Connection, key: str) -> bool:
    return db.execute(_ALL.where(members.c.key == key)).first() is not None


def join(project: Project, facts: dict[str, Any]) -> tuple[str, int]:
    """The new member's key, and its number with Procrastinate."""
    key = os.urandom(6).hex()

    def change(db: Connection) -> int:
        for other in db.execute(_ALL).all():
            if other.silence < dead_after(project) and not mark(project, other.key).exists():
                raise Refused(
                    f"{project.config.state} is not the folder that {describe(other.facts)} uses. "
                    "The hosts of a cluster need the project on one shared folder: is it mounted?"
                )
        mark(project, key).parent.mkdir(parents=True, exist_ok=True)
        mark(project, key).touch()
        worker = result(procrastinate(db).register_worker())
        db.execute(delete(members).where(members.c.key == key))  # this may be a repeat
        row = {"key": key, "worker": worker, "facts": facts, "steady_since": _NOW, "steady_until": _NOW}
        db.execute(insert(members).values(row))
        return worker

    with project.ledger.connect() as db:
        evict_frozen_writer(db)  # there may be no other member to do it
    return key, project.ledger.transact(change)


def announce(project: Project, key: str, facts: dict[str, Any]) -> None:
    project.ledger.transact(lambda db: db.execute(update(members).filter_by(key=key).values(facts=facts)))


def beat(project: Project, db: Connection, key: str) -> bool:
    """False if the member has been expelled. It takes no turn, so that no slow writer can silence it."""
    # One statement, so that an outage cannot fall between looking for a break and noting the report.
    since = case((_NOW - members.c.steady_until > _gap(project), _NOW), else_=members.c.steady_since)
    report = update(members).filter_by(key=key).values(steady_since=since, steady_until=_NOW)
    if worker := db.scalar(report.returning(members.c.worker)):
        result(procrastinate(db).update_heartbeat(worker))
    return worker is not None


def leave(project: Project, worker: int) -> None:
    with project.ledger.write() as db:
        result(procrastinate(db).unregister_worker(worker))
        gone = _forget(db)
    _unmark(project, gone)


def overdue(project: Project, found: Sequence[Record]) -> bool:
    """Silence counts only if another member got through all that time. After an outage none has."""
    limit = dead_after(project)
    steady = (one for one in found if one.now - one.steady_until <= _gap(project))
    witnessed = any(one.steady_until - one.steady_since >= limit for one in steady)
    return witnessed and any(one.silence > limit for one in found)


def expel_silent(project: Project) -> None:
    with project.ledger.write() as db:  # the clock stands still in a transaction
        if overdue(project, db.execute(_ALL).all()):
            result(procrastinate(db).prune_stalled_workers(dead_after(project)))
        gone = _forget(db)
    for member in gone:
        project.log("member_lost", "warning", message=f"{describe(member.facts)} has stopped reporting")
    _unmark(project, gone)


def _forget(db: Connection) -> Sequence[Record]:
    return db.execute(
        delete(members).where(members.c.worker.not_in(select(_workers.c.id))).returning(members)
    ).all()


def _unmark(project: Project, gone: Sequence[Record]) -> None:
    for member in gone:
        with suppress(OSError):
            mark(project, member.key).unlink()
