from datetime import date, timedelta

import pytest

from lastgood import operations
from lastgood.errors import Refused, UsageError
from lastgood.review import health
from lastgood.runner import holds
from lastgood.runner.claim import claimed
from lastgood.runner.path import advance
from lastgood.runner.queue import enqueue
from lastgood.runner.queue.survey import survey

pytestmark = pytest.mark.usefixtures("database")
CHAIN = """
[defaults]
retries = 0
[jobs.a]
schedule = "0 2 * * *"
catch_up = "all"
command = 'test ! -e broken; echo a$LASTGOOD_DATE | tee -a order > $LASTGOOD_OUTPUT'
output = "a.txt"
[jobs.b]
after = ["a"]
command = 'echo "b<$(cat $LASTGOOD_INPUT_A)" >> order; rm $LASTGOOD_INPUT_A'
[jobs.c]
after = ["a", "b"]
command = 'echo "c<$(cat $LASTGOOD_INPUT_A)" >> order'
"""


def statuses(site):
    return " ".join(f"{run.job}:{run.status}" for run in site.runs())


def test_a_chain_finishes_slot_by_slot_each_with_its_own_input(site):
    site.configure(CHAIN).at("2027-03-01T12:00Z").tick().skip(days=2).tick()
    assert site.read("order").split() == [
        f"{job}a2027-03-0{day}" for day in (2, 3) for job in ("", "b<", "c<")
    ]


def test_a_failure_skips_the_dependants_and_a_rerun_carries_on(site):
    site.configure(CHAIN).write("broken", "")
    assert statuses(site.at("2027-03-01T02:00Z").tick()) == "a:failed b:skipped c:skipped"
    (site / "broken").unlink()
    site.run("a")
    assert statuses(site).endswith("c:skipped a:succeeded b:succeeded c:succeeded")
    site.run("a")
    assert statuses(site).endswith("c:succeeded a:succeeded")


def test_a_held_upstream_keeps_its_dependants_queued_but_not_the_next_night(site):
    site.configure(CHAIN.replace('output = "a.txt"', 'output = "{date}.txt"\napproval = "publish"'))
    site.at("2027-03-01T02:00Z").tick().skip(days=1).tick()
    assert statuses(site) == "a:held b:queued c:queued a:held b:queued c:queued"
    first, second = holds.waiting(site.project)
    operations.decide(site.project, second.id, True, "ann")
    operations.decide(site.project, first.id, False, "ann")
    assert statuses(site.work()) == "a:rejected b:skipped c:skipped a:succeeded b:succeeded c:succeeded"


def test_a_paused_dependant_is_skipped(site):
    operations.pause(site.configure(CHAIN).project, "b")
    site.run("a")
    assert statuses(site) == "a:succeeded b:skipped c:skipped"


def test_a_dependant_of_an_unscheduled_job_reruns_on_that_jobs_latest_slot(site):
    site.configure(CHAIN.replace('schedule = "0 2 * * *"', ""))
    first = site.run("a")
    again = site.skip(hours=1).run("b")
    assert (again.status, again.slot) == ("succeeded", first.slot)


def test_a_range_fills_only_the_gaps_on_scheduled_days_unless_forced(site):
    site.configure('[jobs.a]\nschedule = "0 2,14 * * mon-fri"\ncommand = "true"').run("a", "2027-02-25")
    days = [date(2027, 2, day) for day in range(25, 29)] + [date(2027, 3, 1)]
    for gaps_only, expected in (
        (True, ["02-26 14", "03-01 14"]),
        (False, ["02-25 14", "02-26 14", "03-01 14"]),
    ):
        made = enqueue.request(site.project, enqueue.Request(["a"], days, ranged=True, gaps_only=gaps_only))
        assert [f"{site.project.run(run).slot:%m-%d %H}" for run in made.runs] == expected


def test_a_date_means_its_last_due_slot_or_its_start_and_never_the_future(site):
    site.configure('[jobs.a]\nschedule = "0 2,14 * * mon-fri"\ncommand = "true"')
    assert [f"{site.run('a', day).slot:%d %H}" for day in ("2027-03-02", "2027-02-28")] == ["02 02", "28 00"]
    with pytest.raises(UsageError, match="in the future"):
        site.run("a", "2027-03-03")


