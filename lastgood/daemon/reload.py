"""Follow edits to the configuration. The daemon and the page each keep one Watcher."""

import time
from pathlib import Path

from lastgood.config.config import Config
from lastgood.config.load import load
from lastgood.errors import UsageError


class Watcher:
    def __init__(self) -> None:
        self._sources: list[bytes | None] | None = None

    def look(self, current: Config) -> Config | None:
        """After an edit: the configuration to use from now on, or UsageError. Otherwise None."""
        sources = _read(current)
        if sources == self._sources:
            return None
        if self._sources is not None:
            time.sleep(0.05)  # an editor may be half way through saving
            if sources != _read(current):
                return None
        self._sources = sources
        config = load(current.file)
        if _fixed(config) != _fixed(current):
            raise UsageError(f"{config.file}: a change of state_dir, database or [cluster] needs a restart.")
        return config


def _fixed(config: Config) -> object:
    """What tells which ledger a process has open, and how it tells the living from the dead."""
    return config.state, config.top.database, config.cluster


def _read(config: Config) -> list[bytes | None]:
    return [_content(config.file), _content(config.path(config.top.env_file or ".env"))]


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:  # load() says what is wrong
        return None
