"""Cancel runs. One that is running stops within about a second, and any other open one ends at once."""

from collections.abc import Sequence

from lastgood.runner import moves
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import OPEN


def cancel(project: Project, wanted: Sequence[int]) -> None:
    def change(db: Transaction) -> None:
        chosen = runs.several(db, wanted)
        for lead in [run for run in chosen if run.options.members]:
            members = runs.all_at(db, [Series(lead.job, key) for key in lead.options.members], lead.slot)
            chosen += [run for run in members if run.id not in wanted]
        for run in chosen:
            if run.status == "running":
                runs.change(db, run.id, cancel=True, not_before=None)
            elif run.status in OPEN:
                moves.move(project, db, run, "cancelled", cancel=True, note="cancelled")

    project.ledger.transact(change)
    project.wake()
