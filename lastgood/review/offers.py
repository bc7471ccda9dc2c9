"""Which actions would be carried out just now, so that a front end offers no other."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.runner.queue import once, slots
from lastgood.series import Series
from lastgood.storage.ledger import copies, runs, standing
from lastgood.storage.ledger.gaps import UNMADE, Gap
from lastgood.storage.ledger.rows import MOVING, OPEN, Version


def run_refusal(project: Project, series: Series, slot: datetime | None = None) -> str | None:
    """Why a run of this slot, by default the latest, would be refused or skipped."""
    job = project.config.settings(series)
    if job is None:
        return f"{series} is no longer in the configuration."
    follows = project.config.jobs[series.job].follows
    if not (job.once or follows):
        return None
    slot = slot or slots.default_slot(project, project.ledger, series, project.now())
    for upstream in follows:
        found = runs.at(project.ledger, Series(upstream), slot)
        if not any(run.status in ("succeeded", *OPEN) for run in found):
            day = project.config.date_of(upstream, slot)
            return f"{series} comes after {upstream}, which has not succeeded for {day}. Run that first."
    return once.refusal(project, project.ledger, series, slot) if job.once else None


def fillable(project: Project, found: Sequence[Gap]) -> Iterator[Gap]:
    """Those of these gaps, which are oldest first, that a run could fill and none is filling."""
    nights = [gap for gap in found if gap.kind != "proposal"]
    newest = {gap.series: gap.slot for gap in nights}  # which stands in for the others, unless they are owed
    for gap in nights:
        if gap.kind in UNMADE and not gap.owed and gap.slot != newest[gap.series]:
            continue
        under_way = any(run.status in MOVING for run in runs.at(project.ledger, gap.series, gap.slot))
        if not under_way and not run_refusal(project, gap.series, gap.slot):
            yield gap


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
    job, path = project.config.jobs.get(version.job), archives.place(project, version)
    if job is None or job.output is None or not (path.exists() or _has_copy(project, version)):
        return None
    if version.origin == "found" and not version.valid:
        return None
    if version.output is None and job.dated:
        return None
    output = project.output_of(version.series, project.config.date_of(version.job, version.slot))
    if output is None or (path.exists() and path.is_dir() != output.endswith("/")):
        return None
    return output if archives.suits(version, output) else None


def _has_copy(project: Project, version: Version) -> bool:
    """Off-site, where a restore can read it."""
    copy = copies.of(project.ledger, version) if project.config.offsite else None
    return copy is not None and not (copy.recipients and not copies.mirror(project.ledger).identity)
