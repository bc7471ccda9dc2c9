"""The queue mirrors the plan: one entry for each run that could start now.

An entry is only an invitation. The claim decides who runs, so a stale or repeated one does no harm, and
waits, retries and order stay in the ledger.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import psycopg
from msgspec import Struct, convert, structs
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from lastgood.cluster.engine import APP
from lastgood.config.config import Config
from lastgood.runner.queue.plan import Plan
from lastgood.storage.ledger.connection import Transaction

# Procrastinate's list_jobs() cannot be given our transaction. An entry whose worker has left is spent.
_ENTRIES = text(
    "SELECT id, queue_name AS queue, status = 'doing' AS taken, args AS invitation FROM procrastinate_jobs "
    "WHERE status = 'todo' OR (status = 'doing' AND worker_id IS NOT NULL) ORDER BY id"
)


class Invitation(Struct, frozen=True):
    run: int
    job: str
    attempts: int


class Entry(Struct, frozen=True):
    id: int
    queue: str
    taken: bool
    invitation: Invitation


@dataclass(frozen=True)
class Difference:
    add: Sequence[tuple[str, Invitation]]  # each with its queue
    withdraw: Sequence[Entry]  # not taken yet, and not ready any more

    def __bool__(self) -> bool:
        return bool(self.add or self.withdraw)


def difference(config: Config, plan: Plan, entries: Sequence[Entry]) -> Difference:
    queues = {run.id: config.jobs[run.job].queue for run in plan.ready}
    withdraw, offered = [], set()
    for entry in entries:
        invitation = entry.invitation
        # A job that this host does not know may be new on another.
        unwanted = queues.get(invitation.run) != entry.queue and invitation.job in config.jobs
        if unwanted and not entry.taken:
            withdraw.append(entry)
        else:
            offered.add(invitation)
    # Each attempt has its own invitation, so a retry is offered even while a dead worker holds the last.
    wanted = [Invitation(run.id, run.job, run.attempts) for run in plan.ready]
    add = [(queues[invitation.run], invitation) for invitation in wanted if invitation not in offered]
    return Difference(add, withdraw)


def entries(db: Transaction) -> list[Entry]:
    return [
        Entry(number, queue, taken, convert(invitation, Invitation))
        for number, queue, taken, invitation in db.execute(_ENTRIES).all()
    ]


def apply(db: Transaction, change: Difference) -> None:
    """On the ledger's own connection, so that the queue's changes commit with the ledger's."""
    driver = db.connection.driver_connection
    jobs = [_job(queue, invitation) for queue, invitation in change.add]
    try:
        for entry in change.withdraw:
            APP.job_manager.cancel_job_by_id(entry.id, delete_job=True, connection=driver)
        if jobs:
            APP.job_manager.batch_defer_jobs(jobs, connection=driver)
    except ConnectorException as error:
        if not isinstance(error.__cause__, psycopg.Error):
            raise
        # The ledger tells an outage from a mistake by SQLAlchemy's kinds of error.
        raise DBAPIError.instance(None, None, error.__cause__, psycopg.Error) from None


def _job(queue: str, invitation: Invitation) -> Job:
    arguments = structs.asdict(invitation)
    return Job(queue=queue, task_name="run", task_kwargs=arguments, lock=None, queueing_lock=None)
