"""What each card says, and which buttons it has."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from lastgood.logs import readable
from lastgood.notify import digest
from lastgood.notify.message import Message, changes, clip, outcome, utf16_length
from lastgood.notify.telegram import actions
from lastgood.notify.telegram.cards import MAX_TEXT, Button, Card
from lastgood.review import approval, gaps, health, offers
from lastgood.review.health import JobStatus
from lastgood.review.logs import events as logged
from lastgood.runner import holds
from lastgood.runner.project import Project
from lastgood.series import named
from lastgood.storage.ledger import versions
from lastgood.storage.ledger.rows import MOVING, DecisionRow, RunRow, Version
from lastgood.units import count, show_size

PAGE = 8  # jobs
LOG_LINES = 40
_QUESTIONS = {"publish": "Publish {job}?", "run": "Run {job}?", "proposal": "Run {job}, as proposed?"}


def decision(project: Project, asked: DecisionRow) -> Card:
    text, version = asked.why, versions.get(project.ledger, asked.version)
    if version:
        records = f", {count(version.records, 'record')}" if version.records is not None else ""
        text += f"\n\nVersion {version.id} for {version.output}: {show_size(version.size)}{records}."
    if said := changes(project, asked):
        text += f"\n{said}"
    title = _QUESTIONS[asked.kind].format(job=asked.series)
    if effect := approval.of(project, asked):
        text += f"\n\n{effect.text}"
        title = f"{effect.verb} {asked.series}?" if version else title
    card = Card(title, text)
    if asked.outcome:
        return replace(card, footer=outcome(project, asked))
    looks = []
    if version:
        looks.append(Button("Show the file", actions.ShowFile(version.id)))
    if card.cut:
        looks.append(Button("Show the whole text", actions.ShowWhy(asked.id)))
    approve = Button("Approve", actions.Decide(asked.id, approve=True))
    reject = Button("Reject", actions.Decide(asked.id, approve=False))
    rows = [[approve, reject], looks]
    run = project.run(asked.run)
    if run.awaits_data and not offers.run_refusal(project, run.series, run.slot):
        rows[0].append(Button("Rerun", actions.Rerun(run.id)))
    until = asked.expires_at and asked.expires_at.astimezone(project.config.zone(asked.job))
    footer = f"With no answer by {until:%Y-%m-%d %H:%M}, it is rejected." if until else ""
    return replace(card, rows=rows, footer=footer, decision=asked.id, life=None)


def failure(message: Message, run: int, repeatable: bool) -> Card:
    row = [Button("Logs", actions.ShowLogs(run))]
    if repeatable:
        row.insert(0, Button("Rerun", actions.Rerun(run)))
    return Card(message.title, message.text, [row], life=timedelta(days=30))


def held_members(message: Message) -> Card:
    row = [Button("Show the decisions", actions.ShowWaiting())]
    return Card(message.title, message.text, [row], life=timedelta(days=30))


def status(project: Project, page: int = 0) -> Card:
    found, more = health.status(project), []
    if waiting := holds.waiting(project):
        more.append(Button(f"Show {count(len(waiting), 'waiting decision')}", actions.ShowWaiting()))
    return _listing(project, digest.headline(found), found, page, more)


def members(project: Project, job: str, page: int) -> Card:
    lead = health.status(project, [job])[0]
    back = Button("All jobs", actions.ShowStatus(0))
    return _listing(project, f"{job}: {lead.tally or 'no members'}", lead.members, page, [back], job)


def _listing(
    project: Project, title: str, found: Sequence[JobStatus], page: int, more: list[Button], lead: str = ""
) -> Card:
    """A page of jobs, or of the members of `lead`. Those that need attention come first."""
    found, now = sorted(found, key=lambda one: not one.needs_attention), project.now()
    last = max(0, len(found) - 1) // PAGE
    page = min(page, last)
    shown = found[page * PAGE : (page + 1) * PAGE]
    lines, rows = [], []
    for job in shown:
        line = digest.line(job, now)
        if job.next_at and not lead:
            line += f"\nnext {job.next_at:%a %d %b %H:%M}"
        lines.append(line)
        rows += [*_controls(project, job, page), _gap_offers(project, job, page)]
    ends = [Button("Refresh", _show_page(lead, page))]
    if page:
        ends.insert(0, Button("Previous", _show_page(lead, page - 1)))
    if page < last:
        ends.append(Button("Next", _show_page(lead, page + 1)))
    footer = f"Page {page + 1} of {last + 1}" if last else ""
    return Card(title, "\n\n".join(lines), [*rows, more, ends], footer)


def _show_page(lead: str, page: int) -> actions.Action:
    return actions.ShowMembers(lead, page) if lead else actions.ShowStatus(page)


def _controls(project: Project, status: JobStatus, page: int) -> list[list[Button]]:
    job, series, latest = project.config.job(status.job), named(status.job), status.latest
    first = Button(f"Run {status.job}", actions.Run(status.job, page))
    row: list[Button] = []
    if latest and latest.status in MOVING:
        # In the place of "Run", so that a second tap does no harm.
        first = Button(
            f"{status.job}: {latest.status}", _show_page(series.job if series.member else "", page)
        )
        row.append(Button("Cancel", actions.Cancel(latest.id, page)))
    if status.members:
        row.append(Button("Members", actions.ShowMembers(status.job, 0)))
    if not series.member and (job.schedule or job.after or status.paused):
        row.append(
            Button("Resume" if status.paused else "Pause", actions.Pause(status.job, not status.paused, page))
        )
    if status.standing:
        row += [
            Button("Report", actions.ShowLatest(status.job)),
            Button("Restore", actions.AskRestore(status.job)),
        ]
    if latest and latest.attempts:
        row.append(Button("Logs", actions.ShowLogs(latest.id)))
    return [[first], row]


def _gap_offers(project: Project, status: JobStatus, page: int) -> list[Button]:
    found = gaps.of(status)
    if not found:
        return []
    seen = gaps.mark(found)
    row = [Button("Dismiss", actions.DismissGaps(status.job, seen, page))]
    if any(offers.fillable(project, found)):
        row.insert(0, Button("Fill", actions.FillGaps(status.job, seen, page)))
    return row


def logs(project: Project, run: RunRow) -> Card:
    """The end of the last attempt's log."""
    events = deque(logged(project, run, run.attempts or None), maxlen=LOG_LINES)
    bare = ({key: event[key] for key in event if key not in ("job", "run", "attempt")} for event in events)
    lines = [clip(project.mask(readable(event, project.config.zone(run.job))), 400) for event in bare]
    while utf16_length("\n".join(lines)) > MAX_TEXT:
        lines.pop(0)
    text = "\n".join(lines) or "There is no log: the run never started, or is older than keep_logs."
    return Card(f"{run.series}, run {run.id}", text, footer=f"All of it: lastgood logs {run.id}", fixed=True)


def restore(project: Project, version: Version, output: str, state: str) -> Card:
    zone = project.config.zone(version.job)
    text = (
        f"This puts version {version.id} back at {output}: {show_size(version.size)}, "
        f"archived {version.created_at.astimezone(zone):%Y-%m-%d %H:%M}. "
        "What is there now stays in the archive."
    )
    row = [
        Button("Yes, restore", actions.Restore(str(version.series), state)),
        Button("Cancel", actions.CancelRestore()),
    ]
    return Card(f"Restore {version.series}?", text, [row], life=timedelta(hours=1))
