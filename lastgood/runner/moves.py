"""Move a run to another status, with all that follows from that, in the caller's transaction."""

from typing import Unpack

from lastgood.runner import gaps, outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger import attempts, decisions, moves
from lastgood.storage.ledger.attempts import Ending
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Answer, DecisionRow, RunRow, Status
from lastgood.storage.ledger.runs import Changes
from lastgood.units import count

_NOTHING_TO_ADD = Ending()


def move(
    project: Project,
    db: Transaction,
    run: RunRow,
    to: Status,
    ending: Ending = _NOTHING_TO_ADD,
    **changes: Unpack[Changes],
) -> RunRow:
    """Check the move, close the run's attempt or its open decision, note a gap, and post the notice.

    Dependants follow in the next survey, which also knows of their other upstreams and of a pending rerun.
    """
    now = project.now()
    moved = moves.move(db, run, to, now, **changes)
    if run.status == "running":
        attempts.end(db, run.id, now, changes.get("error"), ending)
    if run.status == "held":
        for asked in decisions.waiting_on(db, run.id):
            answer(project, db, asked, "withdrawn", by=moved.note or to)
    if moved.trigger not in ("restore", "trial"):  # whoever asked for one of those is waiting for its outcome
        gaps.follow(project.config, db, moved)
        _tell(project, db, moved)
    return moved


def answer(project: Project, db: Transaction, asked: DecisionRow, outcome: Answer, by: str) -> DecisionRow:
    """Close a decision. The caller moves its run."""
    outbox.post(project, db, "decided", outcome, asked.job, asked.run, asked.id)
    return decisions.close(db, asked.id, outcome, by, project.now())


def _tell(project: Project, db: Transaction, run: RunRow) -> None:
    if run.status == "succeeded" and run.version and not run.published:
        outbox.post(project, db, "shelved", run.note or "", run.job, run.id)
    elif run.status == "succeeded":
        outbox.post(project, db, "succeeded", "", run.job, run.id)
    elif run.status == "skipped" and run.options.excused:
        outbox.post(project, db, "excused", "", run.job, run.id)
    elif run.status == "failed" and run.error:
        tries = f" after {count(run.attempts, 'attempt')}" if run.attempts > 1 else ""
        text = f"{run.series}: failed{tries}: {run.error.message.rstrip('.')}.\n{run.note}"
        outbox.post(project, db, "failed", text, run.job, run.id)
