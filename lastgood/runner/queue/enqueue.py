"""Requests by hand become runs, and carry on down the chain."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from msgspec import Struct, structs

from lastgood.errors import Refused, UsageError
from lastgood.runner import nights, origins
from lastgood.runner.project import Project
from lastgood.runner.queue import once
from lastgood.runner.queue.slots import default_slot, require_slot, slot_on
from lastgood.series import Series, named
from lastgood.storage.ledger import gaps, runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import OPEN, Options, RunRow, Trigger
from lastgood.storage.ledger.runs import NewRun

MAX_RUNS = 50_000  # in one request
_USUAL = Options()


class Request(Struct, frozen=True):
    jobs: Sequence[str]  # or members
    days: Sequence[date] = ()  # none: the latest due slot
    slots: Sequence[datetime] = ()  # to repeat particular runs, one for each job
    named: bool = True  # not by --all or --failed
    ranged: bool = False  # the days are a range, which passes over those that the schedule leaves out
    gaps_only: bool = False
    failed_only: bool = False
    force: bool = False
    no_deliver: bool = False
    trial: dict[str, Any] | None = None  # the parameters, if the runs are trials
    chat_user: str = ""  # who asked, if that was in a chat: it then hears of a success too


class Queued(Struct, frozen=True):
    runs: Sequence[int]
    left_out: Sequence[str]  # a sentence for each run that was refused


Check = Callable[[Transaction, Queued], None]  # in the same transaction: if it raises, nothing is queued


def new_run(
    project: Project,
    series: Series,
    slot: datetime,
    trigger: Trigger,
    options: Options = _USUAL,
    owner: str | None = None,
) -> NewRun:
    day = project.config.date_of(series.job, slot)
    output = project.config.destination(series.job, day)
    return NewRun(series, slot, day, output, trigger, project.now(), owner=owner, options=options)


def request(
    project: Project, wanted: Request, owner: str | None = None, check: Check | None = None
) -> Queued:
    """Queue new runs, each with a fresh budget: for the daemon, or reserved for `owner`."""
    config = project.config
    for job in wanted.jobs:
        config.job(job)
    if len(wanted.days) * sum(1 + len(config.dependants[named(job).job]) for job in wanted.jobs) > MAX_RUNS:
        raise UsageError(f"That is over the limit of {MAX_RUNS:,} runs at once. Use a shorter range.")

    def change(db: Transaction) -> Queued:
        queued = _Queueing(project, db, wanted, owner).carry_out()
        if check:
            check(db, queued)
        project.hand_off(db)
        return queued

    queued = project.ledger.transact(change)
    project.wake()
    return queued


class _Queueing:
    """One request, in one transaction."""

    def __init__(self, project: Project, db: Transaction, wanted: Request, owner: str | None) -> None:
        self._project, self._db, self._wanted, self._owner = project, db, wanted, owner
        self._runs: list[int] = []
        self._left_out: list[str] = []
        self._done: set[tuple[Series, datetime]] = set()

    def carry_out(self) -> Queued:
        wanted, config = self._wanted, self._project.config
        also_asked = set() if wanted.slots or wanted.failed_only else set(wanted.jobs)
        # Members are queued by their job's run, which reads the list anew. "" asks for them all.
        asked: defaultdict[tuple[str, datetime, Trigger], list[str]] = defaultdict(list)
        for series, slot, trigger in self._repeated() if wanted.slots else self._slots():
            for lacking in self._failed(series, slot) if wanted.failed_only else [series]:
                asked[series.job, slot, trigger].append(lacking.member)
        for (job, slot, trigger), members in asked.items():
            only = () if "" in members else tuple(members)
            if wanted.trial is not None:
                self._try(Series(job), slot, Options(wanted.trial, retries=0, aside=True, only=only))
                continue
            self._put(Series(job), slot, trigger, asked=True, only=only)
            for dependant in config.dependants[job]:
                self._put(Series(dependant), slot, trigger, asked=dependant in also_asked)
        return Queued(self._runs, self._left_out)

    def _repeated(self) -> Iterator[tuple[Series, datetime, Trigger]]:
        project, wanted = self._project, self._wanted
        pairs = zip(map(named, wanted.jobs), wanted.slots, strict=True)
        latest: dict[str, datetime] = {}
        for series, slot in sorted(pairs, key=lambda pair: project.config.order[pair[0].job]):
            if series.job not in latest:
                latest[series.job] = default_slot(project, self._db, series, project.now())
            old = project.config.schedule(series.job) and slot < latest[series.job]
            yield series, slot, "backfill" if old else "manual"

    def _slots(self) -> Iterator[tuple[Series, datetime, Trigger]]:
        project, wanted, now = self._project, self._wanted, self._project.now()
        for series in sorted(
            set(map(named, wanted.jobs)), key=lambda one: (project.config.order[one.job], one)
        ):
            job, latest = series.job, default_slot(project, self._db, series, now)
            if not wanted.days:
                yield series, latest, "manual"
            for day in wanted.days:
                slot, scheduled = slot_on(project, self._db, Series(job), day, now)
                if wanted.named and not wanted.ranged:
                    require_slot(project, self._db, job, day)
                if scheduled or (wanted.named and not wanted.ranged):
                    current = not wanted.ranged and day >= project.config.date_of(job, latest)
                    yield series, slot, "manual" if current else "backfill"

    def _failed(self, series: Series, slot: datetime) -> list[Series]:
        """The series itself, or those of its members, that lack the slot's result."""
        unmade = [gap.series for gap in gaps.of_slot(self._db, slot) if gap.kind in gaps.UNMADE]
        unmade += [run.series for run in runs.held(self._db) if run.slot == slot and run.awaits_data]
        if any(run.status == "failed" and not run.options.members for run in runs.at(self._db, series, slot)):
            unmade.append(series)
        return [other for other in unmade if other.job == series.job]

    def _try(self, series: Series, slot: datetime, options: Options) -> None:
        new = new_run(self._project, series, slot, "trial", options, self._owner)
        self._runs.append(runs.add(self._db, new).id)

    def _has_result(self, series: Series, slot: datetime, earlier: Sequence[RunRow]) -> bool:
        undone = (gap.job for gap in gaps.of_slot(self._db, slot) if gap.kind == "undone")
        if self._wanted.gaps_only and series.job in undone:
            return False
        if any(run.status == "succeeded" for run in earlier):
            return True
        spares_files = self._wanted.ranged and not self._wanted.force
        return spares_files and origins.is_there(self._project, self._db, series, slot, None)

    def _put(
        self, series: Series, slot: datetime, trigger: Trigger, asked: bool, only: tuple[str, ...] = ()
    ) -> None:
        """`asked` is False for a dependant that only comes along."""
        if (series, slot) in self._done:
            return
        earlier = runs.at(self._db, series, slot)
        if (not asked or (self._wanted.gaps_only and not only)) and self._has_result(series, slot, earlier):
            return
        self._done.add((series, slot))
        unstarted = [run for run in earlier if run.status in OPEN and not run.attempts]
        if self._owner and any(run.owner == self._owner for run in unstarted):
            return  # a rebuild after an edit of its upstream
        if unstarted and not asked:
            self._take_on(unstarted[0])
        else:
            self._add(series, slot, trigger, asked and self._wanted.named, only, unstarted)

    def _take_on(self, run: RunRow) -> None:
        if run.status == "queued" and not run.owner:
            runs.change(self._db, run.id, owner=self._owner)
            self._runs.append(run.id)

    def _add(
        self,
        series: Series,
        slot: datetime,
        trigger: Trigger,
        by_name: bool,
        only: tuple[str, ...],
        unstarted: Sequence[RunRow],
    ) -> None:
        wanted = self._wanted
        singled_out = by_name and not wanted.ranged
        force = singled_out and wanted.force
        if not force and (refusal := self._spent(series, slot)):
            if singled_out and len(wanted.jobs) == 1:
                raise Refused(refusal)
            self._left_out.append(refusal)
            return
        options = self._options(series, slot, by_name, force, only)
        # A killed command leaves its runs queued. The same command, given again, carries on with them.
        left = [run for run in unstarted if run.status == "queued" and not run.owner]
        same = [run for run in left if (run.trigger, run.options) == (trigger, options)]
        if self._owner and same:
            self._take_on(same[0])
        else:
            new = new_run(self._project, series, slot, trigger, options, self._owner)
            self._runs.append(runs.add(self._db, new).id)

    def _options(
        self, series: Series, slot: datetime, by_name: bool, force: bool, only: tuple[str, ...]
    ) -> Options:
        wanted = self._wanted
        by = wanted.chat_user if by_name else ""
        deliver = self._delivers(series, slot, only)
        options = Options(force=force, pausable=not by_name, by=by, tell=bool(by), deliver=deliver)
        if not self._project.config.jobs[series.job].for_each:
            return options
        if only:  # with --failed, these members are the gaps
            gaps_only = wanted.gaps_only and not wanted.failed_only
        else:
            gaps_only = wanted.gaps_only or bool(wanted.slots)
        spares_files = wanted.ranged and not wanted.force
        return structs.replace(options, only=only, gaps_only=gaps_only, spares_files=spares_files)

    def _delivers(self, series: Series, slot: datetime, only: tuple[str, ...]) -> bool | None:
        """Recipients are still waiting for a night that failed. A whole range is a backfill, though."""
        if self._wanted.no_deliver:
            return False
        is_backfill = self._wanted.ranged and not self._wanted.failed_only
        if is_backfill or not self._project.config.jobs[series.job].deliver:
            return None
        members = {other.member for other in self._awaited(series.job, slot) if other.job == series.job}
        if only:
            members &= {"", *only}
        return bool(members) or None

    def _awaited(self, job: str, slot: datetime) -> list[Series]:
        """Those whose recipients have not had this night, as it failed or is held."""
        config = self._project.config
        lacking = gaps.of_slot(self._db, slot)
        if nights.is_daily(config, job, slot):
            lacking += gaps.of_date(self._db, config.date_of(job, slot))
        held = [run for run in runs.held(self._db) if run.slot == slot]
        found = [gap.series for gap in lacking if gap.kind in gaps.UNMADE]
        return found + [run.series for run in held if run.trigger != "backfill" or run.options.deliver]

    def _spent(self, series: Series, slot: datetime) -> str | None:
        config = self._project.config
        job = config.jobs[series.job]
        if not job.once or job.for_each:  # members are asked one by one
            return None
        # With no schedule each request has a new slot, which must not let a bulk rerun past `once`.
        whole_day = not self._wanted.named and not config.schedule(series.job)
        return once.refusal(self._project, self._db, series, slot, whole_day)
