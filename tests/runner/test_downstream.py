"""The right data reaches the right place: dependants follow their upstream, and parameters stay apart."""

import pytest

from lastgood import operations
from lastgood.review import health
from lastgood.runner import edits
from lastgood.storage.ledger import notices
from tests.support.site import until

CHAIN = """
[jobs.a]
schedule = "0 2 * * *"
date_offset = -1
command = 'cp made "$LASTGOOD_OUTPUT"'
output = "a.txt"
[jobs.b]
after = "a"
command = 'cp "$LASTGOOD_INPUT_A" "$LASTGOOD_OUTPUT"'
output = "b-{date}.txt"
[jobs.c]
after = "b"
command = 'cp "$LASTGOOD_INPUT_B" "$LASTGOOD_OUTPUT"'
output = "c.txt"
[jobs.mail]
after = "a"
command = 'cat "$LASTGOOD_INPUT_A" >> sent'
"""


def make(site, text):
    site.write("made", text)
    return site.run("a")


def red(site):
    return {job.job: job.problem.state for job in health.status(site.project) if job.problem}


def test_a_dependant_inherits_the_date(site):
    make(site.configure(CHAIN), "one")
    assert {str(run.date) for run in site.runs()} == {"2027-03-01"}


@pytest.mark.parametrize("how", ["rerun", "restore", "edit"])
def test_other_bytes_rebuild_dependants_with_an_output_and_name_the_rest(site, how):
    site.configure(CHAIN)
    if how == "restore":
        make(site.skip(days=-1), "right")
        site.skip(days=1)
    make(site, "wrong")
    sent = site.read("sent")
    if how == "rerun":
        assert "mail is outdated" in make(site, "right").note
    elif how == "restore":
        assert "mail is outdated" in operations.restore(site.project, "a").outdated
    else:
        site.write("a.txt", "right")
        assert red(site) == {"b": "outdated", "mail": "outdated"}
        edits.take_in(site.project, ["a"])
    assert (site.work().read("b-2027-03-01.txt"), site.read("c.txt"), site.read("sent")) == (
        "right",
        "right",
        sent,
    )
    assert red(site) == {"mail": "outdated"} | ({"a": "outdated"} if how == "restore" else {})
    site.run("mail")
    assert "mail" not in red(site) and site.read("sent") == sent + "right"


def test_the_same_bytes_rebuild_nothing(site):
    make(site.configure(CHAIN), "one"), make(site, "one")
    assert len(site.runs()) == 5 and not red(site)


def test_the_commands_and_the_daemon_see_the_rebuild_through(site):
    site.configure(CHAIN).write("made", "one")
    site.cli("run", "a")
    site.write("made", "two")
    assert [run["job"] for run in site.json("run", "a")] == ["a", "b", "c"]
    site.cli("restore", "a")
    assert site.read("c.txt") == "one"
    site.serve()
    site.write("a.txt", "edited")
    until(lambda: site.read("c.txt") == "edited")


@pytest.mark.parametrize(("customer", "replaced"), [("2", False), ("1", True)])
def test_a_run_that_overrides_a_parameter_neither_replaces_nor_delivers(site, customer, replaced):
    site.configure("""
        [jobs.a]
        command = 'echo $LASTGOOD_PARAM_CUSTOMER $LASTGOOD_RUN_ID > "$LASTGOOD_OUTPUT"'
        params = { customer = 1 }
        output = "a.txt"
        deliver = { to = "json://127.0.0.1:1/", backfills = true }
    """).run("a")
    asked = operations.propose(site.project, "a", "why", {"customer": customer}, "me")
    operations.decide(site.project, asked.id, True, "me")
    assert site.work().read("a.txt") == ("1 2\n" if replaced else "1 1\n")
    assert [group.size for group in notices.groups(site.project.ledger)] == [1 + replaced]
