"""What waits for a person, each with its diff; approve and reject."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flask import Blueprint, g, url_for
from flask.typing import ResponseReturnValue

from lastgood import operations
from lastgood.errors import Refused
from lastgood.review import approval
from lastgood.review.diff import pairs
from lastgood.runner import advice, holds
from lastgood.storage.ledger import decisions, standing, versions
from lastgood.storage.ledger.rows import DecisionRow, RunRow, Version
from lastgood.web import diffs, plots, reviews
from lastgood.web.background import ensure_runner
from lastgood.web.pages import WHO, done, project, render, require_runner

views = Blueprint("decisions", __name__, url_prefix="/decisions")
# The list compares this many outputs, each within these bounds, as it loads. The rest is a click away.
_COMPARED, _BYTES, _LINES, _SECONDS = 5, 20_000_000, 100, 2
_LISTED = 200


@dataclass(frozen=True)
class Evidence:
    message: str
    plot: plots.Plot | None


@dataclass(frozen=True)
class Case:
    decision: DecisionRow
    run: RunRow
    effect: approval.Effect | None  # None if it cannot be approved
    evidence: Sequence[Evidence] = ()
    version: Version | None = None
    old: Version | None = None
    diff: diffs.Diff | None = None
    compared: bool = False


def waiting() -> Sequence[DecisionRow]:
    if "waiting" not in g:
        g.waiting = holds.waiting(project())
    found: Sequence[DecisionRow] = g.waiting
    return found


def on_version(version: int) -> DecisionRow | None:
    return next((one for one in waiting() if one.version == version), None)


def case(decision: DecisionRow, compare: bool = True) -> Case:
    version = versions.get(project().ledger, decision.version)
    found = Case(decision, project().run(decision.run), approval.of(project(), decision), version=version)
    if not (version and compare):
        return found
    old, diff = pairs.previous(project(), version), None
    if old and max(old.size, version.size) <= _BYTES:
        try:
            diff = diffs.compare(old, version, _LINES, _SECONDS)
        except Refused:  # a file is missing, which the diff's own page says
            diff = None
    return replace(found, evidence=evidence(decision), old=old, diff=diff, compared=True)


def evidence(decision: DecisionRow) -> list[Evidence]:
    version = versions.get(project().ledger, decision.version)
    if version is None:
        return []
    night = project().run(decision.run).date
    return [Evidence(one.message, plots.of_finding(one, night)) for one in version.notes.findings]


@views.get("")
def page() -> bytes:
    found = waiting()
    compared = [one.id for one in found if one.version][:_COMPARED]
    return render(
        "decisions.html",
        cases=[case(one, one.id in compared) for one in found[:_LISTED]],
        unlisted=len(found[_LISTED:]),
        queues=reviews.queues(),
        taken=decisions.taken(project().ledger, 20),
    )


@views.post("/<int:decision>/approve")
def approve(decision: int) -> ResponseReturnValue:
    require_runner()
    taken = operations.decide(project(), decision, True, WHO)
    ensure_runner(project())
    return done("Approved.", url_for("runs.page", run=taken.run))


@views.post("/<int:decision>/reject")
def reject(decision: int) -> ResponseReturnValue:
    taken = operations.decide(project(), decision, False, WHO)
    run = project().run(taken.run)
    if not taken.version:
        return done(f"Rejected. {taken.series} will not run for {run.date}.")
    if run.output and not standing.at(project().ledger, run.series, run.output):
        return done(f"Rejected. Nothing has been published at {run.output}.")
    stands = standing.newest(project().ledger, run.series)
    if stands and stands.output == run.output:
        return done(f"Rejected. {advice.what_stands(project(), run.series)}")
    return done(f"Rejected. {run.output} is left as it was.")
