import subprocess
import sys

import pytest

# Each runs in a process of its own, since only one without threads may fork.
HEAD = """
import os, signal
from lastgood.runner.process.overlap import forked
parent = os.getpid()
"""
CHECK = """
from datetime import UTC, datetime
from pathlib import Path
from lastgood import Run
from lastgood.config.load import load
from lastgood.runner.process import checks, profiling
now, output = datetime.now(UTC), Path("out.csv")
run = Run(1, 1, "a", now, now.date(), output, load(Path("lastgood.toml")))
in_turn = checks.check(run, None, profiling.Subject(output))
forks = []
os.register_at_fork(before=lambda: forks.append(1))
checks._LARGE = 1
at_once = checks.check(run, None, profiling.Subject(output))
print(at_once.records, at_once.profiled == in_turn.profiled, len(at_once.digests), len(forks))
"""


def printed(code, cwd=None):
    return subprocess.check_output([sys.executable, "-c", HEAD + code], text=True, cwd=cwd).strip()


def test_forked_work_is_done_by_a_child():
    assert printed("with forked(os.getpid) as result: print(result() != parent)") == "True"


@pytest.mark.parametrize("failure", ["1 / 0", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_work_that_fails_in_the_child_is_done_by_the_parent(failure):
    code = f"with forked(lambda: os.getpid() == parent or {failure}) as result: print(result())"
    assert printed(code) == "True"


def test_a_child_whose_result_is_not_wanted_is_ended():
    code = "with forked(signal.pause): pass\ntry: os.wait()\nexcept ChildProcessError: print('no child')"
    assert printed(code) == "no child"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere lastgood does not fork")
@pytest.mark.parametrize(("setting", "forks"), [("", 1), ('max_memory = "1GB"', 0)])
def test_a_large_output_is_measured_as_a_small_one_is(tmp_path, setting, forks):
    (tmp_path / "lastgood.toml").write_text(f'[jobs.a]\ncommand = "true"\noutput = "out.csv"\n{setting}')
    (tmp_path / "out.csv").write_text("id,item\n1,tea\n2,cake\n")
    assert printed(CHECK, tmp_path) == f"2 True 1 {forks}"
