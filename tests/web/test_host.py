import socket

import httpx
import pytest

from lastgood.errors import UsageError
from lastgood.web.address import Address
from tests.support.site import until

JOB = '[jobs.first]\ncommand = "true"\n'


@pytest.mark.parametrize("command", [["web"], ["serve", "--web"]])
def test_the_page_listens_on_the_given_address_and_still_needs_the_token(site, command):
    process = site.configure(JOB).start(*command, "--host", "127.0.0.2", "--port", "0")
    until(lambda: "lastgood web --link" in process.log.read_text())
    (given,) = site.json("web", "--link")
    origin = f"http://127.0.0.2:{given['port']}"
    assert given["url"].startswith(f"{origin}/?token=")
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
        until(lambda: _listens("127.0.0.2", given["port"]))
        assert client.get(origin).status_code == 401
        assert "first" in client.get(given["url"]).text


def _listens(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@pytest.mark.parametrize(
    ("host", "origin", "exposed"),
    [
        ("0.0.0.0", "http://127.0.0.1:80", True),
        ("::", "http://127.0.0.1:80", True),
        ("::1", "http://[::1]:80", False),
        ("192.0.2.7", "http://192.0.2.7:80", True),
    ],
)
def test_the_link_names_an_address_that_a_browser_can_open(host, origin, exposed):
    address = Address(80, host=host)
    assert (address.origin, address.exposed) == (origin, exposed)


def test_a_name_is_no_address_to_listen_on():
    with pytest.raises(UsageError, match="--host web is not an IP address"):
        Address(80, host="web")


def test_any_ip_address_is_answered_and_another_name_only_with_the_token(site, visit):
    site.configure(JOB)
    page = visit()

    def status(url, host, token=None):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return page.app.test_client().get(url, headers={"Host": host, **bearer}).status_code

    assert status("/healthz", "192.0.2.7:8470") == status("/healthz", "[::1]:8470") == 200
    assert status("/metrics", "192.0.2.7:8470") == 401
    assert status("/metrics", "lastgood:8470") == status("/metrics", "lastgood:8470", "wrong") == 400
    assert status("/metrics", "lastgood:8470", page.token) == 200
