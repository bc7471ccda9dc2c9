"""A job or a person asks whether a configured job should run once, with some parameters."""

import json
from typing import Any

from msgspec import structs

from lastgood.errors import Refused, UsageError
from lastgood.runner import holds
from lastgood.runner.project import Project
from lastgood.runner.queue import enqueue, slots
from lastgood.series import Series, named
from lastgood.storage.ledger import decisions, runs
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import DecisionRow, Options

MAX_PROPOSALS = 50  # open at once for one job
MAX_PARAMS = 2000  # characters: a person must be able to read them all before approving


def propose(
    project: Project, job: str, why: str, params: dict[str, Any], by: str, retries: int = 0
) -> DecisionRow:
    """A repeat of one that is waiting adds nothing."""
    settings = project.config.job(job)
    series, member = Series(named(job).job), named(job).member
    shown = json.dumps(params, ensure_ascii=False, default=str)
    if not why.strip() or not isinstance(params, dict) or len(shown) > MAX_PARAMS:
        raise UsageError(
            f"A proposal needs a reason, and its parameters are a table of at most {MAX_PARAMS:,} characters."
        )
    require_no_secret(project, params)
    # The parameters come first, so that no reason, however long or however worded, can hide them.
    what = f" with {shown}" if params else ""
    params = json.loads(shown)
    aside = any(name in settings.params and not _same(settings.params[name], params[name]) for name in params)
    if aside and settings.output:
        what += ", which are not its own, so the output is only archived"
    elif settings.append and project.config.schedule(job):
        what += ", to replace the latest night's part"
    text = project.mask(f"{by} proposes to run {job}{what}: {why[:10_000]}")

    def change(db: Transaction) -> DecisionRow:
        others = decisions.proposals(db, series)
        if same := [other for other in others if other.why == text]:
            return same[0]
        if len(others) >= MAX_PROPOSALS:
            raise Refused(f"{MAX_PROPOSALS} proposals for {job} are waiting already.")
        slot = slots.default_slot(project, db, series, project.now())
        options = Options(params, retries, aside=aside, only=(member,) if member else ())
        new = enqueue.new_run(project, series, slot, "proposal", options)
        run = runs.add(db, structs.replace(new, status="held", note=text))
        return holds.ask(project, db, run, "proposal")

    asked = project.ledger.transact(change)
    project.wake()
    return asked


def require_no_secret(project: Project, params: dict[str, Any]) -> None:
    shown = json.dumps(params, ensure_ascii=False, default=str)
    if project.mask(shown) != shown:
        raise UsageError(
            "The parameters hold a secret, which may not be stored or shown. Have the job read it itself."
        )


def _same(own: Any, given: Any) -> bool:
    """--param gives text, also for a number."""
    return bool(own == given or str(own) == given)
