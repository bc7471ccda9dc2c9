"""A run's own version: putting it into the archive, and finding it there again."""

from msgspec import structs

from lastgood.jobs.context import Run
from lastgood.resilience.errors.verdict import Fatal
from lastgood.runner import archives, origins
from lastgood.runner.claim import Claim
from lastgood.runner.validation import Checked, masked
from lastgood.storage.ledger import standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.ledger.versions import NewVersion


def add(claim: Claim, made: Run, checked: Checked) -> VersionRow:
    """Move a valid output into the archive. From this commit on, the job is not run again."""
    project, run = claim.project, claim.run
    archive = project.archive(run.series)
    stored = archive.add(made.output, project.now(), checked.digests)
    if made.results and made.results.exists():
        archive.keep_results(stored.name, made.results)
    notes = masked(checked.notes, project.mask)
    brief = tuple(structs.replace(finding, points=()) for finding in notes.findings)
    late = archives.is_newer(project, standing.newest(project.ledger, run.series), run.slot)
    new = NewVersion(
        run.series,
        origin="backfill" if late else "run",
        valid=True,
        slot=run.slot,
        created_at=project.now(),
        output=run.output,
        run=run.id,
        records=checked.notes.records,
        notes=notes,
    )

    def change(db: Transaction) -> VersionRow:
        version = versions.add(db, stored, new)
        claim.change(db, version=version.id, findings=brief or None)
        return version

    version = claim.transact(change)
    origins.note_archived(project, version)
    claim.log.event("archived", version=version.id, size=stored.size)
    return version


def own_version(claim: Claim) -> VersionRow:
    """What an earlier attempt of this run archived."""
    version = archives.whole(claim.project, claim.run.version)
    if version is None:
        raise Fatal(f"version {claim.run.version} is missing from the archive or damaged", reason="storage")
    return version
