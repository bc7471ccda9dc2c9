"""What waits for a person. One operation, `decide`, serves the command line, Telegram and the page."""

import json
import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, insert, select, update

from lastgood.errors import Refused, UsageError
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.runner.queue import enqueue, once, slots
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import decisions, runs

MAX_PROPOSALS = 50  # open at once for one job
MAX_PARAMS = 2000  # characters: a person must be able to read them all before approving
_OPEN = select(decisions).where(decisions.c.outcome.is_(None)).order_by(decisions.c.id)
_EXPIRING = _OPEN.where(decisions.c.expires_at.is_not(None))


def waiting(project: Project) -> Sequence[Record]:
    expire(project)
    return project.ledger.rows(_OPEN)


def taken(project: Project, limit: int = 100) -> Sequence[Record]:
    query = select(decisions).where(decisions.c.outcome.is_not(None))
    return project.ledger.rows(query.order_by(decisions.c.id.desc()).limit(limit))


def get(project: Project, decision: int) -> Record:
    found = (
        project.ledger.one(select(decisions).where(decisions.c.id == decision))
        if 0 < decision < 2**31
        else None
    )
    if found is None:
        raise UsageError(f"There is no decision {decision}. `lastgood decisions` lists them.")
    return found


def ask(project: Project, db: Connection, run: Record, kind: str, why: str) -> int:
    now, job, why = project.now(), project.config.jobs.get(run.job), project.mask(why)
    limit = job and job.approval_timeout
    expires = now + timedelta(seconds=min(limit, 1e9)) if limit and math.isfinite(limit) else None
    values = {"job": run.job, "run": run.id, "kind": kind, "why": why, "version": run.version}
    made = db.execute(
        insert(decisions).returning(decisions.c.id), {**values, "created_at": now, "expires_at": expires}
    )
    decision: int = made.scalar_one()
    _set_run(db, run.id, note=why)
    outbox.post(project, db, "held", why, run.job, run.id, decision)
    return decision


def propose(project: Project, job: str, why: str, params: dict[str, Any], by: str, retries: int = 0) -> int:
    """Ask whether a configured job should run once, with these parameters. A repeat adds nothing."""
    replaces = project.config.job(job).append and project.config.schedule(job)
    shown = json.dumps(params, ensure_ascii=False, default=str)
    if not why.strip() or not isinstance(params, dict) or len(shown) > MAX_PARAMS:
        raise UsageError(
            f"A proposal needs a reason, and its parameters are a table of at most {MAX_PARAMS:,} characters."
        )
    if project.mask(shown) != shown:
        raise UsageError(
            "The parameters hold a secret, which may not be stored or shown. Have the job read it itself."
        )
    # The parameters come first, so that no reason, however long or however worded, can hide them.
    what = (f" with {shown}" if params else "") + (", to replace the latest night's part" if replaces else "")
    text = project.mask(f"{by} proposes to run {job}{what}: {why[:10_000]}")

    def change(db: Connection) -> int:
        others = db.execute(_OPEN.where(decisions.c.job == job, decisions.c.kind == "proposal")).all()
        if same := [other.id for other in others if other.why == text]:
            return int(same[0])
        if len(others) >= MAX_PROPOSALS:
            raise Refused(f"{MAX_PROPOSALS} proposals for {job} are waiting already.")
        options = {"params": json.loads(shown), "retries": retries}
        slot = slots.default_slot(project, db, job, project.now())
        run = enqueue.add(project, db, job, slot, "proposal", status="held", options=options)
        return ask(project, db, run, "proposal", text)

    decision = project.ledger.transact(change)
    project.wake()
    return decision


def decide(project: Project, decision: int, approve: bool, by: str, owner: str | None = None) -> Record:
    """Take a decision, once. Approval queues the run: for the daemon, or with its chain for `owner`."""
    expire(project)
    get(project, decision)

    def change(db: Connection) -> Record:
        asked = db.execute(select(decisions).where(decisions.c.id == decision)).one()
        if asked.outcome:
            who = f" by {asked.decided_by}" if asked.outcome in ("approved", "rejected") else ""
            raise Refused(f"Decision {decision} is closed: {asked.outcome}{who}.")
        if approve:
            _release(project, db, asked, owner)
            project.hand_off(db)
        else:
            _set_run(
                db,
                asked.run,
                status="rejected",
                note=f"rejected by {by}: {asked.why}",
                finished_at=project.now(),
            )
        return _record(project, db, asked, "approved" if approve else "rejected", by)

    taken = project.ledger.transact(change)
    project.wake()
    return taken


def _release(project: Project, db: Connection, asked: Record, owner: str | None) -> None:
    run, job = db.execute(select(runs).where(runs.c.id == asked.run)).one(), project.config.job(asked.job)
    leave = {"may_publish" if asked.kind == "publish" else "may_run": True}
    _set_run(db, run.id, status="queued", note=None, owner=owner, options=run.options | leave)
    if asked.kind == "proposal":
        slot = slots.default_slot(project, db, run.job, project.now())
        day = project.config.date_of(run.job, slot)
        if job.once and (refusal := once.refusal(db, project.config, run.job, slot)):
            raise Refused(refusal)
        _set_run(db, run.id, slot=slot, date=day)
    elif owner:
        chain = (runs.c.job.in_(project.config.dependants[run.job]), runs.c.slot == run.slot)
        db.execute(
            update(runs).where(runs.c.status == "queued", runs.c.owner.is_(None), *chain).values(owner=owner)
        )


def withdraw(project: Project, db: Connection, run: int, status: str, why: str) -> None:
    for asked in db.execute(_OPEN.where(decisions.c.run == run)).all():
        _record(project, db, asked, "withdrawn", why)
    _set_run(db, run, status=status, note=why, finished_at=project.now())


def expire(project: Project) -> None:
    """Expiry means reject."""

    def change(db: Connection) -> None:
        for asked in db.execute(_EXPIRING.where(decisions.c.expires_at <= project.now())).all():
            _record(project, db, asked, "expired", "approval_timeout")
            _set_run(
                db,
                asked.run,
                status="rejected",
                note=f"nobody decided in time: {asked.why}",
                finished_at=project.now(),
            )

    if any(asked.expires_at <= project.now() for asked in project.ledger.rows(_EXPIRING)):
        project.ledger.transact(change)


def _record(project: Project, db: Connection, asked: Record, outcome: str, by: str) -> Record:
    taken = {"outcome": outcome, "decided_by": by, "decided_at": project.now()}
    outbox.post(project, db, "decided", outcome, asked.job, asked.run, asked.id)
    return db.execute(
        update(decisions).where(decisions.c.id == asked.id).values(taken).returning(decisions)
    ).one()


def _set_run(db: Connection, run: int, **values: Any) -> None:
    db.execute(update(runs).where(runs.c.id == run).values(values))
