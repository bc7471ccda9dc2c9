"""Notice that someone has edited an output that other jobs are built from."""

from collections.abc import Iterable
from contextlib import suppress

from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import addresses
from lastgood.storage.ledger import latest, rolls, standing
from lastgood.storage.ledger.rows import StandingRow

_WATCHED = 31  # of a dated output's newest files, on this machine


def local(project: Project) -> list[str]:
    return [name for name, job in project.config.jobs.items() if not addresses.is_s3(job.output or "")]


def remote(project: Project) -> list[str]:
    """The jobs whose output is on S3, and has dependants."""
    config = project.config
    on_s3 = [name for name, job in config.jobs.items() if addresses.is_s3(job.output or "")]
    return [name for name in on_s3 if config.dependants[name] or config.waiters[name]]


def touched(project: Project, among: Iterable[str]) -> list[StandingRow]:
    """Those of these jobs' destinations that may have been edited, and have dependants."""
    config = project.config
    upstreams = []
    for name in among:
        if (config.dependants[name] or config.waiters[name]) and config.jobs[name].output:
            roll = rolls.get(project.ledger, name) if config.jobs[name].for_each else None
            upstreams += [Series(name, key) for key in (roll.keys if roll else [""])]
    watched: list[StandingRow] = []
    for newest in latest.standing_of(project.ledger, upstreams).values():
        has_many = config.jobs[newest.job].dated and not newest.series.member
        if has_many and not addresses.is_s3(newest.output):
            watched += standing.of(project.ledger, newest.series, _WATCHED)
        else:
            watched.append(newest)
    found = []
    for stands in watched:
        with suppress(OSError):  # the job's next run says what is wrong
            if project.destination(stands.output).stamp() not in (None, stands.signature):
                found.append(stands)
    return found


def take_in(project: Project, among: Iterable[str], owner: str | None = None) -> None:
    """Archive each edit, which queues the dependants' rebuilds: for `owner`, or else for the daemon."""
    for stands in touched(project, among):
        from lastgood.runner.restore import take_in_edit

        take_in_edit(project, stands.series, stands.output, owner)
