"""What a person can ask for. The command line, the page and Telegram parse, call one of these, and render.

A run is queued for the daemon, or reserved for `owner`: a command that then sees it through itself.
What only one operation needs is imported there, so that `lastgood run` starts quickly.
"""

from collections.abc import Iterator
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from msgspec import structs

from lastgood.errors import Refused, UsageError
from lastgood.review.runs import find_run
from lastgood.runner import edits, holds, proposals, renames, stock
from lastgood.runner.gaps import of_run as gap_of_run
from lastgood.runner.project import Project
from lastgood.runner.queue import cancel as cancelling
from lastgood.runner.queue import enqueue, foreground
from lastgood.runner.queue.enqueue import Check, Queued, Request
from lastgood.runner.queue.survey import survey
from lastgood.runner.recover import recover
from lastgood.series import Series, named
from lastgood.storage.ledger import gaps, history, jobs, runs, standing
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import OPEN, DecisionRow, RunRow, Status

if TYPE_CHECKING:
    from lastgood.review.integrity import Condition
    from lastgood.runner.restore import Restored

_FIRST_TO_CANCEL: tuple[Status, ...] = ("running", "waiting", "held", "queued")


def run(project: Project, wanted: Request, owner: str | None = None, check: Check | None = None) -> Queued:
    if wanted.trial is not None:
        from lastgood.runner.trial import refusal

        proposals.require_no_secret(project, wanted.trial)
        for job in wanted.jobs:
            if why := refusal(job, project.config.job(job)):
                raise Refused(why)
    if owner is None or wanted.trial is not None:  # the daemon looks for edits by itself
        return enqueue.request(project, wanted, owner, check)
    upstreams = {name for job in wanted.jobs for name in project.config.upstreams.get(named(job).job, ())}
    edits.take_in(project, upstreams - set(wanted.jobs), owner)
    rebuilds = foreground.reserved(project, owner)
    queued = enqueue.request(project, wanted, owner, check)
    return Queued([*rebuilds, *queued.runs], queued.left_out)


def rerun(project: Project, run_id: int, chat_user: str = "", check: Check | None = None) -> Queued:
    """The same job and slot."""
    old = project.run(run_id)
    if not old.stands_for_slot:
        raise Refused(f"Run {old.id} was a {old.trigger}, which is not repeated by a button.")
    return run(project, Request([str(old.series)], slots=[old.slot], chat_user=chat_user), check=check)


def failures(project: Project) -> Request:
    """What `run --failed` asks for: nights that are gaps, or are held for their data."""
    holds.expire(project)
    renames.inherit(project)
    config = project.config
    unmade = [gap for gap in gaps.everywhere(project.ledger) if gap.kind in gaps.UNMADE]
    unmade += [gap_of_run(config, run, "failed", "") for run in runs.held(project.ledger) if run.awaits_data]
    unmade = sorted((gap for gap in unmade if gap.job in config.jobs), key=lambda gap: gap.slot)
    newest = {gap.series: gap.slot for gap in unmade}  # which stands in for the others, unless they are owed
    wanted = [gap for gap in unmade if gap.owed or gap.slot == newest[gap.series]]
    nights = [(gap.series, gap.slot) for gap in wanted]
    for gap in wanted:  # a dependant cannot make its night without its upstreams', owed or not
        nights += [(upstream, gap.slot) for upstream in _unmade_upstreams(project, gap.job, gap.slot)]
    nights = list(dict.fromkeys(nights))
    return Request([str(series) for series, _ in nights], slots=[slot for _, slot in nights], named=False)


def _unmade_upstreams(project: Project, job: str, slot: datetime) -> Iterator[Series]:
    for name in project.config.jobs[job].follows:
        statuses = {run.status for run in runs.at(project.ledger, Series(name), slot)}
        if statuses and statuses.isdisjoint({"succeeded", *OPEN}):
            yield Series(name)
            yield from _unmade_upstreams(project, name, slot)


def fill(
    project: Project, job: str, day: date | None = None, chat_user: str = "", check: Check | None = None
) -> Queued:
    """Run the nights that are a job's gaps, or those of one date."""
    from lastgood.review.offers import fillable

    project.config.job(job)
    own = [gap for gap in gaps.everywhere(project.ledger) if named(job) in (gap.series, Series(gap.job))]
    wanted = list(fillable(project, [gap for gap in own if day in (None, gap.date)]))
    if not wanted:
        raise Refused(f"{job} has no gap that a run could fill just now.")
    names, slots = [str(gap.series) for gap in wanted], [gap.slot for gap in wanted]
    return run(project, Request(names, slots=slots, chat_user=chat_user), check=check)


