"""One run, as a person or a script sees it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import structs

from lastgood.errors import UsageError
from lastgood.runner.project import Project
from lastgood.series import named
from lastgood.storage.ledger import attempts, listings
from lastgood.storage.ledger.rows import RunRow, Status, Usage


def shown_status(run: RunRow, now: datetime) -> Status:
    """An attempt that is waiting to retry a request is waiting, though its process lives."""
    if run.status == "running" and run.not_before and run.not_before > now:
        return "waiting"
    return run.status


def cause(run: RunRow) -> str | None:
    if run.error and run.status not in ("succeeded", "cancelled"):
        return run.error.message
    return run.note


def find_run(project: Project, job_or_id: str) -> RunRow:
    """A run by its number, or the job's latest that has something to show."""
    number = job_or_id.lstrip("#")
    if number.isascii() and number.isdigit():
        return project.run(int(number))
    project.config.job(job_or_id)
    if run := listings.latest_to_show(project.ledger, named(job_or_id)):
        return run
    raise UsageError(f"{job_or_id} has not run yet. Run it now: lastgood run {job_or_id}")


def usage(project: Project, run_ids: Sequence[int]) -> dict[int, Usage]:
    """Each run's model requests, summed over its attempts."""
    totals: dict[int, Usage] = {}
    for attempt in attempts.of(project.ledger, run_ids):
        if attempt.usage:
            totals[attempt.run] = totals.get(attempt.run, Usage()) + attempt.usage
    return totals


def output_of(project: Project, run: RunRow) -> str | None:
    """Its destination. For a trial, where what it made is kept."""
    if run.trigger != "trial":
        return run.output and str(project.config.place(run.output))
    kept = [attempt.rejected for attempt in attempts.of(project.ledger, [run.id]) if attempt.rejected]
    return str(project.config.state / kept[-1]) if kept else None


def findings(run: RunRow) -> list[dict[str, str | None]]:
    return [{"check": one.check, "column": one.column, "message": one.message} for one in run.findings or ()]


def describe(project: Project, found: Sequence[RunRow]) -> list[dict[str, Any]]:
    """Runs as `--json` prints them."""
    used = usage(project, [run.id for run in found if run.attempts])
    now = project.now()
    return [_describe(project, run, used.get(run.id), now) for run in found]


def _describe(project: Project, run: RunRow, used: Usage | None, now: datetime) -> dict[str, Any]:
    zone = project.config.zone(run.job)

    def local(at: datetime | None) -> datetime | None:
        return at and at.astimezone(zone)

    return {
        "id": run.id,
        "job": str(run.series),
        "date": run.date,
        "trigger": run.trigger,
        "attempts": run.attempts,
        "published": run.published,
        "version": run.version,
        "note": run.note,
        "slot": local(run.slot),
        "started_at": local(run.started_at),
        "finished_at": local(run.finished_at),
        "retry_at": local(run.not_before),
        "status": shown_status(run, now),
        "output": output_of(project, run),
        "error": run.error
        and {key: value for key, value in structs.asdict(run.error).items() if key != "rule"},
        "findings": findings(run),
        "usage": used and {key: value for key, value in structs.asdict(used).items() if value is not None},
    }
