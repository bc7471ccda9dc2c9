"""See a command's runs through in the foreground, and report on them."""

import shutil
import sys
from collections.abc import Collection, Sequence
from datetime import datetime

import click

from lastgood.cli import show
from lastgood.cli.base import App
from lastgood.cli.sending import sending
from lastgood.review.runs import describe
from lastgood.runner import holds, retention
from lastgood.runner.queue import foreground
from lastgood.runner.queue.plan import Plan
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.rows import RunRow


def attend(app: App, owner: str, run_ids: Sequence[int], named: Collection[str] = ()) -> int:
    """The exit status: 1 unless every run succeeded, or was rightly left out and not `named` by the user."""
    with sending(app):
        status = _attend(app, owner, run_ids, named)
        copy_offsite(app)
    return status


def copy_offsite(app: App) -> None:
    """Before the command ends, so that no daemon is needed. An outage does not change the exit status."""
    if not app.config.has_offsite:
        return
    from lastgood.runner import mirroring

    if fault := mirroring.catch_up(app.project):
        click.echo(f"lastgood: the off-site copy is behind: {fault}. The next run tries again.", err=True)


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
    known = runs.last_id(project.ledger)
    foreground.drive(project, owner, progress)
    sys.stderr.write("\r\x1b[K" * terminal)
    rebuilt = runs.owned(project.ledger, owner, since=known + 1)  # dependants of an output that changed
    ended = runs.several(project.ledger, run_ids) + rebuilt
    _report(app, ended)
    retention.apply_if_due(project)
    return int(not all(_is_fine(run, named) for run in ended))


def _report(app: App, ended: Sequence[RunRow]) -> None:
    project = app.project
    if app.json:
        for described in describe(project, ended):
            app.emit(described)
        return
    held = any(run.status == "held" for run in ended)
    asked = {decision.run: decision.id for decision in holds.waiting(project)} if held else {}
    # Of a job's members, only those that need a look. Its own line sums them up.
    shown = [run for run in ended if not (run.series.member and run.published and not run.note)]
    shown = [run for run in shown if not _only_queued_members(app, run)]
    for run in sorted(shown, key=lambda run: bool(run.options.members)):
        app.say(show.outcome(project, run))
        if decision := asked.get(run.id):
            look = f"Look: lastgood diff {run.series}. " if run.version else ""
            app.say(f"{look}Decide: lastgood approve {decision}, or lastgood reject {decision}")
            if run.awaits_data and not app.config.jobs[run.job].in_place:
                app.say("If the data came late, try again: lastgood run --failed")


def _only_queued_members(app: App, run: RunRow) -> bool:
    """A trial of a `for_each` job is told by its members' trials."""
    is_lead = app.config.jobs[run.job].for_each and not run.series.member
    return bool(is_lead) and run.trigger == "trial" and run.status == "succeeded"


def _is_fine(run: RunRow, named: Collection[str]) -> bool:
    if run.options.would_hold:
        return False
    if run.status == "skipped" and run.error and run.error.reason == "upstream":
        return run.job not in named
    return run.status in ("succeeded", "skipped", "missed")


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
