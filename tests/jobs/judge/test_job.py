import csv
import json
import os
import shutil
import signal
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from lastgood.errors import Refused, UsageError
from lastgood.jobs.context import Run
from lastgood.jobs.judge import gate, reviews
from lastgood.jobs.judge.preflight import preflight
from lastgood.jobs.judge.produce import produce
from lastgood.resilience.checks.validate import Invalid
from lastgood.resilience.errors.verdict import Failure
from lastgood.storage.ledger.memos import Memos
from tests.support.judge_server import Unruly, answer, faithful, items_in, saying
from tests.support.model_server import ModelServer, error
from tests.support.site import until

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def server():
    with ModelServer(faithful) as server:
        yield server


@pytest.fixture
def audit(site, server):
    def configure(rows=None, output="out.jsonl", judge='input = "in.jsonl"', job=""):
        if rows is not None:
            site.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        table = f'[jobs.audit]\noutput = "{output}"\nretry_delay = 0\n{job}\n'
        return site.configure(f'{server.toml()}{table}[jobs.audit.judge]\ncriteria = "Good?"\n{judge}\n')

    return configure


def night(site, day="2027-03-02", job="audit", work=produce, output=None, inputs=None):
    """One attempt's work in this process, straight to the destination. Returns what it told the runner."""
    config, slot, said = site.project.config, datetime.fromisoformat(f"{day}T00:00Z"), []
    output = output or config.path(config.destination(job, slot.date()))
    run = Run(1, 1, job, slot, slot.date(), output, config, inputs=inputs or {}, send=said.append)
    run.memos = Memos(site.project.ledger, job)
    work(run)
    for topic, key, value in (memo for message in said for memo in message.get("notes", {}).get("memos", ())):
        run.memos.put(topic, {key: value})
    return said


def rows_of(site, name="out.jsonl"):
    return [json.loads(line) for line in site.read(name).splitlines()]


def asked(server):
    return sum(len(items_in(request)) for request in server.requests)


def numbered(count):
    return [{"n": n} for n in range(count)]


def test_every_row_comes_out_in_order_with_its_input_and_status(audit, database):
    given = [{"n": 0, "score": "mine"}, {"n": 1, "say_confidence": 10}, {"n": 2, "say_score": 500}]
    site = audit(given)
    night(site)
    first, doubtful, unjudged = rows_of(site)
    assert first.items() >= ({"n": 0, "input_score": "mine", "status": "judged"} | answer(given[0])).items()
    assert (doubtful["status"], doubtful["confidence"]) == ("review", 10)
    assert (unjudged["status"], unjudged["score"], unjudged["verdict"]) == ("unjudged", None, None)
    assert "score" in unjudged["error"]


def test_text_cannot_become_a_formula_or_markup(audit):
    site = audit([{"text": "=1+1", "n": -1.5, "say_reasoning": "@SUM(A1) <script>x</script>"}], "out.csv")
    night(site)
    (row,) = csv.DictReader(site.read("out.csv").splitlines())
    assert (row["text"], row["n"], row["reasoning"][:2], row["status"]) == ("'=1+1", "-1.5", "'@", "judged")
    night(audit(output="out.html"))
    assert "<script>" not in site.read("out.html") and "&lt;script&gt;" in site.read("out.html")


def test_too_many_unjudged_fail_the_run_with_no_further_attempt(audit):
    site = audit([*numbered(10), {"say_score": 101}, {"say_score": 102}])
    with pytest.raises(Failure, match="too many items") as caught:
        night(site)
    assert (caught.value.verdict.reason, caught.value.verdict.spent) == ("unjudged", True)


def test_a_spent_budget_loses_nothing(audit, server):
    with pytest.raises(Failure, match="max_tokens_per_run"):
        night(audit(numbered(30), job="max_tokens_per_run = 100"))
    night(site := audit())
    assert len(rows_of(site)) == asked(server) == 30


