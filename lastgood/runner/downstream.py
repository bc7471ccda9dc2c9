"""When what a slot hands on changes, the dependants that ran on the old bytes are rebuilt or named."""

from datetime import datetime, timedelta

from lastgood.config.config import Config
from lastgood.runner import gaps as gap_rules
from lastgood.runner import origins
from lastgood.runner.project import Project
from lastgood.runner.queue.enqueue import new_run
from lastgood.series import Series
from lastgood.storage.ledger import gaps, history, runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Acceptance, Options, RunRow, Version
from lastgood.storage.ledger.runs import NewRun


def accept(
    project: Project,
    db: Transaction,
    run: RunRow,
    version: Version,
    event: Acceptance,
    output: str,
    slot: datetime,
) -> list[str]:
    """Add the version to the history. Returns a sentence for each dependant that is left outdated."""
    config = project.config
    has_readers = config.dependants.get(version.job) or config.waiters.get(version.job)
    before = history.handed_on(db, version.series, slot) if has_readers else None
    history.accept(db, version, event, output, slot, run.options.back_to if event == "restored" else None)
    # With nothing before it, a dependant may still have run: under another name, or on a pruned version.
    is_unchanged = before.sha256 == version.sha256 if before else event == "found"
    if not has_readers or not version.valid or is_unchanged:
        return []
    readers = _followers(config, version.job, slot) + (_waiters(config, version.job, slot) if before else [])
    said = [_catch_up(project, db, run, series, theirs) for series, theirs in readers]
    project.hand_off(db)
    return [sentence for sentence in said if sentence]


def _followers(config: Config, job: str, slot: datetime) -> list[tuple[Series, datetime]]:
    return [(Series(name), slot) for name in config.dependants[job] if job in config.jobs[name].after]


def _waiters(config: Config, job: str, slot: datetime) -> list[tuple[Series, datetime]]:
    """Each with the first slot of its own schedule that could have read this one."""
    found = []
    for name in config.waiters[job]:
        schedule = config.schedule(name)
        if schedule and (theirs := schedule.next(slot - timedelta(microseconds=1))):
            found.append((Series(name), theirs))
    return found


def _has_read_its_input(run: RunRow) -> bool:
    if run.status in ("queued", "waiting"):
        return not run.runs_the_job
    return run.status in ("succeeded", "running", "held") and run.attempts > 0


def _catch_up(project: Project, db: Transaction, cause: RunRow, series: Series, slot: datetime) -> str | None:
    made = runs.at(db, series, slot)
    if not made and origins.has_accepted(project, series, slot):
        return _renew(project, db, cause, new_run(project, series, slot, "manual"))  # the ledger was lost
    used = [run for run in made if _has_read_its_input(run)]
    if not used or any(run.status in ("queued", "waiting") and run.runs_the_job for run in made):
        return None  # it has not read the old bytes, or is about to read the new
    return _renew(project, db, cause, used[-1])


def _renew(project: Project, db: Transaction, cause: RunRow, run: RunRow | NewRun) -> str | None:
    job = project.config.jobs[run.series.job]
    if job.once or not job.output:
        return _name_outdated(project, db, cause, run)
    _rebuild(project, db, cause, run.series, run.slot)
    return None


def _rebuild(project: Project, db: Transaction, cause: RunRow, series: Series, slot: datetime) -> None:
    is_latest = slot >= (runs.latest_slot(db, series, project.now()) or slot)
    options = Options(pausable=True, rebuild=True, deliver=False if cause.options.deliver is False else None)
    owner = None if cause.trigger == "trial" else cause.owner
    runs.add(db, new_run(project, series, slot, "manual" if is_latest else "backfill", options, owner))


def _name_outdated(project: Project, db: Transaction, cause: RunRow, run: RunRow | NewRun) -> str:
    why = f"it ran on a version of {cause.series} that has since been replaced"
    gaps.open_all(db, [gap_rules.of_run(project.config, run, "outdated", why)])
    force = " --force" if project.config.jobs[run.series.job].once else ""
    again = f"lastgood run {run.series} --date {run.date}{force}"
    return f"{run.series} is outdated, as it ran on the earlier version. To repeat it: {again}"
