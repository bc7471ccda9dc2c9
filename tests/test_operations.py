"""Each operation, asked for on the command line, on the page and in Telegram, leaves the same ledger."""

from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from lastgood import operations
from lastgood.notify.sender import Sender
from lastgood.notify.telegram.bot import Bot
from lastgood.notify.telegram.poller import Poller
from lastgood.runner.queue.enqueue import Request
from lastgood.series import Series
from lastgood.storage.lease import Lease
from lastgood.storage.ledger import decisions, gaps, history, jobs
from tests.support.bot_api import BotApi
from tests.support.visitor import Visitor

JOBS = """
[jobs.a]
command = 'cp made "$LASTGOOD_OUTPUT"'
output = "a.txt"
retries = 0
[jobs.b]
after = ["a"]
command = "true"
"""
LONG = "a line of the report\n" * 100


class Terminal:
    def __init__(self, site, stack):
        self.site = site.configure(JOBS)

    def ask(self, command, url, buttons):
        self.site.cli(*command.split())


class Page:
    def __init__(self, site, stack):
        self.site, self.stack = site.configure(JOBS), stack

    def ask(self, command, url, buttons):
        with Lease(self.site.project.presence):  # the test does the daemon's part
            Visitor(self.site).post(url)


class Chat:
    def __init__(self, site, stack):
        self.api = stack.enter_context(BotApi())
        self.site = site.configure(self.api.toml() + JOBS)
        self.poller = Poller(stack.enter_context(Bot(site.project)))

    def ask(self, command, url, buttons):
        Sender(self.site.project).flush()
        self.api.say("/status")
        self.poller.poll(0)
        for label in buttons:
            self.api.tap(next(one for one in reversed(self.api.messages) if label in one.buttons), label)
            self.poller.poll(0)


@pytest.fixture(params=[Terminal, Page, Chat])
def front(site, request):
    site.now = datetime.now(UTC).replace(microsecond=0)
    site.skip(minutes=-1)  # so that no slot of the set-up lies ahead of the command's own clock
    with ExitStack() as stack:
        yield request.param(site, stack)


def night(site, text):
    site.write("made", text)
    return site.run("a")


def ledger(site):
    """All of it but the times and the names of people."""
    db = site.project.ledger
    return {
        "runs": [f"{run.job} {run.trigger} {run.status}" for run in site.runs()],
        "decisions": [one.outcome for one in decisions.taken(db, 9)],
        "history": [(entry.event, entry.version) for entry in history.at(db, Series("a"), "a.txt")],
        "paused": jobs.paused(db),
    }


def expect(runs, decisions=(), history=(), paused=()):
    runs = [run.replace(" ", " manual ") for run in runs]
    return {"runs": runs, "decisions": list(decisions), "history": list(history), "paused": set(paused)}


GOOD = ["a succeeded", "b succeeded"]


def test_run(site, front):
    site.write("made", "one")
    front.ask("run a", "/jobs/a/run", ["Run a"])
    assert ledger(site.work()) == expect(GOOD, history=[("published", 1)])


def test_rerun(site, front):
    failed = site.run("a")
    site.write("made", "one")
    front.ask("run --failed", f"/runs/{failed.id}/rerun", ["Rerun"])
    assert ledger(site.work()) == expect(["a failed", "b skipped", *GOOD], history=[("published", 1)])
    assert {run.slot for run in site.runs()} == {failed.slot}


def test_cancel_skips_the_dependants_with_no_daemon(site, front):
    operations.run(site.project, Request(["a"]))
    front.ask("cancel a", "/runs/1/cancel", ["Cancel"])
    assert ledger(site) == expect(["a cancelled", "b skipped"])


def test_pause_and_resume(site, front):
    front.ask("pause b", "/jobs/b/pause", ["Pause"])
    assert ledger(site) == expect([], paused=["b"])
    front.ask("resume b", "/jobs/b/resume", ["Resume"])
    assert ledger(site) == expect([])


def test_approve(site, front):
    night(site, LONG), night(site, "short")
    front.ask("approve 1", "/decisions/1/approve", ["Approve"])
    assert ledger(site.work()) == expect(GOOD * 2, ["approved"], [("published", 2), ("published", 1)])


def test_reject(site, front):
    night(site, LONG), night(site, "short")
    front.ask("reject 1", "/decisions/1/reject", ["Reject"])
    assert ledger(site) == expect([*GOOD, "a rejected", "b skipped"], ["rejected"], [("published", 1)])


def test_restore(site, front):
    night(site, "one"), night(site, "two")
    front.ask("restore a", "/versions/1/restore", ["Restore", "Yes, restore"])
    assert ledger(site) == expect(GOOD * 2, history=[("restored", 1), ("published", 2), ("published", 1)])
    assert site.read("a.txt") == "one"


def test_dismiss(site, front):
    assert site.run("a").status == "failed"
    front.ask("dismiss a", "/jobs/a/dismiss", ["Dismiss"])
    assert ledger(site.work()) == expect(["a failed", "b skipped"])
    assert not gaps.everywhere(site.project.ledger)


def test_fill(site, front):
    assert site.run("a").status == "failed"
    site.write("made", "one")
    front.ask("run --failed", "/jobs/a/fill", ["Fill"])
    assert ledger(site.work()) == expect(["a failed", "b skipped", *GOOD], history=[("published", 1)])
    assert not gaps.everywhere(site.project.ledger)


def test_cancel_by_name_takes_the_open_run_and_not_a_later_finished_one(site):
    site.configure(JOBS)
    night(site, LONG)
    held = night(site, "short")
    (site / "made").unlink()
    assert (held.status, site.run("a").status) == ("held", "failed")
    assert operations.cancel(site.project, "a").id == held.id
    assert site.project.run(held.id).status == "cancelled"
