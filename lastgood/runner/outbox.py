"""Changes of state become notices, in the transaction that makes them. A separate step sends them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from lastgood.config.config import Config
from lastgood.logs import printable
from lastgood.runner import folding, recipients
from lastgood.runner.project import Project
from lastgood.storage.ledger import notices, runs, troubles
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import RunRow
from lastgood.units import count

MAX_TEXT = 20_000
Event = Literal[
    "started",
    "succeeded",
    "shelved",
    "failed",
    "held",
    "decided",
    "missed",
    "config",
    "preflight",
    "passed",  # the preflight
    "digest",
    "undelivered",
    "unusual",
    "members",
    "excused",
]


class _Draft(Struct, frozen=True):
    audience: notices.Audience
    kind: notices.Kind
    text: str = ""
    recipient: str | None = None


def has_people(config: Config) -> bool:
    """A channel whose variable is not set in this process counts: another process may have it."""
    return bool(config.telegram or config.notify.urls or config.unusable.keys() & {"telegram", "notify"})


def in_use(config: Config) -> bool:
    return has_people(config) or any(job.heartbeat or job.deliver for job in config.jobs.values())


def post(
    project: Project,
    db: Transaction,
    kind: Event,
    text: str = "",
    job: str | None = None,
    run: int | None = None,
    decision: int | None = None,
) -> None:
    config = project.config
    if not _has_audience(config, job):
        return
    row = runs.get(db, run) if run else None
    if row and row.trigger == "trial":
        return
    drafts = []
    if row:
        drafts += _for_heartbeat(config, kind, row)
        drafts += _for_recipients(config, db, kind, row)
    if has_people(config) and not (row and _is_told_by_its_lead(kind, row)):
        drafts += _for_people(project, db, kind, text, job or "", row)
    for draft in drafts:
        safe = printable(project.mask(draft.text))[:MAX_TEXT]
        notices.add(
            db,
            draft.audience,
            draft.kind,
            safe,
            project.now(),
            job=job,
            run=run,
            decision=decision,
            recipient=draft.recipient,
        )


def _has_audience(config: Config, job: str | None) -> bool:
    settings = config.jobs.get(job or "")
    return has_people(config) or bool(settings and (settings.heartbeat or settings.deliver))


def _for_heartbeat(config: Config, kind: Event, run: RunRow) -> list[_Draft]:
    settings = config.jobs.get(run.job)
    if not (settings and settings.heartbeat) or run.series.member:
        return []
    if kind == "excused":  # a monitor must not take a holiday for a failure
        kind = "succeeded"
    # Neither an old date nor a proposal says anything about the schedule.
    if run.trigger == "backfill" or _beside_schedule(config, run):
        return []
    if kind in ("started", "succeeded", "shelved", "failed"):
        return [_Draft("heartbeat", kind)]
    return []


def _for_recipients(config: Config, db: Transaction, kind: Event, run: RunRow) -> list[_Draft]:
    if kind not in ("succeeded", "shelved"):
        return []
    due = recipients.of(config, db, run)
    return [_Draft("recipients", "report", "Correction" * one.corrects, one.to or None) for one in due]


def _is_told_by_its_lead(kind: Event, run: RunRow) -> bool:
    """People get one notice for a slot of a `for_each` job, from the run that leads its members."""
    if run.series.member and run.stands_for_slot:
        return kind not in ("decided", "unusual")
    return run.options.told and kind == "failed"


def _for_people(
    project: Project, db: Transaction, kind: Event, text: str, job: str, run: RunRow | None
) -> list[_Draft]:
    match kind:
        case "started" | "excused":
            return []
        case "decided":
            return _for_cards(project.config)
        case "passed":
            return _project_recovery(db, text)
        case "succeeded":
            return _good_news(project, db, run)
        case "shelved":
            return _good_news(project, db, run) + _bad_news(project, db, kind, text, job, run)
        case "failed" | "missed" | "preflight" | "config":
            return _bad_news(project, db, kind, text, job, run)
        case "held" | "digest" | "undelivered" | "unusual" | "members":
            return [_Draft("people", kind, text)] if text else []


def _for_cards(config: Config) -> list[_Draft]:
    if config.telegram or "telegram" in config.unusable:
        return [_Draft("cards", "decided")]
    return []


def _project_recovery(db: Transaction, text: str) -> list[_Draft]:
    if troubles.clear(db, "", "config", "preflight"):
        return [_Draft("people", "recovered", text)]
    return []


def _good_news(project: Project, db: Transaction, run: RunRow | None) -> list[_Draft]:
    """A success is told if it ends a failure, or if someone asked for the run from a chat."""
    if run is None:
        return []
    text = f"{run.job} ({run.date}): succeeded"
    if run.published:
        text += f", published {run.output}"
    trouble = troubles.get(db, run.job, "failed")
    mended = trouble and run.slot >= trouble.slot and run.counts and not _beside_schedule(project.config, run)
    if trouble and mended and not _is_flapping(project, db, run):
        troubles.clear(db, run.job, "failed")
        failures, since = count(trouble.times, "failure"), _moment(project, trouble.since)
        return [_Draft("people", "recovered", f"{text}. It has recovered, after {failures} since {since}.")]
    if run.options.tell:
        return [_Draft("people", "succeeded", f"{text}.")]
    return []


def _is_flapping(project: Project, db: Transaction, run: RunRow) -> bool:
    """If so, it goes on counting as failed, and so its next failures are folded as repeats."""
    counted = folding.count_recovery(troubles.get(db, run.job, "recovered"), run.job, project.now())
    troubles.put(db, counted.trouble)
    return counted.quiet


def _bad_news(
    project: Project, db: Transaction, kind: troubles.Kind, text: str, job: str, run: RunRow | None
) -> list[_Draft]:
    """Nothing, for a repeat of what was told lately."""
    now, before = project.now(), troubles.get(db, job, kind)
    folded = folding.fold(before, _occurrence(kind, text, job, run, now), now)
    troubles.put(db, folded.trouble)
    if before and kind == "failed":
        text += f"\nIt has failed {folded.trouble.times:,} times since {_moment(project, before.since)}."
    elif before and before.folded:
        text += f"\nThis also happened {count(before.folded, 'time')} since the last notice."
    if folded.quiet or not text:
        return []
    return [_Draft("people", kind, text)]


def _occurrence(
    kind: troubles.Kind, text: str, job: str, run: RunRow | None, now: datetime
) -> folding.Occurrence:
    if run is None:
        return folding.Occurrence(job, kind, text, now)
    cause = f"{run.error.reason} {run.error.message}" if run.error else text
    return folding.Occurrence(job, kind, cause, run.slot, awaited=run.options.tell)


def _beside_schedule(config: Config, run: RunRow) -> bool:
    """The run was proposed for a job that also has a schedule."""
    return bool(run.trigger == "proposal" and run.job in config.jobs and config.schedule(run.job))


def _moment(project: Project, at: datetime) -> str:
    return f"{at.astimezone(project.config.zone()):%Y-%m-%d %H:%M}"
