"""Look into the archive: is every version whole, and how do two of them differ?"""

import gzip
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lastgood.errors import Refused
from lastgood.runner import versions
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.storage import content
from lastgood.storage.ledger.connection import Record
from lastgood.units import show_size

MAX_DIFF = 200_000_000  # bytes of one file; above it, only sizes are compared


@dataclass(frozen=True)
class Finding:
    job: str
    version: int
    path: Path
    status: str  # ok, missing or changed; for a destination, also edited


def verify(project: Project, job: str) -> Iterator[Finding]:
    """Read every version against its hash, and then the newest destination."""
    recover(project)
    versions.adopt(project, job)
    hashes: dict[int, str] = {}  # by inode: unchanged versions are links to one file
    for version in versions.listing(project, job):
        path = versions.path(project, version)
        try:
            inode = path.stat().st_ino
            sha256 = hashes[inode] = hashes.get(inode) or content.digest(path)[0]
            status = "ok" if sha256 == version.sha256 else "changed"
        except OSError as error:
            status = "missing" if isinstance(error, FileNotFoundError) else "changed"
        pruning = status != "ok" and any(project.work.glob(f"*/pruned/{path.name[:33]}*"))
        if status == "ok" or (not pruning and versions.get(project, version.id)):  # else it has just gone
            yield Finding(job, version.id, path, status)
    if standing := versions.newest_standing(project, job):
        path = project.config.path(standing.output)
        if not path.exists() or content.digest(path)[0] != standing.sha256:
            yield Finding(job, standing.version, path, "edited" if path.exists() else "removed")


def pair(project: Project, job: str, old: int | None = None, new: int | None = None) -> tuple[Record, Record]:
    """By default the newest version that is good or awaits a decision, and the good one before it."""
    from lastgood.runner import decisions

    listed = versions.listing(project, job)
    waiting = {decision.version for decision in decisions.waiting(project)}
    regular = [one for one in listed if (one.accepted and one.origin != "backfill") or one.id in waiting]
    made = next((one for one in regular if one.origin != "found"), None)  # an edit may be why it is held
    latest = made if made and made.id in waiting else next(iter(regular), None)
    newer = versions.named(project, job, new) if new else latest
    good = [one for one in regular if newer and one.accepted and one.id != newer.id]
    if newer and newer.id in waiting:  # what approval would replace
        good.sort(key=lambda one: not (one.published and one.output == newer.output))
    else:
        good = [one for one in good if newer and one.name < newer.name]
    older = versions.named(project, job, old) if old else next(iter(good), None)
    if not older or not newer:
        raise Refused(f"{job} has no two versions to compare yet.")
    return older, newer


def diff(project: Project, old: Record, new: Record, limit: int | None = None) -> Iterator[str]:
    """A unified diff, a line at a time."""
    paths = [versions.path(project, version) for version in (old, new)]
    if missing := [path for path in paths if not path.exists()]:
        raise Refused(f"{missing[0]} is missing from the archive.")
    labels = [f"version {version.id}" for version in (old, new)]
    if not all(path.is_dir() for path in paths):
        return islice(_files(paths, labels, project.work), limit)
    names = sorted(
        {
            item.relative_to(path)
            for path in paths
            for item in content.walk(path)
            if not content.is_folder(item)
        }
    )
    each = (
        _files([path / name for path in paths], [f"{label}/{name}" for label in labels], project.work)
        for name in names
    )
    return islice((line for lines in each for line in lines), limit)


def _files(paths: list[Path], labels: list[str], work: Path) -> Iterator[str]:
    from lastgood.storage.lease import Lease

    if all(path.exists() for path in paths) and paths[0].samefile(paths[1]):
        return
    with Lease(work) as lease:
        lease.scratch.mkdir()
        plain = [_plain(path, lease.scratch / str(side)) for side, path in enumerate(paths)]
        if max(path.stat().st_size for path in plain) > MAX_DIFF:
            sizes = " and ".join(show_size(path.stat().st_size) for path in paths if path.exists())
            yield f"{labels[0]} and {labels[1]} are too large to compare by line: {sizes}"
            return
        # The system's diff: difflib takes minutes on a large table.
        command = ["diff", "-u", "--label", labels[0], "--label", labels[1], *map(str, plain)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
            yield from (line.rstrip("\n") for line in process.stdout or ())


def _plain(path: Path, scratch: Path) -> Path:
    """What to compare for a path: its text unpacked, where a link leads, or nothing if it is not there."""
    if path.is_symlink() or not path.is_file():
        scratch.write_text(f"-> {path.readlink()}\n" if path.is_symlink() else "")
        return scratch
    if path.suffix != ".gz":
        return path
    try:
        with gzip.open(path) as packed, scratch.open("wb") as plain:
            while plain.tell() <= MAX_DIFF and (chunk := packed.read(1 << 20)):
                plain.write(chunk)
    except (OSError, EOFError):  # a broken file that was found at the destination
        return path
    return scratch
