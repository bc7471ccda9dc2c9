"""Where the copy is kept: whole files, by key. A fault is an OSError, and a missing key FileNotFoundError."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from lastgood.config.config import Config
from lastgood.errors import UsageError
from lastgood.storage import addresses, content
from lastgood.storage.ledger.copies import Mirror
from lastgood.storage.s3 import Access, Bucket, Unsupported

_UNFINISHED = ".unfinished"
_BLOCK = 1 << 20


class Store(Protocol):
    def address(self, key: str = "") -> str: ...

    def exists(self) -> bool:
        """False for a folder that is not there. A bucket that is not there raises as it is used."""

    def is_apart(self, state: Path) -> bool:
        """Whether it is on another disk than the state folder."""

    def folders(self) -> list[str]:
        """The names at its top."""

    def sizes(self, folder: str) -> dict[str, int]:
        """Of every key below a folder."""

    def blocks(self, key: str) -> Iterator[bytes]: ...

    def put(self, key: str, source: Path) -> None:
        """Whole and durable, or not at all."""

    def copy(self, key: str, new_key: str) -> None: ...

    def delete(self, key: str) -> None: ...

    def drop_unfinished(self, folder: str) -> None:
        """Delete what a killed put() left behind."""


def of(config: Config) -> Store:
    settings = config.offsite
    if settings is None:
        raise UsageError(config.unusable.get("offsite") or f"{config.file} has no [offsite].")
    if not addresses.is_s3(settings.url):
        return FolderStore(config.path(settings.url))
    bucket, prefix = addresses.split(settings.url.removesuffix("/") + "/")
    return BucketStore(Bucket(bucket, Access.of(config.env, settings.endpoint, settings.profile)), prefix)


def require_mounted(store: Store, mirror: Mirror, state: Path) -> None:
    """Raise if the store's disk is not mounted, or the copy would be made anew below its mount point."""
    if not mirror.head or mirror.url != store.address():
        return
    on_mount_point = mirror.apart and not store.is_apart(state) and mirror.folder not in store.folders()
    if on_mount_point or not store.exists():
        raise OSError(
            f"the copy at {mirror.url} is not there. Mount its disk; on a new one, make that folder"
        )


def download(store: Store, key: str, target: Path) -> Path:
    with target.open("wb") as file:
        file.writelines(store.blocks(key))
    return target


class BucketStore(Struct, frozen=True):
    bucket: Bucket
    prefix: str  # empty, or ends with /

    def address(self, key: str = "") -> str:
        return f"s3://{self.bucket.name}/{self.prefix}{key}".removesuffix("/")

    def exists(self) -> bool:
        return True

    def is_apart(self, state: Path) -> bool:
        return True

    def folders(self) -> list[str]:
        return [name[len(self.prefix) : -1] for name in self.bucket.folders(self.prefix)]

    def sizes(self, folder: str) -> dict[str, int]:
        found = self.bucket.sizes(f"{self.prefix}{folder}/")
        return {key.removeprefix(self.prefix): size for key, size in found.items()}

    def blocks(self, key: str) -> Iterator[bytes]:
        return self.bucket.blocks(self.prefix + key)

    def put(self, key: str, source: Path) -> None:
        self.bucket.put(self.prefix + key, source)

    def copy(self, key: str, new_key: str) -> None:
        self.bucket.copy(self.prefix + key, self.prefix + new_key)

    def delete(self, key: str) -> None:
        self.bucket.delete(self.prefix + key)

    def drop_unfinished(self, folder: str) -> None:
        with suppress(PermissionError, Unsupported):
            for key, upload_id in self.bucket.unfinished(f"{self.prefix}{folder}/"):
                self.bucket.abort(key, upload_id)


class FolderStore(Struct, frozen=True):
    root: Path

    def address(self, key: str = "") -> str:
        return str(self.root / key)

    def exists(self) -> bool:
        return self.root.is_dir()

    def is_apart(self, state: Path) -> bool:
        nearest = next(path for path in (self.root, *self.root.parents) if path.exists())
        return nearest.stat().st_dev != state.stat().st_dev

    def folders(self) -> list[str]:
        return [path.name for path in self.root.iterdir() if path.is_dir()] if self.exists() else []

    def sizes(self, folder: str) -> dict[str, int]:
        top = self.root / folder
        files = content.files(top) if top.is_dir() else ()
        return {str(path.relative_to(self.root)): path.stat().st_size for path in files}

    def blocks(self, key: str) -> Iterator[bytes]:
        self._require_root()
        with (self.root / key).open("rb") as file:
            while block := file.read(_BLOCK):
                yield block

    def put(self, key: str, source: Path) -> None:
        target, top = self.root / key, self.root / key.partition("/")[0]
        content.make_folder(self.root)
        if not top.is_dir():
            top.mkdir(mode=0o700)  # as private as the state folder
            content.sync(self.root)
        content.make_folder(target.parent)
        unfinished = top / f"{os.urandom(8).hex()}{_UNFINISHED}"
        try:
            shutil.copyfile(source, unfinished)
            content.sync(unfinished)
            unfinished.rename(target)
        finally:
            content.remove(unfinished)
        content.sync(target.parent)

    def copy(self, key: str, new_key: str) -> None:
        self.put(new_key, self.root / key)

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)
        for parent in Path(key).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (self.root / parent).rmdir()

    def drop_unfinished(self, folder: str) -> None:
        for path in (self.root / folder).glob(f"*{_UNFINISHED}"):
            path.unlink()

    def _require_root(self) -> None:
        """A disk that is away must not look like a copy that was deleted."""
        if not self.exists():
            raise OSError(f"{self.root} is not there. Is its disk mounted?")
