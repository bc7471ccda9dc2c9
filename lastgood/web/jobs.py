"""A job: its history, charts, causes of failure and versions; run, pause and resume."""

from datetime import date

from flask import Blueprint, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from lastgood import operations
from lastgood.days import parse_day
from lastgood.review import health, nights, offers, trends, waits
from lastgood.runner.queue.enqueue import Request
from lastgood.series import Series
from lastgood.storage.ledger import listings, versions
from lastgood.web import charts, overview, reviews
from lastgood.web.pages import done, project, render, require_runner
from lastgood.web.runs import started

views = Blueprint("jobs", __name__, url_prefix="/jobs/<job>")
CHARTED, LISTED, PAGE = 60, 10, 100


@views.get("")
def page(job: str) -> bytes:
    settings, days = project().config.job(job), g.grid.nights(job)
    row = overview.row(health.status(project(), [job])[0])
    found = listings.by_slot(project().ledger, Series(job), CHARTED)
    listed = listings.by_slot(project().ledger, Series(job), LISTED + 1, restores=True)
    measures, kept = (
        trends.measures(project(), found + listed),
        versions.listing(project().ledger, Series(job)),
    )
    return render(
        "job.html",
        job=job,
        settings=settings,
        schedule=project().config.schedule(job),
        row=row,
        nights=days,
        outcomes=g.grid.rows([job], days)[job],
        charted=found,
        charts=charts.charts(found, measures),
        runs=listed[:LISTED],
        more=len(listed) > LISTED,
        under_way=waits.under_way(project(), Series(job)),
        refusal=offers.run_refusal(project(), Series(job)),
        measures=measures,
        causes=trends.causes(project(), Series(job), nights.span(project(), job, days[0])[0]),
        examined=trends.EXAMINED,
        versions=kept[:LISTED],
        kept=len(kept),
        latest_date=project().config.date_of(job, project().now()),
        to_review=reviews.queues().get(job, 0),
    )


@views.get("/runs")
def history(job: str) -> bytes:
    project().config.job(job)
    night = _day(request.args["night"]) if request.args.get("night") else None
    before = request.args.get("before", type=int)
    eventful = "eventful" in request.args
    found = listings.by_slot(
        project().ledger,
        Series(job),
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
    project().config.job(job)
    span = nights.span(project(), job, _day(night))
    found = listings.by_slot(project().ledger, Series(job), PAGE, span=span)
    if len({run.slot for run in found}) == 1:
        return redirect(url_for("runs.page", run=found[0].id))
    eventful = len(found) > LISTED and listings.by_slot(
        project().ledger, Series(job), 1, span=span, eventful=True
    )
    return redirect(url_for(".history", job=job, night=night, eventful=1 if eventful else None))


@views.get("/versions")
def all_versions(job: str) -> bytes:
    project().config.job(job)
    start = max(0, request.args.get("start", 0, type=int))
    kept = versions.listing(project().ledger, Series(job))
    more = start + PAGE if len(kept) > start + PAGE else None
    return render("versions.html", job=job, versions=kept[start : start + PAGE], more=more)


@views.post("/run")
def run(job: str) -> ResponseReturnValue:
    require_runner()
    days = [_day(request.form["date"])] if "date" in request.form else []
    return started(operations.run(project(), Request([job], days)))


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
    return day if request.method == "POST" or 1900 <= day.year <= 9000 else abort(404)
