"""The run of a `for_each` job itself. It reads the list, queues a run for each member, and sums them up."""

from collections.abc import Sequence

from msgspec import structs

from lastgood.jobs import items
from lastgood.resilience.errors.verdict import Fatal, Transient
from lastgood.runner import moves, origins, outbox, roll, settle
from lastgood.runner.claim import Claim
from lastgood.runner.process.attempt import Attempt, context
from lastgood.runner.roll import Member
from lastgood.runner.superseded import close_superseded
from lastgood.series import Series
from lastgood.storage.ledger import decisions, gaps, rolls, runs
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import MOVING, OPEN, Fault, RunRow
from lastgood.storage.ledger.runs import NewRun

_NAMED = 5  # members in a message
_FEW = 4  # a shorter list may well halve


def queue_members(claim: Claim) -> None:
    project, run = claim.project, claim.run
    found = Attempt(claim, context(claim, claim.lease.folder("list") / "output")).python(items.read).result
    if not found:
        raise Transient("the list of for_each is empty", reason="items")
    members = roll.of(project.config, run.job, run.date, found, project.mask)
    last = rolls.get(project.ledger, run.job)
    is_latest = last is None or last.slot <= run.slot
    if last and is_latest and _has_halved(len(last.keys), len(members), run):
        why = f"the list of for_each has {len(members):,} items, and had {len(last.keys):,} the time before"
        return settle.hold_run(claim, why, structs.replace(run.options, listed=len(members)))
    listed = tuple(member.key for member in members)
    if run.options.only and set(run.options.only).isdisjoint(listed):
        raise Fatal(f"{', '.join(run.options.only[:_NAMED])} is not in the list of for_each", reason="items")
    theirs = _made_by_others(claim, members)
    keys = tuple(key for key in listed if key not in theirs)

    def change(db: Transaction) -> None:
        due = _lacking(db, run, [member for member in members if member.key not in theirs])
        runs.add_all(db, [_run_of(claim, member) for member in due])
        if not run.stands_for_slot or not keys:  # nothing waits for its members
            return claim.release(db, "succeeded", error=None)
        if is_latest:
            _note_roll(db, run, listed)
        for other in runs.at(db, run.series, run.slot):
            if other.status == "waiting" and other.options.members:
                moves.move(project, db, other, "skipped", note=f"run {run.id} took its place")
        options = structs.replace(run.options, members=keys)
        claim.release(db, "waiting", error=None, options=options, note="waiting for its members")
        project.hand_off(db)

    claim.transact(change)
    claim.log.event("members_queued", members=len(members))


def sum_up(claim: Claim) -> None:
    """Once no member is under way. People hear of the slot once, whatever its members did."""
    project = claim.project

    def change(db: Transaction) -> None:
        run = claim.run
        outcomes = standing_of(db, run)
        lacking = {key: last for key, last in outcomes.items() if last is None or last.status != "succeeded"}
        statuses = {last.status for last in lacking.values() if last}
        summary = _summary(db, len(outcomes), lacking)
        if run.cancel:
            claim.release(db, "cancelled")
        elif not lacking:
            claim.release(db, "succeeded", error=None, note=f"{summary}.")
            close_superseded(project, db, claim.run)
        elif statuses.intersection(MOVING):
            claim.release(db, "waiting", note="waiting for its members")
        elif "held" in statuses:
            outbox.post(project, db, "members", f"{run.series} ({run.date}): {summary}.", run.job, run.id)
            claim.release(db, "waiting", note=summary, options=structs.replace(run.options, told=True))
        elif "failed" in statuses:
            error = Fault("fatal", "members", summary)
            claim.release(db, "failed", error=error, note="Rerun those that failed: lastgood run --failed")
        elif not statuses:  # only some members were asked for
            claim.release(db, "skipped", note=summary)
        else:  # a person has rejected or cancelled the rest
            claim.release(db, "cancelled", note=summary)

    claim.transact(change)
    claim.log.event(claim.run.status, message=claim.run.note)


def standing_of(db: Reader, lead: RunRow) -> dict[str, RunRow | None]:
    """For each member, the run that says how its slot stands."""
    found: dict[str, RunRow | None] = dict.fromkeys(lead.options.members)
    for run in runs.all_at(db, [Series(lead.job, key) for key in found], lead.slot):
        before = found[run.series.member]
        if before is None or run.status not in ("skipped", "cancelled"):
            found[run.series.member] = run
    return found