@pytest.mark.parametrize(
    ("rows", "why"),
    [(None, "in.jsonl does not exist"), ([], "has no items"), ([{"label": 1}], "mean 'label'")],
)
def test_a_fault_in_the_input_costs_no_request(audit, server, rows, why):
    with pytest.raises((Failure, UsageError), match=why):
        night(audit(rows, judge='input = "in.jsonl"\ntruth = "lable"'))
    assert not server.requests


def test_check_finds_a_misspelt_column_before_the_night(audit):
    site = audit(judge='input = "in.jsonl"\nfields = ["txet"]')
    assert preflight(site.project.config, "audit", site.now.date()) == "in.jsonl does not exist yet"
    site.write("in.jsonl", '{"text": "a"}')
    assert "Did you mean 'text'" in site.cli("check", status=1).stdout


def test_a_blank_row_is_neither_sent_nor_queued(audit, server):
    night(site := audit([{"text": "a"}, {"text": " "}]))
    assert [row["status"] for row in rows_of(site)] == ["judged", "unjudged"]
    assert (asked(server), reviews.count_waiting(Memos(site.project.ledger, "audit"))) == (1, 0)


def test_the_report_shows_the_worst_items_the_trend_and_the_agreement(audit, server):
    site = audit(output="{date}.html", judge='input = "{date}.csv"\ntruth = "truth"')
    head = "text,say_score,say_verdict,truth\n"
    site.write("2027-03-01.csv", head + "fine,80,pass,Pass\n")
    site.write(
        "2027-03-02.csv", head + "fine,80,pass,pass\nawful,2,fail,pass\nweak,38,fail,fail\nodd,40,fail,?\n"
    )
    night(site, "2027-03-01")
    night(site, "2027-03-02")
    page = site.read("2027-03-02.html")
    assert asked(server) == 4 and "80.0 on 2027-03-01" in page
    assert page.index("awful") < page.index("weak") < page.index("fine")
    assert "on 67% of 3 (Cohen&#39;s kappa 0.40)" in page and "none of the verdicts" in page


def test_a_blind_judge_labels_and_code_compares(audit, server):
    rows = [{"say_verdict": "pass", "guess": "PASS"}, {"say_verdict": "fail", "guess": "pass"}]
    site = audit(rows, judge='input = "in.jsonl"\ncompare = "guess"')
    night(site)
    assert [row["matches"] for row in rows_of(site)] == [True, False]
    assert all("guess" not in data for data in items_in(server.requests[0]).values())


def test_a_backfill_judges_its_own_slots_input(audit):
    upstream = '[jobs.predict]\ncommand = "true"\noutput = "in.jsonl"'
    site = audit([{"text": "newest"}], job='after = ["predict"]', judge=f'input = "in.jsonl"\n{upstream}')
    night(site, inputs={"predict": site.write("version", '{"text": "of that slot"}')})
    assert rows_of(site)[0]["text"] == "of that slot"


def test_a_query_can_be_the_input(audit):
    pytest.importorskip("chdb")
    sql = "SELECT number AS n, 'a\\\"b' AS text, {date:Date} AS day FROM numbers(30) ORDER BY n DESC"
    site = audit(judge=f'sql = "{sql}"\n[clickhouse.default]\nsetup = "setup.sql"\nmax_rows = 5')
    site.write("setup.sql", "SELECT 1")
    site.cli("run", "audit", "--date", "2026-03-01")
    assert [(row["n"], row["text"], row["day"]) for row in rows_of(site)] == [
        (n, 'a"b', "2026-03-01") for n in range(29, -1, -1)
    ]


