"""In headless Chromium, against the installed command, with no daemon."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect

from lastgood.runner.queue import enqueue

NIGHT = """
[jobs.sales]
schedule = "0 2 * * *"
command = '''
test ! -e broken || { echo "orders: Connection refused" >&2; exit 7; }
echo $LASTGOOD_RUN_ID > $LASTGOOD_OUTPUT
'''
output = "sales.txt"
retries = 1

[jobs.stock]
command = 'cp source $LASTGOOD_OUTPUT'
output = "stock.txt"
"""


@pytest.fixture(autouse=True)
def real_clock(site):
    site.now = datetime.now(UTC) - timedelta(minutes=1)


def test_the_morning(site, launch, tab):
    site.write("source", "plenty\n")
    site.configure(NIGHT).run("stock")
    site.write("source", "none left\n")
    site.write("broken", "")
    site.configure(NIGHT + 'approval = "publish"').run("stock")
    site.run("sales")
    tab.goto(launch())
    assert "token" not in tab.url
    expect(tab.locator("h1")).to_have_text("2 jobs need attention")

    tab.get_by_role("link", name="See why").click()
    tab.get_by_role("link", name="Log of attempt 1").click()
    expect(tab.get_by_role("log").locator(".stderr p")).to_have_text("orders: Connection refused")
    (site / "broken").unlink()
    tab.get_by_role("button", name="Rerun").dblclick()
    expect(tab.locator("h1 .state")).to_have_text("fine")
    assert site.read("sales.txt") == "4\n" and len(site.runs("sales")) == 2

    tab.get_by_role("link", name="Decisions").click()
    expect(tab.locator(".diff .added")).to_have_text("+none left")
    tab.get_by_role("button", name="Approve").click()
    expect(tab.locator("h1 .state")).to_have_text("fine")
    assert site.read("stock.txt") == "none left\n"

    tab.get_by_role("link", name="stock", exact=True).click()
    tab.get_by_role("button", name="Restore").click()
    expect(tab.get_by_role("status")).to_contain_text("stock.txt now holds version 1")
    assert site.read("stock.txt") == "plenty\n"

    origin = tab.url.partition("/jobs")[0]
    tab.set_viewport_size({"width": 360, "height": 700})
    for url in ("/jobs/sales", "/runs/3", "/decisions", "/versions/2/diff", "/"):
        tab.goto(origin + url)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, url
    expect(tab.locator("h1")).to_have_text("1 job needs attention")  # a restore leaves it outdated

    jobs = tab.locator(".grid tbody th a")
    below = jobs.last.inner_text()
    jobs.first.focus()
    for key in ("Tab", "Tab", "ArrowDown", "Enter"):  # its latest run, its newest night, the job below
        tab.keyboard.press(key)
    expect(tab.locator("h1")).to_contain_text(below)


@pytest.mark.slow
def test_a_live_log_and_cancel(site, launch, tab):
    site.configure("""
        [jobs.slow]
        command = "echo first; until test -e go; do sleep 0.1; done; echo '<i>second</i>'; sleep 600"
        timeout = "2m"
    """)
    tab.goto(launch().replace("/?", "/jobs/slow?"))
    tab.get_by_role("button", name="Run now").click()
    expect(tab.get_by_role("log")).to_contain_text("first")
    expect(tab.locator("h1 .state")).to_have_text("running")
    site.write("go", "")
    expect(tab.get_by_role("log").locator(".stdout p")).to_have_text(["first", "<i>second</i>"])
    tab.get_by_role("button", name="Cancel the run").click()
    expect(tab.locator("h1 .state")).to_have_text("cancelled")


@contextmanager
def other_site(page=""):
    """Another port of this host, which SameSite does not keep out. Yields it, and what it is asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        timeout = 1

        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
            thread.join()


def test_scripts_in_a_log_or_a_report_and_a_form_on_another_site_get_nowhere(site, launch, tab):
    with other_site() as (elsewhere, asked):
        script = "document.title = top.document.title = 'ran'; document.body.textContent = 'ran'"
        site.write(
            "report.html",
            f"""<html><body><h1>Report</h1><script>{script}</script>
            <img src="{elsewhere}/a" onerror="{script}">
            <link rel="stylesheet" href="{elsewhere}/b"><meta http-equiv="refresh" content="0; {elsewhere}/c">
            <form method="post" action="/jobs/a/run"><button>Go</button></form></body></html>""",
        )
        site.configure('[jobs.a]\ncommand = "tee $LASTGOOD_OUTPUT < report.html"\noutput = "out.html"').run(
            "a"
        )
        link = launch()
        origin = link.partition("/?")[0]
        tab.goto(link.replace("/?", "/runs/1?"))
        expect(tab.get_by_role("log")).to_contain_text(f"<script>{script}</script>")
        tab.goto(f"{origin}/versions/1")
        tab.frame_locator("iframe").get_by_role("button").click()
        expect(tab.frame_locator("iframe").locator("h1")).to_have_text("Report")
        assert tab.title() == "out.html · lastgood"
        tab.goto(f"{origin}/versions/1/raw")
        expect(tab.locator("h1")).to_have_text("Report")
        assert tab.evaluate("origin") == "null" and not asked

    tab.goto(f"{origin}/jobs/a")
    secret = tab.locator("[name=csrf]").first.input_value()  # even if it had this
    form = f'<form method="post" action="{origin}/jobs/a/run"><button name="csrf" value="{secret}">Go'
    with other_site(form) as (elsewhere, _):
        tab.goto(elsewhere)
        tab.get_by_role("button").click()
        expect(tab.locator("main")).to_contain_text("came from another site")
    assert len(site.runs()) == 1


@pytest.mark.slow
def test_the_overview_keeps_itself_fresh_and_says_when_it_cannot(site, launch, tab):
    site.configure('[jobs.a]\ncommand = "exit 64"')
    enqueue.request(site.project, enqueue.Request(["a"]))
    tab.clock.install()
    tab.goto(launch())
    expect(tab.locator("h1")).to_have_text("Nothing needs attention")
    site.work()
    tab.clock.fast_forward(5000)
    expect(tab.locator("h1")).to_have_text("1 job needs attention")
    tab.context.set_offline(True)
    tab.clock.fast_forward(60_000)
    expect(tab.get_by_role("alert")).to_contain_text("cannot be brought up to date")
