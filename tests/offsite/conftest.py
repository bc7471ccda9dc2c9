import pytest

from lastgood.runner import mirroring
from tests.support.site import Site

JOB = '[jobs.job]\ncommand = "cat next > $LASTGOOD_OUTPUT"\noutput = "out/file.txt"\nkeep = 2\n'


class Machine(Site):
    def night(self, text, job="job"):
        """A day later: a run, and then a pass. Returns that one's fault."""
        self.skip(days=1).write("next", f"{text}\n")
        assert self.run(job).status in ("succeeded", "held")
        return mirroring.catch_up(self.project)


class World:
    """Machines that share one folder as their store."""

    def __init__(self, root):
        self.root, self.store, self.machines = root, root / "store", []

    def machine(self, jobs=JOB, more="", database=None, url=None, env=""):
        made = Machine(self.root / f"machine{len(self.machines)}", database)
        made.now = max([made.now, *(other.now for other in self.machines)])
        made.write(".env", env)
        self.machines.append(made)
        return made.configure(f'{jobs}\n[offsite]\nurl = "{url or self.store}"\n{more}')

    def files(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    def versions(self):
        return sorted(path.read_text().strip() for path in self.store.glob("*/archive/*/*"))


@pytest.fixture
def world(tmp_path):
    yield (made := World(tmp_path))
    for machine in made.machines:
        machine.close()
