"""`once = true`: a slot that ever started runs again only by name and with --force."""

from datetime import datetime

from lastgood.runner import nights, origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.rows import RunRow


def refusal(
    project: Project, db: Reader, series: Series, slot: datetime, whole_day: bool = False
) -> str | None:
    """Why the slot may not run. With `whole_day`, any other slot of its day counts as the same."""
    config = project.config
    day = config.date_of(series.job, slot)
    whole_day = whole_day or nights.is_daily(config, series.job, slot)
    when = slot, day if whole_day else None
    if not runs.ever_started(db, series, *when) and not origins.ever_started(project, series, *when):
        return None
    again = f"lastgood run {series} --date {day} --force"
    return f"{series} runs only once, and its slot of {day} has already started. To repeat it: {again}"


def bars(project: Project, db: Reader, run: RunRow) -> str | None:
    """Why this run may not start."""
    if run.options.force or not run.runs_the_job:
        return None
    return refusal(project, db, run.series, run.slot)
