"""Jobs whose output carries earlier nights on: `append`, and `in_place`."""

from pathlib import Path

import pytest

from lastgood import operations
from lastgood.runner import holds
from lastgood.runner.modes.append import without_piece
from tests.runner.test_outputs import COPY, NIGHTLY, night

APPEND = COPY.replace("out.json", "out.md") + "append = true"
JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'echo $LASTGOOD_DATE >> "$LASTGOOD_OUTPUT"'
output = "a.txt"
"""


@pytest.mark.parametrize(
    ("whole", "edited", "left"),
    [
        ("120\n135\n|0\n", "120\n135\n", "120\n135\n"),
        ("120\n135\n|0\n", "title\n120\n135\n", None),
        ("120\n135\n|0\n", "title\n120\n135\n0\n", "title\n120\n135\n"),
        ("0\n|0\n", "0\n0\nnote\n", "0\nnote\n"),
        ("0\n|0\n", "title\n0\n", None),
        ("1\n|14", "1\n141", None),
    ],
)
def test_only_the_nights_own_lines_are_taken_out_of_an_edited_file(whole, edited, left):
    found = without_piece(edited.encode(), whole.replace("|", "").encode(), whole.index("|"))
    assert found == (left and left.encode())


def test_reruns_after_an_edit_never_double_the_night_however_few_versions_are_kept(site):
    site.configure(f"{JOB}append = true\nkeep = 2").run("a")
    site.write("a.txt", "title\n2027-03-02\n")
    for _ in range(5):
        assert site.run("a").published and site.read("a.txt") == "title\n2027-03-02\n"


def approve(site, run):
    (decision,) = [one for one in holds.waiting(site.project) if one.run == run.id]
    operations.decide(site.project, decision.id, True, "me")
    return site.work().project.run(run.id)


def test_an_edit_does_not_hide_that_a_held_night_lacks_an_approved_one(site):
    site.configure(f'{JOB}append = true\napproval = "publish"')
    first, second = site.run("a"), site.skip(days=1).run("a")
    approve(site, first)
    site.write("a.txt", "title\n2027-03-02\n")
    site.skip(days=1).run("a")
    assert approve(site, second).status == "held" and approve(site, second).published
    assert site.read("a.txt") == "title\n2027-03-02\n2027-03-03\n"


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


def test_append_keeps_a_hand_edit_through_reruns_without_doubling_the_night(site):
    site.configure(APPEND)
    night(site, "one\n")
    night(site, "two\n")
    site.write("out.md", "ONE\ntwo\nby hand\n")
    for text in ("second try\n", "third try\n"):
        night(site, text, "2027-03-04")
        assert site.read("out.md") == f"ONE\nby hand\n{text}"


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


def test_a_renamed_append_job_does_not_add_tonight_again_unasked(site):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).run("a")
    site.configure(NIGHTLY.format(name="b", hour="0 4", more="append = true"))
    assert site.run("b").status == "held"
    assert site.skip(days=1).run("b").published and site.read("a.txt") == "2027-03-02\n2027-03-03\n"


def test_a_late_night_of_an_append_job_is_not_told_to_replace_the_later_ones(site):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).run("a")
    note = site.run("a", "2027-03-01").note
    assert "restore" not in note and Path(note.split()[-1]).read_text() == "2027-03-01\n"
