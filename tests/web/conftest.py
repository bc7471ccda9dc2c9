import json
import os
import re
import shutil
from contextlib import ExitStack
from html import unescape

import pytest
from jinja2 import FileSystemBytecodeCache

from lastgood.storage.lease import Lease
from lastgood.web.address import Address, token
from lastgood.web.app import create_app
from lastgood.web.source import Source
from tests.support.site import until


class Visitor:
    """The page of a site, in this process and on the site's clock."""

    def __init__(self, site, compiled, url=None):
        self.app = create_app(Source(site.project), Address(8470, url))
        self.app.jinja_env.bytecode_cache = compiled
        self.token = token(site.project.config.state)
        self.client = self.app.test_client()
        self.client.get(f"/?token={self.token}")
        with self.client.session_transaction() as session:
            self.csrf = session["csrf"]

    def get(self, url, status=200):
        response = self.client.get(url, follow_redirects=True)
        assert response.status_code == status, response.text
        return response

    def read(self, url, status=200):
        return words(self.get(url, status).text)

    def post(self, url, **form):
        """Press a button, and read the page that it leads to."""
        response = self.client.post(url, data={"csrf": self.csrf, **form}, follow_redirects=True)
        assert response.status_code == 200, response.text
        return words(response.text)


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", re.sub(r"</(dt|dd|t[dh]|b)>", " ", html))).split())


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Compiling the templates anew for each test would take longer than the tests."""
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def visit(site, compiled):
    """A daemon counts as present, so that a button starts no process: `site.work()` does its part."""
    with ExitStack() as stack:

        def visit(daemon=True, **options):
            if daemon:
                stack.enter_context(Lease(site.project.presence, digest=site.project.config.digest))
            return Visitor(site, compiled, **options)

        yield visit


@pytest.fixture
def launch(site):
    """Start `web` or `serve --web` on a free port, and return the link that it prints."""

    def launch(*command):
        process = site.start(*(command or ["web"]), "--port", "0", "--json")
        until(lambda: '"url"' in process.log.read_text() or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        return json.loads(process.log.read_text().splitlines()[0])["url"]

    return launch


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        started = playwright.chromium.launch(executable_path=program, args=[only_loopback])
        yield started
        started.close()


@pytest.fixture
def tab(browser):
    """A browser's page that agrees to every confirmation, and fails its test on a script error."""
    context, errors = browser.new_context(), []
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert not errors
