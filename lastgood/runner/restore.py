"""Put an archived version back. It has a row among the runs, so it holds the lock and survives a crash."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

from msgspec import Struct, structs

from lastgood.errors import Refused, UsageError
from lastgood.resilience.errors.verdict import Verdict
from lastgood.runner import archives, downstream, holds, origins, settle
from lastgood.runner.claim import Claim, claimed
from lastgood.runner.process.listener import fault
from lastgood.runner.project import Project
from lastgood.runner.prune import abandon
from lastgood.runner.queue import enqueue, slots
from lastgood.runner.recover import recover
from lastgood.runner.target import Target
from lastgood.runner.undone import after_restore
from lastgood.runner.validation import examine
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.ledger import copies, history, runs, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Options, StandingRow, VersionRow


class Restored(Struct, frozen=True):
    version: VersionRow
    output: str
    replaced: int | None  # the version that stood there: restoring it undoes this
    outdated: str | None = None  # what is to be said of dependants


def restore(
    project: Project, series: Series, version: int | None, by: str, patience: float, owner: str | None
) -> Restored:
    """With no version, step back through those that stood at the destination.

    Dependants that are rebuilt are reserved for `owner`, or else left to the daemon.
    """
    if not project.config.job(series.job).output:
        raise UsageError(f"{series} has no output, so there is nothing to restore.")
    if project.config.jobs[series.job].for_each and not series.member:
        raise UsageError(
            f"Each member of {series} has its own versions. Name one: lastgood restore {series}:KEY"
        )
    recover(project)
    archives.adopt(project, series)
    if version is not None:
        archives.named(project, series, version)
    with _reserved(project, series, by, owner) as run:
        return _when_free(project, run, version, time.monotonic() + patience)


def version_of(project: Project, series: Series, day: date) -> int:
    """The last that was accepted for that date. One that the job made comes before a hand edit."""
    recover(project)
    archives.adopt(project, series)
    good = [one for one in versions.listing(project.ledger, series) if one.valid and one.accepted]
    dates = {one.id: project.config.date_of(series.job, one.slot) for one in good}
    if fitting := [one for one in good if dates[one.id] == day]:
        return max(fitting, key=lambda one: (one.origin != "found", one.slot, one.id)).id
    nearest = min(dates.values(), key=lambda other: abs(other - day), default=None)
    hint = f" The nearest is of {nearest}." if nearest else ""
    raise Refused(f"{series} has no accepted version of {day}.{hint} `lastgood versions {series}` lists all.")


def take_in_edit(project: Project, series: Series, output: str, owner: str | None) -> None:
    """Archive a hand edit now, so that dependants are rebuilt from it. A job that is running does that."""
    with _reserved(project, series, "", owner) as run, claimed(project, run, takes_lock=False) as claim:
        if claim is None:
            return
        target = Target(claim, output)

        def finish(db: Transaction) -> None:
            if (stands := standing.at(db, series, output)) and target.safe:
                standing.restamp(db, stands, target.safe)
            runs.drop(db, run)

        try:
            target.safeguard()
            claim.transact(finish)
        except Exception as error:
            fail(claim, error)


@contextmanager
def _reserved(project: Project, series: Series, by: str, owner: str | None) -> Iterator[int]:
    """A row among the runs, which goes if it is never claimed."""
    with project.lease() as own:
        with project.ledger.write() as db:
            # A file that is found at the destination with no history is archived under this slot.
            slot = slots.default_slot(project, db, series, project.now())
            new = enqueue.new_run(project, series, slot, "restore", Options(by=by), owner or own.token)
            run = runs.add(db, new)
        try:
            yield run.id
        finally:
            with project.ledger.write() as db:
                if (left := runs.get(db, run.id)) and left.status == "queued":
                    runs.drop(db, run.id)
                runs.disown(db, own.token)
            project.wake()


def _when_free(project: Project, run: int, version: int | None, deadline: float) -> Restored:
    while True:
        with claimed(project, run, takes_lock=False) as claim:
            if claim:
                return _restore(claim, version)
        if time.monotonic() >= deadline:
            series = project.run(run).series
            raise Refused(f"{series} is running, so nothing was restored. Wait for it, or cancel its run.")
        time.sleep(0.2)
        recover(project)


def _restore(claim: Claim, wanted: int | None) -> Restored:
    restored = None
    try:
        target, restored = _choose(claim, wanted)
        _put(claim, target, restored.version)
    except Exception as error:
        fail(claim, error)
        if claim.run.status != "succeeded":
            raise
    assert restored
    return structs.replace(restored, outdated=claim.run.note)


def _choose(claim: Claim, wanted: int | None) -> tuple[Target, Restored]:
    """Settle which version goes where, and record that in the run."""
    project, series = claim.project, claim.run.series
    version = archives.named(project, series, wanted) if wanted is not None else None
    target = Target(claim, _output(claim, version))
    if version and target.output != claim.run.output:  # a file that it finds there is of that date
        claim.set(slot=min(version.slot, project.now()))
    target.safeguard()
    stands, back_to = target.standing(), None
    if version is None:
        version, back_to = step_back(project, series, target.output, stands)
    _require_sound(claim, target, version)
    replaced = stands.slot if stands else _last_slot(project, target, version)
    slot = min(max(replaced, version.slot), project.now())
    claim.set(
        version=version.id,
        output=target.output,
        slot=slot,
        date=project.config.date_of(series.job, slot),
        options=structs.replace(claim.run.options, back_to=back_to),
        started_at=project.now(),
    )
    return target, Restored(version, target.output, stands.version if stands else None)


def _put(claim: Claim, target: Target, version: VersionRow) -> None:
    target.safeguard()
    while not target.put(version):
        target.safeguard()
    run = claim.run

    def change(db: Transaction) -> None:
        project = claim.project
        after_restore(project, db, run, version)
        outdated = downstream.accept(project, db, run, version, "restored", target.output, run.slot)
        standing.place(db, version, target.output, run.slot, target.safe, project.now())
        claim.release(db, "succeeded", published=True, error=None, note=" ".join(outdated) or None)

    claim.transact(change)
    origins.note_accepted(claim.project, version, "restored", run.slot, target.output)
    claim.log.event("succeeded", published=target.output, message=None)


def fail(claim: Claim, error: Exception) -> None:
    """After an error or a crash. A restore that got as far as the destination counts. No other is retried."""
    project = claim.project
    abandon(project, claim.run.series, claim.lease.scratch)
    run = claim.confirm()
    archives.adopt(project, run.series, claim.lease.token)
    version = archives.whole(project, run.version)
    if version and run.output and (target := Target(claim, run.output)).recognise(version):
        return _put(claim, target, version)
    cause = fault(settle.classify(claim, error), project.mask)
    settle.end_with(claim, cause, wait=None, kept=None, note=None)


def _output(claim: Claim, version: VersionRow | None) -> str:
    """Where the job, as it is configured now, has its output for the version's date."""
    project, run = claim.project, claim.run
    stood = [entry.slot for entry in history.stood(project.ledger, run.series)]
    slot = version.slot if version else max(stood, default=run.slot)  # even if that file has been deleted
    if version and version.output is None and claim.job.dated:
        where = archives.path(project, version)
        raise Refused(
            f"The ledger does not know which date version {version.id} is for. Copy it by hand: {where}"
        )
    output = project.output_of(run.series, project.config.date_of(run.job, slot))
    if output is None:
        raise Refused(f"{run.series} has no destination just now. Run it first.")
    return output


