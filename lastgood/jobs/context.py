"""What a job is given, inside its attempt's process."""

import datetime as dt
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Verdict
from lastgood.resilience.retry import Retrier
from lastgood.storage.ledger.rows import Notes

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

    from lastgood.clients.clickhouse.client import ClickHouse
    from lastgood.clients.databases.client import Database
    from lastgood.clients.llm.client import LLM
    from lastgood.storage.ledger.memos import Memos


def _drop(message: dict[str, Any]) -> None:
    """Outside a runner, as in a user's own test, nobody listens."""


@dataclass
class Run:
    id: int
    attempt: int
    job: str
    slot: datetime  # in the job's zone
    date: dt.date
    output: Path
    config: Config = field(repr=False)
    previous: Path | None = None
    inputs: dict[str, Path] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    complaint: str | None = None  # why the last attempt's output was refused
    previous_notes: Notes = field(default_factory=Notes)  # see note()
    tokens_used: int = 0  # by the run's earlier attempts, as is the cost
    cost_used: float = 0
    retries: int | None = None  # in place of the job's, as for a proposal
    results: Path | None = None  # where a report leaves its rows; see report/results.py
    send: Callable[[dict[str, Any]], None] = field(default=_drop, repr=False)  # to the runner
    sleep: Callable[[float], None] = field(default=time.sleep, repr=False)

    @property
    def settings(self) -> Job:
        return self.config.jobs[self.job]

    @property
    def wants_result(self) -> bool:
        """Whether what a `call` job returns can be its output."""
        return bool(self.settings.output) and not self.settings.folder_output

    @cached_property
    def log(self) -> "FilteringBoundLogger":
        from lastgood.logs import logger

        return logger(lambda event: self.send({"log": event}))

    @cached_property
    def llm(self) -> "LLM":
        """The job's model. `run.llm.using(name)` gives another, on the same budget."""
        from lastgood.clients.llm.client import LLM

        return LLM.for_run(self)

    @cached_property
    def clickhouse(self) -> "ClickHouse":
        from lastgood.clients.clickhouse.client import ClickHouse

        return ClickHouse.for_run(self)

    @cached_property
    def db(self) -> "Database":
        """The [db.NAME] that the job's `db` names."""
        from lastgood.clients.databases.client import Database

        job = self.settings
        if job.db is None:
            raise UsageError(f'run.db needs db = "NAME" under [jobs.{self.job}].')
        return Database(self.config, job.db, self.retrier, self.config.zone(self.job), job.timeout)

    def propose(self, job: str, why: str, params: dict[str, Any] | None = None) -> None:
        """Ask a person whether another configured job should run, once, with these parameters."""
        self.config.job(job)
        self.send({"propose": {"job": job, "why": why, "params": params or {}}})

    def hold(self, why: str) -> None:
        """Have a person decide whether this output is published."""
        self.send({"hold": why})

    # The rest serves the built-in job kinds.

    @cached_property
    def retrier(self) -> Retrier:
        """Retries one request under the job's policy. Its waits do not count towards the timeout."""

        def on_retry(verdict: Verdict, wait: float) -> None:
            self.send({"retry": {"verdict": asdict(verdict), "wait": wait}})

        return Retrier(self.settings.policy(self.retries), self.config.errors, self.sleep, on_retry)

    @cached_property
    def memos(self) -> "Memos":
        """What this job remembers from run to run."""
        from lastgood.storage.ledger.connection import Ledger
        from lastgood.storage.ledger.memos import Memos

        ledger = Ledger(self.config.state, self.config.top.database)
        if not ledger.file:  # a server may only be restarting
            ledger.be_patient()
        return Memos(ledger, self.job)

    def used(self, model: str, tokens_in: int, tokens_out: int, seconds: float, cost: float | None) -> None:
        """Record one model request."""
        usage = {"tokens_in": tokens_in, "tokens_out": tokens_out, "seconds": seconds, "cost": cost}
        self.send({"usage": {"model": model, **usage}})

    def note(self, notes: Notes) -> None:
        """Keep these with the output's version. `records` overrides the validator's count."""
        self.send({"notes": msgspec.to_builtins(notes, enc_hook=str)})

    def remember_if_published(self, topic: str, key: str, value: Any) -> None:
        """Write a memo once this output is accepted, at once or by a person."""
        self.note(Notes(memos=((topic, key, value),)))
