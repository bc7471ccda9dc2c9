import os
import socket
import subprocess

import httpx
import psutil
import pytest

from tests.support.site import LASTGOOD, until

JOB = '[jobs.first]\ncommand = "true"\n'


def text_of(client, url):
    try:
        return client.get(url).text
    except httpx.TransportError:
        return ""


def test_serve_web_keeps_a_sign_in_across_a_reload_and_stops_with_the_daemon(site, launch):
    site.configure(JOB)
    link = launch("serve", "--web")
    origin = link.partition("/?")[0]
    assert origin.startswith("http://127.0.0.1:")
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
        until(lambda: "Daemon running" in text_of(client, link))
        daemon = psutil.Process(site.project.daemons()[0]["pid"])
        assert daemon.num_threads() == 1
        (page,) = [child for child in daemon.children() if child.net_connections("tcp")]
        site.configure(JOB + '[jobs.second]\ncommand = "true"')
        until(lambda: site.project.daemons()[0]["digest"] == site.project.config.digest)
        until(lambda: all(word in text_of(client, origin) for word in ("second", "Daemon running")))
        assert page.is_running()  # the same process, so no connection was dropped
        assert link in site.cli("web", "--link").stdout
        daemon.terminate()
        until(lambda: not text_of(client, origin))


@pytest.mark.parametrize("command", [["web"], ["serve", "--web"]])
def test_a_port_that_is_taken_is_explained(site, command):
    site.configure(JOB)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = site.cli(*command, "--port", taken.getsockname()[1], status=1).stderr
    assert "already in use" in said and "--port" in said


def test_the_link_stays_until_a_new_token_is_asked_for(site):
    site.configure(JOB)
    first = site.json("web", "--link")
    assert first == site.json("web", "--link") != site.json("web", "--new-token")


def test_the_page_keeps_its_ledger_when_state_dir_is_edited(site, visit):
    site.configure(JOB).run("first")
    page = visit()
    site.write("lastgood.toml", 'state_dir = "elsewhere"\n' + site.read("lastgood.toml"))
    assert "needs a restart" in page.read("/") and "first" in page.read("/runs/1")
    assert not (site / "elsewhere").exists()


@pytest.mark.parametrize("command", [["web"], ["serve", "--web"]])
def test_a_services_log_gets_no_token_but_the_way_to_it(site, command):
    process = site.configure(JOB).start(*command, "--port", "0")
    until(lambda: "lastgood web --link" in process.log.read_text())
    token = site.read(".lastgood/web-token").strip()
    assert token not in process.log.read_text()
    assert token in site.cli("web", "--link").stdout


def test_a_terminal_gets_the_link(site):
    site.configure(JOB)
    screen, terminal = os.openpty()
    with os.fdopen(screen) as shown, os.fdopen(terminal, "w") as output:
        command = [LASTGOOD, "web", "--port", "0"]
        with subprocess.Popen(command, cwd=site.root, env=site.env, stdout=output) as process:
            line = shown.readline()
            process.terminate()
    assert site.read(".lastgood/web-token").strip() in line
