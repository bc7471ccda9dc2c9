from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs
from sqlalchemy import delete, event, update

from lastgood.review import nights
from lastgood.runner.queue import enqueue
from lastgood.series import Series
from lastgood.storage.ledger.rows import OPEN
from lastgood.storage.ledger.runs import add as add_run
from lastgood.storage.ledger.runs import change as change_run
from lastgood.storage.ledger.schema import runs

JOBS = 'timezone = "Europe/Warsaw"\n[jobs.a]\ncommand = "true"\n[jobs.b]\ncommand = "true"'
NIGHT, SLOT = date(2027, 3, 1), datetime(2027, 3, 1, 1, tzinfo=UTC)
# The runs of one night, in the order they were made: status, and "+" for another slot than the first.
CASES = {
    "": "",
    "succeeded": "fine",
    "healed": "retried",
    "failed": "failed",
    "failed succeeded": "retried",
    "failed cancelled": "failed",
    "failed queued": "queued",
    "failed held": "held",
    "succeeded failed": "partly failed",
    "failed +succeeded": "partly failed",
    "failed +held": "failed",
    "missed": "missed",
    "missed succeeded": "fine",
    "missed +succeeded": "partly missed",
    "skipped +succeeded": "fine",
    "skipped": "skipped",
    "rejected": "rejected",
    "failed succeeded/restore": "failed",
    "succeeded failed/restore": "fine",
    "succeeded rejected/proposal": "fine",
}


def add(site, job, slot, status, trigger="manual"):
    attempts = {"healed": 2, "succeeded": 1, "failed": 1}.get(status, 0)
    facts = {"attempts": attempts, "failures": int(status in ("healed", "failed"))}
    with site.project.ledger.write() as db:
        status = status.replace("healed", "succeeded")
        new = structs.replace(enqueue.new_run(site.project, Series(job), slot, trigger), status=status)
        return change_run(db, add_run(db, new).id, **facts).id


def test_the_worst_state_that_a_slot_was_left_in_names_the_night(site, database):
    names = {f"j{n}": case for n, case in enumerate(CASES)}
    site.configure("".join(f'[jobs.{name}]\ncommand = "true"\n' for name in names))
    for name, case in names.items():
        for word in case.split():
            add(site, name, SLOT + timedelta(hours="+" in word), *word.lstrip("+").split("/"))
    found = nights.outcomes(site.project, list(names), [NIGHT])
    assert {case: found[name][NIGHT] for name, case in names.items()} == CASES


def test_a_night_is_the_projects_own_day_also_when_the_clocks_change(site):
    site.configure(JOBS)
    add(site, "a", datetime(2027, 3, 27, 23, tzinfo=UTC), "failed")  # midnight, in winter time
    add(site, "a", datetime(2027, 3, 28, 22, tzinfo=UTC), "succeeded")  # midnight, 23 hours later
    days = [date(2027, 3, day) for day in (27, 28, 29)]
    assert list(nights.outcomes(site.project, ["a"], days)["a"].values()) == ["", "failed", "fine"]


STATUSES = st.sampled_from(["succeeded", "failed", "missed", "queued", "held", "waiting"])
STEPS = st.tuples(
    st.sampled_from(["add", "add", "end", "drop", "wait"]), st.sampled_from("ab"), st.integers(0, 4), STATUSES
)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=5, max_size=12))
def test_the_kept_grid_always_equals_a_fresh_one(site, steps):
    project = site.configure(JOBS).project
    kept = nights.Grid(project)
    for step, job, number, status in steps:
        still_open = (runs.c.job == job) & runs.c.status.in_(OPEN)
        if step == "add":
            add(site, job, site.now - timedelta(days=number), status)
        elif step == "wait":
            site.skip(days=number)
        else:
            change = update(runs).values(status=status) if step == "end" else delete(runs)
            with project.ledger.write() as db:
                db.execute(change.where(still_open))
        days = kept.nights()
        assert kept.rows(["a", "b"], days) == nights.Grid(project).rows(["a", "b"], days)


def test_the_grid_starts_afresh_with_a_new_ledger(site):
    grid = nights.Grid(site.configure(JOBS).project)
    add(site, "a", site.now, "failed")
    assert grid.rows(["a"], grid.nights())["a"][-1] == "failed"
    (site / ".lastgood/ledger.db").rename(site / "aside.db")
    add(site.skip(seconds=1), "b", site.now, "succeeded")
    assert grid.rows(["a"], grid.nights())["a"][-1] == ""


@pytest.mark.parametrize("url", ["/", "/jobs/a", "/jobs/a/runs?eventful=1&before=1", "/runs/1", "/metrics"])
def test_no_page_reads_all_the_runs(site, visit, url):
    """By the query plans, so that the speed does not depend on a benchmark being run."""
    site.configure(JOBS)
    add(site, "a", site.now, "failed")
    page, engine, queries = visit(), site.project.ledger.engine, []
    event.listen(engine, "before_cursor_execute", lambda _, __, *query: queries.append(query[:2]))
    page.get(url), page.get(url)
    with engine.connect() as db:
        for sql, values in list(queries):
            plan = [row[3] for row in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)]
            scans = [step for step in plan if step.startswith(("SCAN runs", "SCAN later", "SCAN attempts"))]
            assert not scans or "ORDER BY runs.id DESC\n LIMIT" in sql, (scans, sql)
