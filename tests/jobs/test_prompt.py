import pytest

from lastgood import Failure
from lastgood.config.settings import Validate
from lastgood.jobs.prompt import produce
from tests.support.model_run import model_run
from tests.support.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


def test_the_template_gets_the_runs_values_and_data_stays_text(server, tmp_path):
    prompt = "{{ date }} {{ params.topic }} [{{ previous }}] {{ inputs.export }}"
    run = model_run(tmp_path, server.settings(), prompt=prompt, system="You are {{ job }}.")
    (tmp_path / "export.txt").write_bytes("\ufeff{{ 7 * 7 }} <b>".encode())
    run.params, run.inputs = {"topic": "joins"}, {"export": tmp_path / "export.txt", "unread": tmp_path}
    produce(run)
    assert server.prompts == ["You are job.\n2027-03-02 joins [] {{ 7 * 7 }} <b>"]
    assert run.output.read_text() == "OK"


@pytest.mark.parametrize(
    ("prompt", "advice"),
    [
        ("{{ previos }}", "Did you mean 'previous'"),
        ("a\n{% if %}", "prompt, line 2"),
        ("{{ params.topic }}", "topic"),
        ("{{ date.__class__.mro() }}", "unsafe"),
        ("{{ previous }}", "empty"),
    ],
)
def test_a_broken_template_is_fatal_before_any_request(server, tmp_path, prompt, advice):
    with pytest.raises(Failure, match=advice) as caught:
        produce(model_run(tmp_path, server.settings(), prompt=prompt))
    assert (caught.value.verdict.kind, server.requests) == ("fatal", [])


def test_json_loses_its_fence_and_the_next_try_hears_the_complaint(server, tmp_path):
    server.play('```json\n{"a": 1}\n```')
    run = model_run(
        tmp_path, server.settings(), output="out.json", validate=Validate(schema={"required": ["a"]})
    )
    run.complaint = "'a' is a required property"
    produce(run)
    assert run.output.read_text() == '{"a": 1}'
    assert run.complaint in server.prompts[0]
    assert '{"required": ["a"]}' in server.prompts[0]


@pytest.mark.parametrize("reply", ["```json [1] ```", "```json\n[1]```", "```[1]```\n"])
def test_a_fence_need_not_have_lines_of_its_own(server, tmp_path, reply):
    server.play(reply)
    run = model_run(tmp_path, server.settings(), output="out.json")
    produce(run)
    assert run.output.read_text() == "[1]"


def test_markdown_keeps_its_fences(server, tmp_path):
    server.play("Try:\n```sql\nSELECT 1\n```")
    run = model_run(tmp_path, server.settings())
    produce(run)
    assert run.output.read_text() == "Try:\n```sql\nSELECT 1\n```"


def appended(server, folder, reply):
    server.play(reply)
    run = model_run(folder, server.settings(), append=True)
    run.previous = folder / "previous.md"
    run.previous.write_bytes(b"- one\r\n- two\r\n")
    produce(run)
    return run.output.read_text()


@pytest.mark.parametrize("reply", ["- three", "- one\n- two\n- three\n"])
def test_append_writes_only_what_is_new(server, tmp_path, reply):
    assert appended(server, tmp_path, reply) == "- three\n"


def test_a_reply_that_only_repeats_the_file_is_tried_again(server, tmp_path):
    with pytest.raises(Failure, match="nothing new") as caught:
        appended(server, tmp_path, "- one\n- two")
    assert caught.value.verdict.kind == "transient"


def test_a_run_shows_its_usage_over_all_attempts(site, server):
    server.play("not JSON", "nor this", "[1]")
    job = '[jobs.list]\nprompt = "List."\noutput = "out.json"\nretry_delay = 0\n'
    site.configure(f"{server.toml()}price = {{ input = 1000, output = 0 }}\n{job}")
    (run,) = site.json("run", "list")
    assert (run["attempts"], run["usage"]["requests"], run["usage"]["cost"]) == (3, 3, 0.3)
