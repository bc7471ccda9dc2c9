"""A restore may take nights away from a destination. Each is a gap until it is made again or dismissed."""

from datetime import datetime

from lastgood.runner.project import Project
from lastgood.storage.ledger import gaps, profiles, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow, VersionRow


def after_restore(project: Project, db: Transaction, run: RunRow, version: VersionRow) -> None:
    """Call this before the ledger has the version as standing."""
    if run.job not in project.config.jobs or run.output is None:
        return
    stands = standing.at(db, run.series, run.output)
    replaced = versions.get(db, stands.version) if stands else None
    owed, back = version.notes.layout is not None, _nights(version)
    had = _nights(replaced) if owed and replaced else {run.slot}
    gaps.close(db, [gap for gap in gaps.of(db, run.series) if gap.kind == "undone" and gap.slot in back])
    day = project.config.date_of(run.job, version.slot)
    why = f"a restore put the version of {day} at {run.output}"
    new = []
    for slot in had - back:
        date = project.config.date_of(run.job, slot)
        if owed or slot > version.slot:
            new.append(Gap(run.series, slot, "undone", date, run.output, owed, why))
    gaps.open_all(db, new)
    for gap in new:  # what a person has undone is no model for later nights
        profiles.forget(db, gap.series, gap.slot)


def _nights(version: VersionRow) -> set[datetime]:
    layout = version.notes.layout
    return {part.slot for part in layout.parts} if layout else {version.slot}
