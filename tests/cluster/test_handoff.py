"""The queue follows the ledger."""

import pytest

from lastgood.cluster import handoff
from lastgood.runner import control
from lastgood.scheduler import reconcile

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
        return [(one.task_kwargs["job"], one.queue, one.status) for one in handoff.entries(db)]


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
    control.cancel(cluster.project, run)
    assert queued(cluster) == []


def test_a_host_with_an_older_configuration_leaves_a_new_jobs_entry_alone(cluster):
    cluster.configure(CHAIN).request("a")
    cluster.configure("[jobs.old]\ncommand = 'true'").project.refresh_queue()
    assert queued(cluster) == [("a", "default", "todo")]


def test_a_run_that_was_fetched_but_never_started_is_offered_again(cluster):
    project = cluster.configure(CHAIN).project
    cluster.request("a")
    with project.joined("worker", ["default"]) as member, project.ledger.connect() as db:
        assert handoff.fetch(db, member.worker, ["gpu"]) is None
        assert handoff.fetch(db, member.worker, ["default"])  # suppose that the answer is lost
        project.refresh_queue()
        assert queued(cluster) == [("a", "default", "doing")]
        handoff.release(db, member.worker, busy=())
        project.refresh_queue()
        assert handoff.fetch(db, member.worker, ["default"])  # and now the worker goes
    assert queued(cluster) == [("a", "default", "todo")]
