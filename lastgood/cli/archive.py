"""`versions`, `restore` and `verify`."""

from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, job_names, who

if TYPE_CHECKING:
    from lastgood.runner.restore import Restored
    from lastgood.storage.ledger.rows import ListedVersion

_ORIGINS = {
    "found": "found at the destination",
    "rolled_back": "rolled back",
    "adopted": "found in the archive",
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
        "path": archives.path(app.project, version),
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
    made = show.moment(version.created_at.astimezone(app.config.zone(version.job)))
    path = show.near(archives.path(app.project, version))
    return [version.id, made, day, show_size(version.size), ", ".join(notes), path, ""]


@command("restore")
@click.argument("job", shell_complete=job_names)
@click.argument("version", type=int, required=False)
def restore(app: App, job: str, version: int | None) -> int:
    """Put a version back [the one before]."""
    from lastgood import operations
    from lastgood.cli.attend import attend
    from lastgood.runner.queue import foreground

    app.config.job(job)
    patience = 10 + (app.config.cluster.dead_after if app.config.cluster else 0)  # the job's host may be dead
    app.project.mute()  # its events are in its log, and the outcome is said below
    with app.project.lease() as owner:
        _report(app, job, operations.restore(app.project, job, version, who(), patience, owner.token))
        rebuilds = foreground.reserved(app.project, owner.token)
        return attend(app, owner.token, rebuilds) if rebuilds else 0


def _report(app: App, job: str, done: "Restored") -> None:
    from lastgood.runner import archives

    if app.json:
        facts = {
            "path": archives.path(app.project, done.version),
            "sha256": done.version.sha256,
            "size": done.version.size,
        }
        output = app.config.path(done.output)
        return app.emit(
            {
                "job": job,
                "version": done.version.id,
                **facts,
                "published": True,
                "output": output,
                "replaced": done.replaced,
            }
        )
    undo = f" To undo: lastgood restore {job} {done.replaced}" if done.replaced else ""
    app.line(f"{done.output} now holds version {done.version.id}.{undo}")
    if done.outdated:
        app.say(done.outdated)


@command("verify")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
def verify(app: App, jobs: tuple[str, ...]) -> int:
    """Check every version against its hash."""
    from lastgood import operations
    from lastgood.cli import show
    from lastgood.units import count

    tally = {"ok": 0, "missing": 0, "changed": 0}
    remarks = {
        "edited": "was edited; the next run archives the edit",
        "removed": "is gone; `restore` puts it back",
    }
    for job in jobs or app.config.jobs:
        for finding in operations.verify(app.project, job):
            if finding.status in tally:
                tally[finding.status] += 1
            if app.json:
                app.emit(vars(finding))
            elif finding.status in remarks:
                app.line(f"{finding.job}: {show.near(finding.path)} {remarks[finding.status]}.")
            elif finding.status != "ok":
                app.line(
                    f"{finding.job}: version {finding.version} is {finding.status}: {show.near(finding.path)}"
                )
    faults = tally["missing"] + tally["changed"]
    if not app.json:
        result = f"{faults} missing or changed" if faults else "all whole"
        app.say(f"{count(tally['ok'] + faults, 'version')} checked: {result}.")
    return int(bool(faults))
