"""A series' archive and the ledger's record of it, kept in step."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import structs

from lastgood.errors import UsageError
from lastgood.resilience.suffixes import meaning
from lastgood.runner import origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.archive import Stored, parse_name
from lastgood.storage.journal import Accepted, Archived
from lastgood.storage.ledger import copies, history, latest, rolls, runs, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Notes, StandingRow, Version, VersionRow
from lastgood.storage.ledger.versions import NewVersion


def named(project: Project, series: Series, version: int) -> VersionRow:
    found = versions.get(project.ledger, version)
    if found is None or found.series != series:
        raise UsageError(f"{series} has no version {version}. `lastgood versions {series}` lists them.")
    return found


def place(project: Project, version: Version) -> Path:
    """Where it belongs. To read it, use path()."""
    return project.archive(version.series).folder / version.name


def path(project: Project, version: Version) -> Path:
    """After `lastgood recover`, this is what fetches it."""
    if is_away(project, version):
        from lastgood.offsite.fetch import fetch

        fetch(project, version)
    return place(project, version)


def is_away(project: Project, version: Version) -> bool:
    """Whether it was recovered, and is so far only in the off-site copy."""
    if not project.config.has_offsite or place(project, version).exists():
        return False
    ledger = project.ledger
    return version.id <= copies.mirror(ledger).recovered and copies.of(ledger, version) is not None


def results_path(project: Project, version: Version) -> Path:
    """Where a report's query results are kept, whatever it rendered them to."""
    path(project, version)
    return project.archive(version.series).results(version.name)


def suits(version: Version, output: str) -> bool:
    """Whether the version has the format that this destination's name promises."""
    if output.endswith("/") or (version.output or "").endswith("/"):
        return version.output is None or output.endswith("/") == version.output.endswith("/")
    had, wanted = meaning(version.name), meaning(output)
    return (had.format, had.compression) == (wanted.format, wanted.compression)


def seems_intact(project: Project, version: Version) -> bool:
    return project.archive(version.series).seems_intact(
        path(project, version).name, version.sha256, version.size
    )


def whole(project: Project, number: int | None) -> VersionRow | None:
    """The version, if its file has been read and matches its hash."""
    version = versions.get(project.ledger, number)
    if version and project.archive(version.series).intact(path(project, version).name, version.sha256):
        return version
    return None


def is_newer(project: Project, stands: StandingRow | None, slot: datetime) -> bool:
    """Whether a later slot's file stands there. One from beyond now was made while the clock was wrong."""
    return stands is not None and slot < stands.slot <= project.now()


def untouched(project: Project, stands: StandingRow) -> bool:
    """Whether the destination still holds what the ledger says. Raises if it cannot be read."""
    destination = project.destination(stands.output)
    if stands.signature and destination.stamp() == stands.signature:
        return True
    return destination.sha256() == stands.sha256


def adopt(
    project: Project, series: Series, claim: str | None = None, known: Sequence[Version] | None = None
) -> bool:
    """Record archived files that the ledger does not know: it was lost, or a crash came in between."""
    archive = project.archive(series)
    if known is None:
        known = versions.listing(project.ledger, series)
    strays = {}
    for name in set(archive.names()) - {version.name for version in known}:
        try:
            strays[name] = content.digest(archive.folder / name)
        except FileNotFoundError:
            continue  # being pruned

    def change(db: Transaction) -> bool:
        if runs.claim_on(db, series) != claim:
            return False  # they may be that run's
        present = set(archive.names()) - {version.name for version in versions.listing(db, series)}
        _record_strays(project, db, series, {name: strays[name] for name in sorted(present & strays.keys())})
        return True

    return bool(strays) and project.ledger.transact(change)


def adopt_unknown(project: Project, among: Sequence[Series]) -> bool:
    """As adopt(), for those of these series of which the ledger knows no destination."""
    known = latest.standing_of(project.ledger, among)
    adopted = [adopt(project, series) for series in among if series not in known]
    return any(adopted)


def _record_strays(
    project: Project, db: Transaction, series: Series, strays: dict[str, tuple[str, int]]
) -> None:
    """As the folder's journal explains them, with their history. Of any other, only the time is known."""
    entries = origins.journal(project, series).entries()
    explained = {entry.version: entry for entry in entries if isinstance(entry, Archived)}
    added = {}
    for name, (sha256, size) in strays.items():
        archived_at, promised = parse_name(name)
        # A file that does not match its name keeps the name's hash, so that `verify` reports it.
        stored = Stored(name, sha256 if sha256.startswith(promised) else promised, size)
        new = NewVersion(series, "adopted", valid=False, slot=archived_at, created_at=archived_at)
        if about := explained.get(name):
            facts = {"records": about.records, "notes": Notes(layout=about.layout)}
            new = structs.replace(
                new, origin=about.origin, valid=about.valid, slot=about.slot, output=about.output, **facts
            )
            if about.item:
                rolls.put_item(db, series, about.item)
        added[name] = versions.add(db, stored, new)
    for entry in entries:
        if isinstance(entry, Accepted) and entry.version in added:
            _record_acceptance(db, added[entry.version], entry)


def _record_acceptance(db: Transaction, version: VersionRow, entry: Accepted) -> None:
    history.accept(db, version, entry.event, entry.output, entry.slot)
    if entry.event == "shelved":
        return
    stands = standing.at(db, version.series, entry.output)
    if stands is None or stands.since <= version.created_at or entry.event == "restored":
        slot = max(entry.slot, stands.slot) if stands else entry.slot
        standing.place(db, version, entry.output, slot, None, version.created_at)
