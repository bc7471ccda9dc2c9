"""A job over time: what its runs took and made, and why they failed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from lastgood.resilience.history import charts
from lastgood.resilience.history.structs import Night
from lastgood.review.nights import NIGHTS
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import attempts, profiles, versions
from lastgood.storage.ledger.rows import AttemptRow, RunRow

EXAMINED = 200  # a job's newest runs with trouble, when causes are counted


@dataclass(frozen=True)
class Measures:
    """None where there is nothing to measure, or the version has been pruned."""

    seconds: float | None  # in its attempts, without the waits between them
    size: int | None
    tokens: int | None


@dataclass(frozen=True)
class Cause:
    reason: str
    newest: AttemptRow
    attempts: int


def measures(project: Project, found: Sequence[RunRow]) -> dict[int, Measures]:
    seconds: dict[int, float] = {}
    tokens: dict[int, int] = {}
    for attempt in attempts.of(project.ledger, list({run.id for run in found})):
        if attempt.finished_at:
            took = max(0, (attempt.finished_at - attempt.started_at).total_seconds())
            seconds[attempt.run] = seconds.get(attempt.run, 0) + took
        if attempt.usage:
            tokens[attempt.run] = tokens.get(attempt.run, 0) + attempt.usage.tokens
    made = versions.several(project.ledger, [run.version for run in found if run.version])
    sizes = {version.id: version.size for version in made}
    return {
        run.id: Measures(seconds.get(run.id), sizes.get(run.version or 0), tokens.get(run.id))
        for run in found
    }


def causes(project: Project, series: Series, since: datetime) -> list[Cause]:
    """Why attempts failed, commonest first. Those that a retry made good count too."""
    failed: defaultdict[str, list[AttemptRow]] = defaultdict(list)
    for attempt in attempts.of_troubled_runs(project.ledger, series, since, EXAMINED):
        if attempt.error and attempt.error.reason != "cancelled":
            failed[attempt.error.reason].append(attempt)
    found = [Cause(reason, alike[0], len(alike)) for reason, alike in failed.items()]
    return sorted(found, key=lambda cause: -cause.attempts)


def figures(project: Project, series: Series, held: RunRow | None = None) -> list[charts.Figure]:
    """Its rows and main columns over its last accepted nights, and then on a later night that is held."""
    slots = profiles.slots_until(project.ledger, series, project.now())[-NIGHTS:]
    nights = [known.night for known in profiles.at(project.ledger, series, slots)]
    version = versions.get(project.ledger, held.version) if held else None
    if held and version and version.notes.summary and all(slot < held.slot for slot in slots):
        summary = msgspec.json.decode(version.notes.summary, type=profiles.Summary)
        nights.append(Night(held.date, held.slot, summary.profile))
    return [figure for figure in charts.figures(nights) if len(figure.points) > 1]
