"""Clocks that jump, and hosts that sleep. tests/test_cron.py has the zones and the calendar."""

import subprocess
import sys
from collections import Counter
from datetime import datetime

import pytest

from tests.crashes.invariants import archived, settled
from tests.support.site import until

NIGHTLY = """
[jobs.job]
schedule = "0 2 * * *"
command = 'test ! -e broken; echo $LASTGOOD_DATE >> starts; printf $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
output = "out/a.txt"
keep = 3
"""
# The daemon, on a wall clock that is set by writing an instant to a file. Its monotonic clock is real.
DAEMON = """
from datetime import datetime
from pathlib import Path
from lastgood.daemon import loop as daemon
from lastgood.config.load import load
from lastgood.runner.project import Project

daemon.TICK = 0.2
now = lambda: datetime.fromisoformat(Path("clock").read_text().strip())
daemon.Daemon(Project(load(Path("lastgood.toml")), now)).serve()
"""


def nights(site, *days):
    for day in days:
        site.at(f"{day}T02:00:01Z").tick()


def test_a_month_of_downtime_is_one_run_a_bounded_record_and_one_summary(site):
    site.configure('[jobs.job]\nschedule = "* * * * *"\ncommand = "true"').tick()
    site.events.clear()
    site.skip(days=31).tick().tick()
    assert Counter(run.status for run in site.runs()) == {"succeeded": 2, "missed": 100}
    [summary] = [event["message"] for event in site.events if event["event"] == "missed"]
    assert "2027-03-02 12:01 to 2027-04-02 11:59" in summary and site.runs()[-1].slot == site.now


@pytest.mark.parametrize("back", [{"seconds": 30}, {"hours": 3}, {"days": 2}])
def test_a_clock_that_is_set_back_repeats_no_slot(site, back):
    nights(site.configure(NIGHTLY), "2027-03-01", "2027-03-02", "2027-03-03")
    site.skip(**{unit: -amount for unit, amount in back.items()}).tick()
    nights(site, *["2027-03-02"] * ("days" in back), "2027-03-03", "2027-03-04")
    assert site.read("starts").split() == ["2027-03-01", "2027-03-02", "2027-03-03", "2027-03-04"]


@pytest.mark.parametrize("year", [1970, 2040])
def test_nights_on_a_wrong_clock_block_no_later_night_and_age_out_like_any_other(site, year):
    nights(site.configure(NIGHTLY), "2027-03-01", *(f"{year}-01-0{day}" for day in (2, 3, 4, 5)))
    nights(site, "2027-03-06")
    assert site.read("out/a.txt") == "2027-03-06"
    nights(site, "2027-03-07", "2027-03-08")
    assert archived(site) == ["2027-03-06", "2027-03-07", "2027-03-08"]
    settled(site)


def test_a_wait_that_began_on_a_wrong_clock_still_ends(site):
    site.configure(NIGHTLY).write("broken", "")
    site.at("2040-01-01T02:00:01Z").tick(wait=False)
    (site / "broken").unlink()
    site.at("2027-03-01T12:00Z").tick(wait=False).skip(seconds=11).tick(wait=False)
    assert [(run.status, run.attempts) for run in site.runs()] == [("succeeded", 2)]


def test_a_suspend_times_no_attempt_out_and_the_daemon_catches_up_on_waking(site):
    site.configure("""
        [jobs.job]
        schedule = "0 2 * * *"
        command = 'echo 2027-03-04T09:00Z > clock.new; mv clock.new clock; sleep 0.5'
    """).write("clock", "2027-03-01T02:00Z")
    daemon = subprocess.Popen([sys.executable, "-c", DAEMON], cwd=site.root, env=site.env)
    try:
        until(lambda: [run.status for run in site.runs()] == ["succeeded", "missed", "missed", "succeeded"])
    finally:
        daemon.terminate()
        daemon.wait(60)
    assert (site.runs()[0].attempts, site.runs()[-1].slot) == (1, datetime.fromisoformat("2027-03-04T02:00Z"))
