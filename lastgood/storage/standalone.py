"""`lastgood.publish`: validate, archive and replace, with no daemon, ledger or configuration."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lastgood.resilience.checks.validate import Rules, validate
from lastgood.storage import content, databases
from lastgood.storage.archive import Archive
from lastgood.storage.destinations.local import Local
from lastgood.storage.lease import Lease
from lastgood.storage.safeguard import Safeguard


@contextmanager
def publish(path: str | os.PathLike[str], *, keep: int = 30, **rules: Any) -> Iterator[Path]:
    """Yield a path to write to. If the block ends well and the output is valid, it replaces `path`.

    `rules` are `min_bytes`, `min_rows`, `columns`, `contains`, `schema`, `allow_empty` and `format`, as in a
    job's `validate`. A path that ends in "/" is a folder.
    Versions are kept in `.lastgood/published/<name>/` beside `path`. Callers for one path take turns.
    """
    checks = Rules(**rules)
    place = Path(path).expanduser().absolute()
    destination = Local(place, is_folder=os.fspath(path).endswith("/") or place.is_dir())
    archive = _archive_beside(place)
    with _turn(archive) as lease:
        destination.fence()
        target = Safeguard(destination, archive, lease, _now)
        target.safeguard()
        staged = lease.folder("new") / place.name
        if destination.is_folder:
            staged.mkdir()
        yield staged
        databases.make_whole(staged)
        validate(staged, checks)
        target.safeguard()
        version = archive.folder / archive.add(staged, _now()).name
        while not target.replace(version):
            target.safeguard()
        for name in archive.names()[: -max(keep, 2)]:
            archive.remove(name, lease.folder())


def _now() -> datetime:
    return datetime.now(UTC)


def _archive_beside(place: Path) -> Archive:
    content.make_folder(place.parent)
    state = place.parent / ".lastgood"
    state.mkdir(mode=0o700, exist_ok=True)
    archive = Archive(state / "published" / place.name)
    content.make_folder(archive.folder)
    return archive


@contextmanager
def _turn(archive: Archive) -> Iterator[Lease]:
    work = archive.folder / ".work"
    with (archive.folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        content.remove(work)  # what a caller left when it was killed
        try:
            with Lease(work) as lease:
                yield lease
        finally:
            content.remove(work)
