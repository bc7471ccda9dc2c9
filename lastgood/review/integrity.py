"""Is every archived version whole, and is the newest still at its destination?"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.runner.prune import is_leaving
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.ledger import standing, versions

State = Literal["ok", "missing", "changed", "edited", "removed"]  # the last two are a destination's


@dataclass(frozen=True)
class Finding:
    job: str
    version: int
    path: Path
    status: State


def verify(project: Project, series: Series) -> Iterator[Finding]:
    archives.adopt(project, series)
    hashes: dict[int, str] = {}  # by inode: unchanged versions are links to one file
    for version in versions.listing(project.ledger, series):
        path = archives.path(project, version)
        state = _state(path, version.sha256, hashes)
        pruned = state != "ok" and (
            is_leaving(project, version.name) or not versions.get(project.ledger, version.id)
        )
        if not pruned:
            yield Finding(str(series), version.id, path, state)
    if stands := standing.newest(project.ledger, series):
        sha256 = project.destination(stands.output).sha256()
        if sha256 != stands.sha256:
            path = project.config.path(stands.output)
            yield Finding(str(series), stands.version, path, "edited" if sha256 else "removed")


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
