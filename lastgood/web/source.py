"""The project that the page shows. It follows edits to the configuration."""

import threading
from contextlib import suppress

from lastgood.config.load import load
from lastgood.errors import UsageError
from lastgood.review.nights import Grid
from lastgood.runner.project import Project
from lastgood.storage.content import signature


class Source:
    def __init__(self, project: Project) -> None:
        self.grid = Grid(project)
        self.fault: str | None = None  # why the file cannot be used; the last good one is shown meanwhile
        self._lock = threading.Lock()
        self._signatures: object = None

    @property
    def project(self) -> Project:
        return self.grid.project

    def refresh(self) -> None:
        with self._lock:
            old = self.project
            files = old.config.file, old.config.path(old.config.top.env_file or ".env")
            signatures = None
            with suppress(OSError):  # load() says what is wrong
                signatures = [signature(file) for file in files]
            if signatures and signatures == self._signatures:
                return
            self._signatures, self.fault = signatures, None
            try:
                if (config := load(old.config.file)) != old.config:
                    # A cluster tells the living from the dead in its own way.
                    if (config.cluster is None) != (old.config.cluster is None):
                        raise UsageError(f"{config.file}: adding or removing [cluster] needs a restart.")
                    self.grid = Grid(type(old)(config, old.now, old.sink))
                    old.ledger.engine.dispose()
            except UsageError as error:
                self.fault = str(error)
