"""See a command's runs through in the foreground, and report on them."""

import shutil
import sys
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import select

from lastgood.cli import show
from lastgood.cli.base import App
from lastgood.cli.sending import sending
from lastgood.runner import decisions, retention, review
from lastgood.runner.queue import foreground
from lastgood.runner.queue.plan import Plan
from lastgood.storage.ledger.schema import runs


def attend(app: App, owner: str, run_ids: Sequence[int], named: Collection[str] = ()) -> int:
    """The exit status: 1 unless every run succeeded, or was rightly left out and not `named` by the user."""
    with sending(app):
        return _attend(app, owner, run_ids, named)


def _attend(app: App, owner: str, run_ids: Sequence[int], named: Collection[str]) -> int:
    project, terminal = app.project, sys.stderr.isatty()

    def progress(plan: Plan) -> None:
        if terminal:
            line = progress_line(len(run_ids), plan, project.now())
            sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
            sys.stderr.flush()

    if project.config.cluster is not None:
        from lastgood.cluster.preflight import awaited

        for text in awaited(project, owner):
            project.log("no_worker", "warning", message=text)
    foreground.drive(project, owner, progress)
    sys.stderr.write("\r\x1b[K" * terminal)
    wanted = set(run_ids)
    span = (
        select(runs)
        .where(runs.c.id.between(min(wanted, default=0), max(wanted, default=0)))
        .order_by(runs.c.id)
    )
    results = review.describe(project, [run for run in project.ledger.rows(span) if run.id in wanted])
    held = (
        {one.run: one.id for one in decisions.waiting(project)}
        if any(run["status"] == "held" for run in results)
        else {}
    )
    for run in results:
        if app.json:
            app.emit(run)
            continue
        app.say(show.outcome(run))
        if decision := held.get(run["id"]):
            look = f"Look: lastgood diff {run['job']}. " if run["version"] else ""
            app.say(f"{look}Decide: lastgood approve {decision}, or lastgood reject {decision}")
    retention.apply_if_due(project)
    fine = ("succeeded", "skipped", "missed")
    lacking = {run["job"] for run in results if run["status"] == "skipped" and not run["note"]}
    return int(any(run["status"] not in fine for run in results) or not lacking.isdisjoint(named))


def progress_line(total: int, plan: Plan, now: datetime) -> str:
    moving = plan.moving
    done = max(0, total - len(moving) - plan.later)
    bar = f"[{'#' * (20 * done // total):-<20}] {done}/{total}  " if total > 1 else ""
    doing = [
        f"{run.job}: next try in {(run.not_before - now).total_seconds():.0f} s"
        if run.not_before and run.not_before > now
        else f"{run.job} {run.date}: running"
        for run in moving
        if run.status != "queued"
    ]
    return bar + ", ".join(doing or [f"{run.job}: queued" for run in moving[:1]])
