"""Replace a destination in one atomic step: data, fsync, rename, fsync the folder. Needs no ledger."""

import hashlib
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from lastgood.storage import content, databases


class Replacement:
    """A copy beside the destination, which is what makes a rename possible on any file system."""

    def __init__(self, destination: Path, token: str) -> None:
        self.target = Path(os.path.realpath(destination))  # a symlinked destination stays a symlink
        self._prefix = f".{hashlib.sha256(os.fsencode(self.target.name)).hexdigest()[:8]}-"
        self.temporary = self.target.with_name(f"{self._prefix}{token}.lastgood")

    def prepare(self, source: Path | None) -> None:
        """With no source, the commit takes the destination away."""
        content.make_folder(self.target.parent)
        # It is built inside a private folder, so that nobody reads it before it has its mode.
        self.temporary.mkdir(mode=0o700)
        self._removing = source is None
        if source is None:
            return
        content.copy(source, self.copy)
        for path in (self.copy, *(content.walk(self.copy) if source.is_dir() else ())):
            _inherit(self.target / path.relative_to(self.copy), path)
        content.sync_all(self.copy)

    @property
    def copy(self) -> Path:
        """The new content; after a folder's commit, the old."""
        return self.temporary / "content"

    def commit(self) -> None:
        before = None if self._removing else content.signature(self.copy)
        databases.disown_log(self.target)
        if self._removing:
            self.target.rename(self.copy)
        elif self.copy.is_dir() and self.target.exists():
            _exchange(self.copy, self.target)
        else:
            self.copy.rename(self.target)
        # The rename changes only a file's ctime. Any other change is a quick edit, not this version.
        after = content.signature(self.target)
        same = before and after and before.split(":")[:3] == after.split(":")[:3]
        self.signature = after if same else None
        content.sync(self.target.parent)

    def discard(self) -> None:
        content.remove(self.temporary)

    def discard_others(self) -> None:
        """Clear what earlier holders of the job's lock left. If one is only frozen, its rename now fails."""
        for path in list(self.target.parent.glob(f"{self._prefix}*.lastgood")):
            with suppress(FileNotFoundError):
                # Renamed first, so that it cannot publish a half-deleted folder.
                taken = path.rename(path.with_name(f"{self._prefix}{os.urandom(8).hex()}.lastgood"))
                with suppress(PermissionError):
                    content.remove(taken)


def _inherit(old: Path, new: Path) -> None:
    """Keep the owner, mode and access list of what is being replaced."""
    if not old.exists() or old.is_symlink() or new.is_symlink() or old.is_dir() != new.is_dir():
        return
    was, times = old.stat(), new.stat()
    for owner, group in ((-1, was.st_gid), (was.st_uid, -1)):
        with suppress(PermissionError):  # only root may give a file away
            os.chown(new, owner, group)
    shutil.copystat(old, new)
    os.utime(new, ns=(times.st_atime_ns, times.st_mtime_ns))


def _exchange(one: Path, other: Path) -> None:
    """Swap two folders atomically. Python has no call for it."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
    if sys.platform == "darwin":
        failed = libc.renamex_np(bytes(one), bytes(other), swap)
    else:
        failed = libc.renameat2(here, bytes(one), here, bytes(other), swap)
    if failed:
        code = ctypes.get_errno()
        raise OSError(code, f"cannot swap folders in one step ({os.strerror(code)})", str(other))
