"""After a success: which versions and dated outputs go, and removing them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from msgspec import Struct

from lastgood.config.keep import Tiers, retained
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives, origins
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Mode
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import addresses, content
from lastgood.storage.ledger import copies, history, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import ListedVersion, StandingRow

_PRUNED = "pruned"  # the scratch folder in which files wait for the commit


class Kept(Struct, frozen=True):
    id: int
    group: str  # "run" for the regular ones; else the version's origin, or unaccepted
    sha256: str
    size: int
    slot: datetime
    date: dt.date | None  # None if it is from beyond now: the clock was wrong


def surplus(
    newest_first: Sequence[Kept], protected: Collection[int], keep: int | Tiers, keep_size: float
) -> list[int]:
    """Each group has its own `keep`. The regular one has first call on `keep_size`."""
    groups: defaultdict[str, list[Kept]] = defaultdict(list, run=[])
    for version in newest_first:
        in_tiers = version.group == "backfill" and isinstance(keep, Tiers)  # it fills its date's place
        groups["run" if in_tiers else version.group].append(version)
    gone: list[int] = []
    sizes: dict[str, int] = {}  # of all that stays, by hash: equal versions share their space
    for group, members in groups.items():
        staying = {version.id for version in members if version.id in protected}
        sizes |= {version.sha256: version.size for version in members if version.id in staying}
        fewest = 2 if group == "run" else 1
        for version in _wanted(members, staying, keep):
            if len(staying) >= fewest and not _fits(version, sizes, keep_size):
                break
            sizes[version.sha256] = version.size
            staying.add(version.id)
        gone += [version.id for version in members if version.id not in staying]
    return gone


def _wanted(members: Sequence[Kept], protected: Collection[int], keep: int | Tiers) -> list[Kept]:
    """Besides the protected ones, newest first."""
    if isinstance(keep, int):
        others = [version for version in members if version.id not in protected]
        return others[: max(0, keep - len(protected))]
    dated = sorted(members, key=lambda version: (version.slot, version.id), reverse=True)
    positions = retained([version.date for version in dated], keep)
    return [dated[position] for position in sorted(positions) if dated[position].id not in protected]


def _fits(version: Kept, sizes: dict[str, int], keep_size: float) -> bool:
    return version.sha256 in sizes or sum(sizes.values()) + version.size <= keep_size


class Pruned(Struct, frozen=True):
    """What has been moved to the scratch folder. It is gone for good only once the run has succeeded."""

    series: Series
    versions: Sequence[int] = ()
    outputs: Sequence[str] = ()
    offsite: bool = False  # the copy there follows

    def forget(self, db: Transaction) -> None:
        for output in self.outputs:
            standing.vacate(db, self.series, output)
        if self.offsite and self.versions:
            copies.note_pruned(db, versions.several(db, self.versions))
        versions.forget(db, self.series, self.versions)


def prune(claim: Claim, mode: Mode) -> Pruned:
    series = claim.run.series
    if series.job not in claim.project.config.jobs:
        return Pruned(series)
    return Pruned(series, _old_versions(claim, mode), _old_outputs(claim), claim.project.config.has_offsite)


def abandon(project: Project, series: Series, scratch: Path) -> None:
    """Clear the scratch folder of a claim that did not succeed. It comes first, as the disk may be full."""
    project.archive(series).take_back(scratch / _PRUNED)
    with suppress(OSError):  # what cannot be deleted, such as a container's files, must not block the job
        content.remove(scratch)


def is_leaving(project: Project, name: str) -> bool:
    """Whether a success that is under way has moved this version aside."""
    return any(path.name == name for path in project.work.glob(f"*/{_PRUNED}/*"))


def _old_versions(claim: Claim, mode: Mode) -> list[int]:
    project, run, job = claim.project, claim.run, claim.job
    known = versions.listing(project.ledger, run.series)
    origins.tidy(project, run.series, len(known), claim.lease.folder())
    project.archive(run.series).drop_spare_results()
    # Not by time: versions from a clock that ran ahead would push out all that come after them.
    newest_first = sorted(known, key=lambda version: version.id, reverse=True)
    kept = [
        Kept(one.id, _group(one, run.version), one.sha256, one.size, one.slot, _night(claim, one.slot))
        for one in newest_first
        if not _is_irreplaceable(project, one)
    ]
    if not surplus(kept, (), job.keep, job.size_limit):  # then nobody need ask what is protected
        return []
    names, removed = {version.id: version.name for version in known}, []
    for number in surplus(kept, _protected(claim, mode), job.keep, job.size_limit):
        with suppress(OSError):  # it stays recorded, and goes next time
            project.archive(run.series).withdraw(names[number], claim.lease.folder(_PRUNED))
            removed.append(number)
    return removed


def _is_irreplaceable(project: Project, version: ListedVersion) -> bool:
    """lastgood did not make it, or cannot tell, so this may be the only copy. Only a person deletes that."""
    theirs = version.origin in ("found", "adopted") or (version.origin == "rolled_back" and not version.run)
    if not theirs or version.size == 0:
        return False
    return archives.place(project, version).exists() or copies.of(project.ledger, version) is not None


def _night(claim: Claim, slot: datetime) -> date | None:
    project = claim.project
    return project.config.date_of(claim.run.job, slot) if slot <= project.now() else None


def _group(version: ListedVersion, own: int | None) -> str:
    if version.run and version.valid and not version.accepted and version.id != own:
        return "unaccepted"
    return version.origin


def _protected(claim: Claim, mode: Mode) -> set[int]:
    ledger, config, run = claim.project.ledger, claim.project.config, claim.run
    dependants = [Series(job) for job in (*config.dependants[run.job], *config.waiters[run.job])]
    protected = versions.needed(ledger, run.series, dependants) | mode.needed()
    for previous in history.before(ledger, run.series, run.slot)[:1]:
        protected.add(previous.id)
    # What this run replaces may be old, if it was restored.
    for stands in (mode.target.standing(), standing.newest(ledger, run.series)):
        if stands:
            protected.add(stands.version)
    return protected


def _old_outputs(claim: Claim) -> list[str]:
    """Delete dated destinations beyond `keep_outputs`."""
    run, keep = claim.run, claim.job.keep_outputs
    if not keep:
        return []
    others = [
        stands
        for stands in standing.of(claim.project.ledger, run.series)
        if stands.output != run.output and _is_current(claim, stands)
    ]
    if isinstance(keep, int):
        spare = others[keep - 1 :]
    else:
        slots = sorted([run.slot, *(stands.slot for stands in others)], reverse=True)
        staying = {slots[position] for position in retained([_night(claim, slot) for slot in slots], keep)}
        spare = [stands for stands in others if stands.slot not in staying]
    return [old.output for old in spare if old.slot <= run.slot and _remove(claim, old)]


def _is_current(claim: Claim, stands: StandingRow) -> bool:
    """Whether the job, as it is configured now, would write that path."""
    config = claim.project.config
    day = config.date_of(stands.job, stands.slot)
    return stands.output == config.destination(stands.job, day, claim.run.options.params)


def _remove(claim: Claim, old: StandingRow) -> bool:
    """Never a file or a link that someone else made or has changed. True if nothing is there now."""
    version = versions.get(claim.project.ledger, old.version)
    if version and version.origin == "found":
        return False
    destination = claim.project.destination(old.output)
    if destination.is_link():
        return False
    with suppress(OSError, Failure):
        destination.make_whole()
        stamp = destination.stamp()
        same_object = addresses.is_s3(old.output) and stamp == old.signature  # which spares a download
        if stamp and (same_object or destination.sha256() == old.sha256):
            with destination.prepare(None, claim.lease) as removal:
                removal.commit(stamp)
        return destination.stamp() is None
    return False