def test_a_job_never_overlaps_itself_or_the_holder_of_its_lock(site):
    site.configure('defaults.command = "true"\n[jobs]\na.lock = "db"\nb.lock = "db"\nc = {}')
    a, again, b, c = (enqueue.request(site.project, enqueue.Request([job])).runs[0] for job in "aabc")
    with claimed(site.project, a):
        assert [run.id for run in survey(site.project, None).ready] == [c]
        assert [advance(site.project, run) for run in (again, b, c)] == [False, False, True]


def test_runs_that_share_a_lock_are_lined_up_in_one_plan(site):
    site.configure('defaults = { command = "true", lock = "db" }\njobs = { a = {}, b = {}, c = {} }')
    a, b, c = (enqueue.request(site.project, enqueue.Request([job])).runs[0] for job in "abc")
    plan = survey(site.project, None)
    assert [run.id for run in plan.ready] == [a]
    assert {ahead: run.id for ahead, run in plan.next_in_line.items()} == {a: b, b: c}


def test_a_once_slot_starts_again_only_by_name_and_with_force(site):
    site.configure('[jobs.a]\nschedule = "0 2 * * *"\ncommand = "echo x >> sent; exit 75"\nonce = true')
    failed = site.at("2027-03-01T02:00Z").run("a")
    assert failed.note.endswith("--force")
    assert statuses(site.tick()) == "a:failed a:skipped"
    for again in (lambda: site.run("a"), lambda: operations.rerun(site.project, failed.id)):
        with pytest.raises(Refused, match="runs only once"):
            again()
    bulk = enqueue.request(site.project, enqueue.Request(["a"], named=False, force=True))
    assert (bulk.runs, len(bulk.left_out), site.read("sent")) == ([], 1, "x\n")
    site.run("a", force=True)
    assert site.read("sent") == "x\nx\n"


BY_HAND = """
[defaults]
retries = 0
command = "true"
[jobs]
a = { command = "test -e mended; echo $LASTGOOD_RUN_ID > $LASTGOOD_OUTPUT", output = "{date}.txt" }
b = {}
c = { after = ["a", "b"], once = true }
"""


def test_with_no_schedule_a_date_means_that_days_last_run(site):
    enqueue.request(site.configure(BY_HAND).project, enqueue.Request(["a", "b"]))
    assert "lastgood run a --date 2027-03-02" in site.work().runs("a")[0].note
    site.write("mended", "")
    assert site.skip(days=1).run("a", "2027-03-02").published
    assert [run.status for run in site.runs("c")] == ["skipped", "succeeded"]
    assert site.run("a", "2027-03-02").published
    with pytest.raises(Refused, match="only once"):
        site.run("c", "2027-03-02")


def test_a_bulk_rerun_skips_a_once_job_that_has_no_schedule(site):
    site.configure('[jobs.a]\ncommand = "true"\nonce = true').run("a")
    made = enqueue.request(site.skip(hours=1).project, enqueue.Request(["a"], named=False))
    assert (made.runs, "only once" in made.left_out[0]) == ([], True)


def test_a_dependant_is_not_overdue_for_slots_from_before_the_schedule_began(site):
    site.configure(CHAIN).run("a", "2027-02-20")
    assert [one.overdue for one in health.status(site.tick().project)] == [None] * 3
    assert all(one.overdue for one in health.status(site.skip(days=1).project))


def test_the_daemon_lets_a_waiting_command_go_first_for_a_while(site):
    site.configure('[jobs.a]\nschedule = "* * * * *"\ncommand = "true"')
    with site.project.lease() as command:
        enqueue.request(site.project, enqueue.Request(["a"]), command.token)
        assert statuses(site.skip(minutes=1).tick()) == "a:queued a:queued"
        assert statuses(site.skip(minutes=10).work()) == "a:queued a:succeeded"


def test_a_long_range_is_planned_in_stretches_and_gets_past_runs_that_cannot_move(site):
    site.configure("""
        jobs.a = { schedule = "@daily", command = "true", approval = "run" }
        jobs.b = { after = ["a"], command = "true" }
    """)
    days = [site.now.date() - timedelta(n) for n in range(60, 0, -1)]
    enqueue.request(site.project, enqueue.Request(["a"], days, ranged=True), "me")
    first = survey(site.project, "me")
    assert first.later and first.later + len(first.moving) == 120
    while ready := survey(site.project, "me").ready:
        advance(site.project, ready[0].id)
    assert [run.status for run in site.runs("a")] == ["held"] * 60
