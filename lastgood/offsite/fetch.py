"""Bring a version back from the store into the archive."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lastgood.offsite import packing, sealing, stores
from lastgood.offsite.sealing import Unreadable
from lastgood.storage import content
from lastgood.storage.archive import Archive, parse_name
from lastgood.storage.ledger import copies
from lastgood.storage.ledger.rows import Version

if TYPE_CHECKING:
    from lastgood.runner.project import Project


def fetch(project: "Project", version: Version) -> None:
    """A copy that is missing or damaged is only logged. An outage raises, since a later try may succeed."""
    copy, identity = copies.of(project.ledger, version), copies.mirror(project.ledger).identity
    if copy is None:
        return
    store, archive = stores.of(project.config), project.archive(version.series)
    with project.lease() as lease:

        def read(key: str, folder: str) -> Path:
            file = stores.download(store, key, lease.folder(folder) / "object")
            return sealing.unseal(file, identity) if copy.recipients else file

        try:
            made = read(copy.key, "version")
            if copy.is_folder:
                made = packing.unpack(made, made.with_name("folder"))
            if content.digest(made)[0] != version.sha256:
                raise Unreadable("it has been changed")
        except (FileNotFoundError, Unreadable) as error:
            text = f"{store.address(copy.key)} cannot be used: {error}"
            project.log("offsite_damaged", "warning", version=version.id, message=text)
            return
        if copy.results:
            with suppress(FileNotFoundError, Unreadable):
                archive.keep_results(version.name, read(copy.results, "results"))
        made.chmod(copy.mode)
        if (archive.folder / version.name).exists() and not archive.intact(version.name, version.sha256):
            archive.remove(version.name, lease.folder("damaged"))
        place(archive, version.name, made)
    project.log("fetched", job=str(version.series), version=version.id, size=version.size)


def place(archive: Archive, name: str, made: Path) -> None:
    """Move a downloaded version into the archive, durably."""
    archived = parse_name(name)[0].timestamp()
    for file in content.files(made):  # a later time would be taken for an edit
        os.utime(file, (archived, archived))
    content.sync_all(made)
    content.make_folder(archive.folder)
    if not (archive.folder / name).exists():  # else another process was first
        made.rename(archive.folder / name)
    content.sync(archive.folder)
