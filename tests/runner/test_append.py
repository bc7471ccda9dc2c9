"""Jobs whose output carries earlier nights on: `append`, and `in_place`."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from lastgood import operations
from lastgood.review import health
from lastgood.runner import holds
from tests.runner.test_outputs import COPY, NIGHTLY, night

APPEND = COPY.replace("out.json", "out.md") + "append = true"
JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'echo $LASTGOOD_DATE >> "$LASTGOOD_OUTPUT"'
output = "a.txt"
"""


@pytest.mark.parametrize(
    ("edited", "result"),
    [
        ("one\ntwo\nby hand\n", "one\nagain\nby hand\n"),
        ("title\nONE\ntwo\n", "title\nONE\nagain\n"),
        ("one\r\ntwo\r\n", None),
        ("ONE\ntwo\nby hand\n", None),
        ("one\nnot two\n", None),
        ("one\n", None),
    ],
)
def test_a_rerun_after_an_edit_replaces_its_part_only_if_that_is_certain(site, edited, result):
    site.configure(APPEND)
    night(site, "one\n"), night(site, "two\n")
    (site / "out.md").write_bytes(edited.encode())
    run = night(site, "again\n", "2027-03-04")
    assert (run.status, (site / "out.md").read_bytes().decode()) == (
        "succeeded" if result else "held",
        result or edited,
    )


def test_reruns_after_an_edit_never_double_the_night_however_few_versions_are_kept(site):
    site.configure(f"{JOB}append = true\nkeep = 2").run("a")
    site.write("a.txt", "title\n2027-03-02\n")
    for _ in range(5):
        assert site.run("a").published and site.read("a.txt") == "title\n2027-03-02\n"


def approve(site, run):
    (decision,) = [one for one in holds.waiting(site.project) if one.run == run.id]
    operations.decide(site.project, decision.id, True, "me")
    return site.work().project.run(run.id)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_held_nights_wait_and_are_added_once_each_in_any_order(site, order):
    site.configure(f'{JOB}append = true\napproval = "publish"')
    held = [site.skip(days=1).run("a") for _ in range(3)]
    assert approve(site, held[order[0]]).published
    site.write("a.txt", "title\n" + site.read("a.txt"))
    assert approve(site, held[order[1]]).published and approve(site, held[order[2]]).published
    assert site.read("a.txt") == "title\n2027-03-03\n2027-03-04\n2027-03-05\n"


def test_a_held_night_in_place_asks_again_before_it_drops_an_approved_one(site):
    site.configure(f'{JOB}in_place = true\napproval = "publish"')
    first, second = site.run("a"), site.skip(days=1).run("a")
    approve(site, first)
    assert "lacks a night" in approve(site, second).note
    assert site.read("a.txt") == "2027-03-02\n"
    assert approve(site, second).published


def test_a_late_night_of_a_dated_job_says_that_later_files_lack_it(site):
    site.configure(f"{JOB}append = true".replace("a.txt", "{date}.txt")).run("a")
    late = site.run("a", "2027-03-01")
    assert late.published and late.note.startswith("2027-03-02.txt was made before it")


def test_append_grows_night_by_night_and_a_rerun_replaces_its_own_night(site):
    site.configure(APPEND)
    night(site, "one")
    night(site, "two\n")
    night(site, "two again\n", "2027-03-04")
    assert site.read("out.md") == "one\ntwo again\n"
    assert night(site, " \n").error.reason == "invalid_output"


@pytest.mark.parametrize(("found", "status"), [('{"n": 1}\n{"n":\n', "held"), ("\n", "succeeded")])
def test_append_does_not_start_afresh_over_a_file_that_it_cannot_add_to(site, found, status):
    site.configure(APPEND.replace("out.md", "out.jsonl")).write("out.jsonl", found)
    assert night(site, '{"n": 2}\n').status == status
    assert (site.read("out.jsonl") == found) == (status == "held")


def test_append_drops_a_repeated_csv_header(site):
    site.configure(APPEND.replace("out.md", "out.csv"))
    night(site, "day,n\n3,1\n")
    night(site, "day,n\n4,2\n")
    assert site.read("out.csv") == "day,n\n3,1\n4,2\n"


@pytest.mark.parametrize("change", ["name", "hour", "ledger"])
def test_a_night_is_there_once_whatever_has_changed(site, change):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).at("2027-03-02T04:00Z").tick()
    name = "b" if change == "name" else "a"
    site.configure(NIGHTLY.format(name=name, hour="0 6" if change == "hour" else "0 4", more="append = true"))
    if change == "ledger":
        (site / ".lastgood/ledger.db").unlink()
    assert site.at("2027-03-02T06:00Z").tick().run(name).published
    assert site.run(name, "2027-03-01").published and site.skip(days=1).run(name).published
    assert site.read("a.txt") == "2027-03-01\n2027-03-02\n2027-03-03\n"


def test_a_rerun_after_a_restore_builds_on_what_was_restored(site):
    site.configure(APPEND)
    night(site, "one\n"), night(site, "wrong\n"), night(site, "three\n")
    operations.restore(site.project, "a"), operations.restore(site.project, "a")
    night(site, "three\n", "2027-03-05")
    assert site.read("out.md") == "one\nthree\n"
    assert [str(gap.date) for gap in health.status(site.project)[0].gaps] == ["2027-03-04"]


def test_an_edit_with_a_bad_row_is_held_and_goes_in_once_it_is_mended(site):
    site.configure(APPEND.replace("out.md", "out.csv"))
    night(site, "day,n\na,1\n")
    site.write("out.csv", "day,n\na,1\nhand,6,late refund\n")
    held = night(site, "day,n\nb,2\n")
    assert held.status == "held" and "late refund" in site.read("out.csv")
    site.write("out.csv", "day,n\na,1\nhand,6")
    assert approve(site, held).published and site.read("out.csv") == "day,n\na,1\nhand,6\nb,2\n"


