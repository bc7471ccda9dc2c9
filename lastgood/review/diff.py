"""How two versions differ."""

import gzip
import subprocess
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from lastgood.errors import Refused
from lastgood.runner import archives, holds
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.ledger import versions
from lastgood.storage.ledger.rows import ListedVersion, Version
from lastgood.units import show_size

MAX_DIFF = 200_000_000  # bytes of one file; above it, only sizes are compared


def pair(
    project: Project, series: Series, old: int | None = None, new: int | None = None
) -> tuple[Version, Version]:
    """By default the newest version that is good or awaits a decision, and the good one before it."""
    waiting = {decision.version for decision in holds.waiting(project)}
    listed = versions.listing(project.ledger, series)
    regular = [one for one in listed if (one.accepted and one.origin != "backfill") or one.id in waiting]
    newer = archives.named(project, series, new) if new else _newest(regular, waiting)
    older: Version | None = archives.named(project, series, old) if old else None
    if newer and not older:
        older = _before(regular, newer, held=newer.id in waiting)
    if not older or not newer:
        raise Refused(f"{series} has no two versions to compare yet.")
    return older, newer


def _newest(regular: Sequence[ListedVersion], waiting: set[int | None]) -> Version | None:
    made = next((one for one in regular if one.origin != "found"), None)
    if made and made.id in waiting:  # an edit may be why it is held, and is newer
        return made
    return next(iter(regular), None)


def _before(regular: Sequence[ListedVersion], newer: Version, held: bool) -> Version | None:
    good = [one for one in regular if one.accepted and one.id != newer.id]
    if held:  # what approval would replace
        good.sort(key=lambda one: not (one.published and one.output == newer.output))
        return next(iter(good), None)
    return next((one for one in good if one.name < newer.name), None)


def diff(project: Project, old: Version, new: Version, limit: int | None = None) -> Iterator[str]:
    """A unified diff, a line at a time."""
    paths = [archives.path(project, version) for version in (old, new)]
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
