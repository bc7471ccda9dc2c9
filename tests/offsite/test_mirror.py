import re
import shutil
import tarfile

import pytest

from lastgood import operations
from lastgood.offsite import audit
from lastgood.review import health, integrity
from lastgood.runner import mirroring
from tests.crashes.invariants import ledger
from tests.offsite.conftest import JOB
from tests.support import s3
from tests.support.site import until

pytest_plugins = ["tests.support.s3_fixtures"]


def state(machine):
    return health.status(machine.project)[0].state(machine.now)


def test_each_version_is_copied_and_pruning_follows(world):
    machine = world.machine()
    for text in ("one", "two", "three"):
        assert machine.night(text) is None
    assert (world.versions(), state(machine)) == (["three", "two"], "succeeded")
    assert all('"output":"out/file.txt"' in path.read_text() for path in world.store.glob("*/about/job/*"))
    assert len(list(world.store.glob("*/about/job/*"))) == 2
    assert not mirroring.is_due(machine.project)
    assert next(world.store.iterdir()).stat().st_mode & 0o077 == 0


def test_an_outage_fails_no_run_is_told_once_and_is_caught_up(world, bucket, front):
    told = '[notify]\nurls = ["json://127.0.0.1:9/"]\n'  # nothing sends here: the notices stay in the outbox
    machine = world.machine(told + JOB, url=f"{bucket.url}/night", env=s3.env_file(front.endpoint))
    machine.night("one")
    front.out()
    assert all("HTTP 503" in machine.night(text) for text in ("two", "three"))
    front.seen.clear()
    assert (machine.read("out/file.txt"), state(machine), front.seen) == ("three\n", "uncopied", [])
    front.out(False)
    assert (mirroring.catch_up(machine.project), state(machine)) == (None, "succeeded")
    assert sorted(bucket.read(key) for key in bucket.everything() if "/archive/" in key) == [
        "three\n",
        "two\n",
    ]
    assert ledger(machine, "SELECT kind FROM notices") == [("failed",), ("recovered",)]


def test_a_night_that_nothing_is_copying_is_not_green(world):
    machine = world.machine()
    machine.night("one")
    machine.run("job")
    assert state(machine) == "uncopied"


def test_a_foreground_run_and_the_daemon_each_finish_the_copy(world):
    machine = world.machine()
    machine.write("next", "one\n")
    machine.cli("run", "job")
    assert world.versions() == ["one"]
    machine.write("next", "two\n")
    machine.at(machine.runs()[-1].finished_at.isoformat()).run("job")
    machine.serve()
    until(lambda: world.versions() == ["one", "two"])


@pytest.mark.parametrize("other", ["empty state", "lost ledger", "second project", "clone", "recovered"])
def test_no_other_state_folder_deletes_or_overwrites_a_copy(world, other):
    first = second = world.machine()
    for text in ("one", "two"):
        first.night(text)
    before = world.files()
    if other == "empty state":
        shutil.rmtree(first / ".lastgood")
    elif other == "lost ledger":
        (first / ".lastgood/ledger.db").unlink()
    else:
        second = world.machine()
    if other == "clone":
        shutil.copytree(first / ".lastgood", second / ".lastgood", dirs_exist_ok=True)
    elif other == "recovered":
        second.cli("recover")
    for text in ("three", "four", "five", "six"):
        assert second.night(text) is None
    assert before.items() <= world.files().items()
    assert "six" in world.versions()


def test_a_ledger_that_was_put_back_leaves_the_later_copy_alone(world):
    machine = world.machine()
    machine.night("one")
    old = (machine / ".lastgood/ledger.db").read_bytes()
    machine.night("two")
    before = world.files()
    machine.close()
    (machine / ".lastgood/ledger.db").write_bytes(old)
    for text in ("three", "four", "five"):
        assert machine.night(text) is None
    assert before.items() <= world.files().items()


def test_a_moved_project_keeps_its_folder(world):
    machine = world.machine()
    machine.night("one")
    moved = world.machine()
    moved.close()
    shutil.rmtree(moved / ".lastgood")
    (machine / ".lastgood").rename(moved / ".lastgood")
    moved.night("two")
    assert (len(list(world.store.iterdir())), world.versions()) == (1, ["one", "two"])


