"""What a job has published, even after a lost ledger, or a change of its output."""

from collections.abc import Collection
from contextlib import suppress

from lastgood.runner import archives, origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import gaps, rolls, runs, standing
from lastgood.storage.ledger.connection import LedgerDown, Reader
from lastgood.storage.ledger.rows import StandingRow


def take(project: Project, jobs: Collection[str]) -> bool:
    """Learn from the archive what these jobs have published. Returns whether the ledger lacked any of it."""
    with suppress(OSError, LedgerDown):  # on a full disk, `status` must still answer
        own = [series for series in origins.with_journals(project) if series.job in jobs]
        return archives.adopt_unknown(project, own)
    return False


def members(project: Project, job: str) -> list[Series]:
    """Those on the job's latest list, and any other that still has a gap or is held."""
    if roll := rolls.get(project.ledger, job):
        found = [Series(job, key) for key in roll.keys]
    else:
        found = sorted(origins.with_journals(project))
    found += [gap.series for gap in gaps.everywhere(project.ledger)]
    found += [run.series for run in runs.held(project.ledger)]
    return [series for series in dict.fromkeys(found) if series.job == job and series.member]


def is_behind(project: Project, db: Reader, stands: StandingRow, output: str) -> bool:
    """Whether the job's new path has an earlier night than the one that stands at an old path."""
    if project.config.jobs[stands.job].append:  # it carries the old file on
        return False
    there = standing.at(db, stands.series, output)
    return there is not None and there.slot < stands.slot


def is_lacking(project: Project, db: Reader, stands: StandingRow) -> bool:
    """Whether the output was taken away, or has not followed the job to its new path."""
    if project.destination(stands.output).size() is None:
        return True
    output = project.output_of(stands.series, project.config.date_of(stands.job, stands.slot), db)
    if output is None or output == stands.output:
        return False
    if project.destination(output).size() is None:
        return not project.config.jobs[stands.job].dated  # earlier dates may stay where they are
    return is_behind(project, db, stands, output)
