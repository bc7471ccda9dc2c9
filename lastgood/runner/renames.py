"""A job that writes where a vanished one did has been renamed. It inherits the nights that are lacking."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from msgspec import structs

from lastgood.config.config import Config
from lastgood.config.fields import BadField
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives, moves, origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import addresses
from lastgood.storage.ledger import gaps, history, latest, rolls, runs, standing
from lastgood.storage.ledger.connection import LedgerDown, Reader, Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow, Stands


def inherit(project: Project) -> None:
    with suppress(OSError, LedgerDown):  # on a full disk, `status` must still answer
        _inherit_gaps(project)
        _inherit_holds(project)
        _inherit_lost_outputs(project)


class FormerNames:
    """Which of these vanished jobs last wrote where a configured one does."""

    def __init__(self, config: Config, db: Reader, vanished: Iterable[str]) -> None:
        self._config = config
        self._by_date: defaultdict[date, dict[str | None, str]] = defaultdict(dict)  # and by output
        self._of_members: list[RunRow] = []
        for name in vanished:
            roll = rolls.get(db, name)
            last = runs.newest(db, Series(name, roll.keys[0] if roll and roll.keys else ""))
            if last and last.output and last.series.member:
                self._of_members.append(last)
            elif last and last.output:
                self._by_date[last.date][last.output] = name

    def of(self, job: str) -> str | None:
        for day, names in self._by_date.items():
            if name := names.get(self._config.destination(job, day)):
                return name
        for last in self._of_members:
            with suppress(BadField):
                if self._config.destination(job, last.date, last.options.params) == last.output:
                    return last.job
        return None


def _inherit_gaps(project: Project) -> None:
    for gap in gaps.everywhere(project.ledger):
        if gap.job in project.config.jobs or not (gap.owed or gap.kind == "undone"):
            continue
        if heir := _heir(project, gap):
            with project.ledger.write() as db:
                _hand_over(db, gap, heir)


def _inherit_holds(project: Project) -> None:
    """A held night can no longer be approved, so it becomes a gap. Its version stays in the archive."""
    for run in runs.held(project.ledger):
        if run.job in project.config.jobs or not run.stands_for_slot:
            continue
        why = f"run {run.id} was held when the job was named {run.job}"
        gap = Gap(run.series, run.slot, "expired", run.date, run.output, True, why)
        if heir := _heir(project, gap):
            with project.ledger.write() as db:
                if run in runs.held(db):
                    moves.move(project, db, run, "skipped", note=f"the job has been renamed to {heir}")
                    _hand_over(db, gap, heir)


def _inherit_lost_outputs(project: Project) -> None:
    """Until the job has published as new a night under its new name, the old name's file must be there."""
    left = _left_standing(project)
    for stands in left:
        # A look at the disk is quicker than the search for an heir, and a request to a store is slower.
        if not addresses.is_s3(stands.output) and not _is_lost(project, stands):
            continue
        for gap, heir in _as_gaps(project, stands):
            if _has_caught_up(project, heir, stands) or _had_a_later_name(project, heir, stands, left):
                continue
            if _is_lost(project, stands):
                with project.ledger.write() as db:
                    standing.vacate(db, stands.series, stands.output)
                    _hand_over(db, gap, heir)


def _left_standing(project: Project) -> list[Stands]:
    """The newest output of each series whose job has left the configuration."""
    former = origins.vanished(project)
    archives.adopt_unknown(project, former)
    return list(latest.standing_of(project.ledger, former).values())


def _as_gaps(project: Project, stands: Stands) -> Iterator[tuple[Gap, Series]]:
    """The gap that its loss would be, for each job that has that output on that night."""
    why = f"{stands.output} was deleted or emptied"
    for job in project.config.jobs:
        day = project.config.date_of(job, stands.slot)
        gap = Gap(stands.series, stands.slot, "undone", day, stands.output, False, why)
        if _is_heir(project, job, gap):
            yield gap, Series(job, stands.series.member)


def _has_caught_up(project: Project, heir: Series, stands: Stands) -> bool:
    archives.adopt(project, heir)  # the ledger may have been lost since
    entries = history.stood(project.ledger, heir)
    return any(entry.slot >= stands.slot or entry.output == stands.output for entry in entries)


def _had_a_later_name(project: Project, heir: Series, stands: Stands, left: list[Stands]) -> bool:
    later = [other for other in left if other.series.member == heir.member and other.slot > stands.slot]
    return any(one == heir for other in later for _, one in _as_gaps(project, other))


def _is_lost(project: Project, stands: Stands) -> bool:
    try:
        size = project.destination(stands.output).size()
    except (OSError, Failure, UsageError):
        return False
    return size is None or (size == 0 and not stands.may_be_empty)


def _heir(project: Project, gap: Gap) -> Series | None:
    for job in project.config.jobs:
        if _is_heir(project, job, gap):
            return Series(job, gap.series.member)
    return None


def _is_heir(project: Project, job: str, gap: Gap) -> bool:
    if not gap.output or bool(project.config.jobs[job].for_each) != bool(gap.series.member):
        return False
    with suppress(BadField):
        item = rolls.item_of(project.ledger, gap.series)
        return project.config.destination(job, gap.date, item) == gap.output
    return False


def _hand_over(db: Transaction, gap: Gap, heir: Series) -> None:
    gaps.close(db, [gap])
    if item := rolls.item_of(db, gap.series):
        rolls.put_item(db, heir, item)
    if not any(run.status == "succeeded" for run in runs.at(db, heir, gap.slot)):
        gaps.open_all(db, [structs.replace(gap, series=heir)])
