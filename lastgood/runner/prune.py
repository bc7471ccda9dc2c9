"""After a success: which versions and dated outputs go, and removing them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, and_, bindparam, delete, select, union

from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import versions
from lastgood.runner.claim import Claim
from lastgood.runner.modes import append
from lastgood.runner.project import Project
from lastgood.storage import content, databases
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.schema import OPEN, destinations, history, runs

_PRUNED = "pruned"
_JOB = bindparam("job", type_=runs.c.job.type)
# Those that await a decision or their publishing, and those that an open run's slot may hand on.
_AWAITED = select(runs.c.version).where(runs.c.status.in_(OPEN), runs.c.job == _JOB)
_HANDED_ON = select(history.c.version).join(runs, and_(history.c.job == _JOB, history.c.slot == runs.c.slot))
_NEEDED = union(
    _AWAITED, _HANDED_ON.where(runs.c.status.in_(OPEN), runs.c.job.in_(bindparam("below", expanding=True)))
)


@dataclass(frozen=True)
class Kept:
    id: int
    group: str  # "run" for the regular ones; else backfill, found, rolled_back, adopted or unaccepted
    sha256: str
    size: int


def surplus(newest_first: Sequence[Kept], protected: Collection[int], keep: int, keep_size: int) -> list[int]:
    """Each group has its own `keep`. The regular one has first call on `keep_size`."""
    groups: defaultdict[str, list[Kept]] = defaultdict(list, run=[])
    for version in newest_first:
        groups[version.group].append(version)
    if len(groups["run"]) < keep:  # what a lost ledger left stays until there is as much history again
        groups.pop("adopted", None)
    gone, sizes = [], dict[str, int]()
    for group, members in groups.items():
        held, full = [one for one in members if one.id in protected], False
        sizes |= {one.sha256: one.size for one in held}
        for version in (one for one in members if one.id not in protected):
            too_large = version.sha256 not in sizes and sum(sizes.values()) + version.size > keep_size
            full = full or len(held) >= keep or (too_large and len(held) >= (2 if group == "run" else 1))
            if full:
                gone.append(version.id)
            else:
                held.append(version)
                sizes[version.sha256] = version.size
    return gone


@dataclass(frozen=True)
class Pruned:
    """The files wait in the scratch folder and the rows go with the success. Without one, nothing goes."""

    job: str
    versions: Sequence[int] = ()
    outputs: Sequence[str] = ()

    def forget(self, db: Connection) -> None:
        for output in self.outputs:
            versions.vacate(db, self.job, output)
        if self.versions:
            db.execute(delete(history).where(history.c.job == self.job, history.c.version.in_(self.versions)))
            db.execute(delete(schema.versions).where(schema.versions.c.id.in_(self.versions)))


def prune(claim: Claim) -> Pruned:
    project, run, job = claim.project, claim.run, claim.job
    if run.trigger == "restore" or run.job not in project.config.jobs:
        return Pruned(run.job)
    known = versions.listing(project, run.job)
    if versions.adopt(project, run.job, claim.lease.token, known):
        known = versions.listing(project, run.job)
    # Not by time: versions from a clock that ran ahead would push out all that come after them.
    ordered = sorted(known, key=lambda one: one.id, reverse=True)
    kept = [
        Kept(
            one.id,
            "unaccepted"
            if one.run and one.valid and not one.accepted and one.id != run.version
            else one.origin,
            one.sha256,
            one.size,
        )
        for one in ordered
    ]
    removed, names = [], {one.id: one.name for one in known}
    # Mostly nothing is surplus, and then nobody need ask what is protected.
    if surplus(kept, {run.version}, job.keep, job.keep_size):
        below = project.config.dependants[run.job]
        protected = {row[0] for row in project.ledger.rows(_NEEDED, job=run.job, below=below)}
        for previous in versions.before(project, run.job, run.slot)[:1]:  # for a rerun
            protected |= {previous.id, append.before_edit(known, previous) if job.append else None}
        # What this run replaces may be old, if it was restored.
        replaced, newest = (
            versions.standing(project, run.job, run.output),
            versions.newest_standing(project, run.job),
        )
        protected |= {one.version for one in (replaced, newest) if one}
        for version in surplus(kept, protected, job.keep, job.keep_size):
            with suppress(OSError):  # it stays recorded, and goes next time
                project.archive(run.job).withdraw(names[version], claim.folder(_PRUNED))
                removed.append(version)
    return Pruned(run.job, removed, _old_outputs(claim) if job.keep_outputs else ())


def abandon(project: Project, job: str, scratch: Path) -> None:
    """Clear the scratch folder of a claim that did not succeed. It comes first, as the disk may be full."""
    project.archive(job).take_back(scratch / _PRUNED)
    with suppress(OSError):  # what cannot be deleted, such as a container's files, must not block the job
        content.remove(scratch)


def _old_outputs(claim: Claim) -> list[str]:
    """Delete dated destinations beyond `keep_outputs`, but none that someone has changed."""
    project, run, removed = claim.project, claim.run, []
    query = select(destinations).where(destinations.c.job == run.job, destinations.c.output != run.output)
    for old in project.ledger.rows(query.order_by(destinations.c.slot.desc()))[
        (claim.job.keep_outputs or 1) - 1 :
    ]:
        path, version = project.config.path(old.output), versions.get(project, old.version)
        if old.slot > run.slot or (version and version.origin == "found"):
            continue
        with suppress(OSError, Failure):
            databases.make_whole(path)
            removal = claim.replacement(path)
            if path.exists() and content.digest(path)[0] == old.sha256:
                removal.prepare(None)
                removal.commit()
            removed += [] if path.exists() else [old.output]
    return removed
