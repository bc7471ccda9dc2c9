"""`skip_if`, and the wait of a job that has both `schedule` and `after`."""

from contextlib import closing
from datetime import datetime, timedelta

from msgspec import structs

from lastgood.config.config import Config
from lastgood.resilience.errors.verdict import Fatal
from lastgood.runner import nights, settle
from lastgood.runner.claim import Claim, needs_approval
from lastgood.runner.process.attempt import Attempt, context
from lastgood.series import Series
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import Reader
from lastgood.units import show_duration

_TIMEOUT = 60  # seconds for `skip_if`
_MOST = 50_000  # slots of an upstream between two of its dependant's


def are_open(claim: Claim) -> bool:
    """If not, the claim has ended: the run is skipped, or waits."""
    job, run = claim.job, claim.run
    if run.options.fault:
        raise Fatal(run.options.fault, reason="items")
    if not job.gated:
        return True
    if job.skip_if and not run.attempts and _says_skip(claim, job.skip_if):
        options = structs.replace(run.options, excused=True)
        claim.transact(
            lambda db: claim.release(db, "skipped", error=None, options=options, note="skip_if said so")
        )
        return False
    if job.schedule and job.after and not _upstreams_are_done(claim):
        return False
    if not job.wait_for and not needs_approval(job, run):  # else that is asked first
        claim.transact(claim.begin_attempt)
    return True


def _says_skip(claim: Claim, command: str) -> bool:
    with closing(claim.log_for(claim.run.attempts + 1)) as log:
        probe = Attempt(claim, context(claim, claim.lease.folder("probe") / "output"), log)
        status = probe.shell(command, timeout=_TIMEOUT).status
        if status not in (0, 1):
            said = log.tail("stderr").strip().rpartition("\n")[2][:300]
            text = f"skip_if exited with {status}, and only 0 (skip) and 1 (run) are answers: {said}"
            raise Fatal(text.removesuffix(": "), reason="config")
    return status == 0


def _upstreams_are_done(claim: Claim) -> bool:
    project, run, limit = claim.project, claim.run, claim.job.wait_for_timeout
    lacking = awaited(project.config, project.ledger, run.job, run.slot)
    if lacking is None:
        return True
    waited = run.options.waited
    if waited >= limit:
        raise Fatal(f"after {show_duration(waited)}, {lacking}", reason="upstream")
    wait = min(max(1, waited / 4), 30, limit - waited)
    settle.postpone(claim, wait, waited + wait, f"waiting: {lacking}")
    return False


def awaited(config: Config, db: Reader, job: str, slot: datetime) -> str | None:
    """What is still lacking of the upstreams' slots since this job's previous one."""
    since = previous_slot(config, job, slot)
    for upstream in config.jobs[job].after:
        made = runs.between(db, [Series(upstream)], since + timedelta(microseconds=1), slot)
        done = {run.slot for run in made if run.status == "succeeded" or run.options.excused}
        schedule = config.schedule(upstream)
        if schedule is None:
            if not done:
                return f"{upstream} has not succeeded since {config.date_of(job, since)}"
            continue
        due = schedule.newest(_MOST, slot, since)
        first = runs.first_slot(db, Series(upstream))  # slots from before it existed will never run
        due = [one for one in due[:-1] if first and one >= first] + due[-1:]
        if dates := _undone(config, upstream, due, done):
            return f"{upstream} has not succeeded for {', '.join(dates[:7])}"
    return None


def previous_slot(config: Config, job: str, slot: datetime) -> datetime:
    schedule = config.schedule(job)
    earlier = schedule.newest(1, slot - timedelta(microseconds=1)) if schedule else []
    return earlier[0] if earlier else slot - timedelta(days=1)


def _undone(config: Config, job: str, due: list[datetime], done: set[datetime]) -> list[str]:
    done_dates, dates = {config.date_of(job, slot) for slot in done}, set()
    for slot in set(due) - done:
        day = config.date_of(job, slot)
        if day not in dates and not (day in done_dates and nights.is_daily(config, job, slot)):
            dates.add(day)
    return sorted(map(str, dates))
