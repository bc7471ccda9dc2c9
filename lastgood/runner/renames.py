"""A job that writes where a vanished one did has been renamed. It inherits the nights that are lacking."""

from contextlib import suppress

from msgspec import structs

from lastgood.config.fields import BadField
from lastgood.runner import moves
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import gaps, runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow


def inherit(project: Project) -> None:
    """A held night can no longer be approved, so it becomes a gap too. Its version stays in the archive."""
    jobs, ledger = project.config.jobs, project.ledger
    left: list[tuple[Gap, RunRow | None]] = [
        (gap, None) for gap in gaps.everywhere(ledger) if gap.owed and gap.job not in jobs
    ]
    for run in runs.held(ledger):
        if run.job not in jobs and run.stands_for_slot:
            why = f"run {run.id} was held when the job was named {run.job}"
            left.append((Gap(run.series, run.slot, "expired", run.date, run.output, True, why), run))
    for gap, held in left:
        if heir := _heir(project, gap):
            with ledger.write() as db:
                _hand_over(project, db, gap, held, heir)


def _heir(project: Project, gap: Gap) -> Series | None:
    config, member = project.config, gap.series.member
    item = runs.item_of(project.ledger, gap.series) if member else None
    for name, job in config.jobs.items():
        with suppress(BadField):
            is_alike = gap.output and bool(job.for_each) == bool(member)
            if is_alike and config.destination(name, gap.date, item) == gap.output:
                return Series(name, member)
    return None


def _hand_over(project: Project, db: Transaction, gap: Gap, held: RunRow | None, heir: Series) -> None:
    if held and held not in runs.held(db):
        return
    if held:
        moves.move(project, db, held, "skipped", note=f"the job has been renamed to {heir}")
    gaps.close(db, [gap])
    if not any(run.status == "succeeded" for run in runs.at(db, heir, gap.slot)):
        gaps.open_all(db, [structs.replace(gap, series=heir)])
