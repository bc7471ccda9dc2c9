"""Which two versions to compare, and what to call them."""

from collections.abc import Sequence
from datetime import date

from lastgood.errors import Refused, UsageError
from lastgood.runner import archives, holds
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import versions
from lastgood.storage.ledger.rows import ListedVersion, Version


def pair(
    project: Project, series: Series, old: int | None = None, new: int | None = None, day: date | None = None
) -> tuple[Version, Version]:
    """By default what has just been held, or else the latest night; and the night before that."""
    newer = archives.named(project, series, new) if new is not None else _latest(project, series, day)
    older = archives.named(project, series, old) if old is not None else None
    if newer and older:
        return older, newer
    if newer and (before := previous(project, newer)):
        return before, newer
    if newer:
        raise Refused(f"{series} has no good version before {name(project, newer)} to compare it with.")
    raise Refused(f"{series} has no two versions to compare yet.")


def _latest(project: Project, series: Series, day: date | None) -> Version | None:
    held = {decision.version for decision in holds.waiting(project)}
    listed = versions.listing(project.ledger, series)
    made = [one for one in listed if one.origin != "found" and (one.accepted or one.id in held)]
    if day:
        made = [one for one in made if night(project, one) == day]
        if not made:
            raise UsageError(f"{series} has no version of {day}. `lastgood versions {series}` lists them.")
    if made and made[0].id in held:
        return made[0]
    return _newest(made)


def previous(project: Project, version: Version) -> Version | None:
    """The good version to compare this one with: as a rule, that of the slot before."""
    accepted = [one for one in versions.listing(project.ledger, version.series) if one.accepted]
    good = [one for one in accepted if one.id != version.id and one.slot <= version.slot]
    is_accepted = any(one.id == version.id for one in accepted)
    if not is_accepted and (replaced := _would_replace(version, good)):
        return replaced
    earlier = [one for one in good if one.slot < version.slot]
    made_earlier = [one for one in earlier if one.origin != "found"]
    archived_before = [one for one in good if one.name < version.name]  # for a rerun of the very first slot
    return _newest(made_earlier or earlier or archived_before)


def _would_replace(held: Version, good: Sequence[ListedVersion]) -> Version | None:
    """What is at a held version's destination now. After an edit or a restore, that is not the last night."""
    for one in good:
        stands = one.published and one.output == held.output
        if stands and (one.origin == "found" or one.slot < held.slot):
            return one
    return None


def _newest(among: Sequence[ListedVersion]) -> Version | None:
    return max(among, key=lambda one: (one.slot, one.published, one.name), default=None)


def night(project: Project, version: Version) -> date:
    """The job's date that it was made for."""
    if version.job in project.config.jobs:
        return project.config.date_of(version.job, version.slot)
    return version.slot.astimezone(project.config.zone()).date()


def name(project: Project, version: Version) -> str:
    if version.origin == "found":
        day = version.created_at.astimezone(project.config.zone(version.job)).date()
        return f"the file found on {day} (version {version.id})"
    return f"{night(project, version)} (version {version.id})"
