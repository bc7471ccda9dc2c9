"""`wait_for`: ask a command whether the job can start, within a bound, and without spending retries."""

from contextlib import closing
from pathlib import Path

from lastgood.resilience.errors.verdict import Failure, Fatal
from lastgood.runner import settle, staging
from lastgood.runner.claim import Claim
from lastgood.runner.process.attempt import Attempt
from lastgood.units import show_duration

PROBE_TIMEOUT = 60


def ready(claim: Claim) -> bool:
    """If so, the attempt has begun. If not, the run has been put back to wait."""
    job, run = claim.job, claim.run
    assert job.wait_for
    # Counted in waits, not by the clock: a laptop that sleeps through the bound still gets its chance.
    waited = run.options.get("waited", 0)
    with closing(claim.log_for(run.attempts + 1)) as log:
        try:
            probe = Attempt(claim, staging.context(claim, Path(claim.folder("probe"), "output")), log)
            status = probe.shell(job.wait_for, timeout=PROBE_TIMEOUT)
        except Failure as failure:
            if failure.verdict.reason != "timeout":
                raise
            status, waited = 1, waited + PROBE_TIMEOUT
        if status == 0:
            claim.change(claim.begin_attempt)
            return True
        if waited >= job.wait_for_timeout or status in (126, 127):  # the shell could not run it at all
            said = log.tail("stderr").strip().rpartition("\n")[2][:300]
            text = f"wait_for still fails after {show_duration(waited)} (exit {status}){said and ': '}{said}"
            raise Fatal(text, reason="not_ready")
        wait = min(max(1, waited / 4), 30, job.wait_for_timeout - waited)
        log.event("not_ready", wait=round(wait, 1))
    settle.postpone(claim, wait, waited + wait)
    return False
