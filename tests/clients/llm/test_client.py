import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from lastgood import Failure
from lastgood.config.judge import Gate
from lastgood.config.llm import Price
from lastgood.config.settings import Validate
from tests.support.model_run import model_run, sent
from tests.support.model_server import ModelServer, completion, error, tool_call

SQL = {"type": "function", "function": {"name": "run_sql", "parameters": {"required": ["sql"]}}}


class Answer(BaseModel):
    count: int


def failure(action):
    with pytest.raises(Failure) as caught:
        action()
    return caught.value.verdict


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_comes_with_its_usage_and_cost(server, tmp_path, stream):
    server.play("<think>hm</think>\nAll is well.")
    run = model_run(tmp_path, server.settings(stream=stream, price=Price(2, 10), options={"seed": 1}))
    reply = run.llm.chat("Report.", temperature=0)
    assert (reply.text, reply.usage.total_tokens, reply.usage.cost) == ("All is well.", 120, 0.0004)
    assert [(used["model"], used["tokens_in"]) for used in sent(run, "usage")] == [("test-model", 100)]
    assert server.requests[0].items() >= {"seed": 1, "temperature": 0, "stream": stream}.items()


def test_retry_after_196_waits_196_seconds_and_is_reported(server, tmp_path):
    server.play(error(429, retry_after=196), "OK")
    run = model_run(tmp_path, server.settings())
    assert run.llm.chat("Report.").text == "OK"
    assert run.slept == [196]
    assert [(one["verdict"]["reason"], one["wait"]) for one in sent(run, "retry")] == [("rate_limit", 196)]


@pytest.mark.parametrize(("status", "requests"), [(500, 3), (429, 3), (401, 1)])
def test_a_failing_provider_sees_three_requests_and_a_bad_key_one(server, tmp_path, status, requests):
    server.play(error(status))
    assert failure(lambda: model_run(tmp_path, server.settings()).llm.chat("Report.")).spent
    assert len(server.requests) == requests


def test_scattered_failures_do_not_add_up_and_finished_requests_are_not_repeated(server, tmp_path):
    server.play(*[error(500), error(529), "OK"] * 5)
    llm = model_run(tmp_path, server.settings()).llm
    assert [llm.chat(str(n)).text for n in range(5)] == ["OK"] * 5
    assert server.prompts == [str(n) for n in range(5) for _ in range(3)]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("bad", [("run_sql", '{"sql": "token'), ("run_sql", ""), ("other", {"sql": "x"})])
def test_a_bad_tool_call_is_asked_for_again(server, tmp_path, stream, bad):
    server.play(tool_call(*bad), tool_call("run_sql", {"sql": "SELECT 1"}))
    reply = model_run(tmp_path, server.settings(stream=stream)).llm.chat("Count.", tools=[SQL])
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("run_sql", {"sql": "SELECT 1"})]
    assert reply.message["tool_calls"][0]["function"]["arguments"] == '{"sql": "SELECT 1"}'


@pytest.mark.parametrize("shape", [{"schema": Answer}, {"json_schema": Answer.model_json_schema()}])
def test_a_reply_of_the_wrong_shape_is_sent_back_with_the_complaint(server, tmp_path, shape):
    server.play({"count": "many"}, 'Sure:\n```json\n{"count": 3}\n```')
    reply = model_run(tmp_path, server.settings()).llm.chat("Count.", **shape)
    assert dict(reply.parsed) == {"count": 3}
    assert server.requests[0]["response_format"]["type"] == "json_schema"
    assert '"count"' in server.prompts[0]
    assert "refused: count:" in server.prompts[1]


def test_what_a_server_refuses_is_left_out_from_then_on_at_no_cost_in_retries(server, tmp_path):
    refusals = {
        "response_format": "This response_format type is unavailable now",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "stream_options": "Unknown parameter: 'stream_options'.",
    }
    server.play(lambda body: next((error(400, refusals[k]) for k in refusals if k in body), {"count": 1}))
    llm = model_run(tmp_path, server.settings(stream=True), retries=0).llm
    for _ in range(2):
        assert llm.chat("Count.", schema=Answer, max_tokens=9, temperature=0).parsed.count == 1
    assert (len(server.requests), server.requests[-1]["max_completion_tokens"]) == (6, 9)


