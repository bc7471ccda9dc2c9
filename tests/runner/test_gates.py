"""Holidays, and jobs that have both a schedule and upstreams."""

import pytest

from lastgood import operations
from lastgood.errors import UsageError
from lastgood.review import health

DAILY = """
[jobs.daily]
schedule = "0 1 * * *"
command = 'test ! -e broken; echo $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
output = "{date}.txt"
skip_if = 'grep -q "$LASTGOOD_DATE" holidays'
retries = 0
"""
WEEKLY = """
[jobs.weekly]
schedule = "0 3 * * sun"
after = "daily"
command = 'cp "$LASTGOOD_INPUT_DAILY" "$LASTGOOD_OUTPUT"'
output = "week.txt"
wait_for_timeout = "1m"
"""


def test_a_holiday_is_a_green_skip_all_down_the_chain(site):
    chain = '[jobs.b]\nafter = "daily"\ncommand = "true"\n[jobs.c]\nafter = "b"\ncommand = "true"'
    site.configure(DAILY + chain).write("holidays", "2027-03-02")
    site.at("2027-03-02T01:00Z").tick()
    assert [(run.status, run.error, run.attempts) for run in site.runs()] == [("skipped", None, 0)] * 3
    assert not any(job.problem for job in health.status(site.project))
    assert site.skip(days=1).tick().runs()[-1].status == "succeeded"


def test_skip_if_fails_on_any_other_answer(site):
    assert "skip_if exited with 2" in site.configure(DAILY).run("daily").error.message


@pytest.mark.parametrize("broken", [None, 4])
def test_a_weekly_job_waits_for_each_of_its_dailies(site, broken):
    site.configure(DAILY + WEEKLY).write("holidays", "2027-03-03")
    for day in range(1, 8):
        (site / "broken").touch() if day == broken else (site / "broken").unlink(missing_ok=True)
        site.at(f"2027-03-0{day}T01:00Z").tick()
    assert site.runs("weekly") == []
    (run,) = site.at("2027-03-07T03:00Z").tick().runs("weekly")
    if broken:
        assert run.error.message == "after 60 s, daily has not succeeded for 2027-03-04"
        operations.run(site.project, operations.failures(site.project))
    assert site.work().read("week.txt") == "2027-03-07\n"


def test_a_fan_in_of_two_hours_waits_for_the_later_one(site):
    site.configure("""
        jobs.early = { schedule = "0 1 * * *", command = "true" }
        jobs.late = { schedule = "30 2 * * *", command = "test -e there", retry_delay = 600 }
        jobs.both = { schedule = "30 2 * * *", after = ["early", "late"], command = "true" }
    """)
    site.at("2027-03-02T01:00Z").tick().at("2027-03-02T02:30Z").tick(wait=False)
    assert site.runs("both")[0].note == "waiting: late has not succeeded for 2027-03-02"
    site.write("there", "")
    assert (site.work().runs("both")[0].status, site.runs("both")[0].attempts) == ("succeeded", 1)


def test_a_date_with_no_slot_is_refused_with_the_nearest(site):
    site.configure('[jobs.a]\nschedule = "0 6 1 * *"\ndate_offset = -1\ncommand = "true"')
    with pytest.raises(UsageError, match="nearest are for 2027-01-31 and 2027-02-28"):
        site.run("a", "2027-02-15")
    assert site.run("a", "2027-01-31").status == "succeeded"
