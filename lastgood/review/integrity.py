"""Is every archived version whole, and is the newest still at its destination?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.runner.prune import is_leaving
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.ledger import runs, standing, versions
from lastgood.storage.ledger.rows import StandingRow, Version

# "edited" and "removed" are a destination's, and "behind" is the off-site copy's.
State = Literal["ok", "missing", "changed", "edited", "removed", "behind", "unreachable"]


@dataclass(frozen=True)
class Condition:
    job: str
    version: int | None  # None for the ledger's copy
    path: Path | str
    status: State
    where: Literal["archive", "destination", "offsite"] = "archive"
    cause: str | None = None  # why it is unreachable


def verify(project: Project, series: Series) -> Iterator[Condition]:
    archives.adopt(project, series)
    hashes: dict[int, str] = {}  # by inode: unchanged versions are links to one file
    whole = set()
    listed = versions.listing(project.ledger, series)
    for version in listed:
        path = archives.place(project, version)
        state = _state(path, version.sha256, hashes)
        if state == "ok":
            whole.add(version.id)
        if state == "ok" or not (archives.is_away(project, version) or _is_pruned(project, version)):
            yield Condition(str(series), version.id, path, state)
    if stands := standing.newest(project.ledger, series):
        yield from _destination(project, stands)
    if project.config.has_offsite:
        yield from _copies(project, listed, whole)


def verify_ledger(project: Project) -> Iterator[Condition]:
    """Its newest off-site copy."""
    if not project.config.has_offsite or not runs.last_id(project.ledger):
        return
    from lastgood.offsite import audit

    try:
        yield Condition("", None, *audit.verify_ledger(project), "offsite")
    except OSError as error:
        yield Condition("", None, "", "unreachable", "offsite", project.mask(str(error)))


def _is_pruned(project: Project, version: Version) -> bool:
    """Since it was listed."""
    return is_leaving(project, version.name) or not versions.get(project.ledger, version.id)


def _destination(project: Project, stands: StandingRow) -> Iterator[Condition]:
    about = str(stands.series), stands.version, project.config.place(stands.output)
    try:
        sha256 = project.destination(stands.output).sha256()
    except OSError as error:
        yield Condition(*about, "unreachable", "destination", project.mask(str(error)))
        return
    if sha256 != stands.sha256:
        yield Condition(*about, "edited" if sha256 else "removed", "destination")


def _copies(project: Project, listed: Sequence[Version], whole_here: set[int]) -> Iterator[Condition]:
    from lastgood.offsite import audit

    for version in listed:
        job = str(version.series)
        try:
            address, state = audit.verify_version(project, version, version.id in whole_here)
        except OSError as error:
            yield Condition(job, version.id, "", "unreachable", "offsite", project.mask(str(error)))
            return
        if state == "ok" or not _is_pruned(project, version):
            yield Condition(job, version.id, address, state, "offsite")


def _state(path: Path, sha256: str, hashes: dict[int, str]) -> State:
    try:
        inode = path.stat().st_ino
        if inode not in hashes:
            hashes[inode] = content.digest(path)[0]
    except FileNotFoundError:
        return "missing"
    except OSError:
        return "changed"
    return "ok" if hashes[inode] == sha256 else "changed"
