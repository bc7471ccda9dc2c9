import shutil
import subprocess
import tarfile

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.offsite import packing, recovery
from lastgood.runner import holds, mirroring
from tests.crashes.invariants import ledger, look
from tests.offsite.conftest import JOB
from tests.support import s3

pytest_plugins = ["tests.support.s3_fixtures"]
MORE = """
[jobs.mail]
command = "echo sent >> sent"
once = true
[jobs.asks]
command = "cat next > $LASTGOOD_OUTPUT"
output = "out/asks.txt"
approval = "publish"
[jobs.tree]
command = "cd $LASTGOOD_OUTPUT; mkdir sub; echo a > sub/a; chmod 750 sub/a; ln -s sub/a link"
output = "out/tree/"
[jobs.each]
for_each = [{key = "a/b", name = "ab"}]
command = "cat next > $LASTGOOD_OUTPUT"
output = "out/{name}.txt"
"""


def recovered(machine, identity=None, folder=None):
    return recovery.recover(machine.project, identity, folder, None)


def archived(machine):
    return sorted(path.read_text().strip() for path in machine.root.glob(".lastgood/archive/job/*"))


def test_a_new_machine_has_the_history_and_fetches_only_what_it_needs(world):
    old = world.machine(JOB + MORE)
    for job, text in (("job", "one"), ("job", "two"), ("asks", "maybe"), ("tree", ""), ("each", "member")):
        old.night(text, job)
    old.run("mail", "2027-03-05")
    mirroring.catch_up(old.project)
    new, before = world.machine(JOB + MORE), world.files()
    assert new.json("recover")[0]["decisions"] == 1
    for table in ("runs", "profiles", "history"):
        assert ledger(new, f"SELECT * FROM {table}") == ledger(old, f"SELECT * FROM {table}") != []
    assert ("off-site" in new.cli("versions", "job").stdout, archived(new)) == (True, [])
    assert {one.status for one in operations.verify(new.project, "job")} == {"ok", "removed"}

    new.cli("restore", "job", "--date", "2027-03-03")
    assert (new.read("out/file.txt"), archived(new), world.files()) == ("one\n", ["one"], before)
    operations.decide(new.project, holds.waiting(new.project)[0].id, True, "me")
    assert new.work().read("out/asks.txt") == "maybe\n"
    for job in ("tree", "each:a/b"):
        operations.restore(new.project, job)
    assert (look(new / "out/tree"), new.read("out/ab.txt")) == (look(old / "out/tree"), "member\n")
    assert (new / "out/tree/link").is_symlink() and (new / "out/tree/sub/a").stat().st_mode & 0o777 == 0o750
    with pytest.raises(Refused, match="once"):
        new.run("mail", "2027-03-05")


def test_an_appended_file_carries_on_and_an_outage_does_not_cut_it_short(world):
    job = JOB + "append = true\nretries = 0\n"
    old = world.machine(job)
    for text in ("one", "two"):
        old.night(text)
    recovered(new := world.machine(job))
    away = world.store.rename(world.root / "away")
    new.skip(days=1).write("next", "lost\n")
    assert new.run("job").status == "failed"
    away.rename(world.store)
    new.night("three")
    assert new.read("out/file.txt") == "one\ntwo\nthree\n"


def test_a_recovered_copy_needs_no_other_and_keeps_what_someone_else_wrote(world, bucket):
    settings = {"url": bucket.url, "env": s3.env_file(bucket.endpoint)}
    old = world.machine(**settings)
    old.write("out/file.txt", "theirs\n")
    old.night("one")
    first = bucket.keys()
    recovered(second := world.machine(**settings))
    for text in ("two", "three", "four"):
        assert second.night(text) is None
    third = world.machine(**settings)
    assert not recovered(third).source.endswith(first[0].partition("/")[0])
    for key in first:
        bucket.delete(key)
    operations.restore(third.project, "job", 1)
    assert third.read("out/file.txt") == "theirs\n"


def test_a_state_folder_in_use_is_refused(world):
    old = world.machine()
    old.night("one")
    assert "is in use: it has a history" in old.cli("recover", status=1).stderr
    new = world.machine()
    with new.project.lease(), pytest.raises(Refused, match="lastgood is running there"):
        recovered(new)


