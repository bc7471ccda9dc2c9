"""Model jobs along the whole path of a run."""

from datetime import datetime

from tests.support.model_server import ModelServer, error
from tests.support.site import until


def test_a_lesson_file_grows_night_by_night_and_a_rerun_adds_nothing_twice(site):
    with ModelServer(
        "- one", error(400, "incomplete or malformed tool call"), "- two", "- two, again"
    ) as server:
        job = 'prompt = "So far: {{ previous }}"\noutput = "lessons.md"\nappend = true\nretry_delay = 0\n'
        site.configure(f"{server.toml()}[jobs.lesson]\n{job}")
        for day in ("2027-03-01", "2027-03-02", "2027-03-02"):
            assert site.run("lesson", day).status == "succeeded"
    assert site.read("lessons.md") == "- one\n- two, again\n"
    assert server.prompts[-1] == "So far: - one\n"


def test_the_validators_complaint_reaches_the_next_try(site):
    with ModelServer({"total": 1}, {"count": 1}) as server:
        job = 'prompt = "Count."\noutput = "n.json"\nvalidate.schema = { required = ["count"] }\n'
        assert site.configure(f"{server.toml()}[jobs.n]\n{job}").run("n").status == "succeeded"
    assert "refused" in server.prompts[1]
    assert site.read("n.json") == '{"count": 1}'


def test_a_model_that_always_fails_sees_three_requests_not_nine(site):
    with ModelServer(error(529, "Overloaded for test-key-123456")) as server:
        site.configure(f'{server.toml()}[jobs.n]\nprompt = "Hi."\noutput = "n.md"\nretry_delay = 0\n')
        (run,) = site.json("run", "n", status=1)
    assert (len(server.requests), run["error"]["reason"]) == (3, "overloaded")
    log = site.cli("logs", "n").stdout
    assert log.count("request_retry") == 2
    assert "test-key-123456" not in log + run["error"]["message"]


def test_a_run_says_that_the_fallback_answered(site):
    with ModelServer(error(402), "From the spare.") as server:
        models = f'{server.toml()}fallback = "spare"\n{server.toml("spare")}'
        run = site.configure(f'{models}[jobs.n]\nprompt = "Hi."\noutput = "n.md"\n').run("n")
    assert (run.status, run.note) == ("succeeded", "llm.spare stood in for llm.default (quota)")


def test_a_requests_stated_wait_shows_and_outlasts_the_runner(site):
    with ModelServer(error(429, retry_after=196)) as server:
        runner = site.configure(f'{server.toml()}[jobs.n]\nprompt = "Hi."\noutput = "n.md"\n').start(
            "run", "n"
        )
        until(lambda: any(run.not_before for run in site.runs()))
        (before,) = site.json("runs")
        assert (before["status"], before["error"]["retry_after"]) == ("waiting", 196)
        runner.kill()
        until(lambda: site.runs()[0].status == "waiting")
    assert site.runs()[0].not_before >= datetime.fromisoformat(before["retry_at"])
