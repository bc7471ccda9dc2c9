"""The state that a release left opens whole, and carries on. record.py has the jobs and their four nights."""

import json
from collections import Counter

import pytest

from tests.support.judge_server import faithful, items_in
from tests.support.model_server import ModelServer
from tests.support.receivers import Web
from tests.support.site import until
from tests.upgrade import recording

FIFTH_NIGHT = "2024-03-05T02:00:05+01:00"
DAYS = [f"2024-03-0{day}" for day in range(1, 6)]
JOURNAL = [
    "day,entry",
    "2024-03-01,first",
    "2024-03-02,second",
    "2024-03-02,added by hand",
    "2024-03-03,third",
]


@pytest.fixture
def model():
    with ModelServer(faithful) as server:
        yield server


@pytest.fixture
def hook():
    with Web() as server:
        yield server


@pytest.fixture(params=recording.releases(), autouse=True)
def printed(request, database, site, model, hook):
    """Makes `site` the recorded project, some hours after its last night."""
    site.at("2024-03-04T12:00+01:00")
    return recording.unpack(request.param, site, model, hook)


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


def lines(site, name):
    return site.read(name).splitlines()


def test_the_history_is_the_same(site, printed):
    for command, then in printed.items():
        assert without_new_fields(site.json(*command.split()), then) == then, command


def test_the_next_night_carries_on(site, printed):
    site.write("entry", "fifth\n")
    site.at(FIFTH_NIGHT).tick().tick()

    known = {run["id"] for run in printed["runs --limit 0"]}
    new = [run for run in site.json("runs", "--limit", 0) if run["id"] not in known]
    ran = ["exports", "invoices", "journal", "lessons", "memory", "prices", "sales", "totals"]
    expected = [*((job, "succeeded") for job in ran), ("sync", "skipped")]
    assert sorted((run["job"], run["status"]) for run in new) == sorted(expected)
    assert {run["date"] for run in new} == {"2024-03-05"}

    assert sorted(path.stem for path in (site / "sales").iterdir()) == DAYS
    assert lines(site, "totals.txt") == ["2024-03-05,12"]
    assert lines(site, "journal.csv") == [*JOURNAL, "2024-03-04,fourth", "2024-03-05,fifth"]
    assert lines(site, "MEMORY.md") == ["# Memory", *DAYS]
    assert lines(site, "exports/day.txt") == ["2024-03-05"]
    assert lines(site, "exports/fixed/terms.txt") == ["same"]
    assert lines(site, "prices.txt") == ["2024-03-05"]
    assert lines(site, "invoices.sent") == DAYS
    assert lines(site, "synced") == DAYS[:2]

    # One more version each: no destination was taken for a hand edit.
    verified = site.json("verify")
    added = Counter(row["job"] for row in verified) - Counter(row["job"] for row in printed["verify"])
    assert added == {job: 1 for job in ran if job != "invoices"}
    assert {row["status"] for row in verified} == {"ok"}


def test_a_rerun_replaces_the_last_appended_night(site):
    site.write("entry", "mended\n")
    site.run("journal", "2024-03-04")
    assert lines(site, "journal.csv") == [*JOURNAL, "2024-03-04,mended"]


def test_open_decisions_can_be_approved(site, printed):
    waiting = {row["job"]: row["id"] for row in printed["decisions --all"] if row["outcome"] is None}

    assert site.json("approve", waiting["stock"])[0]["published"]
    assert lines(site, "stock.txt") == ["fourth"]

    assert site.json("approve", waiting["cleanup"])[0]["status"] == "succeeded"
    assert lines(site, "cleaned") == ["7"]

    assert site.json("approve", waiting["lessons"])[0]["published"]
    assert lines(site, "lessons.md") == [f"Lesson of {day}" for day in DAYS[:4]]
    site.at(FIFTH_NIGHT).run("lessons", "2024-03-05")
    assert lines(site, "lessons.md") == [f"Lesson of {day}" for day in DAYS]
    assert site.json("decisions") == []


def test_restore_steps_back(site):
    site.cli("restore", "prices")  # the release had stepped back from the fourth night to the third
    assert lines(site, "prices.txt") == ["2024-03-02"]

    site.cli("restore", "exports")
    assert lines(site, "exports/day.txt") == ["2024-03-03"]


def test_a_once_job_refuses_its_old_slot(site):
    refused = site.cli("run", "invoices", "--date", "2024-03-02", status=None)
    assert refused.returncode != 0
    assert "--force" in refused.stderr
    assert lines(site, "invoices.sent") == DAYS[:4]


def test_the_pinned_query_is_reused(site, model):
    site.write("orders.csv", site.read("orders.csv") + "south,3\n")
    site.cli("run", "shops")
    assert lines(site, "shops.csv") == ["shop,sold", '"north",6', '"south",10']
    assert model.requests == []


def test_the_judge_asks_only_about_a_new_item(site, model):
    site.write("reviews.csv", site.read("reviews.csv") + "Please,pass,80\n")
    site.cli("run", "audit")

    assert [item["text"] for request in model.requests for item in items_in(request).values()] == ["Please"]
    rows = map(json.loads, lines(site, "audit.jsonl"))
    assert [(row["text"], row["status"], row["verdict"], row["judged_by"]) for row in rows] == [
        ("Thanks", "judged", "pass", "test-model"),
        ("Hmm", "judged", "fail", "person"),
        ("Well", "review", "pass", "test-model"),
        ("Bah", "judged", "fail", "test-model"),
        ("Please", "judged", "pass", "test-model"),
    ]


def test_the_unsent_notice_is_sent(site, hook):
    site.cli("run", "sync")
    until(lambda: any("the disk is 95% full" in text for text in hook.texts()))
