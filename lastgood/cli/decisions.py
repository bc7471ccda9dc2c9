"""`decisions`, `approve`, `reject` and `propose`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lastgood.cli.base import App, command, job_names, who
from lastgood.cli.parameters import parameters
from lastgood.cli.sending import sending

if TYPE_CHECKING:
    from lastgood.storage.ledger.rows import DecisionRow


def _emit(app: App, decision: "DecisionRow") -> None:
    from msgspec import structs

    from lastgood.review.runs import findings

    facts = structs.asdict(decision)
    more = {"path": _path(app, decision), "findings": findings(app.project.run(decision.run))}
    app.emit({"job": str(facts.pop("series")), **facts, **more, "approval": _effect(app, decision)})


def _effect(app: App, decision: "DecisionRow") -> str | None:
    from lastgood.review import approval

    effect = approval.of(app.project, decision)
    return effect.text if effect else None


def _path(app: App, decision: "DecisionRow") -> Path | None:
    from lastgood.runner import archives
    from lastgood.storage.ledger import versions

    version = versions.get(app.project.ledger, decision.version)
    return archives.path(app.project, version) if version else None


@command("decisions")
@click.option("--all", "everything", is_flag=True, help="Also the last 100 that were taken.")
def list_decisions(app: App, everything: bool) -> None:
    """List what waits for a person."""
    from lastgood.runner import holds
    from lastgood.storage.ledger import decisions

    found = list(holds.waiting(app.project))
    if everything:
        found += decisions.taken(app.project.ledger, 100)
    if app.json:
        for decision in found:
            _emit(app, decision)
        return
    for decision in found:
        _show(app, decision)
    if all(decision.outcome for decision in found):
        app.say("Nothing waits for a decision.")
    else:
        app.say("Decide: lastgood approve ID, or lastgood reject ID")


def _show(app: App, decision: "DecisionRow") -> None:
    from lastgood.cli import show
    from lastgood.logs import one_line

    now = app.project.now()
    app.say(
        f"{decision.id}  {decision.series}, {show.ago(decision.created_at, now)}: {one_line(decision.why)}"
    )
    if decision.decided_at:
        app.line(f"   {decision.outcome} {show.ago(decision.decided_at, now)}: {decision.decided_by}")
    elif path := _path(app, decision):
        app.line(f"   The output: {show.near(path)}")
    if effect := _effect(app, decision):
        app.say(f"   {one_line(effect)}")


@command("approve")
@click.argument("decision", metavar="ID", type=int)
def approve(app: App, decision: int) -> int:
    """Approve a decision, and carry it out."""
    from lastgood import operations
    from lastgood.cli.attend import attend
    from lastgood.runner.queue import foreground
    from lastgood.runner.recover import recover

    project = app.project
    recover(project)
    with project.lease() as owner:
        operations.decide(project, decision, True, who(), owner.token)
        return attend(app, owner.token, foreground.reserved(project, owner.token))


@command("reject")
@click.argument("decision", metavar="ID", type=int)
def reject(app: App, decision: int) -> None:
    """Reject a decision."""
    from lastgood import operations

    with sending(app):
        taken = operations.decide(app.project, decision, False, who())
    if app.json:
        return _emit(app, taken)
    result = "keeps its last good output" if taken.version else "will not run"
    app.say(f"Rejected. {taken.series} {result}.")


@command("propose")
@click.argument("job", shell_complete=job_names)
@click.option("--why", required=True, help="The reason, for the person who decides.")
@click.option(
    "--param", "pairs", metavar="NAME=VALUE", multiple=True, help="A parameter for the job, as text."
)
@click.option("--params", metavar="JSON", default="{}", help="Parameters, as a JSON object.")
@click.option("--retries", type=click.IntRange(0, 1000), default=0, help="Further tries, if it fails [0].")
def propose(app: App, job: str, why: str, pairs: tuple[str, ...], params: str, retries: int) -> None:
    """Ask a person whether a job should run."""
    from lastgood import operations

    given = parameters(pairs, params)
    with sending(app):
        decision = operations.propose(app.project, job, why, given, who(), retries)
    if app.json:
        return _emit(app, decision)
    app.say(f"Proposed as decision {decision.id}. To run it: lastgood approve {decision.id}")
