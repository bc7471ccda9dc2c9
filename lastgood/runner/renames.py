"""A job that writes where a vanished one did has been renamed. It inherits the nights that are lacking."""

from collections.abc import Collection
from contextlib import suppress

from msgspec import structs

from lastgood.config.fields import BadField
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives, moves, origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import gaps, latest, rolls, runs, standing
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow, Stands


def inherit(project: Project) -> None:
    """A held night can no longer be approved, so it becomes a gap too. Its version stays in the archive."""
    jobs, ledger = project.config.jobs, project.ledger
    left: list[tuple[Gap, RunRow | None]] = [
        (gap, None) for gap in gaps.everywhere(ledger) if _outlasts_a_name(gap) and gap.job not in jobs
    ]
    for run in runs.held(ledger):
        if run.job not in jobs and run.stands_for_slot:
            why = f"run {run.id} was held when the job was named {run.job}"
            left.append((Gap(run.series, run.slot, "expired", run.date, run.output, True, why), run))
    for gap, held in left:
        if heir := next((job for job in jobs if _is_heir(project, job, gap)), None):
            with ledger.write() as db:
                _hand_over(project, db, gap, held, Series(heir, gap.series.member))


def _outlasts_a_name(gap: Gap) -> bool:
    return gap.owed or gap.kind == "undone"


def inherit_losses(project: Project, jobs: Collection[str]) -> bool:
    """A former name's output that has been deleted or emptied becomes a gap. Returns whether one did.

    `jobs` are those that have published nothing under their present name.
    """
    config, found = project.config, False
    former = [series for series in origins.with_journals(project) if series.job not in config.jobs]
    archives.adopt_unknown(project, former)
    for stands in latest.standing_of(project.ledger, former).values():
        for job in jobs:
            day, why = config.date_of(job, stands.slot), f"{stands.output} was deleted or emptied"
            gap = Gap(stands.series, stands.slot, "undone", day, stands.output, False, why)
            heir = Series(job, stands.series.member)
            if (
                _is_heir(project, job, gap)
                and not standing.newest(project.ledger, heir)
                and _is_lost(project, stands)
            ):
                with project.ledger.write() as db:
                    standing.vacate(db, stands.series, stands.output)
                    _hand_over(project, db, gap, None, heir)
                found = True
    return found


def _is_lost(project: Project, stands: Stands) -> bool:
    try:
        size = project.destination(stands.output).size()
    except (OSError, Failure, UsageError):
        return False
    return size is None or (size == 0 and not stands.may_be_empty)


def _is_heir(project: Project, job: str, gap: Gap) -> bool:
    if not gap.output or bool(project.config.jobs[job].for_each) != bool(gap.series.member):
        return False
    with suppress(BadField):
        item = rolls.item_of(project.ledger, gap.series)
        return project.config.destination(job, gap.date, item) == gap.output
    return False


def _hand_over(project: Project, db: Transaction, gap: Gap, held: RunRow | None, heir: Series) -> None:
    if held and held not in runs.held(db):
        return
    if held:
        moves.move(project, db, held, "skipped", note=f"the job has been renamed to {heir}")
    gaps.close(db, [gap])
    if item := rolls.item_of(db, gap.series):
        rolls.put_item(db, heir, item)
    if not any(run.status == "succeeded" for run in runs.at(db, heir, gap.slot)):
        gaps.open_all(db, [structs.replace(gap, series=heir)])
