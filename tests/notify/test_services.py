"""Where services differ: Apprise's own plugins, against a loopback server with each service's rules."""

import json

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from lastgood.notify import heartbeat
from lastgood.notify.message import Attachment, Message, Unsent
from lastgood.notify.preflight import preflight
from lastgood.notify.services import Service

SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
DISCORD = f"discord://{'1' * 18}/{'t' * 64}"
JOB = """
[jobs.sales]
command = 'echo "north,7" > "$LASTGOOD_OUTPUT"'
output = "sales.txt"
"""


@pytest.fixture(autouse=True)
def on_loopback(web, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{web.host}")
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{web.host}")
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)


def ntfy(web):
    return f"ntfy://{web.host}/night?mode=private&image=no"


def uploads_get(web, status, answer=b""):
    web.status = lambda path, body: status if isinstance(body, bytes) else 200
    web.answer = lambda given: b"" if given == 200 else answer


def report(folder, size):
    (path := folder / "sales.csv").write_bytes(b"x" * size)
    return Message("Sales", "All is well.", file=Attachment(path, path.name, size))


def test_a_slack_webhook_says_that_the_file_is_left_out_and_so_do_check_and_the_log(site, web, send):
    web.answer = lambda status: b"ok"
    site.configure(JOB + f'deliver = {{ to = "{SLACK}" }}').run("sales")
    send()
    ((_, body),) = web.taken
    assert "sales.txt is not attached: this Slack address takes no files." in body["attachments"][0]["text"]
    assert "file_left_out" in [event["event"] for event in site.events]
    warning = "this Slack address takes no files, so it gets the text alone"
    assert ("warning", "jobs.sales.deliver.to[0]", warning) in preflight(site.project)


def test_what_a_service_takes_is_known_without_sending():
    assert Service("slack://xoxb-1234-1234-abc124/#night").takes_files
    assert Service(f"pover://{'u' * 30}@{'a' * 30}").takes_only_pictures


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [(400, 40014, "invalid request: attachments not allowed"), (413, 41301, "attachment too large")],
)
def test_ntfy_that_refuses_the_file_gets_the_text(web, tmp_path, status, code, words):
    uploads_get(web, status, json.dumps({"code": code, "http": status, "error": words}).encode())
    Service(ntfy(web)).send(report(tmp_path, 100), set())
    assert web.texts() == ["All is well.\n\nsales.csv (100 B) is not attached: ntfy refused it."]


@pytest.mark.parametrize("letter", ["a", "я", "語"])
def test_a_long_text_stays_a_message_on_ntfy(web, letter):
    Service(ntfy(web)).send(Message("Sales", f"Start {letter * 7000} end"), set())
    (text,) = web.texts()
    assert len(text.encode()) < 4096 and text.startswith("Start") and text.endswith("end")


@pytest.mark.parametrize(("size", "attached"), [(10 * 2**20 - 1000, True), (11 * 2**20, False)])
def test_discord_gets_the_text_once_and_then_the_file_or_why_not(web, tmp_path, size, attached):
    web.status = lambda path, body: 413 if len(body) > 10 * 2**20 else 200
    Service(DISCORD).send(report(tmp_path, size), set())
    text, second = (body for _, body in web.taken)
    assert "All is well." in text["content"]
    assert len(second) > size if attached else "is not attached: Discord refused it." in second["content"]


@pytest.mark.parametrize(("failures", "attached"), [(2, True), (3, False)])
def test_a_file_that_fails_with_no_reason_is_left_out_only_at_the_third_try(
    site, web, send, failures, attached
):
    site.configure(JOB + f'deliver = {{ to = "{ntfy(web)}" }}').run("sales")
    for number in range(4):
        uploads_get(web, 502 if number < failures else 200)
        send()
        site.skip(minutes=1)
    ((_, body),) = web.taken
    assert body == b"north,7\n" if attached else "is not attached" in body["message"]


def test_uptime_kuma_gets_no_start_and_a_failure_as_status_down(web):
    for kind in ("started", "failed", "succeeded"):
        heartbeat.ping(f"http://{web.host}/api/push/Ab1?status=up&msg=OK&ping=", kind)
    assert web.pings() == ["/api/push/Ab1?status=down&msg=failed", "/api/push/Ab1?status=up&msg=OK&ping="]


def test_a_ping_that_healthchecks_ignores_is_not_sent(web):
    web.answer = lambda status: b"OK (not found)"
    with pytest.raises(Unsent, match="ignored the ping"):
        heartbeat.ping(f"http://{web.host}/0000", "succeeded")
