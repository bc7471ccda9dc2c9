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
from lastgood.storage.archive import Archive, parse_name
from lastgood.storage.publish import Replacement


@contextmanager
def publish(path: str | os.PathLike[str], *, keep: int = 30, **rules: Any) -> Iterator[Path]:
    """Yield a path to write to. If the block ends well and the output is valid, it replaces `path`.

    `rules` are `min_bytes`, `min_rows`, `columns`, `contains`, `schema`, `allow_empty` and `format`, as in a
    job's `validate`. A path that ends in "/" is a folder.
    Versions are kept in `.lastgood/published/<name>/` beside `path`. Callers for one path take turns.
    """
    destination, checks = Path(path).expanduser().absolute(), Rules(**rules)
    content.make_folder(destination.parent)
    (state := destination.parent / ".lastgood").mkdir(mode=0o700, exist_ok=True)
    archive = Archive(state / "published" / destination.name)
    content.make_folder(archive.folder)
    work, replacement = archive.folder / ".work", Replacement(destination, "library")
    with (archive.folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        replacement.discard()
        content.remove(work)
        try:
            (work / "new").mkdir(parents=True)
            staged = work / "new" / destination.name
            if os.fspath(path).endswith("/") or destination.is_dir():
                staged.mkdir()
            _safeguard(destination, archive, work)
            yield staged
            databases.make_whole(staged)
            validate(staged, checks)
            _safeguard(destination, archive, work)
            replacement.prepare(archive.folder / archive.add(staged, datetime.now(UTC)).name)
            replacement.commit()
            for name in archive.names()[: -max(keep, 2)]:
                archive.remove(name, work)
        finally:
            replacement.discard()
            content.remove(work)


def _safeguard(destination: Path, archive: Archive, work: Path) -> None:
    databases.make_whole(destination)
    if destination.exists():
        sha256 = content.digest(destination)[0]
        if not any(
            parse_name(n)[1] == sha256[:12] and archive.intact(n, sha256) for n in archive.names()[-1:]
        ):
            (work / "old").mkdir(exist_ok=True)
            archive.add(content.copy(destination, work / "old" / destination.name), datetime.now(UTC))
