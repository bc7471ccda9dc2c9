"""Keep each archive folder's journal, and learn from it what a lost ledger or a change of name would hide."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from lastgood.config.settings import Job
from lastgood.runner import nights
from lastgood.runner.project import Project
from lastgood.series import Series, named
from lastgood.storage.archive import journal_names
from lastgood.storage.journal import Accepted, Archived, Entry, Journal, Started
from lastgood.storage.ledger import history, rolls, standing, versions
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.rows import Acceptance, RunRow, VersionRow
from lastgood.storage.parts import Layout


class Precursor(Struct, frozen=True):
    """The last that lastgood knows of a destination."""

    slot: datetime
    file: Path
    layout: Layout | None


def journal(project: Project, series: Series) -> Journal:
    return Journal(project.archive(series).journal)


def note_archived(project: Project, version: VersionRow) -> None:
    with suppress(OSError):  # the ledger has it, and the next tidy() copies it
        journal(project, version.series).add(_archived(project, version))


def note_accepted(
    project: Project, version: VersionRow, event: Acceptance, slot: datetime, output: str
) -> None:
    with suppress(OSError):
        journal(project, version.series).add(Accepted(version.name, event, slot, output))


def note_started(project: Project, run: RunRow) -> None:
    """Before a `once` job starts."""
    started = Started(run.slot, run.date, _work(project.config.jobs[run.job]), run.output)
    journal(project, run.series).add(started, flush=True)


def tidy(project: Project, series: Series, kept: int, scratch: Path) -> None:
    """Write the journal anew if it is mostly about pruned versions, or too short to explain those kept."""
    own = journal(project, series)
    started: list[Entry] = []
    if project.config.jobs[series.job].once:
        started = [entry for entry in own.entries() if isinstance(entry, Started)]
    if kept <= own.length() - len(started) <= 6 * kept + 50:
        return
    known = {version.id: version for version in versions.with_notes(project.ledger, series)}
    entries: list[Entry] = [entry for entry in own.entries() if isinstance(entry, Started)]
    entries += [_archived(project, version) for version in known.values()]
    for entry in history.of(project.ledger, series):
        if entry.version in known:
            entries.append(Accepted(known[entry.version].name, entry.event, entry.slot, entry.output))
    with suppress(OSError):
        own.rewrite(entries, scratch)


def ever_started(project: Project, series: Series, slot: datetime, day: date | None) -> bool:
    """Whether a journal says that this `once` job, under any name, was started for the slot or the day."""
    config = project.config
    work = _work(config.jobs[series.job])
    for owner in (series, *former(project, series)):
        for entry in journal(project, owner).entries():
            if not isinstance(entry, Started) or not (entry.slot == slot or entry.date == day):
                continue
            same_output = entry.output and entry.output == project.output_of(series, entry.date)
            if owner == series or entry.work == work or same_output:
                return True
    return False


def has_accepted(project: Project, series: Series, slot: datetime) -> bool:
    entries = journal(project, series).entries()
    return any(isinstance(entry, Accepted) and entry.slot == slot for entry in entries)


def precursor(project: Project, db: Reader, output: str, owners: Sequence[Series]) -> Precursor | None:
    """What stood at a destination, whichever job put it there. Failing the ledger, by these journals."""
    if stands := standing.last_at(db, output):
        version = versions.get(db, stands.version)
        file = project.archive(stands.series).folder / (version.name if version else "pruned")
        return Precursor(stands.slot, file, version.notes.layout if version else None)
    found = (_in_journal(project, owner, output) for owner in owners)
    return max(filter(None, found), key=lambda one: one.file.name, default=None)


def is_there(
    project: Project, db: Reader, series: Series, slot: datetime, item: Mapping[str, Any] | None
) -> bool:
    """Whether the destination has a slot's result, whoever put it there: as its own file, or as a part."""
    config = project.config
    day = config.date_of(series.job, slot)
    if output := nights.own_path(config, series.job, day, item):
        return bool(project.destination(output).size())
    output = config.destination(series.job, day, item)
    if not (output and config.jobs[series.job].append and project.destination(output).size()):
        return False
    before = precursor(project, db, output, [series, *former(project, series)])
    if before is None or before.layout is None:
        return False
    return bool(before.layout.find(slot, day if nights.is_daily(config, series.job, slot) else None))


def slot_at(project: Project, db: Reader, series: Series, output: str) -> datetime | None:
    """The slot of what is at a destination, even if the ledger was lost or the job renamed."""
    if stands := standing.at(db, series, output):
        return stands.slot
    if not project.config.path(output).exists():
        return None
    found = (_in_journal(project, owner, output) for owner in (series, *former(project, series)))
    return max((one.slot for one in found if one), default=None)


def accepted_slots(project: Project, db: Reader, job: str, or_former: bool = False) -> set[datetime]:
    """By the journals, for a ledger that may have been lost. With `for_each`, those of the members.

    `or_former` adds the members of jobs that have left the configuration, as this may be one of them.
    """
    jobs, among = project.config.jobs, [Series(job)]
    if jobs[job].for_each and rolls.get(db, job) is None:
        members = [series for series in with_journals(project) if series.member]
        among = [one for one in members if one.job == job or (or_former and one.job not in jobs)]
    entries = (entry for series in among for entry in journal(project, series).entries())
    return {entry.slot for entry in entries if isinstance(entry, Accepted)}


def _in_journal(project: Project, series: Series, output: str) -> Precursor | None:
    entries = journal(project, series).entries()
    there = [entry for entry in entries if isinstance(entry, Accepted) and entry.output == output]
    there = [entry for entry in there if entry.event != "shelved"]
    if not there:
        return None
    name = there[-1].version
    layouts = {entry.version: entry.layout for entry in entries if isinstance(entry, Archived)}
    slot = max(entry.slot for entry in there)
    return Precursor(slot, project.archive(series).folder / name, layouts.get(name))


def former(project: Project, series: Series) -> list[Series]:
    """Those that this series may have been before a change of name."""
    return [other for other in vanished(project) if other.member == series.member]


def vanished(project: Project) -> list[Series]:
    """Those with a journal whose job has left the configuration."""
    return [series for series in with_journals(project) if series.job not in project.config.jobs]


def with_journals(project: Project) -> Sequence[Series]:
    return [named(unquote(name)) for name in journal_names(project.config.state / "archive")]


def _archived(project: Project, version: VersionRow) -> Archived:
    job = project.config.jobs.get(version.job)
    return Archived(
        version.name,
        job=str(version.series),
        slot=version.slot,
        date=project.config.date_of(version.job, version.slot) if job else version.slot.date(),
        output=version.output,
        mode=job.mode if job else "replace",
        origin=version.origin,
        valid=version.valid,
        records=version.records,
        layout=version.notes.layout,
        item=rolls.item_of(project.ledger, version.series),
    )


def _work(job: Job) -> str:
    what = [getattr(job, key) for key in (*job.kind_keys, "params", "cwd", "env", "stdin")]
    return hashlib.sha256(msgspec.json.encode(what, order="sorted")).hexdigest()[:16]
