"""Green means that the right file is there."""

from datetime import date

import pytest

from lastgood import operations
from lastgood.errors import UsageError
from lastgood.review import health
from lastgood.runner.claim import claimed
from lastgood.runner.queue.enqueue import Request
from lastgood.scheduler import reconcile
from lastgood.storage.ledger import notices

JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'test ! -e broken; echo $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
retries = 0
"""
PLAIN, DATED = JOB + 'output = "a.txt"\n', JOB + 'output = "{date}.txt"\n'
DELIVERED = PLAIN + 'deliver = { to = "json://127.0.0.1:1/" }\n'
CHAIN = PLAIN + '[jobs.b]\nafter = "a"\ncommand = "true"\n'


def states(site):
    return [job.problem and job.problem.state for job in health.status(site.project)]


def night(site, broken=False, day=None):
    if broken:
        site.write("broken", "")
    run = site.skip(days=0 if day else 1).run("a", day)
    (site / "broken").unlink(missing_ok=True)
    return run


def run_failed(site):
    operations.run(site.project, operations.failures(site.project))
    return site.work()


@pytest.mark.parametrize("text", [None, ""])
def test_an_output_that_was_deleted_or_emptied_is_red_until_it_is_restored(site, text):
    night(site.configure(PLAIN))
    (site / "a.txt").unlink() if text is None else site.write("a.txt", text)
    assert states(site) == ["missing"]
    operations.restore(site.project, "a")
    assert (states(site), site.read("a.txt")) == ([None], "2027-03-03\n")


def test_a_backfill_does_not_pass_for_a_deleted_newer_output(site):
    night(site.configure(PLAIN))
    (site / "a.txt").unlink()
    night(site, day="2027-03-01")
    assert states(site) == ["outdated"]


def test_a_restore_of_an_older_night_is_red_until_it_is_undone_or_dismissed(site):
    night(site.configure(PLAIN)), night(site)
    done = operations.restore(site.project, "a")
    assert states(site) == ["outdated"]
    operations.restore(site.project, "a", done.replaced)
    assert states(site) == [None]
    operations.restore(site.project, "a", done.version.id)
    assert operations.dismiss(site.project, "a") == 1 and states(site) == [None]


@pytest.mark.parametrize(
    ("config", "state"), [(PLAIN, None), (DATED, "gap"), (PLAIN + "append = true", "gap"), (DELIVERED, "gap")]
)
def test_a_later_success_hides_only_a_night_that_it_replaces(site, config, state):
    night(site.configure(config), broken=True)
    assert states(site) == ["failed"]
    night(site)
    assert states(site) == [state]
    assert states(run_failed(site)) == [None] and len(site.runs()) == (3 if state else 2)


def test_a_gap_that_is_filled_is_delivered(site):
    night(site.configure(DELIVERED), broken=True), night(site)
    run_failed(site)
    assert [(group.audience, group.size) for group in notices.groups(site.project.ledger)] == [
        ("recipients", 2)
    ]


def test_missed_nights_stay_in_view_and_can_be_dismissed_one_by_one(site):
    site.configure(DATED).at("2027-03-02T02:00Z").tick().at("2027-03-05T02:00Z").tick()
    assert [str(gap.date) for gap in health.status(site.project)[0].gaps] == ["2027-03-03", "2027-03-04"]
    operations.dismiss(site.project, "a", date(2027, 3, 3))
    assert states(site) == ["gap"] and states(run_failed(site)) == [None]
    assert not (site / "2027-03-03.txt").exists() and (site / "2027-03-04.txt").exists()


def test_a_cancelled_rerun_leaves_the_failure(site):
    failed = night(site.configure(PLAIN), broken=True)
    operations.cancel(site.project, operations.rerun(site.project, failed.id).runs[0])
    assert states(site) == ["gap"]


def test_a_decision_that_expired_is_a_gap(site):
    night(site.configure(PLAIN + 'approval = "publish"\napproval_timeout = "1h"'))
    assert states(site) == ["held"] and states(site.skip(hours=2)) == ["gap"]


def test_a_past_date_that_failed_is_red_until_the_job_succeeds_again(site):
    night(site.configure(PLAIN)), night(site, broken=True, day="2027-02-01")
    assert states(site) == ["gap"]
    night(site)
    assert states(site) == [None]


def test_a_job_with_no_schedule_that_was_mended_is_green(site):
    night(site.configure(DATED.replace('schedule = "0 2 * * *"', "")), broken=True), night(site)
    assert states(site) == [None]


def test_a_job_that_hangs_into_its_next_slot_is_overdue(site):
    site.configure(PLAIN).at("2027-03-02T02:00Z")
    with claimed(site.project, operations.run(site.project, Request(["a"])).runs[0]):
        reconcile(site.project)
        assert states(site) == [None]
        reconcile(site.at("2027-03-03T02:00Z").project)
        assert states(site.skip(minutes=6)) == ["overdue"]


def test_a_paused_upstream_holds_its_dependant_back(site):
    site.configure(CHAIN).at("2027-03-02T02:00Z").tick()
    operations.pause(site.project, "a")
    assert states(site) == [None, None] and states(site.skip(days=1).tick()) == [None, "blocked"]


def test_dismissing_a_gap_dismisses_those_that_it_caused(site):
    night(site.configure(CHAIN), broken=True)
    assert states(site) == ["failed", "gap"]
    operations.dismiss(site.project, "a")
    assert states(site) == [None, None]


@pytest.mark.parametrize("text", ["", "\n# nothing\n"])
def test_an_emptied_configuration_is_a_broken_one(site, text):
    site.write("lastgood.toml", text)
    assert "is empty" in site.cli("status", status=2).stderr


def test_a_flapping_job_is_told_of_a_few_times(site):
    site.configure('[notify]\nurls = "json://127.0.0.1:1/"\n' + PLAIN.replace('schedule = "0 2 * * *"', ""))
    for turn in range(12):
        (site / "broken").touch() if turn % 2 == 0 else (site / "broken").unlink()
        site.run("a")
    assert [group.size for group in notices.groups(site.project.ledger)] == [5]
    site.skip(hours=1).run("a")
    assert [group.size for group in notices.groups(site.project.ledger)] == [6]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [('output = "ftp://host/a.txt"', "must be a path"), ("validate.min_rows = 1", "no output to validate")],
)
def test_what_would_be_ignored_is_refused(site, keys, cause):
    with pytest.raises(UsageError, match=cause):
        site.configure(JOB + keys)
