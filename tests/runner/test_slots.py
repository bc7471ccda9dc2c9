"""Which slot a run means after its job's schedule has changed."""

import pytest

from lastgood.runner.queue import enqueue
from tests.runner.test_outputs import NIGHTLY

pytestmark = pytest.mark.usefixtures("database")


@pytest.mark.parametrize("schedule", ["0 2 * * *", "0 22 * * *", "0 2 * * mon"])
@pytest.mark.parametrize("day", [None, "2027-03-02"])
def test_a_run_by_hand_is_published_after_its_job_gets_a_schedule(site, schedule, day):
    toml = '[jobs.a]\ncommand = \'echo $LASTGOOD_RUN_ID > "$LASTGOOD_OUTPUT"\'\noutput = "a.txt"\n'
    first = site.configure(toml).run("a")
    again = site.configure(f'{toml}schedule = "{schedule}"').run("a", day)
    assert (again.published, again.slot, site.read("a.txt")) == (True, first.slot, "2\n")
    assert not site.run("a", "2027-02-22").published
    assert site.skip(days=7).run("a").slot.minute == 0 and site.read("a.txt") == "4\n"


@pytest.mark.parametrize("hour", ["0 3", "30 5"])
def test_a_night_stays_one_night_when_its_hour_changes(site, hour):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).run("a")
    site.configure(NIGHTLY.format(name="a", hour=hour, more="append = true"))
    assert site.run("a").published and site.read("a.txt") == "2027-03-02\n"
    gaps = enqueue.Request(["a"], [site.now.date()], ranged=True, gaps_only=True)
    assert enqueue.request(site.project, gaps).runs == []


def test_a_once_job_does_not_repeat_its_date_when_its_hour_changes(site):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="once = true")).at("2027-03-02T04:00Z").tick()
    site.configure(NIGHTLY.format(name="a", hour="0 5", more="once = true")).at("2027-03-02T05:00Z").tick()
    site.at("2027-03-03T05:00Z").tick()
    assert [run.status for run in site.runs()] == ["succeeded", "skipped", "succeeded"]


def test_a_dependant_finds_its_upstreams_night_after_the_hour_changes(site):
    more = '[jobs.b]\n    after = ["a"]\n    command = "test -e mended"\n    retries = 0'
    site.configure(NIGHTLY.format(name="a", hour="0 2", more=more)).run("a")
    site.write("mended", "")
    site.configure(NIGHTLY.format(name="a", hour="0 3", more=more))
    assert site.run("b", "2027-03-02").status == "succeeded"
