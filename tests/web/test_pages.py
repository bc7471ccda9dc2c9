import re

import pytest

from lastgood import operations
from lastgood.jobs.judge import reviews
from lastgood.runner.queue import enqueue
from lastgood.storage.ledger.memos import Memos
from tests.support.model_server import ModelServer, error

NIGHTLY = """
[jobs.sales]
schedule = "0 2 * * *"
command = '''
test ! -e broken || { echo "Connection refused" >&2; exit 7; }
echo $LASTGOOD_RUN_ID > $LASTGOOD_OUTPUT
'''
output = "sales.txt"
retries = 1
"""


def test_an_empty_project_and_one_that_has_not_run(site, visit):
    site.configure("")
    assert "There are no jobs yet" in visit(daemon=False).read("/")
    site.configure(NIGHTLY)
    page = visit(daemon=False)
    assert "Nothing has run yet" in page.read("/") and "No daemon" in page.read("/")
    assert "It has not run yet" in page.read("/jobs/sales")


def test_a_good_night_then_a_bad_one_then_a_rerun(site, visit, database):
    site.configure(NIGHTLY).at("2027-03-01T02:00Z").tick().skip(hours=5)
    page = visit()
    overview = page.read("/")
    for fact in ("All is well", "Daemon running", "5 h ago", "tomorrow 02:00"):
        assert fact in overview

    site.write("broken", "")
    site.at("2027-03-02T02:00Z").tick()
    overview = page.read("/")
    assert "1 job needs attention" in overview and "Connection refused" in overview
    assert "sales.txt still holds the version of 2027-03-01" in overview
    assert 'title="Tue 2 Mar: failed"' in page.get("/").text
    run = page.read("/jobs/sales/nights/2027-03-02")
    assert re.search("Attempt 1 failed.*transient network.*a wait of 10 s.*Attempt 2 failed", run)
    job = page.read("/jobs/sales")
    assert "Duration" in job and "Output size" in job and "Tokens" not in job and "network 2" in job

    (site / "broken").unlink()
    assert "Run 3 was queued" in page.post("/runs/2/rerun")
    site.skip(minutes=1).work()
    assert "All is well" in page.read("/") and 'title="Tue 2 Mar: fine after retries"' in page.get("/").text
    assert "still holds" not in page.read("/runs/2") and "#3 fine" in page.read("/runs/2")


def test_a_frequent_job_that_has_recovered_is_green_and_its_night_shows_the_failures(site, visit):
    site.configure('[jobs.ping]\nschedule = "* * * * *"\ncommand = "test ! -e broken"\nretries = 0')
    site.write("broken", "")
    site.at("2027-03-02T02:00Z").tick().skip(minutes=1).tick()
    (site / "broken").unlink()
    site.skip(minutes=1).tick()
    page = visit()
    assert "All is well" in page.read("/") and 'title="Tue 2 Mar: partly failed"' in page.get("/").text
    assert re.findall(r"#(\d)", page.read("/jobs/ping/nights/2027-03-02")) == ["3", "2", "1"]
    assert re.findall(r"#(\d)", page.read("/jobs/ping/runs?eventful=1&before=2")) == ["1"]


def test_an_overdue_job_and_a_missing_output_are_told(site, visit):
    site.configure(NIGHTLY).at("2027-03-01T02:00Z").tick().at("2027-03-02T08:00Z")
    (site / "sales.txt").unlink()
    overview = visit(daemon=False).read("/")
    assert "sales is overdue" in overview and "missing" in overview and "Schedules need" in overview


def test_run_for_a_date_pause_resume_and_cancel(site, visit):
    site.configure(NIGHTLY)
    page = visit()
    assert "sales for 2027-02-20 queued" in page.post("/jobs/sales/run", date="2027-02-20")
    assert "Run 1 is cancelled" in page.post("/runs/1/cancel")
    assert "already over" in page.post("/runs/1/cancel")
    assert "is in the future" in page.post("/jobs/sales/run", date="2027-03-03")
    for bad in ("", "02/03/2027", "0001-01-01"):
        assert "is not a date" in page.post("/jobs/sales/run", date=bad)
    assert "sales is paused" in page.post("/jobs/sales/pause")
    site.at("2027-03-03T02:00Z").tick()
    assert "runs again" in page.post("/jobs/sales/resume")
    site.at("2027-03-04T02:00Z").tick()
    assert [run.status for run in site.runs()] == ["cancelled", "skipped", "succeeded"]