@pytest.mark.parametrize(
    ("part", "added"),
    [
        ('"Day","n"\nb,2', "b,2\n"),
        ("\ufeffday,n\nb,2\n", "b,2\n"),
        ("b,2\n", "b,2\n"),
        ("n,day\n2,b\n", "b,2\n"),
        ("day;n\nb, c;2\n", '"b, c",2\n'),
        ("day,total\nb,2\n", None),
        ("day,n,more\nb,2,3\n", None),
        ('{"error":"unauthorized","code":401}\n', None),
    ],
)
def test_a_csv_part_must_have_the_files_columns(site, part, added):
    site.configure(APPEND.replace("out.md", "out.csv"))
    night(site, "day,n\na,1\n")
    assert night(site, part).status == ("succeeded" if added else "failed")
    assert site.read("out.csv") == "day,n\na,1\n" + (added or "")


def test_a_compressed_csv_has_one_header_and_its_parts_can_be_replaced(site):
    site.configure(APPEND.replace("out.md", "out.csv.gz").replace("cp next", "gzip < next >"))
    night(site, "day,n\na,1\n"), night(site, "day,n\nb,2"), night(site, "day,n\na,3\n", "2027-03-03")
    assert gzip.decompress((site / "out.csv.gz").read_bytes()) == b"day,n\na,3\nb,2\n"


def test_a_path_that_spans_nights_starts_empty(site):
    site.configure(f"{JOB}append = true".replace("a.txt", "{date:%m}.txt"))
    for day in ("02-27", "02-28", "03-01", "02-26", "03-02"):
        site.run("a", f"2027-{day}")
    assert site.read("02.txt") == "2027-02-26\n2027-02-27\n2027-02-28\n"
    assert site.read("03.txt") == "2027-03-01\n2027-03-02\n"


def test_a_path_for_each_night_carries_on_and_picks_up_a_late_night(site):
    site.configure(f"{JOB}append = true".replace("a.txt", "{date}.txt"))
    site.run("a", "2027-02-28"), site.run("a"), site.run("a", "2027-03-01"), site.skip(days=1).run("a")
    assert site.read("2027-03-03.txt") == "2027-02-28\n2027-03-01\n2027-03-02\n2027-03-03\n"


DAILY = f"{JOB}append = true".replace("a.txt", "{date}.txt")


def test_a_late_night_is_picked_up_even_if_the_newest_file_is_then_edited(site):
    site.configure(DAILY).run("a"), site.run("a", "2027-03-01")
    site.write("2027-03-02.txt", "2027-03-02\nby hand\n")
    site.skip(days=1).run("a")
    assert site.read("2027-03-03.txt") == "2027-03-01\n2027-03-02\nby hand\n2027-03-03\n"


def test_a_night_made_again_is_not_doubled_in_a_later_file_that_was_edited(site):
    site.configure(DAILY).run("a"), site.skip(days=1).run("a"), site.run("a", "2027-03-02")
    site.write("2027-03-03.txt", "2027-03-02, mended\n2027-03-03\n")
    held = site.skip(days=1).run("a")
    assert held.status == "held" and approve(site, held).published
    assert site.read("2027-03-04.txt") == "2027-03-02, mended\n2027-03-03\n2027-03-04\n"


def test_the_next_nights_file_does_not_bring_back_what_a_restore_undid(site):
    site.configure(APPEND.replace("out.md", "{date}.md"))
    night(site, "right\n"), night(site, "wrong\n", "2027-03-03")
    operations.restore(site.project, "a")
    night(site, "next\n")
    assert site.read("2027-03-04.md") == "right\nnext\n"


def test_a_renamed_job_goes_on_from_the_last_file_across_nights_that_have_none(site):
    site.configure(DAILY).run("a")
    site.configure(DAILY.replace("jobs.a", "jobs.b")).skip(days=3).run("b")
    assert site.read("2027-03-05.txt") == "2027-03-02\n2027-03-05\n"


def test_a_backfill_just_after_a_rename_does_not_hide_the_newer_files(site):
    site.configure(DAILY).run("a")
    site.configure(DAILY.replace("jobs.a", "jobs.b")).run("b", "2027-03-01")
    site.skip(days=1).run("b")
    assert site.read("2027-03-03.txt") == "2027-03-01\n2027-03-02\n2027-03-03\n"


def test_a_restore_of_the_same_night_from_before_its_hour_moved_is_no_gap(site):
    site.configure(f"{JOB}append = true").at("2027-03-02T02:00Z").tick()
    (first,) = site.runs()
    site.configure(f"{JOB}append = true".replace("0 2 *", "0 3 *")).at("2027-03-02T03:00Z").tick()
    operations.restore(site.project, "a", first.version)
    assert len(site.runs()) > 1 and not health.status(site.project)[0].problem


def test_a_night_made_before_the_job_appended_is_not_added_again_unasked(site):
    site.configure(JOB).run("a")
    assert site.configure(f"{JOB}append = true").run("a").status == "held"
    assert site.skip(days=1).run("a").published and site.read("a.txt") == "2027-03-02\n2027-03-03\n"


def test_a_database_under_an_innocent_name_is_not_appended(site):
    site.configure(APPEND.replace("out.md", "out.dat"))
    with closing(sqlite3.connect(site / "next")) as db:
        db.execute("CREATE TABLE t (n)")
    assert "SQLite, which cannot be appended to" in site.run("a").error.message
