"""Short sequences in which features meet, of the kind that the model explores at random."""

import gzip
from datetime import date

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.review import gaps, health
from lastgood.runner import archives, edits, holds
from lastgood.runner.queue.enqueue import Request
from lastgood.storage import parts
from lastgood.storage.ledger import versions

JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'cp made "$LASTGOOD_OUTPUT"'
retries = 0
output = "a.txt"
"""
COPY = """
[jobs.b]
after = "a"
command = 'cat "$LASTGOOD_INPUT_A" > "$LASTGOOD_OUTPUT"'
output = "b.txt"
"""


def make(site, text, day=None, job="a"):
    site.write("made", text)
    return site.run(job, day)


def red(site):
    return [job.job for job in health.status(site.project) if job.problem]


def test_a_night_filled_in_an_appended_file_reaches_its_dependant(site):
    make(site.configure(f"{JOB}append = true{COPY}"), "two\n")
    make(site, "one\n", "2027-03-01")
    assert site.read("b.txt") == "one\ntwo\n"


def test_run_failed_fills_a_dependants_night_that_its_upstream_does_not_owe(site):
    site.configure(JOB + COPY.replace("b.txt", "b-{date}.txt")).write("made", "text")
    site.at("2027-03-02T02:00Z").tick().at("2027-03-04T02:00Z").tick()
    operations.run(site.project, operations.failures(site.project))
    assert not red(site.work())


def test_a_rerun_after_a_rename_rebuilds_dependants(site):
    chain = JOB + COPY.replace("b.txt", "b-{date}.txt")
    make(site.configure(chain), "wrong"), make(site.skip(days=1), "next")
    site.configure(chain.replace("jobs.a", "jobs.c").replace('"a"', '"c"').replace("_A", "_C"))
    make(site, "right", "2027-03-02", job="c")
    assert site.read("b-2027-03-02.txt") == "right"


def test_a_restore_after_a_lost_ledger_rebuilds_dependants(site):
    make(site.configure(JOB + COPY), "right"), make(site, "wrong")
    (site / ".lastgood/ledger.db").unlink()
    operations.restore(site.project, "a")
    assert site.work().read("b.txt") == "right"


def test_an_older_night_at_a_new_path_is_not_green(site):
    make(site.configure(JOB), "newest")
    make(site.configure(JOB.replace("a.txt", "new.txt")), "old", "2027-02-01")
    assert red(site)


def test_a_held_night_is_still_in_view_after_a_rename(site):
    asking = f'{JOB}append = true\napproval = "publish"'
    make(site.configure(asking), "one\n")
    make(site.configure(f"{JOB}append = true".replace("jobs.a", "jobs.c")).skip(days=1), "two\n", job="c")
    assert "one" in site.read("a.txt") or red(site)


def test_an_edit_that_leaves_the_file_invalid_is_not_green(site):
    make(site.configure(JOB.replace("a.txt", "a.json")), "[1]")
    site.write("a.json", "[1, ")
    assert red(site)


def test_an_edit_of_an_earlier_dates_file_reaches_that_dates_dependant(site):
    site.configure(JOB.replace("a.txt", "a-{date}.txt") + COPY.replace("b.txt", "b-{date}.txt"))
    make(site, "wrong"), make(site.skip(days=1), "next")
    site.write("a-2027-03-02.txt", "right")
    edits.take_in(site.project, ["a"])
    assert site.work().read("b-2027-03-02.txt") == "right"


def test_a_late_night_is_carried_on_after_a_rename(site):
    daily = f"{JOB}append = true".replace("a.txt", "{date}.txt")
    make(site.configure(daily), "two\n"), make(site, "one\n", "2027-03-01")
    make(site.configure(daily.replace("jobs.a", "jobs.c")).skip(days=1), "three\n", job="c")
    assert site.read("2027-03-03.txt") == "one\ntwo\nthree\n"


EACH = JOB.replace("a.txt", "{item}-{date}.txt") + 'for_each = ["x", "y"]'


def test_a_range_for_one_member_leaves_the_nights_that_it_has(site):
    make(site.configure(EACH), "that night's")
    site.write("made", "today's")
    operations.run(site.project, Request(["a:x"], [date(2027, 3, 2)], ranged=True, gaps_only=True))
    assert site.work().read("x-2027-03-02.txt") == "that night's"


def test_a_missed_night_of_dated_members_stays_in_view(site):
    site.configure(EACH).write("made", "text")
    site.at("2027-03-02T02:00Z").tick().at("2027-03-04T02:00Z").tick()
    assert red(site)


def test_restore_brings_back_the_newest_dated_file_also_after_a_failed_run(site):
    site.configure(JOB.replace("a.txt", "{date}.txt"))
    make(site, "wrong"), make(site, "right"), make(site.skip(days=1), "newest")
    (site / "2027-03-03.txt").unlink(), (site / "made").unlink()
    site.run("a")
    assert operations.restore(site.project, "a").output == "2027-03-03.txt"


def test_deleting_an_appended_file_does_not_clear_a_night_that_a_restore_took(site):
    make(site.configure(f"{JOB}append = true"), "one\n"), make(site.skip(days=1), "two\n")
    operations.restore(site.project, "a")
    (site / "a.txt").unlink()
    make(site.skip(days=1), "three\n")
    assert "two" in site.read("a.txt") or red(site)


def test_a_night_is_asked_about_once_after_its_hour_has_moved(site):
    asking = f'{JOB}approval = "publish"'
    site.configure(asking).write("made", "text")
    site.at("2027-03-02T02:00Z").tick()
    site.configure(asking.replace("0 2 *", "0 3 *")).at("2027-03-02T03:00Z").tick()
    assert len(holds.waiting(site.project)) == 1


def test_a_renamed_job_fills_the_night_that_it_inherits(site):
    make(site.configure(f'{JOB}append = true\napproval = "publish"'), "one\n")
    make(site.configure(f"{JOB}append = true".replace("jobs.a", "jobs.c")).skip(days=1), "two\n", job="c")
    site.write("made", "one\n")
    operations.run(site.project, operations.failures(site.project))
    assert (site.work().read("a.txt"), red(site), holds.waiting(site.project)) == ("one\ntwo\n", [], [])


def test_a_missed_night_of_members_is_made_up_for_within_their_month(site):
    site.configure(EACH.replace("{date}", "{date:%Y-%m}")).write("made", "text")
    site.at("2027-03-02T02:00Z").tick().at("2027-03-04T02:00Z").tick()
    assert not red(site)


def test_a_restore_over_a_deleted_file_names_the_nights_that_it_lacks(site):
    first = make(site.configure(f"{JOB}append = true"), "two\n")
    make(site, "one\n", "2027-03-01")
    (site / "a.txt").unlink()
    operations.restore(site.project, "a", first.version)
    assert [gap.date for gap in health.status(site.project)[0].gaps] == [date(2027, 3, 1)]


def test_a_backfill_after_a_rename_rebuilds_dependants(site):
    chain = f"{JOB}append = true{COPY}"
    make(site.configure(chain), "two\n")
    site.configure(chain.replace("jobs.a", "jobs.c").replace('"a"', '"c"').replace("_A", "_C"))
    make(site, "one\n", "2027-03-01", job="c")
    assert site.read("b.txt") == "one\ntwo\n"


def test_a_late_night_is_carried_on_after_the_hour_has_moved(site):
    daily = f"{JOB}append = true".replace("a.txt", "{date}.txt")
    make(site.configure(daily).at("2027-03-02T02:30Z"), "two\n"), make(site, "one\n", "2027-03-01")
    site.write("made", "two\n")
    site.tick().configure(daily.replace("0 2 *", "0 3 *")).at("2027-03-02T03:00Z").tick()
    make(site.skip(days=1), "three\n")
    assert site.read("2027-03-03.txt") == "one\ntwo\nthree\n"


def test_a_rerun_replaces_its_night_after_an_earlier_hour_and_a_lost_ledger(site):
    make(site.configure(JOB), "wrong")
    site.close(), (site / ".lastgood/ledger.db").unlink()
    make(site.configure(JOB.replace("0 2 *", "0 1 *")), "right")
    assert site.read("a.txt") == "right"


def test_a_late_night_is_carried_on_by_a_rerun_over_an_edit(site):
    site.configure(f"{JOB}append = true".replace("a.txt", "{date}.txt"))
    make(site, "two\n"), site.write("2027-03-02.txt", "by hand\ntwo\n")
    make(site, "one\n", "2027-03-01"), make(site, "two\n"), make(site, "two\n")
    make(site.skip(days=1), "three\n")
    assert site.read("2027-03-03.txt") == "by hand\none\ntwo\nthree\n"


def test_a_restored_later_night_is_not_replaced_by_an_earlier_one(site):
    newest = make(site.configure(JOB), "newest")
    (site / "a.txt").unlink()
    make(site, "old", "2027-03-01")
    operations.restore(site.project, "a", newest.version)
    make(site, "old again", "2027-03-01")
    assert (site.read("a.txt"), red(site)) == ("newest", [])


def lose_ledger(site, toml):
    site.close(), (site / ".lastgood/ledger.db").unlink()
    return "a"


def rename(site, toml):
    site.configure(toml.replace("jobs.a", "jobs.c"))
    return "c"


MEMBERS = JOB.replace("a.txt", "{item}.txt") + 'for_each = ["a", "y"]'


@pytest.mark.parametrize("toml", [JOB, MEMBERS])
@pytest.mark.parametrize("forget", [lose_ledger, rename])
def test_a_deleted_output_is_red_after_a_lost_ledger_or_a_rename_until_it_is_dismissed(site, toml, forget):
    make(site.configure(toml), "text")
    name = forget(site, toml)
    assert not red(site)
    (site / "a.txt").unlink()
    assert red(site) == [name]
    operations.dismiss(site.project, name)
    assert not red(site)


def test_members_are_red_once_their_output_has_moved(site):
    make(site.configure(MEMBERS), "text")
    assert red(site.configure(MEMBERS.replace("{item}", "new/{item}")))
    make(site, "text")
    assert not red(site)


def test_a_member_is_restored_after_a_lost_ledger(site):
    make(site.configure(MEMBERS), "right"), make(site, "wrong")
    lose_ledger(site, MEMBERS)
    operations.restore(site.project, "a:y")
    assert site.read("y.txt") == "right"


def test_a_members_gap_outlasts_two_renames(site):
    site.configure(EACH).run("a")
    for name in "cd":
        assert red(site.configure(EACH.replace("jobs.a", f"jobs.{name}"))) == [name]


def test_an_older_night_at_a_new_path_can_be_dismissed(site):
    make(site.configure(JOB), "newest")
    make(site.configure(JOB.replace("a.txt", "new.txt")), "old", "2027-02-01")
    operations.dismiss(site.project, "a")
    assert not red(site)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "7,%Y/%m/%d"])
def test_a_backfill_asks_before_it_doubles_a_date_that_someone_else_appended(site, spelling):
    first, second = (f"{date(2027, 2, day):{spelling}},sold\n" for day in (1, 2))
    site.configure(f"{JOB}append = true").write("a.txt", first)
    assert make(site, first.replace("sold", "again"), "2027-02-01").status == "held"
    assert make(site, second, "2027-02-02").status == "succeeded"
    assert site.read("a.txt") == first + second


DAILY = f"{JOB}append = true".replace("a.txt", "{date}.txt")


def test_a_backfill_among_someone_elses_daily_files_loses_none_of_their_nights(site):
    site.configure(DAILY).write("2027-02-27.txt", "27\n"), site.write("2027-03-01.txt", "27\n1\n")
    make(site, "28\n", "2027-02-28"), make(site, "2\n")
    assert sorted(site.read("2027-03-02.txt").split()) == ["1", "2", "27", "28"]


def test_a_daily_file_that_was_carried_on_by_hand_doubles_no_night(site):
    make(site.configure(DAILY), "two\n"), site.write("2027-03-03.txt", "two\nthree\n")
    make(site.skip(days=2), "four\n"), make(site.skip(days=1), "five\n")
    assert site.read("2027-03-05.txt") == "two\nthree\nfour\nfive\n"


def test_late_nights_are_carried_on_though_their_own_versions_are_pruned(site):
    make(site.configure(f"{DAILY}\nkeep = 1"), "two\n")
    for day in (25, 26, 27, 28):
        make(site, f"{day}\n", f"2027-02-{day}")
    make(site.skip(days=1), "three\n")
    assert site.read("2027-03-03.txt").split() == ["25", "26", "27", "28", "two", "three"]


def test_a_late_night_is_fitted_to_the_columns_of_the_daily_file(site):
    make(site.configure(DAILY.replace(".txt", ".csv")), "name,sum\nb,2\n")
    make(site, "sum,name\n1,a\n", "2027-03-01"), make(site.skip(days=1), "name,sum\nc,3\n")
    assert site.read("2027-03-03.csv") == "name,sum\na,1\nb,2\nc,3\n"


def test_a_rerun_does_not_bring_back_an_edit_that_a_restore_undid(site):
    first = make(site.configure(DAILY), "two\n")
    site.write("2027-03-02.txt", "by hand\ntwo\n")
    operations.restore(site.project, "a", first.version)
    make(site, "again\n")
    assert site.read("2027-03-02.txt") == "again\n"


MAILED = f'{JOB}deliver.to = "a@example.org"\n[notify]\nurls = "mailto://127.0.0.1:1?from=b@example.org"'


def test_a_failed_night_is_delivered_when_it_is_filled_after_its_hour_has_moved(site):
    site.configure(MAILED).run("a", "2027-03-01")
    assert make(site.configure(MAILED.replace("0 2 *", "0 3 *")), "text", "2027-03-01").options.sent


def test_a_range_leaves_a_members_file_from_before_lastgood_also_after_a_failure(site):
    site.configure(EACH).write("x-2027-03-01.txt", "that night's")
    site.run("a:x", "2027-03-01"), site.write("made", "today's")
    operations.run(site.project, Request(["a"], [date(2027, 3, 1)], ranged=True, gaps_only=True))
    assert site.work().read("x-2027-03-01.txt") == "that night's"


def test_a_former_names_deleted_file_is_red_though_an_older_date_was_made_since(site):
    make(site.configure(DAILY), "two\n")
    make(site, "one\n", "2027-03-01", job=rename(site, DAILY))
    (site / "2027-03-02.txt").unlink()
    assert red(site)
    make(site, "again\n", "2027-03-01", job="c")
    assert red(site)


def test_a_renamed_jobs_own_deleted_output_is_dismissed_for_good(site):
    make(site.configure(JOB), "old")
    make(site.skip(days=1), "new", job=rename(site, JOB))
    (site / "a.txt").unlink()
    operations.dismiss(site.project, "c")
    assert not red(site)


def test_a_button_does_not_dismiss_a_gap_that_came_between_those_it_showed(site):
    site.configure(DAILY).run("a", "2027-02-01"), site.run("a", "2027-02-03")
    seen = gaps.mark(gaps.of(health.status(site.project)[0]))
    site.run("a", "2027-02-02")
    with pytest.raises(Refused, match="changed meanwhile"):
        gaps.require_seen(site.project, "a", seen)


def test_a_night_that_was_held_twice_is_still_delivered(site):
    site.configure(MAILED.replace("retries", 'approval = "publish"\nretries'))
    make(site, "held"), make(site.skip(days=1), "held again", "2027-03-02")
    assert make(site.configure(MAILED), "right", "2027-03-02").options.sent


def test_a_range_after_a_lost_ledger_rebuilds_the_dependant_of_what_it_makes(site):
    chain = JOB.replace("a.txt", "a-{date}.txt") + COPY.replace("b.txt", "b-{date}.txt")
    make(site.configure(chain), "old")
    lose_ledger(site, chain), (site / "a-2027-03-02.txt").unlink(), site.write("made", "new")
    operations.run(site.project, Request(["a"], [date(2027, 3, 2)], ranged=True, gaps_only=True))
    assert site.work().read("b-2027-03-02.txt") == "new"


def test_a_deleted_output_can_be_dismissed_though_the_job_once_had_another_path(site):
    make(site.configure(JOB), "old")
    make(site.configure(JOB.replace("a.txt", "new.txt")).skip(days=1), "new")
    (site / "new.txt").unlink()
    operations.dismiss(site.project, "a")
    assert not red(site)


def tonights(site):
    make(site.skip(days=1), "next\n")
    return site.read(f"{site.now.date()}.txt").split()


def test_gaps_that_are_filled_newest_first_are_not_pruned_before_they_are_carried_on(site):
    make(site.configure(f"{DAILY}\nkeep = 1"), "two\n")
    for day in (28, 27, 26, 25):
        make(site, f"{day}\n", f"2027-02-{day}")
    assert tonights(site) == ["25", "26", "27", "28", "two", "next"]


def test_more_late_nights_than_a_file_remembers_are_all_carried_on(site, monkeypatch):
    monkeypatch.setattr(parts, "MOST_PARTS", 2)
    make(site.configure(f"{DAILY}\nkeep = 1"), "two\n")
    for day in range(24, 29):
        make(site, f"{day}\n", f"2027-02-{day}")
    assert tonights(site) == ["24", "25", "26", "27", "28", "two", "next"]
    assert tonights(site) == ["24", "25", "26", "27", "28", "two", "next", "next"]


def test_a_late_night_whose_version_is_missing_is_asked_about_once(site):
    make(site.configure(DAILY), "two\n")
    late = versions.get(site.project.ledger, make(site, "one\n", "2027-03-01").version)
    archives.place(site.project, late).unlink()
    assert "2027-03-01 was made late" in make(site.skip(days=1), "three\n").note
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "me")
    assert tonights(site.work()) == ["two", "three", "next"]


def test_a_restore_of_an_earlier_date_is_carried_on_for_good(site):
    right = make(site.configure(DAILY), "right\n")
    make(site, "wrong\n"), tonights(site)
    operations.restore(site.project, "a", right.version)
    assert tonights(site) == ["right", "next", "next"]
    assert tonights(site) == ["right", "next", "next", "next"]


def test_an_old_gap_is_filled_with_the_nights_before_it_though_their_files_are_gone(site):
    make(site.configure(f"{DAILY}\nkeep = 1\nkeep_outputs = 1"), "two\n")
    site.skip(days=1), tonights(site), tonights(site), tonights(site)
    make(site, "three\n", "2027-03-03")
    assert site.read("2027-03-03.txt") == "two\nthree\n"


def test_a_bad_row_in_last_nights_file_holds_the_next_until_it_is_mended(site):
    make(site.configure(DAILY.replace(".txt", ".jsonl")), '{"n": 2}\n')
    site.write("2027-03-02.jsonl", '{"n": 2}\n{"n": 0\n')
    assert make(site.skip(days=1), '{"n": 3}\n').status == "held"
    site.write("2027-03-02.jsonl", '{"n": 2}\n{"n": 0}\n')
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "me")
    assert site.work().read("2027-03-03.jsonl") == '{"n": 2}\n{"n": 0}\n{"n": 3}\n'


APPENDED = f"{JOB}append = true"
APPENDED_MEMBERS = f"{MEMBERS}\nappend = true"


@pytest.mark.parametrize("toml", [APPENDED, APPENDED_MEMBERS])
@pytest.mark.parametrize("forget", [lose_ledger, rename])
def test_a_range_passes_over_the_nights_that_an_appended_file_has(site, toml, forget):
    make(site.configure(toml), "two\n")
    name, days = forget(site, toml), [date(2027, 3, 1), date(2027, 3, 2)]
    site.write("made", "today's\n")
    operations.run(site.project, Request([name], days, ranged=True, gaps_only=True))
    assert site.work().read("a.txt") == "today's\ntwo\n"


@pytest.mark.parametrize("toml", [APPENDED, APPENDED_MEMBERS])
@pytest.mark.parametrize("forget", [lose_ledger, rename])
def test_a_night_that_falls_due_before_the_job_is_known_again_is_a_gap(site, toml, forget):
    site.configure(toml).write("made", "text\n")
    site.at("2027-03-02T02:00Z").tick()
    name = forget(site, toml)
    site.at("2027-03-03T06:00Z").tick()
    assert [gap.date for gap in health.status(site.project, [name])[0].gaps] == [date(2027, 3, 3)]


def test_a_rename_leaves_the_parts_of_a_compressed_file_in_their_places(site):
    toml = APPENDED.replace("a.txt", "a.txt.gz").replace('cp made "', 'gzip < made > "')
    make(site.configure(toml), "two\n"), make(site.skip(days=1), "three\n")
    make(site, "again\n", "2027-03-02", job=rename(site, toml))
    assert gzip.decompress((site / "a.txt.gz").read_bytes()) == b"again\nthree\n"


def test_an_appended_file_that_was_moved_away_and_dismissed_starts_anew(site):
    make(site.configure(APPENDED), "old\n")
    (site / "a.txt").rename(site / "old.txt")
    operations.dismiss(site.project, "a")
    make(site.skip(days=1), "new\n")
    assert site.read("a.txt") == "new\n"


@pytest.mark.parametrize(
    "name, left",
    [("a.csv", b"\n"), ("a.csv", b"n,m\n"), ("a.csv.gz", gzip.compress(b"", mtime=0))],
    ids=["newline", "header", "gzip"],
)
def test_an_output_that_is_as_good_as_empty_is_red(site, name, left):
    toml = JOB.replace("a.txt", name) + "validate.min_rows = 1"
    make(site.configure(toml.replace('cp made "', 'gzip < made > "') if "gz" in name else toml), "n,m\n1,2\n")
    assert not red(site)
    (site / name).write_bytes(left)
    assert red(site)


def test_a_killed_commands_runs_are_taken_on_when_it_is_given_again(site):
    site.configure(JOB.replace("a.txt", "{date}.txt") + COPY)
    wanted = Request(["a"], [date(2027, 3, 1), date(2027, 3, 2)], ranged=True, gaps_only=True)
    left = operations.run(site.project, wanted).runs
    assert operations.run(site.project, wanted, owner="again").runs == left


def test_a_missed_night_stays_in_view_when_only_one_member_has_tried_it(site):
    site.configure(EACH).write("made", "text")
    site.at("2027-03-02T02:00Z").tick().at("2027-03-04T02:00Z").tick()
    (site / "made").unlink(), site.run("a:x", "2027-03-03"), site.write("made", "text")
    operations.run(site.project, operations.failures(site.project))
    assert site.work().read("y-2027-03-03.txt") == "text"


def test_a_trial_does_not_hide_that_the_newest_file_is_gone(site):
    site.configure(JOB.replace("a.txt", "{date}.txt"))
    make(site, "two"), make(site.skip(days=1), "three"), (site / "2027-03-03.txt").unlink()
    site.skip(days=1).run("a", trial={})
    assert red(site)


def test_daily_files_start_anew_once_all_are_moved_away_and_dismissed(site):
    make(site.configure(DAILY), "two\n"), tonights(site)
    (site / "2027-03-03.txt").unlink(), operations.dismiss(site.project, "a")
    assert tonights(site) == ["two", "next", "next"]
    (site / "2027-03-02.txt").unlink(), (site / "2027-03-04.txt").unlink()
    operations.dismiss(site.project, "a")
    assert (tonights(site), tonights(site)) == (["next"], ["next", "next"])


def tick(site, instant, text):
    site.write("made", f"{text}\n")
    return site.at(f"2027-03-{instant}Z").tick().runs()[-1]


def test_a_new_date_offset_asks_before_it_replaces_last_nights_part(site):
    tick(site.configure(APPENDED), "02T02:00", "two")
    held = tick(site.configure(f"{APPENDED}\ndate_offset = -1"), "03T02:00", "three")
    assert (held.status, site.read("a.txt")) == ("held", "two\n")


@pytest.mark.parametrize("toml, name", [(APPENDED, "a.txt"), (DAILY, "2027-03-02.txt")])
def test_no_part_is_lost_when_a_job_that_ran_twice_a_day_becomes_daily(site, toml, name):
    site.configure(toml.replace("0 2 *", "0 2,14 *"))
    tick(site, "01T02:00", "1"), tick(site, "01T14:00", "2")
    if name == "a.txt":
        tick(site, "02T02:00", "3")
    tick(site.configure(toml.replace("0 2 *", "0 14 *")), "02T14:00", "4")
    assert site.read(name).split() == (["1", "2", "3", "4"] if name == "a.txt" else ["1", "2", "4"])


def test_a_gap_that_is_older_than_the_remembered_parts_is_filled_unasked(site, monkeypatch):
    monkeypatch.setattr(parts, "MOST_PARTS", 2)
    site.configure(APPENDED).run("a")
    for text in "345":
        make(site.skip(days=1), f"{text}\n")
    assert make(site, "2\n", "2027-03-02").published
    assert make(site, "again\n", "2027-03-03").status == "held"


def test_a_renamed_job_stays_paused(site):
    tick(site.configure(JOB), "02T02:00", "two"), operations.pause(site.project, "a")
    rename(site, JOB)
    assert tick(site, "03T02:00", "three").status == "skipped"


def test_a_once_job_with_another_environment_is_no_renamed_one(site):
    once = '[jobs.{0}]\nschedule = "0 2 * * *"\nonce = true\ncommand = "echo $TO >> sent"\nenv.TO = "{0}"'
    site.configure(once.format("a")).run("a"), site.configure(once.format("b")).run("b")
    assert site.read("sent") == "a\nb\n"


def test_a_members_rerun_replaces_its_night_after_an_earlier_hour_and_a_rename(site):
    make(site.configure(MEMBERS), "wrong")
    make(site, "right", job=rename(site, MEMBERS.replace("0 2 *", "0 1 *")))
    assert site.read("y.txt") == "right"
