from datetime import timedelta

import pytest

from lastgood import operations
from lastgood.review import health

pytestmark = pytest.mark.usefixtures("database")
NIGHTLY = '[jobs.a]\nschedule = "0 2 * * *"\ncommand = "true"\n'


def outcomes(site, job="a"):
    return [(f"{run.slot:%d %H:%M}", run.status) for run in sorted(site.runs(job), key=lambda run: run.slot)]


def test_a_slot_runs_once_however_often_it_is_reconciled(site):
    site.configure(NIGHTLY).at("2027-03-01T01:59Z").tick()
    assert outcomes(site) == []
    site.at("2027-03-01T02:00Z").tick().tick().skip(minutes=1).tick()
    assert outcomes(site) == [("01 02:00", "succeeded")]


@pytest.mark.parametrize(("seen", "expected"), [("02:04", [("01 02:00", "succeeded")]), ("02:06", [])])
def test_a_new_job_runs_only_a_slot_that_is_still_on_time(site, seen, expected):
    site.configure(NIGHTLY).at(f"2027-03-01T{seen}Z").tick()
    assert outcomes(site) == expected


@pytest.mark.parametrize(
    ("catch_up", "expected"),
    [("latest", "missed missed succeeded"), ("all", "succeeded " * 3), ("none", "missed " * 3)],
)
def test_catch_up_decides_after_downtime(site, catch_up, expected):
    site.configure(f'{NIGHTLY}catch_up = "{catch_up}"').at("2027-03-01T12:00Z").tick()
    site.at("2027-03-04T09:00Z").tick()
    assert outcomes(site) == list(zip(["02 02:00", "03 02:00", "04 02:00"], expected.split(), strict=True))


def test_a_changed_schedule_backfills_nothing(site):
    site.configure(NIGHTLY).at("2027-03-01T12:00Z").tick()
    site.configure(NIGHTLY.replace("0 2", "0 3")).at("2027-03-04T09:00Z").tick()
    assert outcomes(site) == []
    assert outcomes(site.at("2027-03-05T03:00Z").tick()) == [("05 03:00", "succeeded")]


@pytest.mark.parametrize("night", ["2027-03-28", "2027-10-31"])
def test_half_past_two_runs_once_on_a_clock_change_night(site, night):
    site.configure('timezone = "Europe/Warsaw"\n' + NIGHTLY.replace("0 2", "30 2")).at(f"{night}T00:00Z")
    for _ in range(20):
        site.tick().skip(minutes=10)
    assert [(str(run.date), run.status) for run in site.runs()] == [(night, "succeeded")]


def test_while_a_job_waits_its_newest_slot_queues_and_older_ones_are_missed(site):
    site.configure("""
        [jobs.a]
        schedule = "* * * * *"
        command = 'test -e mended'
        retry_delay = "10m"
    """).at("2027-03-01T02:00Z").tick(wait=False)
    for _ in range(3):
        site.skip(minutes=1).tick(wait=False)
    assert [status for _, status in outcomes(site)] == ["waiting", "missed", "missed", "queued"]
    site.write("mended", "")
    assert [status for _, status in outcomes(site.work())] == ["succeeded", "missed", "missed", "succeeded"]


def test_paused_slots_are_skipped_even_with_no_daemon_up(site):
    site.configure(NIGHTLY).at("2027-03-01T12:00Z").tick()
    operations.pause(site.project, "a")
    site.at("2027-03-02T02:00Z").tick().at("2027-03-03T09:00Z")
    operations.resume(site.project, "a")
    site.tick().at("2027-03-04T02:00Z").tick()
    assert [status for _, status in outcomes(site)] == ["skipped", "skipped", "succeeded"]


def test_a_manual_success_satisfies_its_slot(site):
    site.configure(NIGHTLY).at("2027-03-01T12:00Z").tick().at("2027-03-02T09:00Z")
    site.run("a")
    assert [(run.trigger, run.status) for run in site.tick().runs()] == [("manual", "succeeded")]


def test_a_manual_success_ends_the_wait_of_the_scheduled_run(site):
    site.configure(NIGHTLY.replace("true", "test -e mended")).at("2027-03-01T02:00Z").tick(wait=False)
    site.write("mended", "")
    site.run("a")
    assert [(run.status, run.attempts) for run in site.runs()] == [("skipped", 1), ("succeeded", 1)]
    assert not health.status(site.project)[0].needs_attention


def test_a_job_is_overdue_five_minutes_after_a_slot_that_nobody_ran(site):
    site.configure(NIGHTLY).at("2027-03-01T02:00Z").tick()
    assert not health.status(site.at("2027-03-02T02:04Z").project)[0].overdue
    late = health.status(site.skip(minutes=2).project)[0]
    assert late.needs_attention
    assert late.overdue == site.now - timedelta(minutes=6)


def test_the_date_of_a_late_run_is_that_of_its_slot(site):
    site.configure("""
        timezone = "Asia/Tokyo"
        [jobs.a]
        schedule = "30 0 * * *"
        date_offset = -1
        command = 'echo $LASTGOOD_DATE $LASTGOOD_SLOT > $LASTGOOD_OUTPUT'
        output = "out/{date:%Y/%m}/{date}.txt"
    """).at("2027-02-28T12:00+09:00").tick().at("2027-03-01T23:00+09:00").tick()
    assert site.read("out/2027/02/2027-02-28.txt") == "2027-02-28 2027-03-01T00:30:00+09:00\n"
