"""The queue follows the ledger."""

import os
import select
import signal
from contextlib import closing

import psutil
import pytest

from lastgood import operations
from lastgood.cluster import handoff
from lastgood.cluster.intake import Intake
from lastgood.scheduler import reconcile
from lastgood.storage.ledger.connection import LedgerDown

CHAIN = """
    [jobs.a]
    schedule = "* * * * *"
    command = "true"
    [jobs.b]
    after = "a"
    command = "true"
"""


def queued(cluster):
    with cluster.project.ledger.connect() as db:
        return [
            (one.invitation.job, one.queue, "doing" if one.taken else "todo") for one in handoff.entries(db)
        ]


@pytest.mark.parametrize(
    "make", [lambda cluster: reconcile(cluster.project), lambda cluster: cluster.request("a")]
)
def test_a_run_and_its_hand_off_commit_together(cluster, make):
    cluster.configure(CHAIN).sql("ALTER TABLE procrastinate_jobs ADD CONSTRAINT closed CHECK (false)")
    with pytest.raises(Exception, match="closed"):
        make(cluster)
    assert not cluster.runs()
    cluster.sql("ALTER TABLE procrastinate_jobs DROP CONSTRAINT closed")
    make(cluster)
    assert [run.job for run in cluster.runs()] == ["a", "b"]
    assert queued(cluster) == [("a", "default", "todo")]


def test_an_entry_is_made_once_follows_its_job_and_goes_with_its_run(cluster):
    run = cluster.configure(CHAIN).request("a")
    cluster.project.refresh_queue()
    assert queued(cluster) == [("a", "default", "todo")]
    cluster.configure(CHAIN.replace("[jobs.a]", "[jobs.a]\nqueue = 'gpu'")).project.refresh_queue()
    assert queued(cluster) == [("a", "gpu", "todo")]
    operations.cancel(cluster.project, run)
    assert queued(cluster) == []


def test_a_host_with_an_older_configuration_leaves_a_new_jobs_entry_alone(cluster):
    cluster.configure(CHAIN).request("a")
    cluster.configure("[jobs.old]\ncommand = 'true'").project.refresh_queue()
    assert queued(cluster) == [("a", "default", "todo")]


def intake(cluster, queue="default"):
    return closing(Intake(cluster.project, [queue]))


def test_a_run_that_was_fetched_but_never_started_is_offered_again(cluster):
    project = cluster.configure(CHAIN).project
    run = cluster.request("a")
    with intake(cluster, "gpu") as other, intake(cluster) as worker:
        assert not other.exchange([], room=1)
        assert worker.exchange([], room=1) == [handoff.Invitation(run, "a", 0)]
        worker.exchange([run], room=0)
        project.refresh_queue()
        assert queued(cluster) == [("a", "default", "doing")]
        worker.exchange([], room=0)
        project.refresh_queue()
        assert worker.exchange([], room=1)  # and now the worker goes
    project.refresh_queue()
    assert queued(cluster) == [("a", "default", "todo")]


def test_an_entry_is_freed_when_the_side_process_dies_with_it(cluster):
    project = cluster.configure(CHAIN, dead_after="1h").project
    cluster.request("a")
    with intake(cluster) as worker:
        assert worker.exchange([], room=1)  # suppose that the answer is lost
        os.kill(worker.pid, signal.SIGKILL)
        with pytest.raises(LedgerDown, match="The queue cannot be used"):
            worker.exchange([], room=1)
        worker.exchange([], room=0)
        project.refresh_queue()
        assert worker.exchange([], room=1)


def test_a_silent_workers_entry_goes_to_another_and_it_carries_on(cluster):
    project = cluster.configure(CHAIN).project
    cluster.request("a")
    with intake(cluster) as silent, intake(cluster) as other:
        assert silent.exchange([], room=1)
        cluster.sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '31s'")
        other.exchange([], room=0)
        project.refresh_queue()
        assert other.exchange([], room=1)
        assert not silent.exchange([], room=1)


def test_a_new_entry_rings_the_bell(cluster):
    cluster.configure(CHAIN)
    with intake(cluster) as worker:
        worker.exchange([], room=0)
        assert select.select(worker.bells(), [], [], 30)[0]  # once, for what came before it listened
        assert worker.rang() and not worker.rang()
        cluster.request("a")
        assert select.select(worker.bells(), [], [], 30)[0]


def test_the_process_that_forks_attempts_has_one_thread(cluster):
    worker = cluster.configure(CHAIN).worker()
    cluster.wait(cluster.request("a"))
    assert psutil.Process(worker.pid).num_threads() == 1


def test_losing_the_database_in_a_hand_off_is_an_outage(cluster, postgres):
    ledger = cluster.configure(CHAIN).project.ledger
    change = handoff.Difference([("default", handoff.Invitation(1, "a", 0))], [])
    with pytest.raises(LedgerDown), ledger.connect() as db:
        pid = db.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        postgres.execute(f"SELECT pg_terminate_backend({pid}, 5000)")
        handoff.apply(db, change)
