"""What comes before an attempt: approval, a usable configuration, and `wait_for`."""

from contextlib import closing

from lastgood.resilience.errors.verdict import Failure, Fatal
from lastgood.runner import settle
from lastgood.runner.claim import Claim, needs_approval
from lastgood.runner.process.attempt import Attempt, context
from lastgood.units import show_duration

PROBE_TIMEOUT = 60
_CANNOT_RUN = (126, 127)  # the shell's statuses for a command that it could not start


def may_start(claim: Claim) -> bool:
    """If not, the claim has ended: the run is held, or waits."""
    run = claim.run
    if needs_approval(claim.job, run):
        settle.hold_run(claim, f"{run.series} needs approval to run for {run.date}")
        return False
    if problem := claim.project.config.unusable.get(f"jobs.{run.job}"):
        raise Fatal(problem, reason="config")
    if isinstance(claim.job.wait_for, str) and not _ready(claim, claim.job.wait_for):
        return False
    claim.log.event("attempt_started", date=str(run.date), trigger=run.trigger)
    return True


def _ready(claim: Claim, command: str) -> bool:
    """Ask the command, within a bound and without spending retries. If it says yes, the attempt has begun."""
    limit = claim.job.wait_for_timeout
    # Counted in waits, not by the clock: a laptop that sleeps through the bound still gets its chance.
    waited = claim.run.options.waited
    with closing(claim.log_for(claim.run.attempts + 1)) as log:
        probe = Attempt(claim, context(claim, claim.lease.folder("probe") / "output"), log)
        try:
            status = probe.shell(command, timeout=PROBE_TIMEOUT).status
        except Failure as failure:
            if failure.verdict.reason != "timeout":
                raise
            status, waited = 1, waited + PROBE_TIMEOUT
        if status == 0:
            claim.transact(claim.begin_attempt)
            return True
        if waited >= limit or status in _CANNOT_RUN:
            said = log.tail("stderr").strip().rpartition("\n")[2][:300]
            text = f"wait_for still fails after {show_duration(waited)} (exit {status})"
            raise Fatal(f"{text}: {said}" if said else text, reason="not_ready")
        wait = min(max(1, waited / 4), 30, limit - waited)
        log.event("not_ready", wait=round(wait, 1))
    settle.postpone(claim, wait, waited + wait)
    return False
