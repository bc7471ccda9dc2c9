from datetime import date

import pytest

from lastgood import operations
from lastgood.review import waits
from lastgood.runner.claim import claimed
from lastgood.runner.queue.enqueue import Request
from lastgood.storage.lease import Lease

JOBS = """
workers = 1
jobs.a = { command = "true", lock = "db" }
jobs.b = { command = "true", lock = "db" }
jobs.c = { command = "true", schedule = "0 2 * * *" }
"""


def queue(site, job, *days):
    return operations.run(site.project, Request([job], [date(2027, 2, day) for day in days])).runs


def wait(site, run):
    found = waits.of(site.project, site.project.run(run))
    return found and (found.cause, found.on and found.on.id)


@pytest.mark.parametrize(("job", "cause"), [("a", "same job"), ("b", "lock"), ("c", "worker")])
def test_a_queued_run_waits_for_what_a_running_one_has(site, job, cause):
    [first] = queue(site.configure(JOBS), "a")
    with Lease(site.project.presence), claimed(site.project, first):
        [second] = queue(site.skip(seconds=1), job)
        assert wait(site, second) == (cause, None if cause == "worker" else first)


def test_a_backfill_waits_for_its_earlier_slot_and_that_for_a_daemon(site):
    first, second = queue(site.configure(JOBS), "c", 1, 2)
    assert (wait(site, first), wait(site, second)) == (("runner", None), ("earlier slot", first))
    with Lease(site.project.presence):
        assert wait(site, first) is None


def test_a_job_with_its_own_schedule_names_the_slots_that_it_lacks(site):
    site.configure(JOBS + 'jobs.d = { command = "true", schedule = "0 3 * * *", after = ["c"] }')
    found = waits.of(site.project, site.run("d", wait=False))
    assert (found.cause, found.lacking) == ("upstream slots", "c has not succeeded for 2027-03-02")


def test_a_lead_waits_for_its_members(site):
    site.configure("""
        [jobs.a]
        for_each = [1, 2]
        command = 'echo x > "$LASTGOOD_OUTPUT"'
        output = "{item}.txt"
        approval = "publish"
    """)
    found = waits.of(site.project, site.run("a"))
    assert (found.cause, found.lacking, str(found.on.series)) == ("members", "2 of its 2 members", "a:1")
