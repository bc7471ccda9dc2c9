"""Whether the copy has all that it should. It asks the ledger, and never the store."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lastgood.config.config import Config
from lastgood.storage.ledger import copies

if TYPE_CHECKING:
    from lastgood.runner.project import Project


def writer(config: Config) -> str:
    """Differs for a copy of the state folder, on another machine, and for other keys. A move keeps it."""
    machine = b""
    if config.cluster is None:  # whose hosts share the folder
        with suppress(OSError):
            machine = Path("/etc/machine-id").read_bytes()
    recipients = sorted(config.offsite.encrypt_to) if config.offsite else []
    return _digest(config.state.stat().st_ino, machine, recipients)


def mark(project: "Project") -> str:
    """Changes whenever another pass is needed."""
    config = project.config
    return _digest(config.offsite, writer(config), copies.progress(project.ledger))


def is_due(project: "Project") -> bool:
    mirror = copies.mirror(project.ledger)
    return bool(mirror.fault) or mirror.mark != mark(project)


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
