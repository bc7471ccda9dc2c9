"""The state folder belongs to one project, and is private."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_MARK = "project"
_FOLDERS = ("archive", "logs", "rejected", "trials", "work")
_FILES = ("ledger.db", "ledger.db-journal")


def make_private(state: Path) -> None:
    """A folder that was there already may be open to all, and may be used for more: close only what is ours.

    One that its group may write to is meant to be shared with that group.
    """
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = stat.S_IMODE(state.stat().st_mode)
    closed = stat.S_IRWXO if mode & stat.S_IWGRP else stat.S_IRWXO | stat.S_IRWXG
    if not mode & closed:
        return
    for name in (*_FOLDERS, *_FILES):
        path = state / name
        with suppress(OSError):  # another user's, or a disk that is read-only: the first write says so
            if name in _FOLDERS:
                path.mkdir(exist_ok=True)
            elif not path.exists():
                path.touch()
            if (own := stat.S_IMODE(path.stat().st_mode)) & closed:
                path.chmod(own & ~closed)


def owner(state: Path) -> Path | None:
    """The configuration file that last used this state folder."""
    try:
        return Path(os.path.normpath(state.resolve() / os.fsdecode((state / _MARK).read_bytes())))
    except FileNotFoundError:
        return None


def set_owner(state: Path, file: Path) -> None:
    """Relative, so that a project can be moved or copied with its state folder."""
    with suppress(OSError):  # on a full disk, `status` must still answer
        (state / _MARK).write_bytes(os.fsencode(os.path.relpath(file, state.resolve())))
