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


DOCUMENT = "# Joins\n\nA join pairs rows.\n\n```sql\nSELECT 1\n```\n\nThat is all there is to it.\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here is the lesson:\n\n```markdown\n{DOCUMENT}```\n\nLet me know if you want more!",
        f"Voici la leçon :\n````md\n{DOCUMENT}````",
        f"```\n{DOCUMENT}```",
        f"Certainly! Here is tonight's lesson.\n\n---\n\n{DOCUMENT}",
        f"They want a lesson.</think>{DOCUMENT}",
        f"I will not write `</think>` yet.\n</think>\n\n```markdown\n{DOCUMENT}```",
    ],
)
def test_only_the_document_is_written(server, tmp_path, reply):
    server.play(reply)
    run = model_run(tmp_path, server.settings())
    produce(run)
    assert run.output.read_text() == DOCUMENT


@pytest.mark.parametrize(
    "reply",
    [
        DOCUMENT,
        "Here is the query:\n```sql\nSELECT 1\n```",
        "```\nls -l\n```",
        f"# Markdown\n\nAn example:\n````markdown\n{DOCUMENT}````",
        "A heading takes a hash sign:\n```markdown\n# Title\n```",
        "```markdown\n# One\n```\nor\n```markdown\n# Two\n```",
        "Sure, the numbers are down.\n\nThey will recover.",
        "Its thoughts end with </think> and the answer follows.",
        "It writes `</think>` last.",
        "It writes:\n```\nhm\n</think>\n```\n",
        "It writes <think>hm</think>first.",
        '{"reasoning": "It holds a stray</think>tag."}',
    ],
)
def test_a_documents_own_fences_and_tags_stay(server, tmp_path, reply):
    server.play(reply)
    run = model_run(tmp_path, server.settings())
    produce(run)
    assert run.output.read_text() == reply


@pytest.mark.parametrize("output", ["out.txt", "out.py", "out.sql"])
def test_other_text_files_lose_their_fence_too(server, tmp_path, output):
    server.play("Here's the file:\n```text\nSELECT 1\n```\nEnjoy!")
    run = model_run(tmp_path, server.settings(), output=output)
    produce(run)
    assert run.output.read_text().strip() == "SELECT 1"


def test_thoughts_with_no_answer_are_asked_for_again(server, tmp_path):
    server.play("Let me see.\n</think>\n", "Done.")
    run = model_run(tmp_path, server.settings())
    produce(run)
    assert run.output.read_text() == "Done."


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
