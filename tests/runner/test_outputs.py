import hashlib
import os
import tempfile
from pathlib import Path

import pytest

from lastgood.errors import Refused
from lastgood.runner import enqueue, inspection, versions
from lastgood.runner.restore import restore

pytestmark = pytest.mark.usefixtures("database")
COPY = """
[jobs.a]
schedule = "0 2 * * *"
command = 'cat "${LASTGOOD_PREVIOUS:-/dev/null}" > saw; cp next "$LASTGOOD_OUTPUT"'
output = "out.json"
retries = 0
"""


def night(site, text, day=None):
    """The next night's run, or one for an earlier date."""
    site.write("next", text)
    return site.run("a", day) if day else site.skip(days=1).run("a")


def archived(site):
    return [versions.path(site.project, one).read_text() for one in versions.listing(site.project, "a")]


def test_a_broken_output_leaves_the_last_good_one(site):
    night(site.configure(COPY), "[1]")
    run = night(site, "[2")
    assert (run.status, run.published, site.read("out.json"), archived(site)) == (
        "failed",
        False,
        "[1]",
        ["[1]"],
    )
    assert (
        run.note == "out.json still holds the version of 2027-03-03. Rerun: lastgood run a --date 2027-03-04"
    )


def test_a_file_that_was_there_is_archived_before_the_attempt_and_is_previous(site):
    site.configure(COPY).write("out.json", "[0]")
    night(site, "broken")
    assert (archived(site), site.read("saw")) == (["[0]"], "[0]")


def test_versions_share_space_with_each_other_and_never_with_the_destination(site):
    site.configure(COPY)
    for _ in range(3):
        night(site, "[1]")
    inodes = {versions.path(site.project, one).stat().st_ino for one in versions.listing(site.project, "a")}
    assert len(archived(site)) == 3
    assert len(inodes) == 1
    assert (site / "out.json").stat().st_nlink == 1


@pytest.mark.parametrize("link", ["ln", "ln -s"])
def test_an_output_that_is_a_link_is_archived_as_a_copy(site, link):
    site.configure(COPY.replace("cp next", f'{link} "$PWD/next"'))
    night(site, "[1]")
    site.write("next", "changed")
    assert (archived(site), site.read("out.json")) == (["[1]"], "[1]")


def test_the_destination_keeps_its_mode_owner_and_symlink_on_another_file_system(site):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as other:
        (real := Path(other, "real.json")).write_text("[0]")
        real.chmod(0o640)
        os.chown(real, *(owner := (1234, 1234) if os.geteuid() == 0 else (os.getuid(), real.stat().st_gid)))
        (site / "out.json").symlink_to(real)
        night(site.configure(COPY), "[1]")
        assert (site / "out.json").is_symlink()
        assert (real.read_text(), real.stat().st_mode & 0o777) == ("[1]", 0o640)
        assert (real.stat().st_uid, real.stat().st_gid) == owner
        assert [path.name for path in Path(other).iterdir()] == ["real.json"]


def test_a_job_that_writes_straight_to_the_destination_is_told(site):
    night(site.configure(COPY), "[1]")
    run = night(site.configure(COPY.replace('"$LASTGOOD_OUTPUT"', "out.json")), "junk")
    assert run.error["reason"] == "wrote_destination"
    assert archived(site) == ["junk", "[1]"]
    restore(site.project, "a")
    assert site.read("out.json") == "[1]"


def test_previous_is_from_an_earlier_slot_for_reruns_and_backfills(site):
    site.configure(COPY)
    for text in ("[3]", "[4]", "[5]"):
        night(site, text)
    assert (night(site, "[55]", "2027-03-05").published, site.read("saw")) == (True, "[4]")
    run = night(site, "[44]", "2027-03-04")
    assert (run.status, run.published, site.read("saw"), site.read("out.json")) == (
        "succeeded",
        False,
        "[3]",
        "[55]",
    )
    assert run.note.endswith(f"lastgood restore a {run.version}")
    restore(site.project, "a", run.version)
    assert site.read("out.json") == "[44]"