def _last_slot(project: Project, target: Target, version: VersionRow) -> datetime:
    """With nothing at the destination, the restore takes the place of what stood there last."""
    entries = history.at(project.ledger, version.series, target.output)
    return max((entry.slot for entry in entries), default=version.slot)


def step_back(
    project: Project, series: Series, output: str, stands: StandingRow | None
) -> tuple[VersionRow, int]:
    """The valid version that stood there before this one, and its history entry."""
    entries = history.stood_at(project.ledger, series, output)
    if stands and entries:  # after a step back, go on from where that led
        reached = entries[0].back_to or entries[0].id
        entries = [entry for entry in entries if entry.id < reached]
    for entry in entries:
        version = versions.get(project.ledger, entry.version)
        if version and version.valid and not (stands and version.sha256 == stands.sha256):
            return version, entry.back_to or entry.id
    raise Refused(f"No earlier valid version stood at {output}. `lastgood versions {series}` lists all.")


def _mend(project: Project, version: VersionRow) -> bool:
    """From the off-site copy, if that has it."""
    copy = copies.of(project.ledger, version)
    if copy is None or project.config.offsite is None:
        return False
    if copy.recipients and not copies.mirror(project.ledger).identity:
        raise Refused(
            f"Version {version.id} is missing or has been changed, so it was not restored. "
            f"`age --decrypt` reads its copy: {project.config.offsite.url.removesuffix('/')}/{copy.key}"
        )
    from lastgood.offsite.fetch import fetch

    fetch(project, version)
    return project.archive(version.series).intact(version.name, version.sha256)


def _require_sound(claim: Claim, target: Target, version: VersionRow) -> None:
    source, name = archives.path(claim.project, version), f"Version {version.id}"
    if not target.archive.intact(version.name, version.sha256) and not _mend(claim.project, version):
        raise Refused(f"{name} ({source}) is missing or has been changed, so it was not restored.")
    if source.is_dir() != target.output.endswith("/"):
        raise Refused(f"{name} is not the same kind of thing as {target.output}: one is a folder.")
    if not archives.suits(version, target.output):
        raise Refused(
            f"{name} is not in the format of {target.output}, so it was not restored. It is at {source}"
        )
    if not version.valid:
        copy = content.copy(source, claim.lease.folder("restored") / target.destination.name)
        if isinstance(verdict := examine(claim, copy), Verdict):
            raise Refused(
                f"{name} is not valid ({verdict.message}), so it was not restored. It is at {source}"
            )
        claim.transact(lambda db: versions.mark_valid(db, version.id))
    for asked in holds.waiting(claim.project):
        if asked.version == version.id:
            raise Refused(f"{name} awaits a decision. To publish it: lastgood approve {asked.id}")
