"""A trial shows what a job would make and what the checks would say. It publishes and sends nothing."""

from msgspec import structs

from lastgood.config.settings import Job
from lastgood.runner import comparing, publishing
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Candidate
from lastgood.runner.validation import keep, masked


def refusal(name: str, job: Job) -> str | None:
    """Why a trial of this job could not be harmless."""
    if not job.output:
        return f"{name} has no output, so a trial would just do its work for real."
    if job.in_place:
        return f"{name} writes to its destination itself, so it cannot be tried without touching that."
    if job.once or job.approval == "run":
        return f"{name} runs only {'once' if job.once else 'with approval'}, and a trial would run it."
    return None


def finish(claim: Claim, candidate: Candidate) -> None:
    notes = masked(comparing.check(claim, candidate).notes, claim.project.mask)
    reasons = publishing.doubts(publishing.of_notes(claim, notes))
    verdict = f"It would be held: {'; '.join(reasons)}." if reasons else "It would be published."
    kept = keep(claim, candidate.run.output)
    findings = tuple(structs.replace(finding, points=()) for finding in notes.findings)
    options = structs.replace(claim.run.options, would_hold=bool(reasons))
    claim.transact(
        lambda db: claim.release(
            db,
            "succeeded",
            rejected=kept,
            error=None,
            note=verdict,
            findings=findings or None,
            options=options,
        )
    )
    claim.log.event("tried", message=verdict)
