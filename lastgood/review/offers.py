"""Which actions would be carried out just now, so that a front end offers no other."""

from datetime import datetime

from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.runner.queue import once, slots
from lastgood.series import Series
from lastgood.storage.ledger import runs, standing
from lastgood.storage.ledger.rows import OPEN, Version


def run_refusal(project: Project, series: Series, slot: datetime | None = None) -> str | None:
    """Why a run of this slot, by default the latest, would be refused or skipped."""
    job = project.config.jobs.get(series.job)
    if job is None:
        return f"{series} is no longer in the configuration."
    if not (job.once or job.after):
        return None
    slot = slot or slots.default_slot(project, project.ledger, series, project.now())
    for upstream in job.after:
        found = runs.at(project.ledger, Series(upstream), slot)
        if not any(run.status in ("succeeded", *OPEN) for run in found):
            day = project.config.date_of(upstream, slot)
            return f"{series} comes after {upstream}, which has not succeeded for {day}. Run that first."
    return once.refusal(project, project.ledger, series, slot) if job.once else None


def in_place(project: Project, version: Version) -> bool:
    """Whether it was published and is still there. Somebody may have deleted or overwritten it."""
    stands = standing.at(project.ledger, version.series, version.output) if version.output else None
    if stands is None or stands.version != version.id:
        return False
    try:
        return archives.untouched(project, stands)
    except (OSError, Failure):
        return False


def restore_to(project: Project, version: Version) -> str | None:
    """Where a restore would put it. None if it would be refused."""
    job, path = project.config.jobs.get(version.job), archives.path(project, version)
    if job is None or job.output is None or not path.exists():
        return None
    if version.origin == "found" and not version.valid:
        return None
    output = version.output if "{date" in job.output else job.output.format()
    if output is None or path.is_dir() != output.endswith("/"):
        return None
    return output
