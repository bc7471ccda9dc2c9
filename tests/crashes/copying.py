"""A sweep that stops a pass of the off-site copy at every step, and then loses the machine."""

import shutil

from lastgood.offsite import recovery
from lastgood.runner import archives, mirroring
from lastgood.runner.recover import recover
from lastgood.storage.ledger import copies
from tests.crashes.disks import FolderAndBucket
from tests.crashes.invariants import settled
from tests.crashes.scenarios import configure, queue
from tests.crashes.steps import stop
from tests.support import s3
from tests.support.site import Site


def sweep(root, how, endpoint=None, bucket=None):
    """The pass has a version to send and one to delete. Returns the number of steps."""
    site, bucket = Site(root / "site"), bucket and s3.Objects(endpoint, bucket)
    site.write(".env", s3.env_file(endpoint) if bucket else "")
    configure(site, "out/file.txt", f'[offsite]\nurl = "{bucket.url if bucket else site / "disk"}"')
    for word in ("one", "two", "new"):
        assert mirroring.catch_up(site.project) is None
        queue(site, word)
        site.work()
    site.close()
    (disk := FolderAndBucket(root, bucket)).save()
    for at in range(1000):
        disk.rewind()
        steps = stop(site, lambda: mirroring.catch_up(site.project), at, how)
        try:
            assert _recovered(site) in (["one", "two"], ["one", "two", "new"], ["two", "new"])
            recover(site.project)
            assert mirroring.catch_up(site.project) is None
            settled(site)
            keys = bucket.keys() if bucket else _files(site / "disk")
            assert len({key.partition("/")[0] for key in keys}) == 1, "it took its own folder for another's"
            assert sum("/archive/" in key for key in keys) == 2, keys
            assert not (bucket.unfinished() if bucket else [key for key in keys if "unfinished" in key])
        except AssertionError as error:
            raise AssertionError(f"{how} at step {at}, {steps[-1]}: {error}") from error
        finally:
            site.close()
        if len(steps) <= at:
            return at
    raise AssertionError("the steps never end")


def _files(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


def _recovered(site):
    """The first word of each version that a new machine gets, oldest first."""
    new = Site(site.root.with_name("new"))
    new.write(".env", site.read(".env"))
    project = new.configure(site.read("lastgood.toml")).project
    try:
        recovery.recover(project, None, None, None)
        for series in recovery.series_in_archive(project):
            archives.adopt(project, series)
        versions = copies.all_versions(project.ledger)[::-1]
        assert all(version.valid for version in versions)
        return [archives.path(project, version).read_text().split()[0] for version in versions]
    finally:
        new.close()
        shutil.rmtree(new.root)
