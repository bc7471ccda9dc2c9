import json

import pytest

from lastgood import Failure
from lastgood.config.llm import Model
from tests.support.model_run import model_run
from tests.support.model_server import Response, drip, event, stream

SSE = "text/event-stream"
DONE = "data: [DONE]\n\n"


def ask(folder, settings, **options):
    """The reply to one try, or its verdict."""
    try:
        return model_run(folder, settings, retries=0).llm.chat("Report.", **options)
    except Failure as failure:
        return failure.verdict


@pytest.mark.parametrize(
    "step", [drip(), drip(": ping\n\n", content_type=SSE), drip(event(content="a"), "", SSE)]
)
def test_a_reply_that_drips_is_cut_off_at_the_deadline(server, tmp_path, step):
    server.play(step)
    verdict = ask(tmp_path, server.settings(timeout=0.2, stream=True))
    assert (verdict.reason, verdict.rule) == ("timeout", "deadline")


@pytest.mark.parametrize("filler", [": ping\n\n", event(content="")])
def test_keep_alives_do_not_hide_a_stall(server, tmp_path, filler):
    server.play(drip(filler, event(content="Latency"), SSE))
    assert ask(tmp_path, server.settings(stall_timeout=0.1, stream=True)).rule == "stall_timeout"


def test_silence_before_the_first_token_is_no_stall(server, tmp_path):
    server.play(stream(event(role="assistant"), event("stop", content="Done.") + DONE, gap=0.2))
    assert ask(tmp_path, server.settings(stall_timeout=0.1, stream=True)).text == "Done."


@pytest.mark.parametrize(
    "step",
    [
        stream(event(content="Fine."), event("stop"), cut=True),
        stream("event: ping\ndata: 1\n\n", event("stop", content="Fine.").replace("\n", "\r\n")),
        Response(chunks=[event("stop", content="Fine."), DONE]),
    ],
)
def test_a_whole_reply_in_an_odd_stream_is_accepted(server, tmp_path, step):
    server.play(step)
    assert ask(tmp_path, server.settings(stream=True)).text == "Fine."


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (event("stop", refusal="No."), "content_filter"),
        ('data: {"object": "error", "message": "Engine died", "code": 500}\n\n', "server"),
        ("event: error\ndata: Overloaded\n\n", "overloaded"),
        ('data: {"choices": ["x"]}\n\n', "malformed_reply"),
        ('data: {"choices": [{"delta": {"content": 7}}]}\n\n', "malformed_reply"),
    ],
)
def test_text_before_a_bad_ending_is_never_used(server, tmp_path, ending, reason):
    server.play(stream(event(content="Latency"), ending, DONE))
    assert ask(tmp_path, server.settings(stream=True)).reason == reason


def test_a_character_split_across_events_is_joined(server, tmp_path):
    server.play(stream(event(content="\ud83d"), event("stop", content="\ude00")))
    assert ask(tmp_path, server.settings(stream=True)).text == "\N{GRINNING FACE}"


def test_calls_that_share_an_index_stay_apart(server, tmp_path):
    calls = [
        {"index": 0, "id": n, "function": {"name": "f", "arguments": json.dumps({"n": n})}} for n in "ab"
    ]
    server.play(stream(*(event(tool_calls=[call]) for call in calls), event("stop")))
    reply = ask(tmp_path, server.settings(stream=True))
    assert [call.arguments for call in reply.tool_calls] == [{"n": "a"}, {"n": "b"}]


def test_an_endless_body_is_refused(server, tmp_path):
    server.play(drip(" " * 1_000_000, gap=0))
    assert "over the limit of 32 MB" in ask(tmp_path, server.settings()).message


def test_an_azure_address_can_be_pasted_whole(server, tmp_path):
    path = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert ask(tmp_path, server.settings(base_url=server.base_url.removesuffix("/v1") + path)).text == "OK"
    assert (server.paths, server.headers[0]["api-key"]) == ([path], "test-key-123456")


def test_openais_own_variables_reach_no_other_server(server, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private")
    assert ask(tmp_path, server.settings(api_key="", headers={"X-Team": "data"})).text == "OK"
    assert "private" not in str(server.headers)
    assert (server.headers[0]["x-team"], server.headers[0].get("authorization")) == ("data", None)


def test_the_sdks_own_request_options_keep_their_meaning(server, tmp_path):
    options = {"extra_headers": {"X-Key": "k"}, "extra_query": {"v": "1"}, "extra_body": {"top_k": 5}}
    assert ask(tmp_path, server.settings(), timeout=30, **options).text == "OK"
    assert server.requests[0].keys() == {"model", "stream", "messages", "top_k"}
    assert (server.headers[0]["x-key"], server.paths[0][-4:]) == ("k", "?v=1")


def test_a_redirect_is_named_and_not_followed(server, tmp_path):
    server.play(Response(308, {"location": f"{server.base_url}/moved"}))
    assert "redirects to" in ask(tmp_path, server.settings()).message
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"base_url": "localhost:8000"},
        {"base_url": "http://127.0.0.1:port/v1"},
        {"base_url": "http://"},
        {"api_key": "sk-1\n2"},
        {"timeout": 0},
        {"options": {"stream": True}},
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        Model("m", **keys)
