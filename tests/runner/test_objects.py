"""output = "s3://...": a destination like any file."""

import pytest

from lastgood import operations, preflight
from lastgood.review import health
from lastgood.runner import holds
from tests.crashes.invariants import archived

pytest_plugins = ["tests.support.s3_fixtures"]


@pytest.fixture
def night(s3_site, bucket):
    def night(text, name="file.txt", more=""):
        job = f'command = "cat next > $LASTGOOD_OUTPUT"\noutput = "{bucket.url}/{name}"\n{more}'
        s3_site.configure(f"[jobs.job]\n{job}").skip(days=1).write("next", text)
        return s3_site.run("job")

    return night


def test_what_is_there_is_archived_first_and_can_be_compared_and_restored(night, site, bucket):
    bucket.write("file.txt", "theirs\n")
    assert night("ours\n").published
    assert (bucket.read("file.txt"), archived(site)) == ("ours\n", ["theirs\n", "ours\n"])
    assert "-theirs" in site.cli("diff", "job", status=None).stdout
    assert site.json("restore", "job")[0]["output"] == f"{bucket.url}/file.txt"
    assert (bucket.read("file.txt"), bucket.unfinished()) == ("theirs\n", [])


def test_an_edit_at_the_last_moment_is_kept_and_the_run_is_held(night, site, bucket, front):
    night("one\n")

    def edit(request):
        if request.completes:
            front.out(False)
            bucket.write("file.txt", "edit\n")

    front.rule = edit
    assert (night("two\n").status, bucket.read("file.txt")) == ("held", "edit\n")
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "me")
    site.work()
    assert (bucket.read("file.txt"), archived(site)) == ("two\n", ["one\n", "two\n", "edit\n"])


def test_nights_are_appended(night, bucket):
    for text in ("one\n", "two\n"):
        night(text, more="append = true")
    assert bucket.read("file.txt") == "one\ntwo\n"


def test_keep_outputs_removes_only_its_own_objects(night, bucket):
    for number in range(4):
        night(f"night {'abcd'[number]}\n", "{date}.txt", "keep_outputs = 2")
        if number == 1:
            bucket.write("2027-03-03.txt", "edit\n")
    assert bucket.keys() == ["2027-03-03.txt", "2027-03-05.txt", "2027-03-06.txt"]


def test_an_outage_is_not_taken_for_a_deleted_file(night, site, bucket, front):
    night("one\n")
    front.out()
    [status] = health.status(site.project)
    assert (status.problem.state, status.gone) == ("unreachable", False)
    assert [one.status for one in operations.verify(site.project, "job")] == ["ok", "unreachable"]
    failed = night("two\n")
    assert (failed.status, failed.error.reason) == ("failed", "storage")
    assert "cannot be read just now" in failed.note
    front.out(False)
    night("two\n")
    bucket.delete("file.txt")
    assert health.status(site.project)[0].problem.state == "missing"


def test_a_write_that_lands_as_the_store_falls_silent_is_not_taken_for_an_edit(night, site, bucket, front):
    night("one\n")
    start = []

    def fall_silent(request):
        if request.completes and not start:
            start.append(site.now)
            return "lose"
        return 503 if start == [site.now] else None  # until the wait before the next try

    front.rule = fall_silent
    assert night("two\n").published
    assert (bucket.read("file.txt"), archived(site)) == ("two\n", ["one\n", "two\n"])


def test_check_tries_the_store_and_says_what_is_weaker(s3_site, bucket, front):
    job = f'[jobs.job]\ncommand = "true"\noutput = "{bucket.url}/{{date}}.txt"\n'
    project = s3_site.configure(f'{job}[offsite]\nurl = "{bucket.url}/copy"').project

    def levels():
        return {subject: level for level, subject, _ in preflight.check(project)}

    assert (levels()["jobs.job"], levels()["offsite"], bucket.keys()) == ("ok", "ok", [])
    front.rule = lambda request: 501 if "If-Match" in request.headers else None
    assert (levels()["jobs.job"], bucket.unfinished()) == ("warning", [])
    front.out()
    assert (levels()["jobs.job"], levels()["offsite"]) == ("fault", "fault")


def test_a_restore_that_lands_as_the_store_falls_silent_counts_once_it_answers(night, site, bucket, front):
    for text in ("one\n", "two\n"):
        night(text)

    def fall_silent(request):
        if request.completes:
            front.out()
            return "lose"

    front.rule = fall_silent
    with pytest.raises(OSError, match="HTTP 503"):
        operations.restore(site.project, "job")
    front.out(False)
    assert (health.status(site.project)[0].standing.version, bucket.read("file.txt")) == (1, "one\n")


def test_runs_shows_the_address(night, site, bucket):
    night("one\n")
    assert site.json("runs")[0]["output"] == f"{bucket.url}/file.txt"
