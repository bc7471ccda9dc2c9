"""`versions`, `diff`, `restore` and `verify`."""

import click

from lastgood.cli.base import App, command, job_names, who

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
    from lastgood.runner import versions
    from lastgood.runner.recover import recover
    from lastgood.units import show_size

    project, rows = app.project, []
    recover(project)
    versions.adopt(project, job)
    found = versions.listing(project, job)
    if not found:
        app.config.job(job)
    for one in found:
        path, zone = versions.path(project, one), app.config.zone(job)
        if app.json:
            facts = {
                key: getattr(one, key)
                for key in ("sha256", "size", "records", "origin", "valid", "run", "output")
            }
            times = {"slot": one.slot.astimezone(zone), "created_at": one.created_at.astimezone(zone)}
            app.emit({"version": one.id, "path": path, "published": bool(one.published), **facts, **times})
            continue
        day = (
            app.config.date_of(job, one.slot)
            if one.origin in ("run", "backfill") and job in app.config.jobs
            else None
        )
        notes = ["published" if one.published else None, _ORIGINS.get(one.origin)]
        notes += ["not valid" if one.origin == "found" and not one.valid else None]
        notes += ["not accepted" if one.run and one.valid and not one.accepted else None]
        made = show.moment(one.created_at.astimezone(zone))
        rows.append(
            [one.id, made, day, show_size(one.size), ", ".join(filter(None, notes)), show.near(path), ""]
        )
    if not app.json:
        show.table(app, ["VERSION", "ARCHIVED", "DATE", "SIZE", "NOTE", "FILE", ""], rows)


@command("diff")
@click.argument("job", shell_complete=job_names)
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
def diff(app: App, job: str, old: int | None, new: int | None) -> None:
    """Compare two versions [the last two]."""
    from itertools import islice

    from lastgood.review import inspection

    app.config.job(job)
    older, newer = inspection.pair(app.project, job, old, new)
    lines, same = inspection.diff(app.project, older, newer), older.sha256 == newer.sha256
    if app.json:
        return app.emit(
            {"job": job, "old": older.id, "new": newer.id, "same": same, "diff": app.mask("\n".join(lines))}
        )
    if same:
        return app.say(f"Versions {older.id} and {newer.id} are the same.")
    while batch := list(islice(lines, 1000)):
        app.say("\n".join(batch))


@command("restore")
@click.argument("job", shell_complete=job_names)
@click.argument("version", type=int, required=False)
def restore(app: App, job: str, version: int | None) -> None:
    """Put a version back [the one before]."""
    from lastgood.runner import versions
    from lastgood.runner.restore import restore

    app.config.job(job)
    app.project.sink = lambda event: None  # its events are in its log, and the outcome is said below
    patience = 10 + (app.config.cluster.dead_after if app.config.cluster else 0)  # the job's host may be dead
    done = restore(app.project, job, version, by=who(), patience=patience)
    if app.json:
        facts = {
            "path": versions.path(app.project, done.version),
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
    app.say(f"{done.output} now holds version {done.version.id}.{undo}")


@command("verify")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
def verify(app: App, jobs: tuple[str, ...]) -> int:
    """Check every version against its hash."""
    from lastgood.cli import show
    from lastgood.review import inspection
    from lastgood.units import count

    tally = {"ok": 0, "missing": 0, "changed": 0}
    remarks = {
        "edited": "was edited; the next run archives the edit",
        "removed": "is gone; `restore` puts it back",
    }
    for job in jobs or app.config.jobs:
        app.config.job(job)
        for finding in inspection.verify(app.project, job):
            if finding.status in tally:
                tally[finding.status] += 1
            if app.json:
                app.emit(vars(finding))
            elif finding.status in remarks:
                app.say(f"{job}: {show.near(finding.path)} {remarks[finding.status]}.")
            elif finding.status != "ok":
                app.say(f"{job}: version {finding.version} is {finding.status}: {show.near(finding.path)}")
    faults = tally["missing"] + tally["changed"]
    if not app.json:
        result = f"{faults} missing or changed" if faults else "all whole"
        app.say(f"{count(tally['ok'] + faults, 'version')} checked: {result}.")
    return int(bool(faults))
