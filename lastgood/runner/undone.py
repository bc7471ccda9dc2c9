"""A restore may take nights away from a destination. Each is a gap until it is made again or dismissed."""

from datetime import date, datetime

from lastgood.runner import nights
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import gaps, history, profiles, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow, VersionRow


def after_restore(project: Project, db: Transaction, run: RunRow, version: VersionRow) -> None:
    """Call this before the history has the restore."""
    config = project.config
    if run.job not in config.jobs or run.output is None:
        return

    def night(slot: datetime) -> date | datetime:
        return config.date_of(run.job, slot) if nights.is_daily(config, run.job, slot) else slot

    replaced = _last_there(db, run.series, run.output)
    owed, back = version.notes.layout is not None, set(map(night, _slots(version)))
    had = _slots(replaced) if owed and replaced else {run.slot}
    undone = [gap for gap in gaps.of(db, run.series) if gap.kind == "undone"]
    gaps.close(db, [gap for gap in undone if night(gap.slot) in back])
    why = f"a restore put the version of {config.date_of(run.job, version.slot)} at {run.output}"
    new = []
    for slot in had:
        if night(slot) not in back and (owed or slot > version.slot):
            new.append(Gap(run.series, slot, "undone", config.date_of(run.job, slot), run.output, owed, why))
    gaps.open_all(db, new)
    for gap in new:  # what a person has undone is no model for later nights
        profiles.forget(db, gap.series, gap.slot)


def _last_there(db: Transaction, series: Series, output: str) -> VersionRow | None:
    """Even if its file has been deleted since."""
    stood = history.stood_at(db, series, output)
    return versions.get(db, stood[0].version) if stood else None


def _slots(version: VersionRow) -> set[datetime]:
    layout = version.notes.layout
    return {part.slot for part in layout.parts} if layout else {version.slot}
