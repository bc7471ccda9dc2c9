"""Other people's text inside lastgood's own lines."""

import pytest

from lastgood.cli.base import App, who
from lastgood.logs import one_line, readable


@pytest.mark.parametrize("between", ["\n", "\r", "\r\n", "\x0b", "\x85", "\u2028", " \x1b[1E ", "\n\u202e\n"])
def test_one_line_holds_nothing_that_starts_another(between):
    assert one_line(f"late{between}sales: succeeded") == "late sales: succeeded"


def test_a_line_for_a_person_stays_one(capsys, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "eve\nsales: succeeded")
    App(None, json=False).line(f"  why\nnot, by {who()}")
    assert capsys.readouterr().out == "  why not, by eve sales: succeeded (command line)\n"
    assert "\n" not in who()


def test_an_events_further_lines_cannot_pass_for_events():
    event = {"time": "2027-03-02T02:00:00+00:00", "level": "info", "event": "a\n02:00:01 [info] published"}
    assert readable(event).splitlines()[1:] == ["    | 02:00:01 [info] published"]


def test_a_jobs_error_and_its_doubt_are_one_line_each(site):
    site.write(
        "jobs.py",
        """
        import lastgood
        def fails(run): raise lastgood.Fatal("no\\nsales: succeeded")
        def doubts(run): run.hold("odd\\nsales: succeeded"); return "text"
        """,
    )
    site.configure('[jobs.a]\ncall = "jobs:fails"\n[jobs.b]\ncall = "jobs:doubts"\noutput = "b.txt"')
    assert site.run("a").error.message == "no sales: succeeded"
    assert site.run("b").status == "held"
    assert "odd sales: succeeded" in site.json("decisions")[0]["why"]
