"""One job's versions: plain files or folders named `<time>-<start of SHA-256><suffix>`. Needs no ledger."""

import filecmp
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from lastgood.resilience.suffixes import meaning
from lastgood.storage import content

_NAME = re.compile(r"(\d{8}T\d{6}\.\d{3}Z)-([0-9a-f]{12})(\..*)?", re.DOTALL)
_JOURNALS = ".about"
Digests = dict[str, tuple[str, int]]  # those that are known already, by the signature of their file


@dataclass(frozen=True)
class Stored:
    name: str
    sha256: str
    size: int


def parse_name(name: str) -> tuple[datetime, str]:
    """When a version was archived, and the start of its hash."""
    return datetime.fromisoformat(name[:20]), name[21:33]


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def suffix_of(name: str) -> str:
    """That of the output which a version was made for."""
    return name[33:]


def journal_names(archives: Path) -> list[str]:
    """Of the archive folders in `archives`, those that have a journal."""
    try:
        files = os.listdir(archives / _JOURNALS)  # noqa: PTH208 (a project may have thousands)
    except FileNotFoundError:
        return []
    return [name.removesuffix(".jsonl") for name in files if name.endswith(".jsonl")]


class Archive(Struct, frozen=True):
    folder: Path

    def names(self) -> list[str]:
        """Oldest first."""
        found = self.folder.iterdir() if self.folder.is_dir() else ()
        return sorted(path.name for path in found if _NAME.fullmatch(path.name))

    def results(self, name: str) -> Path:
        """The data that a version was rendered from. Most versions have none."""
        return self.folder.parent / ".results" / self.folder.name / f"{name}.jsonl"

    @property
    def journal(self) -> Path:
        """Beside the folder, as are the results, so that the folder holds only versions."""
        return self.folder.parent / _JOURNALS / f"{self.folder.name}.jsonl"

    def add(self, source: Path, now: datetime, digests: Digests | None = None) -> Stored:
        """Move in a private file or folder from this file system. It is on the disk when this returns."""
        content.unshare(source)
        known = digests.get(content.signature(source) or "") if digests else None
        sha256, size = known or content.digest(source)
        names = self.names()
        if not names:
            self._make_folder()
        same = [name for name in names if parse_name(name)[1] == sha256[:12]]
        self._share(source, same[-1:] + (names[-3:] if source.is_dir() else []))
        if names:  # in order and distinct, whatever the clock does
            now = max(now, parse_name(names[-1])[0] + timedelta(milliseconds=1))
        time = now.astimezone(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        name = f"{time}Z-{sha256[:12]}{'' if source.is_dir() else meaning(source).suffix}"
        content.sync_all(source)
        source.rename(self.folder / name)
        content.sync(self.folder)
        return Stored(name, sha256, size)

    def _make_folder(self) -> None:
        """Whoever made it or the state folder may have died before flushing, so that is always done."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for above in self.folder.parents[:3]:
            with suppress(PermissionError):
                content.sync(above)

    def _share(self, source: Path, versions: list[str]) -> None:
        """Swap each file that one of these versions has already for a hard link to it."""
        link = source.with_name(".link")
        for path in content.files(source):
            for name in versions:
                twin = self.folder / name / path.relative_to(source)
                with suppress(OSError):  # no such file, or no hard links here: it takes its own space
                    same_mode = twin.lstat().st_mode == path.lstat().st_mode
                    if same_mode and filecmp.cmp(twin, path, shallow=False):
                        link.hardlink_to(twin)
                        link.replace(path)
                        break

    def intact(self, name: str, sha256: str) -> bool:
        path = self.folder / name
        return path.exists() and content.digest(path)[0] == sha256

    def seems_intact(self, name: str, sha256: str, size: int) -> bool:
        """As intact(), but a large version is not read if its size and times show that nobody wrote to it."""
        path = self.folder / name
        if size > content.SMALL and path.exists():
            files, archived = [file.stat() for file in content.files(path)], parse_name(name)[0].timestamp()
            is_untouched = all(file.st_mtime <= archived + 0.01 for file in files)
            if is_untouched and sum(file.st_size for file in files) == size:
                return True
        return self.intact(name, sha256)

    def remove(self, name: str, scratch: Path) -> None:
        """By way of a scratch folder, so that a crash leaves no half-deleted version."""
        self.withdraw(name, scratch)
        content.remove(scratch / name)

    def withdraw(self, name: str, scratch: Path) -> None:
        with suppress(FileNotFoundError):
            (self.folder / name).rename(scratch / name)

    def keep_results(self, name: str, source: Path) -> None:
        content.make_folder(self.results(name).parent)
        content.sync(source)
        source.rename(self.results(name))

    def drop_spare_results(self) -> None:
        """Those whose version has gone."""
        for path in self.results("").parent.glob("*.jsonl"):
            if not (self.folder / path.stem).exists():
                path.unlink(missing_ok=True)

    def take_back(self, scratch: Path) -> None:
        """Undo withdraw(), for all that is in that folder."""
        if names := Archive(scratch).names():
            for name in names:
                with suppress(FileNotFoundError):  # another process was first
                    (scratch / name).rename(self.folder / name)
            content.sync(self.folder)
