"""A configuration with its ledger, archive and clock: what every operation works on."""

import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from lastgood.config.config import Config
from lastgood.errors import UsageError
from lastgood.logs import Event, Masker, stamp, to_stderr
from lastgood.storage.archive import Archive
from lastgood.storage.lease import Lease, alive, facts, tokens
from lastgood.storage.ledger.connection import Ledger, Record
from lastgood.storage.ledger.schema import runs


class Project:
    def __init__(
        self,
        config: Config,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        sink: Callable[[Event], None] = to_stderr,
    ) -> None:
        self.now, self.sink = now, sink
        self.ledger = Ledger(config.state, config.top.database)
        self.work = config.state / "work"  # the leases of attempts and of foreground commands
        self.presence = config.state / "daemons"
        self.use(config)

    def use(self, config: Config) -> None:
        self.config, self.mask = config, Masker(config.secrets)

    def archive(self, job: str) -> Archive:
        return Archive(self.config.state / "archive" / job)

    def run(self, run_id: int) -> Record:
        found = self.ledger.one(select(runs).where(runs.c.id == run_id)) if 0 < run_id < 2**31 else None
        if found is None:
            raise UsageError(f"There is no run {run_id}. `lastgood runs` lists them.")
        return found

    def log(self, event: str, level: str = "info", **fields: Any) -> None:
        self.sink({"time": stamp(), "level": level, "event": event, **self.mask.deep(fields)})

    # The rest is what a cluster does differently. On one host, a process is alive while its file is locked.

    def lease(self) -> AbstractContextManager[Lease]:
        """A token for a claim or a reservation, and a scratch folder, for as long as this process lives."""
        return Lease(self.work)

    def dead(self, tokens: Collection[str]) -> set[str]:
        return {token for token in tokens if not alive(self.work, token)}

    def may_claim(self, db: Connection) -> bool:
        """False once the others take this process for dead: they may be clearing its scratch folders."""
        return True

    def hand_off(self, db: Connection) -> None:
        """Called in the transaction that makes runs ready. Here the daemon finds them by itself."""

    def daemons(self) -> list[dict[str, Any]]:
        """Those that are alive: pid, host, version, digest (of their configuration) and started_at."""
        live = [token for token in tokens(self.presence) if alive(self.presence, token)]
        return [facts(self.presence, token) for token in live]

    def wake(self) -> None:
        """Have this host's daemons look at the ledger now, and not at their next tick."""
        for bell in self.presence.glob("*/bell"):
            with suppress(OSError), os.fdopen(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                pipe.write(b".")
