"""Compare a valid output with the series' earlier nights."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from lastgood.masking import Masker
from lastgood.resilience.history.findings import findings, worth_reading
from lastgood.resilience.history.structs import Finding, Night
from lastgood.runner import archives, nights
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Candidate
from lastgood.runner.process import profiling
from lastgood.runner.process.attempt import Attempt, context
from lastgood.runner.process.profiling import Profiled, Subject
from lastgood.runner.validation import Checked, validate
from lastgood.storage.ledger import history, profiles, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.profiles import Known, Summary
from lastgood.storage.ledger.rows import Notes

_SEEDS = 35  # earlier files that are read, the first time that a series is compared


class Past(Struct, frozen=True):
    nights: Sequence[Known]  # oldest first
    ends_in_own: bool  # the last is another try at this same night, so it may well be repeated

    @property
    def kept(self) -> list[float]:
        return [known.summary.kept for known in self.nights if known.summary.kept is not None]


def check(claim: Claim, candidate: Candidate) -> Checked:
    """Validate the output, and add to its notes how it is unlike the earlier nights."""
    before = _past(claim)
    subject = Subject(
        candidate.news or candidate.run.output, candidate.replaces, [] if candidate.edited else before.kept
    )
    checked = validate(claim, candidate.run, candidate.notes, candidate.made, subject)
    # A part that is joined anew has its summary already.
    if checked.notes.summary or not checked.profiled:
        return checked
    return structs.replace(checked, notes=checked.notes | _compare(claim, checked.profiled, before))


def _past(claim: Claim) -> Past:
    """The earlier nights. This night's own counts only if there is no other, or a person approved it."""
    run, config = claim.run, claim.project.config
    known = _known(claim) or _seed(claim)
    by_date = not config.schedule(run.job) or nights.is_daily(config, run.job, run.slot)
    own = [one for one in known if one.night.slot == run.slot or (by_date and one.night.date == run.date)]
    earlier = known[: len(known) - len(own)]
    if earlier:
        own = [one for one in own[-1:] if one.night.approved]
    return Past([*earlier, *own], bool(own))


def _known(claim: Claim) -> list[Known]:
    ledger, run = claim.project.ledger, claim.run
    slots = profiles.slots_until(ledger, run.series, run.slot)
    return (
        profiles.at(ledger, run.series, [slots[at] for at in worth_reading(run.slot, slots)]) if slots else []
    )


def _compare(claim: Claim, profiled: Profiled, before: Past) -> Notes:
    run, mask = claim.run, claim.project.mask
    summary = _masked(profiled.summary, mask)  # as the earlier ones are
    earlier = [known.night for known in before.nights]
    found = findings(Night(run.date, run.slot, summary.profile), earlier, profiling.rules(claim.job.validate))
    if before.ends_in_own:
        # What a first run replaces may be someone else's file, of any shape.
        excused = ("repeat", "missing", "columns") if len(earlier) == 1 else ("repeat",)
        found = [finding for finding in found if finding.check not in excused]
    looks = summary.looks_like
    if looks and all(known.summary.looks_like != looks for known in before.nights):
        found.insert(0, Finding("error_text", None, profiled.likeness, cause=looks))
    return Notes(findings=(*found, *profiled.findings), summary=msgspec.json.encode(summary).decode())


def _masked(summary: Summary, mask: Masker) -> Summary:
    return msgspec.convert(mask.deep(msgspec.to_builtins(summary)), Summary)


def _seed(claim: Claim) -> list[Known]:
    """Make a history of what is there: versions from an earlier release, and files that others wrote."""
    if claim.job.append:
        return []  # a whole file says little of one night's part
    project, run = claim.project, claim.run
    files = _dated_files(claim) | _archived_files(claim)
    slots = sorted(files, reverse=True)[:_SEEDS]
    if not slots:
        return []
    attempt = Attempt(claim, context(claim, claim.lease.folder("seeds") / "output"))
    ended = attempt.python(partial(profiling.summarise_earlier, files=[files[slot] for slot in slots]))
    summaries = msgspec.convert(ended.result, list[Summary | None])
    known = [
        Known(Night(_date(claim, slot), slot, summary.profile), summary)
        for slot, summary in zip(
            slots, (one and _masked(one, project.mask) for one in summaries), strict=False
        )
        if summary and not summary.looks_like
    ]

    def change(db: Transaction) -> None:
        for one in known:
            text = msgspec.json.encode(one.summary).decode()
            profiles.put(db, run.series, one.night.slot, one.night.date, text, approved=False)

    claim.transact(change)
    return known[::-1]


def _date(claim: Claim, slot: datetime) -> date:
    return claim.project.config.date_of(claim.run.job, slot)


def _archived_files(claim: Claim) -> dict[datetime, Path]:
    project, run = claim.project, claim.run
    listed = {
        version.id: version for version in versions.listing(project.ledger, run.series) if version.valid
    }
    files = {}
    for entry in history.of(project.ledger, run.series) if listed else ():
        version = listed.get(entry.version)
        if version and entry.slot <= run.slot and archives.suits(version, run.output or ""):
            files[version.slot] = archives.path(project, version)
    return files


def _dated_files(claim: Claim) -> dict[datetime, Path]:
    config, run = claim.project.config, claim.run
    if not claim.job.dated:
        return {}
    schedule = config.schedule(run.job)
    if schedule and nights.is_daily(config, run.job, run.slot):
        slots = schedule.newest(_SEEDS, run.slot - timedelta(seconds=1))
    else:
        slots = [run.slot - timedelta(days) for days in range(_SEEDS, 0, -1)]
    outputs = {config.destination(run.job, _date(claim, slot), run.options.params): slot for slot in slots}
    paths = {slot: config.path(output) for output, slot in outputs.items() if output and output != run.output}
    return {slot: path for slot, path in paths.items() if path.exists()}
