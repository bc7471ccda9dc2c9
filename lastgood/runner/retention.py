"""Old logs, rejected files and runs go, by `keep_logs` and `keep_runs`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.ledger import runs

_EVERY = 3600
_BATCH = 2000  # so that no writer waits long; what is left goes at the next call
_CENTURY = 100 * 366 * 86400


def apply_if_due(project: Project) -> None:
    mark = project.config.state / "tidied"
    with suppress(OSError):
        now = project.now().timestamp()
        if (not mark.exists() or abs(now - mark.stat().st_mtime) > _EVERY) and apply(project):
            mark.touch()  # it has no content, which a power cut could garble
            os.utime(mark, (now, now))


def apply(project: Project) -> bool:
    """True once nothing old is left."""
    config, now = project.config, project.now()
    horizon = now - timedelta(seconds=min(config.top.keep_logs, _CENTURY))
    in_use = {f"{run.created_at:%Y-%m-%d}" for run in runs.to_plan(project.ledger)}
    for day in config.state.glob("logs/????-??-??"):
        if day.name < f"{horizon:%Y-%m-%d}" and day.name not in in_use:
            content.remove(day)
    for rejected in config.state.glob("rejected/*/*"):
        if rejected.lstat().st_ctime < horizon.timestamp():
            content.remove(rejected)
    return _forget_runs(project)


def _forget_runs(project: Project) -> bool:
    """But never a job's latest, nor those of a `once` job: they are the proof that a slot has started."""
    config = project.config
    kept = max(config.top.keep_runs, config.top.keep_logs)
    horizon = project.now() - timedelta(seconds=min(kept, _CENTURY))
    oldest = runs.oldest_creation(project.ledger)
    if oldest is None or oldest >= horizon:
        return True
    old: list[int] = []
    for series in _forgettable(project):
        old += runs.over_before(project.ledger, series, horizon, _BATCH)
        if len(old) >= _BATCH:
            break
    with project.ledger.write() as db:
        runs.forget(db, old)
    return len(old) < _BATCH


def _forgettable(project: Project) -> Iterator[Series]:
    for name, job in project.config.jobs.items():
        if job.once:
            continue
        yield Series(name)
        if job.for_each:
            yield from runs.members_of(project.ledger, name)
