"""Fixes that can be taken out of a copy of the package, to show that the model then finds their faults."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import lastgood


@dataclass(frozen=True)
class Fix:
    file: str
    code: str
    without: str
    only: str  # the setups in which its fault can show, to save time


FIXES = {
    "held-night-stays": Fix(
        "runner/superseded.py",
        "return not job.append and not (job.deliver and config.schedule(run.job))",
        "return True",
        "mode=append path=fixed chain=False",
    ),
    "moved-hour-is-one-night": Fix(
        "storage/parts.py",
        "if len(same_day) == 1 and self._was_daily_before(same_day[0]) else",
        "if False else",
        "mode=append path=fixed chain=False once=False",
    ),
    "month-starts-empty": Fix(
        "runner/modes/carrying.py",
        "return nights.own_path(config, run.job, run.date, run.options.params) is not None",
        "return claim.job.dated",
        "mode=append path=monthly chain=False",
    ),
    "append-to-what-was-restored": Fix(
        "runner/modes/append.py",
        "there = versions.get(project.ledger, stands.version) if stands else None",
        "there = versions.get(project.ledger, stands and max(one.version for one in "
        "history.at(project.ledger, stands.series, stands.output)))",
        "mode=append path=fixed chain=False once=False",
    ),
    "their-file-is-no-gap": Fix(
        "runner/origins.py",
        "return bool(project.destination(output).size())",
        "return False",
        "mode=replace path=daily chain=False",
    ),
    "once-outlasts-a-rename": Fix(
        "runner/origins.py",
        "if owner == series or entry.work == work or same_output:",
        "if False:",
        "once=True chain=False",
    ),
    "journal-explains-the-archive": Fix(
        "storage/journal.py",
        "def entries(self) -> Sequence[Entry]:",
        "def entries(self):\n        return []\n\n    def unused(self):",
        "path=fixed chain=False",
    ),
    "other-parameters-stay-aside": Fix("runner/proposals.py", "aside=aside", "aside=False", "chain=False"),
    "dependants-inherit-the-date": Fix(
        "config/inheritance.py", "date_offset=upstream.date_offset", "date_offset=0", "chain=True offset=-1"
    ),
    "dependants-are-rebuilt": Fix(
        "runner/downstream.py", "before.sha256 == version.sha256", "True", "chain=True once=False"
    ),
    "lost-output-is-red": Fix("review/problems.py", "if facts.damage is None:", "if True:", "chain=False"),
    "older-night-is-red": Fix("runner/undone.py", "gaps.open_all(db, new)", "pass", "chain=False"),
    "gap-outlasts-a-success": Fix(
        "runner/gaps.py", "return not gap.owed or (", "return True or (", "path=daily chain=False"
    ),
    "expiry-is-a-gap": Fix(
        "runner/holds.py", "if run.stands_for_slot:", "if False:", "path=daily chain=False"
    ),
    "filled-gap-is-delivered": Fix(
        "runner/queue/enqueue.py",
        "return bool(members) or None",
        "return None",
        "deliver=True chain=False",
    ),
}


def spoiled(fix):
    """The file's text without the fix."""
    source = (Path(lastgood.__file__).parent / fix.file).read_text()
    assert source.count(fix.code) == 1, f"{fix.file} no longer has, once: {fix.code}"
    return source.replace(fix.code, fix.without)


def run_without(name, *arguments):
    """The finished process of `python -m tests.model`, on a copy of the package that lacks the fix."""
    fix = FIXES[name]
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(lastgood.__file__).parent, Path(folder) / "lastgood")
        (copy / fix.file).write_text(spoiled(fix))
        command = [sys.executable, "-m", "tests.model", *arguments, "--only", *fix.only.split()]
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}  # the working folder comes first
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
