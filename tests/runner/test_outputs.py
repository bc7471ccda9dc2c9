import hashlib
import os
import tempfile
from pathlib import Path

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.runner import archives
from lastgood.series import Series
from lastgood.storage.ledger import history, versions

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
    return [
        archives.path(site.project, one).read_text()
        for one in versions.listing(site.project.ledger, Series("a"))
    ]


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
    inodes = {
        archives.path(site.project, one).stat().st_ino
        for one in versions.listing(site.project.ledger, Series("a"))
    }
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
    assert run.error.reason == "wrote_destination"
    assert archived(site) == ["junk", "[1]"]
    operations.restore(site.project, "a")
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
    operations.restore(site.project, "a", run.version)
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
    assert len(archived(site)) == len(site.project.archive(Series("a")).names()) == 6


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
    steps = [(operations.restore(site.project, "a"), site.read("out.json")) for _ in range(2)]
    assert [text for _, text in steps] == ["[2]", "[1]"]
    with pytest.raises(Refused, match="No earlier valid version"):
        operations.restore(site.project, "a")
    operations.restore(site.project, "a", steps[1][0].replaced)
    night(site, "[4]")
    assert site.read("saw") == "[2]"
    operations.restore(site.project, "a")
    assert site.read("out.json") == "[2]"


def test_restore_brings_back_a_deleted_destination(site):
    night(site.configure(COPY), "[1]")
    (site / "out.json").unlink()
    operations.restore(site.project, "a")
    assert site.read("out.json") == "[1]"


@pytest.mark.parametrize(
    "rule", ["""command = 'grep -q good "$1" || { echo "not good" >&2; exit 1; }'""", 'call = "checks:good"']
)
def test_a_users_own_validator_refuses_with_its_own_words(site, rule):
    site.write("checks.py", 'def good(path):\n    return None if "good" in path.read_text() else "not good"')
    site.configure(f"{COPY}validate.{rule}")
    assert night(site, '["bad"]').error.message.endswith(": not good")
    assert night(site, '["good"]').published


def test_a_restored_version_is_not_pruned_by_the_run_that_replaces_it(site):
    site.configure(COPY + "keep = 2")
    night(site, "[1]")
    night(site, "[2]", "2027-03-03")
    operations.restore(site.project, "a")
    night(site, "[3]", "2027-03-03")
    assert archived(site) == ["[3]", "[1]"]


def test_a_file_that_a_restore_found_does_not_shelve_the_current_slot(site):
    site.configure(COPY).write("out.json", "[0]")
    with pytest.raises(Refused):
        operations.restore(site.project, "a")
    assert night(site, "[1]", "2027-03-02").published


NIGHTLY = """
    [jobs.{name}]
    schedule = "{hour} * * *"
    command = 'echo $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
    output = "a.txt"
    {more}
"""


def test_a_dependant_gets_the_restored_version(site):
    more = """[jobs.b]\n    after = ["a"]\n    command = 'cp "$LASTGOOD_INPUT_A" "$LASTGOOD_OUTPUT"'"""
    site.configure(NIGHTLY.format(name="a", hour="0 4", more=more + '\n    output = "b.txt"')).run("a")
    site.skip(days=1).run("a")
    operations.restore(site.project, "a")
    assert site.run("b").published and site.read("b.txt") == "2027-03-02\n"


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
    version = versions.get(site.project.ledger, site.run("a").version)
    assert version.sha256 == hashlib.sha256((site / "a.txt").read_bytes()).hexdigest()


def test_restoring_over_a_stray_file_of_an_old_date_leaves_tonights_slot_alone(site):
    site.configure(
        NIGHTLY.format(name="a", hour="0 4", more="keep_outputs = 1").replace("a.txt", "{date}.txt")
    )
    old, new = site.run("a"), site.skip(days=1).run("a")
    site.write("2027-03-02.txt", "scribble\n")
    operations.restore(site.project, "a", old.version)
    assert history.handed_on(site.project.ledger, Series("a"), new.slot).id == new.version
