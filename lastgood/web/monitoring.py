"""/healthz and /metrics. Each figure is read from the ledger when it is asked for."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector

from lastgood.errors import Refused
from lastgood.review import gaps, trends
from lastgood.review.health import JobStatus, status
from lastgood.series import Series
from lastgood.storage.ledger import attempts, latest, runs
from lastgood.storage.ledger.rows import RunRow
from lastgood.web import decisions
from lastgood.web.pages import project

views = Blueprint("monitoring", __name__)


@views.get("/healthz")
def health() -> Response:
    """It needs no token, so it says nothing of the jobs."""
    try:
        runs.glance(project().ledger, 1)
    except (Refused, OSError):
        return Response("the ledger cannot be read\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")


@views.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(_Figures())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _gauge(name: str, meaning: str, by_job: dict[str, float | None]) -> GaugeMetricFamily:
    # Not "job": Prometheus gives that label to the target.
    family = GaugeMetricFamily(f"lastgood_{name}", meaning, labels=["name"])
    for job, value in by_job.items():
        if value is not None:
            family.add_metric([job], value)
    return family


def _last_ended(found: Sequence[JobStatus], good: dict[Series, RunRow]) -> dict[str, RunRow]:
    """Each job's newest run that succeeded or failed. `good` has the newest that succeeded."""
    good_ids = {run.id for run in good.values()}
    # Most jobs' latest run is that success, and the search for a rare failure is the slowest query here.
    others = [Series(one.job) for one in found if not one.latest or one.latest.id not in good_ids]
    ended = [*good.values(), *latest.with_status(project().ledger, others, "failed").values()]
    return {run.job: run for run in sorted(ended, key=lambda run: (run.slot, run.id))}


class _Figures(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        found, ledger = status(project()), project().ledger
        good = latest.with_status(ledger, [Series(one.job) for one in found], "succeeded")
        last = _last_ended(found, good)
        succeeded_at = {run.job: run.finished_at.timestamp() for run in good.values() if run.finished_at}
        measures = trends.measures(project(), list(last.values()))
        yield GaugeMetricFamily("lastgood_daemon_up", "1 if a daemon is running.", bool(project().daemons()))
        yield GaugeMetricFamily("lastgood_decisions_waiting", "Open decisions.", len(decisions.waiting()))
        yield _gauge(
            "needs_attention",
            "1 if the job or one of its members has a problem, as `lastgood status` has it.",
            {one.job: one.needs_attention for one in found},
        )
        yield _gauge("gaps", "Slots that lack their result.", {one.job: len(gaps.of(one)) for one in found})
        yield _gauge("paused", "1 if the job is paused.", {one.job: one.paused for one in found})
        yield _gauge(
            "next_run_timestamp_seconds",
            "The job's next slot.",
            {one.job: one.next_at.timestamp() if one.next_at else None for one in found},
        )
        yield _gauge(
            "last_success_timestamp_seconds",
            "When the newest slot that succeeded did so; 0 if none has.",
            {one.job: succeeded_at.get(one.job, 0) for one in found},
        )
        yield _gauge(
            "last_run_duration_seconds",
            "Time in attempts, of the newest run that succeeded or failed.",
            {job: measures[run.id].seconds for job, run in last.items()},
        )
        yield _gauge(
            "last_run_attempts",
            "Attempts of the newest run that succeeded or failed.",
            {job: run.attempts for job, run in last.items()},
        )
        failed = GaugeMetricFamily(
            "lastgood_failed_attempts_24h",
            "Attempts that failed in the last 24 hours.",
            labels=["name", "reason"],
        )
        for tally in attempts.failures(ledger, project().now() - timedelta(days=1)):
            failed.add_metric([str(tally.series), tally.reason], tally.attempts)
        yield failed
