import json
import os
import shutil
import threading
from contextlib import ExitStack

import pytest
from jinja2 import FileSystemBytecodeCache
from werkzeug.serving import make_server

from lastgood.storage.lease import Lease
from tests.support.screen import WIDTHS, Screen
from tests.support.site import until
from tests.support.visitor import Visitor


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


@pytest.fixture(scope="module")
def server():
    """One port for a module's tests. Each sets `server.app`."""
    made = make_server("127.0.0.1", 0, None, threaded=True)
    thread = threading.Thread(target=made.serve_forever, args=[0.05])
    thread.start()
    yield made
    made.shutdown()
    thread.join()


@pytest.fixture(scope="module", params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def window(browser, request):
    context = browser.new_context(viewport=WIDTHS[request.param])
    context.set_default_timeout(60_000)
    yield context
    context.close()


@pytest.fixture
def screen(server, window, visit, request):
    """The site's page in a browser, once at each width. This process serves it, on the site's clock."""
    made = Screen(server, window, visit, request.node.name)
    yield made
    made.close()
