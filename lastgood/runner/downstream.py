"""When what a slot hands on changes, the dependants that ran on the old bytes are rebuilt or named."""

from datetime import datetime, timedelta

from lastgood.runner import gaps as gap_rules
from lastgood.runner import origins
from lastgood.runner.project import Project
from lastgood.runner.queue.enqueue import new_run
from lastgood.series import Series
from lastgood.storage.ledger import gaps, history, runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Acceptance, Options, RunRow, Version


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
    followers = [
        name for name in config.dependants.get(version.job, ()) if version.job in config.jobs[name].after
    ]
    waiters = config.waiters.get(version.job, [])
    before = history.handed_on(db, version.series, slot) if followers or waiters else None
    history.accept(db, version, event, output, slot, run.options.back_to if event == "restored" else None)
    # With nothing before it, a dependant may still have run: under another name, or on a pruned version.
    if not version.valid or (before.sha256 == version.sha256 if before else event == "found"):
        return []
    said = [_catch_up(project, db, run, Series(name), slot) for name in followers]
    for name in waiters if before else ():
        schedule = config.schedule(name)
        if schedule and (theirs := schedule.next(slot - timedelta(microseconds=1))):
            said.append(_catch_up(project, db, run, Series(name), theirs))
    if followers or waiters:
        project.hand_off(db)
    return [sentence for sentence in said if sentence]


def _has_read_its_input(run: RunRow) -> bool:
    if run.status in ("queued", "waiting"):
        return not run.runs_the_job
    return run.status in ("succeeded", "running", "held") and run.attempts > 0


def _catch_up(project: Project, db: Transaction, cause: RunRow, series: Series, slot: datetime) -> str | None:
    job, made = project.config.jobs[series.job], runs.at(db, series, slot)
    used = [run for run in made if _has_read_its_input(run)]
    why = f"it ran on a version of {cause.series} that has since been replaced"
    if not made and cause.trigger == "restore" and origins.has_accepted(project, series, slot):
        forgotten = new_run(project, series, slot, "manual")  # by a ledger that was lost
        gaps.open_all(db, [gap_rules.of_run(project.config, forgotten, "outdated", why)])
        return f"{series} is outdated, as it ran on the earlier version."
    if not used or any(run.status in ("queued", "waiting") and run.runs_the_job for run in made):
        return None  # it has not read the old bytes, or is about to read the new
    if job.output and not job.once:
        is_latest = slot >= (runs.latest_slot(db, series, project.now()) or slot)
        options = Options(pausable=True, deliver=False if cause.options.deliver is False else None)
        new = new_run(
            project,
            series,
            slot,
            "manual" if is_latest else "backfill",
            options,
            None if cause.trigger == "trial" else cause.owner,
        )
        runs.add(db, new)
        return None
    gaps.open_all(db, [gap_rules.of_run(project.config, used[-1], "outdated", why)])
    again = f"lastgood run {series} --date {used[-1].date}" + (" --force" if job.once else "")
    return f"{series} is outdated, as it ran on the earlier version. To repeat it: {again}"
