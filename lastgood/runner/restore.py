"""Put an archived version back. This is a run too, so it holds the job's lock and survives a crash."""

import time
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from lastgood.errors import Refused, UsageError
from lastgood.runner import control, decisions, path, staging, versions
from lastgood.runner.claim import Claim, claim
from lastgood.runner.destination import Destination
from lastgood.runner.project import Project
from lastgood.runner.queue import enqueue, slots
from lastgood.runner.recover import recover
from lastgood.storage import content
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import history
from lastgood.storage.ledger.schema import versions as version_rows


@dataclass(frozen=True)
class Restored:
    version: Record
    output: str
    replaced: int | None  # the version that stood there: restoring it undoes this


def restore(
    project: Project, job: str, version: int | None = None, by: str = "", patience: float = 0
) -> Restored:
    """With no version, step back through those that stood at the destination."""
    if not project.config.job(job).output:
        raise UsageError(f"{job} has no output, so there is nothing to restore.")
    recover(project)
    versions.adopt(project, job)
    if version is not None:
        versions.named(project, job, version)
    deadline = time.monotonic() + patience
    with project.lease() as owner:
        with project.ledger.write() as db:
            slot = slots.default_slot(project, db, job, project.now())  # a file that it finds gets this one
            run = enqueue.add(project, db, job, slot, "restore", owner=owner.token, options={"by": by})
        try:
            while True:
                with claim(project, run.id) as held:
                    if held:
                        return _restore(held, version)
                if time.monotonic() >= deadline:
                    raise Refused(
                        f"{job} is running, so nothing was restored. Wait for it, or cancel its run."
                    )
                time.sleep(0.2)
                recover(project)
        finally:
            if project.run(run.id).status == "queued":
                control.cancel_all(project, [run.id])


def _restore(held: Claim, wanted: int | None) -> Restored:
    project, job, target = held.project, held.run.job, None
    try:
        version = versions.named(project, job, wanted) if wanted is not None else None
        target = staging.destination(held, _output(held, version))
        if version and target.output != held.run.output:  # a file that it finds there is of that date
            held.set(slot=min(version.slot, project.now()))
        target.safeguard()
        standing = target.standing()
        version, back_to = (version, None) if version else step_back(project, job, target.output, standing)
        _require_sound(held, target, version)
        if asked := [one.id for one in decisions.waiting(project) if one.version == version.id]:
            raise Refused(
                f"Version {version.id} awaits a decision. To publish it: lastgood approve {asked[0]}"
            )
        slot = (
            min(standing.slot, project.now())
            if standing
            else min(_newest_slot(held, target, version), project.now())
        )
        options = held.run.options | {"may_publish": True, "back_to": back_to}
        day = project.config.date_of(job, slot)
        held.set(
            version=version.id,
            output=target.output,
            slot=slot,
            date=day,
            options=options,
            started_at=project.now(),
        )
        held.fresh = True
        path.publish_or_hold(held, target)
    except Exception as error:
        path.fail(held, target, error)
        if held.run.status != "succeeded":
            raise
    assert version and target
    return Restored(version, target.output, standing.version if standing else None)


def _output(held: Claim, version: Record | None) -> str:
    """A dated job's version goes back to its own path."""
    output, job = held.job.output or "", held.run.job
    if "{date" not in output:
        return str(held.run.output)
    known = version or versions.newest_standing(held.project, job)
    if version and not version.output:
        where = versions.path(held.project, version)
        raise Refused(
            f"The ledger does not know which date version {version.id} is for. Copy it by hand: {where}"
        )
    return str(known.output if known else held.run.output)


def _newest_slot(held: Claim, target: Destination, version: Record) -> datetime:
    """With nothing at the destination, the restore takes the place of what stood there last."""
    query = select(history.c.slot).where(history.c.job == version.job, history.c.output == target.output)
    last = held.project.ledger.one(query.order_by(history.c.slot.desc()).limit(1))
    return (last or version).slot  # type: ignore[no-any-return]


def step_back(project: Project, job: str, output: str, standing: Record | None) -> tuple[Record, int]:
    query = select(history, version_rows.c.valid, version_rows.c.sha256).join(
        version_rows, version_rows.c.id == history.c.version
    )
    query = query.where(history.c.job == job, history.c.output == output, history.c.event != "shelved")
    entries = project.ledger.rows(query.order_by(history.c.id.desc()))
    if standing and entries:  # after a step back, go on from where that led
        entries = [entry for entry in entries if entry.id < (entries[0].back_to or entries[0].id)]
    for entry in entries:
        if entry.valid and not (standing and entry.sha256 == standing.sha256):
            return versions.named(project, job, entry.version), entry.back_to or entry.id
    raise Refused(f"No earlier valid version stood at {output}. `lastgood versions {job}` lists all.")


def _require_sound(held: Claim, target: Destination, version: Record) -> None:
    source = versions.path(held.project, version)
    if not target.archive.intact(version.name, version.sha256):
        raise Refused(
            f"Version {version.id} ({source}) is missing or has been changed, so it was not restored."
        )
    if source.is_dir() != target.output.endswith("/"):
        raise Refused(
            f"Version {version.id} is not the same kind of thing as {target.output}: one is a folder."
        )
    if not version.valid:
        fault, _ = target.examine(content.copy(source, held.folder("restored") / target.path.name))
        if fault:
            raise Refused(
                f"Version {version.id} is not valid ({fault}), so it was not restored. It is at {source}"
            )
        held.change(
            lambda db: db.execute(
                version_rows.update().where(version_rows.c.id == version.id).values(valid=True)
            )
        )
