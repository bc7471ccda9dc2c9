"""What approving a decision would do just now. It asks the functions that the runner will ask."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from msgspec import Struct, structs

from lastgood.config import fields
from lastgood.config.settings import Job
from lastgood.resilience.errors.verdict import Failure
from lastgood.resilience.history.wording import listed
from lastgood.runner import archives, holds, publishing, recipients
from lastgood.runner.project import Project
from lastgood.runner.queue import slots
from lastgood.runner.superseded import replaces_output
from lastgood.storage.ledger import runs, standing, versions
from lastgood.storage.ledger.rows import DecisionRow, RunRow

Does = Literal["publish", "add", "overtaken", "aside", "ask again", "run", "run aside", "run members"]
# What it does -> the verb of the question, and the rest of the sentence that begins with "Approving".
_WORDS: dict[Does, tuple[str, str]] = {
    "publish": ("Publish", "publishes it at {output}"),
    "add": ("Add", "adds the part for {date} to {output}"),
    "overtaken": ("Archive", "only archives it, since {output} holds a newer night's file"),
    "aside": ("Archive", "only archives it, since it ran with other parameters. {output} is left alone"),
    "ask again": ("Publish", "asks once more before it publishes, since {output} has been edited meanwhile"),
    "run": ("Run", "runs {series} for {date}"),
    "run aside": ("Run", "runs {series} for {date}, and only archives what it makes"),
    "run members": ("Run", "runs the members of {series} for {date}"),
}


class Effect(Struct, frozen=True):
    does: Does
    run: RunRow  # as it will be once approved
    recipients: Sequence[str] = ()
    approves: Sequence[date] = ()  # earlier nights that were held for the same cause
    withdraws: Sequence[date] = ()  # held nights whose place it takes

    @property
    def verb(self) -> str:
        return _WORDS[self.does][0]

    @property
    def text(self) -> str:
        run = self.run
        action = _WORDS[self.does][1].format(output=run.output, date=run.date, series=run.series)
        said = [f"Approving {action}."]
        if self.recipients:
            lead = "It is sent" if run.version else "If that succeeds, it is sent"
            said.append(f"{lead} to {listed(self.recipients)}.")
        if self.approves:
            said.append(f"It also approves {_dates(self.approves)}, held for the same cause.")
        if self.withdraws:
            said.append(f"It takes the place of what is held for {_dates(self.withdraws)}.")
        return " ".join(said)


def of(project: Project, asked: DecisionRow) -> Effect | None:
    """None if it has been taken, or its job is no longer configured."""
    config, ledger = project.config, project.ledger
    job, held = config.jobs.get(asked.job), runs.get(ledger, asked.run)
    if asked.outcome or job is None or held is None:
        return None
    run = structs.replace(held, options=holds.once_approved(held, asked.kind))
    if asked.kind == "proposal":
        slot = slots.default_slot(project, ledger, run.series, project.now())
        run = structs.replace(run, slot=slot, date=config.date_of(run.job, slot))
    does = _with_output(project, job, run) if asked.kind == "publish" else _with_run(job, run)
    approves = [project.run(one.run).date for one in holds.held_for_the_same_cause(project, ledger, held)]
    if does == "ask again":
        return Effect(does, run, approves=approves)
    run = structs.replace(run, published=does in ("publish", "add"))
    return Effect(does, run, _recipients(project, job, run), approves, _replaced_nights(project, run))


def _replaced_nights(project: Project, run: RunRow) -> list[date]:
    """The dates of other held runs whose decisions would be withdrawn."""
    if not (run.version and run.counts):
        return []
    held = [other for other in runs.open_of(project.ledger, run.series) if other.status == "held"]
    return [
        other.date for other in held if other.id != run.id and replaces_output(project.config, run, other)
    ]


def _with_run(job: Job, run: RunRow) -> Does:
    if job.output and not run.counts:
        return "run aside"
    return "run members" if job.for_each else "run"


def _with_output(project: Project, job: Job, run: RunRow) -> Does:
    situation = publishing.Situation(run)
    with suppress(OSError, Failure):  # the runner tries again until it can read the destination
        if not job.append:  # a part is added to whatever is there by then
            situation = _at_destination(project, run)
    match publishing.decide(situation):
        case publishing.Hold():
            return "ask again"
        case publishing.ArchiveOnly():
            return "overtaken" if run.counts else "aside"
        case publishing.Publish():
            return "add" if job.append else "publish"


def _at_destination(project: Project, run: RunRow) -> publishing.Situation:
    if run.output is None or project.destination(run.output).size() is None:
        return publishing.Situation(run)
    stands, edit = standing.at(project.ledger, run.series, run.output), None
    if run.seen is not None:
        edit = versions.found_after(project.ledger, run.series, run.output, run.seen)
        if stands is None or not archives.untouched(project, stands):
            edit = versions.last_id(project.ledger) + 1  # the runner will archive it first
    return publishing.Situation(run, overtaken=archives.is_newer(project, stands, run.slot), edit=edit)


def _recipients(project: Project, job: Job, run: RunRow) -> list[str]:
    if job.deliver is None:
        return []
    if job.for_each and not run.series.member:
        return ["each member's recipients"] if recipients.is_delivered(job.deliver, run) else []
    common = [entry for entry in job.deliver.recipients if not (job.for_each and fields.is_personal(entry))]
    found = []
    for delivery in recipients.due(project.config, project.ledger, run):
        found += common if delivery.to == recipients.EVERYONE else [delivery.to]
    return [project.mask(_name(entry.strip())) for entry in found if entry.strip()]


def _name(recipient: str) -> str:
    """A service's address is a secret, so only its kind is named."""
    if "://" in recipient:
        return f"its {recipient.partition('://')[0]} channel"
    return "the Telegram chat" if recipient == "telegram" else recipient


def _dates(days: Sequence[date]) -> str:
    return listed([str(day) for day in sorted(set(days))])