def test_a_button_does_not_repeat_a_once_job(site, visit):
    site.configure('[jobs.mail]\nschedule = "0 2 * * *"\ncommand = "true"\nonce = true')
    site.run("mail")
    page = visit()
    assert "runs only once" in page.post("/runs/1/rerun") and "runs only once" in page.post("/jobs/mail/run")
    assert len(site.runs()) == 1


def test_decisions_show_their_diff_and_are_taken_once(site, visit):
    site.configure(NIGHTLY).run("sales")
    site.configure(NIGHTLY + 'approval = "publish"').run("sales")
    operations.propose(site.project, "sales", "<b>trust me</b>", {"n": 1}, "an agent")
    page = visit()
    listed = page.get("/decisions").text
    assert '"removed">-1</span><span class="added">+2' in listed and "&lt;b&gt;trust me" in listed
    assert "Decide" in page.read("/versions/2") and "Restore" not in page.read("/versions/2")
    assert "will not run" in page.post("/decisions/2/reject")
    assert "Approved" in page.post("/decisions/1/approve")
    assert "closed: approved by the web page" in page.post("/decisions/1/reject")
    site.work()
    assert site.read("sales.txt") == "2\n" and "Nothing waits for you" in page.read("/decisions")


def test_the_judges_queue_takes_a_verdict_and_its_correction(site, visit):
    site.configure("""
        [llm.default]
        model = "m"
        base_url = "http://127.0.0.1:1/v1"
        [jobs.audit]
        output = "audit.jsonl"
        judge = { input = "items.csv", criteria = "Is it right?" }
    """)
    memos = Memos(site.project.ledger, "audit")
    said = {"verdict": "pass", "score": 50, "confidence": 20, "reasoning": "Hard to say.", "notes": ""}
    entry = {"date": "2027-03-02", "verdicts": ["pass", "fail"], "judge": "j", "error": None}
    memos.put(reviews.WAITING, {"k": entry | {"item": {"text": "<img src=x>"}, "judgement": said}})
    page = visit()
    assert "audit has 1 item to review" in page.read("/") and "1 item to review" in page.read("/decisions")
    assert "&lt;img src=x&gt;" in page.get("/jobs/audit/review").text
    assert "must be one of" in page.post("/jobs/audit/review", item="k", verdict="maybe")
    assert "Kept: pass" in page.post("/jobs/audit/review", item="k", verdict="pass")
    after = page.read("/jobs/audit/review")
    assert "Nothing waits for review" in after and "Verdicts given (1)" in after
    assert "judged this item meanwhile" in page.post("/jobs/audit/review", item="k", verdict="fail")
    page.post("/jobs/audit/review", item="k", verdict="fail", seen="pass", notes="a slip")
    assert [(one["verdict"], one["notes"]) for one in reviews.export(memos)] == [("fail", "a slip")]


@pytest.mark.slow
def test_sql_attempts_retried_requests_and_tokens_are_shown(site, visit):
    site.write("schema.sql", "CREATE TABLE sales (city String, amount UInt8) ENGINE = Memory")
    with ModelServer(error(429, "Slow down"), "SELECT citty, sum(amount) FROM sales GROUP BY citty") as model:
        job = '[jobs.a]\nask = "amounts by city"\noutput = "a.md"\nretry_delay = 0\n'
        site.configure(f'{model.toml()}\n[clickhouse.default]\nsetup = "schema.sql"\n{job}')
        assert site.run("a").version
    page = visit()
    run = page.read("/runs/1").partition(" Log Every level")[0]
    assert re.search("A request was tried again.*Slow down.*rate limit", run)
    assert re.search("amounts by city.*Written by the model failed.*citty.*Repaired by rules worked", run)
    assert "tokens in" in run and "Tokens" in page.read("/jobs/a")


