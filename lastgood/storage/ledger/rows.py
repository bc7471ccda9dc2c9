"""What the ledger holds, as frozen values. schema.py says how each is stored."""

import datetime as dt
from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, structs

from lastgood.resilience.history.structs import Finding
from lastgood.series import Series
from lastgood.storage.parts import Layout

Status = Literal[
    "queued",
    "running",
    "waiting",
    "succeeded",
    "failed",
    "held",
    "rejected",
    "missed",
    "skipped",
    "cancelled",
]
Trigger = Literal["schedule", "manual", "backfill", "proposal", "restore", "trial"]
Origin = Literal["run", "backfill", "found", "rolled_back", "adopted"]
Acceptance = Literal["published", "shelved", "found", "restored"]
Question = Literal["publish", "run", "proposal"]
Answer = Literal["approved", "rejected", "expired", "withdrawn"]

MOVING: tuple[Status, ...] = ("queued", "running", "waiting")  # it goes on with nobody's help
OPEN: tuple[Status, ...] = (*MOVING, "held")  # it has no outcome yet
# These stand for no slot: a proposal has parameters of its own, and the others make no result.
ASIDE: tuple[Trigger, ...] = ("proposal", "restore", "trial")


class Fault(Struct, frozen=True):
    """Why an attempt or a run failed: a verdict, with its secrets masked."""

    kind: str
    reason: str
    message: str
    retry_after: float | None = None
    rule: str = ""


class Usage(Struct, frozen=True):
    """A sum of requests to models."""

    requests: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0
    cost: float | None = None  # unknown unless a model has a price
    models: tuple[str, ...] = ()

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            requests=self.requests + other.requests,
            tokens_in=self.tokens_in + other.tokens_in,
            tokens_out=self.tokens_out + other.tokens_out,
            seconds=round(self.seconds + other.seconds, 10),
            cost=round(sum(costs), 10) if costs else None,
            models=tuple(sorted({*self.models, *other.models})),
        )


class Options(Struct, frozen=True, omit_defaults=True):
    """How one run differs from the job's usual one."""

    params: dict[str, Any] = {}
    retries: int | None = None
    force: bool = False  # it may repeat a slot of a `once` job
    pausable: bool = False  # nobody asked for it by name, so a pause skips it
    by: str = ""  # who asked for it
    tell: bool = False  # that was in a chat, which hears of a success too
    deliver: bool | None = None  # in place of the usual rule, which leaves backfills out
    aside: bool = False  # it overrides one of the job's parameters, so its output is only archived
    may_run: bool = False  # a person approved
    may_publish: bool = False
    held_for_data: bool = False  # its findings are the only reason for its hold
    base: int | None = None  # a version that the person was told this run's version lacks
    back_to: int | None = None  # for a restore, the history entry that it steps back to
    rebuild: bool = False  # its input has changed, so it needs no success of the upstream that has it
    would_hold: bool = False  # a trial's verdict
    excused: bool = False  # it was skipped by `skip_if`, its own or an upstream's
    sent: dict[str, str] = {}  # for each recipient's digest, that of what they were sent
    # For the run that leads the members of a `for_each` job:
    only: tuple[str, ...] = ()  # the members that were asked for, if not all
    gaps_only: bool = False
    spares_files: bool = False  # a member whose dated file is there already needs no run
    listed: int = 0  # the length of a list that a person was asked about
    members: tuple[str, ...] = ()  # once it has queued them
    told: bool = False  # people know how its members stand
    fault: str = ""  # for a member: what is wrong with its item
    wait: float = 0  # the length of its latest wait, in seconds
    waited: float = 0  # all that it has waited for `wait_for`


