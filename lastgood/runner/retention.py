"""Old logs, rejected files and runs go, by `keep_logs` and `keep_runs`."""

import os
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, func, select

from lastgood.runner.project import Project
from lastgood.storage import content
from lastgood.storage.ledger.schema import OPEN, attempts, decisions, runs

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
    still_open = project.ledger.rows(select(runs.c.created_at).where(runs.c.status.in_(OPEN)))
    in_use = {f"{run.created_at:%Y-%m-%d}" for run in still_open}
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
    horizon = project.now() - timedelta(
        seconds=min(max(config.top.keep_runs, config.top.keep_logs), _CENTURY)
    )
    oldest = project.ledger.one(select(runs.c.created_at).order_by(runs.c.id).limit(1))
    if oldest is None or oldest.created_at >= horizon:
        return True
    other = runs.alias()
    latest = select(func.max(other.c.slot)).where(other.c.job == runs.c.job).scalar_subquery()
    old: list[int] = []
    for name in (name for name, job in config.jobs.items() if not job.once and len(old) < _BATCH):
        query = select(runs.c.id).where(runs.c.job == name, runs.c.slot < horizon, runs.c.slot < latest)
        query = query.where(runs.c.created_at < horizon, runs.c.status.not_in(OPEN)).limit(_BATCH)
        old += [run.id for run in project.ledger.rows(query)]
    with project.ledger.write() as db:
        for column in (attempts.c.run, decisions.c.run, runs.c.id):
            db.execute(delete(column.table).where(column.in_(old)))
    return len(old) < _BATCH
