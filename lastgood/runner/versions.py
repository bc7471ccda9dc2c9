"""What the ledger knows about a job's versions, and about what stands at its destinations."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, and_, bindparam, delete, exists, func, insert, or_, select

from lastgood.errors import UsageError
from lastgood.runner.project import Project
from lastgood.storage import content
from lastgood.storage.archive import parse_name
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import destinations, history, runs, versions

_JOB = bindparam("job", type_=versions.c.job.type)
_BRIEF = [column for column in versions.c if column.name != "notes"]
_ONE = select(versions).where(versions.c.id == bindparam("id"))
_HERE = (destinations.c.job == _JOB, destinations.c.output == bindparam("output"))
_STANDING = select(destinations).where(*_HERE)
_NEWEST_STANDING = (
    select(destinations)
    .where(destinations.c.job == _JOB)
    .order_by(destinations.c.slot.desc(), destinations.c.since.desc())
    .limit(1)
)
_LAST_ID = select(func.max(versions.c.id))
_EDIT = select(versions.c.id).where(
    versions.c.job == _JOB,
    versions.c.output == bindparam("output"),
    versions.c.origin == "found",
    versions.c.id > bindparam("id"),
)
_FORGET = delete(versions).where(versions.c.job == _JOB, versions.c.name == bindparam("name"))
_RECORD = insert(versions).returning(versions)
_VACATE = delete(destinations).where(*_HERE)
_ALL = (
    select(
        *_BRIEF,
        exists().where(history.c.job == _JOB, history.c.version == versions.c.id).label("accepted"),
        exists()
        .where(destinations.c.job == _JOB, destinations.c.output == versions.c.output)
        .where(destinations.c.version == versions.c.id)
        .label("published"),
    )
    .where(versions.c.job == _JOB)
    .order_by(versions.c.name.desc())
)
_GOOD = (
    select(versions)
    .join(history, history.c.version == versions.c.id)
    .where(history.c.job == _JOB, versions.c.valid)
    .order_by(history.c.slot.desc(), history.c.id.desc())
)
_SLOT = bindparam("slot", type_=history.c.slot.type)
_OWN = and_(versions.c.slot == _SLOT, versions.c.origin.in_(("run", "backfill")))
# A restore or a hand edit carries the slot of what it replaced, and counts as coming after it.
_PREVIOUS = _GOOD.where(
    or_(history.c.slot < _SLOT, and_(history.c.slot == _SLOT, history.c.event.in_(("found", "restored")))),
    ~_OWN,
).limit(3)
_PUBLISHED = _GOOD.where(history.c.slot < _SLOT, history.c.event.in_(("published", "restored"))).limit(1)
_OF_SLOT = _GOOD.where(history.c.slot == _SLOT, _OWN).limit(1)
_HANDED_ON = _GOOD.where(history.c.slot == _SLOT).limit(1)
_RECENT = (
    _GOOD.with_only_columns(versions.c.name, versions.c.size, versions.c.records)
    .where(history.c.event != "restored")
    .limit(7)
)


def get(project: Project, version: int | None) -> Record | None:
    return project.ledger.one(_ONE, id=version) if version and version < 2**31 else None


def named(project: Project, job: str, version: int) -> Record:
    found = get(project, version)
    if found is None or found.job != job:
        raise UsageError(f"{job} has no version {version}. `lastgood versions {job}` lists them.")
    return found


def path(project: Project, version: Record) -> Path:
    return project.archive(version.job).folder.joinpath(version.name)


def seems_intact(project: Project, version: Record) -> bool:
    return project.archive(version.job).seems_intact(version.name, version.sha256, version.size)


def listing(project: Project, job: str) -> Sequence[Record]:
    """Newest first. `accepted`: it was ever good enough to stand; `published`: it stands now."""
    return project.ledger.rows(_ALL, job=job)


def standing(project: Project, job: str, output: str) -> Record | None:
    return project.ledger.one(_STANDING, job=job, output=output)


def newest_standing(project: Project, job: str) -> Record | None:
    """What stands at the job's destination; for a dated one, at that of its newest slot."""
    return project.ledger.one(_NEWEST_STANDING, job=job)