@pytest.mark.parametrize(
    ("key", "refusal"),
    [
        ("temperature", "`temperature` may only be set to 1 when thinking is enabled."),
        ("temperature", "invalid temperature: only 1 is allowed for this model"),
        ("response_format", "For 'integer' type, properties maximum, minimum are not supported"),
        ("response_format", "Request contains an invalid argument."),
    ],
)
def test_a_field_is_left_out_in_whatever_words_it_is_refused(server, tmp_path, key, refusal):
    server.play(lambda body: error(400, refusal) if key in body else {"count": 1})
    run = model_run(tmp_path, server.settings(), retries=0)
    for _ in range(2):
        assert run.llm.chat("Count.", schema=Answer, temperature=0).parsed.count == 1
    assert len(server.requests) == 3
    assert {"temperature", "response_format"} - server.requests[-1].keys() == {key}
    assert [event["option"] for event in sent(run, "log") if event["event"] == "option_refused"] == [key]


def test_a_refusal_with_another_cause_is_fatal_and_costs_later_requests_no_field(server, tmp_path):
    server.play(lambda body: error(400, "Unknown parameter: 'sede'") if "sede" in body else {"count": 1})
    llm = model_run(tmp_path, server.settings()).llm
    verdict = failure(lambda: llm.chat("Count.", schema=Answer, temperature=0, sede=1))
    assert (verdict.kind, len(server.requests)) == ("fatal", 3) and "sede" in verdict.message
    llm.chat("Count.", schema=Answer, temperature=0)
    assert server.requests[-1].keys() >= {"temperature", "response_format"}


def test_the_callers_own_response_format_is_never_left_out(server, tmp_path):
    server.play(error(400, "response_format is not supported"), "OK")
    llm = model_run(tmp_path, server.settings()).llm
    assert failure(lambda: llm.chat("Count.", response_format={"type": "json_object"})).kind == "fatal"


PROSE = "The export ran at night, and it wrote 1,200 rows to the shared folder.\n" * 1000  # 71 kB


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("counted", [2050, 8194])  # Ollama keeps half of its window, and two tokens
def test_a_prompt_that_the_server_cut_is_fatal(server, tmp_path, stream, counted):
    server.play(completion("All is well.", usage={"prompt_tokens": counted, "completion_tokens": 4}))
    verdict = failure(lambda: model_run(tmp_path, server.settings(stream=stream)).llm.chat(PROSE))
    assert (verdict.kind, verdict.reason, len(server.requests)) == ("fatal", "context_length", 1)
    assert f"read only {counted:,} tokens of a prompt of 71,000 characters" in verdict.message
    assert model_run(tmp_path, server.settings(count_prompt=False)).llm.chat(PROSE).text == "All is well."


@pytest.mark.parametrize(
    ("content", "usage"),
    [
        (PROSE, {"prompt_tokens": 17_000}),
        ("आज की बिक्री रिपोर्ट तैयार है और सभी आंकड़े सही हैं। " * 200, {"prompt_tokens": 2800}),
        (PROSE, None),
        (PROSE, {"prompt_tokens": 1}),
        (PROSE, {"prompt_tokens": 500, "cache_read_input_tokens": 17_000}),
        (PROSE, {"prompt_tokens": 500, "prompt_tokens_details": {"cached_tokens": 17_000}}),
        (("-" * 80 + " " * 80 + "\n") * 400, {"prompt_tokens": 800}),
        ([{"type": "image_url", "image_url": {"url": "data:," + "a1" * 50_000}}], {"prompt_tokens": 800}),
    ],
    ids=[
        "whole",
        "Hindi",
        "no usage",
        "placeholder",
        "cached apart",
        "cached in details",
        "padding",
        "picture",
    ],
)
def test_a_low_count_with_another_cause_is_no_cut(server, tmp_path, content, usage):
    server.play(completion("OK", usage=usage))
    llm = model_run(tmp_path, server.settings()).llm
    assert llm.chat([{"role": "user", "content": content}]).text == "OK"


