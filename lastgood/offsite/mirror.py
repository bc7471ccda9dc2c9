"""One pass that brings the store up to date: versions, then the ledger that names them, then deletions.

It can be cut short anywhere, and the next pass carries on. The caller holds the lock.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import structs

from lastgood.config.keep import Tiers, retained
from lastgood.errors import Refused
from lastgood.offsite import layout, packing, progress, sealing, stores
from lastgood.offsite.fetch import fetch
from lastgood.storage import content
from lastgood.storage.journal import Journal, Started
from lastgood.storage.lease import Lease
from lastgood.storage.ledger import copies, runs, snapshot, standing
from lastgood.storage.ledger.copies import Copy
from lastgood.storage.ledger.rows import Version

if TYPE_CHECKING:
    from lastgood.runner.project import Project

_LEDGERS = Tiers(last=3, daily=7)


class Pass:
    def __init__(self, project: "Project", lease: Lease) -> None:
        self._project, self._ledger, self._lease = project, project.ledger, lease
        self._store = stores.of(project.config)
        assert project.config.offsite
        self._recipients = tuple(sorted(project.config.offsite.encrypt_to))
        self._mirror = copies.mirror(self._ledger)
        self._there: dict[str, int] = {}  # the size of each key in its folder of the store

    @property
    def _keys(self) -> layout.Keys:
        return layout.Keys(self._mirror.folder, sealed=bool(self._recipients))

    def run(self) -> None:
        project = self._project
        mark, begun = progress.mark(project), project.now()
        self._take_folder()
        # Listed before sending, so that no version is deleted there until the one that replaced it is sent.
        pruned = copies.pruned(self._ledger)
        lost = self._send_versions()
        self._send_ledger()
        self._look_again()
        self._delete_versions(pruned)
        self._delete_old_ledgers()
        for version in lost:
            stands = standing.newest(self._ledger, version.series)
            if stands and stands.version == version.id:
                raise Refused(
                    f"version {version.id} of {version.series} is missing or damaged in the archive"
                )
        self._change(mark=mark, copied_at=begun)

    def _take_folder(self) -> None:
        """Go on in the last pass's folder, or start a new one if another writer may be using that."""
        config, store, mirror = self._project.config, self._store, self._mirror
        stores.require_mounted(store, mirror, config.state)
        apart = store.is_apart(config.state)
        self._there = store.sizes(mirror.folder) if mirror.folder else {}
        if mirror.writer != progress.writer(config) or self._has_rival():
            self._start_folder()
        elif mirror.next_head in self._there:  # The last pass sent its ledger, and was then cut short.
            self._change(head=mirror.next_head, head_sha256="", next_head="")
        if (self._mirror.url, self._mirror.apart) != (store.address(), apart):
            self._change(url=store.address(), apart=apart)
        store.drop_unfinished(self._mirror.folder)

    def _has_rival(self) -> bool:
        """Whether the folder holds a newer ledger that was not sent from here.

        That happens if the state folder was cloned, or restored from a backup.
        """
        own = (self._mirror.head, self._mirror.next_head)
        heads = [head for head in layout.heads_among(self._there) if head not in own]
        return bool(heads) and layout.number_of(heads[0]) >= layout.number_of(self._mirror.head)

    def _start_folder(self) -> None:
        project, mirror = self._project, self._mirror
        if not mirror.folder:
            self._warn_of_other_history()
        known = [head for head in (mirror.head, mirror.next_head) if head]
        self._change(
            folder=layout.new_folder(project.now()),
            writer=progress.writer(project.config),
            head="",
            next_head="",
            continues=(*mirror.continues, *known),
        )
        self._there = {}

    def _warn_of_other_history(self) -> None:
        if others := layout.candidates(layout.survey(self._store), self._project.config.jobs):
            text = (
                f"{self._store.address(others[0].folder)} holds another history of these jobs, and is left "
                "alone. To go on from it instead, move the state folder aside and run: lastgood recover"
            )
            self._project.log("offsite_other_history", "warning", message=text)

    def _send_versions(self) -> list[Version]:
        """Send what the store lacks, newest first. Returns the versions of which no whole copy was found."""
        known, lost = copies.every(self._ledger), []
        for version in copies.all_versions(self._ledger):
            copy = known.get(copies.name_of(version))
            if copy and self._there.get(copy.key) == copy.size:
                continue
            if sent := self._send(version) or self._bring_over(version, copy):
                self._record(version, sent)
            else:
                lost.append(version)
            content.remove(self._lease.scratch)
        return lost

    def _record(self, version: Version, copy: Copy) -> None:
        self._ledger.transact(lambda db: copies.put(db, version, copy))

    def _send(self, version: Version) -> Copy | None:
        """Send a version from the archive. Returns None if it is missing or damaged there."""
        archive, name = self._project.archive(version.series), copies.name_of(version)
        path, scratch, results = archive.folder / version.name, self._lease.folder(), None
        try:
            if not archive.intact(version.name, version.sha256):
                return None
            is_folder, mode = path.is_dir(), stat.S_IMODE(path.stat().st_mode)
            self._send_about(version)
            if archive.results(version.name).exists():
                results = self._keys.results(name)
                self._put(results, archive.results(version.name))
            key = self._keys.version(name, is_folder)
            sent = self._put(key, packing.pack(path, scratch / "packed") if is_folder else path)
        except FileNotFoundError:
            if path.exists():
                raise
            return None  # it was pruned meanwhile
        sha256, size = (version.sha256, version.size) if sent == path else content.digest(sent)
        return Copy(key, size, sha256, mode, is_folder, self._recipients, results)

    def _bring_over(self, version: Version, copy: Copy | None) -> Copy | None:
        """After a recovery, copy a version from the old folder of the store, so that the new one is whole."""
        if copy is None or copy.key.startswith(f"{self._mirror.folder}/"):
            return None
        if copy.recipients != self._recipients:
            fetch(self._project, version)
            return self._send(version)
        name = copies.name_of(version)
        moved = structs.replace(copy, key=self._keys.version(name, copy.is_folder), results=None)
        try:
            self._store.copy(copy.key, moved.key)
        except FileNotFoundError:
            return None
        self._send_about(version)
        if copy.results:
            with suppress(FileNotFoundError):
                self._store.copy(copy.results, self._keys.results(name))
                return structs.replace(moved, results=self._keys.results(name))
        return moved

    def _send_about(self, version: Version) -> None:
        entries = Journal(self._project.archive(version.series).journal).entries()
        own = [entry for entry in entries if not isinstance(entry, Started) and entry.version == version.name]
        about = self._lease.folder() / "about"
        about.write_bytes(msgspec.json.Encoder().encode_lines(own))
        self._put(self._keys.about(copies.name_of(version)), about)

    def _send_ledger(self) -> None:
        config, scratch = self._project.config, self._lease.folder()
        head = self._keys.head_after(self._mirror.head, self._project.now())
        self._change(next_head=head)
        bundle = self._lease.folder("bundle")
        snapshot.take(self._ledger, bundle)
        (bundle / "ledger.db-journal").unlink(missing_ok=True)
        (bundle / "journals").mkdir()
        for journal in config.state.glob("archive/.about/*.jsonl"):
            shutil.copyfile(journal, bundle / "journals" / journal.name)
        label = layout.Label(
            host=os.uname().nodename,
            project=str(config.file),
            jobs=tuple(config.jobs),
            runs=runs.last_id(self._ledger),
            continues=self._mirror.continues,
        )
        (scratch / "label").write_bytes(msgspec.json.encode(label))
        self._store.put(layout.label_of(head), scratch / "label")
        sent = self._put(head, packing.pack(bundle, scratch / "packed", compress=True))
        self._change(head=head, head_sha256=content.digest(sent)[0], next_head="")

    def _look_again(self) -> None:
        """Nothing may be deleted from a folder that another writer has begun to use meanwhile."""
        self._there = self._store.sizes(self._mirror.folder)
        if self._has_rival():  # the next pass leaves the folder to it
            raise Refused(f"something else is writing to {self._store.address(self._mirror.folder)}")

    def _delete_versions(self, pruned: list[str]) -> None:
        kept = {copies.name_of(one) for one in copies.all_versions(self._ledger)}
        gone = [name for name in pruned if name not in kept]
        for name in gone:
            for key in self._keys.all_of(name):
                if key in self._there:
                    self._store.delete(key)
        if gone:
            self._ledger.transact(lambda db: copies.forget(db, gone))

    def _delete_old_ledgers(self) -> None:
        heads = layout.heads_among(self._there)
        dates = [layout.time_of(head).date() for head in heads]
        staying = [heads[at] for at in retained(dates, _LEDGERS)]
        if not staying:
            return
        wanted = {*staying, *map(layout.label_of, staying)}
        for key in sorted(self._there.keys() - wanted, reverse=True):  # each ledger before its label
            if key.startswith(f"{self._mirror.folder}/ledger/"):
                self._store.delete(key)

    def _put(self, key: str, source: Path) -> Path:
        """Returns the file that was sent."""
        sealed = sealing.seal(source, self._recipients, self._lease.folder())
        self._store.put(key, sealed)
        return sealed

    def _change(self, **values: Any) -> None:
        self._mirror = self._ledger.transact(lambda db: copies.change(db, **values))
