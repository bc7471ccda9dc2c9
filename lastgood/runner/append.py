"""`append`: what a night's piece is added to, so that no night is lost or there twice."""

import shutil
from pathlib import Path

from lastgood.runner import versions
from lastgood.runner.attempt import Attempt
from lastgood.runner.claim import Claim
from lastgood.runner.destination import Destination
from lastgood.storage.ledger import Record


def prepare(attempt: Attempt, target: Destination, previous: Record | None) -> None:
    claim = attempt.claim
    attempt.notes["base"] = getattr(_base(claim), "id", None)
    if previous and attempt.run.previous and previous.origin == "found":
        _drop_own_piece(claim, previous, attempt.run.previous, attempt.doubts)
    if not previous and (lost := _unjoinable(claim, target)):
        attempt.doubts.append(
            f"{target.output} is not valid, so nothing can be added to it, and this output would replace it. "
            f"It is kept as version {lost.id}: mend the file and rerun"
        )


def _base(claim: Claim) -> Record | None:
    return next(iter(versions.before(claim.project, claim.run.job, claim.run.slot)), None)


def outdated(claim: Claim) -> Record | None:
    """The run's version, if an earlier night was published while it waited: it lacks that night."""
    version = versions.get(claim.project, claim.run.version)
    if not (version and claim.job.append and "base" in version.notes) or claim.run.trigger == "restore":
        return None
    base = _base(claim)
    # A hand edit has a decision of its own.
    behind = base and base.id != version.notes["base"] and base.origin != "found"
    return version if behind and versions.seems_intact(claim.project, version) else None


def carry_over(old: Record, attempt: Attempt) -> None:
    """Stage the piece that the job made then. An approval was for other bytes, so it lapses."""
    claim = attempt.claim
    claim.set(options=claim.run.options | {"may_publish": False})
    with versions.path(claim.project, old).open("rb") as whole, attempt.run.output.open("wb") as piece:
        whole.seek(old.notes["appended_at"])
        shutil.copyfileobj(whole, piece)
    attempt.notes = old.notes | attempt.notes
    attempt.doubts.append(
        f"an earlier night was published meanwhile, so the part for {claim.run.date} now follows that one"
    )


def _unjoinable(claim: Claim, target: Destination) -> Record | None:
    """What stands at the destination, if it failed validation and is more than a blank file."""
    standing = target.standing()
    version = versions.get(claim.project, standing.version) if standing else None
    if version is None or version.valid:
        return None
    with target.path.open("rb") as file:
        return version if file.read(4096).strip() else None


def _drop_own_piece(claim: Claim, edited: Record, copy: Path, doubts: list[str]) -> None:
    """A rerun after a hand edit: the text holds this night's first piece, which must not stay twice."""
    own = versions.of_slot(claim.project, claim.run.job, claim.run.slot)
    if own is None and (other := versions.maker(claim.project, claim.run.output, claim.run.slot)):
        doubts.append(f"the job {other} has added this night already, so it may now be in the file twice")
    if own is None or edited.slot != own.slot:
        return
    first = [one for one in versions.listing(claim.project, own.job) if one.slot == own.slot and one.accepted]
    edited_one = next((one for one in first if one.id < edited.id and one.origin != "found"), None)
    source = versions.get(claim.project, edited_one.id) if edited_one else None
    if source is None or not versions.seems_intact(claim.project, source):
        return
    piece, text = (
        versions.path(claim.project, source).read_bytes()[source.notes.get("appended_at", 0) :],
        copy.read_bytes(),
    )
    if text.count(piece) == 1:
        copy.write_bytes(text.replace(piece, b""))
    else:
        doubts.append(
            "the file was edited after this night was added to it, so the night may now be in it twice"
        )