def _has_halved(before: int, now: int, run: RunRow) -> bool:
    approved = run.options.may_run and 0 < run.options.listed <= now
    return run.stands_for_slot and before >= _FEW and now * 2 <= before and not approved


def _made_by_others(claim: Claim, members: Sequence[Member]) -> set[str]:
    """In a range of dates, a member needs no run if its destination has that date already."""
    project, run = claim.project, claim.run
    if not run.options.spares_files:
        return set()
    earlier = runs.all_at(project.ledger, _series(run, members), run.slot)
    own = {other.series for other in earlier if other.status == "succeeded"}
    own |= {gap.series for gap in gaps.of_slot(project.ledger, run.slot) if gap.kind == "undone"}
    found = set()
    for member in members:
        series = Series(run.job, member.key)
        if series in own or member.fault:
            continue
        if origins.is_there(project, project.ledger, series, run.slot, member.params):
            found.add(member.key)
    return found


def _series(lead: RunRow, members: Sequence[Member]) -> list[Series]:
    return [Series(lead.job, member.key) for member in members]


def _lacking(db: Transaction, lead: RunRow, members: Sequence[Member]) -> list[Member]:
    """Not one that is about to run anyway, nor, if only gaps are to be filled, one that has its result."""
    keys = {member.key for member in members}
    wanted = set(lead.options.only) or keys
    if lead.stands_for_slot:
        earlier = runs.all_at(db, _series(lead, members), lead.slot)
        if _has_run_whole(db, lead):  # then it also needs those that have joined the list since
            wanted |= keys - {run.series.member for run in earlier}
        undone = {gap.series for gap in gaps.of_slot(db, lead.slot) if gap.kind == "undone"}
        earlier = [run for run in earlier if not (run.status == "succeeded" and run.series in undone)]
        wanted -= {run.series.member for run in earlier if _will_do(run, lead)}
    return [member for member in members if member.key in wanted]


def _has_run_whole(db: Transaction, lead: RunRow) -> bool:
    return any(run.options.members and not run.options.only for run in runs.at(db, lead.series, lead.slot))


def _will_do(run: RunRow, lead: RunRow) -> bool:
    if run.status == "succeeded":
        return lead.options.gaps_only or lead.trigger == "schedule"
    return run.status in OPEN and not run.attempts


def _run_of(claim: Claim, member: Member) -> NewRun:
    lead = claim.run
    options = structs.replace(
        lead.options,
        params=member.params | lead.options.params,
        aside=lead.options.aside or any(name in member.params for name in lead.options.params),
        fault=member.fault,
        only=(),
        may_run=False,
        pausable=False,
        tell=False,
    )
    series, now = Series(lead.job, member.key), claim.project.now()
    return NewRun(
        series, lead.slot, lead.date, member.output, lead.trigger, now, owner=lead.owner, options=options
    )


def _note_roll(db: Transaction, lead: RunRow, keys: tuple[str, ...]) -> None:
    """A member that has left keeps its history, and only those gaps that it is owed."""
    rolls.put(db, lead.job, rolls.Roll(lead.slot, keys))
    present = {"", *keys}
    left = [gap for gap in gaps.everywhere(db) if gap.job == lead.job and gap.series.member not in present]
    gaps.close(db, [gap for gap in left if not gap.owed])


def _summary(db: Reader, total: int, lacking: dict[str, RunRow | None]) -> str:
    said = [f"{total - len(lacking):,} of {total:,}"]
    for key, run in list(lacking.items())[:_NAMED]:
        if run is None:
            said.append(f"{key} has not run for this date")
        elif run.status == "held":
            number = decisions.waiting_on(db, run.id)[0].id
            said.append(f"{key} is held (lastgood approve {number}, or reject): {(run.note or '')[:300]}")
        else:
            said.append(f"{key} {run.status}" + (f": {run.error.message[:300]}" if run.error else ""))
    if len(lacking) > _NAMED:
        said.append(f"and {len(lacking) - _NAMED:,} more")
    return "; ".join(said)
