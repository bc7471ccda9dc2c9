"""A trial publishes, sends and records nothing."""

import pytest

from lastgood import operations
from lastgood.errors import Refused, UsageError
from lastgood.review import health
from lastgood.runner.queue.enqueue import Request
from lastgood.storage.ledger import notices
from tests.crashes.invariants import archived

JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'seq "$LASTGOOD_PARAM_N" > "$LASTGOOD_OUTPUT"'
params = { n = 1000 }
output = "a.txt"
"""
SENT = 'deliver.to = "json://127.0.0.1:1/"\n[notify]\nurls = "json://127.0.0.1:1/"\n'


@pytest.mark.parametrize(("n", "said"), [("1001", "would be published"), ("2", "would be held"), ("x", None)])
def test_a_trial_leaves_everything_as_it_was(site, n, said):
    site.configure(JOB + SENT + '[jobs.b]\nafter = "a"\ncommand = "echo >> ran"').run("a")

    def everything():
        states = [(job.problem, job.latest) for job in health.status(site.project)]
        return site.read("a.txt"), site.read("ran"), archived(site, "a"), site.runs(), states

    before, outbox = everything(), notices.groups(site.project.ledger)
    (trial,) = operations.run(site.project, Request(["a"], trial={"n": n})).runs
    run = site.work().project.run(trial)
    assert said in run.note if said else run.status == "failed"
    assert (everything(), notices.groups(site.project.ledger)) == (before, outbox)


@pytest.mark.parametrize("more", ["in_place = true", "once = true", 'approval = "run"'])
def test_a_job_that_cannot_be_tried_harmlessly_is_not(site, more):
    with pytest.raises(Refused):
        operations.run(site.configure(JOB + more).project, Request(["a"], trial={}))
    assert not (site / "a.txt").exists()


def test_the_command_copies_what_a_trial_made_but_never_to_a_destination(site):
    site.configure(
        JOB
        + '[jobs.many]\nfor_each = [1, 2]\noutput = "{item}.txt"\n'
        + JOB.splitlines()[3].replace("_N", "_ITEM")
    )
    site.cli("run", "a", "--param", "n=2", "--output", "look/two.txt")
    site.cli("run", "many:2", "--output", "member.txt")
    assert site.read("look/two.txt") == site.read("member.txt") == "1\n2\n"
    assert "looks after" in site.cli("run", "a", "--output", "a.txt", status=2).stderr
    assert not (site / "a.txt").exists() and not (site / "2.txt").exists()


def test_no_deliver_publishes_and_sends_nothing(site):
    run = site.configure(JOB + SENT).run("a", no_deliver=True)
    assert run.published and not notices.groups(site.project.ledger)


def test_a_secret_is_not_stored_as_a_trials_parameter(site):
    site.write(".env", "API_TOKEN=s3cr3t-value-of-mine")
    with pytest.raises(UsageError, match="hold a secret"):
        operations.run(site.configure(JOB).project, Request(["a"], trial={"n": "s3cr3t-value-of-mine"}))
