"""What each card says, and which buttons it has."""

from collections import deque
from dataclasses import replace
from datetime import timedelta

from lastgood.logs import readable
from lastgood.notify import digest
from lastgood.notify.message import Message, clip, outcome, units
from lastgood.notify.telegram.cards import MAX_TEXT, Button, Card
from lastgood.review import logbook
from lastgood.runner import decisions, review, versions
from lastgood.runner.project import Project
from lastgood.runner.review import JobStatus
from lastgood.storage.ledger.connection import Record
from lastgood.units import count, show_size

PAGE = 8  # jobs
LOG_LINES = 40
_QUESTIONS = {"publish": "Publish {job}?", "run": "Run {job}?", "proposal": "Run {job}, as proposed?"}


def decision(project: Project, asked: Record) -> Card:
    text, version = asked.why, versions.get(project, asked.version)
    if version:
        records = f", {count(version.records, 'record')}" if version.records is not None else ""
        text += f"\n\nVersion {version.id} for {version.output}: {show_size(version.size)}{records}."
    card = Card(_QUESTIONS[asked.kind].format(job=asked.job), text)
    if asked.outcome:
        return replace(card, footer=outcome(project, asked))
    looks: list[Button] = [("Show the file", "file", version.id)] if version else []
    looks += [("Show the whole text", "why", asked.id)] if card.cut else []
    rows = [[("Approve", "decide", asked.id, True), ("Reject", "decide", asked.id, False)], looks]
    until = asked.expires_at and asked.expires_at.astimezone(project.config.zone(asked.job))
    footer = f"With no answer by {until:%Y-%m-%d %H:%M}, it is rejected." if until else ""
    return replace(card, rows=rows, footer=footer, decision=asked.id, life=None)


def failure(message: Message, run: int, repeatable: bool) -> Card:
    row: list[Button] = [("Rerun", "rerun", run)] if repeatable else []
    return Card(message.title, message.text, [[*row, ("Logs", "logs", run)]], life=timedelta(days=30))


def status(project: Project, page: int = 0) -> Card:
    found, now = sorted(review.status(project), key=lambda one: not one.needs_attention), project.now()
    last = max(0, len(found) - 1) // PAGE
    page = min(page, last)
    shown = found[page * PAGE : (page + 1) * PAGE]
    lines = [
        digest.line(one, now) + (f"\nnext {one.next_at:%a %d %b %H:%M}" if one.next_at else "")
        for one in shown
    ]
    rows = [row for one in shown for row in _controls(project, one, page)]
    if waiting := decisions.waiting(project):
        rows.append([(f"Show {count(len(waiting), 'waiting decision')}", "waiting")])
    ends: list[Button] = [("Previous", "status", page - 1)] if page else []
    ends += [("Refresh", "status", page)] + [("Next", "status", page + 1)] * (page < last)
    footer = f"Page {page + 1} of {last + 1}" if last else ""
    return Card(digest.headline(found), "\n\n".join(lines), [*rows, ends], footer)


def _controls(project: Project, one: JobStatus, page: int) -> list[list[Button]]:
    job, latest = project.config.jobs[one.job], one.latest
    first: Button = (f"Run {one.job}", "run", one.job, page)
    if latest and latest.status in ("queued", "running", "waiting"):
        first = (f"{one.job}: {latest.status}", "status", page)  # in the same place, for a second tap
    row: list[Button] = []
    if job.schedule or job.after or one.paused:
        row.append(("Resume" if one.paused else "Pause", "pause", one.job, not one.paused, page))
    if one.standing:
        row += [("Report", "latest", one.job), ("Restore", "ask_restore", one.job)]
    if latest and latest.attempts:
        row.append(("Logs", "logs", latest.id))
    return [[first], row]


def logs(project: Project, run: Record) -> Card:
    """The end of the last attempt's log."""
    events = deque(logbook.events(project, run, run.attempts or None), maxlen=LOG_LINES)
    bare = ({key: event[key] for key in event if key not in ("job", "run", "attempt")} for event in events)
    lines = [clip(project.mask(readable(event, project.config.zone(run.job))), 400) for event in bare]
    while units("\n".join(lines)) > MAX_TEXT:
        lines.pop(0)
    text = "\n".join(lines) or "There is no log: the run never started, or is older than keep_logs."
    return Card(f"{run.job}, run {run.id}", text, footer=f"All of it: lastgood logs {run.id}", fixed=True)


def restore(project: Project, version: Record, output: str, state: str) -> Card:
    zone = project.config.zone(version.job)
    text = (
        f"This puts version {version.id} back at {output}: {show_size(version.size)}, "
        f"archived {version.created_at.astimezone(zone):%Y-%m-%d %H:%M}. "
        "What is there now stays in the archive."
    )
    row = [("Yes, restore", "restore", version.job, state), ("Cancel", "dismiss")]
    return Card(f"Restore {version.job}?", text, [row], life=timedelta(hours=1))
