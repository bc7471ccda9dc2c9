"""What comes before an attempt: approval, a usable configuration, and `wait_for`."""

from contextlib import closing
from dataclasses import replace

from msgspec import Struct

from lastgood.config.report import Probe
from lastgood.jobs.sources import PROBE_TIMEOUT, is_ready
from lastgood.resilience.errors.verdict import Failure, Fatal
from lastgood.runner import settle
from lastgood.runner.claim import Claim, needs_approval
from lastgood.runner.process.attempt import Attempt, context
from lastgood.units import show_duration

_CANNOT_RUN = (126, 127)  # the shell's statuses for a command that it could not start


def may_start(claim: Claim) -> bool:
    """If not, the claim has ended: the run is held, or waits."""
    run = claim.run
    if needs_approval(claim.job, run):
        settle.hold_run(claim, f"{run.series} needs approval to run for {run.date}")
        return False
    if problem := claim.project.config.unusable.get(f"jobs.{run.job}"):
        raise Fatal(problem, reason="config")
    if claim.job.wait_for and not _ready(claim, claim.job.wait_for):
        return False
    claim.log.event("attempt_started", date=str(run.date), trigger=run.trigger)
    return True


class _Answer(Struct, frozen=True):
    ready: bool = False
    why: str = ""  # for the message, should it be the last answer
    took: float = 0  # seconds that count towards the bound
    hopeless: bool = False


def _ready(claim: Claim, wait_for: str | Probe) -> bool:
    """Ask, within a bound and without spending retries. If the answer is yes, the attempt has begun."""
    limit = claim.job.wait_for_timeout
    with closing(claim.log_for(claim.run.attempts + 1)) as log:
        probe = Attempt(claim, context(claim, claim.lease.folder("probe") / "output"), log)
        answer = _ask_shell(probe, wait_for) if isinstance(wait_for, str) else _ask_database(probe)
        if answer.ready:
            claim.transact(claim.begin_attempt)
            return True
        # Counted in waits, not by the clock: a laptop that sleeps through the bound still gets its chance.
        waited = claim.run.options.waited + answer.took
        if waited >= limit or answer.hopeless:
            raise Fatal(f"wait_for still fails after {show_duration(waited)}{answer.why}", reason="not_ready")
        wait = min(max(1, waited / 4), 30, limit - waited)
        log.event("not_ready", wait=round(wait, 1))
    settle.postpone(claim, wait, waited + wait)
    return False


def _ask_shell(probe: Attempt, command: str) -> _Answer:
    took = 0
    try:
        status = probe.shell(command, timeout=PROBE_TIMEOUT).status
    except Failure as failure:
        if failure.verdict.reason != "timeout":
            raise
        status, took = 1, PROBE_TIMEOUT
    said = probe.log.tail("stderr").strip().rpartition("\n")[2][:300]
    return _Answer(status == 0, f" (exit {status}): {said}".removesuffix(": "), took, status in _CANNOT_RUN)


def _ask_database(probe: Attempt) -> _Answer:
    """A database that is down or busy may be being loaded, so that is a no. A wrong query is a failure."""
    try:
        return _Answer(probe.python(is_ready).result, ": its query does not give true")
    except Failure as failure:
        verdict = failure.verdict
        if verdict.reason in ("interrupted", "cancelled"):
            raise
        if verdict.kind == "fatal":
            raise Failure(replace(verdict, message=f"wait_for: {verdict.message}")) from None
        return _Answer(why=f": {verdict.message[:300]}", took=PROBE_TIMEOUT * (verdict.reason == "timeout"))
