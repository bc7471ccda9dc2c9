"""A file or a folder on this host. It is replaced in one step: data, fsync, rename, fsync the folder."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from lastgood.resilience.errors.verdict import Fatal
from lastgood.storage import content, databases
from lastgood.storage.destinations import Committed, Stamp
from lastgood.storage.lease import Lease


class Local(Struct, frozen=True):
    path: Path
    is_folder: bool

    @property
    def name(self) -> str:
        return self.path.name

    def stamp(self) -> Stamp | None:
        return content.signature(self.path)

    def sha256(self) -> str | None:
        return content.digest(self.path)[0] if self.path.exists() else None

    def make_whole(self) -> None:
        databases.make_whole(self.path)

    def require_kind(self) -> None:
        if self.path.is_dir() and not self.is_folder:
            raise Fatal(f"{self.path} is a folder: end `output` with /", reason="config")
        if self.path.is_file() and self.is_folder:
            raise Fatal(f"{self.path} is a file, and `output` ends with /", reason="config")

    def copy_out(self, folder: Path) -> Path:
        content.remove(folder / self.name)
        return content.copy(self.path, folder / self.name)

    def lend_modes(self, staged: Path) -> None:
        content.copy_modes(self.path, staged)

    def is_link(self) -> bool:
        return self.path.is_symlink()

    def size(self) -> int | None:
        try:
            return int(any(self.path.iterdir())) if self.path.is_dir() else self.path.stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    def flush(self) -> None:
        if self.path.exists():
            content.sync_all(self.path)
            content.sync(self.path.resolve().parent)

    @contextmanager
    def prepare(self, source: Path | None, lease: Lease) -> Iterator["_Replacement"]:
        """A copy beside the destination, which is what makes a rename possible on any file system."""
        real = self._real()
        private = _beside(real, lease.token)  # so that nobody reads the copy before it has its mode
        lease.own(private)
        try:
            content.make_folder(real.parent)
            private.mkdir(mode=0o700)
            if source:
                _copy_as(real, source, private / "content")
            yield _Replacement(real, private / "content", removes=source is None)
        finally:
            with suppress(OSError):
                content.remove(private)

    def fence(self) -> None:
        real = self._real()
        for leftover in list(real.parent.glob(_beside(real, "*").name)):
            with suppress(FileNotFoundError):
                # Renamed first, so that its maker cannot publish a half-deleted folder.
                taken = leftover.rename(_beside(real, os.urandom(8).hex()))
                with suppress(PermissionError):
                    content.remove(taken)

    def _real(self) -> Path:
        """A destination that is a symlink stays one: it is what the link leads to that gets replaced."""
        return Path(os.path.realpath(self.path))


class _Replacement(Struct, frozen=True):
    target: Path
    copy: Path  # the new content; after a folder's swap or a removal, the old
    removes: bool

    def commit(self, expected: Stamp | None) -> Committed | None:
        databases.make_whole(self.target)
        if content.signature(self.target) != expected:
            return None
        new = content.signature(self.copy)
        databases.disown_log(self.target)
        if self.removes:
            self.target.rename(self.copy)
        elif self.copy.is_dir() and self.target.exists():
            _exchange(self.copy, self.target)
        else:
            self.copy.rename(self.target)
        stamp = content.signature(self.target)
        content.sync(self.target.parent)
        written_late = self.copy.is_dir() and content.signature(self.copy) != expected
        return Committed(stamp if _only_renamed(new, stamp) else None, self.copy if written_late else None)


def _only_renamed(before: Stamp | None, after: Stamp | None) -> bool:
    """A rename changes only a file's ctime, which ends its stamp. Any other change is a quick edit."""
    return bool(before and after and before.split(":")[:3] == after.split(":")[:3])


def _beside(target: Path, token: str) -> Path:
    owner = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]
    return target.with_name(f".{owner}-{token}.lastgood")


def _copy_as(target: Path, source: Path, copy: Path) -> None:
    content.copy(source, copy)
    _inherit(target, copy)
    if source.is_dir():
        for path in content.walk(copy):
            _inherit(target / path.relative_to(copy), path)
    content.sync_all(copy)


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