def test_a_persons_verdicts_are_kept_take_precedence_and_export(audit, server):
    said = {"say_verdict": "pass"}
    site = audit([{"text": f"\x1b[2Jtext {n}", "say_confidence": n, **said} for n in (30, 10, 20, 99)])
    night(site)
    shown = site.cli("review", "audit", input="what\n1\nb\n2: too rude\npass\n\n").stdout
    assert shown.index("text 10") < shown.index("text 20") and "\x1b" not in shown
    assert "2 verdicts kept; 1 still waiting" in shown

    night(audit(judge='input = "in.jsonl"\nrole = "Another rubric."'))
    rows = rows_of(site)
    assert [(row["status"], row["verdict"], row["judged_by"]) for row in rows] == [
        ("review", "pass", "test-model"),
        ("judged", "fail", "person"),
        ("judged", "pass", "person"),
        ("judged", "pass", "test-model"),
    ]
    assert (rows[1]["notes"], rows[1]["score"], rows[1]["model_verdict"]) == ("too rude", None, "pass")
    exported = site.json("review", "audit", "--export")
    assert {(one["item"]["say_confidence"], one["verdict"]) for one in exported} == {
        (10, "fail"),
        (20, "pass"),
    }
    (last,) = site.json("review", "audit")
    site.cli("review", "audit", "--set", last["id"], "maybe", status=2)
    site.cli("review", "audit", "--set", last["id"], "PASS")
    assert "agrees with people on 67% of 3" in site.cli("review", "audit", "--stats").stdout


def test_an_item_that_is_no_longer_in_doubt_leaves_the_queue(audit):
    site = audit([{"say_confidence": 60}])
    night(site)
    memos = Memos(site.project.ledger, "audit")
    (entry,) = reviews.waiting(memos)
    night(audit(judge='input = "in.jsonl"\nreview_below = 50'))
    with pytest.raises(Refused, match="no item"):
        reviews.record(memos, entry["id"], "pass", "ann")


