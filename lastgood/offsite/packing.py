"""A folder as one tar file."""

import gzip
import shutil
import stat
import tarfile
import zlib
from pathlib import Path

from lastgood.offsite.sealing import Unreadable


def pack(folder: Path, target: Path, compress: bool = False) -> Path:
    with (
        gzip.open(target, "wb", compresslevel=1) if compress else target.open("wb") as file,
        tarfile.open(fileobj=file, mode="w") as archive,
    ):
        archive.add(folder, ".")
    return target


def unpack(source: Path, folder: Path) -> Path:
    """Not extractall(): before Python 3.11.4, that writes wherever a member's name leads."""
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                _extract(archive, member, folder)
            while archive.fileobj and archive.fileobj.read(1 << 20):  # gzip's checksum is at the very end
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise Unreadable("it is damaged") from None
    return folder


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    path = folder / member.name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise Unreadable(f"it holds {member.name!r}, which lies outside it")
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.isdir():
        path.mkdir()
        path.chmod(member.mode | stat.S_IRWXU)
    elif data := archive.extractfile(member):
        with path.open("xb") as file:
            shutil.copyfileobj(data, file)
        path.chmod(member.mode & 0o777)