def test_a_version_that_is_lost_here_stays_there_and_can_be_restored(world):
    machine = world.machine(JOB.replace("keep = 2", "keep = 9"))
    for text in ("one", "two", "three"):
        machine.night(text)
    one, two, _ = sorted(machine.root.glob(".lastgood/archive/job/*"))
    one.unlink()
    two.write_text("rot")
    machine.night("four")
    assert world.versions() == ["four", "one", "three", "two"]
    for number, text in ((1, "one\n"), (2, "two\n")):
        operations.restore(machine.project, "job", number)
        assert machine.read("out/file.txt") == text


def test_a_damaged_version_is_not_copied_and_that_is_not_green(world):
    machine = world.machine()
    machine.write("next", "one\n")
    machine.run("job")
    next(machine.root.glob(".lastgood/archive/job/*")).write_text("rot")
    assert "version 1 of job is missing or damaged" in mirroring.catch_up(machine.project)
    assert world.versions() == []
    assert (machine.night("two"), world.versions()) == (None, ["one", "two"])


def test_a_disk_that_is_away_is_an_outage(world):
    machine = world.machine()
    machine.night("one")
    away = world.store.rename(world.root / "away")
    assert "Mount its disk" in machine.night("two")
    assert [level for level, _, _ in audit.preflight(machine.project)] == ["fault"]
    away.rename(world.store)
    assert (mirroring.catch_up(machine.project), world.versions()) == (None, ["one", "two"])


def test_verify_reads_the_copy_and_the_next_pass_mends_it(world):
    machine = world.machine()
    for text in ("one", "two"):
        machine.night(text)
    one, two = sorted(world.store.glob("*/archive/job/*"))
    one.unlink()
    two.write_text("owt\n")
    max(world.store.glob("*/ledger/*.gz")).write_text("rot")
    found = [
        (one["where"], one["status"]) for one in machine.json("verify", status=1) if one["status"] != "ok"
    ]
    assert found == [("offsite", "changed"), ("offsite", "missing"), ("offsite", "changed")]
    mirroring.catch_up(machine.project)
    again = [*operations.verify(machine.project, "job"), *integrity.verify_ledger(machine.project)]
    assert [one.status for one in again] == ["ok"] * 5


def test_no_secret_and_no_token_is_copied(world):
    from lastgood.web.address import token

    job = JOB.replace("cat next", "echo $API_KEY >&2; test -e next; cat next") + "retries = 0\n"
    machine = world.machine(job, env="API_KEY=hunter2-hunter2\n")
    secrets = [b"hunter2", token(machine.project.config.state).encode()]
    assert machine.run("job").status == "failed"
    machine.night("one")
    contents = list(world.files().values())
    with tarfile.open(next(world.store.glob("*/ledger/*.gz"))) as bundle:
        files = {member.name: bundle.extractfile(member).read() for member in bundle if member.isfile()}
    assert sorted(files) == ["./journals/job.jsonl", "./ledger.db"]
    assert not any(secret in content for secret in secrets for content in [*contents, *files.values()])


def test_a_project_without_s3_loads_none_of_it(site):
    site.configure(JOB).write("next", "one\n")
    site.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = site.cli("run", "job").stderr + site.cli("status").stderr
    assert "lastgood.runner.project" in loaded
    assert not re.search(r"boto|pyrage|storage\.s3|offsite\.(mirror|stores)", loaded)


def test_the_preflight_writes_and_reads_and_leaves_nothing(world, bucket, front):
    machine = world.machine(
        url=bucket.url, more=f'endpoint = "{front.endpoint}"', env=s3.env_file(bucket.endpoint)
    )
    assert ([level for level, _, _ in audit.preflight(machine.project)], bucket.keys()) == (["ok"], [])
    front.rule = lambda request: 403 if request.command == "PUT" else None
    [(level, _, message)] = audit.preflight(machine.project)
    assert level == "fault" and "HTTP 403" in message