def test_an_outage_that_mentions_an_option_does_not_drop_it(server, tmp_path):
    server.play(error(500, "The grammar worker restarted"), {"count": 1})
    model_run(tmp_path, server.settings()).llm.chat("Count.", schema=Answer)
    assert "response_format" in server.requests[-1]


@pytest.mark.parametrize(
    ("step", "requests"),
    [(error(529), 3), (error(402), 1), (error(404), 1), (error(429, retry_after=86400), 1)],
)
def test_the_fallback_takes_over_for_the_rest_of_the_attempt(server, tmp_path, step, requests):
    server.play(step)
    with ModelServer("From the spare.") as spare:
        models = {"default": server.settings(fallback="spare"), "spare": spare.settings(model="small")}
        run = model_run(tmp_path, models)
        assert [run.llm.chat("Report.").model for _ in range(2)] == ["small", "small"]
    assert len(server.requests) == requests
    assert [event["to"] for event in sent(run, "log") if event["event"] == "fallback"] == ["spare"]
    assert "llm.spare stood in" in sent(run, "notes")[0]["fallback"]


@pytest.mark.parametrize("step", [error(401), error(400), completion("Cut", "length")])
def test_a_fallback_does_not_hide_a_bad_key_or_request(server, tmp_path, step):
    server.play(step)
    models = {"default": server.settings(fallback="spare"), "spare": server.settings()}
    assert failure(lambda: model_run(tmp_path, models).llm.chat("Report.")).kind == "fatal"
    assert len(server.requests) == 1


def test_one_question_that_a_model_cannot_answer_does_not_retire_it(server, tmp_path):
    server.play("no", "no", "no", {"count": 1})
    models = {"default": server.settings(fallback="spare"), "spare": server.settings(model="small")}
    llm = model_run(tmp_path, models).llm
    assert [llm.chat("Count.", schema=Answer).model for _ in range(2)] == ["small", "test-model"]


def test_models_that_fall_back_on_each_other_are_each_tried_once(server, tmp_path):
    server.play(error(402))
    models = {"default": server.settings(fallback="spare"), "spare": server.settings(fallback="default")}
    verdict = failure(lambda: model_run(tmp_path, models).llm.chat("Report."))
    assert len(server.requests) == 2
    assert verdict.message.startswith("llm.default failed (quota), and then llm.spare:")


def test_the_token_budget_covers_earlier_attempts_other_models_and_broken_replies(server, tmp_path):
    server.play(completion(""), "OK")
    run = model_run(
        tmp_path, {"default": server.settings(), "other": server.settings()}, max_tokens_per_run=300
    )
    run.tokens_used = 100
    run.llm.chat("Report.")
    verdict = failure(lambda: run.llm.using("other").chat("Report."))
    assert (verdict.kind, verdict.reason, len(server.requests)) == ("fatal", "budget", 2)
    assert "340 tokens, and max_tokens_per_run is 300" in verdict.message


def test_a_runaway_job_is_stopped_by_cost_even_if_the_server_gives_no_usage(server, tmp_path):
    server.play(completion("word " * 800, usage=None))
    llm = model_run(tmp_path, server.settings(price=Price(0, 1000)), max_cost=2.5).llm
    assert "max_cost is 2.5" in failure(lambda: [llm.chat("More.") for _ in range(9)]).message
    assert len(server.requests) == 3


def test_max_cost_without_a_price_sends_nothing(server, tmp_path):
    llm = model_run(tmp_path, server.settings(), max_cost=1).llm
    assert "price" in failure(lambda: llm.chat("Report.")).message
    assert not server.requests


