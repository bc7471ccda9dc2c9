"""A job: its history, charts, causes of failure and versions; run, pause and resume."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from flask import Blueprint, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from lastgood import operations
from lastgood.days import parse_day
from lastgood.errors import UsageError
from lastgood.review import gaps, health, nights, offers, trends, waits
from lastgood.runner import trial
from lastgood.runner.queue.enqueue import Request
from lastgood.series import Series, named
from lastgood.storage.ledger import listings, versions
from lastgood.storage.ledger.gaps import Gap
from lastgood.units import count
from lastgood.web import charts, overview, plots, reviews
from lastgood.web.pages import asked_start, done, project, render, require_runner
from lastgood.web.runs import started

views = Blueprint("jobs", __name__, url_prefix="/jobs/<series:job>")
CHARTED, LISTED, MEMBERS, PAGE = 60, 10, 40, 100


@views.get("")
def page(job: str) -> bytes:
    series, days = _series(job), g.grid.nights(job)
    settings, row = project().config.job(job), overview.row(health.status(project(), [job])[0])
    held = row.status.latest if row.state == "held" else None
    figures = trends.figures(project(), series, held)
    found = listings.by_slot(project().ledger, series, CHARTED)
    listed = listings.by_slot(project().ledger, series, LISTED + 1, restores=True)
    measures = trends.measures(project(), found + listed)
    kept = versions.listing(project().ledger, series)
    return render(
        "job.html",
        job=job,
        settings=settings,
        schedule=project().config.schedule(job),
        row=row,
        nights=days,
        outcomes=g.grid.rows([job], days)[job],
        plots=[plots.of_figure(figure, held.date if held else None) for figure in figures],
        members=overview.rows_of(row.status.members)[:MEMBERS],
        nights_lacking=_by_night(row.gaps)[:LISTED],
        trial_refusal=trial.refusal(series.job, settings),
        charted=found,
        charts=charts.charts(found, measures),
        runs=listed[:LISTED],
        more=len(listed) > LISTED,
        under_way=waits.under_way(project(), series),
        refusal=offers.run_refusal(project(), series),
        measures=measures,
        causes=trends.causes(project(), series, nights.span(project(), job, days[0])[0]),
        examined=trends.EXAMINED,
        versions=kept[:LISTED],
        kept=len(kept),
        latest_date=project().config.date_of(job, project().now()),
        to_review=reviews.queues().get(job, 0),
    )


@views.get("/runs")
def history(job: str) -> bytes:
    series = _series(job)
    night = _day(request.args["night"]) if request.args.get("night") else None
    before = request.args.get("before", type=int)
    eventful = "eventful" in request.args
    found = listings.by_slot(
        project().ledger,
        series,
        PAGE + 1,
        project().run(before) if before else None,
        nights.span(project(), job, night) if night else None,
        eventful,
        restores=True,
    )
    return render(
        "history.html",
        job=job,
        night=night,
        eventful=eventful,
        runs=found[:PAGE],
        measures=trends.measures(project(), found),
        more=len(found) > PAGE,
    )


@views.get("/nights/<night>")
def night(job: str, night: str) -> ResponseReturnValue:
    """A cell of the grid leads to its run; or, if the night had several slots, to those that need a look."""
    series = _series(job)
    span = nights.span(project(), job, _day(night))
    found = listings.by_slot(project().ledger, series, PAGE, span=span)
    if len({run.slot for run in found}) == 1:
        return redirect(url_for("runs.page", run=found[0].id))
    eventful = len(found) > LISTED and listings.by_slot(project().ledger, series, 1, span=span, eventful=True)
    return redirect(url_for(".history", job=job, night=night, eventful=1 if eventful else None))


@views.get("/versions")
def all_versions(job: str) -> bytes:
    series = _series(job)
    start = asked_start()
    kept = versions.listing(project().ledger, series)
    more = start + PAGE if len(kept) > start + PAGE else None
    return render("versions.html", job=job, versions=kept[start : start + PAGE], more=more)


@views.get("/members")
def members(job: str) -> bytes:
    status = health.status(project(), [job])[0]
    sought, start = request.args.get("q", "").strip(), asked_start()
    found = overview.rows_of(one for one in status.members if sought.lower() in named(one.job).member.lower())
    more = start + PAGE if len(found) > start + PAGE else None
    listed = found[start : start + PAGE]
    return render("members.html", job=job, tally=status.tally, members=listed, sought=sought, more=more)


@views.post("/run")
def run(job: str) -> ResponseReturnValue:
    require_runner()
    days = [_day(request.form["date"])] if "date" in request.form else []
    return started(operations.run(project(), Request([job], days)))


@views.post("/try")
def try_out(job: str) -> ResponseReturnValue:
    require_runner()
    lines = [line.partition("=") for line in request.form.get("params", "").splitlines() if line.strip()]
    if not all(name.strip() and sign for name, sign, _ in lines):
        raise UsageError("Give each parameter on a line of its own, as NAME=VALUE. Nothing was run.")
    params = {name.strip(): value.strip() for name, _, value in lines}
    days = [_day(request.form["date"])] if request.form.get("date") else []
    if project().config.job(job).for_each and not named(job).member:
        job = str(Series(job, request.form.get("member", "").strip()))
        if not named(job).member:
            raise UsageError("Name the member to try. Nothing was run.")
    return started(operations.run(project(), Request([job], days, trial=params)))


@views.post("/fill")
def fill(job: str) -> ResponseReturnValue:
    require_runner()
    return started(operations.fill(project(), job, _chosen_night(job)))


@views.post("/dismiss")
def dismiss(job: str) -> ResponseReturnValue:
    if dismissed := operations.dismiss(project(), job, _chosen_night(job)):
        return done(f"Dismissed {count(dismissed, 'gap')} of {job}.")
    return done(f"{job} has no such gap any more.", kind="bad")


def _chosen_night(job: str) -> date | None:
    """None stands for all the gaps that the page showed."""
    if "night" in request.args:
        return _day(request.args["night"])
    if "seen" in request.args:
        gaps.require_seen(project(), job, request.args["seen"])
    return None


@views.post("/pause")
def pause(job: str) -> ResponseReturnValue:
    operations.pause(project(), job)
    return done(f"{job} is paused: its slots are skipped until it is resumed.")


@views.post("/resume")
def resume(job: str) -> ResponseReturnValue:
    operations.resume(project(), job)
    return done(f"{job} runs again from its next slot.")


def _day(text: str) -> date:
    day = parse_day(text, g.grid.nights()[-1])
    if request.method != "POST" and not 1900 <= day.year <= 9000:  # an action refuses it with the reason
        abort(404)
    return day


def _series(job: str) -> Series:
    project().config.job(job)
    series = named(job)
    if series.member and not listings.has_run(project().ledger, series):
        raise UsageError(f"{series.job} has never run a member {series.member!r}.")
    return series


def _by_night(found: Sequence[Gap]) -> list[list[Gap]]:
    """Newest first."""
    of_date = defaultdict(list)
    for gap in found:
        of_date[gap.date].append(gap)
    return [of_date[day] for day in sorted(of_date, reverse=True)]
