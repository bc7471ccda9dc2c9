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
    """A fingerprint of who writes the off-site copy.

    It changes when the state folder is copied, is on another machine, or has other encryption keys. It stays
    when the folder is only moved.
    """
    machine = b""
    if config.cluster is None:  # A cluster's hosts share one state folder, and count as one writer.
        with suppress(OSError):
            machine = Path("/etc/machine-id").read_bytes()
    recipients = sorted(config.offsite.encrypt_to) if config.offsite else []
    return _digest(config.state.stat().st_ino, machine, recipients)


def mark(project: "Project") -> str:
    """A fingerprint of all that is to be copied. Another pass is due when it changes."""
    config = project.config
    return _digest(config.offsite, writer(config), copies.progress(project.ledger))


def is_due(project: "Project") -> bool:
    mirror = copies.mirror(project.ledger)
    return bool(mirror.fault) or mirror.mark != mark(project)


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
