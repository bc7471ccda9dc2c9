"""`append`: what a night's piece is added to, so that no night is lost or there twice."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from lastgood.runner import versions
from lastgood.runner.claim import Claim
from lastgood.runner.destination import Destination
from lastgood.runner.process.attempt import Attempt
from lastgood.storage.ledger.connection import Record


def prepare(attempt: Attempt, target: Destination, previous: Record | None) -> None:
    claim = attempt.claim
    if previous and attempt.run.previous and previous.origin == "found":
        _drop_own_piece(claim, previous, attempt.run.previous, attempt.doubts)
    if not previous and (lost := _unjoinable(claim, target)):
        attempt.doubts.append(
            f"{target.output} is not valid, so nothing can be added to it, and this output would replace it. "
            f"It is kept as version {lost.id}: mend the file and rerun"
        )


def outdated(claim: Claim) -> Record | None:
    """The run's version, if it lacks a night and can be joined to the file anew."""
    version = versions.get(claim.project, claim.run.version) if claim.job.append else None
    if version and "appended_at" in version.notes and overtaken(claim, version):
        return version if versions.seems_intact(claim.project, version) else None
    return None


def overtaken(claim: Claim, version: Record) -> Record | None:
    """An earlier night that was published since the version was made, and that nobody was told of."""
    if "base" not in version.notes or claim.run.trigger == "restore":
        return None
    base = versions.published_before(claim.project, version.job, claim.run.slot)
    return base if base and base.id not in (version.notes["base"], claim.run.options.get("base")) else None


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
    source = versions.get(claim.project, before_edit(versions.listing(claim.project, own.job), edited))
    if source is None:
        return
    text = None
    if versions.seems_intact(claim.project, source):
        whole = versions.path(claim.project, source).read_bytes()
        text = without_piece(copy.read_bytes(), whole, source.notes.get("appended_at", 0))
    if text is None:
        doubts.append(
            "the file was edited after this night was added to it, so the night may now be in it twice"
        )
    else:
        copy.write_bytes(text)


def before_edit(listing: Sequence[Record], edited: Record) -> int | None:
    """The version that someone edited, if it is of the same slot."""
    made = (one for one in listing if one.slot == edited.slot and one.accepted and one.origin != "found")
    return next((one.id for one in made if one.id < edited.id), None)


def without_piece(edited: bytes, whole: bytes, start: int) -> bytes | None:
    """`edited` less the lines that `whole` has from `start` on. None unless it is clear which those are."""
    if edited == whole[:start] or not whole[start:]:
        return edited
    lines = whole[start:].removesuffix(b"\n")
    if not edited.startswith(whole[:start]):
        if len(_places(lines, whole)) > 1:  # an earlier night has the same lines
            return None
        start = 0
    if len(places := _places(lines, edited[start:])) != 1:
        return None
    at = start + places[0]
    return edited[:at] + edited[at + len(lines) + 1 :]


def _places(lines: bytes, text: bytes) -> list[int]:
    """The first two places where they stand as whole lines. Not by a pattern: a piece can be large."""
    lines, text = b"\n%s\n" % lines, b"\n%s\n" % text
    first = text.find(lines)
    return [at for at in (first, text.find(lines, first + len(lines) - 1)) if at >= 0]
