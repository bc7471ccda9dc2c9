"""The stateful property test and the chaos run, each short by default."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lastgood
from tests.crashes.machine import explore
from tests.crashes.steps import apart


@pytest.mark.parametrize(("examples", "steps"), [(5, 10), pytest.param(40, 25, marks=pytest.mark.slow)])
def test_no_sequence_of_events_breaks_an_invariant(tmp_path, examples, steps):
    assert apart(explore, tmp_path, examples, steps) is None


def chaos(site, kills):
    if not shutil.which("flock") or not any(Path("/proc/self/task").glob("*/children")):
        pytest.skip("needs flock, and a kernel that lists a process's children")
    command = [sys.executable, "-m", "tests.crashes.chaos", "--kills", str(kills), "--seed", "7"]
    env = site.env | {"TMPDIR": str(site.root)}
    return subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)


def test_random_kills_cost_nothing(site):
    done = chaos(site, 20)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["attempts cut short"] > 0


@pytest.mark.slow
def test_the_chaos_run_fails_without_the_atomic_rename(site):
    copy = shutil.copytree(Path(lastgood.__file__).parent, site / "spoiled/lastgood")
    source = (copy / "storage/destinations/local.py").read_text()
    spoiled = source.replace("self.copy.rename(self.target)", "content.copy(self.copy, self.target)")
    assert spoiled != source
    (copy / "storage/destinations/local.py").write_text(spoiled)
    site.env["PYTHONPATH"] = str(copy.parent)
    done = chaos(site, 100)
    assert done.returncode == 1 and json.loads(done.stdout)["faults"]["torn"] > 0, done.stdout + done.stderr
