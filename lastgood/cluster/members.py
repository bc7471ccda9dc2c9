"""Who is in the cluster: daemons, workers and foreground commands, each with a heartbeat.

A member is alive until it is expelled. That is decided once, in the database and by its clock, so all hosts
agree, and it is never undone: a process that comes back joins as a new member.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lastgood.errors import Refused
from lastgood.runner.project import Project
from lastgood.storage.ledger import members as roll
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.members import Facts, Member
from lastgood.storage.ledger.postgres import evict_frozen_writer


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


def describe(facts: Facts) -> str:
    role = {"serve": "daemon"}.get(facts.role, facts.role)
    return f"the {role} on {facts.host} (pid {facts.pid})"


def reporting(project: Project) -> list[Member]:
    return [member for member in roll.everyone(project.ledger) if member.silence < dead_after(project)]


def join(project: Project, facts: Facts) -> str:
    """The new member's key."""
    key = os.urandom(6).hex()

    def change(db: Transaction) -> None:
        for other in roll.everyone(db):
            if other.silence < dead_after(project) and not mark(project, other.key).exists():
                raise Refused(
                    f"{project.config.state} is not the folder that {describe(other.facts)} uses. "
                    "The hosts of a cluster need the project on one shared folder: is it mounted?"
                )
        mark(project, key).parent.mkdir(parents=True, exist_ok=True)
        mark(project, key).touch()
        roll.add(db, key, facts)

    with project.ledger.connect() as db:
        evict_frozen_writer(db)  # there may be no other member to do it
    project.ledger.transact(change)
    return key


def beat(project: Project, db: Transaction, key: str) -> bool:
    """False if the member has been expelled. It takes no write lock, so no slow writer can hold it up."""
    return roll.report(db, key, _gap(project))


def leave(project: Project, key: str) -> None:
    with project.ledger.write() as db:
        roll.remove(db, key)
    _unmark(project, key)


def overdue(project: Project, found: Sequence[Member]) -> bool:
    """Whether some member has been silent for too long.

    That counts only if another kept reporting all that time: when the database is down, all are silent.
    """
    limit = dead_after(project)
    witnessed = any(member.silence <= _gap(project) and member.steady_for >= limit for member in found)
    return witnessed and any(member.silence > limit for member in found)


def expel_silent(project: Project) -> None:
    with project.ledger.write() as db:  # the clock stands still in a transaction
        if not overdue(project, roll.everyone(db)):
            return
        gone = roll.remove_silent(db, dead_after(project))
    for member in gone:
        project.log("member_lost", "warning", message=f"{describe(member.facts)} has stopped reporting")
        _unmark(project, member.key)


def _unmark(project: Project, key: str) -> None:
    with suppress(OSError):
        mark(project, key).unlink()
