"""The morning's first question: how did each job do? This gathers the facts, and problems.py judges them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from lastgood.config.fields import BadField
from lastgood.cron import Schedule
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure
from lastgood.review import runs
from lastgood.review.problems import Damage, Facts, Problem, of_members, problem
from lastgood.runner import archives, edits, holds, mirroring, renames, stock
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.series import Series, named
from lastgood.storage import addresses, lease
from lastgood.storage.ledger import copies, gaps, jobs, latest
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import RunRow, StandingRow, Stands

if TYPE_CHECKING:
    from lastgood.resilience.checks.validate import Rules

LATE = timedelta(minutes=5)
_TIME_TO_COPY = timedelta(hours=1)
_next = lru_cache(maxsize=4096)(Schedule.next)


class JobStatus(Struct, frozen=True):
    job: str
    problem: Problem | None
    latest: RunRow | None  # the run that says most: a held one, one under way, or that of the newest slot
    standing: Stands | None  # what is at its newest destination
    gaps: Sequence[Gap]
    next_at: datetime | None
    paused: bool
    overdue: datetime | None  # the slot that should have run by now
    gone: bool = False  # nothing is at the destination of `standing`
    members: Sequence["JobStatus"] = ()  # of a `for_each` job

    @property
    def tally(self) -> str:
        """Such as "39 of 40": the members that are green and have succeeded."""
        good = [
            one for one in self.members if not one.problem and one.latest and one.latest.status == "succeeded"
        ]
        return f"{len(good):,} of {len(self.members):,}" if self.members else ""

    @property
    def needs_attention(self) -> bool:
        return self.problem is not None

    def state(self, now: datetime) -> str:
        if self.problem:
            return self.problem.state
        return runs.shown_status(self.latest, now) if self.latest else "never run"

    @property
    def cause(self) -> str | None:
        if self.problem:
            return self.problem.cause
        if self.members:
            return self.tally
        if self.latest and self.latest.status in ("failed", "missed"):
            return "dismissed"
        return runs.cause(self.latest) if self.latest else None


def status(project: Project, names: Sequence[str] = ()) -> list[JobStatus]:
    for name in names:
        project.config.job(name)
    renames.inherit(project)
    asked = [named(name) for name in names or project.config.jobs]
    found = _survey(project, asked)
    each = [one for job in found for one in job.members or [job]]
    unpublished = {named(one.job).job for one in each if one.standing is None}
    with_output = {job for job in unpublished if project.config.jobs[job].output}
    if with_output and stock.take(project, with_output):
        return _survey(project, asked)
    return found


def _survey(project: Project, asked: Sequence[Series]) -> list[JobStatus]:
    leads = [series for series in asked if project.config.jobs[series.job].for_each and not series.member]
    members = {lead: stock.members(project, lead.job) for lead in leads}
    survey = _Survey(project, [*asked, *(member for found in members.values() for member in found)])
    return [_with(survey.status(series), [*map(survey.status, members.get(series, ()))]) for series in asked]


def _with(lead: JobStatus, members: Sequence[JobStatus]) -> JobStatus:
    if not members:
        return lead
    lead = structs.replace(lead, members=members)
    troubled = [(member.job, member.problem) for member in members if member.problem]
    return structs.replace(lead, problem=lead.problem or of_members(lead.job, lead.tally, troubled))


@lru_cache(maxsize=1024)
def _passes(file: Path, stamp: str | None, rules: "Rules") -> bool:
    """The stamp only tells a cached answer from a stale one."""
    from lastgood.resilience.checks.validate import Invalid, validate

    try:
        validate(file, rules)
    except Invalid:
        return False
    return True


class _Survey:
    """All that the ledger says of these series, in a fixed number of queries."""

    def __init__(self, project: Project, among: Sequence[Series]) -> None:
        self._stalled = recover(project)
        holds.expire(project)
        ledger = project.ledger
        self._project, self._config, self._now = project, project.config, project.now()
        self._jobs, self._daemon = jobs.by_name(ledger), bool(project.daemons())
        self._newest, self._under_way = self._newest_runs(among), latest.under_way(ledger)
        self._held, self._stands = latest.held(ledger), latest.standing_of(ledger, among)
        self._gaps: defaultdict[Series, list[Gap]] = defaultdict(list)
        for gap in gaps.everywhere(ledger):
            self._gaps[gap.series].append(gap)
        self._silent: dict[str | None, OSError] = {}  # by bucket
        self._mirror = copies.mirror(ledger) if self._config.has_offsite else None
        self._pass_is_due = mirroring.is_due(project)
        upstreams = {name for series in among for name in self._config.jobs[series.job].follows}
        self._edited = {stands.job for stands in edits.touched(project, upstreams) if self._is_edited(stands)}

    def status(self, series: Series) -> JobStatus:
        name, run = series.job, self._newest.get(series)
        zone, schedule = self._config.zone(name), self._config.schedule(name)
        overdue = self._overdue(series, run)
        if run and run.status == "queued":
            run = self._under_way.get(series, run)
        output, damage, unreachable = None, None, None
        try:
            output, damage = self._damage(series, run)
        except OSError as error:
            unreachable = self._project.mask(str(error))
        facts = Facts(
            series,
            latest=run,
            held=self._held.get(series),
            gaps=self._gaps[series],
            stalled=self._stalled.get(series),
            overdue=overdue and overdue.astimezone(zone),
            output=output,
            damage=damage,
            unreachable=unreachable,
            uncopied=self._uncopied(run),
            paused_upstream=self._paused_upstream(name, run),
            edited_upstream=next(
                (job for job in self._config.jobs[name].follows if run and job in self._edited), None
            ),
        )
        found = problem(facts)
        next_at = _next(schedule, self._now) if schedule else None
        return JobStatus(
            str(series),
            problem=found,
            latest=facts.held if found and found.state == "held" else run,
            standing=self._stands.get(series),
            gaps=facts.gaps,
            next_at=next_at and next_at.astimezone(zone),
            paused=self._is_paused(name),
            overdue=facts.overdue,
            gone=damage == "gone",
        )

    def _newest_runs(self, among: Sequence[Series]) -> dict[Series, RunRow]:
        ledger, until = self._project.ledger, self._now + LATE  # later slots come from a clock that was wrong
        found = latest.run_of(ledger, among, until)
        # A proposal has parameters of its own, so it says nothing of how the schedule's night went.
        proposed = [run.series for run in found.values() if run.trigger == "proposal"]
        hiding = [series for series in proposed if self._config.schedule(series.job)]
        for series, night in latest.night_of(ledger, hiding, until).items():
            if found[series].status == "succeeded" or night.status != "succeeded":
                found[series] = night
        return found

    def _is_paused(self, name: str) -> bool:
        return name in self._jobs and self._jobs[name].paused

    def _is_edited(self, stands: StandingRow) -> bool:
        with suppress(OSError, Failure):
            return not archives.untouched(self._project, stands)
        return False

    def _paused_upstream(self, name: str, run: RunRow | None) -> str | None:
        """Once it has cost the job a slot."""
        paused = sorted(filter(self._is_paused, self._config.upstreams[name]))
        if not paused or self._is_paused(name) or run is None:
            return None
        schedule = self._config.schedule(name)
        lost = run.status == "skipped" or (
            schedule and (_next(schedule, run.slot) or self._now) < self._now - LATE
        )
        return paused[0] if lost else None

    def _damage(self, series: Series, run: RunRow | None) -> tuple[str | None, Damage | None]:
        """The destination that should hold the job's newest result, and what is wrong with it."""
        stands, config = self._stands.get(series), self._config
        if stands is None or (run and run.dirty):  # a job that writes in place may be half way through
            return None, None
        output = self._place(stands, run)
        if not output:
            return None, None
        size = self._size(output)
        if size is None and output != stands.output and config.jobs[series.job].dated:
            output, size = stands.output, self._size(stands.output)
        if size is None:
            return output, "gone" if output == stands.output else "moved"
        if size == 0 and not stands.may_be_empty:
            return output, "emptied"
        if output != stands.output:
            return output, "behind" if stock.is_behind(
                self._project, self._project.ledger, stands, output
            ) else None
        return output, None if self._is_valid(stands) else "invalid"

    def _place(self, stands: Stands, run: RunRow | None) -> str | None:
        """Where the job, as it is configured now, has the night that stands."""
        day = self._config.date_of(stands.job, stands.slot)
        if not stands.series.member:
            return self._config.destination(stands.job, day)
        if run is None or not run.stands_for_slot:
            return self._project.output_of(stands.series, day) or stands.output
        with suppress(BadField):
            return self._config.destination(stands.job, day, run.options.params) or stands.output
        return stands.output

    def _is_valid(self, stands: Stands) -> bool:
        """An edit that has not been archived yet gets the quick checks, if it is on this machine."""
        if addresses.is_s3(stands.output):
            return stands.valid is not False or self._is_edited(stands)
        if not self._is_edited(stands):
            return stands.valid is not False
        from lastgood.resilience.checks.validate import Rules

        wanted = self._config.jobs[stands.job].validate
        rules = Rules(wanted.min_bytes, wanted.min_rows, allow_empty=wanted.allow_empty, format=wanted.format)
        return _passes(
            self._config.path(stands.output), self._project.destination(stands.output).stamp(), rules
        )

    def _size(self, output: str) -> int | None:
        """Raises OSError if a store does not answer. It is asked no second time."""
        bucket = addresses.split(output)[0] if addresses.is_s3(output) else None
        if bucket in self._silent:
            raise self._silent[bucket]
        try:
            return self._project.destination(output).size()
        except (OSError, Failure, UsageError) as error:
            if bucket is None:
                return None
            self._silent[bucket] = OSError(str(error))
            raise self._silent[bucket] from None

    def _uncopied(self, run: RunRow | None) -> str | None:
        """From the ledger alone. A copy that something is still working on has an hour."""
        mirror = self._mirror
        if mirror is None or run is None or not run.attempts:
            return None
        if mirror.fault:
            return mirror.fault
        made = run.finished_at if run.status == "succeeded" else run.started_at
        if made is None or (mirror.copied_at and made <= mirror.copied_at) or not self._pass_is_due:
            return None
        attended = self._daemon or lease.tokens(self._project.work)
        if attended and self._now - made < _TIME_TO_COPY:
            return None
        return f"run {run.id} has not been copied"

    def _overdue(self, series: Series, run: RunRow | None) -> datetime | None:
        name, late = series.job, self._now - LATE
        chain = [self._jobs[job] for job in (name, *self._config.upstreams[name]) if job in self._jobs]
        if series.member or any(job.paused for job in chain):
            return None
        if run and run.status in ("queued", "waiting") and not run.options.told and self._is_stuck(run):
            return run.slot
        marks = [job.cursor for job in chain if job.cursor] + ([run.slot] if run else [])
        schedule = self._config.schedule(name)
        slot = _next(schedule, max(marks)) if schedule and marks else None
        return slot if slot and slot < late else None

    def _is_stuck(self, run: RunRow) -> bool:
        """Nobody will pick it up, or an attempt that began before its slot is still in the way."""
        if (run.not_before or run.created_at) >= self._now - LATE:
            return False
        ahead = self._under_way.get(run.series)
        if ahead and ahead.status == "running" and ahead.started_at:
            return run.trigger == "schedule" and ahead.started_at < run.slot
        return not self._daemon and not run.owner
