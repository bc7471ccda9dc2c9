"""The installed command and the daemon, as processes."""

import subprocess
import sys
import threading

import pytest
from sqlalchemy import select

from lastgood import operations
from lastgood.storage.ledger.schema import notices
from tests.support.bot_api import CHAT, TOKEN, USER, Refusal
from tests.support.site import until

WIPE = '[jobs.wipe]\ncommand = "echo x >> wiped"\n'


def emptied(site):
    return until(lambda: not site.project.ledger.rows(select(notices)))


def test_a_foreground_run_pings_at_its_start_and_sends_with_no_daemon(site, web):
    site.configure(
        web.toml() + '[jobs.a]\ncommand = "until [ -e go ]; do sleep 0.05; done; exit 64"\n'
        f'heartbeat = "http://{web.host}/beat"'
    )
    running = site.start("run", "a")
    until(lambda: web.pings() == ["/beat/start"])
    site.write("go", "")
    assert running.wait(60) == 1
    emptied(site)
    assert web.pings() == ["/beat/start", "/beat/fail"] and web.titles() == ["a failed"]


def test_a_channel_that_hangs_neither_fails_nor_holds_the_command(site, web):
    site.configure(WIPE + f'heartbeat = "http://{web.host}/beat"')
    web.open.clear()
    assert "still sending, in the background" in site.cli("run", "wipe").stderr
    assert site.read("wiped") == "x\n" and not web.taken
    web.open.set()
    emptied(site)
    assert web.pings() == ["/beat/start", "/beat"]


@pytest.mark.slow
def test_the_next_command_sends_what_the_last_could_not(site, web):
    site.configure(WIPE + f'heartbeat = "http://{web.host}/beat"')
    web.status = lambda path, body: 503
    assert "not sent yet (the monitor answered HTTP 503)" in site.cli("run", "wipe").stderr
    web.status = lambda path, body: 200
    site.cli("run", "--due")
    emptied(site)
    assert web.pings() == ["/beat/start", "/beat"]


@pytest.mark.slow
def test_propose_and_reject_send_and_close_the_card_through_a_rate_limit(site, api):
    api.faults["sendMessage"] = [Refusal(429, "Too Many Requests", retry_after=1)]
    site.configure(api.toml() + WIPE).cli("propose", "wipe", "--why", "the disk is full")
    emptied(site)
    site.cli("reject", 1)
    emptied(site)
    assert "Rejected by" in api.messages[0].text and len(api.messages) == 1


def test_a_run_with_no_channel_loads_none_of_this(site):
    site.configure(WIPE)
    command = [sys.executable, "-X", "importtime", "-m", "lastgood", "run", "wipe"]
    done = subprocess.run(command, cwd=site.root, env=site.env, capture_output=True, text=True, check=True)
    assert "lastgood.runner.outbox" in done.stderr and "lastgood.notify" not in done.stderr


@pytest.mark.slow
def test_the_telegram_command_prints_the_ids_and_confirms_no_update(site, api):
    api.say("/start")
    shown = site.configure(api.toml(chat=None, users=())).cli("telegram").stdout
    assert f"chat_id = {CHAT}\nallowed_users = [{USER}]" in shown and len(api.pending) == 1


def test_a_daemon_killed_between_a_tap_and_its_action_acts_once_after_a_restart(site, api):
    site.configure(api.toml() + WIPE)
    operations.propose(site.project, "wipe", "the disk is full", {}, "an agent")
    first = site.serve()
    card = until(lambda: api.find("Run wipe"))
    emptied(site)
    until(lambda: "getUpdates" in api.calls)
    with site.project.ledger.write():  # it hears the tap, but cannot store the decision
        tap = api.tap(card, "Approve")
        until(lambda: tap["update_id"] in api.handed)
        first.kill()
        first.wait()
    second = site.serve()
    until(lambda: site.runs()[0].status == "succeeded" and "Approved by Ada" in card.text)
    assert site.read("wiped") == "x\n"
    assert TOKEN.partition(":")[2] not in first.log.read_text() + second.log.read_text()


@pytest.mark.slow
def test_a_sender_killed_in_mid_send_loses_nothing(site, api):
    arrived, release = threading.Event(), threading.Event()

    def hang():
        arrived.set()
        release.wait()
        raise Refusal(500, "Internal Server Error")

    api.faults["sendMessage"] = [hang]
    site.configure(api.toml() + WIPE)
    operations.propose(site.project, "wipe", "the disk is full", {}, "an agent")
    daemon = site.serve()
    assert arrived.wait(60)
    daemon.kill()
    release.set()
    site.serve()
    until(lambda: api.find("Run wipe"))


@pytest.mark.slow
def test_of_two_daemons_one_polls_and_the_other_takes_over(site, api, database):
    api.faults["getUpdates"] = [Refusal(409, "Conflict"), Refusal(429, "Too Many Requests", retry_after=1)]
    site.configure(api.toml() + WIPE)
    first = site.serve()
    until(lambda: "telegram_polling" in first.log.read_text())
    second = site.serve()
    api.say("/status")
    until(lambda: api.messages and "preflight_passed" in second.log.read_text())
    assert not api.conflicts and "telegram_polling" not in second.log.read_text()
    assert "HTTP 409" in first.log.read_text()
    assert site.json("telegram")[0]["user_id"] == USER and not api.conflicts
    first.kill()
    until(lambda: "telegram_polling" in second.log.read_text())
    api.tap(api.messages[0], "Run wipe")
    until(lambda: api.find("wipe succeeded"))
    assert site.read("wiped") == "x\n"


@pytest.mark.slow
def test_the_daemon_tells_of_a_failed_preflight_a_broken_edit_their_end_and_the_digest(site, web):
    site.configure(web.toml() + '[jobs.a]\ncommand = "no-such-program now"').serve()
    until(lambda: web.titles() == ["The preflight failed"])
    site.write("lastgood.toml", "[jobs")
    until(lambda: web.titles()[1:] == ["The configuration is broken"])
    site.configure(web.toml() + 'digest = "* * * * *"\n' + WIPE)
    until(lambda: {"lastgood has recovered", "Digest"} <= {*web.titles()})