@pytest.mark.parametrize(("edit", "seen"), [('["edited"]', '["edited"]'), ('["half', "[1]")])
def test_a_hand_edit_is_kept_and_becomes_previous_if_it_is_valid(site, edit, seen):
    night(site.configure(COPY), "[1]")
    site.write("out.json", edit)
    assert night(site, "[2]").published
    assert (site.read("saw"), archived(site)) == (seen, ["[2]", edit, "[1]"])


def test_history_and_hand_edits_carry_across_dated_destinations(site):
    site.configure(COPY.replace("out.json", "out/{date}.json") + "keep_outputs = 2")
    night(site, "[3]")
    site.write("out/2027-03-03.json", "[33]")
    night(site, "[4]")
    assert site.read("saw") == "[33]"
    for text in ("[5]", "[6]"):
        night(site, text)
    assert sorted(path.stem[-2:] for path in (site / "out").iterdir()) == ["03", "05", "06"]


def test_backfills_and_hand_edits_push_out_no_regular_version(site):
    site.configure(COPY + "keep = 3")
    for number in range(5):
        night(site, f"[{number}]")
    for day in range(1, 6):
        night(site, f'["backfill {day}"]', f"2027-02-0{day}")
    assert [text for text in archived(site) if "backfill" not in text] == ["[4]", "[3]", "[2]"]
    assert len(archived(site)) == len(site.project.archive("a").names()) == 6


def test_keep_size_never_leaves_under_two_and_failures_prune_nothing(site):
    site.configure(COPY)
    for number in range(4):
        night(site, f"[{number}]")
    night(site.configure(COPY + "keep_size = 1"), "broken")
    assert len(archived(site)) == 4
    night(site, "[9]")
    assert archived(site) == ["[9]", "[3]"]


def test_restore_steps_back_is_undoable_and_feeds_previous(site):
    site.configure(COPY)
    for text in ("[1]", "[2]", "[2]", "[3]"):
        night(site, text)
    steps = [(restore(site.project, "a"), site.read("out.json")) for _ in range(2)]
    assert [text for _, text in steps] == ["[2]", "[1]"]
    with pytest.raises(Refused, match="No earlier valid version"):
        restore(site.project, "a")
    restore(site.project, "a", steps[1][0].replaced)
    night(site, "[4]")
    assert site.read("saw") == "[2]"
    restore(site.project, "a")
    assert site.read("out.json") == "[2]"


def test_restore_brings_back_a_deleted_destination(site):
    night(site.configure(COPY), "[1]")
    (site / "out.json").unlink()
    restore(site.project, "a")
    assert site.read("out.json") == "[1]"


def test_diff_compares_the_last_two_and_looks_inside_gzip(site):
    site.configure(COPY.replace("cp next", "gzip < next >").replace("out.json", "out.txt.gz"))
    night(site, "same\nold\n")
    night(site, "same\nnew\n")
    assert list(inspection.diff(site.project, *inspection.pair(site.project, "a")))[3:] == [
        " same",
        "-old",
        "+new",
    ]


APPEND = COPY.replace("out.json", "out.md") + "append = true"


def test_append_grows_night_by_night_and_a_rerun_replaces_its_own_night(site):
    site.configure(APPEND)
    night(site, "one")
    night(site, "two\n")
    night(site, "two again\n", "2027-03-04")
    assert site.read("out.md") == "one\ntwo again\n"
    assert night(site, " \n").error["reason"] == "invalid_output"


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


@pytest.mark.parametrize(
    "rule", ["""command = 'grep -q good "$1" || { echo "not good" >&2; exit 1; }'""", 'call = "checks:good"']
)
def test_a_users_own_validator_refuses_with_its_own_words(site, rule):
    site.write("checks.py", 'def good(path):\n    return None if "good" in path.read_text() else "not good"')
    site.configure(f"{COPY}validate.{rule}")
    assert night(site, '["bad"]').error["message"].endswith(": not good")
    assert night(site, '["good"]').published


