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

_CLEAR_LINE = "\r\x1b[K"
_BAR = 20  # characters


def attend(app: App, owner: str, run_ids: Sequence[int], named: Collection[str] = ()) -> int:
    """Carry the runs out, say how each ended, and return the exit status. `named`: the jobs asked for."""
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
            sys.stderr.write(f"{_CLEAR_LINE}{line[: shutil.get_terminal_size().columns - 1]}")
            sys.stderr.flush()

    if project.config.cluster is not None:
        from lastgood.cluster.preflight import awaited

        for text in awaited(project, owner):
            project.log("no_worker", "warning", message=text)
    known = runs.last_id(project.ledger)
    foreground.drive(project, owner, progress)
    if terminal:
        sys.stderr.write(_CLEAR_LINE)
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
    decision_on: dict[int, int] = {}
    if any(run.status == "held" for run in ended):
        decision_on = {decision.run: decision.id for decision in holds.waiting(project)}
    shown = [run for run in ended if _is_worth_a_line(app, run)]
    for run in sorted(shown, key=lambda run: bool(run.options.members)):  # a job's sum follows its members
        app.say(show.outcome(project, run))
        if run.id in decision_on:
            _say_how_to_decide(app, run, decision_on[run.id])


def _is_worth_a_line(app: App, run: RunRow) -> bool:
    """A `for_each` job's line sums up the members that went well. In a trial, the members' lines say all."""
    if run.series.member:
        return bool(run.note) or not run.published
    is_good_trial = run.trigger == "trial" and run.status == "succeeded"
    return not (app.config.jobs[run.job].for_each and is_good_trial)


def _say_how_to_decide(app: App, run: RunRow, decision: int) -> None:
    look = f"Look: lastgood diff {run.series}. " if run.version else ""
    app.say(f"{look}Decide: lastgood approve {decision}, or lastgood reject {decision}")
    if run.awaits_data and not app.config.jobs[run.job].in_place:
        app.say("If the data came late, try again: lastgood run --failed")


def _is_fine(run: RunRow, named: Collection[str]) -> bool:
    """A job that was skipped for want of its upstream fails the command only if it was asked for by name."""
    if run.options.would_hold:
        return False
    if run.status == "skipped" and run.error and run.error.reason == "upstream":
        return run.job not in named
    return run.status in ("succeeded", "skipped", "missed")


def progress_line(total: int, plan: Plan, now: datetime) -> str:
    doing = [_activity(run, now) for run in plan.moving if run.status != "queued"]
    if plan.moving and not doing:
        doing = [f"{plan.moving[0].job}: queued"]
    if total <= 1:
        return ", ".join(doing)
    done = max(0, total - len(plan.moving) - plan.later)
    bar = ("#" * (_BAR * done // total)).ljust(_BAR, "-")
    return f"[{bar}] {done}/{total}  {', '.join(doing)}"


def _activity(run: RunRow, now: datetime) -> str:
    if run.not_before and run.not_before > now:
        return f"{run.job}: next try in {(run.not_before - now).total_seconds():.0f} s"
    return f"{run.job} {run.date}: running"
