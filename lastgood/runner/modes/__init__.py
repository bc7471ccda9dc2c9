"""How a job's output reaches its destination: it replaces it, is added to it, or is written there."""

from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Mode
from lastgood.runner.modes.replace import Replace
from lastgood.runner.target import Target


def of(claim: Claim) -> Mode | None:
    if not claim.run.output:
        return None
    target = Target(claim, claim.run.output)
    # What a crashed job wrote in place is undone even if the configuration has changed since.
    if claim.job.in_place or claim.run.dirty:
        from lastgood.runner.modes.in_place import InPlace

        return InPlace(claim, target)
    if claim.job.append:
        from lastgood.runner.modes.append import Append

        return Append(claim, target)
    return Replace(claim, target)
