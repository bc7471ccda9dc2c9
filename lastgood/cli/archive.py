"""`versions`, `restore` and `verify`."""

from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, job_names, who
from lastgood.errors import UsageError

if TYPE_CHECKING:
    from lastgood.review.integrity import Condition
    from lastgood.runner.restore import Restored
    from lastgood.storage.ledger.rows import ListedVersion

_ORIGINS = {
    "found": "found at the destination",
    "rolled_back": "rolled back",
    "adopted": "found in the archive",
}
# A destination that differs from its version is mentioned, but is no fault of the archive.
_AT_DESTINATION = {
    "edited": "was edited; the next run archives the edit",
    "removed": "is gone; `restore` puts it back",
}


@command("versions")
@click.argument("job", shell_complete=job_names)
def list_versions(app: App, job: str) -> None:
    """List a job's archived versions, newest first."""
    from lastgood.cli import show
    from lastgood.runner import archives
    from lastgood.runner.recover import recover
    from lastgood.series import named
    from lastgood.storage.ledger import versions

    recover(app.project)
    archives.adopt(app.project, named(job))
    found = versions.listing(app.project.ledger, named(job))
    if not found:
        app.config.job(job)
    if app.json:
        for version in found:
            app.emit(_described(app, version))
    else:
        heads = ["VERSION", "ARCHIVED", "DATE", "SIZE", "NOTE", "FILE", ""]
        show.table(app, heads, [_row(app, version) for version in found])


def _described(app: App, version: "ListedVersion") -> dict[str, Any]:
    from lastgood.runner import archives

    zone = app.config.zone(version.job)
    return {
        "version": version.id,
        "path": archives.place(app.project, version),
        "published": bool(version.published),
        "sha256": version.sha256,
        "size": version.size,
        "records": version.records,
        "origin": version.origin,
        "valid": version.valid,
        "run": version.run,
        "output": version.output,
        "slot": version.slot.astimezone(zone),
        "created_at": version.created_at.astimezone(zone),
    }


def _row(app: App, version: "ListedVersion") -> list[object]:
    from lastgood.cli import show
    from lastgood.runner import archives
    from lastgood.units import show_size

    day, notes = None, []
    if version.origin in ("run", "backfill") and version.job in app.config.jobs:
        day = app.config.date_of(version.job, version.slot)
    if version.published:
        notes.append("published")
    if version.origin in _ORIGINS:
        notes.append(_ORIGINS[version.origin])
    if version.origin == "found" and not version.valid:
        notes.append("not valid")
    if version.run and version.valid and not version.accepted:
        notes.append("not accepted")
    if archives.is_away(app.project, version):
        notes.append("off-site")
    made = show.moment(version.created_at.astimezone(app.config.zone(version.job)))
    path = show.near(archives.place(app.project, version))
    return [version.id, made, day, show_size(version.size), ", ".join(notes), path, ""]


@command("restore")
@click.argument("job", shell_complete=job_names)
@click.argument("version", type=int, required=False)
@click.option(
    "--date", "day", metavar="DAY", help="The version of this date: 2027-03-02, today or yesterday."
)
def restore(app: App, job: str, version: int | None, day: str | None) -> int:
    """Put a version back [the one before]."""
    from lastgood import operations
    from lastgood.cli.attend import attend, copy_offsite
    from lastgood.runner.queue import foreground
    from lastgood.runner.restore import version_of
    from lastgood.series import named
    from lastgood.storage.ledger import copies

    app.config.job(job)
    if day and version is not None:
        raise UsageError("Give a version or --date, not both.")
    if day:
        version = version_of(app.project, named(job), app.day(day, job))
    patience = 10.0  # seconds to wait for a run of the job to end
    if app.config.cluster:
        patience += app.config.cluster.dead_after  # its host may be dead, which takes this long to show
    app.project.mute()  # its events are in its log, and the outcome is said below
    with app.project.lease() as owner:
        _report(app, job, operations.restore(app.project, job, version, who(), patience, owner.token))
        rebuilds = foreground.reserved(app.project, owner.token)
        if rebuilds:
            return attend(app, owner.token, rebuilds)
    # A restore straight after `recover` may be a drill, which must leave the off-site copy alone.
    if app.config.has_offsite and copies.mirror(app.project.ledger).writer:
        copy_offsite(app)
    return 0


def _report(app: App, job: str, done: "Restored") -> None:
    from lastgood.runner import archives

    if app.json:
        record = {
            "job": job,
            "version": done.version.id,
            "path": archives.path(app.project, done.version),
            "sha256": done.version.sha256,
            "size": done.version.size,
            "published": True,
            "output": app.config.place(done.output),
            "replaced": done.replaced,
        }
        return app.emit(record)
    undo = f" To undo: lastgood restore {job} {done.replaced}" if done.replaced else ""
    app.line(f"{done.output} now holds version {done.version.id}.{undo}")
    if done.outdated:
        app.say(done.outdated)


@command("verify")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
def verify(app: App, jobs: tuple[str, ...]) -> int:
    """Check every version against its hash."""
    from collections import Counter
    from itertools import chain

    from lastgood import operations
    from lastgood.review.integrity import verify_ledger
    from lastgood.units import count

    checked, faults = Counter[str](), Counter[str]()
    of_jobs = (finding for job in jobs or app.config.jobs for finding in operations.verify(app.project, job))
    for finding in chain(of_jobs, verify_ledger(app.project)):
        checked[finding.where] += 1
        faults[finding.where] += finding.status not in ("ok", *_AT_DESTINATION)
        if app.json:
            app.emit(vars(finding))
        elif finding.status != "ok":
            app.line(_worded(finding))
    if not app.json:
        result = f"{faults['archive']} missing or changed" if faults["archive"] else "all whole"
        app.say(f"{count(checked['archive'], 'version')} checked: {result}.")
    if not app.json and checked["offsite"]:
        result = f"{faults['offsite']} not in order" if faults["offsite"] else "all whole"
        app.say(f"{count(checked['offsite'], 'file')} of the off-site copy checked: {result}.")
    return int(bool(faults.total()))


def _worded(finding: "Condition") -> str:
    from lastgood.cli import show

    path = show.near(finding.path)
    what = f"{finding.job}: version {finding.version}" if finding.job else "The ledger"
    if finding.status in _AT_DESTINATION:
        return f"{finding.job}: {path} {_AT_DESTINATION[finding.status]}."
    if finding.status == "unreachable":
        return f"{what} could not be checked: {finding.cause}"
    if finding.status == "behind":
        return f"{what} has not been copied to {path} yet."
    return f"{what} is {finding.status}{' off-site' if finding.where == 'offsite' else ''}: {path}"