def is_newer(project: Project, standing: Record | None, slot: datetime) -> bool:
    """Whether a later slot's file stands there. One from beyond now was made while the clock was wrong."""
    return bool(standing and slot < standing.slot <= project.now())


def untouched(project: Project, standing: Record) -> bool:
    """Whether the destination still holds what the ledger says. Raises if it cannot be read."""
    place = project.config.path(standing.output)
    return bool(content.signature(place) == standing.signature or content.digest(place)[0] == standing.sha256)


def last_id(project: Project) -> int:
    return project.ledger.rows(_LAST_ID)[0][0] or 0


def edit(project: Project, job: str, output: str, since: int) -> Record | None:
    """A file that was found at the destination after the version `since` was archived."""
    return project.ledger.one(_EDIT, job=job, output=output, id=since)


def before(project: Project, job: str, slot: datetime) -> Sequence[Record]:
    """The candidates for `previous`, best first."""
    return project.ledger.rows(_PREVIOUS, job=job, slot=slot)


def published_before(project: Project, job: str, slot: datetime) -> Record | None:
    return project.ledger.one(_PUBLISHED, job=job, slot=slot)


def of_slot(project: Project, job: str, slot: datetime) -> Record | None:
    return project.ledger.one(_OF_SLOT, job=job, slot=slot)


def maker(project: Project, output: str, slot: datetime) -> str | None:
    """The job that published this slot at this path, under the name that it had then."""
    made = select(history.c.job).where(history.c.output == output, history.c.slot == slot)
    row = project.ledger.one(made.where(history.c.event == "published"))
    return row.job if row else None


def handed_on(project: Project, job: str, slot: datetime) -> Record | None:
    """For a dependant: the slot's own version, or the restored or edited one that took its place."""
    return project.ledger.one(_HANDED_ON, job=job, slot=slot)


def recent(project: Project, job: str) -> Sequence[Record]:
    """Sizes and record counts of the last seven good versions."""
    return project.ledger.rows(_RECENT, job=job)


def record(db: Connection, **values: Any) -> Record:
    db.execute(_FORGET, {"job": values["job"], "name": values["name"]})  # if this is a second try
    return db.execute(_RECORD, values).one()


def accept(
    db: Connection, version: Record, event: str, output: str, slot: datetime, back_to: int | None = None
) -> None:
    entry = {"event": event, "output": output, "slot": slot, "back_to": back_to}
    db.execute(insert(history), {"job": version.job, "version": version.id, **entry})


def place(
    db: Connection, version: Record, output: str, slot: datetime, signature: str | None, now: datetime
) -> None:
    vacate(db, version.job, output)
    facts = {"slot": slot, "sha256": version.sha256, "signature": signature, "since": now}
    db.execute(insert(destinations), {"job": version.job, "output": output, "version": version.id, **facts})


def vacate(db: Connection, job: str, output: str) -> None:
    db.execute(_VACATE, {"job": job, "output": output})


def adopt(
    project: Project, job: str, claim: str | None = None, known: Sequence[Record] | None = None
) -> bool:
    """Record archived files that the ledger does not know: it was lost, or a crash came in between."""
    archive = project.archive(job)
    recorded = {version.name for version in (listing(project, job) if known is None else known)}
    strays = {}
    for name in set(archive.names()) - recorded:
        try:
            strays[name] = content.digest(archive.folder / name)
        except FileNotFoundError:
            continue  # being pruned

    def change(db: Connection) -> bool:
        if db.scalar(select(runs.c.claim).where(runs.c.status == "running", runs.c.job == job)) != claim:
            return False  # they may be that run's
        present = set(archive.names()) - set(db.scalars(select(versions.c.name).where(versions.c.job == job)))
        for name in sorted(present & strays.keys()):
            (at, promised), (sha256, size) = parse_name(name), strays[name]
            sha256 = sha256 if sha256.startswith(promised) else promised  # so that `verify` tells
            facts = {"sha256": sha256, "size": size, "slot": at, "created_at": at}
            record(db, job=job, name=name, origin="adopted", valid=False, **facts)
        return True

    return bool(strays) and project.ledger.transact(change)