def dismiss(project: Project, job: str, day: date | None = None) -> int:
    """Accept a job's gaps, or those of one date, and that its output was taken away. Returns how many."""
    project.config.job(job)
    series, config = named(job), project.config
    stock.take(project, [series.job])
    renames.inherit(project)
    among = _with_members(project, series)
    with project.ledger.write() as db:
        dated = [gap for gap in gaps.everywhere(db) if day in (None, gap.date)]
        own = [gap for gap in dated if series in (gap.series, Series(gap.job))]
        slots = {gap.slot for gap in own}
        # Its dependants lack those nights for the same reason.
        behind = [gap for gap in gaps.everywhere(db) if gap.job in config.dependants[series.job]]
        gaps.close(
            db, own + [gap for gap in behind if gap.slot in slots and gap.kind in ("skipped", "missed")]
        )
        gone = sum(_forget_lacking(project, db, one, day) for one in among)
    return len(own) + gone


def _forget_lacking(project: Project, db: Transaction, series: Series, day: date | None) -> bool:
    """Returns whether there was an output to forget."""
    found = False
    for stands in standing.of(db, series):
        on_that_day = day in (None, project.config.date_of(series.job, stands.slot))
        if on_that_day and stock.is_lacking(project, db, stands):
            standing.vacate(db, series, stands.output)
            found = True
    if project.config.jobs[series.job].append:
        _start_anew_if_gone(project, db, series, day)
    return found


def _start_anew_if_gone(project: Project, db: Transaction, series: Series, day: date | None) -> None:
    from lastgood.runner.modes import anew

    stood = history.stood(db, series)
    if not stood or day not in (None, project.config.date_of(series.job, stood[-1].slot)):
        return
    if project.destination(stood[-1].output).size() is None:
        anew.note(project, db, stood)


def _with_members(project: Project, series: Series) -> list[Series]:
    if series.member or not project.config.jobs[series.job].for_each:
        return [series]
    members = [*runs.members_of(project.ledger, series.job), *stock.members(project, series.job)]
    return [series, *dict.fromkeys(members)]


def run_queued(project: Project, owner: str, due: bool) -> list[int]:
    """Reserve what waits for a daemon. With `due`, make one pass of the schedule first."""
    from lastgood.scheduler import reconcile

    holds.expire(project)
    edits.take_in(project, project.config.jobs)
    if due:
        reconcile(project)
    return foreground.reserve_all(project, owner)


def cancel(project: Project, run_or_job: int | str) -> RunRow:
    """A running attempt stops within about a second. For a job, it is the run that has got furthest."""
    chosen = _open_run(project, str(run_or_job))
    if chosen.status not in OPEN:
        raise Refused(f"Run {chosen.id} is already over: {chosen.status}.")
    cancelling.cancel(project, [chosen.id])
    skip_dependants(project)
    return project.run(chosen.id)


def _open_run(project: Project, run_or_job: str) -> RunRow:
    series = named(run_or_job)
    if series.job in project.config.jobs and (found := runs.open_of(project.ledger, series)):
        return min(reversed(found), key=lambda run: _FIRST_TO_CANCEL.index(run.status))
    return find_run(project, run_or_job)


def skip_dependants(project: Project) -> None:
    """Of runs that have just ended with no success. The daemon would do it too, but none may be up."""
    survey(project, None)


def pause(project: Project, job: str) -> None:
    """A paused job's slots are skipped. It can still be run by name."""
    _set_paused(project, job, True)


def resume(project: Project, job: str) -> None:
    """Slots that fell due during the pause are recorded as skipped first, even if no daemon was up."""
    from lastgood.scheduler import reconcile

    known = jobs.get(project.ledger, job)
    if known.paused and known.cursor:
        reconcile(project, only=job)
    _set_paused(project, job, False)


def _set_paused(project: Project, job: str, paused: bool) -> None:
    project.config.job(job)
    if named(job).member:
        raise UsageError(f"A member cannot be paused. Take it off the list, or pause {named(job).job}.")
    with project.ledger.write() as db:
        jobs.put(db, [structs.replace(jobs.get(db, job), paused=paused)])
    project.wake()


def decide(project: Project, decision: int, approve: bool, by: str, owner: str | None = None) -> DecisionRow:
    """Take a decision, once."""
    holds.expire(project)
    if approve:
        taken = project.ledger.transact(lambda db: holds.approve(project, db, decision, by, owner))
    else:
        taken = project.ledger.transact(lambda db: holds.reject(project, db, decision, by))
        skip_dependants(project)
    project.wake()
    return taken


def propose(
    project: Project, job: str, why: str, params: dict[str, Any], by: str, retries: int = 0
) -> DecisionRow:
    return proposals.propose(project, job, why, params, by, retries)


def restore(
    project: Project,
    job: str,
    version: int | None = None,
    by: str = "",
    patience: float = 0,
    owner: str | None = None,
) -> "Restored":
    """`patience` is how many seconds to wait if the job is running."""
    from lastgood.runner.restore import restore

    return restore(project, named(job), version, by, patience, owner)


def verify(project: Project, job: str) -> Iterator["Condition"]:
    from lastgood.review import integrity

    project.config.job(job)
    recover(project)
    for series in _with_members(project, named(job)):
        yield from integrity.verify(project, series)