@pytest.mark.parametrize("count", [200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_kill_9_repeats_at_most_the_batches_in_flight(audit, server, count):
    unruly, halfway, released, frozen = Unruly(), count // 2, threading.Event(), []

    def step(request):
        if len(unruly.shown) >= halfway and not released.is_set():
            frozen.append(request)
            released.wait(60)
            return error(500)
        return unruly(request)

    server.play(step)
    site = audit(numbered(count))
    process = psutil.Process(site.start("run", "audit").pid)
    until(lambda: len(frozen) == 4, 300)
    for one in [process, *process.children(recursive=True)]:
        with suppress(ProcessLookupError):
            os.kill(one.pid, signal.SIGKILL)
    released.set()
    shown = {data["n"] for request in server.requests for data in items_in(request).values()}
    already = len(server.requests)

    site.cli("run", "audit")
    again = {data["n"] for request in server.requests[already:] for data in items_in(request).values()}
    assert len(again & shown) <= 4 * 10
    rows = rows_of(site)
    assert [row["n"] for row in rows] == list(range(count))
    assert all(row.items() >= answer({"n": row["n"]}).items() for row in rows)


@pytest.mark.parametrize(("example", "found"), [("sentiment", '"status": "judged"'), ("chatbot", "harmful")])
def test_the_examples_run_as_they_are(site, server, example, found):
    shutil.copytree(EXAMPLES / f"judge-{example}", site.root, dirs_exist_ok=True)
    site.env |= {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": "test-key-123456"}
    (run,) = site.json("run", "audit")
    assert found in site.read(run["output"]) and "checked" not in json.dumps(server.requests)


# The gate.


@pytest.fixture
def gated(site, server):
    def configure(keys=""):
        site.write("out.md", "yesterday")
        return site.configure(f"""{server.toml("critic")}
[jobs.note]
command = 'echo "try $LASTGOOD_ATTEMPT $LASTGOOD_COMPLAINT" > "$LASTGOOD_OUTPUT"'
output = "out.md"
retry_delay = 0
validate.judge = {{ criteria = "Is it clear?", llm = "critic"{keys} }}
""")

    return configure


def test_a_low_score_is_retried_with_the_critique(gated, server):
    server.play(
        saying(score=40, verdict="fail", reasoning="Too vague.", notes="Name the day."),
        saying(score=70, verdict="pass"),
    )
    site = gated()
    run = site.run("note")
    assert (run.status, run.attempts) == ("succeeded", 2)
    assert "try 2" in site.read("out.md") and "Too vague. Name the day." in site.read("out.md")


def test_the_same_output_is_not_judged_twice(gated, server):
    server.play(saying(score=69))
    site = gated()
    for _ in range(2):
        with pytest.raises(Invalid, match="scored it 69, and min_score is 70"):
            night(site, job="note", work=gate.check)
    assert len(server.requests) == 1


def test_a_judge_that_is_down_holds_the_run(gated, server):
    server.play(error(503))
    site = gated()
    run = site.run("note")
    assert (run.status, run.attempts, site.read("out.md")) == ("held", 1, "yesterday")


def test_the_gate_reads_a_page_without_its_drawings_and_a_folder_whole(gated, server):
    server.play(saying(score=90, verdict="pass"))
    site = gated()
    site.write("folder/a.html", "<style>p {}</style><p>Words</p><svg><g/></svg>")
    site.write("folder/sub/b.txt", "More")
    assert not any(
        "hold" in said for said in night(site, job="note", work=gate.check, output=site / "folder")
    )
    assert list(items_in(server.requests[0]).values()) == [{"a.html": "<p>Words</p>", "sub/b.txt": "More"}]


GOOD = saying(score=95, verdict="pass")
HOLDS = [
    (saying(score=95, confidence=69), "fine", "is unsure"),
    (saying(score=5, confidence=20), "fine", "is unsure"),
    (error(401, "Bad key"), "fine", "could not check it: access was refused"),
    ("Looks good to me! Score: 100", "fine", "could not check it"),
    (saying(score=95, verdict="fail"), "fine", "failed it, yet scored it 95"),
    (saying(score=9, verdict="pass"), "fine", "passed it, yet scored it 9 of 100"),
    (GOOD, "x" * 101, "longer than max_chars"),
    (GOOD, "a\0b", "not text"),
]


@pytest.mark.parametrize(("reply", "output", "why"), HOLDS, ids=[why for *_, why in HOLDS])
def test_a_judge_that_cannot_vouch_holds_the_output(gated, server, reply, output, why):
    server.play(reply)
    site = gated(", max_chars = 100")
    site.write("out.md", output)
    (hold,) = [said["hold"] for said in night(site, job="note", work=gate.check) if "hold" in said]
    assert why in hold


def test_a_secret_in_an_item_is_not_stored(audit, server, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-shop-0123456789")
    item = {"text": [f"use {secret}"], "say_confidence": 10, "say_reasoning": f"It quotes {secret}."}
    night(site := audit([item], job='env = { KEY = "${SHOP_API_KEY}" }'))
    memos = Memos(site.project.ledger, "audit")
    (entry,) = reviews.waiting(memos)
    reviews.record(memos, entry["id"], "pass", "ann")
    stored = [entry, *memos.items("judgements"), *reviews.export(memos)]
    assert len(stored) == 3 and secret not in str(stored) and entry["item"]["text"] == ["use ***"]


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.html"])
def test_numbers_come_out_as_they_went_in(audit, output):
    site = audit(output=output)
    site.write("in.jsonl", '{"a": [1e400], "b": 12345678901234567.89, "c": 0.1, "say_confidence": 10}\n')
    night(site)
    assert all(text in site.read(output) for text in ("[1E+400]", "12345678901234567.89", "0.1"))


def test_a_query_keeps_its_decimals_and_its_totals_are_no_item(audit):
    sql = (
        "SELECT toDecimal128('12345678901234567.89', 2) AS d, count() FROM numbers(2) GROUP BY d WITH TOTALS"
    )
    night(site := audit(judge=f'sql = "{sql}"\n[clickhouse.default]'))
    (line,) = site.read("out.jsonl").splitlines()
    assert line.startswith('{"d": 12345678901234567.89, ')