class Notes(Struct, frozen=True, omit_defaults=True):
    """What is learnt of an output while it is made and checked. It is kept with the version."""

    doubts: tuple[str, ...] = ()  # reasons to have a person decide
    memos: tuple[tuple[str, str, Any], ...] = ()  # topic, key and value, to be written once it is accepted
    records: int | None = None
    findings: tuple[Finding, ...] = ()  # how it is unlike the earlier nights, with the evidence
    summary: str | None = None  # for `profiles`, once it is accepted
    base: int | UnsetType | None = UNSET  # if it carries earlier nights on: the version that it started from
    layout: Layout | None = None  # of an appended file
    part_doubts: tuple[str, ...] = ()  # those doubts that are about the night's part, and not about the file
    remark: str | None = None  # for the person, though all is well
    fallback: str | None = None  # a model stood in for another
    report: dict[str, Any] | None = None  # a report's figures, for the next night's changes and for the mail
    judge: dict[str, Any] | None = None  # a judge job's tallies
    gate: dict[str, Any] | None = None  # what `validate.judge` said

    def __or__(self, later: "Notes") -> "Notes":
        """Doubts and memos add up. Of the rest, what `later` says counts."""
        said = {
            name: value for name, value in structs.asdict(later).items() if value != getattr(_BLANK, name)
        }
        said["doubts"] = self.doubts + later.doubts
        said["memos"] = self.memos + later.memos
        return structs.replace(self, **said)


_BLANK = Notes()


class OfSeries(Struct, frozen=True):
    series: Series

    @property
    def job(self) -> str:
        return self.series.job


class RunRow(OfSeries, frozen=True):
    id: int
    slot: datetime
    date: dt.date
    trigger: Trigger
    status: Status
    attempts: int
    failures: int  # what the retry budget counts
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    not_before: datetime | None  # the end of a wait
    output: str | None
    version: int | None  # once set, only publishing is left to do
    published: bool
    error: Fault | None
    note: str | None  # a sentence for the person
    options: Options
    owner: str | None  # the foreground command that has reserved it
    claim: str | None  # the token of the process that is running it
    lock: str | None
    dirty: bool  # the job may have changed the destination itself
    seen: int | None  # a file found at the destination after this version is a new edit
    cancel: bool
    findings: tuple[Finding, ...] | None  # as its version's, with no evidence

    @property
    def stands_for_slot(self) -> bool:
        return self.trigger not in ASIDE

    @property
    def counts(self) -> bool:
        """Whether its output is the job's own, to be published, delivered and built on."""
        return not self.options.aside

    @property
    def awaits_data(self) -> bool:
        """It is held for what its data looks like. Data that came late is the usual cause."""
        return self.status == "held" and bool(self.findings) and self.stands_for_slot

    @property
    def awaits_members(self) -> bool:
        return self.status == "waiting" and bool(self.options.members)

    @property
    def runs_the_job(self) -> bool:
        """False if all that it has to do is to publish, or to sum up its members."""
        return self.version is None and self.trigger != "restore" and not self.options.members


class AttemptRow(Struct, frozen=True):
    run: int
    number: int
    host: str
    started_at: datetime
    finished_at: datetime | None
    error: Fault | None
    wait: float | None
    log: str  # relative to the state folder, as is `rejected`
    rejected: str | None
    usage: Usage | None


class JobRow(Struct, frozen=True):
    name: str
    schedule: str | None  # with its zone; when it changes, the cursor starts anew
    cursor: datetime | None  # every slot up to here has its run
    paused: bool


class Version(OfSeries, frozen=True):
    """A file or folder in the archive."""

    id: int
    name: str  # in the series' archive folder
    sha256: str
    size: int
    records: int | None
    origin: Origin
    valid: bool
    slot: datetime
    output: str | None
    run: int | None
    created_at: datetime


class VersionRow(Version, frozen=True):
    notes: Notes


class ListedVersion(Version, frozen=True):
    accepted: bool  # it was ever good enough to stand
    published: bool  # it stands now


class HistoryRow(OfSeries, frozen=True):
    """One time that a version was accepted."""

    id: int
    version: int
    event: Acceptance
    slot: datetime
    output: str
    back_to: int | None  # for a restore, the entry that it stepped back to


class StandingRow(OfSeries, frozen=True):
    """What stands at a destination, as far as lastgood last saw."""

    output: str
    version: int
    slot: datetime
    sha256: str
    signature: str | None  # the destination's stamp at the time
    since: datetime


class Stands(StandingRow, frozen=True):
    """With what health needs to know of the version."""

    size: int | None
    valid: bool | None

    @property
    def may_be_empty(self) -> bool:
        """Whether the version is empty itself, and passed its checks so."""
        return bool(self.valid) and not self.size


class DecisionRow(OfSeries, frozen=True):
    id: int
    run: int
    kind: Question
    why: str
    version: int | None
    created_at: datetime
    expires_at: datetime | None
    outcome: Answer | None
    decided_by: str | None
    decided_at: datetime | None
