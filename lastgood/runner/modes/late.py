"""Which nights a daily appended file lacks, or has as they were before a rerun or a restore."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise

from msgspec import Struct, structs

from lastgood.runner import archives, nights, origins
from lastgood.runner.claim import Claim
from lastgood.runner.modes import anew
from lastgood.series import Series
from lastgood.storage.ledger import history, standing
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.parts import Layout, Part


class Late(Struct, frozen=True):
    part: Part  # its span is in the source
    source: VersionRow
    day: date | None  # its date, if that and not its slot tells its night


def nights_for(claim: Claim, layout: Layout, before: datetime) -> list[Late]:
    """Of the slots before that one, for a file with this layout. Oldest first."""
    config, job = claim.project.config, claim.run.job
    is_daily, sources = nights.is_daily(config, job, before), _files(claim)
    crowded = _dates_with_several([layout, *(source.notes.layout or Layout() for source in sources)])

    def day(part: Part) -> date | None:
        return part.date if is_daily and part.date not in crowded else None

    def night(part: Part) -> date | datetime:
        return day(part) or part.slot

    had = {night(part): part.made for part in layout.parts}
    newest_made = max(had.values(), default=before)
    last_day = config.date_of(job, before) if is_daily else None
    found: dict[date | datetime, Late] = {}
    for source, part, counts_from in _candidates(claim, sources):
        key = night(part)
        if part.slot >= before or (last_day and day(part) == last_day):
            continue
        if key in found:
            is_newer = counts_from > found[key].part.made
        elif key in had:
            is_newer = counts_from > had[key] and part.made != had[key]
        else:  # a night that the file has forgotten is in it, unless it was made after the file
            is_newer = not layout.has_forgotten(part.slot) or counts_from > newest_made
        if is_newer:
            found[key] = Late(structs.replace(part, made=counts_from), source, day(part))
    return sorted(found.values(), key=lambda late: late.part.slot)


def _dates_with_several(layouts: Sequence[Layout]) -> set[date]:
    """They are from a time when the job ran more often."""
    pairs = (pair for layout in layouts for pair in pairwise(layout.parts))
    return {one.date for one, following in pairs if one.date == following.date}


def _candidates(claim: Claim, sources: Sequence[VersionRow]) -> Iterator[tuple[VersionRow, Part, datetime]]:
    """Each part of each date's file, with the time from which it counts: its making, or else its restore."""
    ledger, series = claim.project.ledger, claim.run.series
    restored = {entry.version for entry in history.of(ledger, series) if entry.event == "restored"}
    since = {stands.version: stands.since for stands in standing.of(ledger, series)} if restored else {}
    for source in sources:
        layout = source.notes.layout or Layout()
        own = layout.find(source.slot, None) if source.id in restored and source.id in since else None
        for part in layout.parts:
            if part.span:
                yield source, part, since[source.id] if part is own else part.made


def _files(claim: Claim) -> list[VersionRow]:
    """What the job last put at each date's path, under this name or a former one. Newest first."""
    project, run = claim.project, claim.run
    found = _last_put(claim, run.series)
    is_anew = anew.abandoned(project.ledger, run.series, None)
    for other in [] if is_anew else origins.former(project, run.series):
        archives.adopt(project, other)
        for version in _last_put(claim, other):
            day = project.config.date_of(run.job, version.slot)
            if version.output == project.config.destination(run.job, day, run.options.params):
                found.append(version)
    return [version for version in found if archives.suits(version, run.output or "")]


def _last_put(claim: Claim, series: Series) -> list[VersionRow]:
    ledger = claim.project.ledger
    abandoned = anew.abandoned(ledger, series, None)
    return [version for version in history.last_put(ledger, series) if version.id not in abandoned]
