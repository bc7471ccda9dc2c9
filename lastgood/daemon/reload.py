"""Follow edits to the configuration. The daemon and the page each keep one Watcher."""

import time
from pathlib import Path

from lastgood.config import files
from lastgood.config.config import Config
from lastgood.config.load import load
from lastgood.errors import UsageError


class Watcher:
    def __init__(self) -> None:
        self._sources: dict[Path, bytes | None] | None = None
        self._fault: str | None = None

    def look(self, current: Config) -> Config | None:
        """After an edit: the configuration to use from now on, or UsageError. Otherwise None."""
        sources = _read(current)
        if sources == self._sources:
            return self._retry(current)
        if self._sources is not None:
            time.sleep(0.05)  # an editor may be half way through saving
            if sources != _read(current):
                return None
        self._sources = sources
        try:
            self._fault = None
            config = load(current.file)
        except UsageError as error:
            self._fault = str(error)
            raise
        if _fixed(config) != _fixed(current):
            raise UsageError(f"{config.file}: a change of state_dir, database or [cluster] needs a restart.")
        return config

    def _retry(self, current: Config) -> Config | None:
        """Load a broken edit again: its fault may be in a new file, which is not watched yet."""
        if self._fault is None:
            return None
        try:
            load(current.file)
        except UsageError as error:
            if str(error) == self._fault:
                return None
        self._sources = {}
        return self.look(current)


def _fixed(config: Config) -> object:
    """The settings that a running process cannot change."""
    return config.state, config.top.database, config.cluster


def _read(config: Config) -> dict[Path, bytes | None]:
    paths = [config.file, config.path(config.top.env_file or ".env"), *config.secret_files]
    return {path: _content(path) for path in paths + files.included(config.file, config.top.include)}


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:  # load() says what is wrong
        return None
