"""A project on several hosts. It differs in who counts as alive, and in how a run reaches a worker."""

import os
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from typing import Any

from msgspec import structs

from lastgood import __version__
from lastgood.cluster import engine, handoff, members
from lastgood.cluster.clock import Clock
from lastgood.cluster.heartbeat import Heartbeat
from lastgood.config.config import Config
from lastgood.logs import Event, to_stderr
from lastgood.runner.project import Project
from lastgood.runner.queue.plan import Plan
from lastgood.runner.queue.survey import survey, survey_in
from lastgood.storage import lease as leases
from lastgood.storage.ledger import members as roll
from lastgood.storage.ledger.connection import LedgerDown, Transaction


class Membership:
    """This process's place in the cluster. Its leases carry the key, and live as long as it does."""

    def __init__(self, project: Project, role: roll.Role, queues: Sequence[str]) -> None:
        self.project = project
        self.facts = roll.Facts(
            role=role,
            queues=list(queues),
            host=os.uname().nodename,
            pid=os.getpid(),
            machine=members.machine(project),
            version=__version__,
            digest=project.config.digest,
            started_at=project.now().isoformat(),
        )
        self.key = members.join(project, self.facts)
        self.heartbeat = Heartbeat(project, self.key)

    def revive(self) -> bool:
        """Start another heartbeat, after one has ended. True if it had to join anew, with another key."""
        project = self.project
        with project.ledger.connect() as db:
            lost = not (roll.includes(db, self.key) and members.mark(project, self.key).exists())
        if lost:
            members.leave(project, self.key)
            project.config.file.stat()  # if the share is unmounted, its empty mount point must not be used
            self.key = members.join(project, self.facts)
        stopped, self.heartbeat = self.heartbeat, Heartbeat(project, self.key)
        stopped.stop()
        return lost

    def announce(self) -> None:
        """Let the others know if its configuration has changed."""
        facts = structs.replace(self.facts, digest=self.project.config.digest)
        if facts != self.facts:
            self.project.ledger.transact(lambda db: roll.set_facts(db, self.key, facts))
            self.facts = facts

    def leave(self) -> None:
        self.heartbeat.stop()
        with suppress(LedgerDown):  # then it is expelled later
            members.leave(self.project, self.key)


class ClusterProject(Project):
    other_schemas = ((engine.is_current, engine.migrate),)

    def __init__(
        self,
        config: Config,
        now: Callable[[], datetime] | None = None,
        sink: Callable[[Event], None] = to_stderr,
    ) -> None:
        super().__init__(config, sink=sink)
        self.now = now or Clock(self.ledger)
        self.member: Membership | None = None

    @contextmanager
    def joined(self, role: roll.Role, queues: Sequence[str] = ()) -> Iterator[Membership]:
        self.member = member = Membership(self, role, queues)
        try:
            yield member
        finally:
            self.member = None
            member.leave()
            self.wake()  # Others may now take its runs, or those that waited for them.

    @contextmanager
    def lease(self) -> Iterator[leases.Lease]:
        with (
            nullcontext(self.member) if self.member else self.joined("command") as member,
            leases.Lease(self.work, prefix=f"{member.key}-") as taken,
        ):
            yield taken

    def may_claim(self, db: Transaction) -> bool:
        # Expulsion takes the writers' turn too, so no claim, and no change under one, can follow it.
        return self.member is not None and roll.includes(db, self.member.key)

    def dead(self, tokens: Collection[str]) -> set[str]:
        if not self.member and threading.active_count() > 1:
            # To take over a run it would have to join, which forks, and that is unsafe with threads.
            return set()
        found = roll.everyone(self.ledger)
        if members.overdue(self, found):
            members.expel_silent(self)
            found = roll.everyone(self.ledger)
        machines, here = {member.key: member.facts.machine for member in found}, members.machine(self)

        def alive(token: str) -> bool:
            key, _, rest = token.partition("-")
            if not rest:
                return self._reader_alive(token)
            if key not in machines:
                return False
            # One process of a live member can die alone. Its lock shows that, but only on its own machine.
            near = (self.member and key == self.member.key) or (here and machines[key] == here)
            return not near or leases.alive(self.work, token)

        return {token for token in tokens if not alive(token)}

    def _reader_alive(self, token: str) -> bool:
        """A command that only reads has a lease but is no member, so only its own host can see it end."""
        host = os.uname().nodename
        if leases.facts(self.work, token).get("host", host) != host:
            return True
        return leases.alive(self.work, token)

    def daemons(self) -> list[dict[str, Any]]:
        found = [member.facts for member in members.reporting(self)]
        return [structs.asdict(facts) for facts in found if facts.role == "serve"]

    def hand_off(self, db: Transaction) -> None:
        handoff.apply(db, handoff.difference(self.config, survey_in(self, db, None), handoff.entries(db)))

    def refresh_queue(self) -> Plan:
        """As hand_off(), for a caller with no transaction. Mostly nothing differs, and nothing is written."""
        plan = survey(self, None)
        with self.ledger.connect() as db:
            entries = handoff.entries(db)
        if handoff.difference(self.config, plan, entries):
            self.ledger.transact(self.hand_off)
        return plan

    def wake(self) -> None:
        with suppress(LedgerDown):  # the next tick of any daemon or worker does the same
            self.refresh_queue()
