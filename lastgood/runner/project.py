"""A configuration with its ledger, archive and clock: what every operation works on."""

import copy
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, date, datetime
from typing import Any, ClassVar, Self

from lastgood.config.config import Config
from lastgood.config.fields import BadField
from lastgood.errors import UsageError
from lastgood.logs import Event, stamp, to_stderr
from lastgood.masking import Masker
from lastgood.runner import ownership
from lastgood.series import Series
from lastgood.storage import addresses
from lastgood.storage.archive import Archive
from lastgood.storage.destinations import Destination
from lastgood.storage.destinations.local import Local
from lastgood.storage.lease import Lease, alive, facts, tokens
from lastgood.storage.ledger import rolls, runs
from lastgood.storage.ledger.connection import Ledger, Reader, Transaction
from lastgood.storage.ledger.migrate import Schema
from lastgood.storage.ledger.rows import RunRow


class Project:
    other_schemas: ClassVar[Sequence[Schema]] = ()  # that share the ledger's database

    def __init__(
        self,
        config: Config,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        sink: Callable[[Event], None] = to_stderr,
    ) -> None:
        ownership.take_folder(config)
        self.now, self.sink = now, sink
        self.ledger = Ledger(config.state, config.top.database, self.other_schemas)
        self.work = config.state / "work"  # the leases of attempts and of foreground commands
        self.presence = config.state / "daemons"
        self.use(config)

    def use(self, config: Config) -> None:
        self.config, self.mask = config, Masker(config.secrets)

    def using(self, config: Config) -> Self:
        """As use(), for a process with threads: those that hold this project see no change."""
        other = copy.copy(self)
        other.use(config)
        return other

    def mute(self) -> None:
        """Events still reach each attempt's log."""
        self.sink = lambda event: None

    def archive(self, series: Series) -> Archive:
        return Archive(self.config.state / "archive" / series.file_name)

    def output_of(self, series: Series, day: date, db: Reader | None = None) -> str | None:
        """Where the series, as it is configured now, has its output for a date."""
        try:
            return self.config.destination(series.job, day, rolls.item_of(db or self.ledger, series))
        except BadField:
            return None

    def destination(self, output: str) -> Destination:
        if not addresses.is_s3(output):
            return Local(self.config.path(output), is_folder=output.endswith("/"))
        from lastgood.storage.destinations.s3 import S3Object

        return S3Object.at(output, self.config.env, self.config.state)

    def run(self, run_id: int) -> RunRow:
        found = runs.get(self.ledger, run_id)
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

    def may_claim(self, db: Transaction) -> bool:
        """False once the others take this process for dead: they may be clearing its scratch folders."""
        return True

    def hand_off(self, db: Transaction) -> None:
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
