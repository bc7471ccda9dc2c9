"""When a slot becomes a gap, and what fills it."""

from lastgood.config.config import Config
from lastgood.config.fields import dates_in
from lastgood.config.settings import Job
from lastgood.runner import nights
from lastgood.storage.ledger import gaps
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.gaps import Gap, Kind
from lastgood.storage.ledger.rows import RunRow
from lastgood.storage.ledger.runs import NewRun


def of_run(config: Config, run: RunRow | NewRun, kind: Kind, why: str) -> Gap:
    if run.trigger == "proposal":
        return Gap(run.series, run.slot, "proposal", run.date, run.output, False, why)
    job = config.jobs.get(run.series.job)
    # With no schedule, only a run for a stated date stands for a night. Any other is just repeated.
    is_a_night = job is not None and (run.trigger == "backfill" or bool(config.schedule(run.series.job)))
    kept = job is not None and bool(job.append or job.deliver or job.dated)
    return Gap(
        run.series, run.slot, kind, run.date, run.output, is_a_night and kept and kind != "outdated", why
    )


def follow(config: Config, db: Transaction, run: RunRow) -> None:
    """Open or close what this run's new status calls for. A cancel or a rejection is a person's choice."""
    why = run.error.message if run.error else run.note or ""
    if run.status == "succeeded":
        gaps.close(db, [gap for gap in gaps.of(db, run.series) if _fills(config, run, gap)])
    elif run.status == "skipped" and run.options.excused:
        gaps.close(db, gaps.at(db, run.series, run.slot))
    elif run.status == "failed" and run.options.members:
        if not run.options.only:  # every member has run, so the gaps are theirs
            gaps.close(db, gaps.at(db, run.series, run.slot))
    elif run.status in ("failed", "missed"):
        gaps.open_all(db, [of_run(config, run, run.status, why)])
    elif run.status == "skipped" and run.error and _upstream_lacks(config, db, run):
        gaps.open_all(db, [of_run(config, run, "skipped", why)])


def _upstream_lacks(config: Config, db: Reader, run: RunRow) -> bool:
    upstreams = config.jobs[run.job].follows if run.job in config.jobs else ()
    return any(gap.job in upstreams for gap in gaps.of_slot(db, run.slot))


def _is_own(config: Config, run: RunRow, gap: Gap) -> bool:
    if config.schedule(run.job):
        return nights.is_night_of(config, run, gap.slot, gap.date)
    return gap.slot == run.slot or gap.date == run.date  # each run by hand has a new slot


def _is_put_back(job: Job, run: RunRow, gap: Gap) -> bool:
    """Appending any night to a file that was deleted starts from its last version."""
    was_deleted = gap.kind == "undone" and not gap.owed
    return was_deleted and (run.output == gap.output or not job.dated)


def _fills(config: Config, run: RunRow, gap: Gap) -> bool:
    job = config.jobs.get(run.job)
    if gap.kind == "proposal":
        return True
    if job is None or (run.trigger == "proposal" and (config.schedule(run.job) or not run.counts)):
        return False
    if _is_own(config, run, gap):
        return True
    if gap.slot > run.slot:
        return job.append and _is_put_back(job, run, gap)
    template = job.output or ""  # a `for_each` job's own runs have no output to compare
    same_path = run.output == gap.output and dates_in(template, run.date) == dates_in(template, gap.date)
    return not gap.owed or (same_path and not (job.append or job.deliver))
