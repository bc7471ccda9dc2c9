from datetime import UTC, date, datetime, timedelta

import pytest

from lastgood.config.keep import Tiers, retained
from lastgood.config.settings import Job
from lastgood.errors import Refused
from lastgood.runner.prune import Kept, surplus
from lastgood.runner.restore import version_of
from lastgood.series import Series
from tests.crashes.invariants import archived

DAYS = [date(2027, 1, 5) - timedelta(back) for back in range(400)]  # from a Tuesday


def kept(days, **tiers):
    return [str(days[position]) for position in sorted(retained(days, Tiers(**tiers)))]


def test_a_tier_takes_the_newest_of_each_period_and_tiers_overlap():
    assert kept(DAYS, weekly=3) == ["2027-01-05", "2027-01-03", "2026-12-27"]  # the ISO week spans New Year
    assert kept(DAYS, daily=2, monthly=2) == ["2027-01-05", "2027-01-04", "2026-12-31"]


def test_only_periods_that_have_a_version_count():
    assert kept(DAYS[::30], daily=3) == ["2027-01-05", "2026-12-06", "2026-11-06"]
    assert retained([DAYS[0], DAYS[0], DAYS[1], DAYS[1], DAYS[2]], Tiers(daily=2)) == {0, 2}


def test_a_tier_with_room_keeps_the_oldest_too():
    assert kept(DAYS, yearly=4) == ["2027-01-05", "2026-12-31", "2025-12-31", "2025-12-02"]


def test_a_date_from_the_future_pushes_out_no_other():
    assert retained([None, *DAYS], Tiers(last=2)) == {0, 1, 2}


def test_only_a_stated_size_cuts_tiers_short():
    slots = [datetime(day.year, day.month, day.day, tzinfo=UTC) for day in DAYS[:5]]
    large = [Kept(9 - at, "run", str(at), 6 * 10**9, slot, slot.date()) for at, slot in enumerate(slots)]
    jobs = [Job(keep=Tiers(daily=4)), Job(keep=Tiers(daily=4), keep_size=20 * 10**9), Job(keep=4)]
    assert [surplus(large, (), job.keep, job.size_limit) for job in jobs] == [[5], [6, 5], [7, 6, 5]]


def test_versions_and_outputs_thin_out_by_the_job_s_date(site):
    site.at("2027-02-25T12:00Z").configure("""
        [jobs.job]
        command = "echo $LASTGOOD_DATE > $LASTGOOD_OUTPUT"
        output = "out/{date}.txt"
        date_offset = -1
        keep = { daily = 3, monthly = 2 }
        keep_outputs = { last = 1, monthly = 2 }
    """)
    for _ in range(9):
        site.skip(days=1).run("job")
    assert "".join(archived(site)).split() == ["2027-02-28", "2027-03-03", "2027-03-04", "2027-03-05"]
    assert sorted(path.stem for path in site.root.glob("out/*")) == ["2027-02-28", "2027-03-05"]
    assert version_of(site.project, Series("job"), date(2027, 2, 28)) == 4
    with pytest.raises(Refused, match="The nearest is of 2027-02-28"):
        version_of(site.project, Series("job"), date(2027, 2, 26))