def test_the_log_is_searched_filtered_and_tailed(site, visit):
    site.write(".env", "API_KEY=sk-very-secret-1")
    site.configure("""
        [jobs.a]
        command = 'echo "Żółw <script>x</script> $LASTGOOD_ATTEMPT $API_KEY"; echo aside >&2; exit 1'
        retries = 1
    """)
    site.run("a", wait=False)
    page = visit()
    first = page.get("/runs/1").text
    assert "&lt;script&gt;x&lt;/script&gt; 1 ***" in first and "The next try is at" in first
    after, phase = (re.search(f'data-{name}="(.*?)"', first)[1] for name in ("after", "phase"))
    assert page.get(f"/runs/1/tail?after={after}").json == {
        "after": after,
        "html": "",
        "full": False,
        "phase": phase,
    }
    site.work()
    news = page.get(f"/runs/1/tail?after={after}").json
    assert "&gt; 2 ***" in news["html"] and "&gt; 1 ***" not in news["html"] and news["phase"] != phase

    def log(query):
        return page.get(f"/runs/1?{query}").text.partition('id="lines"')[2]

    assert log("q=żÓŁW <s").count("<mark>Żółw &lt;s</mark>") == 2 and "aside" not in log("q=żÓŁW")
    assert "Żółw" not in log("level=stderr") and "<p>aside" in log("level=stderr")
    assert log("attempt=2").count("Żółw") == 1
    assert "Nothing matches" in log("q=nowhere")
    assert "Żółw" in log("level=bogus&attempt=x&before=bogus")


def test_a_job_may_log_anything(site, visit):
    site.write(
        "jobs.py",
        """
        def odd(run):
            run.log.info({"a": 1}, time=5, stream=["x"])
            run.log.info("sql_attempt", by=[], sql=None, fixes=3, error={"a": 1})
            run.log.info("request_retry", wait="soon")
            raise ValueError("lone \\udc80 surrogate")
        """,
    )
    site.configure('[jobs.a]\ncall = "jobs:odd"\nretries = 0').run("a")
    page = visit()
    for url in ("/", "/jobs/a", "/runs/1", "/runs/1?q=lone&level=warning"):
        assert "surrogate" in page.read(url)


def test_an_edited_configuration_is_picked_up_and_a_broken_one_is_told(site, visit):
    site.configure(NIGHTLY).run("sales")
    page = visit(daemon=False)
    site.file.write_text('[jobs.other]\ncommand = "true"')
    assert "other" in page.read("/") and "has no job 'sales'" in page.read("/jobs/sales", 404)
    assert "Attempt 1" in page.read("/runs/1")
    site.file.write_text('[jobs.other]\ncomand = "true"')
    assert "The configuration is broken" in page.read("/jobs/other") and "comand" in page.read("/")
    assert "mend the configuration first" in page.post("/jobs/other/run")
    site.file.write_text('[jobs.third]\ncommand = "true"')
    assert "third" in page.read("/") and "broken" not in page.read("/")


def test_addresses_that_name_nothing(site, visit):
    site.configure(NIGHTLY)
    enqueue.request(site.project, enqueue.Request(["sales"]))
    page, huge = visit(), "9" * 30
    for url in (
        f"/runs/{huge}", f"/versions/{huge}", "/runs/0/tail", f"/runs/1/rejected/{huge}", "/jobs/nope",
        f"/jobs/sales/runs?before={huge}", "/jobs/sales/nights/soon", "/jobs/sales/nights/9999-12-31",
        "/jobs/sales/review",
    ):  # fmt: skip
        page.get(url, 404)
    assert "&lt;b&gt;" in page.get("/jobs/<b>", 404).text


def test_metrics(site, visit, database):
    from prometheus_client.parser import text_string_to_metric_families

    site.configure(NIGHTLY + '[jobs.idle]\ncommand = "true"').at("2027-03-01T02:00Z").tick()
    succeeded = site.now.timestamp()
    site.write("broken", "")
    site.at("2027-03-02T02:00Z").tick()
    families = text_string_to_metric_families(visit().get("/metrics").text)
    found = {(one.name[9:], *one.labels.values()): one.value for family in families for one in family.samples}
    assert found["last_success_timestamp_seconds", "sales"] == succeeded
    assert found["last_success_timestamp_seconds", "idle"] == 0
    assert found["last_run_attempts", "sales"] == found["failed_attempts_24h", "sales", "network"] == 2
    assert found["last_run_duration_seconds", "sales"] == 0  # the wait of ten seconds is not in it
    assert found["needs_attention", "sales"] == found["daemon_up",] == 1


def test_health_needs_no_token_and_follows_the_ledger(site, visit):
    site.configure(NIGHTLY).run("sales")
    page = visit()
    stranger = page.app.test_client()
    assert stranger.get("/healthz").text == "ok\n"
    (site / ".lastgood/ledger.db").write_bytes(b"not a database" * 1000)
    assert stranger.get("/healthz").status_code == 503
    assert "is damaged" in page.read("/", 503)
