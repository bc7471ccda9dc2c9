"""Against a small real model behind llama.cpp's server: make test-model."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel

from lastgood import Failure
from tests.support.local_model import LocalModel
from tests.support.model_run import model_run
from tests.support.site import until

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def model():
    with LocalModel("135M") as running:
        yield running


class Mood(BaseModel):
    mood: Literal["happy", "sad"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_typed_reply_with_the_servers_own_usage(model, tmp_path, stream):
    llm = model_run(tmp_path, model.settings(stream=stream)).llm
    reply = llm.chat("I love this. What is my mood?", schema=Mood, temperature=0, max_tokens=60)
    assert isinstance(reply.parsed, Mood)
    assert reply.usage.prompt_tokens > reply.usage.completion_tokens > 0
    assert llm.probe() > 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("prompt", "limit"), [("Tell a long story.", 3), ("word " * 6000, 50)], ids=["out", "in"]
)
def test_a_cut_reply_and_an_oversized_prompt_are_fatal(model, tmp_path, stream, prompt, limit):
    run = model_run(tmp_path, model.settings(stream=stream))
    with pytest.raises(Failure) as caught:
        run.llm.chat(prompt, max_tokens=limit, temperature=0)
    assert (caught.value.verdict.reason, run.slept) == ("context_length", [])


def tokens_written(model):
    (slot,) = json.loads(model.get("/slots"))
    return slot["next_token"][0]["n_decoded"] if slot["is_processing"] else 0


@pytest.mark.parametrize("stream", ["false", "true"])
def test_a_prompt_job_outlives_its_server_being_killed_in_mid_reply(model, site, stream):
    # The grammar makes the reply long enough to interrupt, and shows whether it is whole.
    options = """{ temperature = 0, grammar = 'root ::= "BEGIN" (" " [a-z]{3,6}){60} " END"' }"""
    site.configure(
        f"{model.toml()}stream = {stream}\noptions = {options}\n"
        '[jobs.story]\nprompt = "Tell a story."\noutput = "story.md"\nretries = 30\nretry_delay = 1\n'
    )
    site.write("story.md", "Yesterday's story. " * 10)
    run = site.start("run", "story")
    until(lambda: tokens_written(model) > 3)
    model.kill()
    assert site.read("story.md").startswith("Yesterday")
    model.start()
    assert run.wait(120) == 0, run.log.read_text()

    words = site.read("story.md").split()
    assert (words[0], len(words), words[-1]) == ("BEGIN", 62, "END")
    retries = [event for event in site.json("logs", "story") if event["event"] == "request_retry"]
    assert retries[0]["reason"] == "network"
    assert site.json("runs", "story")[0]["attempts"] == 1
