"""Which open runs can start now. Values in, a frozen value out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from lastgood.config.config import Config
from lastgood.storage.ledger.connection import Record

_RIGHT_OF_WAY = timedelta(minutes=10)


@dataclass(frozen=True)
class Facts:
    open_runs: Sequence[Record]
    succeeded: Collection[tuple[str, datetime]]  # the upstream (job, slot) pairs that open runs depend on
    paused: Collection[str]
    daemon: bool  # whether anyone will pick up runs that have no owner


@dataclass(frozen=True)
class Plan:
    ready: list[Record] = field(default_factory=list)
    skips: list[tuple[Record, str | None]] = field(default_factory=list)  # with the upstream; None if paused
    moving: list[Record] = field(default_factory=list)  # the owner's runs that will go on with nobody's help
    later: int = 0  # how many more of them were not looked at


def plan(config: Config, facts: Facts, owner: str | None, now: datetime) -> Plan:
    result = Plan()
    known = [run for run in facts.open_runs if run.job in config.jobs]
    in_use = {key for run in facts.open_runs if run.status == "running" for key in _keys(run.job, run.lock)}
    # For each (job, slot) with an open run: whether one of them will go on by itself.
    open_at: defaultdict[tuple[str, datetime], bool] = defaultdict(bool)
    earliest: dict[tuple[object, str], datetime] = {}
    for run in sorted(known, key=lambda run: (run.slot, config.order[run.job], run.id)):
        job, fresh = config.jobs[run.job], run.status == "queued" and not run.attempts
        awaited = [other for other in job.after if fresh and (other, run.slot) in open_at]
        lacking = [
            other
            for other in job.after
            if fresh and other not in awaited and (other, run.slot) not in facts.succeeded
        ]
        paused = (
            fresh and run.job in facts.paused and (run.trigger == "schedule" or run.options.get("pausable"))
        )
        if lacking or paused:
            result.skips.append((run, None if paused else lacking[0]))
            continue
        attended = run.status == "running" or bool(run.owner) or facts.daemon
        moves = run.status != "held" and attended and all(open_at[other, run.slot] for other in awaited)
        if run.trigger not in ("proposal", "restore"):
            open_at[run.job, run.slot] |= moves
        if not moves:
            continue
        # A schedule, or one backfill, finishes slot by slot down the chain. A manual run waits for neither.
        series = {"schedule": "schedule", "backfill": ("backfill", run.owner)}.get(run.trigger)
        chain = (run.job, *config.dependants[run.job]) if series and fresh else ()
        behind = any(earliest.get((series, other), run.slot) < run.slot for other in chain)
        earliest.setdefault((series, run.job), run.slot)
        # In a cluster, a job that names a queue runs on that queue's workers, whoever asked for it.
        runner = None if config.cluster and job.queue != "default" else run.owner
        if owner in (run.owner, runner):
            result.moving.append(run)
        if runner != owner:
            # A command that waits for this job goes before later slots. Not for ever: it may be frozen.
            if not owner and fresh and not (series or awaited) and now - run.created_at < _RIGHT_OF_WAY:
                in_use |= _keys(run.job, None)
            continue
        keys = _keys(run.job, job.lock)
        due = run.status != "running" and (run.not_before is None or run.not_before <= now)
        if due and not awaited and not behind and run.trigger != "restore" and in_use.isdisjoint(keys):
            result.ready.append(run)
            in_use |= keys
    return result


def _keys(job: str, lock: str | None) -> set[tuple[str, str]]:
    return {("job", job), ("lock", lock)} if lock else {("job", job)}
