"""The project that the page shows. It follows edits to the configuration."""

import threading

from lastgood.daemon.reload import Watcher
from lastgood.errors import UsageError
from lastgood.review.nights import Grid
from lastgood.runner.project import Project


class Source:
    def __init__(self, project: Project) -> None:
        self.grid = Grid(project)
        self.fault: str | None = None  # why the file cannot be used; the last good one is shown meanwhile
        self._lock, self._watcher = threading.Lock(), Watcher()

    @property
    def project(self) -> Project:
        return self.grid.project

    def refresh(self) -> None:
        with self._lock:
            try:
                config = self._watcher.look(self.project.config)
            except UsageError as error:
                self.fault = str(error)
                return
            if config:
                self.fault = None
            if config and config != self.project.config:
                self.grid = Grid(self.project.using(config))
