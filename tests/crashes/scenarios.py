"""Things that lastgood does, and a sweep that stops each of them at every step and checks what is left."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import lastgood
from lastgood import operations
from lastgood.runner import holds
from lastgood.runner.queue import enqueue
from lastgood.runner.queue.cancel import cancel
from lastgood.runner.recover import recover
from tests.crashes.disks import Folder, FolderAndBucket
from tests.crashes.invariants import archived, ledger, look, settled
from tests.crashes.steps import stop
from tests.support import s3
from tests.support.site import Site

# The job writes the word in the file `next`, in two goes. If there is a file `midway`, it runs that between.
_SCRIPT = """
echo >> tally; word=$(cat next); file=$LASTGOOD_OUTPUT
if [ -d "$file" ]; then mkdir -p "$file/sub"; echo same > "$file/sub/b"; file=$file/a; fi
printf "$word" > "$file"; if [ -e midway ]; then . ./midway; fi; echo " whole" >> "$file"
"""


def configure(site, output, more=""):
    site.write("job.sh", _SCRIPT)
    site.configure(
        f'[jobs.job]\nschedule = "0 2 * * *"\ncommand = ". ./job.sh"\noutput = "{output}"\nkeep = 2\n{more}'
    )


def whole(output, word):
    return {"a": f"{word} whole\n", "sub/b": "same\n"} if output.endswith("/") else f"{word} whole\n"


class _Object:
    """As much of a Path as the checks use."""

    def __init__(self, bucket, output):
        self.bucket, self.key = bucket, output.removeprefix(f"{bucket.url}/")

    def is_dir(self):
        return False

    def exists(self):
        return self.read_text() is not None

    def read_text(self):
        return self.bucket.read(self.key)


def place(site, output):
    return _Object(site.bucket, output) if output.startswith("s3://") else site / output


def edit(site, output, word):
    if output.startswith("s3://"):
        site.bucket.write(place(site, output).key, whole(output, word))
        return
    for name, text in whole(output, word).items() if output.endswith("/") else [("", whole(output, word))]:
        site.write(output + name, text)


def queue(site, word, days=()):
    site.skip(days=1).write("next", word)
    enqueue.request(site.project, enqueue.Request(["job"], days))


@dataclass(frozen=True)
class Scenario:
    """After two good nights, "one" and "two": `prepare`, then `action`, which is what gets stopped."""

    output: str = "out/file.txt"
    settings: str = ""
    prepare: Callable = lambda site: queue(site, "new")
    action: Callable = lambda site: site.work(wait=False)
    ends: tuple[str, ...] = ("new",)  # the words that may be at the destination in the end
    status: tuple[str, ...] = ("succeeded",)
    nights: tuple[str, ...] = ("one", "two")

    @property
    def in_place(self):
        return "in_place" in self.settings


def _edited(site):
    edit(site, site.project.config.jobs["job"].output, "edit")
    queue(site, "new")


def _failing(site):
    site.write("midway", "exit 64")
    queue(site, "new")


def _crashed(site):
    site.write("midway", "rm midway; kill -9 $PPID; exit 1")
    queue(site, "new")
    stop(site, site.work)


def _approved(site):
    queue(site, "new")
    site.work()
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "me")


def _backfill(site):
    for day in (1, 2):
        site.run("job", f"2027-01-0{day}")
    queue(site, "new", [site.now.date().replace(month=2)])


_RESTORE = {
    "prepare": lambda site: None,
    "action": lambda site: operations.restore(site.project, "job"),
    "ends": ("one", "two"),
    "status": ("succeeded", "failed", "cancelled"),
}
_IN_PLACE, _APPROVAL = "in_place = true\n", 'approval = "publish"\n'
SCENARIOS = {
    "file": Scenario(prepare=_edited),
    "folder": Scenario("out/folder/", prepare=_edited),
    "first run": Scenario("out/deep/file.txt", nights=()),
    "first run, folder": Scenario("out/folder/", nights=()),
    "in place": Scenario(settings=_IN_PLACE),
    "in place, folder": Scenario("out/folder/", _IN_PLACE, _edited),
    "rollback": Scenario("out/file.txt", _IN_PLACE, _failing, ends=("two",), status=("failed",)),
    "rollback, folder": Scenario("out/folder/", _IN_PLACE, _failing, ends=("two",), status=("failed",)),
    "recovery": Scenario("out/file.txt", _IN_PLACE, _crashed, lambda site: recover(site.project)),
    "restore": Scenario(**_RESTORE),
    "restore, folder": Scenario("out/folder/", **_RESTORE),
    "backfill": Scenario(prepare=_backfill, ends=("two",)),
    "hold": Scenario("out/file.txt", _IN_PLACE + _APPROVAL, ends=(None,), status=("held",), nights=()),
    "approval": Scenario(settings=_APPROVAL, prepare=_approved, nights=()),
    "dated": Scenario("out/{date}.txt", "keep_outputs = 2"),
}


ON_S3 = [name for name, one in SCENARIOS.items() if not one.in_place and not one.output.endswith("/")]


def sweep_on_s3(root, name, how, meddle, endpoint, bucket):
    return sweep(root, name, how, meddle, FolderAndBucket(root, s3.Objects(endpoint, bucket)))


def sweep(root, name, how="kill", meddle=False, disk=None):
    """Returns the number of steps. With `meddle`, someone edits the output and cancels before recovery."""
    scenario, site, disk = SCENARIOS[name], Site(root / "site"), disk or Folder(root)
    site.bucket = getattr(disk, "bucket", None)
    if site.bucket:
        site.write(".env", s3.env_file(site.bucket.endpoint))
        scenario = replace(scenario, output=f"{site.bucket.url}/{scenario.output}")
    configure(site, scenario.output, scenario.settings)
    site.write("tally", "")
    for word in scenario.nights:
        queue(site, word)
        site.work()
    scenario.prepare(site)
    start, output = site.now, site.project.config.destination("job", site.now.date())
    before, versions = look(place(site, output)), archived(site)
    site.close()
    disk.save()
    for at in range(1000):
        disk.rewind()
        site.now = start
        steps = stop(site, lambda: scenario.action(site), at, how)
        disk.after_the_stop()
        try:
            _at_once(site, scenario, output, before)
            (_after_meddling if meddle else _in_the_end)(site, scenario, output, versions)
            assert not (site.bucket and site.bucket.unfinished()), "an unfinished upload was left"
        except AssertionError as error:
            raise AssertionError(f"{name}: {how} at step {at}, {steps[-1]}: {error}") from error
        finally:
            site.close()
        if len(steps) <= at:  # this time it ran to the end
            return at
    raise AssertionError("the steps never end")


def _at_once(site, scenario, output, before):
    found = look(place(site, output))
    allowed = [before, *(word and whole(output, word) for word in (*scenario.ends, *scenario.nights[-1:]))]
    assert scenario.in_place or found in allowed, f"the destination is torn: {found}"
    torn_by_the_job = before == "new"
    assert before in (None, found, *archived(site)) or torn_by_the_job, f"{before} was lost"


def _in_the_end(site, scenario, output, versions):
    tally = site.read("tally")
    published = look(place(site, output)) == whole(output, "new") and not scenario.in_place
    stuck = recover(site.project)
    assert not stuck, stuck
    settled(site)
    words = (*scenario.nights, "edit", "new")
    assert look(place(site, output)) in (None, *(whole(output, word) for word in words)), (
        "not whole after recovery"
    )
    _pruned_only_by_success(site, versions)

    site.work()
    settled(site)
    found = look(place(site, output))
    assert found in [word and whole(output, word) for word in scenario.ends], f"it ends with {found}"
    assert not published or site.read("tally") == tally, "a published run ran again"
    [(status, error)] = ledger(site, "SELECT status, error FROM runs ORDER BY id DESC LIMIT 1")
    assert status in scenario.status, f"the run is {status}: {error}"
    stands = ledger(site, "SELECT output, name FROM destinations d JOIN versions v USING (output) "
                          "WHERE v.id = d.version")  # fmt: skip
    recorded = {path: look(site / ".lastgood/archive/job" / name) for path, name in stands}
    assert recorded.get(output) == found, f"the ledger says {recorded}, but {found} is there"
    assert all(place(site, path).exists() for path in recorded), f"{recorded} are not all there"


def _after_meddling(site, scenario, output, versions):
    edit(site, output, "late")
    cancel(site.project, [run for (run,) in ledger(site, "SELECT id FROM runs")])
    site.work()
    settled(site)
    assert whole(output, "late") in (look(place(site, output)), *archived(site)), "the edit was lost"
    _pruned_only_by_success(site, versions)


def _pruned_only_by_success(site, versions):
    if ledger(site, "SELECT status FROM runs ORDER BY id DESC LIMIT 1") != [("succeeded",)]:
        gone = [one for one in versions if one not in archived(site)]
        assert not gone, f"{gone} was pruned with no success"


def library_sweep(root, output):
    """`lastgood.publish`, which has no ledger and no recovery: the next call clears up."""
    site, disk = Site(root / "site"), Folder(root)
    configure(site, output)

    def publish(word):
        with lastgood.publish(f"{site.root}/{output}", keep=2) as staged:
            edit(site, str(staged) + "/" * staged.is_dir(), word)

    for word in ("one", "two"):
        publish(word)
    edit(site, output, "edit")
    disk.save()
    for at in range(1000):
        disk.rewind()
        steps = stop(site, lambda: publish("new"), at)
        found, kept = look(site / output), map(look, site.root.glob("out/.lastgood/published/*/2*"))
        assert found in (whole(output, "edit"), whole(output, "new")), f"{steps[-1]} left {found}"
        assert whole(output, "edit") in (found, *kept), f"{steps[-1]} lost the edit"
        publish("next")
        assert len(list((site / "out").iterdir())) == 2, f"{steps[-1]} left a temporary file"
        if len(steps) <= at:
            return at
    raise AssertionError("the steps never end")
