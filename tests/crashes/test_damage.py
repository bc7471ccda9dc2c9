"""A ledger that is lost, corrupt or too new, and archived versions that are not what they were."""

import sqlite3
from contextlib import closing

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.runner import archives
from lastgood.series import Series
from lastgood.storage.ledger import versions
from tests.crashes.invariants import archived, settled
from tests.crashes.scenarios import configure, queue
from tests.support.site import until

WORDS = ["one whole\n", "two whole\n"]


def two_nights(site, output="out/a.txt", more=""):
    configure(site.at("2020-01-01T12:00Z"), output, more)
    for word in ("one", "two"):
        queue(site, word)
        site.work()
    site.close()
    site.write("next", "new")
    return site / ".lastgood/ledger.db"


def from_the_future(file):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: file.write_bytes(b"junk" * 5000), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "is damaged"),
        (
            lambda file: file.write_bytes(file.read_bytes().replace(b"2020-01-0", b"20\0\0-?1-0")),
            "is damaged",
        ),
        (from_the_future, "from a newer lastgood"),
    ],
    ids=["junk", "cut short", "garbled rows", "newer"],
)
def test_an_unusable_ledger_is_named_and_nothing_is_changed(site, damage, words):
    damage(file := two_nights(site))
    before = file.read_bytes()
    assert words in site.cli("status", status=1).stderr
    assert (file.read_bytes(), archived(site), site.read("out/a.txt")) == (before, WORDS, WORDS[1])


def test_a_new_ledger_says_so_and_takes_over_the_archive(site):
    two_nights(site).unlink()
    (site / ".lastgood/archive/.about/job.jsonl").unlink()  # so nothing says who made the versions
    assert "The archived versions are all kept" in site.cli("run", "job").stderr
    assert set(archived(site)) == {*WORDS, "new whole\n"}  # though keep = 2
    operations.restore(site.project, "job", versions.listing(site.project.ledger, Series("job"))[-1].id)
    assert site.read("out/a.txt") == WORDS[0]
    settled(site)


def test_an_old_copy_of_the_ledger_costs_no_newer_version(site):
    old = (file := two_nights(site)).read_bytes()
    queue(site, "three")
    site.work().close()
    file.write_bytes(old)
    queue(site, "four")
    assert {"three whole\n", "four whole\n"} <= set(archived(site.work()))


def test_the_daemon_carries_on_when_its_ledger_is_deleted_under_it(site):
    site.configure("""
        [jobs.job]
        schedule = "* * * * * *"
        command = 'echo $LASTGOOD_SLOT > "$LASTGOOD_OUTPUT"'
        output = "out/a.txt"
    """)
    daemon = site.serve()
    until((site / "out/a.txt").exists)
    before = archived(site)
    (site / ".lastgood/ledger.db").unlink()
    until(lambda: '"succeeded"' in daemon.log.read_text().partition("ledger_missing")[2])
    until(lambda: set(archived(site)) - set(before))  # the first success may have repeated the last slot
    assert set(before) < set(archived(site)) and "Traceback" not in daemon.log.read_text()


@pytest.mark.parametrize("output", ["out/a.txt", "out/d/"])
@pytest.mark.parametrize("status", ["changed", "missing"])
def test_verify_finds_a_bad_version_and_restore_refuses_it(site, output, status):
    two_nights(site, output)
    old = versions.listing(site.project.ledger, Series("job"))[-1]
    path = archives.path(site.project, old)
    if status == "missing":
        path.rename(site / "elsewhere")
    else:
        (path / "a" if path.is_dir() else path).write_text("one whale\n")
    found = {finding.version: finding.status for finding in operations.verify(site.project, "job")}
    assert found == {old.id: status, old.id + 1: "ok"}
    for wanted in (old.id, None):
        with pytest.raises(Refused, match="missing or has been changed"):
            operations.restore(site.project, "job", wanted)
    assert site.read(output + "a" * output.endswith("/")) == WORDS[1]


def test_a_rollback_puts_no_damaged_version_at_the_destination(site):
    two_nights(site, more="in_place = true")
    site.write("midway", "for version in .lastgood/archive/job/*; do echo rot > $version; done; exit 64")
    assert "Something else changed" in site.run("job").note
    assert site.read("out/a.txt") != "rot\n"