def test_threads_keep_to_the_concurrency(server, tmp_path):
    pair, inside, peaks = threading.Barrier(2, timeout=10), [], []

    def meet(body):
        inside.append(1)
        pair.wait()
        peaks.append(len(inside))
        inside.pop()
        return body["messages"][0]["content"]

    server.play(meet)
    run = model_run(tmp_path, server.settings(concurrency=2))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: run.llm.chat(n).text, "abcdefgh")) == list("abcdefgh")
    assert max(peaks) == 2


def test_a_rate_limit_holds_back_the_other_threads(server, tmp_path):
    server.play(error(429), "OK")
    run = model_run(tmp_path, server.settings())
    with ThreadPoolExecutor(1) as pool:
        others, seen = [], []

        def while_waiting(seconds):
            others.append(pool.submit(run.llm.chat, "Second."))
            with pytest.raises(TimeoutError):
                others[0].result(timeout=0.2)
            seen.extend(server.prompts)

        run.sleep = while_waiting
        run.llm.chat("First.")
        assert (seen, others[0].result().text) == (["First."], "OK")


def test_it_works_inside_a_running_event_loop(server, tmp_path):
    async def job():
        return model_run(tmp_path, server.settings()).llm.chat("Report.").text

    assert asyncio.run(job()) == "OK"


@pytest.mark.parametrize("step", [completion("", "length"), completion("")])
def test_a_probe_accepts_that_one_token_is_too_few(server, tmp_path, step):
    server.play(step)
    assert model_run(tmp_path, server.settings()).llm.probe() > 0
    assert [request["max_tokens"] for request in server.requests] == [1]


def test_a_probe_whose_limit_is_refused_goes_again_without_it(server, tmp_path):
    too_few = error(400, "max_tokens must be at least 16")
    llm = model_run(tmp_path, server.settings()).llm
    server.play(too_few, "OK")
    assert llm.probe() > 0 and "max_tokens" not in server.requests[1]
    server.play(too_few, error(400, "Unknown parameter: 'sede'"))
    assert "sede" in failure(llm.probe).message


def test_a_probe_tries_the_configured_limit_too(server, tmp_path):
    server.play(lambda body: error(400, "max_tokens is too large: 99999") if body["max_tokens"] > 1 else "OK")
    llm = model_run(tmp_path, server.settings(options={"max_tokens": 99_999})).llm
    assert "too large" in failure(llm.probe).message


JUDGED = {"validate": Validate(judge=Gate(criteria="Good?"))}


@pytest.mark.parametrize("job", [JUDGED, {"system": "Be kind."}, {"output": "out.json"}])
def test_a_probe_finds_a_model_that_refuses_the_jobs_system_message(server, tmp_path, job):
    refusal = error(400, "Developer instruction is not enabled for this model")
    server.play(lambda body: refusal if body["messages"][0]["role"] == "system" else "OK")
    assert model_run(tmp_path, server.settings()).llm.probe() > 0
    assert "Developer instruction" in failure(model_run(tmp_path, server.settings(), **job).llm.probe).message


def test_a_judges_model_and_its_fallback_are_probed_with_a_schema_and_a_temperature(server, tmp_path):
    models = {
        "default": server.settings(fallback="spare"),
        "spare": server.settings(),
        "other": server.settings(),
    }
    llm = model_run(tmp_path, models, **JUDGED).llm
    for name in models:
        llm.using(name).probe()
    assert [body.keys() >= {"response_format", "temperature"} for body in server.requests] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(("status", "reason"), [(401, "auth"), (429, "rate_limit")])
def test_a_probe_neither_retries_nor_falls_back(server, tmp_path, status, reason):
    server.play(error(status), "OK")
    llm = model_run(tmp_path, {"default": server.settings(fallback="spare"), "spare": server.settings()}).llm
    assert failure(llm.probe).reason == reason
    assert len(server.requests) == 1
    assert llm.chat("Report.").text == "OK"