def test_a_restored_version_is_not_pruned_by_the_run_that_replaces_it(site):
    site.configure(COPY + "keep = 2")
    night(site, "[1]")
    night(site, "[2]", "2027-03-03")
    restore(site.project, "a")
    night(site, "[3]", "2027-03-03")
    assert archived(site) == ["[3]", "[1]"]


def test_a_file_that_a_restore_found_does_not_shelve_the_current_slot(site):
    site.configure(COPY).write("out.json", "[0]")
    with pytest.raises(Refused):
        restore(site.project, "a")
    assert night(site, "[1]", "2027-03-02").published


@pytest.mark.parametrize("schedule", ["0 2 * * *", "0 22 * * *", "0 2 * * mon"])
@pytest.mark.parametrize("day", [None, "2027-03-02"])
def test_a_run_by_hand_is_published_after_its_job_gets_a_schedule(site, schedule, day):
    toml = '[jobs.a]\ncommand = \'echo $LASTGOOD_RUN_ID > "$LASTGOOD_OUTPUT"\'\noutput = "a.txt"\n'
    first = site.configure(toml).run("a")
    again = site.configure(f'{toml}schedule = "{schedule}"').run("a", day)
    assert (again.published, again.slot, site.read("a.txt")) == (True, first.slot, "2\n")
    assert not site.run("a", "2027-02-22").published
    assert site.skip(days=7).run("a").slot.minute == 0 and site.read("a.txt") == "4\n"


NIGHTLY = """
    [jobs.{name}]
    schedule = "{hour} * * *"
    command = 'echo $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
    output = "a.txt"
    {more}
"""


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


def test_a_renamed_append_job_does_not_add_tonight_again_unasked(site):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).run("a")
    site.configure(NIGHTLY.format(name="b", hour="0 4", more="append = true"))
    assert site.run("b").status == "held"
    assert site.skip(days=1).run("b").published and site.read("a.txt") == "2027-03-02\n2027-03-03\n"


def test_a_late_night_of_an_append_job_is_not_told_to_replace_the_later_ones(site):
    site.configure(NIGHTLY.format(name="a", hour="0 4", more="append = true")).run("a")
    note = site.run("a", "2027-03-01").note
    assert "restore" not in note and Path(note.split()[-1]).read_text() == "2027-03-01\n"


def test_a_dependant_gets_the_restored_version_and_is_told_of_an_edit(site):
    more = """[jobs.b]\n    after = ["a"]\n    command = 'cp "$LASTGOOD_INPUT_A" "$LASTGOOD_OUTPUT"'"""
    site.configure(NIGHTLY.format(name="a", hour="0 4", more=more + '\n    output = "b.txt"')).run("a")
    site.skip(days=1).run("a")
    restore(site.project, "a")
    assert site.run("b").published and site.read("b.txt") == "2027-03-02\n"
    site.write("a.txt", "mended\n")
    site.run("b")
    assert [event["event"] for event in site.events].count("input_edited") == 1


def test_an_error_object_in_place_of_a_list_is_held(site):
    site.configure("""[jobs.a]\ncommand = 'cp next "$LASTGOOD_OUTPUT"'\noutput = "a.json" """)
    for text, status in (('[{"id": 1}]', "succeeded"), ('{"error": "unauthorized"}', "held")):
        site.write("next", text)
        assert site.run("a").status == status


@pytest.mark.parametrize("rule", ["{}", """{ command = 'echo more >> "$1"' }"""])
def test_a_large_output_is_recorded_with_the_hash_of_what_is_published(site, rule):
    site.configure(
        f"""[jobs.a]\ncommand = 'seq 2000000 > "$LASTGOOD_OUTPUT"'\noutput = "a.txt"\nvalidate = {rule}"""
    )
    version = versions.get(site.project, site.run("a").version)
    assert version.sha256 == hashlib.sha256((site / "a.txt").read_bytes()).hexdigest()
