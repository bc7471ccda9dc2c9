"""What the types and the table of moves refuse."""

import subprocess
import sys
from pathlib import Path

import pytest

from lastgood.runner.moves import move
from lastgood.storage.ledger.moves import WrongMove

MISTAKES = """
from lastgood.storage.ledger.rows import RunRow

def mistakes(run: RunRow) -> None:
    print(run.no_such_column)
    print(run.status == "suceeded")
    run.note = "changed"
"""


def test_mypy_refuses_an_unknown_column_a_misspelt_status_and_a_change(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "mistakes.py"]
    said = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["5", "6", "7"]


def test_an_outcome_never_changes(site):
    run = site.configure('[jobs.a]\ncommand = "true"').run("a")
    with pytest.raises(WrongMove, match="from succeeded to queued"), site.project.ledger.write() as db:
        move(site.project, db, run, "queued")
    assert site.project.run(run.id) == run
