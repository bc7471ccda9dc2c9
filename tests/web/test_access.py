import re

import pytest

from lastgood.errors import UsageError
from lastgood.web.address import Address, renew_token

JOB = '[jobs.payroll]\ncommand = "echo hi > $LASTGOOD_OUTPUT"\noutput = "out.txt"\n'


@pytest.fixture
def page(site, visit):
    site.configure(JOB)
    return visit()


def addresses(app, method):
    """One for each route, so that a new route is covered by these tests too."""
    for rule in app.url_map.iter_rules():
        if method in rule.methods and rule.endpoint not in ("static", "monitoring.health"):
            yield re.sub(r"<any.*?>", "raw", re.sub(r"<(int:\w+|night)>", "1", rule.rule)).replace(
                "<job>", "payroll"
            )


def test_with_no_token_nothing_is_shown_or_done(site, page):
    site.run("payroll")
    stranger = page.app.test_client()
    for method in ("GET", "POST"):
        for url in [*addresses(page.app, method), "/no/such/page"]:
            response = stranger.open(url, method=method, data={"csrf": page.csrf})
            assert response.status_code == 401, url
            assert "out.txt" not in response.text and page.token not in response.text
    assert len(site.runs()) == 1


@pytest.mark.parametrize("wrong", ["", "0" * 40, "żółw"])
def test_a_wrong_token_is_refused(page, wrong):
    stranger = page.app.test_client()
    assert "not this page" in stranger.get("/", query_string={"token": wrong}).text
    assert stranger.get("/", headers={"Authorization": f"Bearer {wrong}"}).status_code == 401
    assert stranger.get("/").status_code == 401


def test_the_link_signs_in_and_leaves_the_address_bar(page):
    response = page.app.test_client().get(f"/jobs/payroll/runs?token={page.token}&eventful=1")
    assert response.location == "/jobs/payroll/runs?eventful=1"
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and page.token not in cookie


def test_signing_in_never_leads_to_another_site(page):
    for path in ("//example.invalid", "/\\example.invalid"):
        response = page.client.get(
            "/", query_string={"token": page.token}, environ_overrides={"PATH_INFO": path}
        )
        assert response.location == "/example.invalid"


def test_the_form_takes_a_pasted_link(page):
    client = page.app.test_client()
    link = f" http://127.0.0.1:8470/?token={page.token}\n"
    assert client.post("/jobs/payroll", data={"token": link}).location == "/jobs/payroll"
    assert client.get("/jobs/payroll").status_code == 200


def test_a_new_token_signs_everyone_out(site, page):
    renew_token(site.project.config.state)
    assert page.client.get("/").status_code == 401
    assert page.client.get(f"/?token={page.token}").status_code == 401


def test_the_token_is_for_its_owner_only(site, page):
    assert (site / ".lastgood/web-token").stat().st_mode & 0o077 == 0


def test_an_emptied_token_file_opens_nothing(site, page):
    site.write(".lastgood/web-token", "")
    response = page.app.test_client().get("/?token=")
    assert response.status_code >= 400 and str(site.root) not in response.text


def test_a_bearer_reads_but_does_not_act(site, page):
    client, headers = page.app.test_client(), {"Authorization": f"Bearer {page.token}"}
    assert client.get("/metrics", headers=headers).status_code == 200
    assert client.get("/jobs/payroll", headers=headers).status_code == 200
    assert client.post("/jobs/payroll/run", headers=headers).status_code == 401
    assert not site.runs()


@pytest.mark.parametrize(
    ("headers", "knows_secret"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, True),
        ({"Sec-Fetch-Site": "same-site"}, True),
        ({"Origin": "http://localhost:9999"}, True),
        ({"Origin": "null"}, True),
        ({"Sec-Fetch-Site": "same-origin"}, False),
        ({}, False),
    ],
)
def test_a_cross_site_post_does_nothing(site, page, headers, knows_secret):
    form = {"csrf": page.csrf if knows_secret else "guess"}
    for url in addresses(page.app, "POST"):
        assert page.client.post(url, data=form, headers=headers).status_code == 403, url
    assert not site.runs()


def test_a_get_is_never_an_action(site, page):
    for url in set(addresses(page.app, "POST")) - set(addresses(page.app, "GET")):
        assert page.client.get(f"{url}?csrf={page.csrf}").status_code == 405


@pytest.mark.parametrize("host", ["rebound.invalid", "localhost.rebound.invalid:8470", "127.0.0.1.invalid"])
def test_another_host_name_is_refused(page, host):
    for url in (f"/?token={page.token}", "/healthz", "/static/page.js"):
        response = page.app.test_client().get(url, headers={"Host": host})
        assert response.status_code == 400 and "Set-Cookie" not in response.headers


@pytest.mark.parametrize("host", ["127.0.0.1:8470", "localhost:9000"])
def test_loopback_names_are_accepted_on_any_port_as_a_tunnel_gives(page, host):
    assert page.client.get("/healthz", headers={"Host": host}).status_code == 200


def test_behind_a_proxy_its_name_is_accepted_and_the_cookie_is_secure(site, visit):
    site.configure(JOB)
    page = visit(url="https://jobs.example.org")
    response = page.app.test_client().get(f"/?token={page.token}", headers={"Host": "jobs.example.org"})
    assert response.status_code == 303 and "Secure" in response.headers["Set-Cookie"]


@pytest.mark.parametrize(
    "url", ["jobs.example.org", "https://a.example/jobs", "ftp://a.example", "http://a:x"]
)
def test_a_bad_url_is_explained(url):
    with pytest.raises(UsageError, match="is not an address"):
        Address(8470, url)


def test_an_action_returns_only_to_this_site(page):
    headers = {"Referer": "http://localhost//elsewhere.invalid/x"}
    response = page.client.post("/jobs/payroll/pause", data={"csrf": page.csrf}, headers=headers)
    assert response.location == "/elsewhere.invalid/x"


def test_pages_load_nothing_from_elsewhere_and_cannot_be_framed(page):
    response = page.get("/")
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert not re.search(r'(src|href)="(\w+:)?//', response.text)