def test_another_project_is_passed_over_and_a_rival_history_is_asked_about(world):
    with pytest.raises(Refused, match="There is no copy"):
        recovered(world.machine())
    world.machine().night("ours")
    [ours] = [path.name for path in world.store.iterdir()]
    world.machine(JOB.replace("jobs.job", "jobs.other")).night("theirs", "other")
    assert recovered(world.machine()).source.endswith(ours)
    (rival := world.machine()).night("rival")
    assert "offsite_other_history" in [event["event"] for event in rival.events]
    with pytest.raises(Refused, match=f"(?s)several histories.*{ours}"):
        recovered(new := world.machine())
    recovered(new, folder=ours)
    operations.restore(new.project, "job")
    assert new.read("out/file.txt") == "ours\n"


def test_a_damaged_ledger_gives_way_to_the_one_before_and_no_version_is_lost(world):
    old = world.machine()
    for text in ("one", "two"):
        old.night(text)
    newest = max(world.store.glob("*/ledger/*.gz"))
    newest.write_bytes(newest.read_bytes()[:-20])
    new = world.machine()
    assert "was passed over: it is damaged" in new.cli("recover").stdout
    new.cli("restore", "job", "--date", "2027-03-04")
    assert new.read("out/file.txt") == "two\n"


def test_a_changed_copy_is_never_restored(world):
    world.machine().night("one")
    next(world.store.glob("*/archive/job/*")).write_text("eno\n")
    recovered(new := world.machine())
    with pytest.raises(Refused, match="missing or has been changed"):
        operations.restore(new.project, "job")
    assert not (new / "out/file.txt").exists()


def test_a_ledger_on_postgresql_comes_back_into_an_empty_database_or_is_kept(world, postgres):
    first, second = postgres.create(), postgres.create()
    old = world.machine(database=first)
    for text in ("one", "two"):
        old.night(text)
    shutil.rmtree(old.root)
    for database in (second, first):
        new = world.machine(database=database)
        assert new.json("recover")[0]["runs"] == 2
        operations.restore(new.project, "job", 1)
        assert new.read("out/file.txt") == "one\n"


@pytest.fixture
def key(tmp_path):
    """An identity file as age-keygen writes it, and the setting for it."""
    made = pytest.importorskip("pyrage").x25519.Identity.generate()
    (tmp_path / "key.txt").write_text(f"# public key: {made.to_public()}\r\n{made}\r\n")
    return tmp_path / "key.txt", f'encrypt_to = "{made.to_public()}"'


def test_an_encrypted_copy_needs_its_key_to_be_recovered_and_none_to_be_verified(world, key):
    from pyrage import x25519

    identity, setting = key
    old = world.machine(more=setting)
    old.night("confidential")
    assert {path.suffix for path in world.files()} == {".age", ".json"}
    assert not any(b"confidential" in content for content in world.files().values())
    assert {one.status for one in operations.verify(old.project, "job")} == {"ok"}
    new = world.machine(more=setting)
    assert "--identity FILE" in new.cli("recover", status=2).stderr
    with pytest.raises(Refused, match="cannot be decrypted"):
        recovered(new, new.write("wrong.txt", str(x25519.Identity.generate())))
    recovered(new, identity)
    operations.restore(new.project, "job")
    assert new.read("out/file.txt") == "confidential\n"


@pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
def test_the_age_tool_alone_reads_a_version(world, key):
    identity, setting = key
    identity.write_text(identity.read_text())
    world.machine(more=setting).night("one")
    command = ["age", "--decrypt", "--identity", identity, next(world.store.glob("*/archive/job/*"))]
    assert subprocess.check_output(command) == b"one\n"


def test_turning_encryption_on_copies_the_earlier_versions_encrypted(world, key):
    machine = world.machine()
    machine.night("one")
    machine.configure(machine.read("lastgood.toml") + key[1])
    assert mirroring.catch_up(machine.project) is None
    recovered(new := world.machine(more=key[1]), key[0])
    operations.restore(new.project, "job")
    assert (new.read("out/file.txt"), len(list(world.store.glob("*/archive/job/*.age")))) == ("one\n", 1)


def test_a_tar_file_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"))
    with pytest.raises(Refused, match="outside"):
        packing.unpack(tmp_path / "bad.tar", tmp_path / "folder")
    assert not (tmp_path / "outside").exists()
