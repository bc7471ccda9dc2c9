"""A success makes some of its series' other open runs pointless."""

from lastgood.config.config import Config
from lastgood.runner import moves, nights
from lastgood.runner.project import Project
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import RunRow


def close_superseded(project: Project, db: Transaction, run: RunRow) -> None:
    if not run.counts:
        return
    for other in runs.alongside(db, run):
        if not _supersedes(project.config, run, other):
            continue
        if other.trigger == "schedule" and other.status != "held" and not other.attempts:
            runs.drop(db, other.id)  # the slot has its run: this one
        else:
            moves.move(project, db, other, "skipped", note=f"run {run.id} succeeded in its place")


def close_earlier_holds(project: Project, db: Transaction, run: RunRow) -> None:
    """A rerun that is held too takes the place of the first, so that a night is asked about once."""
    for other in runs.alongside(db, run) if run.stands_for_slot and run.version else ():
        is_earlier = other.status == "held" and other.version and other.stands_for_slot and other.id < run.id
        if is_earlier and nights.is_night_of(project.config, run, other.slot, other.date):
            moves.move(project, db, other, "skipped", note=f"run {run.id} was held in its place")


def _supersedes(config: Config, run: RunRow, other: RunRow) -> bool:
    if other.options.members or other.trigger == "trial":
        return False
    same_slot = other.slot == run.slot and run.stands_for_slot and other.stands_for_slot
    if other.status == "held":
        both_nights = run.stands_for_slot and other.stands_for_slot
        return (both_nights and nights.is_night_of(config, run, other.slot, other.date)) or replaces_output(
            config, run, other
        )
    abandoned = not other.owner
    if same_slot and (other.trigger == "schedule" or (other.attempts and abandoned)):
        return True
    return abandoned and _is_rerun_of(config, run, other)


def replaces_output(config: Config, run: RunRow, held: RunRow) -> bool:
    """A later night does not stand in for one that is appended or delivered."""
    job = config.jobs.get(run.job)
    if job is None or not (held.version and held.counts):
        return False
    if held.output != run.output or held.slot > run.slot:
        return False
    if held.date == nights.date_if_daily(config, run):
        return True
    return not job.append and not (job.deliver and config.schedule(run.job))


def _is_rerun_of(config: Config, run: RunRow, other: RunRow) -> bool:
    """With no schedule and no upstream, each run by hand has a slot of its own."""
    job = config.jobs.get(run.job)
    if job is None or job.schedule or job.after or run.options.members:
        return False
    return other.trigger == run.trigger == "manual" and other.id < run.id
