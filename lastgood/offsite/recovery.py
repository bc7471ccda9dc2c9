"""Rebuild an empty state folder from the store. It only reads there."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec import Struct

from lastgood.errors import Refused
from lastgood.offsite import layout, packing, progress, sealing, stores
from lastgood.offsite.fetch import place
from lastgood.offsite.layout import Found
from lastgood.offsite.sealing import Unreadable
from lastgood.series import Series, named
from lastgood.storage import content, lease
from lastgood.storage.archive import is_name
from lastgood.storage.journal import Journal
from lastgood.storage.ledger import copies, runs, snapshot, versions
from lastgood.storage.ledger.connection import Ledger, Transaction
from lastgood.units import count

if TYPE_CHECKING:
    from lastgood.runner.project import Project


class Recovered(Struct, frozen=True):
    source: str
    copied_at: datetime
    warnings: list[str]


def recover(
    project: "Project", identity: Path | None, folder: str | None, load: Callable[[Path], object]
) -> Recovered:
    """`load` copies an SQLite ledger into the project's database server."""
    store = stores.of(project.config)
    if identity:
        sealing.identities(identity)
    _require_unused(project)
    own = copies.mirror(project.ledger).folder if runs.last_id(project.ledger) else None
    found = _choose(project, store, folder or own)
    with project.lease() as taken:
        reader = _Reader(store, found, str(identity) if identity else None, taken.folder())
        head, bundle = reader.newest_sound_ledger()
        _put_journals(project, bundle)
        if runs.last_id(project.ledger):
            reader.warnings.append("The database still has the history, and was left as it is.")
            project.ledger.transact(lambda db: _note_recovered(db, reader.identity))
        else:
            _put_ledger(project, bundle, reader, load)
        reader.bring_strays(project)
    return Recovered(store.address(found.folder), layout.time_of(head), reader.warnings)


def series_in_archive(project: "Project") -> list[Series]:
    return [named(unquote(folder.name)) for folder in project.config.state.glob("archive/[!.]*")]


def _require_unused(project: "Project") -> None:
    """Refuse a state folder that has a history.

    The empty ledger that `status` leaves is none, nor is a ledger on a server that outlived the folder.
    """
    state = project.config.state
    if project.daemons() or any(lease.alive(project.work, token) for token in lease.tokens(project.work)):
        raise Refused(f"The state folder {state} is in use: lastgood is running there. Nothing was changed.")
    if any(state.glob("archive/[!.]*/*")) or (project.ledger.file and runs.last_id(project.ledger)):
        raise Refused(
            f"The state folder {state} is in use: it has a history of its own. Nothing was changed. "
            "To recover all the same, move it aside first."
        )


def _choose(project: "Project", store: stores.Store, folder: str | None) -> Found:
    found = layout.survey(store)
    if not found:
        raise Refused(f"There is no copy at {store.address()}. Check the url in [offsite].")
    fitting = layout.candidates(found, project.config.jobs)
    if folder:
        fitting = [copy for copy in found if copy.folder == folder]
    if len(fitting) == 1:
        return fitting[0]
    what = "several histories of these jobs" if fitting else f"no copy of {folder or 'these jobs'}"
    lines = [f"{store.address()} holds {what}. Choose one: lastgood recover --from NAME"]
    for copy in fitting or found:
        label, written = copy.label, f"{layout.time_of(copy.heads[0]):%Y-%m-%d %H:%M} UTC"
        lines.append(
            f"  {copy.folder}  {count(label.runs, 'run')} until {written}, {label.host}:{label.project}"
        )
    raise Refused("\n".join(lines))


def _put_journals(project: "Project", bundle: Path) -> None:
    for journal in bundle.glob("journals/*.jsonl"):
        target = project.archive(named(unquote(journal.stem))).journal
        content.make_folder(target.parent)
        shutil.copyfile(journal, target)
        content.sync_all(target)


def _put_ledger(project: "Project", bundle: Path, reader: "_Reader", load: Callable[[Path], object]) -> None:
    file, ledger, found = bundle / "ledger.db", Ledger(bundle), reader.found
    with ledger.write() as db:
        _note_recovered(db, reader.identity)
        # An empty writer makes the next pass start a new folder, as the first machine may still be running.
        copies.change(db, writer="", head=found.heads[0], head_sha256="", next_head="", fault=None)
    ledger.close()
    if target := project.ledger.file:
        project.ledger.close()
        beside = shutil.copyfile(file, target.with_name(f".{target.name}.recovered"))
        beside.chmod(0o600)
        content.sync(beside)
        beside.replace(target)
        content.sync(target.parent)
    else:
        load(file)
    mark = progress.mark(project)  # nothing is copied until something happens, so a drill leaves no trace
    project.ledger.transact(lambda db: copies.change(db, mark=mark, copied_at=project.now()))


def _note_recovered(db: Transaction, identity: str | None) -> None:
    copies.change(db, recovered=versions.last_id(db), identity=identity)


class _Reader:
    def __init__(self, store: stores.Store, found: Found, identity: str | None, scratch: Path) -> None:
        self._store, self.found, self.identity, self._scratch = store, found, identity, scratch
        self._keys = layout.Keys(found.folder, sealed=found.heads[0].endswith(layout.SEALED))
        self.warnings: list[str] = []

    def newest_sound_ledger(self) -> tuple[str, Path]:
        """Its key, and the folder that it was unpacked to."""
        for head in self.found.heads:
            try:
                bundle = packing.unpack(self._read(head), self._fresh("bundle"))
                if not (bundle / "ledger.db").is_file() or not snapshot.is_sound(bundle / "ledger.db"):
                    raise Unreadable("it is damaged")
            except (Unreadable, FileNotFoundError) as error:
                self.warnings.append(f"{self._store.address(head)} was passed over: {error}.")
            else:
                return head, bundle
        raise Refused(f"No copy of the ledger can be read, so nothing was recovered. {self.warnings[0]}")

    def bring_strays(self, project: "Project") -> None:
        """Download the versions that were sent after the last ledger, with their lines of the journal."""
        known = {copies.name_of(one) for one in copies.all_versions(project.ledger)}
        known.update(copies.pruned(project.ledger))
        top = f"{self.found.folder}/archive"
        for key in sorted(self._store.sizes(top)):
            plain = key.removesuffix(layout.SEALED) if self._keys.sealed else key
            name = plain.removeprefix(f"{top}/").removesuffix(layout.PACKED)
            if name in known or name.count("/") != 1 or name.startswith(".") or not is_name(Path(name).name):
                continue
            try:
                self._bring(project, key, name, is_folder=plain.endswith(layout.PACKED))
            except (OSError, Unreadable) as error:
                self.warnings.append(f"{self._store.address(key)} was left there: {error}.")

    def _bring(self, project: "Project", key: str, name: str, is_folder: bool) -> None:
        series, _, own_name = name.partition("/")
        archive = project.archive(named(unquote(series)))
        with suppress(FileNotFoundError, Unreadable):
            known = Journal(archive.journal).entries()
            for entry in Journal(self._read(self._keys.about(name))).entries():
                if entry not in known:
                    Journal(archive.journal).add(entry)
        made = self._read(key)
        place(archive, own_name, packing.unpack(made, self._fresh("folder")) if is_folder else made)

    def _read(self, key: str) -> Path:
        file = stores.download(self._store, key, self._fresh("object"))
        return sealing.unseal(file, self.identity) if self._keys.sealed else file

    def _fresh(self, name: str) -> Path:
        content.remove(self._scratch / name)
        return self._scratch / name
