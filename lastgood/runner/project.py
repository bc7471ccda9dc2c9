"""A configuration with its ledger, archive and clock: what every operation works on."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from lastgood.errors import UsageError
from lastgood.jobs.config import Config
from lastgood.logs import Event, Masker, stamp, to_stderr
from lastgood.storage import lease
from lastgood.storage.archive import Archive
from lastgood.storage.ledger import Ledger, Record
from lastgood.storage.schema import runs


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
        self.sink(self.mask.deep({"time": stamp(), "level": level, "event": event, **fields}))

    def daemons(self) -> list[dict[str, Any]]:
        """Those that are alive: pid, host, version, digest (of their configuration) and started_at."""
        live = [token for token in lease.tokens(self.presence) if lease.alive(self.presence, token)]
        return [lease.facts(self.presence, token) for token in live]

    def wake(self) -> None:
        """Have this host's daemons look at the ledger now, and not at their next tick."""
        for bell in self.presence.glob("*/bell"):
            with suppress(OSError), os.fdopen(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                pipe.write(b".")
