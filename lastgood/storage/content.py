"""An output on disk, be it one file or a folder: its identity, and durable ways to copy and remove it."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lastgood.resilience.errors.verdict import Fatal

SMALL = 1 << 20  # up to this many bytes, reading an output costs too little to trust its signature instead


def walk(folder: Path) -> Iterator[Path]:
    """Everything below a folder, in a fixed order, parents first. Links are not followed."""
    for path in sorted(folder.iterdir()):
        yield path
        if is_folder(path):
            yield from walk(path)


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def signature(path: Path) -> str | None:
    """Changes whenever the content may have, and reads none of it. None if nothing is there."""
    try:
        info = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISDIR(info.st_mode):
        return _stamp(info)
    listing = [(str(item.relative_to(path)), _stamp(item.lstat())) for item in walk(path)]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _stamp(info: os.stat_result) -> str:
    return f"{info.st_ino}:{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


def digest(path: Path) -> tuple[str, int]:
    """SHA-256 and size. A folder's covers its names, its links and each file's content."""
    if not path.is_dir():
        with _regular(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell()
    whole, size = hashlib.sha256(), 0
    for item in walk(path):
        if item.is_symlink():
            what = f"-> {item.readlink()}"
        elif item.is_dir():
            what = "folder"
        else:
            what, length = digest(item)
            size += length
        whole.update(os.fsencode(f"{item.relative_to(path)}\0{what}\0"))
    return whole.hexdigest(), size


def _regular(path: Path) -> Path:
    if not stat.S_ISREG(path.stat().st_mode):
        raise Fatal(f"{path} is a pipe, a socket or a device, which cannot be archived.", reason="config")
    return path


def copy(source: Path, target: Path) -> Path:
    """Copy a file or a folder, with its modes. The target's parent must exist."""
    if not source.is_dir():
        shutil.copy(_regular(source), target)
        return target
    # Not copytree: that would make the target anew if a takeover removed it half way.
    target.mkdir()
    for item in walk(source):
        place = target / item.relative_to(source)
        if is_folder(item):
            place.mkdir()
            place.chmod(item.stat().st_mode | stat.S_IRWXU)
        else:
            shutil.copy2(item if item.is_symlink() else _regular(item), place, follow_symlinks=False)
    target.chmod(source.stat().st_mode | stat.S_IRWXU)
    return target


def unshare(output: Path) -> None:
    """A job may have linked its output, or a file in it, to something that lives on and changes later."""
    if output.is_symlink() and output.exists():
        _take_copy(output)
    for path in files(output):
        if path.stat().st_nlink > 1:
            _take_copy(path)


def _take_copy(link: Path) -> None:
    own = copy(link, link.with_name(f".{os.urandom(8).hex()}"))
    link.unlink()
    own.rename(link)


def files(output: Path) -> Iterator[Path]:
    """The file itself, or the regular files in a folder."""
    if not output.is_dir():
        return iter([output])
    return (path for path in walk(output) if path.is_file() and not path.is_symlink())


def copy_modes(model: Path, output: Path) -> None:
    """Give each file and folder of `output` the permissions of its namesake in `model`."""
    for path in (output, *(walk(output) if output.is_dir() else ())):
        twin = model / path.relative_to(output)
        if path.is_symlink() or not twin.exists() or twin.is_dir() != path.is_dir():
            continue
        mode = stat.S_IMODE(twin.stat().st_mode) | (stat.S_IRWXU if path.is_dir() else stat.S_IRUSR)
        if mode != stat.S_IMODE(path.stat().st_mode):
            path.chmod(mode)


def sync(path: Path) -> None:
    """Flush one file, or one folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL or not path.is_dir():  # some network drives cannot flush a folder
            raise
    finally:
        os.close(descriptor)


def sync_all(path: Path) -> None:
    for item in walk(path) if path.is_dir() else ():
        if not item.is_symlink():
            sync(item)
    sync(path)


def make_folder(folder: Path) -> None:
    """Like mkdir -p, but the new folders outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def require_room(folder: Path) -> None:
    """Raise OSError if its disk or its quota is full. Only a write tells: root has a reserve, for one."""
    from tempfile import TemporaryFile

    try:
        with TemporaryFile(dir=folder) as trial:
            trial.write(bytes(1 << 16))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, f"{error.strerror}, so the output may be cut short") from None


def remove(path: Path) -> None:
    if not os.path.lexists(path):  # a read-only disk refuses even to remove what is not there
        return
    with suppress(FileNotFoundError):
        if not is_folder(path):
            return path.unlink()
        try:
            shutil.rmtree(path)
        except PermissionError:  # a job may have left a folder read-only
            for folder in filter(is_folder, walk(path)):
                folder.chmod(stat.S_IRWXU)
            shutil.rmtree(path)
