"""Put the page together: its views, its guards, and what an error looks like."""

import traceback
from functools import lru_cache
from typing import Any

from flask import Flask, g, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from lastgood.errors import Refused, UsageError
from lastgood.resilience.errors.verdict import Failure
from lastgood.review import offers, waits
from lastgood.series import named
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.web import access, decisions, jobs, marks, monitoring, outputs, overview, reviews, runs, words
from lastgood.web.address import Address
from lastgood.web.names import SeriesName
from lastgood.web.pages import can_start, done, project, render, shown
from lastgood.web.source import Source


def create_app(source: Source, address: Address) -> Flask:
    app = Flask(__package__ or __name__)
    app.url_map.converters["series"] = SeriesName
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(words.FILTERS, shown=shown)
    app.jinja_env.globals.update(
        MARKS=marks.MARKS,
        mark=marks.mark,
        strip=marks.strip,
        frame=_frame,
        decision_on=decisions.on_version,
        can_start=can_start,
        run_refusal=lambda series, slot=None: offers.run_refusal(project(), series, slot),
        can_fill=lambda gaps: can_start() and any(offers.fillable(project(), gaps)),
        named=named,
        in_place=outputs.in_place,
        restore_to=outputs.restore_to,
        wait_of=lambda run: waits.of(project(), run),
        blocked_by=lambda run: waits.blocked_by(project(), run),
        url_for=lru_cache(maxsize=4096)(url_for),  # the overview has three addresses for each job
    )

    @app.before_request
    def follow_configuration() -> None:
        source.refresh()
        g.grid, g.config_fault = source.grid, source.fault

    access.protect(app, source.project.config.state, address)
    for part in (overview, jobs, runs, outputs, decisions, reviews, monitoring):
        app.register_blueprint(part.views)

    @app.errorhandler(Exception)
    def explain(error: Exception) -> ResponseReturnValue:
        g.setdefault("grid", source.grid)
        if isinstance(error, HTTPException):
            return _problem(error.name, error.description or "", error.code or 500)
        if isinstance(error, LedgerDown):
            return _problem("The ledger cannot be read", str(error), 503)
        if not isinstance(error, UsageError | Refused | Failure | OSError):
            project().log("web_failed", "error", exception="".join(traceback.format_exception(error)))
            return _problem("Internal error", "The cause is in the log of the process that serves this.", 500)
        if request.method == "POST" and g.get("admitted"):
            return done(str(error), kind="bad")
        if isinstance(error, UsageError):
            return _problem("Not found", str(error), 404)
        return _problem("That cannot be shown", str(error), 409)

    return app


def _problem(title: str, text: str, status: int) -> ResponseReturnValue:
    # Whoever has not signed in learns nothing of the project, not even a path.
    if not g.get("admitted") and status not in (400, 403, 413):
        text = "The page cannot be served. `lastgood web --link` or `lastgood check` names the cause."
    return render("problem.html", title=title, text=text), status


def _frame() -> dict[str, Any]:
    """What the bar at the top of each page shows."""
    config, daemons = project().config, project().daemons()
    return {
        "name": config.root.name,
        "daemon": bool(daemons),
        "stale": any(daemon.get("digest") != config.digest for daemon in daemons),
        "waiting": len(decisions.waiting()) + sum(reviews.queues().values()),
        "zone": config.zone().key,
        "now": project().now(),
    }
