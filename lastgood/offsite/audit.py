"""What `verify` and `check` ask of the store."""

import hashlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from lastgood.errors import Refused, UsageError
from lastgood.offsite import layout, sealing, stores
from lastgood.storage import content
from lastgood.storage.ledger import copies
from lastgood.storage.ledger.rows import Version

if TYPE_CHECKING:
    from lastgood.runner.project import Project

State = Literal["ok", "missing", "changed", "behind"]


def verify_version(project: "Project", version: Version, whole_here: bool) -> tuple[str, State]:
    """The address and the state of a version's copy. A bad one is sent again if the archive's is whole.

    An encrypted copy needs no key for this, since the ledger has the hash of what was sent.
    """
    store, copy = stores.of(project.config), copies.of(project.ledger, version)
    if copy is None:
        return store.address(), "behind"
    state = _state(store, copy.key, copy.sha256)
    if state != "ok" and whole_here:
        project.ledger.transact(lambda db: copies.distrust(db, version))
    return store.address(copy.key), state


def verify_ledger(project: "Project") -> tuple[str, State]:
    store, mirror = stores.of(project.config), copies.mirror(project.ledger)
    if not mirror.head:
        return store.address(), "behind"
    state = _state(store, mirror.head, mirror.head_sha256)
    if state != "ok":
        project.ledger.transact(lambda db: copies.change(db, mark=""))  # so that another pass is due
    return store.address(mirror.head), state


def _state(store: stores.Store, key: str, sha256: str) -> State:
    """Read an object whole, and compare it with `sha256`. If that is empty, any content will do."""
    digest = hashlib.sha256()
    try:
        for block in store.blocks(key):
            digest.update(block)
    except FileNotFoundError:
        return "missing"
    return "ok" if sha256 in ("", digest.hexdigest()) else "changed"


def preflight(project: "Project") -> Iterator[tuple[str, str, str]]:
    """Findings for `check`."""
    try:
        store = stores.of(project.config)
        _write_and_read(project, store)
        found = layout.survey(store)
    except (OSError, Refused, UsageError) as error:
        yield "fault", "offsite", str(error)
        return
    yield "ok", "offsite", f"{store.address()} can be written, read and pruned"
    if not store.is_apart(project.config.state):
        yield "warning", "offsite", f"{store.address()} is on the same disk as the state folder"
    own = copies.mirror(project.ledger).folder
    continued = {head for copy in found if copy.folder == own for head in copy.label.continues}
    rivals = layout.candidates(found, project.config.jobs)
    for copy in found:
        where = store.address(copy.folder)
        if copy.heads[0] in continued:
            yield "warning", "offsite", f"{where} is carried on here. Delete it once its machine is gone."
        elif copy.folder != own and copy in rivals:
            yield "warning", "offsite", f"{where} holds another history of these jobs, from {copy.label.host}"


def _write_and_read(project: "Project", store: stores.Store) -> None:
    assert project.config.offsite
    mirror = copies.mirror(project.ledger)
    stores.require_mounted(store, mirror, project.config.state)
    key = f".check-{os.urandom(8).hex()}/trial"
    with project.lease() as lease:
        source = lease.folder() / "trial"
        source.write_bytes(os.urandom(64))
        sent = sealing.seal(source, project.config.offsite.encrypt_to, lease.folder())
        store.put(key, sent)
        try:
            if _state(store, key, content.digest(sent)[0]) != "ok":
                raise Refused(f"{store.address()} did not give back what was written")
        finally:
            store.delete(key)
