"""lastgood destroys nothing that it did not make, and its archive explains itself."""

import json
import shutil
import stat
from datetime import date

import pytest

from lastgood import operations
from lastgood.errors import Refused, UsageError
from lastgood.runner.queue.enqueue import Request
from tests.crashes.invariants import archived
from tests.support.site import Site


def job(output="a.txt", more="", name="a"):
    command = """'echo $LASTGOOD_DATE | tee -a tally > "$LASTGOOD_OUTPUT"'"""
    return f'[jobs.{name}]\nschedule = "0 2 * * *"\ncommand = {command}\noutput = "{output}"\n{more}\n'


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_range_fills_only_the_dates_that_have_no_file(site):
    site.configure(job("{date}.txt"))
    for day in (1, 3):
        site.write(f"2027-02-0{day}.txt", "theirs")
    days = [date(2027, 2, day) for day in (1, 2, 3)]
    operations.run(site.project, Request(["a"], days, ranged=True, gaps_only=True))
    assert [site.work().read(f"{day}.txt") for day in days] == ["theirs", "2027-02-02\n", "theirs"]


def test_what_was_found_is_never_pruned(site):
    site.configure(job(more="keep = 1"))
    for turn in range(4):
        site.write("a.txt", f"theirs {turn}")
        site.skip(days=1).run("a")
    assert {f"theirs {turn}" for turn in range(4)} <= set(archived(site, "a"))


def test_keep_outputs_spares_a_link_and_a_path_that_the_job_no_longer_has(site):
    site.configure(job("old/{date}.txt", "keep_outputs = 1")).run("a")
    site.configure(job("{date}.txt", "keep_outputs = 1"))
    (site / "2027-03-03.txt").symlink_to("elsewhere.txt")
    for _ in range(3):
        site.skip(days=1).run("a")
    left = {str(path.relative_to(site.root)) for path in (*site.root.glob("*.txt"), *site.root.glob("old/*"))}
    assert left == {"old/2027-03-02.txt", "2027-03-03.txt", "elsewhere.txt", "2027-03-05.txt"}


@pytest.mark.parametrize("change", ["name", "ledger", "name and ledger"])
def test_the_newer_file_and_what_once_has_done_outlast(site, change):
    site.configure(job(more="once = true")).run("a")
    name = "b" if "name" in change else "a"
    site.configure(job(more="once = true", name=name))
    if "ledger" in change:
        (site / ".lastgood/ledger.db").unlink()
    with pytest.raises(Refused, match="only once"):
        site.run(name)
    assert not site.run(name, "2027-03-01").published and site.read("a.txt") == "2027-03-02\n"


def test_a_once_job_with_no_output_is_known_after_a_change_of_name(site):
    text = '[jobs.a]\nschedule = "0 2 * * *"\ncommand = "echo >> sent"\nonce = true'
    site.configure(text).run("a")
    with pytest.raises(Refused, match="only once"):
        site.configure(text.replace("jobs.a", "jobs.b")).run("b")


def test_each_version_says_what_it_is_with_no_ledger(site):
    site.configure(job("{date}.txt", "date_offset = -1")).run("a")
    about = json.loads(site.read(".lastgood/archive/.about/a.jsonl").splitlines()[0])
    assert (site / ".lastgood/archive/a" / about["version"]).read_text() == "2027-03-01\n"
    facts = [about[key] for key in ("job", "slot", "date", "output", "mode")]
    assert facts == ["a", "2027-03-02T02:00:00Z", "2027-03-01", "2027-03-01.txt", "replace"]
    (site / ".lastgood/ledger.db").unlink()
    (site / "2027-03-01.txt").unlink()
    assert operations.restore(site.project, "a").output == "2027-03-01.txt"


def test_the_journal_does_not_grow_for_ever(site):
    site.configure(job(more="keep = 1"))
    for _ in range(45):
        site.run("a")
    assert len(site.read(".lastgood/archive/.about/a.jsonl").splitlines()) < 75


def test_restore_follows_the_output_and_refuses_another_format(site):
    old = site.configure(job("old/{date}.txt")).run("a")
    assert (
        operations.restore(site.configure(job("{date}.txt")).project, "a", old.version).output
        == "2027-03-02.txt"
    )
    with pytest.raises(Refused, match="not in the format"):
        operations.restore(site.configure(job("a.json")).project, "a", old.version)


def test_two_projects_cannot_share_a_state_folder_but_one_can_move(site, tmp_path):
    text = 'state_dir = "../state"\n' + job()
    site.configure(text).run("a")
    with pytest.raises(UsageError, match="belongs to the project"):
        Site(tmp_path / "other").configure(text)
    shutil.rmtree(site.root)
    assert len(Site(tmp_path / "other").configure(text).runs()) == 1


def test_two_projects_cannot_share_a_database(tmp_path, postgres):
    url = postgres.create()
    first, second = (Site(tmp_path / name, url).configure(job()) for name in "12")
    first.run("a")
    with pytest.raises(UsageError, match="belongs to the project"):
        second.work()
    first.close(), second.close()


def test_a_folder_that_the_job_made_a_link_is_archived_as_its_content(site):
    site.write("live/a.txt", "one")
    link = """'rmdir "$LASTGOOD_OUTPUT"; ln -s "$PWD/live" "$LASTGOOD_OUTPUT"'"""
    site.configure(f'[jobs.a]\ncommand = {link}\noutput = "out/"').run("a")
    site.write("live/a.txt", "two")
    assert archived(site, "a") == [{"a.txt": "one"}]


def test_a_state_folder_that_was_open_shows_nothing_of_ours(site):
    (site / ".lastgood").mkdir()
    (site / ".lastgood").chmod(0o755)
    site.configure(job()).run("a")
    assert [mode(site / ".lastgood" / name) & 0o77 for name in ("archive", "logs", "ledger.db")] == [0] * 3


@pytest.mark.parametrize("again", ["restore", "run"])
def test_a_private_file_comes_back_private(site, again):
    first = site.configure(job()).run("a")
    (site / "a.txt").chmod(0o600)
    site.skip(days=1).run("a")
    (site / "a.txt").unlink()
    operations.restore(site.project, "a", first.version) if again == "restore" else site.run("a")
    assert mode(site / "a.txt") == 0o600
