"""Proof that folders are shared: put a new file in each, and ask the members whether they see it."""

import json
import os
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from sqlalchemy import Connection, func, select

from lastgood.runner.project import Project

CHANNEL = "lastgood_probe"
_SHOWN = 5  # folders in an answer, which must fit a notification


def ask(
    project: Project, folders: Sequence[str], keys: Collection[str], limit: float
) -> dict[str, list[str]]:
    """For each member that answers in time, the folders whose file it cannot see.

    Folders are named as in the configuration, so that each host finds them its own way.
    """
    name, answers = f".lastgood-probe-{os.urandom(8).hex()}", dict[str, list[str]]()
    with ExitStack() as stack, project.ledger.connect() as db:
        for folder in (project.config.top.state_dir, *folders):
            file = project.config.path(folder) / name
            file.touch()
            stack.callback(file.unlink, missing_ok=True)
        (project.config.state / name).write_text(json.dumps(list(folders)))
        db.exec_driver_sql(f'LISTEN "{name}"')
        db.execute(select(func.pg_notify(CHANNEL, name)))
        driver: Any = db.connection.driver_connection
        deadline = time.monotonic() + limit
        while not answers.keys() >= set(keys) and time.monotonic() < deadline:
            for notice in driver.notifies(timeout=1, stop_after=1):
                answers |= json.loads(notice.payload)
            db.execute(select(func.pg_notify(CHANNEL, name)))  # one that has just joined may have missed it
        db.exec_driver_sql(f'UNLISTEN "{name}"')
    return answers


def answer(project: Project, db: Connection, key: str, name: str) -> None:
    unseen = [project.config.top.state_dir]
    with suppress(OSError, ValueError):
        folders = json.loads((project.config.state / name).read_text())
        unseen = [folder for folder in folders if not os.access(project.config.path(folder) / name, os.F_OK)]
    shown = [folder[:100] for folder in unseen[:_SHOWN]]
    db.execute(select(func.pg_notify(name, json.dumps({key: shown}))))
