"""Which open runs can start now. Values in, a frozen value out."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from lastgood.config.config import Config
from lastgood.series import Series
from lastgood.storage.ledger.rows import RunRow

_RIGHT_OF_WAY = timedelta(minutes=10)
_Line = tuple[str, str | None]  # the runs of the schedule, or of one command's backfill


class Facts(Struct, frozen=True):
    open_runs: Sequence[RunRow]
    succeeded: Collection[tuple[Series, datetime]]  # the upstreams' slots that open runs depend on
    paused: Collection[str]
    excused: Collection[tuple[Series, datetime]]  # those that were rightly skipped
    daemon: bool  # whether anyone will pick up runs that have no owner


class Skip(Struct, frozen=True):
    run: RunRow
    upstream: Series | None  # the one that has not succeeded; None if the job is paused
    excused: bool = False


class Plan(Struct, frozen=True):
    ready: Sequence[RunRow] = ()
    skips: Sequence[Skip] = ()
    moving: Sequence[RunRow] = ()  # the owner's runs that will go on with nobody's help
    next_in_line: Mapping[int, RunRow] = {}  # for a run that takes a lock, the one that waits only for that
    later: int = 0  # how many more of `moving` were not looked at


def plan(config: Config, facts: Facts, owner: str | None, now: datetime) -> Plan:
    """`owner` is the foreground command that asks, or None for the daemon."""
    planner = _Planner(config, facts, owner, now)
    known = [run for run in facts.open_runs if run.job in config.jobs]
    known.sort(key=lambda run: (run.slot, config.order[run.job], not run.series.member, run.id))
    for run in known:
        planner.consider(run)
    return Plan(planner.ready, planner.skips, planner.moving, planner.next_in_line)


class _Planner:
    """Takes the open runs by slot. Within one, upstreams come first, and members before their lead."""

    def __init__(self, config: Config, facts: Facts, owner: str | None, now: datetime) -> None:
        self._config, self._facts, self._owner, self._now = config, facts, owner, now
        self.ready: list[RunRow] = []
        self.skips: list[Skip] = []
        self.moving: list[RunRow] = []
        self.next_in_line: dict[int, RunRow] = {}
        running = [run for run in facts.open_runs if run.status == "running"]
        self._in_use = {run.series for run in running}
        self._last_for_lock = {run.lock: run.id for run in running if run.lock}
        self._goes_on: dict[tuple[Series, datetime], bool] = {}  # for each slot that has an open run
        self._members: dict[tuple[str, datetime], set[str]] = {}  # of each job's slot: moving, held or idle
        self._earliest: dict[tuple[_Line, Series], datetime] = {}

    def consider(self, run: RunRow) -> None:
        if run.awaits_members:
            return self._consider_lead(run)
        upstreams = self._upstreams(run)
        awaited = [upstream for upstream in upstreams if (upstream, run.slot) in self._goes_on]
        if skip := self._skip(run, [upstream for upstream in upstreams if upstream not in awaited]):
            self.skips.append(skip)
            return
        goes_on = self._is_attended(run) and all(self._goes_on[upstream, run.slot] for upstream in awaited)
        self._note(run, goes_on)
        if goes_on:
            self._place(run, blocked=self._queue_up(run) or bool(awaited))

    def _upstreams(self, run: RunRow) -> list[Series]:
        """Those that it has yet to wait for. A member's lead has done that."""
        if run.series.member or not _is_fresh(run):
            return []
        return [Series(job) for job in self._config.jobs[run.job].follows]

    def _note(self, run: RunRow, goes_on: bool) -> None:
        """For the runs that wait for this one."""
        if not run.stands_for_slot:
            return
        self._goes_on[run.series, run.slot] = goes_on or self._goes_on.get((run.series, run.slot), False)
        if run.series.member:
            state = "held" if run.status == "held" else "idle"
            self._members.setdefault((run.job, run.slot), set()).add("moving" if goes_on else state)

    def _consider_lead(self, run: RunRow) -> None:
        """It goes on when no member does: to end, or once to say that some are held."""
        members = self._members.get((run.job, run.slot), set())
        stuck = "idle" in members or (members == {"held"} and run.options.told)
        goes_on = self._is_attended(run) and ("moving" in members or not stuck)
        self._note(run, goes_on)
        if goes_on:
            self._queue_up(run)
            self._place(run, blocked="moving" in members)

    def _skip(self, run: RunRow, finished_upstreams: Sequence[Series]) -> Skip | None:
        pausable = run.trigger == "schedule" or run.options.pausable
        if _is_fresh(run) and not run.series.member and pausable and run.job in self._facts.paused:
            return Skip(run, None)
        for upstream in () if run.options.rebuild else finished_upstreams:
            if (upstream, run.slot) not in self._facts.succeeded:
                return Skip(run, upstream, excused=(upstream, run.slot) in self._facts.excused)
        return None

    def _is_attended(self, run: RunRow) -> bool:
        if run.status == "held":
            return False
        return run.status == "running" or bool(run.owner) or self._facts.daemon

    def _queue_up(self, run: RunRow) -> bool:
        """A line finishes slot by slot, down the chain. True if an earlier slot is ahead of this run."""
        line = _line(run)
        if line is None:
            return False
        self._earliest.setdefault((line, run.series), run.slot)
        chain = (run.series, *map(Series, self._config.dependants[run.job]))
        return _is_fresh(run) and any(self._earliest.get((line, one), run.slot) < run.slot for one in chain)

    def _place(self, run: RunRow, blocked: bool) -> None:
        job = self._config.jobs[run.job]
        lock = None if job.for_each and not run.series.member else job.lock
        # In a cluster, a job that names a queue runs on that queue's workers, whoever asked for it.
        runner = None if self._config.cluster and job.queue != "default" else run.owner
        if self._owner in (run.owner, runner):
            self.moving.append(run)
        if blocked:
            return
        if runner != self._owner:
            self._give_way(run)
            return
        due = run.status != "running" and (run.not_before is None or run.not_before <= self._now)
        if due and run.series not in self._in_use:
            self._line_up(run, lock)

    def _line_up(self, run: RunRow, lock: str | None) -> None:
        self._in_use.add(run.series)
        if lock and lock in self._last_for_lock:
            self.next_in_line[self._last_for_lock[lock]] = run
        else:
            self.ready.append(run)
        if lock:
            self._last_for_lock[lock] = run.id

    def _give_way(self, run: RunRow) -> None:
        """The daemon lets a command that waits for this series go first. Not for ever: it may be frozen."""
        recent = self._now - run.created_at < _RIGHT_OF_WAY
        if self._owner is None and recent and _is_fresh(run) and _line(run) is None:
            self._in_use.add(run.series)


def _is_fresh(run: RunRow) -> bool:
    return run.status == "queued" and not run.attempts


def _line(run: RunRow) -> _Line | None:
    """A manual run is in no line, and waits for none."""
    if run.trigger == "schedule":
        return "schedule", None
    if run.trigger == "backfill":
        return "backfill", run.owner
    return None
