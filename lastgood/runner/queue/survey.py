"""Read the open runs from the ledger, plan them, and record the ones that will not run."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import structs

from lastgood.config.config import Config
from lastgood.runner import moves
from lastgood.runner.project import Project
from lastgood.runner.queue.plan import Facts, Plan, plan
from lastgood.series import Series
from lastgood.storage.ledger import jobs, runs
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import Fault, RunRow
from lastgood.storage.ledger.runs import SlotRun

_STRETCH = 50  # runs


def survey(project: Project, owner: str | None) -> Plan:
    """A command's long range is planned a stretch at a time: no run depends on a later slot's."""
    if owner and (edge := runs.nth_reserved_slot(project.ledger, owner, _STRETCH)):
        near = _survey(project, owner, edge)
        if near.moving:
            return structs.replace(near, later=runs.count_reserved_after(project.ledger, owner, edge))
    return _survey(project, owner, None)


def _survey(project: Project, owner: str | None, until: datetime | None) -> Plan:
    found = _plan(project, project.ledger, owner, until)
    if found.skips:
        return project.ledger.transact(lambda db: survey_in(project, db, owner, until))
    return found


def survey_in(project: Project, db: Transaction, owner: str | None, until: datetime | None = None) -> Plan:
    """The same, inside a transaction, where nothing can change between the plan and its effect."""
    found = _plan(project, db, owner, until)
    # A holiday is passed down a chain one step at a time, so that each dependant knows it for one.
    while excused := [skip for skip in found.skips if skip.excused]:
        for skip in excused:
            options = structs.replace(skip.run.options, excused=True)
            moves.move(project, db, skip.run, "skipped", options=options, note=f"{skip.upstream} was skipped")
        found = _plan(project, db, owner, until)
    for skip in found.skips:
        if skip.upstream:
            error = Fault("fatal", "upstream", f"{skip.upstream} has not succeeded for this slot")
            moves.move(project, db, skip.run, "skipped", error=error, note=None)
        else:
            moves.move(project, db, skip.run, "skipped", error=None, note="the job is paused")
    return found


def _plan(project: Project, db: Reader, owner: str | None, until: datetime | None) -> Plan:
    open_runs = runs.to_plan(db, until)
    if not open_runs:
        return Plan()
    # Read after the open runs: an upstream that ends in between is then seen twice, never not at all.
    near = _upstream_runs(project.config, db, open_runs)
    succeeded = {(run.series, run.slot) for run in near if run.status == "succeeded"}
    excused = {(run.series, run.slot) for run in near if run.options.excused}
    daemon = owner is None or project.config.cluster is not None or bool(project.daemons())
    return plan(
        project.config, Facts(open_runs, succeeded, jobs.paused(db), excused, daemon), owner, project.now()
    )


def _upstream_runs(config: Config, db: Reader, open_runs: Sequence[RunRow]) -> list[SlotRun]:
    upstreams, slots = set[Series](), set[datetime]()
    for run in open_runs:
        if run.status == "queued" and run.job in config.jobs and config.jobs[run.job].follows:
            upstreams.update(map(Series, config.jobs[run.job].follows))
            slots.add(run.slot)
    return runs.between(db, upstreams, min(slots), max(slots)) if slots else []
